//! Prints values by their descriptors, as a [job] that stops at each of the program's methods.
//!
//! Nesting is kept on a stack of [`Frame`]s, not on g0's, so a value may be as deep as memory allows.

mod frame;
mod values;

use smallvec::SmallVec;

use self::frame::Frame;
use super::request::{Action, Request};
use super::spec::Spec;
use super::template::Template;
use crate::support::cycle::Cycles;
use crate::support::job::{self, Job, STRIDE, Stack, Stopped, Text};
use crate::support::scratch::Scratch;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8;
use gol_runtime::value::{Pointer, Str};

/// The state of one call. It starts as `job` does in the gol source.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Printing<'a> {
    request: Request,
    template: Template<'a>,
    /// For the parts of the operand in hand.
    spec: Spec,
    stack: Stack<Frame<'a>, 3>,
    cycles: Cycles,
    text: Text,
    /// Whether `%w` is allowed.
    pub wraps: bool,
}

impl<'a> Printing<'a> {
    #[inline]
    pub fn new(template: Template<'a>) -> Printing<'a> {
        Printing {
            request: Request::new(),
            template,
            spec: Spec::plain(),
            stack: Stack::new(),
            cycles: Cycles::default(),
            text: Text::new(),
            wraps: false,
        }
    }
}

pub fn release(job: Job<Printing>) {
    job.erase::<Request>(|state| state.stack.clear());
}

/// One step of a [`Printing`].
pub struct Printer<'step, 'a> {
    g: &'step Goroutine,
    job: &'step mut Printing<'a>,
    /// What this step has printed.
    pub out: Scratch,
    /// The operands of `%w` that this step has met.
    wrapped: SmallVec<[usize; 2]>,
}

/// Writes `%!v(` and `text`.
pub fn complain(out: &mut Vec<u8>, verb: char, text: &str) {
    out.extend_from_slice(b"%!");
    utf8::push(out, verb);
    out.push(b'(');
    out.extend_from_slice(text.as_bytes());
}

impl<'step, 'a> Printer<'step, 'a> {
    #[inline]
    pub fn new(g: &'step Goroutine, job: &'step mut Printing<'a>) -> Self {
        Printer { g, job, out: Scratch::take(), wrapped: SmallVec::new() }
    }

    #[inline]
    pub fn into_output(self) -> Scratch {
        self.out
    }

    /// Prints as far as it can.
    pub fn run(&mut self) -> Result<(), Stopped> {
        loop {
            while !self.job.stack.is_empty() {
                if self.out.len() >= STRIDE {
                    return self.pause();
                }
                if let Some(part) = self.next_part() {
                    self.open(part)?;
                }
            }
            if self.out.len() >= STRIDE && self.job.template.has_more() {
                return self.pause();
            }

            let mut spec = Spec::plain();
            let Some(index) = self.job.template.next(&mut self.out, &mut spec) else {
                return Ok(());
            };
            if spec.verb == 'w' {
                self.wrapped.push(index);
            }
            let operands = self.job.template.operands;
            self.operand(&operands[index], &spec)?;
        }
    }

    fn pause(&mut self) -> Result<(), Stopped> {
        self.job.request.action = Action::Pause;
        Err(Stopped)
    }

    /// The whole text, in bytes that `Fprint` can hand to a writer.
    #[inline(always)]
    pub fn finish(&self) -> Str {
        let text = self.job.text.finish(self.g, &self.out);
        // SAFETY: the bytes are new, and in the heap.
        unsafe { Str::from_raw(text.data(), text.len()) }
    }

    /// Makes a job of a first step, which ended with `outcome`. Of a finished one it keeps the request.
    #[inline(never)]
    pub fn suspend(&mut self, outcome: Result<(), Stopped>) -> Pointer {
        if outcome.is_ok() {
            self.save(outcome);
            return job::start(self.g, &self.job.request);
        }
        self.job.template.move_to_heap(self.g);
        self.save(outcome);
        job::start(self.g, self.job)
    }

    /// Prints the answer to the last request, and goes on to the next.
    pub fn resume(&mut self) {
        self.job.request.print_answer(&mut self.out);
        let outcome = self.run();
        self.save(outcome);
    }

    fn save(&mut self, outcome: Result<(), Stopped>) {
        match outcome {
            Ok(()) => {
                self.job.request.action = Action::Finish;
                self.job.request.text = self.finish();
            }
            Err(Stopped) => self.job.text.push(self.g, &self.out),
        }
    }

    /// The operand of each `%w`, after a first step that ended with `outcome`. No method can change
    /// how the rest of the format is read.
    pub fn wrapped(&mut self, outcome: &Result<(), Stopped>) -> SmallVec<[usize; 2]> {
        let mut wrapped = std::mem::take(&mut self.wrapped);
        if outcome.is_ok() {
            return wrapped;
        }

        let mut rest = self.job.template;
        let printed = self.out.len();
        loop {
            let mut spec = Spec::plain();
            let Some(index) = rest.next(&mut self.out, &mut spec) else { break };
            if spec.verb == 'w' {
                wrapped.push(index);
            }
        }
        self.out.truncate(printed);
        wrapped
    }
}
