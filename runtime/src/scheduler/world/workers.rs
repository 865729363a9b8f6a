//! Threads that help the collector to mark while the world is stopped.
//!
//! They are no Ms, which stay paused with their goroutines. The collector never waits for one to
//! wake: it starts on the work itself, and waits at the end only for those that have joined in.

use std::sync::{Condvar, Mutex};

use crate::profile::{self, Activity};
use crate::{Instance, signal};

const STACK: usize = 256 << 10;

type Work = &'static (dyn Fn(usize) + Sync);

#[derive(Default)]
pub struct Workers {
    state: Mutex<State>,
    posted: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    work: Option<Work>,
    /// Counts the postings of work.
    round: u64,
    threads: usize,
    /// How many helpers may join this round, have joined it, and have left it.
    places: usize,
    joined: usize,
    left: usize,
    dismissed: bool,
}

fn help(instance: &Instance) {
    let work = || Activity::Collect.during(|| instance.scheduler.workers.help());
    // It runs no generated code, but the signal stack that Rust gives a thread is too small for a sample.
    signal::catching_traps(0..0, || profile::sampled(instance, None, work));
}

impl Workers {
    /// Runs `work(0)`, and waits for those of the `helpers` that joined in meanwhile.
    pub fn run(&self, instance: &Instance, helpers: usize, work: &(dyn Fn(usize) + Sync)) {
        let mut state = self.state.lock().unwrap();
        // If the system has no more threads to give, those that exist do the work.
        while state.threads < helpers && instance.try_thread("gol-gc", STACK, help).is_ok() {
            state.threads += 1;
        }

        // SAFETY: the work is withdrawn, and every helper has left it, before this returns.
        state.work = Some(unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), Work>(work) });
        state.round += 1;
        state.places = helpers;
        state.joined = 0;
        state.left = 0;
        drop(state);
        self.posted.notify_all();

        // Unwinding from here would leave the helpers with a dangling reference.
        crate::bind::abort_on_panic(|| work(0));

        let mut state = self.state.lock().unwrap();
        state.work = None;
        drop(self.finished.wait_while(state, |state| state.left < state.joined));
    }

    pub fn dismiss(&self) {
        self.state.lock().unwrap().dismissed = true;
        self.posted.notify_all();
    }

    /// A helper's life. It joins each round at most once.
    fn help(&self) {
        let mut last_round = 0;
        let mut state = self.state.lock().unwrap();
        while !state.dismissed {
            let may_join = state.round != last_round && state.joined < state.places;
            match state.work {
                Some(work) if may_join => {
                    last_round = state.round;
                    state.joined += 1;
                    let index = state.joined;
                    drop(state);
                    work(index);
                    state = self.state.lock().unwrap();
                    state.left += 1;
                    self.finished.notify_one();
                }
                _ => state = self.posted.wait(state).unwrap(),
            }
        }
    }
}
