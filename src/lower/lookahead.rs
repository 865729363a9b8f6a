//! Takes a function through the optimiser, and with it the callees that the optimiser asks about.
//!
//! Looking at a callee costs start-up time, in vain if it is never called. So the length of its source
//! decides whether to look. Whether it happens to be optimised already does not: the code for a function
//! should not depend on the order of compilation.

use std::sync::Arc;

use super::module::State;
use super::{Key, Module, Options};
use crate::ir::{FuncId, Function};
use crate::optimize::{self, Optimized, Polls, Purpose};

/// The bytes of source allowed for each instruction that could be inlined. The program's own functions
/// get more, since they are likelier to be called and to hold comments.
const LIBRARY_BYTES_PER_INSTRUCTION: usize = 16;
const PROGRAM_BYTES_PER_INSTRUCTION: usize = 40;
const HEADER_BYTES: usize = 40;
/// The most of the program's source that is lowered on the chance that a pointer does not escape.
const ESCAPE_SOURCE: usize = 5000;
/// How many functions may be waiting for what their callees turn out to be.
const MAX_DEPTH: u32 = 8;

impl Module {
    /// The function, ready for code generation.
    pub fn finished(&mut self, id: FuncId) -> Function {
        let optimized = self.optimized(id).expect("nothing is compiled in the midst of optimising");
        let polls = match self.options {
            Options { seeded: true, .. } => Polls::SourceLoops,
            Options { tolerate_races: true, .. } => Polls::LongSourceLoops,
            Options { optimize: true, .. } => Polls::LongLoops,
            Options { optimize: false, .. } => Polls::EveryLoop,
        };
        let mut function = optimized.function.clone();
        optimize::finish(&mut function, id, polls, self);
        function
    }

    /// Nothing while it is being worked on.
    fn optimized(&mut self, id: FuncId) -> Option<Arc<Optimized>> {
        let done = match std::mem::replace(&mut self.functions[id.index()].state, State::Busy) {
            State::Busy => return None,
            State::Done(done) => done,
            State::Lowered(function) => self.optimize(id, *function),
            State::Pending(mut key) => {
                if let (Some(session), Key::Declared(object, _)) = (&self.session, &mut key) {
                    *object = session.latest(*object);
                }
                let function = self.lower(id, key);
                self.optimize(id, function)
            }
        };
        self.functions[id.index()].state = State::Done(done.clone());
        Some(done)
    }

    fn optimize(&mut self, id: FuncId, mut function: Function) -> Arc<Optimized> {
        if self.options.polls_source_loops() {
            optimize::poll_source_loops(&mut function);
        }
        if !self.options.optimize {
            return Arc::new(optimize::unoptimized(function));
        }
        self.depth += 1;
        let done = optimize::optimize(function, id, self.is_wrapper(id), self);
        self.depth -= 1;
        Arc::new(done)
    }

    fn is_worth_a_look(&self, id: FuncId, purpose: Purpose) -> bool {
        let (entry, is_library) = (&self.functions[id.index()], self.is_library(id));
        let limit = match purpose {
            _ if self.is_replaceable(id) || !self.options.optimize => return false,
            Purpose::Escape(_) if !is_library => ESCAPE_SOURCE,
            _ if entry.directives.noinline => return false,
            _ if entry.is_closure => return true,
            Purpose::Inline(size) if !is_library => {
                HEADER_BYTES + size * PROGRAM_BYTES_PER_INSTRUCTION
            }
            // The library's longer functions do too much for an allocation to matter.
            Purpose::Inline(size) | Purpose::Escape(size) => {
                HEADER_BYTES + size * LIBRARY_BYTES_PER_INSTRUCTION
            }
        };
        (entry.source.end - entry.source.start) as usize <= limit
    }
}

impl optimize::Context for Module {
    fn callee(&mut self, id: FuncId, purpose: Purpose) -> Option<Arc<Optimized>> {
        let is_done = matches!(self.functions[id.index()].state, State::Done(_));
        let looks = self.is_worth_a_look(id, purpose) && (is_done || self.depth < MAX_DEPTH);
        looks.then(|| self.optimized(id)).flatten()
    }

    fn code_at(&self, address: usize) -> Option<FuncId> {
        self.statics.code_at(address)
    }

    fn type_at(&self, address: usize) -> Option<usize> {
        self.statics.type_at(address).map(|ty| std::ptr::from_ref(ty) as usize)
    }

    fn bytes_at(&self, address: usize, offset: usize, size: usize) -> Option<u64> {
        self.statics.read(address, offset, size)
    }
}
