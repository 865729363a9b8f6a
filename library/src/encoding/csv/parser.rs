//! Parses records a line at a time. Only a quoted field carries a record on to the next line.

use std::ops::Range;

use crate::internal::text::search::{find, find_byte, first_where};

pub struct Dialect<'a> {
    pub comma: &'a [u8],
    pub comment: Option<&'a [u8]>,
    pub lazy_quotes: bool,
    pub trim_leading_space: bool,
}

/// Why the reading of a line stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Newline,
    End,
    Failure,
}

pub enum Progress {
    NeedsLine,
    /// The input ended before a record began.
    NoRecord,
    Record,
}

pub enum Fault {
    BareQuote,
    BadQuote,
}

/// Lines, and columns of bytes, count from 1.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Field {
    pub start: Position,
    /// Its part of [`Parser::text`].
    pub text: Range<usize>,
}

#[derive(Default)]
pub struct Parser {
    /// How many bytes and lines have been taken.
    pub offset: usize,
    lines: usize,
    /// The start of a line that is longer than the reader's buffer.
    held: Vec<u8>,
    /// The last record, or the one in hand.
    pub first_line: usize,
    pub text: Vec<u8>,
    pub fields: Vec<Field>,
    /// Where a quoted field starts, while it is open.
    open: Option<Position>,
    /// Where the last fault is, or would be if the open field got no more lines.
    pub fault_at: Position,
}

/// What is left of a line, without its ending.
struct Line<'a> {
    rest: &'a [u8],
    has_newline: bool,
    /// The position just after it.
    end: Position,
}

impl Line<'_> {
    fn here(&self) -> Position {
        Position { column: self.end.column - self.rest.len(), ..self.end }
    }

    fn eat(&mut self, start: &[u8]) -> bool {
        // Most of these are one byte, for which a call of `memcmp` is slow.
        let found =
            self.rest.len() >= start.len() && start.iter().zip(self.rest).all(|(a, b)| a == b);
        self.rest = &self.rest[if found { start.len() } else { 0 }..];
        found
    }
}

impl Parser {
    pub fn hold(&mut self, part: &[u8]) {
        self.held.extend_from_slice(part);
    }

    /// Takes the last part of a line, which is nearly always all of it.
    pub fn take_line(
        &mut self,
        dialect: &Dialect,
        part: &[u8],
        ending: Ending,
    ) -> Result<Progress, Fault> {
        let mut held = std::mem::take(&mut self.held);
        if !held.is_empty() {
            held.extend_from_slice(part);
        }
        let whole = if held.is_empty() { part } else { &held };
        self.offset += whole.len();
        self.lines += 1;

        let rest = whole.strip_suffix(b"\n").unwrap_or(whole);
        let rest = rest.strip_suffix(b"\r").filter(|_| ending != Ending::Failure).unwrap_or(rest);
        let end = Position { line: self.lines, column: rest.len() + 1 };
        let mut line = Line { rest, has_newline: ending == Ending::Newline, end };
        let is_over = ending == Ending::Failure || ending == Ending::End && whole.is_empty();

        if self.open.is_none() {
            if rest.is_empty() || dialect.comment.is_some_and(|mark| rest.starts_with(mark)) {
                if ending != Ending::Failure {
                    return Ok(if is_over { Progress::NoRecord } else { Progress::NeedsLine });
                }
                // A failure comes with a record, if only of one empty field.
                line = Line { rest: b"", end: Position { column: 1, ..end }, ..line };
            }
            self.first_line = self.lines;
            self.text.clear();
            self.fields.clear();
        }

        let has_fields = self.open.is_none() || !rest.is_empty() || line.has_newline;
        if has_fields && let Err(fault) = self.take_fields(dialect, &mut line) {
            self.open = None;
            return Err(fault);
        }

        // The line may have ended inside a quoted field.
        match self.open.take() {
            None => {}
            // A field that a failure cuts in the middle of its text is dropped.
            Some(start) if ending == Ending::Failure && line.rest.is_empty() => {
                self.end_field(start)
            }
            Some(_) if ending == Ending::Failure => {}
            Some(start) if !is_over => {
                self.open = Some(start);
                return Ok(Progress::NeedsLine);
            }
            Some(start) if dialect.lazy_quotes => self.end_field(start),
            Some(_) => return Err(Fault::BadQuote),
        }
        Ok(Progress::Record)
    }

    fn take_fields(&mut self, dialect: &Dialect, line: &mut Line) -> Result<(), Fault> {
        let may_be_bare = !dialect.lazy_quotes && find_byte(line.rest, b'"').is_some();
        loop {
            if dialect.trim_leading_space && self.open.is_none() {
                let spaces = first_where(line.rest, |c| !c.is_whitespace());
                line.rest = &line.rest[spaces.unwrap_or(line.rest.len())..];
            }

            let start = self.open.unwrap_or(line.here());
            if self.open.is_some() || line.eat(b"\"") {
                self.open = Some(start);
                if !self.take_quoted(dialect, line)? {
                    return Ok(());
                }
            } else {
                let len = find(line.rest, dialect.comma).unwrap_or(line.rest.len());
                let field;
                (field, line.rest) = line.rest.split_at(len);
                if may_be_bare && let Some(at) = find_byte(field, b'"') {
                    self.fault_at = Position { column: start.column + at, ..start };
                    return Err(Fault::BareQuote);
                }
                self.text.extend_from_slice(field);
            }

            self.end_field(start);
            if !line.eat(dialect.comma) {
                return Ok(());
            }
        }
    }

    /// Takes the inside of a quoted field, and says whether this line closes it.
    fn take_quoted(&mut self, dialect: &Dialect, line: &mut Line) -> Result<bool, Fault> {
        while let Some(quote) = find_byte(line.rest, b'"') {
            self.text.extend_from_slice(&line.rest[..quote]);
            line.rest = &line.rest[quote + 1..];
            if line.rest.is_empty() || line.rest.starts_with(dialect.comma) {
                return Ok(true);
            }
            if !line.eat(b"\"") && !dialect.lazy_quotes {
                self.fault_at = Position { column: line.here().column - 1, ..line.end };
                return Err(Fault::BadQuote);
            }
            self.text.push(b'"');
        }

        self.text.extend_from_slice(line.rest);
        if line.has_newline {
            self.text.push(b'\n');
        }
        self.fault_at =
            Position { column: line.end.column + usize::from(line.has_newline), ..line.end };
        Ok(false)
    }

    fn end_field(&mut self, start: Position) {
        let from = self.fields.last().map_or(0, |last| last.text.end);
        self.fields.push(Field { start, text: from..self.text.len() });
        self.open = None;
    }
}
