//! Leaving a P for a while: Go's `entersyscall` and `exitsyscall`.
//!
//! The native's frames are on this thread's g0, so unlike in Go the goroutine cannot finish it on
//! another M. If the P is gone when it comes back and none is idle, the goroutine queues *bound* to
//! its M, and the M that reaches it in the queue hands over its own P.

use super::absence::Absence;
use super::{Chore, Goroutine, Machine, Status};
use crate::trace::{Place, Queue, What};

impl Goroutine {
    /// Runs a system call that may block, letting `sysmon` hand the P to another M meanwhile.
    /// The collector may run: `call` touches only memory that the native's arguments keep alive.
    pub fn blocking<T>(&self, call: impl FnOnce() -> T) -> T {
        let m = self.machine();
        self.casgstatus(Status::Running, Status::Syscall);
        m.trace(self, move || What::Syscall { place: Place::of(self) });
        let absence = m.processor().away.begin(true);
        let result = crate::bind::abort_on_panic(call);
        if self.instance().has_ended() {
            drop(result);
            m.forget_processor();
            m.leave();
        }
        m.come_back(absence, Some(self));
        m.safepoint(Some(self));
        self.casgstatus(Status::Syscall, Status::Running);
        m.trace(self, || What::Return);
        result
    }
}

impl Machine {
    /// Ends an absence, with the same P or another. The world may be stopping, so a safepoint must
    /// follow before the heap is touched.
    pub(super) fn come_back(&self, absence: Absence, g: Option<&Goroutine>) {
        if self.processor().away.end(absence) {
            return;
        }
        self.forget_processor();
        if self.searching.get() {
            self.stop_searching();
        }
        let scheduler = self.scheduler();
        // The collector must not be reading the goroutine while it is being bound.
        let still = scheduler.stops.hold_off(self);
        let idle = scheduler.idle.rejoin(|| {
            if let Some(g) = g {
                g.rare().sleeper = Some(self.sleeper.clone());
                g.chore.set(Chore::Bound);
                self.trace(g, || What::Put(Queue::Global));
                scheduler.global.globrunqput(g.handle());
            }
        });
        drop(still);
        match (idle, g) {
            (Some(p), _) => self.acquirep(p),
            (None, Some(_)) => self.obey(self.sleep()),
            (None, None) => self.stopm(),
        }
        if let Some(g) = g {
            g.chore.set(Chore::None);
            g.attach(self.processor());
            self.processor().set_current(Some(g));
        }
    }
}
