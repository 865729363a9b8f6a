//! The operations that take one pass over the words, or a few.
//!
//! The result may be in an operand's words. So these use raw pointers, and read each position before
//! they write it.

use std::cmp::Ordering;

use dashu_int::IBig;

use super::{Int, Outcome, Value, affordable, pair, quadratic};
use gol_runtime::scheduler::Running;
use gol_runtime::value::Slice;

/// For a product of up to this many words, copying to dashu and back would cost more than multiplying.
const SHORT: usize = 16;

fn compare_sizes(x: &[u64], y: &[u64]) -> Ordering {
    x.len().cmp(&y.len()).then_with(|| x.iter().rev().cmp(y.iter().rev()))
}

/// Combines `long` with `short` word by word, passing a carry along, and returns the last carry.
///
/// # Safety
/// `out` has room for `long`, which is no shorter than `short`.
#[inline(always)]
unsafe fn propagate_carry(
    out: *mut u64,
    long: Value,
    short: Value,
    step: impl Fn(u64, u64, bool) -> (u64, bool),
) -> bool {
    /// Within a block the carry stays in the processor's flag.
    const BLOCK: usize = 8;
    let x = long.words;
    let y = short.words;
    let mut carry = false;
    let blocked = y.len() - y.len() % BLOCK;
    // SAFETY: every index is below its operand's length, and so below that of `long`, for which `out`
    // has room.
    unsafe {
        for at in (0..blocked).step_by(BLOCK) {
            let mut block = x.data().add(at).cast::<[u64; BLOCK]>().read();
            for (offset, word) in block.iter_mut().enumerate() {
                (*word, carry) = step(*word, *y.data().add(at + offset), carry);
            }
            out.add(at).cast::<[u64; BLOCK]>().write(block);
        }
        for at in blocked..x.len() {
            // In place and with no carry, the rest is right as it is.
            if at >= y.len() && !carry && out == x.data() {
                break;
            }
            let short_word = if at < y.len() { *y.data().add(at) } else { 0 };
            (*out.add(at), carry) = step(*x.data().add(at), short_word, carry);
        }
    }
    carry
}

fn sum(g: &mut Running, z: Int, x: Value, y: Value) -> Outcome {
    if x.negative == y.negative {
        let (long, short) = if x.words.len() < y.words.len() { (y, x) } else { (x, y) };
        if long.words.is_empty() {
            return z.set_zero(g);
        }
        // SAFETY: `write` gives `out` as many words as are asked for: those of `long`, and one more.
        z.write(g, x.negative, long.words.len() + 1, |out| unsafe {
            *out.add(long.words.len()) =
                propagate_carry(out, long, short, u64::carrying_add).into();
        })
    } else {
        let (larger, smaller) =
            if compare_sizes(&x.words, &y.words).is_lt() { (y, x) } else { (x, y) };
        // SAFETY: `write` gives `out` as many words as `larger` has, and `smaller` has no more.
        z.write(g, larger.negative, larger.words.len(), |out| unsafe {
            propagate_carry(out, larger, smaller, u64::borrowing_sub);
        })
    }
}

/// Combines two's complements word by word.
#[inline(always)]
fn combine(g: &mut Running, z: Int, x: Value, y: Value, step: impl Fn(u64, u64) -> u64) -> Outcome {
    /// Converts the words of a size, from the lowest, to those of two's complement, or back.
    fn complementer(negative: bool) -> impl FnMut(u64) -> u64 {
        let mask = u64::from(negative).wrapping_neg();
        let mut carry = negative;
        move |word| {
            let converted;
            (converted, carry) = (word ^ mask).overflowing_add(carry.into());
            converted
        }
    }

    let negative = step(x.negative.into(), y.negative.into()) & 1 == 1;
    let len = x.words.len().max(y.words.len()) + usize::from(negative);
    let [mut of_x, mut of_y, mut back] = [x.negative, y.negative, negative].map(complementer);
    // SAFETY: there is room for `len`, and an operand is read only below its length.
    z.write(g, negative, len, |out| unsafe {
        for at in 0..len {
            let word = |words: Slice<u64>| if at < words.len() { *words.data().add(at) } else { 0 };
            *out.add(at) = back(step(of_x(word(x.words)), of_y(word(y.words))));
        }
    })
}

/// Long multiplication, for a product of up to [`SHORT`] words.
fn short_product(g: &mut Running, z: Int, x: Value, y: Value) -> Outcome {
    let mut product = [0; SHORT];
    for (shift, &factor) in y.words.iter().enumerate() {
        let mut carry = 0;
        for (sum, &word) in product[shift..].iter_mut().zip(&*x.words) {
            (*sum, carry) = word.carrying_mul_add(factor, *sum, carry);
        }
        product[shift + x.words.len()] = carry;
    }
    z.set_words(g, x.negative != y.negative, &product[..x.words.len() + y.words.len()])
}

gol_runtime::natives! {
    [paced]
    fn add(g: &mut Running, z: Int, x: Int, y: Int) -> Outcome {
        sum(g, z, x.value()?, y.value()?)
    }

    [paced]
    fn subtract(g: &mut Running, z: Int, x: Int, y: Int) -> Outcome {
        let y = y.value()?;
        sum(g, z, x.value()?, Value { negative: !y.negative, ..y })
    }

    [paced]
    fn multiply(g: &mut Running, z: Int, x: Int, y: Int) -> Outcome {
        let a = x.value()?;
        let b = y.value()?;
        let (long, factor) = match (&a.words[..], &b.words[..]) {
            ([], _) | (_, []) => return z.set_zero(g),
            (_, &[factor]) => (a.words, factor),
            (&[factor], _) => (b.words, factor),
            (x, y) if x.len() + y.len() <= SHORT => return short_product(g, z, a, b),
            _ => {
                affordable(64 * (a.words.len() + b.words.len()) as u128)?;
                let left = x.get()?;
                let right = if x.0 == y.0 { None } else { Some(y.get()?) };
                let product = g.compute_apart(quadratic(x.len() + y.len()), || match right {
                    Some(right) => left * right,
                    None => IBig::from(left.sqr()),
                });
                return z.set(g, product);
            }
        };
        // SAFETY: `write` gives `out` as many words as are asked for: those of `long`, and one more.
        z.write(g, a.negative != b.negative, long.len() + 1, |out| unsafe {
            let mut carry = 0;
            for at in 0..long.len() {
                (*out.add(at), carry) = (*long.data().add(at)).carrying_mul(factor, carry);
            }
            *out.add(long.len()) = carry;
        })
    }

    /// `operator` is '&', '|', '^', or '-' for and-not.
    [paced]
    fn bitwise(g: &mut Running, z: Int, x: Int, operator: u8, y: Int) -> Outcome {
        match operator {
            b'&' => combine(g, z, x.value()?, y.value()?, |x, y| x & y),
            b'|' => combine(g, z, x.value()?, y.value()?, |x, y| x | y),
            b'^' => combine(g, z, x.value()?, y.value()?, |x, y| x ^ y),
            _ => combine(g, z, x.value()?, y.value()?, |x, y| x & !y),
        }
    }

    [paced]
    fn shiftLeft(g: &mut Running, z: Int, x: Int, bits: usize) -> Outcome {
        let Value { negative, words } = x.value()?;
        let bits = if words.is_empty() { 0 } else { bits };
        affordable(bits as u128)?;
        let skipped = bits / 64;
        let bits = bits % 64;

        // SAFETY: there is room for every index. Going down, no word is read after it is written.
        z.write(g, negative, skipped + words.len() + 1, |out| unsafe {
            let mut high = 0;
            for at in (0..words.len()).rev() {
                let low = *words.data().add(at);
                *out.add(skipped + at + 1) = (pair(high, low) << bits >> 64) as u64;
                high = low;
            }
            *out.add(skipped) = high << bits;
            out.write_bytes(0, skipped);
        })
    }

    [paced]
    fn shiftRight(g: &mut Running, z: Int, x: Int, bits: usize) -> Outcome {
        let Value { negative, words } = x.value()?;
        if negative {
            let shifted = g.compute(words.len(), || x.get().map(|x| x >> bits))?;
            return z.set(g, shifted);
        }
        let skipped = bits / 64;
        let bits = bits % 64;
        let len = words.len().saturating_sub(skipped);
        // SAFETY: `out` has `len` words, and `skipped + len` is the length of `words` if the loop
        // runs.
        z.write(g, false, len, |out| unsafe {
            for at in 0..len {
                let high = if at + 1 < len { *words.data().add(skipped + at + 1) } else { 0 };
                *out.add(at) = (pair(high, *words.data().add(skipped + at)) >> bits) as u64;
            }
        })
    }

    /// Gives `z` the size of `x`, and a sign.
    [paced]
    fn assign(g: &mut Running, z: Int, x: Int, negative: bool) -> Outcome {
        z.set_words(g, negative, &raw const *x.value()?.words)
    }

    [paced]
    fn assignWord(g: &mut Running, z: Int, size: u64, negative: bool) -> Outcome {
        if size == 0 { z.set_zero(g) } else { z.set_words(g, negative, &[size]) }
    }

    [long(if x.len() == y.len() { x.len() } else { 0 })]
    fn Int_CmpAbs(x: Int, y: Int) -> Outcome<i64> {
        Ok(compare_sizes(&x.value()?.words, &y.value()?.words) as i64)
    }

    [long(if x.len() == y.len() { x.len() } else { 0 })]
    fn Int_Cmp(x: Int, y: Int) -> Outcome<i64> {
        let x = x.value()?;
        let y = y.value()?;
        let as_positive = if x.negative == y.negative { compare_sizes(&x.words, &y.words) as i64 } else { 1 };
        Ok(if x.negative { -as_positive } else { as_positive })
    }
}
