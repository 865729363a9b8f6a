//! The GMP scheduler: goroutines (G) run on threads (M), each of which must hold a processor (P).
//!
//! ```text
//!       M0              M1              M2            M3
//!       | holds         | holds         in a system   asleep
//!       P0              P1              call, its P
//!       runs G7         searching       taken away    idle Ps: P2 P3
//!       runnext: G9     runnext: -
//!       ring: G4 G5 <---- steals half
//!          |    ^
//!  overflow|    |a batch at a time          parked on channels, locks, timers
//!          v    |                           and the poller: G1 G3 G8
//!       global queue: G2 G6
//! ```
//!
//! A thread costs a kernel stack and microseconds for each switch, and a goroutine 768 bytes and
//! nanoseconds, so many goroutines share few threads. The P stands between them so that a run queue
//! and an allocation cache need no lock, and yet are not lost with a thread that blocks in the kernel.
//!
//! # Where to read
//!
//! `docs/internals/tour.md` follows one `go` statement through these folders.
//!
//! | Folder | Concern |
//! |---|---|
//! | `goroutine` | G. Its life from `newproc` to `goexit`; parking, system calls and preemption. |
//! | `machine` | M. Its start in `rt0` or `wakep`; `schedule`, `goready`, sleep and safepoints. |
//! | `processor` | P. Run queues, the idle list, being away, and running solo. |
//! | `steal` | What an M does when its P has nothing to run. |
//! | `wait` | The queues that goroutines park in, and the locks around them. |
//! | `world` | Stopping the world, and what is done meanwhile. |
//! | `monitor` | The threads that are no Ms: `sysmon`, the supervisor and the watcher of signals. |
//! | [`host`] | An instance that a REPL or an embedding program drives. |
//! | `simulation` | Seeded runs, in which one M plays every P. |
//!
//! # Terms
//!
//! - *g0* is an M's own stack, the one that its thread was born with.
//! - A *native* is a Rust function that generated code calls. It runs on g0.
//! - A *safepoint* is where an M looks for requests, such as to let the world stop: each round of
//!   `schedule`, a preemption, and the return from a system call or the compiler.
//!
//! # Invariants
//!
//! - Rust runs only on g0, with the calling goroutine's registers already saved. Blocking is
//!   therefore one visit: the native enqueues the goroutine, unlocks, and returns the next one to
//!   run. After the unlock it must not touch the goroutine, which may be running elsewhere.
//! - A goroutine is owned by one party at a time: its M, a run queue, or what it waits on. Each
//!   hand-over synchronises, so its fields are plain cells.
//! - Only an M that holds a P touches the heap, channels, timers or wait queues. While only one can
//!   (it runs *solo*), their locks and the run queue need no atomic instruction.
//! - A P is held, idle, or *away*: its M has promised to keep off the heap. The world is stopped
//!   when no P is held but the stopper's.
//! - `&'static` means "as long as the instance". Gs, Ps and Ms stay mapped until it goes.
//!
//! Lock order: channels by address or one wait queue, then a P's timers, then the idle lists, then
//! the global queue.

pub(crate) mod bubble;
mod clock;
mod dice;
mod goroutine;
pub mod host;
mod machine;
mod monitor;
mod processor;
pub(crate) mod simulation;
mod steal;
pub(crate) mod wait;
mod world;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub(crate) use clock::Clock;
pub use clock::NEVER;
pub(crate) use goroutine::Excursion;
pub use goroutine::spawn::newproc;
pub(crate) use goroutine::spawn::{discard, goexit, new_parked};
pub use goroutine::{Goroutine, Switch, WaitReason};
pub use goroutine::{LONG_WORK, Running, Streams};
pub(crate) use goroutine::{OnResume, Status, interrupt};
pub(crate) use machine::{G0_STACK, Machine, rt0};
pub(crate) use monitor::signals::wake_signal_watchers;
pub(crate) use monitor::supervisor;
pub(crate) use processor::Processor;
pub(crate) use processor::solo::Solo;
pub use simulation::Contact;
pub use world::World;
pub(crate) use world::leaks;

use crate::netpoll::Netpoll;
use goroutine::pool::{self, Pool};
use monitor::sysmon::Sysmon;
use processor::global_queue::GlobalQueue;
use processor::idle::Idle;
use processor::solo::Loan;
use steal::Narrowing;
use wait::WaitTable;
use world::requests::Requests;
use world::workers::Workers;

/// `GOMAXPROCS` may be set higher, but makes no more Ps than this.
const MAX_PROCS: usize = 256;

/// The state that an instance's Ms share: Go's `sched`.
pub(crate) struct Scheduler {
    /// Each is made when an M first takes it.
    processors: [OnceLock<Box<Processor>>; MAX_PROCS],
    /// How many Ps are in service: one until there is a second goroutine. `procresize` writes it
    /// while no other M holds a P.
    procs: AtomicUsize,
    /// `GOMAXPROCS`, or zero until someone asks.
    wanted_procs: AtomicUsize,
    global: GlobalQueue,
    idle: Idle,
    requests: Requests,
    loan: Loan,
    narrowing: Narrowing,
    sysmon: Sysmon,
    workers: Workers,
    pool: Pool,
    /// The end of the last batch of goroutine ids that a P has taken.
    last_id: AtomicU64,
    wait_table: WaitTable,
    /// Whether any goroutine has ever been locked to its thread.
    has_locked_threads: AtomicBool,
    pub netpoll: Netpoll,
}

impl Scheduler {
    /// Starts with P0 held, by the M that will run main.
    pub fn new(procs: Option<usize>) -> Scheduler {
        Scheduler {
            processors: [const { OnceLock::new() }; MAX_PROCS],
            procs: AtomicUsize::new(1),
            wanted_procs: AtomicUsize::new(procs.unwrap_or(0)),
            global: GlobalQueue::default(),
            idle: Idle::new(),
            requests: Requests::default(),
            loan: Loan::default(),
            narrowing: Narrowing::default(),
            sysmon: Sysmon::default(),
            workers: Workers::default(),
            pool: Pool::default(),
            last_id: AtomicU64::new(0),
            wait_table: WaitTable::default(),
            has_locked_threads: AtomicBool::new(false),
            netpoll: Netpoll::default(),
        }
    }

    fn procs(&self) -> usize {
        self.procs.load(Relaxed)
    }

    /// The Ps in service that have ever been held.
    fn processors(&self) -> impl Iterator<Item = &Processor> {
        self.processors[..self.procs()].iter().filter_map(|slot| slot.get().map(Box::as_ref))
    }

    /// The same, and those that a smaller `GOMAXPROCS` has retired.
    fn all_processors(&self) -> impl Iterator<Item = &Processor> {
        self.processors.iter().filter_map(|slot| slot.get().map(Box::as_ref))
    }

    /// Whether any run queue held a goroutine a moment ago.
    fn has_runnable(&self) -> bool {
        !self.global.is_empty() || self.processors().any(|p| !p.queue.sample().is_empty())
    }

    /// When the first timer of any P is due.
    fn next_timer(&self) -> i64 {
        self.processors().map(|p| p.timers.earliest()).min().unwrap_or(NEVER)
    }

    /// Every goroutine that has started and not ended, in no order.
    pub fn goroutines(&self) -> impl Iterator<Item = &'static Goroutine> {
        let all = (0..self.pool.slabs()).flat_map(|slab| self.pool.slab(slab));
        all.filter(|g| !matches!(g.status(), Status::Idle | Status::Dead))
    }

    /// The same, in order of id.
    pub fn goroutines_by_id(&self) -> Vec<&'static Goroutine> {
        let mut all: Vec<_> = self.goroutines().collect();
        all.sort_unstable_by_key(|g| g.id.get());
        all
    }

    pub fn goroutine_count(&self) -> usize {
        // The counts are read one after another, so while Ps run their sum can be too low.
        let counts = self.all_processors().map(|p| p.live.load(Relaxed));
        counts.sum::<isize>().max(1) as usize
    }

    /// What the goroutines take, less the stack that they have grown.
    pub fn goroutine_bytes(&self) -> usize {
        self.goroutine_count() * pool::BLOCK_SIZE
    }

    /// Has `Heap::collect` called at the next safepoint.
    pub fn request_collection(&self) {
        self.requests.request_collection();
    }

    /// Has every thread of the instance leave it as soon as it can.
    pub fn shut_down(&self) {
        self.requests.request_end();
        self.preempt_all();
        self.idle.dismiss_all();
        self.sysmon.wake();
        self.workers.dismiss();
        if self.netpoll.brings_signals() {
            wake_signal_watchers();
        }
    }

    /// Asks every running goroutine to come to a safepoint.
    fn preempt_all(&self) {
        for g in self.processors().filter_map(Processor::current) {
            g.request_preemption();
        }
    }

    /// Asks every M to stop, unless someone else has. Says whether this caller was first.
    fn begin_stop(&self) -> bool {
        let is_first = self.requests.request_stop();
        if is_first {
            self.idle.set_frozen(true);
        }
        is_first
    }

    /// Takes a P from an M that is away and makes it idle, unless that M comes back first. Says
    /// whether it got the P.
    fn handoffp(&self, p: &Processor, ticket: processor::away::Ticket) -> bool {
        self.idle.retake(p.id, || {
            let won = p.away.end(ticket);
            if won {
                p.vacate();
            }
            won
        })
    }
}
