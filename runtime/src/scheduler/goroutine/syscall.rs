//! System calls: Go's `entersyscall` and `exitsyscall`.
//!
//! Most calls return in microseconds, so the M does not give up its P. It marks the P *away*, and
//! only if the call lasts does `sysmon` take it for another M. On its return the M finds one of three
//! things (see `Machine::come_back`):
//!
//! 1. Its P is still there. That costs one atomic exchange.
//! 2. It is gone, but another is idle.
//! 3. None is. The goroutine then joins the global queue, and the M sleeps.
//!
//! The native's frames are on this thread's g0, so unlike in Go the goroutine cannot finish it on
//! another M. In the third case, therefore, the M that picks it from the queue does not run it, but
//! hands its own P to the one that sleeps.

use super::{Goroutine, Status};
use crate::bind::abort_on_panic;
use crate::trace::{Place, What};

impl Goroutine {
    /// Runs a system call that may block, letting `sysmon` hand the P to another M meanwhile.
    /// The collector may run: `call` touches only memory that the native's arguments keep alive.
    pub fn blocking<T>(&self, call: impl FnOnce() -> T) -> T {
        let m = self.machine();
        self.change_status(Status::Running, Status::Syscall);
        m.trace(self, move || What::Syscall { place: Place::of(self) });
        let ticket = m.processor().away.begin_syscall();

        let result = abort_on_panic(call);
        if self.instance.has_ended() {
            // `leave` runs no destructor.
            drop(result);
            m.forget_processor();
            m.leave();
        }

        m.come_back(ticket, Some(self));
        m.safepoint(Some(self));
        self.change_status(Status::Syscall, Status::Running);
        m.trace(self, || What::Return);
        result
    }
}
