//! Parses Go's regular expressions, whose syntax and errors are not quite those of `regex-syntax`.

mod characters;

use regex_syntax::hir::{Capture, Class, ClassBytes, ClassBytesRange, Hir, Look, Repetition};
use unicode_sets::hir::ClassUnicode;

use super::INVALID_BYTE;
use super::classes::{self, contains, newline};
use super::surrogates::StandIns;

/// The most copies of anything that counted repetitions may ask for, and the deepest nesting.
const LIMIT: u32 = 1000;
/// The most ranges that all classes together may have: 128 MB of them.
const MOST_RANGES: usize = 16 << 20;

/// What is wrong, and the part of the pattern that shows it.
pub struct Error<'a>(pub &'static str, pub &'a str);

type Result<'a, T> = std::result::Result<T, Error<'a>>;

pub struct Parsed {
    pub hir: Hir,
    /// Of each group, from 0. Most are empty.
    pub names: Vec<String>,
    /// Whether anything matches U+FFFD, and so must match invalid UTF-8.
    pub matches_invalid: bool,
    /// Whether anything tells a surrogate from U+FFFD.
    pub minds_surrogates: bool,
}

/// What the expression is to search.
#[derive(Clone, Copy)]
pub enum Subject {
    Text,
    /// Whatever matches U+FFFD also matches [`INVALID_BYTE`].
    InvalidText,
    Runes(StandIns),
}

#[derive(Clone, Copy, Default)]
struct Flags {
    fold_case: bool,
    multiline: bool,
    dot_newline: bool,
    ungreedy: bool,
}

/// A part of the expression, with the two measures that [`LIMIT`] bounds.
struct Node {
    hir: Hir,
    copies: u32,
    height: u32,
}

/// A group whose `)` has not been seen.
#[derive(Default)]
struct Group {
    capture: Option<u32>,
    outer_flags: Flags,
    alternatives: Vec<Node>,
    sequence: Vec<Node>,
}

struct Parser<'a> {
    pattern: &'a str,
    rest: &'a str,
    posix: bool,
    subject: Subject,
    flags: Flags,
    group: Group,
    outer: Vec<Group>,
    ranges: usize,
    parsed: Parsed,
}

pub fn parse(pattern: &str, posix: bool, subject: Subject) -> Result<'_, Parsed> {
    let mut parser = Parser {
        pattern,
        rest: pattern,
        posix,
        subject,
        flags: Flags { multiline: posix, ..Flags::default() },
        group: Group::default(),
        outer: Vec::new(),
        ranges: 0,
        parsed: Parsed {
            hir: Hir::empty(),
            names: vec![String::new()],
            matches_invalid: false,
            minds_surrogates: false,
        },
    };
    // Where the repetition operator just read starts.
    let mut repeated = None;
    while !parser.rest.is_empty() {
        let start = parser.rest;
        match parser.counts() {
            Some(counts) => parser.repeat(counts, start, repeated.replace(start))?,
            None => {
                repeated = None;
                parser.item()?;
            }
        }
        if parser.ranges > MOST_RANGES {
            return Err(Error("expression too large", pattern));
        }
    }
    if !parser.outer.is_empty() {
        return Err(Error("missing closing )", pattern));
    }
    let hir = parser.close_group()?.hir;
    Ok(Parsed { hir, ..parser.parsed })
}

impl<'a> Parser<'a> {
    /// Reads one thing that is no repetition operator.
    fn item(&mut self) -> Result<'a, ()> {
        let start = self.rest;
        let hir = match self.next().unwrap_or_default() {
            '(' => return self.open_group(start),
            ')' if self.outer.is_empty() => return Err(Error("unexpected )", self.pattern)),
            ')' => {
                let node = self.close_group()?;
                self.group.sequence.push(node);
                return Ok(());
            }
            '|' => return self.end_alternative(),
            '^' => Hir::look(if self.flags.multiline { Look::StartLF } else { Look::Start }),
            '$' => Hir::look(if self.flags.multiline { Look::EndLF } else { Look::End }),
            '.' => {
                let mut class =
                    if self.flags.dot_newline { ClassUnicode::empty() } else { newline() };
                class.negate();
                self.class(class)
            }
            '[' => {
                let class = self.bracketed(start)?;
                self.class(class)
            }
            '\\' if !self.posix && self.eat("Q") => {
                let quoted;
                (quoted, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
                for c in quoted.chars() {
                    let hir = self.literal(c.into());
                    self.push(hir);
                }
                return Ok(());
            }
            '\\' => self.escape(start)?,
            c => self.literal(c.into()),
        };
        self.push(hir);
        Ok(())
    }

    fn push(&mut self, hir: Hir) {
        self.group.sequence.push(Node { hir, copies: 1, height: 1 });
    }

    fn literal(&mut self, code: u32) -> Hir {
        match char::from_u32(code) {
            Some(c) if c != char::REPLACEMENT_CHARACTER && !self.flags.fold_case => {
                Hir::literal(c.encode_utf8(&mut [0; 4]).as_bytes())
            }
            _ => {
                let class = self.span(code, code);
                self.class(self.cased(class, false))
            }
        }
    }

    fn class(&mut self, class: ClassUnicode) -> Hir {
        let matches_invalid = contains(&class, char::REPLACEMENT_CHARACTER);
        self.parsed.matches_invalid |= matches_invalid;
        self.ranges += class.ranges().len();
        let hir = classes::expression(&class);
        if !(matches_invalid && matches!(self.subject, Subject::InvalidText)) {
            return hir;
        }
        let invalid = ClassBytes::new([ClassBytesRange::new(INVALID_BYTE, INVALID_BYTE)]);
        Hir::alternation(vec![hir, Hir::class(Class::Bytes(invalid))])
    }

    /// Adds the other cases if the flags say so, and then perhaps negates.
    fn cased(&self, mut class: ClassUnicode, negated: bool) -> ClassUnicode {
        if self.flags.fold_case {
            class.case_fold_simple();
        }
        if negated {
            class.negate();
        }
        class
    }

    /// Reads a repetition operator. A brace that starts none is a literal.
    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        fn number(text: &str) -> Option<(u32, &str)> {
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            let well_formed = digits == "0" || digits.starts_with(|c| c != '0');
            well_formed.then(|| (digits.parse().unwrap_or(u32::MAX), rest))
        }
        let (counts, rest) = match self.rest.split_at_checked(1)? {
            ("*", rest) => ((0, None), rest),
            ("+", rest) => ((1, None), rest),
            ("?", rest) => ((0, Some(1)), rest),
            ("{", rest) => {
                let (min, rest) = number(rest)?;
                let (max, rest) = match rest.strip_prefix(',') {
                    Some(rest) => {
                        number(rest).map_or((None, rest), |(max, rest)| (Some(max), rest))
                    }
                    None => (Some(min), rest),
                };
                ((min, max), rest.strip_prefix('}')?)
            }
            _ => return None,
        };
        self.rest = rest;
        Some(counts)
    }

    fn repeat(
        &mut self,
        (min, max): (u32, Option<u32>),
        start: &'a str,
        previous: Option<&'a str>,
    ) -> Result<'a, ()> {
        let most = max.unwrap_or(min);
        if most > LIMIT || min > most {
            return Err(self.error("invalid repeat count", start));
        }
        let is_reversed = !self.posix && self.eat("?");
        let greedy = is_reversed == self.flags.ungreedy;
        if let Some(previous) = previous.filter(|_| !self.posix) {
            return Err(self.error("invalid nested repetition operator", previous));
        }
        let Some(Node { hir, copies, height }) = self.group.sequence.pop() else {
            return Err(self.error("missing argument to repetition operator", start));
        };

        let copies = if max == Some(0) { 1 } else { copies * most.max(1) };
        if copies > LIMIT {
            return Err(self.error("invalid repeat count", start));
        }
        let hir = Hir::repetition(Repetition { min, max, greedy, sub: Box::new(hir) });
        let node = self.nest(hir, copies, height)?;
        self.group.sequence.push(node);
        Ok(())
    }

    fn nest(&self, hir: Hir, copies: u32, inner_height: u32) -> Result<'a, Node> {
        if inner_height >= LIMIT {
            return Err(Error("expression nests too deeply", self.pattern));
        }
        Ok(Node { hir, copies, height: inner_height + 1 })
    }

    fn combine(&self, mut nodes: Vec<Node>, join: fn(Vec<Hir>) -> Hir) -> Result<'a, Node> {
        if nodes.len() == 1 {
            return Ok(nodes.remove(0));
        }
        let copies = nodes.iter().map(|node| node.copies).max().unwrap_or(1);
        let height = nodes.iter().map(|node| node.height).max().unwrap_or(0);
        self.nest(join(nodes.into_iter().map(|node| node.hir).collect()), copies, height)
    }

    fn end_alternative(&mut self) -> Result<'a, ()> {
        let sequence = std::mem::take(&mut self.group.sequence);
        let node = self.combine(sequence, Hir::concat)?;
        self.group.alternatives.push(node);
        Ok(())
    }

    fn open_group(&mut self, start: &'a str) -> Result<'a, ()> {
        let outer_flags = self.flags;
        // A group that captures has a name, though that is mostly empty. `(?i)` opens no group at
        // all.
        let name = if self.posix || !self.eat("?") {
            Some("")
        } else if !matches!(self.rest, "P<" | "<") && (self.eat("P<") || self.eat("<")) {
            let (name, rest) =
                self.rest.split_once('>').ok_or(Error("invalid named capture", start))?;
            self.rest = rest;
            if name.is_empty() || !name.bytes().all(regex_syntax::is_word_byte) {
                return Err(self.error("invalid named capture", start));
            }
            Some(name)
        } else if self.set_flags(start)? == ':' {
            None
        } else {
            return Ok(());
        };

        let capture = name.map(|name| {
            self.parsed.names.push(name.into());
            self.parsed.names.len() as u32 - 1
        });
        let inner = Group { capture, outer_flags, ..Group::default() };
        self.outer.push(std::mem::replace(&mut self.group, inner));
        Ok(())
    }

    /// Reads flags, and returns the `:` or `)` after them.
    fn set_flags(&mut self, start: &'a str) -> Result<'a, char> {
        let mut on = true;
        loop {
            let after_minus = self.since(start).ends_with('-');
            match self.next() {
                Some('i') => self.flags.fold_case = on,
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_newline = on,
                Some('U') => self.flags.ungreedy = on,
                Some('-') if on => on = false,
                Some(end @ (':' | ')')) if !after_minus => return Ok(end),
                _ => return Err(self.error("invalid or unsupported Perl syntax", start)),
            }
        }
    }

    fn close_group(&mut self) -> Result<'a, Node> {
        self.end_alternative()?;
        let group = std::mem::replace(&mut self.group, self.outer.pop().unwrap_or_default());
        self.flags = group.outer_flags;
        let node = self.combine(group.alternatives, Hir::alternation)?;
        let Some(index) = group.capture else { return Ok(node) };
        let hir = Hir::capture(Capture { index, name: None, sub: Box::new(node.hir) });
        self.nest(hir, node.copies, node.height)
    }

    /// Reads what follows a backslash, outside brackets.
    fn escape(&mut self, start: &'a str) -> Result<'a, Hir> {
        let looks = [
            ("A", Look::Start),
            ("z", Look::End),
            ("b", Look::WordAscii),
            ("B", Look::WordAsciiNegate),
        ];
        if let Some((_, look)) =
            looks.into_iter().find(|(letter, _)| !self.posix && self.eat(letter))
        {
            return Ok(Hir::look(look));
        }

        self.rest = start;
        Ok(match self.escaped_class()? {
            Some(class) => self.class(class),
            None => {
                let code = self.character()?;
                self.literal(code)
            }
        })
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        true
    }

    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn error(&self, what: &'static str, start: &'a str) -> Error<'a> {
        Error(what, self.since(start))
    }
}
