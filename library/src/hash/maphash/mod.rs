//! The natives behind `maphash.gol`.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use gol_runtime::natives;
use gol_runtime::operations::compare::Uncomparable;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::Type;
use gol_runtime::value::BorrowedMut;

/// `blockSize` in the gol source.
const BLOCK: usize = 128;

natives! {
    /// Zero is no seed.
    [bounded]
    fn random(g: &Goroutine) -> u64 {
        g.random().max(1)
    }

    /// Each block's hash is the next one's seed, so a text can be hashed in any whole numbers of blocks.
    [bounded]
    fn hashBlocks(state: u64, text: &[u8]) -> u64 {
        let mut blocks = text.chunks(BLOCK);
        let first = hash_block(state, blocks.next().unwrap_or_default());
        blocks.fold(first, hash_block)
    }

    /// What the value points at is hashed by its address, so that must not be in a frame.
    [bounded]
    fn hashValue(
        g: &Goroutine,
        seed: u64,
        ty: &'static Type,
        value: BorrowedMut,
    ) -> Result<u64, Panic> {
        let mut hasher = FixedState::with_seed(seed).build_hasher();
        // SAFETY: `Comparable` passes the address of a value of this comparable type.
        match unsafe { ty.hash(value.0, &mut hasher, &|| g.random()) } {
            Ok(()) => Ok(hasher.finish()),
            Err(Uncomparable(ty)) => {
                Err(Panic::Runtime(format!("hash of unhashable type {}", ty.name)))
            }
        }
    }
}

fn hash_block(seed: u64, block: &[u8]) -> u64 {
    FixedState::with_seed(seed).hash_one(block)
}
