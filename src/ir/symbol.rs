//! What code can take the address of.
//!
//! The IR holds no address of this process. It says what a thing is, so the optimiser can reason about it,
//! and the same function is the same IR wherever its data happens to lie.

use gol_runtime::heap::Layout;
use gol_runtime::types::Type;

use super::{DataId, FuncId, ItabId, LiteralId, Shared};

/// Something outside the heap that all instances of a program share, and that never changes. No address
/// of one is nil, and two symbols have the same address only if they are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A type's descriptor. It is also the type's tab in an interface without methods.
    Type(Shared<Type>),
    Itab(ItabId),
    /// The funcval of a function that captures nothing.
    Funcval(FuncId),
    Layout(Shared<Layout>),
    /// A string's bytes, a constant that an interface holds, or a table. Equal contents are one symbol.
    Data(DataId),
    /// The `errors.errorString` of a constant error. Each is its own, whatever its text.
    Sentinel(DataId),
    /// The objects that a large composite literal points at, for `linkliteral` to copy to the heap.
    Literal(LiteralId),
    /// The Rust closure behind a function of package `host`, by its number.
    HostClosure(u32),
    /// [`MAX_SLOT`](super::MAX_SLOT) zero bytes.
    Zeros,
    /// A word for each number that fits in a byte, for interfaces and one-byte strings to point at.
    SmallNumbers,
}

/// A scalar that is known before the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Bits(u64),
    Address(Symbol),
}
