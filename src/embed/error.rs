//! What can go wrong, as values.

use std::any::Any;
use std::fmt;

use crate::diagnostics;
use crate::source::{SourceMap, Span};

/// Why source does not compile. It displays as `gol check` would print it, without colour.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    /// Each mistake, in the order of the source. There is at least one.
    pub diagnostics: Vec<Diagnostic>,
    rendered: String,
}

/// One mistake in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// From 1, or 0 if the mistake has no place in the source.
    pub line: u32,
    /// In bytes, counted like the line.
    pub column: u32,
    /// How to put it right.
    pub hint: Option<String>,
}

/// Why a run or a call has no result. A report is what Go would print, traceback included.
///
/// An instance survives the first four. Any other has ended it, and is what its later calls return.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// There is no such function, or its types do not fit the Rust ones.
    BadCall(String),
    /// The function's last result was an `error` with this text, where a byte that is not UTF-8 is
    /// written as in `\xff`.
    Returned(String),
    /// A result holds a string of these bytes, which a `String` cannot. Ask for a
    /// [`ByteString`](super::ByteString) to get it.
    NotUtf8(Vec<u8>),
    /// The report of a panic. It ends the instance unless it is on the goroutine of a call.
    Panic(String),
    /// The message of a panic in a host function or a writer.
    HostPanic(String),
    /// The traceback of the goroutine, which waits for something that nothing can bring about.
    Deadlock(String),
    /// The report of a stack overflow.
    StackOverflow(String),
    /// The report of any other fatal error, such as unlocking an unlocked mutex.
    Fatal(String),
    /// The script called `os.Exit` with this status.
    Exit(i32),
    /// See [`Canceller`](super::Canceller).
    Cancelled,
    /// See [`Settings::time_limit`](super::Settings::time_limit).
    TimeLimit,
    /// See [`Settings::heap_limit`](super::Settings::heap_limit).
    HeapLimit,
}

impl CompileError {
    pub(super) fn new(errors: &[diagnostics::Diagnostic], sources: &SourceMap) -> CompileError {
        let describe = |error: &diagnostics::Diagnostic| {
            let position = sources.file(error.span).map(|_| sources.position(error.span));
            let (line, column) = position.map_or((0, 0), |place| (place.line, place.column));
            Diagnostic { message: error.title.clone(), line, column, hint: error.hint.clone() }
        };
        CompileError {
            diagnostics: errors.iter().map(describe).collect(),
            rendered: diagnostics::render(errors, sources, false),
        }
    }

    /// For a problem that is not in the source.
    pub(super) fn general(problem: String) -> CompileError {
        let error = diagnostics::Diagnostic::new(Span::default(), problem);
        CompileError::new(&[error], &SourceMap::new())
    }
}

impl Error {
    pub(super) fn of_host_panic(payload: Box<dyn Any + Send>) -> Error {
        Error::HostPanic(crate::panic_message(&*payload).to_owned())
    }
}

/// The text, with each byte that is not UTF-8 as an escape.
pub(super) fn readable(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rendered.trim_end())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::BadCall(text)
            | Error::Returned(text)
            | Error::Panic(text)
            | Error::StackOverflow(text)
            | Error::Fatal(text) => f.write_str(text.trim_end()),
            Error::NotUtf8(bytes) => write!(f, "the string \"{}\" is not UTF-8", readable(bytes)),
            Error::HostPanic(text) => write!(f, "the host panicked: {text}"),
            Error::Deadlock(text) => write!(f, "deadlock\n\n{}", text.trim_end()),
            Error::Exit(status) => write!(f, "exit status {status}"),
            Error::Cancelled => f.write_str("cancelled"),
            Error::TimeLimit => f.write_str("time limit exceeded"),
            Error::HeapLimit => f.write_str("heap limit exceeded"),
        }
    }
}

impl std::error::Error for CompileError {}
impl std::error::Error for Error {}
