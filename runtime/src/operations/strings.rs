//! Concatenating, comparing and converting strings.

use std::slice;

use super::slices::copy_bytes;
use crate::heap::Layout;
use crate::heap::classes::usable_size;
use crate::natives;
use crate::scheduler::Goroutine;
use crate::text::utf8;
use crate::value::{Lent, Pointer, Seen, Str};

natives! {
    fn concat2(g: &Goroutine, a: Str, b: Str) -> Str {
        join(g, &[a, b])
    }

    fn concat(g: &Goroutine, parts: Lent, count: usize) -> Str {
        // SAFETY: generated code passes this many strings.
        join(g, unsafe { elements(parts.0, count) })
    }

    fn cmpstring(a: &[u8], b: &[u8]) -> i64 {
        a.cmp(b) as i64
    }

    /// The rune at `at`, and where the next one starts.
    fn decoderune(s: &[u8], at: usize) -> (u32, usize) {
        utf8::first(&s[at..]).map_or((0, at), |(rune, width)| (rune.into(), at + width))
    }

    fn runetostring(g: &Goroutine, rune: i64) -> Str {
        g.new_string(character(rune).encode_utf8(&mut [0; 4]).as_bytes())
    }

    fn bytestostring(g: &Goroutine, data: Seen, len: usize) -> Str {
        // SAFETY: generated code passes a slice's data and length.
        g.new_string(unsafe { elements(data.0, len) })
    }

    /// The bytes, and their capacity.
    fn stringtobytes(g: &Goroutine, s: &[u8]) -> (Pointer, usize) {
        let cap = if s.is_empty() { 0 } else { usable_size(s.len(), false) };
        let data = g.allocate_to_fill(&Layout::bytes(cap), s.len());
        // SAFETY: the new array has room.
        unsafe { copy_bytes(s.as_ptr(), data, s.len()) };
        (Pointer(data), cap)
    }

    fn runestostring(g: &Goroutine, data: Seen, len: usize) -> Str {
        // SAFETY: generated code passes a slice's data and length.
        let runes: &[i32] = unsafe { elements(data.0, len) };
        let characters = runes.iter().map(|&rune| character(rune.into()));
        g.build_string(characters.clone().map(char::len_utf8).sum(), |mut text| {
            for character in characters {
                // It can fail only if another goroutine changes the runes meanwhile.
                let Some(room) = text.split_off_mut(..character.len_utf8()) else { break };
                character.encode_utf8(room);
            }
        })
    }

    /// The runes, and their number.
    fn stringtorunes(g: &Goroutine, s: &[u8]) -> (Pointer, usize) {
        let runes = if s.is_ascii() {
            g.build_slice(s.len(), s.iter().map(|&byte| u32::from(byte)))
        } else {
            g.build_slice(utf8::count(s), utf8::runes(s).map(|(rune, _)| u32::from(rune)))
        };
        (Pointer(runes.data.cast()), runes.len)
    }

    fn countrunes(s: &[u8]) -> usize {
        utf8::count(s)
    }
}

#[inline(always)]
fn join(g: &Goroutine, parts: &[Str]) -> Str {
    let len = parts.iter().map(|part| part.len()).sum();
    // If the others are empty, nothing need be copied.
    if let Some(&whole) = parts.iter().find(|part| part.len() == len) {
        return whole;
    }

    let data = g.allocate_to_fill(&Layout::bytes(len), len);
    // SAFETY: the parts fill the new bytes exactly, and nothing changes them afterwards.
    unsafe {
        let mut to = data;
        for part in parts {
            copy_bytes(part.as_ptr(), to, part.len());
            to = to.add(part.len());
        }
        Str::from_raw(data, len)
    }
}

/// # Safety
/// `data` points at `len` values that outlive the result, or `len` is zero.
#[inline(always)]
pub(crate) unsafe fn elements<'a, T>(data: *const u8, len: usize) -> &'a [T] {
    if len == 0 {
        return &[];
    }
    // SAFETY: there are `len` values there, so `data` is not nil.
    unsafe { slice::from_raw_parts(data.cast(), len) }
}

fn character(rune: i64) -> char {
    utf8::scalar(rune.try_into().unwrap_or(u32::MAX))
}
