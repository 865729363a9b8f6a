//! A program that grows an entry at a time, and whose functions can be replaced.
//!
//! All definitions of a function that share a signature share one [`FuncId`], which is lowered afresh from
//! the latest. So nothing may be assumed of its body: it is never inlined and its arguments escape. The
//! same goes for the wrappers through which itabs reach the session's methods, as a later method can
//! change what a name selects.

use gol_runtime::heap::Layout;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Key, Module};
use crate::check::{Entry, MemberKind, ObjectId};
use crate::ir::FuncId;
use crate::syntax::Symbol;
use crate::types::{MemberName, TypeId};

/// Redefinition can tie generic functions into a cycle of ever larger instances, which the checker
/// never sees whole. So a search through code gives up after this many functions.
const MOST_SEARCHED: usize = 10_000;
/// The most bytes of a constant that can hold a func value.
const CONSTANT_SIZE: usize = 128;

#[derive(Default)]
pub struct Session {
    /// From each redefinition to the first with its signature, and from that to the latest.
    originals: FxHashMap<ObjectId, ObjectId>,
    latest: FxHashMap<ObjectId, ObjectId>,
    /// The instances of each original.
    instances: FxHashMap<ObjectId, Vec<(FuncId, Key)>>,
    wrappers: FxHashMap<Symbol, Vec<(FuncId, Key)>>,
    replaceable: FxHashSet<FuncId>,
    /// The variables of the session's that each function's own source names.
    mentions: FxHashMap<FuncId, FxHashSet<ObjectId>>,
}

impl Session {
    pub(super) fn original(&self, function: ObjectId) -> ObjectId {
        self.originals.get(&function).copied().unwrap_or(function)
    }

    pub(super) fn latest(&self, original: ObjectId) -> ObjectId {
        self.latest.get(&original).copied().unwrap_or(original)
    }

    pub(super) fn mention(&mut self, function: FuncId, variable: ObjectId) {
        self.mentions.entry(function).or_default().insert(variable);
    }
}

impl Module {
    pub fn begin_session(&mut self) {
        self.checker.begin_session();
        self.globals.reserve_start();
        self.session = Some(Session::default());
    }

    /// A `func()` that runs an entry.
    pub fn session_entry(&mut self, entry: &Entry) -> FuncId {
        self.ids.remove(&Key::Package(self.checker.session_package()));
        self.entry_with(&entry.program, entry.variables.clone())
    }

    /// Has earlier code use what an entry redefines. Returns the functions that have to be compiled again.
    pub fn redefine(&mut self, entry: &Entry) -> Vec<FuncId> {
        let Some(session) = &mut self.session else { return Vec::new() };
        let mut stale = Vec::new();
        for &(original, new) in &entry.redefined {
            session.originals.insert(new, original);
            session.latest.insert(original, new);
            stale.extend(session.instances.get(&original).into_iter().flatten().cloned());
        }
        let wrappers = entry.methods.iter().filter_map(|name| session.wrappers.get(name));
        stale.extend(wrappers.flatten().cloned());
        let ids = stale.iter().map(|&(id, _)| id).collect();
        stale.into_iter().for_each(|(id, key)| self.make_pending(id, key));
        ids
    }

    /// Forgets an itab that says that a method is missing, if it no longer is. Says whether it did.
    pub fn forget_refusal(&mut self, interface: TypeId, ty: TypeId) -> bool {
        let methods = self.checker.interface(interface).expect("an itab is an interface's");
        self.first_missing(ty, &methods.methods).is_none()
            && self.statics.itabs.remove(&(interface, ty)).is_some()
    }

    /// Notes a function that has just been given an id.
    pub(super) fn enrol(&mut self, id: FuncId, key: &Key) {
        let is_replaceable = match *key {
            Key::Declared(object, _) => self.is_redefinable(object),
            Key::Method(ty, _) => self.can_gain_methods(ty),
            _ => false,
        };
        let Some(session) = self.session.as_mut().filter(|_| is_replaceable) else { return };
        let list = match *key {
            Key::Method(_, method) => session.wrappers.entry(method.name.symbol).or_default(),
            Key::Declared(original, _) => session.instances.entry(original).or_default(),
            _ => return,
        };
        list.push((id, key.clone()));
        session.replaceable.insert(id);
    }

    pub fn is_replaceable(&self, function: FuncId) -> bool {
        self.session.as_ref().is_some_and(|session| session.replaceable.contains(&function))
    }

    /// Whether a later entry can give the function or method another body.
    pub(super) fn is_redefinable(&self, function: ObjectId) -> bool {
        let object = self.checker.object(function);
        // An entry's own statements are a function whose name has the span of its body.
        self.is_of_session(function)
            && object.as_func().is_some_and(|it| it.decl.span != object.span)
    }

    /// Whether a later entry can change what the type's methods are.
    pub(super) fn can_gain_methods(&self, ty: TypeId) -> bool {
        let base = self.checker.types.pointee(ty).unwrap_or(ty);
        self.session.is_some()
            && self.checker.type_name_object(base).is_none_or(|name| self.is_of_session(name))
    }

    pub(super) fn is_of_session(&self, object: ObjectId) -> bool {
        self.session.is_some()
            && self.checker.object(object).package == Some(self.checker.session_package())
    }

    /// The variables that could be used by `functions`, through constant data at `addresses`, or through
    /// pointers to `offsets`. Only a session's can be told apart: every other variable is included.
    pub fn globals_in_reach(
        &mut self,
        mut functions: Vec<FuncId>,
        addresses: &[usize],
        offsets: &[usize],
    ) -> Vec<(usize, &'static Layout)> {
        if self.session.is_none() {
            return self.globals_where(|_, _, _| true);
        }
        let mut used = FxHashSet::default();
        addresses.iter().for_each(|&address| self.functions_at(address, &mut functions));
        // Nothing tells which itabs a goroutine holds, or which an assertion will make.
        if let Some(session) = &self.session {
            functions.extend(session.wrappers.values().flatten().map(|&(id, _)| id));
        }
        let (mut seen, mut types_seen) = (FxHashSet::default(), 0);
        while seen.len() < MOST_SEARCHED {
            while let Some(&ty) = self.statics.type_ids.get(types_seen) {
                self.methods_of(ty, &mut functions);
                types_seen += 1;
            }
            let Some(id) = functions.pop() else { break };
            if !seen.insert(id) || self.has_library_source(id) {
                continue;
            }
            let function = self.finished(id);
            let Some(session) = &self.session else { break };
            let sources = function.sites.iter().filter_map(|it| session.mentions.get(&it.function));
            used.extend(sources.flatten().copied());
            functions.extend(self.functions_named(&function));
            for address in function.listed().filter_map(|value| function.constant(value)) {
                self.functions_at(address as usize, &mut functions);
            }
        }
        self.globals_where(|this, variable, place| {
            !this.is_of_session(variable)
                || seen.len() == MOST_SEARCHED
                || used.contains(&variable)
                || offsets.iter().any(|offset| place.contains(offset))
        })
    }

    /// Adds the methods that the session has declared for the type.
    fn methods_of(&mut self, ty: TypeId, functions: &mut Vec<FuncId>) {
        if !self.can_gain_methods(ty) {
            return;
        }
        for name in self.checker.member_names(ty) {
            let name = MemberName::new(Symbol::intern(name), self.checker.session_package());
            let member = self.checker.lookup_field_or_method(ty, name).map(|member| member.kind);
            if let Some(MemberKind::Method { func, type_args, .. }) = member {
                functions.push(self.function(Key::Declared(func, type_args)));
            }
        }
    }

    /// Adds the code of the funcval at `address`, or of those that the constant there holds.
    fn functions_at(&self, address: usize, functions: &mut Vec<FuncId>) {
        let held = (0..CONSTANT_SIZE).step_by(8).map_while(|at| self.statics.read(address, at, 8));
        let funcvals = held.map(|word| word as usize).chain([address]);
        functions.extend(funcvals.filter_map(|funcval| self.statics.code_at(funcval)));
    }
}
