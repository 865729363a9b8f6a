//! What is said about a race, and how it ends the run.

use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::lanes::Tenant;
use super::shadow::{Kind, Record, Rival};
use crate::explore::{Fault, Seed};
use crate::program::{Author, Excerpt, Frame};
use crate::scheduler::Goroutine;
use crate::trace::Place;

const RULE: &str = "==================\n";
const EXIT_STATUS: i32 = 66;
/// A longer line of source is cut.
const LINE_WIDTH: usize = 160;

pub struct Reports {
    exit_status: i32,
    halts: bool,
    count: AtomicUsize,
    seen: Mutex<Seen>,
}

/// Each pair is in order, so that it does not matter which access came first.
#[derive(Default)]
struct Seen {
    stacks: FxHashSet<[u32; 2]>,
    /// One line can have many instructions, and so many stacks.
    lines: FxHashSet<[Vec<(String, u32)>; 2]>,
}

/// One of the two accesses.
struct Side {
    record: Record,
    kind: Kind,
    goroutine: Option<Tenant>,
    calls: Vec<(Frame, Excerpt)>,
}

impl Reports {
    /// `settings` is `GORACE`, of which `exitcode` and `halt_on_error` count.
    pub fn new(settings: &str) -> Reports {
        let setting = |name: &str| {
            let mut words = settings.split_whitespace().rev();
            words.find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
        };
        Reports {
            exit_status: setting("exitcode").and_then(|n| n.parse().ok()).unwrap_or(EXIT_STATUS),
            halts: matches!(setting("halt_on_error"), Some("1" | "true")),
            count: AtomicUsize::new(0),
            seen: Mutex::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// The status and the last words of a run that would otherwise have succeeded.
    pub fn verdict(&self) -> Option<(i32, String)> {
        let count = self.count();
        (count > 0).then(|| (self.exit_status, format!("Found {count} data race(s)\n")))
    }
}

impl Goroutine {
    #[cold]
    pub(super) fn report_race(&self, record: Record, kind: Kind, rival: Rival) {
        let instance = self.instance();
        let detector = self.detector();
        let reports = &detector.reports;
        let mut seen = reports.seen.lock().unwrap();
        // Under Go, a program whose main has returned does nothing more.
        if instance.is_lingering()
            || !seen.stacks.insert(sorted([record, rival.record].map(Record::stack)))
        {
            return;
        }

        let earlier = detector.lanes.tenant_of(rival.record);
        let sides = [(record, kind, Some(self.tenant())), (rival.record, rival.kind, earlier)];
        let sides = sides.map(|(record, kind, goroutine)| Side {
            record,
            kind,
            goroutine,
            calls: self.calls(record.stack()),
        });
        if !seen.lines.insert(sorted(sides.each_ref().map(Side::lines))) {
            return;
        }
        drop(seen);

        let culprit = |side: &Side| {
            let id = side.goroutine.map_or(0, |tenant| tenant.id);
            (id, detector.stacks.addresses(side.record.stack(), self.program()))
        };
        instance.note_symptom(Fault::Race, || sides.iter().map(culprit).collect());
        let report = self.describe_race(&sides);
        self.machine().trace_race(self, earlier.map_or(0, |tenant| tenant.id), &report, || {
            sides.each_ref().map(|side| {
                let addresses = detector.stacks.addresses(side.record.stack(), self.program());
                (side.kind != Kind::Read, Place::new(self.program(), addresses))
            })
        });

        // There is nowhere to report a failure.
        let _ = instance.write(2, report.as_bytes());
        reports.count.fetch_add(1, Relaxed);
        if reports.halts {
            instance.finish(reports.exit_status, b"");
        }
    }

    /// Those of a stack that a person would recognise, newest first.
    fn calls(&self, stack: u32) -> Vec<(Frame, Excerpt)> {
        let program = self.program();
        let addresses = self.detector().stacks.addresses(stack, program).into_iter();
        let calls = addresses
            .flat_map(|pc| program.frames(pc - 1).into_iter().zip(program.excerpts(pc - 1)));
        let is_hidden = |frame: &Frame| {
            let in_runtime = frame.function.strip_prefix("runtime.");
            frame.wrapper
                || frame.function.starts_with("internal/raw.")
                || in_runtime.is_some_and(|name| name.starts_with(char::is_lowercase))
        };
        calls.filter(|(frame, _)| !is_hidden(frame)).collect()
    }

    fn describe_race(&self, sides: &[Side; 2]) -> String {
        let mut text = format!("{RULE}WARNING: DATA RACE\n");
        for (side, is_previous) in sides.iter().zip([false, true]) {
            text += &side.heading(is_previous);
            text += &listing(&side.calls);
        }
        for Tenant { id, birth } in sides.iter().filter_map(|side| side.goroutine) {
            if birth != 0 {
                text += &format!("Goroutine {id} created at:\n{}", listing(&self.calls(birth)));
            }
        }
        if let Some(replay) = &self.options().replay {
            text +=
                &format!("Found with --seed {}\n\n", Seed { check: None, ..replay.seed.clone() });
        }
        // No blank line follows the last part.
        text.pop();
        text + RULE
    }
}

impl Side {
    fn lines(&self) -> Vec<(String, u32)> {
        self.calls.iter().map(|(frame, _)| (frame.file.clone(), frame.line)).collect()
    }

    fn heading(&self, is_previous: bool) -> String {
        let previous = if is_previous { "previous " } else { "" };
        let atomic = if self.record.is_atomic() { "atomic " } else { "" };
        let verb = if self.kind == Kind::Read { "read" } else { "write" };
        let subject = self.calls.first().and_then(|(_, excerpt)| excerpt.subject.as_ref());
        let subject = subject.map(|subject| format!(" of {subject}")).unwrap_or_default();
        let goroutine = match self.goroutine {
            Some(Tenant { id: 1, .. }) => "main goroutine".into(),
            Some(Tenant { id, .. }) => format!("goroutine {id}"),
            None => "an earlier goroutine".into(),
        };

        let mut heading = format!("{previous}{atomic}{verb}{subject} by {goroutine}:\n");
        heading[..1].make_ascii_uppercase();
        heading
    }
}

/// The calls, with the source of the newest that is not the standard library's, and a blank line.
fn listing(calls: &[(Frame, Excerpt)]) -> String {
    let quoted = calls.iter().position(|(frame, _)| frame.author != Author::Library).unwrap_or(0);
    let mut text = String::new();
    for (index, (Frame { function, file, line, .. }, excerpt)) in calls.iter().enumerate() {
        _ = writeln!(text, "  {function}()\n      {file}:{line}");
        if index == quoted {
            let source = excerpt.line.trim();
            _ = writeln!(text, "      | {}", &source[..source.floor_char_boundary(LINE_WIDTH)]);
        }
    }
    text + "\n"
}

fn sorted<T: Ord>(mut pair: [T; 2]) -> [T; 2] {
    pair.sort();
    pair
}
