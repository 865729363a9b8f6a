//! Memory from the system.
//!
//! For a run of microseconds, mapping its memory, faulting it in and unmapping it cost far more than
//! the work, and hold up the process's other threads. So a thread that makes one instance after another
//! keeps their mappings as *spares*, once their owners have zeroed the little that they wrote.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::ptr::{self, NonNull};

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
    start: NonNull<u8>,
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
        let spare = with_spares(|all| all.extract_if(.., |spare| spare.size == size).next());
        if let Some(spare) = spare.flatten() {
            return Ok(spare);
        }
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(Mapping { start: start.ok_or(OutOfMemory)?, size })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Makes the memory a spare, if this thread keeps any. The mapping is then empty.
    ///
    /// # Safety
    /// It is not used again, and is zero but for the `written` parts: each an address and a length.
    pub unsafe fn recycle(&mut self, written: &[(*mut u8, usize)]) {
        if written.iter().map(|&(_, len)| len).sum::<usize>() <= MOST_TO_WIPE {
            with_spares(|spares| {
                // SAFETY: the caller's promise.
                written.iter().for_each(|&(start, len)| unsafe { start.write_bytes(0, len) });
                spares.push(Mapping { start: self.start, size: mem::take(&mut self.size) });
            });
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.size != 0 {
            // SAFETY: `new` mapped this range, and its owner is done with it.
            unsafe { libc::munmap(self.start().cast(), self.size) };
        }
    }
}

fn with_spares<T>(action: impl FnOnce(&mut Vec<Mapping>) -> T) -> Option<T> {
    SPARES.with(|spares| spares.borrow_mut().as_mut().map(action))
}
