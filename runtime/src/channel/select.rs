//! `select`.
//!
//! Usually some case is ready, and only its channel need be locked. Otherwise the goroutine locks them
//! all, in order of address, so that taking `default` or going to sleep is true of one moment. It then
//! waits in every queue. The first party to set `g.selected` completes its case, and `execute` takes
//! the others out of their queues before the goroutine runs again.

use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::{Attempt, Channel};
use crate::natives;
use crate::scheduler::wait::Waiter;
use crate::scheduler::{Goroutine, OnResume, Solo, Switch, WaitReason};
use crate::timer::Timer;
use crate::value::Lent;

const DEFAULT: usize = usize::MAX;

type Cases = &'static [Waiter];

natives! {
    /// Its results are the index of the chosen case, and `ok`.
    fn selectgo(g: &Goroutine, cases: Lent, count: usize, block: bool) -> Switch {
        if count == 0 && block {
            g.waiter.clear();
            return g.gopark(WaitReason::SelectNoCases, || {});
        }
        // SAFETY: the caller's frame holds this many cases, and stays until the select is over.
        let cases = unsafe { adopt(g, cases.0.cast(), count) };
        if let Some((index, channel)) = choose(g, cases, block) {
            channel.lock.lock(g.solo());
            let attempt = channel.attempt_case(g, &cases[index]);
            channel.lock.unlock();
            if let Some(ok) = attempt.conclude(g, cases[index].sends.get()) {
                return g.resume_with([index, ok.into()]);
            }
        }
        select_locked(g, cases, block)
    }
}

/// Makes waiters of the cases, of which generated code has filled in the first three words.
///
/// # Safety
/// `first` points at `count` cases that outlive the select.
#[inline(always)]
unsafe fn adopt(g: &Goroutine, first: *mut Waiter, count: usize) -> Cases {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe {
        (0..count).for_each(|index| Waiter::finish(first.add(index), g.handle()));
        slice::from_raw_parts(first, count)
    }
}

#[inline(always)]
fn select_locked(g: &Goroutine, cases: Cases, block: bool) -> Switch {
    let locks = Locks::acquire(cases, g.solo());
    // An attempt fails only by clearing a queue of waiters that lost, so this ends.
    while let Some((index, channel)) = choose(g, cases, block) {
        let attempt = channel.attempt_case(g, &cases[index]);
        if !matches!(attempt, Attempt::Blocked) {
            locks.release();
            let ok = attempt.conclude(g, cases[index].sends.get()) == Some(true);
            return g.resume_with([index, ok.into()]);
        }
    }
    if !block {
        locks.release();
        return g.resume_with([DEFAULT, 0]);
    }
    g.selected.store(false, Relaxed);
    g.cases.set(cases);
    g.on_resume.set(OnResume::WithdrawCases);
    g.waiter.clear();
    let mut has_twins = false;
    for (case, channel) in open(cases) {
        channel.enqueue(g.machine(), case, case.sends.get());
        has_twins |= case.follows_twin();
    }
    if has_twins {
        requeue_shuffled(g, cases);
    }
    g.gopark(WaitReason::Select, || locks.release())
}

/// Of several cases in one queue the first is taken, so each must have the same chance to be first.
#[cold]
fn requeue_shuffled(g: &Goroutine, cases: Cases) {
    let mut waiting: Vec<_> = open(cases).collect();
    while !waiting.is_empty() {
        let (case, channel) = waiting.swap_remove(g.random() as usize % waiting.len());
        channel.dequeue(g.machine(), case);
        channel.enqueue(g.machine(), case, case.sends.get());
    }
}

/// Picks evenly among the cases that look ready.
#[inline(always)]
fn choose(g: &Goroutine, cases: Cases, block: bool) -> Option<(usize, &'static Channel)> {
    let (mut chosen, mut ready, mut chance) = (None, 0_u64, 0);
    for (index, case) in cases.iter().enumerate() {
        let Some(channel) = Channel::at(case.object.get()) else { continue };
        let looks_ready = match channel.timed {
            true => Timer::of(channel).is_due(&g.instance().clock, !block),
            false => channel.looks_ready(case.sends.get()),
        };
        if looks_ready {
            ready += 1;
            if ready > 1 {
                chance = g.random();
            }
            // True once in `ready` times.
            if chance.checked_mul(ready).is_some() {
                chosen = Some((index, channel));
            }
        }
    }
    chosen
}

/// The cases whose channel is not nil.
#[inline(always)]
fn open(cases: Cases) -> impl Iterator<Item = (&'static Waiter, &'static Channel)> {
    cases.iter().filter_map(|case| Some((case, Channel::at(case.object.get())?)))
}

/// Takes a woken goroutine's other cases out of their queues.
pub fn withdraw_cases(g: &Goroutine) {
    // SAFETY: they are in the goroutine's frame, and it has not run since it set them.
    let cases = unsafe { &*g.cases.get() };
    let [chosen, _] = g.result.get();
    for (case, channel) in open(cases).filter(|&(case, _)| !std::ptr::eq(case, &cases[chosen])) {
        channel.lock.lock(g.solo());
        channel.dequeue(g.machine(), case);
        channel.lock.unlock();
    }
}

impl Channel {
    #[inline(always)]
    fn attempt_case(&self, g: &Goroutine, case: &Waiter) -> Attempt {
        match self.timed {
            true => self.attempt_timer(g, case.element.get(), true),
            false => self.attempt(g, case.element.get(), case.sends.get()),
        }
    }
}

/// Kept on g0, since the cases may be gone as soon as the first is unlocked.
struct Locks(SmallVec<[*mut u8; 8]>);

impl Locks {
    #[inline(always)]
    fn acquire(cases: Cases, solo: Option<Solo>) -> Locks {
        let mut locks = Locks(SmallVec::new());
        if solo.is_none() {
            cases.iter().for_each(|case| locks.0.push(case.object.get()));
            locks.0.sort_unstable();
            locks.0.dedup();
            locks.channels().for_each(|channel| channel.lock.lock(None));
        }
        locks
    }

    #[inline(always)]
    fn release(self) {
        self.channels().for_each(|channel| channel.lock.unlock());
    }

    #[inline(always)]
    fn channels(&self) -> impl Iterator<Item = &'static Channel> {
        self.0.iter().filter_map(|&address| Channel::at(address))
    }
}
