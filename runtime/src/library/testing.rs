//! The natives of package `testing`.

use std::os::fd::IntoRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::panic::Panic;

crate::natives! {
    /// The descriptor of a new file that has no path.
    fn memoryFile() -> Result<i32, Panic> {
        let file = memfd_create(c"example", MemfdFlags::CLOEXEC).map(IntoRawFd::into_raw_fd);
        file.map_err(|error| Panic::Text(format!("testing: cannot capture output: {error}")))
    }

    fn cpuName() -> String {
        crate::arch::processor_name()
    }
}
