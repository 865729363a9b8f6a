//! `range` over a map.
//!
//! A range walks the table that the map had when it began, from a random slot. While that is still
//! the map's table, it sees insertions and deletions as they are. Once the map has moved on, the
//! old table only supplies keys, and each is looked up afresh.

use super::key::{Key, with_key_type};
use super::object::{Misuse, Object};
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
    /// How many places the walk has passed. It goes through each group from `start` modulo its size.
    passed: usize,
    start: usize,
    clears: u32,
}

const _: () = assert!(size_of::<Range>() <= MAP_ITERATOR_SIZE);

impl Range {
    /// The next entry.
    #[inline(always)]
    pub fn next(&mut self, g: &Goroutine, map: &Object) -> Result<Option<*mut u8>, Misuse> {
        map.check_still(Misuse::IterationRace)?;
        if map.stamped {
            return self.next_stamped(g, map);
        }
        if self.slots.is_null() {
            let table = map.table.get();
            let start = g.random() as usize & table.capacity().saturating_sub(1);
            *self =
                Range { table, slots: table.slots(), passed: 0, start, clears: map.clears.get() };
            map.note_range();
        }
        // Whatever the map holds after a `clear` was added during the range, and may be skipped.
        if self.clears != map.clears.get() {
            return Ok(None);
        }
        while let Some(slot) = self.next_slot() {
            let entry = map.entry(self.table, slot).ok_or(Misuse::IterationRace)?;
            if self.table == map.table.get() {
                return Ok(Some(entry));
            }
            if let Some(entry) = present_entry(map, entry)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Here `start` is the address of the range's stops, and `passed` counts those that are left.
    #[cold]
    fn next_stamped(&mut self, g: &Goroutine, map: &Object) -> Result<Option<*mut u8>, Misuse> {
        if self.slots.is_null() {
            let (table, stops) = (map.table.get(), stamped::plan(g, map));
            let (passed, start) = (stops.len(), stops.as_ptr() as usize);
            *self = Range { table, slots: table.slots(), passed, start, clears: map.clears.get() };
            map.note_range();
        }
        while self.passed > 0 && self.clears == map.clears.get() {
            self.passed -= 1;
            // SAFETY: the plan has this many stops, and `start` keeps it alive.
            let stop = unsafe { *(self.start as *const Stop).add(self.passed) };
            if let Some(entry) = stop.entry(map, self.table)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn next_slot(&mut self) -> Option<usize> {
        let turn = self.start % GROUP;
        while self.passed < self.table.capacity().next_multiple_of(GROUP) {
            let within = self.passed % GROUP;
            let (group, first) = self.table.group(self.start - turn + self.passed);
            if let Some(ahead) = Slots(group.full().0.rotate_right(turn as u32) >> within).next() {
                self.passed += ahead + 1;
                return Some(first + (turn + within + ahead) % GROUP);
            }
            self.passed += GROUP - within;
        }
        None
    }
}

/// What became of an entry in one of the map's earlier tables.
#[cold]
pub fn present_entry(map: &Object, old: *mut u8) -> Result<Option<*mut u8>, Misuse> {
    // SAFETY: an entry starts with its key.
    with_key_type!(map.class, K => unsafe {
        let key = K::at(old, map.key_type());
        // A key that does not equal itself cannot be found, but nor can it be changed or deleted.
        if key.matches(old) { map.get(key) } else { Ok(Some(old)) }
    })
}
