//! What code compiled for a trace tells the runtime: the names of channels and locks, who takes and frees
//! a lock, and which function a goroutine is started to run.
//!
//! ```text
//! jobs := make(chan int)        jobs = makechan(); traceName(jobs, "jobs")
//! a.mu.Lock()                   traceName(&a.mu, "account.mu"); Lock(&a.mu); traceLock(&a.mu)
//! go work(n)                    traceTask(work); newproc(funcval(main.gowrap1, n))
//! ```
//!
//! The library's own channels and locks are left out, since they would crowd the program's.

use gol_runtime::abi::{entries, steps};
use gol_runtime::program::Author;
use gol_runtime::types::Itab;

use super::expr::call::{Call, Target};
use super::{Lowerer, Operand};
use crate::check::Member;
use crate::ir::{FuncId, Value};
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{TypeId, TypeKind};

/// A call of a method of `sync.Mutex` or `sync.RWMutex` that takes or frees the lock.
pub struct LockCall {
    lock: Operand,
    takes: bool,
    is_shared: bool,
}

impl Lowerer<'_> {
    /// Names a channel after the variable that it is given to.
    pub fn trace_variable(&mut self, name: Symbol, value: &Operand) {
        if self.is_traced_channel(value) && !name.is_blank() {
            self.trace_name(value.scalar(), 1, name.as_str());
        }
    }

    /// Names a channel after the expression that it is assigned to, or read from.
    pub fn trace_channel(&mut self, expr: &Expr, value: &Operand) {
        if self.is_traced_channel(value) {
            let name = self.name_of(expr);
            self.trace_name(value.scalar(), 1, &name);
        }
    }

    /// Names the receiver in `base.method()`, if that is a method of package sync that can wait.
    pub fn trace_receiver(&mut self, base: &Expr, method: &Member, receiver: &Operand) {
        let may_wait = ["Lock", "RLock", "TryLock", "TryRLock", "Wait", "Do"];
        if !self.is_traced() || !may_wait.contains(&method.name.symbol.as_str()) {
            return;
        }
        let pointee = self.m.checker.types.pointee(receiver.ty);
        let Some(("sync", kind)) = self.declared_as(pointee.unwrap_or(receiver.ty)) else { return };

        let base_type = self.type_of(base.id);
        let name = match self.own_type_name(base_type) {
            Some(owner) if !method.path.is_empty() => format!("{owner}.{kind}"),
            _ => self.name_of(base),
        };
        match pointee {
            Some(ty) => {
                let size = self.size_of(ty);
                self.trace_name(receiver.scalar(), size, &name);
            }
            // A `Locker`, whose data word is the lock's address.
            None => self.trace_name(receiver.parts[1], 1, &name),
        }
    }

    /// Comes before a call. If that is to a lock, [`Lowerer::end_lock_call`] has to follow it.
    pub fn begin_lock_call(&mut self, target: Target, args: &[Operand]) -> Option<LockCall> {
        let Target::Direct(function) = target else { return None };
        if self.lock_method(self.id).is_some() {
            return None;
        }
        let (takes, is_shared) = match self.lock_method(function)? {
            "Lock" | "TryLock" => (true, false),
            "RLock" | "TryRLock" => (true, true),
            "Unlock" => (false, false),
            "RUnlock" => (false, true),
            _ => return None,
        };

        // Another thread may take the lock as soon as it is free.
        let call = LockCall { lock: args[0].clone(), takes, is_shared };
        if !takes && !self.m.options.seeded {
            self.trace_lock(&call, &[]);
        }
        Some(call)
    }

    /// In a seeded run, the step that follows a lock's atomic operation comes here. So nobody goes on
    /// between a lock's changing hands and the record of that.
    pub fn end_lock_call(&mut self, call: &LockCall, results: &[Operand]) {
        if call.takes || self.m.options.seeded {
            self.trace_lock(call, results);
        }
        self.step(Some(&steps::stepAfter));
    }

    /// The name of a method of `sync.Mutex` or `sync.RWMutex`, in traced code.
    pub fn lock_method(&self, function: FuncId) -> Option<&str> {
        let name = self.m.options.traced.then(|| &self.m.functions[function].name)?;
        name.strip_prefix("sync.(*Mutex).").or_else(|| name.strip_prefix("sync.(*RWMutex)."))
    }

    /// Says which function `go call` is for. In the library and in dependencies, that is the one which it
    /// is given or captures, if there is one: `WaitGroup.Go` and `T.Run` start their callers' functions.
    pub fn trace_task(&mut self, expr: &Expr, call: &Call) {
        if !self.m.options.traced {
            return;
        }
        let is_own = self.m.author(self.id) == Author::User;
        let task = if is_own { None } else { self.function_handed_to(expr, call) };

        // Each is the address of a word that holds the function's code.
        let funcval = match (task, call.target) {
            (Some(task), _) => task,
            (_, Target::Funcval) => call.args[0].scalar(),
            (_, Target::Direct(function) | Target::Keeping(function, _)) => {
                self.funcval(function, &[])
            }
            (_, Target::Interface(index)) => {
                self.b.offset(call.args[0].scalar(), size_of::<Itab>() + 8 * index)
            }
            (_, Target::Builtin(_)) => return,
        };
        self.native(&entries::traceTask, &[funcval], &[]);
    }

    /// The first func value among a call's arguments, or else among the variables that its callee captures.
    fn function_handed_to(&mut self, expr: &Expr, call: &Call) -> Option<Value> {
        let ExprKind::Call { callee, .. } = &expr.unparen().kind else { return None };
        let arguments = &call.args[usize::from(matches!(call.target, Target::Funcval))..];
        if let Some(argument) = arguments.iter().find(|argument| self.is_function(argument.ty)) {
            return Some(argument.scalar());
        }

        let captures = self.m.checker.info.closure(callee.unparen().id)?.captures.clone();
        let places = Vec::from_iter(captures.into_iter().map(|variable| self.variable(variable)));
        let place = places.iter().find(|place| self.is_function(place.ty))?;
        Some(self.load(place).scalar())
    }

    fn is_function(&mut self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Func(_))
    }

    fn is_traced(&self) -> bool {
        self.m.options.traced && !self.m.has_library_source(self.id)
    }

    fn is_traced_channel(&mut self, value: &Operand) -> bool {
        self.is_traced() && matches!(self.kind(value.ty), TypeKind::Chan(..))
    }

    fn trace_name(&mut self, object: Value, size: usize, name: &str) {
        let name = self.string(name).parts;
        let size = self.b.int(size as i64);
        self.native(&entries::traceName, &[object, size, name[0], name[1]], &[]);
    }

    fn trace_lock(&mut self, call: &LockCall, results: &[Operand]) {
        // What `RLocker` returns works on the program's own lock.
        if !self.is_traced() && !self.m.functions[self.id].name.starts_with("sync.reader.") {
            return;
        }
        let ty = self.elem(call.lock.ty);
        let size = self.size_of(ty) as i64;
        let mut args = vec![call.lock.scalar(), self.b.int(size), self.b.bool(call.is_shared)];
        if call.takes {
            args.push(results.first().map_or_else(|| self.b.bool(true), Operand::scalar));
            self.native(&entries::traceLock, &args, &[]);
        } else {
            self.native(&entries::traceUnlock, &args, &[]);
        }
    }

    /// A short name for what an expression stands for. A field goes by its type, as in `account.mu`,
    /// since one function's `from.mu` is another's `to.mu`.
    fn name_of(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Ident(name) => name.name.to_string(),
            ExprKind::Selector { base, name } => {
                let is_member = self.m.checker.info.selection(expr.id).is_some();
                let base_type = is_member.then(|| self.type_of(base.id));
                let owner = base_type.and_then(|ty| self.own_type_name(ty));
                let owner = owner.map_or_else(|| self.name_of(base), str::to_owned);
                format!("{owner}.{}", name.name)
            }
            ExprKind::Index { base, .. } => self.name_of(base) + "[…]",
            ExprKind::Call { callee, .. } => self.name_of(callee) + "()",
            ExprKind::Paren(inner)
            | ExprKind::Star(inner)
            | ExprKind::Unary { operand: inner, .. }
            | ExprKind::TypeAssert { base: inner, .. } => self.name_of(inner),
            _ => "func".to_owned(),
        }
    }

    /// The name of a type, or of the one that it points at, unless the library declares that.
    fn own_type_name(&mut self, ty: TypeId) -> Option<&'static str> {
        let checker = &self.m.checker;
        let object = checker.type_name_object(checker.types.pointee(ty).unwrap_or(ty))?;
        let object = checker.object(object);
        (!checker.package(object.package?).origin.is_standard()).then(|| object.name.as_str())
    }

    /// The import path and the name of a defined type.
    fn declared_as(&self, ty: TypeId) -> Option<(&str, &'static str)> {
        let object = self.m.checker.object(self.m.checker.type_name_object(ty)?);
        Some((&self.m.checker.package(object.package?).path, object.name.as_str()))
    }
}
