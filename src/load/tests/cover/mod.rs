//! Coverage: puts a counter at the start of each block of statements, in the text of the source.
//!
//! ```text
//! func abs(x int) int {_cover_.Reach(0);
//!     if x < 0 {_cover_.Reach(1);
//!         return -x
//!     }
//!     _cover_.Reach(2);return x
//! }
//! ```
//!
//! No line moves, so tracebacks stay true, and the compiler need not know of any of it.

mod blocks;
mod literals;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use blocks::Blocks;

use super::is_test;
use crate::load::files::Reader;
use crate::load::{Package, paths};
use crate::source::Span;
use crate::syntax::ast::{File, Import};

/// The path and the name of the package that holds the counters.
pub const PACKAGE: &str = "_cover_";

/// What is to be measured.
#[derive(Clone)]
pub struct Coverage {
    pub mode: Mode,
    /// In place of the package under test: the patterns that name others, and their real directories.
    pub scope: Option<(String, Vec<PathBuf>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Set,
    Count,
    Atomic,
}

impl Mode {
    pub fn parse(text: &str) -> Result<Mode, &'static str> {
        let modes = [Mode::Set, Mode::Count, Mode::Atomic];
        modes.into_iter().find(|mode| mode.name() == text).ok_or("write set, count or atomic")
    }

    pub fn name(self) -> &'static str {
        match self {
            Mode::Set => "set",
            Mode::Count => "count",
            Mode::Atomic => "atomic",
        }
    }
}

/// The counters of one program.
#[derive(Default)]
pub struct Counters {
    count: usize,
    /// A line for each, which is that of a profile but for the count.
    pub blocks: String,
}

impl Counters {
    /// Adds counters to the files of `package` that are in the scope, and are no tests.
    pub fn add_to(
        &mut self,
        package: &mut Package,
        is_under_test: bool,
        coverage: &Coverage,
        reader: &mut Reader,
    ) {
        for file in &mut package.files {
            let name = PathBuf::from(reader.sources.position(file.span).file);
            let is_in_scope = match &coverage.scope {
                Some((_, dirs)) => fs::canonicalize(paths::directory_of(&name))
                    .is_ok_and(|dir| dirs.contains(&dir)),
                None => is_under_test,
            };
            if is_in_scope && !is_test(file, reader.sources) {
                self.add_to_file(file, &name, &name_in_profile(&package.path, &name), reader);
            }
        }
    }

    fn add_to_file(&mut self, file: &mut File, path: &Path, title: &str, reader: &mut Reader) {
        let source = reader.sources.file(file.span).expect("a file that was parsed has text");
        let Blocks { blocks, mut insertions, .. } = Blocks::of(file, source);
        if blocks.is_empty() {
            return;
        }

        for block in blocks {
            let [start, end] = [block.span.start, block.span.end].map(|at| source.position(at));
            let place = format!("{}.{},{}.{}", start.line, start.column, end.line, end.column);
            _ = writeln!(self.blocks, "{title}:{place} {}", block.statements);
            insertions.push((block.counter_at, format!("{PACKAGE}.Reach({});", self.count)));
            self.count += 1;
        }
        // The sort is stable, so a counter goes inside a brace that is added at its place.
        insertions.sort_by_key(|&(at, _)| at);

        let mut text = String::new();
        let mut copied = source.span.start;
        for (at, insertion) in insertions {
            text += &source.text[source.range(Span::new(copied, at))];
            text += &insertion;
            copied = at;
        }
        text += &source.text[source.range(Span::new(copied, source.span.end))];

        let dir = paths::directory_of(path);
        let counting = reader.parse(source.name.clone(), dir, Ok(text.into()), file.version);
        let Some(counting) = counting else { return };
        *file = File { relies_on_assembly: file.relies_on_assembly, ..counting };
        file.imports.push(Import { name: None, path: PACKAGE.into(), path_span: Span::default() });
    }

    /// The source of [`PACKAGE`].
    pub fn source(&self, mode: Mode) -> String {
        let (import, statement) = match mode {
            Mode::Set => ("", "Counts[block] = 1"),
            Mode::Count => ("", "Counts[block]++"),
            Mode::Atomic => ("import \"sync/atomic\"", "atomic.AddUint32(&Counts[block], 1)"),
        };
        format!(
            "package {PACKAGE}\n{import}\nvar Counts [{}]uint32\n\
             //go:norace\nfunc Reach(block int) {{ {statement} }}\n",
            self.count
        )
    }
}

/// `go tool cover` finds a `.go` file by its package's import path, and any other only by an absolute one.
fn name_in_profile(package: &str, file: &Path) -> String {
    let shown = file.display().to_string();
    if !shown.ends_with(".go") || package == super::NAMED_FILES || package.starts_with("_/") {
        return paths::long_name(&shown).unwrap_or(shown);
    }
    format!("{package}/{}", file.file_name().unwrap_or_default().display())
}
