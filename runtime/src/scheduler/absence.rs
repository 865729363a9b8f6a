//! A P is *away* while its M keeps off the heap: in a system call, in the compiler, or paused for a
//! collection. Meanwhile the world can stop, and the P can be taken, without that M's help.

use std::cell::Cell;

use super::sync::atomic::AtomicU64;
use super::sync::atomic::Ordering::{Release, SeqCst};

const IN_SYSCALL: u64 = 1;

/// One spell away. No two of a P's are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Absence(u64);

impl Absence {
    pub fn in_syscall(self) -> bool {
        self.0 & IN_SYSCALL != 0
    }
}

#[derive(Default)]
pub struct Away {
    /// The [`Absence`], or zero.
    current: AtomicU64,
    /// Only the P's holder uses it.
    count: Cell<u64>,
}

impl Away {
    /// For the P's holder. Release hands over all that it has written.
    pub fn begin(&self, in_syscall: bool) -> Absence {
        self.count.set(self.count.get() + 1);
        let absence = self.count.get() << 1 | u64::from(in_syscall);
        self.current.store(absence, Release);
        Absence(absence)
    }

    pub fn current(&self) -> Option<Absence> {
        Some(self.current.load(SeqCst)).filter(|&absence| absence != 0).map(Absence)
    }

    /// The M and whoever would take its P race to end an absence. The winner holds the P.
    pub fn end(&self, absence: Absence) -> bool {
        self.current.compare_exchange(absence.0, 0, SeqCst, SeqCst).is_ok()
    }
}
