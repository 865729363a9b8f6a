//! Package `path`. The glob crates differ from Go in syntax and on text that is not UTF-8.

use std::ops::RangeInclusive;

use crate::support::scratch::{Scratch, afford, out_of_memory};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8;
use gol_runtime::value::{BorrowedSlice, Str};

/// It shares the path's bytes if cleaning only shortens it.
fn cleaned(g: &Goroutine, path: Str) -> Str {
    let clean = clean(&path);
    if path.starts_with(&clean) { path.part(&path[..clean.len()]) } else { g.new_string(&clean) }
}

fn clean(path: &[u8]) -> Scratch {
    let mut out = Scratch::take();
    let rooted = path.starts_with(b"/");
    if rooted {
        out.push(b'/');
    }
    // What comes before `fixed` is the root or a run of "..", which no ".." removes.
    let mut fixed = out.len();
    for element in path.split(|&byte| byte == b'/') {
        match element {
            b"" | b"." => {}
            b".." if out.len() > fixed || rooted => {
                let parent = memchr::memrchr(b'/', &out).unwrap_or(0);
                out.truncate(parent.max(fixed));
            }
            _ => {
                if out.len() > usize::from(rooted) {
                    out.push(b'/');
                }
                out.extend(element);
                if element == b".." {
                    fixed = out.len();
                }
            }
        }
    }

    if out.is_empty() {
        out.push(b'.');
    }
    out
}

/// Cuts a path after its last slash.
pub(super) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

enum Term {
    Star,
    Any,
    Byte(u8),
    Class { negated: bool, ranges: Vec<RangeInclusive<u32>> },
}

fn take_rune(text: &mut &[u8]) -> Option<(u32, usize)> {
    let (rune, width) = utf8::first(text)?;
    *text = &text[width..];
    Some((rune as u32, width))
}

fn skip(text: &mut &[u8], byte: u8) -> bool {
    let Some(rest) = text.strip_prefix(&[byte]) else { return false };
    *text = rest;
    true
}

fn parse_pattern(mut pattern: &[u8]) -> Option<Vec<Term>> {
    let mut terms = Vec::with_capacity(pattern.len());
    while let Some(&byte) = pattern.split_off_first() {
        terms.push(match byte {
            b'*' => Term::Star,
            b'?' => Term::Any,
            b'\\' => Term::Byte(*pattern.split_off_first()?),
            b'[' => parse_class(&mut pattern)?,
            _ => Term::Byte(byte),
        });
    }
    Some(terms)
}

fn parse_class(pattern: &mut &[u8]) -> Option<Term> {
    let bound = |pattern: &mut &[u8]| {
        if !skip(pattern, b'\\') && matches!(pattern.first()?, b'-' | b']') {
            return None;
        }
        take_rune(pattern).filter(|&rune| rune != (0xFFFD, 1)).map(|(rune, _)| rune)
    };

    let negated = skip(pattern, b'^');
    let mut ranges = Vec::new();
    while ranges.is_empty() || !skip(pattern, b']') {
        let low = bound(pattern)?;
        let high = if skip(pattern, b'-') { bound(pattern)? } else { low };
        ranges.push(low..=high);
    }
    Some(Term::Class { negated, ranges })
}

/// What is left of `name` after `terms`, none of them a star, have matched its start.
fn match_start<'a>(terms: &[Term], mut name: &'a [u8]) -> Option<&'a [u8]> {
    for term in terms {
        let fits = match term {
            Term::Byte(byte) => skip(&mut name, *byte),
            Term::Star | Term::Any => take_rune(&mut name)?.0 != u32::from(b'/'),
            Term::Class { negated, ranges } => {
                let (rune, _) = take_rune(&mut name)?;
                ranges.iter().any(|range| range.contains(&rune)) != *negated
            }
        };
        if !fits {
            return None;
        }
    }
    Some(name)
}

/// Each star takes as little as it can, so there is no backtracking.
fn match_all(terms: &[Term], name: &[u8]) -> Option<()> {
    let mut runs = terms.split(|term| matches!(term, Term::Star)).peekable();
    let mut rest = match_start(runs.next()?, name)?;
    while let Some(run) = runs.next() {
        let is_last = runs.peek().is_none();
        let reach = memchr::memchr(b'/', rest).unwrap_or(rest.len());
        rest = (0..=reach)
            .filter_map(|taken| match_start(run, &rest[taken..]))
            .find(|after| !is_last || after.is_empty())?;
    }
    rest.is_empty().then_some(())
}

/// `path.Match`; nothing if the pattern is malformed.
pub fn matches_pattern(pattern: &[u8], name: &[u8]) -> Option<bool> {
    Some(match_all(&parse_pattern(pattern)?, name).is_some())
}

gol_runtime::natives! {
    [bounded]
    fn Clean(g: &Goroutine, path: Str) -> Str {
        cleaned(g, path)
    }

    [bounded]
    fn Join(elements: BorrowedSlice<Str>) -> Result<Scratch, Panic> {
        let mut joined = Vec::new();
        let len = elements.iter().map(|element| element.len() + 1).sum();
        afford(len)?;
        joined.try_reserve(len).map_err(|_| out_of_memory())?;
        for element in elements.iter().filter(|element| !element.is_empty()) {
            joined.extend_from_slice(element);
            joined.push(b'/');
        }
        Ok(if joined.is_empty() { Scratch::take() } else { clean(&joined) })
    }

    [bounded]
    fn Split(path: Str) -> (Str, Str) {
        let (directory, file) = split(&path);
        (path.part(directory), path.part(file))
    }

    [bounded]
    fn Base(g: &Goroutine, path: Str) -> Str {
        match path.rsplit(|&byte| byte == b'/').find(|element| !element.is_empty()) {
            Some(last) => path.part(last),
            None => g.new_string(if path.is_empty() { b"." } else { b"/" }),
        }
    }

    [bounded]
    fn Dir(g: &Goroutine, path: Str) -> Str {
        cleaned(g, path.part(split(&path).0))
    }

    [bounded]
    fn Ext(path: Str) -> Str {
        let file = split(&path).1;
        memchr::memrchr(b'.', file).map_or(Str::EMPTY, |dot| path.part(&file[dot..]))
    }

    [long(pattern.len().saturating_mul(name.len()))]
    fn matches(pattern: &[u8], name: &[u8]) -> (bool, bool) {
        match matches_pattern(pattern, name) {
            Some(matched) => (matched, true),
            None => (false, false),
        }
    }
}
