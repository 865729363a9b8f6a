//! Concatenating, comparing and converting strings.

use std::cmp::Ordering;
use std::slice;

use super::slices::copy_bytes;
use crate::heap::Layout;
use crate::heap::classes::usable_size;
use crate::scheduler::{Goroutine, Running};
use crate::text::utf8;
use crate::value::{Borrowed, BorrowedMut, Pointer, Str};
use crate::{arch, natives};

natives! {
    [paced]
    fn concat2(g: &mut Running, a: Str, b: Str) -> Str {
        join(g, &[a, b])
    }

    [paced]
    fn concat(g: &mut Running, parts: BorrowedMut, count: usize) -> Str {
        // SAFETY: generated code passes this many strings.
        join(g, unsafe { elements(parts.0, count) })
    }

    [paced, only_reads, shortcut(arch::order_strings)]
    fn cmpstring(g: &mut Running, a: &[u8], b: &[u8]) -> i64 {
        compare(g, a, b) as i64
    }

    /// The rune at `at`, and where the next one starts.
    [bounded, only_reads, rare, shortcut(arch::decode_rune)]
    fn decoderune(s: &[u8], at: usize) -> (u32, usize) {
        utf8::first(&s[at..]).map_or((0, at), |(rune, width)| (rune.into(), at + width))
    }

    [bounded]
    fn runetostring(g: &Goroutine, rune: i64) -> Str {
        g.new_string(character(rune).encode_utf8(&mut [0; 4]).as_bytes())
    }

    [paced]
    fn bytestostring(g: &mut Running, data: Borrowed, len: usize) -> Str {
        // SAFETY: generated code passes a slice's data and length.
        g.copy_string(unsafe { elements(data.0, len) })
    }

    /// The bytes, and their capacity.
    [paced]
    fn stringtobytes(g: &mut Running, s: &[u8]) -> (Pointer, usize) {
        let cap = if s.is_empty() { 0 } else { usable_size(s.len(), false) };
        // SAFETY: `initialize` writes those bytes below.
        let data = unsafe { g.allocate_to_fill(&Layout::bytes(cap), s.len()) };
        // SAFETY: the new array has `cap` bytes, which is no fewer than the string has.
        g.initialize(data, s.len(), || unsafe { copy_bytes(s.as_ptr(), data, s.len()) });
        (Pointer(data), cap)
    }

    [paced]
    fn runestostring(g: &mut Running, data: Borrowed, len: usize) -> Str {
        // SAFETY: generated code passes a slice's data and length.
        let runes: &[i32] = unsafe { elements(data.0, len) };
        let characters = runes.iter().map(|&rune| character(rune.into()));
        let size = g.compute(len, || characters.clone().map(char::len_utf8).sum());

        g.fill_string(size, |mut text| {
            for character in characters {
                // It can fail only if another goroutine changes the runes meanwhile.
                let Some(room) = text.split_off_mut(..character.len_utf8()) else { break };
                character.encode_utf8(room);
            }
        })
    }

    /// The runes, and their number.
    [paced]
    fn stringtorunes(g: &mut Running, s: &[u8]) -> (Pointer, usize) {
        let count = g.compute(s.len(), || utf8::count(s));
        let data = g.allocate_array(&Layout::bytes(size_of::<u32>()), count);
        // SAFETY: the array is new, and has this many runes.
        let runes = unsafe { slice::from_raw_parts_mut(data.cast::<u32>(), count) };

        g.initialize(data, s.len(), || {
            // Unless there are fewer runes than bytes, each byte is ASCII or invalid.
            if count == s.len() {
                for (rune, &byte) in runes.iter_mut().zip(s) {
                    *rune = if byte.is_ascii() {
                        byte.into()
                    } else {
                        char::REPLACEMENT_CHARACTER.into()
                    };
                }
            } else {
                for (rune, (c, _)) in runes.iter_mut().zip(utf8::runes(s)) {
                    *rune = c.into();
                }
            }
        });
        (Pointer(data), count)
    }

    [long(s.len())]
    fn countrunes(s: &[u8]) -> usize {
        utf8::count(s)
    }
}

#[inline(always)]
pub fn compare(g: &mut Running, a: &[u8], b: &[u8]) -> Ordering {
    let difference = move |len| Some(a[..len].cmp(&b[..len])).filter(|order| order.is_ne());
    let common = a.len().min(b.len());
    g.search(common, difference).unwrap_or(a.len().cmp(&b.len()))
}

#[inline(always)]
fn join(g: &mut Running, parts: &[Str]) -> Str {
    let len = parts.iter().map(|part| part.len()).sum();
    // If the others are empty, nothing need be copied.
    if let Some(&whole) = parts.iter().find(|part| part.len() == len) {
        return whole;
    }

    // SAFETY: `initialize` writes those bytes below.
    let data = unsafe { g.allocate_to_fill(&Layout::bytes(len), len) };
    // SAFETY: the parts fill the new bytes exactly, and nothing changes them afterwards.
    unsafe {
        g.initialize(data, len, || {
            let mut to = data;
            for part in parts {
                copy_bytes(part.as_ptr(), to, part.len());
                to = to.add(part.len());
            }
        });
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
