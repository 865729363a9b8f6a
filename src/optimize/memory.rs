//! The memory model: which instructions can change what a load reads.
//!
//! Memory is bytes, and any two accesses may overlap. There are three exceptions, and no pass may
//! assume another:
//!
//! 1. **Different objects.** Their addresses come from different slots or allocations of this
//!    function, or one of them from the globals.
//! 2. **Different bytes.** They have the same address, and their offsets and sizes keep them apart.
//! 3. **Different classes,** if both are [typed](Access::is_typed). Each scalar is a class, and the
//!    words of slices and strings are one more. So a store of a `float64` leaves every length alone.
//!
//! The first two hold for any cast. The third is true of Go without casts, where memory keeps the type
//! that it was made with. A cast pointer can be passed to code that never saw the cast, so what makes
//! an access typed is not its own function, but that *no cast pointer can reach it*:
//!
//! | Code | Accesses | Because |
//! |---|---|---|
//! | That of a program without casts | typed | The built-in library hands it pointers only at their true types. |
//! | The library's, and what the compiler makes up | untyped | `internal/raw` can cast anything. |
//! | All of a program that [may cast](crate::check::Checker::may_cast) | untyped | Nothing tells where the pointer goes. |
//! | The REPL's, but for an entry's top level | untyped | It may still be running when a later entry casts. |
//!
//! An access keeps its kind when it is inlined, so a `binary.BigEndian.PutUint32` inside the program's
//! loop still overlaps the program's bytes. A copy of memory is untyped, and so is a load that a pass
//! makes of one.
//!
//! Other goroutines' writes show only at calls, polls and atomic operations, which write everything.

use std::ops::{BitOr, BitOrAssign, Range};

use crate::ir::{Access, Callee, Function, Op, Region, Scalar, Value};

/// The class of a header's words. No access is of the scalar whose number it takes.
const HEADER: usize = Scalar::Void as usize;
/// What an untyped load reads. Every write includes it.
const ANY: usize = HEADER + 1;
const CLASSES: usize = ANY + 1;

/// How many stores a load looks past.
const HISTORY: usize = 12;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Classes(u16);

impl Classes {
    pub const NONE: Classes = Classes(0);
    pub const ALL: Classes = Classes(u16::MAX);

    pub fn written_by(function: &Function, value: Value) -> Classes {
        let inst = &function[value];
        match inst.op {
            Op::Store(Access { region: Region::Mirror, .. }) => Classes::NONE,
            // The program has no pointer to its G.
            Op::Store(Access { region: Region::Volatile, .. })
                if function[inst.args[0]].op == Op::Goroutine =>
            {
                Classes::NONE
            }
            Op::Store(access) if access.is_typed && access.region != Region::Volatile => {
                Classes::only(class(access, function[inst.args[1]].ty)) | Classes::only(ANY)
            }
            Op::Call(Callee::Native(native)) if native.effects.only_reads => Classes::NONE,
            Op::Store(_) | Op::Copy(_) | Op::Zero(_) | Op::Atomic(_) | Op::Call(_) | Op::Poll => {
                Classes::ALL
            }
            _ => Classes::NONE,
        }
    }

    /// Whether writing them can change what this load reads.
    pub fn affect(self, access: Access, ty: Scalar) -> bool {
        self.contains(class(access, ty))
    }

    fn only(class: usize) -> Classes {
        Classes(1 << class)
    }

    fn contains(self, class: usize) -> bool {
        self.0 & (1 << class) != 0
    }
}

impl BitOr for Classes {
    type Output = Classes;

    fn bitor(self, other: Classes) -> Classes {
        Classes(self.0 | other.0)
    }
}

impl BitOrAssign for Classes {
    fn bitor_assign(&mut self, other: Classes) {
        self.0 |= other.0;
    }
}

fn class(access: Access, ty: Scalar) -> usize {
    match access {
        Access { is_typed: false, .. } => ANY,
        Access { region: Region::Header, .. } => HEADER,
        _ => ty as usize,
    }
}

/// Names a write. Two loads of one place that last saw the same write read the same value.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Version(u32);

/// Memory at one point of a function: the last write to each class.
#[derive(Clone, Copy, Default)]
pub struct Memory([Version; CLASSES]);

/// The writes that a walk over a function has met.
#[derive(Default)]
pub struct History {
    /// For each version from 1 on, the store that made it, if it is known which bytes changed.
    stores: Vec<Option<Store>>,
}

#[derive(Clone, Copy)]
struct Store {
    inst: Value,
    before: Memory,
}

impl History {
    /// Notes that anything in these classes may have changed.
    pub fn write(&mut self, memory: &mut Memory, classes: Classes) {
        self.add(memory, classes, None);
    }

    /// Notes a store, which later loads of other bytes can look past.
    pub fn store(&mut self, function: &Function, memory: &mut Memory, inst: Value) -> Version {
        let store = Store { inst, before: *memory };
        self.add(memory, Classes::written_by(function, inst), Some(store))
    }

    /// Makes `memory` what is known where it meets `other`.
    pub fn join(&mut self, memory: &mut Memory, other: &Memory) {
        let differing = (0..CLASSES).filter(|&class| memory.0[class] != other.0[class]);
        self.write(memory, differing.map(Classes::only).fold(Classes::NONE, BitOr::bitor));
    }

    /// The last write that may have changed what a load would read.
    pub fn last_write(
        &self,
        function: &Function,
        memory: &Memory,
        address: Value,
        access: Access,
        ty: Scalar,
    ) -> Version {
        let class = class(access, ty);
        let mut version = memory.0[class];
        for _ in 0..HISTORY {
            match self.store_that_made(version) {
                Some(store) if misses(function, store.inst, address, bytes(access, ty)) => {
                    version = store.before.0[class];
                }
                _ => break,
            }
        }
        version
    }

    fn store_that_made(&self, version: Version) -> Option<&Store> {
        self.stores[version.0.checked_sub(1)? as usize].as_ref()
    }

    fn add(&mut self, memory: &mut Memory, classes: Classes, store: Option<Store>) -> Version {
        self.stores.push(store);
        let version = Version(self.stores.len() as u32);
        for class in (0..CLASSES).filter(|&class| classes.contains(class)) {
            memory.0[class] = version;
        }
        version
    }
}

fn bytes(access: Access, ty: Scalar) -> Range<i64> {
    let start = i64::from(access.offset);
    start..start + ty.size() as i64
}

/// Whether the store is sure to leave these bytes after `address` alone, by the first two rules.
fn misses(function: &Function, store: Value, address: Value, read: Range<i64>) -> bool {
    let (Op::Store(access), &[target, stored]) = (function[store].op, &function[store].args[..])
    else {
        unreachable!("only stores are remembered")
    };
    if target == address {
        let written = bytes(access, function[stored].ty);
        return written.end <= read.start || read.end <= written.start;
    }
    are_different_objects(function, function.base(target), function.base(address))
}

fn are_different_objects(function: &Function, a: Value, b: Value) -> bool {
    match (function[a].op, function[b].op) {
        (Op::Alloc(_), Op::Alloc(_)) => a != b,
        // One slot can be named by several instructions, and so can the globals.
        (
            a @ (Op::Slot(_) | Op::Alloc(_) | Op::Globals | Op::Variable(..)),
            b @ (Op::Slot(_) | Op::Alloc(_) | Op::Globals | Op::Variable(..)),
        ) => a != b,
        _ => false,
    }
}
