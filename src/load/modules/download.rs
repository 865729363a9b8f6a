//! Runs the `go` command to fill the module cache. It knows the user's proxies and credentials, and
//! gol knows neither.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::process::{Command, Output};

use super::cache::Part;
use super::checksums::Checksums;
use super::manifest::ModuleVersion;
use crate::load::Environment;

/// Returns what `go` wrote on standard error, or else why it could not run.
pub fn run(
    modules: &[&ModuleVersion],
    part: Part,
    checksums: &Checksums,
    environment: &Environment,
) -> Result<String, String> {
    if environment.is_offline {
        return Err("`gol check` downloads it".to_owned());
    }
    if environment.gomodcache.is_empty() {
        return Err("there is no module cache: set GOMODCACHE".to_owned());
    }

    let notice = match (part, modules) {
        (Part::Manifest, [module]) => format!("the go.mod of {module}"),
        (Part::Manifest, _) => format!("the go.mod of {} modules", modules.len()),
        (Part::Files, _) => Vec::from_iter(modules.iter().map(ToString::to_string)).join(", "),
    };
    // The download matters more than a reader of the notice.
    _ = writeln!(io::stderr(), "gol: downloading {notice}");

    match run_in_own_module(modules, part, checksums, environment) {
        Ok(output) => Ok(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err("gol downloads with the `go` command: install Go, or vendor the module".to_owned())
        }
        Err(error) => Err(format!("cannot run go: {error}")),
    }
}

/// In an empty module, `go` can change none of the user's files. That module's `go.sum` has what is
/// expected, so that `go` refuses anything else, and asks the checksum database only about the rest.
fn run_in_own_module(
    modules: &[&ModuleVersion],
    part: Part,
    checksums: &Checksums,
    environment: &Environment,
) -> io::Result<Output> {
    let mut sums = String::new();
    for module in modules {
        for part in [Part::Files, Part::Manifest] {
            let lines = checksums.expected(module, part).unwrap_or_default();
            sums.extend(lines.iter().flat_map(|line| [line, "\n"]));
        }
    }
    let dir =
        tempfile::Builder::new().prefix("gol-download").tempdir().map_err(io::Error::other)?;
    fs::write(dir.path().join("go.mod"), "module download\n")?;
    fs::write(dir.path().join("go.sum"), sums)?;

    let verb = match part {
        Part::Manifest => ["list", "-m"],
        Part::Files => ["mod", "download"],
    };
    let mut flags = environment.goflags.clone();
    flags.push(" -mod=mod -modfile=go.mod");
    Command::new("go")
        .args(verb)
        .args(modules.iter().map(|module| module.query()))
        .current_dir(&dir)
        .env("GOFLAGS", flags)
        .env("GOMODCACHE", &environment.gomodcache)
        .envs([("GO111MODULE", "on"), ("GOTOOLCHAIN", "local"), ("GOWORK", "off")])
        .output()
}
