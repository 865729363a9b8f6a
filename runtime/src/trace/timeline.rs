//! What both kinds of trace file show: events with names and lines, and the spans between them.

use rustc_hash::FxHashMap;

use super::{Event, Names, Place, Trace, What};
use crate::Program;
use crate::program::{Author, Frame};

pub struct Timeline<'a> {
    pub trace: &'a Trace,
    pub names: Names<'a>,
    pub spans: Vec<Span>,
    /// One more than the highest P.
    pub procs: usize,
    frames: FxHashMap<Place, Option<Frame>>,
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
    pub fn new(trace: &'a Trace, program: &'a dyn Program) -> Timeline<'a> {
        let procs = trace.events.iter().filter_map(|event| event.p).max().map_or(1, |p| p + 1);
        let mut frames = FxHashMap::default();
        for place in trace.events.iter().filter_map(|event| event.what.place()) {
            frames.entry(place).or_insert_with(|| place.frame(program));
        }
        let names = Names::new(trace, program);
        Timeline { trace, names, spans: spans(trace, procs), procs, frames }
    }

    pub fn frame(&self, event: &Event) -> Option<&Frame> {
        self.frames[&event.what.place()?].as_ref()
    }

    /// Each time that a goroutine comes to a line: the index of the event, the goroutine and the line.
    ///
    /// No line is the library's, nor a dependency's for a goroutine of the user's. So one that
    /// `WaitGroup.Go` starts stands at its own function until it enters that, and after it has left.
    pub fn sites(&self) -> impl Iterator<Item = (usize, u64, &Frame)> {
        let is_shown = |g: u64, frame: &Frame| {
            let author = self.names.declaration(g).map_or(Author::Library, |own| own.author);
            g != 0 && frame.author <= author.min(Author::Dependency)
        };
        self.trace.events.iter().enumerate().flat_map(move |(index, event)| {
            let frame = self.frame(event);
            let own = frame.filter(|frame| is_shown(event.actor(), frame));
            // A new goroutine that runs the library's code stands at the line that started it.
            let beginnings = match event.what {
                What::Create { .. } => [self.names.declaration(event.g), frame],
                _ => [None; 2],
            };
            let first = beginnings.into_iter().flatten().find(|frame| is_shown(event.g, frame));

            let sites = [(event.g, first), (event.actor(), own)].into_iter();
            sites.filter_map(move |(g, frame)| Some((index, g, frame?)))
        })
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
    spans.retain(|span| span.last >= trace.start);
    spans.sort_by_key(|span| span.first);
    spans
}
