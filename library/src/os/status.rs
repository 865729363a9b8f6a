//! A file's mode and owner, between the kernel's form and Go's.

use rustix::fs::{FileType, Gid, Mode, Stat, Uid};

/// A `*syscall.Stat_t`, which has the kernel's layout.
#[repr(transparent)]
pub struct Status(*mut Stat);

gol_runtime::words!(Nothing: [Status]);

impl Status {
    pub fn fill(self, stat: Stat) {
        // SAFETY: the gol declarations pass the address of a field or a variable.
        unsafe { self.0.write(stat) }
    }
}

// The bits of an `fs.FileMode`.
const DIRECTORY: u32 = 1 << 31;
const SYMLINK: u32 = 1 << 27;
const DEVICE: u32 = 1 << 26;
const NAMED_PIPE: u32 = 1 << 25;
const SOCKET: u32 = 1 << 24;
const CHARACTER_DEVICE: u32 = 1 << 21;
pub const PERMISSIONS: u32 = 0o777;
const SPECIAL: [(u32, Mode); 3] =
    [(1 << 23, Mode::SUID), (1 << 22, Mode::SGID), (1 << 20, Mode::SVTX)];

/// The permissions in an `fs.FileMode`.
pub fn permissions(mode: u32) -> Mode {
    let special = SPECIAL.into_iter().filter(|(bit, _)| mode & bit != 0);
    special.fold(Mode::from_raw_mode(mode & PERMISSIONS), |all, (_, one)| all | one)
}

/// The type as an `fs.FileMode`.
pub fn type_bits(kind: FileType) -> u32 {
    match kind {
        FileType::Directory => DIRECTORY,
        FileType::Symlink => SYMLINK,
        FileType::Fifo => NAMED_PIPE,
        FileType::Socket => SOCKET,
        FileType::BlockDevice => DEVICE,
        FileType::CharacterDevice => DEVICE | CHARACTER_DEVICE,
        FileType::RegularFile | FileType::Unknown => 0,
    }
}

pub fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// An id of -1 is none.
pub fn owner(user: u32, group: u32) -> (Option<Uid>, Option<Gid>) {
    let given = |id| (id != u32::MAX).then_some(id);
    (given(user).map(Uid::from_raw), given(group).map(Gid::from_raw))
}

gol_runtime::natives! {
    [bounded]
    fn fileMode(unix: u32) -> u32 {
        let special = SPECIAL.into_iter().filter(|(_, one)| unix & one.bits() != 0);
        let plain = type_bits(FileType::from_raw_mode(unix)) | unix & PERMISSIONS;
        special.fold(plain, |all, (bit, _)| all | bit)
    }
}
