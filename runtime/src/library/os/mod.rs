//! Package `os`. Its natives report failure as an [`Errno`], and gol adds the operation and the path.

pub mod child;
pub mod descriptor;
pub mod environment;
pub mod paths;
pub mod process;

use std::{io, mem};

use crate::bind::{Results, Words};
use crate::confinement::is_confined;
use crate::scheduler::Goroutine;

/// A `syscall.Errno`. Zero is success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Errno(pub usize);

crate::words!(Nothing: [Errno]);

impl Errno {
    pub const NONE: Errno = Errno(0);
    /// Failures that are no system call's, numbered as in `os/error.gol`.
    pub const CLOSED: Errno = Errno(1 << 16);
    pub const ESCAPES_ROOT: Errno = Errno((1 << 16) + 1);
    pub const EMPTY_PATH: Errno = Errno((1 << 16) + 2);
    pub const EXPIRED: Errno = Errno((1 << 16) + 3);

    pub const fn new(code: i32) -> Errno {
        Errno(code as usize)
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        Errno::new(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

/// The value, or its zero on failure, and then the errno.
impl<T: Results + Default> Results for Result<T, Errno> {
    const WORDS: usize = T::WORDS + 1;

    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        let pair = match self {
            Ok(value) => (value, Errno::NONE),
            Err(errno) => (T::default(), errno),
        };
        // SAFETY: the caller's promise.
        unsafe { pair.put(g, words) }
    }
}

/// Makes a system call that returns -1 on failure, again if a signal interrupts it or it needs more
/// descriptors than the soft limit allows.
pub fn retry<T: Copy + PartialEq + From<i8>>(mut call: impl FnMut() -> T) -> Result<T, Errno> {
    let mut raised = false;
    loop {
        let result = call();
        if result != T::from(-1) {
            return Ok(result);
        }
        let error = io::Error::last_os_error();
        match error.raw_os_error() {
            Some(libc::EINTR) if !crate::signal::is_broken() => {}
            Some(libc::EMFILE) if !is_confined() && !mem::replace(&mut raised, true) => {
                raise_descriptor_limit()
            }
            _ => return Err(error.into()),
        }
    }
}

/// Go does this at start-up, and undoes it for each child.
#[cold]
fn raise_descriptor_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both pointers are to one `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            libc::setrlimit(
                libc::RLIMIT_NOFILE,
                &libc::rlimit { rlim_cur: limit.rlim_max, ..limit },
            );
        }
    }
}
