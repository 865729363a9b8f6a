//! What the tests that start `gol` share.

#![allow(dead_code, reason = "each test crate uses its own part")]

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::TempDir;

pub const GOL: &str = env!("CARGO_BIN_EXE_gol");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// All tests share it, and so run on code that other programs have compiled, at the same time too.
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn gol(args: &[&str]) -> Command {
    let mut gol = command(GOL);
    gol.args(args);
    gol
}

/// Whether gol finds Go's source without downloading it.
pub fn has_go_tree() -> bool {
    Run::of(gol(&["doc", "structs"]).env("GOPROXY", "off")).status == 0
}

/// A new directory with these files.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

/// Runs `script` with its standard error joined to its standard output.
pub fn shell(script: &str) -> Command {
    let mut shell = command("sh");
    shell.args(["-c", &format!("exec 2>&1\n{script}")]);
    shell
}

/// Runs `source` on two Ps, from a shell that has done `setup`, such as setting a limit.
pub fn gol_after(setup: &str, source: &str) -> Command {
    let mut shell = command("sh");
    shell.args(["-c", &format!("{setup} && exec gol -e \"$0\""), source]).env("GOMAXPROCS", "2");
    shell
}

/// It has no input, finds the `gol` under test on its path, and inherits none of gol's settings.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let folder = Path::new(GOL).parent().unwrap().display();
    let mut command = Command::new(program);
    command.env("PATH", format!("{folder}:{}", env::var("PATH").unwrap())).stdin(Stdio::null());
    for setting in ["GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOLDEBUG", "GOFLAGS", "GOWORK"]
    {
        command.env_remove(setting);
    }
    command.envs([("GOENV", "off"), ("GOPROXY", "off"), ("GOLCACHE", CACHE)]);
    command
}

/// A process that has ended.
#[derive(Debug)]
pub struct Run {
    /// Negative for the signal that killed it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    /// The input is a file, so all of it is there from the start.
    pub fn with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
        Run::of(command.stdin(file))
    }

    #[track_caller]
    pub fn passed(self) -> Run {
        self.ended_with(0)
    }

    #[track_caller]
    pub fn ended_with(self, status: i32) -> Run {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// What it printed, having succeeded without a word on standard error.
    #[track_caller]
    pub fn output(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (0, ""));
        self.stdout
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Run {
        let signal = std::os::unix::process::ExitStatusExt::signal(&output.status);
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let status = output.status.code().or(signal.map(|signal| -signal)).unwrap();
        Run { status, stdout, stderr }
    }
}

/// Waits for something that gives no notice when it happens.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Whether `text` is `pattern`, with any text in the place of each `gap`.
pub fn fits(text: &str, pattern: &str, gap: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(gap) else { return text == pattern };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).any(|at| text.get(at..).is_some_and(|tail| fits(tail, rest, gap)))
    })
}
