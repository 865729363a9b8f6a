//! Holds back a run's output. It goes through a pipe, since the commands that a test starts write there too.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

pub struct HeldOutput {
    pub writer: Arc<File>,
    /// Closed when the run is over. The end of the output cannot say so, since a command that a test
    /// leaves behind keeps that open.
    running: PipeWriter,
    reader: JoinHandle<io::Result<Vec<u8>>>,
}

impl HeldOutput {
    pub fn start() -> io::Result<HeldOutput> {
        let (output, writer) = io::pipe()?;
        let (ended, running) = io::pipe()?;
        let reader = thread::Builder::new().spawn(move || read_until(&output, &ended))?;
        Ok(HeldOutput { writer: Arc::new(OwnedFd::from(writer).into()), running, reader })
    }

    /// All that has been written so far.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        drop(self.running);
        self.reader.join().expect("reading does not panic")
    }
}

fn read_until(output: &PipeReader, ended: &PipeReader) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let mut watched = [output, ended].map(|pipe| PollFd::new(pipe, PollFlags::IN));
        retry_on_intr(|| poll(&mut watched, None))?;
        let has_ended = !watched[1].revents().is_empty();

        output.take(ioctl_fionread(output)?).read_to_end(&mut bytes)?;
        if has_ended {
            return Ok(bytes);
        }
    }
}
