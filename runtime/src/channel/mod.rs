//! Channels.
//!
//! Receivers wait only while the buffer is empty, and senders only while it is full. Whoever ends a
//! wait completes the operation for both sides, copying straight between their stacks, so the woken
//! goroutine has nothing left to do. A waiter of a `select` counts only once it is claimed.

pub(crate) mod select;

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{iter, ptr};

use smallvec::SmallVec;

pub(crate) use select::withdraw_cases;

use crate::heap::{Layout, MAX_ALLOCATION};
use crate::panic::Panic;
use crate::scheduler::wait::{RawLock, WaitQueue, Waiter};
use crate::scheduler::{Goroutine, Machine, OnResume, Solo, Switch, WaitReason};
use crate::timer::Timer;
use crate::trace::{Place, What};
use crate::types::Type;
use crate::value::{Lent, Pointer};

/// In the Go heap. Zero bytes are an open, unbuffered channel of empty values. The lock guards all
/// that changes; the atomics let `len` and `select` peek.
#[repr(C)]
pub(crate) struct Channel {
    pub lock: RawLock,
    closed: AtomicBool,
    /// Whether it is the first field of a [`Timer`].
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

/// What came of trying an operation.
enum Attempt {
    /// With the goroutine on the other side, if there was one. Wake it after unlocking.
    Done(Option<&'static Goroutine>),
    /// A receiver has been given the zero value.
    Closed,
    Blocked,
}

pub mod entries {
    pub use super::select::selectgo;
    use super::*;

    crate::natives! {
        fn makechan(g: &Goroutine, element: &'static Type, size: i64) -> Result<Pointer, Panic> {
            let fits = |capacity: &usize| capacity.saturating_mul(element.size) <= MAX_ALLOCATION;
            match usize::try_from(size).ok().filter(fits) {
                Some(capacity) => {
                    let channel = Channel::allocate(g, element.layout, capacity);
                    g.machine().trace(g, move || What::Make { channel: channel.0 as usize, place: Place::of(g) });
                    Ok(channel)
                }
                None => Err(Panic::Plain("makechan: size out of range".into())),
            }
        }

        fn chansend(g: &Goroutine, channel: Pointer, element: Lent) -> Switch {
            transfer(g, channel, element, true)
        }

        /// Its result is `ok`.
        fn chanrecv(g: &Goroutine, channel: Pointer, element: Lent) -> Switch {
            transfer(g, channel, element, false)
        }

        fn chantrysend(g: &Goroutine, channel: Pointer, element: Lent) -> bool {
            try_transfer(g, channel, element, true).is_some()
        }

        fn chantryrecv(g: &Goroutine, channel: Pointer, element: Lent) -> (bool, bool) {
            let ok = try_transfer(g, channel, element, false);
            (ok.is_some(), ok == Some(true))
        }

        fn closechan(g: &Goroutine, channel: Pointer) -> Result<(), Panic> {
            let nil = || Panic::Plain("close of nil channel".into());
            Channel::at(channel.0).ok_or_else(nil)?.close(g.machine())
        }

        fn chanlen(g: &Goroutine, channel: Pointer) -> usize {
            match Channel::at(channel.0) {
                Some(channel) if channel.timed && channel.capacity > 0 => {
                    usize::from(Timer::of(channel).is_due(&g.instance().clock, true))
                }
                Some(channel) => channel.len.load(Relaxed),
                None => 0,
            }
        }

        fn chancap(channel: Pointer) -> usize {
            Channel::at(channel.0).map_or(0, |channel| channel.capacity)
        }
    }
}

#[inline(always)]
fn transfer(g: &Goroutine, pointer: Pointer, element: Lent, sends: bool) -> Switch {
    let Some(channel) = Channel::at(pointer.0) else {
        g.waiter.clear();
        return g.gopark(if sends { WaitReason::SendNil } else { WaitReason::ReceiveNil }, || {});
    };
    channel.lock.lock(g.solo());
    let attempt = channel.attempt(g, element.0, sends);
    if let Attempt::Blocked = attempt {
        channel.enqueue(g.machine(), g.waiter_for(pointer.0, element.0), sends);
        let reason = if sends { WaitReason::Send } else { WaitReason::Receive };
        return g.gopark(reason, || channel.lock.unlock());
    }
    channel.lock.unlock();
    g.resume_with([usize::from(attempt.conclude(g, sends) == Some(true)), 0])
}

/// Returns `ok`, or nothing if the operation would block.
#[inline(always)]
fn try_transfer(g: &Goroutine, pointer: Pointer, element: Lent, sends: bool) -> Option<bool> {
    let channel =
        Channel::at(pointer.0).filter(|channel| channel.timed || channel.looks_ready(sends))?;
    channel.lock.lock(g.solo());
    let attempt = if channel.timed {
        channel.attempt_timer(g, element.0, true)
    } else {
        channel.attempt(g, element.0, sends)
    };
    channel.lock.unlock();
    attempt.conclude(g, sends)
}

impl Attempt {
    /// Does what is left once the channel is unlocked. Returns `ok`, unless it was blocked.
    #[inline(always)]
    fn conclude(self, g: &Goroutine, sends: bool) -> Option<bool> {
        match self {
            Attempt::Done(partner) => {
                if let Some(partner) = partner {
                    g.machine().goready(partner);
                }
                Some(true)
            }
            Attempt::Closed => {
                if sends {
                    fail_send(g);
                }
                Some(false)
            }
            Attempt::Blocked => None,
        }
    }
}

#[cold]
fn fail_send(g: &Goroutine) {
    g.raise(Panic::Plain("send on closed channel".into()));
}

impl Channel {
    #[inline(always)]
    fn at(address: *mut u8) -> Option<&'static Channel> {
        // SAFETY: natives get nil or a channel, which is not collected while they or a waiter use it.
        unsafe { address.cast::<Channel>().as_ref() }
    }

    /// Elements without pointers follow the header in one object that the collector never scans.
    fn allocate(g: &Goroutine, element: &Layout, capacity: usize) -> Pointer {
        let Ok(element_size) = u32::try_from(element.size) else {
            g.fatal("makechan: invalid channel element type")
        };
        let (header, has_pointers) = (size_of::<Channel>(), element.has_pointers());
        let (address, buffer) = if has_pointers && capacity > 0 {
            (g.allocate(&Layout::conservative(header)), g.allocate_array(element, capacity))
        } else {
            let address = g.allocate(&Layout::bytes(header + capacity * element.size));
            (address, address.wrapping_add(header))
        };
        // SAFETY: the memory is new, and zero is a valid channel.
        let channel = unsafe { &mut *address.cast::<Channel>() };
        (channel.element_size, channel.has_pointers) = (element_size, has_pointers);
        (channel.capacity, channel.buffer) = (capacity, buffer);
        Pointer(address)
    }

    /// Whether an operation would go ahead, as far as can be told without the lock. If not, there was
    /// a moment when it would not have: a channel never reopens, so `closed` is read last.
    #[inline(always)]
    fn looks_ready(&self, sends: bool) -> bool {
        let len = self.len.load(Relaxed);
        let flows = if sends {
            len < self.capacity || !self.receivers.is_empty()
        } else {
            len > 0 || !self.senders.is_empty()
        };
        flows || self.closed.load(Relaxed)
    }

    /// The lock is held.
    #[inline(always)]
    fn attempt(&self, g: &Goroutine, element: *mut u8, sends: bool) -> Attempt {
        g.machine().processor().count_operation();
        if sends {
            self.attempt_send(element, g.solo())
        } else if self.timed {
            self.attempt_timer(g, element, false)
        } else {
            self.attempt_receive(element, g.solo())
        }
    }

    #[inline(always)]
    fn attempt_send(&self, element: *const u8, solo: Option<Solo>) -> Attempt {
        if self.closed.load(Relaxed) {
            return Attempt::Closed;
        }
        if let Some(receiver) = self.give(element, solo) {
            return Attempt::Done(Some(receiver));
        }
        let len = self.len.load(Relaxed);
        if len == self.capacity {
            return Attempt::Blocked;
        }
        self.copy(element, self.slot(self.wrap(self.head.get() + len)));
        self.len.store(len + 1, Relaxed);
        Attempt::Done(None)
    }

    #[inline(always)]
    fn attempt_receive(&self, element: *mut u8, solo: Option<Solo>) -> Attempt {
        let (len, sender) = (self.len.load(Relaxed), claim(&self.senders, solo));
        let mut vacancy = element;
        if len > 0 {
            vacancy = self.slot(self.head.get());
            self.copy(vacancy, element);
            self.head.set(self.wrap(self.head.get() + 1));
        }
        match sender {
            // The buffer was full, so the slot just emptied is now its last.
            Some(sender) => self.copy(sender.element.get(), vacancy),
            None if len > 0 => {
                self.len.store(len - 1, Relaxed);
                if self.has_pointers {
                    self.clear(vacancy);
                }
            }
            None if self.closed.load(Relaxed) => {
                self.clear(element);
                return Attempt::Closed;
            }
            None => return Attempt::Blocked,
        }
        Attempt::Done(sender.map(|sender| complete(sender, true)))
    }

    /// Only an `exact` attempt may conclude that the time has not come. Any other goes on to wait.
    #[inline(never)]
    fn attempt_timer(&self, g: &Goroutine, element: *mut u8, exact: bool) -> Attempt {
        let Some(time) = Timer::of(self).poll(g.machine(), exact) else { return Attempt::Blocked };
        self.copy((&raw const time).cast(), element);
        Attempt::Done(None)
    }

    /// Hands a value to a waiting receiver, and returns it to be woken. The lock is held.
    #[inline(always)]
    fn give(&self, element: *const u8, solo: Option<Solo>) -> Option<&'static Goroutine> {
        self.give_with(solo, |destination| self.copy(element, destination))
    }

    /// The same, with the value made only if there is a receiver. Its destination may be null.
    #[inline(always)]
    pub fn give_with(
        &self,
        solo: Option<Solo>,
        write: impl FnOnce(*mut u8),
    ) -> Option<&'static Goroutine> {
        let receiver = claim(&self.receivers, solo)?;
        write(receiver.element.get());
        Some(complete(receiver, true))
    }

    /// The lock is held.
    #[inline(always)]
    fn enqueue(&self, m: &Machine, waiter: &'static Waiter, sends: bool) {
        self.queue(sends).push_back(waiter);
        if self.timed {
            Timer::of(self).reschedule(m, true);
        }
    }

    /// The waiter may have left already. The lock is held.
    #[inline(always)]
    fn dequeue(&self, m: &Machine, waiter: &Waiter) {
        if waiter.queued.get() {
            self.queue(waiter.sends.get()).remove(waiter);
        }
        if self.timed {
            Timer::of(self).reschedule(m, true);
        }
    }

    #[inline(always)]
    fn queue(&self, sends: bool) -> &WaitQueue {
        if sends { &self.senders } else { &self.receivers }
    }

    fn close(&self, m: &Machine) -> Result<(), Panic> {
        let solo = m.solo();
        self.lock.lock(solo);
        if self.closed.load(Relaxed) {
            self.lock.unlock();
            return Err(Panic::Plain("close of closed channel".into()));
        }
        self.closed.store(true, Relaxed);
        let waiters = |queue| iter::from_fn(move || claim(queue, solo));
        let receivers = waiters(&self.receivers).inspect(|waiter| self.clear(waiter.element.get()));
        let mut woken: SmallVec<[_; 16]> =
            receivers.map(|waiter| complete(waiter, false)).collect();
        let first_sender = woken.len();
        woken.extend(waiters(&self.senders).map(|waiter| complete(waiter, false)));
        self.lock.unlock();
        woken[first_sender..].iter().for_each(|sender| fail_send(sender));
        m.goready_all(woken);
        Ok(())
    }

    #[inline(always)]
    fn wrap(&self, index: usize) -> usize {
        if index >= self.capacity { index - self.capacity } else { index }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> *mut u8 {
        self.buffer.wrapping_add(index * self.element_size as usize)
    }

    /// A null destination discards the value.
    #[inline(always)]
    fn copy(&self, from: *const u8, to: *mut u8) {
        // SAFETY: both are elements of this channel's type, in a buffer or lent by a goroutine.
        unsafe {
            match self.element_size as usize {
                _ if to.is_null() => {}
                8 => ptr::copy(from, to, 8),
                0 => {}
                // One wide load would stall on the narrow stores that have just made the value.
                size @ ..=32 if (size | from.addr()).is_multiple_of(8) => {
                    for word in 0..size / 8 {
                        let value = from.cast::<u64>().add(word).read_volatile();
                        to.cast::<u64>().add(word).write_unaligned(value);
                    }
                }
                1 => ptr::copy(from, to, 1),
                size => ptr::copy(from, to, size),
            }
        }
    }

    #[inline(always)]
    fn clear(&self, element: *mut u8) {
        // SAFETY: as in `copy`.
        unsafe {
            match self.element_size {
                _ if element.is_null() => {}
                8 => element.write_bytes(0, 8),
                0 => {}
                size => element.write_bytes(0, size as usize),
            }
        }
    }
}

/// Cancels a parked goroutine's send, receive or `select`. The world is stopped.
pub(crate) fn withdraw(m: &Machine, g: &Goroutine) {
    let waiters = match g.on_resume.replace(OnResume::Nothing) {
        // SAFETY: the cases are in the frame of a goroutine that is parked.
        OnResume::WithdrawCases => unsafe { &*g.cases.get() },
        _ => {
            g.waiter.sends.set(g.reason.get() == WaitReason::Send);
            std::slice::from_ref(&g.waiter)
        }
    };
    for waiter in waiters {
        Channel::at(waiter.object.get()).inspect(|channel| channel.dequeue(m, waiter));
    }
}

/// Dequeues the first waiter that no other channel has won.
#[inline(always)]
fn claim(queue: &WaitQueue, solo: Option<Solo>) -> Option<&'static Waiter> {
    loop {
        let waiter = queue.pop()?;
        let g = waiter.goroutine();
        if ptr::eq(waiter, &g.waiter) {
            return Some(waiter);
        }
        if !g.selected.load(Relaxed) {
            if solo.is_some() {
                g.selected.store(true, Relaxed);
            }
            if solo.is_some() || !g.selected.swap(true, AcqRel) {
                return Some(waiter);
            }
        }
    }
}

/// Gives a claimed waiter's goroutine its results.
#[inline(always)]
fn complete(waiter: &Waiter, ok: bool) -> &'static Goroutine {
    let g = waiter.goroutine();
    g.result.set(if g.on_resume.get() == OnResume::WithdrawCases {
        let offset = ptr::from_ref(waiter).addr() - g.cases.get().addr();
        [offset / size_of::<Waiter>(), ok.into()]
    } else {
        [ok.into(), 0]
    });
    g
}
