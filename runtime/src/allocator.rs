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
        // SAFETY: the range is the report. Neither call allocates or takes a lock.
        unsafe {
            libc::write(2, report.as_ptr().cast(), report.len());
            libc::_exit(2);
        }
    }
    block
}

// SAFETY: each method passes its caller's promise on to the system's allocator.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
