//! Paths on the disk, and how messages show them.

use std::path::{Component, Path, PathBuf};
use std::{env, fs};

/// What errors and tracebacks call a file.
pub fn shown_name(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}

/// What the running program is told that a file is called: its absolute path. Text from elsewhere has none.
pub fn long_name(shown: &str) -> Option<String> {
    let file = Path::new(shown);
    let name = file.file_name().filter(|_| file.is_file())?;
    Some(as_the_shell_names(directory_of(file)).join(name).display().to_string())
}

/// An absolute path as `./rest`, if it is below the working directory.
pub fn shortened(path: &Path) -> PathBuf {
    match env::current_dir().ok().and_then(|current| path.strip_prefix(current).ok()) {
        Some(rest) => Path::new(".").join(rest).components().collect(),
        None => path.to_owned(),
    }
}

/// An absolute path without `.` and `..`. As in Go, links are not followed to remove them.
pub fn clean(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = clean.pop(),
            _ => clean.push(component),
        }
    }
    clean
}

/// The absolute name of a directory, by way of the links in `$PWD` if that leads there.
pub fn as_the_shell_names(dir: &Path) -> PathBuf {
    let real = fs::canonicalize(dir).unwrap_or_else(|_| dir.to_owned());
    let logical = clean(&Path::new(&env::var_os("PWD").unwrap_or_default()).join(dir));
    let leads_there = fs::canonicalize(&logical).is_ok_and(|target| target == real);
    if logical.is_absolute() && leads_there { logical } else { real }
}

/// Whether `./...` passes over a directory of this name.
pub fn is_skipped(name: &str) -> bool {
    name.starts_with(['.', '_']) || name == "testdata" || name == "vendor"
}

pub fn directory_of(file: &Path) -> &Path {
    file.parent().filter(|dir| *dir != "").unwrap_or(Path::new("."))
}

/// The directory of a lone file, or if that is a link, as in `~/bin`, of the file that it leads to.
pub fn home_of(file: &Path) -> PathBuf {
    if file.is_symlink()
        && let Ok(target) = fs::canonicalize(file)
    {
        return directory_of(&target).to_owned();
    }
    directory_of(file).to_owned()
}
