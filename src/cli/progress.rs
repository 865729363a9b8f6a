//! A search's progress on standard error: one line that a terminal rewrites, or else a line now and then.

use std::io::{self, IsTerminal};
use std::mem;
use std::time::{Duration, Instant};

use gol_runtime::explore::{Effects, Progress};

use super::output::say;

const LOG_INTERVAL: Duration = Duration::from_secs(2);

pub struct Meter {
    schedules: u64,
    logged: Instant,
    has_line: bool,
    announced: Effects,
}

impl Meter {
    pub fn new(schedules: u64) -> Meter {
        Meter { schedules, logged: Instant::now(), has_line: false, announced: Effects::default() }
    }

    pub fn update(&mut self, Progress { finished, failing_seed, effects, .. }: Progress) {
        self.announce(effects);
        let news =
            failing_seed.map(|seed| format!(", and --seed {seed} fails")).unwrap_or_default();
        let line = format!("gol: explored {finished} of {} schedules{news}", self.schedules);
        if io::stderr().is_terminal() {
            self.has_line = true;
            say(format!("\r{line}"));
        } else if self.logged.elapsed() >= LOG_INTERVAL {
            self.logged = Instant::now();
            say(line + "\n");
        }
    }

    pub fn finish(mut self, progress: Progress) {
        self.announce(progress.effects);
        self.erase();
    }

    fn announce(&mut self, now: Effects) {
        let before = mem::replace(&mut self.announced, now);
        for (is_new, effect) in [
            (now.writes_files && !before.writes_files, "writes files"),
            (now.starts_commands && !before.starts_commands, "starts commands"),
        ] {
            if is_new {
                self.erase();
                say(format!("gol: note: the program {effect}, and each schedule repeats that\n"));
            }
        }
    }

    fn erase(&mut self) {
        if mem::take(&mut self.has_line) {
            say("\r\x1b[K");
        }
    }
}
