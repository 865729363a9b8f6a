//! `gol fmt`: finds the files, and replaces, lists or compares those that formatting changes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use gol::format::{self, Formatter};
use gol::load::{self, paths};
use gol::source::SourceMap;
use tempfile::NamedTempFile;
use walkdir::{DirEntry, WalkDir};

use super::output::{Reported, fail, print, report};

#[derive(Args)]
pub struct Fmt {
    /// List the files that would change, and change none
    #[arg(short, long)]
    list: bool,
    /// Print what would change, change nothing, and fail if there is anything
    #[arg(short, long)]
    diff: bool,
    /// Files, directories with all below them, or - to format standard input to standard output
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
}

impl Fmt {
    /// A file that fails does not stop the others.
    pub fn run(&self) -> Result<(), Reported> {
        let mut formatter =
            Formatter::new().map_err(|error| report(&[*error], &SourceMap::new()))?;
        let mut outcome = Ok(());
        for file in self.paths.iter().flat_map(|path| source_files(path)) {
            outcome = file.and_then(|file| self.format(&file, &mut formatter)).and(outcome);
        }
        outcome
    }

    fn format(&self, file: &Path, formatter: &mut Formatter) -> Result<(), Reported> {
        let is_stdin = file == "-";
        let (name, bytes) = match is_stdin {
            true => ("<stdin>".to_owned(), load::read(io::stdin())),
            false => (paths::shown_name(file), load::read_path(file)),
        };
        let old = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()).into_owned();

        let mut sources = SourceMap::new();
        let new = load::add_text(name.clone(), bytes, &mut sources)
            .and_then(|span| formatter.format(&sources, span))
            .map_err(|errors| report(&errors, &sources))?;

        if self.list || self.diff {
            if new == old { Ok(()) } else { self.show_change(&name, &old, &new) }
        } else if is_stdin {
            print(new)
        } else if new != old {
            replace(file, &new).map_err(|error| fail(format!("cannot write {name}: {error}")))
        } else {
            Ok(())
        }
    }

    fn show_change(&self, name: &str, old: &str, new: &str) -> Result<(), Reported> {
        if self.list {
            print(format!("{name}\n"))?;
        }
        if !self.diff {
            return Ok(());
        }
        let difference = format::difference(old, new);
        print(difference.unified_diff().header(&format!("{name}.orig"), name).to_string())?;
        Err(Reported)
    }
}

/// The path itself, or if it is a directory or `DIR/...`, the source below it that is the user's own.
fn source_files(path: &Path) -> Vec<Result<PathBuf, Reported>> {
    let top = if path.ends_with("...") { paths::directory_of(path) } else { path };
    if !top.is_dir() {
        return vec![Ok(top.to_owned())];
    }

    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().into_owned();
    let walk = WalkDir::new(top).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|entry| entry.depth() == 0 || !paths::is_skipped(&name(entry)));
    walk.filter_map(|entry| match entry {
        Ok(entry) => (entry.file_type().is_file() && load::is_go(&name(&entry)))
            .then(|| Ok(entry.into_path())),
        Err(error) => Some(Err(fail(error.to_string()))),
    })
    .collect()
}

/// Renames a finished copy over the file, which is therefore whole whatever goes wrong.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    // A link stays a link.
    let file = fs::canonicalize(file)?;
    let original = fs::metadata(&file)?;
    if !original.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Renaming alone would not ask whether the file may be written.
    File::options().write(true).open(&file)?;

    let mut copy = NamedTempFile::new_in(paths::directory_of(&file))?;
    let contents = copy.as_file_mut();
    contents.write_all(text.as_bytes())?;
    fchown(&*contents, Some(original.uid()), Some(original.gid()))?;
    contents.set_permissions(original.permissions())?;
    contents.sync_all()?;
    copy.persist(&file)?;
    Ok(())
}
