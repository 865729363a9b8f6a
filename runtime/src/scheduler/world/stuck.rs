//! Finding that a goroutine can never wake.
//!
//! A goroutine that waits on a channel or a lock can wake only if something that can still run can reach
//! that object. So the search starts from the timers, the finalizers and the goroutines that need
//! nobody's help, and takes in each waiter whose object it meets. Package-level variables are no roots
//! here: one counts when the search meets its address, or code that can use it.
//!
//! The test for a deadlock notices only when every goroutine is asleep, which one ticker can hide.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;

use rustc_hash::FxHashSet;

use crate::heap::Tracer;
use crate::scheduler::goroutine::roots;
use crate::scheduler::{Goroutine, Status, WaitReason, World};
use crate::stack::Scanner;
use crate::traceback;

impl World<'_> {
    pub(in crate::scheduler) fn is_stuck(&self, target: &Goroutine) -> bool {
        awaited(target).is_some()
            && !self.may_run(|g| ptr::eq(g, target)).contains(&target.id.get())
    }

    /// Every goroutine that can never wake.
    pub(crate) fn stuck(&self) -> Vec<&'static Goroutine> {
        let may_run = self.may_run(|_| false);
        self.instance.living().filter(|g| !may_run.contains(&g.id.get())).collect()
    }

    /// The ids of the goroutines that may run again, or of enough to include one that is `wanted`.
    fn may_run(&self, wanted: impl Fn(&Goroutine) -> bool) -> FxHashSet<u64> {
        let instance = self.instance;
        let mut search = Search::default();
        for g in instance.living() {
            match awaited(g) {
                Some(objects) => {
                    for object in objects {
                        search.waiting.entry(object).or_default().push(g);
                    }
                }
                None => search.woken.push(g),
            }
        }
        if search.waiting.is_empty() {
            return search.woken.iter().map(|g| g.id.get()).collect();
        }

        // SAFETY: the world stays stopped for as long as it is borrowed.
        let mut tracer = unsafe { Tracer::new(instance.heap()) };
        let finalizers = instance.heap().finalizer_roots();
        tracer.add(&finalizers);
        let mut can_run = !(search.woken.is_empty() && finalizers.is_empty());
        self.scan_timers(|timers| {
            can_run = true;
            tracer.add(timers);
        });

        let globals = instance.globals() as usize;
        let mut scanner = Scanner::new(instance.program(), false);
        while can_run {
            // Follow the stacks of those that may run, and wake whoever waits on what they reach.
            while let Some(g) = search.woken.pop() {
                if search.seen.insert(g.id.get()) {
                    if wanted(g) {
                        return search.seen;
                    }
                    tracer.add(&[g.startpc.get()]);
                    tracer.add(&Vec::from_iter(traceback::return_addresses(g)));
                    // SAFETY: this search uses no other thread.
                    unsafe { roots::scan(g, self, &mut scanner, &mut |word| tracer.add(&[word])) };
                }
            }
            tracer.drain(|object| search.reach(object));
            if !search.woken.is_empty() {
                continue;
            }

            // The heap leads no further. Go on from the variables that the code met so far can use.
            let mut offsets = Vec::new();
            let mut outside = Vec::new();
            for word in tracer.take_foreign() {
                match instance.global_at(word) {
                    Some(offset) => offsets.push(offset),
                    None => outside.push(word),
                }
            }
            can_run = false;
            for (offset, layout) in instance.program().globals_in_reach(&outside, &offsets) {
                if search.variables.insert(offset) {
                    can_run = true;
                    // SAFETY: the program keeps a variable with this layout there.
                    unsafe { tracer.add_variable(globals + offset, layout) };
                    search.reach(globals + offset..globals + offset + layout.size);
                }
            }
        }
        search.seen
    }
}

#[derive(Default)]
struct Search {
    /// By the address of what they wait on.
    waiting: BTreeMap<usize, Vec<&'static Goroutine>>,
    /// Those that may run, and are still to be scanned.
    woken: Vec<&'static Goroutine>,
    /// The ids of those that have been.
    seen: FxHashSet<u64>,
    /// The offsets of the package-level variables that have been reached.
    variables: FxHashSet<usize>,
}

impl Search {
    /// Wakes whoever waits on something in this memory.
    fn reach(&mut self, memory: Range<usize>) {
        self.woken.extend(self.waiting.extract_if(memory, |_, _| true).flat_map(|(_, all)| all));
    }
}

/// The objects through which another goroutine must act for `g` to go on. Nothing if it needs no other.
fn awaited(g: &Goroutine) -> Option<impl Iterator<Item = usize>> {
    use WaitReason::*;
    let waiters = match g.reason.get() {
        _ if g.status() != Status::Waiting => return None,
        // One that has not started knows no slot yet.
        Coroutine if g.waiter.object.get().is_null() => return None,
        Sleep | Io => return None,
        ReceiveNil | SendNil | SelectNoCases => &[],
        // SAFETY: the cases are in the frame of a goroutine that is parked.
        Select => unsafe { &*g.cases.get() },
        Receive | Send | Mutex | ReadLock | WriteLock | Cond | WaitGroup | Coroutine => {
            std::slice::from_ref(&g.waiter)
        }
    };
    Some(waiters.iter().map(|waiter| waiter.object.get() as usize))
}
