//! How types implement interfaces, and the table in which an assertion looks that up.

use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use super::{Shape, Type};
use crate::Program;

/// Slots for each itab, at least. So most searches end at their first.
const SPARSENESS: usize = 4;

/// How a type implements an interface. The methods' code addresses follow it in memory.
/// The first two words are in Go's order, since libraries read them.
#[repr(C)]
pub struct Itab {
    pub interface: &'static Type,
    pub ty: &'static Type,
    /// If the type does not implement the interface, one more than the first missing method's index.
    pub missing: usize,
}

/// The itabs that have been built for one type, as a hash table by the [`Type::id`] of the interface, with
/// linear probing. It is read without a lock, here and by [`find_itab`](crate::arch::find_itab).
///
/// ```text
/// | number of slots - 1 | slot | slot | ... |        a slot is an itab's address, or zero
/// ```
#[derive(Default)]
#[repr(transparent)]
pub struct Itabs(AtomicPtr<AtomicUsize>);

impl Itabs {
    #[inline]
    fn find(&self, interface: &Type) -> Option<&'static Itab> {
        search(self.slots()?, interface).1
    }

    /// Adds the itab, in place of any other for its interface.
    ///
    /// # Safety
    /// No other thread inserts meanwhile. `keep` returns the table that it is given, and holds it unchanged
    /// for as long as the program lasts, since a reader may still be in an old one.
    pub unsafe fn insert(
        &self,
        itab: &'static Itab,
        keep: impl FnOnce(Box<[AtomicUsize]>) -> &'static [AtomicUsize],
    ) {
        let slots = self.slots().unwrap_or_default();
        let present = || slots.iter().filter_map(itab_in);
        let needed = SPARSENESS * (present().count() + 1);
        if needed <= slots.len() {
            return place(slots, itab);
        }

        let count = needed.next_power_of_two();
        let words = [count - 1].into_iter().chain(std::iter::repeat_n(0, count));
        let table = keep(words.map(AtomicUsize::new).collect());
        present().chain([itab]).for_each(|itab| place(&table[1..], itab));
        self.0.store(table.as_ptr().cast_mut(), Ordering::Release);
    }

    #[inline]
    fn slots(&self) -> Option<&'static [AtomicUsize]> {
        let table = NonNull::new(self.0.load(Ordering::Acquire))?;
        // SAFETY: `insert` has published a whole table that is never freed before its type, and whose first
        // word says how many follow.
        unsafe {
            let count = table.as_ref().load(Ordering::Relaxed) + 1;
            Some(std::slice::from_raw_parts(table.add(1).as_ptr(), count))
        }
    }
}

/// The interface's itab and its slot, or else the empty slot where that belongs.
#[inline]
fn search<'a>(
    slots: &'a [AtomicUsize],
    interface: &Type,
) -> (&'a AtomicUsize, Option<&'static Itab>) {
    let mut index = interface.id as usize;
    loop {
        let slot = &slots[index & (slots.len() - 1)];
        match itab_in(slot) {
            Some(other) if other.interface != interface => index += 1,
            found => return (slot, found),
        }
    }
}

fn place(slots: &[AtomicUsize], itab: &'static Itab) {
    let (slot, _) = search(slots, itab.interface);
    slot.store(ptr::from_ref(itab) as usize, Ordering::Release);
}

#[inline]
fn itab_in(slot: &AtomicUsize) -> Option<&'static Itab> {
    // SAFETY: only `place` fills a slot, with a reference whose itab the Acquire makes visible.
    unsafe { (slot.load(Ordering::Acquire) as *const Itab).as_ref() }
}

impl Type {
    /// The first word of a value of type `interface` that holds this type, or the name of a method
    /// that this type lacks.
    pub fn itab(
        &'static self,
        interface: &'static Type,
        program: &dyn Program,
    ) -> Result<Tab, &'static str> {
        let Shape::Interface(methods) = interface.shape() else {
            unreachable!("{} is no interface", interface.name)
        };
        if methods.is_empty() {
            return Ok(Tab::of(self));
        }
        if !self.has_methods {
            return Err(&methods[0]);
        }

        let itab =
            self.itabs.find(interface).unwrap_or_else(|| program.build_itab(interface, self));
        match itab.missing {
            0 => Ok(Tab(NonNull::from(itab).cast())),
            missing => Err(&methods[missing - 1]),
        }
    }
}

/// The first word of a non-nil interface value: an [`Itab`], or for `any` the [`Type`] itself.
/// Either has the dynamic type in its second word.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Tab(NonNull<u8>);

const _: () = assert!(offset_of!(Type, this) == Tab::TYPE_OFFSET);

// SAFETY: it stands for a shared reference, through which only a word that never changes is read.
unsafe impl Send for Tab {}
// SAFETY: likewise.
unsafe impl Sync for Tab {}

impl Tab {
    pub const TYPE_OFFSET: usize = offset_of!(Itab, ty);

    pub fn of(ty: &'static Type) -> Tab {
        Tab(NonNull::from(ty).cast())
    }

    pub fn ty(self) -> &'static Type {
        // SAFETY: both kinds hold a descriptor's address there, which is never written again.
        unsafe { self.0.add(Tab::TYPE_OFFSET).cast().read() }
    }
}
