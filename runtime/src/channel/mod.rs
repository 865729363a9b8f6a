//! Channels: a ring buffer, two queues of parked goroutines, and a lock.
//!
//! ```text
//!                            head
//!                             v
//!     senders: G5 G8 -->  | c | a | b |  --> receivers: none
//! ```
//!
//! # Invariants
//!
//! - Receivers wait only while the buffer is empty, and senders only while it is full. So at most
//!   one queue has waiters, but for a `select` that waits in both of an unbuffered channel.
//! - Whoever ends a wait completes the operation for both sides, copying straight between their
//!   stacks. The woken goroutine has nothing left to do. Waking it merely to try again would let a
//!   newcomer go first, and cost a second turn at the lock.
//! - A waiter of a `select` counts only once it is claimed. See `select`.
//! - Goroutines are woken after the unlock, which keeps the lock short.
//!
//! [`entries`] has what generated code calls, and `transfer` what is done under the lock.

mod element;
pub mod entries;
pub(crate) mod select;
mod transfer;

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};

pub(crate) use select::withdraw_cases;
pub(crate) use transfer::withdraw;

use crate::heap::Layout;
use crate::scheduler::Goroutine;
use crate::scheduler::wait::{RawLock, WaitQueue};
use crate::value::Pointer;

/// It lies in the Go heap. Zero bytes are an open, unbuffered channel of empty values.
///
/// The lock guards all that changes. The atomics are Relaxed: they only let `len` and `select` peek,
/// and whoever acts on what it saw locks first.
#[repr(C)]
pub(crate) struct Channel {
    pub lock: RawLock,
    closed: AtomicBool,
    /// Whether it is the first field of a [`Timer`](crate::timer::Timer), which stands in for its
    /// senders and its buffer.
    pub timed: bool,
    has_pointers: bool,
    pub element_size: u32,
    len: AtomicUsize,
    pub receivers: WaitQueue,
    senders: WaitQueue,
    pub capacity: usize,
    /// The index of the oldest element.
    head: Cell<usize>,
    buffer: *mut u8,
}

impl Channel {
    /// # Safety
    /// `address` is nil or a channel, which a native's arguments or a waiter keep alive while the
    /// result is used.
    #[inline(always)]
    unsafe fn at(address: *mut u8) -> Option<&'static Channel> {
        // SAFETY: it is nil or a live channel, and the collector moves nothing.
        unsafe { address.cast::<Channel>().as_ref() }
    }

    fn allocate(g: &Goroutine, element: &Layout, capacity: usize) -> Pointer {
        let Ok(element_size) = u32::try_from(element.size) else {
            g.fatal("makechan: invalid channel element type")
        };

        // Elements without pointers follow the header in one object that the collector never scans.
        // It need not: the waiters that the header leads to are in goroutines, which are roots.
        let header = size_of::<Channel>();
        let has_pointers = element.has_pointers();
        let (address, buffer) = if has_pointers && capacity > 0 {
            (g.allocate(&Layout::conservative(header)), g.allocate_array(element, capacity))
        } else {
            let address = g.allocate(&Layout::bytes(header + capacity * element.size));
            (address, address.wrapping_add(header))
        };

        // SAFETY: the memory is new, and zero is a valid channel.
        let channel = unsafe { &mut *address.cast::<Channel>() };
        channel.element_size = element_size;
        channel.has_pointers = has_pointers;
        channel.capacity = capacity;
        channel.buffer = buffer;
        Pointer(address)
    }

    /// Whether an operation would go ahead, as far as can be told without the lock. If not, there was
    /// a moment when it would not have: a channel never reopens, so one that is open now was open
    /// when it was seen empty or full.
    #[inline(always)]
    fn looks_ready(&self, sends: bool) -> bool {
        let len = self.len.load(Relaxed);
        let has_room_or_value = if sends {
            len < self.capacity || !self.receivers.is_empty()
        } else {
            len > 0 || !self.senders.is_empty()
        };
        if has_room_or_value {
            return true;
        }

        // That argument needs `closed` to be read last. The fence is only for the order of the loads.
        fence(Acquire);
        self.closed.load(Relaxed)
    }

    #[inline(always)]
    fn queue(&self, sends: bool) -> &WaitQueue {
        if sends { &self.senders } else { &self.receivers }
    }
}
