//! Package `os`. An operation on an open file reports failure as an [`Errno`], and one on a name as a
//! [`fault::Fault`]. The gol side makes an error of either, and is compiled only if that happens.

pub mod descriptor;
pub mod directory;
pub mod environment;
pub mod fault;
pub mod file;
pub mod paths;
pub mod process;
pub mod root;
pub mod signal;
pub mod status;
pub mod temporary;
mod walk;
pub mod working_directory;

use std::ffi::CString;
use std::io;

use gol_runtime::bind::Failure;
use gol_runtime::scheduler::Goroutine;

/// A `syscall.Errno`. Zero is success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Errno(pub usize);

gol_runtime::words!(Nothing: [Errno](I64));

impl Errno {
    pub const NONE: Errno = Errno(0);
    pub const AGAIN: Errno = Errno::new(libc::EAGAIN);
    pub const EXISTS: Errno = Errno::new(libc::EEXIST);
    pub const INVALID: Errno = Errno::new(libc::EINVAL);
    pub const MISSING: Errno = Errno::new(libc::ENOENT);
    pub const NOT_DIRECTORY: Errno = Errno::new(libc::ENOTDIR);
    pub const TOO_MANY_LINKS: Errno = Errno::new(libc::ELOOP);

    // Failures that are no system call's, numbered as in `internal/poll` and `os/error.gol`.
    pub const CLOSED: Errno = Errno(1 << 16);
    pub const EXPIRED: Errno = Errno(Errno::CLOSED.0 + 1);
    const ESCAPES_ROOT: Errno = Errno(Errno::CLOSED.0 + 2);
    const EMPTY_PATH: Errno = Errno(Errno::CLOSED.0 + 3);
    const SEPARATOR_IN_PATTERN: Errno = Errno(Errno::CLOSED.0 + 4);
    const UNSUPPORTED_MODE: Errno = Errno(Errno::CLOSED.0 + 5);

    pub const fn new(code: i32) -> Errno {
        Errno(code as usize)
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        Errno::new(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl From<rustix::io::Errno> for Errno {
    fn from(errno: rustix::io::Errno) -> Errno {
        Errno::new(errno.raw_os_error())
    }
}

impl Failure for Errno {
    type Raw = Errno;
    const NONE: Errno = Errno::NONE;
    const FOR_NIL: Option<Errno> = Some(Errno::INVALID);

    fn into_raw(self, _: &Goroutine) -> Errno {
        self
    }
}

/// Makes a system call, again if a signal interrupts it.
pub fn retry<T, E: Into<Errno>>(mut call: impl FnMut() -> Result<T, E>) -> Result<T, Errno> {
    loop {
        match call().map_err(Into::into) {
            Err(errno)
                if errno == Errno::new(libc::EINTR) && !gol_runtime::process::is_broken() => {}
            outcome => return outcome,
        }
    }
}

/// [`retry`] for a function of the C library, which returns -1 on failure.
pub fn retry_c<T: PartialEq + From<i8>>(mut call: impl FnMut() -> T) -> Result<T, Errno> {
    retry(|| {
        let result = call();
        if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
    })
}

pub fn c_string(bytes: &[u8]) -> Result<CString, Errno> {
    CString::new(bytes).map_err(|_| Errno::INVALID)
}
