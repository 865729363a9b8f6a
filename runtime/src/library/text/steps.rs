//! The natives of `internal/text`: one step of each iterator over pieces of text.

use super::search::{find, next_word};
use crate::library::utf8;

crate::natives! {
    fn nextWord(text: &[u8], from: usize) -> (usize, usize) {
        next_word(text, from).map_or((0, 0), |word| (word.start, word.end))
    }

    fn nextPart(text: &[u8], separator: &[u8], from: usize) -> (usize, usize) {
        let len = match separator {
            [] => utf8::first(&text[from..]).map(|(_, size)| size),
            _ => find(&text[from..], separator),
        };
        len.map_or((text.len(), text.len() + 1), |len| (from + len, from + len + separator.len()))
    }
}
