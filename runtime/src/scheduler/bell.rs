//! A futex, since a signal handler may use neither a lock nor a condition variable.

use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::timespec;

/// A sleeper reads the count of rings, then looks for news, then waits.
#[repr(align(64))]
pub struct Bell {
    rings: AtomicU32,
    /// Each side adds to its own word and then reads the other, so no ring misses a sleeper.
    sleepers: AtomicU32,
}

impl Bell {
    pub const fn new() -> Bell {
        Bell { rings: AtomicU32::new(0), sleepers: AtomicU32::new(0) }
    }

    pub fn count(&self) -> u32 {
        self.rings.load(SeqCst)
    }

    pub fn ring(&self) {
        self.rings.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) != 0 {
            let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
            // SAFETY: the call only names the word. It cannot fail, and so leaves `errno` alone.
            unsafe { libc::syscall(libc::SYS_futex, self.rings.as_ptr(), operation, i32::MAX) };
        }
    }

    /// Sleeps unless it has rung since `count` was read. It may return early.
    pub fn wait(&self, count: u32, timeout: Option<Duration>) {
        let timeout = timeout.map(timespec);
        let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
        let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        self.sleepers.fetch_add(1, SeqCst);
        // SAFETY: the kernel only reads the word and the timeout, which is null or a `timespec`.
        unsafe { libc::syscall(libc::SYS_futex, self.rings.as_ptr(), operation, count, timeout) };
        self.sleepers.fetch_sub(1, SeqCst);
    }
}
