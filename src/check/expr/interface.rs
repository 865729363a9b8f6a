//! Interface types and constraints.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::check::Checker;
use crate::check::decl::Delayed;
use crate::check::limits::{MAX_METHODS, MAX_TERMS};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, InterfaceElem, UnaryOp};
use crate::types::{Interface, MemberName, Method, Term, TypeId, TypeKind};

/// An interface being put together.
#[derive(Default)]
struct Builder {
    methods: BTreeMap<MemberName, ListedMethod>,
    unions: Vec<Vec<Term>>,
    is_comparable: bool,
    /// Where the first method beyond the limit came in.
    excess: Option<Span>,
}

/// A method, and where it came into the interface.
struct ListedMethod {
    ty: TypeId,
    span: Span,
    is_embedded: bool,
}

impl Checker {
    pub(super) fn interface_type(&mut self, elems: &[InterfaceElem]) -> TypeId {
        let mut builder = Builder::default();
        for elem in elems {
            match elem {
                InterfaceElem::Method { name, .. } if name.name.is_blank() => {
                    self.error(name.span, "methods must have a unique non-blank name")
                }
                InterfaceElem::Method { name, signature } => {
                    let ty = self.signature_type(signature);
                    let method = ListedMethod { ty, span: name.span, is_embedded: false };
                    self.add_method(&mut builder, self.member_name(name.name), method);
                }
                InterfaceElem::Embedded(expr) => self.embed(&mut builder, expr),
            }
        }

        let ty = self.finish_interface(builder);
        let name_of = |elem: &InterfaceElem| match elem {
            InterfaceElem::Method { name, .. } => Some(*name),
            InterfaceElem::Embedded(_) => None,
        };
        self.note_members(ty, elems.iter().filter_map(name_of));
        ty
    }

    /// Checks what follows a type parameter's name. A lone type is not looked into, as it may be unfinished.
    pub(crate) fn constraint_expr(&mut self, expr: &Expr) -> TypeId {
        if is_union(expr) {
            let mut builder = Builder::default();
            self.embed(&mut builder, expr);
            return self.finish_interface(builder);
        }
        let ty = self.type_or_constraint(expr);
        if self.types.is_param(ty) {
            self.error(expr.span, "cannot use a type parameter as constraint");
            return TypeId::INVALID;
        }
        ty
    }

    fn finish_interface(&mut self, builder: Builder) -> TypeId {
        let Builder { methods, mut unions, is_comparable, excess } = builder;
        if let Some(span) = excess {
            self.error(span, format!("an interface may have at most {MAX_METHODS} methods"));
            return TypeId::INVALID;
        }

        let methods: Vec<Method> = methods
            .into_iter()
            .map(|(name, ListedMethod { ty, .. })| Method { name, ty })
            .collect();
        self.fingerprints.has_tied_methods |=
            methods.windows(2).any(|pair| pair[0].name.symbol == pair[1].name.symbol);
        unions.sort();
        unions.dedup();
        self.types.intern(TypeKind::Interface(Arc::new(Interface {
            methods,
            unions,
            is_comparable,
        })))
    }

    fn add_method(&mut self, builder: &mut Builder, name: MemberName, method: ListedMethod) {
        let Some(earlier) = builder.methods.get_mut(&name) else {
            if builder.methods.len() < MAX_METHODS {
                builder.methods.insert(name, method);
            } else {
                builder.excess.get_or_insert(method.span);
            }
            return;
        };
        if !earlier.is_embedded && !method.is_embedded || earlier.ty != method.ty {
            let name = name.symbol;
            let error = Diagnostic::new(method.span, format!("duplicate method {name}"));
            self.report(error.with_secondary(earlier.span, format!("other declaration of {name}")));
        } else {
            self.require_version(method.span, 14, "embedding a method twice");
        }
        earlier.is_embedded &= method.is_embedded;
    }

    fn embed(&mut self, builder: &mut Builder, expr: &Expr) {
        let terms = self.written_terms(expr);
        if let [(span, Term { ty, tilde: false })] = terms[..]
            && let Some(embedded) = self.interface(ty)
        {
            for &Method { name, ty } in &embedded.methods {
                self.add_method(builder, name, ListedMethod { ty, span, is_embedded: true });
            }
            builder.unions.extend(embedded.unions.iter().cloned());
            builder.is_comparable |= embedded.is_comparable;
        } else {
            self.require_version(expr.span, 18, "embedding a type that is no interface");
            builder.unions.extend(self.union(terms));
        }
    }

    fn written_terms(&mut self, union: &Expr) -> Vec<(Span, Term)> {
        let mut terms = Vec::new();
        let mut pending = vec![union];
        while let Some(expr) = pending.pop() {
            let (written, tilde) = match &expr.kind {
                ExprKind::Binary { op: BinaryOp::Or, left, right, .. } => {
                    pending.extend([&**right, left]);
                    continue;
                }
                ExprKind::Unary { op: UnaryOp::Tilde, operand } => (&**operand, true),
                _ => (expr, false),
            };
            terms.push((
                expr.span,
                self.term(written, tilde).unwrap_or(Term { ty: TypeId::INVALID, tilde: false }),
            ));
        }
        terms
    }

    fn term(&mut self, written: &Expr, tilde: bool) -> Option<Term> {
        let ty = self.type_or_constraint(written);
        let underlying = self.underlying(ty);
        self.valid(ty)?;
        match self.types.kind(underlying) {
            TypeKind::Param(_) => self.fail(written.span, "term cannot be a type parameter"),
            TypeKind::Interface(_) if tilde => self.fail(
                written.span,
                format!("invalid use of ~ ({} is an interface)", self.type_string(ty)),
            ),
            _ if tilde && underlying != ty => {
                let ty = self.type_string(ty);
                let underlying = self.type_string(underlying);
                self.fail(
                    written.span,
                    format!("invalid use of ~ (underlying type of {ty} is {underlying})"),
                )
            }
            _ => Some(Term { ty, tilde }),
        }
    }

    /// The terms, with interfaces replaced by their own. Absent if they admit every type.
    fn union(&mut self, written: Vec<(Span, Term)>) -> Option<Vec<Term>> {
        let invalid = Some(vec![Term { ty: TypeId::INVALID, tilde: false }]);
        let mut terms = Vec::new();
        let mut plain = Vec::new();
        let mut admits_all = false;
        for (span, term) in written {
            match self.interface(term.ty) {
                Some(interface) if interface.is_comparable || !interface.methods.is_empty() => {
                    let reason = if interface.is_comparable {
                        "is or embeds comparable"
                    } else {
                        "has methods"
                    };
                    self.error(
                        span,
                        format!("cannot use {} in union: it {reason}", self.type_string(term.ty)),
                    );
                    return invalid;
                }
                Some(_) => match self.terms(term.ty) {
                    Some(inner) => terms.extend(
                        inner.iter().filter(|inner| !terms.contains(*inner)).collect::<Vec<_>>(),
                    ),
                    None => admits_all = true,
                },
                None if term.ty == TypeId::INVALID => return invalid,
                None => {
                    terms.push(term);
                    plain.push((span, term));
                }
            }
            if terms.len() > MAX_TERMS {
                self.error(span, format!("a union may have at most {MAX_TERMS} terms"));
                return invalid;
            }
        }
        self.delay(Delayed::Disjoint(plain));
        (!admits_all).then_some(terms)
    }
}

fn is_union(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Binary { op: BinaryOp::Or, .. } | ExprKind::Unary { op: UnaryOp::Tilde, .. }
    )
}
