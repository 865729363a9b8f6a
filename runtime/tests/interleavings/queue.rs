//! Each goroutine leaves a run queue exactly once.

use std::iter;
use std::sync::Arc;

use loom::thread::{self, JoinHandle};

use crate::{model, run_queue};

type Queue = run_queue::RunQueue<u8, 4>;

static ITEMS: [u8; 7] = [0, 1, 2, 3, 4, 5, 6];

fn drain(queue: &Queue) -> impl Iterator<Item = u8> {
    iter::from_fn(|| queue.take_next(None).or_else(|| queue.take(None))).copied()
}

fn thief(victim: &Arc<Queue>) -> JoinHandle<Vec<u8>> {
    let victim = victim.clone();
    thread::spawn(move || {
        let own = Queue::new();
        let first = own.steal(&victim).or_else(|| victim.take_next(None));
        first.copied().into_iter().chain(drain(&own)).collect()
    })
}

/// Lets `owner` work on a queue that starts with `queued` items while thieves rob it. Each of the
/// first `total` items must come out exactly once.
fn check_queue(queued: usize, total: usize, thieves: usize, owner: fn(&Queue, &mut Vec<u8>)) {
    model(move || {
        let queue = Arc::new(Queue::new());
        for item in &ITEMS[..queued] {
            queue.put(item, |_| unreachable!());
        }

        let mut taken = Vec::new();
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
    check_queue(3, 3, 2, |queue, taken| taken.extend(queue.take(None)));
}

#[test]
fn the_ring_overflows_and_wraps_while_a_thief_steals() {
    check_queue(4, 7, 1, |queue, taken| {
        for item in &ITEMS[4..] {
            queue.put(item, |batch| taken.extend(batch));
        }
    });
}

#[test]
fn runnext_is_displaced_while_a_thief_steals() {
    check_queue(0, 2, 1, |queue, taken| {
        for item in &ITEMS[..2] {
            if let Some(displaced) = queue.put_next(item, None) {
                queue.put(displaced, |_| unreachable!());
            }
        }
        taken.extend(queue.take_next(None));
    });
}
