//! Where in the program an event happened. Recording copies return addresses; names and lines are
//! looked up only for the events that someone reads.

use crate::program::{Author, Frame};
use crate::scheduler::Goroutine;
use crate::{Program, traceback};

/// Enough to get from the depths of the library to its caller.
const DEPTH: usize = 20;

/// Instructions of the newest calls, as offsets in the program's code plus one. Zeros fill the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place([u32; DEPTH]);

impl Place {
    /// Where a goroutine that is in the runtime will go on.
    pub(crate) fn of(g: &Goroutine) -> Place {
        Place::new(g.program(), traceback::return_addresses(g))
    }

    pub(crate) fn new(
        program: &dyn Program,
        return_addresses: impl IntoIterator<Item = usize>,
    ) -> Place {
        let base = program.code().start;
        let mut place = Place::default();
        for (offset, pc) in place.0.iter_mut().zip(return_addresses) {
            *offset = pc.wrapping_sub(base) as u32;
        }
        place
    }

    /// The calls, newest first.
    pub fn frames(self, program: &dyn Program) -> impl Iterator<Item = Frame> {
        let offsets = self.0.into_iter().take_while(|&offset| offset != 0);
        offsets.flat_map(|offset| program.frames(program.code().start + offset as usize - 1))
    }

    /// The newest call in the user's code, or else in a dependency, or else the oldest in the library.
    pub fn frame(self, program: &dyn Program) -> Option<Frame> {
        self.frames(program).filter(|frame| !frame.wrapper).reduce(|newer, older| {
            let is_better = older.author < newer.author || newer.author == Author::Library;
            if is_better { older } else { newer }
        })
    }
}
