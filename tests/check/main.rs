//! The type checker, through the front end as a whole.

mod cases;
mod facts;
mod hints;
mod limits;
mod mutation;
mod versions;

use gol::check::{Checker, Program};
use gol::diagnostics::Diagnostic;
use gol::load::{self, Input};

/// As large as the command line's.
const STACK_SIZE: usize = 256 << 20;

/// Loads and checks one file.
fn check(source: impl Into<Vec<u8>>) -> (Checker, Result<Program, Vec<Diagnostic>>) {
    let input = Input::Text { name: "test.gol".to_owned(), text: source.into() };
    let mut sources = Default::default();
    let mut ids = Default::default();
    let packages = load::load(&input, &mut sources, &mut ids);
    let mut checker = Checker::new(sources, ids);
    let program = packages.and_then(|packages| checker.check_program(packages));
    (checker, program)
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        thread.unwrap().join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The name and text of each file in `tests/check/cases`.
fn case_files() -> Vec<(String, String)> {
    let entries =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/check/cases")).unwrap();
    let read = |path: std::path::PathBuf| {
        (path.display().to_string(), std::fs::read_to_string(path).unwrap())
    };
    let mut files: Vec<_> = entries.map(|entry| read(entry.unwrap().path())).collect();
    files.sort();
    files
}
