//! The natives of `strings` and `bytes`. Those that return text are written once, over [`Text`];
//! for the others, `bytes` calls `strings`.

pub mod builder;
mod edit;
pub mod replacer;
pub mod search;
mod split;
pub mod steps;

use std::ops::{Deref, Range};

use gol_runtime::heap::Element;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{Slice, Str};

/// A `string` or a `[]byte`.
pub trait Text: Element + Deref<Target = [u8]> {
    const ZERO: Self;

    /// `self[start..]`, or nil if that is empty.
    fn without_first(self, start: usize) -> Self;

    /// `self[..len]`.
    fn truncated(self, len: usize) -> Self;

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
    const ZERO: Str = Str::EMPTY;

    fn without_first(self, start: usize) -> Str {
        self.piece(start..self.len())
    }

    fn truncated(self, len: usize) -> Str {
        self.piece(0..len)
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
    const ZERO: Self = Slice::NIL;

    fn without_first(self, start: usize) -> Self {
        match self.piece(start..self.len) {
            Slice { len: 0, .. } => Slice::NIL,
            rest => Slice { cap: self.cap - start, ..rest },
        }
    }

    fn truncated(self, len: usize) -> Self {
        Slice { len: len.min(self.len), ..self }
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
        if self.is_empty() { Slice::NIL } else { Self::new(g, &self) }
    }
}

/// Declares the natives that both packages have.
macro_rules! package {
    ($package:ident, $text:ty) => {
        pub mod $package {
            use super::split::Separator;
            use super::*;
            use crate::unicode::Case;
            use gol_runtime::panic::Panic;

            const PACKAGE: &str = stringify!($package);

            gol_runtime::natives! {
                fn Split(g: &Goroutine, text: $text, separator: $text) -> Slice<$text> {
                    split::split(g, text, &separator, Separator::Dropped, -1)
                }

                fn SplitN(g: &Goroutine, text: $text, separator: $text, limit: i64) -> Slice<$text> {
                    split::split(g, text, &separator, Separator::Dropped, limit)
                }

                fn SplitAfterN(g: &Goroutine, text: $text, separator: $text, limit: i64) -> Slice<$text> {
                    split::split(g, text, &separator, Separator::Kept, limit)
                }

                fn Fields(g: &Goroutine, text: $text) -> Slice<$text> {
                    split::fields(g, text)
                }

                fn TrimSpace(text: $text) -> $text {
                    split::trim_right(split::trim_left(text, char::is_whitespace), char::is_whitespace)
                }

                fn Trim(text: $text, cutset: &[u8]) -> $text {
                    let is_cut = search::any_of(cutset);
                    split::trim_right(split::trim_left(text, &is_cut), &is_cut)
                }

                fn TrimLeft(text: $text, cutset: &[u8]) -> $text {
                    split::trim_left(text, search::any_of(cutset))
                }

                fn TrimRight(text: $text, cutset: &[u8]) -> $text {
                    split::trim_right(text, search::any_of(cutset))
                }

                fn Join(g: &Goroutine, parts: &mut [$text], separator: $text) -> Result<$text, Panic> {
                    edit::join(g, parts, &separator)
                }

                fn Repeat(g: &Goroutine, text: $text, count: i64) -> Result<$text, Panic> {
                    edit::repeat(g, text, count, PACKAGE)
                }

                fn Replace(g: &Goroutine, text: $text, old: $text, new: $text, limit: i64) -> Result<$text, Panic> {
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

                fn ToValidUTF8(g: &Goroutine, text: $text, replacement: $text) -> Result<$text, Panic> {
                    edit::make_valid(g, text, &replacement)
                }
            }
        }
    };
}

package!(strings, Str);
package!(bytes, Slice<u8>);
