//! What [escape analysis](super::escape) finds of a pointer, and tells a function's callers.

use serde::{Deserialize, Serialize};

use crate::ir::LoopId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifetime {
    /// No longer than the pointer itself.
    #[default]
    Brief,
    /// As long as an iteration of the loop. Loop 0 is the call.
    Within(LoopId),
    /// As long as the caller needs the results.
    Returned,
    Forever,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    pub referent: Lifetime,
    /// Never shorter than `referent`.
    pub beyond: Lifetime,
}

/// What a function needs of its parameters and of its captures. By default it needs everything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Leaks {
    pub(super) params: Vec<Need>,
    pub(super) captures: Option<Vec<Need>>,
}

impl Lifetime {
    /// How far it reaches past the call.
    fn reach(self) -> u8 {
        match self {
            Lifetime::Brief | Lifetime::Within(_) => 0,
            Lifetime::Returned => 1,
            Lifetime::Forever => 2,
        }
    }
}

impl Need {
    pub const FOREVER: Need = Need::all(Lifetime::Forever);

    pub const fn all(lifetime: Lifetime) -> Need {
        Need { referent: lifetime, beyond: lifetime }
    }

    pub const fn beyond(lifetime: Lifetime) -> Need {
        Need { referent: Lifetime::Brief, beyond: lifetime }
    }

    /// A callee's need of a parameter, in the terms of a caller that needs the results so.
    pub fn in_caller(self, returned: Need) -> Need {
        // What is returned may also have been loaded back out of a slot, so `beyond` bounds the referent.
        let outside = |lifetime| match lifetime {
            Lifetime::Brief | Lifetime::Within(_) => Lifetime::Brief,
            Lifetime::Returned => returned.beyond,
            Lifetime::Forever => Lifetime::Forever,
        };
        Need { referent: outside(self.referent), beyond: outside(self.beyond) }
    }

    fn is_within(self, other: Need) -> bool {
        self.referent.reach() <= other.referent.reach()
            && self.beyond.reach() <= other.beyond.reach()
    }
}

impl Leaks {
    pub fn of_param(&self, index: usize) -> Need {
        self.params.get(index).copied().unwrap_or(Need::FOREVER)
    }

    pub fn of_capture(&self, index: usize) -> Need {
        let captures = self.captures.as_ref();
        captures.map_or(Need::FOREVER, |needs| needs.get(index).copied().unwrap_or_default())
    }

    /// Whether a caller that has counted on `assumed` is right about a function that has these.
    pub fn is_within(&self, assumed: &Leaks) -> bool {
        let params = |index| self.of_param(index).is_within(assumed.of_param(index));
        let captures = |index| self.of_capture(index).is_within(assumed.of_capture(index));
        // One past the last stands for all that are not listed.
        let listed = |leaks: &Leaks| leaks.captures.as_ref().map_or(0, Vec::len);
        (0..assumed.params.len()).all(params)
            && (0..=listed(self).max(listed(assumed))).all(captures)
    }
}
