//! What a native asks of its instance, through the goroutine that called it.

use std::io;

use super::{Goroutine, Switch};
use crate::heap::Heap;
use crate::scheduler::simulation::Contact;
use crate::scheduler::world::resize;
use crate::scheduler::{World, leaks};
use crate::{AbortReason, Program};

impl Goroutine {
    pub fn program(&self) -> &dyn Program {
        self.instance.program()
    }

    pub fn heap(&self) -> &Heap {
        self.instance.heap()
    }

    /// The instance's one `T`, made on first use: library state such as the environment.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        self.instance.state()
    }

    /// Random bits, which a seeded run repeats.
    #[inline]
    pub fn random(&self) -> u64 {
        self.machine().processor().dice.roll()
    }

    /// Monotonic nanoseconds, above zero, which a seeded run repeats.
    pub fn now(&self) -> i64 {
        self.instance.clock.now()
    }

    /// [`Instance::write`](crate::Instance::write), without holding up other goroutines if the
    /// reader is slow.
    pub fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        self.blocking(|| self.instance.write(descriptor, bytes))
    }

    /// Tells a seeded run what a native is doing to the world outside. The native holds no lock.
    pub(crate) fn contact(&self, contact: Contact) {
        if let Some(simulation) = self.instance.simulation() {
            simulation.note_contact(self, contact);
        }
    }

    /// Has `Heap::collect` called at the next poll, prologue or switch.
    pub fn request_collection(&self) {
        self.instance.scheduler.request_collection();
        self.request_preemption();
    }

    /// Runs `action` with the world stopped. The native's arguments stay alive.
    pub fn stop_the_world<T>(&self, action: impl FnOnce(&mut World) -> T) -> T {
        self.machine().stop_the_world(Some(self), action)
    }

    pub(crate) fn set_gomaxprocs(&self, procs: usize) {
        resize::set_gomaxprocs(self, procs);
    }

    /// Ends the instance, as `os.Exit` does.
    pub fn exit(&self, status: i32) -> Switch {
        leaks::conclude_if_lingering(self.machine(), Some(self));
        self.instance.finish(status, b"");
        self.machine().leave()
    }

    /// Leaves an instance that has ended. The native's frames are abandoned, so hold no lock.
    pub fn leave(&self) -> ! {
        assert!(self.instance.has_ended());
        self.machine().leave()
    }

    /// For an allocation that has failed.
    #[cold]
    pub(crate) fn out_of_memory(&self) -> ! {
        if self.heap().has_hit_bound() {
            self.instance.abort_with(AbortReason::HeapLimit);
            self.leave();
        }
        self.fatal("out of memory")
    }
}
