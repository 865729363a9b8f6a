//! Files and directories under new names.

use rustix::fs::{Mode, OFlags};

use super::Errno;
use super::environment::temporary_directory;
use super::fault::{Fault, Outcome};
use super::file::File;
use super::paths::open;
use super::root::{Link, join};
use gol_runtime::scheduler::Contact::{ReadsFiles, WritesFiles};
use gol_runtime::scheduler::Running;

/// Calls `create` with random names until one is new.
fn create_unique<T>(
    g: &mut Running,
    operation: &str,
    directory: &[u8],
    pattern: &[u8],
    create: impl Fn(&mut Running, &[u8]) -> Outcome<T>,
) -> Outcome<T> {
    const TRIES: usize = 10_000;
    if pattern.contains(&b'/') {
        return Err(Fault::new(operation, pattern, Errno::SEPARATOR_IN_PATTERN));
    }

    let directory = if directory.is_empty() { &temporary_directory(g) } else { directory };
    let (prefix, suffix) = match memchr::memrchr(b'*', pattern) {
        Some(star) => (&pattern[..star], &pattern[star + 1..]),
        None => (pattern, &[][..]),
    };
    let name_with = |middle: &str| join(directory, &[prefix, middle.as_bytes(), suffix].concat());

    for _ in 0..TRIES {
        let name = name_with(&(g.random() as u32).to_string());
        match create(g, &name) {
            Err(fault) if fault.errno == Errno::EXISTS => {}
            outcome => return outcome,
        }
    }
    Err(Fault::new(operation, &name_with("*"), Errno::EXISTS))
}

gol_runtime::natives! {
    [blocks, step]
    fn Root_createTemp(
        g: &mut Running,
        root: File,
        new: File,
        directory: &[u8],
        pattern: &[u8],
    ) -> Outcome {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
        create_unique(g, "createtemp", directory, pattern, |g, name| {
            open(g, root, new, name, flags, 0o600, |g| g.new_string(name))
        })
    }

    [blocks, step]
    fn Root_mkdirTemp(
        g: &mut Running,
        root: File,
        directory: &[u8],
        pattern: &[u8],
    ) -> Outcome<Vec<u8>> {
        let made = create_unique(g, "mkdirtemp", directory, pattern, |g, name| {
            root.operate(g, WritesFiles, "mkdir", name, |root| root.mkdir(name, Mode::RWXU))?;
            Ok(name.to_vec())
        });

        // If it is the directory that is missing, the error names that.
        if made.as_ref().is_err_and(|fault| fault.errno == Errno::MISSING) && !directory.is_empty()
        {
            root.operate(g, ReadsFiles, "stat", directory, |root| {
                root.stat(directory, Link::Followed)
            })?;
        }
        made
    }
}
