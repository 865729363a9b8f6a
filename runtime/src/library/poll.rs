//! Package `internal/poll`: waiting for a descriptor, and its deadlines. See [`crate::netpoll`].

use std::os::fd::AsFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64};

use super::os::Errno;
use super::os::descriptor::Descriptor;
use crate::heap::Owned;
use crate::netpoll::{Direction, Poller};
use crate::scheduler::{Goroutine, NEVER, Switch};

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
        if g.instance().clock.reached(self.polling.deadlines[direction as usize].load(SeqCst)) {
            return self.acquire().and(Err(Errno::EXPIRED));
        }
        Ok(())
    }

    /// A descriptor joins the poller when it first has to wait, which many never do.
    fn registered_poller(&self, g: &Goroutine) -> Result<&'static Poller, Errno> {
        let poller = g.instance().scheduler.netpoll.open()?;
        if !self.polling.registered.load(Relaxed) {
            poller.register(self.acquire()?.as_fd())?;
            self.polling.registered.store(true, Relaxed);
        }
        Ok(poller)
    }
}

crate::natives! {
    fn prepare(g: &Goroutine, file: Owned<Descriptor>, direction: usize) -> Result<u32, Errno> {
        let direction = Direction::BOTH[direction];
        let ticket = g.instance().scheduler.netpoll.open()?.ticket(file.number, direction);
        file.check_deadline(g, direction).map(|()| ticket)
    }

    fn wait(g: &Goroutine, file: Owned<Descriptor>, direction: usize, ticket: u32) -> Switch {
        g.result.set([0; 2]);
        match file.registered_poller(g) {
            Ok(poller) => poller.wait(g, file.number, Direction::BOTH[direction], ticket),
            Err(errno) => g.resume_with([errno.0, 0]),
        }
    }

    fn timeLeft(g: &Goroutine, file: Owned<Descriptor>, direction: usize) -> (i64, bool) {
        match file.polling.deadlines[direction].load(SeqCst) {
            NEVER => (0, false),
            deadline => (deadline - g.now(), true),
        }
    }

    fn interrupt(g: &Goroutine, file: Owned<Descriptor>, direction: usize) {
        g.machine().netpollready(file.number, Direction::BOTH[direction]);
    }

    fn setDeadline(g: &Goroutine, file: Owned<Descriptor>, direction: usize, left: i64, limited: bool) -> Result<(), Errno> {
        file.acquire()?;
        let deadline = if limited { g.instance().clock.after(left) } else { NEVER };
        // A waiter's timer wakes it in time to see a later deadline.
        if deadline < file.polling.deadlines[direction].swap(deadline, SeqCst) {
            g.machine().netpollready(file.number, Direction::BOTH[direction]);
        }
        Ok(())
    }
}
