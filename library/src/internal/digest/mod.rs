//! Hashes. A hash's state is plain data, so it lives in the Go heap and copies with its struct.

mod state;

use std::cell::Cell;
use std::{array, hint};

use gol_runtime::race;
use gol_runtime::value::{BorrowedMut, BorrowedSlice};

use state::State;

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

// A gol `state` has this size and alignment.
const _: () = assert!(size_of::<State>() == 240 && align_of::<State>() == 8);

gol_runtime::natives! {
    [long(data.len())]
    fn Algorithm_Sum(algorithm: u8, sum: &[Cell<u8>], data: BorrowedSlice<u8>) {
        let mut state = State::new(algorithm);
        state.update(&data);
        for (place, byte) in sum.iter().zip(state.finish()) {
            place.set(byte);
        }
    }

    [bounded]
    fn state_reset(state: BorrowedMut, algorithm: u8) {
        race::write(state.0, size_of::<usize>());
        // SAFETY: it is a gol `state`, and any bytes are a valid `State`.
        unsafe { state.0.cast::<State>().write(State::new(algorithm)) }
    }

    [long(data.len())]
    fn state_write(state: BorrowedMut, data: &[u8]) {
        race::write(state.0, size_of::<usize>());
        // SAFETY: it is a gol `state`, and any bytes are a valid `State`.
        unsafe { &mut *state.0.cast::<State>() }.update(data);
    }

    [bounded]
    fn state_sum(state: BorrowedMut, sum: &mut [u8]) {
        race::read(state.0, size_of::<usize>());
        // SAFETY: it is a gol `state`, and any bytes are a valid `State`.
        let whole = unsafe { state.0.cast::<State>().read() }.finish();
        sum.copy_from_slice(&whole[..sum.len()]);
    }

    [bounded]
    fn state_save(state: BorrowedMut) -> Vec<u8> {
        // SAFETY: it is a gol `state`, and any bytes are a valid `State`.
        unsafe { state.0.cast::<State>().read() }.save()
    }

    [bounded]
    fn state_restore(state: BorrowedMut, algorithm: u8, saved: &[u8]) -> bool {
        let Some(restored) = State::restore(algorithm, saved) else { return false };
        // SAFETY: it is a gol `state`, and any bytes are a valid `State`.
        unsafe { state.0.cast::<State>().write(restored) };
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
