//! The bubbles of `testing/synctest`: goroutines that have a clock of their own, which moves only when
//! they are all *durably blocked*, that is, when only one of them or that clock could wake any.
//!
//! Counting them as they park and wake would tax every switch of every program. So the goroutine that
//! made the bubble, which is outside it, looks from time to time with the world stopped ([`advance`]).

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::clock::SECOND;
use super::{Clock, Goroutine, NEVER, Solo, Status, Switch, WaitReason};
use crate::panic::Panic;
use crate::timer::Timers;
use crate::value::Pointer;
use crate::{Instance, natives, race};

/// Midnight UTC at the start of 2000, in Unix nanoseconds.
const START: i64 = 946_684_800 * SECOND;

pub(crate) struct Bubble {
    pub clock: Clock,
    pub timers: Timers,
    /// The addresses of the channels that its goroutines have made.
    channels: Mutex<FxHashSet<usize>>,
    /// The goroutine that is in `Wait`.
    waiter: Mutex<Option<&'static Goroutine>>,
    /// For the race detector, the past of those of its goroutines that have ended.
    pub departed: Mutex<race::Clock>,
}

// SAFETY: the clock is an atomic number and never a seeded run's, and the rest is behind locks.
unsafe impl Send for Bubble {}
// SAFETY: the same holds for sharing it.
unsafe impl Sync for Bubble {}

/// A timer may outlive its bubble's goroutines, so every bubble lasts as long as its instance.
#[derive(Default)]
#[allow(clippy::vec_box, reason = "goroutines and timers point at them")]
struct Bubbles(Mutex<Vec<Box<Bubble>>>);

/// What [`advance`] has found. Numbered as in `synctest.gol`.
enum Progress {
    Busy,
    Moved,
    Ended,
    Stuck,
}

natives! {
    [bounded]
    fn IsInBubble(g: &Goroutine) -> bool {
        g.bubble().is_some()
    }

    /// Puts the caller in a new bubble, so that the goroutines that it starts are too. Returns its number.
    [bounded]
    fn enter(g: &Goroutine) -> usize {
        let mut bubbles = g.state::<Bubbles>().0.lock().unwrap();
        bubbles.push(Box::new(Bubble {
            clock: Clock::Bubble(AtomicI64::new(START)),
            timers: Timers::new(),
            channels: Mutex::default(),
            waiter: Mutex::default(),
            departed: Mutex::default(),
        }));
        let number = bubbles.len() - 1;
        drop(bubbles);

        g.rare().bubble = Some(bubble(g.instance(), number));
        number
    }

    [bounded]
    fn leave(g: &Goroutine) {
        g.rare().bubble = None;
    }

    /// Wakes some of the bubble's goroutines, if it is time to. Its clock moves only while `is_running`.
    [stops_world, step, wakes]
    fn advance(g: &Goroutine, number: usize, is_running: Pointer) -> i64 {
        let bubble = bubble(g.instance(), number);
        let progress = g.stop_the_world(|_| {
            // SAFETY: `Run` passes a `*bool`, and the goroutine that writes it is stopped.
            bubble.advance(g, unsafe { *is_running.0 != 0 })
        });
        progress as i64
    }

    [bounded, step]
    fn Wait(g: &Goroutine) -> Switch {
        let Some(bubble) = g.bubble() else { return refuse(g, "goroutine is not in a bubble") };
        if bubble.waiter.lock().unwrap().get_or_insert(g.handle()).id != g.id {
            return refuse(g, "wait already in progress");
        }
        // `advance` wakes it only when it has seen it parked.
        g.waiter.clear();
        g.gopark(WaitReason::Sleep, || {})
    }
}

fn refuse(g: &Goroutine, text: &str) -> Switch {
    g.raise(Panic::Text(text.to_owned()));
    g.resume()
}

fn bubble(instance: &'static Instance, number: usize) -> &'static Bubble {
    let address = &raw const *instance.state::<Bubbles>().0.lock().unwrap()[number];
    // SAFETY: the box stays in the list for as long as the instance lives.
    unsafe { &*address }
}

impl Instance {
    /// Shows the collector the timers that are queued in bubbles. The world is stopped.
    pub(super) fn scan_bubbles(&self, solo: Solo, mut visit: impl FnMut(&[usize])) {
        for bubble in self.state::<Bubbles>().0.lock().unwrap().iter() {
            bubble.timers.scan(solo, &mut visit);
        }
    }
}

impl Bubble {
    #[cold]
    pub(crate) fn adopt(&self, channel: *const u8) {
        self.channels.lock().unwrap().insert(channel.addr());
    }

    /// Cancels the `Sleep` or `Wait` of one of its goroutines. The world is stopped.
    pub(super) fn withdraw(&self, g: &Goroutine, solo: Solo) {
        self.timers.withdraw(g, solo);
        self.waiter.lock().unwrap().take_if(|waiter| ptr::eq(*waiter, g));
    }

    /// `g` has stopped the world.
    fn advance(&self, g: &Goroutine, is_running: bool) -> Progress {
        let m = g.machine();
        if self.clock.reached(self.timers.earliest()) {
            m.fire_due(&self.timers, self.clock.now());
            return Progress::Moved;
        }

        let is_member = |other: &&Goroutine| other.bubble().is_some_and(|its| ptr::eq(its, self));
        let mut members = m.scheduler().goroutines().filter(is_member).peekable();
        if members.peek().is_none() {
            self.order_after_members(g, members);
            self.close(m.solo());
            return Progress::Ended;
        }
        if !members.all(|member| self.is_durably_blocked(member)) {
            return Progress::Busy;
        }

        if let Some(waiter) = self.waiter.lock().unwrap().take() {
            self.order_after_members(waiter, m.scheduler().goroutines().filter(is_member));
            m.goready(waiter);
            return Progress::Moved;
        }
        match (&self.clock, self.timers.earliest()) {
            (Clock::Bubble(now), next) if is_running && next != NEVER => {
                now.store(next, Relaxed);
                m.fire_due(&self.timers, next);
                Progress::Moved
            }
            _ => Progress::Stuck,
        }
    }

    /// Tells the race detector that all which its goroutines have done comes before what `g` does next.
    fn order_after_members<'a>(&self, g: &Goroutine, members: impl Iterator<Item = &'a Goroutine>) {
        if g.witness.is_present() {
            g.acquire_from(&self.departed.lock().unwrap());
            members.for_each(|member| g.follow(member));
        }
    }

    /// Frees all but the bubble itself.
    fn close(&self, solo: Option<Solo>) {
        self.timers.clear(solo);
        *self.channels.lock().unwrap() = FxHashSet::default();
    }

    fn is_durably_blocked(&self, g: &Goroutine) -> bool {
        use WaitReason::*;
        let channels = self.channels.lock().unwrap();
        let is_own = |channel: *mut u8| channel.is_null() || channels.contains(&channel.addr());
        g.status() == Status::Waiting
            && match g.reason.get() {
                Receive | Send => is_own(g.waiter.object.get()),
                // SAFETY: a goroutine that is parked in a `select` has its cases in its frame.
                Select => unsafe { &*g.cases.get() }.iter().all(|case| is_own(case.object.get())),
                ReceiveNil | SendNil | SelectNoCases | Sleep | Cond | WaitGroup | Coroutine => true,
                Mutex | ReadLock | WriteLock | Io => false,
            }
    }
}
