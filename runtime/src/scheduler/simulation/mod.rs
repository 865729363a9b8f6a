//! Seeded runs: one M plays every P, and a seed stands in for the clock, chance and the kernel.
//!
//! Goroutines, queues, channels and timers are the real ones. What changes is that generated code
//! reports each *step* (see [`points`]), and that at each step, and whenever a goroutine stops, a
//! [`Strategy`] says who goes on.
//!
//! Real threads with a recorded order would keep the parallelism, but the recording would have to
//! cover every access to memory. On one thread, the seed is the whole record.
//!
//! # Invariants
//!
//! - A schedule is a function of the seed and the steps. The search that finds a seed and the run
//!   that repeats it inline differently, so they differ in function entries, in when they collect and
//!   in every address. None of those may roll the dice, move the clock or switch goroutines.
//! - The bound on steps only cuts a run short.
//! - No P is ever idle or away as far as the rest of the scheduler can tell, so it starts no thread,
//!   and the world is stopped whenever the M is on g0.

mod clock;
mod outside;
pub mod points;
pub(super) mod processors;
mod strategy;

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use clock::VirtualClock;
pub use outside::Contact;
use outside::Outside;
pub use outside::{Effects, Surroundings};
pub(crate) use strategy::Rank;
use strategy::Strategy;

use super::dice::Dice;
use super::{Goroutine, Machine, NEVER, Status, Switch, interrupt, leaks};
use crate::trace::{Place, What};
use crate::{Instance, traceback};

/// A seed below this keeps to the run queues and lets time pass only as it must. The others try to
/// break the program.
pub const FIRST_HOSTILE_SEED: u64 = 10_000_000_000;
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
    pub seed: u64,
    pub max_steps: u64,
    pub surroundings: Arc<Surroundings>,
}

impl Replay {
    /// A run by itself, without a bound.
    pub fn new(seed: u64) -> Replay {
        Replay { seed, max_steps: u64::MAX, surroundings: Arc::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Main returned, or the program called `os.Exit`.
    Exit,
    /// Or a fatal error.
    Panic {
        goroutine: u64,
    },
    Deadlock,
    Leak,
    /// It used up its steps, or could only wait for the outside.
    Bound,
}

/// Only the instance's one M uses it.
pub(crate) struct Simulation {
    /// Shared with the instance, which reads it.
    pub clock: Rc<VirtualClock>,
    pub(super) dice: Dice,
    pub ending: Cell<Ending>,
    /// The collections that the program has asked for. It is not told of the others.
    pub collections: Cell<u64>,
    strategy: RefCell<Strategy>,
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
        let dice = Dice::seeded(replay.seed);
        let hostile = replay.seed >= FIRST_HOSTILE_SEED;
        // The fields roll the dice in this order, which is part of what a seed means.
        Simulation {
            clock: Rc::new(VirtualClock::new(&dice, hostile)),
            ending: Cell::new(Ending::Exit),
            collections: Cell::new(0),
            strategy: RefCell::new(Strategy::new(&dice, hostile)),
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
        if let Some(g) = p.current() {
            p.set_current(None);
            match g.status() {
                Status::Runnable => self.strategy.borrow_mut().note_yield(g),
                _ => self.clock.note_progress(),
            }
        }
        self.step(m, 0)
    }

    /// A goroutine's loops have used up its fuel.
    pub(super) fn refuel(&self, g: &Goroutine) -> Switch {
        let turns = 1 << self.dice.below(15);
        g.fuel.set(turns);
        interrupt::save_registers(g);
        self.step(g.machine(), turns as u64)
    }

    /// A goroutine is at an operation.
    fn operate(&self, g: &Goroutine) -> Switch {
        self.strategy.borrow_mut().note_operation(g);
        self.step(g.machine(), 0)
    }

    /// The first time that main's function returns, the others may still go first.
    pub(super) fn last_step(&self, main: &Goroutine) -> Option<Switch> {
        if self.main_has_returned.replace(true) {
            return None;
        }
        main.return_to_goexit();
        Some(self.step(main.machine(), 0))
    }

    /// Counts one step and some `turns` of loops, and picks who goes on.
    fn step(&self, m: &Machine, turns: u64) -> Switch {
        let paused = m.processor().current();
        // Nobody is the cause of what the timers and the poller wake.
        m.runner.set(0);

        self.count(m, 1 + turns / TURNS_PER_STEP);
        self.clock.tick(&self.dice, turns, || m.scheduler().next_timer());
        if self.strategy.borrow_mut().rerank(m, &self.dice) {
            self.clock.outrun(m.scheduler().next_timer());
        }

        let next = loop {
            m.safepoint(None);
            for p in m.scheduler().processors() {
                m.run_timers(p);
            }
            let picked = self.strategy.borrow_mut().pick(m, &self.dice);
            match picked {
                Some(next) => break next,
                None => self.idle(m),
            }
        };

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
            self.ending.set(Ending::Deadlock);
            m.instance.finish(2, traceback::deadlock(m.instance).as_bytes());
            m.leave();
        }
        self.clock.sleep_until(&self.dice, deadline);
    }

    fn give_up(&self, m: &Machine) -> ! {
        leaks::conclude_if_lingering(m, None);
        self.ending.set(Ending::Bound);
        m.instance.finish(0, b"");
        m.leave()
    }

    /// Main has returned, and the others run on.
    pub(super) fn linger(&self) {
        self.max_steps.set(self.steps.get() + LINGERING_STEPS);
    }
}

impl Instance {
    #[inline]
    pub(crate) fn simulation(&self) -> Option<&Simulation> {
        self.simulation.as_deref()
    }

    /// How a seeded run ended. For the thread that ran it.
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.simulation().map(|simulation| simulation.ending.get())
    }
}
