//! Which files are scripts and their tests. They belong to no package: each test is run apart, with
//! the script that it is named after.

use std::path::{Path, PathBuf};

use super::target::built_files;
use crate::load::{Environment, files};
use crate::syntax::outline;

const SCRIPT: &str = ".gol";
const TEST: &str = "_test.gol";

/// The files in `dir` that stand apart, and those of its package.
pub fn apart_and_members(dir: &Path, environment: &Environment) -> (Vec<PathBuf>, Vec<PathBuf>) {
    built_files(dir, environment).into_iter().partition(|file| stands_apart(file, environment))
}

/// Whether it is a script, or the test of one.
pub fn stands_apart(file: &Path, environment: &Environment) -> bool {
    is_script(file, environment) || subject_of(file, environment).is_some()
}

/// `tool.gol` for `tool_test.gol`, if that is a script.
pub fn subject_of(test: &Path, environment: &Environment) -> Option<PathBuf> {
    let stem = test.file_name()?.to_str()?.strip_suffix(TEST)?;
    Some(test.with_file_name(format!("{stem}{SCRIPT}"))).filter(|file| is_script(file, environment))
}

/// The file itself if it is a test, or else the test beside it.
pub fn test_of(file: &Path) -> Option<PathBuf> {
    let name = file.file_name()?.to_str()?;
    if name.ends_with(TEST) {
        return Some(file.to_owned());
    }
    let stem = name.strip_suffix(SCRIPT)?;
    Some(file.with_file_name(format!("{stem}{TEST}"))).filter(|test| test.is_file())
}

/// A `.go` file is not taken for one, so that a forgotten package clause is reported.
fn is_script(file: &Path, environment: &Environment) -> bool {
    let lacks_clause = |bytes: Vec<u8>| {
        let text = String::from_utf8_lossy(&bytes);
        outline::package_name(text.trim_start_matches(files::BYTE_ORDER_MARK)).is_none()
    };
    file.to_string_lossy().ends_with(SCRIPT) && environment.read(file).is_ok_and(lacks_clause)
}
