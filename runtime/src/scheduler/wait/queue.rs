//! Queues of parked goroutines.
//!
//! Go takes a `sudog` from a pool for each wait. Here stacks never move, so waiting needs no memory of
//! its own: the link is in the G, or for a `select` in its frame. The list is linked both ways so that
//! a `select` can take the cases that lost out of the middle.

use std::cell::Cell;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, ptr};

use crate::abi::SELECT_CASE_SIZE;
use crate::scheduler::Goroutine;

/// Go's `sudog`, and a `select`'s case. While it is queued, the queue's lock guards it.
#[derive(Default)]
#[repr(C)]
pub struct Waiter {
    /// The channel, or the word of a lock.
    pub object: Cell<*mut u8>,
    /// Where the value is or goes. A lock keeps a number here.
    pub element: Cell<*mut u8>,
    /// Whether a `select`'s case is a send.
    pub sends: Cell<bool>,
    pub queued: Cell<bool>,
    pub goroutine: Cell<Option<&'static Goroutine>>,
    next: Cell<Option<&'static Waiter>>,
    previous: Cell<Option<&'static Waiter>>,
}

const _: () = assert!(size_of::<Waiter>() == SELECT_CASE_SIZE);

impl Waiter {
    /// Fills in what generated code has left of a `select`'s case.
    ///
    /// # Safety
    /// `case` is writable, and its `object`, `element` and `sends` are set.
    #[inline(always)]
    pub unsafe fn finish(case: *mut Waiter, g: &'static Goroutine) {
        // SAFETY: `case` is writable, and each field is written without a reference to the
        // uninitialised whole.
        unsafe {
            (&raw mut (*case).queued).write(Cell::new(false));
            (&raw mut (*case).goroutine).write(Cell::new(Some(g)));
            (&raw mut (*case).next).write(Cell::new(None));
            (&raw mut (*case).previous).write(Cell::new(None));
        }
    }

    #[inline]
    pub fn goroutine(&self) -> &'static Goroutine {
        self.goroutine.get().expect("a queued waiter has a goroutine")
    }

    /// Whether the waiter before it in its queue is of the same goroutine.
    #[inline]
    pub fn follows_twin(&self) -> bool {
        self.previous.get().is_some_and(|previous| ptr::eq(previous.goroutine(), self.goroutine()))
    }

    /// The number that a lock's waiter has left for its waker.
    pub fn note(&self) -> usize {
        self.element.get() as usize
    }

    /// What the wait keeps alive.
    pub fn roots(&self) -> [usize; 2] {
        [self.object.get() as usize, self.element.get() as usize]
    }

    /// Keeps the last wait from holding memory through one that does not use the waiter.
    #[inline]
    pub fn clear(&self) {
        self.object.set(ptr::null_mut());
        self.element.set(ptr::null_mut());
    }
}

/// First in, first out. Zero bytes are an empty queue.
#[derive(Default)]
pub struct WaitQueue {
    /// Atomic so that a `select` can peek without the lock. Relaxed: it follows the pointer only
    /// once it has locked.
    first: AtomicPtr<Waiter>,
    last: Cell<Option<&'static Waiter>>,
}

// SAFETY: its waiters are touched only by whoever has the queue, on whichever thread.
unsafe impl Send for WaitQueue {}

impl WaitQueue {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first.load(Relaxed).is_null()
    }

    #[inline]
    pub fn push_back(&self, waiter: &'static Waiter) {
        self.insert(self.last.get(), waiter, None);
    }

    pub fn push_front(&self, waiter: &'static Waiter) {
        self.insert(None, waiter, self.first());
    }

    #[inline]
    pub fn pop(&self) -> Option<&'static Waiter> {
        let waiter = self.first()?;
        self.remove(waiter);
        Some(waiter)
    }

    #[inline]
    pub fn remove(&self, waiter: &Waiter) {
        waiter.queued.set(false);
        self.join(waiter.previous.get(), waiter.next.get());
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Waiter> {
        iter::successors(self.first(), |waiter| waiter.next.get())
    }

    #[inline]
    fn first(&self) -> Option<&'static Waiter> {
        // SAFETY: a queued waiter's goroutine is parked, so the waiter stays where it is.
        unsafe { self.first.load(Relaxed).as_ref() }
    }

    #[inline]
    fn insert(
        &self,
        before: Option<&'static Waiter>,
        waiter: &'static Waiter,
        after: Option<&'static Waiter>,
    ) {
        waiter.queued.set(true);
        self.join(before, Some(waiter));
        self.join(Some(waiter), after);
    }

    /// Makes neighbours of two waiters. `None` is an end of the queue.
    #[inline]
    fn join(&self, before: Option<&'static Waiter>, after: Option<&'static Waiter>) {
        match before {
            Some(before) => before.next.set(after),
            None => self.first.store(after.map_or(ptr::null(), ptr::from_ref).cast_mut(), Relaxed),
        }
        match after {
            Some(after) => after.previous.set(before),
            None => self.last.set(before),
        }
    }
}
