//! What Cranelift cannot do for itself: inlining, escape analysis and the removal of checks.
//!
//! The passes feed each other. Inlining shows which closure a call reaches, so that it can be inlined
//! in turn; then the closure is dead, the variables that it captured no longer escape, and they move
//! from the heap to the frame and from there to registers.

mod buffers;
mod comparisons;
mod copies;
mod duplicate;
mod escape;
mod facts;
mod fold;
mod inline;
mod invariants;
mod live_ranges;
mod loops;
mod mirrors;
mod nil_checks;
mod polls;
mod promote;
mod remainders;
mod selects;
mod shelter;
mod simplify;
mod ssa;
mod tidy;

use std::sync::Arc;

pub use escape::Leaks;
pub use polls::{Polls, poll_source_loops};

use crate::ir::{Flow, FuncId, Function, Value};

/// A function as its callers see it.
pub struct Optimized {
    pub function: Function,
    pub leaks: Leaks,
    /// Roughly, its machine instructions.
    pub size: usize,
}

/// The rest of the program.
pub trait Context {
    /// The callee, unless it is too costly to look at for this purpose or is being optimised.
    fn callee(&mut self, id: FuncId, purpose: Purpose) -> Option<Arc<Optimized>>;

    /// The function whose address is in this word of an itab or a constant funcval.
    fn code_at(&self, address: usize) -> Option<FuncId>;

    /// This word of an itab or a type, if it is the dynamic type.
    fn type_at(&self, address: usize) -> Option<usize>;

    /// Up to eight of the constant bytes that begin at `address`, as an integer.
    fn bytes_at(&self, address: usize, offset: usize, size: usize) -> Option<u64>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To inline it, if it has no more instructions than this.
    Inline(usize),
    /// To see what it does with its arguments, at a call where this much could be inlined.
    Escape(usize),
}

/// How many times over a call may turn out to be worth inlining.
const ROUNDS: usize = 4;

/// A wrapper exists to make one call, and so takes in a large callee.
pub fn optimize(
    mut function: Function,
    id: FuncId,
    is_wrapper: bool,
    context: &mut dyn Context,
) -> Optimized {
    let flow = ssa::construct(&mut function);
    tidy::spread_cold(&mut function, &flow);
    simplify::simplify(&mut function, context);
    let mut inliner = inline::Inliner::new(id, is_wrapper);
    let mut leaks = None;
    for _ in 0..ROUNDS {
        if inliner.inline_calls(&mut function, context) {
            simplify::simplify(&mut function, context);
            leaks = None;
        } else if leaks.is_some() || !move_to_frame(&mut function, id, context, &mut leaks) {
            break;
        }
    }
    if leaks.is_none() {
        move_to_frame(&mut function, id, context, &mut leaks);
    }
    tidy::compact(&mut function);
    Optimized { size: inline::size(&function), leaks: leaks.unwrap_or_default(), function }
}

/// Whether any memory became registers, which may show more to inline.
fn move_to_frame(
    function: &mut Function,
    id: FuncId,
    context: &mut dyn Context,
    leaks: &mut Option<Leaks>,
) -> bool {
    *leaks = Some(escape::analyse(function, id, context));
    let mut changed = false;
    // A slot that is copied to another can follow once that one has gone.
    for _ in 0..ROUNDS {
        let promoted = promote::promote_slots(function);
        if promoted {
            ssa::construct(function);
        } else if !copies::forward(function) {
            break;
        }
        simplify::simplify(function, context);
        changed = true;
    }
    changed
}

/// The least that code generation needs, as a baseline against which to test the optimiser.
pub fn unoptimized(mut function: Function) -> Optimized {
    ssa::construct(&mut function);
    Optimized { size: usize::MAX, leaks: Leaks::default(), function }
}

/// The last steps before code generation, which would only be in the way of inlining.
pub fn finish(function: &mut Function, id: FuncId, polls: Polls, context: &mut dyn Context) {
    if polls == Polls::LongSourceLoops && polls::remove_from_short_loops(function) {
        simplify::simplify(function, context);
    }
    buffers::provide(function, id, context);
    comparisons::expand(function, context);
    remainders::share_divisions(function);
    selects::replace_branches(function);
    let flow = Flow::of(function);
    if flow.has_loops() {
        polls::insert(function, &flow, polls);
        duplicate::rotate_loops(function, &flow);
        invariants::hoist(function);
        mirrors::sink_stores(function);
    }
    live_ranges::shorten(function);
    nil_checks::merge_into_accesses(function);
    tidy::skip_empty_blocks(function);
}

/// Values that have been found equal to others.
struct Aliases(Vec<Value>);

impl Aliases {
    fn new(function: &Function) -> Aliases {
        Aliases((0..function.insts.len()).map(Value::at).collect())
    }

    fn set(&mut self, value: Value, equal: Value) {
        self.0[value.index()] = equal;
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(value.index()).filter(|&&next| next != value) {
            value = next;
        }
        value
    }
}
