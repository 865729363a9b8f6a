//! Searches bytes for an expression, in two tiers.
//!
//! Building the whole of `regex-automata`'s engine takes as long as backtracking over a few kilobytes,
//! and many expressions never see that much text. So each starts with only a bounded backtracker. Both
//! tiers take linear time, and find the same matches.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::backtrack::BoundedBacktracker;
use regex_automata::nfa::thompson::{Compiler, NFA};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::Hir;

const LARGEST_AUTOMATON: usize = 128 << 20;
/// How many bytes are searched before the second tier is built, and how many more each search counts as.
const PATIENCE: usize = 2048;
const SEARCH_COST: usize = 16;

/// Where each group starts and ends.
pub type Slots = [Option<NonMaxUsize>];

pub struct Automata {
    pub hir: Hir,
    /// Whether the longest of the leftmost matches is wanted, and not that of the earliest alternative.
    pub longest: bool,
    backtracker: BoundedBacktracker,
    /// Only an estimate, so any ordering will do.
    searched: AtomicUsize,
    tuned: OnceLock<Tuned>,
}

struct Tuned {
    first: Regex,
    /// Finds the longest match from a given start.
    longest: Option<Regex>,
}

impl Automata {
    /// Fails if the automaton is too large.
    pub fn new(hir: Hir, longest: bool) -> Option<Automata> {
        let backtracker = BoundedBacktracker::new_from_nfa(compile(&hir)?).ok()?;
        Some(Automata { hir, longest, backtracker, searched: 0.into(), tuned: OnceLock::new() })
    }

    pub fn memory_usage(&self) -> usize {
        self.backtracker.get_nfa().memory_usage()
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.backtrack(text, 0, &mut []).unwrap_or_else(|| self.tuned().first.is_match(text))
    }

    /// Fills `slots` from the leftmost match at or after `from`, if there is one.
    pub fn search(&self, text: &[u8], from: usize, slots: &mut Slots) -> bool {
        let input = Input::new(text).range(from..);
        self.backtrack(text, from, slots).unwrap_or_else(|| match self.tuned() {
            Tuned { first, longest: None } => first.search_slots(&input, slots).is_some(),
            Tuned { first, longest: Some(longest) } => first.search(&input).is_some_and(|found| {
                let input = input.range(found.start()..).anchored(Anchored::Yes);
                longest.search_slots(&input, slots).is_some()
            }),
        })
    }

    /// Whether there is a match, unless that is for the second tier to say.
    #[inline]
    fn backtrack(&self, text: &[u8], from: usize, slots: &mut Slots) -> Option<bool> {
        let cost = text.len() - from + SEARCH_COST;
        if self.longest
            || self.tuned.get().is_some()
            || self.searched.fetch_add(cost, Ordering::Relaxed) + cost > PATIENCE
        {
            return None;
        }
        let (cache, input) = (&mut self.backtracker.create_cache(), Input::new(text).range(from..));
        Some(self.backtracker.try_search_slots(cache, &input, slots).ok()?.is_some())
    }

    fn tuned(&self) -> &Tuned {
        let build = |kind| {
            // A full DFA takes longer to build than most programs spend matching.
            let config = Regex::config().match_kind(kind).utf8_empty(false).dfa(false);
            let built =
                Regex::builder().configure(config.nfa_size_limit(None)).build_from_hir(&self.hir);
            built.expect("the first tier has been built from it")
        };
        self.tuned.get_or_init(|| Tuned {
            first: build(MatchKind::LeftmostFirst),
            longest: self.longest.then(|| build(MatchKind::All)),
        })
    }
}

/// A compiler's tables take longer to make than a small automaton, so each thread keeps one.
fn compile(hir: &Hir) -> Option<NFA> {
    const KEPT_UP_TO: usize = 64 << 10;
    thread_local! {
        static SPARE: Cell<Option<Box<Compiler>>> = const { Cell::new(None) };
    }
    let mut compiler = SPARE.take().unwrap_or_else(|| Compiler::new().into());
    compiler.configure(NFA::config().utf8(false).nfa_size_limit(Some(LARGEST_AUTOMATON)));
    let nfa = compiler.build_from_hir(hir).ok()?;
    SPARE.set((nfa.memory_usage() <= KEPT_UP_TO).then_some(compiler));
    Some(nfa)
}
