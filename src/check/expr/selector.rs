//! Selectors: fields, method values and method expressions.

use super::Operand;
use crate::check::query::NoMember;
use crate::check::{Checker, Meaning, Member, MemberKind, Mode, ObjectId, ObjectKind, Selection};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Expr, Ident};
use crate::types::{Signature, TypeId, bind};

impl Checker {
    pub(super) fn selector<'a>(
        &mut self,
        expr: &'a Expr,
        base: &'a Expr,
        name: Ident,
    ) -> Option<Operand<'a>> {
        if let Some(ident) = base.as_ident() {
            let object = self.find_qualifier(ident)?;
            if let ObjectKind::PackageName(package) = self.object(object).kind {
                self.object_mut(object).is_used = true;
                self.info.node_mut(ident.id).object = Some(object);
                self.note_name(ident.span, || Meaning::Object(object));
                let is_implicit = self.object(object).span == Span::default();
                return self.qualified_identifier(expr, package?, name, is_implicit);
            }
        }

        let base = self.any_expr(base, None)?;
        let is_method_expr = base.mode == Mode::Type;
        let receiver = if is_method_expr {
            self.as_value_type(&base)?
        } else {
            self.as_value(base.clone(), None)?.ty
        };

        let mut member = match self.find_member(receiver, self.member_name(name.name)) {
            Ok(member) => member,
            Err(failure) => return self.report_no_member(expr, &base, name, failure),
        };

        self.note_name(name.span, || Meaning::Member(receiver, member.clone()));

        let mut generic = None;
        if let MemberKind::Method { func, ref type_args, .. } = member.kind {
            self.context.references.objects.push(func);
            self.info.node_mut(name.id).object = Some(func);
            if member.is_generic {
                let (params, ty) = self.generic_method_signature(func, type_args)?;
                member.ty = ty;
                generic = Some((func, params));
            }
        }

        let mut operand = if is_method_expr {
            self.method_expr(expr, receiver, &member)
        } else {
            self.select(expr, &base, &member)
        };
        if let (Some(operand), Some((method, params))) = (&mut operand, generic) {
            operand.await_type_args(method, params.into());
        }
        self.info.selections.insert(expr.id, Selection { is_method_expr, member });
        operand
    }

    /// The type parameters and the signature of a generic method, given its receiver's type arguments.
    ///
    /// The parameters are new ones. Within `func (List[E]) Map[F any]`, the method of a `List[F]` would
    /// otherwise have the same `F` for its receiver's argument and for its own parameter.
    fn generic_method_signature(
        &mut self,
        method: ObjectId,
        receiver_args: &[TypeId],
    ) -> Option<(Vec<TypeId>, TypeId)> {
        let declared = self.object(method).type_params();
        let (of_receiver, own) = declared.split_at_checked(receiver_args.len())?;
        let params = self.fresh_params(own, &bind(of_receiver, receiver_args));
        let bindings = bind(&declared, &[receiver_args, &params].concat());
        let signature = self.types.substitute(self.object(method).ty, &bindings);
        Some((params, signature))
    }

    fn select<'a>(
        &mut self,
        expr: &'a Expr,
        base: &Operand,
        member: &Member,
    ) -> Option<Operand<'a>> {
        let is_addressable = base.mode == Mode::Variable || member.indirect;
        if member.needs_address() {
            if !is_addressable {
                let title = format!(
                    "cannot call pointer method {} on {}",
                    member.name.symbol,
                    self.describe(base)
                );
                return self.fail_with(
                    Diagnostic::new(expr.span, title)
                        .with_hint("it has no address: put it in a variable first"),
                );
            }
            self.note_address_taken(base.expr);
        }
        Some(Operand::new(
            expr,
            if member.is_field() && is_addressable { Mode::Variable } else { Mode::Value },
            member.ty,
        ))
    }

    fn method_expr<'a>(
        &mut self,
        expr: &'a Expr,
        receiver: TypeId,
        member: &Member,
    ) -> Option<Operand<'a>> {
        let name = member.name.symbol;
        if member.is_field() {
            let text = self.quote(expr.span);
            let ty = self.type_string(receiver);
            return self
                .fail(expr.span, format!("{text} undefined (type {ty} has no method {name})"));
        }
        if member.needs_address() {
            let ty = self.type_string(receiver);
            let error = Diagnostic::new(
                expr.span,
                format!("invalid method expression {ty}.{name}: it has a pointer receiver"),
            );
            return self.fail_with(error.with_hint(format!("write (*{ty}).{name}")));
        }

        let mut signature = Signature::clone(&*self.signature(member.ty)?);
        signature.params.insert(0, receiver);
        Some(Operand::value(expr, self.types.func(signature)))
    }

    #[cold]
    fn report_no_member<T>(
        &mut self,
        expr: &Expr,
        base: &Operand,
        name: Ident,
        failure: NoMember,
    ) -> Option<T> {
        self.offer_members(name, base.ty, base.mode == Mode::Type);
        let text = self.quote(expr.span);
        let ty = self.type_string(base.ty);
        let symbol = name.name.as_str();
        match failure {
            NoMember::Unknown => return None,
            NoMember::Ambiguous => {
                return self.fail(name.span, format!("ambiguous selector {text}"));
            }
            NoMember::Missing => {}
        }

        let pointee = self.types.pointee(base.ty);
        let names = self.member_names(base.ty);
        let reason = match pointee {
            Some(pointee) if self.is_interface(pointee) => {
                format!("type {ty} is pointer to interface, not interface")
            }
            Some(pointee) if self.types.is_param(pointee) => {
                format!("type {ty} is pointer to type parameter, not type parameter")
            }
            _ if names.contains(&symbol) && !name.name.is_exported() && symbol != "_" => {
                format!("cannot refer to unexported name {symbol}")
            }
            _ => format!("type {ty} has no field or method {symbol}"),
        };

        let error = self.suggest(
            Diagnostic::new(name.span, format!("{text} undefined ({reason})"))
                .for_lack_of_declaration(),
            symbol,
            names.into_iter(),
        );
        let hint = self.advice_on_member(base, name.name);
        self.fail_with(error.or_hint(hint))
    }
}
