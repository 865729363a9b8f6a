//! Follows a name within an `os.Root`, one element at a time.
//!
//! The kernel sees only single elements, and is never allowed to follow a symbolic link or "..". So
//! nothing that is renamed or replaced meanwhile can lead a walk out of its root.

use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};

use super::descriptor::Fd;
use super::root::Link;
use super::status::file_type;
use super::{Errno, retry};

/// Go's limit, for one name.
const MOST_LINKS: usize = 8;

pub struct Walk {
    root: Arc<Fd>,
    /// The directories from the root down to the one that the walk is in, with their names.
    entered: Vec<(Vec<u8>, Arc<Fd>)>,
    /// The element that it has come to.
    pub element: Vec<u8>,
    /// Those after it, last first.
    ahead: Vec<Vec<u8>>,
    /// Whether the last element is followed by a slash, and so has to be a directory.
    pub ends_in_slash: bool,
    links: usize,
}

impl Walk {
    pub fn new(root: Arc<Fd>, name: &[u8]) -> Result<Walk, Errno> {
        let mut walk = Walk {
            root,
            entered: Vec::new(),
            element: Vec::new(),
            ahead: Vec::new(),
            ends_in_slash: false,
            links: 0,
        };
        walk.insert(name)?;
        Ok(walk)
    }

    /// The directory that holds [`Walk::element`].
    pub fn parent(&self) -> &Arc<Fd> {
        self.entered.last().map_or(&self.root, |(_, directory)| directory)
    }

    /// The name of [`Walk::element`] from the root, without links.
    pub fn path(&self) -> Vec<u8> {
        let directories = self.entered.iter().map(|(name, _)| &name[..]);
        directories.chain([&self.element[..]]).collect::<Vec<_>>().join(&b'/')
    }

    pub fn is_at_end(&self) -> bool {
        self.ahead.is_empty()
    }

    /// Goes to the file that the name stands for. A slash after a link follows it, as in the kernel.
    pub fn reach(&mut self, link: Link) -> Result<(), Errno> {
        loop {
            self.approach(enter)?;
            if (link == Link::Followed || self.ends_in_slash) && self.follow()? {
                continue;
            }
            if self.ends_in_slash && self.file_type()? != FileType::Directory {
                return Err(Errno::NOT_DIRECTORY);
            }
            return Ok(());
        }
    }

    /// Goes to the last element without looking at it. `enter` opens each directory on the way.
    pub fn approach(
        &mut self,
        mut enter: impl FnMut(&Fd, &[u8]) -> Result<Fd, Errno>,
    ) -> Result<(), Errno> {
        while let Some(element) = self.ahead.pop() {
            self.element = element;
            if self.element == b".." {
                self.climb()?;
            } else if self.element != b"." && !self.is_at_end() {
                match enter(self.parent(), &self.element) {
                    Ok(directory) => self.entered.push((self.element.clone(), Arc::new(directory))),
                    Err(_) if self.follow()? => {}
                    Err(errno) => return Err(errno),
                }
            }
        }
        Ok(())
    }

    /// Of the element itself.
    pub fn file_type(&self) -> Result<FileType, Errno> {
        let stat = retry(|| fs::statat(self.parent(), &self.element, AtFlags::SYMLINK_NOFOLLOW))?;
        Ok(file_type(&stat))
    }

    fn climb(&mut self) -> Result<(), Errno> {
        self.entered.pop().ok_or(Errno::ESCAPES_ROOT)?;
        if self.is_at_end() {
            // The name stands for the directory that the walk is back in, whose parent can name it.
            self.element = self.entered.pop().map_or(b".".into(), |(name, _)| name);
        }
        Ok(())
    }

    /// Says whether the element is a symbolic link, and if so puts its target in its place.
    fn follow(&mut self) -> Result<bool, Errno> {
        let Ok(target) = retry(|| fs::readlinkat(self.parent(), &self.element, Vec::new())) else {
            return Ok(false);
        };
        self.links += 1;
        if self.links > MOST_LINKS {
            return Err(Errno::TOO_MANY_LINKS);
        }
        self.insert(target.as_bytes())?;
        Ok(true)
    }

    /// Makes the elements of `name` the next ones.
    fn insert(&mut self, name: &[u8]) -> Result<(), Errno> {
        match name {
            [] => return Err(Errno::EMPTY_PATH),
            [b'/', ..] => return Err(Errno::ESCAPES_ROOT),
            [.., b'/'] if self.is_at_end() => self.ends_in_slash = true,
            _ => {}
        }
        let elements = name.rsplit(|&byte| byte == b'/').filter(|element| !element.is_empty());
        self.ahead.extend(elements.map(Vec::from));
        Ok(())
    }
}

/// Opens a directory, but not through a symbolic link.
pub fn enter(parent: &Fd, name: &[u8]) -> Result<Fd, Errno> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    retry(|| fs::openat(parent, name, flags, Mode::empty())).map(Fd::from)
}
