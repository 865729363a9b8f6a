//! Surrogates, which no text holds but a `RuneReader` may yield: JavaScript engines search UTF-16 that way.
//!
//! A `char` cannot be one. To most expressions they are all like U+FFFD. For any other, streams get a
//! program of their own, in which a block of unassigned characters stands in for them.

use std::ops::Range;

use unicode_sets::hir::ClassUnicode;

use super::classes::span;
use super::program::{Instruction, Program};
use gol_runtime::text::utf8;

pub const SURROGATES: Range<u32> = 0xd800..0xe000;
const COUNT: u32 = SURROGATES.end - SURROGATES.start;
/// The planes in which Unicode has assigned nothing.
const UNASSIGNED: Range<u32> = 0x4_0000..0xe_0000;

/// The start of the block. Its own characters move to the block after it, which the expression treats alike.
#[derive(Clone, Copy)]
pub struct StandIns(u32);

impl StandIns {
    /// Finds two neighbouring blocks in which none of the program's ranges starts or ends.
    pub fn unnoticed_by(program: &Program) -> Option<StandIns> {
        let chars = program.instructions().iter().filter_map(|instruction| match *instruction {
            Instruction::Char(c, _) => Some(c),
            _ => None,
        });
        let ranges = program.classes.iter().flat_map(|class| class.iter());
        let ends = ranges.flat_map(|range| [range.start(), range.end()]);
        let mut noticed: Vec<u32> = chars.chain(ends).map(|c| u32::from(c) / (2 * COUNT)).collect();
        noticed.sort_unstable();

        let mut starts = UNASSIGNED.step_by(2 * COUNT as usize);
        starts.find(|start| noticed.binary_search(&(start / (2 * COUNT))).is_err()).map(StandIns)
    }

    /// Leaves in the class the stand-ins of these surrogates, and no others.
    pub fn mark(self, class: &mut ClassUnicode, surrogates: Range<u32>) {
        class.difference(&span(self.0, self.0 + COUNT - 1));
        if !surrogates.is_empty() {
            class.union(&span(self.of(surrogates.start), self.of(surrogates.end - 1)));
        }
    }

    /// What the program is to be given for a rune.
    pub fn translate(self, rune: u32) -> char {
        utf8::scalar(match rune {
            _ if SURROGATES.contains(&rune) => self.of(rune),
            _ if (self.0..self.0 + COUNT).contains(&rune) => rune + COUNT,
            _ => rune,
        })
    }

    fn of(self, surrogate: u32) -> u32 {
        self.0 + (surrogate - SURROGATES.start)
    }
}
