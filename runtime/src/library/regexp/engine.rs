//! Matches as Go does, on `regex-automata`.
//!
//! Go reads each invalid byte as U+FFFD. Where that matters, the search runs on a copy of the text
//! with [`INVALID_BYTE`] for each, so offsets are unchanged, by a second automaton that knows it.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind, Look};
use smallvec::{SmallVec, smallvec};

use super::INVALID_BYTE;
use super::parse::{Error, parse};
use crate::library::utf8;

const LARGEST_AUTOMATON: usize = 128 << 20;

pub struct Engine {
    pattern: String,
    posix: bool,
    pub names: Vec<String>,
    matches_invalid: bool,
    matches_empty: bool,
    automata: Automata,
    for_invalid: OnceLock<Option<Automata>>,
}

struct Automata {
    /// Finds the leftmost match, preferring earlier alternatives.
    first: Regex,
    /// Finds the longest match from a given start, if that is wanted.
    longest: Option<Regex>,
}

/// The start and end of each group, or -1 twice.
type Bounds = SmallVec<[i64; 16]>;

impl Automata {
    fn new(hir: &Hir, longest: bool) -> Option<Automata> {
        let build = |kind| {
            // A full DFA takes longer to build than most programs spend matching.
            let config = Regex::config().match_kind(kind).utf8_empty(false).dfa(false);
            let config = config.nfa_size_limit(Some(LARGEST_AUTOMATON));
            Regex::builder().configure(config).build_from_hir(hir).ok()
        };
        let longest = if longest { Some(build(MatchKind::All)?) } else { None };
        Some(Automata { first: build(MatchKind::LeftmostFirst)?, longest })
    }

    fn search(&self, text: &[u8], from: usize, slots: &mut [Option<NonMaxUsize>]) -> Option<()> {
        let input = Input::new(text).range(from..);
        match &self.longest {
            None => self.first.search_slots(&input, slots),
            Some(longest) => {
                let start = self.first.search(&input)?.start();
                longest.search_slots(&input.range(start..).anchored(Anchored::Yes), slots)
            }
        }
        .map(drop)
    }
}

impl Engine {
    pub fn new(pattern: &str, posix: bool, longest: bool) -> Result<Engine, Error<'_>> {
        let parsed = parse(pattern, posix, false)?;
        Ok(Engine {
            pattern: pattern.into(),
            posix,
            names: parsed.names,
            matches_invalid: parsed.matches_invalid,
            matches_empty: parsed.hir.properties().minimum_len().is_none_or(|len| len == 0),
            automata: Automata::new(&parsed.hir, longest)
                .ok_or(Error("expression too large", pattern))?,
            for_invalid: OnceLock::new(),
        })
    }

    pub fn memory_usage(&self) -> usize {
        // The caches that searches fill are most of it.
        self.automata.first.memory_usage() + (16 << 10)
    }

    fn prepare<'t>(&self, text: &'t [u8]) -> (&Automata, Cow<'t, [u8]>) {
        if !self.matches_invalid || text.is_ascii() || str::from_utf8(text).is_ok() {
            return (&self.automata, text.into());
        }
        let automata = self.for_invalid.get_or_init(|| {
            let hir = parse(&self.pattern, self.posix, true).ok()?.hir;
            Automata::new(&hir, self.automata.longest.is_some())
        });
        let marked = text.utf8_chunks().flat_map(|chunk| {
            chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| INVALID_BYTE))
        });
        (automata.as_ref().unwrap_or(&self.automata), marked.collect())
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        if self.matches_empty {
            let mut found = false;
            self.each_match(text, 1, false, |_| found = true);
            return found;
        }
        let (automata, text) = self.prepare(text);
        automata.first.is_match(&*text)
    }

    /// Visits at most `limit` matches. An empty one just after another does not count.
    pub fn each_match(
        &self,
        text: &[u8],
        mut limit: usize,
        groups: bool,
        mut visit: impl FnMut(&[i64]),
    ) {
        let (automata, text) = self.prepare(text);
        let mut slots: SmallVec<[_; 16]> =
            smallvec![None; if groups { 2 * self.names.len() } else { 2 }];
        let (mut from, mut last_end) = (0, None);
        while limit > 0 && from <= text.len() && automata.search(&text, from, &mut slots).is_some()
        {
            let bounds: Bounds =
                slots.iter().map(|slot| slot.map_or(-1, |at| at.get() as i64)).collect();
            let (start, end) = (bounds[0] as usize, bounds[1] as usize);
            from = end + usize::from(start == end);
            if start < end || last_end != Some(end) && !splits_character(&text, end) {
                visit(&bounds);
                (limit, last_end) = (limit - 1, Some(end));
            }
            slots.fill(None);
        }
    }

    /// The text that every match starts with, and whether it is the whole of each.
    pub fn literal_prefix(&self) -> (Vec<u8>, bool) {
        let Ok(parsed) = parse(&self.pattern, self.posix, false) else {
            return (Vec::new(), false);
        };
        let (mut prefix, mut pending) = (Vec::new(), vec![&parsed.hir]);
        let mut anchored = false;
        while let Some(hir) = pending.pop() {
            match hir.kind() {
                HirKind::Empty => {}
                HirKind::Literal(literal) => prefix.extend_from_slice(&literal.0),
                HirKind::Capture(capture) => pending.push(&capture.sub),
                HirKind::Concat(parts) => pending.extend(parts.iter().rev()),
                HirKind::Look(Look::Start) if prefix.is_empty() => anchored = true,
                HirKind::Look(Look::End) if anchored && pending.is_empty() => {
                    return (prefix, true);
                }
                HirKind::Repetition(repetition) if repetition.min > 0 => {
                    if let HirKind::Literal(literal) = repetition.sub.kind() {
                        prefix.extend(literal.0.repeat(repetition.min as usize));
                        if repetition.max == Some(repetition.min) {
                            continue;
                        }
                    }
                    return (prefix, false);
                }
                _ => return (prefix, false),
            }
        }
        (prefix, !anchored)
    }
}

fn splits_character(text: &[u8], at: usize) -> bool {
    (1..=at.min(3)).any(|back| utf8::first(&text[at - back..]).is_some_and(|(_, size)| size > back))
}
