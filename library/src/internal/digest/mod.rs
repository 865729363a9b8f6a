//! Hashes. A hash's state is plain data, so it lives in the Go heap and copies with its struct.

use std::cell::Cell;
use std::{array, hint};

use md5::Md5;
use sha1::Sha1;
use sha2::digest::common::hazmat::SerializableState;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512, Sha512_224, Sha512_256};

use gol_runtime::race;
use gol_runtime::value::{BorrowedMut, BorrowedSlice};

macro_rules! algorithms {
    ($($number:pat => $name:ident),*) => {
        #[derive(Clone)]
        enum State {
            $($name($name)),*
        }

        impl State {
            fn new(algorithm: u8) -> State {
                match algorithm {
                    $($number => State::$name($name::new())),*
                }
            }

            fn update(&mut self, data: &[u8]) {
                match self {
                    $(State::$name(hasher) => hasher.update(data)),*
                }
            }

            fn finish(self, sum: &mut [u8]) {
                match self {
                    $(State::$name(hasher) => sum.copy_from_slice(&hasher.finalize())),*
                }
            }

            fn serialize(&self) -> Vec<u8> {
                match self {
                    $(State::$name(hasher) => hasher.serialize().to_vec()),*
                }
            }

            fn deserialize(algorithm: u8, bytes: &[u8]) -> Option<State> {
                Some(match algorithm {
                    $($number => State::$name($name::deserialize(bytes.try_into().ok()?).ok()?)),*
                })
            }
        }
    };
}

// Numbered as in `internal/digest`.
algorithms! {
    0 => Md5, 1 => Sha1, 2 => Sha224, 3 => Sha256,
    4 => Sha384, 5 => Sha512, 6 => Sha512_224, _ => Sha512_256
}

// A state has two written forms, both of which start with the words of the running hash.
//
//            words          then
//   crates'  little-endian  the count of blocks, the count of waiting bytes, those bytes and zeros
//   Go's     big-endian     the waiting bytes and zeros, the count of all bytes
//
// A block is sixteen words. The crates' count of blocks is two, and either form pads to one block.

fn to_go_form(form: &[u8], block: usize) -> Vec<u8> {
    let word = block / 16;
    let (words, rest) = form.split_at(form.len() - 2 * word - block);
    let (blocks, buffer) = rest.split_at(2 * word);
    let blocks = u64::from_le_bytes(*blocks.first_chunk().expect("two words hold eight bytes"));
    let count = blocks.wrapping_mul(block as u64) + u64::from(buffer[0]);
    [&swap_bytes(words, word), &buffer[1..], &[0], &count.to_be_bytes()].concat()
}

fn from_go_form(form: &[u8], block: usize) -> Option<Vec<u8>> {
    let word = block / 16;
    let (rest, count) = form.split_last_chunk()?;
    let (words, buffer) = rest.split_at_checked(rest.len().checked_sub(block)?)?;
    let count = u64::from_be_bytes(*count) as usize;
    let blocks = ((count / block) as u128).to_le_bytes();
    let waiting = &buffer[..count % block];
    let zeros = vec![0; block - 1 - waiting.len()];
    Some(
        [&swap_bytes(words, word), &blocks[..2 * word], &[waiting.len() as u8], waiting, &zeros]
            .concat(),
    )
}

fn swap_bytes(words: &[u8], size: usize) -> Vec<u8> {
    words.chunks(size).flat_map(|word| word.iter().rev()).copied().collect()
}

/// The SHA-1 sum of a state in Go's form. The padding takes one block or two, so both are hashed
/// whatever the length, and masks choose between the results.
fn finish_sha1_evenly(form: &[u8]) -> Option<Vec<u8>> {
    let (words, rest) = form.split_first_chunk::<20>()?;
    let (&(mut first), count) = rest.split_first_chunk::<64>()?;
    let count = u64::from_be_bytes(count.try_into().ok()?);
    let mask = |holds: bool| hint::black_box(u8::from(holds)).wrapping_neg();
    let fits_first = mask(count % 64 < 56);

    let mut second = [0; 64];
    second[56..].copy_from_slice(&(count << 3).to_be_bytes());
    for (index, byte) in first.iter_mut().enumerate() {
        *byte |= 0x80 & mask(index as u64 == count % 64) | second[index] & fits_first;
    }

    let mut state = array::from_fn(|index| u32::from_be_bytes(words.as_chunks().0[index]));
    let [short, long] = [first, second].map(|block| {
        sha1::block_api::compress(&mut state, &[block]);
        state.map(u32::to_be_bytes).concat()
    });
    Some(
        short
            .iter()
            .zip(long)
            .map(|(short, long)| short & fits_first | long & !fits_first)
            .collect(),
    )
}

// A gol `state` has this size, but less alignment than a `State`.
const _: () = assert!(size_of::<State>() <= 240);

gol_runtime::natives! {
    [long(data.len())]
    fn Algorithm_Sum(algorithm: u8, sum: &[Cell<u8>], data: BorrowedSlice<u8>) {
        let mut state = State::new(algorithm);
        state.update(&data);
        let digest = &mut [0; 64][..sum.len()];
        state.finish(digest);
        for (place, &byte) in sum.iter().zip(&*digest) {
            place.set(byte);
        }
    }

    [bounded]
    fn state_reset(state: BorrowedMut, algorithm: u8) {
        race::write(state.0, size_of::<usize>());
        // SAFETY: a gol `state` has room for it.
        unsafe { state.0.cast::<State>().write_unaligned(State::new(algorithm)) }
    }

    [long(data.len())]
    fn state_write(state: BorrowedMut, data: &[u8]) {
        race::write(state.0, size_of::<usize>());
        // SAFETY: `New` has reset it.
        unsafe {
            let mut updated = state.0.cast::<State>().read_unaligned();
            updated.update(data);
            state.0.cast::<State>().write_unaligned(updated);
        }
    }

    [bounded]
    fn state_sum(state: BorrowedMut, sum: &mut [u8]) {
        race::read(state.0, size_of::<usize>());
        // SAFETY: `New` has reset it, and it is plain data, so a copy may be used up.
        unsafe { state.0.cast::<State>().read_unaligned() }.finish(sum);
    }

    [bounded]
    fn state_save(state: BorrowedMut, block: usize) -> Vec<u8> {
        // SAFETY: `New` has reset it.
        to_go_form(&unsafe { state.0.cast::<State>().read_unaligned() }.serialize(), block)
    }

    [bounded]
    fn state_restore(state: BorrowedMut, algorithm: u8, block: usize, saved: &[u8]) -> bool {
        let restored = from_go_form(saved, block).and_then(|form| State::deserialize(algorithm, &form));
        let Some(restored) = restored else { return false };
        // SAFETY: a gol `state` has room for it.
        unsafe { state.0.cast::<State>().write_unaligned(restored) };
        true
    }

    [bounded]
    fn finishSHA1(saved: &[u8]) -> Vec<u8> {
        finish_sha1_evenly(saved).expect("it is a state of SHA-1")
    }

    [long(data.len())]
    fn updateCastagnoli(crc: u32, data: &[u8]) -> u32 {
        crc32c::crc32c_append(crc, data)
    }

    [long(data.len())]
    fn updateIEEE(crc: u32, data: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(crc);
        hasher.update(data);
        hasher.finalize()
    }
}
