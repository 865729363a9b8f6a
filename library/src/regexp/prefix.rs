//! The text that every match starts with.
//!
//! Go looks past a leading `^` only in an expression that can be matched in one pass, and programs see that.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Look};

use super::program::{Instruction, Label, MATCH, Program};

/// No larger program counts as one of a single pass.
const ONE_PASS_SIZE: usize = 1000;

/// The prefix, and whether it is the whole expression.
pub fn literal_prefix(program: &Program) -> (String, bool) {
    let mut prefix = String::new();
    if let Instruction::Look(Look::Start, first) = program.at(program.start)
        && is_one_pass(program)
    {
        let end = gather(program, first, &mut prefix);
        let is_anchored_end = matches!(program.at(end), Instruction::Look(Look::End, MATCH));
        let complete = if prefix.is_empty() { end == MATCH } else { is_anchored_end };
        return (prefix, complete);
    }

    let mut end = gather(program, program.start, &mut prefix);
    while let Instruction::Save(_, next) = program.at(end) {
        end = gather(program, next, &mut prefix);
    }
    (prefix, end == MATCH)
}

/// Adds the characters that follow in a row, and returns the label after them.
fn gather(program: &Program, mut label: Label, prefix: &mut String) -> Label {
    // U+FFFD also matches invalid bytes.
    while let Instruction::Char(c, next) = program.at(label)
        && c != char::REPLACEMENT_CHARACTER
    {
        prefix.push(c);
        label = next;
    }
    label
}

/// Whether the next character, or the end of the text, always decides which way to go.
fn is_one_pass(program: &Program) -> bool {
    let all = program.instructions();
    let has_choices = all.iter().any(|instruction| matches!(instruction, Instruction::Split(..)));
    let is_decided = |instruction: &Instruction| match *instruction {
        Instruction::Look(look, MATCH) => look == Look::End,
        Instruction::Split(first, second) => first != MATCH && second != MATCH,
        Instruction::Char(_, MATCH)
        | Instruction::Class(_, MATCH)
        | Instruction::Save(_, MATCH) => !has_choices,
        Instruction::Char(_, next) | Instruction::Class(_, next) => has_one_way(program, next),
        _ => true,
    };
    all.len() + 1 < ONE_PASS_SIZE
        && has_one_way(program, program.start)
        && all.iter().all(is_decided)
}

/// Whether no two ways from `start` meet, or first take the same character.
fn has_one_way(program: &Program, start: Label) -> bool {
    let mut reached = vec![false; program.instructions().len()];
    let mut taken = ClassUnicode::empty();
    let mut pending = vec![start];
    while let Some(label) = pending.pop() {
        if std::mem::replace(&mut reached[label as usize], true) {
            return false;
        }

        let mut class = ClassUnicode::empty();
        match program.at(label) {
            Instruction::Match => {}
            Instruction::Char(c, _) => class.push(ClassUnicodeRange::new(c, c)),
            Instruction::Class(index, _) => class.union(&program.classes[index as usize]),
            Instruction::Look(_, next) | Instruction::Save(_, next) => pending.push(next),
            Instruction::Split(first, second) => pending.extend([first, second]),
        }

        let mut shared = class.clone();
        shared.intersect(&taken);
        if !shared.ranges().is_empty() {
            return false;
        }
        taken.union(&class);
    }
    true
}
