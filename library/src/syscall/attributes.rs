//! What a `SysProcAttr` has a child do before it becomes the new program.
//!
//! The child shares our memory, so what it runs neither allocates nor locks. It makes system calls
//! directly, since the C library would apply a change of ids to all of our threads.

use std::ffi::{CStr, CString, c_int, c_long};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};

use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{Slice, Str};
use libc::{CLONE_NEWCGROUP, CLONE_NEWNS, CLONE_NEWTIME, CLONE_NEWUSER};
use rustix::fs::{self, Mode, OFlags};
use rustix::process::{self, Pid};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use crate::os::{Errno, c_string, retry_c};

/// The flags of `clone` that leave a child nothing more of ours.
const NAMESPACES: c_int = CLONE_NEWCGROUP
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWNET
    | CLONE_NEWNS
    | libc::CLONE_NEWPID
    | CLONE_NEWTIME
    | CLONE_NEWUSER
    | libc::CLONE_NEWUTS;
/// The child enters these itself: `clone` has no bit for time, and the root of a namespace of control
/// groups is the group that its maker is in.
const ENTERED_LATER: c_int = CLONE_NEWTIME | CLONE_NEWCGROUP;

/// A `syscall.SysProcAttr`.
#[repr(C)]
pub struct Attributes {
    chroot: Str,
    credential: Option<&'static Credential>,
    is_traced: bool,
    starts_session: bool,
    joins_group: bool,
    takes_terminal: bool,
    leaves_terminal: bool,
    terminal: usize,
    is_in_foreground: bool,
    group: usize,
    orphan_signal: usize,
    clone_flags: usize,
    unshare_flags: usize,
    users: Slice<[i64; 3]>,
    groups: Slice<[i64; 3]>,
    allows_setgroups: bool,
    ambient_capabilities: Slice<usize>,
    joins_cgroup: bool,
    cgroup: usize,
    pidfd: *mut i64,
}

gol_runtime::twins! {
    Credential is "syscall.Credential" { user, group, groups, keeps_groups }
    Attributes is "syscall.SysProcAttr" {
        chroot, credential, is_traced, starts_session, joins_group, takes_terminal, leaves_terminal,
        terminal, is_in_foreground, group, orphan_signal, clone_flags, unshare_flags, users, groups,
        allows_setgroups, ambient_capabilities, joins_cgroup, cgroup, pidfd,
    }
}

#[repr(C)]
struct Credential {
    user: u32,
    group: u32,
    groups: Slice<u32>,
    keeps_groups: bool,
}

/// The files under `/proc/PID` that give a user namespace its ids, each with its text.
type IdMaps = Vec<(&'static CStr, String)>;

/// The attributes, and what has to be allocated for them beforehand.
pub struct Setup<'a> {
    wanted: &'a Attributes,
    root: CString,
    id_maps: IdMaps,
    parent: Pid,
    /// The child's end of a line to the [`Mapper`].
    line: Option<UnixStream>,
}

/// A thread that writes the child's [`IdMaps`]. That takes rights outside the new namespace, which the
/// child has lost, and the thread that started it stands still.
pub struct Mapper {
    line: UnixStream,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Mapper {
    fn drop(&mut self) {
        // The child may have failed before it asked.
        _ = self.line.shutdown(Shutdown::Both);
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

impl<'a> Setup<'a> {
    pub fn new(g: &Goroutine, wanted: &'a Attributes) -> Result<Setup<'a>, Errno> {
        let shares_more = wanted.clone_flags & !(NAMESPACES as usize) != 0;
        if shares_more && g.options().confinement.is_some() {
            return Err(Errno::new(libc::EPERM));
        }

        let lines = |ranges: &[[i64; 3]]| {
            ranges
                .iter()
                .map(|[inside, outside, size]| format!("{inside} {outside} {size}\n"))
                .collect()
        };
        let mut id_maps = IdMaps::new();
        if !wanted.users.data().is_null() {
            id_maps.push((c"uid_map", lines(&wanted.users)));
        }
        if !wanted.groups.data().is_null() {
            let policy = if wanted.allows_setgroups { "allow" } else { "deny" };
            id_maps.push((c"setgroups", policy.into()));
            id_maps.push((c"gid_map", lines(&wanted.groups)));
        }

        let root = c_string(&wanted.chroot)?;
        Ok(Setup { wanted, root, id_maps, parent: process::getpid(), line: None })
    }

    pub fn clone_flags(&self) -> c_int {
        let pidfd = if self.wanted.pidfd.is_null() { 0 } else { libc::CLONE_PIDFD };
        self.wanted.clone_flags as c_int & !ENTERED_LATER | pidfd
    }

    pub fn start_mapper(&mut self) -> Result<Option<Mapper>, Errno> {
        if self.id_maps.is_empty() || self.wanted.unshare_flags as c_int & CLONE_NEWUSER != 0 {
            return Ok(None);
        }
        let (line, mut far_end) = UnixStream::pair()?;
        self.line = Some(line.try_clone()?);

        let id_maps = self.id_maps.clone();
        let thread = thread::Builder::new().spawn(move || {
            let mut name = [0; 16];
            if let Ok(length @ 1..) = far_end.read(&mut name) {
                let directory = c_string(&[b"/proc/", &name[..length]].concat());
                let outcome = directory.and_then(|directory| write_maps(&directory, &id_maps));
                _ = far_end.write_all(&[outcome.err().map_or(0, |errno| errno.0 as u8)]);
            }
        })?;
        Ok(Some(Mapper { line, thread: Some(thread) }))
    }

    pub fn hand_over(&self, pidfd: OwnedFd) {
        // SAFETY: it is nil or an `*int` of the caller's, which the native's arguments keep alive.
        if let Some(wanted) = unsafe { self.wanted.pidfd.as_mut() } {
            *wanted = pidfd.into_raw_fd().into();
        }
    }

    /// The child's steps while it still has our descriptors.
    pub fn enter(&self) -> Result<(), Errno> {
        let wanted = self.wanted;
        if wanted.joins_cgroup {
            let name = c"cgroup.procs".as_ptr();
            let flags = libc::O_WRONLY | libc::O_CLOEXEC;
            let members = call(libc::SYS_openat, [wanted.cgroup, name as usize, flags as usize])?;
            call(libc::SYS_write, [members, c"0".as_ptr() as usize, 1])?;
        }
        self.await_id_maps()?;

        self.join_group()?;
        self.unshare()?;
        if !self.root.is_empty() {
            process::chroot(self.root.as_c_str())?;
        }
        self.change_identity()?;

        // A change of identity would have cancelled it.
        if wanted.orphan_signal != 0 {
            call(libc::SYS_prctl, [libc::PR_SET_PDEATHSIG as usize, wanted.orphan_signal])?;
            if process::getppid().is_some_and(|parent| parent != self.parent) {
                call(
                    libc::SYS_kill,
                    [process::getpid().as_raw_pid() as usize, wanted.orphan_signal],
                )?;
            }
        }
        Ok(())
    }

    /// Its last steps, with its own descriptors in place.
    pub fn finish(&self) -> Result<(), Errno> {
        if self.wanted.leaves_terminal {
            call(libc::SYS_ioctl, [0, libc::TIOCNOTTY as usize])?;
        }
        if self.wanted.takes_terminal {
            call(libc::SYS_ioctl, [self.wanted.terminal, libc::TIOCSCTTY as usize, 1])?;
        }
        if self.wanted.is_traced {
            call(libc::SYS_ptrace, [libc::PTRACE_TRACEME as usize])?;
        }
        Ok(())
    }

    fn await_id_maps(&self) -> Result<(), Errno> {
        let Some(mut line) = self.line.as_ref() else { return Ok(()) };
        // In a new namespace of process ids, only `/proc` knows what the child is called outside.
        let mut name = [0; 16];
        let length = fs::readlinkat_raw(fs::CWD, c"/proc/self", &mut name)?;
        line.write_all(&name[..length])?;

        let mut errno = [0];
        line.read_exact(&mut errno)?;
        if errno == [0] { Ok(()) } else { Err(Errno(errno[0].into())) }
    }

    fn join_group(&self) -> Result<(), Errno> {
        let wanted = self.wanted;
        if wanted.starts_session {
            process::setsid()?;
        }
        if wanted.joins_group || wanted.is_in_foreground {
            call(libc::SYS_setpgid, [0, wanted.group])?;
        }
        if wanted.is_in_foreground {
            // SIGTTOU is blocked, with all other signals, so this does not stop the child.
            let group = call(libc::SYS_getpgrp, [])? as libc::pid_t;
            let request = libc::TIOCSPGRP as usize;
            call(libc::SYS_ioctl, [wanted.terminal, request, (&raw const group) as usize])?;
        }
        Ok(())
    }

    fn unshare(&self) -> Result<(), Errno> {
        let wanted = self.wanted;
        let flags = wanted.unshare_flags as c_int | wanted.clone_flags as c_int & ENTERED_LATER;
        if flags != 0 {
            call(libc::SYS_unshare, [flags as usize])?;
        }
        if flags & CLONE_NEWUSER != 0 {
            write_maps(c"/proc/self", &self.id_maps)?;
        }
        // Otherwise its mounts would still spread to the namespace that it has left.
        if flags & CLONE_NEWNS != 0 {
            let private = (libc::MS_REC | libc::MS_PRIVATE) as usize;
            call(libc::SYS_mount, [0, c"/".as_ptr() as usize, 0, private])?;
        }
        Ok(())
    }

    fn change_identity(&self) -> Result<(), Errno> {
        let wanted = self.wanted;
        if !wanted.ambient_capabilities.is_empty() {
            call(libc::SYS_prctl, [libc::PR_SET_KEEPCAPS as usize, 1])?;
        }

        if let Some(Credential { user, group, groups, keeps_groups }) = wanted.credential {
            let is_denied = !wanted.groups.data().is_null() && !wanted.allows_setgroups;
            if !(*keeps_groups || is_denied && groups.is_empty()) {
                call(libc::SYS_setgroups, [groups.len(), groups.data() as usize])?;
            }
            call(libc::SYS_setgid, [*group as usize])?;
            call(libc::SYS_setuid, [*user as usize])?;
        }

        // A capability can be ambient only if it is inheritable.
        for &capability in wanted.ambient_capabilities.iter() {
            let bit = 1u64.checked_shl(capability as u32).ok_or(Errno::INVALID)?;
            let mut sets = capabilities(None)?;
            sets.inheritable |= CapabilitySet::from_bits_retain(bit);
            set_capabilities(None, sets)?;

            let raise = libc::PR_CAP_AMBIENT_RAISE as usize;
            call(libc::SYS_prctl, [libc::PR_CAP_AMBIENT as usize, raise, capability])?;
        }
        Ok(())
    }
}

fn write_maps(process: &CStr, id_maps: &IdMaps) -> Result<(), Errno> {
    let directory = fs::open(process, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    for (name, text) in id_maps {
        let file = fs::openat(&directory, *name, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::write(file, text.as_bytes())?;
    }
    Ok(())
}

/// A system call of the child's. The arguments that are not given are zero.
fn call<const N: usize>(number: c_long, arguments: [usize; N]) -> Result<usize, Errno> {
    let [a, b, c, d, e]: [usize; 5] =
        std::array::from_fn(|index| *arguments.get(index).unwrap_or(&0));
    // SAFETY: none of this file's calls writes to memory, and each address is of a live value.
    retry_c(|| unsafe { libc::syscall(number, a, b, c, d, e) }).map(|result| result as usize)
}
