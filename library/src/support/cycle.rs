//! Notices that a walk over a value goes round in a circle.

use super::view::{Content, View};
use gol_runtime::types::Type;

/// A method may break a circle by changing the value. As in Go, it has this many levels to do so.
const UNCHECKED_DEPTH: u32 = 1000;

/// Brent's method: the walk leaves a mark at depths that double, and looks for it further down.
#[derive(Clone, Copy, Default)]
pub struct Cycles {
    mark: Option<(&'static Type, Option<usize>, usize)>,
    /// A walk that is deeper than this came through the mark, since it would have replaced any other.
    depth: u32,
}

impl Cycles {
    /// Whether a map, pointer or slice is one that led here. `depth` counts those that did.
    #[inline]
    pub fn repeats(&mut self, reference: View, depth: u32) -> bool {
        depth >= UNCHECKED_DEPTH && self.compare(reference, depth)
    }

    #[cold]
    fn compare(&mut self, reference: View, depth: u32) -> bool {
        let len = match reference.content() {
            Content::List(Some(list)) => list.len(),
            _ => 0,
        };
        let identity = Some((reference.ty, reference.pointer(), len));
        let is_repeated = depth > self.depth && identity == self.mark;

        if depth.is_multiple_of(UNCHECKED_DEPTH) && (depth / UNCHECKED_DEPTH).is_power_of_two() {
            *self = Cycles { mark: identity, depth };
        }
        is_repeated
    }
}
