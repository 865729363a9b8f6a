//! Exponentials, logarithms, powers and the hyperbolic functions.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{NAN, ldexp, polynomial, with_gos_nan};
use gol_runtime::arch;

/// ln 2 in two parts, as FDLIBM has it. Multiples of the first are exact.
const LN_2_PARTS: (f64, f64) = (0.6931471803691238, 1.9082149292705877e-10);
/// Beyond this, x² + 1 is x².
const HUGE: f64 = (1 << 28) as f64;

pub fn exp(x: f64) -> f64 {
    arch::with_fused_multiply_add(
        #[inline(always)]
        move || fused_exp(x),
    )
}

/// Naoki Shibata's method: a Taylor series for a sixteenth of the reduced argument, squared four times.
#[inline(always)]
fn fused_exp(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 0.693147180559663;
    const LN_2_LOW: f64 = 2.8235290563031577e-13;
    const FACTORIALS: [f64; 7] = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    if x > 709.782712893384 || x.is_nan() {
        return x + f64::INFINITY;
    }
    if x < -746.0 {
        return 0.0;
    }

    let doublings = (x * LOG2_E).round_ties_even();
    let rest = (-doublings).mul_add(LN_2_LOW, (-doublings).mul_add(LN_2_HIGH, x)) / 16.0;
    let mut less_one = rest
        * FACTORIALS
            .iter()
            .fold(1.0 / 40320.0, |sum: f64, factorial| sum.mul_add(rest, 1.0 / factorial));

    for _ in 0..3 {
        less_one *= less_one + 2.0;
    }
    ldexp(less_one.mul_add(less_one + 2.0, 1.0), doublings as i64)
}

/// FDLIBM's approximation of e^r, at r = ln 2 times the distance from the nearest integer.
pub fn exp2(x: f64) -> f64 {
    const REMEZ: [f64; 5] = [
        4.1381367970572385e-8,
        -1.6533902205465252e-6,
        6.613756321437934e-5,
        -0.0027777777777015593,
        0.16666666666666666,
    ];
    if x >= 1024.0 {
        return f64::INFINITY;
    }
    if x < -1074.0 {
        return 0.0;
    }

    let whole = (x + 0.5f64.copysign(x)).trunc();
    let high = (x - whole) * LN_2_PARTS.0;
    let low = (whole - x) * LN_2_PARTS.1;
    let rest = high - low;
    let curve = rest - rest * rest * polynomial(rest * rest, &REMEZ);
    ldexp(1.0 - ((low - rest * curve / (2.0 - curve)) - high), whole as i64)
}

/// FDLIBM's series for ln(1 + f), in the square of s = f / (2 + f).
const LOG_SERIES: [f64; 7] = [
    0.14798198605116586,
    0.15313837699209373,
    0.1818357216161805,
    0.22222198432149784,
    0.2857142874366239,
    0.3999999999940942,
    0.6666666666666735,
];

/// The f and k of x = 2^k (1 + f), with 1 + f between √½ and √2.
#[inline(always)]
fn near_one(x: f64) -> (f64, f64) {
    match libm::frexp(x) {
        (fraction, exponent) if fraction < FRAC_1_SQRT_2 => {
            (2.0 * fraction - 1.0, f64::from(exponent - 1))
        }
        (fraction, exponent) => (fraction - 1.0, f64::from(exponent)),
    }
}

/// ln(2^k (1 + f)) plus a small `correction`, given the value of the series.
#[inline(always)]
fn logarithm(f: f64, k: f64, correction: f64, series: impl Fn(f64) -> f64) -> f64 {
    let s = f / (2.0 + f);
    let half_square = 0.5 * f * f;
    k * LN_2_PARTS.0
        - ((half_square - (s * (half_square + series(s * s)) + (k * LN_2_PARTS.1 + correction)))
            - f)
}

pub fn log(x: f64) -> f64 {
    if !(x > 0.0 && x.is_finite()) {
        return match x {
            0.0 => f64::NEG_INFINITY,
            _ if x.is_sign_negative() => NAN,
            _ => x,
        };
    }
    let (f, k) = near_one(x);
    logarithm(f, k, -0.0, |square| {
        let [g, f, e, d, c, b, a] = LOG_SERIES;
        let fourth = square * square;
        square * polynomial(fourth, &[g, e, c, a]) + fourth * polynomial(fourth, &[f, d, b])
    })
}

pub fn log1p(x: f64) -> f64 {
    if !(x > -1.0 && x.is_finite()) || x.abs() < 0.5 / HUGE {
        return with_gos_nan(libm::log1p(x));
    }
    let sum = if x < 2f64.powi(53) { 1.0 + x } else { x };
    let (f, k) = near_one(sum);
    // What rounding took from the sum.
    let lost = if sum >= 2.0 { 1.0 - (sum - x) } else { x - (sum - 1.0) };
    let (f, correction) =
        if k == 0.0 { (x, 0.0) } else { (f, if sum == x { 0.0 } else { lost / sum }) };
    logarithm(f, k, correction, |square| square * polynomial(square, &LOG_SERIES))
}

/// Repeated squaring for the whole part of `y`, with the exponent kept apart so that nothing overflows.
pub fn pow(x: f64, y: f64) -> f64 {
    if x == 0.0 || x == 1.0 || y == 0.0 || !x.is_finite() || y.is_nan() || y.abs() >= 2f64.powi(63)
    {
        return if y == 1.0 { x } else { with_gos_nan(libm::pow(x, y)) };
    }
    if y.abs() == 0.5 {
        return if y > 0.0 { x.sqrt() } else { 1.0 / x.sqrt() };
    }

    let mut whole = y.abs() as u64;
    let mut fraction = y.abs() - whole as f64;
    if fraction > 0.5 {
        whole += 1;
        fraction -= 1.0;
    }
    let mut product = match fraction {
        0.0 => 1.0,
        _ if x < 0.0 => return NAN,
        _ => exp(fraction * log(x)),
    };

    let mut exponent = 0;
    let (mut square, mut square_exponent) = libm::frexp(x);
    while whole > 0 {
        // Far out of range, any further factor only takes the result further.
        let is_out_of_range = square_exponent.abs() > 1 << 12;
        if is_out_of_range || whole % 2 == 1 {
            product *= square;
            exponent += square_exponent;
        }
        whole = if is_out_of_range { 0 } else { whole / 2 };

        square = square * square;
        square_exponent *= 2;
        if square < 0.5 {
            square *= 2.0;
            square_exponent -= 1;
        }
    }
    if y < 0.0 { libm::ldexp(1.0 / product, -exponent) } else { libm::ldexp(product, exponent) }
}

pub fn sinh(x: f64) -> f64 {
    // Hart and Cheney's approximation 2029.
    const NUMERATOR: [f64; 4] =
        [-26.30563213397497, -2894.211355989564, -89912.72022039509, -630767.3640497717];
    const DENOMINATOR: [f64; 4] = [1.0, -173.6789535582337, 15215.17378790019, -630767.3640497717];
    if x.abs() <= 0.5 {
        return polynomial(x * x, &NUMERATOR) * x / polynomial(x * x, &DENOMINATOR);
    }
    let growth = exp(x.abs());
    ((growth - 1.0 / growth) * 0.5).copysign(x)
}

pub fn cosh(x: f64) -> f64 {
    let growth = exp(x.abs());
    (growth + 1.0 / growth) * 0.5
}

pub fn tanh(x: f64) -> f64 {
    // From Cephes.
    const NUMERATOR: [f64; 3] = [-0.9643991794250523, -99.28772310019185, -1614.6876844170845];
    const DENOMINATOR: [f64; 4] = [1.0, 112.81167849163293, 2235.4883906010045, 4844.063053251255];
    let size = x.abs();
    let square = x * x;
    let value = match size {
        ..0.625 => {
            size + size * square * polynomial(square, &NUMERATOR) / polynomial(square, &DENOMINATOR)
        }
        _ => 1.0 - 2.0 / (exp(2.0 * size) + 1.0),
    };
    value.copysign(x)
}

pub fn asinh(x: f64) -> f64 {
    let size = x.abs();
    let root = (x * x + 1.0).sqrt();
    let value = match size {
        _ if size < 1.0 / HUGE => size,
        ..=2.0 => log1p(size + x * x / (1.0 + root)),
        ..=HUGE => log(2.0 * size + 1.0 / (root + size)),
        _ => log(size) + LN_2,
    };
    value.copysign(x)
}

pub fn acosh(x: f64) -> f64 {
    let excess = x - 1.0;
    match x {
        ..1.0 => NAN,
        ..=2.0 => log1p(excess + (2.0 * excess + excess * excess).sqrt()),
        ..HUGE => log(2.0 * x - 1.0 / (x + (x * x - 1.0).sqrt())),
        _ => with_gos_nan(log(x) + LN_2),
    }
}

pub fn atanh(x: f64) -> f64 {
    let size = x.abs();
    let twice = 2.0 * x.abs();
    let value = match size {
        _ if size < 1.0 / HUGE => size,
        ..0.5 => 0.5 * log1p(twice + twice * size / (1.0 - size)),
        ..=1.0 => 0.5 * log1p(twice / (1.0 - size)),
        _ => return NAN,
    };
    value.copysign(x)
}
