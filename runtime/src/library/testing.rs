//! The natives of package `testing`.

use std::arch::x86_64::__cpuid;
use std::os::fd::IntoRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::panic::Panic;

/// The leaves of `cpuid` that hold the processor's name.
const BRAND_LEAVES: [u32; 3] = [0x8000_0002, 0x8000_0003, 0x8000_0004];

crate::natives! {
    /// The descriptor of a new file that has no path.
    fn memoryFile() -> Result<i32, Panic> {
        let file = memfd_create(c"example", MemfdFlags::CLOEXEC).map(IntoRawFd::into_raw_fd);
        file.map_err(|error| Panic::Text(format!("testing: cannot capture output: {error}")))
    }

    fn cpuName() -> String {
        let words = BRAND_LEAVES.map(__cpuid).map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
        let bytes: Vec<u8> = words.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
        String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
    }
}
