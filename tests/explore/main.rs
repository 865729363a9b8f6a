//! `--seed`, `--explore` and `--leaks`, through the command line.

mod kernels;
mod leaks;
mod noise;
mod replay;
mod search;
mod sockets;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::{Run, command, gol};

/// `gol run`, with the options that `options` lists, on a script.
fn script(options: &str, code: &str) -> Command {
    let mut command = gol(&["run"]);
    command.args(options.split_whitespace()).args(["-e", code]);
    command
}

fn run(options: &str, code: &str) -> Run {
    Run::of(&mut script(options, code))
}

/// Runs the command that ends a search's report, which must fail with the very same words.
#[track_caller]
fn repeat(search: &Run) -> Run {
    let (_, line) = search.stderr.rsplit_once("repeat it with:\n").expect(&search.stderr);
    let again = Run::of(command("sh").args(["-c", line]));
    let is_same = search.stderr.contains(&again.stderr) && search.stdout == again.stdout;
    assert!(again.status != 0 && is_same, "{}\nbut then:\n{}", search.stderr, again.stderr);
    again
}
