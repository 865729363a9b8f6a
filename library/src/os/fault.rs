//! How an operation on a name fails.

use std::ptr;

use super::Errno;
use gol_runtime::bind::Failure;
use gol_runtime::heap::Layout;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{Pointer, Str};

/// A failure with its operation and its path.
pub struct Fault {
    pub operation: String,
    pub path: Vec<u8>,
    pub errno: Errno,
}

impl Fault {
    pub fn new(operation: &str, path: &[u8], errno: Errno) -> Fault {
        Fault { operation: operation.into(), path: path.into(), errno }
    }
}

pub type Outcome<T = ()> = Result<T, Fault>;

#[repr(C)]
struct HeapFault {
    operation: Str,
    path: Str,
    errno: Errno,
}

gol_runtime::twins! {
    HeapFault is "os.fault" { operation, path, errno }
}

/// It becomes a `*fault`.
impl Failure for Fault {
    type Raw = Pointer;
    const NONE: Pointer = Pointer(ptr::null_mut());

    fn into_raw(self, g: &Goroutine) -> Pointer {
        let Fault { operation, path, errno } = self;
        let fault = HeapFault {
            operation: g.new_string(operation.as_bytes()),
            path: g.new_string(&path),
            errno,
        };
        let layout = Layout::conservative(size_of::<HeapFault>());
        // SAFETY: the layout has the size of `fault`.
        Pointer(unsafe { g.allocate_copy(&layout, (&raw const fault).cast()) })
    }
}
