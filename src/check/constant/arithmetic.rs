//! Operations on constants, and the limits that keep them quick.

use std::cmp::Ordering;
use std::fmt;

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::{Constant, binary_exponent};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::types::Basic;

const MAX_INTEGER_BITS: usize = 512;
/// Lets the smallest `float64` be written as `1.0 / (1 << 1074)` is in Go.
const MAX_SHIFT: usize = 1074;
pub(super) const MAX_EXPONENT: isize = 1 << 16;
const MAX_EXACT_BITS: usize = 4096;
const MANTISSA_BITS: isize = 512;
const MAX_STRING_BYTES: usize = 16 << 20;

/// The limit that a constant would pass.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TooLarge {
    Literal,
    Integer,
    Shift,
    Float,
    String,
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TooLarge::Literal => write!(f, "number literal has too many digits"),
            TooLarge::Integer => {
                write!(f, "constant overflow: an integer may have {MAX_INTEGER_BITS} bits")
            }
            TooLarge::Shift => {
                write!(f, "invalid shift count: a constant may be shifted by {MAX_SHIFT} at most")
            }
            TooLarge::Float => {
                write!(f, "constant out of range: its magnitude must be within 2^±{MAX_EXPONENT}")
            }
            TooLarge::String => {
                write!(f, "string constant is longer than {} MiB", MAX_STRING_BYTES >> 20)
            }
        }
    }
}

/// The operands of these are of one type, on which the operator is defined.
impl Constant {
    pub(crate) fn unary(&self, op: UnaryOp, basic: Basic) -> Result<Constant, TooLarge> {
        match (op, self) {
            (UnaryOp::Not, Constant::Bool(value)) => Ok(Constant::Bool(!value)),
            (UnaryOp::Complement, Constant::Int(value)) if basic.is_unsigned() => {
                Ok(Constant::Int(value ^ IBig::from(u64::MAX >> (64 - basic.size() * 8))))
            }
            (UnaryOp::Complement, Constant::Int(value)) => Constant::Int(!value).limited(),
            (UnaryOp::Neg, Constant::Float(value)) => Ok(Constant::float(-&**value)),
            (UnaryOp::Neg, _) => Constant::int(0).binary(BinaryOp::Sub, self),
            _ => Ok(self.clone()),
        }
    }

    /// A divisor is not zero.
    pub(crate) fn binary(&self, op: BinaryOp, other: &Constant) -> Result<Constant, TooLarge> {
        use BinaryOp::*;
        let result = match (self, other) {
            (Constant::Bool(a), Constant::Bool(b)) => {
                Constant::Bool(if op == LogicalAnd { a & b } else { a | b })
            }
            (Constant::String(a), Constant::String(b)) if a.len() + b.len() > MAX_STRING_BYTES => {
                return Err(TooLarge::String);
            }
            (Constant::String(a), Constant::String(b)) => {
                Constant::String([&a[..], b].concat().into())
            }
            (Constant::Int(a), Constant::Int(b)) => Constant::Int(match op {
                Add => a + b,
                Sub => a - b,
                Mul => a * b,
                Div => a / b,
                Rem => a % b,
                And => a & b,
                Or => a | b,
                Xor => a ^ b,
                _ => a & !b,
            }),
            _ => {
                // (a + bi) op (c + di), where a real number's imaginary part is zero.
                let (a, b) = self.parts().unwrap_or_default();
                let (c, d) = other.parts().unwrap_or_default();
                let [a, b, c, d] = [limit(&a)?, limit(&b)?, limit(&c)?, limit(&d)?];
                let (real, imaginary) = match op {
                    Add => (a + c, b + d),
                    Sub => (a - c, b - d),
                    Mul => (&a * &c - &b * &d, a * d + b * c),
                    _ if d.is_zero() => (a / &c, b / c),
                    _ => {
                        let norm = &c * &c + &d * &d;
                        ((&a * &c + &b * &d) / &norm, (b * c - a * d) / norm)
                    }
                };
                let is_complex =
                    [self, other].iter().any(|operand| matches!(operand, Constant::Complex(_)));
                if is_complex { Constant::complex(real, imaginary) } else { Constant::float(real) }
            }
        };
        result.limited()
    }

    pub(crate) fn shift(&self, op: BinaryOp, count: &Constant) -> Result<Constant, TooLarge> {
        let count = count.as_i128().and_then(|count| usize::try_from(count).ok());
        let count = count.filter(|&count| count <= MAX_SHIFT).ok_or(TooLarge::Shift)?;
        let value = self.to_integer().unwrap_or_default();
        Constant::Int(if op == BinaryOp::Shl { value << count } else { value >> count }).limited()
    }

    pub(crate) fn compare(&self, op: BinaryOp, other: &Constant) -> bool {
        let order = match (self, other) {
            (Constant::Bool(a), Constant::Bool(b)) => a.cmp(b),
            (Constant::String(a), Constant::String(b)) => a.cmp(b),
            (Constant::Int(a), Constant::Int(b)) => a.cmp(b),
            _ => self.parts().cmp(&other.parts()),
        };
        match op {
            BinaryOp::Eq => order == Ordering::Equal,
            BinaryOp::Lt => order == Ordering::Less,
            BinaryOp::Le => order != Ordering::Greater,
            BinaryOp::Gt => order == Ordering::Greater,
            BinaryOp::Ge => order != Ordering::Less,
            _ => order != Ordering::Equal,
        }
    }

    pub(super) fn limited(self) -> Result<Constant, TooLarge> {
        match &self {
            Constant::Int(value) if value.unsigned_abs().bit_len() > MAX_INTEGER_BITS => {
                Err(TooLarge::Integer)
            }
            Constant::Float(value) => limit(value).map(Constant::float),
            Constant::Complex(parts) => Ok(Constant::complex(limit(&parts.0)?, limit(&parts.1)?)),
            _ => Ok(self),
        }
    }
}

/// Keeps a fraction exact while one of its parts is short, and else rounds it to [`MANTISSA_BITS`].
pub(super) fn limit(value: &RBig) -> Result<RBig, TooLarge> {
    let exponent = binary_exponent(value);
    if exponent.abs() > MAX_EXPONENT {
        Err(TooLarge::Float)
    } else if value.numerator().bit_len().min(value.denominator().bit_len()) <= MAX_EXACT_BITS {
        Ok(value.clone())
    } else {
        let power = RBig::from(UBig::ONE << (MANTISSA_BITS - exponent).unsigned_abs());
        let scale = if exponent < MANTISSA_BITS { power } else { RBig::ONE / power };
        Ok(RBig::from((value * &scale).round()) / scale)
    }
}
