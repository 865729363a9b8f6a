//! Rewrites of one instruction, given the instructions that compute its arguments.
//!
//! Cranelift has far more such rules. These are the ones that decide a branch, a check or a callee.

use super::Context;
use crate::ir::{
    Access, Binary, Callee, Compare, Function, Inst, Op, Region, Scalar, Symbol, Unary, Value,
    Values,
};

/// Simplifies the instruction in place, or returns an older value that equals it.
pub fn fold(function: &mut Function, value: Value, context: &dyn Context) -> Option<Value> {
    if function[value].args.is_empty() {
        return None;
    }
    let Inst { op, ty, args, .. } = function[value].clone();
    let constant = |index: usize| function.constant(args[index]);
    let inner = args.first().map(|&arg| function[arg].clone());
    let (op, args): (Op, &[Value]) =
        match (op, inner.as_ref().map(|inner| (inner.op, &inner.args[..]))) {
            (Op::Unary(Unary::Bitcast), Some((Op::Unary(Unary::Bitcast), &[original])))
            | (
                Op::Unary(Unary::Truncate),
                Some((Op::Unary(Unary::ZeroExtend | Unary::SignExtend), &[original])),
            ) if function[original].ty == ty => {
                return Some(original);
            }
            (Op::Unary(Unary::Bitcast), Some((address @ Op::Address(_), _))) if !ty.is_float() => {
                (address, &[])
            }
            (Op::Unary(op), Some((Op::Const(bits), _))) => {
                (Op::Const(unary(op, bits, function[args[0]].ty, ty)?), &[])
            }

            (Op::Binary(Binary::Mul), _) if ty == Scalar::F64 => {
                let doubled = (0..2).find(|&index| constant(1 - index) == Some(2f64.to_bits()))?;
                (Op::Binary(Binary::Add), &[args[doubled]; 2])
            }
            (Op::Binary(_), _) if ty.is_float() => return None,
            (Op::Binary(Binary::Xor), Some((Op::Compare(compare), &[left, right])))
                if constant(1) == Some(1) && !function[left].ty.is_float() =>
            {
                (Op::Compare(compare.converse()), &[right, left])
            }
            // The length of `s[i : i+n]`.
            (Op::Binary(Binary::Sub), Some((Op::Binary(Binary::Add), &[start, count])))
                if start == args[1] =>
            {
                return Some(count);
            }
            (Op::Binary(op), _) => match (op, constant(0), constant(1)) {
                (_, Some(left), Some(right)) => {
                    (Op::Const(ty.truncate(binary(op, left, right, ty)?)), &[])
                }
                (
                    Binary::Add
                    | Binary::Sub
                    | Binary::Or
                    | Binary::Xor
                    | Binary::Shl
                    | Binary::Shr
                    | Binary::UnsignedShr,
                    _,
                    Some(0),
                )
                | (Binary::Mul | Binary::Div | Binary::UnsignedDiv, _, Some(1)) => {
                    return Some(args[0]);
                }
                (Binary::And | Binary::Mul, _, Some(0)) => return Some(args[1]),
                (Binary::And, _, Some(1)) if matches!(function[args[0]].op, Op::Compare(_)) => {
                    return Some(args[0]);
                }
                (
                    Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor,
                    Some(_),
                    None,
                ) => {
                    function[value].args.swap(0, 1);
                    return fold(function, value, context);
                }
                _ => return None,
            },
            (Op::Compare(op @ (Compare::Eq | Compare::Ne)), Some((Op::Address(left), _)))
                if let Some(right) = function.symbol(args[1]) =>
            {
                (Op::Const(((left == right) == (op == Compare::Eq)).into()), &[])
            }
            (Op::Compare(op), _) if !function[args[0]].ty.is_float() => {
                match (constant(0), constant(1)) {
                    (Some(left), Some(right)) => {
                        (Op::Const(compare(op, left, right, function[args[0]].ty).into()), &[])
                    }
                    _ if args[0] == args[1] => (Op::Const(compare(op, 0, 0, ty).into()), &[]),
                    _ => return None,
                }
            }
            (Op::Select, Some((Op::Const(bits), _))) => {
                return Some(args[if bits != 0 { 1 } else { 2 }]);
            }
            (Op::Select, _) if args[1] == args[2] => return Some(args[1]),

            (Op::Offset(0), _) => return Some(args[0]),
            (Op::Offset(outer), Some((Op::Offset(inner), base))) => {
                (Op::Offset(outer.wrapping_add(inner)), base)
            }
            (Op::Index { stride: 0, .. }, _) => return Some(args[0]),
            (Op::Index { stride, .. }, _) => {
                let offset = constant(1)?.wrapping_mul(stride);
                function[value].op = Op::Offset(offset);
                function[value].args = args[..1].into();
                return fold(function, value, context);
            }
            (Op::Load(access), Some((Op::Offset(bytes), base))) => {
                (Op::Load(displaced(access, bytes)?), base)
            }
            (Op::Store(access), Some((Op::Offset(bytes), &[base]))) => {
                (Op::Store(displaced(access, bytes)?), &[base, args[1]])
            }

            (
                Op::Load(Access { offset, region: Region::Constant, .. }),
                Some((Op::Address(symbol), _)),
            ) => (context.word_at(symbol, offset as usize)?, &[]),
            (Op::Capture(index), Some((Op::Funcval { .. }, captures))) => {
                return captures.get(index as usize).copied();
            }
            (
                Op::Call(Callee::Funcval),
                Some((Op::Funcval { code, .. } | Op::Address(Symbol::Funcval(code)), _)),
            ) => (Op::Call(Callee::Direct(code)), &args),
            (Op::Call(Callee::Indirect), Some((Op::Code(code), _))) => {
                (Op::Call(Callee::Direct(code)), &args[1..])
            }
            _ => return None,
        };
    function[value].op = op;
    function[value].args = Values::from_slice(args);
    None
}

fn displaced(access: Access, bytes: u64) -> Option<Access> {
    Some(Access { offset: access.offset.checked_add(i32::try_from(bytes).ok()?)?, ..access })
}

fn unary(op: Unary, bits: u64, from: Scalar, to: Scalar) -> Option<u64> {
    Some(to.truncate(match op {
        Unary::Neg if !to.is_float() => bits.wrapping_neg(),
        Unary::Not => !bits,
        Unary::ZeroExtend | Unary::Truncate | Unary::Bitcast => bits,
        Unary::SignExtend => from.sign_extend(bits) as u64,
        _ => return None,
    }))
}

fn binary(op: Binary, left: u64, right: u64, ty: Scalar) -> Option<u64> {
    let signed_left = ty.sign_extend(left);
    let signed_right = ty.sign_extend(right);
    let count = right as u32 % ty.bits();
    Some(match op {
        Binary::Add => left.wrapping_add(right),
        Binary::Sub => left.wrapping_sub(right),
        Binary::Mul => left.wrapping_mul(right),
        Binary::Div => signed_left.checked_div(signed_right)? as u64,
        Binary::Rem => signed_left.checked_rem(signed_right)? as u64,
        Binary::UnsignedDiv => left.checked_div(right)?,
        Binary::UnsignedRem => left.checked_rem(right)?,
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::Shl => left << count,
        Binary::Shr => (signed_left >> count) as u64,
        Binary::UnsignedShr => left >> count,
        _ => return None,
    })
}

fn compare(op: Compare, left: u64, right: u64, ty: Scalar) -> bool {
    match op {
        Compare::Eq => left == right,
        Compare::Ne => left != right,
        Compare::Lt => ty.sign_extend(left) < ty.sign_extend(right),
        Compare::Le => ty.sign_extend(left) <= ty.sign_extend(right),
        Compare::UnsignedLt => left < right,
        Compare::UnsignedLe => left <= right,
    }
}
