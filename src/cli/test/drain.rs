//! Passes a run's output to a writer. It goes through a pipe, since the commands that a test starts write there too.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

use crate::cli::output::{Reported, fail};

pub struct Drain<W> {
    pub inlet: Arc<File>,
    /// Closed when the run is over. The end of the output cannot say so, since a command that a test
    /// leaves behind keeps that open.
    running: PipeWriter,
    reader: JoinHandle<io::Result<W>>,
}

impl<W: Write + Send + 'static> Drain<W> {
    pub fn start(outlet: W) -> io::Result<Drain<W>> {
        let (output, inlet) = io::pipe()?;
        let (ended, running) = io::pipe()?;
        let reader = thread::Builder::new().spawn(move || copy_until(&output, outlet, &ended))?;
        Ok(Drain { inlet: Arc::new(OwnedFd::from(inlet).into()), running, reader })
    }

    /// Returns the outlet, once it has had all that has been written so far.
    pub fn finish(self) -> io::Result<W> {
        drop(self.running);
        self.reader.join().expect("reading does not panic")
    }
}

fn copy_until<W: Write>(output: &PipeReader, mut outlet: W, ended: &PipeReader) -> io::Result<W> {
    loop {
        let mut watched = [output, ended].map(|pipe| PollFd::new(pipe, PollFlags::IN));
        retry_on_intr(|| poll(&mut watched, None))?;
        let has_ended = !watched[1].revents().is_empty();

        io::copy(&mut output.take(ioctl_fionread(output)?), &mut outlet)?;
        if has_ended {
            return Ok(outlet);
        }
    }
}

pub fn no_output(error: io::Error) -> Reported {
    fail(format!("cannot take the tests' output: {error}"))
}
