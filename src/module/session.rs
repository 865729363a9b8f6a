//! A program that grows an entry at a time, and whose functions can be replaced.
//!
//! All definitions of a function that share a signature share one [`FuncId`], which is lowered afresh from
//! the latest. So nothing may be assumed of its body: it is never inlined and its arguments escape. The
//! same goes for the wrappers through which itabs reach the session's methods, as a later method can
//! change what a name selects.

use gol_runtime::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Adapter, Key, Module};
use crate::check::{Entry, ObjectId};
use crate::ir::FuncId;
use crate::syntax::Symbol;
use crate::types::TypeId;

#[derive(Default)]
pub struct Session {
    /// From each redefinition to the first with its signature, and from that to the latest.
    originals: FxHashMap<ObjectId, ObjectId>,
    latest: FxHashMap<ObjectId, ObjectId>,
    /// The instances of each original.
    instances: FxHashMap<ObjectId, Vec<FuncId>>,
    /// The itabs' wrappers for each name of a method.
    wrappers: FxHashMap<Symbol, Vec<FuncId>>,
    replaceable: FxHashSet<FuncId>,
    /// The variables of the session's that each function's own source names.
    mentions: FxHashMap<FuncId, FxHashSet<ObjectId>>,
}

impl Session {
    pub fn original(&self, function: ObjectId) -> ObjectId {
        self.originals.get(&function).copied().unwrap_or(function)
    }

    pub fn latest(&self, original: ObjectId) -> ObjectId {
        self.latest.get(&original).copied().unwrap_or(original)
    }

    pub fn mention(&mut self, function: FuncId, variable: ObjectId) {
        self.mentions.entry(function).or_default().insert(variable);
    }

    pub fn mentioned_by(&self, function: FuncId) -> impl Iterator<Item = ObjectId> {
        self.mentions.get(&function).into_iter().flatten().copied()
    }

    pub fn wrappers(&self) -> impl Iterator<Item = FuncId> {
        self.wrappers.values().flatten().copied()
    }
}

impl Module {
    pub fn begin_session(&mut self) {
        self.checker.begin_session();
        self.globals.reserve_start();
        self.session = Some(Session::default());
    }

    /// Has earlier code use what an entry redefines. Returns the functions that have to be compiled again.
    pub fn redefine(&mut self, entry: &Entry) -> Vec<FuncId> {
        let Some(session) = &mut self.session else { return Vec::new() };
        let mut stale = Vec::new();
        for &(original, new) in &entry.redefined {
            session.originals.insert(new, original);
            session.latest.insert(original, new);
            stale.extend(session.instances.get(&original).into_iter().flatten());
        }
        let wrappers = entry.methods.iter().filter_map(|name| session.wrappers.get(name));
        stale.extend(wrappers.flatten());
        stale
    }

    /// Forgets an itab that says that a method is missing, if it no longer is. Says whether it did.
    pub fn forget_refusal(&mut self, interface: &'static Type, ty: &'static Type) -> bool {
        let (missing, _) = self.find_methods(interface, ty);
        missing == 0 && self.statics.itab_ids.remove(&(interface.id, ty.id)).is_some()
    }

    pub(super) fn can_be_replaced(&self, key: &Key) -> bool {
        match *key {
            Key::Declared(object, _) => self.is_redefinable(object),
            Key::Method(ty, _) | Key::Reflect(Adapter::MethodExpression(ty, _)) => {
                self.can_gain_methods(ty)
            }
            _ => false,
        }
    }

    /// Notes a function that has just been given an id.
    pub fn note_if_replaceable(&mut self, id: FuncId, key: &Key) {
        let is_replaceable = self.can_be_replaced(key);
        let Some(session) = self.session.as_mut().filter(|_| is_replaceable) else { return };
        let list = match *key {
            Key::Method(_, method) | Key::Reflect(Adapter::MethodExpression(_, method)) => {
                session.wrappers.entry(method.name.symbol).or_default()
            }
            Key::Declared(original, _) => session.instances.entry(original).or_default(),
            _ => return,
        };
        list.push(id);
        session.replaceable.insert(id);
    }

    pub fn is_replaceable(&self, function: FuncId) -> bool {
        self.session.as_ref().is_some_and(|session| session.replaceable.contains(&function))
    }

    /// Whether a later entry can give the function or method another body.
    pub fn is_redefinable(&self, function: ObjectId) -> bool {
        let object = self.checker.object(function);
        // An entry's own statements are a function whose name has the span of its body.
        self.is_of_session(function)
            && object.as_func().is_some_and(|func| func.decl.span != object.span)
    }

    /// Whether a later entry can change what the type's methods are.
    pub fn can_gain_methods(&self, ty: TypeId) -> bool {
        let base = self.checker.types.pointee(ty).unwrap_or(ty);
        self.session.is_some()
            && self.checker.type_name_object(base).is_none_or(|name| self.is_of_session(name))
    }

    pub fn is_of_session(&self, object: ObjectId) -> bool {
        self.session.is_some()
            && self.checker.object(object).package == Some(self.checker.session_package())
    }
}
