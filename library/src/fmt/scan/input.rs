//! The text that has arrived, read a character at a time.

use std::borrow::Cow;

use gol_runtime::text::utf8;

/// Why scanning does not go on.
pub enum Stop {
    Done,
    /// More text is needed, and nothing will change while it continues this run.
    Needs(Run),
    /// The operand scans itself.
    Method,
    /// The operand is a nil pointer.
    Nil,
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
    /// The inside of a raw string.
    Raw,
    /// The inside of a quoted string, perhaps just after a backslash.
    Quoted(bool),
}

impl Run {
    /// Whether `c` continues the run.
    #[inline(always)]
    pub fn admits(&mut self, c: char) -> bool {
        match *self {
            Run::None => false,
            Run::Space => c.is_whitespace(),
            Run::Blanks => c.is_whitespace() && c != '\n',
            Run::Word => !c.is_whitespace(),
            Run::Digits(radix) => c.is_digit(radix.into()),
            Run::Separated(radix) => c == '_' || c.is_digit(radix.into()),
            Run::Raw => c != '`',
            Run::Quoted(escaped) => {
                *self = Run::Quoted(!escaped && c == '\\');
                escaped || c != '"'
            }
        }
    }
}

pub struct Input<'a> {
    pub rest: &'a [u8],
    /// How many more characters a directive's width allows.
    pub allowance: usize,
    /// Whether the first character of `rest` has been looked at.
    pub looked_ahead: bool,
    complete: bool,
    newline_is_space: bool,
}

impl<'a> Input<'a> {
    pub fn new(rest: &'a [u8], complete: bool, newline_is_space: bool) -> Input<'a> {
        Input { rest, allowance: usize::MAX, looked_ahead: false, complete, newline_is_space }
    }

    /// The next character, which may continue `run`, and its size.
    #[inline(always)]
    fn look(&mut self, run: Run) -> Result<Option<(char, usize)>, Stop> {
        match utf8::first(self.rest) {
            _ if self.allowance == 0 => Ok(None),
            None if !self.complete => Err(Stop::Needs(run)),
            next => {
                self.looked_ahead = true;
                Ok(next)
            }
        }
    }

    #[inline(always)]
    fn next_if(&mut self, run: Run, test: impl FnOnce(char) -> bool) -> Result<Option<char>, Stop> {
        let Some((c, size)) = self.look(run)? else { return Ok(None) };
        if !test(c) {
            return Ok(None);
        }

        self.rest = &self.rest[size..];
        self.allowance -= 1;
        self.looked_ahead = false;
        Ok(Some(c))
    }

    #[inline]
    pub fn peek(&mut self) -> Result<Option<char>, Stop> {
        Ok(self.look(Run::None)?.map(|(c, _)| c))
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<char>, Stop> {
        self.next_if(Run::None, |_| true)
    }

    /// Passes one character of `set`, if that is next.
    #[inline(always)]
    pub fn accept(&mut self, set: &str) -> Result<bool, Stop> {
        Ok(self.next_if(Run::None, |c| set.bytes().any(|member| c == member.into()))?.is_some())
    }

    /// Passes as much of `word` as is next, in either case, and says how much.
    pub fn letters(&mut self, word: &str) -> Result<usize, Stop> {
        for (index, letter) in word.chars().enumerate() {
            if self.next_if(Run::None, |c| c.eq_ignore_ascii_case(&letter))?.is_none() {
                return Ok(index);
            }
        }
        Ok(word.len())
    }

    #[inline(always)]
    pub fn take(&mut self, mut run: Run) -> Result<&'a [u8], Stop> {
        let start = self.rest;
        while self.next_if(run, |c| run.admits(c))?.is_some() {}
        Ok(self.since(start))
    }

    pub fn since(&self, start: &'a [u8]) -> &'a [u8] {
        &start[..start.len() - self.rest.len()]
    }

    pub fn skip_space(&mut self) -> Result<(), Stop> {
        if self.newline_is_space {
            return self.take(Run::Space).map(drop);
        }
        self.take(Run::Blanks)?;
        if self.accept("\n")? { fail("unexpected newline") } else { Ok(()) }
    }

    /// Moves to the start of a value.
    pub fn start_value(&mut self) -> Result<(), Stop> {
        self.skip_space()?;
        match self.peek()? {
            Some(_) => Ok(()),
            None => Err(Stop::End),
        }
    }

    /// Passes blanks and one character, and says whether that ended the line.
    pub fn end_line(&mut self) -> Result<bool, Stop> {
        self.take(Run::Blanks)?;
        Ok(self.next()?.is_none_or(|c| c == '\n'))
    }
}
