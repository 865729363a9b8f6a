//! Finds and compares text.

use std::ops::Range;

use memchr::arch::all::packedpair::Pair;
use memchr::memmem;

use crate::unicode;
use gol_runtime::arch::{self, ByteFinder, PairFinder};
use gol_runtime::natives;
use gol_runtime::operations::compare::same_bytes;
use gol_runtime::operations::strings::compare;
use gol_runtime::scheduler::Running;
use gol_runtime::text::utf8;

/// Up to this length, a text is searched sooner than `memmem` chooses how to search it.
const SHORT: usize = 255;
/// This much of a text is searched in line, sooner than `memchr` is reached.
const NEAR: usize = 64;

#[inline(always)]
pub fn find_byte(text: &[u8], byte: u8) -> Option<usize> {
    let (near, far) = text.split_at(text.len().min(NEAR));
    match ByteFinder::new(byte).and_then(|finder| finder.find(near)) {
        None if !far.is_empty() => Some(NEAR + memchr::memchr(byte, far)?),
        found => found,
    }
}

#[inline]
pub fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        [] => Some(0),
        [byte] => find_byte(text, byte),
        _ if text.len() > SHORT => memmem::find(text, needle),
        [first, ..] => {
            let ends = Pair::with_indices(needle, 0, (needle.len() - 1).try_into().ok()?)?;
            match PairFinder::with_pair(needle, ends) {
                Some(finder) if text.len() >= finder.min_haystack_len() => {
                    finder.find(text, needle)
                }
                _ => text
                    .windows(needle.len())
                    .position(|window| window[0] == first && same_bytes(window, needle)),
            }
        }
    }
}

/// Calls `visit` on at most `limit` occurrences that do not overlap. An empty needle occurs around
/// each character.
#[inline]
pub fn each_match(text: &[u8], needle: &[u8], limit: usize, mut visit: impl FnMut(Range<usize>)) {
    let found = |at: usize| visit(at..at + needle.len());
    match *needle {
        [] => {
            let ends = utf8::runes(text).scan(0, |end, (_, size)| {
                *end += size;
                Some(*end)
            });
            std::iter::once(0).chain(ends).take(limit).for_each(found);
        }
        [byte] if text.len() <= NEAR => {
            (0..text.len()).filter(|&at| text[at] == byte).take(limit).for_each(found);
        }
        [byte] => memchr::memchr_iter(byte, text).take(limit).for_each(found),
        _ if text.len() <= SHORT => {
            let next = |from: usize| Some(from + find(&text[from..], needle)?);
            std::iter::successors(next(0), |at| next(at + needle.len()))
                .take(limit)
                .for_each(found);
        }
        _ => memmem::find_iter(text, needle).take(limit).for_each(found),
    }
}

/// Tests for the characters of `set`.
#[inline]
pub fn any_of(set: &[u8]) -> impl Fn(char) -> bool + Copy {
    let ascii =
        set.iter().filter(|byte| byte.is_ascii()).fold(0u128, |bits, byte| bits | 1 << byte);
    move |c| {
        if c.is_ascii() {
            ascii >> u32::from(c) & 1 == 1
        } else {
            utf8::runes(set).any(|(member, _)| member == c)
        }
    }
}

/// Where the first character that passes `test` starts.
#[inline(always)]
pub fn first_where(text: &[u8], test: impl Fn(char) -> bool) -> Option<usize> {
    let mut at = 0;
    loop {
        let (c, size) = utf8::first(&text[at..])?;
        if test(c) {
            return Some(at);
        }
        at += size;
    }
}

/// Where the last character that passes `test` is.
#[inline]
pub fn last_where(text: &[u8], test: impl Fn(char) -> bool) -> Option<Range<usize>> {
    let mut end = text.len();
    loop {
        let (c, size) = utf8::last(&text[..end])?;
        if test(c) {
            return Some(end - size..end);
        }
        end -= size;
    }
}

/// The first word at or after `from`. White space separates words.
#[inline]
pub fn next_word(text: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + first_where(&text[from..], |c| !c.is_whitespace())?;
    let len = first_where(&text[start..], char::is_whitespace);
    Some(start..len.map_or(text.len(), |len| start + len))
}

/// Looks for the first of something. `find` may be given only a start of the text, of whole characters.
#[inline(always)]
pub fn from_start<T>(
    g: &mut Running,
    text: &[u8],
    find: impl Fn(&[u8]) -> Option<T> + Copy,
) -> Option<T> {
    g.search(text.len(), move |len| {
        find(if len == text.len() { text } else { utf8::without_unfinished(&text[..len]) })
    })
}

/// Looks for the last of something. `find` may be given only an end of the text, of whole characters.
#[inline(always)]
pub fn from_end(
    g: &mut Running,
    text: &[u8],
    find: impl Fn(&[u8]) -> Option<usize> + Copy,
) -> Option<usize> {
    g.search(text.len(), move |len| {
        let mut start = text.len() - len;
        if start > 0 {
            // Skip the rest of a character that the cut has split.
            start += text[start..]
                .iter()
                .take(3)
                .take_while(|&&byte| utf8::is_continuation(byte))
                .count();
        }
        Some(start + find(&text[start..])?)
    })
}

fn index(found: Option<usize>) -> i64 {
    found.map_or(-1, |at| at as i64)
}

natives! {
    [paced]
    fn Index(g: &mut Running, text: &[u8], needle: &[u8]) -> i64 {
        index(from_start(g, text, move |head| find(head, needle)))
    }

    [paced]
    fn Contains(g: &mut Running, text: &[u8], needle: &[u8]) -> bool {
        from_start(g, text, move |head| find(head, needle)).is_some()
    }

    [paced]
    fn LastIndex(g: &mut Running, text: &[u8], needle: &[u8]) -> i64 {
        index(from_end(g, text, move |tail| match *needle {
            [byte] => memchr::memrchr(byte, tail),
            _ => memmem::rfind(tail, needle),
        }))
    }

    [paced, only_reads, shortcut(arch::find_byte)]
    fn IndexByte(g: &mut Running, text: &[u8], byte: u8) -> i64 {
        index(from_start(g, text, move |head| find_byte(head, byte)))
    }

    [paced]
    fn LastIndexByte(g: &mut Running, text: &[u8], byte: u8) -> i64 {
        index(from_end(g, text, move |tail| memchr::memrchr(byte, tail)))
    }

    [paced]
    fn IndexRune(g: &mut Running, text: &[u8], rune: u32) -> i64 {
        let Some(wanted) = char::from_u32(rune) else { return -1 };
        index(from_start(g, text, move |head| match wanted {
            ..='\x7f' => find_byte(head, wanted as u8),
            char::REPLACEMENT_CHARACTER => first_where(head, |c| c == wanted),
            _ => find(head, wanted.encode_utf8(&mut [0; 4]).as_bytes()),
        }))
    }

    [paced]
    fn IndexAny(g: &mut Running, text: &[u8], set: &[u8]) -> i64 {
        index(from_start(g, text, move |head| first_where(head, any_of(set))))
    }

    [paced]
    fn LastIndexAny(g: &mut Running, text: &[u8], set: &[u8]) -> i64 {
        index(from_end(g, text, move |tail| last_where(tail, any_of(set)).map(|found| found.start)))
    }

    [long(text.len())]
    fn Count(text: &[u8], needle: &[u8]) -> usize {
        if let [byte] = *needle {
            return memchr::memchr_iter(byte, text).count();
        }
        let mut count = 0;
        each_match(text, needle, usize::MAX, |_| count += 1);
        count
    }

    [paced, only_reads, shortcut(arch::order_strings)]
    fn Compare(g: &mut Running, a: &[u8], b: &[u8]) -> i64 {
        compare(g, a, b) as i64
    }

    [long(a.len().min(b.len()))]
    fn EqualFold(a: &[u8], b: &[u8]) -> bool {
        unicode::equal_fold(a, b)
    }
}
