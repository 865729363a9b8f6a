//! Walks a goroutine's frames, and writes them out as Go does.
//!
//! A traceback is for a person or, from `runtime.Stack`, for a program. Programs open its files, and tell
//! the runtime's goroutines from their own by the function on top. So they get absolute paths, each
//! call's offset, and Go's names for the places where goroutines wait.

use std::collections::VecDeque;
use std::fmt::Write;
use std::iter;

use crate::Instance;
use crate::arch::FrameRecord;
use crate::program::Frame;
use crate::scheduler::{Goroutine, Status, WaitReason};

/// A deeper stack shows this many frames at each end.
const SHOWN: usize = 50;

/// The goroutine that passes signals on. In Go it waits in a system call, with no function above this.
const SIGNAL_RELAY: &str = "os/signal.loop";
/// In Go this goroutine shows only while it is in a finalizer.
const FINALIZER_RUNNER: &str = "runtime.runFinalizers";

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Person,
    Program,
}

/// The chain of `rbp`, newest first. Each record holds a pc of the function whose `rbp` is its `caller`.
pub fn records(g: &Goroutine) -> impl Iterator<Item = &FrameRecord> {
    // SAFETY: the goroutine is not running, and every frame and stub keeps the chain.
    iter::successors(Some(&g.context().frame), |record| unsafe { record.caller.as_ref() })
}

/// The return addresses in generated code, newest first.
pub fn return_addresses(g: &Goroutine) -> impl Iterator<Item = usize> {
    let code = g.program().code();
    records(g).map(|record| record.return_address).filter(move |pc| code.contains(pc))
}

pub fn deadlock(instance: &Instance) -> String {
    let all = instance.scheduler.goroutines_by_id().into_iter();
    let goroutines: String = all.map(|g| format!("\n{}", goroutine(g))).collect();
    if goroutines.is_empty() {
        "fatal error: no goroutines (main called runtime.Goexit) - deadlock!\n".into()
    } else {
        format!("fatal error: all goroutines are asleep - deadlock!\n{goroutines}")
    }
}

/// What `runtime.Stack` says of its caller.
pub fn own_stack(g: &Goroutine) -> String {
    describe(g, Reader::Program)
}

/// What it says of the other goroutines, each after a blank line. None of them may be running.
pub fn other_stacks(caller: &Goroutine) -> String {
    let all = visible_goroutines(caller.instance()).into_iter();
    let others = all.filter(|g| g.id.get() != caller.id.get());
    others.map(|g| format!("\n{}", describe(g, Reader::Program))).collect()
}

/// Those that a program is shown, in order of id. None of them may be running.
pub fn visible_goroutines(instance: &Instance) -> Vec<&'static Goroutine> {
    let mut all = instance.scheduler.goroutines_by_id();
    all.retain(|g| !is_between_finalizers(g));
    all
}

fn is_between_finalizers(g: &Goroutine) -> bool {
    let mut frames = return_addresses(g).flat_map(|pc| g.program().frames(pc - 1));
    start(g).is_some_and(|start| start.function == FINALIZER_RUNNER)
        && frames.all(|frame| frame.wrapper || frame.function.starts_with("runtime."))
}

/// The declaration of the function that a goroutine began with.
fn start(g: &Goroutine) -> Option<Frame> {
    g.program().entered_at(g.startpc.get())
}

/// The first of these goroutines, each after a blank line, and how many more there are.
pub fn some(goroutines: &[&Goroutine]) -> String {
    let shown = goroutines.iter().take(SHOWN).map(|g| format!("\n{}", goroutine(g)));
    let more = goroutines.len().saturating_sub(SHOWN);
    shown.chain((more > 0).then(|| format!("\n...and {more} more\n"))).collect()
}

pub fn goroutine(g: &Goroutine) -> String {
    describe(g, Reader::Person)
}

fn describe(g: &Goroutine, reader: Reader) -> String {
    let is_seeded = g.instance().simulation().is_some();
    let mut text = Text { out: String::new(), frames: 0, is_seeded, reader };
    let reason = (g.status() == Status::Waiting).then(|| g.reason.get());
    let id = g.id.get();

    if reader == Reader::Program
        && let Some(relay) = signal_relay(g)
    {
        text.line(format_args!("goroutine {id} [syscall]:"));
        text.call("os/signal.signal_recv", &relay);
        text.call(SIGNAL_RELAY, &relay);
    } else {
        let state = reason.map_or(g.status().text(), WaitReason::text);
        text.line(format_args!("goroutine {id} [{state}]:"));
        text.stack(g, reason.and_then(parking_function).filter(|_| reader == Reader::Program));
    }
    text.creator(g);
    text.out
}

/// The oldest call of a goroutine that is the relay, and waits for a signal.
fn signal_relay(g: &Goroutine) -> Option<Frame> {
    if g.status() != Status::Waiting || g.reason.get() != WaitReason::Io {
        return None;
    }
    let frames = return_addresses(g).flat_map(|pc| g.program().frames(pc - 1));
    frames.filter(|frame| !frame.wrapper).last().filter(|frame| frame.function == SIGNAL_RELAY)
}

/// The function on top of a goroutine that waits for this reason in Go, where gol's has another name.
fn parking_function(reason: WaitReason) -> Option<&'static str> {
    match reason {
        WaitReason::Io => Some("internal/poll.runtime_pollWait"),
        WaitReason::Mutex => Some("internal/sync.runtime_SemacquireMutex"),
        WaitReason::ReadLock => Some("sync.runtime_SemacquireRWMutexR"),
        WaitReason::WriteLock => Some("sync.runtime_SemacquireRWMutex"),
        WaitReason::Cond => Some("sync.runtime_notifyListWait"),
        WaitReason::WaitGroup => Some("sync.runtime_SemacquireWaitGroup"),
        _ => None,
    }
}

struct Text {
    out: String,
    frames: usize,
    /// What was inlined must not show, since it differs between a search and a replay.
    is_seeded: bool,
    reader: Reader,
}

impl Text {
    /// Writes the calls in progress. `top` is another name for the newest.
    fn stack(&mut self, g: &Goroutine, mut top: Option<&str>) {
        let frames = |pc: usize| g.program().frames(pc - 1);
        let mut pcs = return_addresses(g);
        while self.frames < SHOWN
            && let Some(pc) = pcs.next()
        {
            for frame in frames(pc) {
                match top.take() {
                    Some(name) => self.call(name, &frame),
                    None => self.frame(&frame),
                }
            }
        }

        let mut oldest = VecDeque::new();
        let mut elided = 0;
        for pc in pcs {
            if oldest.len() == SHOWN {
                oldest.pop_front();
                elided += 1;
            }
            oldest.push_back(pc);
        }
        if elided > 0 {
            self.line(format_args!("...{elided} frames elided..."));
        }
        oldest.into_iter().flat_map(frames).for_each(|frame| self.frame(&frame));

        // One that has not started is shown by its function, even if that is a wrapper.
        if self.frames == 0
            && let Some(start) = start(g).filter(|start| start.line != 0)
        {
            self.call(&start.function, &start);
        }
    }

    fn creator(&mut self, g: &Goroutine) {
        let frames = match g.gopc.get() {
            0 => return,
            pc => g.program().frames(pc - 1),
        };
        let Some(frame) = frames.iter().find(|frame| !frame.wrapper) else { return };
        let function = &frame.function;
        match g.parent.get() {
            0 => self.line(format_args!("created by {function}")),
            id => self.line(format_args!("created by {function} in goroutine {id}")),
        }
        // Go gives the offset here even in an inlined function, and leak checkers count on it.
        self.place(frame, true);
    }

    /// Writes a call, unless it is the runtime's own business.
    fn frame(&mut self, frame: &Frame) {
        match frame.function.strip_prefix("runtime.") {
            _ if frame.wrapper => {}
            // It explains why the function above was called.
            Some("gopanic") if self.frames > 0 => self.call("panic", frame),
            Some("Stack") if self.frames == 0 => {}
            Some(name) if name.starts_with(char::is_lowercase) => {}
            _ => self.call(&frame.function, frame),
        }
    }

    fn call(&mut self, name: &str, frame: &Frame) {
        let arguments = if frame.inlined && !self.is_seeded { "..." } else { "" };
        self.line(format_args!("{name}({arguments})"));
        self.place(frame, !frame.inlined);
        self.frames += 1;
    }

    fn place(&mut self, frame: &Frame, has_offset: bool) {
        let file = match self.reader {
            Reader::Person => &frame.file,
            Reader::Program => frame.long_file(),
        };
        let line = frame.line;
        if self.reader == Reader::Program && has_offset && !self.is_seeded {
            self.line(format_args!("\t{file}:{line} +{:#x}", frame.offset));
        } else {
            self.line(format_args!("\t{file}:{line}"));
        }
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.out, "{line}").expect("a string takes any write");
    }
}
