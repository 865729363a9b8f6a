//! `range` in a seeded run, over a map whose keys hash by address.
//!
//! Where such a key lands differs from run to run, so each entry is given a random *stamp* as it is
//! added, and a range goes in the order of the stamps. It skips all that is added meanwhile, as Go allows.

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

/// The address and number of the stops of a range over a stamped map, as it is now.
pub fn plan(g: &Goroutine, map: &Object) -> (*const Stop, usize) {
    assert!(map.stamped);
    let table = map.table.get();
    let stop = |slot| {
        // SAFETY: the slot is one of the map's, and the map is stamped.
        let stamp = unsafe { map.stamp(map.entry(table, slot)?) };
        Some(Stop { stamp, slot })
    };
    let mut stops: Vec<Stop> = table.full_slots().filter_map(stop).collect();

    let start = g.random();
    stops.sort_unstable_by_key(|stop| stop.stamp.wrapping_sub(start));

    let layout = Layout::bytes(size_of_val(&*stops));
    // SAFETY: the layout has the size of the stops.
    let copy = unsafe { g.allocate_copy(&layout, stops.as_ptr().cast()) };
    (copy.cast(), stops.len())
}

impl Stop {
    /// Its entry, unless that has been deleted.
    ///
    /// # Safety
    /// It was planned for `map`, when that had `table`.
    pub unsafe fn entry(self, map: &Object, table: Table) -> Result<Option<*mut u8>, Misuse> {
        // SAFETY: the slot is the table's, and each entry is or was one of this stamped map's.
        unsafe {
            let is_same = |entry: &*mut u8| map.stamp(*entry) == self.stamp;
            match map.entry(table, self.slot).filter(is_same) {
                Some(old) if table != map.table.get() => {
                    Ok(present_entry(map, old)?.filter(is_same))
                }
                entry => Ok(entry),
            }
        }
    }
}
