//! All that is known of one program: its functions, types and variables, each made on demand.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bodiless::Instance;
use super::globals::Globals;
use super::lazy::LazyVariables;
use super::repr::Repr;
use super::session::Session;
use super::{HostNatives, Options};
use crate::check::{Checker, ObjectId, ObjectKind, Program};
use crate::ir::{Callee, FuncId, Function, Names, Op};
use crate::jit::Statics;
use crate::optimize::Optimized;
use crate::source::Span;
use crate::types::{Method, PackageId, TypeId};

pub struct Module {
    pub checker: Checker,
    pub options: Options,
    pub host_natives: HostNatives,
    pub(crate) statics: Statics,
    pub(super) globals: Globals,
    pub(super) lazy: LazyVariables,
    pub(super) reprs: FxHashMap<TypeId, Arc<Repr>>,
    pub(super) functions: Vec<Entry>,
    pub(super) ids: FxHashMap<Key, FuncId>,
    /// Present if entries can be added.
    pub(super) session: Option<Session>,
    /// How many functions are in the optimiser, each waiting for the next.
    pub(super) depth: u32,
}

/// A function that can be lowered on its own. Closures are lowered with the function around them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// A function or method, and its type arguments.
    Declared(ObjectId, Arc<[TypeId]>),
    /// What makes a declared function a func value, given its type.
    Value(FuncId, TypeId),
    /// A type's method as an itab holds it.
    Method(TypeId, Method),
    /// The variable initialisers of one of the program's packages.
    Package(PackageId),
    /// The initialiser of a variable of the library.
    Variable(ObjectId),
    Reflect(super::Adapter),
}

pub(super) struct Entry {
    name: String,
    is_wrapper: bool,
    /// Whether it is lowered with the function around it.
    pub is_closure: bool,
    pub directives: Directives,
    pub bodiless: Option<Instance>,
    /// Empty if it has no source of its own.
    pub source: Span,
    pub state: State,
}

impl Entry {
    fn new(name: String, is_wrapper: bool, state: State) -> Entry {
        let (is_closure, directives, bodiless, source) = Default::default();
        Entry { name, is_wrapper, is_closure, directives, bodiless, source, state }
    }
}

/// What the comment before a function asks for.
#[derive(Clone, Copy, Default)]
pub(super) struct Directives {
    /// `//go:noinline`
    pub noinline: bool,
    /// `//go:cold`, which is for the library: the code that leads to a call of it seldom runs.
    pub cold: bool,
}

pub(super) enum State {
    Pending(Key),
    Lowered(Box<Function>),
    Busy,
    Done(Arc<Optimized>),
}

impl Module {
    pub fn new(checker: Checker, options: Options) -> Module {
        let (statics, globals, lazy, reprs, functions, ids, session, host_natives) =
            Default::default();
        Module {
            checker,
            options,
            host_natives,
            statics,
            globals,
            lazy,
            reprs,
            functions,
            ids,
            session,
            depth: 0,
        }
    }

    /// A `func()` that initialises the program's packages and runs it.
    pub fn entry(&mut self, program: &Program) -> FuncId {
        let variables = self.checker.program_objects(0, |it| matches!(it, ObjectKind::Global(_)));
        self.entry_with(program, variables)
    }

    /// The same, given the variables that are new.
    pub(super) fn entry_with(&mut self, program: &Program, variables: Vec<ObjectId>) -> FuncId {
        let boxed = self.place_globals(variables);
        let mut calls = Vec::new();
        for &package in &program.packages {
            if !self.checker.package(package).initializers.is_empty() {
                calls.push(self.function(Key::Package(package)));
            }
            calls.extend(
                self.checker
                    .package(package)
                    .inits
                    .clone()
                    .into_iter()
                    .map(|init| self.declared(init)),
            );
        }
        calls.extend(program.script.or(program.main).map(|function| self.declared(function)));
        match calls[..] {
            [only] if boxed.is_empty() => only,
            _ => self.lower_entry(&boxed, &calls),
        }
    }

    pub fn function(&mut self, mut key: Key) -> FuncId {
        if let (Some(session), Key::Declared(object, _)) = (&self.session, &mut key) {
            *object = session.original(*object);
        }
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        let id = self.add(self.describe(&key));
        self.enrol(id, &key);
        self.ids.insert(key, id);
        id
    }

    fn describe(&self, key: &Key) -> Entry {
        let pending = |name, is_wrapper| Entry::new(name, is_wrapper, State::Pending(key.clone()));
        match key {
            Key::Declared(object, type_args) => {
                let func = self.checker.object(*object).as_func().expect("it is a function");
                Entry {
                    source: func.decl.span,
                    directives: self.directives_before(func.decl.span),
                    bodiless: func.decl.body.is_none().then(|| (*object, type_args.clone())),
                    ..pending(self.declared_name(*object, !type_args.is_empty()), false)
                }
            }
            Key::Value(target, _) => pending(format!("{}·f", self.name(*target)), true),
            Key::Method(ty, Method { name, .. }) => pending(
                format!("({}).{}", self.checker.runtime_type_string(*ty), name.symbol),
                true,
            ),
            Key::Reflect(_) => pending("reflect.call".to_owned(), true),
            Key::Package(package) => {
                pending(format!("{}.init", self.package_path(*package)), false)
            }
            Key::Variable(object) => Entry {
                directives: Directives { noinline: true, cold: true },
                ..pending(format!("{}·init", self.declared_name(*object, false)), true)
            },
        }
    }

    /// Forgets what a function was lowered to.
    pub(super) fn make_pending(&mut self, id: FuncId, key: Key) {
        self.functions[id.index()].state = State::Pending(key);
    }

    pub fn declared(&mut self, function: ObjectId) -> FuncId {
        self.function(Key::Declared(function, Arc::default()))
    }

    pub fn library_function(&mut self, package: &str, name: &str) -> FuncId {
        let object = self.checker.library_object(package, name);
        self.declared(object.unwrap_or_else(|| panic!("the library declares no {package}.{name}")))
    }

    /// Names a function whose IR will be given to [`Module::define`].
    pub(super) fn reserve(&mut self, name: String, is_wrapper: bool, source: Span) -> FuncId {
        self.add(Entry { is_closure: true, source, ..Entry::new(name, is_wrapper, State::Busy) })
    }

    pub(super) fn define(&mut self, id: FuncId, function: Function) {
        self.functions[id.index()].state = State::Lowered(Box::new(function));
    }

    fn add(&mut self, entry: Entry) -> FuncId {
        self.functions.push(entry);
        FuncId::at(self.functions.len() - 1)
    }

    /// The program's variable initialisers, and the functions that it declares without type parameters.
    pub fn program_functions(&mut self, program: &Program) -> Vec<FuncId> {
        let mut functions: Vec<FuncId> = program
            .packages
            .iter()
            .filter_map(|&package| self.ids.get(&Key::Package(package)).copied())
            .collect();
        let declared = self.checker.program_objects(
            0,
            |kind| matches!(kind, ObjectKind::Func(func) if func.type_params.is_empty()),
        );
        functions.extend(declared.into_iter().map(|function| self.declared(function)));
        functions
    }

    /// Whether it is the library's, or has no source.
    pub fn is_library(&self, id: FuncId) -> bool {
        self.functions[id.index()].source == Span::default() || self.has_library_source(id)
    }

    pub(super) fn has_library_source(&self, id: FuncId) -> bool {
        let file = self.checker.sources.file(self.functions[id.index()].source);
        file.is_some_and(|file| matches!(file.text, Cow::Borrowed(_)))
    }

    fn directives_before(&self, source: Span) -> Directives {
        let file = self.checker.sources.file(source);
        let before = file.map_or("", |file| &file.text[..file.range(source).start]);
        let comment = before.lines().rev().map(str::trim).take_while(|it| it.starts_with("//"));
        let has = |directive| comment.clone().any(|line| line == directive);
        Directives { noinline: has("//go:noinline"), cold: has("//go:cold") }
    }

    pub fn name(&self, id: FuncId) -> &str {
        &self.functions[id.index()].name
    }

    /// The declared function that `id` makes a func value of, or else `id`.
    pub fn behind_value(&self, id: FuncId) -> FuncId {
        let target = self.ids.iter().find_map(|(key, &known)| match key {
            Key::Value(target, _) if known == id => Some(*target),
            _ => None,
        });
        target.unwrap_or(id)
    }

    pub fn source(&self, id: FuncId) -> Span {
        self.functions[id.index()].source
    }

    /// Whether the compiler made it up.
    pub fn is_wrapper(&self, id: FuncId) -> bool {
        self.functions[id.index()].is_wrapper
    }

    /// The functions that it calls, or makes func values or interface values of.
    pub fn functions_named(&self, function: &Function) -> Vec<FuncId> {
        let mut named = Vec::new();
        for value in function.listed() {
            match function[value].op {
                Op::Call(Callee::Direct(code)) | Op::Code(code) | Op::Funcval { code, .. } => {
                    named.push(code)
                }
                Op::Const(address) => named.extend(self.statics.functions_at(address as usize)),
                _ => {}
            }
        }
        named
    }

    /// As in Go's tracebacks: `main.(*list[...]).push`.
    fn declared_name(&self, object: ObjectId, is_generic: bool) -> String {
        let object = self.checker.object(object);
        let package = object.package.map_or("", |package| self.package_path(package));
        let arguments = if is_generic { "[...]" } else { "" };
        let receiver = if let ObjectKind::Func(func) = &object.kind { func.receiver } else { None };
        let Some(receiver) = receiver else {
            return format!("{package}.{}{arguments}", object.name);
        };
        let pointee = self.checker.types.pointee(receiver);
        let base = self
            .checker
            .type_name_object(pointee.unwrap_or(receiver))
            .map_or("", |ty| self.checker.object(ty).name.as_str());
        match pointee {
            Some(_) => format!("{package}.(*{base}{arguments}).{}", object.name),
            None => format!("{package}.{base}{arguments}.{}", object.name),
        }
    }

    pub(super) fn package_path(&self, package: PackageId) -> &str {
        let package = self.checker.package(package);
        if package.name.as_str() == "main" { "main" } else { &package.path }
    }
}

impl Names for Module {
    fn function(&self, id: FuncId) -> String {
        self.name(id).to_owned()
    }

    fn data(&self, address: usize) -> Option<String> {
        self.statics.describe(address, self)
    }
}
