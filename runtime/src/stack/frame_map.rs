//! What the compiler says of a frame that has stopped at a call.
//!
//! ```text
//!     low                                                                      high
//!     | objects, and the buffers of calls | spills | saved registers | FrameRecord |
//!     ^ offsets count from here                                      ^ `size` above
//! ```

use std::ops::Range;
use std::sync::Arc;

use crate::heap::Layout;

/// By the processor's own number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u8);

/// Where a function can keep a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Register),
    /// At this offset in the frame.
    Word(u32),
}

/// What the code to come wants of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// No more than some of its bits, or whether it is zero. The rest may be left from a pointer.
    Bits,
    /// It may follow it, or hand it on.
    Pointer,
}

/// What is the same at every call that a function makes.
pub struct FrameShape {
    pub size: u32,
    /// The variables and temporaries that can hold pointers, in order of offset.
    pub objects: Vec<FrameObject>,
    pub spills: Range<u32>,
    /// The caller's registers, and their offsets.
    pub saved: Vec<(Register, u32)>,
}

/// Its pointer words hold no leftovers at any time when a pointer to it is live.
#[derive(Clone, Copy)]
pub struct FrameObject {
    pub offset: u32,
    pub layout: Layout,
    /// Whether a `recover` may read it, and so it is live without a pointer to it.
    pub is_pinned: bool,
}

pub struct FrameMap {
    pub shape: Arc<FrameShape>,
    /// The places that are read as pointers after the call, before anything writes them.
    pub pointers: Vec<Place>,
    /// The places of which only bits are read.
    pub bits: Vec<Place>,
    /// Where the call's arguments are, until the callee has taken them.
    pub arguments: Vec<Place>,
    /// Whether the call is to a stub that preserves every register.
    pub preserves_all: bool,
}

impl Register {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl FrameShape {
    /// The index of the object that covers an offset.
    pub fn object_at(&self, offset: usize) -> Option<usize> {
        let after = self.objects.partition_point(|object| object.offset as usize <= offset);
        let index = after.checked_sub(1)?;
        let object = &self.objects[index];
        (offset < object.offset as usize + object.layout.size).then_some(index)
    }
}

impl FrameObject {
    pub fn pointer_offsets(&self) -> impl Iterator<Item = u32> {
        self.layout.pointer_offsets().map(|within| self.offset + within as u32)
    }
}
