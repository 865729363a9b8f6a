//! What belongs to the whole process, and not to one instance: signals, limits and processors.

pub(crate) mod cpus;
pub mod open_files;
pub mod signals;
pub mod subscriptions;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{OFlags, fcntl_getfl};

pub use crate::signal::is_broken;

static INPUT_WAS_BLOCKING: AtomicBool = AtomicBool::new(false);

/// Sets the process up as a Go program finds it, whatever its parent has left behind. It is for a
/// process that exists to run such programs, and must come before its second thread.
pub fn take_over() {
    signals::take_over();
    open_files::raise_limit();

    let flags = fcntl_getfl(rustix::stdio::stdin());
    INPUT_WAS_BLOCKING.store(flags.is_ok_and(|flags| !flags.contains(OFlags::NONBLOCK)), Relaxed);
}

/// Whether standard input was in blocking mode when the process was taken over. A program that then
/// makes it non-blocking wants to be told that there is nothing to read.
pub fn input_was_blocking() -> bool {
    INPUT_WAS_BLOCKING.load(Relaxed)
}
