//! Lists directories, and makes and removes whole trees of them.

use std::mem::MaybeUninit;
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RawDir};

use super::descriptor::Fd;
use super::fault::{Fault, Outcome};
use super::file::File;
use super::root::{Link, Root, join, without_trailing_slashes};
use super::status::{Status, file_type, permissions, type_bits};
use super::walk::{self, Walk};
use super::{Errno, retry};
use crate::path::split;
use gol_runtime::heap::{Element, Layout};
use gol_runtime::scheduler::Goroutine;
use gol_runtime::scheduler::{Contact, Running};
use gol_runtime::value::{Slice, Str};

struct Entry {
    name: Vec<u8>,
    kind: FileType,
}

/// A `unixDirent`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dirent {
    parent: Str,
    name: Str,
    kind: u32,
}

gol_runtime::twins! {
    Dirent is "os.unixDirent" { parent, name, kind }
}

// SAFETY: the layout has its size, and takes any word for a pointer.
unsafe impl Element for Dirent {
    const LAYOUT: Layout = Layout::conservative(size_of::<Dirent>());
}

/// Adds the directory's remaining entries, but for "." and "..".
fn list(directory: &Fd, entries: &mut Vec<Entry>) -> Result<(), Errno> {
    let mut buffer = [MaybeUninit::uninit(); 8 << 10];
    let mut records = RawDir::new(directory, &mut buffer);
    retry(|| {
        while let Some(record) = records.next().transpose()? {
            let name = record.file_name();
            // Some file systems keep the type only in the file.
            let kind = match record.file_type() {
                FileType::Unknown => fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW)
                    .map_or(FileType::Unknown, |stat| file_type(&stat)),
                kind => kind,
            };
            if name != c"." && name != c".." {
                entries.push(Entry { name: name.to_bytes().into(), kind });
            }
        }
        rustix::io::Result::Ok(())
    })
}

fn dirents(g: &Goroutine, parent: Str, entries: &[Entry]) -> Slice<Dirent> {
    let dirent = |entry: &Entry| Dirent {
        parent,
        name: g.new_string(&entry.name),
        kind: type_bits(entry.kind),
    };
    g.build_slice(entries.len(), entries.iter().map(dirent))
}

/// Climbs to the deepest directory that exists, and makes the others on the way back. `missing`
/// starts as the one wanted, and on failure ends with the one that could not be made.
fn make_all(root: &Root, missing: &mut Vec<&[u8]>, mode: Mode) -> Result<(), Errno> {
    let make = |name| match root.mkdir(name, mode) {
        Err(errno) if errno != Errno::MISSING => match root.stat(name, Link::Followed) {
            Ok(stat) if file_type(&stat) == FileType::Directory => Ok(()),
            Ok(_) => Err(Errno::NOT_DIRECTORY),
            Err(_) => Err(errno),
        },
        outcome => outcome,
    };

    let mut is_climbing = true;
    while let Some(&name) = missing.last() {
        match (make(name), split(without_trailing_slashes(name)).0) {
            (Ok(()), _) => {
                is_climbing = false;
                missing.pop();
            }
            (Err(Errno::MISSING | Errno::NOT_DIRECTORY), [parent @ .., _])
                if is_climbing && !parent.is_empty() =>
            {
                missing.push(parent)
            }
            (failure, _) => return failure,
        }
    }
    Ok(())
}

/// Makes the directories within an `os.Root`, each as the walk comes to it.
fn make_all_within(root: &Arc<Fd>, name: &[u8], mode: u32) -> Outcome {
    let refused = |errno| Fault::new("mkdirat", name, errno);
    let confining = Root::Confining(root.clone());
    let mode = confining.new_permissions(mode).map_err(refused)?;
    let make = |parent: &Fd, element: &[u8]| retry(|| fs::mkdirat(parent, element, mode));
    let mut walk = Walk::new(root.clone(), name).map_err(refused)?;

    // The call that a failure is blamed on.
    let mut operation = "openat";
    let approached = walk.approach(|parent, element| match walk::enter(parent, element) {
        Err(Errno::MISSING) => match make(parent, element) {
            Ok(()) | Err(Errno::EXISTS) => walk::enter(parent, element),
            Err(errno) => {
                operation = "mkdirat";
                Err(errno)
            }
        },
        entered => entered,
    });
    match approached {
        Err(errno @ (Errno::ESCAPES_ROOT | Errno::TOO_MANY_LINKS)) => return Err(refused(errno)),
        Err(errno) => return Err(Fault::new(operation, &walk.path(), errno)),
        Ok(()) => {}
    }

    let made = match make(walk.parent(), &walk.element) {
        Err(Errno::EXISTS) => match confining.stat(name, Link::Followed) {
            Ok(stat) if file_type(&stat) == FileType::Directory => Ok(()),
            _ if walk.file_type() != Ok(FileType::Symlink) => Err(Errno::EXISTS),
            Ok(_) => Err(Errno::NOT_DIRECTORY),
            Err(Errno::MISSING) => Err(Errno::EXISTS),
            Err(errno) => return Err(Fault::new("statat", &walk.path(), errno)),
        },
        made => made,
    };
    made.map_err(|errno| Fault::new("mkdirat", &walk.path(), errno))
}

/// A directory that is being emptied.
struct Level {
    root: Root,
    name: Vec<u8>,
    left: Vec<Entry>,
}

/// Removes all that it can, and returns the first failure. What has gone meanwhile is no failure.
/// It works from descriptors, so that swapping a directory for a link cannot lead it astray.
fn remove_all(root: &Root, name: &[u8]) -> Outcome {
    let mut levels: Vec<Level> = Vec::new();
    let mut first = Ok(());
    let mut step = remove_or_enter(root, name);
    loop {
        match step {
            Ok(entered) => levels.extend(entered),
            Err(fault) if fault.errno != Errno::MISSING && first.is_ok() => {
                let directories = levels.iter().map(|level| &level.name[..]);
                let path = directories.chain([&fault.path[..]]).collect::<Vec<_>>().join(&b'/');
                first = Err(Fault { path, ..fault });
            }
            Err(_) => {}
        }

        let Some(mut level) = levels.pop() else { return first };
        if let Some(entry) = level.left.pop() {
            step = remove_or_enter(&level.root, &entry.name);
            levels.push(level);
        } else {
            let parent = levels.last().map_or(root, |parent| &parent.root);
            step = match parent.rmdir(&level.name) {
                Ok(()) => Ok(None),
                Err(errno) => Err(Fault::new("unlinkat", &level.name, errno)),
            };
        }
    }
}

fn remove_or_enter(parent: &Root, name: &[u8]) -> Outcome<Option<Level>> {
    let Err(refusal) = parent.remove(name) else { return Ok(None) };
    let directory = match parent.open(name, OFlags::DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) {
        Ok(directory) => directory,
        Err(errno) if errno == Errno::NOT_DIRECTORY || errno == refusal => {
            return Err(Fault::new("unlinkat", name, refusal));
        }
        Err(errno) => return Err(Fault::new("openfdat", name, errno)),
    };

    let mut left = Vec::new();
    // What a failure hides keeps the directory from being removed, and that is reported.
    _ = list(&directory, &mut left);
    left.reverse();
    Ok(Some(Level { root: Root::Free(Some(Arc::new(directory))), name: name.into(), left }))
}

gol_runtime::natives! {
    [blocks, step]
    fn File_list(g: &mut Running, file: File) -> (Slice<Dirent>, Errno) {
        let mut entries = Vec::new();
        match file.with(g, |fd| list(fd, &mut entries)).and(file.fields()) {
            Ok(fields) => (dirents(g, fields.name, &entries), Errno::NONE),
            Err(errno) => (Slice::NIL, errno),
        }
    }

    [blocks, step]
    fn File_statEntry(g: &mut Running, file: File, name: &[u8], into: Status) -> Result<(), Errno> {
        let stat = file.with(g, |fd| retry(|| fs::statat(fd, name, AtFlags::SYMLINK_NOFOLLOW)))?;
        into.fill(stat);
        Ok(())
    }

    /// In order of name.
    [blocks, step]
    fn Root_list(g: &mut Running, root: File, name: Str) -> (Slice<Dirent>, Outcome) {
        let mut entries = Vec::new();
        let opened = root.operate(g, Contact::ReadsFiles, "open", &name, |root| {
            Ok(list(&root.open(&name, OFlags::DIRECTORY, Mode::empty())?, &mut entries))
        });
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let parent = root.full_name(g, name);
        match opened {
            Ok(listed) => {
                let dirents = dirents(g, parent, &entries);
                (dirents, listed.map_err(|errno| Fault::new("readdirent", &parent, errno)))
            }
            Err(fault) => (Slice::NIL, Err(fault)),
        }
    }

    [blocks, step]
    fn Root_mkdirAll(g: &mut Running, root: File, name: &[u8], mode: u32) -> Outcome {
        let make = |root: &Root| match root {
            Root::Confining(directory) => make_all_within(directory, name, mode),
            Root::Free(_) => {
                let mut missing = vec![name];
                make_all(root, &mut missing, permissions(mode))
                    .map_err(|errno| Fault::new("mkdir", missing.last().unwrap_or(&name), errno))
            }
        };
        root.operate(g, Contact::WritesFiles, "mkdir", name, |root| Ok(make(root)))?
    }

    [blocks, step]
    fn Root_removeAll(g: &mut Running, root: File, name: &[u8]) -> Outcome {
        // A trailing slash would follow a symbolic link.
        let trimmed = without_trailing_slashes(name);
        let is_confined = root.confinement().is_some();
        let name = if is_confined { trimmed } else { name };
        let refused = |errno| Fault::new("RemoveAll", name, errno);
        if split(name).1 == b"." {
            return Err(refused(Errno::INVALID));
        }

        let removed = root.as_root(g, Contact::WritesFiles, |root| {
            let place = root.find_entry(if trimmed.is_empty() { name } else { trimmed })?;
            Ok(remove_all(&Root::Free(place.directory), &place.name))
        });
        match removed {
            Ok(Ok(())) | Err(Errno::MISSING) => Ok(()),
            Err(errno) => Err(refused(errno)),
            Ok(Err(fault)) if is_confined => Err(refused(fault.errno)),
            // Go names the file from the directory that holds the tree, even if that is ".".
            Ok(Err(fault)) if !trimmed.contains(&b'/') => {
                Err(Fault { path: join(b".", &fault.path), ..fault })
            }
            Ok(Err(fault)) => Err(fault),
        }
    }
}
