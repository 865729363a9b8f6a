//! Tells that a package's files are as they were, without reading them.

use std::fs::{self, Metadata};
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::constraints;
use crate::cache::{Digest, Hasher};

/// What the kernel says of a package's directory and files. It includes the time of the last change of any
/// kind, which no program can set.
#[derive(Serialize, Deserialize)]
pub struct Stamp {
    /// Those that build constraints exclude too.
    files: Vec<String>,
    pub digest: Digest,
}

impl Stamp {
    /// To be taken before the files are read. Nothing if one has only just changed.
    pub fn of(dir: &Path) -> Option<Stamp> {
        let names = fs::read_dir(dir).ok()?.map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut files: Vec<String> = names.collect::<Option<_>>()?;
        files.retain(|name| constraints::is_source(name));
        files.sort_unstable();
        Some(Stamp { digest: digest(dir, &files)?, files })
    }

    pub fn holds(&self, dir: &Path) -> bool {
        digest(dir, &self.files) == Some(self.digest)
    }
}

fn digest(dir: &Path, files: &[String]) -> Option<Digest> {
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
    let mut hasher = Hasher::new();
    for name in files.iter().map(String::as_str).chain(["."]) {
        let file = fs::metadata(dir.join(name)).ok().filter(|file| is_settled(file, now))?;
        (name, file.ino(), file.size(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
    }
    Some(Digest::of(&hasher))
}

/// Whether another change would get another time. Some file systems count in steps of two seconds, and
/// the others in ticks of up to 10 ms.
fn is_settled(file: &Metadata, now: Duration) -> bool {
    let step = Duration::from_millis(if file.ctime_nsec() == 0 { 2100 } else { 100 });
    Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32) + step < now
}
