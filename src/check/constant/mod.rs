//! Exact constant values.
//!
//! Integers are exact. Other numbers are exact fractions until both of their parts grow long, and are
//! then rounded to a long mantissa, which the specification allows.

mod arithmetic;
mod literal;

use std::fmt;
use std::sync::Arc;

use dashu_base::BitTest;
use dashu_int::IBig;
use dashu_ratio::RBig;

use crate::types::Basic;
pub(crate) use arithmetic::TooLarge;

/// A constant of a basic type has the variant that suits the type. The `as_` methods take any number
/// that the type asked for can represent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bool(bool),
    String(Arc<[u8]>),
    Int(IBig),
    Float(Arc<RBig>),
    Complex(Arc<(RBig, RBig)>),
}

/// Why a constant is no value of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unrepresentable {
    Overflows,
    Truncated,
    WrongKind,
}

impl Constant {
    pub fn as_bytes(&self) -> Option<&Arc<[u8]>> {
        match self {
            Constant::String(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Holds every value of every integer type.
    pub fn as_i128(&self) -> Option<i128> {
        self.to_integer()?.try_into().ok()
    }

    /// The real and imaginary parts, each rounded once.
    pub fn as_complex128(&self) -> Option<(f64, f64)> {
        self.parts().map(|(real, imaginary)| (to_f64(&real), to_f64(&imaginary)))
    }

    pub fn as_complex64(&self) -> Option<(f32, f32)> {
        self.parts().map(|(real, imaginary)| (to_f32(&real), to_f32(&imaginary)))
    }

    pub(super) fn int(value: impl Into<IBig>) -> Constant {
        Constant::Int(value.into())
    }

    pub(super) fn float(value: RBig) -> Constant {
        Constant::Float(Arc::new(value))
    }

    pub(super) fn complex(real: RBig, imaginary: RBig) -> Constant {
        Constant::Complex(Arc::new((real, imaginary)))
    }

    pub(super) fn parts(&self) -> Option<(RBig, RBig)> {
        match self {
            Constant::Int(value) => Some((value.clone().into(), RBig::ZERO)),
            Constant::Float(value) => Some((RBig::clone(value), RBig::ZERO)),
            Constant::Complex(parts) => Some((parts.0.clone(), parts.1.clone())),
            Constant::Bool(_) | Constant::String(_) => None,
        }
    }

    pub(super) fn to_real(&self) -> Option<RBig> {
        self.parts().filter(|parts| parts.1.is_zero()).map(|parts| parts.0)
    }

    pub(super) fn to_integer(&self) -> Option<IBig> {
        match self {
            Constant::Int(value) => Some(value.clone()),
            _ => self.to_real().filter(RBig::is_int).map(|real| real.into_parts().0),
        }
    }

    pub(super) fn is_zero(&self) -> bool {
        self.parts().is_some_and(|(real, imaginary)| real.is_zero() && imaginary.is_zero())
    }

    pub(super) fn is_negative(&self) -> bool {
        self.to_real().is_some_and(|real| real < RBig::ZERO)
    }

    /// The value of `basic` that this constant becomes.
    pub(super) fn represent(&self, basic: Basic) -> Result<Constant, Unrepresentable> {
        match self {
            Constant::Bool(_) if basic.is_boolean() => Ok(self.clone()),
            Constant::String(_) if basic.is_string() => Ok(self.clone()),
            Constant::Bool(_) | Constant::String(_) => Err(Unrepresentable::WrongKind),
            _ if basic.is_integer() => {
                let value = self.to_integer().ok_or(Unrepresentable::Truncated)?;
                if fits(&value, basic) {
                    Ok(Constant::Int(value))
                } else {
                    Err(Unrepresentable::Overflows)
                }
            }
            _ if basic.is_float() => {
                round(self.to_real().ok_or(Unrepresentable::Truncated)?, basic).map(Constant::float)
            }
            _ => {
                let (real, imaginary) = self
                    .parts()
                    .filter(|_| basic.is_complex())
                    .ok_or(Unrepresentable::WrongKind)?;
                Ok(Constant::complex(round(real, basic)?, round(imaginary, basic)?))
            }
        }
    }
}

fn fits(value: &IBig, basic: Basic) -> bool {
    let bits = basic.size() * 8;
    let range = match basic {
        _ if basic.is_signed() => -(1i128 << (bits - 1))..1 << (bits - 1),
        _ if basic.is_unsigned() => 0..1 << bits,
        _ => return true,
    };
    i128::try_from(value).is_ok_and(|value| range.contains(&value))
}

/// Rounds to the precision of `basic`, or of its parts.
fn round(value: RBig, basic: Basic) -> Result<RBig, Unrepresentable> {
    let rounded = match basic {
        Basic::Float32 | Basic::Complex64 => to_f32(&value).into(),
        Basic::Float64 | Basic::Complex128 => to_f64(&value),
        _ => return Ok(value),
    };
    RBig::try_from(rounded).map_err(|_| Unrepresentable::Overflows)
}

/// No constant is a negative zero, and adding zero turns an underflow into the positive one.
fn to_f64(value: &RBig) -> f64 {
    value.to_f64().value() + 0.0
}

fn to_f32(value: &RBig) -> f32 {
    value.to_f32().value() + 0.0
}

/// Roughly the logarithm to base two of a number that is not zero.
fn binary_exponent(value: &RBig) -> isize {
    value.numerator().bit_len() as isize - value.denominator().bit_len() as isize
}

/// Short, for messages.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_STRING: usize = 40;
        match self {
            Constant::Bool(value) => write!(f, "{value}"),
            Constant::String(bytes) => {
                let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_STRING)]);
                write!(f, "{shown:?}{}", if bytes.len() > LONGEST_STRING { "…" } else { "" })
            }
            Constant::Int(value) if value.bit_len() <= 128 => write!(f, "{value}"),
            Constant::Int(value) => f.write_str(&approximate(&value.clone().into())),
            Constant::Float(value) => f.write_str(&approximate(value)),
            Constant::Complex(parts) => {
                write!(f, "({} + {}i)", approximate(&parts.0), approximate(&parts.1))
            }
        }
    }
}

fn approximate(value: &RBig) -> String {
    let nearest = to_f64(value);
    if value.is_zero() || (1e-4..1e21).contains(&nearest.abs()) {
        format!("{nearest}")
    } else if nearest.is_normal() {
        format!("{nearest:e}")
    } else {
        format!("about {}2^{}", if *value < RBig::ZERO { "-" } else { "" }, binary_exponent(value))
    }
}
