//! The parts of a pattern that stand for one character: escapes, and classes in brackets.

use std::ops::Range;

use unicode_sets::hir::ClassUnicode;

use super::{Error, Parser, Result, Subject};
use crate::regexp::classes::{self, newline, span};
use crate::regexp::surrogates::SURROGATES;

/// The letter after a backslash, and the code that it stands for.
const CONTROLS: [(char, u32); 6] = [('a', 7), ('t', 9), ('n', 10), ('v', 11), ('f', 12), ('r', 13)];
const BAD_RANGE: &str = "invalid character class range";

impl<'a> Parser<'a> {
    /// Reads `\d`, `\pL`, `\P{^Greek}` or the like, if that is next.
    pub(super) fn escaped_class(&mut self) -> Result<'a, Option<ClassUnicode>> {
        let start = self.rest;
        let [b'\\', letter, ..] = start.as_bytes() else { return Ok(None) };
        if self.posix {
            return Ok(None);
        }

        let mut negated = letter.is_ascii_uppercase();
        let class = if letter.eq_ignore_ascii_case(&b'p') {
            self.rest = &start[2..];
            let name = if self.eat("{") {
                let (name, rest) = self.rest.split_once('}').ok_or(Error(BAD_RANGE, start))?;
                self.rest = rest;
                name
            } else {
                self.next();
                &self.since(start)[2..]
            };
            negated ^= name.starts_with('^');
            let name = name.strip_prefix('^').unwrap_or(name);
            let class = classes::unicode(name).ok_or(self.error(BAD_RANGE, start))?;
            let surrogates = if classes::has_surrogates(name, &class) { SURROGATES } else { 0..0 };
            self.with_surrogates(class, surrogates)
        } else {
            let Some(class) = classes::perl(letter.to_ascii_lowercase()) else { return Ok(None) };
            self.rest = &start[2..];
            class
        };
        Ok(Some(self.cased(class, negated)))
    }

    /// Reads `[:alpha:]` or the like, if that is next.
    fn named_class(&mut self) -> Result<'a, Option<ClassUnicode>> {
        let start = self.rest;
        let Some((name, rest)) =
            start.strip_prefix("[:").and_then(|inside| inside.split_once(":]"))
        else {
            return Ok(None);
        };
        self.rest = rest;
        let class = classes::ascii(name.strip_prefix('^').unwrap_or(name));
        Ok(Some(self.cased(class.ok_or(self.error(BAD_RANGE, start))?, name.starts_with('^'))))
    }

    /// Reads the rest of a class after its `[`.
    pub(super) fn bracketed(&mut self, opening: &'a str) -> Result<'a, ClassUnicode> {
        let negated = self.eat("^");
        let mut ranges =
            if negated && self.posix { newline().ranges().to_vec() } else { Vec::new() };
        let mut first = true;
        while first || !self.eat("]") {
            let start = self.rest;
            if start.is_empty() {
                return Err(Error("missing closing ]", opening));
            }
            if self.posix && !first && start.starts_with('-') && !start.starts_with("-]") {
                self.rest = &start[1..];
                self.next();
                return Err(self.error(BAD_RANGE, start));
            }
            first = false;

            let class = match self.named_class()? {
                Some(class) => class,
                None => match self.escaped_class()? {
                    Some(class) => class,
                    None => self.range()?,
                },
            };
            ranges.extend(class.iter());
        }

        let mut class = ClassUnicode::new(ranges);
        if negated {
            class.negate();
        }
        Ok(class)
    }

    fn range(&mut self) -> Result<'a, ClassUnicode> {
        let start = self.rest;
        let low = self.character()?;
        let is_range = self.rest.len() > 1 && !self.rest.starts_with("-]") && self.eat("-");
        let high = if is_range { self.character()? } else { low };
        if high < low {
            return Err(self.error(BAD_RANGE, start));
        }
        let class = self.span(low, high);
        Ok(self.cased(class, false))
    }

    pub(super) fn span(&mut self, low: u32, high: u32) -> ClassUnicode {
        let surrogates = low.max(SURROGATES.start)..(high + 1).min(SURROGATES.end);
        self.with_surrogates(span(low, high), surrogates)
    }

    /// Completes a class that also has these surrogates.
    fn with_surrogates(&mut self, mut class: ClassUnicode, surrogates: Range<u32>) -> ClassUnicode {
        let go_with_replacement = match classes::contains(&class, char::REPLACEMENT_CHARACTER) {
            true => surrogates == SURROGATES,
            false => surrogates.is_empty(),
        };
        self.parsed.minds_surrogates |= !go_with_replacement;
        if let Subject::Runes(stand_ins) = self.subject {
            stand_ins.mark(&mut class, surrogates);
        }
        class
    }

    /// Reads one character, which may be escaped.
    pub(super) fn character(&mut self) -> Result<'a, u32> {
        let start = self.rest;
        if !self.eat("\\") {
            return Ok(self.next().unwrap_or_default().into());
        }

        let octal =
            self.rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        let code = match self.next().ok_or(Error("trailing backslash at end of expression", ""))? {
            // One digit other than 0 would be a back-reference.
            digit if digit == '0' || octal > 1 => {
                self.rest = &start[1 + octal..];
                u32::from_str_radix(&start[1..=octal], 8).ok()
            }
            'x' => self.hexadecimal(),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Some(c.into()),
            c => CONTROLS.iter().find(|&&(letter, _)| letter == c).map(|&(_, code)| code),
        };
        code.ok_or(self.error("invalid escape sequence", start))
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        if !self.eat("{") {
            let high = self.next()?;
            let low = self.next()?;
            return Some(high.to_digit(16)? << 4 | low.to_digit(16)?);
        }
        let mut code = None;
        while !self.eat("}") {
            let longer = code.unwrap_or(0) << 4 | self.next()?.to_digit(16)?;
            code = Some((longer <= char::MAX.into()).then_some(longer)?);
        }
        code
    }
}
