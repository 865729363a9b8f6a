//! `--seed`, `--explore` and `--leaks`: choosing the schedules that a program runs under.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use gol_runtime::explore::{
    Effects, Ending, FIRST_HOSTILE_SEED, Failure, Findings, Progress, Replay, Search, explore,
};
use gol_runtime::{Instance, Options, Program};

const MAX_STEPS: u64 = 250_000;
/// How often progress is shown where a line cannot be rewritten.
const LOG_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Args, Clone, Copy)]
pub struct Schedules {
    /// Run on one thread and a virtual clock, the same way every time for the same N
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Try N schedules, and report the first that panics, deadlocks, leaks or exits with an error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub explore: Option<u64>,
    /// Cut each explored schedule short after N steps [default: 250000]
    #[arg(long, value_name = "N", requires = "explore")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..u64::MAX))]
    pub max_steps: Option<u64>,
    /// Fail if goroutines are left that can never wake
    #[arg(long)]
    pub leaks: bool,
}

impl Schedules {
    /// Whether the program must be compiled for seeded runs.
    pub fn is_seeded(&self) -> bool {
        self.seed.is_some() || self.explore.is_some()
    }

    /// Runs the program once, or searches its schedules and reports. Returns the exit status.
    pub fn run(&self, program: Arc<dyn Program>, entry: usize, options: Options) -> i32 {
        if self.explore.is_some() {
            return self.search(program, entry, options.args, std::env::args_os().collect(), true);
        }
        let options = Options { replay: self.seed.map(Replay::new), leaks: self.leaks, ..options };
        Instance::new(program, options).run(entry).status()
    }

    /// `command` is a command line that makes this same search.
    pub fn search(
        &self,
        program: Arc<dyn Program>,
        entry: usize,
        args: Vec<Vec<u8>>,
        command: Vec<OsString>,
        tells_success: bool,
    ) -> i32 {
        let schedules = self.explore.unwrap_or(1);
        // Each small seed starts a stretch of its own, and a reported one starts with itself.
        let first_seed = match self.seed.unwrap_or(0) {
            seed @ FIRST_HOSTILE_SEED.. => seed,
            seed => FIRST_HOSTILE_SEED + seed * 1_000_000_000,
        };
        let (max_steps, leaks) = (self.max_steps.unwrap_or(MAX_STEPS), self.leaks);
        let search = Search { args, first_seed, schedules, max_steps, leaks };
        let mut display = Display::new(schedules);
        match explore(&program, entry, &search, |progress| display.update(progress)) {
            Ok(findings) => self.report(findings, display, command, tells_success),
            Err(error) => {
                say(format_args!("gol: cannot start a thread to explore with: {error}\n"));
                1
            }
        }
    }

    fn report(
        &self,
        Findings { progress, failure }: Findings,
        mut display: Display,
        command: Vec<OsString>,
        tells_success: bool,
    ) -> i32 {
        display.note_effects(progress.effects);
        display.erase();
        let Some(failure) = failure else {
            let (elapsed, count) = (display.started.elapsed(), progress.finished);
            let noun = if count == 1 { "schedule" } else { "schedules" };
            let rate = count as f64 / elapsed.as_secs_f64();
            if tells_success || progress.bounded > 0 {
                say(format_args!(
                    "gol: {count} {noun} passed in {elapsed:.2?} ({rate:.0} a second)\n"
                ));
            }
            if progress.bounded > 0 {
                say(format_args!(
                    "gol: {} of them reached the bound of {} steps (--max-steps), or could only wait for input\n",
                    progress.bounded,
                    self.max_steps.unwrap_or(MAX_STEPS)
                ));
            }
            return 0;
        };
        let Failure { seed, number, ending, status, output, others, events } = failure;
        let kind = match ending {
            Ending::Panic { .. } => "panic".to_owned(),
            Ending::Deadlock => "deadlock".to_owned(),
            Ending::Leak => "leak".to_owned(),
            Ending::Exit | Ending::Bound => format!("exit status {status}"),
        };
        let cut = if output.is_cut { "(its earlier output is left out)\n" } else { "" };
        say(format_args!("gol: {kind} in schedule {number} of {}\n\n{cut}", display.schedules));
        for (descriptor, bytes) in &output.writes {
            // Whoever has stopped reading wants no more.
            _ = match descriptor {
                1 => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
                _ => io::stderr().write_all(bytes),
            };
        }
        let command = self.repeat_command(seed, command.into_iter());
        say(format_args!(
            "{others}\nlast scheduling events:\n{events}\nrepeat it with:\n{command}\n"
        ));
        1
    }

    /// The command line, with `--seed` in the place of the options of the search.
    fn repeat_command(&self, seed: u64, mut words: impl Iterator<Item = OsString>) -> String {
        let given =
            [(self.seed, "--seed"), (self.explore, "--explore"), (self.max_steps, "--max-steps")];
        let mut pending: Vec<_> =
            given.iter().filter_map(|&(value, name)| value.and(Some(name))).collect();
        let mut command = Vec::new();
        if let Some(procs) = std::env::var_os("GOMAXPROCS") {
            command.push(format!("GOMAXPROCS={}", quoted(&procs.to_string_lossy())));
        }
        while let Some(word) = words.next() {
            let word = word.to_string_lossy();
            let name = word.split('=').next().unwrap_or_default();
            // A later word of the same name is the program's own.
            let Some(_) = pending.extract_if(.., |option| *option == name).next() else {
                command.push(quoted(&word));
                continue;
            };
            if name == word {
                words.next();
            }
            if name == "--explore" {
                command.push(format!("--seed {seed}"));
            }
        }
        command.join(" ")
    }
}

/// As a shell would need it.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Progress on standard error: one line that a terminal rewrites, or else a line now and then.
struct Display {
    schedules: u64,
    started: Instant,
    logged: Instant,
    has_line: bool,
    effects: Effects,
}

impl Display {
    fn new(schedules: u64) -> Display {
        let now = Instant::now();
        Display {
            schedules,
            started: now,
            logged: now,
            has_line: false,
            effects: Effects::default(),
        }
    }

    fn update(&mut self, Progress { finished, effects, .. }: Progress) {
        self.note_effects(effects);
        let line = format!("gol: explored {finished} of {} schedules", self.schedules);
        if io::stderr().is_terminal() {
            self.has_line = true;
            say(format_args!("\r{line}"));
        } else if self.logged.elapsed() >= LOG_INTERVAL {
            self.logged = Instant::now();
            say(format_args!("{line}\n"));
        }
    }

    fn note_effects(&mut self, now: Effects) {
        let before = std::mem::replace(&mut self.effects, now);
        for (is_new, effect) in [
            (now.writes_files && !before.writes_files, "writes files"),
            (now.starts_commands && !before.starts_commands, "starts commands"),
        ] {
            if is_new {
                self.erase();
                say(format_args!(
                    "gol: note: the program {effect}, and each schedule repeats that\n"
                ));
            }
        }
    }

    fn erase(&mut self) {
        if std::mem::take(&mut self.has_line) {
            say(format_args!("\r\x1b[K"));
        }
    }
}

/// There is nowhere to report a failure.
fn say(text: std::fmt::Arguments) {
    _ = io::stderr().write_all(text.to_string().as_bytes());
}
