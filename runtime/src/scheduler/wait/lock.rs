//! The lock of channels, timers and wait queues, which are held for tens of nanoseconds.
//!
//! It spins, and never sleeps. So unlocking is a plain store, where a lock that can sleep would need a
//! second atomic instruction to find its sleepers. Only Ms that hold a P take it, so one that shows a
//! [`Solo`] needs no atomic instruction at all.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{hint, thread};

use crate::scheduler::Solo;

/// After this many tries, the holder has probably lost its core.
const SPINS: u32 = 100;

/// Zero bytes are an unlocked lock. The Acquire of locking pairs with the Release of unlocking.
#[derive(Default)]
pub struct RawLock(AtomicBool);

impl RawLock {
    #[inline]
    pub fn lock(&self, solo: Option<Solo>) {
        if solo.is_none() && self.0.swap(true, Acquire) {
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
                for _ in 0..1 << attempt.min(3) {
                    hint::spin_loop();
                }
            } else {
                thread::yield_now();
            }
            // Reading first leaves the cache line with the holder.
            if !self.0.load(Relaxed) && !self.0.swap(true, Acquire) {
                return;
            }
        }
    }
}

/// A value that only the holder of its lock can reach.
#[derive(Default)]
pub struct Lock<T> {
    raw: RawLock,
    value: UnsafeCell<T>,
}

// SAFETY: the lock, or running solo, gives one thread at a time the value.
unsafe impl<T: Send> Sync for Lock<T> {}

/// It is shared between threads only if a `&mut T` could be.
pub struct Guard<'a, T>(&'a Lock<T>, PhantomData<&'a mut T>);

impl<T> Lock<T> {
    #[inline]
    pub(crate) fn lock(&self, solo: Option<Solo>) -> Guard<'_, T> {
        if solo.is_some() {
            // No other thread can come, but this one must not get a second `&mut T` either.
            assert!(!self.raw.0.load(Relaxed), "a lock was taken twice");
            self.raw.0.store(true, Relaxed);
        } else {
            self.raw.lock(None);
        }
        Guard(self, PhantomData)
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
