//! All that is known of one program: its functions, types and variables, each made on demand.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::HostNatives;
use super::globals::Globals;
use super::repr::Repr;
use super::session::Session;
use super::statics::Statics;
use crate::check::{Checker, ObjectId, ObjectKind, Program};
use crate::ir::{FuncId, Function, Names};
use crate::optimize::{self, Optimized, Polls, Purpose};
use crate::source::Span;
use crate::types::{Method, PackageId, TypeId};

/// A callee's source is lowered on the chance of being inlined if it has at most this many bytes for each
/// instruction allowed.
const BYTES_PER_INSTRUCTION: u32 = 16;
/// The most that is lowered on the chance that a pointer does not escape.
const ESCAPE_SOURCE: u32 = 5000;
/// The library's longer functions do too much for an allocation to matter.
const LIBRARY_ESCAPE_SOURCE: u32 = 400;
/// How many functions may be waiting for what their callees turn out to be.
const LOOKAHEAD: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, only what code generation cannot do without.
    pub optimize: bool,
    /// Report each function as it is compiled.
    pub trace: bool,
    /// Name the code for `perf`.
    pub perf_map: bool,
    /// For seeded runs: loops burn fuel, and what other goroutines can observe is a step.
    pub seeded: bool,
    /// Carry nothing that was loaded past a place where goroutines can switch. Otherwise a race can pair
    /// one slice's length with another's elements, even on one P.
    pub tolerate_races: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            optimize: true,
            trace: false,
            perf_map: false,
            seeded: false,
            tolerate_races: false,
        }
    }
}

impl Options {
    fn polls_source_loops(self) -> bool {
        self.seeded || self.tolerate_races
    }

    /// `GOLDEBUG` is a list of words, with commas between.
    pub fn from_environment() -> Options {
        let settings = std::env::var("GOLDEBUG").unwrap_or_default();
        let has = |setting| settings.split(',').any(|word| word == setting);
        Options {
            optimize: !has("noopt"),
            trace: has("compile"),
            perf_map: has("perfmap"),
            ..Options::default()
        }
    }
}

pub struct Module {
    pub checker: Checker,
    pub options: Options,
    pub host_natives: HostNatives,
    pub(crate) statics: Statics,
    pub(super) globals: Globals,
    pub(super) reprs: FxHashMap<TypeId, Arc<Repr>>,
    functions: Vec<Entry>,
    pub(super) ids: FxHashMap<Key, FuncId>,
    /// Present if entries can be added.
    pub(super) session: Option<Session>,
    lookahead: u32,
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

struct Entry {
    name: String,
    is_wrapper: bool,
    /// Empty if it has no source of its own.
    source: Span,
    state: State,
}

enum State {
    Pending(Key),
    Lowered(Box<Function>),
    Busy,
    Done(Arc<Optimized>),
}

impl Module {
    pub fn new(checker: Checker, options: Options) -> Module {
        let (statics, globals, reprs, functions, ids, session, host_natives) = Default::default();
        Module {
            checker,
            options,
            host_natives,
            statics,
            globals,
            reprs,
            functions,
            ids,
            session,
            lookahead: 0,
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
        calls.extend(
            program.script.into_iter().chain(program.main).map(|function| self.declared(function)),
        );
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
        let none = Span::default();
        let (name, is_wrapper, source) = match &key {
            Key::Declared(object, type_args) => {
                let ObjectKind::Func(func) = &self.checker.object(*object).kind else {
                    unreachable!("not a function")
                };
                (self.declared_name(*object, !type_args.is_empty()), false, func.decl.span)
            }
            Key::Value(target, _) => (format!("{}·f", self.name(*target)), true, none),
            Key::Method(ty, Method { name, .. }) => {
                (format!("({}).{}", self.checker.runtime_type_string(*ty), name.symbol), true, none)
            }
            Key::Reflect(_) => ("reflect.call".to_owned(), true, none),
            Key::Package(package) => (format!("{}.init", self.package_path(*package)), false, none),
            Key::Variable(object) => {
                (format!("{}·init", self.declared_name(*object, false)), true, none)
            }
        };
        let id = self.add(Entry { name, is_wrapper, source, state: State::Pending(key.clone()) });
        self.enrol(id, &key);
        self.ids.insert(key, id);
        id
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
        self.add(Entry { name, is_wrapper, source, state: State::Busy })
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

    fn is_marked_noinline(&self, source: Span) -> bool {
        self.checker.sources.file(source).is_some_and(|file| {
            file.text[..file.range(source).start].trim_end().ends_with("//go:noinline")
        })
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

    /// The function, ready for code generation.
    pub fn finished(&mut self, id: FuncId) -> Function {
        let mut function = self
            .optimized(id)
            .expect("nothing is compiled in the midst of optimising")
            .function
            .clone();
        let polls = match self.options {
            _ if self.options.polls_source_loops() => Polls::None,
            Options { optimize: true, .. } => Polls::LongLoops,
            _ => Polls::EveryLoop,
        };
        optimize::finish(&mut function, polls);
        function
    }

    /// Nothing while it is being worked on.
    fn optimized(&mut self, id: FuncId) -> Option<Arc<Optimized>> {
        let mut function =
            match std::mem::replace(&mut self.functions[id.index()].state, State::Busy) {
                State::Busy => return None,
                State::Done(done) => {
                    self.functions[id.index()].state = State::Done(done.clone());
                    return Some(done);
                }
                State::Lowered(function) => *function,
                State::Pending(mut key) => {
                    if let (Some(session), Key::Declared(object, _)) = (&self.session, &mut key) {
                        *object = session.latest(*object);
                    }
                    self.lower(id, key)
                }
            };
        if self.options.polls_source_loops() {
            optimize::poll_source_loops(&mut function);
        }
        self.lookahead += 1;
        let done = if self.options.optimize {
            optimize::optimize(function, id, self.is_wrapper(id), self)
        } else {
            optimize::unoptimized(function)
        };
        self.lookahead -= 1;
        let done = Arc::new(done);
        self.functions[id.index()].state = State::Done(done.clone());
        Some(done)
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

impl optimize::Context for Module {
    fn callee(&mut self, id: FuncId, purpose: Purpose) -> Option<Arc<Optimized>> {
        let limit = match purpose {
            Purpose::Inline(size) => 40 + size as u32 * BYTES_PER_INSTRUCTION,
            Purpose::Escape if self.is_library(id) => LIBRARY_ESCAPE_SOURCE,
            Purpose::Escape => ESCAPE_SOURCE,
        };
        let entry = &self.functions[id.index()];
        let is_worth_it = match entry.state {
            _ if self.is_replaceable(id) => false,
            State::Pending(Key::Declared(..)) | State::Done(_)
                if self.is_marked_noinline(entry.source) =>
            {
                purpose == Purpose::Escape && !self.is_library(id) && self.lookahead < LOOKAHEAD
            }
            State::Done(_) => true,
            State::Lowered(_) => self.lookahead < LOOKAHEAD,
            _ => entry.source.end - entry.source.start <= limit && self.lookahead < LOOKAHEAD,
        };
        is_worth_it.then(|| self.optimized(id)).flatten()
    }

    fn code_at(&self, address: usize) -> Option<FuncId> {
        self.statics.code_at(address)
    }

    fn type_at(&self, address: usize) -> Option<usize> {
        self.statics.type_at(address)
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
