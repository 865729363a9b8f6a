//! What instructions do.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use gol_runtime::abi::{Fault, entries};
use gol_runtime::bind::Native;
use gol_runtime::heap::Layout;

use super::{FuncId, Slot, Symbol, Var};

/// A boolean is an `I8` that is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A word that may point into the heap.
    Ptr,
    Void,
}

impl Scalar {
    pub fn integer(size: usize) -> Scalar {
        match size {
            1 => Scalar::I8,
            2 => Scalar::I16,
            4 => Scalar::I32,
            _ => Scalar::I64,
        }
    }

    pub fn size(self) -> usize {
        match self {
            Scalar::Void => 0,
            Scalar::I8 => 1,
            Scalar::I16 => 2,
            Scalar::I32 | Scalar::F32 => 4,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    pub fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }

    pub fn sign_extend(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        (bits << spare) as i64 >> spare
    }
}

/// The arguments of each are in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A block's parameter.
    Param,
    /// A function's parameter that is a length or capacity, and so not negative.
    LengthParam,
    Const(u64),
    /// As a pointer, or as an integer that has been cast from one.
    Address(Symbol),
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    /// `[condition, if true, if false]`
    Select,
    /// `[pointer]`, plus bytes.
    Offset(u64),
    /// `[pointer, index]`
    Index {
        stride: u64,
        /// Whether an element is known to be there, so that the address is not nil.
        exists: bool,
    },

    Get(Var),
    /// `[value]`
    Set(Var),

    /// The running G.
    Goroutine,
    /// The instance's package-level variables. Only the root package's, which come first, are reached so.
    Globals,
    /// Any other among them. Its offset depends on what was compiled before, so it is only a name here.
    Variable(u32, Shared<Layout>),
    /// This call's frame pointer.
    Frame,
    Slot(Slot),
    /// A function's code address.
    Code(FuncId),
    /// The address of the layout of a slice's elements, where the slice is allowed to start in the frame.
    Elements(Shared<Layout>),

    /// New zeroed memory, on the heap unless escape analysis makes it a slot.
    Alloc(Shared<Layout>),
    /// `[captures...]`: a new funcval. It never changes, and each capture takes a word.
    Funcval {
        code: FuncId,
        layout: Shared<Layout>,
        /// Where it is built, if it does not escape.
        slot: Option<Slot>,
    },
    /// `[funcval]`
    Capture(u32),

    /// `[address]`
    Load(Access),
    /// `[address, value]`
    Store(Access),
    /// `[to, from]`, which may overlap.
    Copy(usize),
    /// `[address]`
    Zero(usize),
    /// `[address, operands...]`, yielding the old value.
    Atomic(Atomic),

    /// `[address]` or `[address, count]`: shows the race detector an access, to so many of its size.
    Watch(Watch),

    /// `[pointer]`
    NilCheck,
    /// `[condition]` must hold. A bounds check adds the two numbers that its message shows.
    Check(Fault),
    /// `[value]` is computed here, and not later where it is used.
    Pin,
    /// `[value, zero]`: the value, in a register of its own.
    Rename,
    /// Lets the scheduler in.
    Poll,

    Call(Callee),
    /// `[call]`. A call is followed at once by one of these for each of its results.
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub offset: i32,
    pub region: Region,
    /// Whether it stands in for a nil check, by faulting.
    pub checks_nil: bool,
    /// Whether the memory is sure to be of the type that it is accessed as. `optimize/memory.rs` says
    /// when that is so, and what follows from it.
    pub is_typed: bool,
}

impl Access {
    pub fn untyped(self) -> Access {
        Access { is_typed: false, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Watch {
    pub is_write: bool,
    /// Whether it is to one of many small things, whose neighbours in a word need not be told apart.
    pub is_element: bool,
    pub size: usize,
}

/// What kind of memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Data,
    /// A word of a slice or string. An integer here is never negative.
    Header,
    /// Never written.
    Constant,
    /// Always really read or written, since the runtime shares it.
    Volatile,
    /// A store that only shows the REPL's later entries what a register holds. Nothing loads it back.
    Mirror,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(FuncId),
    /// `[funcval, arguments...]`
    Funcval,
    /// `[code, arguments...]`
    Indirect,
    /// Takes and yields whole words.
    Native(Shared<Native>),
}

/// The conversions go to the instruction's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    LeadingZeros,
    TrailingZeros,
    OnesCount,
    ReverseBytes,
    ReverseBits,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Nearest,
    ZeroExtend,
    SignExtend,
    Truncate,
    Bitcast,
    ResizeFloat,
    SignedToFloat,
    UnsignedToFloat,
    /// Saturates, like the next.
    FloatToSigned,
    FloatToUnsigned,
}

/// Shift counts wrap at the width. Integer division needs a divisor other than zero, and wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    UnsignedDiv,
    UnsignedRem,
    UnsignedMulHigh,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    UnsignedShr,
    RotateLeft,
    Min,
    Max,
    CopySign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    UnsignedLt,
    UnsignedLe,
}

impl Binary {
    pub fn divides(self) -> bool {
        matches!(self, Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem)
    }
}

impl Compare {
    /// For integers, `a self b` is false exactly when `b self.converse() a` is true.
    pub fn converse(self) -> Compare {
        match self {
            Compare::Eq => Compare::Ne,
            Compare::Ne => Compare::Eq,
            Compare::Lt => Compare::Le,
            Compare::Le => Compare::Lt,
            Compare::UnsignedLt => Compare::UnsignedLe,
            Compare::UnsignedLe => Compare::UnsignedLt,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Load,
    Swap,
    Add,
    And,
    Or,
    /// `[address, old, new]`
    CompareAndSwap,
}

impl Op {
    /// Whether its value is known before the program runs, and so needs no register between its uses.
    pub fn is_immediate(self) -> bool {
        matches!(self, Op::Const(_) | Op::Address(_))
    }

    /// Whether its value depends on its arguments alone, and computing it has no effect.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_)
                | Address(_)
                | Unary(_)
                | Binary(_)
                | Compare(_)
                | Select
                | Offset(_)
                | Index { .. }
                | Goroutine
                | Globals
                | Variable(..)
                | Frame
                | Code(_)
                | Elements(_)
                | Capture(_)
        )
    }

    /// Whether a traceback can point at it.
    pub fn can_stop(self) -> bool {
        match self {
            Op::Load(access) | Op::Store(access) => access.checks_nil,
            Op::Result | Op::Slot(_) | Op::Pin | Op::Rename => false,
            _ => !self.is_pure(),
        }
    }

    /// Whether it has the runtime allocate the elements of a slice, or a string's copy of them.
    pub fn makes_array(self) -> bool {
        let calls = |native| self == Op::Call(Callee::Native(Shared(native)));
        calls(&entries::makeslice)
            || calls(&entries::growslice)
            || calls(&entries::stringtobytes)
            || calls(&entries::bytestostring)
    }

    /// Whether it is a call that, even in a loop, saves only the registers that it must.
    pub fn clobbers_registers(self) -> bool {
        match self {
            Op::Call(Callee::Native(native)) => !native.effects.is_rare,
            op => matches!(op, Op::Call(_)),
        }
    }

    /// Whether it can be left out when nothing uses its value.
    pub fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => !access.checks_nil,
            Op::Param
            | Op::LengthParam
            | Op::Rename
            | Op::Slot(_)
            | Op::Alloc(_)
            | Op::Funcval { .. }
            | Op::Get(_) => true,
            _ => self.is_pure(),
        }
    }
}

/// Something of the runtime's that outlives the IR, compared by address.
pub struct Shared<T: 'static>(pub &'static T);

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<T> {}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&self.0, f)
    }
}
