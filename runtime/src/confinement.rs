//! What holds an instance in when the process is somebody else's.
//!
//! A confined program cannot raise `GOMAXPROCS`, change how a signal is handled, close a descriptor that
//! it did not open, or raise the limit on descriptors. It may also have a limit on its heap.

use std::cell::Cell;
use std::sync::OnceLock;

use crate::scheduler::World;
use crate::{Instance, signal};

#[derive(Clone, Copy)]
pub struct Confinement {
    /// The most bytes of live objects and goroutines that a collection may find.
    pub heap_limit: Option<usize>,
}

/// Why the runtime ended a confined instance, through no one goroutine's fault.
#[derive(Clone)]
pub enum AbortReason {
    HeapLimit,
    Fatal(String),
}

thread_local! {
    static CONFINEMENT: Cell<Option<Confinement>> = const { Cell::new(None) };
}

/// Whether this thread is a confined instance's.
pub fn is_confined() -> bool {
    CONFINEMENT.get().is_some()
}

/// The most memory that a library call on this thread may work in: what the heap itself can reach.
#[inline]
pub fn most_working_memory() -> usize {
    let limit = CONFINEMENT.get().and_then(|confinement| confinement.heap_limit);
    limit.map_or(usize::MAX, |limit| limit.saturating_mul(2).saturating_add(4 << 20))
}

impl Instance {
    /// For each of the instance's threads, as it starts.
    pub(crate) fn confine_thread(&self) {
        if self.options.confinement.is_some() {
            CONFINEMENT.set(self.options.confinement);
            signal::block_all_but_traps();
        }
    }

    /// What `runtime.GOMAXPROCS` may be set to.
    pub(crate) fn most_procs(&self) -> usize {
        self.options.confinement.and(self.options.procs).unwrap_or(usize::MAX)
    }

    /// Whether its host relies on goroutines taking turns, so that no data race can tear a value.
    pub(crate) fn forbids_parallelism(&self) -> bool {
        self.most_procs() == 1
    }

    pub(crate) fn heap_limit(&self) -> Option<usize> {
        self.options.confinement?.heap_limit
    }

    /// Brings the next collection nearer for memory that goroutines take, if there is a limit to test.
    /// Says whether it is now due, at the next safepoint.
    pub(crate) fn charge(&self, bytes: usize) -> bool {
        let is_due = self.heap_limit().is_some() && self.heap().pace(bytes);
        if is_due {
            self.scheduler.request_collection();
        }
        is_due
    }

    /// Ends the instance, for a reason that its host can ask for.
    pub(crate) fn abort_with(&self, reason: AbortReason) {
        if !self.has_ended() {
            self.state::<OnceLock<AbortReason>>().get_or_init(|| reason);
            self.finish(2, b"");
        }
    }

    pub(crate) fn abort_reason(&self) -> Option<AbortReason> {
        self.state::<OnceLock<AbortReason>>().get().cloned()
    }
}

impl World<'_> {
    /// For the end of a collection, which found this many bytes in use.
    pub(crate) fn enforce_heap_limit(&self, bytes: usize) {
        let goroutines = || self.instance.scheduler.goroutine_bytes();
        if self.instance.heap_limit().is_some_and(|limit| bytes + goroutines() > limit) {
            self.instance.abort_with(AbortReason::HeapLimit);
        }
    }
}
