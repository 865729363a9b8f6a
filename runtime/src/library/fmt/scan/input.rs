//! The text that has arrived, read a character at a time.

use std::borrow::Cow;

use crate::library::utf8;

/// Why scanning does not go on.
pub enum Stop {
    Done,
    /// More text is needed, and nothing will change while it continues this run.
    Needs(Run),
    /// The operand scans itself.
    Method,
    /// The input ended before a value, or inside one.
    End,
    CutShort,
    Failed(Cow<'static, str>),
    /// A `strconv` error. With no function, it is bare.
    Refused {
        function: &'static str,
        token: Vec<u8>,
        out_of_range: bool,
    },
}

pub fn fail<T>(message: impl Into<Cow<'static, str>>) -> Result<T, Stop> {
    Err(Stop::Failed(message.into()))
}

/// A kind of character that is taken many at a time. In gol it is two bytes, which start as zero.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Run {
    None,
    Space,
    /// White space within a line.
    Blanks,
    Word,
    /// Digits of this radix.
    Digits(u8),
    /// The same, or underscores.
    Separated(u8),
    /// Anything but this byte.
    Until(u8),
}

impl Run {
    #[inline]
    pub fn includes(self, c: char) -> bool {
        match self {
            Run::None => false,
            Run::Space => c.is_whitespace(),
            Run::Blanks => c.is_whitespace() && c != '\n',
            Run::Word => !c.is_whitespace(),
            Run::Digits(radix) => c.is_digit(radix.into()),
            Run::Separated(radix) => c == '_' || c.is_digit(radix.into()),
            Run::Until(end) => c != char::from(end),
        }
    }
}

pub struct Input<'a> {
    pub rest: &'a [u8],
    /// How many more characters a directive's width allows.
    pub allowance: Option<u32>,
    complete: bool,
    newline_is_space: bool,
}

impl<'a> Input<'a> {
    pub fn new(rest: &'a [u8], complete: bool, newline_is_space: bool) -> Input<'a> {
        Input { rest, allowance: None, complete, newline_is_space }
    }

    /// Passes the next character if it passes `test`, and returns it in any case.
    #[inline]
    fn step(&mut self, run: Run, test: impl Fn(char) -> bool) -> Result<Option<char>, Stop> {
        match utf8::first(self.rest) {
            _ if self.allowance == Some(0) => Ok(None),
            Some((c, size)) => {
                if test(c) {
                    self.rest = &self.rest[size..];
                    self.allowance = self.allowance.map(|left| left - 1);
                }
                Ok(Some(c))
            }
            None if self.complete => Ok(None),
            None => Err(Stop::Needs(if self.allowance.is_some() { Run::None } else { run })),
        }
    }

    #[inline]
    pub fn peek(&mut self) -> Result<Option<char>, Stop> {
        self.step(Run::None, |_| false)
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<char>, Stop> {
        self.step(Run::None, |_| true)
    }

    /// Passes one character of `set`, if that is next.
    #[inline]
    pub fn accept(&mut self, set: &str) -> Result<bool, Stop> {
        let is_member = |c| set.bytes().any(|member| c == char::from(member));
        Ok(self.step(Run::None, is_member)?.is_some_and(is_member))
    }

    /// Passes as much of `word` as is next, in either case, and says how much.
    pub fn letters(&mut self, word: &str) -> Result<usize, Stop> {
        for (index, letter) in word.chars().enumerate() {
            let matches = |c: char| c.eq_ignore_ascii_case(&letter);
            if !self.step(Run::None, matches)?.is_some_and(matches) {
                return Ok(index);
            }
        }
        Ok(word.len())
    }

    #[inline]
    pub fn take(&mut self, run: Run) -> Result<&'a [u8], Stop> {
        let start = self.rest;
        while self.step(run, |c| run.includes(c))?.is_some_and(|c| run.includes(c)) {}
        Ok(self.since(start))
    }

    pub fn since(&self, start: &'a [u8]) -> &'a [u8] {
        &start[..start.len() - self.rest.len()]
    }

    pub fn skip_space(&mut self) -> Result<(), Stop> {
        self.take(if self.newline_is_space { Run::Space } else { Run::Blanks })?;
        if self.accept("\n")? { fail("unexpected newline") } else { Ok(()) }
    }

    /// Moves to the start of a value.
    pub fn start_value(&mut self) -> Result<(), Stop> {
        self.skip_space()?;
        self.peek()?.map(drop).ok_or(Stop::End)
    }

    /// Passes blanks and one character, and says whether that ended the line.
    pub fn end_line(&mut self) -> Result<bool, Stop> {
        self.take(Run::Blanks)?;
        Ok(self.next()?.is_none_or(|c| c == '\n'))
    }
}
