//! What error messages have in common.

use std::cmp::Reverse;

use super::expr::Operand;
use super::{Checker, Mode, ObjectId};
use crate::diagnostics::{Diagnostic, MAX_ERRORS};
use crate::source::Span;
use crate::types::TypeId;

/// A search for near spellings reads every name, so only so many errors get one.
const ERRORS_WITH_SUGGESTIONS: usize = 100;
const LONGEST_QUOTE: usize = 60;

impl Checker {
    pub(super) fn report(&mut self, error: Diagnostic) {
        self.diagnostics.push(error);
    }

    pub(super) fn error(&mut self, span: Span, title: impl Into<String>) {
        self.report(Diagnostic::new(span, title));
    }

    /// Reports an error and yields nothing, for a check that gives up.
    pub(super) fn fail<T>(&mut self, span: Span, title: impl Into<String>) -> Option<T> {
        self.fail_with(Diagnostic::new(span, title))
    }

    pub(super) fn fail_with<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.report(error);
        None
    }

    /// Whether another error will only be counted, so that its wording is worth no search.
    pub(super) fn has_too_many_errors(&self) -> bool {
        self.diagnostics.len() > MAX_ERRORS
    }

    /// Gives up with `title`, in which `{}` stands for a description of the operand.
    pub(super) fn reject<T>(&mut self, operand: &Operand, title: &str) -> Option<T> {
        self.fail(operand.expr.span, title.replacen("{}", &self.describe(operand), 1))
    }

    /// The source at `span`, cut to fit in a title.
    pub(super) fn quote(&self, span: Span) -> String {
        let text = self.sources.text(span);
        let start = &text[..text.floor_char_boundary(LONGEST_QUOTE)];
        let line = start.lines().next().unwrap_or_default();
        if line.len() == text.len() { text.to_owned() } else { format!("{line}…") }
    }

    /// An operand's source and what it is: `x (variable of type int)`.
    pub(super) fn describe(&self, operand: &Operand) -> String {
        let text = self.quote(operand.expr.span);
        let ty = self.type_string(operand.ty);
        let value = operand.value.as_ref().map(ToString::to_string).filter(|value| *value != text);
        let value = value.map(|value| format!(" {value}")).unwrap_or_default();
        let nature = match operand.mode {
            Mode::Nil | Mode::Invalid => return text,
            Mode::NoValue => "no value".to_owned(),
            Mode::Builtin(_) => "built-in function".to_owned(),
            Mode::Type => "type".to_owned(),
            Mode::Constant if operand.ty.is_untyped() => format!("{ty} constant{value}"),
            Mode::Constant => format!("constant{value} of type {ty}"),
            Mode::Variable => format!("variable of type {ty}"),
            Mode::MapIndex => format!("map index expression of type {ty}"),
            _ if operand.ty.is_untyped() => format!("{ty} value"),
            Mode::Value | Mode::CommaOk => format!("value of type {ty}"),
        };
        format!("{text} ({nature})")
    }

    /// The label for a wrong number of arguments or results.
    pub(super) fn have_and_want(
        &self,
        have: &[Operand],
        want: &[TypeId],
        is_variadic: bool,
    ) -> String {
        let have: Vec<TypeId> = have.iter().map(|operand| operand.ty.defaulted()).collect();
        format!(
            "have {}, want {}",
            self.type_list_string(&have, false),
            self.type_list_string(want, is_variadic)
        )
    }

    /// Whether the object's declaration is the program's own.
    pub(super) fn is_in_program(&self, object: ObjectId) -> bool {
        self.object(object)
            .package
            .is_some_and(|package| !self.package(package).origin.is_standard())
    }

    /// Adds a hint, unless there is one, if one of the candidates is spelt nearly as `name` is.
    pub(super) fn suggest<'a>(
        &self,
        error: Diagnostic,
        name: &str,
        candidates: impl Iterator<Item = &'a str>,
    ) -> Diagnostic {
        let is_worthwhile =
            self.diagnostics.len() < ERRORS_WITH_SUGGESTIONS && name.len() <= LONGEST_QUOTE;
        if error.hint.is_some() || !is_worthwhile {
            return error;
        }

        let tolerance = name.len() / 3;
        let folded = name.to_lowercase();
        let nearest = candidates
            .filter(|candidate| {
                *candidate != name && candidate.len().abs_diff(name.len()) <= tolerance
            })
            .map(|candidate| {
                (
                    strsim::osa_distance(&folded, &candidate.to_lowercase()),
                    Reverse(candidate.len()),
                    candidate,
                )
            })
            .min();
        match nearest {
            Some((distance, _, candidate)) if distance <= tolerance => {
                error.with_hint(format!("did you mean {candidate}?"))
            }
            _ => error,
        }
    }
}

/// `1 value`, `2 values`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
