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
use gol_runtime::scheduler::Running;
use gol_runtime::value::{BorrowedSlice, Slice, Str};

/// A `string` or a `[]byte`.
pub trait Text: Element + Deref<Target = [u8]> {
    const ZERO: Self;

    /// `self[start..]`, or nil if that is empty.
    fn without_first(self, start: usize) -> Self;

    /// `self[..len]`.
    fn truncated(self, len: usize) -> Self;

    /// `self[range]`, with no capacity to spare.
    fn piece(self, range: Range<usize>) -> Self;

    fn build(g: &mut Running, len: usize, fill: impl FnOnce(&mut [u8])) -> Self;

    /// The result of an edit that changed nothing.
    fn unchanged(self, g: &mut Running) -> Self;

    fn new(g: &mut Running, bytes: &[u8]) -> Self {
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

    fn build(g: &mut Running, len: usize, fill: impl FnOnce(&mut [u8])) -> Str {
        g.fill_string(len, fill)
    }

    fn unchanged(self, _: &mut Running) -> Str {
        self
    }
}

impl Text for Slice<u8> {
    const ZERO: Self = Slice::NIL;

    fn without_first(self, start: usize) -> Self {
        if start == self.len() { Slice::NIL } else { Slice::without_first(self, start) }
    }

    fn truncated(self, len: usize) -> Self {
        Slice::truncated(self, len)
    }

    fn piece(self, range: Range<usize>) -> Self {
        if range.is_empty() {
            return Slice::EMPTY;
        }
        Slice::truncated(self, range.end).without_first(range.start).clipped()
    }

    fn build(g: &mut Running, len: usize, fill: impl FnOnce(&mut [u8])) -> Self {
        g.fill_bytes(len, fill)
    }

    fn unchanged(self, g: &mut Running) -> Self {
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
                [paced]
                fn Split(g: &mut Running, text: $text, separator: $text) -> Slice<$text> {
                    split::split(g, text, &separator, Separator::Dropped, -1)
                }

                [paced]
                fn SplitN(g: &mut Running, text: $text, separator: $text, limit: i64) -> Slice<$text> {
                    split::split(g, text, &separator, Separator::Dropped, limit)
                }

                [paced]
                fn SplitAfterN(g: &mut Running, text: $text, separator: $text, limit: i64) -> Slice<$text> {
                    split::split(g, text, &separator, Separator::Kept, limit)
                }

                [paced]
                fn Fields(g: &mut Running, text: $text) -> Slice<$text> {
                    split::fields(g, text)
                }

                [paced]
                fn TrimSpace(g: &mut Running, text: $text) -> $text {
                    let rest = split::trim_left(g, text, char::is_whitespace);
                    split::trim_right(g, rest, char::is_whitespace)
                }

                [paced]
                fn Trim(g: &mut Running, text: $text, cutset: &[u8]) -> $text {
                    let is_cut = search::any_of(cutset);
                    let rest = split::trim_left(g, text, is_cut);
                    split::trim_right(g, rest, is_cut)
                }

                [paced]
                fn TrimLeft(g: &mut Running, text: $text, cutset: &[u8]) -> $text {
                    split::trim_left(g, text, search::any_of(cutset))
                }

                [paced]
                fn TrimRight(g: &mut Running, text: $text, cutset: &[u8]) -> $text {
                    split::trim_right(g, text, search::any_of(cutset))
                }

                [paced]
                fn Join(g: &mut Running, parts: BorrowedSlice<$text>, separator: $text) -> Result<$text, Panic> {
                    edit::join(g, &parts, &separator)
                }

                [paced]
                fn Repeat(g: &mut Running, text: $text, count: i64) -> Result<$text, Panic> {
                    edit::repeat(g, text, count, PACKAGE)
                }

                [paced]
                fn Replace(g: &mut Running, text: $text, old: $text, new: $text, limit: i64) -> Result<$text, Panic> {
                    edit::replace(g, text, &old, &new, limit.try_into().unwrap_or(usize::MAX))
                }

                [paced]
                fn ToUpper(g: &mut Running, text: $text) -> $text {
                    edit::change_case(g, text, Case::Upper)
                }

                [paced]
                fn ToLower(g: &mut Running, text: $text) -> $text {
                    edit::change_case(g, text, Case::Lower)
                }

                [paced]
                fn ToTitle(g: &mut Running, text: $text) -> $text {
                    edit::change_case(g, text, Case::Title)
                }

                [paced]
                fn Title(g: &mut Running, text: $text) -> $text {
                    edit::capitalize_words(g, text)
                }

                [paced]
                fn ToValidUTF8(g: &mut Running, text: $text, replacement: $text) -> Result<$text, Panic> {
                    edit::make_valid(g, text, &replacement)
                }
            }
        }
    };
}

package!(strings, Str);
package!(bytes, Slice<u8>);
