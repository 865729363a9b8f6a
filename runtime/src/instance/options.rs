//! What a host chooses about a run.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Instance;
use crate::scheduler::simulation::Replay;
use crate::trace::Keep;
use crate::{Confinement, Supervision};

/// Takes a descriptor, 1 or 2, and all the bytes that the program writes to it.
pub type Output = Box<dyn Fn(i32, &[u8]) -> io::Result<()> + Send + Sync>;

/// See [`Options::ended`].
pub type Epilogue = Box<dyn Fn(&Instance) + Send + Sync>;

#[derive(Default)]
pub struct Options {
    /// `os.Args`.
    pub args: Vec<Vec<u8>>,
    /// Overrides the environment's `GOMAXPROCS`.
    pub procs: Option<usize>,
    /// Stands in for the process's standard output and error.
    pub output: Option<Output>,
    /// The same for the commands that the program starts.
    pub child_output: Option<Arc<File>>,
    /// Ends the process as soon as the program ends, which lets the calling thread serve as m0. The
    /// process's working directory, environment and standard descriptors are then the program's.
    pub exit: Option<fn(i32) -> !>,
    /// Lets the program change the process's working directory even so, for a host that runs one
    /// at a time and moves back. Otherwise the instance has a working directory of its own.
    pub lends_directory: bool,
    /// Records the scheduler's events, for [`Instance::trace`].
    pub trace: Option<Keep>,
    /// Starts a profile with this period, for [`Instance::stop_profile`].
    pub profile: Option<Duration>,
    /// Makes it a seeded run, all on the calling thread.
    pub replay: Option<Replay>,
    /// Whether goroutines that can never wake are a failure, with status 1.
    pub leaks: bool,
    /// Slows the monotonic clock, and so the timers, while a function is being compiled.
    pub discounts_compiling: bool,
    /// Has a thread watch the run, for signals and a time limit.
    pub supervision: Option<Supervision>,
    /// Called once, on any thread, when the run ends. In a supervised run, SIGINT, SIGTERM and
    /// SIGHUP count too.
    pub ended: Option<Epilogue>,
    /// For a process that is somebody else's.
    pub confinement: Option<Confinement>,
}

impl Options {
    /// Puts `epilogue` before what [`Options::ended`] does already.
    pub fn at_end(&mut self, epilogue: impl Fn(&Instance) + Send + Sync + 'static) {
        let earlier = self.ended.take();
        self.ended = Some(Box::new(move |instance| {
            epilogue(instance);
            if let Some(earlier) = &earlier {
                earlier(instance);
            }
        }));
    }
}
