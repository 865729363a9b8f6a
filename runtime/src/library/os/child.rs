//! Child processes. `posix_spawn` copies no page tables, so its cost does not grow with the heap.

use std::ffi::{CString, c_char};
use std::mem::{self, MaybeUninit};
use std::os::fd::RawFd;
use std::ptr;

use super::descriptor::Fd;
use super::paths::WorkingDirectory;
use super::{Errno, retry_c};
use crate::library::signal::Subscriptions;
use crate::scheduler::Goroutine;
use crate::scheduler::simulation::Contact;
use crate::value::{Lent, Str};

struct Launch {
    path: CString,
    arguments: Vec<CString>,
    environment: Vec<CString>,
    directory: CString,
    /// What each of the child's descriptors is a copy of. A negative one is closed.
    files: Vec<RawFd>,
    /// The process group to join, where zero is a new one.
    group: Option<libc::pid_t>,
    new_session: bool,
    ignores_broken_pipes: bool,
}

impl Launch {
    fn spawn(&self, base: Option<&Fd>) -> Result<libc::pid_t, Errno> {
        // The descriptors are put in place in order, so a source below its place would be overwritten.
        let (mut sources, mut lifted) = (self.files.clone(), Vec::new());
        for (place, source) in (0..).zip(&mut sources) {
            if (0..place).contains(source) {
                // SAFETY: it takes only numbers.
                *source = retry_c(|| unsafe {
                    libc::fcntl(*source, libc::F_DUPFD_CLOEXEC, place.max(3))
                })?;
                lifted.push(Fd(*source));
            }
        }
        let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        let (mut pid, mut code) = (0, 0);
        let mut step = |result| code = if code == 0 { result } else { code };
        let [arguments, environment] =
            [&self.arguments, &self.environment].map(|list| pointers(list));
        // SAFETY: both objects are initialised first and destroyed last, and the strings outlive them.
        unsafe {
            libc::posix_spawn_file_actions_init(actions);
            libc::posix_spawnattr_init(attributes);
            if let Some(base) = base {
                step(libc::posix_spawn_file_actions_addfchdir_np(actions, base.0));
            }
            if !self.directory.is_empty() {
                step(libc::posix_spawn_file_actions_addchdir_np(actions, self.directory.as_ptr()));
            }
            for (place, &source) in (0..).zip(&sources) {
                step(match source {
                    0.. => libc::posix_spawn_file_actions_adddup2(actions, source, place),
                    _ => libc::posix_spawn_file_actions_addclose(actions, place),
                });
            }
            // A confined instance's threads block signals, which a child would inherit.
            step(libc::posix_spawnattr_setsigmask(attributes, &mem::zeroed()));
            // Rust's start-up code ignores SIGPIPE, which a child would inherit.
            let mut defaults = mem::zeroed();
            if !self.ignores_broken_pipes {
                libc::sigaddset(&mut defaults, libc::SIGPIPE);
            }
            step(libc::posix_spawnattr_setsigdefault(attributes, &defaults));
            step(libc::posix_spawnattr_setpgroup(attributes, self.group.unwrap_or(0)));
            step(libc::posix_spawnattr_setflags(attributes, self.flags()));
            if code == 0 {
                let (path, arguments) = (self.path.as_ptr(), arguments.as_ptr());
                code = libc::posix_spawn(
                    &mut pid,
                    path,
                    actions,
                    attributes,
                    arguments,
                    environment.as_ptr(),
                );
            }
            libc::posix_spawnattr_destroy(attributes);
            libc::posix_spawn_file_actions_destroy(actions);
        }
        if code == 0 { Ok(pid) } else { Err(Errno::new(code)) }
    }

    fn flags(&self) -> i16 {
        let group = self.group.map_or(0, |_| libc::POSIX_SPAWN_SETPGROUP as i16);
        let session = if self.new_session { libc::POSIX_SPAWN_SETSID } else { 0 };
        (libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK) as i16 | group | session
    }
}

pub fn c_string(bytes: &[u8]) -> Result<CString, Errno> {
    CString::new(bytes).map_err(|_| Errno::INVALID)
}

pub fn c_strings(strings: &[Str]) -> Result<Vec<CString>, Errno> {
    strings.iter().map(|string| c_string(string)).collect()
}

/// An `argv`.
pub fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

crate::natives! {
    fn spawn(
        g: &Goroutine, path: &[u8], arguments: &mut [Str], environment: &mut [Str], directory: &[u8],
        files: &mut [RawFd], group: i32, new_session: bool,
    ) -> Result<i32, Errno> {
        g.contact(Contact::Spawns);
        let launch = Launch {
            path: c_string(path)?,
            arguments: c_strings(arguments)?,
            environment: c_strings(environment)?,
            directory: c_string(directory)?,
            files: files.to_vec(),
            group: (group >= 0).then_some(group),
            new_session,
            ignores_broken_pipes: g.state::<Subscriptions>().ignores(libc::SIGPIPE),
        };
        let base = g.state::<WorkingDirectory>().get();
        g.blocking(move || launch.spawn(base.as_deref())).inspect(|_| g.contact(Contact::Spawned))
    }

    /// Leaves the child a zombie, so that its id cannot yet pass to another process. A seeded run
    /// has no thread to spare for the wait, and gets `EAGAIN` until the child has ended.
    fn awaitExit(g: &Goroutine, pid: u32) -> Result<(), Errno> {
        let mut details = MaybeUninit::zeroed();
        let flags = libc::WEXITED | libc::WNOWAIT | g.instance().simulation().map_or(0, |_| libc::WNOHANG);
        // SAFETY: there is room for one `siginfo_t`, which stays zero unless the child has ended.
        let ended = unsafe {
            g.blocking(|| retry_c(|| libc::waitid(libc::P_PID, pid, details.as_mut_ptr(), flags)))?;
            details.assume_init().si_pid() != 0
        };
        if ended { Ok(()) } else { Err(Errno::AGAIN) }
    }

    fn reap(g: &Goroutine, pid: i32, usage: Lent) -> Result<i32, Errno> {
        g.contact(Contact::Reaped);
        let mut status = 0;
        // SAFETY: `usage` is a `*syscall.Rusage`, which has the kernel's layout.
        retry_c(|| unsafe { libc::wait4(pid, &mut status, libc::WNOHANG, usage.0.cast()) }).map(|_| status)
    }
}
