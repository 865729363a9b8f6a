//! The natives by which package `runtime/debug` says how a program may fail.

use std::fs::File;
use std::io::Write;
use std::os::fd::BorrowedFd;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::natives;
use crate::scheduler::Goroutine;

pub(crate) struct Settings {
    /// Whether a panic's report shows every goroutine.
    pub shows_all: AtomicBool,
    pub max_threads: AtomicUsize,
    crash_output: Mutex<Option<File>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            shows_all: AtomicBool::new(false),
            max_threads: AtomicUsize::new(10_000),
            crash_output: Mutex::default(),
        }
    }
}

impl Settings {
    /// Gives a copy of the report to the file that the program has named, if any.
    pub fn copy_report(&self, report: &[u8]) {
        if let Some(file) = &mut *self.crash_output.lock().unwrap() {
            // There is nowhere to report a failure.
            let _ = file.write_all(report);
        }
    }
}

natives! {
    [bounded]
    fn showAllGoroutines(g: &Goroutine, shows_all: bool) {
        g.state::<Settings>().shows_all.store(shows_all, Relaxed);
    }

    [bounded]
    fn SetMaxThreads(g: &Goroutine, threads: i64) -> usize {
        g.state::<Settings>().max_threads.swap(threads.max(0) as usize, Relaxed)
    }

    [bounded]
    fn SetPanicOnFault(g: &Goroutine, enabled: bool) -> bool {
        std::mem::replace(&mut g.rare().panics_on_fault, enabled)
    }

    /// Keeps a copy of the descriptor, or none if that is negative. Returns an error's number, or zero.
    [bounded]
    fn setCrashOutput(g: &Goroutine, descriptor: i32) -> i32 {
        // SAFETY: it is not -1, and the caller keeps its `os.File` open until this returns.
        let borrowed = (descriptor >= 0).then(|| unsafe { BorrowedFd::borrow_raw(descriptor) });
        match borrowed.map(|descriptor| descriptor.try_clone_to_owned()).transpose() {
            Ok(copy) => {
                *g.state::<Settings>().crash_output.lock().unwrap() = copy.map(File::from);
                0
            }
            Err(error) => error.raw_os_error().unwrap_or(libc::EBADF),
        }
    }
}
