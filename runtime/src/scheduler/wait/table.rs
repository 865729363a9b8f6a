//! The queues of package sync and the poller, found by address as futexes are: Go's `semtable`.
//!
//! A queue inside the lock would be found sooner, but a program that copies a lock would corrupt it.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::{array, iter};

use rustc_hash::FxHashMap;

use super::lock::{Guard, Lock};
use super::{WaitQueue, Waiter};
use crate::scheduler::{Goroutine, Solo, Switch, WaitReason};

/// A prime, so that aligned addresses spread over all of them.
const BUCKETS: usize = 61;

/// A queue is in the map only while it has a waiter.
#[derive(Default)]
#[repr(align(64))]
struct Bucket(Lock<FxHashMap<usize, WaitQueue>>);

/// Made on first use.
#[derive(Default)]
pub struct WaitTable(OnceLock<Box<[Bucket; BUCKETS]>>);

impl WaitTable {
    #[inline]
    pub fn lock(&'static self, address: usize, solo: Option<Solo>) -> Waiters {
        let buckets = self.0.get_or_init(|| Box::new(array::from_fn(|_| Bucket::default())));
        Waiters { bucket: buckets[address % BUCKETS].0.lock(solo), address }
    }
}

/// The locked queue of the goroutines that wait at one address.
pub struct Waiters {
    bucket: Guard<'static, FxHashMap<usize, WaitQueue>>,
    address: usize,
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
