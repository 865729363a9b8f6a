//! Complex division.

use crate::natives;

natives! {
    /// (a + bi) / (c + di), by Smith's method, which scales by the larger of c and d.
    [bounded]
    fn complexdiv(a: f64, b: f64, c: f64, d: f64) -> (f64, f64) {
        let (real, imaginary) = if c.abs() >= d.abs() {
            let ratio = d / c;
            let scale = c + ratio * d;
            ((a + b * ratio) / scale, (b - a * ratio) / scale)
        } else {
            let ratio = c / d;
            let scale = d + ratio * c;
            ((a * ratio + b) / scale, (b * ratio - a) / scale)
        };
        if real.is_nan() && imaginary.is_nan() && let Some(quotient) = limit(a, b, c, d) {
            return quotient;
        }
        (real, imaginary)
    }
}

/// The infinite or zero quotient that C99's Annex G requires where arithmetic gives only NaNs.
fn limit(a: f64, b: f64, c: f64, d: f64) -> Option<(f64, f64)> {
    let direction = |x: f64| f64::from(x.is_infinite()).copysign(x);
    let times_conjugate =
        |scale: f64, [a, b, c, d]: [f64; 4]| (scale * (a * c + b * d), scale * (b * c - a * d));
    if c == 0.0 && d == 0.0 {
        let infinity = f64::INFINITY.copysign(c);
        Some((infinity * a, infinity * b))
    } else if (a.is_infinite() || b.is_infinite()) && c.is_finite() && d.is_finite() {
        Some(times_conjugate(f64::INFINITY, [direction(a), direction(b), c, d]))
    } else if (c.is_infinite() || d.is_infinite()) && a.is_finite() && b.is_finite() {
        Some(times_conjugate(0.0, [a, b, direction(c), direction(d)]))
    } else {
        None
    }
}
