//! The end of a run that looks for leaks.
//!
//! When main returns, its G *lingers*: it sleeps while the others run on, and then has the world
//! stopped and searched for goroutines that can never wake. In Go the program would be over by then,
//! so what they print is dropped, and a panic or an `os.Exit` only brings the search forward.

use std::sync::atomic::Ordering::Relaxed;

use super::simulation::Ending;
use super::{Goroutine, Machine, Status, Switch, WaitReason};
use crate::arch::{self, Context};
use crate::trace::What;
use crate::{Instance, traceback};

/// How long the others get, in nanoseconds of real time or of a seeded run's.
const REAL_GRACE: i64 = 200_000_000;
const VIRTUAL_GRACE: i64 = 300_000_000_000;
/// Between looks at whether they are still busy.
const NAP: i64 = 1_000_000;
const STATUS: i32 = 1;

impl Instance {
    pub(crate) fn is_lingering(&self) -> bool {
        self.lingers_until.load(Relaxed) != 0
    }

    /// Whether this is main's G, and main has returned.
    pub(crate) fn is_ghost(&self, g: &Goroutine) -> bool {
        g.is_main() && self.is_lingering()
    }

    pub(crate) fn living(&self) -> impl Iterator<Item = &'static Goroutine> {
        self.scheduler.goroutines().filter(|g| !self.is_ghost(g))
    }
}

impl Goroutine {
    /// Where main's G goes when main returns, and again after each nap.
    pub(super) fn linger(&self) -> Switch {
        let (m, instance) = (self.machine(), self.instance());
        let (scheduler, simulation) = (m.scheduler(), instance.simulation());
        if !instance.is_lingering() {
            m.trace(self, || What::Exit);
            let grace = if simulation.is_some() { VIRTUAL_GRACE } else { REAL_GRACE };
            instance.lingers_until.store(self.now().saturating_add(grace), Relaxed);
            simulation.inspect(|simulation| simulation.linger());
        }
        let end = instance.lingers_until.load(Relaxed);
        let is_busy = |g: &Goroutine| g.status() != Status::Waiting;
        let goes_on = self.now() < end
            && self.stop_the_world(|_| {
                scheduler.next_timer() <= end || instance.living().any(is_busy)
            });
        if !goes_on {
            m.conclude_if_lingering(Some(self));
        }
        self.return_to_goexit();
        self.sleep_until(if simulation.is_some() { end } else { instance.seam.after(NAP) })
    }

    /// Has `goexit` called again when the goroutine, whose function has returned, next runs.
    pub(super) fn return_to_goexit(&self) {
        let again = Context::gostartcall(arch::no_code as *const () as usize, 0);
        // SAFETY: it has no frames.
        unsafe { self.set_context(self.stack.current.get().top(), again) };
    }
}

impl Machine {
    /// Ends the run with its verdict, if main has returned. `g` is the goroutine that the M is in a
    /// native for.
    pub(crate) fn conclude_if_lingering(&self, g: Option<&Goroutine>) {
        if self.instance.is_lingering() {
            self.stop_the_world(g, |world| self.finish_with(world.stuck()));
            self.leave();
        }
    }

    /// Main may wait for ever while others keep the program from a deadlock. An empty `select` means to.
    pub(super) fn fail_if_main_is_stuck(&self) {
        if !self.instance.options.leaks || self.instance.is_lingering() {
            return;
        }
        let is_main = |g: &&Goroutine| g.is_main() && g.reason.get() != WaitReason::SelectNoCases;
        let stuck = self.stop_the_world(None, |world| world.stuck());
        if stuck.iter().any(is_main) {
            self.finish_with(stuck);
            self.leave();
        }
    }

    fn finish_with(&self, mut leaked: Vec<&'static Goroutine>) {
        if leaked.is_empty() {
            return self.instance.finish(0, b"");
        }
        self.instance.simulation().inspect(|simulation| simulation.ending.set(Ending::Leak));
        leaked.sort_by_key(|g| g.id.get());
        let noun = if leaked.len() == 1 { "goroutine" } else { "goroutines" };
        let report =
            format!("leak: {} {noun} can never wake\n{}", leaked.len(), traceback::some(&leaked));
        self.instance.finish(STATUS, report.as_bytes());
    }
}
