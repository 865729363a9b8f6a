//! The edges of the memory model: a goroutine *releases* its past to something, and whoever later
//! *acquires* that has it in their own.
//!
//! The things are known by their addresses. Each gets a [`Relay`] on first use, which the shadow points at
//! and which goes when a collection finds the address dead.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::clock::Clock;
use super::region::{EDGES, cell, is_watched};
use super::shadow::{Kind, Manner};
use crate::scheduler::Goroutine;
use crate::scheduler::wait::{Lock, RawLock};

/// What a relay counts for towards the next collection.
const RELAY_WEIGHT: usize = 256;

#[derive(Default)]
pub struct Edges {
    #[allow(clippy::vec_box, reason = "the shadow points at them")]
    relays: Mutex<Vec<Box<Relay>>>,
    /// One for all files and sockets, as in Go: what is written to one may be read from any other.
    outside: Mutex<Clock>,
}

#[derive(Default)]
struct Relay {
    address: usize,
    /// Held across an atomic operation, so that its edge is to the operation whose value it sees.
    turn: RawLock,
    contents: Lock<Contents>,
}

#[derive(Default)]
struct Contents {
    /// For a channel, that of its closing.
    clock: Clock,
    /// For a channel, that of the last send or receive at each place of its buffer.
    places: Vec<Clock>,
    next_send: usize,
    next_receive: usize,
    /// For a timer, the stack that set it.
    setter: u32,
}

/// Where the shadow keeps a watched address's relay.
fn slot(address: usize) -> &'static AtomicU64 {
    cell(address, EDGES + address / 4 % 2)
}

impl Edges {
    /// Drops the relays of objects that a collection has found dead. The world is stopped.
    pub fn forget(&self, is_dead: impl Fn(usize) -> bool) {
        for relay in self.relays.lock().unwrap().extract_if(.., |relay| is_dead(relay.address)) {
            slot(relay.address).store(0, Relaxed);
        }
    }
}

impl Drop for Edges {
    fn drop(&mut self) {
        self.forget(|_| true);
    }
}

/// What an atomic operation has done.
#[derive(Clone, Copy, PartialEq)]
pub enum Atomic {
    Load,
    Store,
    Update,
}

/// Each of these is for a goroutine whose M holds a P.
impl Goroutine {
    #[inline]
    fn existing_relay(&self, address: usize) -> Option<&Relay> {
        let relay = is_watched(address).then(|| slot(address).load(Acquire))?;
        // SAFETY: a slot is zero or points at a relay, which goes only while the world is stopped.
        unsafe { (relay as *const Relay).as_ref() }
    }

    /// Nothing for an address in a stack, which no other goroutine can know.
    #[inline]
    fn relay(&self, address: usize) -> Option<&Relay> {
        self.existing_relay(address).or_else(|| {
            is_watched(address).then(|| self.add_relay(address))?;
            self.existing_relay(address)
        })
    }

    #[cold]
    fn add_relay(&self, address: usize) {
        let relay = Box::new(Relay { address, ..Relay::default() });
        let pointer = ptr::from_ref(&*relay) as u64;
        if slot(address).compare_exchange(0, pointer, AcqRel, Acquire).is_ok() {
            self.detector().edges.relays.lock().unwrap().push(relay);
            self.heap().pace(RELAY_WEIGHT);
        }
    }

    pub(crate) fn acquire(&self, address: usize) {
        if let Some(relay) = self.existing_relay(address) {
            self.acquire_from(&relay.contents.lock(self.solo()).clock);
        }
    }

    pub(crate) fn release(&self, address: usize) {
        if let Some(relay) = self.relay(address) {
            self.release_to(&mut relay.contents.lock(self.solo()).clock);
        }
    }

    pub(super) fn acquire_outside(&self) {
        self.acquire_from(&self.detector().edges.outside.lock().unwrap());
    }

    pub(super) fn release_outside(&self) {
        self.release_to(&mut self.detector().edges.outside.lock().unwrap());
    }

    pub(super) fn begin_atomic(&self, address: usize) {
        if let Some(relay) = self.relay(address) {
            relay.turn.lock(self.solo());
        }
    }

    pub(super) fn end_atomic(&self, address: usize, size: usize, operation: Atomic) {
        let Some(relay) = self.existing_relay(address) else { return };
        let mut contents = relay.contents.lock(self.solo());
        if operation != Atomic::Store {
            self.acquire_from(&contents.clock);
        }

        let kind = if operation == Atomic::Load { Kind::Read } else { Kind::Write };
        let manner = Manner { is_atomic: true, ..kind.into() };
        self.access(address, size, manner, self.context().frame.return_address);

        if operation == Atomic::Store && !self.is_unwatched() {
            contents.clock.clear();
        }
        if operation != Atomic::Load {
            self.release_to(&mut contents.clock);
        }
        drop(contents);
        relay.turn.unlock();
    }

    /// It has sent or received, and so has any `partner` that was waiting. The channel is locked.
    ///
    /// The nth send comes before the nth receive, and that before the send which takes its place in the
    /// buffer. Values without a size all have one place, as in Go.
    #[cold]
    pub(crate) fn communicate(
        &self,
        channel: usize,
        (capacity, element_size): (usize, usize),
        sends: bool,
        partner: Option<&Goroutine>,
    ) {
        if capacity == 0 {
            let partner = partner.expect("an unbuffered channel needs two");
            self.follow(partner);
            return partner.follow(self);
        }

        let Some(relay) = self.relay(channel) else { return };
        let contents = &mut *relay.contents.lock(self.solo());
        let sides = [Some((self, sends)), partner.map(|partner| (partner, !sends))];
        for (g, sends) in sides.into_iter().flatten() {
            if element_size == 0 {
                contents.places.resize_with(1, Clock::default);
                g.acquire_from(&contents.places[0]);
                g.release_to(&mut contents.places[0]);
                continue;
            }

            let next = if sends { &mut contents.next_send } else { &mut contents.next_receive };
            let place = std::mem::replace(next, if *next + 1 == capacity { 0 } else { *next + 1 });
            if place == contents.places.len() {
                contents.places.push(Clock::default());
            }
            if !g.is_unwatched() {
                g.past().exchange(&mut contents.places[place]);
                g.end_epoch();
            }
        }
    }

    /// Acquires on behalf of a goroutine that it is about to wake, or to start.
    #[cold]
    pub(crate) fn acquire_asleep(&self, address: usize, is_new: bool) {
        if let Some(relay) = self.existing_relay(address) {
            // Its own flag is that of the P that it last ran on.
            let contents = relay.contents.lock(None);
            self.acquire_from(&contents.clock);
            if is_new {
                self.set_birth(contents.setter);
            }
        }
    }

    /// Setting a timer comes before its event.
    #[cold]
    pub(crate) fn release_timer(&self, timer: usize) {
        let setter = self.native_stack();
        if let Some(relay) = self.relay(timer) {
            let mut contents = relay.contents.lock(self.solo());
            contents.setter = setter;
            self.release_to(&mut contents.clock);
        }
    }
}
