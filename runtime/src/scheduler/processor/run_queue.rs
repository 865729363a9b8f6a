//! A P's run queue: the `runnext` slot and a ring, without locks.
//!
//! ```text
//!                head                tail
//!                 v                   v
//!     slots: |   | G4 | G5 | G6 | G7 |   |   |        runnext: G9
//!                 ^^^^^^^^^           ^
//!         a thief takes the older     the owner puts here
//!         half, the owner one
//! ```
//!
//! `head` and `tail` only grow, and wrap around; a position's slot is its remainder by the size.
//!
//! Only the owner puts. The owner and any number of thieves take, by advancing `head` with a
//! compare-and-swap. A thief copies slots first and claims them after: if the owner has reused them
//! meanwhile, `head` has moved and the copy is dropped.
//!
//! A deque whose owner took from the newer end would need fewer atomic instructions, but an old
//! goroutine could wait in it for ever. Instead a [`Solo`] shows that there is no thief, which turns
//! each atomic exchange into a load and a store.

use std::ptr;

use super::solo::Solo;
use super::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use super::sync::atomic::{AtomicPtr, AtomicU32};

/// `SIZE` is a power of two.
#[repr(C)]
pub struct RunQueue<T: 'static, const SIZE: usize> {
    /// Each exchange is AcqRel, and pairs with the one before: the goroutine changes hands.
    runnext: AtomicPtr<T>,
    /// Release on taking pairs with the owner's Acquire: a slot is read before it is reused.
    head: AtomicU32,
    /// Release on putting pairs with a thief's Acquire: a slot is written before it is read.
    tail: AtomicU32,
    slots: [AtomicPtr<T>; SIZE],
}

/// What a queue held at about one moment, for any thread. It is a hint: the three words are read
/// apart, and `head` may even be past `tail`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sample {
    runnext: usize,
    head: u32,
    tail: u32,
}

impl Sample {
    pub fn len(self) -> usize {
        let in_ring = self.tail.wrapping_sub(self.head) as i32;
        usize::from(self.has_next()) + in_ring.max(0) as usize
    }

    pub fn has_next(self) -> bool {
        self.runnext != 0
    }

    pub fn is_empty(self) -> bool {
        self.runnext == 0 && self.head == self.tail
    }

    /// Whether the ring still holds an entry that it held at `earlier`.
    pub fn still_holds_some_of(self, earlier: Sample) -> bool {
        earlier.tail.wrapping_sub(self.head) as i32 > 0
    }
}

impl<T, const SIZE: usize> RunQueue<T, SIZE> {
    pub fn new() -> Self {
        RunQueue {
            runnext: AtomicPtr::default(),
            head: AtomicU32::new(0),
            tail: AtomicU32::new(0),
            slots: std::array::from_fn(|_| AtomicPtr::default()),
        }
    }

    /// Makes `item` the next to run, and returns the one that was. For the owner.
    #[inline]
    pub fn put_next(&self, item: &'static T, solo: Option<Solo>) -> Option<&'static T> {
        self.swap_next(ptr::from_ref(item).cast_mut(), solo)
    }

    /// For the owner or a thief.
    #[inline]
    pub fn take_next(&self, solo: Option<Solo>) -> Option<&'static T> {
        // An empty slot is not worth an atomic exchange.
        if self.runnext.load(Relaxed).is_null() {
            return None;
        }
        self.swap_next(ptr::null_mut(), solo)
    }

    /// Appends `item` to the ring. If that is full, `overflow` gets its older half and then `item`.
    /// For the owner.
    #[inline]
    pub fn put(
        &self,
        item: &'static T,
        overflow: impl FnOnce(&mut dyn Iterator<Item = &'static T>),
    ) {
        let tail = self.tail.load(Relaxed);
        let head = self.head.load(Acquire);
        let half = SIZE as u32 / 2;
        // If the claim fails, a thief has made room.
        if tail.wrapping_sub(head) == SIZE as u32 && self.claim(head, half) {
            let older = (0..half).filter_map(|offset| self.read(head.wrapping_add(offset)));
            return overflow(&mut older.chain([item]));
        }

        self.slot(tail).store(ptr::from_ref(item).cast_mut(), Relaxed);
        self.tail.store(tail.wrapping_add(1), Release);
    }

    /// Takes the oldest entry of the ring. For the owner.
    #[inline]
    pub fn take(&self, solo: Option<Solo>) -> Option<&'static T> {
        loop {
            let head = self.head.load(Acquire);
            if head == self.tail.load(Relaxed) {
                return None;
            }
            if solo.is_some() {
                self.head.store(head.wrapping_add(1), Relaxed);
            }
            if solo.is_some() || self.claim(head, 1) {
                return self.read(head);
            }
        }
    }

    /// Moves the older half of `victim`'s ring to this empty one, but for one entry, which it returns.
    /// For this queue's owner.
    pub fn steal(&self, victim: &Self) -> Option<&'static T> {
        let own_tail = self.tail.load(Relaxed);
        loop {
            let head = victim.head.load(Acquire);
            let len = victim.tail.load(Acquire).wrapping_sub(head);
            if len > SIZE as u32 {
                continue; // `head` was stale by the time that `tail` was read.
            }
            if len == 0 {
                return None;
            }

            let last = len.div_ceil(2) - 1;
            for offset in 0..=last {
                let item = victim.slot(head.wrapping_add(offset)).load(Relaxed);
                self.slot(own_tail.wrapping_add(offset)).store(item, Relaxed);
            }
            if victim.claim(head, last + 1) {
                // The last stays beyond `tail`, out of other thieves' reach.
                self.tail.store(own_tail.wrapping_add(last), Release);
                return self.read(own_tail.wrapping_add(last));
            }
        }
    }

    /// The ring's entries, oldest first. Nobody may be putting; a thief may be taking some.
    pub fn entries(&self) -> impl Iterator<Item = &'static T> {
        let head = self.head.load(Acquire);
        let tail = self.tail.load(Relaxed);
        (0..tail.wrapping_sub(head)).filter_map(move |offset| self.read(head.wrapping_add(offset)))
    }

    #[inline]
    pub fn sample(&self) -> Sample {
        let runnext = self.runnext.load(Relaxed) as usize;
        Sample { runnext, head: self.head.load(Relaxed), tail: self.tail.load(Relaxed) }
    }

    /// `runnext`, which a thief may be taking.
    pub fn peek_next(&self) -> Option<&'static T> {
        // SAFETY: it is null or was put as a `&'static T`.
        unsafe { self.runnext.load(Acquire).as_ref() }
    }

    #[inline]
    fn swap_next(&self, item: *mut T, solo: Option<Solo>) -> Option<&'static T> {
        let old = if solo.is_some() {
            let old = self.runnext.load(Relaxed);
            self.runnext.store(item, Relaxed);
            old
        } else {
            self.runnext.swap(item, AcqRel)
        };
        // SAFETY: it is null or was put as a `&'static T`.
        unsafe { old.as_ref() }
    }

    /// Takes `count` entries, unless someone else has taken any since `head` was read.
    #[inline]
    fn claim(&self, head: u32, count: u32) -> bool {
        self.head.compare_exchange(head, head.wrapping_add(count), AcqRel, Acquire).is_ok()
    }

    #[inline]
    fn slot(&self, position: u32) -> &AtomicPtr<T> {
        &self.slots[position as usize % SIZE]
    }

    /// Only the owner writes slots, so it may read one after claiming it.
    #[inline]
    fn read(&self, position: u32) -> Option<&'static T> {
        // SAFETY: it is null or was put as a `&'static T`.
        unsafe { self.slot(position).load(Relaxed).as_ref() }
    }
}
