//! Sending, receiving and closing. But for `close`, each method here is called with the lock held.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::{ptr, slice};

use smallvec::SmallVec;

use super::Channel;
use super::element::Element;
use crate::panic::Panic;
use crate::race;
use crate::scheduler::wait::{WaitQueue, Waiter};
use crate::scheduler::{Goroutine, Machine, OnResume, Solo, WaitReason, World};
use crate::timer::Timer;

/// What came of trying an operation.
pub enum Attempt {
    /// With the goroutine on the other side, if there was one. Wake it after unlocking.
    Done(Option<&'static Goroutine>),
    /// A receiver has been given the zero value.
    Closed,
    Blocked,
}

impl Attempt {
    /// Does what is left once the channel is unlocked. Returns `ok`, unless it was blocked.
    #[inline(always)]
    pub fn conclude(self, g: &Goroutine, sends: bool) -> Option<bool> {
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
    /// For a goroutine that will wait if it is blocked. So a timer may go by the cheap clock: if that
    /// wrongly says that it is early, the wait ends at once.
    #[inline(always)]
    pub(super) fn attempt(&self, g: &Goroutine, element: Element, sends: bool) -> Attempt {
        g.machine().processor().count_operation();
        let attempt = if sends {
            self.attempt_send(element, g.solo())
        } else if self.timed {
            return self.attempt_timer(g, element, false);
        } else {
            self.attempt_receive(element, g.solo())
        };

        if let Some(address) = self.watched_address() {
            let shape = (self.capacity, self.element_size as usize);
            match attempt {
                Attempt::Done(partner) => g.communicate(address, shape, sends, partner),
                Attempt::Closed if !sends => g.acquire(address),
                Attempt::Closed | Attempt::Blocked => {}
            }
        }
        attempt
    }

    /// What the race detector knows it by, if there is one.
    #[inline(always)]
    pub fn watched_address(&self) -> Option<usize> {
        Some(ptr::from_ref(self).addr()).filter(|&address| race::is_watched(address))
    }

    /// For one that may take a `default` instead.
    #[inline(always)]
    pub(super) fn attempt_exactly(&self, g: &Goroutine, element: Element, sends: bool) -> Attempt {
        if self.timed {
            self.attempt_timer(g, element, true)
        } else {
            self.attempt(g, element, sends)
        }
    }

    #[inline(always)]
    fn attempt_send(&self, element: Element, solo: Option<Solo>) -> Attempt {
        if self.closed.load(Relaxed) {
            return Attempt::Closed;
        }

        // If a receiver waits, the buffer is empty, and the value passes it by.
        if let Some(receiver) = claim(&self.receivers, solo) {
            self.copy(element, receiver.element());
            return Attempt::Done(Some(receiver.complete(true)));
        }

        let len = self.len.load(Relaxed);
        if len == self.capacity {
            return Attempt::Blocked;
        }
        self.copy(element, self.slot_after(len));
        self.len.store(len + 1, Relaxed);
        Attempt::Done(None)
    }

    #[inline(always)]
    fn attempt_receive(&self, element: Element, solo: Option<Solo>) -> Attempt {
        let len = self.len.load(Relaxed);
        let sender = claim(&self.senders, solo);

        // Buffered values are older than any sender's. `vacancy` is where the next value would go.
        let mut vacancy = element;
        if len > 0 {
            vacancy = self.first_slot();
            self.copy(vacancy, element);
            self.advance_head();
        }

        match sender {
            // Either there is no buffer, or it was full and the slot just emptied is now its last.
            Some(sender) => self.copy(sender.element(), vacancy),
            None if len > 0 => {
                self.len.store(len - 1, Relaxed);
                // Or the slot would keep an object alive.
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
        Attempt::Done(sender.map(|sender| sender.complete(true)))
    }

    #[inline(never)]
    fn attempt_timer(&self, g: &Goroutine, element: Element, exact: bool) -> Attempt {
        let Some(mut time) = Timer::of(self).poll(g.machine(), exact) else {
            return Attempt::Blocked;
        };
        // SAFETY: a timer's channel carries `time.Time`, which this is laid out as.
        self.copy(unsafe { Element::at((&raw mut time).cast()) }, element);
        if let Some(address) = self.watched_address() {
            g.acquire(address);
        }
        Attempt::Done(None)
    }

    /// Has `write` make a value for a waiting receiver, if there is one, and returns that to be woken.
    /// The destination may be null.
    #[inline(always)]
    pub fn give_with(
        &self,
        solo: Option<Solo>,
        write: impl FnOnce(*mut u8),
    ) -> Option<&'static Goroutine> {
        let receiver = claim(&self.receivers, solo)?;
        write(receiver.element().address());
        Some(receiver.complete(true))
    }

    #[inline(always)]
    pub(super) fn enqueue(&self, m: &Machine, waiter: &'static Waiter, sends: bool) {
        self.queue(sends).push_back(waiter);
        // A timer is in a P's heap only while somebody waits for it.
        if self.timed {
            Timer::of(self).reschedule(m, true);
        }
    }

    /// The waiter may have left already.
    #[inline(always)]
    pub(super) fn dequeue(&self, m: &Machine, waiter: &Waiter) {
        if waiter.queued.get() {
            self.queue(waiter.sends.get()).remove(waiter);
        }
        if self.timed {
            Timer::of(self).reschedule(m, true);
        }
    }

    /// Wakes every waiter: the receivers with a zero value, and the senders to panic.
    pub(super) fn close(&self, g: &Goroutine) -> Result<(), Panic> {
        let m = g.machine();
        let solo = m.solo();
        self.lock.lock(solo);
        if self.closed.load(Relaxed) {
            self.lock.unlock();
            return Err(Panic::Plain("close of closed channel".into()));
        }
        self.closed.store(true, Relaxed);

        let mut woken = SmallVec::<[&Goroutine; 16]>::new();
        while let Some(receiver) = claim(&self.receivers, solo) {
            self.clear(receiver.element());
            woken.push(receiver.complete(false));
        }
        let first_sender = woken.len();
        if let Some(address) = self.watched_address() {
            g.release(address);
            woken.iter().for_each(|receiver| receiver.acquire_asleep(address, false));
        }
        while let Some(sender) = claim(&self.senders, solo) {
            woken.push(sender.complete(false));
        }
        self.lock.unlock();

        for sender in &woken[first_sender..] {
            fail_send(sender);
        }
        m.goready_all(woken);
        Ok(())
    }
}

/// Cancels a parked goroutine's send, receive or `select`. With the world stopped it needs no lock.
pub fn withdraw(world: &World, g: &Goroutine) {
    let waiters = match g.reason.get() {
        WaitReason::Select => {
            g.on_resume.set(OnResume::Nothing);
            // SAFETY: the cases are in the frame of a goroutine that is parked in a `select`.
            unsafe { &*g.cases.get() }
        }
        reason @ (WaitReason::Send | WaitReason::Receive) => {
            g.waiter.sends.set(reason == WaitReason::Send);
            slice::from_ref(&g.waiter)
        }
        reason => unreachable!("a wait in {} is on no channel", reason.text()),
    };
    for waiter in waiters {
        // SAFETY: such a waiter names a channel or nil, and keeps it alive.
        if let Some(channel) = unsafe { Channel::at(waiter.object.get()) } {
            channel.dequeue(world.machine(), waiter);
        }
    }
}

/// A waiter that has left a channel's queue. Its goroutine is the claimer's, to complete and to wake.
#[derive(Clone, Copy)]
struct Claimed(&'static Waiter);

/// Dequeues the first waiter that no other channel has won.
#[inline(always)]
fn claim(queue: &WaitQueue, solo: Option<Solo>) -> Option<Claimed> {
    loop {
        let waiter = queue.pop()?;
        let g = waiter.goroutine();

        // A plain send or receive uses the waiter in its G, and is in this queue alone.
        if ptr::eq(waiter, &g.waiter) {
            return Some(Claimed(waiter));
        }

        // A `select` is in several, under several locks. The exchange pairs with those that the
        // other channels make, so that exactly one wins.
        if !g.selected.load(Relaxed) {
            if solo.is_some() {
                g.selected.store(true, Relaxed);
            }
            if solo.is_some() || !g.selected.swap(true, AcqRel) {
                return Some(Claimed(waiter));
            }
        }
    }
}

impl Claimed {
    #[inline(always)]
    fn element(self) -> Element {
        // SAFETY: the goroutine lent this place to the channel when it parked, and is parked still.
        unsafe { Element::at(self.0.element.get()) }
    }

    /// Gives the goroutine the results that its native would have: `ok`, and for a `select` first
    /// the index of the case.
    #[inline(always)]
    fn complete(self, ok: bool) -> &'static Goroutine {
        let g = self.0.goroutine();
        if g.on_resume.get() == OnResume::WithdrawCases {
            let offset = ptr::from_ref(self.0).addr() - g.cases.get().addr();
            g.result.set([offset / size_of::<Waiter>(), ok.into()]);
        } else {
            g.result.set([ok.into(), 0]);
        }
        g
    }
}
