//! Function and method declarations.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Delayed;
use crate::check::report::counted;
use crate::check::{Checker, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, FuncDecl, Ident};
use crate::types::{NamedId, TypeId, bind};

/// A receiver's type taken apart: `*List[T]`.
pub(crate) struct ReceiverSyntax<'a> {
    is_pointer: bool,
    pub base: &'a Expr,
    params: &'a [Expr],
}

impl<'a> ReceiverSyntax<'a> {
    pub fn new(ty: &'a Expr) -> ReceiverSyntax<'a> {
        let (is_pointer, ty) = match &ty.unparen().kind {
            ExprKind::Star(base) => (true, base.unparen()),
            _ => (false, ty.unparen()),
        };
        match &ty.kind {
            ExprKind::Index { base, indices, .. } => {
                ReceiverSyntax { is_pointer, base, params: indices }
            }
            _ => ReceiverSyntax { is_pointer, base: ty, params: &[] },
        }
    }
}

impl Checker {
    /// Files each method under its receiver's type. This goes by names alone, since resolving any type
    /// may need the methods; [`Checker::resolve_func`] finds what is wrong with a receiver.
    pub(super) fn attach_methods(&mut self, objects: &[ObjectId]) {
        let mut aliases = FxHashMap::default();
        for &object in objects {
            if let Some(named) = self.receiver_base(object, &mut aliases) {
                self.attach_method(named, object);
            }
        }
    }

    /// `aliases` has where each alias that was followed before has led.
    fn receiver_base(
        &self,
        method: ObjectId,
        aliases: &mut FxHashMap<ObjectId, Option<NamedId>>,
    ) -> Option<NamedId> {
        let decl = &self.object(method).as_func()?.decl;
        let receiver = decl.receiver.as_ref().filter(|_| !decl.name.name.is_blank())?;
        let scope = &self.package(self.files[self.declarations[&method].file].package).scope;
        let base_of =
            |ty: &Expr| scope.get(&ReceiverSyntax::new(ty).base.as_ident()?.name).copied();
        let mut base = base_of(&receiver.ty)?;
        let mut followed = Vec::new();
        while self.declared_type(base).is_none() && !aliases.contains_key(&base) {
            // It stays so if the chain breaks off, or is a cycle.
            aliases.insert(base, None);
            followed.push(base);
            base = base_of(&self.type_spec(base)?.ty)?;
        }

        let named = self.declared_type(base).or_else(|| aliases[&base]);
        aliases.extend(followed.into_iter().map(|alias| (alias, named)));
        named
    }

    fn attach_method(&mut self, named: NamedId, method: ObjectId) {
        let name = self.object(method).name;
        let span = self.object(method).span;
        self.attach_late_method(named, method);
        let earlier = *self.named_decl_mut(named).methods.entry(name).or_insert(method);
        if earlier != method {
            let owner = self.object(self.named_decl(named).object).name;
            let error = Diagnostic::new(span, format!("method {owner}.{name} already declared"));
            self.report(error.with_secondary(self.object(earlier).span, "other declaration"));
        }
    }

    pub(super) fn resolve_func(&mut self, id: ObjectId) {
        let Some(decl) = self.object(id).as_func().map(|func| func.decl.clone()) else { return };
        self.context.open_block();
        let mut receiver = None;
        let mut type_params = Vec::new();
        if let Some(written) = &decl.receiver {
            let (ty, params) = self.resolve_receiver(&written.ty);
            receiver = Some(ty);
            type_params.extend(params.iter());
            if let Some(first) = decl.type_params.first() {
                self.require_version(first.span, 27, "generic method");
            }
        } else {
            self.check_entry_point(&decl);
        }

        let own = self.define_type_params(&decl.type_params);
        self.declare_type_params(&own);
        self.resolve_constraints(&decl.type_params, &own);
        type_params.extend(own.iter());

        let ty = self.signature_type(&decl.signature);
        let object = self.object_mut(id);
        object.ty = ty;
        if let ObjectKind::Func(func) = &mut object.kind {
            func.receiver = receiver;
            func.type_params = type_params.into();
        }
    }

    fn check_entry_point(&mut self, decl: &FuncDecl) {
        let Ident { name, span, .. } = decl.name;
        if name == "init" || name == "main" && self.package(self.file().package).name == "main" {
            if !decl.type_params.is_empty() {
                self.error(span, format!("func {name} must have no type parameters"));
            } else if !decl.signature.params.is_empty() || !decl.signature.results.is_empty() {
                self.error(
                    span,
                    format!("func {name} must have no arguments and no return values"),
                );
            }
        }
    }

    /// The receiver's type, and the type parameters that it declares.
    fn resolve_receiver(&mut self, expr: &Expr) -> (TypeId, Arc<[TypeId]>) {
        let syntax = ReceiverSyntax::new(expr);
        if syntax.params.is_empty() {
            let ty = self.type_expr(expr);
            self.delay(Delayed::Receiver(expr.span, ty));
            return (ty, Arc::default());
        }

        let generic = self.generic_receiver_base(&syntax);
        let define = |param: &Expr| match param.as_ident() {
            Some(ident) => Some(self.define_type_param(ident)),
            None => self.fail(param.span, "receiver type parameter must be an identifier"),
        };

        let params: Arc<[TypeId]> = syntax.params.iter().filter_map(define).collect();
        self.declare_type_params(&params);
        let Some(generic) = generic.filter(|_| params.len() == syntax.params.len()) else {
            for &param in params.iter() {
                self.param_decl_mut(param).constraint = TypeId::INVALID;
            }
            return (TypeId::INVALID, params);
        };

        let originals = self.object(generic).type_params();
        self.inherit_constraints(&originals, &params, &[]);
        let base = self.types.substitute(self.object(generic).ty, &bind(&originals, &params));
        let ty = if syntax.is_pointer { self.types.pointer_to(base) } else { base };
        self.delay(Delayed::Receiver(expr.span, ty));
        (ty, params)
    }

    fn generic_receiver_base(&mut self, syntax: &ReceiverSyntax) -> Option<ObjectId> {
        let span = syntax.base.span;
        let base = self.any_expr(syntax.base, None)?;
        let Some(generic) = base.generic.as_ref().map(|generic| generic.object) else {
            return self.fail(span, format!("{} is not a generic type", self.quote(span)));
        };
        if self.declared_type(generic).is_none() {
            return self.fail(
                span,
                format!("cannot define new methods on {}: it is no defined type", self.quote(span)),
            );
        }

        let have = syntax.params.len();
        let want = self.object(generic).type_params().len();
        if have != want {
            let title = format!(
                "receiver declares {}, but {} has {want}",
                counted(have, "type parameter"),
                self.quote(span)
            );
            return self.fail(span, title);
        }
        Some(generic)
    }

    pub(super) fn check_func_body(&mut self, id: ObjectId) {
        let Some(func) = self.object(id).as_func().cloned() else { return };
        let decl = &func.decl;
        if decl.body.is_none()
            && !self.origin().is_embedded()
            && !self.origin().has_stand_ins()
            && !self.is_trusted()
            && !self.awaits_link(id)
        {
            self.error(decl.name.span, "missing function body");
        }

        let block = self.context.open_block();
        self.context.script_block = self.script(id).is_some().then_some(block);
        self.context.type_params = func.type_params.to_vec();
        self.declare_type_params(&func.type_params);
        let receiver = decl.receiver.as_ref().zip(func.receiver);
        let variables = self
            .function(receiver, &decl.signature, self.object(id).ty, decl.body.as_ref())
            .variables;
        if let ObjectKind::Func(func) = &mut self.object_mut(id).kind {
            func.variables = variables;
        }
    }
}
