//! Searches bytes with `regex-automata`, which is slow to build and fast to run.

use regex_automata::meta::Regex;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::Hir;
use smallvec::{SmallVec, smallvec};

const LARGEST_AUTOMATON: usize = 128 << 20;

pub struct Automata {
    first: Regex,
    /// Finds the longest match from a given start.
    longest: Option<Regex>,
}

impl Automata {
    /// Fails if an automaton is too large.
    pub fn new(hir: &Hir, longest: bool) -> Option<Automata> {
        let build = |kind| {
            // A full DFA takes longer to build than most programs spend matching.
            let config = Regex::config().match_kind(kind).utf8_empty(false).dfa(false);
            let config = config.nfa_size_limit(Some(LARGEST_AUTOMATON));
            Regex::builder().configure(config).build_from_hir(hir).ok()
        };
        Some(Automata {
            first: build(MatchKind::LeftmostFirst)?,
            longest: if longest { Some(build(MatchKind::All)?) } else { None },
        })
    }

    #[inline]
    pub fn is_match(&self, text: &[u8]) -> bool {
        self.first.is_match(text)
    }

    /// Says whether there is a match at or after `from`, and fills `bounds` from the leftmost.
    #[inline(always)]
    pub fn search(&self, text: &[u8], from: usize, bounds: &mut [i64]) -> bool {
        let mut input = Input::new(text).range(from..);
        let mut regex = &self.first;
        if let Some(longest) = &self.longest {
            let Some(found) = regex.search(&input) else { return false };
            input = input.range(found.start()..).anchored(Anchored::Yes);
            regex = longest;
        }

        if let [start, end] = bounds {
            let Some(found) = regex.search(&input) else { return false };
            *start = found.start() as i64;
            *end = found.end() as i64;
            return true;
        }

        let mut slots: SmallVec<[Option<NonMaxUsize>; 16]> = smallvec![None; bounds.len()];
        let is_found = regex.search_slots(&input, &mut slots).is_some();
        for (bound, slot) in bounds.iter_mut().zip(&slots) {
            *bound = slot.map_or(-1, |at| at.get() as i64);
        }
        is_found
    }
}
