//! The natives of `internal/text`: one step of each iterator over pieces of text, and room for buffers.

use super::search::{find, first_where, from_start};
use crate::support::scratch::allocatable;
use gol_runtime::heap::Layout;
use gol_runtime::heap::classes::usable_size;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::text::utf8;
use gol_runtime::value::Slice;

gol_runtime::natives! {
    [paced]
    fn nextWord(g: &mut Running, text: &[u8], from: usize) -> (usize, usize) {
        let find_start = |head: &[u8]| first_where(head, |c| !c.is_whitespace());
        let Some(skipped) = from_start(g, &text[from..], find_start) else {
            return (0, 0);
        };
        let start = from + skipped;
        let len = from_start(g, &text[start..], |head| first_where(head, char::is_whitespace));
        (start, len.map_or(text.len(), |len| start + len))
    }

    [paced]
    fn nextPart(g: &mut Running, text: &[u8], separator: &[u8], from: usize) -> (usize, usize) {
        let len = match separator {
            [] => utf8::first(&text[from..]).map(|(_, size)| size),
            _ => from_start(g, &text[from..], move |head| find(head, separator)),
        };
        match len {
            Some(len) => (from + len, from + len + separator.len()),
            None => (text.len(), text.len() + 1),
        }
    }

    [bounded]
    fn Room(g: &Goroutine, size: usize) -> Result<Slice<u8>, Panic> {
        let cap = usable_size(allocatable(size)?, false);
        // SAFETY: the array is new and has `cap` bytes, and the length is zero.
        Ok(unsafe { Slice::from_raw(g.allocate_sparse(&Layout::bytes(cap)), 0, cap) })
    }
}
