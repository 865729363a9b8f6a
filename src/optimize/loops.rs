//! What loops count with, and what they write.

use super::memory::Classes;
use crate::ir::{Access, Binary, Block, Compare, Exit, Flow, Function, Inst, Op, Region, Value};

/// A parameter of a loop's header that changes by the same constant in every turn.
pub struct Induction {
    pub start: Value,
    /// Never zero.
    pub step: i64,
}

impl Induction {
    pub fn of(function: &Function, flow: &Flow, header: Block, param: Value) -> Option<Induction> {
        let index = function[header].params.iter().position(|&other| other == param)?;
        let step_to = |next: Value| {
            let Inst { op, args, ty, .. } = &function[next];
            let amount =
                || function.constant(args[1]).filter(|_| args[0] == param && !ty.is_float());
            match op {
                Op::Binary(Binary::Add) => Some(ty.sign_extend(amount()?)),
                Op::Binary(Binary::Sub) => ty.sign_extend(amount()?).checked_neg(),
                _ => None,
            }
        };

        // One edge starts it, and all that come back add the same.
        let mut start = None;
        let mut step = None;
        for &from in flow.predecessors(header) {
            for edge in function[from].exit.edges().iter().filter(|edge| edge.to == header) {
                let is_regular = if flow.is_back_edge(from, header) {
                    let this = step_to(edge.args[index])?;
                    *step.get_or_insert(this) == this
                } else {
                    start.replace(edge.args[index]).is_none()
                };
                if !is_regular {
                    return None;
                }
            }
        }
        Some(Induction { start: start?, step: step.filter(|&step| step != 0)? })
    }
}

/// A parameter of a loop's header that the header tests, and that moves by one towards failing the test.
/// So it never wraps around.
#[derive(Clone, Copy)]
pub struct Counter {
    pub value: Value,
    pub start: Value,
    pub rises: bool,
    /// Where the test has passed.
    pub body: Block,
}

impl Counter {
    pub fn of(function: &Function, flow: &Flow, header: Block) -> Option<Counter> {
        let Exit::Branch(condition, [stay, leave]) = &function[header].exit else { return None };
        let (Op::Compare(op), &[left, right]) =
            (function[*condition].op, &function[*condition].args[..])
        else {
            return None;
        };
        if flow.contains(flow.innermost(header), leave.to)
            || flow.predecessors(stay.to).len() != 1
            || function[left].ty.is_float()
        {
            return None;
        }

        // `i < n` rises; `n < i` and `0 <= i` fall.
        let is_param = |value| function[header].params.contains(&value);
        let (value, rises) = match op {
            Compare::Lt if is_param(left) => (left, true),
            Compare::Lt => (right, false),
            Compare::Le if function.constant(left) == Some(0) => (right, false),
            _ => return None,
        };
        let Induction { start, step } = Induction::of(function, flow, header, value)?;
        let towards_the_end = if rises { 1 } else { -1 };
        (step == towards_the_end).then_some(Counter { value, start, rises, body: stay.to })
    }

    /// Whether it falls from `length - 1` or less. A length is never negative.
    pub fn starts_below(&self, function: &Function, length: Value) -> bool {
        let start = &function[self.start];
        !self.rises
            && start.op == Op::Binary(Binary::Sub)
            && start.args[0] == length
            && is_length(function, length)
            && function.constant(start.args[1]).is_some_and(|less| (1..1 << 16).contains(&less))
    }
}

fn is_length(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::LengthParam | Op::Load(Access { region: Region::Header, .. }))
}

/// For each loop, the memory that it may write.
pub fn written_by_each(function: &Function, flow: &Flow) -> Vec<Classes> {
    let mut written = vec![Classes::NONE; flow.loops.len()];
    for &block in flow.order.iter().filter(|&&block| flow.innermost(block) != 0) {
        for &value in &function[block].insts {
            written[flow.innermost(block)] |= Classes::written_by(function, value);
        }
    }
    for id in (1..written.len()).rev() {
        let inner = written[id];
        written[flow.loops[id].parent] |= inner;
    }
    written
}
