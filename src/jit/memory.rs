//! Memory for code, mapped twice: writable at one address and executable at another, never both.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use gol_runtime::arch::emit;

/// Address space; only what is written takes memory.
const SIZE: usize = 128 << 20;

pub struct CodeMemory {
    writable: Mapping,
    executable: Mapping,
    used: usize,
}

struct Mapping(usize);

impl CodeMemory {
    pub fn new() -> io::Result<CodeMemory> {
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let file = match unsafe { libc::memfd_create(c"gol".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => std::fs::File::from(unsafe { OwnedFd::from_raw_fd(descriptor) }),
        };
        file.set_len(SIZE as u64)?;
        Ok(CodeMemory {
            writable: Mapping::new(&file, libc::PROT_WRITE)?,
            executable: Mapping::new(&file, libc::PROT_EXEC)?,
            used: 0,
        })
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
    fn new(file: &impl AsRawFd, protection: i32) -> io::Result<Mapping> {
        // SAFETY: the kernel picks an address that is free.
        match unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                SIZE,
                libc::PROT_READ | protection,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        } {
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
