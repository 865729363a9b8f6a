//! A table's control bytes, probed sixteen at a time.
//!
//! Each slot has a byte: empty, deleted, or full with seven bits of its key's hash. A key lies in
//! the first group along its probe sequence that had a vacancy, so a search ends at the first group
//! with an empty slot. Empty is zero, which makes new memory an empty table.
//!
//! ```text
//!     hash:      | 7 bits for the tag | ... | low bits choose the first group |
//!     control:   | 00 | a3 | 01 | 9c | a3 | 00 | ...      one group: compare all with the tag a3,
//!     slots:     |    | k1 |    | k2 | k3 |    | ...      and then only k1 and k3 with the key
//! ```
//!
//! This is Abseil's Swiss table, as Go's map is. Go splits a large map into many tables so that no
//! insertion has to move them all; here there is one, which saves every lookup a step,
//! and other goroutines run while it is moved.

use std::ops::Range;

use crate::arch::Bytes16;
use crate::heap::Layout;
use crate::scheduler::Goroutine;

pub const GROUP: usize = 16;
/// The smallest table uses half a group. The other half stays empty, so all its slots can be full.
pub const MIN_CAPACITY: usize = GROUP / 2;

const EMPTY: u8 = 0;
const DELETED: u8 = 1;
const FULL: u8 = 0x80;

/// Starts a heap object without pointers; the control bytes follow. These fields never change, so
/// a program that races on a map still sees a capacity and slots that belong together.
#[repr(C)]
struct Prefix {
    capacity: usize,
    /// Not seen by the collector: whoever keeps a table keeps this too.
    slots: *mut u8,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Table(*mut Prefix);

/// A capacity of zero, no slots and one empty group.
static NO_TABLE: [usize; 4] = [0; 4];

/// The smallest capacity that holds `count` entries.
pub fn capacity_for(count: usize) -> usize {
    if count <= MIN_CAPACITY { MIN_CAPACITY } else { (count * 8).div_ceil(7).next_power_of_two() }
}

impl Table {
    /// Has no room, and so is never written.
    pub const NONE: Table = Table(NO_TABLE.as_ptr().cast_mut().cast());

    pub fn new(g: &Goroutine, capacity: usize, slot: &Layout) -> Table {
        let slots = g.allocate_array(slot, capacity);
        let prefix = g.allocate(&Layout::bytes(size_of::<Prefix>() + capacity.max(GROUP)));
        // SAFETY: the object is new, and has room.
        unsafe { prefix.cast::<Prefix>().write(Prefix { capacity, slots }) };
        Table(prefix.cast())
    }

    #[inline(always)]
    pub fn capacity(self) -> usize {
        // SAFETY: a table is reachable while a native uses it.
        unsafe { (*self.0).capacity }
    }

    #[inline(always)]
    pub fn slots(self) -> *mut u8 {
        // SAFETY: a table is reachable while a native uses it.
        unsafe { (*self.0).slots }
    }

    /// How many slots may be full or deleted.
    pub fn usable(self) -> usize {
        let capacity = self.capacity();
        if capacity == MIN_CAPACITY { capacity } else { capacity - capacity / 8 }
    }

    #[inline(always)]
    fn control(self, slot: usize) -> *mut u8 {
        self.0.wrapping_add(1).cast::<u8>().wrapping_add(slot)
    }

    /// The group that holds a slot, counted modulo the capacity, and that group's first slot.
    #[inline(always)]
    pub fn group(self, slot: usize) -> (Group, usize) {
        let first = slot & self.capacity().saturating_sub(GROUP);
        // SAFETY: there is a whole group of control bytes at each multiple below the capacity.
        (Group(unsafe { Bytes16::load(self.control(first)) }), first)
    }

    /// Shows `visit` each group once, in this hash's order, until it answers.
    #[inline(always)]
    fn probe<T>(self, hash: u64, mut visit: impl FnMut(Group, usize) -> Option<T>) -> Option<T> {
        let mut position = hash as usize;
        let mut step = 0;
        loop {
            let (group, first) = self.group(position);
            if let Some(answer) = visit(group, first) {
                return Some(answer);
            }

            // Steps of 1, 2, 3... groups reach every one of a number that is a power of two.
            step += GROUP;
            position = first + step;
            // Only racing writers can leave a table without an empty slot.
            if step >= self.capacity() {
                return None;
            }
        }
    }

    /// Offers `check` each slot that may hold a key with this hash, until it answers.
    #[inline(always)]
    pub fn find<T>(self, hash: u64, mut check: impl FnMut(usize) -> Option<T>) -> Option<T> {
        self.probe(
            hash,
            #[inline(always)]
            |group, first| {
                for slot in group.equal(tag(hash)) {
                    if let found @ Some(_) = check(first + slot) {
                        return Some(found);
                    }
                }
                // An empty slot is an answer too: that there is none.
                group.has_empty().then_some(None)
            },
        )?
    }

    /// The slot for a new key with this hash, and whether it is empty and not merely deleted.
    #[inline(always)]
    pub fn vacancy(self, hash: u64) -> Option<(usize, bool)> {
        let slot = self.probe(hash, |group, first| Some(first + Slots(!group.full().0).next()?))?;
        // The smallest table's group goes on past its last slot.
        if slot >= self.capacity() {
            return None;
        }
        // SAFETY: each slot below the capacity has a control byte.
        Some((slot, unsafe { *self.control(slot) } == EMPTY))
    }

    /// # Safety
    /// The slot is below the capacity.
    #[inline(always)]
    pub unsafe fn occupy(self, slot: usize, hash: u64) {
        // SAFETY: each slot below the capacity has a control byte.
        unsafe { *self.control(slot) = tag(hash) };
    }

    /// Returns whether the slot is empty again: whether no search has ever gone past its group.
    ///
    /// # Safety
    /// The slot is below the capacity.
    #[inline(always)]
    pub unsafe fn vacate(self, slot: usize) -> bool {
        let empty = self.group(slot).0.has_empty();
        // SAFETY: each slot below the capacity has a control byte.
        unsafe { *self.control(slot) = if empty { EMPTY } else { DELETED } };
        empty
    }

    /// The words that keep it alive.
    pub fn roots(self) -> [usize; 2] {
        [self.0.addr(), self.slots().addr()]
    }

    /// Its slots, `size` at a time.
    #[inline(always)]
    pub fn stretches(self, size: usize) -> impl Iterator<Item = Range<usize>> {
        let capacity = self.capacity();
        (0..capacity).step_by(size).map(move |first| first..capacity.min(first + size))
    }

    /// # Safety
    /// The tables have one capacity, which includes `slots`, and `stride` bytes for each slot.
    pub unsafe fn copy_from(self, from: Table, slots: Range<usize>, stride: usize) {
        let start = slots.start;
        // SAFETY: each table has a control byte and `stride` bytes for each of these slots.
        unsafe {
            self.control(start).copy_from(from.control(start), slots.len());
            let offset = start * stride;
            self.slots().add(offset).copy_from(from.slots().add(offset), slots.len() * stride);
        }
    }

    pub fn full_slots(self) -> impl Iterator<Item = usize> {
        self.groups().flat_map(move |first| self.full_slots_of(first))
    }

    /// The first slot of each group.
    pub fn groups(self) -> impl Iterator<Item = usize> {
        (0..self.capacity()).step_by(GROUP)
    }

    /// Those of the group that begins with `first`.
    #[inline(always)]
    pub fn full_slots_of(self, first: usize) -> impl Iterator<Item = usize> {
        self.group(first).0.full().map(move |slot| first + slot)
    }

    /// Empties some slots, each of which takes `stride` bytes.
    ///
    /// # Safety
    /// They are below the capacity, and `stride` is the size of the layout that the table was made with.
    pub unsafe fn clear(self, slots: Range<usize>, stride: usize) {
        // SAFETY: the table has a control byte and `stride` bytes for each slot.
        unsafe {
            self.control(slots.start).write_bytes(EMPTY, slots.len());
            self.slots().add(slots.start * stride).write_bytes(0, slots.len() * stride);
        }
    }
}

/// The control byte of a full slot.
#[inline(always)]
fn tag(hash: u64) -> u8 {
    FULL | (hash >> 56) as u8
}

/// The control bytes of [`GROUP`] slots.
#[derive(Clone, Copy)]
pub struct Group(Bytes16);

impl Group {
    #[inline(always)]
    fn equal(self, control: u8) -> Slots {
        Slots(self.0.equal_to(control))
    }

    #[inline(always)]
    fn has_empty(self) -> bool {
        self.equal(EMPTY).0 != 0
    }

    #[inline(always)]
    pub fn full(self) -> Slots {
        Slots(self.0.high_bits())
    }
}

/// Some of a group's slots, a bit for each.
pub struct Slots(pub u16);

impl Iterator for Slots {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let slot = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(slot)
    }
}
