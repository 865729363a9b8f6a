//! Child processes.
//!
//! A child starts as after `vfork`: it shares our memory, and the thread that made it stands still
//! until it has become the new program. That copies no page tables, so the cost does not grow with the
//! heap. `posix_spawn` works the same way, but cannot give a child another limit on open files.

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::ptr;
use std::sync::Arc;

use rustix::process::{self, Pid, WaitOptions};

use super::attributes::{Attributes, Setup};
use crate::os::descriptor::Fd;
use crate::os::working_directory::WorkingDirectory;
use crate::os::{Errno, c_string, retry, retry_c};
use gol_runtime::process::subscriptions::Subscriptions;
use gol_runtime::process::{open_files, signals};
use gol_runtime::scheduler::Goroutine;
use gol_runtime::scheduler::{Contact, Running};
use gol_runtime::value::{BorrowedMut, BorrowedSlice, Str};

const CHILD_STACK: usize = 64 << 10;

/// The arguments of `execve`, ready for a child, which may not allocate.
pub struct Image {
    path: CString,
    arguments: CStrings,
    environment: CStrings,
}

impl Image {
    pub fn new(path: &[u8], arguments: &[Str], environment: &[Str]) -> Result<Image, Errno> {
        Ok(Image {
            path: c_string(path)?,
            arguments: CStrings::new(arguments)?,
            environment: CStrings::new(environment)?,
        })
    }

    /// Replaces the process with the program.
    pub fn execute(&self) -> Result<Infallible, Errno> {
        let arguments = self.arguments.pointers.as_ptr();
        let environment = self.environment.pointers.as_ptr();
        open_files::restore_limit();
        // SAFETY: both lists are of C strings that `self` owns, and end with null.
        retry_c(|| unsafe { libc::execve(self.path.as_ptr(), arguments, environment) })?;
        unreachable!("execve returns only on failure")
    }
}

/// A list in the form of `argv`.
struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    fn new(strings: &[Str]) -> Result<CStrings, Errno> {
        let strings: Vec<_> =
            strings.iter().map(|text| c_string(text)).collect::<Result<_, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
        Ok(CStrings { pointers, _strings: strings })
    }
}

struct Launch<'a> {
    image: Image,
    /// The instance's own working directory, if it has one.
    base: Option<Arc<Fd>>,
    directory: CString,
    /// What each of the child's descriptors is a copy of. A negative one is closed.
    files: Vec<RawFd>,
    setup: Option<Setup<'a>>,
    ignores_broken_pipes: bool,
    /// Where the child says why it could not become the program.
    failure: Errno,
}

impl Launch<'_> {
    fn spawn(&mut self) -> Result<i32, Errno> {
        extern "C" fn child(launch: *mut c_void) -> c_int {
            // SAFETY: it is the `self` below, whose thread stands still while the child runs.
            let launch = unsafe { &mut *launch.cast::<Launch>() };
            let Err(errno) = launch.become_program();
            launch.failure = errno;
            libc::EXIT_FAILURE
        }

        let mut stack = Box::<[u128]>::new_uninit_slice(CHILD_STACK / size_of::<u128>());
        let top = stack.as_mut_ptr_range().end.cast();
        let wanted = self.setup.as_ref().map_or(0, Setup::clone_flags);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD | wanted;
        let mut pidfd: c_int = -1;
        let mapper = self.setup.as_mut().map(Setup::start_mapper).transpose()?.flatten();

        let launch = ptr::from_mut(self).cast();
        // A handler that ran in the child would change our memory.
        let pid = signals::while_blocked(|| {
            // SAFETY: the stack is aligned, and outlives the child's use of it, since `CLONE_VFORK`
            // returns only when that has ended.
            retry_c(|| unsafe { libc::clone(child, top, flags, launch, &raw mut pidfd) })
        });
        drop(mapper);
        let pid = pid?;
        // SAFETY: if the kernel has given a number, it is that of a new descriptor.
        let pidfd = (pidfd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(pidfd) });

        if self.failure != Errno::NONE {
            _ = retry(|| process::waitpid(Pid::from_raw(pid), WaitOptions::empty()));
            return Err(self.failure);
        }
        if let (Some(setup), Some(pidfd)) = (&self.setup, pidfd) {
            setup.hand_over(pidfd);
        }
        Ok(pid)
    }

    /// The child's whole life. Our other threads go on meanwhile, so it neither allocates nor locks.
    fn become_program(&mut self) -> Result<Infallible, Errno> {
        if let Some(base) = &self.base {
            process::fchdir(base)?;
        }
        if let Some(setup) = &self.setup {
            setup.enter()?;
        }
        if !self.directory.is_empty() {
            process::chdir(self.directory.as_c_str())?;
        }
        self.place_files()?;
        signals::reset_in_child(self.ignores_broken_pipes);
        if let Some(setup) = &self.setup {
            setup.finish()?;
        }
        self.image.execute()
    }

    fn place_files(&mut self) -> Result<(), Errno> {
        // The places are filled in order, so a source below its place would be overwritten too soon.
        let beyond = self.files.len() as RawFd;
        for (place, source) in (0..).zip(&mut self.files) {
            if (0..place).contains(source) {
                // SAFETY: it takes only numbers, and the child has its own table of descriptors.
                *source =
                    retry_c(|| unsafe { libc::fcntl(*source, libc::F_DUPFD_CLOEXEC, beyond) })?;
            }
        }

        for (place, &source) in (0..).zip(&self.files) {
            // SAFETY: the calls take only numbers. The child has its own table of descriptors, so
            // nothing that owns one in the parent loses it.
            unsafe {
                if source < 0 {
                    libc::close(place);
                } else if source == place {
                    retry_c(|| libc::fcntl(place, libc::F_SETFD, 0))?;
                } else {
                    retry_c(|| libc::dup2(source, place))?;
                }
            }
        }
        Ok(())
    }
}

/// What a child gets for one of the program's descriptors.
fn inherited(g: &Goroutine, file: RawFd) -> RawFd {
    match (file, &g.options().child_output) {
        (libc::STDOUT_FILENO | libc::STDERR_FILENO, Some(output)) => output.as_raw_fd(),
        _ => file,
    }
}

gol_runtime::natives! {
    [blocks]
    fn spawn(
        g: &mut Running,
        path: &[u8],
        arguments: BorrowedSlice<Str>,
        environment: BorrowedSlice<Str>,
        directory: &[u8],
        files: BorrowedSlice<usize>,
        attributes: BorrowedMut,
    ) -> Result<i32, Errno> {
        // SAFETY: the argument is a `*SysProcAttr`, which has this layout.
        let attributes = unsafe { attributes.0.cast::<Attributes>().as_ref() };
        g.contact(Contact::Spawns);
        let mut files: Vec<_> = files.iter().map(|&file| inherited(g, file as RawFd)).collect();
        // A standard stream that is not given is closed.
        files.resize(files.len().max(3), -1);

        let mut launch = Launch {
            image: Image::new(path, &arguments, &environment)?,
            base: g.state::<WorkingDirectory>().get(),
            directory: c_string(directory)?,
            files,
            setup: attributes.map(|attributes| Setup::new(g, attributes)).transpose()?,
            ignores_broken_pipes: g.state::<Subscriptions>().ignores(libc::SIGPIPE),
            failure: Errno::NONE,
        };
        let pid = g.blocking(move || launch.spawn())?;
        g.contact(Contact::Spawned);
        Ok(pid)
    }
}
