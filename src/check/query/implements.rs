//! Implementing an interface, and satisfying a constraint.

use super::NoMember;
use crate::check::{Checker, MemberKind};
use crate::diagnostics::Diagnostic;
use crate::load;
use crate::source::Span;
use crate::types::{Bindings, MemberName, Method, Term, TypeId, TypeKind};

impl Checker {
    /// The first method of `interface` that `ty` lacks.
    pub(crate) fn missing_method(&mut self, ty: TypeId, interface: TypeId) -> Option<MemberName> {
        self.first_missing(ty, interface).map(|method| method.name)
    }

    fn first_missing(&mut self, ty: TypeId, interface: TypeId) -> Option<Method> {
        let wanted = self.interface(interface).filter(|wanted| !wanted.methods.is_empty())?;
        if let Some(&known) = self.cache.missing_methods.get(&(ty, interface)) {
            return known;
        }
        let missing =
            wanted.methods.iter().copied().find(|method| match self.find_member(ty, method.name) {
                Ok(found) => {
                    !found.is_in_method_set()
                        || found.ty != method.ty && self.valid(found.ty).is_some()
                }
                Err(failure) => failure != NoMember::Unknown,
            });
        self.cache.missing_methods.insert((ty, interface), missing);
        missing
    }

    /// Adds to `error` why `ty` does not implement `interface`, if a method is the reason.
    pub(crate) fn explain_missing_method(
        &mut self,
        error: Diagnostic,
        ty: TypeId,
        interface: TypeId,
    ) -> Diagnostic {
        let Some(wanted) = self.first_missing(ty, interface) else { return error };
        let name = wanted.name.symbol;
        let have = self.type_string(ty);
        let want = self.type_string(interface);
        let because = |reason: String| {
            error.with_label(format!("{have} does not implement {want} ({reason})"))
        };

        let found = match self.find_member(ty, wanted.name) {
            Ok(found) => found,
            Err(NoMember::Ambiguous) => return because(format!("ambiguous selector {name}")),
            Err(_) if self.types.pointee(ty).is_some_and(|base| self.is_interface(base)) => {
                return because("it is a pointer to an interface, not an interface".to_owned());
            }
            Err(_) => {
                let mut error = because(format!("missing method {name}")).for_lack_of_declaration();
                if let Some(span) = self.interface_method_span(interface, name) {
                    error = error.with_secondary(span, format!("{want} needs {name}"));
                }
                let names = self.member_names(ty);
                return match names
                    .iter()
                    .find(|other| other.eq_ignore_ascii_case(name.as_str()) && name != **other)
                {
                    Some(other) => {
                        error.with_hint(format!("{have} has {other}, but {name} is needed"))
                    }
                    None => error,
                };
            }
        };

        let error = if found.is_field() {
            because(format!("{name} is a field, not a method"))
        } else if found.is_generic {
            because(format!("method {name} has type parameters"))
        } else if found.ty == wanted.ty {
            because(format!("method {name} has pointer receiver"))
                .with_hint(format!("use a *{have}, which has the method"))
        } else {
            let types = format!(
                "have {}, want {}",
                self.type_string(found.ty),
                self.type_string(wanted.ty)
            );
            because(format!("wrong type for method {name}"))
                .with_hint(types.replace(" func(", &format!(" {name}(")))
        };

        match found.kind {
            MemberKind::Method { func, .. } if self.is_in_program(func) => {
                error.with_secondary(self.object(func).span, format!("{name} is declared here"))
            }
            _ => error,
        }
    }

    /// `//go:embed` fills a slice of any type of byte, which no constraint can express.
    fn embeds_bytes(&mut self, arg: TypeId, param: TypeId) -> bool {
        let package = self.object(self.param_decl(param).object).package;
        package.is_some_and(|package| self.package(package).path == load::EMBED_HELPER)
            && matches!(self.underlying_kind(arg), TypeKind::Slice(element) if self.underlying(element) == TypeId::BYTE)
    }

    pub(crate) fn check_satisfies(
        &mut self,
        span: Span,
        arg: TypeId,
        param: TypeId,
        bindings: &Bindings,
    ) {
        let generic = self.constraint(param);
        let constraint = self.types.substitute(generic, bindings);
        let interface = self.interface(constraint);
        if self.valid(arg).and(self.valid(constraint)).is_none() || self.embeds_bytes(arg, param) {
            return;
        }

        let reason = if self.first_missing(arg, constraint).is_some() {
            String::new()
        } else if let Some(reason) = self.why_outside_terms(arg, constraint) {
            reason
        } else if interface.is_none_or(|interface| !interface.is_comparable) {
            return;
        } else if !self.comparable(arg) {
            self.why_incomparable(arg)
        } else {
            if self.is_older(span, 20) && !self.is_comparable(arg, true) {
                self.require_version(span, 20, &format!("{} as comparable", self.type_string(arg)));
            }
            return;
        };

        let title =
            format!("{} does not satisfy {}", self.type_string(arg), self.type_string(constraint));
        let mut error = self.explain_missing_method(
            Diagnostic::new(span, title).with_label(reason),
            arg,
            constraint,
        );
        let declared = self.param_decl(param).object;
        if self.is_in_program(declared) {
            let declared = self.object(declared);
            error =
                error.with_secondary(declared.span, format!("the constraint of {}", declared.name));
        }
        self.report(error);
    }

    fn why_outside_terms(&mut self, arg: TypeId, constraint: TypeId) -> Option<String> {
        let allowed = self.terms(constraint)?;
        let exact = Term { ty: arg, tilde: false };
        let is_allowed =
            |this: &mut Checker, term| allowed.iter().any(|&outer| this.includes(outer, term));
        let offered = if self.types.is_param(arg) { self.terms(arg) } else { Some([exact].into()) };
        if offered.is_some_and(|offered| offered.iter().all(|&term| is_allowed(self, term))) {
            return None;
        }

        let underlying = self.underlying(arg);
        Some(if allowed.is_empty() {
            "no type does".to_owned()
        } else if underlying != arg && is_allowed(self, Term { ty: underlying, ..exact }) {
            format!("possibly missing ~ for {} in the constraint", self.type_string(underlying))
        } else {
            format!("{} is not within {}", self.type_string(arg), self.union_string(&allowed))
        })
    }
}
