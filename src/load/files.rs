//! Turns files and directories into syntax trees.

use std::cell::LazyCell;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::constraints::{self, Architecture, Constraint, Fault};
use super::paths::{directory_of, long_name, shown_name};
use super::{Environment, selection};
use crate::diagnostics::{Diagnostic, MAX_ERRORS};
use crate::source::{SourceMap, Span};
use crate::syntax::ast::{File, GoVersion, Item};
use crate::syntax::{self, NodeIds};

/// The most bytes of source in one program.
pub const MAX_SOURCE: usize = 128 << 20;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Reader<'a> {
    pub sources: &'a mut SourceMap,
    pub ids: &'a mut NodeIds,
    pub errors: Vec<Diagnostic>,
    /// The source is a host's script, which can name nothing on the disk.
    pub is_hosted: bool,
    pub environment: Environment,
}

impl<'a> Reader<'a> {
    pub fn new(
        environment: Environment,
        sources: &'a mut SourceMap,
        ids: &'a mut NodeIds,
    ) -> Reader<'a> {
        Reader { sources, ids, errors: Vec::new(), is_hosted: false, environment }
    }

    /// What it embeds is looked for in `dir`.
    pub fn lone_file(
        &mut self,
        name: String,
        dir: &Path,
        bytes: io::Result<Vec<u8>>,
    ) -> Option<File> {
        let constraint = bytes.as_deref().ok().and_then(|bytes| Constraint::of(bytes, &[]).ok());
        let version =
            constraint.and_then(|constraint| constraint.version).unwrap_or(GoVersion::LATEST);
        self.parse(name, dir, bytes, version)
    }

    /// The files of the package in `dir`, whose module is written in `version`, for the import at `wanted`.
    pub fn directory(&mut self, dir: &Path, version: GoVersion, wanted: Span) -> Vec<File> {
        let files = self.members(dir, constraints::is_source, version, wanted);
        self.errors.extend(mixed_packages(&files));
        files
    }

    /// The same for the files whose names it `admits`, whatever their packages.
    pub fn members(
        &mut self,
        dir: &Path,
        admits: impl Fn(&str) -> bool,
        version: GoVersion,
        wanted: Span,
    ) -> Vec<File> {
        let errors_before = self.errors.len();
        let paths = source_paths(dir, admits).unwrap_or_else(|error| {
            self.errors.push(unreadable(wanted, &dir.display().to_string(), &error));
            Vec::new()
        });

        let architecture = selection::architecture(dir, &self.environment);
        let suited = paths.iter().filter(|path| constraints::suits_on(path, architecture));
        let mut files: Vec<File> =
            suited.filter_map(|path| self.member(path, architecture, version)).collect();
        selection::shed_cgo(&mut files, self.sources, &self.environment);
        note_assembly(&mut files, dir);
        if files.is_empty() && self.errors.len() == errors_before {
            let problem = if paths.is_empty() {
                "no Go files"
            } else {
                "build constraints exclude all Go files"
            };
            self.errors.push(Diagnostic::new(wanted, format!("{problem} in {}", dir.display())));
        }
        files
    }

    /// A file of a directory, unless its constraints exclude it.
    fn member(
        &mut self,
        path: &Path,
        architecture: Architecture,
        version: GoVersion,
    ) -> Option<File> {
        let name = shown_name(path);
        let bytes = self.environment.read(path);
        let source = bytes.as_deref().unwrap_or_default();
        match Constraint::on(architecture, source, &self.environment.tags()) {
            Ok(constraint) if constraint.holds => {
                self.parse(name, directory_of(path), bytes, constraint.version.unwrap_or(version))
            }
            Ok(_) => None,
            Err(fault) => {
                let (line, problem, hint) = match fault {
                    Fault::Malformed { line } => (
                        line,
                        "malformed",
                        "a constraint is tags joined by !, &&, || and parentheses",
                    ),
                    Fault::Repeated { line } => (line, "second", "join the two with &&"),
                };
                let title = format!("{name}:{line}: {problem} //go:build line");
                self.errors.push(Diagnostic::new(Span::default(), title).with_hint(hint));
                None
            }
        }
    }

    pub fn parse(
        &mut self,
        name: String,
        dir: &Path,
        bytes: io::Result<Vec<u8>>,
        version: GoVersion,
    ) -> Option<File> {
        let span = self.text(name, bytes)?;
        let mut file = match syntax::parse_file(self.sources, span, self.ids) {
            Ok(file) => file,
            Err(errors) => {
                self.errors.extend(errors);
                return None;
            }
        };
        self.embed_files(&mut file, dir);
        Some(File { version, ..file })
    }

    /// Adds a file's text to the sources, if it is text as Go wants it: UTF-8 without NULs.
    pub fn text(&mut self, name: String, bytes: io::Result<Vec<u8>>) -> Option<Span> {
        let error = match bytes {
            Err(error) => unreadable(Span::default(), &name, &error),
            Ok(bytes) if self.sources.size() + bytes.len() > MAX_SOURCE => {
                let limit = MAX_SOURCE >> 20;
                Diagnostic::new(
                    Span::default(),
                    format!("{name} is too large: the limit is {limit} MiB of source"),
                )
            }
            Ok(bytes) if has_wide_characters(&bytes) => {
                Diagnostic::new(Span::default(), format!("{name} is in UTF-16 or UTF-32"))
                    .with_hint("save it as UTF-8")
            }
            Ok(bytes) => return self.decode(name, bytes),
        };
        self.errors.push(error);
        None
    }

    fn decode(&mut self, name: String, mut bytes: Vec<u8>) -> Option<Span> {
        if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            bytes.drain(..BYTE_ORDER_MARK.len());
        }
        let (text, invalid) = match String::from_utf8(bytes) {
            Ok(text) => (text, None),
            Err(error) => (
                String::from_utf8_lossy(error.as_bytes()).into_owned(),
                Some(error.utf8_error().valid_up_to()),
            ),
        };

        let faults = [
            (invalid, "invalid UTF-8 encoding", "save the file as UTF-8"),
            // Such a file is one line, and after a `//` would pass for an empty script.
            (
                text.trim_end().find('\r').filter(|_| !text.contains('\n')),
                "lines end in a carriage return alone",
                "save the file with LF or CRLF line endings",
            ),
            (
                text.find('\0'),
                "invalid NUL character",
                "is this a text file? In a string, write \\x00",
            ),
        ];
        let first = faults
            .into_iter()
            .filter_map(|(offset, title, hint)| Some((offset?, title, hint)))
            .min();
        // No editor shows these marks, so each is pointed out.
        let marks = text.match_indices(BYTE_ORDER_MARK).map(|(offset, _)| {
            (offset, "invalid byte order mark in the middle of the file", "delete it")
        });
        let faults: Vec<_> = first.into_iter().chain(marks.take(MAX_ERRORS)).collect();

        let path = if self.is_hosted { None } else { long_name(&name) };
        let span = self.sources.add(name, text);
        self.sources.set_last_path(path);

        for &(offset, title, hint) in &faults {
            let at = span.start + offset as u32;
            self.errors.push(Diagnostic::new(Span::new(at, at), title).with_hint(hint));
        }
        faults.is_empty().then_some(span)
    }
}

fn note_assembly(files: &mut [File], dir: &Path) {
    let lacks_body = |item: &Item| matches!(item, Item::Func(func) if func.body.is_none());
    let has_assembly = LazyCell::new(|| {
        source_paths(dir, |name| name.ends_with(".s")).is_ok_and(|paths| !paths.is_empty())
    });
    for file in files {
        file.relies_on_assembly = file.items.iter().any(lacks_body) && *has_assembly;
    }
}

/// Whether it starts with a byte order mark, or with ASCII, in UTF-16 or UTF-32.
fn has_wide_characters(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=255, 0, ..] | [1..=255, 0, 1..=255, 0, ..]
    )
}

pub fn read_path(path: &Path) -> io::Result<Vec<u8>> {
    read(fs::File::open(path)?)
}

/// Reads to the end, or far enough to know that the source is too large.
pub fn read(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    source.take(MAX_SOURCE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(wanted: Span, name: &str, error: &io::Error) -> Diagnostic {
    let reason = error.to_string().to_lowercase();
    Diagnostic::new(
        wanted,
        format!("cannot read {name}: {}", reason.split(" (os error").next().unwrap_or(&reason)),
    )
}

pub fn source_paths(dir: &Path, admits: impl Fn(&str) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.file_name().is_some_and(|name| admits(&name.to_string_lossy())));
    paths.retain(|path| !path.is_dir());
    paths.sort();
    Ok(paths)
}

pub fn mixed_packages(files: &[File]) -> Option<Diagnostic> {
    if files.len() > 1
        && let Some(script) = files.iter().find(|file| file.package.is_none())
    {
        let error =
            Diagnostic::new(script.span, "a file with no package clause cannot share a package");
        return Some(error.with_hint("add the package clause, or run this script by its own name"));
    }
    let mut names = files.iter().filter_map(|file| file.package);
    let first = names.next()?;
    let other = names.find(|other| other.name != first.name)?;
    let title = format!("found packages {} and {} in one directory", first.name, other.name);
    Some(Diagnostic::new(other.span, title).with_secondary(first.span, "the first file says this"))
}
