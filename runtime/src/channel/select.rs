//! `select`. Generated code lays its cases out in its frame, and [`selectgo`] returns the index of one.
//!
//! 1. Usually some case is ready. A look without locks picks one, and only its channel is locked.
//!    Go sorts and locks them all every time.
//! 2. Otherwise the goroutine locks them all, so that taking `default` or going to sleep is true of
//!    one moment. It does so in order of address, so two `select`s cannot each wait for the other.
//! 3. If still none is ready, it parks with a waiter in every queue.
//! 4. The first party to set `g.selected` completes its case, and wakes it. Any other that meets one of
//!    its waiters drops that and goes on.
//! 5. Before it runs again, the M that resumes it takes the rest out of their queues
//!    ([`withdraw_cases`]).

use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use smallvec::SmallVec;

use super::Channel;
use super::element::Element;
use super::transfer::Attempt;
use crate::natives;
use crate::scheduler::wait::Waiter;
use crate::scheduler::{Goroutine, OnResume, Solo, Switch, WaitReason};
use crate::timer::Timer;
use crate::value::BorrowedMut;

const DEFAULT: usize = usize::MAX;

natives! {
    /// Its results are the index of the chosen case, and `ok`. It does not `block` if it has a default.
    [bounded, step, wakes]
    fn selectgo(g: &Goroutine, cases: BorrowedMut, count: usize, block: bool) -> Switch {
        if count == 0 && block {
            g.waiter.clear();
            return g.gopark(WaitReason::SelectNoCases, || {});
        }
        // SAFETY: the caller's frame holds this many cases, and stays until the select is over.
        let cases = unsafe { adopt(g, cases.0.cast(), count) };

        if let Some((index, channel)) = choose(g, cases, block) {
            channel.lock.lock(g.solo());
            let attempt = cases[index].attempt(g, channel);
            channel.lock.unlock();
            if let Some(ok) = attempt.conclude(g, cases[index].sends()) {
                return g.resume_with([index, ok.into()]);
            }
        }
        select_locked(g, cases, block)
    }
}

/// A waiter whose object is a channel or nil, and whose element is of that channel's type.
#[repr(transparent)]
struct Case(Waiter);

type Cases = &'static [Case];

impl Case {
    /// A case with a nil channel is never ready.
    #[inline(always)]
    fn channel(&self) -> Option<&'static Channel> {
        // SAFETY: a case names a channel or nil, and its goroutine's frame keeps that alive.
        unsafe { Channel::at(self.0.object.get()) }
    }

    #[inline(always)]
    fn sends(&self) -> bool {
        self.0.sends.get()
    }

    /// `channel` is its own, and is locked.
    #[inline(always)]
    fn attempt(&self, g: &Goroutine, channel: &Channel) -> Attempt {
        // SAFETY: a case's element is of its channel's type, and lasts as long as the select.
        let element = unsafe { Element::at(self.0.element.get()) };
        channel.attempt_exactly(g, element, self.sends())
    }
}

/// Makes waiters of the cases, of which generated code has filled in the first three words.
///
/// # Safety
/// `first` points at `count` such cases, which outlive the select.
#[inline(always)]
unsafe fn adopt(g: &Goroutine, first: *mut Waiter, count: usize) -> Cases {
    if count == 0 {
        return &[];
    }
    // SAFETY: there are `count` cases, and once each is finished they are whole waiters.
    unsafe {
        for index in 0..count {
            Waiter::finish(first.add(index), g.handle());
        }
        slice::from_raw_parts(first.cast(), count)
    }
}

/// Steps 2 and 3.
#[inline(always)]
fn select_locked(g: &Goroutine, cases: Cases, block: bool) -> Switch {
    let locks = Locks::acquire(cases, g.solo());

    // An attempt fails only by clearing a queue of waiters that lost, so this ends.
    while let Some((index, channel)) = choose(g, cases, block) {
        let attempt = cases[index].attempt(g, channel);
        if !matches!(attempt, Attempt::Blocked) {
            locks.release();
            let ok = attempt.conclude(g, cases[index].sends()) == Some(true);
            return g.resume_with([index, ok.into()]);
        }
    }
    if !block {
        locks.release();
        return g.resume_with([DEFAULT, 0]);
    }

    // The unlocks publish all of this to whoever finds one of the waiters.
    g.selected.store(false, Relaxed);
    g.cases.set(ptr::from_ref(cases) as *const [Waiter]);
    g.on_resume.set(OnResume::WithdrawCases);
    g.waiter.clear();

    let mut has_twins = false;
    for case in cases {
        if let Some(channel) = case.channel() {
            channel.enqueue(g.machine(), &case.0, case.sends());
            has_twins |= case.0.follows_twin();
        }
    }
    if has_twins {
        requeue_shuffled(g, cases);
    }
    g.gopark(WaitReason::Select, || locks.release())
}

/// Of several cases in one queue the first is taken, so each must have the same chance to be first.
#[cold]
fn requeue_shuffled(g: &Goroutine, cases: Cases) {
    let mut waiting: Vec<_> =
        cases.iter().filter_map(|case| Some((case, case.channel()?))).collect();
    while !waiting.is_empty() {
        let (case, channel) = waiting.swap_remove(g.random() as usize % waiting.len());
        channel.dequeue(g.machine(), &case.0);
        channel.enqueue(g.machine(), &case.0, case.sends());
    }
}

/// Picks evenly among the cases that look ready, in one pass: the nth that is found replaces the
/// choice with a chance of one in n.
#[inline(always)]
fn choose(g: &Goroutine, cases: Cases, block: bool) -> Option<(usize, &'static Channel)> {
    let mut chosen = None;
    let mut ready = 0_u64;
    let mut chance = 0;
    for (index, case) in cases.iter().enumerate() {
        let Some(channel) = case.channel() else { continue };
        let looks_ready = if channel.timed {
            Timer::of(channel).is_due(&g.instance().clock, !block)
        } else {
            channel.looks_ready(case.sends())
        };

        if looks_ready {
            ready += 1;
            if ready > 1 {
                chance = g.random();
            }
            // The product fits a word once in `ready` times, and that takes no division.
            if chance.checked_mul(ready).is_some() {
                chosen = Some((index, channel));
            }
        }
    }
    chosen
}

/// Takes a woken goroutine's other cases out of their queues.
///
/// # Safety
/// `g` parked in a `select`, and has not run since.
pub unsafe fn withdraw_cases(g: &Goroutine) {
    // SAFETY: the cases are still in the goroutine's frame.
    let cases = unsafe { &*(g.cases.get() as *const [Case]) };
    let [chosen, _] = g.result.get();
    for (index, case) in cases.iter().enumerate() {
        if index != chosen
            && let Some(channel) = case.channel()
        {
            channel.lock.lock(g.solo());
            channel.dequeue(g.machine(), &case.0);
            channel.lock.unlock();
        }
    }
}

/// The channels that are locked. The list is on g0, since the goroutine may be woken, and its cases
/// gone, as soon as the first is unlocked.
struct Locks(SmallVec<[&'static Channel; 8]>);

impl Locks {
    #[inline(always)]
    fn acquire(cases: Cases, solo: Option<Solo>) -> Locks {
        let mut locks = Locks(SmallVec::new());
        if solo.is_none() {
            let channels = &mut locks.0;
            for channel in cases.iter().filter_map(Case::channel) {
                channels.push(channel);
            }
            channels.sort_unstable_by_key(|&channel| ptr::from_ref(channel));
            channels.dedup_by_key(|channel| ptr::from_ref(*channel));
            for channel in channels {
                channel.lock.lock(None);
            }
        }
        locks
    }

    #[inline(always)]
    fn release(self) {
        for channel in &self.0 {
            channel.lock.unlock();
        }
    }
}
