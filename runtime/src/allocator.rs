//! Lets a program that exhausts Rust's allocator end as one that exhausts the heap does, not by SIGABRT.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// The global allocator of a process that exists to run one program.
pub struct Allocator;

static IS_FAILURE_FATAL: AtomicBool = AtomicBool::new(false);

/// For once a program is about to run. Until then, a caller may have a better answer.
pub fn exit_on_failure() {
    IS_FAILURE_FATAL.store(true, Relaxed);
}

#[inline]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() && IS_FAILURE_FATAL.load(Relaxed) {
        let report = b"fatal error: runtime: out of memory\n";
        // Neither call allocates or takes a lock, as `std`'s would.
        _ = rustix::io::write(rustix::stdio::stderr(), report);
        // SAFETY: the call has no preconditions.
        unsafe { libc::_exit(2) };
    }
    block
}

// SAFETY: every block comes from the system's allocator, and goes back to it with the same layout.
// `checked` returns a block unchanged, and never unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout has a size, as `GlobalAlloc` requires of every call.
        checked(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout has a size, as `GlobalAlloc` requires of every call.
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: a block of this allocator's is one that `System` made with that layout.
        checked(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: a block of this allocator's is one that `System` made with that layout.
        unsafe { System.dealloc(block, layout) }
    }
}
