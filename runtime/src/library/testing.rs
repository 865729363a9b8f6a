//! The natives of package `testing`.

use std::arch::x86_64::__cpuid;
use std::io;

use crate::panic::Panic;

/// The leaves of `cpuid` that hold the processor's name.
const BRAND_LEAVES: [u32; 3] = [0x8000_0002, 0x8000_0003, 0x8000_0004];

crate::natives! {
    /// The descriptor of a new file that has no path.
    fn memoryFile() -> Result<usize, Panic> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"example".as_ptr(), libc::MFD_CLOEXEC) };
        usize::try_from(descriptor).map_err(|_| {
            Panic::Text(format!("testing: cannot capture output: {}", io::Error::last_os_error()))
        })
    }

    fn cpuName() -> String {
        let words = BRAND_LEAVES.map(__cpuid).map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
        let bytes: Vec<u8> = words.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
        String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
    }
}
