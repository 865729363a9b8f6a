//! Events in words.

use std::fmt::Write;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Event, Place, Queue, Trace, What};
use crate::Program;

impl Trace {
    /// A line for each of the last `count` events that start, stop or wake a goroutine.
    pub fn story(&self, program: &dyn Program, count: usize) -> String {
        let mut objects = Objects::default();
        let is_shown = |event: &&Event| {
            use What::*;
            matches!(
                event.what,
                Create { .. }
                    | Run
                    | Step { .. }
                    | Park { .. }
                    | Ready { .. }
                    | Preempt { .. }
                    | Yield { .. }
                    | Exit
            )
        };
        let events: Vec<&Event> = self.events.iter().filter(is_shown).collect();

        let mut story = String::new();
        for event in &events[events.len().saturating_sub(count)..] {
            let p = event.p.map_or("  ".into(), |p| format!("P{p}"));
            let frame = event.what.place().and_then(|place| place.frame(program));
            let at = frame.map(|frame| format!(" at {}:{}", frame.file, frame.line));
            let at = at.unwrap_or_default();
            let text = describe(event, &mut objects);
            let time = format!("{:.3?}", Duration::from_nanos(event.time as u64));
            writeln!(story, "{time:>11}  {p}  {text}{at}").expect("a string takes any write");
        }
        story
    }
}

/// A sentence such as `G2 parks on chan receive #1`.
pub fn describe(&Event { g, what, .. }: &Event, objects: &mut Objects) -> String {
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
        What::Run => "runs".into(),
        What::Make { channel, .. } => format!("makes chan #{}", objects.renew(channel)),
        What::Case { channel, sends } => {
            let operation = if sends { "send on" } else { "receive from" };
            format!("offers to {operation} chan #{}", objects.number(channel))
        }
        What::Park { reason, object: 0, .. } => format!("parks in {}", reason.text()),
        What::Park { reason, object, .. } => {
            format!("parks in {} #{}", reason.text(), objects.number(object))
        }
        What::Ready { by: 0 } => "is woken by a timer or the poller".into(),
        What::Ready { by } => format!("is woken by G{by}"),
        What::Preempt { .. } => "is preempted".into(),
        What::Yield { .. } => "yields".into(),
        What::Syscall { .. } => "enters a system call".into(),
        What::Compile { .. } => "waits for a function to be compiled".into(),
        What::Return | What::Step { .. } => "goes on".into(),
        What::Exit => "exits".into(),
        What::Handoff => return "sysmon takes the P from a system call".into(),
        What::Collect { .. } => return "the world stops for a collection".into(),
    };
    format!("G{g} {predicate}")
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
            What::Create { .. } => "create",
            What::Steal { .. } => "steal",
            What::Pick { .. } => "pick",
            What::Step { .. } => "step",
            What::Make { .. } => "make",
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

    pub fn place(self) -> Option<Place> {
        match self {
            What::Create { place, .. }
            | What::Make { place, .. }
            | What::Park { place, .. }
            | What::Step { place }
            | What::Preempt { place }
            | What::Yield { place }
            | What::Syscall { place }
            | What::Compile { place } => Some(place),
            _ => None,
        }
    }
}

/// Numbers channels and locks from one as they appear, since addresses differ from run to run.
#[derive(Default)]
pub struct Objects {
    numbers: FxHashMap<usize, usize>,
    count: usize,
}

impl Objects {
    pub fn number(&mut self, address: usize) -> usize {
        self.numbers.get(&address).copied().unwrap_or_else(|| self.renew(address))
    }

    /// For a new object, which may have the address of an old one.
    fn renew(&mut self, address: usize) -> usize {
        self.count += 1;
        self.numbers.insert(address, self.count);
        self.count
    }
}
