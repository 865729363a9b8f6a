//! Type unification, by the rules in the specification's appendix.

use rustc_hash::FxHashSet;

use crate::check::Checker;
use crate::types::{ChanDir, Interface, TypeId, TypeKind};

/// Loose unification overlooks the differences that assignment overlooks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Strictness {
    Exact,
    Loose,
    /// Loose, but exact for element types.
    Assignable,
}

/// The type parameters being solved for, each in a numbered slot.
#[derive(Default)]
pub(super) struct Unifier {
    pub params: Vec<TypeId>,
    /// For each slot, the slot that holds its type: unknowns found to be the same share one.
    shared: Vec<usize>,
    inferred: Vec<Option<TypeId>>,
    /// The pairs that are being unified or have been, in one equation. Meeting one again tells nothing
    /// new, and would never end where an inferred type mentions its own unknown.
    visited: FxHashSet<(TypeId, TypeId, Strictness)>,
}

impl Unifier {
    pub fn add(&mut self, param: TypeId, known: Option<TypeId>) {
        self.shared.push(self.params.len());
        self.params.push(param);
        self.inferred.push(known);
    }

    pub fn position(&self, ty: TypeId) -> Option<usize> {
        self.params.iter().position(|&param| param == ty)
    }

    pub fn get(&self, slot: usize) -> Option<TypeId> {
        self.inferred[self.shared[slot]]
    }

    pub fn set(&mut self, slot: usize, ty: TypeId) {
        self.inferred[self.shared[slot]] = Some(ty);
    }

    pub fn known(&self) -> Vec<(TypeId, TypeId)> {
        self.params
            .iter()
            .enumerate()
            .filter_map(|(slot, &param)| Some((param, self.get(slot)?)))
            .collect()
    }

    /// Makes `slot`, whose type is unknown, share that of `other`.
    fn join(&mut self, slot: usize, other: usize) {
        let old = self.shared[slot];
        let new = self.shared[other];
        for holder in self.shared.iter_mut().filter(|holder| **holder == old) {
            *holder = new;
        }
    }
}

impl Checker {
    /// Solves one equation.
    pub(super) fn unify(
        &mut self,
        unifier: &mut Unifier,
        sides: [TypeId; 2],
        strictness: Strictness,
    ) -> bool {
        unifier.visited.clear();
        self.unify_parts(unifier, sides[0], sides[1], strictness)
    }

    fn unify_parts(
        &mut self,
        unifier: &mut Unifier,
        x: TypeId,
        y: TypeId,
        strictness: Strictness,
    ) -> bool {
        if x == y || !unifier.visited.insert((x, y, strictness)) {
            return true;
        }
        match (unifier.position(x), unifier.position(y)) {
            (Some(a), Some(b)) => {
                match (unifier.get(a), unifier.get(b)) {
                    (Some(x), Some(y)) => return self.unify_parts(unifier, x, y, strictness),
                    (None, _) => unifier.join(a, b),
                    (_, None) => unifier.join(b, a),
                }
                true
            }
            (Some(slot), None) => self.unify_unknown(unifier, slot, y, strictness),
            (None, Some(slot)) => self.unify_unknown(unifier, slot, x, strictness),
            (None, None) => self.unify_known(unifier, x, y, strictness),
        }
    }

    fn unify_unknown(
        &mut self,
        unifier: &mut Unifier,
        slot: usize,
        ty: TypeId,
        strictness: Strictness,
    ) -> bool {
        let Some(inferred) = unifier.get(slot) else {
            unifier.set(slot, ty);
            return true;
        };
        if !self.unify_parts(unifier, inferred, ty, strictness) {
            return false;
        }

        // Whichever of the two is kept, the outcome must not depend on the order of the arguments.
        let was_defined = self.named_id(inferred).is_some();
        let is_defined = self.named_id(ty).is_some();
        match (self.interface(inferred), self.interface(ty)) {
            (Some(_), Some(_))
                if was_defined && is_defined && self.named_id(inferred) != self.named_id(ty) =>
            {
                return false;
            }
            (Some(a), Some(b)) if a.methods.len() != b.methods.len() => return false,
            (Some(_), None) | (None, Some(_)) => return false,
            _ => {}
        }

        let is_directed =
            matches!(self.types.kind(ty), TypeKind::Chan(ChanDir::Send | ChanDir::Recv, _));
        if strictness != Strictness::Exact && !was_defined && (is_defined || is_directed) {
            unifier.set(slot, ty);
        }
        true
    }

    fn unify_known(
        &mut self,
        unifier: &mut Unifier,
        mut x: TypeId,
        mut y: TypeId,
        strictness: Strictness,
    ) -> bool {
        // As in assignment, an interface needs only its methods, and a literal type matches a named one.
        if strictness != Strictness::Exact {
            match (self.interface(x), self.interface(y)) {
                (Some(a), Some(b)) if a.methods.len() > b.methods.len() => {
                    return self.unify_methods(unifier, &b, x);
                }
                (Some(interface), _) => return self.unify_methods(unifier, &interface, y),
                (_, Some(interface)) => return self.unify_methods(unifier, &interface, x),
                (None, None) if self.types.is_named(x) && self.types.is_named(y) => {}
                (None, None) => {
                    x = self.underlying(x);
                    y = self.underlying(y);
                }
            }
        }

        // A parameter that is no unknown belongs to the enclosing function, and counts as its core type.
        for (param, other) in [(x, y), (y, x)] {
            if self.types.is_param(param)
                && let Some(core) = self.core_type(param)
            {
                return self.unify_parts(unifier, core, other, Strictness::Assignable);
            }
        }

        let (x_shape, x_parts) = self.shape_and_parts(x, strictness);
        let (y_shape, y_parts) = self.shape_and_parts(y, strictness);
        let is_exact_within =
            strictness == Strictness::Assignable && !matches!(x_shape, TypeKind::Named(..));
        let within = if is_exact_within { Strictness::Exact } else { strictness };
        x_shape == y_shape
            && x_parts
                .into_iter()
                .zip(y_parts)
                .all(|(x, y)| self.unify_parts(unifier, x, y, within))
    }

    /// A type's kind with its parts blanked out, and those parts.
    fn shape_and_parts(&self, ty: TypeId, strictness: Strictness) -> (TypeKind, Vec<TypeId>) {
        let mut parts = Vec::new();
        let shape = self.types.kind(ty).map_parts(|part| {
            parts.push(part);
            TypeId::INVALID
        });
        match shape {
            TypeKind::Chan(_, elem) if strictness != Strictness::Exact => {
                (TypeKind::Chan(ChanDir::Both, elem), parts)
            }
            _ => (shape, parts),
        }
    }

    fn unify_methods(&mut self, unifier: &mut Unifier, interface: &Interface, ty: TypeId) -> bool {
        interface.methods.iter().all(|method| {
            let found = self.lookup_field_or_method(ty, method.name);
            found.is_some_and(|found| {
                self.unify_parts(unifier, method.ty, found.ty, Strictness::Exact)
            })
        })
    }
}
