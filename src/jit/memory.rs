//! Memory for code, mapped twice: writable at one address and executable at another, never both.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::ptr;

use gol_runtime::arch::emit;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, MapFlags, MprotectFlags, MremapFlags, ProtFlags};

/// Address space; only what is written takes memory.
const SIZE: usize = MAX_CODE + (8 << 20);
/// The rest is for thunks, which are made where nothing can fail.
const MAX_CODE: usize = 64 << 20;

pub struct CodeMemory {
    writable: Mapping,
    executable: Mapping,
    used: usize,
}

/// The address of [`SIZE`] bytes.
struct Mapping(usize);

impl CodeMemory {
    /// Anonymous memory is outside `ulimit -f`, and is what `perf` consults its map for. But valgrind
    /// cannot map it twice.
    pub fn new() -> io::Result<CodeMemory> {
        let (writable, executable) =
            Mapping::anonymous_twice().or_else(|_| Mapping::file_twice())?;
        let protection = MprotectFlags::READ | MprotectFlags::EXEC;
        // SAFETY: the range is the mapping's, which nothing uses yet.
        unsafe { mm::mprotect(executable.0 as *mut _, SIZE, protection) }?;
        Ok(CodeMemory { writable, executable, used: 0 })
    }

    pub fn range(&self) -> Range<usize> {
        self.executable.0..self.executable.0 + SIZE
    }

    /// Fails unless there is room for a function's body.
    pub fn check_room(&self, size: usize) -> Result<(), String> {
        if self.used + size > MAX_CODE {
            return Err(format!("the program's code is larger than {} MB", MAX_CODE >> 20));
        }
        Ok(())
    }

    /// The address of room for `size` bytes, of which the one at `aligned` starts on a multiple of `alignment`.
    pub fn reserve(&mut self, size: usize, aligned: usize, alignment: usize) -> usize {
        let start = (self.used + aligned).next_multiple_of(alignment) - aligned;
        self.used = start + size;
        assert!(self.used <= SIZE, "the room for thunks is spent");
        self.executable.0 + start
    }

    /// The addresses that have been given out.
    pub fn in_use(&self) -> Range<usize> {
        self.executable.0..self.executable.0 + self.used
    }

    /// Fills room that nothing runs yet.
    pub fn write(&mut self, address: usize, code: &[u8]) {
        let alias = self.alias(address, code.len());
        // SAFETY: `alias` has checked that the bytes are within the writable mapping.
        unsafe { alias.copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        emit::flush(address..address + code.len());
    }

    pub fn read(&self, code: Range<usize>) -> &[u8] {
        // SAFETY: `alias` has checked that the bytes are within the mapping, and to change them takes
        // an exclusive borrow of it.
        unsafe { std::slice::from_raw_parts(self.alias(code.start, code.len()), code.len()) }
    }

    /// Points the reference at `address` at `target`, unless a thread that runs it could see half of that.
    pub fn repoint(&mut self, address: usize, target: usize) {
        let alias = self.alias(address, emit::REFERENCE_SIZE);
        // SAFETY: `alias` has checked that the reference is within the writable mapping.
        unsafe { emit::relink(alias, address, target) };
        emit::flush(address..address + emit::REFERENCE_SIZE);
    }

    /// Where the code at `address` can be written.
    fn alias(&self, address: usize, size: usize) -> *mut u8 {
        let offset = address - self.executable.0;
        assert!(offset + size <= self.used);
        (self.writable.0 + offset) as *mut u8
    }
}

/// What to tell the user when [`CodeMemory::new`] has failed.
pub fn explain(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "cannot run code: this process may not make memory executable, \
            as under PR_SET_MDWE, systemd's MemoryDenyWriteExecute or SELinux"
                .to_owned()
        }
        _ => format!("cannot map memory for code: {error}"),
    }
}

impl Mapping {
    const PROTECTION: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
    const FLAGS: MapFlags = MapFlags::SHARED.union(MapFlags::NORESERVE);

    fn file_twice() -> io::Result<(Mapping, Mapping)> {
        let file = File::from(memfd_create(c"gol", MemfdFlags::CLOEXEC)?);
        file.set_len(SIZE as u64)?;
        Ok((Mapping::of_file(&file)?, Mapping::of_file(&file)?))
    }

    fn of_file(file: &File) -> io::Result<Mapping> {
        // SAFETY: the kernel picks an address that is free.
        let address =
            unsafe { mm::mmap(ptr::null_mut(), SIZE, Self::PROTECTION, Self::FLAGS, file, 0) }?;
        Ok(Mapping(address as usize))
    }

    fn anonymous_twice() -> io::Result<(Mapping, Mapping)> {
        // SAFETY: the kernel picks an address that is free.
        let address =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), SIZE, Self::PROTECTION, Self::FLAGS) }?;
        let first = Mapping(address as usize);

        // SAFETY: moving no bytes of a shared mapping makes a second view of it, where there is room.
        let second = unsafe { mm::mremap(address, 0, SIZE, MremapFlags::MAYMOVE) }?;
        Ok((first, Mapping(second as usize)))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every instance holds the program, so none runs its code any more.
        _ = unsafe { mm::munmap(self.0 as *mut _, SIZE) };
    }
}
