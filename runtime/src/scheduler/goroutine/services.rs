//! What a native asks of its instance, through the goroutine that called it.

use std::io;
use std::os::fd::RawFd;

use super::{Goroutine, Switch};
use crate::heap::Heap;
use crate::netpoll::{Direction, Poller};
use crate::scheduler::simulation::{Contact, Fault};
use crate::scheduler::world::resize;
use crate::scheduler::{World, leaks};
use crate::types::{Tab, Type};
use crate::{AbortReason, Instance, Options, Program};

/// The instance's standard streams. They need no P, so a system call may use them.
#[derive(Clone, Copy)]
pub struct Streams(&'static Instance);

impl Streams {
    /// See [`Instance::write`].
    pub fn write(self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        self.0.write(descriptor, bytes)
    }

    /// In a seeded run, reads standard input so that every run gets the same.
    pub fn replay_input(self, buffer: &mut [u8]) -> Option<io::Result<usize>> {
        Some(self.0.simulation()?.read_input(buffer))
    }
}

impl Goroutine {
    #[inline]
    pub fn program(&self) -> &dyn Program {
        self.instance.program()
    }

    /// [`Type::itab`], for a native outside the library. Building an itab takes the compiler, whose
    /// failure must end the program and not the process.
    pub(crate) fn itab(
        &self,
        ty: &'static Type,
        interface: &'static Type,
    ) -> Result<Tab, &'static str> {
        crate::bind::contain::<true, _>(self, || ty.itab(interface, self.program()))
    }

    #[inline]
    pub(crate) fn heap(&self) -> &Heap {
        self.instance.heap()
    }

    /// The instance's one `T`, made on first use: library state such as the environment.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        self.instance.state()
    }

    pub fn options(&self) -> &Options {
        &self.instance.options
    }

    /// Whether the program is alone in its process, with no host.
    pub fn owns_process(&self) -> bool {
        self.instance.owns_process()
    }

    #[inline]
    pub fn is_seeded(&self) -> bool {
        self.instance.simulation().is_some()
    }

    pub fn is_seeded_test(&self) -> bool {
        self.instance.simulation().is_some_and(|simulation| simulation.is_test)
    }

    #[inline]
    pub fn streams(&self) -> Streams {
        Streams(self.instance)
    }

    /// Tells the runtime that the program has set a variable of the environment.
    pub fn notice_variable(&self, name: &[u8], value: &[u8]) {
        self.instance.godebug.notice_variable(name, value);
    }

    /// The instance's poller, which opens on first use.
    #[inline]
    pub fn poller(&self) -> io::Result<&Poller> {
        self.instance.scheduler.netpoll.open()
    }

    /// Wakes those who wait for the descriptor, as if it had become ready.
    pub fn wake_pollers(&self, fd: RawFd, direction: Direction) {
        self.machine().netpollready(fd, direction, false);
    }

    /// The time that is `duration` from [now](Self::now).
    #[inline]
    pub fn deadline_after(&self, duration: i64) -> i64 {
        self.instance.clock.after(duration)
    }

    #[inline]
    pub fn has_reached(&self, deadline: i64) -> bool {
        self.instance.clock.reached(deadline)
    }

    /// Random bits, which a seeded run repeats.
    #[inline]
    pub fn random(&self) -> u64 {
        self.machine().processor().dice.roll()
    }

    /// Monotonic nanoseconds, above zero, which a seeded run repeats.
    #[inline]
    pub fn now(&self) -> i64 {
        self.instance.clock.now()
    }

    /// Tells a seeded run what a native is doing to the world outside. The native holds no lock.
    pub fn contact(&self, contact: Contact) {
        if let Some(simulation) = self.instance.simulation() {
            simulation.note_contact(self, contact);
        }
    }

    /// Has `Heap::collect` called at the next poll, prologue or switch.
    pub(crate) fn request_collection(&self) {
        self.instance.scheduler.request_collection();
        self.request_preemption();
    }

    /// Runs `action` with the world stopped. The native's arguments stay alive.
    pub(crate) fn stop_the_world<T>(&self, action: impl FnOnce(&mut World) -> T) -> T {
        self.machine().stop_the_world(Some(self), action)
    }

    pub(crate) fn set_gomaxprocs(&self, procs: usize) {
        resize::set_gomaxprocs(self, procs);
    }

    /// Ends the instance, as `os.Exit` does.
    pub fn exit(&self, status: i32) -> Switch {
        leaks::conclude_if_lingering(self.machine(), Some(self));
        if status != 0 {
            self.instance.note_fault(Fault::Exit, &[self]);
            self.machine().trace_place(self);
        }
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
