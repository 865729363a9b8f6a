//! Gamma and the cube root.

use std::f64::consts::PI;

use super::exponential::{exp, pow};
use super::trigonometric::sin;
use super::{NAN, polynomial};

/// From Cephes: a rational function between 2 and 3, which the recurrence extends, and Stirling's
/// series for large arguments.
pub fn gamma(x: f64) -> f64 {
    const NUMERATOR: [f64; 7] = [
        0.00016011952247675185,
        0.0011913514700658638,
        0.010421379756176158,
        0.04763678004571372,
        0.20744822764843598,
        0.4942148268014971,
        1.0,
    ];
    const DENOMINATOR: [f64; 8] = [
        -2.3158187332412014e-05,
        0.0005396055804933034,
        -0.004456419138517973,
        0.011813978522206043,
        0.035823639860549865,
        -0.23459179571824335,
        0.0714304917030273,
        1.0,
    ];
    if x == 0.0 || x == f64::INFINITY {
        return x + 1.0 / x;
    }
    if x.is_nan() || x < 0.0 && x == x.floor() {
        return NAN;
    }
    if x.abs() > 33.0 {
        let (first, second) = stirling(x.abs());
        if x > 0.0 {
            return first * second;
        }
        // Euler's reflection.
        let scale = (x * sin(PI * (x - x.round()))).abs();
        let size = PI / (scale * first * second);
        let size = if size == 0.0 { PI / scale / first / second } else { size };
        return if x.ceil() % 2.0 == 0.0 { -size } else { size };
    }

    let mut x = x;
    let mut factor = 1.0;
    while x >= 3.0 {
        x -= 1.0;
        factor *= x;
    }
    while x < 2.0 {
        if x.abs() < 1e-9 {
            const EULER: f64 = 0.5772156649015329;
            return factor / ((1.0 + EULER * x) * x);
        }
        factor /= x;
        x += 1.0;
    }

    factor * polynomial(x - 2.0, &NUMERATOR) / polynomial(x - 2.0, &DENOMINATOR)
}

/// Gamma of a large `x` as two factors, so that its reciprocal survives where it would overflow.
fn stirling(x: f64) -> (f64, f64) {
    const SERIES: [f64; 6] = [
        0.0007873113957930937,
        -0.00022954996161337813,
        -0.0026813261780578124,
        0.0034722222160545866,
        0.08333333333334822,
        1.0,
    ];
    const SQRT_TAU: f64 = 2.5066282746310007;
    let series = SQRT_TAU * polynomial(1.0 / x, &SERIES);
    if x > 200.0 {
        (f64::INFINITY, 1.0)
    } else if x > 143.01608 {
        let root = pow(x, 0.5 * x - 0.25);
        (root, series * (root / exp(x)))
    } else {
        (pow(x, x - 0.5) / exp(x), series)
    }
}

/// Kahan's method: a third of the bits, a rational step to 23 bits, and one of Newton's.
pub fn cbrt(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() {
        return x;
    }

    let size = x.abs();
    let (scaled, bias) =
        if x.is_normal() { (size, 715_094_163) } else { (size * 2f64.powi(54), 696_219_795) };
    let rough = f64::from_bits(scaled.to_bits() / 3 + (bias << 32));
    let s = 19.0 / 35.0 + rough * rough / size * rough;
    let better = rough * (5.0 / 14.0 + 45.0 / 28.0 / (s + 99.0 / 70.0 + -864.0 / 1225.0 / s));
    // Rounded up to 22 bits, so that its square is exact.
    let root = f64::from_bits((better.to_bits() >> 30 << 30) + (1 << 30));
    let quotient = size / (root * root);
    (root + root * ((quotient - root) / (root + root + quotient))).copysign(x)
}
