//! The natives of package `testing`.

use std::os::fd::IntoRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use gol_runtime::panic::Panic;

gol_runtime::natives! {
    /// The descriptor of a new file that has no path.
    [bounded]
    fn memoryFile() -> Result<i32, Panic> {
        let file = memfd_create(c"example", MemfdFlags::CLOEXEC).map(IntoRawFd::into_raw_fd);
        file.map_err(|error| Panic::Text(format!("testing: cannot capture output: {error}")))
    }

    [bounded]
    fn cpuName() -> String {
        gol_runtime::arch::processor_name()
    }
}
