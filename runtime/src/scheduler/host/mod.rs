//! An instance that outlives any one function, driven by a thread that is no M.
//!
//! The host holds no P, so it touches nothing of the scheduler's. It posts a *task*, and the first
//! M to reach a safepoint stops the world and runs it. Tasks run in the order of their posting.
//!
//! A *call* is a goroutine whose end the host waits for. Whoever takes it out of `Hosting::call`
//! settles its outcome: the goroutine itself as it ends, or a task that abandons it.
//!
//! ```text
//!     None --host--> Posted --task--> Running --ends--> Settled --host takes it--> None
//!                                        |                 ^
//!                                        +---> Leaving ----+   interrupted in a system call
//! ```
//!
//! What would end a program ends only the goroutine at fault, without its deferred calls. So the locks
//! that it held stay held.

mod abandon;
mod snapshot;
mod spinner;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, Weak, mpsc};
use std::time::{Duration, Instant};
use std::{mem, ptr};

pub use snapshot::{GoroutineState, ProcessorState, Snapshot};
use spinner::Spinner;

use super::goroutine::spawn;
use super::wait::EventCount;
use super::{Goroutine, Machine, Status, World};
use crate::{AbortReason, EntryPoint, Instance, Options, Program, signal, traceback};

/// A goroutine can miss a request to stop, so the host repeats it this often.
const REMINDER: Duration = Duration::from_millis(1);
/// The bounds on the time between two tests of whether a call is stuck.
const SHORTEST_WAIT: Duration = Duration::from_millis(2);
const LONGEST_WAIT: Duration = Duration::from_millis(200);
/// The program also gets this many times as long to run as the last test stopped it for.
const RUN_PER_TEST: u32 = 20;
/// How long the host waits for an interrupted call to leave a system call.
const PATIENCE: Duration = Duration::from_secs(1);

/// How a call ended. A report is what Go would print, traceback included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Or it called `runtime.Goexit`.
    Returned,
    Panicked(String),
    StackOverflow(String),
    /// Any other fatal error, such as unlocking an unlocked mutex.
    Fatal(String),
    /// It waits for something that nothing can bring about.
    Deadlocked(String),
    Interrupted(String),
    /// The whole instance has ended, with this status.
    Exited(i32),
}

/// Owns a live instance. Dropping it ends all goroutines, and the last M to leave frees the instance.
pub struct Host {
    instance: Arc<Instance>,
    hosting: Arc<Hosting>,
}

/// Ends a host's call from another thread or a signal handler.
#[derive(Clone)]
pub struct Interrupter(Arc<Hosting>);

/// Ends a host's instance from any thread, without waiting for a safepoint.
pub struct Stopper(Weak<Instance>);

type Task = Box<dyn FnOnce(&mut World) + Send>;

/// What a host shares with its instance.
pub(crate) struct Hosting {
    tasks: Mutex<Vec<Task>>,
    call: Mutex<Call>,
    /// Set by an [`Interrupter`] before it notifies `events`, and taken by the host.
    is_interrupted: AtomicBool,
    /// Nanoseconds that the last test for a stuck call took. The M that ran it writes it.
    test_time: AtomicU64,
    /// Wakes the host.
    events: EventCount,
    /// Whether a call has ended since an M last ran out of work. It only decides whether to spin.
    has_answered: AtomicBool,
    for_outcome: Spinner,
    for_next_call: Spinner,
    observer: Box<dyn Fn(Outcome) + Send + Sync>,
}

enum Call {
    None,
    Posted,
    Running(&'static Goroutine),
    /// Abandoned in a system call on this thread. Until it is out, it could take input that is another's.
    Leaving {
        g: &'static Goroutine,
        thread: libc::pthread_t,
        outcome: Outcome,
        since: Instant,
    },
    Settled(Outcome),
    /// For good: the instance has ended.
    Over(i32),
}

impl Host {
    /// Starts an instance with nothing to run. `observer` is told, on one of the instance's threads,
    /// what is no call's outcome: the failure of another goroutine, or an exit between calls.
    pub fn start(
        program: Arc<dyn Program>,
        options: Options,
        observer: impl Fn(Outcome) + Send + Sync + 'static,
    ) -> Host {
        let instance = Instance::new(program, options);
        let hosting = instance.hosting.get_or_init(|| {
            Arc::new(Hosting {
                tasks: Mutex::default(),
                call: Mutex::new(Call::None),
                is_interrupted: AtomicBool::new(false),
                test_time: AtomicU64::new(0),
                events: EventCount::new(),
                has_answered: AtomicBool::new(false),
                for_outcome: Spinner::new(),
                for_next_call: Spinner::new(),
                observer: Box::new(observer),
            })
        });
        let hosting = hosting.clone();
        instance.start(None, false);
        Host { instance, hosting }
    }

    /// Runs `entry` on a new goroutine, and waits for it alone.
    ///
    /// # Panics
    /// If `entry` is another program's.
    pub fn call(&mut self, entry: EntryPoint) -> Outcome {
        self.call_until(entry, None).expect("only a deadline leaves a call without an outcome")
    }

    /// The same, but at the deadline it ends the instance and returns nothing.
    pub fn call_until(&mut self, entry: EntryPoint, deadline: Option<Instant>) -> Option<Outcome> {
        entry.check(self.instance.program());
        let hosting = &self.hosting;
        let seen = hosting.events.count();
        match &mut *hosting.call.lock().unwrap() {
            Call::Over(status) => return Some(Outcome::Exited(*status)),
            call => *call = Call::Posted,
        }

        self.post(move |world| {
            let g = spawn::start_main(world.machine(), entry);
            g.rare().is_call = true;
            if let call @ Call::Posted = &mut *hosting_of(world).call.lock().unwrap() {
                *call = Call::Running(g);
            }
        });

        hosting.for_outcome.spin_until(|| hosting.events.count() != seen);
        hosting.take_outcome().or_else(|| self.watch_call(deadline))
    }

    /// Sleeps until the call ends, and meanwhile sees to interruptions and to its being stuck.
    fn watch_call(&self, deadline: Option<Instant>) -> Option<Outcome> {
        let hosting = &self.hosting;
        let started = Instant::now();
        let mut tested = started;
        loop {
            let seen = hosting.events.count();
            if let Some(outcome) = hosting.take_outcome() {
                return Some(outcome);
            }

            let left = match deadline {
                Some(deadline) => deadline.saturating_duration_since(Instant::now()),
                None => Duration::MAX,
            };
            if left.is_zero() {
                self.stopper().stop();
                return None;
            }

            if hosting.break_leaving_call() {
                hosting.events.wait(seen, Some(REMINDER));
                continue;
            }

            // The longer that a call has run, and the dearer the test, the rarer the tests.
            let wait = ((tested - started) / 2).clamp(SHORTEST_WAIT, LONGEST_WAIT)
                + RUN_PER_TEST * Duration::from_nanos(hosting.test_time.load(Relaxed));
            if hosting.is_interrupted.swap(false, SeqCst) {
                self.post(interrupt_call);
            } else if tested.elapsed() >= wait && !self.instance.scheduler.requests.has_task() {
                self.post(end_call_if_stuck);
                tested = Instant::now();
            }
            self.sleep(seen, wait.saturating_sub(tested.elapsed()).max(REMINDER).min(left));
        }
    }

    /// The goroutines and Ps at one moment, unless the instance has ended.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let (sender, receiver) = mpsc::channel();
        self.post(move |world| _ = sender.send(Snapshot::of(world)));
        while !self.instance.has_ended() {
            if let Ok(snapshot) = receiver.recv_timeout(REMINDER) {
                return Some(snapshot);
            }
            self.remind();
        }
        None
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.hosting.clone())
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(Arc::downgrade(&self.instance))
    }

    /// What [`Goroutine::state`] gives a native.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        self.instance.state()
    }

    pub fn abort_reason(&self) -> Option<AbortReason> {
        self.instance.abort_reason()
    }

    fn post(&self, task: impl FnOnce(&mut World) + Send + 'static) {
        self.hosting.tasks.lock().unwrap().push(Box::new(task));
        self.instance.scheduler.requests.request_task();
        self.remind();
    }

    /// Brings some M to a safepoint, if a task waits.
    fn remind(&self) {
        let scheduler = &self.instance.scheduler;
        if scheduler.requests.has_task() {
            scheduler.preempt_all();
            self.instance.wakep();
        }
    }

    fn sleep(&self, seen: u32, longest: Duration) {
        let has_task = self.instance.scheduler.requests.has_task();
        self.hosting.events.wait(seen, Some(if has_task { REMINDER } else { longest }));
        self.remind();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        *self.hosting.call.lock().unwrap() = Call::Over(0);
        self.instance.finish(0, b"");
    }
}

impl Stopper {
    pub fn stop(&self) {
        if let Some(instance) = self.0.upgrade() {
            instance.finish(0, b"");
        }
    }
}

impl Interrupter {
    /// Ends the call in progress at its next poll, or else the next call. Safe in a signal handler.
    pub fn interrupt(&self) {
        self.0.is_interrupted.store(true, SeqCst);
        self.0.events.notify();
    }

    /// Has every SIGINT interrupt. Only the first interrupter of a process can ask for that.
    pub fn take_over_ctrl_c(self) {
        static CHOSEN: OnceLock<Interrupter> = OnceLock::new();
        extern "C" fn on_interrupt(_: libc::c_int) {
            if let Some(chosen) = CHOSEN.get() {
                chosen.interrupt();
            }
        }
        if CHOSEN.set(self).is_ok() {
            signal::exchange(
                libc::SIGINT,
                Some(signal::calling(on_interrupt as *const () as usize)),
            );
        }
    }

    /// Withdraws an interruption that has met no call.
    pub fn reset(&self) {
        self.0.is_interrupted.store(false, SeqCst);
    }
}

impl Hosting {
    pub(super) fn run_tasks(&self, world: &mut World) {
        let tasks = mem::take(&mut *self.tasks.lock().unwrap());
        for task in tasks {
            task(world);
        }
    }

    /// For an M with nothing to run. If a call has just ended, it keeps its P for a moment, and says
    /// whether another has come.
    pub(super) fn await_next_call(&self, m: &Machine) -> bool {
        self.has_answered.swap(false, Relaxed)
            && self.for_next_call.spin_until(|| m.scheduler().requests.any())
    }

    /// Notes the end of a goroutine. One that has been abandoned is a call no more.
    pub(crate) fn settle(&self, g: &Goroutine, outcome: Outcome) {
        let mut call = self.call.lock().unwrap();
        *call = Call::Settled(match &*call {
            Call::Running(own) if ptr::eq(*own, g) => outcome,
            Call::Leaving { g: own, outcome, .. } if ptr::eq(*own, g) => outcome.clone(),
            // It is not the call's. Only a failure is of interest.
            _ if outcome == Outcome::Returned => return,
            _ => {
                drop(call);
                return (self.observer)(outcome);
            }
        });
        drop(call);
        self.has_answered.store(true, Relaxed);
        self.events.notify();
    }

    /// Says whether the call is leaving a system call. A signal that comes before that starts is lost,
    /// so each time it sends another.
    fn break_leaving_call(&self) -> bool {
        let mut call = self.call.lock().unwrap();
        let Call::Leaving { thread, outcome, since, .. } = &*call else { return false };
        signal::break_system_call(*thread);
        if since.elapsed() > PATIENCE {
            *call = Call::Settled(outcome.clone());
        }
        true
    }

    /// Notes the end of the instance.
    pub(crate) fn close(&self, status: i32) {
        let last = mem::replace(&mut *self.call.lock().unwrap(), Call::Over(status));
        match last {
            Call::None => (self.observer)(Outcome::Exited(status)),
            _ => self.events.notify(),
        }
    }

    fn take_outcome(&self) -> Option<Outcome> {
        let mut call = self.call.lock().unwrap();
        match &mut *call {
            Call::Settled(outcome) => {
                let outcome = mem::replace(outcome, Outcome::Returned);
                *call = Call::None;
                Some(outcome)
            }
            Call::Over(status) => Some(Outcome::Exited(*status)),
            _ => None,
        }
    }

    fn running(&self) -> Option<&'static Goroutine> {
        match *self.call.lock().unwrap() {
            Call::Running(g) => Some(g),
            _ => None,
        }
    }
}

fn hosting_of<'a>(world: &World<'a>) -> &'a Hosting {
    world.instance.hosting.get().expect("only a host posts tasks")
}

/// The task that ends the call, wherever it is.
fn interrupt_call(world: &mut World) {
    let hosting = hosting_of(world);
    if let Some(g) = hosting.running() {
        let outcome = Outcome::Interrupted(traceback::goroutine(g));
        // A computation that is apart cannot disturb the next call, so the host need not wait for it.
        if g.status() != Status::Syscall || g.machine().computes_apart.get() {
            hosting.settle(g, outcome);
        } else if let call @ Call::Running(_) = &mut *hosting.call.lock().unwrap() {
            *call = Call::Leaving {
                g,
                thread: g.machine().thread.get(),
                outcome,
                since: Instant::now(),
            };
            hosting.events.notify();
        }
        world.abandon(g);
    }
}

/// The task that ends the call if nothing can ever wake it.
fn end_call_if_stuck(world: &mut World) {
    let hosting = hosting_of(world);
    let started = Instant::now();
    let stuck = hosting.running().filter(|g| world.is_stuck(g));
    let time = if stuck.is_some() { 0 } else { started.elapsed().as_nanos() as u64 };
    hosting.test_time.store(time, Relaxed);

    if let Some(g) = stuck {
        hosting.settle(g, Outcome::Deadlocked(traceback::goroutine(g)));
        world.abandon(g);
    }
}
