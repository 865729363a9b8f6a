//! Replacing type parameters by types.

use rustc_hash::FxHashMap;

use super::{Bindings, TypeId, TypeKind, Types};

impl Types {
    /// `ty` with all the parameters in `bindings` replaced at once.
    pub fn substitute(&mut self, ty: TypeId, bindings: &Bindings) -> TypeId {
        if bindings.is_empty() { ty } else { self.replace(ty, bindings, &mut FxHashMap::default()) }
    }

    /// Parts are shared, so without `done` the work could be exponential.
    fn replace(
        &mut self,
        ty: TypeId,
        bindings: &Bindings,
        done: &mut FxHashMap<TypeId, TypeId>,
    ) -> TypeId {
        if !self.has_params(ty) {
            return ty;
        }
        if let TypeKind::Param(_) = self.kind(ty) {
            return bindings.iter().find(|binding| binding.0 == ty).map_or(ty, |binding| binding.1);
        }
        if let Some(&replaced) = done.get(&ty) {
            return replaced;
        }

        let kind = self.kind(ty).clone().map_parts(|part| self.replace(part, bindings, done));
        let replaced = self.intern(kind);
        done.insert(ty, replaced);
        replaced
    }
}
