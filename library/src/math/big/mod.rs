//! The arithmetic of `math/big`.
//!
//! An `Int` keeps its words in the Go heap, so it needs no finalizer, and a result goes into the
//! receiver's own words when they have room. What takes one pass is done there in place ([`linear`]).
//! The rest is dashu's, whose cost dwarfs that of copying the operands.

pub mod linear;
pub mod primes;
pub mod rational;
pub mod text;

use std::ptr;

use dashu_base::{
    BitTest, DivRem, DivRemEuclid, ExtendedGcd, Gcd, Sign, Signed, SquareRoot, UnsignedAbs,
};
use dashu_int::fast_div::ConstDivisor;
use dashu_int::{IBig, UBig};

use crate::support::scratch::{afford, allocatable, out_of_memory};
use gol_runtime::heap::Layout;
use gol_runtime::panic::Panic;
use gol_runtime::race;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Pointer, Slice};

/// No result may have more bits: Rust's allocator would end the host.
const MOST_BITS: u128 = 1 << 33;

/// A `big.Int`. Its words run from the lowest, and the last is not zero.
#[derive(Clone, Copy)]
#[repr(C)]
struct Value {
    negative: bool,
    words: Slice<u64>,
}

gol_runtime::twins! {
    Value is "math/big.Int" { negative, words }
}

/// A `*big.Int`, which may be nil, and may be the same as another argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Int(*mut Value);

gol_runtime::words!(Contents: [Int]);

type Outcome<T = ()> = Result<T, Panic>;

impl Int {
    #[inline]
    fn value(self) -> Outcome<Value> {
        race::read(self.0, size_of::<Value>());
        // SAFETY: the word is a gol `*Int`, which is nil or points at one.
        unsafe { self.0.as_ref() }.copied().ok_or_else(Panic::nil)
    }

    /// How many words it has, or zero for nil.
    #[inline]
    fn len(self) -> usize {
        self.value().map_or(0, |value| value.words.len())
    }

    fn get(self) -> Outcome<IBig> {
        self.value().map(|value| IBig::from_sign_words(value.negative.into(), &value.words))
    }

    /// The value, if the processor can work on it directly.
    #[inline]
    fn small(self) -> Outcome<Option<u128>> {
        let value = self.value()?;
        Ok(match value.words[..] {
            _ if value.negative => None,
            [] => Some(0),
            [low] => Some(low.into()),
            [low, high] => Some(pair(high, low)),
            _ => None,
        })
    }

    /// Has `fill` write all of `len` words, which may be where an operand's are.
    #[inline]
    fn write(
        self,
        g: &mut Running,
        negative: bool,
        len: usize,
        fill: impl FnOnce(*mut u64),
    ) -> Outcome {
        let old = self.value()?.words;
        let mut data = old.data();
        let mut cap = old.cap();
        if cap < len {
            // Room to grow keeps a running sum or product from moving at every step.
            cap = if len <= 2 { len } else { len + 2 + len / 8 };
            data = g.allocate_array(&Layout::bytes(size_of::<u64>()), cap).cast();
        }
        g.initialize(data.cast(), len, || fill(data));

        // SAFETY: the array has this capacity, and `fill` has written `len` words.
        let words = unsafe { Slice::from_raw(data, len, cap) };
        let significant = words.iter().rposition(|&word| word != 0).map_or(0, |top| top + 1);
        let words = words.truncated(significant);
        race::write(self.0, size_of::<Value>());
        // SAFETY: `value` has found it not to be nil.
        unsafe { self.0.write(Value { negative: negative && !words.is_empty(), words }) };
        Ok(())
    }

    #[inline]
    fn set_words(self, g: &mut Running, negative: bool, words: *const [u64]) -> Outcome {
        // SAFETY: `write` gives `out` room for all the words, and `copy` allows an overlap.
        self.write(g, negative, words.len(), |out| unsafe {
            ptr::copy(words.cast(), out, words.len())
        })
    }

    fn set(self, g: &mut Running, value: impl Into<IBig>) -> Outcome {
        let value = value.into();
        let (sign, words) = value.as_sign_words();
        self.set_words(g, sign == Sign::Negative, words)
    }

    #[inline]
    fn set_small(self, g: &mut Running, value: u128) -> Outcome {
        match [value as u64, (value >> 64) as u64] {
            [0, 0] => self.set_zero(g),
            [low, 0] => self.set_words(g, false, &[low]),
            both => self.set_words(g, false, &both),
        }
    }

    /// A new `Int` keeps nil for its words, as `reflect.DeepEqual` can tell.
    fn set_zero(self, g: &mut Running) -> Outcome {
        self.set_words(g, false, &[])
    }

    fn set_small_unless_nil(self, g: &mut Running, value: u128) -> Outcome {
        if self.0.is_null() { Ok(()) } else { self.set_small(g, value) }
    }

    fn set_unless_nil(self, g: &mut Running, value: IBig) -> Outcome {
        if self.0.is_null() { Ok(()) } else { self.set(g, value) }
    }
}

/// At most the work of multiplying, dividing or converting numbers that have this many words in all.
#[inline]
fn quadratic(words: usize) -> usize {
    words.saturating_mul(words)
}

/// The work of raising to a power of this many words, modulo a number of that many.
fn modular_work(exponent: usize, modulus: usize) -> usize {
    quadratic(modulus + 4).saturating_mul(64 * exponent)
}

fn words_in(number: &IBig) -> usize {
    number.as_sign_words().1.len()
}

fn pair(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// Fails if there is no memory for a result of this many bits.
fn affordable(bits: u128) -> Outcome {
    let bytes = allocatable((bits / 8).try_into().unwrap_or(usize::MAX))?;
    if bits <= MOST_BITS { afford(bytes) } else { Err(out_of_memory()) }
}

fn nonzero(divisor: IBig) -> Outcome<IBig> {
    if divisor.is_zero() { Err(Panic::Text("division by zero".into())) } else { Ok(divisor) }
}

fn power(base: IBig, exponent: IBig) -> Outcome<IBig> {
    if exponent <= IBig::ZERO {
        return Ok(IBig::ONE);
    }
    let doublings = (&base).unsigned_abs().bit_len().saturating_sub(1);
    if doublings == 0 {
        // The base is 0, 1 or -1, so only the exponent's parity counts.
        return Ok(base.pow(2 - usize::from(exponent.bit(0))));
    }
    let exponent = usize::try_from(exponent).unwrap_or(usize::MAX);
    affordable(doublings as u128 * exponent as u128)?;
    Ok(base.pow(exponent))
}

/// `None` if the exponent is negative and the base has no inverse.
fn modular_power(base: IBig, exponent: IBig, modulus: UBig) -> Option<UBig> {
    if modulus.is_one() {
        return Some(UBig::ZERO);
    }
    let ring = ConstDivisor::new(modulus);
    let base = if exponent.is_negative() { ring.reduce(base).inv()? } else { ring.reduce(base) };
    Some(base.pow(&exponent.unsigned_abs()).residue())
}

/// The product of all from `low` to `high`, as a balanced tree.
fn product(low: i64, high: i64) -> IBig {
    if high.abs_diff(low) < 8 {
        return (low..=high).map(IBig::from).product();
    }
    let middle = low.midpoint(high);
    product(low, middle) * product(middle + 1, high)
}

gol_runtime::natives! {
    /// Either result may be nil. The remainder has the sign of `x`, or with `euclidean` none.
    [paced]
    fn divide(g: &mut Running, quotient: Int, remainder: Int, x: Int, y: Int, euclidean: bool) -> Outcome {
        if let (Some(x), Some(y @ 1..)) = (x.small()?, y.small()?) {
            let whole = x / y;
            quotient.set_small_unless_nil(g, whole)?;
            return remainder.set_small_unless_nil(g, x - whole * y);
        }

        let work = quadratic(x.len());
        let x = x.get()?;
        let y = nonzero(y.get()?)?;

        if quotient.0.is_null() && !(euclidean && x.is_negative()) {
            let rest = g.compute_apart(work, || x % y);
            return remainder.set(g, rest);
        }
        let (whole, rest) = g.compute_apart(work, || if euclidean {
            let (whole, rest) = x.div_rem_euclid(y);
            (whole, rest.into())
        } else {
            x.div_rem(y)
        });

        quotient.set_unless_nil(g, whole)?;
        remainder.set_unless_nil(g, rest)
    }

    /// Its one word comes in the same allocation.
    [bounded]
    fn NewInt(g: &Goroutine, value: i64) -> Pointer {
        let memory = g.allocate_array(&Layout::conservative(size_of::<(Value, u64)>()), 1).cast::<Value>();
        // SAFETY: the memory is new, with room for a word after the `Value`.
        unsafe {
            let data = memory.add(1).cast::<u64>();
            data.write(value.unsigned_abs());
            let words = if value == 0 { Slice::NIL } else { Slice::from_raw(data, 1, 1) };
            memory.write(Value { negative: value < 0, words });
        }
        Pointer(memory.cast())
    }

    [paced]
    fn squareRoot(g: &mut Running, z: Int, x: Int) -> Outcome {
        let work = quadratic(x.len());
        let x = UBig::try_from(x.get()?).map_err(|_| Panic::Text("square root of negative number".into()))?;
        let root = g.compute_apart(work, || x.sqrt());
        z.set(g, root)
    }

    /// `modulus` may be nil. Returns false if the power needs an inverse that does not exist.
    [paced]
    fn exponentiate(g: &mut Running, z: Int, x: Int, y: Int, modulus: Int) -> Outcome<bool> {
        let base = x.get()?;
        let exponent = y.get()?;
        let result = match modulus.get().ok().filter(|modulus| !modulus.is_zero()) {
            Some(modulus) => {
                let work = modular_work(y.len(), words_in(&modulus)).saturating_add(quadratic(x.len()));
                g.compute_apart(work, || modular_power(base, exponent, modulus.unsigned_abs()).map(IBig::from))
            }
            None => {
                let bits = usize::try_from(&exponent).unwrap_or(0).saturating_mul(base.bit_len());
                Some(g.compute_apart(quadratic(bits / 64), || power(base, exponent))?)
            }
        };
        let Some(result) = result else { return Ok(false) };
        z.set(g, result)?;
        Ok(true)
    }

    /// `x` and `y`, which may be nil, become the cofactors that Euclid's algorithm gives.
    [paced]
    fn gcd(g: &mut Running, z: Int, x: Int, y: Int, a: Int, b: Int) -> Outcome {
        let work = quadratic(a.len() + b.len());
        let a = a.get()?;
        let b = b.get()?;
        let (divisor, of_a, of_b) = g.compute_apart(work, || {
            if b.is_zero() {
                ((&a).unsigned_abs(), a.signum(), IBig::ZERO)
            } else if x.0.is_null() && y.0.is_null() {
                (a.gcd(b), IBig::ZERO, IBig::ZERO)
            } else if (&a % &b).is_zero() {
                ((&b).unsigned_abs(), IBig::ZERO, b.signum())
            } else {
                a.gcd_ext(b)
            }
        });

        x.set_unless_nil(g, of_a)?;
        y.set_unless_nil(g, of_b)?;
        z.set(g, divisor)
    }

    [paced]
    fn multiplyRange(g: &mut Running, z: Int, low: i64, high: i64) -> Outcome {
        if low > high {
            return z.set(g, 1);
        }
        if (low..=high).contains(&0) {
            return z.set(g, 0);
        }

        let count = high.abs_diff(low);
        affordable(u128::from(count) * 32)?;
        let value = g.compute_apart(quadratic(count as usize), || product(low, high));
        z.set(g, value)
    }

    [paced]
    fn setBytes(g: &mut Running, z: Int, bytes: BorrowedSlice<u8>) -> Outcome {
        let value = g.compute(bytes.len(), || UBig::from_be_bytes(&bytes));
        z.set(g, value)
    }
}
