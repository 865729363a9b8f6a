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
mod log;
pub(crate) mod natives;
mod objects;
mod page;
mod past;
mod place;
mod quoted;
mod text;
mod timeline;

pub(crate) use log::Log;
use objects::Object;
pub use objects::{Hold, ObjectId};
pub use place::Place;
use rustc_hash::FxHashMap;
pub use text::Names;

use crate::Instance;
use crate::scheduler::WaitReason;

/// Which events a run keeps, if it has more than this many.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// The last, if its status is not zero. But a run with a data race keeps that.
    FirstUnlessFailed(usize),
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
    /// `code` is its function and `place` its `go` statement. The runtime's own have no `parent`: zero.
    Create {
        parent: u64,
        code: usize,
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
    /// It is here, and no other event says so: its P waits for a turn, or it is about to end the run.
    At {
        place: Place,
    },
    Make {
        channel: ObjectId,
        place: Place,
    },
    Lock {
        lock: ObjectId,
        hold: Hold,
        place: Place,
    },
    /// `holder` is the goroutine that had locked it.
    Unlock {
        lock: ObjectId,
        hold: Hold,
        holder: u64,
        place: Place,
    },
    /// One of the channels of the `select` that it is about to park in.
    Case {
        channel: ObjectId,
        sends: bool,
    },
    /// `holder` is a goroutine that holds the lock which it waits for, or zero.
    Park {
        reason: WaitReason,
        object: Option<ObjectId>,
        holder: u64,
        place: Place,
    },
    /// Woken by goroutine `by`, which is at `place`; by a timer or the poller if that is zero.
    Ready {
        by: u64,
        place: Place,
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
    /// The earlier access of the data race that comes next. `rival` made it, and may have exited since.
    Rival {
        rival: u64,
        writes: bool,
        place: Place,
    },
    Race {
        writes: bool,
        place: Place,
    },
    /// The last event. See [`Trace::ending`].
    End,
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
    pub events: Vec<Event>,
    /// If the beginning is cut, this many events come first that sum it up.
    pub start: usize,
    pub cut: Option<Cut>,
    pub ending: Option<Ending>,
    objects: FxHashMap<ObjectId, Object>,
}

/// The part of a long run that is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Beginning,
    End,
    /// All but what leads up to the first data race.
    Both,
}

impl Cut {
    /// Says what is left, if that is so many events.
    pub fn remainder(self, count: usize) -> String {
        match self {
            Cut::Beginning => format!("the last {count} events"),
            Cut::End => format!("the first {count} events"),
            Cut::Both => format!("the {count} events up to the first data race"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: i32,
    /// What the runtime printed of a panic, a deadlock or a leak.
    pub report: String,
    /// What the race detector printed before that.
    pub races: String,
}

impl Event {
    /// The goroutine that its [`What::place`] is of, or zero.
    pub fn actor(&self) -> u64 {
        match self.what {
            What::Create { parent: actor, .. } | What::Ready { by: actor, .. } => actor,
            _ => self.g,
        }
    }
}

impl What {
    pub fn place(self) -> Option<Place> {
        match self {
            What::Create { place, .. }
            | What::Make { place, .. }
            | What::Lock { place, .. }
            | What::Unlock { place, .. }
            | What::Park { place, .. }
            | What::Rival { place, .. }
            | What::Race { place, .. }
            | What::Ready { place, .. }
            | What::Step { place }
            | What::At { place }
            | What::Preempt { place }
            | What::Yield { place }
            | What::Syscall { place }
            | What::Compile { place } => Some(place),
            _ => None,
        }
    }

    fn object(self) -> Option<ObjectId> {
        match self {
            What::Make { channel, .. } | What::Case { channel, .. } => Some(channel),
            What::Lock { lock, .. } | What::Unlock { lock, .. } => Some(lock),
            What::Park { object, .. } => object,
            _ => None,
        }
    }
}

impl Instance {
    /// What has been recorded so far.
    pub fn trace(&self) -> Trace {
        self.log.as_ref().map(|log| log.lock().unwrap().trace()).unwrap_or_default()
    }
}
