//! M: a thread that runs goroutines.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::idle::{Sleeper, Wake};
use super::search::Record;
use super::{Goroutine, NEVER, Processor, Scheduler, Switch};
use crate::arch::{self, Registers};
use crate::bind::ARGUMENT_REGISTERS;
use crate::netpoll::Poller;
use crate::panic::Sites;
use crate::{Instance, signal, traceback};

/// The compiler runs on g0 too.
pub const G0_STACK: usize = 8 << 20;

/// Its own thread's, but that the collector reads `arguments` and `registers`.
#[repr(C, align(64))]
pub struct Machine {
    /// Where natives start on this thread's stack.
    pub(crate) g0: Cell<usize>,
    processor: Cell<Option<&'static Processor>>,
    pub instance: &'static Instance,
    /// Those of the native in progress.
    pub(super) arguments: Cell<[usize; ARGUMENT_REGISTERS]>,
    pub(super) searching: Cell<bool>,
    pub(super) record: Record,
    pub(crate) traced: bool,
    /// While it is `traced`, the id of the goroutine that it runs, or zero.
    pub(crate) runner: Cell<u64>,
    pub(super) sleeper: Arc<Sleeper>,
    pub(super) thread: libc::pthread_t,
    /// Those of the interrupted goroutine.
    pub(crate) registers: Cell<Registers>,
    pub(crate) sites: Sites,
}

// SAFETY: another thread reads the cells only while the world is stopped.
unsafe impl Sync for Machine {}

impl Instance {
    /// Starts the program: m0 takes P0 and runs `entry` on goroutine 1, or waits for a host's errands.
    pub(crate) fn rt0(&self, entry: Option<usize>, on_this_thread: bool) {
        let m0 = move |instance: &Instance| {
            let m = instance.allocm();
            m.acquirep(0);
            m.arguments.set([entry.unwrap_or(0); ARGUMENT_REGISTERS]);
            extern "C" fn start_main(m: &Machine) -> Switch {
                match m.arguments.get()[0] {
                    // Only `sysmon` can free a P for an errand while the M is in a system call.
                    0 => m.expect_company(),
                    entry => _ = m.start_main(entry),
                }
                m.schedule()
            }
            m.run(start_main);
        };
        if on_this_thread { m0(self) } else { self.start_thread("gol-m", G0_STACK, m0) }
    }

    /// Makes sure that some M will look for work, if a P is idle.
    #[cold]
    pub(crate) fn wakep(&self) {
        let Some(p) = self.scheduler.idle.wakep() else { return };
        self.start_thread("gol-m", G0_STACK, move |instance| {
            let m = instance.allocm();
            m.obey(Wake::Search(p));
            extern "C" fn schedule(m: &Machine) -> Switch {
                m.schedule()
            }
            m.run(schedule);
        });
    }

    /// The second look of the protocol in [`super::idle`].
    pub(super) fn wakep_if_needed(&self) {
        let scheduler = &self.scheduler;
        if scheduler.idle.wants_searcher()
            && (scheduler.has_runnable()
                || scheduler.stops.has_errand()
                || self.next_deadline() < self.alarm.load(SeqCst)
                || scheduler.netpoll.lacks_watcher())
        {
            self.wakep();
        }
    }

    /// What a sleeping M should set its alarm for.
    fn next_deadline(&self) -> i64 {
        self.scheduler.next_timer().min(self.heap().next_scavenge())
    }

    fn allocm(&self) -> &'static Machine {
        let m = Box::new(Machine {
            g0: Cell::new(0),
            processor: Cell::new(None),
            // SAFETY: each M's thread keeps the instance alive.
            instance: unsafe { &*ptr::from_ref(self) },
            arguments: Cell::default(),
            searching: Cell::new(false),
            record: Record::default(),
            traced: self.recorder.is_some(),
            runner: Cell::new(0),
            sleeper: self.scheduler.idle.enroll(),
            // SAFETY: it has no preconditions.
            thread: unsafe { libc::pthread_self() },
            registers: Cell::default(),
            sites: Sites::default(),
        });
        let address = &raw const *m;
        self.machines.lock().unwrap().push(m);
        // SAFETY: the box stays in the list for as long as the instance lives.
        unsafe { &*address }
    }
}

impl Scheduler {
    pub(super) fn has_runnable(&self) -> bool {
        !self.global.is_empty() || self.processors().any(|p| !p.queue.glimpse().is_empty())
    }

    pub(super) fn next_timer(&self) -> i64 {
        self.processors().map(|p| p.timers.earliest()).min().unwrap_or(NEVER)
    }
}

impl Machine {
    #[inline]
    pub fn processor(&self) -> &'static Processor {
        self.processor.get().expect("an M that runs Go code holds a P")
    }

    pub(crate) fn processor_id(&self) -> Option<usize> {
        self.processor.get().map(|p| p.id)
    }

    #[inline]
    pub fn solo(&self) -> bool {
        self.processor().solo.get()
    }

    #[inline]
    pub(super) fn scheduler(&self) -> &'static Scheduler {
        &self.instance.scheduler
    }

    fn run(&self, first: extern "C" fn(&Machine) -> Switch) {
        // SAFETY: the M was made for this thread.
        signal::catching_traps(self.instance.program().code(), || unsafe {
            arch::mstart(self, first);
        });
    }

    /// Leaves an instance that has ended, from anywhere in a native.
    pub fn leave(&self) -> ! {
        self.releasep();
        // SAFETY: this is g0, and the runtime holds no lock where it gives up.
        unsafe { arch::leave(self) }
    }

    pub(super) fn acquirep(&self, id: usize) {
        self.take_processor(id);
        self.processor().start_slice();
        self.scheduler().sysmon.wake_if_asleep();
        self.recall_solo();
    }

    pub(super) fn take_processor(&self, id: usize) {
        let new = || Box::new(Processor::new(id, &self.instance.seam));
        self.processor.set(Some(self.scheduler().processors[id].get_or_init(new)));
    }

    pub(super) fn releasep(&self) -> Option<usize> {
        let p = self.processor.take()?;
        p.vacate();
        Some(p.id)
    }

    /// Returns once no other P runs [solo](super::solo).
    pub(crate) fn recall_solo(&self) {
        let (scheduler, own) = (self.scheduler(), self.processor().id);
        if scheduler.procs() == 1 {
            return scheduler.loan.grant(own);
        }
        scheduler.loan.recall();
        let holds_up = |p: &Processor| p.id != own && p.solo.holds_up_recall(&p.away);
        self.prod_others_until(|| !scheduler.processors().any(holds_up));
    }

    /// Takes up or gives back the loan, and tells the goroutine that the M is in a native for.
    pub(super) fn settle_solo(&self, g: Option<&Goroutine>) {
        let p = self.processor();
        p.solo.settle(&self.scheduler().loan, p.id);
        g.inspect(|g| g.attach(p));
    }

    /// Notes that the P was taken while the M was away.
    pub(super) fn forget_processor(&self) {
        self.processor.set(None);
    }

    pub(super) fn obey(&self, wake: Wake) {
        let (Wake::Search(p) | Wake::Continue(p)) = wake else { self.leave() };
        self.searching.set(wake == Wake::Search(p));
        self.acquirep(p);
    }

    /// Gives up the P, if the M has one, and sleeps until it is given another. One sleeping M sets
    /// its alarm for the earliest deadline, and one watches the poller.
    pub(super) fn stopm(&self) {
        let (instance, scheduler) = (self.instance, self.scheduler());
        let deadlocked = |idle| {
            idle == scheduler.procs()
                && instance.hosting.get().is_none()
                && !scheduler.has_runnable()
                && scheduler.next_timer() == NEVER
                && !scheduler.netpoll.has_waiters()
        };
        let (p, searching) = (self.releasep(), self.searching.take());
        if scheduler.idle.stopm(&self.sleeper, p, searching, deadlocked) == Some(true) {
            instance.finish(2, traceback::deadlock(instance).as_bytes());
            self.leave();
        }
        let deadline = instance.next_deadline();
        let alarm = (deadline < instance.alarm.fetch_min(deadline, SeqCst)).then_some(deadline);
        let poller = scheduler.netpoll.take_watch();
        instance.wakep_if_needed();
        let mut wake = None;
        if alarm.is_some() || poller.is_some() {
            wake = self.keep_watch(alarm, poller);
            // It fails if another M has set an earlier alarm.
            _ = alarm.map(|alarm| instance.alarm.compare_exchange(alarm, NEVER, SeqCst, SeqCst));
            poller.inspect(|_| scheduler.netpoll.end_watch());
            if wake.is_none() {
                scheduler.idle.promote(&self.sleeper);
                instance.wakep();
            }
        }
        self.obey(wake.unwrap_or_else(|| self.sleep()));
    }

    pub(super) fn sleep(&self) -> Wake {
        self.sleeper.sleep(None).expect("a sleep without a timeout ends with news")
    }

    /// Sleeps until there is news, or else until the alarm is due or the poller has events.
    fn keep_watch(&self, alarm: Option<i64>, poller: Option<&'static Poller>) -> Option<Wake> {
        loop {
            let left = alarm.map(|alarm| u64::try_from(alarm - self.instance.seam.now()));
            let timeout = left.transpose().ok()?.map(Duration::from_nanos);
            let mut events = false;
            let wake = match poller {
                Some(poller) => {
                    self.sleeper.sleep_in(&poller.bell, || events = poller.watch(timeout))
                }
                None => self.sleeper.sleep(timeout),
            };
            if wake.is_some() || events {
                return wake;
            }
        }
    }
}
