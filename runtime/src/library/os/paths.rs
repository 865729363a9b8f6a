//! Operations on names.
//!
//! A name is relative to a `Root`, which it may not leave, or else to the instance's own working
//! directory: `Chdir` never moves the host.

use std::ffi::{CString, c_char};
use std::mem;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStringExt;
use std::sync::{Arc, RwLock};

use super::descriptor::{Descriptor, Fd, Handle, deliver};
use super::{Errno, retry};
use crate::scheduler::Goroutine;
use crate::scheduler::simulation::Contact;
use crate::value::{Lent, Slice};

/// Where the program has moved to, if it has.
#[derive(Default)]
pub struct WorkingDirectory(RwLock<Option<Arc<Fd>>>);

impl WorkingDirectory {
    pub fn get(&self) -> Option<Arc<Fd>> {
        self.0.read().unwrap().clone()
    }
}

/// The directory that names start from.
struct Base {
    directory: Option<Arc<Fd>>,
    confines: bool,
}

/// Whether an operation applies to a symbolic link or to what it leads to.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Itself,
    Followed,
}

impl Base {
    /// Runs system calls that may block.
    fn with<T>(
        g: &Goroutine,
        root: Handle,
        calls: impl FnOnce(&Base) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        g.contact(Contact::ReadsFiles);
        let base = match root.0 {
            Some(root) => Base { directory: Some(root.acquire()?), confines: true },
            None => Base { directory: g.state::<WorkingDirectory>().get(), confines: false },
        };
        g.blocking(move || calls(&base))
    }

    fn fd(&self) -> RawFd {
        self.directory.as_ref().map_or(libc::AT_FDCWD, |fd| fd.0)
    }

    fn open(&self, name: &[u8], flags: i32, mode: u32) -> Result<Fd, Errno> {
        let flags = flags | libc::O_CLOEXEC;
        if !self.confines || flags & libc::O_NOFOLLOW != 0 {
            // SAFETY: `at` passes a C string.
            return self
                .at(name, Link::Itself, |at, name| unsafe { libc::openat(at, name, flags, mode) })
                .map(Fd);
        }
        if name.is_empty() {
            return Err(Errno::EMPTY_PATH);
        }
        let name = c_string(name)?;
        let mode = if flags & libc::O_CREAT == 0 { 0 } else { mode };
        let how: [u64; 3] = [flags as u64, mode.into(), libc::RESOLVE_BENEATH];
        // SAFETY: `how` is an `open_how`.
        match retry(|| unsafe {
            libc::syscall(libc::SYS_openat2, self.fd(), name.as_ptr(), &how, size_of_val(&how))
        }) {
            Ok(fd) => Ok(Fd(fd as RawFd)),
            Err(errno) if errno == Errno::new(libc::EXDEV) => Err(Errno::ESCAPES_ROOT),
            Err(errno) => Err(errno),
        }
    }

    /// Makes one of the `*at` system calls.
    fn at<T: Copy + PartialEq + From<i8>>(
        &self,
        name: &[u8],
        link: Link,
        mut call: impl FnMut(RawFd, *const c_char) -> T,
    ) -> Result<T, Errno> {
        let (held, name) = self.resolve(name, link)?;
        retry(|| call(held.as_ref().map_or(self.fd(), |fd| fd.0), name.as_ptr()))
    }

    /// A directory, if not the base itself, and a name that stays within the base when looked up there.
    fn resolve(&self, name: &[u8], link: Link) -> Result<(Option<Fd>, CString), Errno> {
        if !self.confines {
            return Ok((None, c_string(name)?));
        }
        let trimmed =
            &name[..name.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)];
        let (parent, last) =
            trimmed.split_at(memchr::memrchr(b'/', trimmed).map_or(0, |slash| slash + 1));
        if link == Link::Followed || matches!(last, b"" | b"..") {
            let target = self.open(name, libc::O_PATH, 0)?;
            let name = c_string(alias(&target).as_bytes())?;
            return Ok((Some(target), name));
        }
        let parent =
            (!parent.is_empty()).then(|| self.open(parent, libc::O_PATH, 0)).transpose()?;
        Ok((parent, c_string(last)?))
    }

    /// Makes a system call that takes two names.
    fn between(
        &self,
        from: &[u8],
        to: &[u8],
        call: impl Fn(RawFd, *const c_char, RawFd, *const c_char) -> i32,
    ) -> Result<(), Errno> {
        let (held, from) = self.resolve(from, Link::Itself)?;
        let from_at = held.as_ref().map_or(self.fd(), |fd| fd.0);
        self.at(to, Link::Itself, |to_at, to| call(from_at, from.as_ptr(), to_at, to)).map(drop)
    }

    fn read_link(&self, name: &[u8]) -> Result<Vec<u8>, Errno> {
        let mut target = vec![0u8; libc::PATH_MAX as usize];
        // SAFETY: the range is `target`.
        let n = self.at(name, Link::Itself, |at, name| unsafe {
            libc::readlinkat(at, name, target.as_mut_ptr().cast(), target.len())
        })?;
        target.truncate(n as usize);
        Ok(target)
    }
}

/// A name for an open file.
fn alias(fd: &Fd) -> String {
    format!("/proc/self/fd/{}", fd.0)
}

pub fn c_string(bytes: &[u8]) -> Result<CString, Errno> {
    CString::new(bytes).map_err(|_| Errno::new(libc::EINVAL))
}

/// Makes a system call on one name that has no result.
fn command(
    g: &Goroutine,
    root: Handle,
    name: &[u8],
    link: Link,
    call: impl FnMut(RawFd, *const c_char) -> i32,
) -> Result<(), Errno> {
    Base::with(g, root, |base| base.at(name, link, call).map(drop))
}

fn link_and_flag(follow: bool) -> (Link, i32) {
    if follow { (Link::Followed, 0) } else { (Link::Itself, libc::AT_SYMLINK_NOFOLLOW) }
}

fn read_to_end(fd: &Fd, contents: &mut Vec<u8>) -> Result<(), Errno> {
    let out_of_memory = |_| Errno::new(libc::ENOMEM);
    // With a byte to spare, the read that finds the end needs no more room.
    let size = fd.status().map_or(0, |status| status.st_size as usize);
    contents.try_reserve_exact(size.max(511) + 1).map_err(out_of_memory)?;
    loop {
        contents.try_reserve(1).map_err(out_of_memory)?;
        let room = contents.spare_capacity_mut();
        match fd.read(room.as_mut_ptr().cast(), room.len())? {
            0 => return Ok(()),
            // SAFETY: the kernel has filled that many bytes.
            n => unsafe { contents.set_len(contents.len() + n) },
        }
    }
}

crate::natives! {
    fn descriptor_open(g: &Goroutine, root: Handle, name: &[u8], flags: i32, mode: u32) -> Result<Handle, Errno> {
        if flags & (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) != 0 {
            g.contact(Contact::WritesFiles);
        }
        Base::with(g, root, |base| base.open(name, flags, mode)).map(|fd| Descriptor::adopt(g, fd))
    }

    /// The contents are nil only if the file did not open.
    fn descriptor_readFile(g: &Goroutine, root: Handle, name: &[u8]) -> (Slice<u8>, Errno) {
        let mut contents = None;
        let outcome = Base::with(g, root, |base| {
            read_to_end(&base.open(name, libc::O_RDONLY, 0)?, contents.insert(Vec::new()))
        });
        (contents.map_or(Slice::NIL, |contents| g.new_slice(&contents)), outcome.err().unwrap_or(Errno::NONE))
    }

    fn descriptor_statAt(g: &Goroutine, root: Handle, name: &[u8], follow: bool, into: Lent) -> Result<(), Errno> {
        let (link, flag) = link_and_flag(follow);
        // SAFETY: a `stat` is plain numbers.
        let mut status = unsafe { mem::zeroed() };
        // SAFETY: the name is a C string, and `fstatat` writes one `stat`.
        command(g, root, name, link, |at, name| unsafe { libc::fstatat(at, name, &mut status, flag) })?;
        deliver(status, into);
        Ok(())
    }

    fn descriptor_mkdir(g: &Goroutine, root: Handle, name: &[u8], mode: u32) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        // SAFETY: the name is a C string.
        command(g, root, name, Link::Itself, |at, name| unsafe { libc::mkdirat(at, name, mode) })
    }

    fn descriptor_unlink(g: &Goroutine, root: Handle, name: &[u8], directory: bool) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        let flag = if directory { libc::AT_REMOVEDIR } else { 0 };
        // SAFETY: the name is a C string.
        command(g, root, name, Link::Itself, |at, name| unsafe { libc::unlinkat(at, name, flag) })
    }

    fn descriptor_chmodAt(g: &Goroutine, root: Handle, name: &[u8], mode: u32) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        // SAFETY: the name is a C string.
        command(g, root, name, Link::Followed, |at, name| unsafe { libc::fchmodat(at, name, mode, 0) })
    }

    fn descriptor_chownAt(g: &Goroutine, root: Handle, name: &[u8], follow: bool, user: u32, group: u32) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        let (link, flag) = link_and_flag(follow);
        // SAFETY: the name is a C string.
        command(g, root, name, link, |at, name| unsafe { libc::fchownat(at, name, user, group, flag) })
    }

    /// `times` is two pairs of seconds and nanoseconds: of access, then of modification.
    fn descriptor_chtimes(g: &Goroutine, root: Handle, name: &[u8], times: Lent) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        // SAFETY: the name is a C string, and the pairs are `timespec`s.
        command(g, root, name, Link::Followed, |at, name| unsafe { libc::utimensat(at, name, times.0.cast(), 0) })
    }

    fn descriptor_symlink(g: &Goroutine, root: Handle, target: &[u8], name: &[u8]) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        let target = c_string(target)?;
        // SAFETY: both are C strings.
        command(g, root, name, Link::Itself, |at, name| unsafe { libc::symlinkat(target.as_ptr(), at, name) })
    }

    fn descriptor_link(g: &Goroutine, root: Handle, from: &[u8], to: &[u8]) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        // SAFETY: both are C strings.
        Base::with(g, root, |base| base.between(from, to, |a, from, b, to| unsafe { libc::linkat(a, from, b, to, 0) }))
    }

    fn descriptor_rename(g: &Goroutine, root: Handle, from: &[u8], to: &[u8]) -> Result<(), Errno> {
        g.contact(Contact::WritesFiles);
        // SAFETY: both are C strings.
        Base::with(g, root, |base| base.between(from, to, |a, from, b, to| unsafe { libc::renameat(a, from, b, to) }))
    }

    fn descriptor_readlink(g: &Goroutine, root: Handle, name: &[u8]) -> Result<Vec<u8>, Errno> {
        Base::with(g, root, |base| base.read_link(name))
    }

    fn descriptor_chdir(g: &Goroutine, root: Handle, name: &[u8]) -> Result<(), Errno> {
        let directory = Base::with(g, root, |base| {
            let directory = base.open(name, libc::O_PATH | libc::O_DIRECTORY, 0)?;
            // SAFETY: the name is a C string.
            retry(|| unsafe { libc::faccessat(directory.0, c".".as_ptr(), libc::X_OK, 0) })?;
            Ok(directory)
        })?;
        *g.state::<WorkingDirectory>().0.write().unwrap() = Some(Arc::new(directory));
        Ok(())
    }

    fn getwd(g: &Goroutine) -> Result<Vec<u8>, Errno> {
        Base::with(g, Handle(None), |base| match &base.directory {
            Some(removed) if removed.status()?.st_nlink == 0 => Err(Errno::new(libc::ENOENT)),
            Some(directory) => base.read_link(alias(directory).as_bytes()),
            None => Ok(std::env::current_dir()?.into_os_string().into_vec()),
        })
    }
}
