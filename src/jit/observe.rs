//! What the compiler tells those who ask by `GOLDEBUG`.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::time::Duration;

use crate::driver::{Options, Provenance};

pub struct Observers {
    /// Whether each function is reported on standard error.
    traces: bool,
    /// Where `perf` looks for the names of generated code.
    perf_map: Option<File>,
}

impl Observers {
    pub fn new(options: &Options) -> Result<Observers, String> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let create = || {
            // One that is there already is an earlier process's, or another user's link: never to be opened.
            _ = std::fs::remove_file(&path);
            File::create_new(&path)
        };
        let perf_map = options.perf_map.then(create).transpose();
        Ok(Observers {
            traces: options.trace,
            perf_map: perf_map.map_err(|error| format!("cannot create {path}: {error}"))?,
        })
    }

    pub fn are_present(&self) -> bool {
        self.traces || self.perf_map.is_some()
    }

    /// Neither report is worth stopping the program for, if it cannot be written.
    pub fn linked(
        &mut self,
        name: &str,
        code: Range<usize>,
        provenance: Provenance,
        time: Duration,
    ) {
        let (address, size) = (code.start, code.len());
        if self.traces {
            let verb = match provenance {
                Provenance::Compiled => "compiled",
                Provenance::Reused => "reused",
                Provenance::Restored => "restored",
            };
            _ = writeln!(std::io::stderr(), "{verb} {name}: {size} bytes, {} µs", time.as_micros());
        }
        if let Some(map) = &mut self.perf_map {
            _ = map.write_all(format!("{address:x} {size:x} {name}\n").as_bytes());
        }
    }
}
