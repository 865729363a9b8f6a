//! Events in words. A search's report and both kinds of trace file take their words from here.

use std::fmt::Write;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Ending, Event, Hold, ObjectId, Queue, Trace, What};
use crate::Program;
use crate::program::Frame;
use crate::scheduler::WaitReason;

/// What a trace's goroutines, channels and locks are called.
pub struct Names<'a> {
    trace: &'a Trace,
    program: &'a dyn Program,
    functions: FxHashMap<u64, Frame>,
}

impl Trace {
    /// A line for each of the last `count` events that start, stop or wake a goroutine, or pass a lock.
    pub fn story(&self, program: &dyn Program, count: usize) -> String {
        let names = Names::new(self, program);
        let is_shown = |&index: &usize| {
            use What::*;
            matches!(
                self.events[index].what,
                Create { .. }
                    | Run
                    | Step { .. }
                    | Lock { .. }
                    | Unlock { .. }
                    | Race { .. }
                    | Park { .. }
                    | Ready { .. }
                    | Preempt { .. }
                    | Yield { .. }
                    | Exit
            )
        };
        let shown: Vec<usize> = (self.start..self.events.len()).filter(is_shown).collect();

        let mut story = String::new();
        for &index in &shown[shown.len().saturating_sub(count)..] {
            let event = &self.events[index];
            let p = event.p.map_or("  ".into(), |p| format!("P{p}"));
            let frame = event.what.place().and_then(|place| place.frame(program));
            let at = frame.map(|frame| format!(" at {}:{}", frame.file, frame.line));
            let at = at.unwrap_or_default();
            let text = names.sentence(index);
            let time = format!("{:.3?}", Duration::from_nanos(event.time as u64));
            writeln!(story, "{time:>11}  {p}  {text}{at}").expect("a string takes any write");
        }
        story
    }
}

impl<'a> Names<'a> {
    pub fn new(trace: &'a Trace, program: &'a dyn Program) -> Names<'a> {
        let function = |event: &Event| match event.what {
            What::Create { code, .. } => Some((event.g, program.entered_at(code)?)),
            _ => None,
        };
        Names { trace, program, functions: trace.events.iter().filter_map(function).collect() }
    }

    /// The declaration of the function that a goroutine was started to run.
    pub fn declaration(&self, g: u64) -> Option<&Frame> {
        self.functions.get(&g)
    }

    /// That function's name, or nothing.
    pub fn function(&self, g: u64) -> &str {
        // The suffix only says that a method was made a func value.
        self.declaration(g).map_or("", |frame| frame.function.trim_end_matches("-fm"))
    }

    /// Such as `jobs`, or `account.mu#2` for the second of that name. One that only the library has
    /// used goes by its number, and the line that made it.
    pub fn object(&self, id: ObjectId) -> String {
        let object = &self.trace.objects[&id];
        match &object.name {
            Some((name, 1)) => name.to_string(),
            Some((name, number)) => format!("{name}#{number}"),
            None => match object.origin.frame(self.program) {
                Some(frame) => format!("#{} of {}", id.0, short_place(&frame)),
                None => format!("#{}", id.0),
            },
        }
    }

    /// What the goroutine that parks in this event waits for, such as `chan receive on jobs`.
    pub fn wait(&self, index: usize) -> String {
        match self.trace.events[index].what {
            What::Park { reason: WaitReason::Select, .. } => {
                // A `select`'s cases come just before it.
                let earlier = self.trace.events[..index].iter().rev();
                let mut cases = Vec::from_iter(earlier.map_while(|event| match event.what {
                    What::Case { channel, sends: true } => Some(self.object(channel) + "<-"),
                    What::Case { channel, .. } => Some(format!("<-{}", self.object(channel))),
                    _ => None,
                }));
                cases.reverse();
                format!("select {{{}}}", cases.join(", "))
            }
            What::Park { reason, object: Some(object), .. } => {
                format!("{} on {}", reason.text(), self.object(object))
            }
            What::Park { reason, .. } => reason.text().into(),
            _ => String::new(),
        }
    }

    /// The event at this index, as in `G2 parks in chan receive on jobs`.
    pub fn sentence(&self, index: usize) -> String {
        let Event { g, what, .. } = self.trace.events[index];
        let manner = |hold| if hold == Hold::Shared { " for reading" } else { "" };
        let predicate = match what {
            What::Create { parent: 0, .. } => "is created by the runtime".into(),
            What::Create { parent, .. } => format!("is created by G{parent}"),
            What::Put(Queue::Next) => "goes into runnext".into(),
            What::Put(Queue::Ring) => "goes to the back of the ring".into(),
            What::Put(Queue::Global) => "goes to the back of the global queue".into(),
            What::Overflow => "overflows from the full ring to the global queue".into(),
            What::Refill => "moves from the global queue to the ring".into(),
            What::Steal { victim } => format!("is stolen from P{victim}"),
            What::Pick { tick } => format!("is picked from the global queue on tick {tick}"),
            What::Run => format!("runs {}", self.function(g)).trim_end().into(),
            What::Make { channel, .. } => format!("makes chan {}", self.object(channel)),
            What::Lock { lock, hold, .. } => format!("locks {}{}", self.object(lock), manner(hold)),
            What::Unlock { lock, hold, .. } => {
                format!("unlocks {}{}", self.object(lock), manner(hold))
            }
            What::Case { channel, sends } => {
                let operation = if sends { "send on" } else { "receive from" };
                format!("offers to {operation} {}", self.object(channel))
            }
            What::Park { holder: 0, .. } => format!("parks in {}", self.wait(index)),
            What::Park { holder, .. } => {
                format!("parks in {} (held by G{holder})", self.wait(index))
            }
            What::Ready { by: 0, .. } => "is woken by a timer or the poller".into(),
            What::Ready { by, .. } => format!("is woken by G{by}"),
            What::Preempt { .. } => "is preempted".into(),
            What::Yield { .. } => "yields".into(),
            What::Syscall { .. } => "enters a system call".into(),
            What::Compile { .. } => "waits for a function to be compiled".into(),
            What::Return | What::Step { .. } => "goes on".into(),
            What::At { .. } => "has come this far".into(),
            What::Exit => "exits".into(),
            What::Race { writes, .. } => {
                let rival = index.checked_sub(1).map(|before| self.sentence(before));
                let verb = if writes { "writes" } else { "reads" };
                format!("{verb} in a data race with {}", rival.unwrap_or_default())
            }
            What::Rival { rival, writes, place } => {
                let at =
                    place.frame(self.program).map(|frame| format!(" ({})", short_place(&frame)));
                return format!("an earlier {}{}", access(writes, rival), at.unwrap_or_default());
            }
            What::Handoff => return "sysmon takes the P from a system call".into(),
            What::Collect { .. } => return "the world stops for a collection".into(),
            What::End => {
                let ending = self.trace.ending.as_ref().map(Ending::headline);
                return format!("the run ends: {}", ending.unwrap_or_default());
            }
        };
        format!("G{g} {predicate}")
    }
}

/// Such as `write by G2`.
pub(super) fn access(writes: bool, g: u64) -> String {
    let noun = if writes { "write" } else { "read" };
    if g == 0 { noun.to_owned() } else { format!("{noun} by G{g}") }
}

/// Such as `pool.go:12`.
pub(super) fn short_place(frame: &Frame) -> String {
    format!("{}:{}", frame.file.rsplit('/').next().unwrap_or_default(), frame.line)
}

impl Ending {
    /// The first line of the report, or else the status.
    pub fn headline(&self) -> String {
        let first = self.report.lines().next();
        first.map_or_else(|| format!("exit status {}", self.status), str::to_owned)
    }
}

impl What {
    /// What trace files call it.
    pub fn name(self) -> &'static str {
        match self {
            What::Put(Queue::Next) => "runnext",
            What::Put(Queue::Ring) => "ring",
            What::Put(Queue::Global) => "global",
            What::Overflow => "overflow",
            What::Refill => "refill",
            What::Run => "run",
            What::Handoff => "handoff",
            What::Return => "return",
            What::Exit => "exit",
            What::End => "end",
            What::Rival { .. } => "rival",
            What::Race { .. } => "race",
            What::Create { .. } => "create",
            What::Steal { .. } => "steal",
            What::Pick { .. } => "pick",
            What::Step { .. } => "step",
            What::At { .. } => "at",
            What::Make { .. } => "make",
            What::Lock { .. } => "lock",
            What::Unlock { .. } => "unlock",
            What::Case { .. } => "case",
            What::Park { .. } => "park",
            What::Ready { .. } => "ready",
            What::Preempt { .. } => "preempt",
            What::Yield { .. } => "yield",
            What::Syscall { .. } => "syscall",
            What::Compile { .. } => "compile",
            What::Collect { .. } => "collect",
        }
    }
}
