//! Sets of registers and frame words.

use gol_runtime::arch::decode::{Instruction, REGISTERS};
use gol_runtime::stack::{FrameShape, Need, Place, Register};
use smallvec::{SmallVec, smallvec};

/// Numbers the places that matter: the registers, and then the words that some instruction reads, if
/// they are spills or an object's pointers. A large array that is read by index has none of them.
pub struct Places {
    /// Their offsets, in order.
    words: Vec<u32>,
}

/// Two bits for each place: whether its bits are needed, and whether it is needed as a pointer.
#[derive(Clone, PartialEq)]
pub struct Live(SmallVec<[u64; 4]>);

const BITS: u64 = 1;
const POINTER: u64 = 2;
const PLACES_IN_A_WORD: usize = 32;

impl Live {
    pub fn include(&mut self, other: &Live) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word |= other;
        }
    }

    fn get(&self, number: usize) -> Option<Need> {
        match self.0[number / PLACES_IN_A_WORD] >> shift(number) & (BITS | POINTER) {
            0 => None,
            BITS => Some(Need::Bits),
            _ => Some(Need::Pointer),
        }
    }
}

fn shift(number: usize) -> usize {
    2 * (number % PLACES_IN_A_WORD)
}

impl Places {
    pub fn new(shape: &FrameShape, instructions: &[Instruction]) -> Places {
        let mut words = Vec::new();
        for instruction in instructions {
            let copied = instruction.copy.map(|(_, from)| from);
            for place in instruction.reads.iter().map(|&(place, _)| place).chain(copied) {
                if let Place::Word(offset) = place {
                    words.push(offset);
                }
            }
        }
        words.sort_unstable();
        words.dedup();

        let is_in_object = |offset: u32| {
            let object = shape.object_at(offset as usize).map(|index| shape.objects[index]);
            object.is_some_and(|object| object.layout.is_pointer((offset - object.offset) as usize))
        };
        words.retain(|&offset| shape.spills.contains(&offset) || is_in_object(offset));
        Places { words }
    }

    pub fn none(&self) -> Live {
        Live(smallvec![0; (REGISTERS + self.words.len()).div_ceil(PLACES_IN_A_WORD)])
    }

    pub fn add(&self, live: &mut Live, place: Place, need: Need) {
        if let Some(number) = self.number(place) {
            let bit = if need == Need::Pointer { POINTER } else { BITS };
            live.0[number / PLACES_IN_A_WORD] |= bit << shift(number);
        }
    }

    /// Removes the place, and tells what was needed of it.
    pub fn take(&self, live: &mut Live, place: Place) -> Option<Need> {
        let number = self.number(place)?;
        let need = live.get(number);
        live.0[number / PLACES_IN_A_WORD] &= !((BITS | POINTER) << shift(number));
        need
    }

    /// The places of which just this is needed.
    pub fn list(&self, live: &Live, need: Need) -> Vec<Place> {
        let registers = (0..REGISTERS as u8).map(|number| Place::Register(Register(number)));
        let all = registers.chain(self.words.iter().copied().map(Place::Word)).enumerate();
        all.filter(|&(number, _)| live.get(number) == Some(need)).map(|(_, place)| place).collect()
    }

    fn number(&self, place: Place) -> Option<usize> {
        match place {
            Place::Register(register) => Some(register.index()),
            Place::Word(offset) => Some(REGISTERS + self.words.binary_search(&offset).ok()?),
        }
    }
}
