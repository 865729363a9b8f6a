//! The running program, its process, and waiting for children.

use rustix::process::{self, Pid, PidfdFlags, WaitId, WaitIdOptions};
use rustix::system;

use super::descriptor::Handle;
use super::environment::new_strings;
use super::{Errno, retry, retry_c};
use gol_runtime::scheduler::{Contact, Goroutine, Running, Switch};
use gol_runtime::value::{BorrowedMut, Slice, Str};

gol_runtime::natives! {
    [bounded]
    fn arguments(g: &Goroutine) -> Slice<Str> {
        new_strings(g, &g.options().args)
    }

    [bounded]
    fn returnFromMain(g: &Goroutine) -> Switch {
        g.return_from_main()
    }

    [bounded, step]
    fn exit(g: &Goroutine, status: i32) -> Switch {
        g.exit(status)
    }

    [bounded]
    fn getgroups(g: &Goroutine) -> (Slice<i64>, Errno) {
        match process::getgroups() {
            Ok(groups) => {
                let ids = groups.iter().map(|id| id.as_raw().into());
                (g.build_slice(groups.len(), ids), Errno::NONE)
            }
            Err(errno) => (Slice::NIL, errno.into()),
        }
    }

    [bounded]
    fn hostname() -> Vec<u8> {
        system::uname().nodename().to_bytes().to_vec()
    }

    /// Leaves the child a zombie, so that its id cannot yet pass to another process. A seeded run
    /// has no thread to spare for the wait, and gets `EAGAIN` until the child has ended.
    [blocks]
    fn awaitExit(g: &mut Running, pid: i32) -> Result<(), Errno> {
        let pid = Pid::from_raw(pid.max(0)).ok_or(Errno::INVALID)?;
        let mut options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        options.set(WaitIdOptions::NOHANG, g.is_seeded());
        match g.blocking(|| retry(|| process::waitid(WaitId::Pid(pid), options)))? {
            Some(_) => Ok(()),
            None => Err(Errno::AGAIN),
        }
    }

    [bounded]
    fn reap(g: &Goroutine, pid: i32, usage: BorrowedMut) -> Result<i32, Errno> {
        g.contact(Contact::Reaped);
        let mut status = 0;
        // SAFETY: `usage` is a `*syscall.Rusage`, which has the kernel's layout.
        retry_c(|| unsafe { libc::wait4(pid, &mut status, libc::WNOHANG, usage.0.cast()) })?;
        Ok(status)
    }

    [bounded]
    fn openProcess(g: &Goroutine, pid: i32) -> Result<Handle, Errno> {
        let pid = Pid::from_raw(pid.max(0)).ok_or(Errno::INVALID)?;
        Ok(Handle::new(g, process::pidfd_open(pid, PidfdFlags::empty())?.into()))
    }
}
