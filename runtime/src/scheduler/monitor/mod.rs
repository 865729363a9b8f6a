//! The threads that watch an instance without being Ms. They hold no P, so they go on when every P is
//! busy, and they never touch the heap.

pub(crate) mod signals;
pub(crate) mod supervisor;
pub(super) mod sysmon;
