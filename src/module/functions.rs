//! The table of functions. Each gets its number when something first names it, and its IR much later, if
//! it is called.

use std::ops::Index;
use std::sync::Arc;

use gol_runtime::program::Author;
use rustc_hash::FxHashMap;

use super::{Adapter, Module, Name};
use crate::check::{Declared, ObjectId, Position};
use crate::ir::{Callee, FuncId, Function, Names, Op, Symbol};
use crate::load::Origin;
use crate::source::Span;
use crate::syntax::directives::FuncDirectives;
use crate::types::{Method, PackageId, TypeId};

#[derive(Default)]
pub struct Functions {
    /// None for one that only cached code has named so far.
    by_id: Vec<Option<FunctionInfo>>,
    ids: FxHashMap<Key, FuncId>,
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
    /// The initialiser of a variable of the library, or one call of an `init` that stands for that.
    Variable(ObjectId),
    Reflect(Adapter),
    /// What runs a program, or an entry of the REPL's.
    Start(Arc<Start>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Start {
    /// The variables that are too large for the globals, and have to be allocated.
    pub boxed: Vec<ObjectId>,
    /// The initialisers, `init` functions, script and `main`, in order.
    pub calls: Vec<FuncId>,
}

/// A function, and its type arguments.
pub type Instance = (ObjectId, Arc<[TypeId]>);

#[derive(Default)]
pub struct FunctionInfo {
    /// As in Go's tracebacks.
    pub name: String,
    /// Absent for a closure.
    pub key: Option<Key>,
    /// Whether the compiler made it up.
    pub is_wrapper: bool,
    pub directives: FuncDirectives,
    /// Present if it is declared without a body.
    pub bodiless: Option<Instance>,
    /// Empty if it has no source of its own.
    pub source: Span,
}

impl Functions {
    /// The function's number, if anything has named it.
    pub fn find(&self, key: &Key) -> Option<FuncId> {
        self.ids.get(key).copied()
    }

    /// Has the key stand for a new function from here on.
    pub fn forget(&mut self, key: &Key) {
        self.ids.remove(key);
    }

    /// The declared function that `id` makes a func value of, the `main` that it starts, or else `id`.
    pub fn behind_wrapper(&self, id: FuncId) -> FuncId {
        match &self[id].key {
            Some(Key::Value(target, _)) => *target,
            Some(Key::Start(start)) => start.calls.last().copied().unwrap_or(id),
            _ => id,
        }
    }

    pub fn is_resolved(&self, id: FuncId) -> bool {
        self.by_id[id.index()].is_some()
    }

    pub(super) fn add_unresolved(&mut self) -> FuncId {
        self.by_id.push(None);
        FuncId::at(self.by_id.len() - 1)
    }
}

impl Index<FuncId> for Functions {
    type Output = FunctionInfo;

    fn index(&self, id: FuncId) -> &FunctionInfo {
        self.by_id[id.index()].as_ref().expect("a function is resolved before it is looked at")
    }
}

impl Module {
    /// The function's number. It is entered in the table if this is the first time that it is named.
    pub fn function(&mut self, mut key: Key) -> FuncId {
        if let (Some(session), Key::Declared(object, _)) = (&self.session, &mut key) {
            *object = session.original(*object);
        }
        if let Some(id) = self.functions.find(&key) {
            return id;
        }

        let name = self.name_of_key(&key);
        let id = self.add_function(name, self.describe(&key));
        self.note_if_replaceable(id, &key);
        self.functions.ids.insert(key, id);
        id
    }

    fn add_function(&mut self, name: Option<Name>, function: FunctionInfo) -> FuncId {
        let id = match name {
            Some(name) => self.function_named(name),
            None => self.functions.add_unresolved(),
        };
        self.functions.by_id[id.index()] = Some(function);
        id
    }

    fn describe(&self, key: &Key) -> FunctionInfo {
        let named = |name, is_wrapper| FunctionInfo {
            name,
            is_wrapper,
            key: Some(key.clone()),
            ..Default::default()
        };
        match key {
            Key::Declared(object, type_args) => {
                let func = self.checker.object(*object).as_func().expect("it is a function");
                FunctionInfo {
                    source: func.decl.span,
                    directives: func.decl.directives,
                    bodiless: func.decl.body.is_none().then(|| (*object, type_args.clone())),
                    ..named(self.declared_name(*object, !type_args.is_empty()), false)
                }
            }
            Key::Value(target, _) => named(format!("{}·f", self.functions[*target].name), true),
            Key::Method(ty, Method { name, .. }) => {
                named(format!("({}).{}", self.checker.runtime_type_string(*ty), name.symbol), true)
            }
            Key::Reflect(adapter) => named(self.adapter_name(*adapter), true),
            Key::Start(_) => named("runtime.main".to_owned(), true),
            Key::Package(package) => named(format!("{}.init", self.symbol_prefix(*package)), false),
            Key::Variable(object) => FunctionInfo {
                directives: FuncDirectives { noinline: true, cold: true, ..Default::default() },
                ..named(format!("{}·init", self.declared_name(*object, false)), true)
            },
        }
    }

    pub fn declared(&mut self, function: ObjectId) -> FuncId {
        self.function(Key::Declared(function, Arc::default()))
    }

    /// The `init` function at a position, or the initialiser of the variable there. With a cache, its
    /// package need not be read.
    pub fn starter_at(&mut self, position: Position, declared: Declared) -> FuncId {
        if let Some(name) = self.name_of_starter(position, declared) {
            return self.function_named(name);
        }
        let object = self.checker.declared_at(position, declared).expect("the checker listed it");
        match declared {
            Declared::Function => self.declared(object),
            _ => self.function(Key::Variable(object)),
        }
    }

    pub fn library_function(&mut self, package: &str, name: &str) -> FuncId {
        let object = self.checker.library_object(package, name);
        self.declared(object.unwrap_or_else(|| panic!("the library declares no {package}.{name}")))
    }

    /// Enters a closure, whose IR is made with that of `parent`, where `number` others come before it.
    pub fn add_closure(&mut self, parent: FuncId, number: u32, closure: FunctionInfo) -> FuncId {
        let name = self.name_of_closure(parent, number);
        self.add_function(name, closure)
    }

    /// Whether it is the library's, or has no source.
    pub fn is_library(&self, id: FuncId) -> bool {
        self.functions[id].source == Span::default() || self.has_library_source(id)
    }

    pub fn author(&self, id: FuncId) -> Author {
        let source = self.functions[id].source;
        if source == Span::default() {
            Author::Library
        } else {
            self.checker.origin_at(source).author()
        }
    }

    /// Whether a pointer that has been cast can reach the function.
    pub fn may_meet_cast(&self, id: FuncId) -> bool {
        // A later entry may cast, while a goroutine is still in any function but this entry's own.
        let is_entry = || match self.functions[id].key {
            Some(Key::Declared(object, _)) => self.checker.script(object).is_some(),
            _ => false,
        };
        self.is_library(id) || self.checker.may_cast() || self.session.is_some() && !is_entry()
    }

    /// The same, but for the packages of Go's tree, which are not written with start-up in mind.
    pub fn is_built_in(&self, id: FuncId) -> bool {
        let source = self.functions[id].source;
        source == Span::default() || self.checker.origin_at(source) == Origin::BuiltIn
    }

    pub fn has_library_source(&self, id: FuncId) -> bool {
        self.checker.origin_at(self.functions[id].source).is_standard()
    }

    /// The functions that it calls, or makes func values or interface values of.
    pub fn functions_named(&self, function: &Function) -> Vec<FuncId> {
        let mut named = Vec::new();
        for value in function.listed() {
            match function[value].op {
                Op::Call(Callee::Direct(code)) | Op::Code(code) | Op::Funcval { code, .. } => {
                    named.push(code)
                }
                Op::Address(symbol) => self.statics.functions_of(symbol, &mut named),
                _ => {}
            }
        }
        named
    }
}

impl Names for Module {
    fn function(&self, id: FuncId) -> String {
        self.functions[id].name.clone()
    }

    fn symbol(&self, symbol: Symbol) -> String {
        self.statics.describe(symbol, self)
    }
}
