//! The end of a run that looks for leaks.
//!
//! When main returns, its G *lingers*: it sleeps while the others run on, and then has the world
//! stopped and searched for goroutines that can never wake. In Go the program would be over by then,
//! so what they print is dropped, and a panic or an `os.Exit` only brings the search forward.

use std::sync::atomic::Ordering::Relaxed;

use crate::scheduler::simulation::Fault;
use crate::scheduler::{Goroutine, Machine, Status, Switch, WaitReason};
use crate::trace::What;
use crate::{Instance, traceback};

/// How long the others get, in nanoseconds of real time or of a seeded run's.
const REAL_GRACE: i64 = 200_000_000;
const VIRTUAL_GRACE: i64 = 300_000_000_000;
/// Between looks at whether they are still busy.
const NAP: i64 = 1_000_000;
const LEAK_STATUS: i32 = 1;

impl Instance {
    pub(crate) fn is_lingering(&self) -> bool {
        self.lingers_until.load(Relaxed) != 0
    }

    /// Whether this is main's G, and main has returned. To the user that goroutine is gone.
    pub(crate) fn is_lingering_main(&self, g: &Goroutine) -> bool {
        g.is_main() && self.is_lingering()
    }

    pub(crate) fn living(&self) -> impl Iterator<Item = &'static Goroutine> {
        self.scheduler.goroutines().filter(|g| !self.is_lingering_main(g))
    }
}

/// Where main's G goes when main returns, and again after each nap.
pub(in crate::scheduler) fn linger(main: &Goroutine) -> Switch {
    let m = main.machine();
    let instance = main.instance();
    let simulation = instance.simulation();
    if !instance.is_lingering() {
        m.trace(main, || What::Exit);
        let grace = if simulation.is_some() { VIRTUAL_GRACE } else { REAL_GRACE };
        instance.lingers_until.store(main.now().saturating_add(grace), Relaxed);
        if let Some(simulation) = simulation {
            simulation.linger();
        }
    }

    let end = instance.lingers_until.load(Relaxed);
    let is_busy = |g: &Goroutine| g.status() != Status::Waiting;
    let others_go_on = main.now() < end
        && main.stop_the_world(|_| {
            instance.scheduler.next_timer() <= end || instance.living().any(is_busy)
        });
    if !others_go_on {
        conclude_if_lingering(m, Some(main));
    }

    main.return_to_goexit();
    main.sleep_until(if simulation.is_some() { end } else { instance.clock.after(NAP) })
}

/// Ends the run with its verdict, if main has returned. `g` is the goroutine that the M is in a
/// native for.
pub fn conclude_if_lingering(m: &Machine, g: Option<&Goroutine>) {
    if m.instance.is_lingering() {
        m.stop_the_world(g, |world| finish_with(m.instance, Fault::Leak, world.stuck()));
        m.leave();
    }
}

/// Main may wait for ever while others keep the program from a deadlock. That fails a test, or a run
/// that looks for leaks, unless main waits in an empty `select`, which means to.
pub(in crate::scheduler) fn fail_if_main_is_stuck(m: &Machine) {
    let is_test = m.instance.simulation().is_some_and(|simulation| simulation.is_test);
    if !(m.instance.options.leaks || is_test) || m.instance.is_lingering() {
        return;
    }
    let stuck = m.stop_the_world(None, |world| world.stuck());
    if stuck.iter().any(|g| g.is_main() && g.reason.get() != WaitReason::SelectNoCases) {
        finish_with(m.instance, Fault::Deadlock, stuck);
        m.leave();
    }
}

fn finish_with(instance: &Instance, fault: Fault, mut leaked: Vec<&'static Goroutine>) {
    if leaked.is_empty() {
        instance.finish(0, b"");
        return;
    }
    instance.note_fault(fault, &leaked);

    leaked.sort_by_key(|g| g.id.get());
    let noun = if leaked.len() == 1 { "goroutine" } else { "goroutines" };
    let report =
        format!("leak: {} {noun} can never wake\n{}", leaked.len(), traceback::some(&leaked));
    instance.finish(LEAK_STATUS, report.as_bytes());
}
