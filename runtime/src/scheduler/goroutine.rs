//! G: a goroutine.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::idle::Sleeper;
use super::simulation::Rank;
use super::waiter::Waiter;
use super::{Machine, Processor};
use crate::abi::Defer;
use crate::arch::{self, Context, Registers};
use crate::bind::ARGUMENT_REGISTERS;
use crate::heap::{Caches, Heap};
use crate::panic::Panics;
use crate::stack::{Segment, Stack};
use crate::{Instance, Program};

/// Other threads write `guard`, `preempt` and `selected`. All else is its owner's.
#[repr(C)]
pub struct Goroutine {
    pub(crate) guard: AtomicUsize,
    pub(crate) preempt: AtomicBool,
    pub(crate) solo: Cell<bool>,
    status: Cell<Status>,
    pub(crate) reason: Cell<WaitReason>,
    pub(crate) chore: Cell<Chore>,
    /// Set by the one party that may end its `select`.
    pub(crate) selected: AtomicBool,
    /// See [`crate::abi::G_FUEL`].
    pub(crate) fuel: Cell<i16>,
    pub(crate) caches: Cell<*mut Caches>,
    pub(crate) result: Cell<[usize; 2]>,
    /// Its saved registers, on top of its frames.
    pub(crate) sp: Cell<*mut Context>,
    /// If not zero, code that it calls as soon as it resumes.
    pub(crate) divert: Cell<usize>,
    pub(crate) machine: Cell<*const Machine>,
    pub(crate) stack: Stack,
    pub(crate) globals: *mut u8,
    pub(crate) defer: Cell<*mut Defer>,
    /// Its place in the queue of a channel or a lock.
    pub(crate) waiter: Waiter,
    /// The cases of the `select` that it waits in.
    pub(crate) cases: Cell<*const [Waiter]>,
    instance: &'static Instance,
    pub(crate) id: Cell<u64>,
    pub(crate) parent: Cell<u64>,
    /// The return address of its `go` statement, and the code that it started at.
    pub(crate) gopc: Cell<usize>,
    pub(crate) startpc: Cell<usize>,
    rare: OnceCell<Box<RefCell<Rare>>>,
}

// SAFETY: the cells are used by one owner at a time, and each hand-over synchronises.
unsafe impl Sync for Goroutine {}

/// What most goroutines never need.
#[derive(Default)]
pub(crate) struct Rare {
    pub panics: Panics,
    pub rank: Rank,
    /// See [`Chore::Registers`].
    pub registers: Registers,
    /// See [`Chore::Bound`].
    pub(super) sleeper: Option<Arc<Sleeper>>,
    /// Whether a host started it, and may be waiting for its end.
    pub(super) is_call: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Idle,
    Runnable,
    Running,
    Syscall,
    Waiting,
    Dead,
}

impl Status {
    pub fn text(self) -> &'static str {
        match self {
            Status::Runnable => "runnable",
            Status::Running => "running",
            Status::Syscall => "syscall",
            Status::Waiting => "waiting",
            Status::Idle | Status::Dead => "dead",
        }
    }
}

/// What `execute` must do before a goroutine can go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chore {
    None,
    /// Take the cases that lost out of their channels' queues.
    Select,
    /// It was preempted: move its registers to the M.
    Registers,
    /// It is in the middle of a native, on an M that lost its P: give that M this one's.
    Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReason {
    Receive,
    ReceiveNil,
    Send,
    SendNil,
    Select,
    SelectNoCases,
    Sleep,
    Mutex,
    ReadLock,
    WriteLock,
    Cond,
    WaitGroup,
    Coroutine,
    Io,
}

impl WaitReason {
    pub fn text(self) -> &'static str {
        match self {
            WaitReason::Receive => "chan receive",
            WaitReason::ReceiveNil => "chan receive (nil chan)",
            WaitReason::Send => "chan send",
            WaitReason::SendNil => "chan send (nil chan)",
            WaitReason::Select => "select",
            WaitReason::SelectNoCases => "select (no cases)",
            WaitReason::Sleep => "sleep",
            WaitReason::Mutex => "sync.Mutex.Lock",
            WaitReason::ReadLock => "sync.RWMutex.RLock",
            WaitReason::WriteLock => "sync.RWMutex.Lock",
            WaitReason::Cond => "sync.Cond.Wait",
            WaitReason::WaitGroup => "sync.WaitGroup.Wait",
            WaitReason::Coroutine => "coroutine",
            WaitReason::Io => "IO wait",
        }
    }
}

/// The goroutine that an `mcall` resumes.
#[must_use]
#[repr(transparent)]
pub struct Switch(*const Goroutine);

impl Goroutine {
    pub fn instance(&self) -> &'static Instance {
        self.instance
    }

    pub fn program(&self) -> &dyn Program {
        self.instance.program()
    }

    pub fn heap(&self) -> &Heap {
        self.instance.heap()
    }

    /// The instance's one `T`, made on first use: library state such as the environment.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        self.instance.state()
    }

    /// Chance, through the seam.
    #[inline]
    pub fn random(&self) -> u64 {
        self.machine().processor().dice.roll()
    }

    /// Monotonic nanoseconds, above zero, through the seam.
    pub fn now(&self) -> i64 {
        self.instance.seam.now()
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

    pub(super) fn new(instance: &'static Instance, first: &'static Segment) -> Goroutine {
        Goroutine {
            guard: AtomicUsize::new(first.guard),
            preempt: AtomicBool::new(false),
            solo: Cell::new(false),
            status: Cell::new(Status::Idle),
            reason: Cell::new(WaitReason::Sleep),
            chore: Cell::new(Chore::None),
            selected: AtomicBool::new(false),
            fuel: Cell::new(0),
            caches: Cell::default(),
            result: Cell::default(),
            sp: Cell::default(),
            divert: Cell::new(0),
            machine: Cell::default(),
            stack: Stack::new(first),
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
        }
    }

    #[inline]
    pub(crate) fn handle(&self) -> &'static Goroutine {
        // SAFETY: goroutines live as long as their instance.
        unsafe { &*ptr::from_ref(self) }
    }

    /// The M that runs it, or last did.
    #[inline]
    pub(crate) fn machine(&self) -> &'static Machine {
        // SAFETY: `execute` set it, and an instance keeps its Ms.
        unsafe { &*self.machine.get() }
    }

    /// Its saved registers. Only a goroutine that is in generated code has none.
    #[inline]
    pub(crate) fn context(&self) -> &Context {
        // SAFETY: Rust meets a goroutine only in its own native, parked, or with the world stopped.
        unsafe { &*self.sp.get() }
    }

    /// Has it resume from `context`, with its frames ending at `sp` in the current segment.
    ///
    /// # Safety
    /// Nothing below `sp` is in use, and `sp` is above the guard.
    #[inline]
    pub(crate) unsafe fn set_context(&self, sp: usize, context: Context) {
        // SAFETY: the caller's promise, and the slack below the guard holds a context.
        unsafe {
            self.sp.set((sp as *mut Context).sub(1));
            self.sp.get().write(context);
        }
    }

    #[inline]
    pub(crate) fn status(&self) -> Status {
        self.status.get()
    }

    /// The only way to change status.
    #[inline]
    pub(crate) fn casgstatus(&self, from: Status, to: Status) {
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
        self.solo.set(p.solo.get());
    }

    /// Asks it to visit the scheduler at its next poll or prologue. The goroutine may overwrite
    /// the request at the same moment, so whoever depends on it asks again.
    pub(super) fn poison(&self) {
        self.preempt.store(true, Ordering::Relaxed);
        self.guard.store(usize::MAX, Ordering::Release);
    }

    #[inline]
    pub(super) fn unpoison(&self) {
        self.preempt.store(false, Ordering::Relaxed);
        self.reset_guard();
    }

    #[inline]
    pub(crate) fn reset_guard(&self) {
        self.guard.store(self.stack.guard(), Ordering::Relaxed);
    }

    /// Keeps a native's arguments alive, should it let the collector run.
    #[inline(always)]
    pub(crate) fn hold_arguments(&self, words: [usize; ARGUMENT_REGISTERS]) {
        self.machine().arguments.set(words);
    }

    /// Shows `visit` all that it keeps alive.
    ///
    /// # Safety
    /// The world is stopped.
    pub(super) unsafe fn scan(&self, mut visit: impl FnMut(&[usize])) {
        let status = self.status();
        if matches!(status, Status::Idle | Status::Dead) {
            return self.stack.trim(true);
        }
        self.stack.trim(false);
        // SAFETY: the caller's promise.
        unsafe { self.stack.scan(self.sp.get() as usize, &mut visit) };
        let [first, second] = self.result.get();
        let [object, element] =
            if status == Status::Waiting { self.waiter.roots() } else { [0; 2] };
        visit(&[self.defer.get() as usize, first, second, object, element]);
        if let Some(rare) = self.rare_if_any() {
            rare.panics.roots().for_each(|word| visit(&[word]));
            if self.chore.get() == Chore::Registers {
                visit(rare.registers.words());
            }
        }
        if matches!(status, Status::Running | Status::Syscall) {
            if self.divert.get() == arch::restore_registers as *const () as usize {
                visit(self.machine().registers.get().words());
            } else {
                visit(&self.machine().arguments.get());
            }
        }
    }
}
