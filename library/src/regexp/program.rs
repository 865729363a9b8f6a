//! An expression as instructions on whole characters.
//!
//! A class is one instruction, and its copies share one table, so a program is as small as the
//! pattern with its counts written out. An automaton on bytes needs hundreds of states for each `\pL`.

use std::cmp::Ordering;
use std::ptr;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition};
use rustc_hash::FxHashMap;

/// Go refuses an expression at the same size.
const MOST_INSTRUCTIONS: usize = (128 << 20) / 40;

/// An index of [`Program::instructions`].
pub type Label = u32;

/// Where the one [`Instruction::Match`] is.
pub const MATCH: Label = 0;

/// The labels say what comes next.
#[derive(Clone, Copy)]
pub enum Instruction {
    Match,
    Char(char, Label),
    /// Takes a member of the class at this index of [`Program::classes`].
    Class(u32, Label),
    Look(Look, Label),
    /// Stores the position as this one of the groups' bounds.
    Save(u32, Label),
    /// Goes both ways, and prefers the first.
    Split(Label, Label),
}

pub struct Program {
    instructions: Vec<Instruction>,
    pub classes: Vec<ClassUnicode>,
    pub start: Label,
    /// Whether every match starts where the text does.
    pub anchored: bool,
}

impl Program {
    /// The most work that a search of `text` can be: each instruction at each byte.
    pub fn work(&self, text: &[u8]) -> usize {
        self.instructions.len().saturating_mul(text.len())
    }

    /// Fails if the program is too large.
    pub fn new(hir: &Hir) -> Option<Program> {
        let program = Program {
            instructions: vec![Instruction::Match],
            classes: Vec::new(),
            start: MATCH,
            anchored: hir.properties().look_set_prefix().contains(Look::Start),
        };
        let mut compiler = Compiler { program, class_indexes: FxHashMap::default() };
        let start = compiler.expression(hir, MATCH)?;
        compiler.program.instructions.shrink_to_fit();
        Some(Program { start, ..compiler.program })
    }

    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    #[inline]
    pub fn at(&self, label: Label) -> Instruction {
        self.instructions[label as usize]
    }

    #[inline]
    pub fn class_contains(&self, class: u32, c: char) -> bool {
        let found = self.classes[class as usize].ranges().binary_search_by(|range| {
            if range.end() < c { Ordering::Less } else { range.start().max(c).cmp(&c) }
        });
        found.is_ok()
    }

    pub fn memory_usage(&self) -> usize {
        let tables = self.classes.iter().map(|class| size_of_val(class.ranges()));
        size_of_val(self.instructions()) + tables.sum::<usize>()
    }

    /// Roughly how many states an automaton on bytes has for the same expression.
    pub fn size_in_states(&self) -> usize {
        let states = self.instructions.iter().map(|&instruction| match instruction {
            Instruction::Class(class, _) => self.classes[class as usize].ranges().len(),
            _ => 1,
        });
        states.sum()
    }
}

/// Works from the end backwards: each method is told what comes `next`, and returns where its part starts.
struct Compiler {
    program: Program,
    class_indexes: FxHashMap<*const Class, u32>,
}

impl Compiler {
    fn emit(&mut self, instruction: Instruction) -> Option<Label> {
        let label = self.program.instructions.len();
        self.program.instructions.push(instruction);
        (label < MOST_INSTRUCTIONS).then_some(label as Label)
    }

    fn expression(&mut self, hir: &Hir, next: Label) -> Option<Label> {
        match hir.kind() {
            HirKind::Empty => Some(next),
            HirKind::Literal(_) | HirKind::Concat(_) => self.sequence(Sequence::of(hir), next),
            HirKind::Class(class) => self.class(class, next),
            HirKind::Look(look) => self.emit(Instruction::Look(*look, next)),
            HirKind::Repetition(repetition) => self.repetition(repetition, next),
            HirKind::Capture(group) => {
                let end = self.emit(Instruction::Save(2 * group.index + 1, next))?;
                let inside = self.expression(&group.sub, end)?;
                self.emit(Instruction::Save(2 * group.index, inside))
            }
            HirKind::Alternation(choices) => {
                self.alternation(choices.iter().map(Sequence::of).collect(), next)
            }
        }
    }

    fn sequence(&mut self, sequence: Sequence, mut next: Label) -> Option<Label> {
        for part in sequence.rest.iter().rev() {
            next = self.expression(part, next)?;
        }
        for c in sequence.literal.chars().rev() {
            next = self.emit(Instruction::Char(c, next))?;
        }
        Some(next)
    }

    fn class(&mut self, class: &Class, next: Label) -> Option<Label> {
        let classes = &mut self.program.classes;
        let index = *self.class_indexes.entry(ptr::from_ref(class)).or_insert_with(|| {
            classes.push(match class {
                Class::Unicode(class) => class.clone(),
                Class::Bytes(class) => class.to_unicode_class().expect("it is empty or ASCII"),
            });
            classes.len() as u32 - 1
        });
        self.emit(Instruction::Class(index, next))
    }

    /// Neighbouring choices that start with the same text share its instructions, and single characters a class.
    fn alternation(&mut self, mut choices: Vec<Sequence>, next: Label) -> Option<Label> {
        choices.dedup_by(|a, b| a.is_empty() && b.is_empty());
        if choices.len() > 1
            && let Some(members) =
                choices.iter().map(Sequence::only_char).collect::<Option<Vec<_>>>()
        {
            self.program.classes.push(ClassUnicode::new(members));
            return self.emit(Instruction::Class(self.program.classes.len() as u32 - 1, next));
        }

        let mut later = None;
        for alike in choices.chunk_by(|a, b| !common_start(a.literal, b.literal).is_empty()).rev() {
            let mut start = match alike {
                [only] => self.sequence(*only, next)?,
                _ => self.factored(alike, next)?,
            };
            if let Some(later) = later {
                start = self.emit(Instruction::Split(start, later))?;
            }
            later = Some(start);
        }
        later
    }

    fn factored(&mut self, alike: &[Sequence], next: Label) -> Option<Label> {
        let literal = alike.iter().map(|choice| choice.literal).reduce(common_start)?;
        let tails = alike
            .iter()
            .map(|&choice| Sequence { literal: &choice.literal[literal.len()..], ..choice });
        let fork = self.alternation(tails.collect(), next)?;
        self.sequence(Sequence { literal, rest: &[] }, fork)
    }

    fn repetition(&mut self, repetition: &Repetition, next: Label) -> Option<Label> {
        let Repetition { min, max, greedy, ref sub } = *repetition;
        if *sub.kind() == HirKind::Empty {
            return Some(next);
        }
        let optional = |more| {
            if greedy { Instruction::Split(more, next) } else { Instruction::Split(next, more) }
        };

        let mut start = next;
        let mut required = min;
        if let Some(max) = max {
            for _ in min..max {
                let more = self.expression(sub, start)?;
                start = self.emit(optional(more))?;
            }
        } else {
            // A placeholder, until the body's label is known.
            let again = self.emit(Instruction::Match)?;
            start = self.expression(sub, again)?;
            self.program.instructions[again as usize] = optional(start);
            if min > 0 {
                required -= 1;
            } else if sub.properties().minimum_len() == Some(0) {
                // An empty turn must be able to leave the loop, so the way in is a split of its own.
                start = self.emit(optional(start))?;
            } else {
                start = again;
            }
        }

        for _ in 0..required {
            start = self.expression(sub, start)?;
        }
        Some(start)
    }
}

/// An expression as the text that it starts with, and what follows that.
#[derive(Clone, Copy)]
struct Sequence<'a> {
    literal: &'a str,
    rest: &'a [Hir],
}

impl<'a> Sequence<'a> {
    fn of(hir: &'a Hir) -> Sequence<'a> {
        let parts = match hir.kind() {
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(hir),
        };
        match parts[0].kind() {
            HirKind::Literal(literal) => Sequence {
                literal: str::from_utf8(&literal.0).expect("it was made of characters"),
                rest: &parts[1..],
            },
            _ => Sequence { literal: "", rest: parts },
        }
    }

    fn only_char(&self) -> Option<ClassUnicodeRange> {
        let c = self.literal.parse().ok().filter(|_| self.rest.is_empty())?;
        Some(ClassUnicodeRange::new(c, c))
    }

    fn is_empty(self) -> bool {
        self.literal.is_empty() && self.rest.is_empty()
    }
}

fn common_start<'a>(a: &'a str, b: &'a str) -> &'a str {
    let shared = a.chars().zip(b.chars()).take_while(|(x, y)| x == y);
    &a[..shared.map(|(c, _)| c.len_utf8()).sum()]
}
