//! Checks that look into types, and so wait until no declaration is half resolved.

use rustc_hash::FxHashMap;

use crate::check::limits::MAX_CHAN_ELEM_SIZE;
use crate::check::{Checker, MAX_TYPE_SIZE};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::ExprKind;
use crate::types::{Basic, NamedId, Term, TypeId, TypeKind};

pub(crate) enum Delayed {
    /// The type of a value is no constraint.
    ValueType(Span, TypeId),
    MapKey(Span, TypeId),
    Size(Span, TypeId),
    ChanElem(Span, TypeId),
    EmbeddedField(Span, TypeId),
    Receiver(Span, TypeId),
    /// No method has the name of a field.
    MemberNames(NamedId),
    /// No two terms of a union overlap.
    Disjoint(Vec<(Span, Term)>),
    /// The type arguments at these places satisfy the constraints of the parameters that they bind.
    Satisfies(Vec<Span>, Vec<(TypeId, TypeId)>),
}

impl Checker {
    pub(crate) fn delay(&mut self, check: Delayed) {
        if !self.is_trusted() {
            self.delayed.push(check);
        }
    }

    pub(crate) fn run_delayed_checks(&mut self) {
        while let Some(check) = self.delayed.pop() {
            match check {
                Delayed::ValueType(span, ty) => self.check_value_type(span, ty),
                Delayed::MapKey(span, key) if !self.comparable(key) => {
                    let error = Diagnostic::new(
                        span,
                        format!("invalid map key type {}", self.type_string(key)),
                    );
                    let reason = self.why_incomparable(key);
                    self.report(error.with_label(reason));
                }
                Delayed::Size(span, ty) => self.check_size(span, ty),
                Delayed::ChanElem(span, elem) if self.size_of(elem) >= MAX_CHAN_ELEM_SIZE => {
                    self.error(span, "channel element type too large (64 KiB or more)");
                }
                Delayed::MapKey(..) | Delayed::ChanElem(..) => {}
                Delayed::EmbeddedField(span, ty) => self.check_embedded_field(span, ty),
                Delayed::Receiver(span, ty) => self.check_receiver(span, ty),
                Delayed::MemberNames(named) => self.check_member_names(named),
                Delayed::Disjoint(terms) => self.check_disjoint(&terms),
                Delayed::Satisfies(spans, bindings) => {
                    for (span, &(param, arg)) in spans.into_iter().zip(&bindings) {
                        self.check_satisfies(span, arg, param, &bindings);
                    }
                }
            }
        }
    }

    fn check_value_type(&mut self, span: Span, ty: TypeId) {
        if self.interface(ty).is_some_and(|interface| interface.is_constraint())
            && self.valid(ty).is_some()
        {
            let title =
                format!("cannot use type {} outside a type constraint", self.type_string(ty));
            self.report(
                Diagnostic::new(span, title).with_label("this interface has more than methods"),
            );
        }
    }

    /// Blames the innermost type that is too large.
    fn check_size(&mut self, span: Span, ty: TypeId) {
        let mut parts = Vec::new();
        self.types.kind(ty).for_each_part(|part| parts.push(part));
        if self.size_of(ty) >= MAX_TYPE_SIZE
            && parts.into_iter().all(|part| self.size_of(part) < MAX_TYPE_SIZE)
        {
            let error =
                Diagnostic::new(span, format!("type {} is too large", self.type_string(ty)));
            self.report(error.with_label(format!(
                "a type must take less than 2^{} bytes",
                MAX_TYPE_SIZE.ilog2()
            )));
        }
    }

    fn check_embedded_field(&mut self, span: Span, ty: TypeId) {
        let pointee = self.types.pointee(ty);
        let problem = match self.underlying_kind(pointee.unwrap_or(ty)) {
            TypeKind::Pointer(_) => "a pointer",
            TypeKind::Basic(Basic::UnsafePointer) => "unsafe.Pointer",
            TypeKind::Param(_) => "a type parameter, or a pointer to one",
            TypeKind::Interface(_) if pointee.is_some() => "a pointer to an interface",
            _ => return,
        };
        self.error(span, format!("embedded field type cannot be {problem}"));
    }

    fn check_receiver(&mut self, span: Span, ty: TypeId) {
        let base = self.types.pointee(ty).unwrap_or(ty);
        let package = self.type_name_object(base).and_then(|object| self.object(object).package);
        let is_instance =
            matches!(self.types.kind(base), TypeKind::Named(_, args) if !args.is_empty());
        let title = match self.underlying_kind(base) {
            _ if self.valid(base).is_none() => return,
            _ if !self.types.is_named(base) => "invalid receiver type {}",
            _ if package != Some(self.current_package) => {
                "cannot define new methods on non-local type {}"
            }
            _ if is_instance && !self.types.has_params(base) => {
                "cannot define new methods on instantiated type {}"
            }
            TypeKind::Pointer(_)
            | TypeKind::Basic(Basic::UnsafePointer)
            | TypeKind::Interface(_) => "invalid receiver type {} (pointer or interface type)",
            _ => return,
        };
        self.error(span, title.replace("{}", &self.type_string(base)));
    }

    fn check_member_names(&mut self, named: NamedId) {
        let decl = self.named_decl(named);
        let object = decl.object;
        let TypeKind::Struct(fields) = self.types.kind(decl.underlying) else { return };

        let package = self.current_package;
        let own =
            fields.iter().filter(|field| field.name.package.is_none_or(|owner| owner == package));
        let methods: Vec<_> =
            own.filter_map(|field| decl.methods.get(&field.name.symbol).copied()).collect();
        if methods.is_empty() {
            return;
        }

        // A field's type does not say where it was written, so the error looks in the declaration.
        let spec = self.type_spec(object);
        let written = match spec.as_ref().map(|spec| &spec.ty.kind) {
            Some(ExprKind::StructType(fields)) => &fields[..],
            _ => &[],
        };

        let names = written.iter().flat_map(|field| &field.names);
        let places: FxHashMap<_, _> = names.map(|ident| (ident.name, ident.span)).collect();
        for method in methods {
            let name = self.object(method).name;
            let span = self.object(method).span;
            let field = places.get(&name).copied().unwrap_or(self.object(object).span);
            let error =
                Diagnostic::new(span, format!("field and method with the same name {name}"));
            self.report(error.with_secondary(field, "the field is declared here"));
        }
    }

    fn check_disjoint(&mut self, terms: &[(Span, Term)]) {
        for (at, &(span, term)) in terms.iter().enumerate() {
            if let Some(&(other, _)) =
                terms[..at].iter().find(|earlier| self.intersect(earlier.1, term).is_some())
            {
                self.error(
                    span,
                    format!("overlapping terms {} and {}", self.quote(span), self.quote(other)),
                );
            }
        }
    }
}
