//! System calls by number. The functions of `rare` are written in gol on top of `invoke`.
//!
//! These can do anything to the process, so the checker keeps them from a script unless its host has
//! allowed unsafe code.

use std::os::fd::BorrowedFd;
use std::{io, slice};

use gol_runtime::process::open_files;
use gol_runtime::scheduler::{Contact, Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Interface};

use crate::os::file::File;
use crate::os::root::{Root, alias};
use crate::os::working_directory::{WorkingDirectory, change_directory, working_directory};
use crate::os::{Errno, c_string, retry, retry_c};
use crate::support::view::{Content, View};

type Arguments = [usize; 6];

/// It is not repeated after a signal: that is for the program to decide.
fn call(number: usize, [a, b, c, d, e, f]: Arguments) -> Result<usize, Errno> {
    // SAFETY: as safe as the call that the program asks for, which only unsafe code can make. The
    // library's own uses pass the addresses and lengths of live values.
    match unsafe { libc::syscall(number as libc::c_long, a, b, c, d, e, f) } {
        -1 => Err(io::Error::last_os_error().into()),
        result => Ok(result as usize),
    }
}

fn call_blocking(g: &mut Running, number: usize, arguments: Arguments) -> Result<usize, Errno> {
    // Output that is collected, as by `gol test` or a host, must not pass the collector by.
    if let (libc::SYS_write, [fd @ (1 | 2), start, length @ (1..), ..]) = (number as i64, arguments)
        && g.options().output.is_some()
    {
        // SAFETY: it is the memory that the program has told the kernel to read.
        let bytes = unsafe { slice::from_raw_parts(start as *const u8, length) };
        g.write(fd as i32, bytes)?;
        return Ok(length);
    }

    let changes = changes_files(number as i64, arguments);
    g.contact(if changes { Contact::WritesFiles } else { Contact::ReadsFiles });
    g.blocking(|| call(number, arguments))
}

/// Whether a run leaves its mark by this call, for a search of schedules to report.
fn changes_files(number: i64, arguments: Arguments) -> bool {
    use libc::*;
    #[rustfmt::skip]
    const CHANGING: &[i64] = &[
        SYS_chmod, SYS_chown, SYS_creat, SYS_fchmodat, SYS_fchownat, SYS_lchown, SYS_link, SYS_linkat,
        SYS_mkdir, SYS_mkdirat, SYS_mknod, SYS_mknodat, SYS_rename, SYS_renameat, SYS_renameat2,
        SYS_rmdir, SYS_symlink, SYS_symlinkat, SYS_truncate, SYS_unlink, SYS_unlinkat,
    ];
    let writes = |flags: usize| flags as c_int & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) != 0;
    CHANGING.contains(&number)
        || number == SYS_open && writes(arguments[1])
        || number == SYS_openat && writes(arguments[2])
}

/// The two result registers and the errno. The kernel leaves the second holding the third argument.
fn registers(outcome: Result<usize, Errno>, third: usize) -> (usize, usize, Errno) {
    match outcome {
        Ok(result) => (result, third, Errno::NONE),
        Err(errno) => (usize::MAX, 0, errno),
    }
}

fn call_with_values(g: &mut Running, number: usize, values: &[Interface]) -> Result<usize, Errno> {
    let mut arguments = Arguments::default();
    let mut strings = Vec::new();
    for (word, value) in arguments.iter_mut().zip(values) {
        let value = View::of(value).expect("no argument is a nil interface");
        *word = match value.content() {
            Content::Int(number) => number as usize,
            Content::Uint(number) => number as usize,
            Content::String(text) => {
                strings.push(c_string(text)?);
                strings[strings.len() - 1].as_ptr() as usize
            }
            _ => value.pointer().expect("what is no integer or string is a pointer"),
        };
    }
    call_blocking(g, number, arguments)
}

gol_runtime::natives! {
    [blocks, step]
    fn Syscall(g: &mut Running, number: usize, a: usize, b: usize, c: usize) -> (usize, usize, Errno) {
        registers(call_blocking(g, number, [a, b, c, 0, 0, 0]), c)
    }

    [blocks, step]
    fn Syscall6(
        g: &mut Running,
        number: usize,
        a: usize,
        b: usize,
        c: usize,
        d: usize,
        e: usize,
        f: usize,
    ) -> (usize, usize, Errno) {
        registers(call_blocking(g, number, [a, b, c, d, e, f]), c)
    }

    [bounded, step]
    fn RawSyscall(number: usize, a: usize, b: usize, c: usize) -> (usize, usize, Errno) {
        registers(call(number, [a, b, c, 0, 0, 0]), c)
    }

    [bounded, step]
    fn RawSyscall6(
        number: usize,
        a: usize,
        b: usize,
        c: usize,
        d: usize,
        e: usize,
        f: usize,
    ) -> (usize, usize, Errno) {
        registers(call(number, [a, b, c, d, e, f]), c)
    }

    [blocks, step, sends, receives]
    fn invoke(g: &mut Running, number: usize, values: BorrowedSlice<Interface>) -> (usize, Errno) {
        let (result, _, errno) = registers(call_with_values(g, number, &values), 0);
        (result, errno)
    }

    [bounded]
    fn here(g: &Goroutine, path: &[u8]) -> Vec<u8> {
        Root::Free(g.state::<WorkingDirectory>().get()).for_host(path)
    }

    [blocks, step]
    fn chdir(g: &mut Running, path: &[u8]) -> Result<(), Errno> {
        change_directory(g, File::anywhere(), path)
    }

    [blocks, step]
    fn fchdir(g: &mut Running, number: i32) -> Result<(), Errno> {
        if number < 0 {
            return Err(Errno::new(libc::EBADF));
        }
        // SAFETY: if the program's number is not open, the calls on it fail.
        let directory = unsafe { BorrowedFd::borrow_raw(number) };
        if g.owns_process() {
            return retry(|| rustix::process::fchdir(directory));
        }
        let copy = directory.try_clone_to_owned()?.into();
        change_directory(g, File::anywhere(), alias(&copy).as_bytes())
    }

    [blocks, step]
    fn getwd(g: &mut Running) -> Result<Vec<u8>, Errno> {
        working_directory(g, File::anywhere())
    }

    [bounded]
    fn keepFileLimit() {
        open_files::keep_limit();
    }

    /// The C library has every thread make the call.
    [blocks]
    fn changeIDs(g: &mut Running, number: i64, a: u32, b: u32, c: u32) -> Result<(), Errno> {
        // SAFETY: they take only numbers.
        let change = || unsafe {
            match number {
                libc::SYS_setuid => libc::setuid(a),
                libc::SYS_setgid => libc::setgid(a),
                libc::SYS_setreuid => libc::setreuid(a, b),
                libc::SYS_setregid => libc::setregid(a, b),
                libc::SYS_setresuid => libc::setresuid(a, b, c),
                _ => libc::setresgid(a, b, c),
            }
        };
        g.blocking(|| retry_c(change)).map(drop)
    }

    [blocks]
    fn setgroups(g: &mut Running, groups: BorrowedSlice<i64>) -> Result<(), Errno> {
        let groups: Vec<_> = groups.iter().map(|&group| group as libc::gid_t).collect();
        // SAFETY: the address and length are those of `groups`.
        g.blocking(|| retry_c(|| unsafe { libc::setgroups(groups.len(), groups.as_ptr()) })).map(drop)
    }
}
