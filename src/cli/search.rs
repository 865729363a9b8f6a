//! `--explore`: making a search, and reporting what it finds.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gol_runtime::Program;
use gol_runtime::explore::{Ending, Failure, Findings, explore};

use super::Executable;
use super::output::{Reported, fail, say, write_now};
use super::progress::Meter;
use super::schedules::Schedules;

/// A search in which no schedule failed.
pub struct Passed {
    schedules: u64,
    /// How many of them were cut short.
    pub bounded: u64,
    max_steps: u64,
    elapsed: Duration,
}

/// `args` are the program's, and `command` is a command line that makes this same search.
pub fn search(
    executable: &Executable,
    schedules: &Schedules,
    args: Vec<Vec<u8>>,
    command: &[OsString],
) -> Result<Passed, Reported> {
    let program: Arc<dyn Program> = executable.jit.clone();
    let search = schedules.search(args);

    let mut meter = Meter::new(search.schedules);
    let start = Instant::now();
    let Findings { progress, failure } =
        explore(&program, executable.entry, &search, |progress| meter.update(progress))
            .map_err(|error| fail(format!("cannot start a thread to explore with: {error}")))?;
    meter.finish(progress);

    if let Some(failure) = failure {
        describe(&failure, search.schedules);
        say(format!("repeat it with:\n{}\n", repeat_command(command, schedules, failure.seed)));
        return Err(Reported);
    }
    Ok(Passed {
        schedules: progress.finished,
        bounded: progress.bounded,
        max_steps: search.max_steps,
        elapsed: start.elapsed(),
    })
}

impl Passed {
    pub fn announce(&self) {
        let &Passed { schedules, bounded, max_steps, elapsed } = self;
        let noun = if schedules == 1 { "schedule" } else { "schedules" };
        let rate = schedules as f64 / elapsed.as_secs_f64();
        say(format!("gol: {schedules} {noun} passed in {elapsed:.2?} ({rate:.0} a second)\n"));
        if bounded > 0 {
            say(format!(
                "gol: {bounded} of them reached the bound of {max_steps} steps (--max-steps), \
                 or could only wait for input\n"
            ));
        }
    }
}

fn describe(failure: &Failure, schedules: u64) {
    let Failure { number, ending, status, output, others, events, .. } = failure;
    let kind = match ending {
        Ending::Panic { .. } => "panic",
        Ending::Deadlock => "deadlock",
        Ending::Leak => "leak",
        Ending::Exit | Ending::Bound => &format!("exit status {status}"),
    };

    let cut = if output.is_cut { "(its earlier output is left out)\n" } else { "" };
    say(format!("gol: {kind} in schedule {number} of {schedules}\n\n{cut}"));
    for (descriptor, bytes) in &output.writes {
        match *descriptor {
            // The report goes on without a reader of standard output.
            libc::STDOUT_FILENO => _ = write_now(bytes),
            _ => say(bytes),
        }
    }
    say(format!("{others}\nlast scheduling events:\n{events}\n"));
}

/// The command line, with `--seed` in the place of the options of the search.
fn repeat_command(command: &[OsString], schedules: &Schedules, seed: u64) -> String {
    let mut line = Vec::new();
    if let Some(procs) = std::env::var_os("GOMAXPROCS") {
        line.push(format!("GOMAXPROCS={}", quoted(&procs.to_string_lossy())));
    }

    // Each option is removed once: a later word of the same name is the program's own.
    let mut to_remove = vec![
        ("--seed", schedules.seed),
        ("--explore", schedules.explore),
        ("--max-steps", schedules.max_steps),
    ];
    to_remove.retain(|(_, value)| value.is_some());

    let mut words = command.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        let Some(index) = to_remove.iter().position(|(option, _)| *option == name) else {
            line.push(quoted(&word));
            continue;
        };
        to_remove.swap_remove(index);

        let has_own_value = name != word;
        if !has_own_value {
            words.next();
        }
        if name == "--explore" {
            line.push(format!("--seed {seed}"));
        }
    }
    line.join(" ")
}

/// As a shell would need it.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
