//! A P's timers: a binary heap whose entries know their place, so that any can leave at once.

use std::ptr;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Timer;
use crate::scheduler::wait::Lock;
use crate::scheduler::{Goroutine, NEVER, Solo};

#[derive(Clone, Copy)]
pub enum Target {
    Sleeper(&'static Goroutine),
    Timer(&'static Timer),
}

#[derive(Clone, Copy)]
struct Entry {
    when: i64,
    target: Target,
}

pub struct Timers {
    /// The first deadline, for whoever holds no lock.
    earliest: AtomicI64,
    heap: Lock<Vec<Entry>>,
}

impl Timers {
    pub fn new() -> Timers {
        Timers { earliest: AtomicI64::new(NEVER), heap: Lock::default() }
    }

    #[inline]
    pub fn earliest(&self) -> i64 {
        self.earliest.load(Relaxed)
    }

    pub(super) fn add(&self, when: i64, target: Target, solo: Option<Solo>) {
        let mut heap = self.heap.lock(solo);
        if let Target::Timer(timer) = target {
            timer.queue.store(ptr::from_ref(self).cast_mut(), Release);
        }
        heap.push(Entry { when, target });
        let last = heap.len() - 1;
        self.settle(&mut heap, last);
    }

    /// Takes a timer out of whichever queue it is in. Its lock is held, so it cannot enter another.
    #[inline]
    pub(super) fn remove(timer: &Timer, solo: Option<Solo>) {
        // SAFETY: a P lives as long as its instance.
        let Some(queue) = (unsafe { timer.queue.load(Acquire).as_ref() }) else { return };
        let mut heap = queue.heap.lock(solo);
        if !timer.queue.load(Relaxed).is_null() {
            queue.take(&mut heap, timer.index.get());
        }
    }

    pub(super) fn take_due(&self, now: i64, solo: Option<Solo>) -> Option<Target> {
        let mut heap = self.heap.lock(solo);
        (heap.first()?.when <= now).then(|| self.take(&mut heap, 0).target)
    }

    /// Cancels a goroutine's sleep, if it is here. The world is stopped.
    pub fn withdraw(&self, g: &Goroutine, solo: Solo) {
        let mut heap = self.heap.lock(Some(solo));
        let is_sleep =
            |entry: &Entry| matches!(entry.target, Target::Sleeper(sleeper) if ptr::eq(sleeper, g));
        if let Some(index) = heap.iter().position(is_sleep) {
            self.take(&mut heap, index);
        }
    }

    /// Forgets the timers of a bubble that has no goroutine left.
    pub fn clear(&self, solo: Option<Solo>) {
        while self.take_due(NEVER, solo).is_some() {}
        self.heap.lock(solo).shrink_to_fit();
    }

    /// Takes over a retired P's timers. The world is stopped.
    pub fn adopt(&self, retired: &Timers, solo: Solo) {
        for Entry { when, target } in retired.heap.lock(Some(solo)).drain(..) {
            self.add(when, target, Some(solo));
        }
        retired.earliest.store(NEVER, Relaxed);
    }

    /// Shows the collector the queued timers. The world is stopped.
    pub fn scan(&self, solo: Solo, mut visit: impl FnMut(&[usize])) {
        for entry in self.heap.lock(Some(solo)).iter() {
            if let Target::Timer(timer) = entry.target {
                visit(&[ptr::from_ref(timer) as usize]);
            }
        }
    }

    fn take(&self, heap: &mut Vec<Entry>, index: usize) -> Entry {
        let entry = heap.swap_remove(index);
        if let Target::Timer(timer) = entry.target {
            timer.queue.store(ptr::null_mut(), Release);
        }
        self.settle(heap, index);
        entry
    }

    /// Moves the entry at `index`, if there is one, up or down to its place.
    fn settle(&self, heap: &mut [Entry], mut index: usize) {
        if let Some(&entry) = heap.get(index) {
            while index > 0 && heap[(index - 1) / 2].when > entry.when {
                place(heap, index, heap[(index - 1) / 2]);
                index = (index - 1) / 2;
            }
            while let Some(child) =
                earlier_child(heap, index).filter(|&at| heap[at].when < entry.when)
            {
                place(heap, index, heap[child]);
                index = child;
            }
            place(heap, index, entry);
        }
        self.earliest.store(heap.first().map_or(NEVER, |first| first.when), Relaxed);
    }
}

fn earlier_child(heap: &[Entry], index: usize) -> Option<usize> {
    let left = 2 * index + 1;
    let when = heap.get(left)?.when;
    Some(left + usize::from(heap.get(left + 1).is_some_and(|right| right.when < when)))
}

fn place(heap: &mut [Entry], index: usize, entry: Entry) {
    heap[index] = entry;
    if let Target::Timer(timer) = entry.target {
        timer.index.set(index);
    }
}
