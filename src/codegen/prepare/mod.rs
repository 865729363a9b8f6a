//! The passes over the IR that know nothing of Go. They help Cranelift to make better code of it, and
//! the collector to read the frames of that code.

mod floats;
mod live_ranges;
mod nil_checks;
mod objects;
mod pins;

use crate::ir::{Binary, Block, Builder, Exit, Flow, Function, Op, Pass, Passes, Value, tidy};

pub fn prepare(function: &mut Function, passes: Passes) {
    objects::zero_unfilled(function);

    let has_calls = function.block_ids().any(|block| makes_call(function, block));
    let flow = Flow::of(function);
    if flow.has_loops() {
        passes.run(Pass::Pins, function, |f| pins::pin_outside_loops(f, &flow));
    }
    if has_calls {
        let helped = passes.run(Pass::Floats, function, |f| floats::copy_around_calls(f, &flow));
        passes.run(Pass::LiveRanges, function, |f| live_ranges::shorten(f, &flow, &helped));
    }
    passes.run(Pass::NilChecks, function, nil_checks::merge_into_accesses);

    tidy::skip_empty_blocks(function);
    passes.verify(function, "preparing");
}

/// Whether the block has a call that returns, and may have changed registers.
fn makes_call(function: &Function, block: Block) -> bool {
    let data = &function[block];
    !matches!(data.exit, Exit::Unreachable)
        && data.insts.iter().any(|&value| function[value].op.clobbers_registers())
}

/// The value, in a register of its own. Cranelift would see through a plain copy, so this one adds an
/// [`opaque_zero`].
fn rename(b: &mut Builder, value: Value, zero: Value) -> Value {
    b.emit(Op::Rename, &[value, zero], b.type_of(value))
}

/// Cranelift can neither see through this nor move it.
fn opaque_zero(b: &mut Builder) -> Value {
    let g = b.pointer(Op::Goroutine, &[]);
    let g_again = b.pointer(Op::Goroutine, &[]);
    b.binary(Binary::Xor, g, g_again)
}
