//! Finds the root of a Go tree whose version fits the built-in packages.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::syntax::ast::GoVersion;

/// The release that a `go` of another version is asked for.
const TOOLCHAIN: &str = "go1.26.8";

/// The root, or else what the user can do to get one.
pub fn find() -> Result<PathBuf, String> {
    let wanted = GoVersion::LIBRARY;
    let named = env::var_os("GOROOT").filter(|root| !root.is_empty()).map(PathBuf::from);
    let go = match named {
        Some(root) if fits(&root) => return Ok(std::path::absolute(&root).unwrap_or(root)),
        Some(root) => {
            Some(root.join("bin/go")).filter(|go| is_executable(go)).ok_or_else(|| {
                format!(
                    "GOROOT is {}, which has no Go {wanted}: set it to one that has",
                    root.display()
                )
            })?
        }
        None => go_on_path().ok_or_else(|| {
            format!("install Go {wanted} from https://go.dev/dl, or set GOROOT to where it is")
        })?,
    };

    // A `go` that lies outside its tree is a script or a shim, and only it knows where that is.
    let own = root_around(&go).or_else(|| ask(&go, "local"));
    if let Some(root) = own.filter(|root| fits(root)) {
        return Ok(root);
    }

    eprintln!("gol: {} is not Go {wanted}; asking it for the source of {TOOLCHAIN}", go.display());
    ask(&go, TOOLCHAIN).filter(|root| fits(root)).ok_or_else(|| {
        format!(
            "{} could not fetch {TOOLCHAIN}: install Go {wanted}, or set GOROOT to where it is",
            go.display()
        )
    })
}

fn go_on_path() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let dirs = env::split_paths(&path).filter(|dir| dir.is_absolute());
    dirs.map(|dir| dir.join("go")).find(|go| is_executable(go))
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The tree of which `go` is `bin/go`.
fn root_around(go: &Path) -> Option<PathBuf> {
    let go = fs::canonicalize(go).ok()?;
    let root = go.parent()?.parent()?;
    root.join("VERSION").is_file().then(|| root.to_owned())
}

/// The root that `go` uses with this `GOTOOLCHAIN`, which it may download.
fn ask(go: &Path, toolchain: &str) -> Option<PathBuf> {
    let mut command = Command::new(go);
    command.args(["env", "GOROOT"]).env("GOTOOLCHAIN", toolchain).env_remove("GOROOT");
    // No go.mod is to have a say.
    command.current_dir("/").stdin(Stdio::null()).stderr(Stdio::inherit());

    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(OsString::from_vec(output.stdout.trim_ascii_end().to_vec()).into())
}

/// Whether `root` has the source of some release of the library's version.
fn fits(root: &Path) -> bool {
    let version = fs::read_to_string(root.join("VERSION")).unwrap_or_default();
    version.starts_with(&format!("go{}.", GoVersion::LIBRARY)) && root.join("src/go.mod").is_file()
}
