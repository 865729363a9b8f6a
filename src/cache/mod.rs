//! Keeps compiled code between runs. This folder only stores records; what they hold is up to
//! [`module::stored`](crate::module) and the [driver](crate::driver).
//!
//! A record's key is a digest of all that decides its contents, so a record is never out of date, only
//! unused. Each package has a [pack](pack) of them, which is mapped when first needed, and replaced whole.
//! So a reader sees an old pack or a new one, and no process waits for another. Whatever fails is a miss.

mod directory;
#[allow(unsafe_code, reason = "it maps files")]
mod pack;
mod store;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, fs, io, mem, thread};

use directory::Directory;
use pack::{Pack, Records};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
pub(crate) use store::{Kind, Store};
pub(crate) use xxhash_rust::xxh3::Xxh3Default as Hasher;

/// Less machine code than this takes about as long to save as to compile again.
const WORTH_SAVING: usize = 1500;
/// A program that runs for longer than this saves its code meanwhile, in case it is killed.
const SAVING_DELAY: Duration = Duration::from_secs(1);

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Digest([u8; 16]);

/// Where a package's records are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shelf {
    /// Names the pack. It stays when the package is edited, so that edits leave nothing behind.
    pub place: Digest,
    /// Of the package's source, and all that it imports.
    pub contents: Digest,
}

pub struct Cache {
    directory: Directory,
    /// After a `chroot`, the directory's path leads elsewhere.
    root: Option<(u64, u64)>,
    /// Of the executable, whose natives the code calls and whose compiler made it.
    build: Digest,
    unsaved: Mutex<Unsaved>,
    /// Held while packs are written, so that the process does not end meanwhile.
    saving: Mutex<()>,
}

#[derive(Default)]
struct Unsaved {
    packs: FxHashMap<Shelf, Records>,
    /// The bytes of machine code among them.
    code: usize,
    /// Whether they are worth saving whatever that is.
    is_insisted_on: bool,
    is_scheduled: bool,
}

impl Unsaved {
    fn is_worth_saving(&self) -> bool {
        self.is_insisted_on || self.code >= WORTH_SAVING
    }
}

impl Digest {
    pub(crate) fn of(hasher: &Hasher) -> Digest {
        Digest(hasher.digest128().to_le_bytes())
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn of_value(value: impl Hash) -> Digest {
        let mut hasher = Hasher::new();
        value.hash(&mut hasher);
        Digest::of(&hasher)
    }
}

impl From<u16> for Digest {
    fn from(number: u16) -> Digest {
        Digest(u128::from(number).to_le_bytes())
    }
}

impl Cache {
    /// The user's, unless it is off.
    pub fn from_environment() -> Option<Arc<Cache>> {
        Cache::at(&location()?)
    }

    /// Nothing is created before there is something to save.
    pub fn at(location: &Path) -> Option<Arc<Cache>> {
        Cache::new(location, &own_executable()?)
    }

    fn new(location: &Path, executable: &Path) -> Option<Arc<Cache>> {
        let file = fs::metadata(executable).ok()?;
        let stamp = (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec());
        Some(Arc::new(Cache {
            directory: Directory::within(&path::absolute(location).ok()?),
            root: root_directory(),
            build: Digest::of_value(stamp),
            unsaved: Mutex::default(),
            saving: Mutex::default(),
        }))
    }

    /// Whether [`Cache::save`] would take any time.
    pub(crate) fn is_busy(&self) -> bool {
        self.unsaved().is_worth_saving() || self.saving.try_lock().is_err()
    }

    /// Writes what is new, as far as that is possible.
    pub fn save(&self) {
        let _saving = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let packs = match &mut *self.unsaved() {
            unsaved if !unsaved.is_worth_saving() => return,
            unsaved => mem::take(unsaved).packs,
        };
        if root_directory() == self.root {
            _ = self.write(packs);
        }
    }

    fn write(&self, packs: FxHashMap<Shelf, Records>) -> io::Result<()> {
        self.directory.create()?;
        let mut written = 0;
        for (shelf, records) in packs {
            // Another process may have added to it since this one looked.
            let earlier = self.open(shelf.place).filter(|pack| pack.is_of(shelf.contents));
            let bytes = pack::encode(shelf.contents, earlier.as_ref(), &records);
            written += self.directory.replace(shelf.place, &bytes)?;
        }
        self.directory.trim_now_and_then(written)
    }

    fn open(&self, place: Digest) -> Option<Pack> {
        Pack::map(&self.directory.open(place)?)
    }

    /// Notes that records hold so much new machine code.
    fn count_code(self: &Arc<Self>, bytes: usize) {
        let unsaved = &mut *self.unsaved();
        unsaved.code += bytes;
        // Most programs that compile little end soon, and are spared the thread.
        if unsaved.code >= 16 * WORTH_SAVING && !mem::replace(&mut unsaved.is_scheduled, true) {
            let cache = Arc::downgrade(self);
            _ = thread::Builder::new().name("gol-cache".into()).spawn(move || {
                thread::sleep(SAVING_DELAY);
                cache.upgrade().inspect(|cache| cache.save())
            });
        }
    }

    fn unsaved(&self) -> MutexGuard<'_, Unsaved> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Removes all that gol has stored in the user's cache, and nothing else.
pub fn clean() -> Result<(), String> {
    let Some(location) = location() else { return Ok(()) };
    let cleaned = Directory::within(&location).clean();
    cleaned.map_err(|error| format!("cannot empty {}: {error}", location.display()))
}

/// The file that has gol's code. That may be a host's shared library, and the process's own executable
/// only the dynamic loader.
fn own_executable() -> Option<PathBuf> {
    let code = clean as fn() -> _ as usize;
    let has_code = |line: &&str| {
        let mut bounds = line.split(['-', ' ']).flat_map(|bound| usize::from_str_radix(bound, 16));
        bounds.next().zip(bounds.next()).is_some_and(|(start, end)| (start..end).contains(&code))
    };
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps.lines().find(has_code)?;
    Some(line[line.find('/')?..].into())
}

/// Its device and inode.
fn root_directory() -> Option<(u64, u64)> {
    fs::metadata("/").ok().map(|root| (root.dev(), root.ino()))
}

fn location() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(named) = variable("GOLCACHE") {
        return Some(named).filter(|named| named != "off");
    }
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(caches.join("gol"))
}
