//! The costly steps of public keys: a multiple of a point, and a modular power.

use std::cell::Cell;

use crypto_bigint::modular::{BoxedMontyForm, BoxedMontyParams};
use crypto_bigint::{BoxedUint, Odd};
use p256::elliptic_curve::group::Group;
use p256::elliptic_curve::ops::Reduce;
use p256::elliptic_curve::sec1::{FromSec1Point, ToSec1Point};
use p256::{FieldBytes, ProjectivePoint, Scalar};

use gol_runtime::value::BorrowedSlice;

gol_runtime::natives! {
    [bounded]
    fn multiplyP256(point: BorrowedSlice<u8>, scalar: BorrowedSlice<u8>) -> Vec<u8> {
        let scalar = Scalar::reduce(&FieldBytes::try_from(&*scalar).expect("it has 32 bytes"));
        let product = if point.is_empty() {
            ProjectivePoint::mul_by_generator(&scalar)
        } else {
            ProjectivePoint::from_sec1_bytes(&point).expect("Go has encoded it") * scalar
        };
        product.to_sec1_point(false).as_bytes().to_vec()
    }

    [long(modulus.len().saturating_pow(2).saturating_mul(8 * exponent.len()))]
    fn Power(number: &[Cell<u64>], exponent: BorrowedSlice<u8>, modulus: BorrowedSlice<u64>) {
        let modulus = Odd::new(BoxedUint::from_words(modulus.iter().copied()));
        let modulus = BoxedMontyParams::new(modulus.expect("the stand-in has checked it"));
        let base = BoxedMontyForm::new(BoxedUint::from_words(number.iter().map(Cell::get)), &modulus);

        // The exponent's length is no secret, but the number of its leading zeros is.
        let bits = 8 * exponent.len() as u32;
        let exponent = BoxedUint::from_be_slice(&exponent, bits).expect("that many bits hold it");
        let power = base.pow_bounded_exp(&exponent, bits).retrieve();
        for (place, &word) in number.iter().zip(power.as_words()) {
            place.set(word);
        }
    }
}
