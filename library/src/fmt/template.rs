//! Goes through the operands of a printing call, and writes what stands between them.

use super::printer::complain;
use super::spec::Spec;
use crate::support::job;
use crate::support::view::{Content, View};
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8;
use gol_runtime::types::Kind;
use gol_runtime::value::Interface;

/// The greatest width or precision.
const LARGEST: u32 = 1_000_000;

#[derive(Clone, Copy)]
pub struct Template<'a> {
    /// What is left of the format.
    rest: &'a [u8],
    pub operands: &'a [Interface],
    next: usize,
    style: Style,
    /// Whether the format has had an index, which excuses unused operands.
    reordered: bool,
    /// Whether this directive has an index that is malformed, misplaced or out of range.
    bad_index: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Print,
    Println,
    Printf,
    /// The format has ended, and the operands that it did not use are being listed.
    Extra,
}

impl<'a> Template<'a> {
    pub fn print(operands: &'a [Interface]) -> Template<'a> {
        Template { style: Style::Print, ..Template::printf(b"", operands) }
    }

    pub fn println(operands: &'a [Interface]) -> Template<'a> {
        Template { style: Style::Println, ..Template::printf(b"", operands) }
    }

    pub fn printf(format: &'a [u8], operands: &'a [Interface]) -> Template<'a> {
        Template {
            rest: format,
            operands,
            next: 0,
            style: Style::Printf,
            reordered: false,
            bad_index: false,
        }
    }

    /// Copies the format and the operands, which may lie in the caller's frame.
    pub fn move_to_heap(&mut self, g: &Goroutine) {
        self.rest = job::keep(g, self.rest);
        self.operands = job::keep(g, self.operands);
    }

    /// Whether another operand may follow.
    pub fn has_more(&self) -> bool {
        self.next < self.operands.len() || self.rest.contains(&b'%')
    }

    /// Writes what precedes the next operand, returns that operand's number, and adds to a plain
    /// `spec` how to print it. If there is none, it writes the end of the text.
    #[inline(always)]
    pub fn next(&mut self, out: &mut Vec<u8>, spec: &mut Spec) -> Option<usize> {
        if self.style == Style::Printf {
            return self.next_in_format(out, spec);
        }
        let index = self.next;
        if index == self.operands.len() {
            match self.style {
                Style::Println => out.push(b'\n'),
                Style::Extra => out.push(b')'),
                _ => {}
            }
            return None;
        }

        let is_string =
            |operand: &Interface| operand.ty().is_some_and(|ty| ty.kind == Kind::String);
        match self.style {
            Style::Extra => return Some(self.extra(out, b", ")),
            _ if index == 0 => {}
            Style::Print if self.operands[index - 1..=index].iter().any(is_string) => {}
            _ => out.push(b' '),
        }
        self.next += 1;
        Some(index)
    }

    #[inline(always)]
    fn next_in_format(&mut self, out: &mut Vec<u8>, spec: &mut Spec) -> Option<usize> {
        loop {
            let literal = self.rest.iter().take_while(|&&byte| byte != b'%').count();
            out.extend_from_slice(&self.rest[..literal]);
            let Some(directive) = self.rest.get(literal + 1..) else { break };
            self.rest = directive;
            if let Some(operand) = self.directive(out, spec) {
                return Some(operand);
            }
            *spec = Spec::plain();
        }

        if self.reordered || self.next == self.operands.len() {
            return None;
        }
        self.rest = b"";
        self.style = Style::Extra;
        Some(self.extra(out, b"%!(EXTRA "))
    }

    #[cold]
    fn extra(&mut self, out: &mut Vec<u8>, lead: &[u8]) -> usize {
        out.extend_from_slice(lead);
        if let Some(ty) = self.operands[self.next].ty() {
            out.extend_from_slice(ty.name.as_bytes());
            out.push(b'=');
        }
        self.next += 1;
        self.next - 1
    }

    /// Reads what follows a `%`. If that prints no operand, it writes what stands for it.
    #[inline(always)]
    fn directive(&mut self, out: &mut Vec<u8>, spec: &mut Spec) -> Option<usize> {
        self.bad_index = false;
        if !self.rest.first().is_some_and(u8::is_ascii_alphabetic) {
            self.flags(spec);
            self.width_and_precision(spec, out);
        }
        let Some((verb, size)) = utf8::first(self.rest) else {
            out.extend_from_slice(b"%!(NOVERB)");
            return None;
        };
        self.rest = &self.rest[size..];
        spec.verb = verb;

        if verb == '%' {
            out.push(b'%');
            return None;
        }
        if self.bad_index || self.next == self.operands.len() {
            complain(out, verb, if self.bad_index { "BADINDEX)" } else { "MISSING)" });
            return None;
        }
        if matches!(verb, 'v' | 'w') {
            spec.go_syntax = std::mem::take(&mut spec.sharp);
            spec.field_names = std::mem::take(&mut spec.plus);
        }
        self.next += 1;
        Some(self.next - 1)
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
    fn width_and_precision(&mut self, spec: &mut Spec, out: &mut Vec<u8>) {
        let mut indexed = self.index();
        if self.eat(b'*') {
            indexed = false;
            match self.starred() {
                Some(width) => {
                    spec.width = width.unsigned_abs();
                    spec.has_width = true;
                    spec.minus |= width < 0;
                    spec.zero &= width >= 0;
                }
                None => out.extend_from_slice(b"%!(BADWIDTH)"),
            }
        } else if let Some(width) = number(&mut self.rest) {
            spec.width = width;
            spec.has_width = true;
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
                Some(precision) => {
                    spec.precision = precision;
                    spec.has_precision = true;
                }
                None => out.extend_from_slice(b"%!(BADPREC)"),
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
        let Some(rest) = self.rest.strip_prefix(&[byte]) else { return false };
        self.rest = rest;
        true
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
