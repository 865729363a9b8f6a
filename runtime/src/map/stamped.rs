//! `range` in a seeded run, over a map whose keys hash by address.
//!
//! Where such a key lands differs from run to run, so each entry is given a random *stamp* as it is
//! added, and a range goes in the order of the stamps. It skips all that is added meanwhile, as Go allows.

use std::slice;

use super::object::{Misuse, Object};
use super::range::present_entry;
use super::table::Table;
use crate::heap::Layout;
use crate::scheduler::Goroutine;

/// An entry that a range is yet to reach. A list of them lies in the heap, the next one last.
#[derive(Clone, Copy)]
pub struct Stop {
    stamp: u64,
    slot: usize,
}

/// The stops of a range over the map as it is now.
pub fn plan<'a>(g: &Goroutine, map: &Object) -> &'a mut [Stop] {
    let table = map.table.get();
    let stop = |slot| Some(Stop { stamp: map.stamp(map.entry(table, slot)?), slot });
    let mut stops: Vec<Stop> = table.full_slots().filter_map(stop).collect();
    let start = g.random();
    stops.sort_unstable_by_key(|stop| stop.stamp.wrapping_sub(start));
    // SAFETY: the layout has the size of the stops, and the range's frame keeps the copy alive.
    unsafe {
        let copy = g.allocate_copy(&Layout::bytes(size_of_val(&*stops)), stops.as_ptr().cast());
        slice::from_raw_parts_mut(copy.cast(), stops.len())
    }
}

impl Stop {
    /// Its entry, unless that has been deleted. The range began on `table`.
    pub fn entry(self, map: &Object, table: Table) -> Result<Option<*mut u8>, Misuse> {
        let is_same = |entry: &*mut u8| map.stamp(*entry) == self.stamp;
        match map.entry(table, self.slot).filter(is_same) {
            Some(old) if table != map.table.get() => Ok(present_entry(map, old)?.filter(is_same)),
            entry => Ok(entry),
        }
    }
}
