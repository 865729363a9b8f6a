//! Cryptographic hashes. A hash's state is plain data, so it lives in the Go heap and copies with its struct.

use md5::Md5;
use sha2::{Digest, Sha224, Sha256};

use crate::value::Lent;

/// In the order of the algorithms in `internal/digest`.
#[derive(Clone)]
enum State {
    Md5(Md5),
    Sha224(Sha224),
    Sha256(Sha256),
}

const _: () = assert!(size_of::<State>() <= 128 && align_of::<State>() <= 8);

macro_rules! each {
    ($state:expr, $hasher:ident => $action:expr) => {
        match $state {
            State::Md5($hasher) => $action,
            State::Sha224($hasher) => $action,
            State::Sha256($hasher) => $action,
        }
    };
}

impl State {
    fn new(algorithm: u8) -> State {
        match algorithm {
            0 => State::Md5(Md5::new()),
            1 => State::Sha224(Sha224::new()),
            _ => State::Sha256(Sha256::new()),
        }
    }

    fn update(&mut self, data: &[u8]) {
        each!(self, hasher => hasher.update(data));
    }

    fn finish(self, sum: &mut [u8]) {
        each!(self, hasher => sum.copy_from_slice(&hasher.finalize()));
    }
}

crate::natives! {
    fn Algorithm_Sum(algorithm: u8, sum: &mut [u8], data: &mut [u8]) {
        let mut state = State::new(algorithm);
        state.update(data);
        state.finish(sum);
    }

    fn state_reset(state: Lent, algorithm: u8) {
        // SAFETY: a gol `state` is 128 aligned bytes.
        unsafe { state.0.cast::<State>().write(State::new(algorithm)) }
    }

    fn state_write(state: Lent, data: &[u8]) {
        // SAFETY: `New` has reset it.
        unsafe { &mut *state.0.cast::<State>() }.update(data);
    }

    fn state_sum(state: Lent, sum: &mut [u8]) {
        // SAFETY: `New` has reset it.
        unsafe { &*state.0.cast::<State>() }.clone().finish(sum);
    }
}
