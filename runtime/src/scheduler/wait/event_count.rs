//! An event count: a condition variable that needs no lock, so that a signal handler can notify it.
//!
//! A waiter reads the count, then tests its condition, then waits with the count that it read. If a
//! notification comes in between, the count has changed, and the futex does not put it to sleep.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rustix::thread::futex::{self, Flags, Timespec};

/// Each side adds to its own word and then reads the other's, all SeqCst. So a notifier that sees no
/// waiter, and skips the system call, has been seen by every waiter to come.
#[repr(align(64))]
pub struct EventCount {
    notifications: AtomicU32,
    waiters: AtomicU32,
}

impl EventCount {
    pub const fn new() -> EventCount {
        EventCount { notifications: AtomicU32::new(0), waiters: AtomicU32::new(0) }
    }

    pub fn count(&self) -> u32 {
        self.notifications.load(SeqCst)
    }

    /// Wakes every waiter. Safe in a signal handler.
    pub fn notify(&self) {
        self.notifications.fetch_add(1, SeqCst);
        if self.waiters.load(SeqCst) != 0 {
            // It cannot fail for a word that is mapped. The kernel reads the number as signed.
            _ = futex::wake(&self.notifications, Flags::PRIVATE, i32::MAX as u32);
        }
    }

    /// Sleeps unless there has been a notification since `count` was read. It may return early.
    pub fn wait(&self, count: u32, timeout: Option<Duration>) {
        // A timeout too long for the kernel is as good as none.
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        self.waiters.fetch_add(1, SeqCst);
        _ = futex::wait(&self.notifications, Flags::PRIVATE, count, timeout.as_ref());
        self.waiters.fetch_sub(1, SeqCst);
    }
}
