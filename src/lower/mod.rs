//! From checked syntax to IR, a function at a time, when it is first needed.
//!
//! Generic code is lowered once for each list of type arguments. The checker's types are substituted as
//! they are read, so everything here sees concrete types only.
//!
//! | Part | Lowers |
//! |---|---|
//! | [`decl`] | whole functions: declared ones, wrappers and the initialisers of variables |
//! | [`stmt`] | statements |
//! | [`expr`] | expressions |
//! | [`place`] | variables, and the loads and stores that the others share |
//! | [`race`] | what the race detector is told |
//! | [`trace`] | what a trace of the scheduler is told |
//!
//! Lowering names other functions, types and variables by adding them to the [`Module`]. It never lowers
//! them: the [driver](crate::driver) decides what comes next.

mod decl;
mod expr;
mod place;
mod race;
mod stmt;
mod trace;

use std::sync::Arc;

use gol_runtime::abi::steps;
use gol_runtime::bind::Native;
use gol_runtime::race::natives as detector;
use rustc_hash::FxHashMap;

use crate::check::ObjectId;
use crate::diagnostics::Diagnostic;
use crate::ir::{Builder, Callee, FuncId, Function, Pass, Scalar, Shared, Value, Values};
use crate::module::{Key, Module};
use crate::source::Span;
use crate::syntax::NodeId;
use crate::types::{Basic, TypeId, TypeKind};

/// The IR of a function, and of the closures inside it.
pub struct Lowered {
    pub function: Function,
    pub closures: Vec<(FuncId, Function)>,
}

/// Lowers the function that `key` describes. The library is checked only here, so this can fail.
pub fn lower(module: &mut Module, id: FuncId, key: Key) -> Result<Lowered, Vec<Diagnostic>> {
    match key {
        Key::Declared(object, _) | Key::Variable(object) => {
            module.checker.ensure_checked(object)?
        }
        Key::Package(package) => module.checker.ensure_initializers(package)?,
        _ => {}
    }

    let mut lowerer = Lowerer::new(module, id, 0, Arc::default());
    lowerer.function(key);
    if !lowerer.errors.is_empty() {
        return Err(lowerer.errors);
    }
    Ok(Lowered { function: lowerer.b.function, closures: lowerer.closures })
}

/// A Go value: its scalars, or if its [`Repr`](crate::module::Repr) has none, the address of its bytes. That may be
/// the address of a variable, so whoever keeps it past an assignment takes a [`Lowerer::snapshot`].
#[derive(Clone)]
struct Operand {
    ty: TypeId,
    parts: Values,
}

impl Operand {
    fn new(ty: TypeId, parts: &[Value]) -> Operand {
        Operand { ty, parts: parts.into() }
    }

    fn scalar(&self) -> Value {
        self.parts[0]
    }
}

/// Lowers one function. A closure inside it has a lowerer of its own.
struct Lowerer<'m> {
    /// Nearly every line names these two, so they are a letter each.
    m: &'m mut Module,
    b: Builder,
    id: FuncId,
    /// Each type parameter, and its argument in this instance.
    bindings: Arc<[(TypeId, TypeId)]>,
    locals: FxHashMap<ObjectId, place::Storage>,
    /// In a function literal, a captured variable that can hold no other function while it runs.
    own_variable: Option<ObjectId>,
    /// The package-level variables that it keeps in registers.
    mirrors: FxHashMap<ObjectId, smallvec::SmallVec<[crate::ir::Var; 3]>>,
    /// Operands that were evaluated ahead of the expression around them.
    evaluated: FxHashMap<NodeId, Operand>,
    /// The allocations that stand for zero values too large to be constants, in order.
    large_zeros: Vec<Value>,
    /// The loads that are of a `uintptr` but yield a pointer, in order.
    loaded_addresses: Vec<Value>,
    watcher: race::Watcher,
    returns: decl::Returns,
    jumps: stmt::Jumps,
    /// Whether it is in the body of `for b.Loop()`.
    is_measured: bool,
    defers: stmt::defer::Defers,
    /// Present in the body of a range over a function.
    range_body: Option<stmt::range_func::Body>,
    /// The number in the name of each function literal, by where that starts.
    literal_numbers: FxHashMap<u32, u32>,
    /// How many closures of each other kind it has named.
    closure_counts: FxHashMap<&'static str, u32>,
    /// How many closures it has declared, of all kinds.
    closure_total: u32,
    /// The closures that it has lowered, at any depth.
    closures: Vec<(FuncId, Function)>,
    errors: Vec<Diagnostic>,
}

impl<'m> Lowerer<'m> {
    fn new(
        m: &'m mut Module,
        id: FuncId,
        position: u32,
        bindings: Arc<[(TypeId, TypeId)]>,
    ) -> Lowerer<'m> {
        let mut b = Builder::new(id, position);
        // See the memory model in `optimize/memory.rs`.
        b.is_typed = m.options.passes.has(Pass::TypedMemory) && !m.may_meet_cast(id);
        Lowerer {
            watcher: race::Watcher::of(m, id),
            m,
            b,
            id,
            bindings,
            locals: FxHashMap::default(),
            own_variable: None,
            mirrors: FxHashMap::default(),
            evaluated: FxHashMap::default(),
            large_zeros: Vec::new(),
            loaded_addresses: Vec::new(),
            returns: Default::default(),
            jumps: Default::default(),
            is_measured: false,
            defers: Default::default(),
            range_body: None,
            literal_numbers: FxHashMap::default(),
            closure_counts: FxHashMap::default(),
            closure_total: 0,
            closures: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Attributes what is emitted next to this place, for tracebacks.
    fn at(&mut self, span: Span) {
        self.b.at(span.start);
    }

    /// The type in this instance of a generic function. An untyped constant gets its default type.
    fn concrete(&mut self, ty: TypeId) -> TypeId {
        self.m.checker.types.substitute(ty.defaulted(), &self.bindings)
    }

    fn type_of(&mut self, node: NodeId) -> TypeId {
        self.concrete(self.m.checker.info.type_of(node))
    }

    fn object(&self, node: NodeId) -> ObjectId {
        self.m.checker.info.object(node).expect("the checker resolves every name")
    }

    fn object_type(&mut self, object: ObjectId) -> TypeId {
        self.concrete(self.m.checker.object(object).ty)
    }

    /// That of its underlying type.
    fn kind(&mut self, ty: TypeId) -> TypeKind {
        self.m.checker.underlying_kind(ty)
    }

    fn basic(&mut self, ty: TypeId) -> Option<Basic> {
        self.m.checker.underlying(ty).as_basic()
    }

    fn is_string(&mut self, ty: TypeId) -> bool {
        self.basic(ty).is_some_and(Basic::is_string)
    }

    fn is_signed(&mut self, ty: TypeId) -> bool {
        self.basic(ty).is_some_and(Basic::is_signed)
    }

    fn is_interface(&mut self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Interface(_))
    }

    /// What a pointer points at, or the element type of an array, channel, map or slice.
    fn elem(&mut self, ty: TypeId) -> TypeId {
        use TypeKind::*;
        match self.kind(ty) {
            Pointer(elem) | Slice(elem) | Array(elem, _) | Chan(_, elem) | Map(_, elem) => elem,
            _ => TypeId::BYTE,
        }
    }

    fn size_of(&mut self, ty: TypeId) -> usize {
        self.m.checker.size_of(ty) as usize
    }

    /// Calls into the runtime, which takes and gives whole words.
    fn native(&mut self, native: &'static Native, args: &[Value], results: &[Scalar]) -> Values {
        debug_assert_eq!(native.argument_words(), args.len(), "{}", native.name);
        if native.effects.only_seeded && !self.m.options.seeded {
            return Values::new();
        }
        self.watch_operation(native, args);
        let word = |ty| if ty == Scalar::Ptr { ty } else { Scalar::I64 };
        let args: Values =
            args.iter().map(|&arg| self.b.reinterpret(arg, word(self.b.type_of(arg)))).collect();
        let words: Vec<Scalar> = results.iter().copied().map(word).collect();

        let [before, after] = if self.m.options.seeded { steps::around(native) } else { [None; 2] };
        self.step(before);
        if native.effects.sends {
            self.tell_detector(&detector::release_outside, &[]);
        }
        let words = self.b.call(Callee::Native(Shared(native)), &args, &words);
        if native.effects.receives {
            self.tell_detector(&detector::acquire_outside, &[]);
        }
        self.step(after);

        words.into_iter().zip(results).map(|(word, &ty)| self.b.reinterpret(word, ty)).collect()
    }

    /// Lets a seeded run switch goroutines here.
    fn step(&mut self, step: Option<&'static Native>) {
        if let Some(step) = step.filter(|_| self.m.options.seeded) {
            self.b.call(Callee::Native(Shared(step)), &[], &[]);
        }
    }

    /// Calls a function that package `runtime` declares in gol.
    fn call_runtime(&mut self, name: &str, args: &[Value]) {
        let function = self.m.library_function("runtime", name);
        self.b.call(Callee::Direct(function), args, &[]);
    }
}

/// Runs a step of a recursion whose depth the source decides. A function is lowered on the stack of
/// whichever thread first calls it.
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 16 << 20, step)
}
