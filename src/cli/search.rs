//! `--explore`: making a search, and reporting what it finds.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gol_runtime::Program;
use gol_runtime::explore::{
    Description, Failure, Fault, Findings, Places, Progress, Seed, explore,
};

use super::Executable;
use super::output::{Reported, fail, say, write_now};
use super::progress::Meter;
use super::schedules::Schedules;

/// A search in which no schedule failed.
pub struct Passed {
    pub progress: Progress,
    pub usual_leaks: Places,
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
    let Findings { progress, failures, usual_leaks } =
        explore(&program, executable.entry, &search, |progress| meter.update(progress))
            .map_err(|error| fail(format!("cannot start a thread to explore with: {error}")))?;
    meter.finish(progress);

    if failures.is_empty() {
        let max_steps = search.max_steps;
        return Ok(Passed { progress, usual_leaks, max_steps, elapsed: start.elapsed() });
    }
    for (index, failure) in failures.iter().enumerate() {
        say(if index == 0 { "" } else { "\n" });
        describe(failure, search.schedules);
        say(format!("repeat it with:\n{}\n", repeat_command(command, schedules, &failure.seed)));
    }
    Err(Reported)
}

impl Passed {
    /// `subject` is empty, or what was searched and a colon.
    pub fn announce(&self, subject: &str) {
        let Passed { progress, usual_leaks, max_steps, elapsed } = self;
        let Progress { finished, bounded, excused, .. } = *progress;
        let noun = if finished == 1 { "schedule" } else { "schedules" };
        let rate = finished as f64 / elapsed.as_secs_f64();
        say(format!(
            "gol: {subject}{finished} {noun} passed in {elapsed:.2?} ({rate:.0} a second)\n"
        ));
        if bounded > 0 {
            say(format!(
                "gol: {bounded} of them reached the bound of {max_steps} steps (--max-steps), \
                 or could only wait for input\n"
            ));
        }
        if excused > 0 {
            say(format!(
                "gol: {excused} of them failed after the clock had leapt, which only --strict counts\n"
            ));
        }
        if !usual_leaks.is_empty() {
            let places = list(usual_leaks);
            say(format!("gol: they all leave goroutines at {places}, which only --leaks counts\n"));
        }
    }
}

fn describe(failure: &Failure, schedules: u64) {
    let Failure { fault, places, number, count, status, description, .. } = failure;
    let kind = match fault {
        Fault::Race => "data race",
        Fault::Panic => "panic",
        Fault::Deadlock => "deadlock",
        Fault::Leak => "leak",
        Fault::Assertion => "failed test",
        Fault::Exit => &format!("exit status {status}"),
    };
    let more = if *count > 1 { format!(", and in {} more", count - 1) } else { String::new() };
    say(format!("gol: {kind} in schedule {number} of {schedules}{more}"));

    let Some(Description { output, others, story }) = description else {
        return say(format!(", at {}\n", list(places)));
    };
    say(if output.is_cut { "\n\n(its earlier output is left out)\n" } else { "\n\n" });
    for (descriptor, bytes) in &output.writes {
        match *descriptor {
            // The report goes on without a reader of standard output.
            libc::STDOUT_FILENO => _ = write_now(bytes),
            _ => say(bytes),
        }
    }
    let story = story.as_deref().unwrap_or(
        "it did not fail so when it was run again: it depends on something that no seed fixes\n",
    );
    say(format!("{others}\n{story}\n"));
}

fn list(places: &Places) -> String {
    Vec::from_iter(places.iter().map(String::as_str)).join(", ")
}

/// The command line, with `--seed` in the place of the options of the search.
fn repeat_command(command: &[OsString], schedules: &Schedules, seed: &Seed) -> String {
    let mut line = Vec::new();
    if let Some(procs) = std::env::var_os("GOMAXPROCS") {
        line.push(format!("GOMAXPROCS={}", quoted(&procs.to_string_lossy())));
    }

    // Each option is removed once: a later word of the same name is the program's own.
    let mut to_remove = vec![
        ("--seed", schedules.seed.is_some()),
        ("--explore", true),
        ("--max-steps", schedules.max_steps.is_some()),
        ("--strict", schedules.strict),
        ("--failfast", schedules.failfast),
    ];
    to_remove.retain(|(_, is_given)| *is_given);

    let mut words = command.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        let Some(index) = to_remove.iter().position(|(option, _)| *option == name) else {
            line.push(quoted(&word));
            continue;
        };
        to_remove.swap_remove(index);

        let has_own_value = name != word;
        if !has_own_value && !["--strict", "--failfast"].contains(&name) {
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
