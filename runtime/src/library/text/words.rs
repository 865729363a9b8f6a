//! Words, which white space separates, and the native of `bufio` that finds them.

use std::ops::Range;

use super::search::first_where;
use crate::natives;

#[inline]
pub fn next_word(text: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + first_where(&text[from..], |c| !c.is_whitespace())?;
    let len = first_where(&text[start..], char::is_whitespace);
    Some(start..len.map_or(text.len(), |len| start + len))
}

natives! {
    fn firstWord(text: &[u8]) -> (usize, usize) {
        next_word(text, 0).map_or((text.len(), text.len()), |word| (word.start, word.end))
    }
}
