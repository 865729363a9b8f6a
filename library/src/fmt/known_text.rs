//! The library's own errors and durations, which most programs print. Their text is known without a
//! call of their methods, so the printer does not stop, and nothing is compiled for them.

use super::spec::Spec;
use crate::support::is_declared;
use crate::support::view::{Content, View};
use crate::time::duration;

/// Appends the result of the value's `Error` or `String` method, if it is one of these.
#[inline]
pub fn print(out: &mut Vec<u8>, view: View, spec: &Spec) -> bool {
    match view.content() {
        Content::Pointer(Some(error))
            if is_declared(error.ty, "errors", "errorString")
                || is_declared(error.ty, "fmt", "wrapError") =>
        {
            let Some(Content::String(text)) = error.fields().next().map(View::content) else {
                unreachable!("{} starts with its text", error.ty.name)
            };
            spec.text(out, text);
        }
        Content::Int(nanoseconds) if is_declared(view.ty, "time", "Duration") => {
            let start = out.len();
            duration::format(out, nanoseconds);
            if *spec != Spec::plain() {
                let text = out.split_off(start);
                spec.text(out, &text);
            }
        }
        _ => return false,
    }
    true
}
