//! What the commands themselves print.

use std::io::{self, Write};

use gol::diagnostics::{self, Diagnostic};
use gol::source::{SourceMap, Span};

/// A command has failed, and said why.
pub struct Reported;

/// Writes to standard output at once. A reader that has had enough, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Reported> {
    match write_now(text.as_ref()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(fail(format!("cannot write output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn write_now(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// Writes to standard error. If that fails, there is nowhere to say so.
pub fn say(text: impl AsRef<[u8]>) {
    _ = io::stderr().write_all(text.as_ref());
}

pub fn report(errors: &[Diagnostic], sources: &SourceMap) -> Reported {
    diagnostics::report(errors, sources);
    Reported
}

/// Reports an error that has no place in the source.
pub fn fail(title: impl Into<String>) -> Reported {
    report(&[Diagnostic::new(Span::default(), title)], &SourceMap::new())
}
