//! A futex, since a signal handler may use neither a lock nor a condition variable.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// Counts its rings. A sleeper reads the count, then looks for news, then waits.
#[derive(Default)]
pub struct Bell(AtomicU32);

impl Bell {
    pub fn count(&self) -> u32 {
        self.0.load(SeqCst)
    }

    pub fn ring(&self) {
        self.0.fetch_add(1, SeqCst);
        let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the call only names the word.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, i32::MAX) };
    }

    /// Sleeps unless it has rung since `count` was read. It may return early.
    pub fn wait(&self, count: u32, timeout: Duration) {
        let timeout = libc::timespec {
            tv_sec: timeout.as_secs() as i64,
            tv_nsec: timeout.subsec_nanos().into(),
        };
        let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the kernel only reads the word and the timeout.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, count, &timeout) };
    }
}
