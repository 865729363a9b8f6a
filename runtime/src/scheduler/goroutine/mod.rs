//! G: a goroutine. It is a stack, the registers saved on top of that, and a status.
//!
//! Generated code keeps the running goroutine in a register, and every native receives it. So it is
//! also a native's handle on the rest of the runtime: to borrow it is to hold a P. The library sees
//! only the public methods. They come in these groups:
//!
//! | File | Methods |
//! |---|---|
//! | this one | Its own fields, its bubble and clock, and requests to preempt it. |
//! | `spawn` | Its start and end: `newproc`, `goexit`. |
//! | `park` | Blocking and yielding: `gopark`, `gosched`, `coroswitch`. |
//! | `syscall` | Leaving its P for a system call or a long computation. `running` has the safe way to that. |
//! | `pause` | Letting others run in the middle of a long native. |
//! | `services` | What it asks of the instance: time, output, itabs, exit, a stopped world. |
//! | `heap::caches`, `heap::values` | Allocation. |
//! | `panic` | Failure: `raise`, `fatal`. |
//! | `timer` | `sleep`, `sleep_until`. |
//! | `netpoll` | `open_signal_events`. |
//! | `race` | Its accesses and edges, for the race detector. |
//!
//! The last five rows are outside this folder, beside the private state that they work on.
//!
//! `interrupt` has what happens to it unasked, `roots` what it keeps alive, and `pool` where its memory
//! comes from.

pub(crate) mod interrupt;
mod park;
mod pause;
pub(super) mod pool;
pub(super) mod roots;
mod running;
mod services;
pub(super) mod spawn;
mod status;
mod syscall;

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub use running::{LONG_WORK, Running};
pub use services::Streams;
pub use status::WaitReason;
pub(crate) use status::{OnResume, Status};
pub(crate) use syscall::Excursion;

use super::bubble::Bubble;
use super::processor::idle::Sleeper;
use super::simulation::Actor;
use super::wait::Waiter;
use super::{Clock, Machine, Processor, Solo};
use crate::Instance;
use crate::abi::Defer;
use crate::arch::{Context, Registers};
use crate::bind::ARGUMENT_REGISTERS;
use crate::heap::Caches;
use crate::panic::Panics;
use crate::race::Witness;
use crate::stack::{Segment, Stack};

/// Any thread may write `guard` and `preempt`, and a waker `selected`. All else is written by its
/// owner (see `Status`), or while the world is stopped.
///
/// The fields up to `machine` are those that generated code and a switch use most, and fill one
/// cache line.
#[repr(C)]
pub struct Goroutine {
    /// Every prologue compares its frame with this address. See [`Goroutine::request_preemption`].
    pub(crate) guard: AtomicUsize,
    /// Every loop polls it.
    pub(crate) preempt: AtomicBool,
    /// A copy of its P's flag, for generated code. Rust asks [`Goroutine::solo`].
    pub(crate) runs_solo: Cell<bool>,
    status: Cell<Status>,
    /// Meaningful while it is `Waiting`.
    pub(crate) reason: Cell<WaitReason>,
    pub(crate) on_resume: Cell<OnResume>,
    /// Set by the one party that may end its `select`.
    pub(crate) selected: AtomicBool,
    /// See [`crate::abi::G_FUEL`].
    pub(crate) fuel: Cell<i16>,
    /// Its P's allocation caches.
    pub(crate) caches: Cell<*mut Caches>,
    /// What its `mcall` returns when it resumes. While it is parked, its waker writes it.
    pub(crate) result: Cell<[usize; 2]>,
    /// Its saved registers, on top of its frames.
    pub(crate) sp: Cell<*mut Context>,
    /// If not zero, code that it calls as soon as it resumes.
    pub(crate) divert: Cell<usize>,
    /// The M that runs it, or last did.
    pub(crate) machine: Cell<*const Machine>,

    pub(crate) stack: Stack,
    /// The instance's package-level variables.
    pub(crate) globals: *mut u8,
    /// Its newest pending deferred call.
    pub(crate) defer: Cell<*mut Defer>,
    /// Its place in the queue of a channel or a lock.
    pub(crate) waiter: Waiter,
    /// The cases of the `select` that it waits in.
    pub(crate) cases: Cell<*const [Waiter]>,
    instance: &'static Instance,
    pub(crate) id: Cell<u64>,
    /// The id of the goroutine that started it, or zero if the runtime did.
    pub(crate) parent: Cell<u64>,
    /// The return address of its `go` statement.
    pub(crate) gopc: Cell<usize>,
    /// The code that it started at.
    pub(crate) startpc: Cell<usize>,
    rare: OnceCell<Box<RefCell<Rare>>>,
    pub(crate) witness: Witness,
}

// SAFETY: the cells are used by one owner at a time, and each hand-over synchronises: through a run
// queue's atomics, or the lock of what it waits on.
unsafe impl Sync for Goroutine {}

/// What most goroutines never need, kept apart so that the G stays small.
#[derive(Default)]
pub(crate) struct Rare {
    pub panics: Panics,
    /// Its part in a seeded run.
    pub actor: Actor,
    /// See [`OnResume::RestoreRegisters`].
    pub registers: Registers,
    /// Where its M waits. See [`OnResume::HandOverProcessor`].
    pub(super) sleeper: Option<Arc<Sleeper>>,
    /// What its native keeps alive during a [`Goroutine::pause`].
    pub(super) held: Vec<usize>,
    /// The same, for as long as it is locked to that M.
    pub(super) locked_to: Option<Arc<Sleeper>>,
    pub bubble: Option<&'static Bubble>,
    /// See `debug.SetPanicOnFault`.
    pub panics_on_fault: bool,
    /// Whether a host started it, and may be waiting for its end.
    pub(super) is_call: bool,
}

/// The goroutine that an `mcall` resumes. A native switches goroutines by returning one of these:
/// the stub that called it then loads that goroutine's registers.
#[must_use]
#[repr(transparent)]
pub struct Switch(*const Goroutine);

impl Goroutine {
    /// # Safety
    /// As for [`Stack::new`].
    unsafe fn new(instance: &'static Instance, first: &'static Segment) -> Goroutine {
        Goroutine {
            guard: AtomicUsize::new(first.guard),
            preempt: AtomicBool::new(false),
            runs_solo: Cell::new(false),
            status: Cell::new(Status::Idle),
            reason: Cell::new(WaitReason::Sleep),
            on_resume: Cell::new(OnResume::Nothing),
            selected: AtomicBool::new(false),
            fuel: Cell::new(0),
            caches: Cell::default(),
            result: Cell::default(),
            sp: Cell::default(),
            divert: Cell::new(0),
            machine: Cell::default(),
            // SAFETY: the segment is new, and no other goroutine has it.
            stack: unsafe { Stack::new(first) },
            globals: instance.globals(),
            defer: Cell::default(),
            waiter: Waiter::default(),
            cases: Cell::new(&[]),
            instance,
            id: Cell::new(0),
            parent: Cell::new(0),
            gopc: Cell::new(0),
            startpc: Cell::new(0),
            rare: OnceCell::new(),
            witness: Witness::default(),
        }
    }

    #[inline]
    pub(crate) fn instance(&self) -> &'static Instance {
        self.instance
    }

    /// Goes back to this goroutine from a switching native.
    #[inline]
    pub fn resume(&self) -> Switch {
        Switch(self)
    }

    /// The same, with results.
    #[inline]
    pub fn resume_with(&self, result: [usize; 2]) -> Switch {
        self.result.set(result);
        self.resume()
    }

    /// The reference that a queue keeps.
    #[inline]
    pub(crate) fn handle(&self) -> &'static Goroutine {
        // SAFETY: only the pool makes goroutines, and it keeps each in place until the instance goes.
        unsafe { &*ptr::from_ref(self) }
    }

    /// The M that runs it, or last did.
    #[inline]
    pub(crate) fn machine(&self) -> &'static Machine {
        debug_assert!(!self.machine.get().is_null(), "the goroutine has never run");
        // SAFETY: `gogo` set it before the goroutine first ran, and an instance keeps its Ms.
        unsafe { &*self.machine.get() }
    }

    /// Whether no other M can touch what goroutines share. For a goroutine in its own native.
    #[inline(always)]
    pub(crate) fn solo(&self) -> Option<Solo> {
        // SAFETY: `attach` copies the P's flag whenever the goroutine comes to a P or that changes.
        unsafe { Solo::assume_if(self.runs_solo.get()) }
    }

    /// Its saved registers. Only a goroutine that is in generated code has none.
    #[inline]
    pub(crate) fn context(&self) -> &Context {
        // SAFETY: Rust meets a goroutine only in its own native, parked, or with the world stopped,
        // and each of those begins with a stub that pushes a context and stores `sp`.
        unsafe { &*self.sp.get() }
    }

    /// Has it resume from `context`, with its frames ending at `sp` in the current segment.
    ///
    /// # Safety
    /// Nothing below `sp` is in use, and `sp` is above the guard.
    #[inline]
    pub(crate) unsafe fn set_context(&self, sp: usize, context: Context) {
        // SAFETY: the bytes below `sp` are free, and even at the guard the segment's slack has room
        // for a context.
        unsafe {
            self.sp.set((sp as *mut Context).sub(1));
            self.sp.get().write(context);
        }
    }

    #[inline]
    pub(crate) fn status(&self) -> Status {
        self.status.get()
    }

    /// Where Go's `casgstatus` needs an atomic exchange, this is a store: only the owner calls it,
    /// and the collector reads a status only while the world is stopped.
    #[inline]
    pub(crate) fn change_status(&self, from: Status, to: Status) {
        assert!(self.status.replace(to) == from, "a goroutine changed hands out of turn");
    }

    pub(crate) fn rare(&self) -> RefMut<'_, Rare> {
        self.rare.get_or_init(Box::default).borrow_mut()
    }

    #[inline]
    pub(crate) fn rare_if_any(&self) -> Option<RefMut<'_, Rare>> {
        self.rare.get().map(|rare| rare.borrow_mut())
    }

    /// Points generated code at a P's state.
    #[inline]
    pub(super) fn attach(&self, p: &Processor) {
        self.caches.set(p.caches.as_ptr());
        self.runs_solo.set(p.solo.is_set());
    }

    /// Asks it to visit the scheduler. A loop sees the flag at its next poll. A function that only
    /// calls has no poll, but no frame fits above this guard, so its next prologue calls `morestack`.
    ///
    /// The goroutine may overwrite the request at the same moment, so whoever depends on it asks again.
    pub(super) fn request_preemption(&self) {
        self.preempt.store(true, Relaxed);
        // Release pairs with `morestack`, which reads the flag after its prologue has read the guard.
        self.guard.store(usize::MAX, Release);
    }

    #[inline]
    pub(super) fn clear_preemption(&self) {
        self.preempt.store(false, Relaxed);
        self.reset_guard();
    }

    #[inline]
    pub(crate) fn reset_guard(&self) {
        self.guard.store(self.stack.guard(), Relaxed);
    }

    /// Keeps a native's arguments alive, should it let the collector run. They are on g0, where
    /// the collector does not look.
    #[inline(always)]
    pub(crate) fn hold_arguments(&self, words: [usize; ARGUMENT_REGISTERS]) {
        self.machine().arguments.set(words);
    }

    #[inline]
    pub(crate) fn bubble(&self) -> Option<&'static Bubble> {
        self.rare_if_any()?.bubble
    }

    /// Has a goroutine that has not run yet join the bubble, if there is one.
    #[inline]
    pub(crate) fn join(&self, bubble: Option<&'static Bubble>) {
        if bubble.is_some() {
            self.rare().bubble = bubble;
        }
    }

    /// The clock that package `time` shows it.
    #[inline]
    pub(crate) fn clock(&self) -> &'static Clock {
        self.bubble().map_or(&self.instance().clock, |bubble| &bubble.clock)
    }
}
