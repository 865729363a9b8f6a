//! What belongs to the whole process, and not to one instance: signals, limits and processors.

pub(crate) mod cpus;
pub mod open_files;
pub mod signals;
pub mod subscriptions;

pub use crate::signal::is_broken;

/// Sets the process up as a Go program finds it, whatever its parent has left behind. It is for a
/// process that exists to run such programs, and must come before its second thread.
pub fn take_over() {
    signals::take_over();
    open_files::raise_limit();
}
