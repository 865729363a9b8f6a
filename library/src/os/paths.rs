//! Operations on one or two names.
//!
//! They are methods of `Root`. The package's functions use one that has no descriptor, which starts
//! at the working directory and confines nothing.

use rustix::buffer::spare_capacity;
use rustix::fs::{self, FileType, Mode, OFlags, Timespec, Timestamps};
use rustix::io;

use super::descriptor::{Fd, Handle};
use super::fault::{Fault, Outcome};
use super::file::{Fields, File, write_all};
use super::root::{Link, Root, join};
use super::status::{Status, file_type, owner, permissions};
use super::working_directory::WorkingDirectory;
use super::{Errno, c_string, retry, retry_c};
use gol_runtime::netpoll;
use gol_runtime::scheduler::Contact::{self, ReadsFiles, WritesFiles};
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Slice, Str};

impl File {
    /// Runs system calls with this directory as their root.
    pub fn as_root<T>(
        self,
        g: &mut Running,
        contact: Contact,
        calls: impl FnOnce(&Root) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        g.contact(contact);
        let root = match self.fields()?.handle.get() {
            Some(descriptor) => Root::Confining(descriptor.acquire()?),
            None if self != File::anywhere() => return Err(Errno::INVALID),
            None => Root::Free(g.state::<WorkingDirectory>().get()),
        };
        g.blocking(move || calls(&root))
    }

    /// The root's own name, if it confines.
    pub fn confinement(&self) -> Option<&[u8]> {
        self.fields().ok().filter(|root| root.handle.get().is_some()).map(|root| &*root.name)
    }

    /// How a name is known outside the root.
    pub fn full_name(self, g: &Goroutine, name: Str) -> Str {
        self.confinement().map_or(name, |root| g.new_string(&join(root, &name)))
    }

    /// Within a root, Go names an operation after its `*at` system call.
    pub fn fault(self, operation: &str, name: &[u8], errno: Errno) -> Fault {
        match (self.confinement(), operation) {
            (None, _) => Fault::new(operation, name, errno),
            (_, "lstat") => Fault::new("statat", name, errno),
            _ => Fault::new(&format!("{operation}at"), name, errno),
        }
    }

    /// [`File::as_root`] for an operation on one name.
    pub fn operate<T>(
        self,
        g: &mut Running,
        contact: Contact,
        operation: &str,
        name: &[u8],
        calls: impl FnOnce(&Root) -> Result<T, Errno>,
    ) -> Outcome<T> {
        self.as_root(g, contact, calls).map_err(|errno| self.fault(operation, name, errno))
    }
}

/// Opens a file into `new`. A pipe or a terminal is polled, so that it has deadlines and holds no thread.
pub(super) fn open(
    g: &mut Running,
    root: File,
    new: File,
    name: &[u8],
    flags: OFlags,
    mode: u32,
    name_in_heap: impl FnOnce(&Goroutine) -> Str,
) -> Outcome {
    let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC);
    let contact = if writes { WritesFiles } else { ReadsFiles };
    let (fd, polled) = root.operate(g, contact, "open", name, |root| {
        let fd = root.open(name, flags, root.new_permissions(mode)?)?;
        let can_wait = match fs::fstat(&fd).map(|stat| file_type(&stat)) {
            Ok(FileType::Fifo) => true,
            Ok(FileType::CharacterDevice) => netpoll::is_pollable(&fd),
            _ => false,
        };
        let polled = can_wait && io::ioctl_fionbio(&fd, true).is_ok();
        Ok((fd, polled))
    })?;

    new.fill(Fields {
        handle: Handle::new(g, fd),
        name: root.full_name(g, name_in_heap(g)),
        appending: flags.contains(OFlags::APPEND),
        polled,
        inherited: flags.contains(OFlags::NONBLOCK),
        in_root: root.confinement().is_some(),
    });
    Ok(())
}

fn read_to_end(fd: &Fd, contents: &mut Vec<u8>) -> Result<(), Errno> {
    const LEAST_ROOM: usize = 512;
    let out_of_memory = |_| Errno::new(libc::ENOMEM);
    // With a byte to spare, the read that finds the end needs no more room.
    let size = fs::fstat(fd).map_or(0, |stat| stat.st_size as usize);
    contents.try_reserve_exact(LEAST_ROOM.max(size + 1)).map_err(out_of_memory)?;
    while retry(|| io::read(fd, spare_capacity(contents)))? > 0 {
        contents.try_reserve(1).map_err(out_of_memory)?;
    }
    Ok(())
}

gol_runtime::natives! {
    [blocks, step]
    fn Root_open(g: &mut Running, root: File, new: File, name: Str, flags: u32, mode: u32) -> Outcome {
        open(g, root, new, &name, OFlags::from_bits_retain(flags), mode, |_| name)
    }

    [blocks, step, receives]
    fn Root_readFile(g: &mut Running, root: File, name: Str) -> (Slice<u8>, Outcome) {
        let mut contents = Vec::new();
        let opened = root.operate(g, ReadsFiles, "open", &name, |root| {
            Ok(read_to_end(&root.open(&name, OFlags::RDONLY, Mode::empty())?, &mut contents))
        });
        match opened {
            Ok(read) => {
                let bytes = g.copy_bytes(&contents);
                (bytes, read.map_err(|errno| Fault::new("read", &root.full_name(g, name), errno)))
            }
            Err(fault) => (Slice::NIL, Err(fault)),
        }
    }

    [blocks, step, sends]
    fn Root_writeFile(
        g: &mut Running,
        root: File,
        name: Str,
        data: BorrowedSlice<u8>,
        mode: u32,
    ) -> Outcome {
        let finished = root.operate(g, WritesFiles, "open", &name, |root| {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC;
            let fd = root.open(&name, flags, root.new_permissions(mode)?)?;
            Ok(match write_all(data.len(), |done| io::write(&fd, &data[done..])) {
                (_, Errno::NONE) => fd.close().map_err(|errno| ("close", errno)),
                (_, errno) => Err(("write", errno)),
            })
        })?;
        finished
            .map_err(|(operation, errno)| Fault::new(operation, &root.full_name(g, name), errno))
    }

    /// Only for the root that confines nothing.
    [blocks, step]
    fn Root_truncate(g: &mut Running, root: File, name: &[u8], size: i64) -> Outcome {
        root.operate(g, WritesFiles, "truncate", name, |root| {
            let path = c_string(&root.for_host(name))?;
            // SAFETY: the path is a C string.
            retry_c(|| unsafe { libc::truncate(path.as_ptr(), size) }).map(drop)
        })
    }

    [blocks, step]
    fn Root_stat(g: &mut Running, root: File, name: &[u8], follow: bool, into: Status) -> Outcome {
        let operation = if follow { "stat" } else { "lstat" };
        let link = Link::followed_if(follow);
        into.fill(root.operate(g, ReadsFiles, operation, name, |root| root.stat(name, link))?);
        Ok(())
    }

    [blocks, step]
    fn Root_mkdir(g: &mut Running, root: File, name: &[u8], mode: u32) -> Outcome {
        root.operate(g, WritesFiles, "mkdir", name, |root| {
            root.mkdir(name, root.new_permissions(mode)?)
        })
    }

    [blocks, step]
    fn Root_remove(g: &mut Running, root: File, name: &[u8]) -> Outcome {
        root.operate(g, WritesFiles, "remove", name, |root| root.remove(name))
    }

    [blocks, step]
    fn Root_chmod(g: &mut Running, root: File, name: &[u8], mode: u32) -> Outcome {
        root.operate(g, WritesFiles, "chmod", name, |root| root.chmod(name, permissions(mode)))
    }

    [blocks, step]
    fn Root_chown(
        g: &mut Running,
        root: File,
        name: &[u8],
        follow: bool,
        user: u32,
        group: u32,
    ) -> Outcome {
        let (user, group) = owner(user, group);
        root.operate(g, WritesFiles, if follow { "chown" } else { "lchown" }, name, |root| {
            root.at(name, Link::followed_if(follow), |at, name, flags| {
                fs::chownat(at, name, user, group, flags)
            })
        })
    }

    [blocks, step]
    fn Root_chtimes(
        g: &mut Running,
        root: File,
        name: &[u8],
        accessed: i64,
        accessed_nanoseconds: i64,
        modified: i64,
        modified_nanoseconds: i64,
    ) -> Outcome {
        let times = Timestamps {
            last_access: Timespec { tv_sec: accessed, tv_nsec: accessed_nanoseconds },
            last_modification: Timespec { tv_sec: modified, tv_nsec: modified_nanoseconds },
        };
        root.operate(g, WritesFiles, "chtimes", name, |root| {
            root.at(name, Link::Followed, |at, name, flags| fs::utimensat(at, name, &times, flags))
        })
    }

    [blocks, step]
    fn Root_symlink(g: &mut Running, root: File, target: &[u8], name: &[u8]) -> Outcome {
        root.operate(g, WritesFiles, "symlink", target, |root| {
            root.at(name, Link::Itself, |at, name, _| fs::symlinkat(target, at, name))
        })
    }

    [blocks, step]
    fn Root_link(g: &mut Running, root: File, from: &[u8], to: &[u8]) -> Outcome {
        root.operate(g, WritesFiles, "link", from, |root| root.link(from, to))
    }

    [blocks, step]
    fn Root_rename(g: &mut Running, root: File, from: &[u8], to: &[u8]) -> Outcome {
        root.operate(g, WritesFiles, "rename", from, |root| root.rename(from, to))
    }

    [blocks, step]
    fn Root_readlink(g: &mut Running, root: File, name: &[u8]) -> Outcome<Vec<u8>> {
        root.operate(g, ReadsFiles, "readlink", name, |root| root.read_link(name))
    }
}
