//! `--seed`, `--explore` and `--leaks`, through the command line.

mod kernels;
mod leaks;
mod replay;
mod search;

use std::io::Write;
use std::process::{Command, Stdio};

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

fn gol() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gol"));
    command.env_remove("GOMAXPROCS");
    command
}

/// `gol run`, with the options that `options` lists, on a script.
fn script(options: &str, code: &str) -> Command {
    let mut command = gol();
    command.arg("run").args(options.split_whitespace()).args(["-e", code]);
    command
}

fn run(options: &str, code: &str) -> Run {
    Run::of(&mut script(options, code), "")
}

impl Run {
    fn of(command: &mut Command, input: &str) -> Run {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Run { status: output.status.code().expect("no signal ends it"), stdout, stderr }
    }

    #[track_caller]
    fn passed(self) -> Run {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// Runs the command that ends a search's report, which must fail with the very same words.
    #[track_caller]
    fn repeat(&self) -> Run {
        let (_, command) = self.stderr.split_once("repeat it with:\n").expect(&self.stderr);
        let again = Run::of(Command::new("sh").args(["-c", command]).env_remove("GOMAXPROCS"), "");
        let is_same = self.stderr.contains(&again.stderr) && self.stdout == again.stdout;
        assert!(again.status != 0 && is_same, "{}\nbut then:\n{}", self.stderr, again.stderr);
        again
    }
}
