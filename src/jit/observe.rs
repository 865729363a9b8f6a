//! What the compiler tells those who ask by `GOLDEBUG`.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use crate::driver::Options;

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

    /// Neither report is worth stopping the program for, if it cannot be written.
    pub fn compiled(&mut self, name: &str, size: usize, address: usize, started: Instant) {
        if self.traces {
            _ = writeln!(
                std::io::stderr(),
                "compiled {name}: {size} bytes, {} µs",
                started.elapsed().as_micros()
            );
        }
        if let Some(map) = &mut self.perf_map {
            _ = map.write_all(format!("{address:x} {size:x} {name}\n").as_bytes());
        }
    }
}
