//! Memory from the system.
//!
//! For a run of microseconds, mapping its memory, faulting it in and unmapping it cost far more than
//! the work, and hold up the process's other threads. So a thread that makes one instance after another
//! keeps their mappings as *spares*, once their owners have zeroed the little that they wrote.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::ptr;

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::arch::SYSTEM_PAGE;
use crate::race::region;

/// A mapping with more bytes than this to zero is not worth keeping.
const MOST_TO_WIPE: usize = 2 << 20;

thread_local! {
    /// [`keeping_spares`] drops them, so no other thread has to register a destructor.
    static SPARES: ManuallyDrop<RefCell<Option<Vec<Mapping>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// The system refused to map more memory.
#[derive(Debug)]
pub struct OutOfMemory;

/// Zeroed memory, returned when dropped.
pub struct Mapping {
    start: *mut u8,
    size: usize,
}

/// Runs `body`, with this thread keeping spares meanwhile.
pub fn keeping_spares(body: impl FnOnce()) {
    let outer = SPARES.with(|spares| spares.replace(Some(Vec::new())));
    body();
    SPARES.with(|spares| spares.replace(outer));
}

impl Mapping {
    pub fn new(size: usize) -> Result<Mapping, OutOfMemory> {
        Mapping::for_values(size, false)
    }

    /// For the program's own values, which the race detector sees if the memory `is_watched`.
    pub fn for_values(size: usize, is_watched: bool) -> Result<Mapping, OutOfMemory> {
        let fits = |spare: &mut Mapping| spare.size == size && spare.is_watched() == is_watched;
        if let Some(spare) = with_spares(|all| all.extract_if(.., fits).next()).flatten() {
            return Ok(spare);
        }
        if is_watched {
            return Ok(Mapping { start: region::map(size).ok_or(OutOfMemory)?, size });
        }

        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so the mapping overlaps nothing.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), size, access, MapFlags::PRIVATE) };
        Ok(Mapping { start: start.map_err(|_| OutOfMemory)?.cast(), size })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    fn is_watched(&self) -> bool {
        region::is_watched(self.start.addr())
    }

    /// Only a wish: a kernel without huge pages refuses it.
    pub fn prefer_huge_pages(&self) {
        // SAFETY: the range is this mapping, and the advice changes no contents.
        _ = unsafe { mm::madvise(self.start.cast(), self.size, Advice::LinuxHugepage) };
    }

    /// Makes the memory a spare, if this thread keeps any. The mapping is then empty.
    ///
    /// # Safety
    /// It is not used again, and is zero but for the `written` parts: each an address in it and a
    /// length.
    pub unsafe fn recycle(&mut self, written: &[(*mut u8, usize)]) {
        if written.iter().map(|&(_, len)| len).sum::<usize>() <= MOST_TO_WIPE {
            with_spares(|spares| {
                for &(start, len) in written {
                    // SAFETY: the part lies in this mapping, which nothing uses any more.
                    unsafe {
                        start.write_bytes(0, len);
                        region::forget(start.addr(), len);
                    }
                }
                spares.push(Mapping { start: self.start, size: mem::take(&mut self.size) });
            });
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.size != 0 && self.is_watched() {
            // SAFETY: the region gave this range, and its owner is done with it.
            unsafe { region::unmap(self.start) };
        } else if self.size != 0 {
            // SAFETY: `new` mapped this range, and its owner is done with it.
            _ = unsafe { mm::munmap(self.start.cast(), self.size) };
        }
    }
}

/// Zeroes memory, and gives the whole pages in it back to the system.
///
/// # Safety
/// The `size` bytes at `start` are the caller's to write, and lie in a [`Mapping`].
pub unsafe fn zero_pages(start: *mut u8, size: usize) {
    let head = start.align_offset(SYSTEM_PAGE).min(size);
    let pages = (size - head) / SYSTEM_PAGE * SYSTEM_PAGE;
    // SAFETY: the three parts make up the range, and a private, anonymous page comes back as zeros.
    unsafe {
        start.write_bytes(0, head);
        // The system refuses to drop locked memory.
        if mm::madvise(start.add(head).cast(), pages, Advice::LinuxDontNeed).is_err() {
            start.add(head).write_bytes(0, pages);
        }
        start.add(head + pages).write_bytes(0, size - head - pages);
    }
}

fn with_spares<T>(action: impl FnOnce(&mut Vec<Mapping>) -> T) -> Option<T> {
    SPARES.with(|spares| spares.borrow_mut().as_mut().map(action))
}
