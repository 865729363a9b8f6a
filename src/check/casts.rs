//! The ways in which a program can see memory as another type than it has.
//!
//! The optimiser needs to know whether there is one anywhere (see `optimize/memory.rs`), and a host may
//! forbid them all. Importing `unsafe` is neither enough nor needed: `unsafe.Sizeof` casts nothing, and
//! `(*T)(value.UnsafePointer())` names only `reflect`.

use super::{Builtin, Checker, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::load::library;
use crate::source::Span;
use crate::types::TypeId;

/// The library's functions that make a typed pointer of any address.
const REFLECT_CASTS: [&str; 2] = ["NewAt", "SliceAt"];

impl Checker {
    /// Whether a cast pointer can exist outside the built-in library, by all that has been loaded.
    pub fn may_cast(&self) -> bool {
        self.may_cast
    }

    pub(super) fn note_if_cast(&mut self, span: Span, from: TypeId, to: TypeId) {
        if self.underlying_types(from).contains(&TypeId::UNSAFE_POINTER)
            && self.underlying_types(to).iter().any(|&ty| self.types.pointee(ty).is_some())
        {
            self.note_cast(span, "converting an unsafe.Pointer");
        }
    }

    /// Notes the use of a function or built-in, if it is one of those.
    pub(super) fn note_if_unsafe(&mut self, span: Span, function: ObjectId) {
        let function = self.object(function);
        let Some(package) = function.package else { return };
        let name = function.name.as_str();
        let is_rare =
            || self.sources.file(function.span).is_some_and(|file| library::is_rare(&file.name));
        match (&function.kind, self.package(package).path.as_str()) {
            // The elements can be other fields than the one that was pointed at.
            (ObjectKind::Builtin(builtin @ (Builtin::Slice | Builtin::String)), _) => {
                self.note_cast(span, builtin.name())
            }
            (_, "reflect") if REFLECT_CASTS.contains(&name) => {
                self.note_cast(span, &format!("reflect.{name}"))
            }
            // These take any address or descriptor, the host's included.
            (ObjectKind::Func(func), "syscall") if func.receiver.is_none() && is_rare() => {
                self.require_unsafe(span, &format!("syscall.{name}"))
            }
            _ => {}
        }
    }

    pub(super) fn note_cast(&mut self, span: Span, what: &str) {
        self.may_cast |= !self.origin().is_embedded();
        self.require_unsafe(span, what);
    }

    /// Reports what could corrupt the memory of a host that has not agreed to that.
    pub(super) fn require_unsafe(&mut self, span: Span, what: &str) {
        if self.forbids_unsafe && !self.origin().is_standard() {
            let error = Diagnostic::new(span, format!("{what} is not allowed here"));
            self.report(error.with_hint("it can corrupt memory, so the host has to allow it"));
        }
    }
}
