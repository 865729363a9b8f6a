//! Package `math`.
//!
//! Programs print every digit, so a result must be Go's on amd64 and not merely as good. Where the
//! `libm` crate gives Go's digits, it is used. Elsewhere these modules use the published algorithm that
//! Go does, with its operations in the same order, since each one rounds. That includes those of
//! FDLIBM's functions that are built on others, as `erf` is on `exp`.

mod bessel;
pub mod big;
pub mod bits;
mod erf;
mod exponential;
mod lgamma;
pub mod rand;
mod special;
mod trigonometric;

use std::cmp::Ordering;
use std::f64::consts::{FRAC_PI_2, LOG2_E, LOG10_E};

use exponential::{cosh, exp2, pow, sinh, tanh};
pub use exponential::{exp, log};
use trigonometric::{asin, atan, atan2, cos, sin, tan};

/// Go's NaN, whose bits a program can print.
const NAN: f64 = f64::from_bits(0x7FF8_0000_0000_0001);

/// Replaces a NaN of the processor's or of `libm`'s, which may have the sign bit set, with Go's.
#[inline(always)]
fn with_gos_nan(x: f64) -> f64 {
    // As a comparison of floats, the optimiser could take one NaN to be as good as another.
    if x.abs().to_bits() > f64::INFINITY.to_bits() { NAN } else { x }
}

/// Evaluates a polynomial by Horner's rule, highest coefficient first.
#[inline(always)]
fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

/// A quotient of two polynomials.
struct Ratio {
    top: &'static [f64],
    bottom: &'static [f64],
}

impl Ratio {
    #[inline(always)]
    fn at(&self, x: f64) -> f64 {
        polynomial(x, self.top) / polynomial(x, self.bottom)
    }

    /// `factor` multiplies the top, before the division rounds.
    #[inline(always)]
    fn times(&self, factor: f64, x: f64) -> f64 {
        factor * polynomial(x, self.top) / polynomial(x, self.bottom)
    }
}

fn ldexp(fraction: f64, exponent: i64) -> f64 {
    libm::ldexp(fraction, exponent.clamp(-4000, 4000) as i32)
}

gol_runtime::natives! {
    [bounded]
    fn Sin(x: f64) -> f64 {
        sin(x)
    }

    [bounded]
    fn Cos(x: f64) -> f64 {
        cos(x)
    }

    [bounded]
    fn Tan(x: f64) -> f64 {
        tan(x)
    }

    [bounded]
    fn Asin(x: f64) -> f64 {
        asin(x)
    }

    [bounded]
    fn Acos(x: f64) -> f64 {
        FRAC_PI_2 - asin(x)
    }

    [bounded]
    fn Atan(x: f64) -> f64 {
        atan(x)
    }

    [bounded]
    fn Sinh(x: f64) -> f64 {
        sinh(x)
    }

    [bounded]
    fn Cosh(x: f64) -> f64 {
        cosh(x)
    }

    [bounded]
    fn Tanh(x: f64) -> f64 {
        tanh(x)
    }

    [bounded]
    fn Asinh(x: f64) -> f64 {
        exponential::asinh(x)
    }

    [bounded]
    fn Acosh(x: f64) -> f64 {
        exponential::acosh(x)
    }

    [bounded]
    fn Atanh(x: f64) -> f64 {
        exponential::atanh(x)
    }

    [bounded]
    fn Exp(x: f64) -> f64 {
        exp(x)
    }

    [bounded]
    fn Exp2(x: f64) -> f64 {
        exp2(x)
    }

    [bounded]
    fn Expm1(x: f64) -> f64 {
        libm::expm1(x)
    }

    [bounded]
    fn Log(x: f64) -> f64 {
        log(x)
    }

    [bounded]
    fn Log10(x: f64) -> f64 {
        log(x) * LOG10_E
    }

    [bounded]
    fn Log1p(x: f64) -> f64 {
        exponential::log1p(x)
    }

    [bounded]
    fn Cbrt(x: f64) -> f64 {
        special::cbrt(x)
    }

    [bounded]
    fn Erf(x: f64) -> f64 {
        erf::erf(x)
    }

    [bounded]
    fn Erfc(x: f64) -> f64 {
        erf::erfc(x)
    }

    [bounded]
    fn Erfinv(x: f64) -> f64 {
        erf::erfinv(x)
    }

    [bounded]
    fn Gamma(x: f64) -> f64 {
        special::gamma(x)
    }

    [bounded]
    fn J0(x: f64) -> f64 {
        bessel::j0(x)
    }

    [bounded]
    fn J1(x: f64) -> f64 {
        bessel::j1(x)
    }

    [bounded]
    fn Y0(x: f64) -> f64 {
        bessel::y0(x)
    }

    [bounded]
    fn Y1(x: f64) -> f64 {
        bessel::y1(x)
    }

    /// Exact for powers of two.
    [bounded]
    fn Log2(x: f64) -> f64 {
        match libm::frexp(x) {
            (0.5, exponent) => (exponent - 1).into(),
            (fraction, exponent) => f64::from(exponent) + log(fraction) * LOG2_E,
        }
    }

    [bounded]
    fn Sincos(x: f64) -> (f64, f64) {
        if x.is_nan() { (NAN, NAN) } else { (sin(x), cos(x)) }
    }

    [bounded]
    fn Atan2(y: f64, x: f64) -> f64 {
        atan2(y, x)
    }

    [bounded]
    fn Pow(x: f64, y: f64) -> f64 {
        pow(x, y)
    }

    /// The product, or the quotient, of two correctly rounded powers.
    [bounded]
    fn Pow10(n: i64) -> f64 {
        const SMALL: [f64; 32] = [
            1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
            1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29, 1e30, 1e31,
        ];
        const LARGE: [f64; 10] = [1e0, 1e32, 1e64, 1e96, 1e128, 1e160, 1e192, 1e224, 1e256, 1e288];
        const TINY: [f64; 11] =
            [1e0, 1e-32, 1e-64, 1e-96, 1e-128, 1e-160, 1e-192, 1e-224, 1e-256, 1e-288, 1e-320];
        let size = n.unsigned_abs() as usize;
        match n {
            ..-323 => 0.0,
            -323..0 => TINY[size / 32] / SMALL[size % 32],
            0..=308 => LARGE[size / 32] * SMALL[size % 32],
            _ => f64::INFINITY,
        }
    }

    [bounded]
    fn Hypot(p: f64, q: f64) -> f64 {
        let long = p.abs().max(q.abs());
        let short = p.abs().min(q.abs());
        match long {
            f64::INFINITY => long,
            _ if p.is_nan() || q.is_nan() => NAN,
            0.0 => 0.0,
            _ => long * (1.0 + (short / long) * (short / long)).sqrt(),
        }
    }

    [bounded]
    fn Mod(x: f64, y: f64) -> f64 {
        with_gos_nan(x % y)
    }

    [bounded]
    fn Remainder(x: f64, y: f64) -> f64 {
        with_gos_nan(libm::remainder(x, y))
    }

    [bounded]
    fn FMA(x: f64, y: f64, z: f64) -> f64 {
        x.mul_add(y, z)
    }

    [bounded]
    fn Frexp(x: f64) -> (f64, i64) {
        let (fraction, exponent) = libm::frexp(x);
        (fraction, exponent.into())
    }

    [bounded]
    fn Ldexp(fraction: f64, exponent: i64) -> f64 {
        ldexp(fraction, exponent)
    }

    [bounded]
    fn Ilogb(x: f64) -> i64 {
        if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into()
    }

    [bounded]
    fn Nextafter(x: f64, y: f64) -> f64 {
        if x == y { x } else { with_gos_nan(libm::nextafter(x, y)) }
    }

    [bounded]
    fn Nextafter32(x: f32, y: f32) -> f32 {
        match x.partial_cmp(&y) {
            None => NAN as f32,
            Some(Ordering::Equal) => x,
            Some(_) => libm::nextafterf(x, y),
        }
    }

    [bounded]
    fn Lgamma(x: f64) -> (f64, i64) {
        lgamma::lgamma(x)
    }

    [long((order.unsigned_abs() as usize).saturating_mul(4))]
    fn Jn(order: i64, x: f64) -> f64 {
        bessel::jn(order, x)
    }

    [long((order.unsigned_abs() as usize).saturating_mul(4))]
    fn Yn(order: i64, x: f64) -> f64 {
        bessel::yn(order, x)
    }
}
