//! Limits that keep the checker, and the passes after it, within their time, memory and stack.

use super::{Checker, Constant};
use crate::source::Span;
use crate::types::TypeId;

/// The depth of recursion beyond which the checker follows no further declaration.
pub(super) const MAX_DEPTH: usize = 60_000;
/// For the parts of a type, and for values held within each other.
pub(super) const MAX_TYPE_DEPTH: usize = crate::syntax::MAX_DEPTH;
/// A few generic declarations can need exponentially many.
const MAX_TYPES: usize = 1_000_000;
/// Inference and substitution search them one by one.
pub(super) const MAX_TYPE_PARAMS: usize = 1_000;
/// Embedding copies methods, so a chain of interfaces takes space quadratic in this.
pub(super) const MAX_METHODS: usize = 4_096;
/// In a file. Looking a name up searches them one by one.
pub(super) const MAX_DOT_IMPORTS: usize = 100;
/// In a union, as in Go.
pub(super) const MAX_TERMS: usize = 100;
/// The size in bytes that no type may reach, as in Go.
pub const MAX_TYPE_SIZE: u64 = 1 << 50;
/// A larger variable of the program's is on the heap, and the globals hold a pointer to it.
pub const MAX_INLINE_VARIABLE: u64 = 64 << 10;
/// The size in bytes that no element of a channel may reach, as in Go.
pub(super) const MAX_CHAN_ELEM_SIZE: u64 = 1 << 16;
/// For all of a program's concatenated constants together.
pub(super) const MAX_CONCATENATED_BYTES: usize = 256 << 20;
/// For every use of a string constant, since joining, comparing or hashing one takes time by its length.
const MAX_USED_BYTES: usize = 8 << 30;

/// What has been used up since the errors were last taken. Only the first refusal is reported.
#[derive(Default)]
pub(super) struct LimitsUsed {
    pub concatenated_bytes: usize,
    used_bytes: usize,
    is_out_of_types: bool,
}

impl Checker {
    /// Judges the type of the expression at `span`.
    pub(super) fn is_within_type_limits(&mut self, span: Span, ty: TypeId) -> bool {
        self.is_shallow_enough(span, self.types.height(ty)) && self.has_room_for_types(span)
    }

    pub(super) fn is_shallow_enough(&mut self, span: Span, depth: usize) -> bool {
        if depth > MAX_TYPE_DEPTH {
            self.error(span, format!("type is nested more than {MAX_TYPE_DEPTH} deep"));
        }
        depth <= MAX_TYPE_DEPTH
    }

    pub(super) fn is_within_string_limit(&mut self, span: Span, value: &Constant) -> bool {
        let Some(bytes) = value.as_bytes() else { return true };
        let had_time = self.limits_used.used_bytes <= MAX_USED_BYTES;
        self.limits_used.used_bytes += bytes.len();
        let has_time = self.limits_used.used_bytes <= MAX_USED_BYTES;
        if had_time && !has_time {
            let limit = MAX_USED_BYTES >> 30;
            self.error(span, format!("the uses of string constants come to more than {limit} GiB"));
        }
        has_time
    }

    pub(super) fn has_room_for_types(&mut self, span: Span) -> bool {
        let has_room = self.types.count() <= MAX_TYPES;
        if !has_room && !std::mem::replace(&mut self.limits_used.is_out_of_types, true) {
            self.error(span, format!("the program needs more than {MAX_TYPES} distinct types"));
        }
        has_room
    }
}
