//! Operations on open files. Each is one system call, more or less.

use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use rustix::fs::{self, OFlags, SeekFrom};
use rustix::io;
use rustix::pipe::{PipeFlags, pipe_with};

use super::descriptor::{Descriptor, Fd, Handle};
use super::status::{self, Status};
use super::{Errno, retry};
use gol_runtime::confinement::is_confined;
use gol_runtime::netpoll::{self, Direction};
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::Str;

/// The first fields of an `os.File`, which never change once the program has it.
#[repr(C)]
pub struct Fields {
    pub handle: Handle,
    pub name: Str,
    pub appending: bool,
    pub polled: bool,
    pub inherited: bool,
    pub in_root: bool,
}

gol_runtime::twins! {
    Fields starts "os.File" { handle, name, appending, polled, inherited, in_root }
}

/// An `*os.File`, or an `*os.Root`, which holds one. It may be nil.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct File(*mut Fields);

gol_runtime::words!(Contents: [File]);

impl File {
    /// The root that confines nothing. Only its address tells it from a program's zero `Root`.
    pub fn anywhere() -> File {
        /// At least the size of a `Root`, and never written.
        static ZEROS: [usize; 16] = [0; 16];
        File((&raw const ZEROS).cast_mut().cast())
    }

    pub fn fields(&self) -> Result<&Fields, Errno> {
        // SAFETY: the pointer is nil, or is an `*os.File` among the arguments of the native that is
        // running.
        unsafe { self.0.as_ref() }.ok_or(Errno::INVALID)
    }

    /// Fills in a `new(File)`.
    pub fn fill(self, fields: Fields) {
        // SAFETY: nothing else has seen the file yet. Its later fields lie in what is padding here,
        // so these are written one by one.
        let new = unsafe { &mut *self.0 };
        new.handle = fields.handle;
        new.name = fields.name;
        new.appending = fields.appending;
        new.polled = fields.polled;
        new.inherited = fields.inherited;
        new.in_root = fields.in_root;
    }

    fn descriptor(&self) -> Result<&Descriptor, Errno> {
        self.fields()?.handle.get().ok_or(Errno::INVALID)
    }

    /// Runs system calls that may block.
    pub fn with<T>(
        self,
        g: &mut Running,
        calls: impl FnOnce(&Fd) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        let fd = self.descriptor()?.acquire()?;
        g.blocking(move || calls(&fd))
    }

    fn call<T>(
        self,
        g: &mut Running,
        mut call: impl FnMut(&Fd) -> io::Result<T>,
    ) -> Result<T, Errno> {
        self.with(g, |fd| retry(|| call(fd)))
    }
}

/// Calls `write` with the count so far until all of `total` is out. Returns how much went.
pub fn write_all(total: usize, write: impl Fn(usize) -> io::Result<usize>) -> (usize, Errno) {
    let mut done = 0;
    loop {
        match retry(|| write(done)) {
            Ok(more) if done + more == total => return (total, Errno::NONE),
            Ok(0) => return (done, Errno::new(libc::EIO)),
            Ok(more) => done += more,
            Err(errno) => return (done, errno),
        }
    }
}

gol_runtime::natives! {
    [bounded, step]
    fn anywhere() -> File {
        File::anywhere()
    }

    /// A confined program gets a copy, since the descriptor may be the host's.
    [bounded, step]
    fn adopt(g: &Goroutine, number: RawFd) -> Handle {
        let fd = Fd::adopt(number);
        if fd.is_standard || !is_confined() {
            return Handle::new(g, fd);
        }
        const NEVER_OPEN: RawFd = RawFd::MAX;
        let copy = io::fcntl_dupfd_cloexec(&*ManuallyDrop::new(fd), libc::STDERR_FILENO + 1);
        Handle::new(g, copy.map_or_else(|_| Fd::adopt(NEVER_OPEN), Fd::from))
    }

    [bounded, step]
    fn pipe(g: &Goroutine) -> Result<(Handle, Handle), Errno> {
        let (reading, writing) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        Ok((Handle::new(g, reading.into()), Handle::new(g, writing.into())))
    }

    [bounded, step]
    fn File_number(file: File) -> i64 {
        file.descriptor().and_then(Descriptor::acquire).map_or(-1, |fd| fd.as_raw_fd().into())
    }

    [blocks, step]
    fn File_flags(g: &mut Running, file: File) -> u32 {
        file.call(g, |fd| fs::fcntl_getfl(fd)).unwrap_or(OFlags::empty()).bits()
    }

    /// Whether a call that would have to wait returns instead, and the poller can say when to go on.
    [blocks, step]
    fn File_canPoll(g: &mut Running, file: File) -> bool {
        let answer = file.call(g, |fd| {
            Ok(fs::fcntl_getfl(fd)?.contains(OFlags::NONBLOCK) && netpoll::is_pollable(fd))
        });
        answer.unwrap_or(false)
    }

    [blocks, step]
    fn File_makeBlocking(g: &mut Running, file: File) {
        _ = file.call(g, |fd| io::ioctl_fionbio(fd, false));
    }

    [blocks, step, sends]
    fn File_close(g: &mut Running, file: File) -> Result<(), Errno> {
        file.descriptor()?.close(g, |g, fd| {
            if g.owns_process() {
                fd.take_ownership();
            }

            match Arc::into_inner(fd) {
                Some(last) => g.blocking(|| last.close()),
                // An operation is still using it, and closes it when that ends.
                None => Ok(()),
            }
        })
    }

    /// Whether it is a standard stream for which a read has to wait in the poller.
    [bounded]
    fn File_isPolledInput(g: &Goroutine, file: File) -> bool {
        let fd = file.descriptor().and_then(Descriptor::acquire);
        fd.is_ok_and(|fd| fd.is_standard) && (g.is_seeded() || !gol_runtime::process::input_was_blocking())
    }

    [blocks, step, receives]
    fn File_read(g: &mut Running, file: File, buffer: &mut [u8]) -> Result<usize, Errno> {
        file.descriptor()?.check_deadline(g, Direction::Read)?;
        let streams = g.streams();
        file.with(g, |fd| {
            if buffer.is_empty() {
                return Ok(0);
            }
            let is_input = fd.is_standard && fd.as_raw_fd() == libc::STDIN_FILENO;
            if is_input && let Some(count) = streams.replay_input(buffer) {
                return Ok(count?);
            }
            retry(|| io::read(fd, &mut *buffer))
        })
    }

    [blocks, step, sends]
    fn File_write(g: &mut Running, file: File, bytes: &[u8]) -> (usize, Errno) {
        let streams = g.streams();
        let written = file.with(g, |fd| match fd.as_raw_fd() {
            number @ (libc::STDOUT_FILENO | libc::STDERR_FILENO) if fd.is_standard => {
                streams.write(number, bytes)?;
                Ok((bytes.len(), Errno::NONE))
            }
            _ => {
                let _alone = file.descriptor()?.writing.lock();
                Ok(write_all(bytes.len(), |done| io::write(fd, &bytes[done..])))
            }
        });
        written.unwrap_or_else(|errno| (0, errno))
    }

    [blocks, step, receives]
    fn File_readAt(
        g: &mut Running,
        file: File,
        buffer: &mut [u8],
        offset: u64,
    ) -> Result<usize, Errno> {
        file.call(g, |fd| io::pread(fd, &mut *buffer, offset))
    }

    [blocks, step, sends]
    fn File_writeAt(g: &mut Running, file: File, bytes: &[u8], offset: u64) -> (usize, Errno) {
        let written = file.with(g, |fd| {
            Ok(write_all(bytes.len(), |done| io::pwrite(fd, &bytes[done..], offset + done as u64)))
        });
        written.unwrap_or_else(|errno| (0, errno))
    }

    [blocks, step]
    fn File_seek(g: &mut Running, file: File, offset: i64, whence: i32) -> Result<u64, Errno> {
        file.call(g, |fd| {
            // The kernel takes an unsigned offset for the signed one that it is.
            let target = match whence {
                libc::SEEK_SET => SeekFrom::Start(offset as u64),
                libc::SEEK_CUR => SeekFrom::Current(offset),
                libc::SEEK_END => SeekFrom::End(offset),
                libc::SEEK_DATA => SeekFrom::Data(offset as u64),
                libc::SEEK_HOLE => SeekFrom::Hole(offset as u64),
                _ => return Err(io::Errno::INVAL),
            };
            fs::seek(fd, target)
        })
    }

    [blocks, step]
    fn File_stat(g: &mut Running, file: File, into: Status) -> Result<(), Errno> {
        into.fill(file.call(g, |fd| fs::fstat(fd))?);
        Ok(())
    }

    [blocks, step]
    fn File_sync(g: &mut Running, file: File) -> Result<(), Errno> {
        file.call(g, |fd| fs::fsync(fd))
    }

    [blocks, step]
    fn File_truncate(g: &mut Running, file: File, size: u64) -> Result<(), Errno> {
        file.call(g, |fd| fs::ftruncate(fd, size))
    }

    [blocks, step]
    fn File_chmod(g: &mut Running, file: File, mode: u32) -> Result<(), Errno> {
        file.call(g, |fd| fs::fchmod(fd, status::permissions(mode)))
    }

    [blocks, step]
    fn File_chown(g: &mut Running, file: File, user: u32, group: u32) -> Result<(), Errno> {
        let (user, group) = status::owner(user, group);
        file.call(g, |fd| fs::fchown(fd, user, group))
    }
}
