//! Runs a [`Program`] by Pike's method: all the ways through it advance together, a character at a time.
//!
//! It never looks back, so it serves a stream, and it knows the answer as soon as the text decides it.

use std::mem;

use regex_syntax::hir::Look;

use super::program::{Instruction, Label, Program};
use gol_runtime::text::utf8;

/// The search for one match.
#[derive(Default)]
pub struct Search {
    longest: bool,
    /// How many bounds are wanted. With none, any match ends the search, and copying them is skipped:
    /// `memcpy` of nothing to an unmapped address takes longer than a whole turn.
    width: usize,
    position: i64,
    previous: Option<char>,
    /// The threads that have taken `previous`, and those that take the character after it.
    waiting: Threads,
    advanced: Threads,
    /// The bounds of the thread in hand.
    bounds: Vec<i64>,
    pending: Vec<Task>,
    /// The turn in which each instruction last ran. Only the first thread to reach it goes on.
    visits: Vec<u64>,
    turn: u64,
    /// The start and end of each group of the best match so far, or -1 twice.
    pub found: Option<Vec<i64>>,
    /// How many instructions have run.
    pub steps: usize,
}

/// In order of preference.
#[derive(Default)]
struct Threads {
    labels: Vec<Label>,
    /// A row for each.
    bounds: Vec<i64>,
}

enum Task {
    Run(Label),
    /// Undoes a save, for the ways that parted before it.
    Restore(usize, i64),
}

impl Search {
    pub fn new(program: &Program, longest: bool, width: usize) -> Search {
        let visits = vec![0; program.instructions().len()];
        Search { longest, width, visits, bounds: vec![-1; width], ..Search::default() }
    }

    /// Looks for the leftmost match at or after `from`. Returns false if it gave up, after `most_steps`.
    pub fn run(&mut self, program: &Program, text: &[u8], from: usize, most_steps: usize) -> bool {
        self.position = from as i64;
        self.previous = utf8::last(&text[..from]).map(|(c, _)| c);
        self.found = None;
        self.steps = 0;
        self.waiting.clear();

        for (c, size) in utf8::runes(&text[from..]) {
            if !self.take(program, Some(c), size as i64) {
                return true;
            }
            if self.steps > most_steps {
                return false;
            }
        }
        self.take(program, None, 0);
        true
    }

    /// Takes the next character, or the end of the text. Says whether more text could change the result.
    pub fn take(&mut self, program: &Program, next: Option<char>, size: i64) -> bool {
        self.turn += 1;
        self.advanced.clear();
        self.advance_all(program, next);
        mem::swap(&mut self.waiting, &mut self.advanced);
        self.position += size;
        self.previous = next;

        match self.found {
            Some(_) if self.width == 0 => false,
            None if !program.anchored => next.is_some(),
            _ => !self.waiting.labels.is_empty(),
        }
    }

    fn advance_all(&mut self, program: &Program, next: Option<char>) {
        for index in 0..self.waiting.labels.len() {
            if self.width > 0 {
                self.bounds
                    .copy_from_slice(&self.waiting.bounds[index * self.width..][..self.width]);
            }
            let starts_later = |found: &Vec<i64>| self.bounds.first() > found.first();
            if self.found.as_ref().is_some_and(starts_later)
                || !self.advance(program, self.waiting.labels[index], next)
            {
                return;
            }
        }

        if self.found.is_none() {
            if let [start, others @ ..] = &mut self.bounds[..] {
                *start = self.position;
                others.fill(-1);
            }
            self.advance(program, program.start, next);
        }
    }

    /// Follows one thread every way, as far as the instructions that take a character. Returns false
    /// if it found a match that no later thread can better.
    fn advance(&mut self, program: &Program, start: Label, next: Option<char>) -> bool {
        self.pending.clear();
        let mut task = Task::Run(start);
        loop {
            match task {
                Task::Restore(slot, bound) => self.bounds[slot] = bound,
                Task::Run(label) => {
                    if self.follow(program, label, next) && !self.longest {
                        return false;
                    }
                }
            }
            let Some(pending) = self.pending.pop() else { return true };
            task = pending;
        }
    }

    /// Goes the preferred way, leaves the others pending, and says whether it came to a match.
    #[inline]
    fn follow(&mut self, program: &Program, mut label: Label, next: Option<char>) -> bool {
        while mem::replace(&mut self.visits[label as usize], self.turn) != self.turn {
            self.steps += 1;
            label = match program.at(label) {
                Instruction::Match => {
                    self.record_match();
                    return true;
                }
                Instruction::Char(c, then) if next == Some(c) => {
                    self.advanced.push(then, &self.bounds);
                    break;
                }
                Instruction::Class(class, then)
                    if next.is_some_and(|c| program.class_contains(class, c)) =>
                {
                    self.advanced.push(then, &self.bounds);
                    break;
                }
                Instruction::Look(look, then) if holds(look, self.previous, next) => then,
                Instruction::Char(..) | Instruction::Class(..) | Instruction::Look(..) => break,
                Instruction::Save(slot, then) => {
                    if let Some(bound) = self.bounds.get_mut(slot as usize) {
                        let old = mem::replace(bound, self.position);
                        self.pending.push(Task::Restore(slot as usize, old));
                    }
                    then
                }
                Instruction::Split(first, second) => {
                    self.pending.push(Task::Run(second));
                    first
                }
            };
        }
        false
    }

    /// A match replaces one of an earlier turn: it is longer, and only threads that could win are left.
    fn record_match(&mut self) {
        let found = self.found.get_or_insert_default();
        found.clone_from(&self.bounds);
        if let Some(end) = found.get_mut(1) {
            *end = self.position;
        }
    }
}

impl Threads {
    fn push(&mut self, label: Label, bounds: &[i64]) {
        self.labels.push(label);
        if !bounds.is_empty() {
            self.bounds.extend_from_slice(bounds);
        }
    }

    fn clear(&mut self) {
        self.labels.clear();
        self.bounds.clear();
    }
}

/// Whether an assertion is true between two characters.
fn holds(look: Look, previous: Option<char>, next: Option<char>) -> bool {
    let in_word = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
    match look {
        Look::Start => previous.is_none(),
        Look::End => next.is_none(),
        Look::StartLF => matches!(previous, None | Some('\n')),
        Look::EndLF => matches!(next, None | Some('\n')),
        Look::WordAscii => in_word(previous) != in_word(next),
        Look::WordAsciiNegate => in_word(previous) == in_word(next),
        _ => unreachable!("Go's syntax has no {look:?}"),
    }
}
