//! What a map value points at, and the operations on it.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence, fence};

use super::key::{Class, Key, with_key_type};
use super::table::{MIN_CAPACITY, Table, capacity_for};
use crate::heap::{Layout, MAX_ALLOCATION, Pattern};
use crate::operations::compare::Uncomparable;
use crate::operations::slices::copy_bytes;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::{Bucket, Shape, Type};

/// A larger entry is an object of its own, and its slot points at it.
const MAX_INLINE_ENTRY: usize = 192;
static ZEROES: [u8; MAX_INLINE_ENTRY] = [0; _];
/// A table with this many slots for each entry is mostly gaps to a `range`.
const SPARSE: usize = 16;

/// Whoever changes the map writes it, and the program has to order that. The atomics order nothing:
/// they are the two fields that are touched by a race being noticed, or by readers side by side.
#[repr(C)]
pub struct Object {
    /// Generated code reads it for `len`.
    pub count: Cell<usize>,
    pub table: Cell<Table>,
    /// Keeps the table's slots alive.
    slots: Cell<*mut u8>,
    seed: Cell<u64>,
    /// How many more empty slots may be filled.
    room: Cell<usize>,
    ty: &'static Type,
    /// The size of a slot.
    stride: u8,
    /// Of the element in an entry that lies in its slot.
    elem_offset: u8,
    indirect: bool,
    /// See [`super::stamped`].
    pub stamped: bool,
    pub class: Class,
    /// Set for the length of each change, so that a race is likely to be noticed.
    writing: AtomicBool,
    /// A `range` found the table sparse. Readers may share a map, so the next `delete` shrinks it.
    wants_shrinking: AtomicBool,
    /// The seed may be another map's too, so the next table gets a new one.
    borrowed_seed: Cell<bool>,
    /// How often the map was cleared.
    pub clears: Cell<u32>,
}

const LAYOUT: Layout = Layout { size: size_of::<Object>(), pattern: Pattern::MAP };
const _: () = assert!(LAYOUT.size == 64);

/// Why an operation failed. It is small, so that the paths that succeed stay in registers.
pub enum Misuse {
    Unhashable(&'static Type),
    /// Go words it differently when there was nothing to look up.
    UnhashableInEmpty(&'static Type),
    Nil,
    ReadRace,
    WriteRace,
    IterationRace,
}

impl From<Uncomparable> for Misuse {
    fn from(Uncomparable(ty): Uncomparable) -> Misuse {
        Misuse::Unhashable(ty)
    }
}

impl From<Misuse> for Panic {
    #[cold]
    fn from(misuse: Misuse) -> Panic {
        match misuse {
            Misuse::Unhashable(ty) => {
                Panic::Runtime(format!("hash of unhashable type {}", ty.name))
            }
            Misuse::UnhashableInEmpty(ty) => {
                Panic::Plain(format!("hash of unhashable type: {}", ty.name))
            }
            Misuse::Nil => Panic::Plain("assignment to entry in nil map".into()),
            Misuse::ReadRace => Panic::Fatal("concurrent map read and map write".into()),
            Misuse::WriteRace => Panic::Fatal("concurrent map writes".into()),
            Misuse::IterationRace => Panic::Fatal("concurrent map iteration and map write".into()),
        }
    }
}

#[inline]
fn parts(map: &'static Type) -> (&'static Type, &'static Bucket) {
    let Shape::Map { key, bucket, .. } = *map.shape() else {
        unreachable!("{} is no map", map.name)
    };
    (key, bucket)
}

impl Object {
    pub fn new<'g>(g: &'g Goroutine, ty: &'static Type, hint: usize) -> &'g Object {
        let (key, bucket) = parts(ty);
        let indirect = bucket.layout.size > MAX_INLINE_ENTRY;
        let address = g.allocate(&LAYOUT).cast::<Object>();
        // SAFETY: the memory is new, and has this layout.
        let object = unsafe {
            address.write(Object {
                count: Cell::new(0),
                table: Cell::new(Table::NONE),
                slots: Cell::new(ptr::null_mut()),
                seed: Cell::new(g.random()),
                room: Cell::new(0),
                ty,
                stride: if indirect { size_of::<usize>() } else { bucket.layout.size } as u8,
                elem_offset: bucket.elem_offset as u8,
                indirect,
                stamped: bucket.stamped,
                class: Class::of(key),
                writing: AtomicBool::new(false),
                wants_shrinking: AtomicBool::new(false),
                borrowed_seed: Cell::new(false),
                clears: Cell::new(0),
            });
            &*address
        };
        // As in Go, a hint that no memory could meet is ignored.
        if hint > MIN_CAPACITY && hint < MAX_ALLOCATION / (bucket.layout.size + 1) {
            object.install(Table::new(g, capacity_for(hint), object.slot_layout()), 0);
        }
        object
    }

    #[inline(always)]
    pub fn key_type(&self) -> &'static Type {
        parts(self.ty).0
    }

    fn bucket(&self) -> &'static Bucket {
        parts(self.ty).1
    }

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
            copy.rebuild(g, from, capacity_for(count))?;
        } else {
            // SAFETY: the two maps have one type.
            copy.install(unsafe { from.duplicate(g, self.slot_layout()) }, 0);
            copy.room.set(self.room.get());
            copy.seed.set(self.seed.get());
            copy.borrowed_seed.set(true);
        }

        if self.indirect {
            let table = copy.table.get();
            for slot in table.full_slots().map(|slot| copy.slot(table, slot).cast::<*mut u8>()) {
                // SAFETY: a full slot points at an entry.
                unsafe { *slot = g.allocate_copy(self.bucket().layout, *slot) };
            }
        }
        Ok(copy)
    }

    /// The entry with this key.
    ///
    /// # Safety
    /// `K` is the type of the map's class, and `key` a key of the map's type.
    #[inline(always)]
    pub unsafe fn get<K: Key>(&self, key: K) -> Result<Option<*mut u8>, Misuse> {
        self.check_no_writer(Misuse::ReadRace)?;
        let table = self.table.get();
        let hash = key.hash(self.seed.get(), &|| 0)?;
        Ok(self.find(table, key, hash).map(|(_, entry)| entry))
    }

    /// The entry with this key, whose element is zero if it is new.
    ///
    /// # Safety
    /// `K` is the type of the map's class, and `key` a key of the map's type.
    #[inline(always)]
    pub unsafe fn assign<K: Key>(&self, g: &Goroutine, key: K) -> Result<*mut u8, Misuse> {
        let hash = key.hash(self.seed.get(), &|| g.random())?;
        self.change(
            #[inline(always)]
            || match self.find(self.table.get(), key, hash) {
                Some((_, entry)) => {
                    if K::REPLACES {
                        // SAFETY: an entry starts with its key.
                        unsafe { key.store(entry) };
                    }
                    Ok(entry)
                }
                None => self.insert(g, key, hash),
            },
        )
    }

    #[inline(always)]
    fn insert<K: Key>(&self, g: &Goroutine, key: K, mut hash: u64) -> Result<*mut u8, Misuse> {
        let (table, slot) = loop {
            let table = self.table.get();
            let room = self.room.get();
            match table.vacancy(hash) {
                // Reusing a deleted slot takes no room.
                Some((slot, empty)) if room >= usize::from(empty) => {
                    self.room.set(room - usize::from(empty));
                    break (table, slot);
                }
                _ => {
                    self.grow(g)?;
                    hash = key.hash(self.seed.get(), &|| self.chance(g))?;
                }
            }
        };

        let mut entry = self.slot(table, slot);
        // SAFETY: the slot is in the table, and an entry starts with its key.
        unsafe {
            if self.indirect {
                let pointer = entry.cast::<*mut u8>();
                entry = g.allocate(self.bucket().layout);
                *pointer = entry;
            }
            key.store(entry);
            table.occupy(slot, hash);
            if self.stamped {
                self.stamp_of(entry).write(g.random());
            }
        }
        self.count.set(self.count.get().wrapping_add(1));
        Ok(entry)
    }

    /// # Safety
    /// `K` is the type of the map's class, and `key` a key of the map's type.
    #[inline(always)]
    pub unsafe fn delete<K: Key>(&self, g: &Goroutine, key: K) -> Result<(), Misuse> {
        let hash = key.hash(self.seed.get(), &|| 0)?;
        self.change(
            #[inline(always)]
            || {
                let table = self.table.get();
                let Some((slot, _)) = self.find(table, key, hash) else { return Ok(()) };
                // SAFETY: the slot is in the table.
                let emptied = unsafe {
                    let emptied = table.vacate(slot);
                    copy_bytes(ZEROES.as_ptr(), self.slot(table, slot), self.stride.into());
                    emptied
                };
                self.room.set(self.room.get() + usize::from(emptied));
                self.count.set(self.count.get().saturating_sub(1));

                if self.wants_shrinking.load(Ordering::Relaxed) && self.is_sparse() {
                    self.rebuild(g, table, capacity_for(2 * self.count.get()))?;
                }
                Ok(())
            },
        )
    }

    pub fn clear(&self) -> Result<(), Misuse> {
        self.change(|| {
            let table = self.table.get();
            if self.is_sparse() {
                self.install(Table::NONE, 0);
                self.borrowed_seed.set(true);
            } else if self.count.get() > 0 && table != Table::NONE {
                // SAFETY: the table was made with this stride.
                unsafe { table.clear(self.stride.into()) };
                self.room.set(table.usable());
            }
            self.count.set(0);
            self.clears.set(self.clears.get().wrapping_add(1));
            Ok(())
        })
    }

    /// Tells the map that a `range` begins.
    #[inline(always)]
    pub fn note_range(&self) {
        if self.is_sparse() {
            self.wants_shrinking.store(true, Ordering::Relaxed);
        }
    }

    fn is_sparse(&self) -> bool {
        self.table.get().capacity() / SPARSE > self.count.get().max(MIN_CAPACITY)
    }

    /// Makes room: twice the slots, or the same number if half of them hold only deleted entries.
    #[cold]
    fn grow(&self, g: &Goroutine) -> Result<(), Misuse> {
        let table = self.table.get();
        if table == Table::NONE {
            self.install(Table::new(g, MIN_CAPACITY, self.slot_layout()), 0);
            return Ok(());
        }
        let crowded = self.count.get() > table.usable() / 2;
        self.rebuild(g, table, table.capacity() << usize::from(crowded))
    }

    /// Copies the entries of `from` to a new table. The old one is never changed again, so a
    /// `range` can go on through it.
    #[inline(never)]
    fn rebuild(&self, g: &Goroutine, from: Table, capacity: usize) -> Result<(), Misuse> {
        // Keeping the seed keeps the order, so that growing writes the new table from front to back.
        if self.borrowed_seed.take() || capacity < from.capacity() {
            self.seed.set(self.chance(g));
        }

        let to = Table::new(g, capacity, self.slot_layout());
        let mut count = 0;
        let key_type = self.key_type();
        with_key_type!(self.class, K => for slot in from.full_slots() {
            // SAFETY: an entry starts with its key, and both slots are in tables of this map's type.
            unsafe {
                let entry = self.entry(from, slot).ok_or(Misuse::WriteRace)?;
                let hash = K::at(entry, key_type).hash(self.seed.get(), &|| self.chance(g))?;
                let (vacancy, _) = to.vacancy(hash).ok_or(Misuse::WriteRace)?;
                to.occupy(vacancy, hash);
                copy_bytes(self.slot(from, slot), self.slot(to, vacancy), self.stride.into());
            }
            count += 1;
        });
        self.install(to, count);
        Ok(())
    }

    /// For rebuilding. When a stamped map does that depends on addresses, so it rolls no dice.
    fn chance(&self, g: &Goroutine) -> u64 {
        if self.stamped { fastrand::u64(..) } else { g.random() }
    }

    /// # Safety
    /// The map is stamped, and `entry` is or was one of its entries.
    pub unsafe fn stamp(&self, entry: *mut u8) -> u64 {
        // SAFETY: such an entry ends with one.
        unsafe { self.stamp_of(entry).read() }
    }

    #[cold]
    fn stamp_of(&self, entry: *mut u8) -> *mut u64 {
        entry.wrapping_add(self.bucket().layout.size - size_of::<u64>()).cast()
    }

    fn slot_layout(&self) -> &'static Layout {
        const POINTER: Layout = Layout::conservative(size_of::<usize>());
        if self.indirect { &POINTER } else { self.bucket().layout }
    }

    /// Makes a table that has `count` entries the map's.
    fn install(&self, table: Table, count: usize) {
        // A racing reader must find the table complete. Its loads are ordered by their dependence on
        // the table's address, so the fence needs no partner.
        fence(Ordering::Release);
        self.table.set(table);
        self.slots.set(table.slots());
        self.room.set(table.usable().saturating_sub(count));
        self.wants_shrinking.store(false, Ordering::Relaxed);
    }

    /// The slot and entry with this key.
    #[inline(always)]
    fn find<K: Key>(&self, table: Table, key: K, hash: u64) -> Option<(usize, *mut u8)> {
        table.find(
            hash,
            #[inline(always)]
            |slot| {
                // SAFETY: the table offers only its own slots.
                let entry = unsafe { self.entry(table, slot) }?;
                // SAFETY: an entry starts with its key.
                unsafe { key.matches(entry) }.then_some((slot, entry))
            },
        )
    }

    #[inline(always)]
    fn slot(&self, table: Table, slot: usize) -> *mut u8 {
        table.slots().wrapping_add(slot * usize::from(self.stride))
    }

    /// The entry of a full slot. Only a race can take it away.
    ///
    /// # Safety
    /// `table` is or was this map's, and `slot` is below its capacity.
    #[inline(always)]
    pub unsafe fn entry(&self, table: Table, slot: usize) -> Option<*mut u8> {
        let slot = self.slot(table, slot);
        if !self.indirect {
            return Some(slot);
        }
        std::hint::cold_path();
        // SAFETY: the slot is in the table, and in such a map it is a pointer.
        Some(unsafe { *slot.cast::<*mut u8>() }).filter(|entry| !entry.is_null())
    }

    #[inline(always)]
    pub fn elem(&self, entry: *mut u8) -> *mut u8 {
        if self.indirect {
            std::hint::cold_path();
            return entry.wrapping_add(self.bucket().elem_offset);
        }
        entry.wrapping_add(self.elem_offset.into())
    }

    #[inline(always)]
    pub fn check_no_writer(&self, race: Misuse) -> Result<(), Misuse> {
        if self.writing.load(Ordering::Relaxed) { Err(race) } else { Ok(()) }
    }

    /// Makes a change with `writing` set. The fences only keep the compiler from merging the stores,
    /// so that another thread has a chance to see the flag.
    #[inline(always)]
    fn change<T>(&self, change: impl FnOnce() -> Result<T, Misuse>) -> Result<T, Misuse> {
        self.check_no_writer(Misuse::WriteRace)?;
        self.writing.store(true, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        let result = change()?;
        compiler_fence(Ordering::SeqCst);
        if !self.writing.load(Ordering::Relaxed) {
            return Err(Misuse::WriteRace);
        }
        self.writing.store(false, Ordering::Relaxed);
        Ok(result)
    }
}
