//! `range` over a map.
//!
//! A range walks the table that the map had when it began, from a random slot. While that is still
//! the map's table, it sees insertions and deletions as they are. Once the map has moved on, the
//! old table only supplies keys, and each is looked up afresh.

use super::key::{Key, with_key_type};
use super::object::{LARGE, Misuse, Object};
use super::stamped::{self, Stop};
use super::table::{GROUP, Slots, Table};
use crate::abi::MAP_ITERATOR_SIZE;
use crate::scheduler::Goroutine;

/// It lies in the ranging function's frame, where the collector finds its table and slots.
#[repr(C)]
pub struct Range {
    table: Table,
    /// Null until the range begins.
    slots: *mut u8,
    /// How many slots are in the groups that the walk has entered. It goes through each from `start`
    /// modulo their size.
    passed: usize,
    /// A random slot.
    start: usize,
    /// The map's count when the range began.
    clears: u32,
    /// The places in the current group that were full when it was entered, and are yet to be visited.
    ahead: Slots,
}

const _: () = assert!(size_of::<Range>() <= MAP_ITERATOR_SIZE);

impl Range {
    /// The next entry.
    #[inline(always)]
    pub fn next(&mut self, g: &Goroutine, map: &Object) -> Result<Option<*mut u8>, Misuse> {
        map.check_no_writer(Misuse::IterationRace)?;
        if map.stamped {
            return self.next_stamped(g, map);
        }
        if self.slots.is_null() {
            let table = map.table.get();
            let start = g.random() as usize & table.capacity().saturating_sub(1);
            self.begin(map, table, start, 0);
        }
        // Whatever the map holds after a `clear` was added during the range, and may be skipped.
        if self.clears != map.clears.get() {
            return Ok(None);
        }
        while let Some(slot) = self.next_slot(g)? {
            // SAFETY: the table was the map's when the range began, and the slot is full.
            let entry = unsafe { map.entry(self.table, slot) }.ok_or(Misuse::IterationRace)?;
            if self.table == map.table.get() {
                return Ok(Some(entry));
            }
            // SAFETY: the range keeps the old table, and so the entry, alive.
            if let Some(entry) = unsafe { present_entry(map, entry) }? {
                return Ok(Some(entry));
            }
            self.poll(g)?;
        }
        Ok(None)
    }

    #[inline(always)]
    fn begin(&mut self, map: &Object, table: Table, start: usize, passed: usize) {
        let slots = table.slots();
        let clears = map.clears.get();
        *self = Range { table, slots, passed, start, clears, ahead: Slots(0) };
        map.note_range();
    }

    /// Here `start` is the address of the range's stops, and `passed` counts those that are left.
    #[cold]
    fn next_stamped(&mut self, g: &Goroutine, map: &Object) -> Result<Option<*mut u8>, Misuse> {
        if self.slots.is_null() {
            let table = map.table.get();
            let (stops, count) = stamped::plan(g, map);
            self.begin(map, table, stops as usize, count);
        }
        while self.passed > 0 && self.clears == map.clears.get() {
            self.passed -= 1;
            // SAFETY: the plan has this many stops, and `start` keeps it alive.
            let stop = unsafe { *(self.start as *const Stop).add(self.passed) };
            // SAFETY: the plan was made of this map and this table.
            if let Some(entry) = unsafe { stop.entry(map, self.table) }? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// The next full slot. Each group is walked from the same place, `turn`, and round to it again, so
    /// that even a map of one group comes in a random order.
    #[inline(always)]
    fn next_slot(&mut self, g: &Goroutine) -> Result<Option<usize>, Misuse> {
        let turn = self.start % GROUP;
        loop {
            for place in &mut self.ahead {
                // It may have been deleted since the group was entered.
                let (group, first) = self.table.group(self.start - turn + self.passed - GROUP);
                let within = (turn + place) % GROUP;
                if group.full().0 >> within & 1 != 0 {
                    return Ok(Some(first + within));
                }
            }
            if self.passed >= self.table.capacity() {
                return Ok(None);
            }

            let (group, _) = self.table.group(self.start - turn + self.passed);
            self.ahead = Slots(group.full().0.rotate_right(turn as u32));
            self.passed += GROUP;
            if self.ahead.0 == 0 {
                // The gap to the next entry may be most of a huge table.
                self.poll(g)?;
            }
        }
    }

    #[inline(always)]
    fn poll(&mut self, g: &Goroutine) -> Result<(), Misuse> {
        if g.is_asked_to_pause() && self.passed >= LARGE { self.pause(g) } else { Ok(()) }
    }

    /// A `reflect.MapIter` keeps its range where a racing goroutine can begin another.
    #[cold]
    #[inline(never)]
    fn pause(&mut self, g: &Goroutine) -> Result<(), Misuse> {
        let table = self.table;
        g.pause(&table.roots(), || {});
        // SAFETY: it is read through a reference. Being volatile, the read is not taken for the first.
        let is_same = unsafe { (&raw const self.table).read_volatile() } == table;
        if is_same { Ok(()) } else { Err(Misuse::IterationRace) }
    }
}

/// What became of an entry in one of the map's earlier tables.
///
/// # Safety
/// `old` is such an entry.
#[cold]
pub unsafe fn present_entry(map: &Object, old: *mut u8) -> Result<Option<*mut u8>, Misuse> {
    // SAFETY: an entry starts with its key, and `K` is the type of the map's class.
    with_key_type!(map.class, K => unsafe {
        let key = K::at(old, map.key_type());
        // A key that does not equal itself cannot be found, but nor can it be changed or deleted.
        if !key.matches(old) {
            return Ok(Some(old));
        }
        // The key has been hashed before, so only a race can make this fail.
        map.get(key).map_err(|_| Misuse::IterationRace)
    })
}
