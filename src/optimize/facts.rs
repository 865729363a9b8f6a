//! What is known about integers and pointers at a point: from the branches and checks that dominate
//! it, and from how each value is computed. This is what removes bounds and nil checks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::loops::Counter;
use crate::ir::{Access, Binary, Block, Compare, Flow, Function, Op, Region, Scalar, Unary, Value};

/// How far back through its operands a value's range is sought.
const DEPTH: u32 = 5;

pub struct Facts<'a> {
    flow: &'a Flow,
    /// Comparisons, and the blocks from which on they hold.
    relations: FxHashMap<(Compare, Value, Value), SmallVec<[Block; 2]>>,
    /// Unsigned limits that a value does not exceed, and from where.
    limits: FxHashMap<Value, SmallVec<[(u64, Block); 2]>>,
    /// The same for limits that it is not below.
    floors: FxHashMap<Value, SmallVec<[(u64, Block); 2]>>,
    counters: FxHashMap<Value, Counter>,
}

impl<'a> Facts<'a> {
    pub fn new(flow: &'a Flow) -> Facts<'a> {
        Facts {
            flow,
            relations: FxHashMap::default(),
            limits: FxHashMap::default(),
            floors: FxHashMap::default(),
            counters: FxHashMap::default(),
        }
    }

    pub fn add_counter(&mut self, counter: Counter) {
        self.counters.insert(counter.value, counter);
    }

    /// Notes that `condition` is `truth` from `block` on.
    pub fn assume(&mut self, function: &Function, condition: Value, truth: bool, block: Block) {
        let (Op::Compare(op), &[left, right]) =
            (function[condition].op, &function[condition].args[..])
        else {
            return;
        };
        let ty = function[left].ty;
        if ty.is_float() {
            return;
        }
        let (op, left, right) =
            if truth { (op, left, right) } else { (op.converse(), right, left) };
        remember(self.relations.entry((op, left, right)).or_default(), block);
        let left_constant = function.constant(left);
        let right_constant = function.constant(right);
        let strict = u64::from(matches!(op, Compare::Lt | Compare::UnsignedLt));
        match (op, left_constant, right_constant) {
            (Compare::Ne, _, Some(0)) => self.assume_non_zero(left, block),
            (Compare::Ne, Some(0), _) => self.assume_non_zero(right, block),
            (Compare::Eq, _, Some(exact)) => self.assume_exactly(left, exact, block),
            (Compare::Eq, Some(exact), _) => self.assume_exactly(right, exact, block),
            (Compare::Eq | Compare::Ne, ..) => {}
            (_, _, Some(limit))
                if matches!(op, Compare::UnsignedLt | Compare::UnsignedLe)
                    || self.is_natural(function, left, block) =>
            {
                self.assume_at_most(left, limit.saturating_sub(strict), block);
            }
            (Compare::Lt | Compare::Le, Some(floor), _) if ty.sign_extend(floor) >= 0 => {
                self.assume_at_most(right, signed_max(ty), block);
                self.assume_at_least(right, floor + strict, block);
            }
            (Compare::UnsignedLt | Compare::UnsignedLe, Some(floor), _) => {
                self.assume_at_least(right, floor.saturating_add(strict), block);
            }
            (Compare::UnsignedLt | Compare::UnsignedLe, ..)
                if self.is_natural(function, right, block) =>
            {
                self.assume_at_most(left, signed_max(ty), block);
            }
            _ => {}
        }
    }

    /// Notes that a length is not negative from `block` on.
    pub fn assume_natural(&mut self, value: Value, block: Block) {
        self.assume_at_most(value, i64::MAX as u64, block);
    }

    pub fn assume_non_zero(&mut self, value: Value, block: Block) {
        self.assume_at_least(value, 1, block);
    }

    fn assume_exactly(&mut self, value: Value, exact: u64, block: Block) {
        self.assume_at_most(value, exact, block);
        self.assume_at_least(value, exact, block);
    }

    fn assume_at_most(&mut self, value: Value, limit: u64, block: Block) {
        remember(self.limits.entry(value).or_default(), (limit, block));
    }

    fn assume_at_least(&mut self, value: Value, floor: u64, block: Block) {
        if floor > 0 {
            remember(self.floors.entry(value).or_default(), (floor, block));
        }
    }

    /// The outcome of a boolean in `block`, if it is certain.
    pub fn decide(&self, function: &Function, condition: Value, block: Block) -> Option<bool> {
        match (function[condition].op, &function[condition].args[..]) {
            (Op::Const(bits), _) => Some(bits != 0),
            (Op::Compare(op), &[left, right]) if !function[left].ty.is_float() => {
                let holds = |op, left, right| self.holds(function, op, left, right, block);
                holds(op, left, right)
                    .then_some(true)
                    .or_else(|| holds(op.converse(), right, left).then_some(false))
            }
            _ => None,
        }
    }

    pub fn is_non_zero(&self, function: &Function, value: Value, block: Block) -> bool {
        match function[value].op {
            Op::Const(bits) => bits != 0,
            Op::Index { exists, .. } if exists => true,
            // Even `unsafe.Add` of nil is not nil, unless it goes back from some low address.
            Op::Offset(bytes) if bytes as i64 > 0 => true,
            Op::Slot(_)
            | Op::Alloc(_)
            | Op::Funcval { .. }
            | Op::Globals
            | Op::Variable(..)
            | Op::Address(_)
            | Op::Code(_) => true,
            _ => self.minimum(function, value, block, DEPTH) > 0,
        }
    }

    fn holds(
        &self,
        function: &Function,
        op: Compare,
        left: Value,
        right: Value,
        block: Block,
    ) -> bool {
        let known = |op, left, right| self.is_known(op, left, right, block);
        let is_natural = |value| self.is_natural(function, value, block);
        let below = |strict: bool| {
            let counts_down = self
                .counters
                .get(&left)
                .is_some_and(|counter| counter.starts_below(function, right));
            known(Compare::Lt, left, right)
                || (!strict && known(Compare::Le, left, right))
                || counts_down
        };
        let ranges_tell = |strict: bool| {
            let limit = self.minimum(function, right, block, DEPTH).checked_sub(strict.into());
            limit.is_some_and(|limit| self.maximum(function, left, block, DEPTH) <= limit)
        };
        // As in `s[len(s)-1]`.
        let is_a_step_below = || {
            constant_step(function, left, Binary::Sub).is_some_and(|(whole, less)| {
                whole == right && (1..=self.minimum(function, right, block, DEPTH)).contains(&less)
            })
        };
        // As in `s[i+1:]`.
        let follows_one_below = || {
            let Some((index, 1)) = constant_step(function, left, Binary::Add) else { return false };
            known(Compare::UnsignedLt, index, right)
                || (known(Compare::Lt, index, right) && is_natural(index))
        };
        let is_zero = |value| function.constant(value) == Some(0);
        known(op, left, right)
            || match op {
                Compare::Eq => known(op, right, left),
                Compare::Ne => {
                    known(op, right, left)
                        || (is_zero(right) && self.is_non_zero(function, left, block))
                        || (is_zero(left) && self.is_non_zero(function, right, block))
                }
                Compare::Lt => ranges_tell(true) && is_natural(right),
                Compare::Le => {
                    known(Compare::Lt, left, right) || (is_zero(left) && is_natural(right))
                }
                Compare::UnsignedLt => {
                    ranges_tell(true) || (below(true) && is_natural(left)) || is_a_step_below()
                }
                Compare::UnsignedLe => {
                    is_zero(left)
                        || known(Compare::UnsignedLt, left, right)
                        || ranges_tell(false)
                        || (below(false) && is_natural(left))
                        || is_a_step_below()
                        || follows_one_below()
                }
            }
    }

    fn is_known(&self, op: Compare, left: Value, right: Value, block: Block) -> bool {
        let blocks = self.relations.get(&(op, left, right));
        blocks.is_some_and(|blocks| blocks.iter().any(|&from| self.flow.dominates(from, block)))
    }

    pub fn is_natural(&self, function: &Function, value: Value, block: Block) -> bool {
        self.maximum(function, value, block, DEPTH) <= signed_max(function[value].ty)
    }

    /// An unsigned limit that an integer is not below.
    fn minimum(&self, function: &Function, value: Value, block: Block, depth: u32) -> u64 {
        if let Some(bits) = function.constant(value) {
            return bits;
        }
        // If what is taken away could be more than there is, this comes to zero.
        let computed = match constant_step(function, value, Binary::Sub) {
            Some((whole, less)) if depth > 0 => {
                self.minimum(function, whole, block, depth - 1).saturating_sub(less)
            }
            _ => 0,
        };
        let assumed = self.floors.get(&value).into_iter().flatten();
        assumed
            .filter(|(_, from)| self.flow.dominates(*from, block))
            .fold(computed, |min, &(floor, _)| min.max(floor))
    }

    /// An unsigned limit that an integer does not exceed.
    fn maximum(&self, function: &Function, value: Value, block: Block, depth: u32) -> u64 {
        let inst = &function[value];
        let ty = function[value].ty;
        let any = ty.truncate(u64::MAX);
        let natural = signed_max(ty);
        let of = |value| {
            if depth == 0 { u64::MAX } else { self.maximum(function, value, block, depth - 1) }
        };
        let arg = |index: usize| of(inst.args[index]);
        let computed = match inst.op {
            Op::Const(bits) => return bits,
            Op::Compare(_) => 1,
            // No object is that large, and a slice of empty elements is at worst `natural`.
            Op::Load(Access { region: Region::Header, .. }) if ty == Scalar::I64 => natural,
            Op::LengthParam => natural,
            Op::Param => match self.counters.get(&value) {
                Some(counter) if counter.rises && of(counter.start) <= natural => natural,
                _ => any,
            },
            Op::Select => arg(1).max(arg(2)),
            Op::Unary(Unary::ZeroExtend) => {
                arg(0).min(function[inst.args[0]].ty.truncate(u64::MAX))
            }
            Op::Unary(Unary::Truncate) => arg(0),
            Op::Unary(Unary::SignExtend) => Some(arg(0))
                .filter(|&max| max <= signed_max(function[inst.args[0]].ty))
                .unwrap_or(any),
            Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::OnesCount) => 64,
            Op::Binary(Binary::And) => arg(0).min(arg(1)),
            Op::Binary(Binary::Add) => {
                let next = self
                    .counters
                    .get(&inst.args[0])
                    .filter(|_| function.constant(inst.args[1]) == Some(1));
                match next {
                    // Inside its loop a rising counter is below something, so one more still fits.
                    Some(counter)
                        if counter.rises
                            && self.flow.dominates(counter.body, block)
                            && arg(0) <= natural =>
                    {
                        (arg(0) + 1).min(natural)
                    }
                    _ => arg(0).saturating_add(arg(1)),
                }
            }
            Op::Binary(Binary::Sub) if self.can_subtract(function, value, block) => arg(0),
            Op::Binary(Binary::Mul) => arg(0).saturating_mul(arg(1)),
            Op::Binary(Binary::UnsignedRem) => arg(1).saturating_sub(1),
            Op::Binary(Binary::UnsignedDiv) => arg(0),
            Op::Binary(Binary::UnsignedShr) => {
                arg(0).min(any)
                    >> function.constant(inst.args[1]).map_or(0, |count| count as u32 % ty.bits())
            }
            _ => any,
        };
        let assumed = self.limits.get(&value).into_iter().flatten();
        assumed
            .filter(|(_, from)| self.flow.dominates(*from, block))
            .fold(computed.min(any), |max, &(limit, _)| max.min(limit))
    }

    /// Whether an unsigned difference is sure not to wrap around, as the length of `s[i:]` is.
    fn can_subtract(&self, function: &Function, difference: Value, block: Block) -> bool {
        let [whole, less] = function[difference].args[..] else { return false };
        match function.constant(less) {
            Some(less) => less <= self.minimum(function, whole, block, DEPTH),
            None => [Compare::UnsignedLe, Compare::UnsignedLt]
                .into_iter()
                .any(|op| self.is_known(op, less, whole, block)),
        }
    }
}

/// The two operands of an integer that is `x op constant`.
pub fn constant_step(function: &Function, value: Value, op: Binary) -> Option<(Value, u64)> {
    let inst = &function[value];
    if inst.op != Op::Binary(op) || inst.ty.is_float() {
        return None;
    }
    Some((inst.args[0], function.constant(inst.args[1])?))
}

fn signed_max(ty: Scalar) -> u64 {
    ty.truncate(u64::MAX) >> 1
}

/// Keeps only the newest few facts about one thing, so that a long function takes linear time.
fn remember<T>(facts: &mut SmallVec<[T; 2]>, fact: T) {
    if facts.len() == 8 {
        facts.remove(0);
    }
    facts.push(fact);
}
