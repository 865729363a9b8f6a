//! Cuts text into pieces that share its bytes.

use smallvec::SmallVec;

use super::Text;
use super::search::{each_match, first_where, from_end, from_start, last_where, next_word};
use gol_runtime::scheduler::Running;
use gol_runtime::value::Slice;

type Pieces<T> = SmallVec<[T; 32]>;

/// Whether a piece ends with the separator that follows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Dropped,
    Kept,
}

/// At most `limit` pieces, unless that is negative.
pub fn split<T: Text>(
    g: &mut Running,
    text: T,
    separator: &[u8],
    kept: Separator,
    limit: i64,
) -> Slice<T> {
    if limit == 0 {
        return Slice::NIL;
    }

    let cuts = usize::try_from(limit.saturating_sub(1)).unwrap_or(usize::MAX);
    let mut pieces = Pieces::new();
    let mut start = 0;
    // An empty separator also matches at both ends, where it cuts nothing.
    let exploding = separator.is_empty();
    g.compute(text.len(), || {
        each_match(&text, separator, cuts.saturating_add(exploding.into()), |found| {
            if !exploding || found.start > 0 {
                let end = if kept == Separator::Kept { found.end } else { found.start };
                pieces.push(text.piece(start..end));
                start = found.end;
            }
        });
    });

    if !exploding || start < text.len() {
        pieces.push(text.piece(start..text.len()));
    }
    g.new_slice(&pieces)
}

pub fn fields<T: Text>(g: &mut Running, text: T) -> Slice<T> {
    let mut pieces = Pieces::new();
    let mut end = 0;
    g.compute(text.len(), || {
        while let Some(word) = next_word(&text, end) {
            end = word.end;
            pieces.push(text.piece(word));
        }
    });
    g.new_slice(&pieces)
}

#[inline]
pub fn trim_left<T: Text>(g: &mut Running, text: T, is_cut: impl Fn(char) -> bool + Copy) -> T {
    let start = from_start(g, &text, move |head| first_where(head, |c| !is_cut(c)));
    text.without_first(start.unwrap_or(text.len()))
}

#[inline]
pub fn trim_right<T: Text>(g: &mut Running, text: T, is_cut: impl Fn(char) -> bool + Copy) -> T {
    let end = from_end(g, &text, move |tail| last_where(tail, |c| !is_cut(c)).map(|last| last.end));
    text.truncated(end.unwrap_or(0))
}
