//! Expressions that denote types.

use rustc_hash::FxHashMap;

use super::Operand;
use crate::check::decl::Delayed;
use crate::check::{Checker, Mode, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{self, Expr, ExprKind, Ident};
use crate::types::{Basic, Field, Signature, TypeId, TypeKind};

impl Checker {
    /// Checks the type of a value.
    pub(crate) fn type_expr(&mut self, expr: &Expr) -> TypeId {
        let ty = self.type_or_constraint(expr);
        self.forbid_constraint(expr.span, ty);
        ty
    }

    pub(crate) fn type_or_constraint(&mut self, expr: &Expr) -> TypeId {
        // A name that is no type is not resolved, which could only add a cycle to the error.
        let named = expr.as_ident().and_then(|ident| self.lookup(ident.name));
        if let Some(object) =
            named.filter(|&object| !matches!(self.object(object).kind, ObjectKind::TypeName(_)))
        {
            self.object_mut(object).is_used = true;
            let error =
                Diagnostic::new(expr.span, format!("{} is not a type", self.object(object).name));
            let is_declared = self.is_in_program(object);
            self.report(if is_declared {
                error.with_secondary(self.object(object).span, "declared here")
            } else {
                error
            });
            return TypeId::INVALID;
        }
        self.any_expr(expr, None)
            .and_then(|operand| self.as_type(&operand))
            .unwrap_or(TypeId::INVALID)
    }

    fn as_type(&mut self, operand: &Operand) -> Option<TypeId> {
        let span = operand.expr.span;
        match operand.mode {
            Mode::Type if operand.generic.is_none() => Some(operand.ty),
            Mode::Type => self.fail(
                span,
                format!("cannot use generic type {} without instantiation", self.quote(span)),
            ),
            _ => self.fail(span, format!("{} is not a type", self.quote(span))),
        }
    }

    /// Demands that a checked expression is a valid type that values can have.
    pub(crate) fn as_value_type(&mut self, operand: &Operand) -> Option<TypeId> {
        let ty = self.as_type(operand)?;
        self.forbid_constraint(operand.expr.span, ty);
        self.valid(ty)
    }

    fn forbid_constraint(&mut self, span: Span, ty: TypeId) {
        if ty != TypeId::ANY
            && matches!(self.types.kind(ty), TypeKind::Named(..) | TypeKind::Interface(_))
        {
            self.delay(Delayed::ValueType(span, ty));
        }
    }

    pub(super) fn type_literal(&mut self, expr: &Expr) -> Option<TypeId> {
        let kind = match &expr.kind {
            ExprKind::ArrayType { len, elem } => {
                let elem = self.type_expr(elem);
                let Some(len) = len else {
                    return self.fail(
                        expr.span,
                        "invalid use of [...] array (outside a composite literal)",
                    );
                };
                TypeKind::Array(elem, self.array_length(len)?)
            }
            ExprKind::SliceType(elem) => TypeKind::Slice(self.type_expr(elem)),
            ExprKind::MapType { key: written, value } => {
                let key = self.type_expr(written);
                self.delay(Delayed::MapKey(written.span, key));
                TypeKind::Map(key, self.type_expr(value))
            }
            ExprKind::ChanType { dir, elem } => {
                let elem = self.type_expr(elem);
                self.delay(Delayed::ChanElem(expr.span, elem));
                TypeKind::Chan(*dir, elem)
            }
            ExprKind::FuncType(signature) => return Some(self.signature_type(signature)),
            ExprKind::StructType(fields) => TypeKind::Struct(self.struct_fields(fields).into()),
            ExprKind::InterfaceType(elems) => return Some(self.interface_type(elems)),
            _ => unreachable!("every other expression has its own case"),
        };

        let is_aggregate = matches!(kind, TypeKind::Array(..) | TypeKind::Struct(_));
        let ty = self.types.intern(kind);
        if let ExprKind::StructType(fields) = &expr.kind {
            self.note_members(ty, fields.iter().flat_map(field_names));
        }
        if is_aggregate {
            self.delay(Delayed::Size(expr.span, ty));
        }
        Some(ty)
    }

    fn array_length(&mut self, expr: &Expr) -> Option<u64> {
        let length = self.value(expr)?;
        let Some(value) = &length.value else {
            return self.reject(&length, "array length {} must be constant");
        };
        if value.to_integer().is_none()
            || !length.ty.is_untyped() && !self.all_basic(length.ty, Basic::is_integer)
        {
            return self.reject(&length, "array length {} must be integer");
        }
        let value = value.as_i128().filter(|value| (0..=i64::MAX.into()).contains(value));
        value.map(|value| value as u64).or_else(|| self.reject(&length, "invalid array length {}"))
    }

    pub(crate) fn signature_type(&mut self, written: &ast::Signature) -> TypeId {
        let mut names = FxHashMap::default();
        let [mut params, results] = [&written.params, &written.results].map(|fields| {
            let mut types = Vec::with_capacity(fields.len());
            for field in fields {
                types.extend(std::iter::repeat_n(
                    self.type_expr(&field.ty),
                    field.names.len().max(1),
                ));
                for &name in &field.names {
                    self.is_first_of_name(&mut names, name);
                }
            }
            types
        });
        if let Some(last) = params.last_mut().filter(|_| written.is_variadic) {
            *last = self.types.slice_of(*last);
        }
        self.types.func(Signature { params, results, is_variadic: written.is_variadic })
    }

    fn struct_fields(&mut self, written: &[ast::Field]) -> Vec<Field> {
        let mut names = FxHashMap::default();
        let mut fields = Vec::with_capacity(written.len());
        for field in written {
            let ty = self.type_expr(&field.ty);
            let is_embedded = field.names.is_empty();
            if is_embedded {
                self.delay(Delayed::EmbeddedField(field.ty.span, ty));
            }
            let tag = field.tag.clone().filter(|tag| !tag.is_empty());
            for ident in field_names(field) {
                if self.is_first_of_name(&mut names, ident) {
                    fields.push(Field {
                        name: self.member_name(ident.name),
                        ty,
                        is_embedded,
                        tag: tag.clone(),
                    });
                }
            }
        }
        fields
    }

    fn is_first_of_name(&mut self, names: &mut FxHashMap<Symbol, Span>, ident: Ident) -> bool {
        let earlier = if ident.name.is_blank() {
            ident.span
        } else {
            *names.entry(ident.name).or_insert(ident.span)
        };
        if earlier != ident.span {
            self.report_redeclared(ident.name, ident.span, earlier);
        }
        earlier == ident.span
    }
}

fn field_names(field: &ast::Field) -> impl Iterator<Item = Ident> {
    let embedded = field.names.is_empty().then(|| embedded_name(&field.ty)).flatten();
    field.names.iter().copied().chain(embedded)
}

/// The `T` of `*p.T[int]`.
fn embedded_name(ty: &Expr) -> Option<Ident> {
    match &ty.kind {
        ExprKind::Ident(name) | ExprKind::Selector { name, .. } => Some(*name),
        ExprKind::Star(inner) | ExprKind::Paren(inner) | ExprKind::Index { base: inner, .. } => {
            embedded_name(inner)
        }
        _ => None,
    }
}
