//! A P is *away* while its M keeps off the heap: in a system call, a long computation or the compiler,
//! or paused for a collection. Meanwhile the world can stop, and the P can be taken, without that M's help.
//!
//! One word settles who has the P afterwards. The M writes a [`Ticket`] there as it leaves, and
//! whoever first exchanges that ticket for zero, the M or `sysmon`, holds the P. A mere flag would not
//! do: an M that slept through the loss of its P could clear the flag of the next holder.

use std::cell::Cell;

use super::sync::atomic::AtomicU64;
use super::sync::atomic::Ordering::{Release, SeqCst};

const IN_SYSCALL: u64 = 1;
const COMPUTING: u64 = 2;

/// Names one time away: its number, and in the lowest two bits what it is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u64);

impl Ticket {
    pub fn in_syscall(self) -> bool {
        self.0 & IN_SYSCALL != 0
    }

    pub fn is_computing(self) -> bool {
        self.0 & COMPUTING != 0
    }
}

#[derive(Default)]
pub struct Away {
    /// The [`Ticket`], or zero. The holder sets it, and anyone may clear it.
    current: AtomicU64,
    /// How many tickets there have been. Only the P's holder uses it.
    count: Cell<u64>,
}

impl Away {
    /// For the P's holder. `sysmon` leaves such a P alone.
    pub fn begin(&self) -> Ticket {
        self.issue(0)
    }

    /// For the P's holder. `sysmon` takes such a P if the call lasts.
    pub fn begin_syscall(&self) -> Ticket {
        self.issue(IN_SYSCALL)
    }

    /// For the P's holder. `sysmon` takes such a P when its time slice is over.
    pub fn begin_computing(&self) -> Ticket {
        self.issue(COMPUTING)
    }

    fn issue(&self, kind: u64) -> Ticket {
        self.count.set(self.count.get() + 1);
        let ticket = self.count.get() << 2 | kind;
        // Release pairs with the loads in `current` and `end`: whoever sees the P away also sees all
        // that its M has written.
        self.current.store(ticket, Release);
        Ticket(ticket)
    }

    /// SeqCst pairs with `end`. One side asks for a stop or recalls a loan and then looks here; the
    /// other comes back and then looks for such a request. At least one sees the other.
    pub fn current(&self) -> Option<Ticket> {
        let ticket = self.current.load(SeqCst);
        (ticket != 0).then_some(Ticket(ticket))
    }

    /// Says whether the caller was first to end this time away, and so holds the P.
    pub fn end(&self, ticket: Ticket) -> bool {
        self.current.compare_exchange(ticket.0, 0, SeqCst, SeqCst).is_ok()
    }
}
