//! Timers.
//!
//! A timer *is* its channel, with no buffer: a receiver that finds it due makes the value itself. So
//! it is in a P's queue only while a goroutine waits on it (or it has a function to start), a dropped
//! timer is plain garbage, and `Stop` and `Reset` cannot leave a stale value behind.
//!
//! Under `asynctimerchan=1` they must, as before Go 1.23. Such a channel has a capacity of one, and
//! a value that is due when its timer is set stays `held` for the next receiver.

pub(crate) mod natives;
mod queue;

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicUsize};

use queue::Target;
pub use queue::Timers;

use crate::channel::Channel;
use crate::heap::Layout;
use crate::scheduler::bubble::Bubble;
use crate::scheduler::{
    Clock, Goroutine, Machine, NEVER, Processor, Switch, WaitReason, new_parked,
};
use crate::value::Pointer;

/// The seconds from year 1, where `time.Time` starts, to 1970.
const UNIX_EPOCH: i64 = 62_135_596_800;

/// In the Go heap. The channel's lock guards `when`, `held` and `period`, and a queue's lock the last two.
#[repr(C)]
pub struct Timer {
    channel: Channel,
    /// [`NEVER`] once it is stopped, or its value is received.
    when: AtomicI64,
    /// When the value in its buffer fell due, or [`NEVER`].
    held: AtomicI64,
    period: Cell<i64>,
    /// `AfterFunc`'s argument, or nil.
    function: Pointer,
    /// The address of the variable `time.Local`, or the pc that made it if it has a function.
    origin: usize,
    /// If it was made in one, it goes by that clock and waits in that queue.
    bubble: Option<&'static Bubble>,
    queue: AtomicPtr<Timers>,
    index: Cell<usize>,
}

/// `time.Time`.
#[repr(C)]
pub struct Time {
    seconds: i64,
    nanoseconds: i64,
    monotonic: i64,
    location: usize,
}

crate::twins! {
    Time is "time.Time" { seconds, nanoseconds, monotonic, location }
}

impl Goroutine {
    /// Sleeps by [its own clock](Self::clock).
    #[inline]
    pub(crate) fn sleep(&self, duration: i64) -> Switch {
        self.sleep_in(self.bubble(), self.clock().after(duration))
    }

    /// Sleeps by the instance's clock.
    pub(crate) fn sleep_until(&self, when: i64) -> Switch {
        self.sleep_in(None, when)
    }

    #[inline]
    fn sleep_in(&self, bubble: Option<&Bubble>, when: i64) -> Switch {
        let m = self.machine();
        self.waiter.clear();
        self.gopark(WaitReason::Sleep, || {
            m.add_timer(bubble, when, Target::Sleeper(self.handle()), true)
        })
    }
}

impl Machine {
    /// See [`Machine::offer_timer`] for `parking`.
    #[inline]
    fn add_timer(&self, bubble: Option<&Bubble>, when: i64, target: Target, parking: bool) {
        if let Some(bubble) = bubble {
            return bubble.timers.add(when, target, self.solo());
        }
        self.processor().timers.add(when, target, self.solo());
        self.offer_timer(when, parking);
    }

    #[inline]
    pub(crate) fn run_timers(&self, p: &Processor) {
        if self.instance.clock.reached(p.timers.earliest()) {
            self.fire_timers(p);
        }
    }

    /// Fires the due timers of any P, waking their goroutines here in order of deadline.
    #[inline(never)]
    pub(crate) fn fire_timers(&self, p: &Processor) {
        self.fire_due(&p.timers, self.instance.clock.now());
    }

    #[inline]
    pub(crate) fn fire_due(&self, timers: &Timers, now: i64) {
        let mut first = true;
        while let Some(target) = timers.take_due(now, self.solo()) {
            let woken = match target {
                Target::Sleeper(g) => Some(g),
                Target::Timer(timer) => timer.fire(self, now),
            };
            if let Some(g) = woken {
                self.ready(g, std::mem::take(&mut first));
            }
        }
    }
}

impl Timer {
    /// # Safety
    /// `function` is nil or a `func()`, which the timer starts as a goroutine.
    unsafe fn allocate(g: &Goroutine, function: Pointer, origin: usize) -> &'static Timer {
        // `time.Local` is a package-level variable, so only a function needs scanning.
        let layout = if function.0.is_null() { Layout::bytes } else { Layout::conservative };
        // SAFETY: the memory is new, and zero is a valid timer.
        let timer = unsafe { &mut *g.allocate(&layout(size_of::<Timer>())).cast::<Timer>() };
        timer.channel.capacity =
            usize::from(function.0.is_null() && g.instance().godebug.buffers_timers());
        timer.channel.timed = true;
        timer.channel.element_size = size_of::<Time>() as u32;
        timer.function = function;
        timer.origin = origin;
        timer.held = AtomicI64::new(NEVER);
        timer.bubble = g.bubble();
        if let Some(bubble) = timer.bubble {
            bubble.adopt(ptr::from_ref(timer).cast());
        }
        timer
    }

    /// The clock that it goes by, given the instance's.
    #[inline]
    fn clock<'a>(&self, outside: &'a Clock) -> &'a Clock {
        self.bubble.map_or(outside, |bubble| &bubble.clock)
    }

    /// # Safety
    /// `allocate` made it.
    unsafe fn at(pointer: Pointer) -> &'static Timer {
        // SAFETY: `allocate` made the pointer, and a timer lives while it is used or queued.
        unsafe { &*pointer.0.cast() }
    }

    /// The timer of a `timed` channel.
    #[inline]
    pub(crate) fn of(channel: &Channel) -> &'static Timer {
        assert!(channel.timed);
        // SAFETY: only `allocate` sets `timed`, in the channel that a timer starts with.
        unsafe { Timer::at(Pointer(ptr::from_ref(channel).cast_mut().cast())) }
    }

    #[inline]
    fn next_event(&self) -> i64 {
        self.when.load(Relaxed).min(self.held.load(Relaxed))
    }

    /// Unless it is `exact`, it may wrongly say no if the kernel's coarse clock has stalled.
    #[inline]
    pub fn is_due(&self, clock: &Clock, exact: bool) -> bool {
        let clock = self.clock(clock);
        let when = self.next_event();
        if exact { when != NEVER && when <= clock.now() } else { clock.reached(when) }
    }

    /// Takes the value, if it is due. The lock is held.
    pub(crate) fn poll(&'static self, m: &Machine, exact: bool) -> Option<Time> {
        self.is_due(&m.instance.clock, exact).then(|| {
            let time = self.expire(&m.instance.clock);
            self.reschedule(m, false);
            time
        })
    }

    /// Puts it in this P's queue if anything awaits it, and otherwise in none. The lock is held.
    pub(crate) fn reschedule(&'static self, m: &Machine, parking: bool) {
        Timers::remove(self, m.solo());
        let when = self.next_event();
        if when != NEVER && !(self.function.0.is_null() && self.channel.receivers.is_empty()) {
            m.add_timer(self.bubble, when, Target::Timer(self), parking);
        }
    }

    fn set(&'static self, g: &Goroutine, when: i64, period: i64) -> bool {
        self.channel.lock.lock(g.solo());
        if self.channel.capacity > 0 && self.is_due(&g.instance().clock, true) {
            let due = self.take_due(self.clock(&g.instance().clock).now());
            self.held.store(due, Relaxed);
        }
        if when != NEVER {
            self.note_setting(g);
        }
        let was_active = self.when.load(Relaxed) != NEVER;
        self.when.store(when, Relaxed);
        self.period.set(period);
        self.reschedule(g.machine(), false);
        self.channel.lock.unlock();
        was_active
    }

    /// Tells the race detector that what `g` has done so far comes before the timer's event.
    #[inline]
    fn note_setting(&self, g: &Goroutine) {
        if let Some(address) = self.channel.watched_address() {
            g.release_timer(address);
        }
    }

    /// Returns the goroutine to wake. The timer has left its queue, and may have been set since.
    fn fire(&'static self, m: &Machine, now: i64) -> Option<&'static Goroutine> {
        let clock = &m.instance.clock;
        self.channel.lock.lock(m.solo());
        let woken = if self.next_event() > now {
            None
        } else if self.function.0.is_null() {
            self.channel.give_with(m.solo(), |element| {
                let time = self.expire(clock);
                if !element.is_null() {
                    // SAFETY: the receiver lent room for a `time.Time`.
                    unsafe { element.cast::<Time>().write(time) };
                }
            })
        } else {
            self.when.store(NEVER, Relaxed);
            // SAFETY: `AfterFunc` was given a `func()`, and it is not nil.
            let started = unsafe { new_parked(m, self.function, 0, self.origin) };
            started.join(self.bubble);
            Some(started)
        };
        if let (Some(woken), Some(address)) = (woken, self.channel.watched_address()) {
            woken.acquire_asleep(address, !self.function.0.is_null());
        }
        self.reschedule(m, false);
        self.channel.lock.unlock();
        woken
    }

    /// Takes the value that is due, and returns since when. A ticker drops the ticks that have passed since.
    fn take_due(&self, now: i64) -> i64 {
        let due = self.next_event();
        self.held.store(NEVER, Relaxed);

        let when = self.when.load(Relaxed);
        if when <= now {
            let next = match self.period.get() {
                0 => NEVER,
                period => (now - (now - when) % period).saturating_add(period).min(NEVER - 1),
            };
            self.when.store(next, Relaxed);
        }
        due
    }

    /// The same, as the value to send.
    fn expire(&self, clock: &Clock) -> Time {
        let clock = self.clock(clock);
        let now = clock.now();
        let when = self.take_due(now);
        let late = now - when;
        let (seconds, nanoseconds) = clock.wall(late);
        // SAFETY: only a timer without a function expires, and the globals outlive every timer.
        let location = unsafe { AtomicUsize::from_ptr(self.origin as *mut usize) }.load(Relaxed);
        Time {
            seconds: seconds + UNIX_EPOCH,
            nanoseconds,
            monotonic: clock.reading(when),
            location,
        }
    }
}
