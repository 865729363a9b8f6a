//! The arithmetic of `big.Rat`.

use std::ops::{Add, Mul, Sub};

use dashu_base::{Gcd, Signed, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Int, Outcome, Value, affordable, nonzero, quadratic, words_in};
use gol_runtime::scheduler::Running;

/// A `*big.Rat`: a numerator, and after it a denominator whose sign does not count, or zero for 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Rat(Int);

gol_runtime::words!(Contents: [Rat]);

impl Rat {
    /// Only for one whose numerator has proved not to be nil.
    fn denominator(self) -> Int {
        Int(self.0.0.wrapping_add(1))
    }

    /// How many words it has, or zero for nil.
    fn len(self) -> usize {
        if self.0.0.is_null() { 0 } else { self.0.len() + self.denominator().len() }
    }

    #[inline]
    fn get(self) -> Outcome<(IBig, IBig)> {
        let top = self.0.get()?;
        let bottom = self.denominator().get()?;
        Ok((top, if bottom.is_zero() { IBig::ONE } else { bottom.unsigned_abs().into() }))
    }

    /// The parts, if the processor can multiply them and add two products.
    #[inline]
    fn small(self) -> Outcome<Option<(i128, i128)>> {
        let part = |Value { negative, words }| match words[..] {
            [] => Some(0),
            [size] if size < 1 << 63 => {
                Some(if negative { -i128::from(size) } else { size.into() })
            }
            _ => None,
        };
        let top = self.0.value()?;
        let bottom = self.denominator().value()?;
        Ok(part(top).zip(part(bottom).map(|bottom| bottom.abs().max(1))))
    }

    /// Stores a fraction in lowest terms, with its sign on top.
    fn set(self, g: &mut Running, top: IBig, bottom: IBig) -> Outcome {
        let bottom = nonzero(bottom)?;
        let (top, bottom) = g.compute_apart(quadratic(words_in(&top) + words_in(&bottom)), || {
            let common = IBig::from_parts(bottom.sign(), (&top).gcd(&bottom));
            if common.is_one() { (top, bottom) } else { (top / &common, bottom / common) }
        });
        self.0.set(g, top)?;
        self.denominator().set(g, bottom)
    }
}

/// `a/b` and `c/d` under an operator, as a fraction that is not in lowest terms.
fn apply<N>((a, b): (N, N), operator: u8, (c, d): (N, N)) -> (N, N)
where
    N: Add<Output = N> + Sub<Output = N> + for<'a> Mul<&'a N, Output = N>,
{
    match operator {
        b'+' => (a * &d + c * &b, b * &d),
        b'-' => (a * &d - c * &b, b * &d),
        b'*' => (a * &c, b * &d),
        _ => (a * &d, b * &c),
    }
}

gol_runtime::natives! {
    [paced]
    fn setFraction(g: &mut Running, z: Rat, top: Int, bottom: Int) -> Outcome {
        z.set(g, top.get()?, bottom.get()?)
    }

    [paced]
    fn setSmallFraction(g: &mut Running, z: Rat, top: i64, bottom: i64) -> Outcome {
        z.set(g, top.into(), bottom.into())
    }

    /// `operator` is '+', '-', '*' or '/'.
    [paced]
    fn calculate(g: &mut Running, z: Rat, x: Rat, operator: u8, y: Rat) -> Outcome {
        let (top, bottom) = match (x.small()?, y.small()?) {
            (Some(x), Some(y)) => {
                let (top, bottom) = apply(x, operator, y);
                (top.into(), bottom.into())
            }
            _ => {
                let work = quadratic(x.len() + y.len());
                let x = x.get()?;
                let y = y.get()?;
                g.compute_apart(work, || apply(x, operator, y))
            }
        };
        z.set(g, top, bottom)
    }

    [long(quadratic(x.len() + y.len()))]
    fn Rat_Cmp(x: Rat, y: Rat) -> Outcome<i64> {
        let (a, b) = x.get()?;
        let (c, d) = y.get()?;
        Ok((a * d).cmp(&(c * b)) as i64)
    }

    [long(quadratic(x.len() + places.max(0) as usize / 16))]
    fn Rat_FloatString(x: Rat, places: i64) -> Outcome<String> {
        let (top, bottom) = x.get()?;

        let places = places.max(0) as usize;
        affordable(4 * places as u128)?;
        let sign = if top.is_negative() { "-" } else { "" };

        // Counting in halves of the last place rounds a half away from zero.
        let scaled = top.unsigned_abs() * UBig::from(10u8).pow(places);
        let halves = (scaled << 1) / bottom.unsigned_abs();
        let digits = ((halves + UBig::ONE) >> 1).to_string();

        let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Ok([sign, whole, if places > 0 { "." } else { "" }, fraction].concat())
    }
}
