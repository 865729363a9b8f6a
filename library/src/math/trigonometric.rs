//! The circular functions and their inverses, by the approximations of Stephen Moshier's Cephes library.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::{NAN, polynomial, with_gos_nan};

const SINE: [f64; 6] = [
    1.5896230157654656e-10,
    -2.5050747762857807e-08,
    2.7557313621385722e-06,
    -0.0001984126982958954,
    0.008333333333322118,
    -0.1666666666666663,
];
const COSINE: [f64; 6] = [
    -1.1358536521387682e-11,
    2.087570084197473e-09,
    -2.755731417929674e-07,
    2.4801587288851704e-05,
    -0.0013888888888873056,
    0.041666666666666595,
];
const TANGENT: ([f64; 3], [f64; 5]) = (
    [-13093.693918138379, 1153516.6483858742, -17956525.197648488],
    [1.0, 13681.296347069296, -1320892.3444021097, 25008380.18233579, -53869575.592945464],
);
const ARCTANGENT: ([f64; 5], [f64; 6]) = (
    [
        -0.8750608600031904,
        -16.157537187333652,
        -75.00855792314705,
        -122.88666844901361,
        -64.85021904942025,
    ],
    [
        1.0,
        24.858464901423062,
        165.02700983169885,
        432.88106049129027,
        485.3903996359137,
        194.5506571482614,
    ],
);

/// The bits of 4/π, with the point after the first word.
const FOUR_OVER_PI: [u64; 20] = [
    0x0000000000000001,
    0x45f306dc9c882a53,
    0xf84eafa3ea69bb81,
    0xb6c52b3278872083,
    0xfca2c757bd778ac3,
    0x6e48dc74849ba5c0,
    0x0c925dd413a32439,
    0xfc3bd63962534e7d,
    0xd1046bea5d768909,
    0xd338e04d68befc82,
    0x7323ac7306a673e9,
    0x3908bf177bf25076,
    0x3ff12fffbc0b301f,
    0xde5e2316b414da3e,
    0xda6cfd9e4f96136e,
    0x9e8c7ecd3cbfd45a,
    0xea4f758fd7cbe2f6,
    0x7a0e73ef14a525d4,
    0xd7f6bf623f1aba10,
    0xac06608df8f6d757,
];

#[inline]
pub fn sin(x: f64) -> f64 {
    if x.is_nan() {
        return x;
    }
    let (quarters, rest) = reduce(x.abs());
    x.signum() * turned_sine(quarters, rest)
}

#[inline]
pub fn cos(x: f64) -> f64 {
    let (quarters, rest) = reduce(x.abs());
    turned_sine(quarters + 1, rest)
}

/// The sine of a number of quarter turns and a little more.
#[inline(always)]
fn turned_sine(quarters: u64, x: f64) -> f64 {
    let square = x * x;
    let size = match quarters % 2 {
        0 => x + x * square * polynomial(square, &SINE),
        _ => 1.0 - 0.5 * square + square * square * polynomial(square, &COSINE),
    };
    if quarters % 4 < 2 { size } else { -size }
}

pub fn tan(x: f64) -> f64 {
    if x.is_nan() {
        return x;
    }
    let (quarters, rest) = reduce(x.abs());
    let square = rest * rest;
    let correction = square * polynomial(square, &TANGENT.0) / polynomial(square, &TANGENT.1);
    let tangent = if square > 1e-14 { rest + rest * correction } else { rest };
    x.signum() * if quarters % 2 == 0 { tangent } else { -1.0 / tangent }
}

/// The nearest number of quarter turns to an angle that is not negative, and what is left over.
#[inline(always)]
fn reduce(x: f64) -> (u64, f64) {
    // Cody and Waite: π/4 in three parts, short enough that their multiples are exact.
    const EIGHTH_TURN: [f64; 3] =
        [0.7853981256484985, 3.774894707930798e-8, 2.6951514290790595e-15];
    if x < f64::from(1 << 29) {
        let quarters = ((x * (4.0 / PI)) as i64 + 1) / 2;
        (
            quarters as u64,
            EIGHTH_TURN.iter().fold(x, |rest, part| rest - (2 * quarters) as f64 * part),
        )
    } else {
        reduce_large(x)
    }
}

/// Payne and Hanek: multiplies by just those bits of 4/π that decide the eighth and the fraction.
#[cold]
fn reduce_large(x: f64) -> (u64, f64) {
    if !x.is_finite() {
        return (0, NAN);
    }

    let mantissa = u128::from(x.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let skipped = (x.to_bits() >> 52) as usize + 61 - 1075;
    let word = |index: usize| {
        let at = skipped / 64 + index;
        (u128::from(FOUR_OVER_PI[at]) << 64 | u128::from(FOUR_OVER_PI[at + 1])) << (skipped % 64)
            >> 64
    };

    let product = ((word(0) * mantissa) << 64)
        .wrapping_add(word(1) * mantissa)
        .wrapping_add((word(2) * mantissa) >> 64);

    let eighths = (product >> 125) as u64;
    // Go's digits come of leaving the lower word unshifted, which shows only beside a multiple of π/4.
    let fraction = product << 3 >> 64 << 64 | u128::from(product as u64);
    let dropped = (128 - fraction.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let fraction = libm::ldexp((fraction >> dropped) as f64, dropped as i32 - 128);
    (eighths.div_ceil(2), (fraction - (eighths % 2) as f64) * FRAC_PI_4)
}

pub fn atan(x: f64) -> f64 {
    const TAN_THREE_EIGHTHS_PI: f64 = 2.414213562373095;
    // What rounding took from π/2.
    const LOST: f64 = 6.123233995736766e-17;
    let small = |x: f64| {
        let square = x * x;
        x * (square * polynomial(square, &ARCTANGENT.0) / polynomial(square, &ARCTANGENT.1)) + x
    };
    let size = x.abs();
    let angle = if size <= 0.66 {
        small(size)
    } else if size > TAN_THREE_EIGHTHS_PI {
        FRAC_PI_2 - small(1.0 / size) + LOST
    } else {
        FRAC_PI_4 + small((size - 1.0) / (size + 1.0)) + 0.5 * LOST
    };
    angle.copysign(x)
}

pub fn asin(x: f64) -> f64 {
    let sine = x.abs();
    if sine > 1.0 {
        return NAN;
    }
    let cosine = (1.0 - x * x).sqrt();
    let angle = if sine > 0.7 { FRAC_PI_2 - atan(cosine / sine) } else { atan(sine / cosine) };
    angle.copysign(x)
}

pub fn atan2(y: f64, x: f64) -> f64 {
    if !(x.is_finite() && y.is_finite()) || x == 0.0 || y == 0.0 {
        return with_gos_nan(libm::atan2(y, x));
    }
    match atan(y / x) {
        angle if x > 0.0 => angle,
        angle if angle <= 0.0 => angle + PI,
        angle => angle - PI,
    }
}
