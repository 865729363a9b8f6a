//! What Cranelift cannot do for itself: inlining, escape analysis and the removal of checks.
//!
//! The passes feed each other. Inlining shows which closure a call reaches, so that it can be inlined
//! in turn; then the closure is dead, the variables that it captured no longer escape, and they move
//! from the heap to the frame and from there to registers.
//!
//! [`memory`] says what any of them may assume about loads and stores.

mod buffers;
mod comparisons;
mod copies;
mod duplicate;
mod escape;
mod facts;
mod fold;
mod inline;
mod invariants;
mod leaks;
mod loops;
mod memory;
mod mirrors;
mod polls;
mod promote;
mod remainders;
mod selects;
mod simplify;
mod watches;
mod words;

use std::sync::Arc;

pub use leaks::Leaks;
pub use polls::{Polls, poll_source_loops};
pub use watches::{remove_redundant as remove_redundant_watches, track_context};

use crate::ir::{Flow, FuncId, Function, Op, Pass, Passes, Symbol, ssa, tidy};

/// A function as its callers see it.
pub struct Optimized {
    pub function: Function,
    pub leaks: Arc<Leaks>,
    /// Roughly, its machine instructions.
    pub size: usize,
}

/// The rest of the program.
pub trait Context {
    /// The callee, unless it is being optimised or is unlikely to have as few instructions as `limit`.
    fn callee(&mut self, id: FuncId, limit: usize) -> Option<Arc<Optimized>>;

    /// What the callee does with its arguments, unless that is too costly to find for a call at which
    /// `limit` instructions could be inlined.
    fn leaks(&mut self, id: FuncId, limit: usize) -> Option<Arc<Leaks>>;

    /// The word at an offset from a symbol, if it is a function's code or a type.
    fn word_at(&self, symbol: Symbol, offset: usize) -> Option<Op>;

    /// Up to eight of a symbol's bytes, as an integer, if they are known.
    fn bytes_at(&self, symbol: Symbol, offset: usize, size: usize) -> Option<u64>;
}

/// How many times over a call may turn out to be worth inlining.
const ROUNDS: usize = 4;

/// Takes one function through the passes.
pub struct Optimizer<'a> {
    pub id: FuncId,
    pub passes: Passes,
    pub context: &'a mut dyn Context,
}

impl Optimizer<'_> {
    /// The passes whose result callers may inline. A wrapper exists to make one call, and so takes in a
    /// large callee.
    pub fn optimize(&mut self, mut function: Function, is_wrapper: bool) -> Optimized {
        let flow = ssa::construct(&mut function);
        tidy::spread_cold(&mut function, &flow);
        self.passes.verify(&function, "lowering");
        self.simplify(&mut function);
        self.passes.run(Pass::Words, &mut function, words::combine);

        let mut inliner = inline::Inliner::new(self.id, is_wrapper);
        // What escapes, if nothing has been inlined since that was found.
        let mut leaks = None;
        for _ in 0..ROUNDS {
            let inline = |function: &mut Function| inliner.inline_calls(function, self.context);
            if self.passes.run(Pass::Inline, &mut function, inline) {
                self.simplify(&mut function);
                leaks = None;
                continue;
            }
            if leaks.is_some() {
                break;
            }
            leaks = Some(self.move_to_frame(&mut function));
            if !self.move_to_registers(&mut function) {
                break;
            }
        }
        let leaks = leaks.unwrap_or_else(|| {
            let leaks = self.move_to_frame(&mut function);
            self.move_to_registers(&mut function);
            leaks
        });

        tidy::compact(&mut function);
        self.passes.verify(&function, "compacting");
        Optimized { size: inline::size(&function), leaks: Arc::new(leaks), function }
    }

    /// The last passes before code generation, which would only be in the way of inlining.
    pub fn finish(&mut self, function: &mut Function, polls: Polls) {
        let passes = self.passes;
        if polls == Polls::LongSource
            && passes.run(Pass::ShortLoops, function, polls::remove_from_short_loops)
        {
            self.simplify(function);
        }
        passes.run(Pass::Buffers, function, |f| buffers::provide(f, self.id, self.context));
        passes.run(Pass::Comparisons, function, |f| comparisons::expand(f, self.context));
        passes.run(Pass::Remainders, function, remainders::share_divisions);
        passes.run(Pass::Selects, function, selects::replace_branches);

        let flow = Flow::of(function);
        if !flow.has_loops() {
            return;
        }
        if polls == Polls::Long {
            polls::insert(function, &flow, passes.has(Pass::ShortLoops));
        }
        passes.run(Pass::Rotate, function, |f| duplicate::rotate_loops(f, &flow));
        passes.run(Pass::Invariants, function, invariants::hoist);
        passes.run(Pass::Mirrors, function, mirrors::sink_stores);
    }

    fn simplify(&mut self, function: &mut Function) {
        self.passes.run(Pass::Simplify, function, |f| simplify::simplify(f, self.context));
    }

    fn move_to_frame(&mut self, function: &mut Function) -> Leaks {
        self.passes.run(Pass::Escape, function, |f| escape::analyse(f, self.id, self.context))
    }

    /// Tells whether any memory went, which may show more to inline.
    fn move_to_registers(&mut self, function: &mut Function) -> bool {
        let mut changed = false;
        // A slot that is copied to another can follow once that one has gone.
        for _ in 0..ROUNDS {
            if !self.passes.run(Pass::Promote, function, promote::promote_slots)
                && !self.passes.run(Pass::Copies, function, copies::forward)
            {
                break;
            }
            self.simplify(function);
            changed = true;
        }
        changed
    }
}
