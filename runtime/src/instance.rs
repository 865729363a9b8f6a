//! One run of a program.

use std::io;
use std::sync::Arc;

use crate::Program;

#[derive(Default)]
pub struct Options {
    /// `os.Args`.
    pub args: Vec<Vec<u8>>,
    /// Overrides the environment's `GOMAXPROCS`.
    pub procs: Option<usize>,
    /// Ends the process as soon as the program ends, which lets the calling thread serve as m0.
    pub exit: Option<fn(i32) -> !>,
}

#[derive(Clone, Copy, Debug)]
pub struct Exit(i32);

impl Exit {
    pub fn status(self) -> i32 {
        self.0
    }
}

pub struct Instance {
    pub options: Options,
}

impl Instance {
    pub fn new(_program: Arc<dyn Program>, options: Options) -> Arc<Instance> {
        Arc::new(Instance { options })
    }

    pub fn run(&self, _entry: usize) -> Exit {
        unimplemented!()
    }

    pub fn program(&self) -> &dyn Program {
        unimplemented!()
    }

    /// The package-level variables.
    pub fn globals(&self) -> *mut u8 {
        unimplemented!()
    }

    /// Writes all of `bytes` to standard output (1) or standard error (2).
    pub fn write(&self, _descriptor: i32, _bytes: &[u8]) -> io::Result<()> {
        unimplemented!()
    }
}
