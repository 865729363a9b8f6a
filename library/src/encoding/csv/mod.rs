//! The natives of `encoding/csv`.
//!
//! The `csv` crate is not used: programs see Go's errors, their positions, and its lazy quotes.

mod parser;

use std::sync::{Mutex, MutexGuard, PoisonError};

use self::parser::{Dialect, Ending, Fault, Parser, Position, Progress};
use crate::internal::text::search::first_where;
use crate::support::scratch::Scratch;
use gol_runtime::heap::Owned;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::text::utf8;
use gol_runtime::value::{BorrowedSlice, Slice, Str};

#[repr(C)]
struct Reader {
    comma: u32,
    comment: u32,
    fields_per_record: i64,
    lazy_quotes: bool,
    trim_leading_space: bool,
    reuse_record: bool,
    trailing_comma: bool,
    parser: Owned<Mutex<Parser>>,
}

gol_runtime::twins! {
    Reader starts "encoding/csv.Reader" {
        comma, comment, fields_per_record, lazy_quotes, trim_leading_space, reuse_record,
        trailing_comma, parser,
    }
}

/// Numbered as `outcome` in the gol source.
enum Outcome {
    NeedsLine,
    Complete,
    Interrupted,
    BareQuote,
    BadQuote,
    WrongCount,
}

gol_runtime::natives! {
    [bounded]
    fn canDelimit(rune: u32) -> bool {
        let is_reserved = |c| matches!(c, '\0' | '"' | '\r' | '\n' | char::REPLACEMENT_CHARACTER);
        char::from_u32(rune).is_some_and(|c| !is_reserved(c))
    }

    [bounded]
    fn newParser(g: &Goroutine) -> Owned<Mutex<Parser>> {
        g.adopt(Mutex::default(), 1 << 10)
    }

    [long(part.len())]
    fn holdPart(parser: Owned<Mutex<Parser>>, part: &[u8]) {
        lock(&parser).hold(part);
    }

    [unbounded]
    fn takeLine(
        g: &Goroutine,
        reader: &mut Reader,
        room: Slice<Str>,
        line: &[u8],
        failed: bool,
        at_end: bool,
    ) -> (Slice<Str>, u8) {
        let ending = if at_end {
            Ending::End
        } else if failed {
            Ending::Failure
        } else {
            Ending::Newline
        };
        let (record, outcome) = reader.take_line(g, room, line, ending);
        (record, outcome as u8)
    }

    [bounded]
    fn offsetOf(parser: Owned<Mutex<Parser>>) -> usize {
        lock(&parser).offset
    }

    [bounded]
    fn fieldAt(parser: Owned<Mutex<Parser>>, index: usize) -> (usize, usize) {
        lock(&parser).fields.get(index).map_or((0, 0), |field| (field.start.line, field.start.column))
    }

    [bounded]
    fn faultAt(parser: Owned<Mutex<Parser>>) -> (usize, usize, usize) {
        let Parser { first_line, fault_at, .. } = *lock(&parser);
        (first_line, fault_at.line, fault_at.column)
    }

    [paced]
    fn appendRecord(
        g: &mut Running,
        to: Slice<u8>,
        record: BorrowedSlice<Str>,
        comma: u32,
        use_crlf: bool,
    ) -> Result<Slice<u8>, Panic> {
        let newline: &[u8] = if use_crlf { b"\r\n" } else { b"\n" };
        let work = record.iter().map(|field| field.len() + 1).sum();
        let line = g.compute(work, || write_record(&record, utf8::scalar(comma), newline))?;
        Ok(g.append_bytes(to, &line))
    }
}

fn lock(parser: &Mutex<Parser>) -> MutexGuard<'_, Parser> {
    parser.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reader {
    /// Parses one more line. A record that it completes goes into `room`'s array if it fits.
    fn take_line(
        &mut self,
        g: &Goroutine,
        room: Slice<Str>,
        line: &[u8],
        ending: Ending,
    ) -> (Slice<Str>, Outcome) {
        let mut comma = [0; 4];
        let mut comment = [0; 4];
        let dialect = Dialect {
            comma: utf8::scalar(self.comma).encode_utf8(&mut comma).as_bytes(),
            comment: (self.comment != 0)
                .then(|| utf8::scalar(self.comment).encode_utf8(&mut comment).as_bytes()),
            lazy_quotes: self.lazy_quotes,
            trim_leading_space: self.trim_leading_space,
        };

        let mut parser = lock(&self.parser);
        let progress = parser.take_line(&dialect, line, ending);
        let count = parser.fields.len() as i64;
        let outcome = match progress {
            Ok(Progress::NeedsLine) => return (Slice::NIL, Outcome::NeedsLine),
            Ok(Progress::NoRecord) => return (Slice::NIL, Outcome::Interrupted),
            Err(Fault::BareQuote) => Outcome::BareQuote,
            Err(Fault::BadQuote) => Outcome::BadQuote,
            Ok(Progress::Record) if ending == Ending::Failure => Outcome::Interrupted,
            Ok(Progress::Record)
                if self.fields_per_record > 0 && count != self.fields_per_record =>
            {
                parser.fault_at = Position { line: parser.first_line, column: 1 };
                Outcome::WrongCount
            }
            Ok(Progress::Record) => Outcome::Complete,
        };

        if self.fields_per_record == 0 {
            self.fields_per_record = count;
        }

        // The fields share one string.
        let text = g.new_string(&parser.text);
        let fields = parser.fields.iter().map(|field| text.part(&text[field.text.clone()]));
        let len = fields.len();
        if len > room.cap() {
            return (g.build_slice(len, fields), outcome);
        }

        for (index, field) in fields.enumerate() {
            // SAFETY: the index is below the slice's capacity.
            unsafe { room.data().cast::<Str>().add(index).write(field) };
        }
        // SAFETY: the first `len` elements have just been written.
        (unsafe { Slice::from_raw(room.data(), len, room.cap()) }, outcome)
    }
}

fn write_record(record: &[Str], comma: char, newline: &[u8]) -> Result<Scratch, Panic> {
    let mut out = Scratch::take();
    for (index, field) in record.iter().enumerate() {
        out.keep_ahead()?;
        if index > 0 {
            utf8::push(&mut out, comma);
        }
        // PostgreSQL takes a bare `\.` for the end of the data.
        let needs_quotes = **field == *b"\\."
            || utf8::first(field).is_some_and(|(c, _)| c.is_whitespace())
            || first_where(field, |c| c == comma || matches!(c, '"' | '\r' | '\n')).is_some();

        if !needs_quotes {
            out.extend_from_slice(field);
            continue;
        }

        out.push(b'"');
        for &byte in field.iter() {
            match byte {
                b'"' => out.extend_from_slice(b"\"\""),
                b'\n' => out.extend_from_slice(newline),
                b'\r' if newline.contains(&byte) => {}
                _ => out.push(byte),
            }
        }
        out.push(b'"');
    }
    out.extend_from_slice(newline);
    Ok(out)
}
