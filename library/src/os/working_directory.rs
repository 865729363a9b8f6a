//! The working directory. A program that shares its process with a host has one of its own.

use std::os::unix::ffi::OsStringExt;
use std::sync::{Arc, RwLock};

use rustix::fs::{self, Access, AtFlags, Mode, OFlags};
use rustix::process;

use super::descriptor::Fd;
use super::file::File;
use super::root::alias;
use super::{Errno, retry};
use gol_runtime::scheduler::Contact::ReadsFiles;
use gol_runtime::scheduler::Running;

/// Where the program has moved to, if it has and may not take the process along.
#[derive(Default)]
pub struct WorkingDirectory(RwLock<Option<Arc<Fd>>>);

impl WorkingDirectory {
    pub fn get(&self) -> Option<Arc<Fd>> {
        self.0.read().unwrap().clone()
    }

    /// A path by which the host can reach it, until the program moves again.
    pub fn path(&self) -> String {
        self.get().map_or_else(|| ".".to_owned(), |directory| alias(&directory))
    }
}

/// Moves to the open file, whose `name` is ".", or to a name from the root that confines nothing.
pub fn change_directory(g: &mut Running, root: File, name: &[u8]) -> Result<(), Errno> {
    if g.owns_process() || g.options().lends_directory {
        return root.as_root(g, ReadsFiles, |root| match root.directory() {
            Some(directory) => retry(|| process::fchdir(directory)),
            None => retry(|| process::chdir(name)),
        });
    }

    let directory = root.as_root(g, ReadsFiles, |root| {
        let directory = root.open(name, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?;
        retry(|| fs::accessat(&directory, c".", Access::EXEC_OK, AtFlags::empty()))?;
        Ok(directory)
    })?;
    *g.state::<WorkingDirectory>().0.write().unwrap() = Some(Arc::new(directory));
    Ok(())
}

pub fn working_directory(g: &mut Running, root: File) -> Result<Vec<u8>, Errno> {
    root.as_root(g, ReadsFiles, |root| match root.directory() {
        Some(removed) if fs::fstat(removed)?.st_nlink == 0 => Err(Errno::MISSING),
        Some(directory) => root.read_link(alias(directory).as_bytes()),
        None => Ok(std::env::current_dir()?.into_os_string().into_vec()),
    })
}

gol_runtime::natives! {
    [blocks, step]
    fn File_chdir(g: &mut Running, root: File, name: &[u8]) -> Result<(), Errno> {
        change_directory(g, root, name)
    }

    [blocks, step]
    fn Root_getwd(g: &mut Running, root: File) -> Result<Vec<u8>, Errno> {
        working_directory(g, root)
    }
}
