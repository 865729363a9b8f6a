//! The runnable goroutines that belong to no P: those that have yielded or been preempted, and
//! what full rings have spilled.
//!
//! It is not linked through the goroutines, as Go's is, so that moving a batch touches none of them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::scheduler::Goroutine;

#[derive(Default)]
#[repr(align(64))]
pub struct GlobalQueue {
    /// Written under the lock, so that a P can pass an empty queue by without taking it. Relaxed:
    /// the fences of [`super::idle`] keep an M from sleeping on a stale zero.
    len: AtomicUsize,
    queue: Mutex<VecDeque<&'static Goroutine>>,
}

impl GlobalQueue {
    /// As of a moment ago.
    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Lends the queue, locked.
    pub fn with<T>(&self, change: impl FnOnce(&mut VecDeque<&'static Goroutine>) -> T) -> T {
        let mut queue = self.queue.lock().unwrap();
        let result = change(&mut queue);
        self.len.store(queue.len(), Relaxed);
        result
    }

    pub fn globrunqput(&self, g: &'static Goroutine) {
        self.with(|queue| queue.push_back(g));
    }
}
