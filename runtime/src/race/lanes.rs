//! Names epochs, so that clocks stay short however many goroutines there are.
//!
//! An epoch is a time on one of 256 *lanes*, and each epoch on a lane counts as following the one before.
//! A goroutine takes a lane at its first access, and goes on there until another takes it over. If the
//! newcomer has the lane's last epoch in its past, the order is true. Otherwise it is assumed, which can
//! hide a race with the lane's earlier goroutines, and so is left until every lane is in use.
//!
//! An entry for each goroutine would be exact, and make every lock cost as much as there are goroutines.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::clock::{LANES, Past};
use super::shadow::{Record, TIME_SHIFT};

/// Later epochs share this time. The one after it is for the epochs that are no lane's.
const LAST_TIME: u32 = (1 << (64 - TIME_SHIFT)) - 2;
/// How many lanes are considered once all are in use.
const CANDIDATES: usize = 8;
/// How many of a lane's goroutines a report can still name.
const REMEMBERED: usize = 4096;

pub struct Lanes {
    lanes: [Lane; LANES],
    roster: Mutex<Roster>,
}

/// Its atomics are Relaxed, since they publish nothing.
#[derive(Default)]
#[repr(align(64))]
struct Lane {
    time: AtomicU32,
    /// Whether the goroutine of its last epoch has ended.
    is_vacant: AtomicBool,
}

#[derive(Default)]
struct Roster {
    /// For each lane that is in use, its latest goroutines, each with the time at which it came.
    tenants: Vec<VecDeque<(u32, Tenant)>>,
    /// The lane that has gone longest without being considered.
    next: usize,
}

#[derive(Clone, Copy)]
pub struct Tenant {
    pub id: u64,
    /// The stack of its `go` statement.
    pub birth: u32,
}

impl Default for Lanes {
    fn default() -> Lanes {
        Lanes { lanes: std::array::from_fn(|_| Lane::default()), roster: Mutex::default() }
    }
}

impl Lanes {
    /// The epoch after `last` on its lane, unless another goroutine has taken that over.
    #[inline]
    pub fn follow(&self, last: Record) -> Option<Record> {
        let time = Some(last.time()).filter(|time| (1..LAST_TIME).contains(time))?;
        let lane = &self.lanes[usize::from(last.lane())];
        lane.time.compare_exchange(time, time + 1, Relaxed, Relaxed).ok()?;
        Some(Record::epoch(last.lane(), time + 1))
    }

    /// An epoch on the lane where the least has to be assumed.
    pub fn take(&self, tenant: Tenant, past: &Past) -> Record {
        let roster = &mut *self.roster.lock().unwrap();
        let used = roster.tenants.len();
        // The least is the best.
        let drawbacks = |&index: &usize| {
            let time = self.lanes[index].time.load(Relaxed);
            let is_vacant = self.lanes[index].is_vacant.load(Relaxed);
            [time == LAST_TIME, past.time(index as u8) < time, !is_vacant]
        };
        let index = if used < LANES {
            (0..used).find(|index| drawbacks(index) == [false; 3]).unwrap_or(used)
        } else {
            let candidates = (roster.next..roster.next + CANDIDATES).map(|index| index % LANES);
            let best = candidates.min_by_key(drawbacks).expect("there are candidates");
            roster.next = best + 1;
            best
        };

        let lane = &self.lanes[index];
        let advance = |time: u32| (time + 1).min(LAST_TIME);
        let before = lane.time.fetch_update(Relaxed, Relaxed, |time| Some(advance(time)));
        let time = advance(before.expect("the update is never refused"));
        lane.is_vacant.store(false, Relaxed);

        roster.tenants.resize_with(used.max(index + 1), VecDeque::new);
        let tenants = &mut roster.tenants[index];
        if tenants.len() == REMEMBERED {
            tenants.pop_front();
        }
        tenants.push_back((time, tenant));
        Record::epoch(index as u8, time)
    }

    /// The goroutine whose last epoch this was has ended.
    pub fn leave(&self, last: Record) {
        let lane = &self.lanes[usize::from(last.lane())];
        if lane.time.load(Relaxed) == last.time() {
            lane.is_vacant.store(true, Relaxed);
        }
    }

    /// The goroutine that made a record, unless that was too long ago.
    pub fn tenant_of(&self, record: Record) -> Option<Tenant> {
        let tenants = &self.roster.lock().unwrap().tenants[usize::from(record.lane())];
        tenants.iter().rfind(|&&(since, _)| since <= record.time()).map(|&(_, tenant)| tenant)
    }

    /// The clock that has every epoch so far in its past.
    pub fn present(&self) -> Vec<u32> {
        let used = self.roster.lock().unwrap().tenants.len();
        self.lanes[..used].iter().map(|lane| lane.time.load(Relaxed)).collect()
    }
}
