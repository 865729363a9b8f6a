//! Package `internal/poll`: waiting for a descriptor, and its deadlines. See [`gol_runtime::netpoll`].

use std::os::fd::AsFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64};

use crate::net::seeded::counted_end;
use crate::os::Errno;
use crate::os::descriptor::Descriptor;
use gol_runtime::heap::Owned;
use gol_runtime::netpoll::{Direction, Poller};
use gol_runtime::scheduler::{Goroutine, NEVER, Switch};

/// The poller's part of a [`Descriptor`].
pub struct Polling {
    registered: AtomicBool,
    /// By direction, on the scheduler's clock.
    deadlines: [AtomicI64; 2],
}

impl Default for Polling {
    fn default() -> Polling {
        Polling {
            registered: AtomicBool::new(false),
            deadlines: [NEVER, NEVER].map(AtomicI64::new),
        }
    }
}

impl Descriptor {
    pub fn check_deadline(&self, g: &Goroutine, direction: Direction) -> Result<(), Errno> {
        if g.has_reached(self.polling.deadlines[direction as usize].load(SeqCst)) {
            return self.acquire().and(Err(Errno::EXPIRED));
        }
        Ok(())
    }

    /// A descriptor joins the poller when it first has to wait, which many never do.
    fn registered_poller<'g>(&self, g: &'g Goroutine) -> Result<&'g Poller, Errno> {
        let poller = g.poller()?;
        if !self.polling.registered.load(Relaxed) && counted_end(g, self).is_none() {
            poller.register(self.acquire()?.as_fd())?;
            self.polling.registered.store(true, Relaxed);
        }
        Ok(poller)
    }
}

gol_runtime::natives! {
    [bounded]
    fn prepare(g: &Goroutine, file: Owned<Descriptor>, direction: usize) -> Result<u32, Errno> {
        let direction = Direction::BOTH[direction];
        let ticket = g.poller()?.ticket(file.number, direction);
        file.check_deadline(g, direction)?;
        Ok(ticket)
    }

    [bounded, receives]
    fn wait(g: &Goroutine, file: Owned<Descriptor>, direction: usize, ticket: u32) -> Switch {
        match file.registered_poller(g) {
            Ok(poller) => poller.wait(g, file.number, Direction::BOTH[direction], ticket),
            Err(errno) => g.resume_with([errno.0, 0]),
        }
    }

    [bounded]
    fn lend(g: &Goroutine, file: Owned<Descriptor>) -> Result<i32, Errno> {
        file.lend(g)?;
        Ok(file.number)
    }

    [bounded]
    fn takeBack(file: Owned<Descriptor>) {
        file.take_back();
    }

    [bounded]
    fn timeLeft(g: &Goroutine, file: Owned<Descriptor>, direction: usize) -> (i64, bool) {
        match file.polling.deadlines[direction].load(SeqCst) {
            NEVER => (0, false),
            deadline => (deadline - g.now(), true),
        }
    }

    [bounded]
    fn interrupt(g: &Goroutine, file: Owned<Descriptor>, direction: usize) {
        g.wake_pollers(file.number, Direction::BOTH[direction]);
    }

    [bounded, sends]
    fn setDeadline(
        g: &Goroutine,
        file: Owned<Descriptor>,
        direction: usize,
        left: i64,
        limited: bool,
    ) -> Result<(), Errno> {
        file.acquire()?;
        let deadline = if limited { g.deadline_after(left) } else { NEVER };
        // A waiter's timer wakes it in time to see a later deadline.
        if deadline < file.polling.deadlines[direction].swap(deadline, SeqCst) {
            g.wake_pollers(file.number, Direction::BOTH[direction]);
        }
        Ok(())
    }
}
