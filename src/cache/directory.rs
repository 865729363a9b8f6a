//! The folder of packs. They hold code that will run, so it is used only if nobody else can write it.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::process::{Resource, geteuid, getrlimit};

use super::Digest;

/// The most bytes in all packs. It may be passed by a few hundredths, until the next look.
const MAX_SIZE: u64 = 256 << 20;
/// All of gol's files end so, those being written too. No other is ever removed.
const SUFFIX: &str = ".golpack";
/// A file takes a whole number of these.
const BLOCK: u64 = 4096;

pub struct Directory(PathBuf);

impl Directory {
    /// It has a folder of its own there, since the location may be one that others can write.
    pub fn within(location: &Path) -> Directory {
        Directory(location.join("packs"))
    }

    pub fn is_usable(&self) -> bool {
        fs::metadata(&self.0).is_ok_and(|folder| folder.is_dir() && is_private(&folder))
    }

    pub fn create(&self) -> io::Result<()> {
        // Under sudo, HOME may still be the user's, whose cache would become root's.
        let nearest = self.0.ancestors().find_map(|folder| fs::metadata(folder).ok());
        if nearest.is_some_and(|folder| folder.uid() != geteuid().as_raw() && !is_public(&folder)) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        if self.is_usable() { Ok(()) } else { Err(ErrorKind::PermissionDenied.into()) }
    }

    pub fn open(&self, place: Digest) -> Option<File> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(self.path(place)).ok()?;
        file.metadata().is_ok_and(|file| file.is_file() && is_private(&file)).then_some(file)
    }

    /// Returns the room that the file takes.
    pub fn replace(&self, place: Digest, bytes: &[u8]) -> io::Result<u64> {
        // To write past this limit is a signal, and not just an error.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < bytes.len() as u64) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        // A pack that is cut while a process has it mapped would end that process.
        let read_only = Permissions::from_mode(0o400);
        let mut file =
            tempfile::Builder::new().suffix(SUFFIX).permissions(read_only).tempfile_in(&self.0)?;
        file.write_all(bytes)?;

        // A rename over a file would make ext4 start writing to the disk at once.
        let path = self.path(place);
        _ = fs::remove_file(&path);
        file.persist(path)?;
        Ok((bytes.len() as u64).next_multiple_of(BLOCK))
    }

    /// A look at every file is slow, so its chance is in proportion to what has been `written`.
    pub fn trim_now_and_then(&self, written: u64) -> io::Result<()> {
        if fastrand::u64(..MAX_SIZE / 64) < written { self.trim(MAX_SIZE) } else { Ok(()) }
    }

    /// If the packs take more than `limit`, removes the longest unused until there is a quarter to spare.
    pub fn trim(&self, limit: u64) -> io::Result<()> {
        let mut packs = self.packs()?;
        let room = |pack: &Metadata| pack.size().next_multiple_of(BLOCK);
        let mut size: u64 = packs.iter().map(|(_, pack)| room(pack)).sum();
        if size <= limit {
            return Ok(());
        }

        packs.sort_by_key(|(_, pack)| pack.atime().max(pack.mtime()));
        for (path, pack) in packs {
            if size <= limit / 4 * 3 {
                break;
            }
            unless_missing(fs::remove_file(path))?;
            size -= room(&pack);
        }
        Ok(())
    }

    pub fn clean(&self) -> io::Result<()> {
        for (path, _) in unless_missing(self.packs())? {
            unless_missing(fs::remove_file(path))?;
        }
        // It stays if it has other files.
        _ = fs::remove_dir(&self.0);
        Ok(())
    }

    fn packs(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let entries = fs::read_dir(&self.0)?.flatten();
        let packs = entries.filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX));
        Ok(packs.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect())
    }

    fn path(&self, place: Digest) -> PathBuf {
        self.0.join(format!("{:032x}{SUFFIX}", u128::from_le_bytes(place.0)))
    }
}

fn is_private(file: &Metadata) -> bool {
    file.uid() == geteuid().as_raw() && file.mode() & 0o022 == 0
}

/// Whether it is meant for others' files, as /tmp is.
fn is_public(folder: &Metadata) -> bool {
    folder.mode() & 0o022 != 0
}

/// Another process may be removing the same files.
fn unless_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        result => result,
    }
}
