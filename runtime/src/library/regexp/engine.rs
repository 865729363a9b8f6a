//! Matches as Go does.
//!
//! Go reads each invalid byte as U+FFFD. Where that matters, the search runs on a copy of the text
//! with [`INVALID_BYTE`] for each, so offsets are unchanged, by a second automaton that knows it.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex_syntax::hir::{HirKind, Look};
use smallvec::{SmallVec, smallvec};

use super::INVALID_BYTE;
use super::automata::Automata;
use super::parse::{Error, parse};
use crate::library::utf8;

pub struct Engine {
    pattern: String,
    posix: bool,
    pub names: Vec<String>,
    matches_invalid: bool,
    matches_empty: bool,
    automata: Automata,
    for_invalid: OnceLock<Option<Automata>>,
}

/// The start and end of each group, or -1 twice.
type Bounds = SmallVec<[i64; 16]>;

impl Engine {
    pub fn new(pattern: &str, posix: bool, longest: bool) -> Result<Engine, Error<'_>> {
        let parsed = parse(pattern, posix, false)?;
        Ok(Engine {
            pattern: pattern.into(),
            posix,
            names: parsed.names,
            matches_invalid: parsed.matches_invalid,
            matches_empty: parsed.hir.properties().minimum_len().is_none_or(|len| len == 0),
            automata: Automata::new(parsed.hir, longest)
                .ok_or(Error("expression too large", pattern))?,
            for_invalid: OnceLock::new(),
        })
    }

    pub fn memory_usage(&self) -> usize {
        // The rest is a guess at the expression, the second tier and its caches.
        self.automata.memory_usage() + (8 << 10)
    }

    fn prepare<'t>(&self, text: &'t [u8]) -> (&Automata, Cow<'t, [u8]>) {
        if !self.matches_invalid || text.is_ascii() || str::from_utf8(text).is_ok() {
            return (&self.automata, text.into());
        }
        let automata = self.for_invalid.get_or_init(|| {
            let hir = parse(&self.pattern, self.posix, true).ok()?.hir;
            Automata::new(hir, self.automata.longest)
        });
        let marked = text.utf8_chunks().flat_map(|chunk| {
            chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| INVALID_BYTE))
        });
        (automata.as_ref().unwrap_or(&self.automata), marked.collect())
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        if self.matches_empty {
            return self.each_match(text, 1, false, |_| Err(())).is_err();
        }
        let (automata, text) = self.prepare(text);
        automata.is_match(&text)
    }

    /// Visits at most `limit` matches. An empty one just after another does not count.
    pub fn each_match<E>(
        &self,
        text: &[u8],
        mut limit: usize,
        groups: bool,
        mut visit: impl FnMut(&[i64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (automata, text) = self.prepare(text);
        let mut slots: SmallVec<[_; 16]> =
            smallvec![None; if groups { 2 * self.names.len() } else { 2 }];
        let (mut from, mut last_end) = (0, None);
        while limit > 0 && from <= text.len() && automata.search(&text, from, &mut slots) {
            let bounds: Bounds =
                slots.iter().map(|slot| slot.map_or(-1, |at| at.get() as i64)).collect();
            let (start, end) = (bounds[0] as usize, bounds[1] as usize);
            from = end + usize::from(start == end);
            if start < end || last_end != Some(end) && !splits_character(&text, end) {
                visit(&bounds)?;
                (limit, last_end) = (limit - 1, Some(end));
            }
            slots.fill(None);
        }
        Ok(())
    }

    /// The text that every match starts with, and whether it is the whole of each.
    pub fn literal_prefix(&self) -> (Vec<u8>, bool) {
        let (mut prefix, mut pending) = (Vec::new(), vec![&self.automata.hir]);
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
