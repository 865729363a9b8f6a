//! Finds the file that a name stands for.
//!
//! A name is relative to a `Root`, which it may not leave, or else to the instance's own working
//! directory: `Chdir` never moves the host.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, Mode, OFlags, ResolveFlags, Stat};
use rustix::io;

use super::descriptor::Fd;
use super::{Errno, retry};
use crate::library::path::split;

/// The directory that names start from. Its methods may block.
pub struct Root {
    /// None for the host's working directory.
    pub directory: Option<Arc<Fd>>,
    pub confines: bool,
}

/// Whether an operation applies to a symbolic link or to what it leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Itself,
    Followed,
}

impl Link {
    pub fn followed_if(follow: bool) -> Link {
        if follow { Link::Followed } else { Link::Itself }
    }

    pub fn flag(self) -> AtFlags {
        if self == Link::Itself { AtFlags::SYMLINK_NOFOLLOW } else { AtFlags::empty() }
    }
}

impl Root {
    pub fn open(&self, name: &[u8], flags: OFlags, mode: Mode) -> Result<Fd, Errno> {
        let flags = flags | OFlags::CLOEXEC;
        if !self.confines || flags.contains(OFlags::NOFOLLOW) {
            let opened = self.at(name, Link::Itself, |at, name| fs::openat(at, name, flags, mode));
            return opened.map(Fd::from);
        }
        if name.is_empty() {
            return Err(Errno::EMPTY_PATH);
        }
        let mode = if flags.contains(OFlags::CREATE) { mode } else { Mode::empty() };
        match retry(|| fs::openat2(self.fd(), name, flags, mode, ResolveFlags::BENEATH)) {
            Err(errno) if errno == Errno::new(libc::EXDEV) => Err(Errno::ESCAPES_ROOT),
            opened => opened.map(Fd::from),
        }
    }

    /// Makes one of the `*at` system calls, with a directory and a name that stay within the root.
    pub fn at<T, E: Into<Errno>>(
        &self,
        name: &[u8],
        link: Link,
        mut call: impl FnMut(BorrowedFd, &[u8]) -> Result<T, E>,
    ) -> Result<T, Errno> {
        if !self.confines {
            return retry(|| call(self.fd(), name));
        }
        let (parent, last) = split(without_trailing_slashes(name));
        if link == Link::Followed || matches!(last, b"" | b"..") {
            let target = self.open(name, OFlags::PATH, Mode::empty())?;
            return retry(|| call(fs::CWD, alias(&target).as_bytes()));
        }
        let opened = (!parent.is_empty()).then(|| self.open(parent, OFlags::PATH, Mode::empty()));
        let parent = opened.transpose()?;
        retry(|| call(parent.as_ref().map_or(self.fd(), AsFd::as_fd), last))
    }

    /// Makes a system call that takes two names.
    pub fn between(
        &self,
        [from, to]: [&[u8]; 2],
        call: impl Fn(BorrowedFd, &[u8], BorrowedFd, &[u8]) -> io::Result<()>,
    ) -> Result<(), Errno> {
        self.at(from, Link::Itself, |from_at, from| {
            self.at(to, Link::Itself, |to_at, to| call(from_at, from, to_at, to))
        })
    }

    pub fn stat(&self, name: &[u8], link: Link) -> Result<Stat, Errno> {
        self.at(name, link, |at, name| fs::statat(at, name, link.flag()))
    }

    pub fn mkdir(&self, name: &[u8], mode: Mode) -> Result<(), Errno> {
        self.at(name, Link::Itself, |at, name| fs::mkdirat(at, name, mode))
    }

    pub fn rmdir(&self, name: &[u8]) -> Result<(), Errno> {
        self.at(name, Link::Itself, |at, name| fs::unlinkat(at, name, AtFlags::REMOVEDIR))
    }

    /// Removes a file or an empty directory.
    pub fn remove(&self, name: &[u8]) -> Result<(), Errno> {
        self.at(name, Link::Itself, |at, name| fs::unlinkat(at, name, AtFlags::empty())).or_else(
            |as_file| match self.rmdir(name) {
                Err(Errno::NOT_DIRECTORY) => Err(as_file),
                as_directory => as_directory,
            },
        )
    }

    pub fn read_link(&self, name: &[u8]) -> Result<Vec<u8>, Errno> {
        self.at(name, Link::Itself, |at, name| fs::readlinkat(at, name, Vec::new())).map(Into::into)
    }

    /// The name for a system call that has no `*at` form. It is not confined.
    pub fn for_host(&self, name: &[u8]) -> Vec<u8> {
        match (&self.directory, name) {
            (None, _) | (_, [] | [b'/', ..]) => name.into(),
            (Some(directory), _) => join(alias(directory).as_bytes(), name),
        }
    }

    fn fd(&self) -> BorrowedFd<'_> {
        self.directory.as_ref().map_or(fs::CWD, AsFd::as_fd)
    }
}

/// A name for an open file.
pub fn alias(fd: &Fd) -> String {
    format!("/proc/self/fd/{}", fd.0)
}

pub fn without_trailing_slashes(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

/// It does not clean, since ".." after a symbolic link is not the link's parent.
pub fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    [directory.strip_suffix(b"/").unwrap_or(directory), b"/", name].concat()
}
