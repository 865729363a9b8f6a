//! What files, sockets and the signal bell have in common.
//!
//! Every operation holds a reference to the descriptor while it runs, and the last reference closes
//! it. So a concurrent `Close` never frees a number that a system call is about to use, and the
//! collector closes a file that the program forgot.

use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::ptr;
use std::sync::{Arc, Mutex};

use super::Errno;
use crate::heap::Owned;
use crate::library::poll::Polling;
use crate::netpoll::Direction;
use crate::scheduler::Goroutine;
use crate::value::Pointer;

pub struct Descriptor {
    open: Mutex<Option<Arc<Fd>>>,
    /// Keeps the pieces of one blocking `Write` together.
    pub writing: Mutex<()>,
    /// What it is, or was, to the kernel.
    pub number: RawFd,
    pub polling: Polling,
}

impl Descriptor {
    pub fn acquire(&self) -> Result<Arc<Fd>, Errno> {
        self.open.lock().unwrap().clone().ok_or(Errno::CLOSED)
    }

    /// Makes later operations fail, and wakes the goroutines that wait to make one.
    pub fn revoke(&self, g: &Goroutine) -> Result<Arc<Fd>, Errno> {
        let fd = self.open.lock().unwrap().take().ok_or(Errno::CLOSED)?;
        for direction in Direction::BOTH {
            g.machine().netpollready(fd.0, direction);
        }
        Ok(fd)
    }
}

/// A [`Descriptor`] in the heap, or nil.
#[repr(transparent)]
pub struct Handle(Pointer);

crate::words!(Everything: [Handle]);

impl Handle {
    /// What an open file counts for in pacing: enough that forgotten ones are collected before the
    /// process runs out of descriptors.
    const WEIGHT: usize = 16 << 10;

    pub fn new(g: &Goroutine, fd: Fd) -> Handle {
        Handle::weighing(g, fd, Handle::WEIGHT)
    }

    pub fn weighing(g: &Goroutine, fd: Fd, weight: usize) -> Handle {
        let descriptor = Descriptor {
            number: fd.0,
            open: Mutex::new(Some(Arc::new(fd))),
            writing: Mutex::new(()),
            polling: Polling::default(),
        };
        Handle(g.adopt(descriptor, weight).pointer())
    }

    pub fn get(&self) -> Option<&Descriptor> {
        // SAFETY: unless it is nil, the word is the `Owned` that `weighing` made.
        (!self.0.0.is_null()).then(|| unsafe { &**ptr::from_ref(self).cast::<Owned<Descriptor>>() })
    }
}

impl Default for Handle {
    fn default() -> Handle {
        Handle(Pointer(ptr::null_mut()))
    }
}

/// A descriptor that closes when dropped, unless it is one of the host's standard three. It is
/// never negative.
pub struct Fd(pub RawFd);

impl Fd {
    pub fn close(self) -> Result<(), Errno> {
        let fd = ManuallyDrop::new(self).0;
        // SAFETY: this was the only owner. Linux frees the number even on failure, so there is no retry.
        if fd > libc::STDERR_FILENO && unsafe { libc::close(fd) } < 0 {
            return Err(std::io::Error::last_os_error().into());
        }
        Ok(())
    }
}

impl From<OwnedFd> for Fd {
    fn from(fd: OwnedFd) -> Fd {
        Fd(fd.into_raw_fd())
    }
}

impl AsFd for Fd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: only dropping `self` closes it. If the program gave a number that is not open,
        // each call on it fails.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        _ = Fd(self.0).close();
    }
}
