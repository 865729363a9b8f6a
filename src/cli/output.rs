//! What the commands themselves print.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{self, Path, PathBuf};

use gol::diagnostics::{self, Diagnostic};
use gol::source::{SourceMap, Span};

/// A command has failed, and said why.
pub struct Reported;

/// Writes to standard output at once.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Reported> {
    written(write_now(text.as_ref()))
}

/// Reports a failure to write there. A reader that has had enough, as `head` does, is none.
pub fn written(result: io::Result<()>) -> Result<(), Reported> {
    match result {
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

/// Parses the value of an option. If that has been forgotten, the word is the program's, which must not be overwritten.
pub fn file_to_write(text: &str) -> Result<PathBuf, &'static str> {
    let is_script = Path::new(text).is_file()
        && File::open(text).is_ok_and(|file| {
            let mut start = [0; 2];
            file.read_exact_at(&mut start, 0).is_ok() && start == *b"#!"
        });
    if is_script || text.ends_with(".gol") || text.ends_with(".go") {
        return Err("that is source, and the option takes the name of a file to write");
    }
    // Tests run in their own directory.
    path::absolute(text).map_err(|_| "name a file")
}

pub fn unwritable(path: &Path, error: &io::Error) -> Reported {
    fail(format!("cannot write {}: {error}", path.display()))
}

/// Reports an error that has no place in the source.
pub fn fail(title: impl Into<String>) -> Reported {
    report(&[Diagnostic::new(Span::default(), title)], &SourceMap::new())
}
