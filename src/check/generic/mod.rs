//! Type parameters, and the instantiation of generic types and functions.

mod finite;
mod infer;
mod instantiate;
mod unify;

use std::sync::Arc;

pub(crate) use finite::Flow;
pub(crate) use instantiate::Generic;

use super::limits::MAX_TYPE_PARAMS;
use super::{Checker, ObjectId, ObjectKind};
use crate::syntax::ast::{Field, Ident};
use crate::types::{Bindings, ParamId, TypeId, TypeKind, bind};

#[derive(Clone)]
pub(crate) struct ParamDecl {
    pub object: ObjectId,
    /// An interface, or a type that stands for the interface with that type alone.
    pub constraint: TypeId,
    /// The defined type whose constraints are still to be resolved, this one among them.
    pub awaits: Option<ObjectId>,
    /// For a receiver's parameter, the one of the type's declaration that it renames; otherwise itself.
    original: TypeId,
}

impl Checker {
    pub(crate) fn param_decl(&self, param: TypeId) -> &ParamDecl {
        &self.params[self.param_index(param)]
    }

    pub(crate) fn param_decl_mut(&mut self, param: TypeId) -> &mut ParamDecl {
        let index = self.param_index(param);
        &mut self.params[index]
    }

    fn param_index(&self, param: TypeId) -> usize {
        match self.types.kind(param) {
            TypeKind::Param(id) => id.0 as usize,
            kind => unreachable!("{kind:?} is no type parameter"),
        }
    }

    pub(crate) fn constraint(&mut self, param: TypeId) -> TypeId {
        if let Some(owner) = self.param_decl(param).awaits {
            self.resolve_awaited_constraints(owner);
        }
        self.param_decl(param).constraint
    }

    pub(crate) fn define_type_params(&mut self, fields: &[Field]) -> Arc<[TypeId]> {
        let Some(first) = fields.first() else { return Arc::default() };
        self.require_version(first.span, 18, "type parameter");

        let names = || fields.iter().flat_map(|field| &field.names);
        if let Some(extra) = names().nth(MAX_TYPE_PARAMS) {
            self.error(
                extra.span,
                format!("a declaration may have at most {MAX_TYPE_PARAMS} type parameters"),
            );
        }
        names().take(MAX_TYPE_PARAMS).map(|&name| self.define_type_param(name)).collect()
    }

    pub(crate) fn define_type_param(&mut self, name: Ident) -> TypeId {
        let object = self.define(name, TypeId::INVALID, ObjectKind::TypeName(Arc::default()));
        let param = self.add_param(object);
        self.object_mut(object).ty = param;
        param
    }

    fn add_param(&mut self, object: ObjectId) -> TypeId {
        let param = self.types.intern(TypeKind::Param(ParamId(self.params.len() as u32)));
        self.params.push(ParamDecl {
            object,
            constraint: TypeId::ANY,
            awaits: None,
            original: param,
        });
        param
    }

    pub(crate) fn declare_type_params(&mut self, params: &[TypeId]) {
        for &param in params.iter() {
            self.declare(self.param_decl(param).object);
        }
    }

    /// Runs `check` in a block that has the type parameters of a type's declaration.
    pub(crate) fn with_type_params<T>(
        &mut self,
        owner: ObjectId,
        check: impl FnOnce(&mut Checker, &[TypeId]) -> T,
    ) -> T {
        let params = self.object(owner).type_params();
        self.in_block(|this| {
            this.declare_type_params(&params);
            check(this, &params)
        })
    }

    pub(crate) fn resolve_constraints(&mut self, fields: &[Field], params: &[TypeId]) {
        let mut params = params.iter();
        for field in fields {
            let constraint = self.constraint_expr(&field.ty);
            for &param in params.by_ref().take(field.names.len()) {
                self.param_decl_mut(param).constraint = constraint;
            }
        }
    }

    /// New names for type parameters, which can stand for other types than the old ones do. The
    /// constraints may mention `outer` parameters.
    pub(crate) fn fresh_params(&mut self, originals: &[TypeId], outer: &Bindings) -> Vec<TypeId> {
        let params: Vec<TypeId> =
            originals.iter().map(|&param| self.add_param(self.param_decl(param).object)).collect();
        self.inherit_constraints(originals, &params, outer);
        params
    }

    /// Makes `params` new names for `originals`.
    pub(crate) fn inherit_constraints(
        &mut self,
        originals: &[TypeId],
        params: &[TypeId],
        outer: &Bindings,
    ) {
        let bindings = [&bind(originals, params), outer].concat();
        for (&original, &param) in originals.iter().zip(params) {
            let constraint = self.constraint(original);
            let constraint = self.types.substitute(constraint, &bindings);
            let decl = self.param_decl_mut(param);
            decl.constraint = constraint;
            decl.original = original;
        }
    }
}
