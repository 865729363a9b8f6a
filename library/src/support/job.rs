//! Work that a native can leave unfinished, and a later one take up.
//!
//! Rust never calls the program, and holds up the scheduler while it runs. So a walk over a value stops
//! at each of the program's methods, and after every [`STRIDE`]. A loop in gol calls the method, if
//! there is one, polls, and has the walk go on:
//!
//! ```text
//! first native --- finished ---> the result, and nothing else was allocated
//!      | stopped: `start`
//!      v
//!    job { request, state } <--- gol answers the request <--- next native, until finished
//! ```
//!
//! The state begins on g0, and moves to the Go heap when the walk first stops. The collector takes any
//! word of it for a pointer, so it keeps alive whatever it refers to. It owns nothing outside that
//! heap: what grows is a [`Stack`] or a [`Text`]. So the collector frees all of a job, and jobs that
//! nest share nothing.
//!
//! The bytes that Rust leaves undefined come from g0, where they may be the address of the job before.
//! Such links would keep every job alive. So a request has no such bytes, and the loop defers a call
//! that [erases](Job::erase) the rest, which a panic or `Goexit` makes too.
//!
//! The program runs between two steps. A state may therefore refer to variables, whose types never
//! change, but not to a map's slots, an interface's data word or the caller's frame.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

use gol_runtime::heap::{Element, Layout};
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{Pointer, Slice};

/// How many bytes of text a walk makes or reads before it lets the scheduler in.
pub const STRIDE: usize = 256 << 10;

/// For a result that says that nothing is left to do.
pub const NONE: Pointer = Pointer(ptr::null_mut());

/// A walk has stopped, and its request says why.
pub struct Stopped;

/// Copies a state to the heap. It must begin with its request, which is all that gol declares of it.
#[inline]
pub fn start<State: Copy>(g: &Goroutine, state: &State) -> Pointer {
    let layout = Layout::conservative(size_of::<State>());
    // SAFETY: the layout has the state's size.
    Pointer(unsafe { g.allocate_copy(&layout, ptr::from_ref(state).cast()) })
}

/// A copy of `items` in the heap, which lives as long as a job refers to it.
#[inline]
pub fn keep<T: Element>(g: &Goroutine, items: &[T]) -> &'static [T] {
    if items.is_empty() {
        return &[];
    }
    // SAFETY: the new array has this length, and nothing else refers to it.
    unsafe { slice::from_raw_parts(g.new_slice(items).data(), items.len()) }
}

/// An argument that [`start`] returned.
#[repr(transparent)]
pub struct Job<State>(*mut State);

gol_runtime::words!(Everything: <State>[Job<State>] required: true);

impl<State> Job<State> {
    /// It uses up the job, so a native has one reference at most.
    #[inline]
    pub fn state<'call>(self) -> &'call mut State {
        // SAFETY: only the loop that got the job from its first native passes it on, one call at a time.
        unsafe { &mut *self.0 }
    }

    /// Zeroes all but the request, once the job is over. First `clear` empties the state's stack.
    #[inline]
    pub fn erase<Request>(self, clear: impl FnOnce(&mut State)) {
        clear(Job(self.0).state());

        let rest = const { size_of::<State>() - size_of::<Request>() };
        // SAFETY: the bytes lie in the state, which no native is given again.
        unsafe { self.0.byte_add(size_of::<Request>()).cast::<u8>().write_bytes(0, rest) };
    }
}

/// A vector that holds `INLINE` items itself, and more in the Go heap. It zeroes those that it drops
/// from there.
#[derive(Clone, Copy)]
pub struct Stack<T: Copy, const INLINE: usize> {
    len: usize,
    capacity: usize,
    /// Null while the items are inline.
    spilled: *mut T,
    inline: [MaybeUninit<T>; INLINE],
}

impl<T: Copy, const INLINE: usize> Stack<T, INLINE> {
    #[inline]
    pub fn new() -> Self {
        let inline = [const { MaybeUninit::uninit() }; INLINE];
        Stack { len: 0, capacity: INLINE, spilled: ptr::null_mut(), inline }
    }

    #[inline]
    pub fn push(&mut self, g: &Goroutine, item: T) {
        if self.len == self.capacity {
            self.reserve(g, self.len.max(4));
        }
        // SAFETY: the length is below the capacity.
        unsafe { self.first_item().add(self.len).write(item) };
        self.len += 1;
    }

    #[inline]
    pub fn pop(&mut self) {
        self.truncate(self.len.saturating_sub(1));
    }

    #[inline]
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    #[inline]
    fn truncate(&mut self, len: usize) {
        if !self.spilled.is_null() {
            // SAFETY: these items are in the array, and are not read again.
            unsafe { self.spilled.add(len).write_bytes(0, self.len - len) };
        }
        self.len = len;
    }

    /// Moves the items to where there is room for `more`.
    #[inline(never)]
    pub fn reserve(&mut self, g: &Goroutine, more: usize) {
        let capacity = self.len + more;
        let larger = g.allocate_array(&Layout::conservative(size_of::<T>()), capacity).cast::<T>();
        // SAFETY: the array is new, and no shorter than the items.
        unsafe { larger.copy_from_nonoverlapping(self.first_item(), self.len) };
        let len = self.len;
        self.clear();
        *self = Stack { len, capacity, spilled: larger, ..*self };
    }

    #[inline]
    fn first_item(&mut self) -> *mut T {
        if self.spilled.is_null() { self.inline.as_mut_ptr().cast() } else { self.spilled }
    }
}

impl<T: Copy, const INLINE: usize> Deref for Stack<T, INLINE> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let first = if self.spilled.is_null() {
            self.inline.as_ptr().cast()
        } else {
            self.spilled.cast_const()
        };
        // SAFETY: `push` wrote the first `len` items.
        unsafe { slice::from_raw_parts(first, self.len) }
    }
}

impl<T: Copy, const INLINE: usize> DerefMut for Stack<T, INLINE> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: `push` wrote the first `len` items.
        unsafe { slice::from_raw_parts_mut(self.first_item(), self.len) }
    }
}

/// What the earlier steps of a job wrote. It is kept in chunks, so growing leaves no garbage.
#[derive(Clone, Copy)]
pub struct Text {
    full: Stack<Slice<u8>, 0>,
    last: Slice<u8>,
}

impl Text {
    const SMALLEST_CHUNK: usize = 64;

    #[inline]
    pub fn new() -> Text {
        Text { full: Stack::new(), last: Slice::NIL }
    }

    #[inline]
    pub fn push(&mut self, g: &Goroutine, piece: &[u8]) {
        if piece.len() > self.last.cap() - self.last.len() {
            if !self.last.is_empty() {
                self.full.push(g, self.last);
            }
            let usual = (2 * self.last.cap()).clamp(Text::SMALLEST_CHUNK, STRIDE);
            // SAFETY: the piece is appended next.
            self.last = unsafe { room(g, usual.max(piece.len()), piece.len()) };
        }
        self.last = g.append_bytes(self.last, piece);
    }

    /// All the text and then `end`, in bytes that nothing else shares.
    #[inline(always)]
    pub fn finish(&self, g: &Goroutine, end: &[u8]) -> Slice<u8> {
        if self.last.is_empty() {
            // SAFETY: `end` fills the room.
            return g.append_bytes(unsafe { room(g, end.len(), end.len()) }, end);
        }
        self.join(g, end)
    }

    fn join(&self, g: &Goroutine, end: &[u8]) -> Slice<u8> {
        if self.full.is_empty() && end.len() <= self.last.cap() - self.last.len() {
            return g.append_bytes(self.last, end);
        }
        let pieces = || self.full.iter().map(Deref::deref).chain([&*self.last, end]);
        let len = pieces().map(<[u8]>::len).sum();
        // SAFETY: the pieces fill the room.
        pieces().fold(unsafe { room(g, len, len) }, |whole, piece| g.append_bytes(whole, piece))
    }
}

/// An empty slice with this capacity.
///
/// # Safety
/// The caller appends at least `filled` bytes to it at once.
#[inline(always)]
unsafe fn room(g: &Goroutine, capacity: usize, filled: usize) -> Slice<u8> {
    // SAFETY: the array has this capacity, and appending writes its first `filled` bytes.
    unsafe { Slice::from_raw(g.allocate_to_fill(&Layout::bytes(capacity), filled), 0, capacity) }
}
