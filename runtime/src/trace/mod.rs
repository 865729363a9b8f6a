//! A record of what the scheduler did, kept only when [`Options::trace`](crate::Options) asks.
//!
//! All Ms append to one list under one lock, so events have a single order. That order is true for
//! each goroutine, because an M records what it does to one only while it owns it: before putting it
//! where another M can find it, and after taking it from there.
//!
//! Recording reads no chance and changes no decision. Switched off, a hook is one test of a byte in
//! the M.

mod chrome;
mod hooks;
mod page;
mod place;
mod text;
mod timeline;

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

pub use place::{Place, is_library};
pub use text::{Objects, describe};

use crate::Instance;
use crate::scheduler::WaitReason;

/// Which events a run keeps.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    First(usize),
    Last(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// Nanoseconds on the scheduler's clock.
    pub time: i64,
    /// The P where it happened. An M that comes back from a system call may have none.
    pub p: Option<usize>,
    /// The goroutine that it happened to, or zero.
    pub g: u64,
    pub what: What,
}

#[derive(Clone, Copy, Debug)]
pub enum What {
    /// `start` is its function and `place` its `go` statement. The runtime's own have no `parent`: zero.
    Create {
        parent: u64,
        start: Place,
        place: Place,
    },
    Put(Queue),
    /// Sent to the global queue from a full ring.
    Overflow,
    /// Moved from the global queue to the ring, with the rest of a batch.
    Refill,
    /// Moved here from the queue of P `victim`.
    Steal {
        victim: usize,
    },
    /// Taken from the global queue ahead of local work, on a tick that is a multiple of 61.
    Pick {
        tick: u32,
    },
    Run,
    /// In a seeded run, it has been running all along, and its P now has its turn again.
    Step {
        place: Place,
    },
    /// It made the channel at this address.
    Make {
        channel: usize,
        place: Place,
    },
    /// One of the channels of the `select` that it is about to park in.
    Case {
        channel: usize,
        sends: bool,
    },
    /// `object` is the address of a channel or a lock, or zero.
    Park {
        reason: WaitReason,
        object: usize,
        place: Place,
    },
    /// Woken by goroutine `by`; by a timer or the poller if that is zero.
    Ready {
        by: u64,
    },
    Preempt {
        place: Place,
    },
    Yield {
        place: Place,
    },
    Syscall {
        place: Place,
    },
    /// `sysmon` took the P from an M in a system call.
    Handoff,
    /// It calls a function for the first time.
    Compile {
        place: Place,
    },
    /// It is back from a system call or the compiler.
    Return,
    Exit,
    /// The world was stopped for a collection, which has just ended.
    Collect {
        pause: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Next,
    Ring,
    Global,
}

/// The events of one run, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub events: VecDeque<Event>,
    /// Whether there were more than were kept.
    pub is_cut: bool,
}

pub(crate) struct Recorder {
    keep: Keep,
    /// It will take no more, and the rest of a long run can do without the lock. It is written under
    /// the lock, and Relaxed: whoever misses it only takes that.
    is_full: AtomicBool,
    trace: Mutex<Trace>,
}

impl Recorder {
    pub fn new(keep: Keep) -> Recorder {
        Recorder { keep, is_full: AtomicBool::new(false), trace: Mutex::default() }
    }
}

impl Trace {
    fn push(&mut self, keep: Keep, event: Event) {
        self.events.push_back(event);
        let dropped = match keep {
            Keep::First(limit) if self.events.len() > limit => self.events.pop_back(),
            Keep::Last(limit) if self.events.len() > limit => self.events.pop_front(),
            _ => None,
        };
        self.is_cut |= dropped.is_some();
    }
}

impl Instance {
    /// What has been recorded so far.
    pub fn trace(&self) -> Trace {
        self.recorder
            .as_ref()
            .map(|recorder| recorder.trace.lock().unwrap().clone())
            .unwrap_or_default()
    }
}
