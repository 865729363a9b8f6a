//! Bessel's functions of the first kind, J, and the second, Y, as FDLIBM has them.

mod coefficients;

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};

use self::coefficients::{J0, J1, P0, P1, Q0, Q1, STARTS, Y0, Y1};
use super::exponential::log;
use super::trigonometric::{cos, sin};
use super::{NAN, polynomial};

const FRAC_1_SQRT_PI: f64 = FRAC_2_SQRT_PI / 2.0;

pub fn j0(x: f64) -> f64 {
    if x.is_nan() {
        return x;
    }
    let x = x.abs();
    let square = x * x;
    match x {
        _ if x < 2f64.powi(-13) => 1.0 - 0.25 * square,
        ..1.0 => 1.0 + square * (J0.times(square, square) - 0.25),
        ..2.0 => (1.0 + 0.5 * x) * (1.0 - 0.5 * x) + square * J0.times(square, square),
        _ => hankel(0, x).first_kind,
    }
}

pub fn j1(x: f64) -> f64 {
    let size = x.abs();
    let square = x * x;
    let value = match size {
        0.0 | f64::INFINITY => return 0.0,
        ..2.0 => {
            let top = square * polynomial(square, J1.top) * size;
            0.5 * size + top / polynomial(square, J1.bottom)
        }
        2.0.. => hankel(1, size).first_kind,
        _ => return x,
    };
    x.signum() * value
}

pub fn y0(x: f64) -> f64 {
    match x {
        0.0..2.0 if x <= 2f64.powi(-27) => Y0.at(0.0) + FRAC_2_PI * log(x),
        0.0..2.0 => Y0.at(x * x) + FRAC_2_PI * j0(x) * log(x),
        2.0.. => hankel(0, x).second_kind,
        _ => NAN,
    }
}

pub fn y1(x: f64) -> f64 {
    match x {
        0.0..2.0 if x <= 2f64.powi(-54) => -FRAC_2_PI / x.abs(),
        0.0..2.0 => x * Y1.at(x * x) + FRAC_2_PI * (j1(x) * log(x) - 1.0 / x),
        2.0.. => hankel(1, x).second_kind,
        _ => NAN,
    }
}

#[derive(Default)]
struct Kinds {
    first_kind: f64,
    second_kind: f64,
}

/// Hankel's form for order 0 or 1, from x = 2 on.
#[inline(always)]
fn hankel(order: u64, x: f64) -> Kinds {
    if x == f64::INFINITY {
        return Kinds::default();
    }

    // The product of the two is ± cos 2x, which gives the one that cancels from the one that does not.
    let (mut cosine, mut sine) = phase(order, x);
    if x < f64::MAX / 2.0 {
        let product = if order == 0 { -cos(x + x) } else { cos(x + x) };
        if cosine.abs() < sine.abs() {
            cosine = product / sine;
        } else {
            sine = product / cosine;
        }
    }

    let piece = STARTS.iter().filter(|&&start| x >= start).count();
    let inverse_square = 1.0 / (x * x);
    let p_pieces = if order == 0 { &P0 } else { &P1 };
    let p = 1.0 + p_pieces[piece].at(inverse_square);
    let q_times_x = if order == 0 {
        Q0[piece].at(inverse_square) - 0.125
    } else {
        Q1[piece].at(inverse_square) + 0.375
    };
    let q = q_times_x / x;
    Kinds {
        first_kind: FRAC_1_SQRT_PI * (p * cosine - q * sine) / x.sqrt(),
        second_kind: FRAC_1_SQRT_PI * (p * sine + q * cosine) / x.sqrt(),
    }
}

/// √2 times the cosine and the sine of x - (2 order + 1) π/4.
fn phase(order: u64, x: f64) -> (f64, f64) {
    let sum = sin(x) + cos(x);
    let difference = sin(x) - cos(x);
    match order % 4 {
        0 => (sum, difference),
        1 => (difference, -sum),
        2 => (-sum, -difference),
        _ => (-difference, sum),
    }
}

/// The first term of Hankel's form, if `x` is so large that it is all there is for any order.
fn far_out(order: u64, x: f64) -> Option<Kinds> {
    (x >= 2f64.powi(302)).then(|| {
        let (cosine, sine) = phase(order, x);
        Kinds {
            first_kind: FRAC_1_SQRT_PI * cosine / x.sqrt(),
            second_kind: FRAC_1_SQRT_PI * sine / x.sqrt(),
        }
    })
}

pub fn jn(order: i64, x: f64) -> f64 {
    if x.is_nan() {
        return x;
    }
    // J(-n, x) = J(n, -x), which is J(n, x) but for the sign if n is odd.
    let x = if order < 0 { -x } else { x };
    let order = order.unsigned_abs();
    let size = x.abs();
    let value = match order {
        0 => return j0(x),
        1 => return j1(x),
        _ if x == 0.0 || x.is_infinite() => return 0.0,
        _ if order as f64 <= size => match far_out(order, size) {
            Some(kinds) => kinds.first_kind,
            None => upwards(order, size, [j0(size), j1(size)]),
        },
        _ if size < 2f64.powi(-29) => first_term(order, size),
        _ => downwards(order, size),
    };
    if x < 0.0 && order % 2 == 1 { -value } else { value }
}

pub fn yn(order: i64, x: f64) -> f64 {
    let steps = order.unsigned_abs();
    let value = match x {
        f64::INFINITY => return 0.0,
        0.0.. if order == 0 => y0(x),
        0.0.. => match far_out(steps, x).filter(|_| steps > 1) {
            Some(kinds) => kinds.second_kind,
            None => upwards(steps, x, [y0(x), y1(x)]),
        },
        _ => return NAN,
    };
    if order % 2 == -1 { -value } else { value }
}

/// The recurrence from orders 0 and 1. It is stable for Y, and for J while the order is below `x`.
fn upwards(order: u64, x: f64, [mut previous, mut current]: [f64; 2]) -> f64 {
    for step in 1..order {
        if current.is_infinite() {
            break;
        }
        let next = current * (2.0 * step as f64 / x) - previous;
        previous = current;
        current = next;
    }
    current
}

/// (x/2)^n / n!, for a tiny `x`.
fn first_term(order: u64, x: f64) -> f64 {
    const LAST_BEFORE_UNDERFLOW: u64 = 33;
    if order > LAST_BEFORE_UNDERFLOW {
        return 0.0;
    }
    let power: f64 = (0..order).map(|_| 0.5 * x).product();
    power / (1..=order).map(|factor| factor as f64).product::<f64>()
}

/// Miller's method: a continued fraction gives J(n) / J(n - 1), the recurrence leads down from there,
/// and J(0) sets the scale.
fn downwards(order: u64, x: f64) -> f64 {
    let mut ratio = 0.0;
    for step in (order..=order + depth(order, x)).rev() {
        ratio = 1.0 / (2.0 * step as f64 / x - ratio);
    }

    let may_overflow = order as f64 * log(2.0 / x * order as f64) >= 709.782712893384;
    let mut previous = ratio;
    let mut current = 1.0;
    for step in (1..order).rev() {
        let next = current * (2.0 * step as f64) / x - previous;
        previous = current;
        current = next;
        if may_overflow && current > 1e100 {
            previous /= current;
            ratio /= current;
            current = 1.0;
        }
    }
    ratio * j0(x) / current
}

/// How many levels the continued fraction needs: until the denominator of a convergent passes 10⁹.
fn depth(order: u64, x: f64) -> u64 {
    let mut term = 2.0 * order as f64 / x;
    let mut denominators = [1.0, term];
    let mut levels = 0;
    while levels == 0 || denominators[1] < 1e9 {
        term += 2.0 / x;
        denominators = [denominators[1], term * denominators[1] - denominators[0]];
        levels += 1;
    }
    levels
}
