//! The natives of `fmt`'s scanning functions.
//!
//! A reader can take back one rune at most, so gol feeds runes only as they are asked for. No Rust
//! state is kept in between: a piece of the format that runs out of text is tried again from its
//! start. It says what [`Run`] it was in, and is not tried again until that ends.
//!
//! Most calls on a `bufio.Reader` are answered from its buffer, with no runes fed at all.

mod input;
mod value;

use self::input::{Input, Run, Stop, fail};
use crate::bufio;
use crate::support::interfaces::Known;
use gol_runtime::natives;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8;
use gol_runtime::value::{Interface, Slice, Str};

#[repr(C)]
struct Scanner {
    format: Str,
    operands: Slice<Interface>,
    /// The input from `at` on is unread. Nothing follows it if `complete`.
    text: Slice<u8>,
    at: usize,
    scanned: usize,
    /// The most characters that may continue `run`.
    allowance: usize,
    /// Of the directive in hand; -1 is none.
    width: i64,
    verb: u32,
    style: Style,
    complete: bool,
    after_literal: bool,
    run: Run,
    /// An error's text, or the token and the `strconv` function that refused it.
    message: Str,
    function: Str,
}

gol_runtime::twins! {
    Scanner starts "fmt.scanner" {
        format, operands, text, at, scanned, allowance, width, verb, style, complete, after_literal,
        run, message, function,
    }
}

/// Numbered as `style` in the gol source.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Style {
    Spaced,
    Line,
    Formatted,
}

/// Numbered as `status` in the gol source.
enum Status {
    Done,
    NeedsRune,
    CallsMethod,
    Failed,
    AtEnd,
    CutShort,
    BadSyntax,
    OutOfRange,
}

natives! {
    [unbounded]
    fn resume(g: &Goroutine, scanner: &mut Scanner) -> u8 {
        scanner.resume(g) as u8
    }

    [unbounded]
    fn scanBuffered(
        g: &Goroutine,
        source: Interface,
        style: u8,
        format: Str,
        operands: Slice<Interface>,
    ) -> bool {
        // SAFETY: this goroutine is reading from `source`, so no other may use it.
        let Some(reader) = (unsafe { bufio::Reader::behind(source) }) else { return false };
        let text = utf8::without_unfinished(reader.unread());
        let style = [Style::Spaced, Style::Line, Style::Formatted][usize::from(style)];
        let mut scanner = Scanner::new(style, format, operands);

        let mut input = Input::new(text, false, style == Style::Spaced);
        let is_done = matches!(scanner.advance(g, &mut input), Stop::Done);
        if is_done {
            reader.pass_runes(text.len() - input.rest.len(), input.looked_ahead);
        }
        is_done
    }

    [unbounded]
    fn feed(g: &Goroutine, scanner: &mut Scanner, rune: u32) -> u8 {
        let c = utf8::scalar(rune);

        if scanner.at == scanner.text.len() {
            scanner.at = 0;
            scanner.text = scanner.text.truncated(0);
        }
        scanner.text = g.append_bytes(scanner.text, c.encode_utf8(&mut [0; 4]).as_bytes());

        scanner.allowance -= 1;
        let continues = scanner.allowance > 0 && scanner.run.admits(c);
        let status = if continues { Status::NeedsRune } else { scanner.resume(g) };
        status as u8
    }
}

impl Scanner {
    fn new(style: Style, format: Str, operands: Slice<Interface>) -> Scanner {
        Scanner {
            format,
            operands,
            text: Slice::NIL,
            at: 0,
            scanned: 0,
            allowance: 0,
            width: 0,
            verb: 0,
            style,
            complete: false,
            after_literal: false,
            run: Run::None,
            message: Str::EMPTY,
            function: Str::EMPTY,
        }
    }

    /// Scans as far as it can, and moves `at` past each piece that it finishes.
    fn advance(&mut self, g: &Goroutine, input: &mut Input) -> Stop {
        loop {
            let before = input.rest.len();
            let scanned = match self.style {
                Style::Formatted => self.piece(g, input),
                Style::Spaced | Style::Line => self.operand(g, input),
            };
            match scanned {
                Ok(()) => self.at += before - input.rest.len(),
                Err(stop) => return stop,
            }
        }
    }

    fn resume(&mut self, g: &Goroutine) -> Status {
        let text = self.text;
        let mut input = Input::new(&text[self.at..], self.complete, self.style == Style::Spaced);
        let stop = self.advance(g, &mut input);
        if let Stop::Needs(run) = stop {
            self.run = run;
            self.allowance = input.allowance;
            return Status::NeedsRune;
        }

        self.at = text.len() - input.rest.len();
        self.run = Run::None;
        match stop {
            Stop::Needs(_) | Stop::Done => Status::Done,
            Stop::Method => Status::CallsMethod,
            Stop::Nil => {
                g.raise_nil();
                Status::Done
            }
            Stop::End => Status::AtEnd,
            Stop::CutShort => Status::CutShort,
            Stop::Failed(message) => {
                self.message = g.new_string(message.as_bytes());
                Status::Failed
            }
            Stop::Refused { function, token, out_of_range } => {
                self.function = g.new_string(function.as_bytes());
                self.message = g.new_string(&token);
                if out_of_range { Status::OutOfRange } else { Status::BadSyntax }
            }
        }
    }

    /// Scans the next operand of `Scan` or `Scanln`.
    fn operand(&mut self, g: &Goroutine, input: &mut Input) -> Result<(), Stop> {
        if self.scanned < self.operands.len() {
            return self.value(g, input, 'v', None);
        }
        if self.style == Style::Line && !input.end_line()? {
            return fail("expected newline");
        }
        Err(Stop::Done)
    }

    /// Matches the next directive, character or run of white space in the format.
    fn piece(&mut self, g: &Goroutine, input: &mut Input) -> Result<(), Stop> {
        let format = self.format;
        let Some((c, size)) = utf8::first(&format) else {
            return if self.scanned < self.operands.len() {
                fail("too many operands")
            } else {
                Err(Stop::Done)
            };
        };

        let size = match *format {
            _ if c.is_whitespace() => match_space(input, &format)?,
            [b'%'] => return fail("missing verb: % at end of format string"),
            [b'%', b'%', ..] if !self.after_literal && input.peek()?.is_some() => {
                match_percent(input)?;
                2
            }
            [b'%', b'%', ..] => {
                match_character(input, '%')?;
                2
            }
            [b'%', ..] => return self.directive(g, input),
            _ => {
                match_character(input, c)?;
                size
            }
        };

        self.format = format.part(&format[size..]);
        self.after_literal = true;
        Ok(())
    }

    fn directive(&mut self, g: &Goroutine, input: &mut Input) -> Result<(), Stop> {
        let format = self.format;
        let digit_count = format[1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = format[1..].split_at(digit_count);
        let width = digits.iter().fold(None, |width: Option<u32>, digit| {
            Some(width.unwrap_or(0).saturating_mul(10).saturating_add((digit - b'0').into()))
        });
        let (verb, size) = utf8::first(rest).unwrap_or((char::REPLACEMENT_CHARACTER, 0));

        if verb != 'c' {
            input.skip_space()?;
        }
        if verb == '%' {
            match_percent(input)?;
            self.format = format.part(&rest[size..]);
            self.after_literal = false;
            return Ok(());
        }
        if self.scanned == self.operands.len() {
            return fail(format!(
                "too few operands for format '%{}'",
                String::from_utf8_lossy(rest)
            ));
        }

        let result = self.value(g, input, verb, width);
        if let Ok(()) | Err(Stop::Method) = result {
            self.format = format.part(&rest[size..]);
            self.after_literal = false;
        }
        result
    }

    fn value(
        &mut self,
        g: &Goroutine,
        input: &mut Input,
        verb: char,
        width: Option<u32>,
    ) -> Result<(), Stop> {
        let operand = self.operands[self.scanned];
        if operand.ty().is_some_and(|ty| Known::Scanner.tab(g, ty).is_some()) {
            self.verb = verb.into();
            self.width = width.map_or(-1, i64::from);
            return Err(Stop::Method);
        }

        input.allowance = width.map_or(usize::MAX, |width| width as usize);
        value::scan(g, input, verb, operand)?;
        input.allowance = usize::MAX;
        self.scanned += 1;
        Ok(())
    }
}

fn match_character(input: &mut Input, wanted: char) -> Result<(), Stop> {
    if input.peek()?.ok_or(Stop::CutShort)? != wanted {
        return fail("input does not match format");
    }
    input.next().map(drop)
}

fn match_percent(input: &mut Input) -> Result<(), Stop> {
    input.start_value()?;
    if input.accept("%")? { Ok(()) } else { fail("missing literal %") }
}

/// Matches the white space that starts `format`, and returns its length.
fn match_space(input: &mut Input, format: &[u8]) -> Result<usize, Stop> {
    let len =
        utf8::runes(format).take_while(|(c, _)| c.is_whitespace()).map(|(_, size)| size).sum();
    let newlines = format[..len].iter().filter(|&&byte| byte == b'\n').count();

    for _ in 0..newlines {
        if !input.end_line()? {
            return fail("newline in format does not match input");
        }
    }

    if newlines == 0 {
        match input.next()? {
            Some('\n') => return fail("newline in input does not match format"),
            Some(c) if !c.is_whitespace() => {
                return fail("expected space in input to match format");
            }
            _ => {}
        }
    }

    if format[len - 1] != b'\n' {
        input.take(Run::Blanks)?;
    }
    Ok(len)
}
