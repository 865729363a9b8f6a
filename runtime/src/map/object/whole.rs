//! The operations whose time grows with the table: growing, shrinking, copying and clearing.
//!
//! On a large table they go in steps, and [pause](Goroutine::pause) between two when asked to. A step
//! leaves each slot whole. A writer's flag stays set meanwhile, so a goroutine that races with it gets
//! the fatal error, and the map changes tables only at the start or the end, so a host may end the
//! goroutine at any pause.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{Misuse, Object};
use crate::map::key::{Key, with_key_type};
use crate::map::table::{MIN_CAPACITY, Table, capacity_for};
use crate::operations::slices::copy_bytes;
use crate::scheduler::Goroutine;

/// Work on fewer slots than this is over sooner than another thread could take the P.
pub const LARGE: usize = 16 << 10;
/// How many slots are copied or cleared in one step.
const STRETCH: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// For Rust that holds pointers of which the collector knows nothing.
    AtOnce,
    /// For a native whose arguments are all that it needs kept.
    InSteps,
}

impl Object {
    /// A map with the same entries.
    pub fn duplicate<'g>(&self, g: &'g Goroutine) -> Result<&'g Object, Misuse> {
        self.check_no_writer(Misuse::ReadRace)?;
        let copy = Object::new(g, self.ty, 0);
        let from = self.table.get();
        let count = self.count.get();
        if count == 0 {
            return Ok(copy);
        }
        copy.count.set(count);

        // A table that is mostly gaps is not worth copying as it is.
        if capacity_for(2 * count) < from.capacity() {
            copy.rebuild(g, from, capacity_for(count), Pace::InSteps)?;
        } else {
            let to = Table::new(g, from.capacity(), self.slot_layout());
            copy.install(to, 0);
            copy.room.set(self.room.get());
            copy.seed.set(self.seed.get());
            copy.borrowed_seed.set(true);
            for slots in from.stretches(STRETCH) {
                // SAFETY: the two tables have one capacity and one layout.
                unsafe { to.copy_from(from, slots, self.stride.into()) };
                copy.poll(g, from, to);
            }
        }

        if self.indirect {
            let table = copy.table.get();
            for slot in table.full_slots().map(|slot| copy.slot(table, slot).cast::<*mut u8>()) {
                // SAFETY: a full slot points at an entry.
                unsafe { *slot = g.allocate_copy(self.bucket().layout, *slot) };
                copy.poll(g, table, table);
            }
        }
        if from.capacity() >= LARGE {
            g.collect_if_due();
            self.check_no_writer(Misuse::ReadRace)?;
        }
        Ok(copy)
    }

    #[inline]
    pub fn clear(&self, g: &Goroutine) -> Result<(), Misuse> {
        self.change(|| {
            let table = self.table.get();
            let is_sparse = self.is_sparse();
            self.count.set(0);
            self.clears.set(self.clears.get().wrapping_add(1));

            if is_sparse {
                self.install(Table::NONE, 0);
                self.borrowed_seed.set(true);
            } else if table.capacity() >= LARGE {
                self.clear_in_steps(g, table);
            } else if table != Table::NONE {
                // SAFETY: the slots are the table's, which was made with this stride.
                unsafe { table.clear(0..table.capacity(), self.stride.into()) };
                self.room.set(table.usable());
            }
            Ok(())
        })
    }

    #[inline(never)]
    fn clear_in_steps(&self, g: &Goroutine, table: Table) {
        self.install(Table::NONE, 0);
        for slots in table.stretches(STRETCH) {
            // SAFETY: the slots are the table's, which was made with this stride.
            unsafe { table.clear(slots, self.stride.into()) };
            self.poll(g, table, table);
        }
        self.install(table, 0);
    }

    /// Makes room: twice the slots, or the same number if half of them hold only deleted entries.
    #[cold]
    pub(super) fn grow(&self, g: &Goroutine, pace: Pace) -> Result<(), Misuse> {
        let table = self.table.get();
        if table == Table::NONE {
            self.install(Table::new(g, MIN_CAPACITY, self.slot_layout()), 0);
            return Ok(());
        }
        let crowded = self.count.get() > table.usable() / 2;
        self.rebuild(g, table, table.capacity() << usize::from(crowded), pace)
    }

    /// Copies the entries of `from` to a new table. The old one is never changed again, so a
    /// `range` can go on through it.
    #[inline(never)]
    pub(super) fn rebuild(
        &self,
        g: &Goroutine,
        from: Table,
        capacity: usize,
        pace: Pace,
    ) -> Result<(), Misuse> {
        // Keeping the seed keeps the order, so that growing writes the new table from front to back.
        let keeps_seed = !self.borrowed_seed.get() && capacity >= from.capacity();
        let seed = if keeps_seed { self.seed.get() } else { self.chance(g) };

        let to = Table::new(g, capacity, self.slot_layout());
        let mut count = 0;
        let key_type = self.key_type();
        with_key_type!(self.class, K => for group in from.groups() {
            for slot in from.full_slots_of(group) {
                // SAFETY: an entry starts with its key, and both slots are in tables of this map's type.
                unsafe {
                    let entry = self.entry(from, slot).ok_or(Misuse::WriteRace)?;
                    let hash = K::at(entry, key_type).hash(seed, &|| self.chance(g))?;
                    let (vacancy, _) = to.vacancy(hash).ok_or(Misuse::WriteRace)?;
                    to.occupy(vacancy, hash);
                    copy_bytes(self.slot(from, slot), self.slot(to, vacancy), self.stride.into());
                }
                count += 1;
            }
            if pace == Pace::InSteps {
                self.poll(g, from, to);
            }
        });

        self.seed.set(seed);
        self.borrowed_seed.set(false);
        self.install(to, count);
        if from.capacity() >= LARGE {
            g.collect_if_due();
        }
        Ok(())
    }

    /// Comes between two steps of work on these tables.
    #[inline(always)]
    fn poll(&self, g: &Goroutine, from: Table, to: Table) {
        if g.is_asked_to_pause() && from.capacity() >= LARGE {
            self.pause(g, from, to);
        }
    }

    #[cold]
    #[inline(never)]
    fn pause(&self, g: &Goroutine, from: Table, to: Table) {
        let held = [[ptr::from_ref(self).addr(); 2], from.roots(), to.roots()];
        g.pause(held.as_flattened(), || self.writing.store(false, Relaxed));
    }
}
