//! The natives of package `testing`.

use std::os::fd::IntoRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use gol_runtime::panic::Panic;

gol_runtime::natives! {
    /// Two descriptors of a new file that has no path.
    [bounded]
    fn memoryFile() -> Result<(i32, i32), Panic> {
        let open = || -> std::io::Result<_> {
            let file = memfd_create(c"example", MemfdFlags::CLOEXEC)?;
            Ok((file.try_clone()?.into_raw_fd(), file.into_raw_fd()))
        };
        open().map_err(|error| Panic::Text(format!("testing: cannot capture output: {error}")))
    }

    [bounded]
    fn cpuName() -> String {
        gol_runtime::arch::processor_name()
    }
}
