//! Completes the word at the cursor. The caller checks [`Completion::source`] in its own way, as an entry
//! or as a file of a package, and hands over the checker.

use std::ops::Range;

use crate::check::{Candidate, Checker, PLACEHOLDER};
use crate::syntax::mend::mend;
use crate::syntax::partial;

pub struct Completion<'a> {
    /// The part of the word that is before the cursor. It may be empty.
    pub word: &'a str,
    /// The text with a placeholder for the word, and mended so that it parses.
    pub source: String,
}

impl<'a> Completion<'a> {
    /// Nothing is completed within a literal or a comment.
    pub fn at(text: &'a str, cursor: usize) -> Option<Completion<'a>> {
        let start = partial::last_word(&text[..cursor])?;
        let end = word_around(text, cursor).end;
        let marked = format!("{}{PLACEHOLDER}{}", &text[..start], &text[end..]);
        let source = mend(&marked, start + PLACEHOLDER.len()).text;
        Some(Completion { word: &text[start..cursor], source })
    }

    /// The names that `fit` the word, in order. Where a literal's fields do, they are the only ones.
    pub fn candidates(&self, checker: &mut Checker, fit: fn(&str, &str) -> bool) -> Vec<Candidate> {
        let mut candidates = checker.take_candidates();
        candidates.retain(|candidate| fit(candidate.name, self.word));
        if candidates.iter().any(|candidate| candidate.is_key) {
            candidates.retain(|candidate| candidate.is_key);
        }
        candidates.sort_by_key(|candidate| candidate.name);
        candidates.dedup_by_key(|candidate| candidate.name);
        candidates
    }
}

/// The letters and digits on both sides of `cursor`.
pub fn word_around(text: &str, cursor: usize) -> Range<usize> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let start = text[..cursor].trim_end_matches(is_in_word).len();
    start..text.len() - text[cursor..].trim_start_matches(is_in_word).len()
}
