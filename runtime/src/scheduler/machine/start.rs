//! How Ms come and go. [`rt0`] starts the first, and `wakep` another whenever there is work, an idle
//! P, and no M asleep. An M ends with its instance, or with a goroutine that is locked to it.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use super::Machine;
use super::locked::Threads;
use crate::bind::ARGUMENT_REGISTERS;
use crate::exports::debug;
use crate::panic::Sites;
use crate::scheduler::Switch;
use crate::scheduler::goroutine::spawn;
use crate::scheduler::processor::idle::Wake;
use crate::scheduler::steal::History;
use crate::{EntryPoint, Instance, arch, profile, signal};

/// The compiler runs on g0 too.
pub const G0_STACK: usize = 8 << 20;

/// Starts the program: m0 takes P0 and runs `entry` on goroutine 1. Without an entry it waits for a
/// host's tasks.
pub fn rt0(instance: &Instance, entry: Option<EntryPoint>, on_this_thread: bool) {
    extern "C" fn run_main(m: &Machine) -> Switch {
        // SAFETY: `m0` has just put an entry point's code there.
        let entry = unsafe { EntryPoint::new(m.instance.program(), m.arguments.get()[0]) };
        spawn::start_main(m, entry);
        m.schedule()
    }
    extern "C" fn await_host(m: &Machine) -> Switch {
        // Only `sysmon` can free a P for a task while the M is in a system call.
        m.enable_concurrency();
        m.schedule()
    }

    let m0 = move |instance: &Instance| {
        let m = Machine::allocm(instance);
        m.is_first.set(on_this_thread);
        m.acquirep(0);
        match entry {
            Some(entry) => {
                m.arguments.set([entry.code(); ARGUMENT_REGISTERS]);
                m.run(run_main);
            }
            None => m.run(await_host),
        }
    };
    if on_this_thread { m0(instance) } else { instance.start_thread("gol-m", G0_STACK, m0) }
}

impl Instance {
    /// Makes sure that some M will look for work, if a P is idle.
    #[cold]
    pub(crate) fn wakep(&self) {
        extern "C" fn schedule(m: &Machine) -> Switch {
            m.schedule()
        }

        // It returns a P only if there was no sleeping M to give that to.
        let Some(p) = self.scheduler.idle.wakep() else { return };
        let search = move |instance: &Instance| {
            let m = Machine::allocm(instance);
            m.wake_up(Wake::Search(p));
            m.run(schedule);
        };
        self.on_unchanged_thread(move |instance| instance.start_thread("gol-m", G0_STACK, search));
    }

    /// Calls `wakep` if there is anything that an M should see to. This is the searcher's last look
    /// in the protocol of `processor::idle`.
    pub(in crate::scheduler) fn wakep_if_needed(&self) {
        let scheduler = &self.scheduler;
        if scheduler.idle.wants_searcher()
            && (scheduler.has_runnable()
                || scheduler.requests.has_task()
                || self.next_deadline() < self.alarm.load(SeqCst)
                || scheduler.netpoll.lacks_watcher())
        {
            self.wakep();
        }
    }

    /// What a sleeping M should set its alarm for.
    pub(super) fn next_deadline(&self) -> i64 {
        self.scheduler.next_timer().min(self.heap().next_scavenge())
    }
}

impl Machine {
    /// Makes the calling thread's M.
    fn allocm(instance: &Instance) -> &'static Machine {
        // SAFETY: the call has no preconditions.
        let thread = unsafe { libc::pthread_self() };
        if let Some(retired) = instance.state::<Threads>().retired.lock().unwrap().pop() {
            retired.thread.set(thread);
            return retired;
        }

        let m = Box::new(Machine {
            g0: Cell::new(0),
            processor: Cell::new(None),
            // SAFETY: the instance is in an `Arc`, owns the M, and is kept alive by the M's thread.
            instance: unsafe { &*ptr::from_ref(instance) },
            arguments: Cell::default(),
            new_object: Cell::new(0),
            computes_apart: Cell::new(false),
            absent: Cell::new(None),
            searching: Cell::new(false),
            history: History::default(),
            traced: instance.log.is_some(),
            runner: Cell::new(0),
            running: Cell::new(None),
            sleeper: instance.scheduler.idle.enroll(),
            lock: Cell::new(None),
            is_first: Cell::new(false),
            thread: Cell::new(thread),
            registers: Cell::default(),
            sites: Sites::default(),
        });
        let address = &raw const *m;
        let mut machines = instance.machines.lock().unwrap();
        machines.push(m);
        let count = machines.len();
        drop(machines);

        let limit = instance.state::<debug::Settings>().max_threads.load(SeqCst);
        if count > limit {
            instance.abort(&format!("thread exhaustion: program exceeds {limit}-thread limit"));
        }
        // SAFETY: the box stays in the list for as long as the instance lives.
        unsafe { &*address }
    }

    /// Runs the goroutine that `first` picks, and all that follow, until the M leaves.
    fn run(&'static self, first: extern "C" fn(&Machine) -> Switch) {
        let outer = super::CURRENT.replace(Some(self));
        signal::catching_traps(self.instance.program().code(), || {
            // SAFETY: `allocm` has just made the M, on this thread.
            profile::sampled(self.instance, Some(self), || unsafe { arch::mstart(self, first) });
        });
        super::CURRENT.set(outer);
        if self.lock.take().is_some() {
            self.instance.state::<Threads>().retired.lock().unwrap().push(self);
        }
    }

    /// Leaves an instance that has ended, from anywhere in a native, whose frames are forgotten.
    pub(crate) fn leave(&self) -> ! {
        self.releasep();
        // SAFETY: Rust runs only on g0, and the runtime holds no lock where it gives up.
        unsafe { arch::leave(self) }
    }
}
