//! The bulk work of `math/rand` and `math/rand/v2`. A seeded generator gives the sequence that Go's does.

use std::cell::Cell;

use crate::math::{exp, log};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::BorrowedSlice;

/// The additive generator's state before a seed is mixed in, as 607 little-endian words. It is data:
/// running the recurrence backwards from the first 607 outputs for any seed gives it.
static SEEDING: &[u8; 607 * 8] = include_bytes!("seeding.bin");

/// Marsaglia and Tsang's ziggurat: layers of equal area under a falling density.
#[repr(C)]
struct Layer {
    /// A draw below this lies under the layer above, and so under the curve.
    inner: u32,
    /// The distance that one unit of a draw stands for.
    step: f32,
    density: f32,
}

gol_runtime::twins! {
    Layer is "internal/variates.layer" { inner, step, density }
}

/// Fills the layers from the base up. `tail` is where the base's rectangle ends, and `draws` how many
/// values a draw can have.
fn build_ziggurat(
    layers: &mut [Layer],
    tail: f64,
    area: f64,
    draws: f64,
    density: fn(f64) -> f64,
    inverse: fn(f64) -> f64,
) {
    let base = area / density(tail);
    layers[0] =
        Layer { inner: (tail / base * draws) as u32, step: (base / draws) as f32, density: 1.0 };

    let mut width = tail;
    for (index, layer) in layers.iter_mut().enumerate().skip(1).rev() {
        let above = if index == 1 { 0.0 } else { inverse(area / width + density(width)) };
        *layer = Layer {
            inner: (above / width * draws) as u32,
            step: (width / draws) as f32,
            density: density(width) as f32,
        };
        width = above;
    }
}

/// Four ChaCha8 blocks with their words interleaved, as the ChaCha8Rand specification has them.
fn chacha8(key: &[u32], first_block: u32) -> [[u32; 4]; 16] {
    const CONSTANTS: [u32; 4] = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574];
    let mut state: [[u32; 4]; 16] = std::array::from_fn(|word| match word {
        0..4 => [CONSTANTS[word]; 4],
        4..12 => [key[word - 4]; 4],
        12 => [0, 1, 2, 3].map(|block| first_block + block),
        _ => [0; 4],
    });

    for round in 0..8 {
        for column in 0..4 {
            // Even rounds mix the columns, and odd ones the diagonals.
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| 4 * row + (column + row * (round % 2)) % 4);
            for (sum, addend, mixed, rotation) in
                [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)]
            {
                state[sum] =
                    std::array::from_fn(|lane| state[sum][lane].wrapping_add(state[addend][lane]));
                state[mixed] = std::array::from_fn(|lane| {
                    (state[mixed][lane] ^ state[sum][lane]).rotate_left(rotation)
                });
            }
        }
    }

    for (lanes, key) in state[4..12].iter_mut().zip(key) {
        *lanes = lanes.map(|word| word.wrapping_add(*key));
    }
    state
}

/// Lemire's method: the high half of a product, unless the low half shows it to be biased.
#[inline]
fn below(g: &Goroutine, limit: u64) -> u64 {
    loop {
        let (low, high) = g.random().carrying_mul(limit, 0);
        if low >= limit || low >= limit.wrapping_neg() % limit {
            return high;
        }
    }
}

#[inline]
fn positive(limit: i64, function: &str) -> Result<u64, Panic> {
    if limit > 0 {
        Ok(limit as u64)
    } else {
        Err(Panic::Text(format!("invalid argument to {function}")))
    }
}

fn fill_by_chance(g: &Goroutine, bytes: &mut [u8]) {
    for word in bytes.chunks_mut(8) {
        word.copy_from_slice(&g.random().to_le_bytes()[..word.len()]);
    }
}

gol_runtime::natives! {
    /// Bytes from the kernel, even in a seeded run: a secret must never repeat. But those of a seeded test
    /// do, or no test that uses TLS could.
    [paced]
    fn fillSecret(g: &mut Running, bytes: &mut [u8]) -> bool {
        if g.is_seeded_test() {
            fill_by_chance(g, bytes);
            return true;
        }
        g.compute(bytes.len(), || getrandom::fill(bytes).is_ok())
    }

    [bounded]
    fn Chance(g: &Goroutine) -> u64 {
        g.random()
    }

    [bounded]
    fn chanceBelow(g: &Goroutine, limit: u64) -> u64 {
        below(g, limit)
    }

    [bounded]
    fn intnByChance(g: &Goroutine, limit: i64) -> Result<u64, Panic> {
        positive(limit, "Intn").map(|limit| below(g, limit))
    }

    [bounded]
    fn IntN(g: &Goroutine, limit: i64) -> Result<u64, Panic> {
        positive(limit, "IntN").map(|limit| below(g, limit))
    }

    [bounded]
    fn Float64(g: &Goroutine) -> f64 {
        (g.random() >> 11) as f64 / (1u64 << 53) as f64
    }

    [bounded]
    fn Float32(g: &Goroutine) -> f32 {
        (g.random() >> 40) as f32 / (1 << 24) as f32
    }

    [unbounded]
    fn fillByChance(g: &Goroutine, bytes: &mut [u8]) {
        fill_by_chance(g, bytes);
    }

    /// Fills `order` with its own indices.
    [unbounded]
    fn permute(g: &Goroutine, order: &mut [usize]) {
        for next in 0..order.len() {
            order[next] = next;
            order.swap(next, below(g, next as u64 + 1) as usize);
        }
    }

    [bounded]
    fn stackNormal(layers: &mut [Layer], tail: f64) {
        let density = |x| exp(-0.5 * x * x);
        let inverse = |y| (-2.0 * log(y)).sqrt();
        build_ziggurat(layers, tail, 9.91256303526217e-3, 2f64.powi(31), density, inverse);
    }

    [bounded]
    fn stackExponential(layers: &mut [Layer], tail: f64) {
        build_ziggurat(layers, tail, 3.949659822581572e-3, 2f64.powi(32), |x| exp(-x), |y| -log(y));
    }

    /// Spreads the seed with Park and Miller's minimal standard generator.
    [bounded]
    fn seedAdditive(state: &mut [u64], seed: i64) {
        const MODULUS: u64 = (1 << 31) - 1;
        let mut x = match seed.rem_euclid(MODULUS as i64) {
            0 => 89_482_311,
            reduced => reduced as u64,
        };
        let mut next = || {
            x = x * 48_271 % MODULUS;
            x
        };

        for _ in 0..20 {
            next();
        }
        for (word, base) in state.iter_mut().zip(SEEDING.as_chunks().0) {
            *word = next() << 40 ^ next() << 20 ^ next() ^ u64::from_le_bytes(*base);
        }
    }

    /// Fills 128 words from a key of four.
    [bounded]
    fn expandChaCha8(out: &[Cell<u64>], key: BorrowedSlice<u64>) {
        let key: [u32; 8] = std::array::from_fn(|half| (key[half / 2] >> (half % 2 * 32)) as u32);
        for (group, first_block) in out.chunks(32).zip((0..).step_by(4)) {
            let blocks = chacha8(&key, first_block);
            for (word, [low, high]) in group.iter().zip(blocks.as_flattened().as_chunks().0) {
                word.set(u64::from(*high) << 32 | u64::from(*low));
            }
        }
    }
}
