//! What a map value points at, and the operations on one entry. `whole` has those on all of them.

mod whole;

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence, fence};

pub use whole::{LARGE, Pace};

use super::key::{Class, Key};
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
    pub unsafe fn assign<K: Key>(
        &self,
        g: &Goroutine,
        key: K,
        pace: Pace,
    ) -> Result<*mut u8, Misuse> {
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
                None => self.insert(g, key, hash, pace),
            },
        )
    }

    #[inline(always)]
    fn insert<K: Key>(
        &self,
        g: &Goroutine,
        key: K,
        mut hash: u64,
        pace: Pace,
    ) -> Result<*mut u8, Misuse> {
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
                    self.grow(g, pace)?;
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
                    self.rebuild(g, table, capacity_for(2 * self.count.get()), Pace::InSteps)?;
                }
                Ok(())
            },
        )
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
