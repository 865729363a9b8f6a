//! What the cache remembers of the tree's packages, so that a program reads only those that the checker
//! has to look into. For one that uses `net/http`, that is a few of a hundred.

use std::collections::BTreeMap;
use std::fs;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Text;
use crate::cache::{Digest, Hasher, Kind, Shelf, Store};
use crate::load::constraints;
use crate::load::files::source_paths;

/// A file that has changed more recently could change again, and keep its time.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

/// The packages that have been taken from the cache, by [`Outline::source`].
static BORROWED: Mutex<BTreeMap<Digest, &'static [Text]>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// Of its files' names and texts.
    pub source: Digest,
    /// In order.
    pub imports: Vec<String>,
}

/// What the kernel says of a package's directory and files. It includes the time of the last change of any
/// kind, which no program can set.
#[derive(Serialize, Deserialize)]
pub struct Stamp {
    /// Those that build constraints exclude too.
    files: Vec<String>,
    digest: Digest,
}

/// One pack has them all, with their source. So what a program reads late is what its outlines are of,
/// and it can be read when no file can be opened any more.
pub struct Outlines<'a> {
    pub store: &'a mut Store,
    /// The tree's `src` directory.
    pub root: &'a Path,
}

impl Stamp {
    /// To be taken before the files are read.
    pub fn of(dir: &Path) -> Option<Stamp> {
        let paths = source_paths(dir, constraints::is_source).ok()?;
        let names = paths.iter().map(|path| Some(path.file_name()?.to_str()?.to_owned()));
        let files: Vec<String> = names.collect::<Option<_>>()?;
        Some(Stamp { digest: Stamp::digest(dir, &files)?, files })
    }

    fn digest(dir: &Path, files: &[String]) -> Option<Digest> {
        let settled =
            (SystemTime::now() - COARSEST_CLOCK).duration_since(SystemTime::UNIX_EPOCH).ok()?;
        let mut hasher = Hasher::new();
        for name in files.iter().map(String::as_str).chain(["."]) {
            let file = fs::metadata(dir.join(name)).ok()?;
            if file.ctime() >= settled.as_secs() as i64 {
                return None;
            }
            (file.ino(), file.size(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
        }
        Some(Digest::of(&hasher))
    }
}

impl Outlines<'_> {
    pub fn shelf(&self) -> Shelf {
        Shelf { place: Digest::of_value(self.root.as_os_str()), contents: Digest::default() }
    }

    /// Nothing unless the package at `path` is as it was when it was remembered.
    pub fn find(&mut self, path: &str) -> Option<Outline> {
        let (stamp, outline): (Stamp, Outline) =
            self.store.get(self.shelf(), Kind::Outline, path.as_bytes())?;
        (Stamp::digest(&self.root.join(path), &stamp.files)? == stamp.digest).then_some(outline)
    }

    pub fn files(&mut self, outline: &Outline) -> Option<&'static [Text]> {
        let mut borrowed = BORROWED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(files) = borrowed.get(&outline.source) {
            return Some(files);
        }
        let files: Vec<Text> =
            self.store.borrow(self.shelf(), Kind::Source, outline.source.as_bytes())?;
        Some(borrowed.entry(outline.source).or_insert(files.leak()))
    }

    pub fn remember(&mut self, path: &str, stamp: Stamp, outline: &Outline, files: &[Text]) {
        self.store.put(self.shelf(), Kind::Outline, path.as_bytes(), &(stamp, outline));
        self.store.put(self.shelf(), Kind::Source, outline.source.as_bytes(), &files);
        self.store.insist_on_saving();
    }
}
