//! Reads a `Printf` format, and pairs its verbs with operands.

use super::printer::Printer;
use super::spec::Spec;
use crate::library::support::view::{Content, View};
use crate::library::utf8;
use crate::panic::Panic;
use crate::value::Interface;

/// The greatest width or precision.
const LARGEST: u32 = 1_000_000;

pub fn print(printer: &mut Printer, format: &[u8], operands: &[Interface]) -> Result<(), Panic> {
    let mut template =
        Template { rest: format, operands, next: 0, reordered: false, bad_index: false };
    loop {
        let literal = template.rest.iter().take_while(|&&byte| byte != b'%').count();
        printer.write(&template.rest[..literal]);
        let Some(directive) = template.rest.get(literal + 1..) else { break };
        template.rest = directive;
        template.directive(printer)?;
    }
    if template.reordered { Ok(()) } else { extra(printer, &operands[template.next..]) }
}

struct Template<'a> {
    rest: &'a [u8],
    operands: &'a [Interface],
    next: usize,
    /// Whether the format has had an index, which excuses unused operands.
    reordered: bool,
    /// Whether this directive has an index that is malformed, misplaced or out of range.
    bad_index: bool,
}

impl Template<'_> {
    #[inline]
    fn directive(&mut self, printer: &mut Printer) -> Result<(), Panic> {
        let mut spec = Spec::default();
        self.bad_index = false;
        if !self.rest.first().is_some_and(u8::is_ascii_alphabetic) {
            self.flags(&mut spec);
            self.measures(&mut spec, printer);
        }
        let Some((verb, size)) = utf8::first(self.rest) else {
            printer.write(b"%!(NOVERB)");
            return Ok(());
        };
        self.rest = &self.rest[size..];
        spec.verb = verb;
        match self.operands.get(self.next) {
            _ if verb == '%' => printer.write(b"%"),
            _ if self.bad_index => printer.complain(verb, "BADINDEX)"),
            None => printer.complain(verb, "MISSING)"),
            Some(operand) => {
                if matches!(verb, 'v' | 'w') {
                    spec.go_syntax = std::mem::take(&mut spec.sharp);
                    spec.field_names = std::mem::take(&mut spec.plus);
                }
                if let ('w', Some(wrapped)) = (verb, &mut printer.wrapped) {
                    wrapped.push(self.next);
                }
                self.next += 1;
                printer.operand(operand, &spec)?;
            }
        }
        Ok(())
    }

    fn flags(&mut self, spec: &mut Spec) {
        while let Some((byte, rest)) = self.rest.split_first() {
            match byte {
                b'+' => spec.plus = true,
                b'-' => spec.minus = true,
                b'#' => spec.sharp = true,
                b' ' => spec.space = true,
                b'0' => spec.zero = true,
                _ => return,
            }
            self.rest = rest;
        }
    }

    /// Reads `[1]*.[2]*[3]`: each part is optional, and digits may stand for a starred part.
    fn measures(&mut self, spec: &mut Spec, printer: &mut Printer) {
        let mut indexed = self.index();
        if self.eat(b'*') {
            indexed = false;
            match self.starred() {
                Some(width) => {
                    (spec.width, spec.has_width) = (width.unsigned_abs(), true);
                    spec.minus |= width < 0;
                    spec.zero &= width >= 0;
                }
                None => printer.write(b"%!(BADWIDTH)"),
            }
        } else if let Some(width) = number(&mut self.rest) {
            (spec.width, spec.has_width) = (width, true);
            self.bad_index |= indexed;
        }
        if self.rest.len() > 1 && self.eat(b'.') {
            self.bad_index |= indexed;
            indexed = self.index();
            let precision = if self.eat(b'*') {
                indexed = false;
                self.starred().and_then(|precision| precision.try_into().ok())
            } else {
                number(&mut self.rest).or(Some(0))
            };
            match precision {
                Some(precision) => (spec.precision, spec.has_precision) = (precision, true),
                None => printer.write(b"%!(BADPREC)"),
            }
        }
        if !indexed {
            self.index();
        }
    }

    /// Reads `[n]`, and says whether a well-formed one was there.
    fn index(&mut self) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        self.reordered = true;
        let close = memchr::memchr(b']', self.rest).filter(|_| self.rest.len() > 1);
        let position = close.and_then(|close| {
            let mut inside = &self.rest[..close];
            self.rest = &self.rest[close + 1..];
            number(&mut inside).filter(|_| inside.is_empty())
        });
        match position.map(|position| position as usize) {
            Some(position @ 1..) if position <= self.operands.len() => self.next = position - 1,
            _ => self.bad_index = true,
        }
        position.is_some()
    }

    /// Takes the next operand as a width or precision.
    fn starred(&mut self) -> Option<i32> {
        let operand = self.operands.get(self.next)?;
        self.next += 1;
        let number = match View::of(operand)?.content() {
            Content::Int(number) => i32::try_from(number).ok()?,
            Content::Uint(number) => i32::try_from(number).ok()?,
            _ => return None,
        };
        (number.unsigned_abs() <= LARGEST).then_some(number)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }
}

/// Reads digits. Far too many of them swallow the rest of the text.
fn number(text: &mut &[u8]) -> Option<u32> {
    let mut number = None;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        if number > Some(LARGEST) {
            *text = &[];
            return None;
        }
        number = Some(number.unwrap_or(0) * 10 + u32::from(digit - b'0'));
        *text = rest;
    }
    number
}

fn extra(printer: &mut Printer, unused: &[Interface]) -> Result<(), Panic> {
    for (index, operand) in unused.iter().enumerate() {
        printer.write(if index == 0 { b"%!(EXTRA " } else { b", " });
        if let Some(ty) = operand.ty() {
            printer.write(ty.name.as_bytes());
            printer.write(b"=");
        }
        printer.operand(operand, &Spec::plain())?;
    }
    if !unused.is_empty() {
        printer.write(b")");
    }
    Ok(())
}
