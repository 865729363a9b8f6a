//! What both kinds of trace file show: events with names and lines, and the spans between them.

use std::fmt::{self, Display, Write};

use rustc_hash::FxHashMap;

use super::{Event, Place, Trace, What, is_library};
use crate::Program;
use crate::program::Frame;

pub struct Timeline<'a> {
    pub trace: &'a Trace,
    pub spans: Vec<Span>,
    /// One more than the highest P.
    pub procs: usize,
    sites: FxHashMap<Place, Site>,
    functions: FxHashMap<u64, String>,
}

/// What a [`Place`] says.
struct Site {
    frame: Option<Frame>,
    /// The oldest of its calls in the program's own code.
    outermost: Option<String>,
}

/// A stretch of one P's time, between two events.
#[derive(Clone, Copy)]
pub struct Span {
    pub p: usize,
    pub g: u64,
    pub activity: Activity,
    pub first: usize,
    pub last: usize,
}

/// A span of either of the latter lies within one of the first.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Run,
    Syscall,
    Compile,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Activity::Run => "run",
            Activity::Syscall => "syscall",
            Activity::Compile => "compile",
        }
    }
}

impl<'a> Timeline<'a> {
    pub fn new(trace: &'a Trace, program: &dyn Program) -> Timeline<'a> {
        let procs = trace.events.iter().filter_map(|event| event.p).max().map_or(1, |p| p + 1);
        let mut timeline = Timeline {
            trace,
            spans: spans(trace, procs),
            procs,
            sites: FxHashMap::default(),
            functions: FxHashMap::default(),
        };
        for event in &trace.events {
            timeline.resolve(event, program);
        }

        // One that never stopped in the program's own code goes by whatever it started at.
        for event in &trace.events {
            if let What::Create { start, .. } = event.what {
                let name =
                    || start.frames(program).last().map(|frame| frame.function).unwrap_or_default();
                timeline.functions.entry(event.g).or_insert_with(name);
            }
        }
        timeline
    }

    pub fn frame(&self, event: &Event) -> Option<&Frame> {
        self.sites[&event.what.place()?].frame.as_ref()
    }

    /// The function that a goroutine runs.
    pub fn function(&self, g: u64) -> &str {
        self.functions.get(&g).map_or("", String::as_str)
    }

    /// Looks up the event's place, and learns from it which function its goroutine runs.
    fn resolve(&mut self, event: &Event, program: &dyn Program) {
        let mut function = |place: Place| {
            let site = self.sites.entry(place).or_insert_with(|| {
                let own = place
                    .frames(program)
                    .filter(|frame| !frame.wrapper && !is_library(program, frame));
                Site {
                    outermost: own.last().map(|frame| frame.function),
                    frame: place.frame(program),
                }
            });
            site.outermost.clone()
        };
        let mut found = event.what.place().and_then(&mut function);
        // A `go` statement is its parent's, and with arguments it starts at a nameless wrapper.
        if let What::Create { start, .. } = event.what {
            found = function(start);
        }
        if let Some(found) = found {
            self.functions.entry(event.g).or_insert(found);
        }
    }
}

fn spans(trace: &Trace, procs: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    // On each P: the goroutine's span, and then perhaps one within it.
    let mut open: Vec<Vec<Span>> = vec![Vec::new(); procs];
    for (index, &Event { p, g, what, .. }) in trace.events.iter().enumerate() {
        let Some(p) = p else { continue };
        let stack = &mut open[p];
        let is_current = stack.first().is_some_and(|span| span.g == g);
        let in_syscall = stack.last().is_some_and(|span| span.activity == Activity::Syscall);

        // How many of the open spans go on, and which begins.
        let (kept, begun) = match what {
            What::Return | What::Step { .. } if is_current => (1, None),
            What::Run | What::Return | What::Step { .. } => (0, Some(Activity::Run)),
            What::Syscall { .. } if is_current => (1, Some(Activity::Syscall)),
            What::Compile { .. } if is_current => (1, Some(Activity::Compile)),
            What::Park { .. } | What::Preempt { .. } | What::Yield { .. } | What::Exit => (0, None),
            What::Handoff if in_syscall => (0, None),
            _ => continue,
        };
        spans.extend(stack.drain(kept..).map(|span| Span { last: index, ..span }));
        stack.extend(begun.map(|activity| Span { p, g, activity, first: index, last: index }));
    }

    let last = trace.events.len().saturating_sub(1);
    spans.extend(open.into_iter().flatten().map(|span| Span { last, ..span }));
    spans.sort_by_key(|span| span.first);
    spans
}

/// A JSON string that is also safe inside a `<script>`: it holds no `<`.
pub struct Quoted<T>(pub T);

impl<T: AsRef<str>> Display for Quoted<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.as_ref().chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                '\t' => f.write_str("\\t")?,
                ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                    write!(f, "\\u{:04x}", u32::from(c))?
                }
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
