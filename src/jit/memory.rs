//! Memory for code, mapped twice: writable at one address and executable at another, never both.

use std::io;
use std::ops::Range;

use gol_runtime::arch::emit;

/// Address space; only what is written takes memory.
const SIZE: usize = 64 << 20;

pub struct CodeMemory {
    writable: Mapping,
    executable: Mapping,
    used: usize,
}

struct Mapping(usize);

impl CodeMemory {
    pub fn new() -> io::Result<CodeMemory> {
        let (protection, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        );
        // SAFETY: the kernel picks addresses that are free, and nothing uses them yet. Moving no bytes of a
        // shared mapping makes a second view of it.
        unsafe {
            let writable =
                Mapping::new(libc::mmap(std::ptr::null_mut(), SIZE, protection, flags, -1, 0))?;
            let executable =
                Mapping::new(libc::mremap(writable.0 as *mut _, 0, SIZE, libc::MREMAP_MAYMOVE))?;
            match libc::mprotect(executable.0 as *mut _, SIZE, libc::PROT_READ | libc::PROT_EXEC) {
                0 => Ok(CodeMemory { writable, executable, used: 0 }),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.executable.0..self.executable.0 + SIZE
    }

    /// The address of room for `size` bytes, of which the one at `aligned` starts on a multiple of `alignment`.
    pub fn reserve(&mut self, size: usize, aligned: usize, alignment: usize) -> usize {
        let start = (self.used + aligned).next_multiple_of(alignment) - aligned;
        self.used = start + size;
        assert!(self.used <= SIZE, "the program's code is larger than {} MB", SIZE >> 20);
        self.executable.0 + start
    }

    /// Fills room that nothing runs yet.
    pub fn write(&mut self, address: usize, code: &[u8]) {
        // SAFETY: `alias` checks that the bytes are within the mapping.
        unsafe {
            self.alias(address, code.len()).copy_from_nonoverlapping(code.as_ptr(), code.len())
        }
    }

    /// Points the displacement at `address` at `target`, unless a thread that runs it could see half of that.
    pub fn repoint(&mut self, address: usize, target: usize) {
        // SAFETY: `alias` checks that the bytes are within the mapping.
        unsafe { emit::patch(self.alias(address, 4), emit::displacement(address + 4, target)) }
    }

    fn alias(&self, address: usize, size: usize) -> *mut u8 {
        let offset = address - self.executable.0;
        assert!(offset + size <= self.used);
        (self.writable.0 + offset) as *mut u8
    }
}

impl Mapping {
    fn new(outcome: *mut libc::c_void) -> io::Result<Mapping> {
        match outcome {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            address => Ok(Mapping(address as usize)),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every instance holds the program, so none runs its code any more.
        unsafe { libc::munmap(self.0 as *mut _, SIZE) };
    }
}
