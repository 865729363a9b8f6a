//! Moving a channel's values. The runtime knows only their size.

use std::ptr;

use super::Channel;

/// The place of one value: in a channel's buffer, or lent by a goroutine that sends or receives.
/// A receiver that discards the value lends null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Element(*mut u8);

impl Element {
    /// # Safety
    /// `address` holds a value of the element type of whichever channel the result is used with,
    /// for as long as it is. Only one that is written to may be null.
    #[inline(always)]
    pub unsafe fn at(address: *mut u8) -> Element {
        Element(address)
    }

    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        self.0
    }
}

impl Channel {
    /// The slot that holds the oldest value, if there is any.
    #[inline(always)]
    pub(super) fn first_slot(&self) -> Element {
        self.slot(self.head.get())
    }

    /// The slot after `len` values, of which the buffer has room for more.
    #[inline(always)]
    pub(super) fn slot_after(&self, len: usize) -> Element {
        self.slot(self.wrap(self.head.get() + len))
    }

    #[inline(always)]
    pub(super) fn advance_head(&self) {
        self.head.set(self.wrap(self.head.get() + 1));
    }

    /// The remainder by the capacity, of an index below twice that.
    #[inline(always)]
    fn wrap(&self, index: usize) -> usize {
        if index >= self.capacity { index - self.capacity } else { index }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> Element {
        debug_assert!(index < self.capacity);
        Element(self.buffer.wrapping_add(index * self.element_size as usize))
    }

    /// The commonest sizes are spelt out, so that they take no call of `memmove`.
    #[inline(always)]
    pub(super) fn copy(&self, Element(from): Element, Element(to): Element) {
        // SAFETY: both are places of this channel's element type, and so have its size.
        unsafe {
            match self.element_size as usize {
                _ if to.is_null() => {}
                8 => ptr::copy(from, to, 8),
                0 => {}
                // One wide load would stall on the narrow stores that have just made the value.
                size @ ..=32 if (size | from.addr()).is_multiple_of(8) => {
                    for word in 0..size / 8 {
                        let value = from.cast::<u64>().add(word).read_volatile();
                        to.cast::<u64>().add(word).write_unaligned(value);
                    }
                }
                1 => ptr::copy(from, to, 1),
                size => ptr::copy(from, to, size),
            }
        }
    }

    /// Stores the zero value.
    #[inline(always)]
    pub(super) fn clear(&self, Element(element): Element) {
        // SAFETY: it is a place of this channel's element type, and so has its size.
        unsafe {
            match self.element_size {
                _ if element.is_null() => {}
                8 => element.write_bytes(0, 8),
                0 => {}
                size => element.write_bytes(0, size as usize),
            }
        }
    }
}
