//! The error function as FDLIBM has it, and its inverse.

use std::f64::consts::{LN_2, SQRT_2};

use super::exponential::{exp, log};
use super::{NAN, Ratio};

/// Where the approximation about zero ends, and where that about one does.
const SMALL: f64 = 0.84375;
const MIDDLE: f64 = 1.25;

/// erf(x) / x - 1, in x².
const ABOUT_ZERO: Ratio = Ratio {
    top: &[
        -2.3763016656650163e-05,
        -0.005770270296489442,
        -0.02848174957559851,
        -0.3250421072470015,
        0.12837916709551256,
    ],
    bottom: &[
        -3.960228278775368e-06,
        0.00013249473800432164,
        0.005081306281875766,
        0.0650222499887673,
        0.39791722395915535,
        1.0,
    ],
};
/// erf(1) to 24 bits, and the rest of erf(1 + x).
const AT_ONE: f64 = 0.8450629115104675;
const ABOUT_ONE: Ratio = Ratio {
    top: &[
        -0.002166375594868791,
        0.035478304325618236,
        -0.11089469428239668,
        0.31834661990116175,
        -0.3722078760357013,
        0.41485611868374833,
        -0.0023621185607526594,
    ],
    bottom: &[
        0.011984499846799107,
        0.01363708391202905,
        0.12617121980876164,
        0.07182865441419627,
        0.540397917702171,
        0.10642088040084423,
        1.0,
    ],
};

pub fn erf(x: f64) -> f64 {
    /// 2/√π - 1.
    const SLOPE: f64 = 0.1283791670955126;
    const NEAR_UNDERFLOW: f64 = 2.848094538889218e-306;
    let size = x.abs();
    let value = match size {
        ..NEAR_UNDERFLOW => (8.0 * size + 8.0 * SLOPE * size) / 8.0,
        _ if size < 2f64.powi(-28) => size + SLOPE * size,
        ..SMALL => size + size * ABOUT_ZERO.at(size * size),
        SMALL..MIDDLE => AT_ONE + ABOUT_ONE.at(size - 1.0),
        MIDDLE..6.0 => 1.0 - tail(size),
        6.0.. => 1.0,
        _ => return NAN,
    };
    value.copysign(x)
}

pub fn erfc(x: f64) -> f64 {
    let size = x.abs();
    match size {
        ..SMALL => {
            let excess = size * ABOUT_ZERO.at(size * size);
            let erf = if size < 0.25 { size + excess } else { 0.5 + (excess + (size - 0.5)) };
            1.0 - erf.copysign(x)
        }
        SMALL..MIDDLE if x < 0.0 => 1.0 + AT_ONE + ABOUT_ONE.at(size - 1.0),
        SMALL..MIDDLE => 1.0 - AT_ONE - ABOUT_ONE.at(size - 1.0),
        MIDDLE.. if x < 0.0 => 2.0 - tail(size),
        MIDDLE.. => tail(size),
        _ => NAN,
    }
}

/// erfc(x), from [`MIDDLE`] on.
fn tail(x: f64) -> f64 {
    // Each is ln(x erfc(x)) + x² + 9/16, in 1/x².
    const NEAR: Ratio = Ratio {
        top: &[
            -9.814329344169145,
            -81.2874355063066,
            -184.60509290671104,
            -162.39666946257347,
            -62.375332450326006,
            -10.558626225323291,
            -0.6938585727071818,
            -0.009864944034847148,
        ],
        bottom: &[
            -0.0604244152148581,
            6.570249770319282,
            108.63500554177944,
            429.00814002756783,
            645.3872717332679,
            434.56587747522923,
            137.65775414351904,
            19.651271667439257,
            1.0,
        ],
    };
    const FAR: Ratio = Ratio {
        top: &[
            -483.5191916086514,
            -1025.0951316110772,
            -637.5664433683896,
            -160.63638485582192,
            -17.757954917754752,
            -0.799283237680523,
            -0.0098649429247001,
        ],
        bottom: &[
            -22.44095244658582,
            474.52854120695537,
            2553.0504064331644,
            3199.8582195085955,
            1536.729586084437,
            325.7925129965739,
            30.33806074348246,
            1.0,
        ],
    };
    if x >= 28.0 {
        return 0.0;
    }
    let correction = if x < 1.0 / 0.35 { NEAR } else { FAR }.at(1.0 / (x * x));
    // The square of the first bits is exact.
    let head = f64::from_bits(x.to_bits() >> 32 << 32);
    exp(-head * head - 0.5625) * exp((head - x) * (head + x) + correction) / x
}

/// Wichura's algorithm AS 241 for the quantiles of the normal distribution, scaled by √½.
pub fn erfinv(x: f64) -> f64 {
    const CENTRE: Ratio = Ratio {
        top: &[
            887.0940696254552,
            11819.493347062295,
            23782.041382114385,
            16235.862515167575,
            4854.886889384388,
            697.062665343896,
            47.07268811238398,
            1.1975323115670913,
        ],
        bottom: &[
            5226.495278852854,
            28729.085735721943,
            39307.89580009271,
            21213.794301586597,
            5394.196021424751,
            687.1870074920579,
            42.31333070160091,
            1.0,
        ],
    };
    const NEAR: Ratio = Ratio {
        top: &[
            0.0007745450142783414,
            0.022723844989269184,
            0.2417807251774506,
            1.2704582524523684,
            3.6478483247632045,
            5.769497221460691,
            4.630337846156546,
            1.4234371107496835,
        ],
        bottom: &[
            1.4859850019840355e-09,
            0.0007744145906515771,
            0.021494160384252878,
            0.2094506521051275,
            0.9754783200178743,
            2.3707661626024534,
            2.9036514445419948,
            SQRT_2,
        ],
    };
    const FAR: Ratio = Ratio {
        top: &[
            2.0103343992922881e-07,
            2.7115555687434876e-05,
            0.0012426609473880784,
            0.026532189526576124,
            0.29656057182850487,
            1.7848265399172913,
            5.463784911164114,
            6.657904643501103,
        ],
        bottom: &[
            2.8910246058729655e-15,
            2.010321207683943e-07,
            2.6110884050805935e-05,
            0.0011128009970788597,
            0.02103693768272069,
            0.19364809469506591,
            0.8482908416595164,
            SQRT_2,
        ],
    };
    let size = x.abs();
    let value = match size {
        ..=0.85 => CENTRE.times(size, 0.180625 - 0.25 * size * size),
        ..1.0 => {
            let root = (LN_2 - log(1.0 - size)).sqrt();
            if root <= 5.0 { NEAR.at(root - 1.6) } else { FAR.at(root - 5.0) }
        }
        1.0 => f64::INFINITY,
        _ => return NAN,
    };
    value.copysign(x)
}
