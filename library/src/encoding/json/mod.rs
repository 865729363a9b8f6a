//! The natives of `encoding/json`.

mod cursor;
mod decode;
mod encode;
mod plan;
mod scan;
pub mod step;
pub mod text;

use std::sync::{Mutex, PoisonError};

use self::decode::{Decoding, Options};
use self::encode::Encoding;
use self::scan::{Scanner, Stop, SyntaxError};
use self::step::{Action, Step};
use crate::strconv::quote::{self, Show};
use crate::support::job::{self, Job};
use crate::support::scratch::Scratch;
use gol_runtime::heap::Owned;
use gol_runtime::natives;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, LONG_WORK, Running};
use gol_runtime::types::{Kind, Type};
use gol_runtime::value::{Interface, Pointer, Slice};

natives! {
    [resumable]
    fn encode(
        g: &Goroutine,
        value: Interface,
        for_html: bool,
        ends_line: bool,
    ) -> (Slice<u8>, Pointer) {
        encode::encode(g, &value, encode::Options { for_html, ends_line })
    }

    [resumable]
    fn resumeEncoding(g: &Goroutine, job: Job<Encoding<'static>>) {
        encode::resume(g, job.state());
    }

    [bounded]
    fn releaseEncoding(job: Job<Encoding<'static>>) {
        encode::release(job);
    }

    [resumable]
    fn decodeWhole(g: &mut Running, text: Slice<u8>, target: Interface) -> Pointer {
        let options = Options { use_number: false, strict_fields: false };
        match g.compute(text.len(), || scan::scan_whole(&text)) {
            Ok(tape) => decode::decode(g, &text, &tape, target, options),
            Err(error) => bad_syntax(g, error),
        }
    }

    [resumable]
    fn resumeDecoding(g: &Goroutine, job: Job<Decoding<'static>>) {
        decode::resume(g, job.state());
    }

    [bounded]
    fn releaseDecoding(job: Job<Decoding<'static>>) {
        decode::release(job);
    }

    [bounded]
    fn newScanner(g: &Goroutine) -> Owned<Mutex<Scanner>> {
        g.adopt(Mutex::default(), 1 << 10)
    }

    [resumable]
    fn decodeNext(
        g: &mut Running, scanner: Owned<Mutex<Scanner>>, text: Slice<u8>, resumes: bool, last: bool,
        target: Interface, use_number: bool, strict_fields: bool,
    ) -> (usize, Pointer) {
        let lock = || scanner.lock().unwrap_or_else(PoisonError::into_inner);
        let scan = |scanner: &mut Scanner| {
            if !resumes {
                scanner.reset();
            }
            scanner.value(&text, last)
        };

        // Whoever waits for a P must not hold the lock.
        let long_scan = (text.len() >= LONG_WORK).then(|| g.compute(text.len(), || scan(&mut lock())));
        let mut scanner = lock();
        let result = match long_scan.unwrap_or_else(|| scan(&mut scanner)) {
            Ok(end) => {
                let options = Options { use_number, strict_fields };
                (end, decode::decode(g, &text[..end], &scanner.tape, target, options))
            }
            Err(Stop::Incomplete(_)) => return (0, job::NONE),
            Err(stop) => (0, bad_syntax(g, stop.describe(&text))),
        };
        scanner.reset();
        result
    }

    [paced]
    fn checkSyntax(g: &mut Running, text: &[u8]) -> Pointer {
        match g.compute(text.len(), || scan::scan_whole(text)) {
            Ok(_) => job::NONE,
            Err(error) => bad_syntax(g, error),
        }
    }

    [long(valid.len())]
    fn compactValid(valid: &[u8]) -> Scratch {
        Scratch::with(|out| text::compact(out, valid, false))
    }

    [paced]
    fn indentValid(
        g: &mut Running,
        valid: &[u8],
        prefix: &[u8],
        indent: &[u8],
    ) -> Result<Slice<u8>, Panic> {
        let out = g.compute(valid.len(), || text::indent(valid, prefix, indent))?;
        Ok(g.copy_bytes(&out))
    }

    [long(source.len())]
    fn escapeHTML(source: &[u8]) -> Scratch {
        Scratch::with(|out| text::escape_html(out, source))
    }
}

fn bad_syntax(g: &Goroutine, SyntaxError { message, offset }: SyntaxError) -> Pointer {
    job::start(g, &Step { offset, ..Step::new(Action::BadSyntax) }.saying(g, message))
}

/// Whether a map's keys can be JSON's with no method's help.
fn is_plain_key(ty: &Type) -> bool {
    ty.kind == Kind::String || (Kind::Int..=Kind::Uintptr).contains(&ty.kind)
}

/// As `%q` prints it, for a message.
fn quoted(text: &[u8]) -> String {
    let mut literal = Vec::new();
    quote::string(&mut literal, text, Show::Printable);
    String::from_utf8_lossy(&literal).into()
}
