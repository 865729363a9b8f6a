//! `for` with a range clause.

use crate::check::expr::{Operand, Usage};
use crate::check::scope::Body;
use crate::check::{Checker, Closure};
use crate::syntax::NodeId;
use crate::syntax::ast::Range;
use crate::types::{Basic, ChanDir, TypeId, TypeKind};

impl Checker {
    pub(super) fn range(&mut self, id: NodeId, range: &Range) {
        let mut subject = self.value(&range.subject);
        let is_over_func =
            subject.as_ref().is_some_and(|subject| self.signature(subject.ty).is_some());
        if is_over_func {
            // The loop's body becomes a closure, whose `return` still leaves the function around it.
            let Body { ref results, has_named_results, .. } = *self.body_mut();
            let body = Body { results: results.clone(), has_named_results, ..Body::default() };
            self.context.bodies.push(body);
        }

        let variables = [&range.key, &range.value].map(Option::as_ref).into_iter().flatten();
        let targets: Vec<_> = variables
            .map(|expr| (expr, if range.defines { None } else { self.target_type(expr) }))
            .collect();
        let key_type = targets.first().and_then(|key| key.1);
        let yielded = subject.as_mut().and_then(|subject| self.iteration_types(subject, key_type));

        if let (Some(subject), Some(yielded)) = (&subject, &yielded)
            && let Some((extra, _)) = targets.get(yielded.len())
        {
            let permitted = if yielded.is_empty() {
                "no iteration variables"
            } else {
                "only one iteration variable"
            };
            self.error(
                extra.span,
                format!("range over {} permits {permitted}", self.describe(subject)),
            );
        }

        for (index, &(expr, target)) in targets.iter().enumerate() {
            let ty = yielded
                .as_ref()
                .and_then(|yielded| yielded.get(index).copied())
                .unwrap_or(TypeId::INVALID);
            if let Some(name) = expr.as_ident().filter(|_| range.defines) {
                let variable = self.declare_variable(name, ty);
                if self.shares_loop_variables(name.span) {
                    self.note_assigned_unseen(variable);
                }
            } else if let Some(target) = target {
                self.assign(&mut Operand::value(expr, ty), target, Usage::In("range clause"));
            }
        }
        if range.defines
            && targets
                .iter()
                .all(|(expr, _)| expr.as_ident().is_some_and(|name| name.name.is_blank()))
        {
            self.error(
                range.key.as_ref().unwrap_or(&range.subject).span,
                "no new variables on left side of :=",
            );
        }

        self.block(&range.body.stmts);
        if is_over_func {
            let captures = self.finish_body();
            self.info.closures.insert(id, Closure { captures, ..Closure::default() });
        }
    }

    /// The types of the values that each iteration yields. An untyped count takes the type of its `key`.
    fn iteration_types(
        &mut self,
        subject: &mut Operand,
        key: Option<TypeId>,
    ) -> Option<Vec<TypeId>> {
        let usage = Usage::In("range clause");
        match self.core_kind(subject.ty) {
            TypeKind::Basic(basic) if basic.is_string() => {
                self.spellings.note_rune();
                self.assign_default(subject, usage).map(|_| vec![TypeId::INT, TypeId::RUNE])
            }
            TypeKind::Basic(basic) if basic.is_integer() => {
                self.require_version(subject.expr.span, 22, "range over an integer");
                let ty = key.filter(|_| basic.is_untyped()).unwrap_or(subject.ty.defaulted());
                self.assign(subject, ty, usage)?;
                if !self.all_basic(subject.ty, Basic::is_integer) {
                    return self.fail(
                        subject.expr.span,
                        format!("cannot use iteration variable of type {}", self.type_string(ty)),
                    );
                }
                Some(vec![subject.ty])
            }
            TypeKind::Slice(elem) => Some(vec![TypeId::INT, elem]),
            TypeKind::Map(key, elem) => Some(vec![key, elem]),
            TypeKind::Chan(..) => {
                self.channel_elem(subject, ChanDir::Recv, "range over").map(|elem| vec![elem])
            }
            TypeKind::Func(iterator) => {
                self.require_version(subject.expr.span, 23, "range over a function");
                let yields = match (&iterator.params[..], &iterator.results[..]) {
                    ([callback], []) => self.signature(*callback),
                    _ => None,
                };
                let yields = yields
                    .filter(|yields| yields.params.len() <= 2 && yields.results == [TypeId::BOOL]);
                let types = yields.map(|yields| yields.params.clone());
                types.or_else(|| {
                    self.reject(
                        subject,
                        "cannot range over {}: it must be a func(yield func(...) bool)",
                    )
                })
            }
            kind => match self.array_or_pointee(&kind) {
                Some((elem, _)) => Some(vec![TypeId::INT, elem]),
                None => self.reject(subject, "cannot range over {}"),
            },
        }
    }
}
