//! The GMP scheduler: goroutines (G) run on threads (M), each of which must hold a processor (P).
//!
//! # Invariants
//!
//! - Rust runs only on g0, inside a native, with the calling goroutine's registers already saved.
//!   Blocking is therefore one visit: the native enqueues the goroutine, unlocks, and returns the
//!   next one to run. After the unlock it must not touch the goroutine, which may be running elsewhere.
//! - A goroutine is owned by one party at a time: its M, a run queue, or what it waits on. Each
//!   hand-over synchronises, so its fields are plain cells.
//! - Only an M that holds a P touches the heap, channels, timers or wait queues. While only one can
//!   (`solo`), their locks and the run queue need no atomic instruction.
//! - A P is held, idle, or *away*: its M has promised to keep off the heap. The world is stopped
//!   when no P is held but the stopper's.
//! - `&'static` means "as long as the instance". Gs, Ps and Ms are never freed before it.
//!
//! Lock order: channels by address or one wait queue, then a P's timers, then the idle lists, then
//! the global queue.

mod absence;
mod bell;
mod crew;
mod goroutine;
mod grain;
pub mod host;
mod idle;
pub(crate) mod interrupt;
mod leaks;
pub(crate) mod lock;
mod machine;
mod pool;
mod processor;
mod run_queue;
mod schedule;
mod seam;
mod search;
pub(crate) mod simulation;
mod solo;
mod spawn;
pub(crate) mod supervisor;
mod syscall;
mod sysmon;
pub(crate) mod waiter;
mod world;

/// What the model-checked modules build on. Their tests put loom's versions here.
mod sync {
    pub use std::sync::{Arc, Condvar, Mutex, MutexGuard, atomic};
}

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

pub(crate) use goroutine::{Chore, Status};
pub use goroutine::{Goroutine, Switch, WaitReason};
pub(crate) use machine::{G0_STACK, Machine};
pub(crate) use processor::Processor;
pub(crate) use seam::{NEVER, Seam, timespec};
pub use spawn::newproc;
pub(crate) use spawn::{discard, goexit};
pub use world::World;

use crate::netpoll::Netpoll;

/// `GOMAXPROCS` may be set higher, but makes no more Ps than this.
const MAX_PROCS: usize = 256;

/// The state that an instance's Ms share: Go's `sched`.
pub(crate) struct Scheduler {
    /// Each is made when an M first takes it.
    processors: [OnceLock<Box<Processor>>; MAX_PROCS],
    /// How many Ps are in service: one until there is a second goroutine.
    procs: AtomicUsize,
    /// `GOMAXPROCS`, or zero until someone asks.
    wanted_procs: AtomicUsize,
    global: GlobalQueue,
    idle: idle::Idle,
    stops: world::Stops,
    loan: solo::Loan,
    sysmon: sysmon::Sysmon,
    crew: crew::Crew,
    pool: pool::Pool,
    last_id: AtomicU64,
    pub wait_table: waiter::WaitTable,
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
            idle: idle::Idle::new(),
            stops: world::Stops::default(),
            loan: solo::Loan::default(),
            sysmon: sysmon::Sysmon::default(),
            crew: crew::Crew::default(),
            pool: pool::Pool::default(),
            last_id: AtomicU64::new(0),
            wait_table: waiter::WaitTable::default(),
            netpoll: Netpoll::default(),
        }
    }

    fn procs(&self) -> usize {
        self.procs.load(Ordering::Relaxed)
    }

    /// The Ps in service that have ever been held.
    fn processors(&self) -> impl Iterator<Item = &Processor> {
        self.processors[..self.procs()].iter().filter_map(|slot| slot.get().map(Box::as_ref))
    }

    /// Those that a smaller `GOMAXPROCS` has retired too.
    fn all_processors(&self) -> impl Iterator<Item = &Processor> {
        self.processors.iter().filter_map(|slot| slot.get().map(Box::as_ref))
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
        let counts = self.all_processors().map(|p| p.live.load(Ordering::Relaxed));
        counts.sum::<isize>().max(1) as usize
    }

    /// What the goroutines take, less the stack that they have grown.
    pub fn goroutine_bytes(&self) -> usize {
        self.goroutine_count() * pool::BLOCK_SIZE
    }

    /// Has every thread of the instance leave it as soon as it can.
    pub fn shut_down(&self) {
        self.stops.end();
        self.preempt_all();
        self.idle.dismiss_all();
        self.sysmon.wake();
        self.crew.dismiss();
    }

    fn preempt_all(&self) {
        self.processors().filter_map(Processor::current).for_each(Goroutine::poison);
    }
}

/// Runnable goroutines that belong to no P. It is not linked through them, so that moving a batch
/// touches none.
#[derive(Default)]
#[repr(align(64))]
struct GlobalQueue {
    len: AtomicUsize,
    queue: Mutex<VecDeque<&'static Goroutine>>,
}

impl GlobalQueue {
    fn is_empty(&self) -> bool {
        self.len.load(Ordering::Relaxed) == 0
    }

    fn with<T>(&self, change: impl FnOnce(&mut VecDeque<&'static Goroutine>) -> T) -> T {
        let mut queue = self.queue.lock().unwrap();
        let result = change(&mut queue);
        self.len.store(queue.len(), Ordering::Relaxed);
        result
    }

    fn globrunqput(&self, g: &'static Goroutine) {
        self.with(|queue| queue.push_back(g));
    }
}
