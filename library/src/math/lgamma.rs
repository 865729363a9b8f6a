//! The logarithm of the gamma function, as FDLIBM has it.

use std::f64::consts::PI;

use super::exponential::log;
use super::trigonometric::{cos, sin};
use super::{Ratio, polynomial};

/// Where gamma is least, among positive arguments.
const LEAST_AT: f64 = 1.4616321449683622;

/// ln |Γ(x)|, and the sign of Γ(x).
pub fn lgamma(x: f64) -> (f64, i64) {
    if !x.is_finite() {
        return (x, 1);
    }
    if x.abs() < 2f64.powi(-70) {
        return (-log(x.abs()), if x < 0.0 { -1 } else { 1 });
    }
    if x > 0.0 {
        return (of_positive(x), 1);
    }
    if x == x.floor() {
        return (f64::INFINITY, 1);
    }

    // Euler's reflection.
    let sine = -sin_pi(-x);
    (log(PI / (sine * x).abs()) - of_positive(-x), if sine < 0.0 { -1 } else { 1 })
}

/// sin(πx) of a positive `x`, whose reduction is exact.
fn sin_pi(x: f64) -> f64 {
    let x = x % 2.0;
    match x {
        ..0.25 => sin(PI * x),
        ..0.75 => cos(PI * (0.5 - x)),
        ..1.25 => sin(PI * (1.0 - x)),
        ..1.75 => -cos(PI * (x - 1.5)),
        _ => sin(PI * (x - 2.0)),
    }
}

fn of_positive(x: f64) -> f64 {
    // Up to 0.9, Γ(x) is taken as Γ(x + 1) / x.
    match x {
        1.0 | 2.0 => 0.0,
        ..0.19163214496836224 => above_one(x) - log(x),
        ..0.7316321449683623 => about_least(x - (LEAST_AT - 1.0)) - log(x),
        ..=0.9 => below_two(1.0 - x) - log(x),
        ..1.1916321449683622 => above_one(x - 1.0),
        ..1.7316321449683623 => about_least(x - LEAST_AT),
        ..2.0 => below_two(2.0 - x),
        ..8.0 => by_recurrence(x),
        _ => stirling(x),
    }
}

/// ln Γ(1 + y).
fn above_one(y: f64) -> f64 {
    const CURVE: Ratio = Ratio {
        top: &[
            0.013381091853678766,
            0.22896372806469245,
            0.9777175279633727,
            1.4549225013723477,
            0.6328270640250934,
            -0.07721566490153287,
        ],
        bottom: &[
            0.003217092422824239,
            0.10422264559336913,
            0.7692851504566728,
            2.128489763798934,
            2.4559779371304113,
            1.0,
        ],
    };
    CURVE.times(y, y) - 0.5 * y
}

/// ln Γ([`LEAST_AT`] + y), by a polynomial whose terms are dealt into three.
fn about_least(y: f64) -> f64 {
    const LEAST: f64 = -0.12148629053584961;
    const ITS_ERROR: f64 = -3.638676997039505e-18;
    const TERMS: [&[f64]; 3] = [
        &[
            0.00031563207090362595,
            -0.0014034646998923284,
            0.006100538702462913,
            -0.032788541075985965,
            0.48383612272381005,
        ],
        &[
            -0.00031275416837512086,
            0.000881081882437654,
            -0.0036845201678113826,
            0.01797067508118204,
            -0.1475877229945939,
        ],
        &[
            0.0003355291926355191,
            -0.0005385953053567405,
            0.0022596478090061247,
            -0.010314224129834144,
            0.06462494023913339,
        ],
    ];
    let square = y * y;
    let cube = square * y;
    let [first, second, third] = TERMS.map(|terms| polynomial(cube, terms));
    LEAST + (square * first - (ITS_ERROR - cube * (second + y * third)))
}

/// ln Γ(2 - y).
fn below_two(y: f64) -> f64 {
    const ODD: &[f64] = &[
        2.5214456545125733e-05,
        0.00022086279071390839,
        0.0011927076318336207,
        0.007385550860814029,
        0.06735230105312927,
        0.07721566490153287,
    ];
    const EVEN: &[f64] = &[
        4.4864094961891516e-05,
        0.00010801156724758394,
        0.0005100697921535113,
        0.0028905138367341563,
        0.020580808432516733,
        0.3224670334241136,
    ];
    let square = y * y;
    y * polynomial(square, ODD) + square * polynomial(square, EVEN) - 0.5 * y
}

/// An approximation between 2 and 3, which Γ(x + 1) = x Γ(x) extends.
fn by_recurrence(x: f64) -> f64 {
    const CURVE: Ratio = Ratio {
        top: &[
            3.194753265841009e-05,
            0.0018402845140733772,
            0.02664227030336386,
            0.14635047265246445,
            0.325778796408931,
            0.21498241596060885,
            -0.07721566490153287,
        ],
        bottom: &[
            7.326684307446256e-06,
            0.0007779424963818936,
            0.01864591917156529,
            0.17193386563280308,
            0.7219355475671381,
            1.3920053346762105,
            1.0,
        ],
    };
    let y = x.fract();
    let factors: f64 = (2..x as u8).rev().map(|whole| y + f64::from(whole)).product();
    0.5 * y + CURVE.times(y, y) + log(factors)
}

fn stirling(x: f64) -> f64 {
    /// (ln 2π - 1) / 2.
    const OFFSET: f64 = 0.4189385332046727;
    const SERIES: &[f64] = &[
        -0.0016309293409657527,
        0.0008363399189962821,
        -0.00059518755745034,
        0.0007936505586430196,
        -0.0027777777772877554,
        0.08333333333333297,
    ];
    if x >= 2f64.powi(58) {
        return x * (log(x) - 1.0);
    }
    let inverse = 1.0 / x;
    (x - 0.5) * (log(x) - 1.0) + (OFFSET + inverse * polynomial(inverse * inverse, SERIES))
}
