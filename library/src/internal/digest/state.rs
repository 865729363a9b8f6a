//! A running hash. Only the compression of whole blocks is the crates' work: their own states have
//! padding and unset bytes, and programs compare hashes with `reflect.DeepEqual`, and print them.

use std::array;

use md5::Md5;
use sha1::Sha1;
use sha2::block_api::{compress256, compress512};
use sha2::digest::common::hazmat::SerializableState;
use sha2::{Sha224, Sha256, Sha384, Sha512, Sha512_224, Sha512_256};

// Numbered as in `digest.gol`.
const MD5: u64 = 0;
const SHA1: u64 = 1;
const SHA224: u64 = 2;
const SHA256: u64 = 3;
const SHA384: u64 = 4;
const SHA512: u64 = 5;
const SHA512_224: u64 = 6;

/// Any bytes are a valid one. What is not in use is zero, so the same input leaves the same bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct State {
    algorithm: u64,
    /// How many bytes have been written.
    count: u64,
    /// The words of SHA-384 and SHA-512.
    wide: [u64; 8],
    /// Those of the other algorithms.
    narrow: [u32; 8],
    /// The start of the next block.
    waiting: [u8; 128],
}

impl State {
    pub fn new(algorithm: u8) -> State {
        let mut state = State::blank(algorithm);
        match state.algorithm {
            MD5 => state.start_as::<Md5>(),
            SHA1 => state.start_as::<Sha1>(),
            SHA224 => state.start_as::<Sha224>(),
            SHA256 => state.start_as::<Sha256>(),
            SHA384 => state.start_as::<Sha384>(),
            SHA512 => state.start_as::<Sha512>(),
            SHA512_224 => state.start_as::<Sha512_224>(),
            _ => state.start_as::<Sha512_256>(),
        }
        state
    }

    fn blank(algorithm: u8) -> State {
        let algorithm = algorithm.into();
        State { algorithm, count: 0, wide: [0; 8], narrow: [0; 8], waiting: [0; 128] }
    }

    /// Takes the initial words from the crate's hasher, whose written form starts with them.
    fn start_as<H: Default + SerializableState>(&mut self) {
        self.read_words(&H::default().serialize(), u32::from_le_bytes, u64::from_le_bytes);
    }

    fn is_wide(&self) -> bool {
        self.algorithm >= SHA384
    }

    fn block_size(&self) -> usize {
        if self.is_wide() { 128 } else { 64 }
    }

    /// The bytes that the words in use take.
    fn words_size(&self) -> usize {
        match self.algorithm {
            MD5 => 16,
            SHA1 => 20,
            SHA224 | SHA256 => 32,
            _ => 64,
        }
    }

    fn waiting_size(&self) -> usize {
        self.count as usize & (self.block_size() - 1)
    }

    fn read_words(&mut self, bytes: &[u8], narrow: fn([u8; 4]) -> u32, wide: fn([u8; 8]) -> u64) {
        let bytes = &bytes[..self.words_size()];
        if self.is_wide() {
            self.wide = array::from_fn(|index| wide(bytes.as_chunks().0[index]));
        } else {
            let words = bytes.as_chunks().0;
            self.narrow = array::from_fn(|index| words.get(index).map_or(0, |&word| narrow(word)));
        }
    }

    /// The words' bytes, and zeros after those of the narrow ones.
    fn written_words(&self, narrow: fn(u32) -> [u8; 4]) -> [u8; 64] {
        let mut bytes = [0; 64];
        if self.is_wide() {
            bytes.copy_from_slice(self.wide.map(u64::to_be_bytes).as_flattened());
        } else {
            bytes[..32].copy_from_slice(self.narrow.map(narrow).as_flattened());
        }
        bytes
    }

    fn compress(&mut self, blocks: &[u8]) {
        let [a, b, c, d, e, ..] = self.narrow;
        match self.algorithm {
            MD5 => {
                let mut words = [a, b, c, d];
                md5::block_api::compress(&mut words, blocks.as_chunks().0);
                self.narrow[..4].copy_from_slice(&words);
            }
            SHA1 => {
                let mut words = [a, b, c, d, e];
                sha1::block_api::compress(&mut words, blocks.as_chunks().0);
                self.narrow[..5].copy_from_slice(&words);
            }
            SHA224 | SHA256 => compress256(&mut self.narrow, blocks.as_chunks().0),
            _ => compress512(&mut self.wide, blocks.as_chunks().0),
        }
    }

    pub fn update(&mut self, mut data: &[u8]) {
        let block = self.block_size();
        let filled = self.waiting_size();
        self.count = self.count.wrapping_add(data.len() as u64);
        if filled + data.len() < block {
            return self.waiting[filled..][..data.len()].copy_from_slice(data);
        }

        if filled > 0 {
            let (head, rest) = data.split_at(block - filled);
            let mut first = std::mem::replace(&mut self.waiting, [0; 128]);
            first[filled..block].copy_from_slice(head);
            self.compress(&first[..block]);
            data = rest;
        }
        let (blocks, tail) = data.split_at(data.len() & !(block - 1));
        if !blocks.is_empty() {
            self.compress(blocks);
        }
        self.waiting[..tail.len()].copy_from_slice(tail);
    }

    /// The sum, of which the algorithm's size counts.
    pub fn finish(mut self) -> [u8; 64] {
        // The message is followed by a set bit, and its last block ends in two words with its length in bits.
        let (block, filled) = (self.block_size(), self.waiting_size());
        let length_size = block / 8;
        let end = if filled + length_size < block { block } else { 2 * block };
        let mut last = [0; 256];
        last[..128].copy_from_slice(&self.waiting);
        last[filled] = 0x80;

        let bits = u128::from(self.count) << 3;
        let length = &mut last[end - length_size..end];
        length.copy_from_slice(&bits.to_be_bytes()[16 - length_size..]);
        let is_little_endian = self.algorithm == MD5;
        if is_little_endian {
            length.reverse();
        }
        self.compress(&last[..end]);
        if is_little_endian {
            self.written_words(u32::to_le_bytes)
        } else {
            self.written_words(u32::to_be_bytes)
        }
    }

    /// Go's written form: the words, a block of the waiting bytes and zeros, and the count, all big-endian.
    pub fn save(&self) -> Vec<u8> {
        let words = &self.written_words(u32::to_be_bytes)[..self.words_size()];
        [words, &self.waiting[..self.block_size()], &self.count.to_be_bytes()].concat()
    }

    /// Nothing if `saved` has the wrong size.
    pub fn restore(algorithm: u8, saved: &[u8]) -> Option<State> {
        let mut state = State::blank(algorithm);
        let (words, rest) = saved.split_at_checked(state.words_size())?;
        let (waiting, count) = rest.split_at_checked(state.block_size())?;
        state.count = u64::from_be_bytes(count.try_into().ok()?);
        state.read_words(words, u32::from_be_bytes, u64::from_be_bytes);
        let filled = state.waiting_size();
        state.waiting[..filled].copy_from_slice(&waiting[..filled]);
        Some(state)
    }
}
