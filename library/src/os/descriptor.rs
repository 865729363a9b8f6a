//! What files, sockets and the source of signals have in common.
//!
//! Every operation holds a reference to the descriptor while it runs, and the last reference closes
//! it. So a concurrent `Close` never frees a number that a system call is about to use, and the
//! collector closes a file that the program forgot.

use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::Errno;
use crate::internal::poll::Polling;
use crate::net::seeded::sockets;
use gol_runtime::heap::Owned;
use gol_runtime::netpoll::Direction;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::Pointer;

pub struct Descriptor {
    open: Mutex<Option<Arc<Fd>>>,
    /// A reference for each function of the program's that is using the number.
    loans: Mutex<Vec<Arc<Fd>>>,
    /// Whether the program has had the number, and so may have made it block.
    was_lent: AtomicBool,
    /// Keeps the pieces of one blocking `Write` together.
    pub writing: Mutex<()>,
    /// What it is, or was, to the kernel.
    pub number: RawFd,
    pub polling: Polling,
}

impl Descriptor {
    pub fn acquire(&self) -> Result<Arc<Fd>, Errno> {
        self.open.lock().unwrap().clone().ok_or_else(closed)
    }

    pub fn lend(&self, g: &Goroutine) -> Result<(), Errno> {
        self.loans.lock().unwrap().push(self.acquire()?);
        self.was_lent.store(true, Relaxed);
        if let Some(mut sockets) = sockets(g) {
            sockets.note_loan(self);
        }
        Ok(())
    }

    pub fn take_back(&self) {
        self.loans.lock().unwrap().pop();
    }

    pub fn is_lent(&self) -> bool {
        !self.loans.lock().unwrap().is_empty()
    }

    pub fn was_lent(&self) -> bool {
        self.was_lent.load(Relaxed)
    }

    /// Makes later operations fail, and has `release` dispose of the reference. As in Go, the goroutines
    /// that wait learn of it only afterwards, so one that `Accept` fails for can listen on the address again.
    pub fn close(
        &self,
        g: &mut Running,
        release: impl FnOnce(&mut Running, Arc<Fd>) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        let fd = self.open.lock().unwrap().take().ok_or_else(closed)?;
        let result = release(g, fd);
        // If another file has the number by now, its waiters just try again.
        for direction in Direction::BOTH {
            g.wake_pollers(self.number, direction);
        }
        result
    }
}

/// Whoever gets this error has learnt of the closing.
#[cold]
fn closed() -> Errno {
    gol_runtime::race::notice_closing();
    Errno::CLOSED
}

/// A [`Descriptor`] in the heap, or nil.
#[repr(transparent)]
pub struct Handle(Pointer);

gol_runtime::words!(Everything: [Handle]);

impl Handle {
    /// What an open file counts for in pacing: enough that forgotten ones are collected before the
    /// process runs out of descriptors.
    const WEIGHT: usize = 16 << 10;

    pub fn new(g: &Goroutine, fd: Fd) -> Handle {
        Handle::weighing(g, fd, Handle::WEIGHT)
    }

    pub fn weighing(g: &Goroutine, fd: Fd, weight: usize) -> Handle {
        let descriptor = Descriptor {
            number: fd.number,
            open: Mutex::new(Some(Arc::new(fd))),
            loans: Mutex::default(),
            was_lent: AtomicBool::new(false),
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

/// A descriptor that closes when dropped. It is never negative.
pub struct Fd {
    number: RawFd,
    /// Whether it is one of the process's standard streams, and not a file that has taken such a
    /// number after the stream was closed.
    pub is_standard: bool,
    /// A standard stream outlives its `Fd`, unless [`Fd::take_ownership`] says otherwise. Only the
    /// last owner reads this, after `Arc` has ordered it behind the others.
    stays_open: AtomicBool,
}

impl Fd {
    /// For a number that the program says is open.
    pub fn adopt(number: RawFd) -> Fd {
        let is_standard = number <= libc::STDERR_FILENO;
        Fd { number, is_standard, stays_open: AtomicBool::new(is_standard) }
    }

    /// Has even a standard stream close.
    pub fn take_ownership(&self) {
        self.stays_open.store(false, Relaxed);
    }

    pub fn close(self) -> Result<(), Errno> {
        ManuallyDrop::new(self).release()
    }

    /// Nothing uses the descriptor afterwards.
    fn release(&mut self) -> Result<(), Errno> {
        if *self.stays_open.get_mut() {
            return Ok(());
        }
        // SAFETY: this is the only owner, at its end. Linux frees the number even on failure, so
        // there is no retry.
        Ok(unsafe { rustix::io::try_close(self.number) }?)
    }
}

impl From<OwnedFd> for Fd {
    fn from(fd: OwnedFd) -> Fd {
        Fd { number: fd.into_raw_fd(), is_standard: false, stays_open: AtomicBool::new(false) }
    }
}

impl AsRawFd for Fd {
    fn as_raw_fd(&self) -> RawFd {
        self.number
    }
}

impl AsFd for Fd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: only dropping `self` closes it. If the program gave a number that is not open,
        // each call on it fails.
        unsafe { BorrowedFd::borrow_raw(self.number) }
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        _ = self.release();
    }
}
