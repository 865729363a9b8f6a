//! The heap and its collector: non-moving mark and sweep, with the world stopped.
//!
//! ```text
//! Caches (each P)  --run of free slots-->  Span  --pages-->  Pages  --mmap-->  Arena
//! ```
//!
//! - An object has no header. Its span knows its size and where its pointers are.
//! - A pointer may lead anywhere into an object, but not past its end.
//! - Every word is checked before it is followed, so one that a layout calls a pointer may hold
//!   anything, and a wrong guess on a stack only keeps garbage.
//! - Nothing is collected while a native holds its P.
//! - A collection sorts spans by their marks and touches no dead object. Free slots are found and
//!   zeroed as they are allocated, just before the program needs them in its cache.
//!
//! Go marks while the program runs, and pays for its short pauses with a barrier on every store of a
//! pointer. A moving collector would need to know every pointer on every stack. This one asks neither of
//! generated code, and in return its pauses grow with the heap.
//!
//! | To read about | See |
//! |---|---|
//! | Allocation | `caches`, then `span`, `pages` and `arena`. `layout` says where pointers are. |
//! | Collection | `collect`, then `mark`, `finalizers` and `weak`. |
//! | When to collect | `pacer` and `scavenger`. |
//!
//! Lock order: `history`, `pages`, `finalizers`.

mod arena;
mod caches;
pub mod classes;
mod collect;
pub(crate) mod controls;
mod finalizers;
mod layout;
mod mapping;
mod mark;
mod pacer;
mod pages;
mod scavenger;
mod span;
#[cfg(test)]
mod tests;
mod tracer;
mod values;
pub(crate) mod weak;

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

pub use caches::{Caches, CachesBox};
use collect::History;
use finalizers::Finalizers;
pub(crate) use layout::Pattern;
pub use layout::{Layout, Layouts};
pub(crate) use mapping::{Mapping, keeping_spares, zero_pages};
use pacer::Pacer;
use pages::Pages;
use span::Span;
pub(crate) use tracer::Tracer;
pub use values::{Element, Owned};

use crate::scheduler::NEVER;

/// Go's bound on one allocation. A larger request is a panic, not a shortage of memory.
pub const MAX_ALLOCATION: usize = 1 << 48;

/// For the spans of a bounded heap that are partly filled.
const BOUND_SLACK: usize = 4 << 20;

pub struct Heap {
    pacer: Pacer,
    /// For each kind, the spans that the last sweep left with free slots. Only a sweep adds to a
    /// list or changes the vector, so taking a span is one compare-and-swap.
    partial: UnsafeCell<Vec<AtomicPtr<Span>>>,
    born: Instant,
    /// Both are Relaxed, since they publish nothing.
    collections: AtomicU64,
    next_scavenge: AtomicI64,
    history: Mutex<History>,
    pages: Mutex<Pages>,
    finalizers: Mutex<Finalizers>,
}

// SAFETY: `partial` changes only while the world is stopped.
unsafe impl Sync for Heap {}

impl Heap {
    /// `variable` looks up `GOGC`, `GOMEMLIMIT` and `GODEBUG`. Nothing is mapped yet.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Heap {
        let pacer = Pacer::new(variable);
        Heap {
            pages: Mutex::new(Pages::new(pacer.goal.load(Relaxed) / classes::PAGE)),
            pacer,
            partial: UnsafeCell::default(),
            born: Instant::now(),
            collections: AtomicU64::new(0),
            next_scavenge: AtomicI64::new(NEVER),
            history: Mutex::default(),
            finalizers: Mutex::default(),
        }
    }

    /// Has a collection start before the heap passes `limit`, whatever the program sets. That leaves at
    /// most as much garbage, so an allocation that takes the heap past twice the limit fails.
    pub(crate) fn bounded(mut self, limit: Option<usize>) -> Heap {
        if let Some(limit) = limit {
            self.pacer.bound = limit;
            self.pacer.set_goal(Default::default());
            self.pages().bound =
                Some(limit.saturating_mul(2).saturating_add(BOUND_SLACK) / classes::PAGE);
        }
        self
    }

    /// Says whether the race detector is to see its objects.
    pub(crate) fn watched(self, is_watched: bool) -> Heap {
        self.pages().is_watched = is_watched;
        self
    }

    /// Whether an allocation has failed for that limit.
    pub(crate) fn has_hit_bound(&self) -> bool {
        self.pages().has_hit_bound
    }

    /// Counts memory outside the heap towards the next collection, and says whether that is due.
    pub(crate) fn pace(&self, bytes: usize) -> bool {
        self.pacer.size.fetch_add(bytes, Relaxed);
        self.pacer.is_due()
    }

    /// What is wrong with the environment's settings, if anything: a fatal error.
    pub fn bad_setting(&self) -> Option<&str> {
        self.pacer.bad_setting.as_deref()
    }

    /// How many collections have finished.
    pub fn collections(&self) -> u64 {
        self.collections.load(Relaxed)
    }

    /// What finalizers and cleanups will have in hand when they run.
    pub(crate) fn finalizer_roots(&self) -> Vec<usize> {
        self.finalizers().pending().collect()
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock().unwrap()
    }

    pub(crate) fn finalizers(&self) -> MutexGuard<'_, Finalizers> {
        self.finalizers.lock().unwrap()
    }

    /// A span of this kind with free slots, which is then the caller's; or null.
    fn take_partial(&self, kind: usize) -> *mut Span {
        // SAFETY: the caller holds a P, so the world is not stopped, and the links are as the last
        // sweep left them. Restarting the world published them.
        unsafe {
            let Some(list) = (&*self.partial.get()).get(kind) else { return ptr::null_mut() };
            let rest = |span: *mut Span| (!span.is_null()).then(|| (*span).next);
            list.fetch_update(Relaxed, Relaxed, rest).unwrap_or_default()
        }
    }
}
