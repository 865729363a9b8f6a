//! Giving a generic type or function its type arguments.

use std::sync::Arc;

use super::Flow;
use crate::check::decl::Delayed;
use crate::check::expr::Operand;
use crate::check::{Checker, MemberKind, Mode, ObjectId};
use crate::source::Span;
use crate::syntax::NodeId;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{TypeId, bind};

/// A use of a generic type, function or method that still lacks type arguments.
#[derive(Clone)]
pub(crate) struct Generic {
    pub object: ObjectId,
    /// The identifier, qualified identifier or selector.
    pub name: NodeId,
    pub params: Arc<[TypeId]>,
    /// In terms of `params`.
    pub ty: TypeId,
    /// The arguments written so far.
    pub written: Vec<(Span, TypeId)>,
}

impl Checker {
    /// `base[indices]`. A function may be left with arguments to infer.
    pub(crate) fn apply_type_args<'a>(
        &mut self,
        expr: &'a Expr,
        base: Operand<'a>,
        indices: &[Expr],
    ) -> Option<Operand<'a>> {
        let written: Vec<_> =
            indices.iter().map(|index| (index.span, self.type_expr(index))).collect();
        let mut operand = Operand { expr, ..base };
        let generic = operand.generic.as_mut()?;
        let have = written.len();
        let want = generic.params.len();
        if !generic.written.is_empty() {
            return self
                .fail(indices[0].span, "all type arguments must stand in one pair of brackets");
        }
        if have > want || have < want && operand.mode == Mode::Type {
            let amount = if have > want { "too many" } else { "not enough" };
            let name = self.object(generic.object).name;
            return self.fail(
                expr.span,
                format!("{amount} type arguments for {name}: have {have}, want {want}"),
            );
        }

        let args: Vec<TypeId> =
            written.iter().map(|arg| self.valid(arg.1)).collect::<Option<_>>()?;
        generic.written = written;
        if have == want {
            self.instantiate(&mut operand, &args);
        }
        Some(operand)
    }

    /// Whether the object is of a standard package that no program can import.
    fn is_internal(&self, object: ObjectId) -> bool {
        let package = self.object(object).package.map(|package| self.package(package));
        package.is_some_and(|package| {
            package.origin.is_standard() && package.path.starts_with("internal/")
        })
    }

    /// Completes a generic operand with all of its arguments.
    pub(super) fn instantiate(&mut self, operand: &mut Operand, args: &[TypeId]) {
        let Some(generic) = operand.generic.take() else { return };
        // What `//go:embed` becomes may call a generic function of gol's, in any version.
        if self.is_older(operand.expr.span, 18) && !self.is_internal(generic.object) {
            self.require_version(operand.expr.span, 18, "instantiation of generic code");
        }

        let bindings = bind(&generic.params, args);
        operand.ty = self.types.substitute(generic.ty, &bindings);
        if !self.is_trusted() {
            let written = generic.written.iter().map(|written| written.0);
            let spans: Vec<Span> =
                written.chain(std::iter::repeat(operand.expr.span)).take(args.len()).collect();
            let flows =
                bindings.iter().zip(&spans).map(|(&(param, arg), &span)| Flow { param, arg, span });
            self.flows.extend(flows.filter(|flow| self.types.has_params(flow.arg)));
            self.delay(Delayed::Satisfies(spans, bindings.clone()));
            for &arg in args {
                self.note_dynamic_use(arg);
            }
        }
        if operand.mode != Mode::Type {
            self.info.type_args.insert(generic.name, args.into());
            if let Some(selection) = self.info.selections.get_mut(&generic.name)
                && let MemberKind::Method { type_args, .. } = &mut selection.member.kind
            {
                *type_args = [type_args, args].concat().into();
                selection.member.ty = self.types.substitute(selection.member.ty, &bindings);
            }
            let wrappers = std::iter::successors(Some(operand.expr), |expr| match &expr.kind {
                ExprKind::Paren(inner) | ExprKind::Index { base: inner, .. } => Some(inner),
                _ => None,
            });
            for expr in wrappers {
                self.info.node_mut(expr.id).ty = operand.ty;
            }
        }
    }
}
