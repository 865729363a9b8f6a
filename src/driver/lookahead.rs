//! Takes a function through the optimiser, and with it the callees that the optimiser asks about.
//!
//! Looking at a callee costs start-up time, in vain if it is never called. So the length of its source
//! decides whether to look. Whether it happens to be optimised already does not: the code for a function
//! should not depend on the order of compilation.

use std::sync::Arc;

use super::{Driver, Options};
use crate::diagnostics::Diagnostic;
use crate::ir::{FuncId, Function, Op, Symbol};
use crate::module::Key;
use crate::optimize::{self, Leaks, Optimized, Optimizer, Polls};
use crate::{codegen, lower};

/// The bytes of source allowed for each instruction that could be inlined. The program's own functions
/// get more, since they are likelier to be called and to hold comments.
const LIBRARY_BYTES_PER_INSTRUCTION: usize = 16;
const PROGRAM_BYTES_PER_INSTRUCTION: usize = 40;
const HEADER_BYTES: usize = 40;
/// The most of the program's source that is lowered on the chance that a pointer does not escape.
const ESCAPE_SOURCE: usize = 40_000;
/// How many functions may be waiting for what their callees turn out to be.
const MAX_DEPTH: u32 = 16;

/// Why the optimiser wants to see a callee.
#[derive(Clone, Copy)]
enum Purpose {
    /// To inline it, if it has no more instructions than this.
    Inline(usize),
    /// To see what it does with its arguments, at a call where this much could be inlined.
    Escape(usize),
}

/// How far a function that has been lowered has come.
pub enum Body {
    /// A closure, whose IR came with that of the function around it, or the reverse.
    Lowered(Box<Function>),
    /// It is in the optimiser, which may be looking at its callees.
    InProgress,
    Optimized(Arc<Optimized>),
    /// A caller that only looked ahead goes on without it. The errors count once it is called.
    Failed(Vec<Diagnostic>),
}

impl Driver {
    /// The function, ready for code generation.
    pub(super) fn finished(&mut self, id: FuncId) -> Result<Function, Vec<Diagnostic>> {
        self.resolve(id);
        let optimized = match self.advance(id) {
            Body::Optimized(optimized) => optimized.clone(),
            Body::Failed(errors) => return Err(errors.clone()),
            _ => unreachable!("nothing is compiled in the midst of optimising"),
        };
        let polls = match self.module.options {
            Options { seeded: true, .. } => Polls::Source,
            Options { tolerate_races: true, .. } => Polls::LongSource,
            _ => Polls::Long,
        };
        let mut function = optimized.function.clone();
        self.settle_summary(id, optimized.leaks.clone());
        self.with_optimizer(id, |optimizer| optimizer.finish(&mut function, polls));
        if self.module.options.race {
            optimize::remove_redundant_watches(&mut function);
            optimize::track_context(&mut function, &self.module.functions[id].name);
        }
        codegen::prepare(&mut function, self.module.options.passes);
        Ok(function)
    }

    /// Enters in the module's table a function that only cached code has named so far.
    pub(crate) fn resolve(&mut self, id: FuncId) {
        if let Some(parent) = lower::with_stack(|| self.module.resolve_function(id)) {
            let function = self.lower(parent).expect("it has been compiled from the same source");
            self.bodies.insert(parent, Body::Lowered(Box::new(function)));
        }
    }

    /// Lowers and optimises the function, unless that is done or under way.
    fn advance(&mut self, id: FuncId) -> &Body {
        let body = match self.bodies.insert(id, Body::InProgress) {
            None => match self.lower(id) {
                Ok(function) => Body::Optimized(self.optimize(id, function)),
                Err(errors) => Body::Failed(errors),
            },
            Some(Body::Lowered(function)) => Body::Optimized(self.optimize(id, *function)),
            Some(body) => body,
        };
        self.bodies.entry(id).insert_entry(body).into_mut()
    }

    pub(super) fn lower(&mut self, id: FuncId) -> Result<Function, Vec<Diagnostic>> {
        let key = self.module.functions[id].key.clone();
        let mut key = key.expect("a closure is lowered before anything can name it");
        if let (Some(session), Key::Declared(object, _)) = (&self.module.session, &mut key) {
            *object = session.latest(*object);
        }

        let lowered = lower::lower(&mut self.module, id, key)?;
        for (id, closure) in lowered.closures {
            self.bodies.insert(id, Body::Lowered(Box::new(closure)));
        }
        Ok(lowered.function)
    }

    fn optimize(&mut self, id: FuncId, mut function: Function) -> Arc<Optimized> {
        if self.module.options.polls_source_loops() {
            optimize::poll_source_loops(&mut function);
        }
        let is_wrapper = self.module.functions[id].is_wrapper;
        self.depth += 1;
        let done = self.with_optimizer(id, |optimizer| optimizer.optimize(function, is_wrapper));
        self.depth -= 1;
        Arc::new(done)
    }

    fn with_optimizer<T>(&mut self, id: FuncId, work: impl FnOnce(&mut Optimizer) -> T) -> T {
        let outer = std::mem::replace(&mut self.asker, id);
        let result = work(&mut Optimizer { id, passes: self.module.options.passes, context: self });
        self.asker = outer;
        result
    }

    fn look_at(&mut self, id: FuncId) -> Option<Arc<Optimized>> {
        let is_done = matches!(self.bodies.get(&id), Some(Body::Optimized(_)));
        if !is_done && self.depth >= MAX_DEPTH {
            return None;
        }
        match self.advance(id) {
            Body::Optimized(optimized) => Some(optimized.clone()),
            _ => None,
        }
    }

    fn is_worth_a_look(&mut self, id: FuncId, purpose: Purpose) -> bool {
        // What the start calls runs once, and may well be cached.
        if let Some(Key::Start(_)) = self.module.functions[self.asker].key {
            return false;
        }
        self.resolve(id);
        let function = &self.module.functions[id];
        let is_library = self.module.is_built_in(id);
        let limit = match purpose {
            _ if self.module.is_replaceable(id) => return false,
            Purpose::Escape(_) if !is_library => ESCAPE_SOURCE,
            _ if function.directives.noinline => return false,
            _ if function.key.is_none() => return true,
            Purpose::Inline(size) if !is_library => {
                HEADER_BYTES + size * PROGRAM_BYTES_PER_INSTRUCTION
            }
            // The library's longer functions do too much for an allocation to matter.
            Purpose::Inline(size) | Purpose::Escape(size) => {
                HEADER_BYTES + size * LIBRARY_BYTES_PER_INSTRUCTION
            }
        };
        (function.source.end - function.source.start) as usize <= limit
    }
}

impl optimize::Context for Driver {
    fn callee(&mut self, id: FuncId, limit: usize) -> Option<Arc<Optimized>> {
        if !self.is_worth_a_look(id, Purpose::Inline(limit)) {
            return None;
        }
        self.look_at(id).inspect(|_| self.summaries.inherit(self.asker, id))
    }

    fn leaks(&mut self, id: FuncId, limit: usize) -> Option<Arc<Leaks>> {
        if !self.is_worth_a_look(id, Purpose::Escape(limit)) {
            return None;
        }
        self.count_on_summary(self.asker, id, |driver| Some(driver.look_at(id)?.leaks.clone()))
    }

    fn word_at(&self, symbol: Symbol, offset: usize) -> Option<Op> {
        self.module.statics.word_at(symbol, offset)
    }

    fn bytes_at(&self, symbol: Symbol, offset: usize, size: usize) -> Option<u64> {
        self.module.statics.bytes_at(symbol, offset, size)
    }
}
