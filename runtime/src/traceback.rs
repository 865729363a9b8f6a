//! Walks a goroutine's frames, and writes them out as Go does.

use std::collections::VecDeque;
use std::fmt::Write;
use std::iter;

use crate::Instance;
use crate::arch::FrameRecord;
use crate::program::Frame;
use crate::scheduler::{Goroutine, Status};

/// A deeper stack shows this many frames at each end.
const SHOWN: usize = 50;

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
    let goroutines = all_but(instance, None);
    if goroutines.is_empty() {
        "fatal error: no goroutines (main called runtime.Goexit) - deadlock!\n".into()
    } else {
        format!("fatal error: all goroutines are asleep - deadlock!\n{goroutines}")
    }
}

/// Every goroutine but one, each after a blank line. None of them may be running.
pub fn all_but(instance: &Instance, except: Option<&Goroutine>) -> String {
    let except = except.map(|g| g.id.get());
    let all = instance.scheduler.goroutines_by_id().into_iter();
    all.filter(|g| Some(g.id.get()) != except).map(|g| format!("\n{}", goroutine(g))).collect()
}

/// The first of these goroutines, each after a blank line, and how many more there are.
pub fn some(goroutines: &[&Goroutine]) -> String {
    let shown = goroutines.iter().take(SHOWN).map(|g| format!("\n{}", goroutine(g)));
    let more = goroutines.len().saturating_sub(SHOWN);
    shown.chain((more > 0).then(|| format!("\n...and {more} more\n"))).collect()
}

pub fn goroutine(g: &Goroutine) -> String {
    let state = match g.status() {
        Status::Waiting => g.reason.get().text(),
        status => status.text(),
    };
    let mut text = Text {
        out: format!("goroutine {} [{state}]:\n", g.id.get()),
        frames: 0,
        is_seeded: g.instance().simulation().is_some(),
    };
    let frames = |pc: usize| g.program().frames(pc - 1);
    let mut pcs = return_addresses(g).peekable();
    if pcs.peek().is_none() {
        g.program().frames(g.startpc.get()).iter().for_each(|frame| text.frame(frame));
    }
    while text.frames < SHOWN
        && let Some(pc) = pcs.next()
    {
        frames(pc).iter().for_each(|frame| text.frame(frame));
    }
    let (mut oldest, mut elided) = (VecDeque::new(), 0);
    for pc in pcs {
        if oldest.len() == SHOWN {
            oldest.pop_front();
            elided += 1;
        }
        oldest.push_back(pc);
    }
    if elided > 0 {
        text.line(format_args!("...{elided} frames elided..."));
    }
    oldest.into_iter().flat_map(frames).for_each(|frame| text.frame(&frame));

    let creator = Some(g.gopc.get()).filter(|&pc| pc != 0).map(frames).unwrap_or_default();
    if let Some(Frame { function, file, line, .. }) = creator.iter().find(|frame| !frame.wrapper) {
        let parent = match g.parent.get() {
            0 => String::new(),
            id => format!(" in goroutine {id}"),
        };
        text.line(format_args!("created by {function}{parent}\n\t{file}:{line}"));
    }
    text.out
}

struct Text {
    out: String,
    frames: usize,
    /// What was inlined must not show, since it differs between a search and a replay.
    is_seeded: bool,
}

impl Text {
    fn frame(&mut self, Frame { function, file, line, wrapper, inlined, .. }: &Frame) {
        let name = match function.strip_prefix("runtime.") {
            _ if *wrapper => return,
            // It explains why the function above was called.
            Some("gopanic") if self.frames > 0 => "panic",
            Some("Stack") if self.frames == 0 => return,
            Some(name) if name.starts_with(char::is_lowercase) => return,
            _ => function,
        };
        let arguments = if *inlined && !self.is_seeded { "..." } else { "" };
        self.line(format_args!("{name}({arguments})\n\t{file}:{line}"));
        self.frames += 1;
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.out, "{line}").expect("a string takes any write");
    }
}
