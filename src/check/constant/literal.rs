//! The values of literals.

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::Constant;
use super::arithmetic::{MAX_EXPONENT, TooLarge, limit};
use crate::syntax::ast::Literal;
use crate::types::TypeId;

const MAX_DIGITS: usize = 10_000;

impl Constant {
    pub(crate) fn from_literal(literal: &Literal) -> Result<(Constant, TypeId), TooLarge> {
        Ok(match literal {
            Literal::String(bytes) => (Constant::String(bytes.clone()), TypeId::UNTYPED_STRING),
            Literal::Rune(value) => (Constant::int(*value), TypeId::UNTYPED_RUNE),
            Literal::Int(value) => (Constant::int(*value), TypeId::UNTYPED_INT),
            Literal::LongInt { digits, radix } => {
                (Constant::Int(integer(digits, *radix)?).limited()?, TypeId::UNTYPED_INT)
            }
            Literal::Float(text) => (Constant::float(float(text)?), TypeId::UNTYPED_FLOAT),
            Literal::Imaginary(number) => {
                let imaginary = Constant::from_literal(number)?.0.to_real().unwrap_or_default();
                (Constant::complex(RBig::ZERO, imaginary), TypeId::UNTYPED_COMPLEX)
            }
        })
    }
}

fn integer(digits: &str, radix: u32) -> Result<IBig, TooLarge> {
    if digits.len() > MAX_DIGITS {
        return Err(TooLarge::Literal);
    }
    Ok(IBig::from_str_radix(digits, radix).unwrap_or_default())
}

fn float(text: &str) -> Result<RBig, TooLarge> {
    // A digit after the point is worth `scale` steps of the exponent, whose base is `base`.
    let (text, radix, marker, base, scale) = match text.strip_prefix("0x") {
        Some(hexadecimal) => (hexadecimal, 16, 'p', 2u8, 4),
        None => (text, 10, 'e', 10, 1),
    };

    let (mantissa, exponent) = text.split_once(marker).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = integer(&[whole, fraction].concat(), radix)?;
    let written =
        exponent.parse().unwrap_or(if exponent.starts_with('-') { i32::MIN } else { i32::MAX });
    let exponent = written as isize - fraction.len() as isize * scale;
    if mantissa.is_zero() {
        return Ok(RBig::ZERO);
    }

    // Anything this small rounds to zero, but is not zero, and no arithmetic is done on it.
    let exponent = exponent.max(-MAX_EXPONENT - 5 * MAX_DIGITS as isize);
    if exponent > MAX_EXPONENT {
        return Err(TooLarge::Float);
    }

    let power = UBig::from(base).pow(exponent.unsigned_abs());
    if exponent < 0 {
        Ok(RBig::from_parts(mantissa, power))
    } else {
        limit(&(mantissa * power).into())
    }
}
