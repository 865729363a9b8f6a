//! What waiting is built from.
//!
//! A goroutine waits as a [`Waiter`] in a [`WaitQueue`]. A channel has two of those inside it, and
//! package sync keeps its own in the [`WaitTable`]. Both are guarded by spin locks ([`RawLock`]),
//! which make a thread wait, and only for nanoseconds. A thread that is no M waits on an
//! [`EventCount`].

mod event_count;
mod lock;
mod queue;
mod table;

pub use event_count::EventCount;
pub use lock::{Lock, RawLock};
pub use queue::{WaitQueue, Waiter};
pub use table::{WaitTable, Waiters};
