//! Open files.
//!
//! Every operation holds a reference to the descriptor while it runs, and the last reference closes
//! it. So a concurrent `Close` never frees a number that a system call is about to use, and the
//! collector closes a file that the program forgot.

use std::ffi::CStr;
use std::mem::{self, ManuallyDrop};
use std::os::fd::RawFd;
use std::sync::{Arc, Mutex};

use super::{Errno, retry};
use crate::bind::{Argument, Escape, Words};
use crate::confinement::is_confined;
use crate::heap::Owned;
use crate::library::poll::Polling;
use crate::netpoll::Direction;
use crate::scheduler::Goroutine;
use crate::value::{Lent, Pointer, Slice, Str};

/// What an open file counts for in pacing: enough that forgotten ones are collected before the
/// process runs out of descriptors.
const WEIGHT: usize = 16 << 10;

pub struct Descriptor {
    open: Mutex<Option<Arc<Fd>>>,
    /// Keeps the pieces of one `Write` together.
    writing: Mutex<()>,
    /// What it is, or was, to the kernel.
    pub number: RawFd,
    pub polling: Polling,
}

/// A descriptor that closes when dropped, unless it is one of the host's standard three.
pub struct Fd(pub RawFd);

impl Fd {
    pub fn close(self) -> Result<(), Errno> {
        let fd = ManuallyDrop::new(self).0;
        // SAFETY: this was the only owner. Linux frees the number even on failure, so there is no retry.
        if fd > 2 && unsafe { libc::close(fd) } < 0 {
            return Err(std::io::Error::last_os_error().into());
        }
        Ok(())
    }

    pub fn read(&self, buffer: *mut u8, room: usize) -> Result<usize, Errno> {
        // SAFETY: the kernel checks the range, which both callers take from a slice of theirs.
        retry(|| unsafe { libc::read(self.0, buffer.cast(), room) }).map(|n| n as usize)
    }

    pub fn status(&self) -> Result<libc::stat, Errno> {
        // SAFETY: a `stat` is plain numbers, and `fstat` writes one.
        unsafe {
            let mut status = mem::zeroed();
            retry(|| libc::fstat(self.0, &mut status)).map(|_| status)
        }
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        _ = Fd(self.0).close();
    }
}

impl Descriptor {
    /// The value of a `File`'s `fd` field.
    pub fn adopt(g: &Goroutine, fd: Fd) -> Handle {
        Descriptor::adopt_weighing(g, fd, WEIGHT)
    }

    pub fn adopt_weighing(g: &Goroutine, fd: Fd, weight: usize) -> Handle {
        let descriptor = Descriptor {
            number: fd.0,
            open: Mutex::new(Some(Arc::new(fd))),
            writing: Mutex::new(()),
            polling: Polling::default(),
        };
        Handle(Some(g.adopt(descriptor, weight)))
    }

    /// Makes later operations fail, and wakes the goroutines that wait to make one.
    pub fn revoke(&self, g: &Goroutine) -> Result<Arc<Fd>, Errno> {
        let fd = self.open.lock().unwrap().take().ok_or(Errno::CLOSED)?;
        for direction in Direction::BOTH {
            g.machine().netpollready(fd.0, direction);
        }
        Ok(fd)
    }

    pub fn acquire(&self) -> Result<Arc<Fd>, Errno> {
        self.open.lock().unwrap().clone().ok_or(Errno::CLOSED)
    }

    /// Runs a system call that may block.
    fn call<T>(
        &self,
        g: &Goroutine,
        call: impl FnOnce(&Fd) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        let fd = self.acquire()?;
        g.blocking(move || call(&fd))
    }
}

/// A [`Descriptor`] in the heap, or nil.
#[derive(Default)]
pub struct Handle(pub Option<Owned<Descriptor>>);

impl Handle {
    fn call<T>(
        &self,
        g: &Goroutine,
        call: impl FnOnce(&Fd) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        self.descriptor()?.call(g, call)
    }

    /// Runs a system call that has no result.
    fn command(&self, g: &Goroutine, call: impl Fn(RawFd) -> i32) -> Result<(), Errno> {
        self.call(g, |fd| retry(|| call(fd.0)).map(drop))
    }

    pub fn descriptor(&self) -> Result<&Descriptor, Errno> {
        self.0.as_deref().ok_or(Errno::new(libc::EINVAL))
    }
}

impl Argument for Handle {
    const WORDS: usize = 1;
    const ESCAPE: Escape = Escape::Everything;

    unsafe fn take(_: &Goroutine, words: &mut Words) -> Self {
        // SAFETY: the word is nil, or came from `Descriptor::adopt`.
        unsafe {
            let word: usize = words.read();
            Handle((word != 0).then(|| mem::transmute::<usize, Owned<Descriptor>>(word)))
        }
    }
}

impl crate::bind::Results for Handle {
    const WORDS: usize = 1;

    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        // SAFETY: the caller's promise; either arm is one word.
        unsafe {
            match self.0 {
                Some(owned) => owned.put(g, words),
                None => Pointer(std::ptr::null_mut()).put(g, words),
            }
        }
    }
}

/// Writes until all of `bytes` is out, at `offset` if there is one. Returns how much went.
pub fn write_all(fd: &Fd, bytes: &[u8], offset: Option<i64>) -> (usize, Errno) {
    let mut done = 0;
    loop {
        let (rest, left) = (bytes[done..].as_ptr().cast(), bytes.len() - done);
        // SAFETY: the range is the rest of `bytes`.
        let written = retry(|| unsafe {
            match offset {
                Some(offset) => libc::pwrite(fd.0, rest, left, offset.saturating_add(done as i64)),
                None => libc::write(fd.0, rest, left),
            }
        });
        match written {
            Ok(n) if n as usize == left => return (bytes.len(), Errno::NONE),
            Ok(0) => return (done, Errno::new(libc::EIO)),
            Ok(n) => done += n as usize,
            Err(errno) => return (done, errno),
        }
    }
}

/// Stores `status` in the `syscall.Stat_t` at `into`, which has the kernel's layout.
pub fn deliver(status: libc::stat, into: Lent) {
    // SAFETY: the gol declarations pass a `*syscall.Stat_t`.
    unsafe { into.0.cast::<libc::stat>().write(status) }
}

/// The entries in the records that `getdents64` wrote, but for "." and "..": each name with the
/// NUL after it, and its type.
fn entries(mut records: &[u8]) -> impl Iterator<Item = (&[u8], u8)> {
    use libc::dirent64;
    std::iter::from_fn(move || {
        let length = records.get(mem::offset_of!(dirent64, d_reclen)..)?.first_chunk()?;
        let record = records.split_off(..usize::from(u16::from_ne_bytes(*length)))?;
        let name = CStr::from_bytes_until_nul(&record[mem::offset_of!(dirent64, d_name)..]).ok()?;
        Some((name.to_bytes_with_nul(), record[mem::offset_of!(dirent64, d_type)]))
    })
    .filter(|(name, _)| !matches!(*name, b".\0" | b"..\0"))
}

crate::natives! {
    /// A confined program gets a copy, since the descriptor may be the host's.
    fn adopt(g: &Goroutine, fd: i32) -> Handle {
        // SAFETY: it takes only numbers. If it fails, so does each use of the result.
        let copy = || unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) };
        Descriptor::adopt(g, Fd(if fd > 2 && is_confined() { copy() } else { fd }))
    }

    fn statusFlags(fd: i32) -> i32 {
        // SAFETY: F_GETFL takes no argument.
        retry(|| unsafe { libc::fcntl(fd, libc::F_GETFL) }).unwrap_or(0)
    }

    fn descriptor_isPipe(g: &Goroutine, file: Handle) -> bool {
        file.call(g, Fd::status).is_ok_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFIFO)
    }

    fn descriptor_setBlocking(g: &Goroutine, file: Handle, blocking: bool) -> Result<(), Errno> {
        // SAFETY: FIONBIO reads one `int`.
        file.command(g, |fd| unsafe { libc::ioctl(fd, libc::FIONBIO, &i32::from(!blocking)) })
    }

    fn pipe(g: &Goroutine) -> (Handle, Handle, Errno) {
        let mut ends = [0; 2];
        // SAFETY: `pipe2` writes two descriptors.
        match retry(|| unsafe { libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC | libc::O_NONBLOCK) }) {
            Ok(_) => (Descriptor::adopt(g, Fd(ends[0])), Descriptor::adopt(g, Fd(ends[1])), Errno::NONE),
            Err(errno) => (Handle(None), Handle(None), errno),
        }
    }

    fn descriptor_number(file: Handle) -> i64 {
        file.descriptor().and_then(Descriptor::acquire).map_or(-1, |fd| fd.0.into())
    }

    fn descriptor_close(g: &Goroutine, file: Handle) -> Result<(), Errno> {
        let fd = file.descriptor()?.revoke(g)?;
        Arc::into_inner(fd).map_or(Ok(()), |last| g.blocking(|| last.close()))
    }

    fn descriptor_read(g: &Goroutine, file: Handle, buffer: &mut [u8]) -> Result<usize, Errno> {
        file.call(g, |fd| match g.instance().simulation() {
            _ if buffer.is_empty() => Ok(0),
            Some(simulation) if fd.0 == 0 => Ok(simulation.read_input(buffer)?),
            _ => fd.read(buffer.as_mut_ptr(), buffer.len()),
        })
    }

    fn descriptor_write(g: &Goroutine, file: Handle, bytes: &[u8]) -> (usize, Errno) {
        let written = file.descriptor().and_then(|descriptor| {
            descriptor.call(g, |fd| match fd.0 {
                1 | 2 => Ok(g.instance().write(fd.0, bytes).map(|()| (bytes.len(), Errno::NONE))?),
                _ => {
                    let _alone = descriptor.writing.lock();
                    Ok(write_all(fd, bytes, None))
                }
            })
        });
        written.unwrap_or_else(|errno| (0, errno))
    }

    fn descriptor_readAt(g: &Goroutine, file: Handle, buffer: &mut [u8], offset: i64) -> Result<usize, Errno> {
        // SAFETY: the range is the buffer.
        file.call(g, |fd| retry(|| unsafe { libc::pread(fd.0, buffer.as_mut_ptr().cast(), buffer.len(), offset) }))
            .map(|n| n as usize)
    }

    fn descriptor_writeAt(g: &Goroutine, file: Handle, bytes: &[u8], offset: i64) -> (usize, Errno) {
        file.call(g, |fd| Ok(write_all(fd, bytes, Some(offset)))).unwrap_or_else(|errno| (0, errno))
    }

    fn descriptor_seek(g: &Goroutine, file: Handle, offset: i64, whence: i32) -> Result<i64, Errno> {
        // SAFETY: it takes only numbers.
        file.call(g, |fd| retry(|| unsafe { libc::lseek(fd.0, offset, whence) }))
    }

    fn descriptor_stat(g: &Goroutine, file: Handle, into: Lent) -> Result<(), Errno> {
        file.call(g, Fd::status).map(|status| deliver(status, into))
    }

    fn descriptor_sync(g: &Goroutine, file: Handle) -> Result<(), Errno> {
        // SAFETY: it takes only a number.
        file.command(g, |fd| unsafe { libc::fsync(fd) })
    }

    fn descriptor_truncate(g: &Goroutine, file: Handle, size: i64) -> Result<(), Errno> {
        // SAFETY: it takes only numbers.
        file.command(g, |fd| unsafe { libc::ftruncate(fd, size) })
    }

    fn descriptor_chmod(g: &Goroutine, file: Handle, mode: u32) -> Result<(), Errno> {
        // SAFETY: it takes only numbers.
        file.command(g, |fd| unsafe { libc::fchmod(fd, mode) })
    }

    fn descriptor_chown(g: &Goroutine, file: Handle, user: u32, group: u32) -> Result<(), Errno> {
        // SAFETY: it takes only numbers.
        file.command(g, |fd| unsafe { libc::fchown(fd, user, group) })
    }

    /// The directory's remaining entries, each as its name, a NUL and its type, so that they sort by name.
    fn descriptor_list(g: &Goroutine, file: Handle) -> (Slice<Str>, Errno) {
        let mut records = Vec::<u8>::new();
        let outcome = file.call(g, |fd| loop {
            records.reserve(8 << 10);
            let room = records.spare_capacity_mut();
            // SAFETY: the kernel fills the first `n` bytes of the spare capacity.
            unsafe {
                let n = retry(|| libc::syscall(libc::SYS_getdents64, fd.0, room.as_mut_ptr(), room.len()))?;
                if n == 0 {
                    return Ok(());
                }
                records.set_len(records.len() + n as usize);
            }
        });
        let listed = entries(&records).map(|(name, kind)| {
            g.build_string(name.len() + 1, |entry| {
                entry[..name.len()].copy_from_slice(name);
                entry[name.len()] = kind;
            })
        });
        (g.build_slice(entries(&records).count(), listed), outcome.err().unwrap_or(Errno::NONE))
    }
}
