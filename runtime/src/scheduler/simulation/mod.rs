//! Seeded runs: one M plays every P, and a seed stands in for the clock, chance and the kernel.
//!
//! Goroutines, queues, channels and timers are the real ones. What changes is that generated code
//! reports each *step* (see [`points`]), and that at each step, and whenever a goroutine stops, the
//! seed says who goes on: in a [`calm`] way, or in a [`hostile`] one.
//!
//! Real threads with a recorded order would keep the parallelism, but the recording would have to
//! cover every access to memory. On one thread, the seed is the whole record.
//!
//! # Invariants
//!
//! - A schedule is a function of the seed and the steps. The search that finds a seed and the run
//!   that repeats it inline differently, so they differ in function entries, in when they collect and
//!   in every address. None of those may roll the dice, move the clock or switch goroutines. Where
//!   the library's own code depends on them, it [`hush`]es.
//! - The bound on steps only cuts a run short.
//! - No P is ever idle or away as far as the rest of the scheduler can tell, so it starts no thread,
//!   and the world is stopped whenever the M is on g0.

mod actor;
mod adversary;
mod calm;
mod clock;
mod hostile;
pub(crate) mod hush;
mod line;
mod outside;
pub mod points;
pub(super) mod processors;
pub(crate) mod record;
pub(crate) mod seed;

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use actor::Actor;
use calm::Calm;
pub(crate) use clock::VirtualClock;
use hostile::Hostile;
pub use outside::Contact;
use outside::Outside;
pub use outside::{Effects, Surroundings};
pub use record::Fault;
use record::Record;
use seed::Seed;

use super::dice::Dice;
use super::{Goroutine, Machine, NEVER, Status, Switch, interrupt, leaks};
use crate::trace::{Place, What};
use crate::{Instance, traceback};

/// What `runtime.NumCPU` says, on any machine.
pub(crate) const CPUS: usize = 4;
/// How many turns of a loop count as one step towards the bound.
const TURNS_PER_STEP: u64 = 64;
/// How many steps the other goroutines get after main has returned.
const LINGERING_STEPS: u64 = 20_000;
/// When a run that looks for leaks first asks whether main itself is stuck. The wait then doubles.
const FIRST_CHECKUP: u64 = 1 << 14;
const STEPS_PER_NETPOLL: u64 = 64;

/// What makes a run a seeded one. Its program must have been compiled for that.
#[derive(Clone)]
pub struct Replay {
    pub seed: Seed,
    pub max_steps: u64,
    /// A test must come to an end, and expects no stranger to connect.
    pub is_test: bool,
    pub surroundings: Arc<Surroundings>,
}

impl Replay {
    /// A run by itself, without a bound.
    pub fn new(seed: impl Into<Seed>) -> Replay {
        Replay {
            seed: seed.into(),
            max_steps: u64::MAX,
            is_test: false,
            surroundings: Arc::default(),
        }
    }
}

enum Strategy {
    Calm(Calm),
    Hostile(RefCell<Hostile>),
}

/// Only the instance's one M uses it.
pub(crate) struct Simulation {
    /// Shared with the instance, which reads it.
    pub clock: Rc<VirtualClock>,
    /// The strategy's, which a plan does not roll. All else takes [`Simulation::chance`].
    pub(super) dice: Dice,
    /// The collections that the program has asked for. It is not told of the others.
    pub collections: Cell<u64>,
    pub is_test: bool,
    strategy: Strategy,
    record: RefCell<Record>,
    /// Whether there is a step after each operation as well as before. Only a data race needs those,
    /// and they make every other bug harder to hit.
    steps_after: bool,
    /// Whether it is one run of a search.
    is_bounded: bool,
    main_has_returned: Cell<bool>,
    steps: Cell<u64>,
    max_steps: Cell<u64>,
    next_checkup: Cell<u64>,
    next_netpoll: Cell<u64>,
    outside: Outside,
}

impl Simulation {
    pub fn new(replay: &Replay) -> Simulation {
        let seed = &replay.seed;
        let dice = Dice::seeded(seed.number);
        // The fields roll the dice in this order, which is part of what a seed means.
        Simulation {
            clock: Rc::new(VirtualClock::new(&dice, seed)),
            collections: Cell::new(0),
            is_test: replay.is_test,
            strategy: if seed.is_hostile() {
                Strategy::Hostile(RefCell::new(Hostile::new(seed, &dice)))
            } else {
                Strategy::Calm(Calm::new(&dice))
            },
            record: RefCell::default(),
            steps_after: dice.one_in(2),
            is_bounded: replay.max_steps != u64::MAX,
            main_has_returned: Cell::new(false),
            steps: Cell::new(0),
            max_steps: Cell::new(replay.max_steps),
            next_checkup: Cell::new(FIRST_CHECKUP),
            next_netpoll: Cell::new(0),
            outside: Outside::new(replay.surroundings.clone()),
            dice,
        }
    }

    /// [`Machine::schedule`], for a P whose goroutine has parked, yielded or ended.
    #[inline(never)]
    pub(super) fn schedule(&self, m: &Machine) -> Switch {
        let p = m.processor();
        let stopped = p.current();
        if let Some(g) = stopped {
            p.set_current(None);
            match g.status() {
                Status::Runnable => g.actor().has_yielded = true,
                _ => self.clock.note_progress(),
            }
        }
        self.step(m, stopped, 0)
    }

    /// A goroutine's loops have used up its fuel.
    pub(super) fn refuel(&self, g: &Goroutine) -> Switch {
        if g.actor().hush.skips_step() {
            g.fuel.set(i16::MAX);
            return g.resume();
        }
        let turns = self.draw_fuel(g.machine());
        g.fuel.set(turns);
        interrupt::save_registers(g);
        self.step(g.machine(), Some(g.handle()), turns as u64)
    }

    pub(crate) fn is_hostile(&self) -> bool {
        matches!(self.strategy, Strategy::Hostile(_))
    }

    /// Any amount can come up, zero too, so that a goroutine can be stopped at each of its polls.
    fn draw_fuel(&self, m: &Machine) -> i16 {
        let dice = self.chance(m);
        dice.below(1 << dice.below(16)) as i16
    }

    /// The dice for all but the choice of who goes on.
    fn chance<'a>(&'a self, m: &'a Machine) -> &'a Dice {
        if self.is_hostile() { &m.processor().dice } else { &self.dice }
    }

    /// A goroutine is at an operation.
    fn operate(&self, g: &Goroutine) -> Switch {
        if g.actor().hush.skips_step() {
            return g.resume();
        }
        if let Strategy::Hostile(hostile) = &self.strategy {
            hostile.borrow_mut().note_operation(g);
        }
        self.step(g.machine(), Some(g.handle()), 0)
    }

    /// The first time that main's function returns, the others may still go first.
    pub(super) fn last_step(&self, main: &Goroutine) -> Option<Switch> {
        if self.main_has_returned.replace(true) {
            return None;
        }
        main.return_to_goexit();
        Some(self.step(main.machine(), Some(main.handle()), 0))
    }

    /// Counts one step of `stepper`'s and some `turns` of loops, and picks who goes on.
    fn step(&self, m: &Machine, stepper: Option<&'static Goroutine>, turns: u64) -> Switch {
        let paused = m.processor().current();
        // Nobody is the cause of what the timers and the poller wake.
        m.runner.set(0);

        let steps = 1 + turns / TURNS_PER_STEP;
        self.count(m, steps);
        self.clock.tick(turns);
        if let Strategy::Hostile(hostile) = &self.strategy {
            hostile.borrow_mut().begin_step(self, m, stepper, steps);
        }

        let next = loop {
            m.safepoint(None);
            for p in m.scheduler().processors() {
                m.run_timers(p);
            }
            let picked = match &self.strategy {
                Strategy::Calm(calm) => calm.pick(m, &self.dice),
                Strategy::Hostile(hostile) => hostile.borrow_mut().pick(self, m),
            };
            match picked {
                Some(next) => break next,
                None => self.idle(m),
            }
        };
        self.note_turn(next);

        if next.status() == Status::Runnable {
            next.change_status(Status::Runnable, Status::Running);
            return m.execute(next);
        }

        // It has been running all along, on a P that was waiting for its turn.
        if !paused.is_some_and(|paused| ptr::eq(paused, next)) {
            m.trace(next, || What::Step { place: Place::of(next) });
        }
        m.runner.set(next.id.get());
        m.gogo(next)
    }

    /// Counts steps, and does what is due after so many.
    fn count(&self, m: &Machine, steps: u64) {
        let steps = self.steps.get() + steps;
        self.steps.set(steps);
        if steps >= self.max_steps.get() {
            self.give_up(m);
        }
        if steps >= self.next_checkup.get() {
            self.next_checkup.set(2 * steps);
            leaks::fail_if_main_is_stuck(m);
        }
        if steps >= self.next_netpoll.get() {
            self.next_netpoll.set(steps + STEPS_PER_NETPOLL);
            m.netpoll();
        }
    }

    /// Nothing can run, so time passes until something can.
    fn idle(&self, m: &Machine) {
        let deadline = m.scheduler().next_timer();
        if m.netpoll() || self.await_outside(m, deadline) {
            return;
        }
        if deadline == NEVER {
            fail_with_deadlock(m);
        }
        self.clock.sleep_until(self.chance(m), deadline);
    }

    fn give_up(&self, m: &Machine) -> ! {
        leaks::conclude_if_lingering(m, None);
        self.record.borrow_mut().is_cut = true;
        m.instance.finish(0, b"");
        m.leave()
    }

    /// Main has returned, and the others run on.
    pub(super) fn linger(&self) {
        self.max_steps.set(self.steps.get() + LINGERING_STEPS);
    }
}

fn fail_with_deadlock(m: &Machine) -> ! {
    m.instance.note_fault(Fault::Deadlock, &m.instance.scheduler.goroutines_by_id());
    m.instance.finish(2, traceback::deadlock(m.instance).as_bytes());
    m.leave()
}

impl Instance {
    #[inline]
    pub(crate) fn simulation(&self) -> Option<&Simulation> {
        self.simulation.as_deref()
    }
}
