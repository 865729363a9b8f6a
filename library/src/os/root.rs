//! Finds the file that a name stands for.
//!
//! A name is relative to an `os.Root`, which it may not leave, or else to the working directory.

use std::borrow::Cow;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};

use super::c_string;
use super::descriptor::Fd;
use super::status::{PERMISSIONS, file_type, permissions};
use super::walk::{self, Walk};
use super::{Errno, retry, retry_c};

/// The directory that names start from. Its methods may block.
pub enum Root {
    /// Names lead anywhere from this directory, or from the process's.
    Free(Option<Arc<Fd>>),
    Confining(Arc<Fd>),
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
}

/// The arguments for one of the `*at` system calls.
pub struct Place<'a> {
    pub directory: Option<Arc<Fd>>,
    pub name: Cow<'a, [u8]>,
    /// Whether the kernel may follow a link there.
    link: Link,
}

impl Place<'_> {
    pub fn at(&self) -> BorrowedFd<'_> {
        self.directory.as_ref().map_or(fs::CWD, AsFd::as_fd)
    }

    pub fn flags(&self) -> AtFlags {
        if self.link == Link::Itself { AtFlags::SYMLINK_NOFOLLOW } else { AtFlags::empty() }
    }

    fn stat(&self) -> Result<Stat, Errno> {
        retry(|| fs::statat(self.at(), &*self.name, self.flags()))
    }

    fn unlink(&self, flags: AtFlags) -> Result<(), Errno> {
        retry(|| fs::unlinkat(self.at(), &*self.name, flags))
    }
}

impl From<Walk> for Place<'_> {
    fn from(walk: Walk) -> Self {
        let directory = Some(walk.parent().clone());
        Place { directory, name: walk.element.into(), link: Link::Itself }
    }
}

impl Root {
    pub fn find<'a>(&self, name: &'a [u8], link: Link) -> Result<Place<'a>, Errno> {
        self.find_by(name, link, |walk| walk.reach(link))
    }

    /// Like [`Root::find`] for a link itself, but a slash after it makes no difference.
    pub fn find_entry<'a>(&self, name: &'a [u8]) -> Result<Place<'a>, Errno> {
        self.find_by(name, Link::Itself, |walk| walk.approach(walk::enter))
    }

    /// A free root leaves the search to the kernel. A confining one has `advance` lead a walk.
    fn find_by<'a>(
        &self,
        name: &'a [u8],
        link: Link,
        advance: impl FnOnce(&mut Walk) -> Result<(), Errno>,
    ) -> Result<Place<'a>, Errno> {
        match self {
            Root::Free(start) => Ok(Place { directory: start.clone(), name: name.into(), link }),
            Root::Confining(root) => {
                let mut walk = Walk::new(root.clone(), name)?;
                advance(&mut walk)?;
                Ok(walk.into())
            }
        }
    }

    /// Makes one of the `*at` system calls.
    pub fn at<T, E: Into<Errno>>(
        &self,
        name: &[u8],
        link: Link,
        mut call: impl FnMut(BorrowedFd, &[u8], AtFlags) -> Result<T, E>,
    ) -> Result<T, Errno> {
        let place = self.find(name, link)?;
        retry(|| call(place.at(), &place.name, place.flags()))
    }

    pub fn open(&self, name: &[u8], flags: OFlags, mode: Mode) -> Result<Fd, Errno> {
        let must_be_new = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let place = self.find(name, Link::followed_if(!must_be_new))?;

        let mut flags = flags | OFlags::CLOEXEC;
        if place.link == Link::Itself {
            flags |= OFlags::NOFOLLOW;
        }
        retry(|| fs::openat(place.at(), &*place.name, flags, mode)).map(Fd::from)
    }

    pub fn stat(&self, name: &[u8], link: Link) -> Result<Stat, Errno> {
        self.find(name, link)?.stat()
    }

    pub fn chmod(&self, name: &[u8], mode: Mode) -> Result<(), Errno> {
        let place = self.find(name, Link::Followed)?;
        let name = c_string(&place.name)?;
        let flags = place.flags().bits() as i32;
        // SAFETY: the name is a C string. `rustix` has this call too, but refuses the flag.
        retry_c(|| unsafe {
            libc::fchmodat(place.at().as_raw_fd(), name.as_ptr(), mode.bits(), flags)
        })?;
        Ok(())
    }

    pub fn mkdir(&self, name: &[u8], mode: Mode) -> Result<(), Errno> {
        let place = self.find_entry(name)?;
        retry(|| fs::mkdirat(place.at(), &*place.name, mode))
    }

    pub fn rmdir(&self, name: &[u8]) -> Result<(), Errno> {
        self.find(name, Link::Itself)?.unlink(AtFlags::REMOVEDIR)
    }

    /// Removes a file or an empty directory.
    pub fn remove(&self, name: &[u8]) -> Result<(), Errno> {
        let place = self.find(name, Link::Itself)?;
        let Err(as_file) = place.unlink(AtFlags::empty()) else { return Ok(()) };
        match place.unlink(AtFlags::REMOVEDIR) {
            Err(Errno::NOT_DIRECTORY) => Err(as_file),
            as_directory => as_directory,
        }
    }

    pub fn link(&self, from: &[u8], to: &[u8]) -> Result<(), Errno> {
        let from = self.find(from, Link::Itself)?;
        self.at(to, Link::Itself, |at, name, _| {
            fs::linkat(from.at(), &*from.name, at, name, AtFlags::empty())
        })
    }

    pub fn rename(&self, from: &[u8], to: &[u8]) -> Result<(), Errno> {
        let from = self.find(from, Link::Itself)?;
        let to = self.find_by(to, Link::Itself, |walk| {
            // A name that ends in a slash may be new, but only a directory can take it.
            match walk.reach(Link::Itself) {
                Err(Errno::MISSING) if walk.is_at_end() => {}
                reached => reached?,
            }
            if walk.ends_in_slash && file_type(&from.stat()?) != FileType::Directory {
                return Err(Errno::NOT_DIRECTORY);
            }
            Ok(())
        })?;

        // Unlike the kernel, Go never replaces a directory. But two names may be spellings of one.
        if let Ok(target) = to.stat()
            && file_type(&target) == FileType::Directory
        {
            let source = from.stat()?;
            let is_same_file = source.st_dev == target.st_dev && source.st_ino == target.st_ino;
            if from.name == to.name || !is_same_file {
                return Err(Errno::EXISTS);
            }
        }
        retry(|| fs::renameat(from.at(), &*from.name, to.at(), &*to.name))
    }

    pub fn read_link(&self, name: &[u8]) -> Result<Vec<u8>, Errno> {
        let target =
            self.at(name, Link::Itself, |at, name, _| fs::readlinkat(at, name, Vec::new()));
        target.map(Into::into)
    }

    /// The open directory, unless it is the process's.
    pub fn directory(&self) -> Option<&Fd> {
        match self {
            Root::Free(directory) => directory.as_deref(),
            Root::Confining(directory) => Some(directory),
        }
    }

    /// The name for a system call that has no `*at` form. It is not confined.
    pub fn for_host(&self, name: &[u8]) -> Vec<u8> {
        match (self.directory(), name) {
            (None, _) | (_, [] | [b'/', ..]) => name.into(),
            (Some(directory), _) => join(alias(directory).as_bytes(), name),
        }
    }

    /// The permissions in an `fs.FileMode`, for a new file. An `os.Root` takes only the plain nine.
    pub fn new_permissions(&self, mode: u32) -> Result<Mode, Errno> {
        match self {
            Root::Confining(_) if mode & !PERMISSIONS != 0 => Err(Errno::UNSUPPORTED_MODE),
            _ => Ok(permissions(mode)),
        }
    }
}

/// A name for an open file.
pub fn alias(fd: &Fd) -> String {
    format!("/proc/self/fd/{}", fd.as_raw_fd())
}

pub fn without_trailing_slashes(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

/// It does not clean, since ".." after a symbolic link is not the link's parent.
pub fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    [directory.strip_suffix(b"/").unwrap_or(directory), b"/", name].concat()
}
