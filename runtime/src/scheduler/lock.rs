//! The lock of channels, timers and wait queues, which are held for tens of nanoseconds.
//!
//! Only Ms that hold a P take it, so for one that runs `solo` taking it does nothing. Unlocking
//! is a plain store, where a lock that can sleep would need a second atomic instruction.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{hint, thread};

/// After this many tries, the holder has probably lost its core.
const SPINS: u32 = 100;

/// Zero bytes are an unlocked lock.
#[derive(Default)]
pub struct RawLock(AtomicBool);

impl RawLock {
    #[inline]
    pub fn lock(&self, solo: bool) {
        if !solo && self.0.swap(true, Acquire) {
            self.contend();
        }
    }

    #[inline]
    pub fn unlock(&self) {
        self.0.store(false, Release);
    }

    #[cold]
    fn contend(&self) {
        for attempt in 0u32.. {
            if attempt < SPINS {
                (0..1 << attempt.min(3)).for_each(|_| hint::spin_loop());
            } else {
                thread::yield_now();
            }
            if !self.0.load(Relaxed) && !self.0.swap(true, Acquire) {
                return;
            }
        }
    }
}

#[derive(Default)]
pub struct Lock<T> {
    raw: RawLock,
    value: UnsafeCell<T>,
}

// SAFETY: the lock, or running solo, gives one thread at a time the value.
unsafe impl<T> Sync for Lock<T> {}
// SAFETY: the values are the runtime's own, and belong to no thread.
unsafe impl<T> Send for Lock<T> {}

pub struct Guard<'a, T>(&'a Lock<T>);

impl<T> Lock<T> {
    #[inline]
    pub(crate) fn lock(&self, solo: bool) -> Guard<'_, T> {
        self.raw.lock(solo);
        Guard(self)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.raw.unlock();
    }
}
