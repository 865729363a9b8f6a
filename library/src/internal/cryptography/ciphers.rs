//! AES and the authenticated ciphers.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, InnerIvInit, KeyInit, StreamCipher};
use aes::{Aes128, Aes192, Aes256};
use ctr::{Ctr128BE, CtrCore};
use ring::aead::{self, Aad, Algorithm, LessSafeKey, Nonce, UnboundKey};

use gol_runtime::heap::Owned;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{BorrowedSlice, Pointer};

const TAG_SIZE: usize = 16;

/// The key itself is kept where `ring` has GCM for it.
enum Aes {
    Short(Aes128, [u8; 16]),
    Middle(Aes192),
    Long(Aes256, [u8; 32]),
}

/// Evaluates `$body` with the cipher of whichever size.
macro_rules! with_cipher {
    ($aes:expr, $cipher:ident => $body:expr) => {
        match &*$aes {
            Aes::Short($cipher, _) => $body,
            Aes::Middle($cipher) => $body,
            Aes::Long($cipher, _) => $body,
        }
    };
}

impl Aes {
    fn new(key: &[u8]) -> Aes {
        match key.len() {
            16 => Aes::Short(Aes128::new(sized(key)), sized(key)),
            24 => Aes::Middle(Aes192::new(sized(key))),
            _ => Aes::Long(Aes256::new(sized(key)), sized(key)),
        }
    }
}

/// Makes an array of a slice.
fn sized<Slice: TryInto<Array>, Array>(bytes: Slice) -> Array {
    bytes.try_into().unwrap_or_else(|_| panic!("the stand-in has checked the length"))
}

fn sealing_key(algorithm: &'static Algorithm, key: &[u8]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(algorithm, key).expect("the key has the algorithm's size"))
}

/// Encrypts all but the end of `room`, which gets the tag.
fn seal(key: &LessSafeKey, room: &mut [u8], nonce: &[u8], additional: &[u8]) {
    let (text, tag) = room.split_at_mut(room.len() - TAG_SIZE);
    let nonce = Nonce::assume_unique_for_key(sized(nonce));
    let sealed = key.seal_in_place_separate_tag(nonce, Aad::from(additional), text);
    tag.copy_from_slice(sealed.expect("Go's limit on the length is the same").as_ref());
}

fn open(key: &LessSafeKey, text: &mut [u8], nonce: &[u8], additional: &[u8], tag: &[u8]) -> bool {
    let nonce = Nonce::assume_unique_for_key(sized(nonce));
    let opened =
        key.open_in_place_separate_tag(nonce, Aad::from(additional), sized(tag), text, 0..);
    let is_genuine = opened.is_ok();
    if !is_genuine {
        text.fill(0);
    }
    is_genuine
}

gol_runtime::natives! {
    [bounded]
    fn HasFastAES() -> bool {
        aes::hardware_accelerated()
    }

    [bounded]
    fn NewAES(g: &Goroutine, key: BorrowedSlice<u8>) -> Owned<Aes> {
        g.adopt(Aes::new(&key), size_of::<Aes>())
    }

    [bounded]
    fn AES_Encrypt(aes: Owned<Aes>, block: &mut [u8]) {
        with_cipher!(aes, cipher => cipher.encrypt_block(sized(block)))
    }

    [bounded]
    fn AES_Decrypt(aes: Owned<Aes>, block: &mut [u8]) {
        with_cipher!(aes, cipher => cipher.decrypt_block(sized(block)))
    }

    [long(text.len())]
    fn AES_Count(aes: Owned<Aes>, text: &mut [u8], high: u64, low: u64) {
        let counter = (u128::from(high) << 64 | u128::from(low)).to_be_bytes().into();
        with_cipher!(aes, cipher => {
            Ctr128BE::from_core(CtrCore::inner_iv_init(cipher, &counter)).apply_keystream(text)
        })
    }

    [bounded]
    fn AES_GCM(g: &Goroutine, aes: Owned<Aes>) -> (Pointer, bool) {
        let key = match &*aes {
            Aes::Short(_, key) => sealing_key(&aead::AES_128_GCM, key),
            Aes::Long(_, key) => sealing_key(&aead::AES_256_GCM, key),
            Aes::Middle(_) => return (Pointer(std::ptr::null_mut()), false),
        };
        (g.adopt(key, size_of::<LessSafeKey>()).pointer(), true)
    }

    [long(text.len() + additional.len())]
    fn GCM_seal(key: Owned<LessSafeKey>, text: &mut [u8], nonce: &[u8], additional: &[u8]) {
        seal(&key, text, nonce, additional)
    }

    [long(text.len() + additional.len())]
    fn GCM_open(key: Owned<LessSafeKey>, text: &mut [u8], nonce: &[u8], additional: &[u8], tag: &[u8]) -> bool {
        open(&key, text, nonce, additional, tag)
    }

    [long(text.len() + additional.len())]
    fn sealChaCha(key: &[u8], text: &mut [u8], nonce: &[u8], additional: &[u8]) {
        seal(&sealing_key(&aead::CHACHA20_POLY1305, key), text, nonce, additional)
    }

    [long(text.len() + additional.len())]
    fn openChaCha(key: &[u8], text: &mut [u8], nonce: &[u8], additional: &[u8], tag: &[u8]) -> bool {
        open(&sealing_key(&aead::CHACHA20_POLY1305, key), text, nonce, additional, tag)
    }
}
