//! An instance's limits, arguments and output.

use std::io::{self, Write};
use std::mem;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gol_runtime::{Confinement, Options};

use super::error::{Error, readable};
use super::instance::Ending;

/// How an instance runs. The default has no limits, one P, and the process's own output.
pub struct Settings {
    pub(super) time_limit: Option<Duration>,
    heap_limit: Option<usize>,
    procs: usize,
    args: Vec<Vec<u8>>,
    /// Standard output, then standard error.
    writers: [Box<dyn Write + Send>; 2],
}

/// A writer that keeps what it gets. Its clones share one buffer, which has no limit.
#[derive(Clone, Debug, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            time_limit: None,
            heap_limit: None,
            procs: 1,
            args: vec![b"gol".into()],
            writers: [Box::new(io::stdout()), Box::new(io::stderr())],
        }
    }
}

impl Settings {
    /// The default.
    pub fn new() -> Settings {
        Settings::default()
    }

    /// Ends the instance if a run or a call takes longer than this, by the wall clock.
    #[must_use]
    pub fn time_limit(self, limit: Duration) -> Settings {
        Settings { time_limit: Some(limit), ..self }
    }

    /// Ends the instance if its live objects and goroutine stacks come to more than this.
    #[must_use]
    pub fn heap_limit(self, bytes: usize) -> Settings {
        Settings { heap_limit: Some(bytes), ..self }
    }

    /// Sets `os.Args`, which starts with the program's name.
    #[must_use]
    pub fn args<A: Into<Vec<u8>>>(self, args: impl IntoIterator<Item = A>) -> Settings {
        Settings { args: args.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sends standard output to `writer`, which is flushed after each write.
    #[must_use]
    pub fn stdout(mut self, writer: impl Write + Send + 'static) -> Settings {
        self.writers[0] = Box::new(writer);
        self
    }

    /// The same for standard error.
    #[must_use]
    pub fn stderr(mut self, writer: impl Write + Send + 'static) -> Settings {
        self.writers[1] = Box::new(writer);
        self
    }

    /// Lets this many goroutines run in parallel.
    ///
    /// # Safety
    /// The program has no data race. As in Go, one can tear a slice, string or interface, and so
    /// corrupt any of the process's memory.
    #[must_use]
    pub unsafe fn procs(self, procs: NonZeroUsize) -> Settings {
        Settings { procs: procs.get(), ..self }
    }

    pub(super) fn into_options(self, ending: Arc<Ending>) -> Options {
        let writers = self.writers.map(Mutex::new);
        let output = move |descriptor, bytes: &[u8]| {
            let mut writer =
                writers[usize::from(descriptor == libc::STDERR_FILENO)].lock().unwrap();
            let write = AssertUnwindSafe(|| writer.write_all(bytes).and_then(|()| writer.flush()));
            catch_unwind(write).unwrap_or_else(|payload| {
                ending.end(Error::of_host_panic(payload));
                Ok(())
            })
        };
        Options {
            args: self.args,
            procs: Some(self.procs),
            output: Some(Box::new(output)),
            confinement: Some(Confinement { heap_limit: self.heap_limit }),
            ..Options::default()
        }
    }
}

impl Capture {
    /// An empty buffer.
    pub fn new() -> Capture {
        Capture::default()
    }

    /// Removes what has been written so far, as text to read: a byte that is not UTF-8 is written
    /// as in `\xff`.
    pub fn take(&self) -> String {
        readable(&self.take_bytes())
    }

    /// Removes what has been written so far, exactly.
    pub fn take_bytes(&self) -> Vec<u8> {
        mem::take(&mut *self.0.lock().unwrap())
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
