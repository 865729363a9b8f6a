//! Package `syscall`: identities, `kill`, `exec`, and the texts of errors and signals.

pub mod attributes;
pub mod call;
pub mod child;

use std::ffi::CStr;
use std::os::fd::AsFd;

use rustix::fs::{self, Access, AtFlags};
use rustix::process::{self, Pid};

use self::child::Image;
use crate::os::working_directory::WorkingDirectory;
use crate::os::{Errno, retry, retry_c};
use gol_runtime::process::open_files;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Str};

/// The C library's sentence as Go words it: in lower case, unless it starts with an abbreviation.
fn phrase(sentence: &CStr) -> Vec<u8> {
    let mut text = sentence.to_bytes().to_vec();
    if let [first, second, ..] = &mut text[..]
        && second.is_ascii_lowercase()
    {
        first.make_ascii_lowercase();
    }
    text
}

gol_runtime::natives! {
    [bounded]
    fn Getpid() -> i32 {
        process::getpid().as_raw_pid()
    }

    [bounded]
    fn Getppid() -> i32 {
        Pid::as_raw(process::getppid())
    }

    [bounded]
    fn Getuid() -> u32 {
        process::getuid().as_raw()
    }

    [bounded]
    fn Geteuid() -> u32 {
        process::geteuid().as_raw()
    }

    [bounded]
    fn Getgid() -> u32 {
        process::getgid().as_raw()
    }

    [bounded]
    fn Getegid() -> u32 {
        process::getegid().as_raw()
    }

    [bounded]
    fn kill(pid: i32, signal: i32) -> Result<(), Errno> {
        // SAFETY: it takes only numbers. `rustix` would not take every signal, nor every group.
        retry_c(|| unsafe { libc::kill(pid, signal) }).map(drop)
    }

    /// A program that shares its process with a host may not replace it.
    [bounded]
    fn exec(
        g: &Goroutine,
        path: &[u8],
        arguments: BorrowedSlice<Str>,
        environment: BorrowedSlice<Str>,
    ) -> Result<(), Errno> {
        if !g.owns_process() {
            return Err(Errno::new(libc::ENOTSUP));
        }
        g.program().conclude_run(&|| {});
        let Err(errno) = Image::new(path, &arguments, &environment)?.execute();
        open_files::raise_limit();
        Err(errno)
    }

    [blocks]
    fn access(g: &mut Running, path: &[u8], mode: u32) -> Result<(), Errno> {
        let directory = g.state::<WorkingDirectory>().get();
        let mode = Access::from_bits_retain(mode);
        let at = directory.as_ref().map_or(fs::CWD, AsFd::as_fd);
        g.blocking(|| retry(|| fs::accessat(at, path, mode, AtFlags::empty())))
    }

    [bounded]
    fn Errno_Error(errno: usize) -> Vec<u8> {
        let mut text = [0u8; 128];
        // SAFETY: the range is `text`, less a byte that stays NUL.
        let known = (1..=libc::ERFKILL as usize).contains(&errno)
            && unsafe { libc::strerror_r(errno as i32, text.as_mut_ptr().cast(), text.len() - 1) } == 0;
        match CStr::from_bytes_until_nul(&text) {
            Ok(sentence) if known => phrase(sentence),
            _ => format!("errno {}", errno as i64).into_bytes(),
        }
    }

    [bounded]
    fn Signal_String(signal: i64) -> Vec<u8> {
        if !(1..=libc::SIGSYS.into()).contains(&signal) {
            return format!("signal {signal}").into_bytes();
        }
        // SAFETY: the text of a standard signal is a constant C string.
        phrase(unsafe { CStr::from_ptr(libc::strsignal(signal as i32)) })
    }
}
