//! What each word of a native's arguments and results holds, for the compiler to check.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// The Rust side does not say.
    Unknown,
    Pointer,
    /// The address of what is never in the heap, such as a type. To gol it is a pointer or a `uintptr`.
    Static,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// A list of words that a constant can build: four bits for each, from the lowest.
#[derive(Clone, Copy)]
pub struct Kinds {
    bits: u128,
    len: u8,
}

impl Kinds {
    pub const NONE: Kinds = Kinds::of(&[]);

    pub const fn of(words: &[Word]) -> Kinds {
        match words {
            [] => Kinds::unknown(0),
            [first, rest @ ..] => Kinds { bits: *first as u128, len: 1 }.then(Kinds::of(rest)),
        }
    }

    pub const fn unknown(len: usize) -> Kinds {
        Kinds { bits: 0, len: len as u8 }
    }

    pub const fn then(self, more: Kinds) -> Kinds {
        let len = self.len + more.len;
        assert!(more.bits == 0 || len <= 32, "a native has too many words");
        Kinds { bits: self.bits | more.bits.unbounded_shl(4 * self.len as u32), len }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Word> {
        use Word::*;
        const ALL: [Word; 9] = [Unknown, Pointer, Static, I8, I16, I32, I64, F32, F64];
        (0..u32::from(self.len))
            .map(move |index| ALL[self.bits.unbounded_shr(4 * index) as usize & 15])
    }
}

/// The [`Kinds`] of some [`Word`]s, by name.
#[macro_export]
macro_rules! kinds {
    ($($word:ident),*) => {
        $crate::bind::Kinds::of(&[$($crate::bind::Word::$word),*])
    };
}
