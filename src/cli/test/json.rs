//! `-json`: turns the output of `-v` into the events that `go doc cmd/test2json` describes.
//!
//! Package testing and gol put a [`MARK`] before their own lines, so nothing that a test prints is taken for one.

use std::fs::File;
use std::io::{self, Write};
use std::mem;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Instant, SystemTime};

use rustix::stdio::{dup2_stderr, dup2_stdout};
use serde::Serialize;

use super::drain::{Drain, no_output};
use super::runner::Verdict;
use crate::cli::output::{Reported, print, written};

pub const MARK: char = '\x16';

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 4 << 10;

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    import_path: Option<String>,
    action: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_build: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
}

impl Event {
    fn new(action: &str) -> Event {
        Event { action: action.to_lowercase(), ..Event::default() }
    }

    fn line(&self) -> String {
        serde_json::to_string(self).expect("an event is text and numbers") + "\n"
    }
}

pub fn report_build_failure(package: &str, errors: &str) -> Result<(), Reported> {
    let of_build = |action| Event { import_path: Some(package.to_owned()), ..Event::new(action) };
    for line in errors.split_inclusive('\n') {
        print(Event { output: Some(line.to_owned()), ..of_build("build-output") }.line())?;
    }
    print(of_build("build-fail").line())
}

/// Runs `test`, and has all that the process writes meanwhile come out as the events of `package`.
pub fn as_events(
    package: &str,
    test: impl FnOnce() -> Result<Verdict, Reported>,
) -> Result<Verdict, Reported> {
    let start = Instant::now();
    let stdout = io::stdout().as_fd().try_clone_to_owned().map_err(no_output)?;
    let stderr = io::stderr().as_fd().try_clone_to_owned().map_err(no_output)?;
    let mut converter = Converter::new(package, stdout.try_clone().map_err(no_output)?);
    converter.emit(Event::new("start"));

    let drain = Drain::start(converter).map_err(no_output)?;
    redirect(&drain.inlet, &drain.inlet)?;
    let verdict = test();
    redirect(stdout, stderr)?;

    let mut converter = drain.finish().map_err(no_output)?;
    converter.end_line();
    converter.turn_to("");
    let action = match verdict {
        Ok(Verdict::Passed | Verdict::NoTests) => "pass",
        Ok(Verdict::NoTestFiles) => "skip",
        Ok(Verdict::Failed | Verdict::NotBuilt) | Err(Reported) => "fail",
    };
    converter.emit(Event {
        elapsed: Some(start.elapsed().as_millis() as f64 / 1e3),
        failed_build: matches!(verdict, Ok(Verdict::NotBuilt)).then(|| package.to_owned()),
        ..Event::new(action)
    });
    written(converter.status)?;
    verdict
}

fn redirect(stdout: impl AsFd, stderr: impl AsFd) -> Result<(), Reported> {
    dup2_stdout(stdout).and_then(|()| dup2_stderr(stderr)).map_err(|error| no_output(error.into()))
}

struct Converter {
    package: String,
    out: File,
    /// After an error it writes no more. But it goes on reading, or the tests would wait for ever.
    status: io::Result<()>,
    line: Vec<u8>,
    /// The test that output belongs to.
    test: Option<String>,
    /// How that test has ended. The event waits for the next mark, since a report may follow its heading.
    outcome: Option<Event>,
}

impl Converter {
    fn new(package: &str, out: OwnedFd) -> Converter {
        Converter {
            package: package.to_owned(),
            out: out.into(),
            status: Ok(()),
            line: Vec::new(),
            test: None,
            outcome: None,
        }
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&mem::take(&mut self.line)).into_owned();
        match line.strip_prefix(MARK) {
            Some(line) => self.marked_line(line),
            None if line.is_empty() => {}
            None => self.output(&line),
        }
    }

    /// Such as `=== RUN   TestSum` or `--- PASS: TestSum (0.01s)`.
    fn marked_line(&mut self, line: &str) {
        let mut words = line.trim_end_matches('\n').splitn(3, [' ', '\t']);
        let [first, word, rest] = [(); 3].map(|()| words.next().unwrap_or_default().trim_start());

        match (first, word) {
            ("===", "NAME") => self.turn_to(rest),
            ("===", "PAUSE") => {
                self.turn_to(rest);
                self.output(line);
                self.emit(Event::new(word));
            }
            ("===", "RUN" | "CONT" | "ATTR") => {
                let mut fields = rest.splitn(if word == "ATTR" { 3 } else { 1 }, ' ');
                self.turn_to(fields.next().unwrap_or_default());
                let [key, value] = [(); 2].map(|()| fields.next().map(str::to_owned));
                self.emit(Event { key, value, ..Event::new(word) });
                self.output(line);
            }
            ("---", "PASS:" | "FAIL:" | "SKIP:" | "BENCH:") => {
                let (name, time) = rest.rsplit_once(" (").unwrap_or((rest, ""));
                self.turn_to(name);
                self.output(line);
                let elapsed = time.trim_end_matches("s)").parse().ok();
                self.outcome = Some(Event { elapsed, ..Event::new(word.trim_end_matches(':')) });
            }
            ("PASS" | "FAIL" | "ok" | "?", _) => {
                self.turn_to("");
                self.output(line);
            }
            _ => self.output(&format!("{MARK}{line}")),
        }
    }

    /// The output that follows is this test's, or without a name the package's.
    fn turn_to(&mut self, name: &str) {
        if let Some(outcome) = self.outcome.take() {
            self.emit(outcome);
        }
        self.test = (!name.is_empty()).then(|| name.to_owned());
    }

    fn output(&mut self, text: &str) {
        self.emit(Event { output: Some(text.to_owned()), ..Event::new("output") });
    }

    fn emit(&mut self, event: Event) {
        let event = Event {
            time: Some(humantime::format_rfc3339_nanos(SystemTime::now()).to_string()),
            package: Some(self.package.clone()),
            test: self.test.clone(),
            ..event
        };
        if self.status.is_ok() {
            self.status = self.out.write_all(event.line().as_bytes());
        }
    }
}

impl Write for Converter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            let is_within_character = byte & 0xc0 == 0x80;
            let is_long = self.line.len() >= LONGEST_LINE && self.line[0] != MARK as u8;
            if byte == MARK as u8 || is_long && !is_within_character {
                self.end_line();
            }
            self.line.push(byte);
            if byte == b'\n' {
                self.end_line();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
