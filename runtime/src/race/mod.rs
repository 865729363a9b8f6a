//! The race detector: finds two accesses to one place, at least one a write, that Go's memory model
//! leaves unordered.
//!
//! A goroutine's life is cut into *epochs*, each ended by an operation that another goroutine can
//! synchronise with. Every goroutine has a *clock*, which says what epochs are in its past. Every word of
//! memory has *records* of the epochs that last read and wrote it. An access races with a record whose
//! epoch is not in its past. So far that is FastTrack (Flanagan and Freund, 2009).
//!
//! | File | Job |
//! |---|---|
//! | `region` | Where watched memory lies, and its shadow. |
//! | `shadow` | A word's records, and the test of an access against them. |
//! | `clock`, `lanes` | Clocks, and how any number of goroutines share their 256 entries. |
//! | `witness` | A goroutine's own part: its clock, its epoch and its accesses. |
//! | `edges` | The clocks that channels, locks, atomic words and timers pass on. |
//! | `stacks` | The calls that led to each access. |
//! | `report` | What is said about a race. |
//! | [`natives`] | What generated code calls. |
//!
//! # Invariants
//!
//! - Whatever it gives up to bound its cost, it gives up by forgetting a record or by assuming an order.
//!   So it can miss a race, but never invents one.
//! - Goroutines run in parallel, and records take no lock. Each is one word that is true by itself.
//! - It takes no step, and rolls no dice, so it leaves a seeded run's schedule alone.
//! - Only an instance that has a detector has memory in the region. So Rust asks an address whether it
//!   is watched, which costs other programs a shift and a comparison.

mod clock;
mod edges;
mod lanes;
pub mod natives;
pub(crate) mod region;
mod report;
pub mod shadow;
pub(crate) mod stacks;
pub(crate) mod witness;

use std::sync::{Arc, Mutex};

pub(crate) use clock::Clock;
use edges::Edges;
use lanes::Lanes;
pub use region::is_watched;
use report::Reports;
use shadow::Kind;
use stacks::Stacks;
pub(crate) use witness::Witness;

use crate::Program;
use crate::scheduler::Machine;

/// What the goroutines of one instance share.
pub(crate) struct Detector {
    lanes: Lanes,
    edges: Edges,
    /// The clock of all that came before the last collection.
    at_collection: Mutex<Vec<u32>>,
    stacks: Arc<Stacks>,
    pub reports: Reports,
}

impl Detector {
    pub fn new(program: &dyn Program) -> Detector {
        Detector {
            lanes: Lanes::default(),
            edges: Edges::default(),
            at_collection: Mutex::default(),
            stacks: Stacks::of(program),
            reports: Reports::new(&std::env::var("GORACE").unwrap_or_default()),
        }
    }

    /// A collection has marked all that the program can reach, and the world is still stopped.
    pub fn note_collection(&self, is_dead: impl Fn(usize) -> bool) {
        // What only a finalizer will see needs no edges, since that follows everything.
        self.edges.forget(is_dead);
        *self.at_collection.lock().unwrap() = self.lanes.present();
    }
}

/// Tells the detector, if there is one, that a native reads these bytes for the program.
#[inline(always)]
pub fn read<T>(address: *const T, bytes: usize) {
    if is_watched(address.addr()) {
        access_for_caller(address.addr(), bytes, Kind::Read);
    }
}

/// The same for bytes that it writes.
#[inline(always)]
pub fn write<T>(address: *const T, bytes: usize) {
    if is_watched(address.addr()) {
        access_for_caller(address.addr(), bytes, Kind::Write);
    }
}

#[cold]
#[inline(never)]
fn access_for_caller(address: usize, bytes: usize, kind: Kind) {
    Machine::with_running(|g| {
        if g.witness.is_present() {
            g.access(address, bytes, kind.into(), g.context().frame.return_address);
        }
    });
}

/// For a native that has found its descriptor closed, which orders it after the closing.
#[cold]
pub fn notice_closing() {
    Machine::with_running(|g| {
        if g.witness.is_present() {
            g.acquire_outside();
        }
    });
}
