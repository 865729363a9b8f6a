//! The natives of `encoding/json`.

mod decode;
mod encode;
mod plan;
mod scan;
mod step;
pub mod text;

use std::sync::{Mutex, PoisonError};

use self::decode::Options;
use self::encode::Encoder;
use self::scan::{Scanner, Stop, SyntaxError};
use self::step::{Action, Step};
use super::strconv::quote::{self, Show};
use crate::heap::Owned;
use crate::library::support::scratch::Scratch;
use crate::library::support::slice_or_nil;
use crate::natives;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::{Kind, Type};
use crate::value::{Interface, Slice};

natives! {
    fn encodePass(
        g: &Goroutine, value: Slice<Interface>, for_html: bool, answers: Slice<Step>,
    ) -> Result<(Slice<u8>, Slice<Step>), Panic> {
        let mut encoder = Encoder::new(g, for_html, &answers);
        let encoded = encoder.encode(&value[0]);
        encoder.shortage.map_or(Ok(()), Err)?;
        Ok(match encoded {
            _ if !encoder.questions.is_empty() => (Slice::NIL, g.new_slice(&encoder.questions)),
            Err(fault) => (Slice::NIL, g.new_slice(&[*fault])),
            Ok(()) => (g.new_slice(&encoder.out), Slice::NIL),
        })
    }

    fn decodeWhole(g: &Goroutine, text: &[u8], target: Interface) -> Slice<Step> {
        let options = Options { use_number: false, strict_fields: false };
        match scan::scan_whole(text) {
            Ok(tape) => slice_or_nil(g, &decode::decode(g, text, &tape, target, options)),
            Err(error) => bad_syntax(g, error),
        }
    }

    fn newScanner(g: &Goroutine) -> Owned<Mutex<Scanner>> {
        g.adopt(Mutex::default(), 1 << 10)
    }

    fn decodeNext(
        g: &Goroutine, scanner: Owned<Mutex<Scanner>>, text: &[u8], resumes: bool, last: bool,
        target: Interface, use_number: bool, strict_fields: bool,
    ) -> (usize, Slice<Step>) {
        let mut scanner = scanner.lock().unwrap_or_else(PoisonError::into_inner);
        if !resumes {
            scanner.reset();
        }
        let result = match scanner.value(text, last) {
            Ok(end) => {
                let options = Options { use_number, strict_fields };
                (end, slice_or_nil(g, &decode::decode(g, text, &scanner.tape, target, options)))
            }
            Err(Stop::Incomplete(_)) => return (0, Slice::NIL),
            Err(stop) => (0, bad_syntax(g, stop.describe(text))),
        };
        scanner.reset();
        result
    }

    fn storeEntry(g: &Goroutine, steps: Slice<Step>) -> Result<(), Panic> {
        steps[0].entry.map_or(Ok(()), |entry| entry.store(g))
    }

    fn checkSyntax(g: &Goroutine, text: &[u8]) -> Slice<Step> {
        scan::scan_whole(text).map_or_else(|error| bad_syntax(g, error), |_| Slice::NIL)
    }

    fn compactValid(valid: &[u8]) -> Scratch {
        Scratch::with(|out| text::compact(out, valid, false))
    }

    fn indentValid(g: &Goroutine, valid: &[u8], prefix: &[u8], indent: &[u8]) -> Result<Slice<u8>, Panic> {
        text::indent(valid, prefix, indent).map(|out| g.new_slice(&out))
    }

    fn escapeHTML(source: &[u8]) -> Scratch {
        Scratch::with(|out| text::escape_html(out, source))
    }
}

fn bad_syntax(g: &Goroutine, SyntaxError { message, offset }: SyntaxError) -> Slice<Step> {
    g.new_slice(&[Step { offset, ..Step::new(Action::BadSyntax) }.saying(g, message)])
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
