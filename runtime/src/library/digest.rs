//! Hashes. A hash's state is plain data, so it lives in the Go heap and copies with its struct.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512, Sha512_224, Sha512_256};

use crate::value::Lent;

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
        }
    };
}

// Numbered as in `internal/digest`.
algorithms! {
    0 => Md5, 1 => Sha1, 2 => Sha224, 3 => Sha256,
    4 => Sha384, 5 => Sha512, 6 => Sha512_224, _ => Sha512_256
}

// A gol `state` has this size, but less alignment than a `State`.
const _: () = assert!(size_of::<State>() <= 240);

crate::natives! {
    fn Algorithm_Sum(algorithm: u8, sum: &mut [u8], data: &mut [u8]) {
        let mut state = State::new(algorithm);
        state.update(data);
        state.finish(sum);
    }

    fn state_reset(state: Lent, algorithm: u8) {
        // SAFETY: a gol `state` has room for it.
        unsafe { state.0.cast::<State>().write_unaligned(State::new(algorithm)) }
    }

    fn state_write(state: Lent, data: &[u8]) {
        // SAFETY: `New` has reset it.
        unsafe {
            let mut updated = state.0.cast::<State>().read_unaligned();
            updated.update(data);
            state.0.cast::<State>().write_unaligned(updated);
        }
    }

    fn state_sum(state: Lent, sum: &mut [u8]) {
        // SAFETY: `New` has reset it, and it is plain data, so a copy may be used up.
        unsafe { state.0.cast::<State>().read_unaligned() }.finish(sum);
    }

    fn updateCastagnoli(crc: u32, data: &[u8]) -> u32 {
        crc32c::crc32c_append(crc, data)
    }

    fn updateIEEE(crc: u32, data: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(crc);
        hasher.update(data);
        hasher.finalize()
    }
}
