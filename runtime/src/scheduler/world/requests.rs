//! What every M looks for at a safepoint. All requests are bits of one byte, so that finding none is
//! one load.

use std::hint;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU8};
use std::sync::{Condvar, Mutex, MutexGuard};

use crate::scheduler::Clock;

/// Some thread is stopping the world, or has stopped it.
const STOP: u8 = 1;
/// The heap has reached its goal.
const COLLECT: u8 = 2;
/// The instance has ended. It is never cleared.
const END: u8 = 4;
/// A host has posted a task.
const TASK: u8 = 8;

/// How often to test a condition before giving up the core. Most stops are over in microseconds.
pub const SPINS: u32 = 1_000;

#[derive(Default)]
#[repr(align(64))]
pub struct Requests {
    /// Any thread sets bits, and the stopper clears them. SeqCst pairs with the accesses to each P's
    /// `Away`, and with the fences of `processor::idle`.
    bits: AtomicU8,
    /// Held to change `STOP`. It counts the Ms that wait for `restarted`.
    waiting: Mutex<usize>,
    restarted: Condvar,
    /// Nanoseconds spent stopped. The stopper adds to it before it clears `STOP`.
    time_stopped: AtomicI64,
}

/// What an M at a safepoint has to do.
pub enum Pending {
    Nothing,
    /// Stop the world, for a collection or a host's tasks.
    Work,
    /// Keep off the heap until the world restarts, or leave if it has ended.
    Pause,
}

impl Requests {
    #[inline]
    pub fn any(&self) -> bool {
        self.bits.load(SeqCst) != 0
    }

    pub fn any_but_collection(&self) -> bool {
        self.bits.load(SeqCst) & !COLLECT != 0
    }

    pub fn pending(&self) -> Pending {
        match self.bits.load(SeqCst) {
            0 => Pending::Nothing,
            bits if bits & (STOP | END) == 0 => Pending::Work,
            _ => Pending::Pause,
        }
    }

    pub fn request_collection(&self) {
        self.bits.fetch_or(COLLECT, SeqCst);
    }

    pub fn request_task(&self) {
        self.bits.fetch_or(TASK, SeqCst);
    }

    pub fn has_task(&self) -> bool {
        self.bits.load(SeqCst) & TASK != 0
    }

    /// Clears the requests that the stopper is about to serve, and says whether one is to collect.
    pub fn take_work(&self) -> bool {
        self.bits.fetch_and(!(COLLECT | TASK), SeqCst) & COLLECT != 0
    }

    pub fn request_end(&self) {
        self.bits.fetch_or(END, SeqCst);
        let _waiting = self.waiting.lock().unwrap();
        self.restarted.notify_all();
    }

    /// Says whether the caller is first, and so is the stopper.
    pub fn request_stop(&self) -> bool {
        let _waiting = self.waiting.lock().unwrap();
        self.bits.fetch_or(STOP, SeqCst) & STOP == 0
    }

    /// For the stopper.
    pub fn restart(&self) {
        let waiting = self.waiting.lock().unwrap();
        self.bits.fetch_and(!STOP, SeqCst);
        if *waiting != 0 {
            self.restarted.notify_all();
        }
    }

    /// Waits until the world runs, and keeps it from stopping until the guard is dropped. It returns
    /// nothing if the instance has ended.
    pub fn await_restart(&self) -> Option<MutexGuard<'_, usize>> {
        let is_stopped = || self.bits.load(SeqCst) & (STOP | END) == STOP;
        for _ in 0..SPINS {
            if !is_stopped() {
                break;
            }
            hint::spin_loop();
        }

        let mut waiting = self.waiting.lock().unwrap();
        *waiting += 1;
        waiting = self.restarted.wait_while(waiting, |_| is_stopped()).unwrap();
        *waiting -= 1;

        let has_ended = self.bits.load(SeqCst) & END != 0;
        (!has_ended).then_some(waiting)
    }

    pub fn note_time_stopped(&self, nanoseconds: i64) {
        self.time_stopped.fetch_add(nanoseconds, Relaxed);
    }

    /// A clock that stands still while the world does, and gives no reading then. Time slices are
    /// measured on it, so that a collection uses up nobody's.
    pub fn running_time(&self, clock: &Clock) -> Option<i64> {
        let now = clock.now();
        let is_running = self.bits.load(SeqCst) & STOP == 0;
        is_running.then(|| now - self.time_stopped.load(Relaxed))
    }
}
