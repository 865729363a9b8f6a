//! The start and the end of a goroutine: `go f(x)`, from [`newproc`] to [`goexit`].
//!
//! 1. The compiler (`src/lower/stmt/defer.rs`) evaluates `f` and `x`, and packs them in a *funcval*: the
//!    address of a wrapper that calls `f(x)`, and the values. The runtime starts only a `func()`.
//! 2. Generated code calls [`newproc`] with the funcval, on g0.
//! 3. [`gfget`] finds an unused G, and [`prepare`] makes its stack look like that of a goroutine
//!    which was stopped just before `gostart`. So no code is needed to start a goroutine: it is
//!    resumed like any other.
//! 4. [`start`] puts it in the P's `runnext`, and wakes an M if a P is idle. The parent goes on.
//! 5. Some M's `schedule` picks it, and `gogo` pops the context and jumps to `gostart`, which
//!    calls the wrapper. If that has not been compiled, its thunk has that done first.
//! 6. The wrapper returns to `gostart`, which calls [`goexit`] on g0. That frees the G and
//!    schedules another.
//!
//! ```text
//!     after `prepare`                   while `f` runs
//!     +-------------------------+ top   +-----------------------+
//!     | return address: gostart |       | return into gostart   |
//!     | caller's frame: none    |       | the wrapper's frame   |
//!     | funcval, its code       | g.sp  | f's frame             |
//!     |                         |       | ...                   |
//! ```

use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use super::pool::BATCH;
use super::{Goroutine, Status, Switch, WaitReason, park};
use crate::arch::{self, Context};
use crate::scheduler::host::Outcome;
use crate::scheduler::{Machine, Processor, leaks};
use crate::stack::STACK_LIMIT;
use crate::trace::What;
use crate::value::Pointer;
use crate::{EntryPoint, natives, signal};

const MAIN_ID: u64 = 1;
/// A P takes this many ids at a time, so that Ps seldom touch the shared counter.
const ID_BATCH: u64 = 16;
/// Untouched pages cost nothing, and most programs then never cross a segment on main.
const MAIN_FRAMES: usize = 512 << 10;

natives! {
    /// The `go` statement.
    [bounded, wakes]
    fn newproc(g: &Goroutine, funcval: Pointer) {
        if funcval.0.is_null() {
            g.fatal("go of nil func value");
        }
        let m = g.machine();
        let gopc = g.context().frame.return_address;
        // SAFETY: generated code passes a `func()`, and it is not nil.
        let child = unsafe { newproc1(m, funcval, g.id.get(), gopc) };
        g.adopt_child(child);
        start(m, child);
    }
}

/// Makes a runnable goroutine that will call `funcval`.
///
/// # Safety
/// `funcval` is a `func()` of the program's, and not nil.
#[inline(always)]
unsafe fn newproc1(m: &Machine, funcval: Pointer, parent: u64, gopc: usize) -> &'static Goroutine {
    // SAFETY: a funcval begins with its code address.
    let code = unsafe { funcval.0.cast::<usize>().read() };
    prepare(m, gfget(m), code, funcval.0 as usize, parent, gopc)
}

/// Makes a goroutine that will call `funcval` when it is woken.
///
/// # Safety
/// `funcval` is a `func()` of the program's, and not nil.
pub unsafe fn new_parked(
    m: &Machine,
    funcval: Pointer,
    parent: u64,
    gopc: usize,
) -> &'static Goroutine {
    // SAFETY: `funcval` is a `func()` that is not nil, which is all that `newproc1` needs.
    let g = unsafe { newproc1(m, funcval, parent, gopc) };
    g.reason.set(WaitReason::Coroutine);
    g.waiter.clear();
    g.change_status(Status::Runnable, Status::Waiting);
    g
}

/// Starts a goroutine of the runtime's own.
pub fn start_function(m: &Machine, entry: EntryPoint) {
    start(m, prepare(m, gfget(m), entry.code(), 0, 0, 0));
}

/// Starts main, or a host's call. It gets a large stack, and brings in no other thread.
pub fn start_main(m: &Machine, entry: EntryPoint) -> &'static Goroutine {
    let g = gfget(m);
    if let Ok(segment) = g.stack.reserve(MAIN_FRAMES, STACK_LIMIT) {
        g.stack.current.set(segment);
    }
    m.runqput_next(prepare(m, g, entry.code(), 0, 0, 0));
    g
}

/// Queues a new goroutine, to run next.
#[inline(always)]
fn start(m: &Machine, g: &'static Goroutine) {
    m.enable_concurrency();
    m.runqput_next(g);
    m.offer_work();
}

/// Turns an unused G into a runnable goroutine that will call `code(funcval)`.
#[inline(always)]
fn prepare(
    m: &Machine,
    g: &'static Goroutine,
    code: usize,
    funcval: usize,
    parent: u64,
    gopc: usize,
) -> &'static Goroutine {
    let p = m.processor();
    g.id.set(next_id(m, p));
    g.parent.set(parent);
    g.gopc.set(gopc);
    g.startpc.set(code);
    p.count_goroutines(1);
    if m.instance.detector.is_some() {
        g.begin_watching();
    }

    // SAFETY: an unused G has no frames, so all below the top of its segment is free.
    unsafe { g.set_context(g.stack.current.get().top(), Context::gostartcall(code, funcval)) };

    let unused = if g.status() == Status::Idle { Status::Idle } else { Status::Dead };
    g.change_status(unused, Status::Runnable);
    m.trace_creation(g);
    g
}

#[inline]
fn next_id(m: &Machine, p: &Processor) -> u64 {
    let mut last = p.last_id.get();
    if last.is_multiple_of(ID_BATCH) {
        // Relaxed: ids need only be distinct. Those of a trace or a seeded run are read, and so count up.
        if m.traced || m.instance.simulation().is_some() {
            return m.scheduler().last_id.fetch_add(1, Relaxed) + 1;
        }
        last = m.scheduler().last_id.fetch_add(ID_BATCH, Relaxed);
    }
    p.last_id.set(last + 1);
    last + 1
}

/// Takes an unused G from the P's free list, which the pool refills.
#[inline(always)]
fn gfget(m: &Machine) -> &'static Goroutine {
    let mut free = m.processor().free.borrow_mut();
    if free.is_empty() {
        m.scheduler().pool.withdraw(m.instance, &mut free);
    }
    free.pop().unwrap_or_else(|| {
        m.instance.abort("runtime: out of memory");
        m.leave()
    })
}

/// Puts a dead G in the P's free list. A P that ends more goroutines than it starts passes the
/// older half on to the pool, for the Ps that start them.
#[inline]
fn gfput(m: &Machine, g: &'static Goroutine) {
    let mut free = m.processor().free.borrow_mut();
    if free.len() == 2 * BATCH {
        m.scheduler().pool.deposit(m.instance, free.drain(..BATCH));
    }
    free.push(g);
}

/// Where a goroutine's function returns to.
pub extern "C" fn goexit(g: &Goroutine) -> Switch {
    // Under a host, goroutine 1 is only the first call.
    let ends_program = g.is_main() && g.instance.hosting.get().is_none();
    if ends_program { g.exit_main() } else { g.goexit0() }
}

/// Where a goroutine ends that has failed or been abandoned, in an instance that goes on.
pub extern "C" fn discard(g: &Goroutine) -> Switch {
    g.divert.set(0);
    let m = g.gdestroy();
    signal::end_break();
    m.schedule()
}

impl Goroutine {
    #[inline]
    pub(crate) fn is_main(&self) -> bool {
        self.id.get() == MAIN_ID
    }

    /// Gives a goroutine that it has just made what that inherits.
    #[inline]
    fn adopt_child(&self, child: &Goroutine) {
        child.join(self.bubble());
        if self.witness.is_present() {
            self.fork(child);
        }
    }

    /// Ends the goroutine, and picks another.
    #[inline]
    pub(crate) fn goexit0(&self) -> Switch {
        self.gdestroy().schedule()
    }

    /// Frees the G, stack and all, and returns the M that ran it. That is safe in the midst of the
    /// goroutine's own native, because the native's frames are on g0.
    #[inline(always)]
    fn gdestroy(&self) -> &'static Machine {
        let m = self.machine();
        self.change_status(Status::Running, Status::Dead);
        m.trace(self, || What::Exit);
        if self.witness.is_present() {
            self.end_watching();
        }

        // SAFETY: a dead goroutine is never resumed, and `prepare` gives the G a new context.
        unsafe { self.stack.reset() };
        self.defer.set(ptr::null_mut());
        if let Some(mut rare) = self.rare_if_any() {
            rare.panics = Default::default();
            rare.panics_on_fault = false;
            rare.bubble = None;
            if rare.locked_to.take().is_some() {
                m.orphan();
            }
            if mem::take(&mut rare.is_call)
                && let Some(hosting) = m.instance.hosting.get()
            {
                hosting.settle(self, Outcome::Returned);
            }
        }

        m.processor().count_goroutines(-1);
        gfput(m, self.handle());
        m
    }

    /// Main has returned. That ends the program, unless the run has more to find out first.
    #[cold]
    fn exit_main(&self) -> Switch {
        if let Some(simulation) = self.instance.simulation()
            && let Some(next) = simulation.last_step(self)
        {
            return next;
        }
        if self.instance.options.leaks {
            return leaks::linger(self);
        }
        self.machine().trace(self, || What::Exit);
        self.exit(0)
    }

    /// Ends the program with success, as if main had returned, so that leaks are looked for.
    pub fn return_from_main(&self) -> Switch {
        if !self.is_main() {
            return self.exit(0);
        }
        // SAFETY: `return_to_goexit` replaces the context, which was the only way back to its frames.
        unsafe { self.stack.reset() };
        self.reset_guard();
        self.defer.set(ptr::null_mut());
        self.return_to_goexit();
        self.resume()
    }

    /// Forgets the goroutine's frames, and has [`goexit`] called when it next runs.
    pub(in crate::scheduler) fn return_to_goexit(&self) {
        let again = Context::gostartcall(arch::no_code as *const () as usize, 0);
        // SAFETY: the new context is the only way back into the goroutine, and leads to no old frame.
        unsafe { self.set_context(self.stack.current.get().top(), again) };
    }

    /// Makes a parked goroutine that `coroswitch` can start.
    ///
    /// # Safety
    /// `funcval` is a `func()` of the program's, and not nil.
    pub(crate) unsafe fn newcoro(&self, funcval: Pointer) -> &'static Goroutine {
        let gopc = self.context().frame.return_address;
        // SAFETY: `funcval` is a `func()` that is not nil, which is all that `new_parked` needs.
        let coroutine = unsafe { new_parked(self.machine(), funcval, self.id.get(), gopc) };
        self.adopt_child(coroutine);
        coroutine
    }

    /// Ends the goroutine, and runs the coroutine `to` in its place.
    pub(crate) fn coroexit(&self, to: &'static Goroutine) -> Switch {
        park::hand_over(self.gdestroy(), to)
    }
}
