//! Standard output and standard error.

use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdout};

use super::Instance;
use crate::process::subscriptions::Subscriptions;

impl Instance {
    /// Writes all of `bytes` to standard output (1) or standard error (2). A broken pipe ends the
    /// program, unless that handles SIGPIPE. Natives go through `Running::write`.
    pub fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        // In Go the process would be gone.
        if self.has_ended() || self.is_lingering() {
            return Ok(());
        }

        let result = self.emit(descriptor, bytes);
        let is_broken = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::BrokenPipe);
        if is_broken && !self.state::<Subscriptions>().diverts(libc::SIGPIPE) {
            if self.owns_process() {
                self.die_by(libc::SIGPIPE);
            }
            self.finish(128 + libc::SIGPIPE, b"");
        }
        result
    }

    /// The same, whatever has become of the program.
    pub(super) fn emit(&self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        let is_error = descriptor == 2;
        let _in_one_piece = self.writing[usize::from(is_error)].lock().unwrap();
        match &self.options.output {
            Some(output) => output(descriptor, bytes),
            None => write_all(if is_error { stderr() } else { stdout() }, bytes),
        }
    }
}

fn write_all(file: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(file, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            // Another process that shares the descriptor has made it non-blocking. If the wait
            // fails, the next write says why.
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&file, PollFlags::OUT)], None),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
