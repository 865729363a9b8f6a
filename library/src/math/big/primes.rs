//! The Baillie-PSW test of primality, to which no exception is known, and none exists below 2^64.

use dashu_base::{BitTest, RemEuclid, Signed, SquareRootRem, UnsignedAbs};
use dashu_int::fast_div::ConstDivisor;
use dashu_int::{IBig, UBig};

use super::{Int, Outcome};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Running;

const SMALL_PRIMES: [u64; 15] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47];

fn is_prime(n: &UBig, rounds: usize) -> bool {
    let remainder = n % SMALL_PRIMES.iter().product::<u64>();
    if let Some(&factor) = SMALL_PRIMES.iter().find(|&&prime| remainder.is_multiple_of(prime)) {
        return *n == UBig::from(factor);
    }
    // A number with no factor up to 47 is prime if it is below the square of the next prime.
    if *n < UBig::from(53u16 * 53) {
        return !n.is_one();
    }

    let ring = ConstDivisor::new(n.clone());
    let mut random = fastrand::Rng::with_seed(n.as_words()[0]);
    let rounds = if n.bit_len() <= 64 { 0 } else { rounds };
    let mut bases =
        std::iter::once(2).chain(std::iter::repeat_with(|| random.u64(3..u64::MAX)).take(rounds));
    bases.all(|base| passes_miller_rabin(n, &ring, base)) && passes_lucas(n, &ring)
}

/// The odd part of an even number, and how often that was doubled.
fn split(even: UBig) -> (UBig, usize) {
    let doublings = even.trailing_zeros().unwrap_or(0);
    (even >> doublings, doublings)
}

fn passes_miller_rabin(n: &UBig, ring: &ConstDivisor, base: u64) -> bool {
    let (odd, doublings) = split(n - UBig::ONE);
    let first = ring.reduce(base).pow(&odd);
    let minus_one = ring.reduce(-1);
    first == ring.reduce(1)
        || std::iter::successors(Some(first), |power| Some(power.sqr()))
            .take(doublings)
            .any(|power| power == minus_one)
}

/// Grantham's extra strong test, on the Lucas sequence V with Q = 1 and the least P that fits.
fn passes_lucas(n: &UBig, ring: &ConstDivisor) -> bool {
    if n.sqrt_rem().1.is_zero() {
        return false;
    }

    let mut p = 3u64;
    loop {
        match jacobi((p * p - 4).into(), n.clone()) {
            -1 => break,
            0 => return false,
            _ => p += 1,
        }
    }

    let (odd, doublings) = split(n + UBig::ONE);
    let two = ring.reduce(2);
    let p = ring.reduce(p);
    let mut v = two.clone();
    let mut next = p.clone();
    // `v` and `next` are V(k) and V(k + 1), where k is the bits of `odd` that have been taken.
    for bit in (0..odd.bit_len()).rev() {
        let between = &v * &next - &p;
        (v, next) =
            if odd.bit(bit) { (between, next.sqr() - &two) } else { (v.sqr() - &two, between) };
    }

    let ends_at_two = (v == two || v == -&two) && &p * &v == &two * &next;
    ends_at_two
        || std::iter::successors(Some(v), |v| Some(v.sqr() - &two))
            .take(doublings - 1)
            .any(|v| v.is_zero())
}

/// By quadratic reciprocity. `bottom` is odd.
fn jacobi(top: IBig, mut bottom: UBig) -> i64 {
    let mut top = top.rem_euclid(IBig::from(bottom.clone()));
    let mut symbol = 1;
    while !top.is_zero() {
        let (odd, doublings) = split(top);
        let low_top = odd.as_words()[0];
        let low_bottom = bottom.as_words()[0];
        let twos_flip = doublings % 2 == 1 && matches!(low_bottom % 8, 3 | 5);
        let swap_flips = low_top % 4 == 3 && low_bottom % 4 == 3;
        if twos_flip != swap_flips {
            symbol = -symbol;
        }

        top = bottom % &odd;
        bottom = odd;
    }
    if bottom.is_one() { symbol } else { 0 }
}

gol_runtime::natives! {
    [paced]
    fn Int_ProbablyPrime(g: &mut Running, x: Int, rounds: i64) -> Outcome<bool> {
        let rounds = usize::try_from(rounds).map_err(|_| Panic::Text("negative n for ProbablyPrime".into()))?;
        let work = super::modular_work(x.len(), x.len()).saturating_mul(rounds + 4);
        let Ok(n) = UBig::try_from(x.get()?) else { return Ok(false) };
        Ok(g.compute_apart(work, || is_prime(&n, rounds)))
    }

    [paced]
    fn Jacobi(g: &mut Running, x: Int, y: Int) -> Outcome<i64> {
        let work = super::quadratic(8 * (x.len() + y.len()));
        let x = x.get()?;
        let y = y.get()?;
        if !y.bit(0) {
            return Err(Panic::Text(format!("big: invalid 2nd argument to Int.Jacobi: need odd integer but got {y}")));
        }
        let sign = if x.is_negative() && y.is_negative() { -1 } else { 1 };
        Ok(sign * g.compute_apart(work, || jacobi(x, y.unsigned_abs())))
    }
}
