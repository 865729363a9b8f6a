//! Queues of parked goroutines. Waiting allocates nothing: the link is in the G, or for a `select`
//! in its frame.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, ptr};

use rustc_hash::FxHashMap;

use super::lock::{Guard, Lock};
use super::{Goroutine, Machine, Switch, WaitReason};
use crate::abi::SELECT_CASE_SIZE;

/// Go's `sudog`, and a `select`'s case. While it is queued, the queue's lock guards it.
#[derive(Default)]
#[repr(C)]
pub struct Waiter {
    /// The channel, or the word of a lock.
    pub object: Cell<*mut u8>,
    /// Where the value is or goes. A lock keeps a number here.
    pub element: Cell<*mut u8>,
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
        // SAFETY: the caller's promise.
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

    pub fn note(&self) -> usize {
        self.element.get() as usize
    }

    pub(super) fn roots(&self) -> [usize; 2] {
        [self.object.get() as usize, self.element.get() as usize]
    }

    /// Keeps the last wait from holding memory through one that does not use the waiter.
    #[inline]
    pub fn forget(&self) {
        self.object.set(ptr::null_mut());
        self.element.set(ptr::null_mut());
    }
}

impl Goroutine {
    #[inline]
    pub(crate) fn waiter_for(&self, object: *mut u8, element: *mut u8) -> &'static Waiter {
        let g = self.handle();
        g.waiter.object.set(object);
        g.waiter.element.set(element);
        g.waiter.goroutine.set(Some(g));
        &g.waiter
    }
}

/// First in, first out. Zero bytes are an empty queue.
#[derive(Default)]
pub struct WaitQueue {
    /// Atomic so that a `select` can peek without the lock.
    first: AtomicPtr<Waiter>,
    last: Cell<Option<&'static Waiter>>,
}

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
        self.first().inspect(|waiter| self.remove(waiter))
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

const BUCKETS: usize = 61;

#[derive(Default)]
#[repr(align(64))]
struct Bucket(Lock<FxHashMap<usize, WaitQueue>>);

/// The queues of package sync, by address, as futexes are: Go's `semtable`. A queue inside the lock
/// would be corrupted by a program that copies the lock.
#[derive(Default)]
pub struct WaitTable(OnceLock<Box<[Bucket; BUCKETS]>>);

/// The locked queue of the goroutines that wait at one address.
pub struct Waiters {
    bucket: Guard<'static, FxHashMap<usize, WaitQueue>>,
    address: usize,
}

impl Goroutine {
    pub(crate) fn waiters_at<T>(&self, word: &T) -> Waiters {
        self.machine().waiters_at(word)
    }
}

impl Machine {
    pub(crate) fn waiters_at<T>(&self, word: *const T) -> Waiters {
        let address = word as usize;
        let new = || Box::new(std::array::from_fn(|_| Bucket::default()));
        let buckets = self.scheduler().wait_table.0.get_or_init(new);
        Waiters { bucket: buckets[address % BUCKETS].0.lock(self.solo()), address }
    }
}

impl Waiters {
    /// Parks `g` here with a `note` for its waker, ahead of the others if it has `priority`.
    pub fn park(
        mut self,
        g: &Goroutine,
        reason: WaitReason,
        note: usize,
        priority: bool,
    ) -> Switch {
        let waiter = g.waiter_for(self.address as *mut u8, note as *mut u8);
        let queue = self.bucket.entry(self.address).or_default();
        if priority {
            queue.push_front(waiter)
        } else {
            queue.push_back(waiter)
        }
        g.gopark(reason, || drop(self))
    }

    /// Removes the first waiter that is `wanted`.
    pub fn take(&mut self, wanted: impl Fn(&Waiter) -> bool) -> Option<&'static Waiter> {
        let Entry::Occupied(queue) = self.bucket.entry(self.address) else { return None };
        let waiter = queue.get().iter().find(|waiter| wanted(waiter))?;
        queue.get().remove(waiter);
        if queue.get().is_empty() {
            queue.remove();
        }
        Some(waiter)
    }

    /// Unlocks, and yields every goroutine that was waiting.
    pub fn take_all(mut self) -> impl Iterator<Item = &'static Goroutine> {
        let queue = self.bucket.remove(&self.address).unwrap_or_default();
        iter::from_fn(move || queue.pop().map(Waiter::goroutine))
    }
}
