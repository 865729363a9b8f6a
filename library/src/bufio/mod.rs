//! The natives of `bufio`: all that it does to a buffer between two reads of its source.

use std::ops::Range;

use crate::internal::text::search::{find_byte, next_word};
use crate::support::is_declared;
use gol_runtime::heap::Layout;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::text::utf8;
use gol_runtime::types::Kind;
use gol_runtime::value::{Interface, Slice};

/// The least that a buffer grows to.
const DEFAULT_SIZE: usize = 4096;

#[repr(C)]
struct Window {
    buffer: Slice<u8>,
    start: usize,
    end: usize,
}

#[repr(C)]
struct Scanner {
    window: Window,
    token: Slice<u8>,
    error: Interface,
    by_words: bool,
    started: bool,
}

#[repr(C)]
pub struct Reader {
    window: Window,
    rune_size: usize,
    last: u8,
    has_last: bool,
}

gol_runtime::twins! {
    Window is "bufio.window" { buffer, start, end }
    Scanner starts "bufio.Scanner" { window, token, error, by_words, started }
    Reader starts "bufio.Reader" { window, rune_size, last, has_last }
}

/// What a split function finds: how much it used, and where the token is.
type Cut = (usize, Option<Range<usize>>);

gol_runtime::natives! {
    [unbounded]
    fn window_makeRoom(g: &Goroutine, window: &mut Window, limit: i64) -> bool {
        window.make_room(g, limit.try_into().unwrap_or(0))
    }

    [paced]
    fn window_through(g: &mut Running, window: &Window, delimiter: u8, searched: usize) -> usize {
        let unread = window.unread();
        let rest = unread.get(searched..).unwrap_or_default();
        let found = g.search(rest.len(), move |len| find_byte(&rest[..len], delimiter));
        found.map_or(0, |at| searched + at + 1)
    }

    [paced]
    fn Scanner_cutToken(g: &mut Running, scanner: &mut Scanner) -> bool {
        let Scanner { window, token, error, by_words, started } = scanner;
        let unread = window.unread();
        let at_end = !error.is_nil();
        let (used, found) = if *by_words {
            cut(g, unread, at_end, cut_word)
        } else {
            cut(g, unread, at_end, cut_line)
        };

        let in_buffer = found.map(|range| window.start + range.start..window.start + range.end);
        *token = part(window.buffer, in_buffer);
        window.start += used;
        *started = true;
        !token.data().is_null()
    }

    [paced]
    fn ScanLines(g: &mut Running, data: Slice<u8>, at_end: bool) -> (usize, Slice<u8>, Interface) {
        let (used, found) = cut(g, &data, at_end, cut_line);
        (used, part(data, found), Interface::NIL)
    }

    [paced]
    fn ScanWords(g: &mut Running, data: Slice<u8>, at_end: bool) -> (usize, Slice<u8>, Interface) {
        let (used, found) = cut(g, &data, at_end, cut_word);
        (used, part(data, found), Interface::NIL)
    }
}

/// A token is mostly near the start, however large the buffer is.
#[inline(always)]
fn cut(
    g: &mut Running,
    text: &[u8],
    at_end: bool,
    split: impl Fn(&[u8], bool) -> Cut + Copy,
) -> Cut {
    let settled = g.search(text.len(), move |len| {
        let is_all = len == text.len();
        let (used, token) = split(&text[..len], at_end && is_all);
        (is_all || token.is_some()).then_some((used, token))
    });
    settled.expect("the whole text settles it")
}

#[inline]
fn cut_line(text: &[u8], at_end: bool) -> Cut {
    let (used, len) = match find_byte(text, b'\n') {
        Some(newline) => (newline + 1, newline),
        None if at_end && !text.is_empty() => (text.len(), text.len()),
        None => return (0, None),
    };
    let has_return = text[..len].last() == Some(&b'\r');
    (used, Some(0..len - usize::from(has_return)))
}

#[inline]
fn cut_word(text: &[u8], at_end: bool) -> Cut {
    let Some(word) = next_word(text, 0) else { return (text.len(), None) };
    match utf8::first(&text[word.end..]) {
        Some((_, gap)) => (word.end + gap, Some(word)),
        None if at_end => (word.end, Some(word)),
        None => (word.start, None),
    }
}

/// `whole[range]`, or nil. The range starts before the end of `whole`.
#[inline]
fn part(whole: Slice<u8>, range: Option<Range<usize>>) -> Slice<u8> {
    range.map_or(Slice::NIL, |range| whole.truncated(range.end).without_first(range.start))
}

impl Window {
    /// A source that claims to have read more than it had room for leaves nothing.
    #[inline]
    fn unread(&self) -> &[u8] {
        self.buffer.get(self.start..self.end).unwrap_or_default()
    }

    /// Moves what is unread to the start, of a larger buffer if this one is full. It fails if that
    /// would pass `limit`.
    fn make_room(&mut self, g: &Goroutine, limit: usize) -> bool {
        let held = self.unread().len();
        let mut buffer = self.buffer;
        if held == buffer.len() {
            let len = (2 * held).max(DEFAULT_SIZE).min(limit);
            if len <= held {
                return false;
            }
            // SAFETY: the array has this length.
            buffer = unsafe { Slice::from_raw(g.allocate(&Layout::bytes(len)), len, len) };
        }

        if self.start > 0 || buffer.len() > self.buffer.len() {
            // SAFETY: the buffer, old or new, is longer than what it is to hold.
            unsafe { buffer.data().copy_from(self.unread().as_ptr(), held) };
        }
        *self = Window { buffer, start: 0, end: held };
        true
    }
}

impl Reader {
    /// The reader that `source` points at, if it is a `*bufio.Reader`.
    ///
    /// # Safety
    /// Nothing else uses that reader during `'a`.
    pub unsafe fn behind<'a>(source: Interface) -> Option<&'a mut Reader> {
        let ty = source.ty()?;
        if ty.kind != Kind::Pointer || !is_declared(ty.elem(), "bufio", "Reader") {
            return None;
        }
        // SAFETY: the pointer has this type, and nothing else uses the reader meanwhile.
        unsafe { (source.data() as *mut Reader).as_mut() }
    }

    pub fn unread(&self) -> &[u8] {
        self.window.unread()
    }

    /// Does what calls of `ReadRune` over `len` bytes would, and then, if `looked_ahead`, one more
    /// that `UnreadRune` undoes.
    pub fn pass_runes(&mut self, len: usize, looked_ahead: bool) {
        let passed = &self.window.unread()[..len];
        if looked_ahead {
            self.has_last = false;
            self.rune_size = 0;
        } else if let Some((_, size)) = utf8::last(passed) {
            self.last = passed[len - 1];
            self.has_last = true;
            self.rune_size = size;
        }
        self.window.start += len;
    }
}
