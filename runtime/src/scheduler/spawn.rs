//! The start and the end of a goroutine.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::host::Outcome;
use super::pool::BATCH;
use super::{Goroutine, Machine, Status, Switch, WaitReason};
use crate::arch::Context;
use crate::stack::STACK_LIMIT;
use crate::trace::{Place, What};
use crate::value::Pointer;
use crate::{natives, signal};

const MAIN_ID: u64 = 1;
/// A P takes this many ids at a time.
const ID_BATCH: u64 = 16;
/// Untouched pages cost nothing, and most programs then never cross a segment on main.
const MAIN_FRAMES: usize = 512 << 10;

natives! {
    /// The `go` statement.
    fn newproc(g: &Goroutine, funcval: Pointer) {
        if funcval.0.is_null() {
            g.fatal("go of nil func value");
        }
        let m = g.machine();
        m.start(m.newproc1(funcval, g.id.get(), g.context().frame.return_address));
    }
}

/// Where a goroutine's function returns to.
pub extern "C" fn goexit(g: &Goroutine) -> Switch {
    let ends_program = g.is_main() && g.instance().hosting.get().is_none();
    if ends_program { g.exit_main() } else { g.goexit0() }
}

/// Where a goroutine ends that has failed or been abandoned, in an instance that goes on.
pub extern "C" fn discard(g: &Goroutine) -> Switch {
    g.divert.set(0);
    let m = g.gdestroy();
    signal::end_break();
    m.schedule()
}

impl Machine {
    /// Makes a goroutine that will call a non-nil `func()`.
    #[inline]
    fn newproc1(&self, funcval: Pointer, parent: u64, gopc: usize) -> &'static Goroutine {
        // SAFETY: a funcval begins with its code address.
        let code = unsafe { funcval.0.cast::<usize>().read() };
        self.prepare(self.gfget(), code, funcval.0 as usize, parent, gopc)
    }

    /// The same, but it starts when it is woken.
    pub fn new_parked(&self, funcval: Pointer, parent: u64, gopc: usize) -> &'static Goroutine {
        let g = self.newproc1(funcval, parent, gopc);
        g.reason.set(WaitReason::Coroutine);
        g.waiter.forget();
        g.casgstatus(Status::Runnable, Status::Waiting);
        g
    }

    /// Queues a new goroutine, to run next.
    #[inline]
    fn start(&self, g: &'static Goroutine) {
        self.expect_company();
        self.runqput(g, true);
        self.offer_work();
    }

    pub(super) fn start_function(&self, code: usize) {
        self.start(self.prepare(self.gfget(), code, 0, 0, 0));
    }

    pub(super) fn start_main(&self, entry: usize) -> &'static Goroutine {
        let g = self.gfget();
        if let Ok(segment) = g.stack.reserve(MAIN_FRAMES, STACK_LIMIT) {
            g.stack.current.set(segment);
        }
        self.runqput(self.prepare(g, entry, 0, 0, 0), true);
        g
    }

    #[inline]
    fn prepare(
        &self,
        g: &'static Goroutine,
        code: usize,
        funcval: usize,
        parent: u64,
        gopc: usize,
    ) -> &'static Goroutine {
        let p = self.processor();
        if p.last_id.get().is_multiple_of(ID_BATCH) {
            p.last_id.set(self.scheduler().last_id.fetch_add(ID_BATCH, Relaxed));
        }
        p.last_id.set(p.last_id.get() + 1);
        p.count_goroutines(1);
        g.id.set(p.last_id.get());
        g.parent.set(parent);
        g.gopc.set(gopc);
        g.startpc.set(code);
        // SAFETY: the stack is empty.
        unsafe { g.set_context(g.stack.current.get().top(), Context::gostartcall(code, funcval)) };
        let unused = if g.status() == Status::Idle { Status::Idle } else { Status::Dead };
        g.casgstatus(unused, Status::Runnable);
        self.trace(g, move || {
            let place =
                p.current().filter(|_| g.gopc.get() != 0).map(Place::of).unwrap_or_default();
            What::Create { parent: g.parent.get(), start: Place::start(g), place }
        });
        g
    }

    #[inline]
    fn gfget(&self) -> &'static Goroutine {
        let mut free = self.processor().free.borrow_mut();
        if free.is_empty() {
            self.scheduler().pool.withdraw(self.instance, &mut free);
        }
        free.pop().unwrap_or_else(|| {
            self.instance.abort("runtime: out of memory");
            self.leave()
        })
    }

    #[inline]
    fn gfput(&self, g: &'static Goroutine) {
        let mut free = self.processor().free.borrow_mut();
        if free.len() == 2 * BATCH {
            self.scheduler().pool.deposit(free.drain(..BATCH));
        }
        free.push(g);
    }
}

impl Goroutine {
    #[inline]
    pub(crate) fn is_main(&self) -> bool {
        self.id.get() == MAIN_ID
    }

    /// Ends the program with success, as if main had returned, so that leaks are looked for.
    pub(crate) fn return_from_main(&self) -> Switch {
        if !self.is_main() {
            return self.exit(0);
        }
        self.stack.reset();
        self.reset_guard();
        self.defer.set(ptr::null_mut());
        self.return_to_goexit();
        self.resume()
    }

    #[cold]
    fn exit_main(&self) -> Switch {
        let instance = self.instance();
        match instance.simulation().and_then(|simulation| simulation.last_step(self)) {
            Some(next) => next,
            None if instance.options.leaks => self.linger(),
            None => {
                self.machine().trace(self, || What::Exit);
                self.exit(0)
            }
        }
    }

    /// Ends the goroutine, and picks another.
    #[inline]
    pub(crate) fn goexit0(&self) -> Switch {
        self.gdestroy().schedule()
    }

    /// Makes a parked goroutine that `coroswitch` can start.
    pub fn newcoro(&self, funcval: Pointer) -> &'static Goroutine {
        self.machine().new_parked(funcval, self.id.get(), self.context().frame.return_address)
    }

    /// Ends the goroutine, and runs the coroutine `to` in its place.
    pub fn coroexit(&self, to: &'static Goroutine) -> Switch {
        Goroutine::hand_over(self.gdestroy(), to)
    }

    #[inline]
    fn gdestroy(&self) -> &'static Machine {
        let m = self.machine();
        self.casgstatus(Status::Running, Status::Dead);
        m.trace(self, || What::Exit);
        self.stack.reset();
        self.defer.set(ptr::null_mut());
        if let Some(mut rare) = self.rare_if_any() {
            rare.panics = Default::default();
            if std::mem::take(&mut rare.is_call) {
                m.instance.hosting.get().inspect(|host| host.settle(self, Outcome::Returned));
            }
        }
        m.processor().count_goroutines(-1);
        m.gfput(self.handle());
        m
    }
}
