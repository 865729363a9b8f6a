//! Matches as Go does, in two tiers. Both take linear time, and find the same matches.
//!
//! An expression starts as a [`Program`], which is small and quick to make. Once running that has cost
//! about as much as building [`Automata`] would, they are built and take over.
//!
//! Go reads each invalid byte as U+FFFD. Where that matters, the second tier searches a copy of the
//! text with [`INVALID_BYTE`] for each, so offsets are unchanged, by other automata that know it.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicIsize, Ordering};

use smallvec::{SmallVec, smallvec};

use super::INVALID_BYTE;
use super::automata::Automata;
use super::parse::{Error, Subject, parse};
use super::pike::Search;
use super::program::Program;
use super::surrogates::StandIns;
use gol_runtime::text::utf8;

// Costs, in steps of a program.
const COST_OF_BUILDING: usize = 2048;
const COST_OF_A_STATE: usize = 32;
const COST_OF_A_SEARCH: usize = 32;

pub struct Engine {
    pattern: String,
    posix: bool,
    /// Whether the longest of the leftmost matches is wanted, and not that of the earliest alternative.
    longest: bool,
    pub names: Vec<String>,
    matches_invalid: bool,
    matches_empty: bool,
    pub program: Program,
    /// The steps that the first tier has left. Only an estimate, so any ordering will do.
    first_tier_budget: AtomicIsize,
    /// These hold `None` if they would be too large.
    automata: OnceLock<Option<Automata>>,
    for_invalid: OnceLock<Option<Automata>>,
    minds_surrogates: bool,
    for_surrogates: OnceLock<Option<Box<(Program, StandIns)>>>,
}

/// How one text is being searched.
enum Tier<'a> {
    /// It gives way to the automata when the first tier's budget is spent.
    Program(Box<Search>),
    Automata(&'a Automata, Cow<'a, [u8]>),
    /// There are no automata to give way to.
    OnlyProgram(Box<Search>),
}

impl Engine {
    pub fn new(pattern: &str, posix: bool, longest: bool) -> Result<Engine, Error<'_>> {
        let parsed = parse(pattern, posix, Subject::Text)?;
        let program = Program::new(&parsed.hir).ok_or(Error("expression too large", pattern))?;
        let first_tier_budget = COST_OF_BUILDING + COST_OF_A_STATE * program.size_in_states();
        Ok(Engine {
            pattern: pattern.into(),
            posix,
            longest,
            names: parsed.names,
            matches_invalid: parsed.matches_invalid,
            matches_empty: parsed.hir.properties().minimum_len().is_none_or(|len| len == 0),
            program,
            first_tier_budget: AtomicIsize::new(first_tier_budget as isize),
            automata: OnceLock::new(),
            for_invalid: OnceLock::new(),
            minds_surrogates: parsed.minds_surrogates,
            for_surrogates: OnceLock::new(),
        })
    }

    pub fn memory_usage(&self) -> usize {
        // The rest is a guess at the second tier and its caches.
        self.program.memory_usage() + (8 << 10)
    }

    /// A search for this many bounds of a match and its groups.
    #[inline(never)]
    fn new_search(&self, width: usize) -> Box<Search> {
        Search::new(&self.program, self.longest, width).into()
    }

    /// A search that is given its text by [`Engine::feed`].
    pub fn new_stream(&self, width: usize) -> Search {
        let program = self.for_surrogates().map_or(&self.program, |(program, _)| program);
        Search::new(program, self.longest, width)
    }

    /// [`Search::take`] for any rune.
    pub fn feed(&self, stream: &mut Search, rune: Option<u32>, size: i64) -> bool {
        match self.for_surrogates() {
            Some((program, stand_ins)) => {
                stream.take(program, rune.map(|rune| stand_ins.translate(rune)), size)
            }
            None => stream.take(&self.program, rune.map(utf8::scalar), size),
        }
    }

    fn for_surrogates(&self) -> Option<&(Program, StandIns)> {
        let build = || {
            let stand_ins = StandIns::unnoticed_by(&self.program)?;
            let parsed = parse(&self.pattern, self.posix, Subject::Runes(stand_ins)).ok()?;
            Some(Box::new((Program::new(&parsed.hir)?, stand_ins)))
        };
        self.minds_surrogates.then(|| self.for_surrogates.get_or_init(build).as_deref())?
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        if self.matches_empty {
            return self.each_match(text, 1, false, |_| Err(())).is_err();
        }
        match self.tier(text, 0) {
            Tier::Automata(automata, text) => automata.is_match(&text),
            mut tier => self.search(&mut tier, text, 0, &mut []),
        }
    }

    /// Visits at most `limit` matches, each as the start and end of every group, or -1 twice. An empty
    /// match just after another does not count.
    pub fn each_match<E>(
        &self,
        text: &[u8],
        mut limit: usize,
        groups: bool,
        mut visit: impl FnMut(&[i64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let width = if groups { 2 * self.names.len() } else { 2 };
        let mut bounds: SmallVec<[i64; 16]> = smallvec![0; width];
        let bounds = &mut bounds[..];

        let mut tier = self.tier(text, width);
        let mut from = 0;
        let mut last_end = None;
        while limit > 0 && from <= text.len() && self.search(&mut tier, text, from, bounds) {
            let end = bounds[1] as usize;
            let is_empty = bounds[0] == bounds[1];
            from = end;
            if is_empty {
                from += utf8::first(&text[end..]).map_or(1, |(_, size)| size);
            }
            if !is_empty || last_end != Some(end) && !splits_character(text, end) {
                visit(bounds)?;
                limit -= 1;
                last_end = Some(end);
            }
        }
        Ok(())
    }

    /// Says whether there is a match at or after `from`, and fills `bounds` from the leftmost.
    #[inline(always)]
    fn search<'a>(
        &'a self,
        tier: &mut Tier<'a>,
        text: &'a [u8],
        from: usize,
        bounds: &mut [i64],
    ) -> bool {
        if let Tier::Program(search) = tier
            && !self.run_within_budget(search, text, from)
        {
            *tier = self.second_tier(text, bounds.len());
        }

        let search = match tier {
            Tier::Automata(automata, text) => return automata.search(text, from, bounds),
            Tier::Program(search) => search,
            Tier::OnlyProgram(search) => {
                search.run(&self.program, text, from, usize::MAX);
                search
            }
        };
        let Some(found) = &search.found else { return false };
        bounds.copy_from_slice(found);
        true
    }

    /// Says whether the search ended before the first tier's budget did.
    #[inline(never)]
    fn run_within_budget(&self, search: &mut Search, text: &[u8], from: usize) -> bool {
        let Ok(left) = self.first_tier_budget.load(Ordering::Relaxed).try_into() else {
            return false;
        };
        let has_ended = search.run(&self.program, text, from, left);
        self.first_tier_budget
            .fetch_sub((search.steps + COST_OF_A_SEARCH) as isize, Ordering::Relaxed);
        has_ended
    }

    #[inline(always)]
    fn tier<'a>(&'a self, text: &'a [u8], width: usize) -> Tier<'a> {
        if self.first_tier_budget.load(Ordering::Relaxed) < 0 {
            return self.second_tier(text, width);
        }
        Tier::Program(self.new_search(width))
    }

    #[inline(always)]
    fn second_tier<'a>(&'a self, text: &'a [u8], width: usize) -> Tier<'a> {
        let has_invalid = self.matches_invalid && !text.is_ascii() && str::from_utf8(text).is_err();
        let automata = if has_invalid { &self.for_invalid } else { &self.automata };
        let automata = automata.get_or_init(|| {
            let subject = if has_invalid { Subject::InvalidText } else { Subject::Text };
            Automata::new(&parse(&self.pattern, self.posix, subject).ok()?.hir, self.longest)
        });
        match automata {
            Some(automata) if has_invalid => Tier::Automata(automata, mark_invalid(text).into()),
            Some(automata) => Tier::Automata(automata, text.into()),
            None => Tier::OnlyProgram(self.new_search(width)),
        }
    }
}

#[cold]
fn mark_invalid(text: &[u8]) -> Vec<u8> {
    let marked = text.utf8_chunks().flat_map(|chunk| {
        chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| INVALID_BYTE))
    });
    marked.collect()
}

fn splits_character(text: &[u8], at: usize) -> bool {
    (1..=at.min(3)).any(|back| utf8::first(&text[at - back..]).is_some_and(|(_, size)| size > back))
}
