//! The natives of `internal/text`: one step of each iterator over pieces of text, and room for buffers.

use super::search::{find, next_word};
use crate::support::scratch::allocatable;
use gol_runtime::heap::Layout;
use gol_runtime::heap::classes::usable_size;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8;
use gol_runtime::value::Slice;

gol_runtime::natives! {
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

    fn Room(g: &Goroutine, size: usize) -> Result<Slice<u8>, Panic> {
        let cap = usable_size(allocatable(size)?, false);
        Ok(Slice { data: g.allocate_sparse(&Layout::bytes(cap)), len: 0, cap })
    }
}
