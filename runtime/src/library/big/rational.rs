//! The arithmetic of `big.Rat`.

use dashu_base::{Gcd, Signed, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Int, Outcome, affordable, nonzero};
use crate::scheduler::Goroutine;

/// A `*big.Rat`: a numerator, and after it a denominator that is positive, or zero for 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Rat(Int);

crate::words!(Contents: [Rat]);

impl Rat {
    /// Only for one whose numerator has proved not to be nil.
    fn denominator(self) -> Int {
        Int(self.0.0.wrapping_add(1))
    }

    fn get(self) -> Outcome<(IBig, IBig)> {
        Ok((self.0.get()?, self.denominator().get()?.max(IBig::ONE)))
    }

    /// Stores a fraction in lowest terms, with its sign on top.
    fn set(self, g: &Goroutine, top: IBig, bottom: IBig) -> Outcome {
        let bottom = nonzero(bottom)?;
        let common = IBig::from_parts(bottom.sign(), (&top).gcd(&bottom));
        self.0.set(g, top / &common)?;
        self.denominator().set(g, bottom / common)
    }
}

crate::natives! {
    fn setFraction(g: &Goroutine, z: Rat, top: Int, bottom: Int) -> Outcome {
        z.set(g, top.get()?, bottom.get()?)
    }

    fn setSmallFraction(g: &Goroutine, z: Rat, top: i64, bottom: i64) -> Outcome {
        z.set(g, top.into(), bottom.into())
    }

    /// `operator` is '+', '-', '*' or '/'.
    fn calculate(g: &Goroutine, z: Rat, x: Rat, operator: u8, y: Rat) -> Outcome {
        let ((a, b), (c, d)) = (x.get()?, y.get()?);
        match operator {
            b'+' => z.set(g, a * &d + c * &b, b * d),
            b'-' => z.set(g, a * &d - c * &b, b * d),
            b'*' => z.set(g, a * c, b * d),
            _ => z.set(g, a * d, b * c),
        }
    }

    fn Rat_Cmp(x: Rat, y: Rat) -> Outcome<i64> {
        let ((a, b), (c, d)) = (x.get()?, y.get()?);
        Ok((a * d).cmp(&(c * b)) as i64)
    }

    fn Rat_FloatString(x: Rat, places: i64) -> Outcome<String> {
        let ((top, bottom), places) = (x.get()?, places.max(0) as usize);
        affordable(4 * places as u128)?;
        let sign = if top.is_negative() { "-" } else { "" };
        let halves = ((top.unsigned_abs() * UBig::from(10u8).pow(places)) << 1) / bottom.unsigned_abs();
        let digits = ((halves + UBig::ONE) >> 1).to_string();
        let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Ok([sign, whole, if places > 0 { "." } else { "" }, fraction].concat())
    }
}
