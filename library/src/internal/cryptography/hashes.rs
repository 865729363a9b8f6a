//! The inner steps of hashes whose padding and state are Go's own.

use std::array;

use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use sha2::block_api::{compress256, compress512};

use gol_runtime::value::{BorrowedSlice, Slice};

gol_runtime::natives! {
    [long(inputs.iter().map(|input| input.len()).sum::<usize>())]
    fn ghash(key_then_sum: &mut [u8; 16], inputs: BorrowedSlice<Slice<u8>>) {
        let mut hash = GHash::new(&(*key_then_sum).into());
        for input in &*inputs {
            hash.update_padded(input);
        }
        *key_then_sum = hash.finalize().into();
    }

    [long(blocks.len())]
    fn blocksSHA256(state: &mut [u32], blocks: &[u8]) {
        compress256(state.try_into().expect("it has eight words"), blocks.as_chunks().0)
    }

    [long(blocks.len())]
    fn blocksSHA512(state: &mut [u64], blocks: &[u8]) {
        compress512(state.try_into().expect("it has eight words"), blocks.as_chunks().0)
    }

    [bounded]
    fn Keccak(state: &mut [u8]) {
        let (words, _) = state.as_chunks_mut();
        let mut lanes = array::from_fn(|index| u64::from_le_bytes(words[index]));
        keccak::Keccak::new().with_f1600(|permute| permute(&mut lanes));
        words.copy_from_slice(&lanes.map(u64::to_le_bytes));
    }
}
