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

use std::f64::consts::{FRAC_PI_2, LOG2_E, LOG10_E};

use exponential::{cosh, exp2, pow, sinh, tanh};
pub use exponential::{exp, log};
use trigonometric::{asin, atan, atan2, cos, sin, tan};

/// Go's NaN, whose bits a program can print.
const NAN: f64 = f64::from_bits(0x7FF8_0000_0000_0001);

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

/// Declares natives, among them many from one float to another.
macro_rules! functions {
    ($($name:ident($x:ident) = $value:expr;)* @ $($rest:tt)*) => {
        gol_runtime::natives! {
            $(fn $name($x: f64) -> f64 { $value })*
            $($rest)*
        }
    };
}

functions! {
    Sin(x) = sin(x);
    Cos(x) = cos(x);
    Tan(x) = tan(x);
    Asin(x) = asin(x);
    Acos(x) = FRAC_PI_2 - asin(x);
    Atan(x) = atan(x);
    Sinh(x) = sinh(x);
    Cosh(x) = cosh(x);
    Tanh(x) = tanh(x);
    Asinh(x) = exponential::asinh(x);
    Acosh(x) = exponential::acosh(x);
    Atanh(x) = exponential::atanh(x);
    Exp(x) = exp(x);
    Exp2(x) = exp2(x);
    Expm1(x) = libm::expm1(x);
    Log(x) = log(x);
    Log10(x) = log(x) * LOG10_E;
    Log1p(x) = exponential::log1p(x);
    Cbrt(x) = special::cbrt(x);
    Erf(x) = erf::erf(x);
    Erfc(x) = erf::erfc(x);
    Erfinv(x) = erf::erfinv(x);
    Gamma(x) = special::gamma(x);
    J0(x) = bessel::j0(x);
    J1(x) = bessel::j1(x);
    Y0(x) = bessel::y0(x);
    Y1(x) = bessel::y1(x);
    @

    /// Exact for powers of two.
    fn Log2(x: f64) -> f64 {
        match libm::frexp(x) {
            (0.5, exponent) => (exponent - 1).into(),
            (fraction, exponent) => f64::from(exponent) + log(fraction) * LOG2_E,
        }
    }

    fn Sincos(x: f64) -> (f64, f64) {
        (sin(x), cos(x))
    }

    fn Atan2(y: f64, x: f64) -> f64 {
        atan2(y, x)
    }

    fn Pow(x: f64, y: f64) -> f64 {
        pow(x, y)
    }

    /// The product, or the quotient, of two correctly rounded powers.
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

    fn Hypot(p: f64, q: f64) -> f64 {
        let (long, short) = (p.abs().max(q.abs()), p.abs().min(q.abs()));
        match long {
            f64::INFINITY => long,
            _ if p.is_nan() || q.is_nan() => NAN,
            0.0 => 0.0,
            _ => long * (1.0 + (short / long) * (short / long)).sqrt(),
        }
    }

    fn Mod(x: f64, y: f64) -> f64 {
        x % y
    }

    fn Remainder(x: f64, y: f64) -> f64 {
        libm::remainder(x, y)
    }

    fn FMA(x: f64, y: f64, z: f64) -> f64 {
        x.mul_add(y, z)
    }

    fn Frexp(x: f64) -> (f64, i64) {
        let (fraction, exponent) = libm::frexp(x);
        (fraction, exponent.into())
    }

    fn Ldexp(fraction: f64, exponent: i64) -> f64 {
        ldexp(fraction, exponent)
    }

    fn Ilogb(x: f64) -> i64 {
        if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into()
    }

    fn Nextafter(x: f64, y: f64) -> f64 {
        if x == y { x } else { libm::nextafter(x, y) }
    }

    fn Nextafter32(x: f32, y: f32) -> f32 {
        if x == y { x } else { libm::nextafterf(x, y) }
    }

    fn Lgamma(x: f64) -> (f64, i64) {
        lgamma::lgamma(x)
    }

    fn Jn(order: i64, x: f64) -> f64 {
        bessel::jn(order, x)
    }

    fn Yn(order: i64, x: f64) -> f64 {
        bessel::yn(order, x)
    }
}
