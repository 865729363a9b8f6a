//! The scheduler at one moment, as plain data.

use std::ptr;

use crate::scheduler::{Goroutine, Processor, Status, World};
use crate::traceback;

/// How many of a goroutine's newest frames are kept.
const DEPTH: usize = 16;

pub struct Snapshot {
    /// In order of id.
    pub goroutines: Vec<GoroutineState>,
    /// Those in service, in order of id.
    pub processors: Vec<ProcessorState>,
    /// The ids in the global queue, the next to run first.
    pub global_queue: Vec<u64>,
    /// How many Ms have been started.
    pub machines: usize,
}

/// Its addresses are ready for [`crate::Program::frames`].
pub struct GoroutineState {
    pub id: u64,
    /// `running`, `runnable`, `syscall` or `waiting`.
    pub status: &'static str,
    pub wait_reason: Option<&'static str>,
    /// Newest first. Empty if it has not started.
    pub stack: Vec<usize>,
    /// Its `go` statement, unless the host or the runtime started it.
    pub creator: Option<usize>,
}

#[derive(Default)]
pub struct ProcessorState {
    /// The ids of the M that holds it and of the goroutine that runs there.
    pub running: Option<(usize, u64)>,
    pub schedtick: u32,
    pub runnext: Option<u64>,
    /// The next to run first.
    pub ring: Vec<u64>,
}

impl Snapshot {
    pub(super) fn of(world: &World) -> Snapshot {
        let scheduler = &world.instance.scheduler;
        let processors = scheduler.processors[..scheduler.procs()].iter();
        let state = |p: &Processor| ProcessorState::of(p, world);
        Snapshot {
            goroutines: scheduler.goroutines_by_id().into_iter().map(GoroutineState::of).collect(),
            processors: processors.map(|p| p.get().map(|p| state(p)).unwrap_or_default()).collect(),
            global_queue: scheduler.global.with(|queue| queue.iter().map(|g| g.id.get()).collect()),
            machines: world.instance.machines.lock().unwrap().len(),
        }
    }
}

impl GoroutineState {
    fn of(g: &Goroutine) -> GoroutineState {
        GoroutineState {
            id: g.id.get(),
            status: g.status().text(),
            wait_reason: (g.status() == Status::Waiting).then(|| g.reason.get().text()),
            stack: traceback::return_addresses(g).take(DEPTH).map(|pc| pc - 1).collect(),
            creator: g.gopc.get().checked_sub(1),
        }
    }
}

impl ProcessorState {
    fn of(p: &Processor, world: &World) -> ProcessorState {
        // A P remembers its last goroutine until it has another.
        let is_here = |g: &&Goroutine| {
            matches!(g.status(), Status::Running | Status::Syscall)
                && g.caches.get() == p.caches.as_ptr()
        };
        let machines = world.instance.machines.lock().unwrap();
        let running = p.current().filter(is_here).and_then(|g| {
            Some((machines.iter().position(|m| ptr::eq(&**m, g.machine()))?, g.id.get()))
        });
        ProcessorState {
            running,
            schedtick: p.schedtick.get(),
            runnext: p.queue.peek_next().map(|g| g.id.get()),
            ring: p.queue.entries().map(|g| g.id.get()).collect(),
        }
    }
}
