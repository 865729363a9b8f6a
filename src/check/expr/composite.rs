//! Composite literals.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Operand, Usage};
use crate::check::decl::Delayed;
use crate::check::{Checker, MAX_TYPE_SIZE, Meaning, Member, MemberKind, Mode, Selection};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Element, Expr, ExprKind, Ident};
use crate::types::{Field, TypeId, TypeKind};

/// The keys of a struct literal so far. A field goes by its index and those of the fields that embed it.
#[derive(Default)]
struct GivenFields {
    keys: FxHashMap<SmallVec<[u32; 4]>, Span>,
    /// The embedded fields from which a key is promoted.
    enclosing: FxHashMap<SmallVec<[u32; 4]>, Span>,
}

impl Checker {
    /// A literal that omits `&T` is recorded with the pointer type.
    pub(super) fn composite<'a>(
        &mut self,
        expr: &'a Expr,
        written: Option<&Expr>,
        elements: &[Element],
        implied: Option<TypeId>,
    ) -> Option<Operand<'a>> {
        let ty = match written {
            Some(array @ Expr { kind: ExprKind::ArrayType { len: None, elem }, .. }) => {
                let elem = self.type_expr(elem);
                let len = self.indexed_elements(elements, elem, None);
                let ty = self.types.intern(TypeKind::Array(elem, len));
                self.delay(Delayed::Size(array.span, ty));
                let node = self.info.node_mut(array.id);
                node.mode = Mode::Type;
                node.ty = ty;
                return Some(Operand::value(expr, ty));
            }
            Some(written) => self.type_expr(written),
            None => implied
                .or_else(|| self.fail(expr.span, "missing type in composite literal"))
                .unwrap_or(TypeId::INVALID),
        };

        let base = match self.core_kind(ty) {
            TypeKind::Pointer(base) if written.is_none() => base,
            _ => ty,
        };

        match self.core_kind(base) {
            TypeKind::Struct(fields)
                if elements.first().is_none_or(|first| first.key.is_some()) =>
            {
                self.keyed_fields(elements, base, &fields)
            }
            TypeKind::Struct(fields) => self.listed_fields(expr, elements, base, &fields),
            TypeKind::Array(elem, len) => _ = self.indexed_elements(elements, elem, Some(len)),
            TypeKind::Slice(elem) => {
                let len = self.indexed_elements(elements, elem, None);
                // A key can ask for a far larger array than the source is.
                if len > elements.len() as u64 && len <= MAX_TYPE_SIZE {
                    let backing = self.types.intern(TypeKind::Array(elem, len));
                    self.delay(Delayed::Size(expr.span, backing));
                } else if len > MAX_TYPE_SIZE {
                    self.error(expr.span, "slice literal is too large");
                }
            }
            TypeKind::Map(key, elem) => self.map_entries(elements, key, elem),
            _ => {
                self.check_elements_anyway(elements);
                self.valid(base)?;
                return self.fail(
                    written.unwrap_or(expr).span,
                    format!("invalid composite literal type {}", self.type_string(ty)),
                );
            }
        }
        Some(Operand::value(expr, ty))
    }

    fn check_elements_anyway(&mut self, elements: &[Element]) {
        for Element { key, value } in elements {
            match key.as_deref().and_then(Expr::as_ident) {
                // It may be a field's name, and so is no error whatever it names.
                Some(ident) => {
                    if let Some(object) = self.lookup(ident.name) {
                        self.object_mut(object).is_used = true;
                    }
                }
                None => self.check_anyway(key.as_deref()),
            }
            self.check_anyway([value]);
        }
    }

    fn field_value(&mut self, value: &Expr, ty: TypeId) {
        if let Some(operand) = self.any_expr(value, None)
            && let Some(mut operand) = self.as_value_of(operand, ty)
        {
            self.assign(&mut operand, ty, Usage::In("struct literal"));
        }
    }

    fn keyed_fields(&mut self, elements: &[Element], ty: TypeId, fields: &[Field]) {
        let mut given = GivenFields::default();
        for element in elements {
            let Some((key, member)) = self.field_of_key(element, ty, fields) else {
                self.offer_keys(element, elements, ty);
                self.check_anyway([&element.value]);
                continue;
            };
            self.note_name(key.span, || Meaning::Member(ty, member.clone()));
            self.note_field(&mut given, key.span, &member);
            self.field_value(&element.value, member.ty);
            self.info.selections.insert(key.id, Selection { is_method_expr: false, member });
        }
    }

    /// Reports a key that sets what an earlier one has set.
    fn note_field(&mut self, given: &mut GivenFields, key: Span, member: &Member) {
        let MemberKind::Field(index) = member.kind else { return };
        let mut path = member.path.clone();
        path.push(index);

        let mut overlapping = given.enclosing.get(&path[..]).copied();
        for length in 1..path.len() {
            overlapping = overlapping.or(given.keys.get(&path[..length]).copied());
            given.enclosing.insert(path[..length].into(), key);
        }
        if let Some(earlier) = overlapping {
            let title = format!(
                "cannot specify both {} and {}: one is promoted from the other",
                self.quote(earlier),
                self.quote(key)
            );
            self.report(Diagnostic::new(key, title).with_secondary(earlier, "the other key"));
        }
        self.note_duplicate(given.keys.insert(path, key), key, "field name", "struct literal");
    }

    fn field_of_key<'a>(
        &mut self,
        element: &'a Element,
        ty: TypeId,
        fields: &[Field],
    ) -> Option<(&'a Expr, Member)> {
        let Some(key) = &element.key else { return self.report_mixture(element) };
        let Some(ident) = key.as_ident() else {
            let title = format!("invalid field name {} in struct literal", self.quote(key.span));
            return self.fail(key.span, title);
        };

        let owner = if self.types.is_param(ty) { self.core_type(ty)? } else { ty };
        let found = self.lookup_field_or_method(owner, self.member_name(ident.name));
        let Some(member) = found.filter(Member::is_field) else {
            return self.report_unknown_field(ident, ty, fields);
        };
        if member.indirect {
            let title = format!("invalid implicit pointer indirection to reach {}", ident.name);
            let hint = "give the embedded pointer a value of its own";
            return self.fail_with(Diagnostic::new(key.span, title).with_hint(hint));
        }
        if !member.path.is_empty() {
            self.require_version(key.span, 27, "a promoted field as a key");
        }
        Some((key, member))
    }

    fn report_unknown_field<T>(&mut self, key: Ident, ty: TypeId, fields: &[Field]) -> Option<T> {
        let name = self.member_name(key.name);
        let is_unexported = !self.has_too_many_errors()
            && fields.iter().any(|field| field.name.symbol == key.name && field.name != name);
        let problem =
            if is_unexported { "cannot refer to unexported field" } else { "unknown field" };
        let title =
            format!("{problem} {} in struct literal of type {}", key.name, self.type_string(ty));
        let names = fields.iter().map(|field| field.name.symbol.as_str());
        self.fail_with(self.suggest(Diagnostic::new(key.span, title), key.name.as_str(), names))
    }

    fn report_mixture<T>(&mut self, element: &Element) -> Option<T> {
        self.fail(
            element.key.as_deref().unwrap_or(&element.value).span,
            "mixture of field:value and value elements in struct literal",
        )
    }

    fn listed_fields(
        &mut self,
        literal: &Expr,
        elements: &[Element],
        ty: TypeId,
        fields: &[Field],
    ) {
        self.offer_keys(&elements[0], elements, ty);
        if let Some(keyed) = elements.iter().find(|element| element.key.is_some()) {
            self.report_mixture::<()>(keyed);
            return self.check_elements_anyway(elements);
        }

        for (Element { value, .. }, field) in elements.iter().zip(fields) {
            if field.name != self.member_name(field.name.symbol) {
                let name = field.name.symbol;
                let ty = self.type_string(ty);
                let problem = format!("implicit assignment to unexported field {name}");
                self.error(value.span, format!("{problem} in struct literal of type {ty}"));
            }
            self.field_value(value, field.ty);
        }

        let (span, amount) = match elements.get(fields.len()) {
            Some(extra) => (extra.value.span, "too many"),
            None if elements.len() < fields.len() => (literal.span.last_byte(), "too few"),
            None => return,
        };
        self.error(
            span,
            format!("{amount} values in struct literal of type {}", self.type_string(ty)),
        );
        self.check_elements_anyway(elements.get(fields.len()..).unwrap_or_default());
    }

    /// Checks the elements of an array or slice, and returns the length that they need.
    fn indexed_elements(&mut self, elements: &[Element], elem: TypeId, len: Option<u64>) -> u64 {
        let has_keys = elements.iter().any(|element| element.key.is_some());
        let mut given = FxHashMap::default();

        // After a bad key, the indices are unknown until the next good one.
        let mut next = Some(0);
        let mut needed = 0;
        for Element { key, value } in elements {
            let span = key.as_deref().unwrap_or(value).span;
            let index = match (key, next.zip(len)) {
                (Some(key), _) => self.index_value(key, len).and_then(|index| {
                    index.or_else(|| {
                        self.fail(
                            span,
                            format!("index {} must be integer constant", self.quote(span)),
                        )
                    })
                }),
                (None, Some((index, len))) if index >= len => {
                    self.fail(span, format!("index {index} is out of bounds (>= {len})"))
                }
                (None, _) => next,
            };
            if let Some(index) = index.filter(|_| has_keys) {
                self.note_duplicate(
                    given.insert(index, span),
                    span,
                    "index",
                    "array or slice literal",
                );
            }
            next = index.map(|index| index + 1);
            needed = needed.max(next.unwrap_or(0));
            self.assign_expr(value, elem, Usage::In("array or slice literal"));
        }
        needed
    }

    fn map_entries(&mut self, elements: &[Element], key_type: TypeId, elem: TypeId) {
        let mut given = FxHashMap::with_capacity_and_hasher(elements.len(), Default::default());
        for Element { key, value } in elements {
            match key
                .as_deref()
                .map(|key| self.assign_expr(key, key_type, Usage::In("map literal")))
            {
                None => self.error(value.span, "missing key in map literal"),
                Some(Some(Operand { expr, ty, value: Some(constant), .. })) => {
                    self.note_duplicate(
                        given.insert((ty, constant), expr.span),
                        expr.span,
                        "key",
                        "map literal",
                    );
                }
                Some(_) => {}
            }
            self.assign_expr(value, elem, Usage::In("map literal"));
        }
    }

    /// Reports what is at `span` if there is an `earlier` one.
    pub(crate) fn note_duplicate(
        &mut self,
        earlier: Option<Span>,
        span: Span,
        what: &str,
        place: &str,
    ) {
        if let Some(earlier) = earlier {
            let error =
                Diagnostic::new(span, format!("duplicate {what} {} in {place}", self.quote(span)));
            self.report(error.with_secondary(earlier, format!("previous {what}")));
        }
    }
}
