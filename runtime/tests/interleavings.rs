//! Runs the real run queue and the real sleep and wake of Ms under every interleaving that loom finds.

// The models use only part of each module.
#[allow(dead_code)]
#[path = "../src/scheduler/idle.rs"]
mod idle;
#[allow(dead_code)]
#[path = "../src/scheduler/run_queue.rs"]
mod run_queue;

mod sync {
    pub use std::sync::Arc;

    pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};
}

use std::iter;
use std::sync::Arc;

use idle::{Idle, Sleeper, Wake};
use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread::{self, JoinHandle};

type Queue = run_queue::RunQueue<u8, 4>;

static ITEMS: [u8; 7] = [0, 1, 2, 3, 4, 5, 6];

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(body);
}

fn drain(queue: &Queue) -> impl Iterator<Item = u8> {
    iter::from_fn(|| queue.take_next(false).or_else(|| queue.take(false))).copied()
}

fn thief(victim: &Arc<Queue>) -> JoinHandle<Vec<u8>> {
    let victim = victim.clone();
    thread::spawn(move || {
        let own = Queue::new();
        let first = own.steal(&victim).or_else(|| victim.take_next(false));
        first.copied().into_iter().chain(drain(&own)).collect()
    })
}

/// Lets `owner` work on a queue that starts with `queued` items while thieves rob it. Each of the
/// first `total` items must come out exactly once.
fn check_queue(queued: usize, total: usize, thieves: usize, owner: fn(&Queue, &mut Vec<u8>)) {
    model(move || {
        let (queue, mut taken) = (Arc::new(Queue::new()), Vec::new());
        ITEMS[..queued].iter().for_each(|item| queue.put(item, |_| unreachable!()));
        let thieves: Vec<_> = (0..thieves).map(|_| thief(&queue)).collect();
        owner(&queue, &mut taken);
        taken.extend(thieves.into_iter().flat_map(|thief| thief.join().unwrap()));
        taken.extend(drain(&queue));
        taken.sort_unstable();
        assert_eq!(taken, ITEMS[..total]);
    });
}

#[test]
fn the_owner_takes_while_two_thieves_steal() {
    check_queue(3, 3, 2, |queue, taken| taken.extend(queue.take(false)));
}

#[test]
fn the_ring_overflows_and_wraps_while_a_thief_steals() {
    check_queue(4, 7, 1, |queue, taken| {
        ITEMS[4..].iter().for_each(|item| queue.put(item, |batch| taken.extend(batch)));
    });
}

#[test]
fn runnext_is_displaced_while_a_thief_steals() {
    check_queue(0, 2, 1, |queue, taken| {
        for item in &ITEMS[..2] {
            if let Some(displaced) = queue.put_next(item, false) {
                queue.put(displaced, |_| unreachable!());
            }
        }
        taken.extend(queue.take_next(false));
    });
}

/// Ms that follow the protocol over a count of runnable work. Whoever does the last of it dismisses
/// the others, so a lost wake-up leaves every thread asleep, which loom reports.
struct Pool {
    idle: Idle,
    runnable: AtomicUsize,
    unfinished: AtomicUsize,
}

impl Pool {
    fn new(work: usize) -> Arc<Pool> {
        let (runnable, unfinished) = (AtomicUsize::new(0), AtomicUsize::new(work));
        Arc::new(Pool { idle: Idle::new(), runnable, unfinished })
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
        let (pool, sleeper) = (self.clone(), self.idle.enroll());
        if searching {
            pool.idle.start_searching();
        }
        thread::spawn(move || {
            while pool.runnable.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_err() {
                let Some(given) = pool.sleep(&sleeper, p, searching) else { return };
                (p, searching) = (given, true);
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
        machines.into_iter().for_each(|m| m.join().unwrap());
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
