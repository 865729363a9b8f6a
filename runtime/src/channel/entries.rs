//! The channel operations that generated code calls. A value is passed by its address.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::Channel;
use super::element::Element;
pub use super::select::selectgo;
use super::transfer::Attempt;
use crate::heap::MAX_ALLOCATION;
use crate::natives;
use crate::panic::Panic;
use crate::scheduler::{Goroutine, Switch, WaitReason};
use crate::timer::Timer;
use crate::types::Type;
use crate::value::{BorrowedMut, Pointer};

natives! {
    [bounded]
    fn makechan(g: &Goroutine, element: &'static Type, size: i64) -> Result<Pointer, Panic> {
        let fits = |capacity: &usize| capacity.saturating_mul(element.size) <= MAX_ALLOCATION;
        let Some(capacity) = usize::try_from(size).ok().filter(fits) else {
            return Err(Panic::Plain("makechan: size out of range".into()));
        };
        let channel = Channel::allocate(g, element.layout, capacity);
        if let Some(bubble) = g.bubble() {
            bubble.adopt(channel.0);
        }
        g.machine().trace_channel(g, channel.0 as usize);
        Ok(channel)
    }

    /// `channel <- *element`.
    [bounded, step, wakes]
    fn chansend(g: &Goroutine, channel: Pointer, element: BorrowedMut) -> Switch {
        // SAFETY: generated code passes a channel or nil, and a value of its element type.
        unsafe { transfer(g, Channel::at(channel.0), Element::at(element.0), true) }
    }

    /// `*element, ok = <-channel`. Its result is `ok`.
    [bounded, step, wakes]
    fn chanrecv(g: &Goroutine, channel: Pointer, element: BorrowedMut) -> Switch {
        // SAFETY: generated code passes a channel or nil, and room for its element type or null.
        unsafe { transfer(g, Channel::at(channel.0), Element::at(element.0), false) }
    }

    /// A `select` of one send and a default. It says whether the value went.
    [bounded, step, wakes]
    fn chantrysend(g: &Goroutine, channel: Pointer, element: BorrowedMut) -> bool {
        // SAFETY: generated code passes a channel or nil, and a value of its element type.
        unsafe { try_transfer(g, Channel::at(channel.0), Element::at(element.0), true) }.is_some()
    }

    /// A `select` of one receive and a default. Its results are whether it received, and `ok`.
    [bounded, step, wakes]
    fn chantryrecv(g: &Goroutine, channel: Pointer, element: BorrowedMut) -> (bool, bool) {
        // SAFETY: generated code passes a channel or nil, and room for its element type or null.
        let ok = unsafe { try_transfer(g, Channel::at(channel.0), Element::at(element.0), false) };
        (ok.is_some(), ok == Some(true))
    }

    [bounded, step, wakes]
    fn closechan(g: &Goroutine, channel: Pointer) -> Result<(), Panic> {
        // SAFETY: generated code passes a channel or nil.
        match unsafe { Channel::at(channel.0) } {
            Some(channel) => channel.close(g),
            None => Err(Panic::Plain("close of nil channel".into())),
        }
    }

    [bounded, step]
    fn chanlen(g: &Goroutine, channel: Pointer) -> usize {
        // SAFETY: generated code passes a channel or nil.
        match unsafe { Channel::at(channel.0) } {
            Some(channel) if channel.timed && channel.capacity > 0 => {
                usize::from(Timer::of(channel).is_due(&g.instance().clock, true))
            }
            Some(channel) => channel.len.load(Relaxed),
            None => 0,
        }
    }

    [bounded]
    fn chancap(channel: Pointer) -> usize {
        // SAFETY: generated code passes a channel or nil.
        unsafe { Channel::at(channel.0) }.map_or(0, |channel| channel.capacity)
    }
}

/// Sends or receives, and parks if it has to. It is inlined so that `sends` is a constant.
#[inline(always)]
fn transfer(g: &Goroutine, channel: Option<&Channel>, element: Element, sends: bool) -> Switch {
    let Some(channel) = channel else {
        // It is in no queue, so nothing will wake it.
        g.waiter.clear();
        return g.gopark(if sends { WaitReason::SendNil } else { WaitReason::ReceiveNil }, || {});
    };

    channel.lock.lock(g.solo());
    let attempt = channel.attempt(g, element, sends);
    if let Attempt::Blocked = attempt {
        let waiter = g.waiter_for(ptr::from_ref(channel).cast_mut().cast(), element.address());
        channel.enqueue(g.machine(), waiter, sends);
        let reason = if sends { WaitReason::Send } else { WaitReason::Receive };
        return g.gopark(reason, || channel.lock.unlock());
    }
    channel.lock.unlock();

    let ok = attempt.conclude(g, sends) == Some(true);
    g.resume_with([ok.into(), 0])
}

/// Returns `ok`, or nothing if the operation would block.
#[inline(always)]
fn try_transfer(
    g: &Goroutine,
    channel: Option<&Channel>,
    element: Element,
    sends: bool,
) -> Option<bool> {
    // A loop that polls a quiet channel then takes no lock.
    let channel = channel.filter(|channel| channel.timed || channel.looks_ready(sends))?;

    channel.lock.lock(g.solo());
    let attempt = channel.attempt_exactly(g, element, sends);
    channel.lock.unlock();
    attempt.conclude(g, sends)
}
