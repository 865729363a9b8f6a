//! Programs that rely on how Go's runtime lays out its own data.
//!
//! | Through `unsafe`, the program reaches | gol |
//! |---|---|
//! | an interface's two words | boxes values as Go does, throughout the program |
//! | an itab's first two words | has them as Go does |
//! | what a type word, a map or a channel points at | refuses it, since those structures are not Go's |
//! | the fields of a `reflect.Value` | refuses it, likewise |
//!
//! Standard packages are left out: those of Go's tree that do such things have stand-ins.

use rustc_hash::FxHashMap;

use super::{Checker, Mode};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{PackageId, TypeId, TypeKind};

const RUNTIME_DATA: &str = "type descriptors, maps or channels";

/// A field, by its struct and its name.
type Field = (TypeId, Symbol);

#[derive(Default)]
pub(super) struct Layouts {
    pub boxes_as_go: bool,
    /// Whether code may have been compiled, after which `boxes_as_go` cannot change.
    is_settled: bool,
    /// The fields of the program's structs that some cast lays over a word of the runtime's, and where.
    overlaid: FxHashMap<Field, Span>,
    /// The fields that are converted to pointers to structs, and where.
    followed: FxHashMap<Field, Span>,
}

impl Checker {
    /// Whether an interface's data word is always a pointer, as in Go. Otherwise it holds any small value.
    pub fn boxes_as_go(&self) -> bool {
        self.layouts.boxes_as_go
    }

    /// Precedes the first compilation.
    pub fn settle_boxing(&mut self, as_go: bool) {
        self.layouts.boxes_as_go |= as_go;
        self.layouts.is_settled = true;
    }

    /// Whether one of the package's casts, together with one of another's, could be refused.
    pub(super) fn shares_layouts(&self, package: PackageId) -> bool {
        let Layouts { overlaid, followed, .. } = &self.layouts;
        let is_its = |&(field, span): &(&Field, &Span)| {
            field.1.is_exported()
                && self.position_of(span.start).is_some_and(|position| position.package == package)
        };
        overlaid.iter().chain(followed).any(|entry| is_its(&entry))
    }

    /// Looks at the valid conversion of `operand`, which is a `from`, to a `to`.
    pub(super) fn note_layout_use(&mut self, span: Span, operand: &Expr, from: TypeId, to: TypeId) {
        if self.origin().is_standard() {
            return;
        }
        let is_from_raw = self.underlying(from) == TypeId::UNSAFE_POINTER;
        let is_to_raw = self.underlying(to) == TypeId::UNSAFE_POINTER;
        if is_from_raw == is_to_raw {
            return;
        }
        let Some(pointee) = self.pointee_of(if is_to_raw { from } else { to }) else { return };

        // Where the raw pointer goes is not followed, so any might lead to the words.
        if self.is_interface_type(pointee) {
            self.require_boxing_as_go(span);
        }
        if is_to_raw && self.is_from_reflect(pointee, "Value") {
            self.refuse_layout(span, "a reflect.Value");
        }
        if is_from_raw {
            self.check_overlay(span, operand.unparen(), pointee);
        }
    }

    fn require_boxing_as_go(&mut self, span: Span) {
        if self.layouts.is_settled && !self.layouts.boxes_as_go {
            let title = "this may read an interface's words, which are not Go's in this session";
            let hint = "start the REPL with GOLDEBUG=boxed";
            return self.report(Diagnostic::new(span, title).with_hint(hint));
        }
        self.layouts.boxes_as_go = true;
    }

    /// Checks `(*view)(operand)`, where the operand is a raw pointer.
    fn check_overlay(&mut self, span: Span, operand: &Expr, view: TypeId) {
        match &operand.kind {
            ExprKind::Call { callee, args, .. } if self.info.mode(callee.id) == Mode::Type => {
                if let Some(viewed) = self.pointee_of(self.info.type_of(args[0].id)) {
                    self.check_view(span, viewed, view);
                }
            }
            ExprKind::Selector { base, name }
                if self.info.object(operand.id).is_none() && self.has_fields(view) =>
            {
                let holder = self.info.type_of(base.id);
                let field = (self.pointee_of(holder).unwrap_or(holder), name.name);
                self.layouts.followed.insert(field, span);
                if self.layouts.overlaid.contains_key(&field) {
                    self.refuse_layout(span, RUNTIME_DATA);
                }
            }
            _ => {}
        }
    }

    /// Checks that `view`, laid over a `viewed`, does not look behind a word of the runtime's.
    fn check_view(&mut self, span: Span, viewed: TypeId, view: TypeId) {
        if !self.is_runtime_pointer(viewed) {
            return;
        }

        match self.itab_view(viewed, view) {
            Some(itab) => {
                self.check_opaque(span, itab, 0);
                self.check_opaque(span, itab, 8);
            }
            None => self.check_opaque(span, view, 0),
        }
        // The value in a `reflect.Type` is a descriptor too.
        if self.is_from_reflect(viewed, "Type") {
            self.check_opaque(span, view, 8);
        }
    }

    /// The struct that `view` lays over the itab of a `viewed`, if that covers only what is as in Go:
    /// the addresses of the interface's descriptor and the dynamic type's.
    fn itab_view(&mut self, viewed: TypeId, view: TypeId) -> Option<TypeId> {
        let (word, _) = self.word_at(view, 0);
        let itab = self.pointee_of(word)?;
        let has_itab = matches!(
            self.underlying_kind(viewed),
            TypeKind::Interface(interface) if !interface.methods.is_empty()
        );
        (has_itab && self.has_fields(itab) && self.size_of(itab) <= 16).then_some(itab)
    }

    /// Checks that nothing looks behind the word at `offset` in a `view`.
    fn check_opaque(&mut self, span: Span, view: TypeId, offset: u64) {
        let (word, field) = self.word_at(view, offset);
        if self.pointee_of(word).is_some_and(|pointee| self.has_fields(pointee)) {
            return self.refuse_layout(span, RUNTIME_DATA);
        }

        let Some(field) = field else { return };
        self.layouts.overlaid.insert(field, span);
        if let Some(&place) = self.layouts.followed.get(&field) {
            self.refuse_layout(place, RUNTIME_DATA);
        }
    }

    /// The type of the innermost field at `offset` in a `ty`, and that field if `ty` is a struct.
    fn word_at(&mut self, ty: TypeId, offset: u64) -> (TypeId, Option<Field>) {
        let TypeKind::Struct(fields) = self.underlying_kind(ty) else { return (ty, None) };
        let offsets = self.field_offsets(ty);
        let Some(index) = offsets.iter().rposition(|&start| start <= offset) else {
            return (ty, None);
        };

        let (word, inner) = self.word_at(fields[index].ty, offset - offsets[index]);
        (word, inner.or(Some((ty, fields[index].name.symbol))))
    }

    /// Whether a value begins with a pointer to a structure of the runtime's.
    fn is_runtime_pointer(&mut self, ty: TypeId) -> bool {
        self.is_interface_type(ty)
            || matches!(self.underlying_kind(ty), TypeKind::Map(..) | TypeKind::Chan(..))
    }

    fn is_interface_type(&mut self, ty: TypeId) -> bool {
        !self.types.is_param(ty) && matches!(self.underlying_kind(ty), TypeKind::Interface(_))
    }

    /// A struct without fields is how a program names a pointer that it only compares.
    fn has_fields(&mut self, ty: TypeId) -> bool {
        matches!(self.underlying_kind(ty), TypeKind::Struct(fields) if !fields.is_empty())
    }

    fn pointee_of(&mut self, ty: TypeId) -> Option<TypeId> {
        let underlying = self.underlying(ty);
        self.types.pointee(underlying)
    }

    fn is_from_reflect(&self, ty: TypeId, name: &str) -> bool {
        let Some(object) = self.type_name_object(ty).map(|object| self.object(object)) else {
            return false;
        };
        object.name == name
            && object.package.is_some_and(|package| self.package(package).path == "reflect")
    }

    fn refuse_layout(&mut self, span: Span, what: &str) {
        let title = format!("this relies on Go's layout of {what}, which gol does not share");
        let hint = "use package reflect, or a build tag by which this package does without unsafe";
        self.report(Diagnostic::new(span, title).with_hint(hint));
    }
}
