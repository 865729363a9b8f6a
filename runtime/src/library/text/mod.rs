//! The natives of `strings` and `bytes`. Those that return text are written once, over [`Text`];
//! for the others, `bytes` calls `strings`.

mod edit;
pub mod replacer;
pub mod search;
mod split;
pub mod words;

use std::ops::{Deref, Range};

use crate::heap::Element;
use crate::scheduler::Goroutine;
use crate::value::{Slice, Str};

/// A `string` or a `[]byte`.
trait Text: Element + Deref<Target = [u8]> {
    const NIL: Self;

    /// `self[range]`, or nil if that is empty.
    fn trimmed(self, range: Range<usize>) -> Self;

    /// `self[range]`, with no capacity to spare.
    fn piece(self, range: Range<usize>) -> Self;

    fn build(g: &Goroutine, len: usize, fill: impl FnOnce(&mut [u8])) -> Self;

    /// The result of an edit that changed nothing.
    fn unchanged(self, g: &Goroutine) -> Self;

    fn new(g: &Goroutine, bytes: &[u8]) -> Self {
        Self::build(g, bytes.len(), |copy| copy.copy_from_slice(bytes))
    }
}

impl Text for Str {
    const NIL: Str = Str::EMPTY;

    fn trimmed(self, range: Range<usize>) -> Str {
        self.piece(range)
    }

    fn piece(self, range: Range<usize>) -> Str {
        self.part(&self[range])
    }

    fn build(g: &Goroutine, len: usize, fill: impl FnOnce(&mut [u8])) -> Str {
        g.build_string(len, fill)
    }

    fn unchanged(self, _: &Goroutine) -> Str {
        self
    }
}

impl Text for Slice<u8> {
    const NIL: Self = Slice::NIL;

    fn trimmed(self, range: Range<usize>) -> Self {
        if range.is_empty() {
            Slice::NIL
        } else {
            Slice { cap: self.cap - range.start, ..self.piece(range) }
        }
    }

    fn piece(self, range: Range<usize>) -> Self {
        match &self[range] {
            [] => Slice::EMPTY,
            part => Slice { data: part.as_ptr().cast_mut(), len: part.len(), cap: part.len() },
        }
    }

    fn build(g: &Goroutine, len: usize, fill: impl FnOnce(&mut [u8])) -> Self {
        // Nothing else has the string, so its bytes may change.
        let data = g.build_string(len, fill).as_ptr().cast_mut();
        if len == 0 { Slice::EMPTY } else { Slice { data, len, cap: len } }
    }

    fn unchanged(self, g: &Goroutine) -> Self {
        Self::new(g, &self)
    }
}

/// Declares the natives that both packages have.
macro_rules! package {
    ($package:ident, $text:ty) => {
        pub mod $package {
            use super::*;
            use crate::library::unicode::Case;
            use crate::panic::Panic;

            const PACKAGE: &str = stringify!($package);

            crate::natives! {
                fn Split(g: &Goroutine, text: $text, separator: $text) -> Slice<$text> {
                    split::split(g, text, &separator, false, -1)
                }

                fn SplitN(g: &Goroutine, text: $text, separator: $text, limit: i64) -> Slice<$text> {
                    split::split(g, text, &separator, false, limit)
                }

                fn SplitAfterN(g: &Goroutine, text: $text, separator: $text, limit: i64) -> Slice<$text> {
                    split::split(g, text, &separator, true, limit)
                }

                fn Fields(g: &Goroutine, text: $text) -> Slice<$text> {
                    split::fields(g, text)
                }

                fn TrimSpace(text: $text) -> $text {
                    split::trim(text, char::is_whitespace, char::is_whitespace)
                }

                fn Trim(text: $text, cutset: &[u8]) -> $text {
                    split::trim(text, search::any_of(cutset), search::any_of(cutset))
                }

                fn TrimLeft(text: $text, cutset: &[u8]) -> $text {
                    split::trim(text, search::any_of(cutset), |_| false)
                }

                fn TrimRight(text: $text, cutset: &[u8]) -> $text {
                    split::trim(text, |_| false, search::any_of(cutset))
                }

                fn Join(g: &Goroutine, parts: &mut [$text], separator: $text) -> $text {
                    edit::join(g, parts, &separator)
                }

                fn Repeat(g: &Goroutine, text: $text, count: i64) -> Result<$text, Panic> {
                    edit::repeat(g, text, count).map_err(|fault| Panic::Text(format!("{PACKAGE}: {fault}")))
                }

                fn Replace(g: &Goroutine, text: $text, old: $text, new: $text, limit: i64) -> $text {
                    edit::replace(g, text, &old, &new, limit.try_into().unwrap_or(usize::MAX))
                }

                fn ToUpper(g: &Goroutine, text: $text) -> $text {
                    edit::change_case(g, text, Case::Upper)
                }

                fn ToLower(g: &Goroutine, text: $text) -> $text {
                    edit::change_case(g, text, Case::Lower)
                }

                fn ToTitle(g: &Goroutine, text: $text) -> $text {
                    edit::change_case(g, text, Case::Title)
                }

                fn Title(g: &Goroutine, text: $text) -> $text {
                    edit::capitalize_words(g, text)
                }

                fn ToValidUTF8(g: &Goroutine, text: $text, replacement: $text) -> $text {
                    edit::make_valid(g, text, &replacement)
                }
            }
        }
    };
}

package!(strings, Str);
package!(bytes, Slice<u8>);
