//! No work is left without an M.

use std::sync::Arc;

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread::{self, JoinHandle};

use crate::idle::{Idle, Sleeper, Wake};
use crate::model;

/// Ms that follow the protocol over a count of runnable work. Whoever does the last of it dismisses
/// the others, so a lost wake-up leaves every thread asleep, which loom reports.
struct Pool {
    idle: Idle,
    runnable: AtomicUsize,
    unfinished: AtomicUsize,
}

impl Pool {
    fn new(work: usize) -> Arc<Pool> {
        Arc::new(Pool {
            idle: Idle::new(),
            runnable: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(work),
        })
    }

    fn wakep(&self) {
        assert_eq!(self.idle.wakep(), None, "each idle P comes with a sleeping M");
    }

    fn offer(&self) {
        self.runnable.fetch_add(1, Relaxed);
        self.wakep();
    }

    fn look_again(&self) {
        if self.idle.wants_searcher() && self.runnable.load(Relaxed) > 0 {
            self.wakep();
        }
    }

    /// An M that does one piece of work and then stays busy for ever.
    fn machine(self: &Arc<Pool>, mut p: usize, mut searching: bool) -> JoinHandle<()> {
        let pool = self.clone();
        let sleeper = self.idle.enroll();
        if searching {
            pool.idle.start_searching();
        }
        thread::spawn(move || {
            while pool.runnable.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_err() {
                let Some(given) = pool.sleep(&sleeper, p, searching) else { return };
                p = given;
                searching = true;
            }
            if searching {
                pool.idle.stop_searching();
                pool.look_again();
            }
            if pool.unfinished.fetch_sub(1, Relaxed) == 1 {
                pool.idle.dismiss_all();
            }
        })
    }

    fn sleep(&self, sleeper: &Arc<Sleeper>, p: usize, searching: bool) -> Option<usize> {
        self.idle.stopm(sleeper, Some(p), searching, |_| ());
        self.look_again();
        match sleeper.sleep(None)? {
            Wake::Search(p) | Wake::Continue(p) => Some(p),
            Wake::Dismissed => None,
        }
    }
}

#[test]
fn work_offered_as_an_m_goes_to_sleep_is_done() {
    for searching in [false, true] {
        model(move || {
            let pool = Pool::new(1);
            let m = pool.machine(1, searching);
            pool.offer();
            m.join().unwrap();
            assert_eq!(pool.unfinished.load(Relaxed), 0);
        });
    }
}

#[test]
fn a_searcher_that_finds_work_wakes_an_m_for_the_rest() {
    model(|| {
        let pool = Pool::new(2);
        let machines = [pool.machine(1, true), pool.machine(2, false)];
        pool.runnable.fetch_add(1, Relaxed);
        pool.offer();
        for m in machines {
            m.join().unwrap();
        }
        assert_eq!(pool.unfinished.load(Relaxed), 0);
    });
}

#[test]
fn an_m_back_from_a_system_call_gets_a_p_or_its_goroutine_is_seen() {
    model(|| {
        let pool = Pool::new(1);
        // P0 is taken from the M in the call, and given to another.
        assert!(pool.idle.retake(0, || true));
        assert_eq!(pool.idle.wakep(), Some(0));
        pool.idle.stop_searching();
        let other = pool.machine(0, true);
        if pool.idle.rejoin(|| pool.runnable.store(1, Relaxed)).is_some() {
            pool.unfinished.fetch_sub(1, Relaxed);
            pool.idle.dismiss_all();
        }
        other.join().unwrap();
        assert_eq!(pool.unfinished.load(Relaxed), 0);
    });
}
