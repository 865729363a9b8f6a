//! What gol puts in the place of the parts of Go's tree that need Go's runtime, compiler or assembler.
//!
//! A stand-in is one file. It is a whole package, or it joins Go's files and each of its functions, methods and
//! types takes the place of the one with that name. It may use the unexported names of any package.

use super::Text;

#[derive(Clone, Copy)]
pub struct StandIn {
    path: &'static str,
    /// Whether Go's files are left out.
    pub is_whole: bool,
    pub file: Text,
}

pub fn stand_in(path: &str) -> Option<StandIn> {
    STAND_INS.iter().copied().find(|stand_in| stand_in.path == path)
}

macro_rules! stand_in {
    ($path:literal, $file:literal, whole: $is_whole:literal) => {
        StandIn {
            path: $path,
            is_whole: $is_whole,
            file: (concat!($path, "/", $file), include_str!($file)),
        }
    };
}

const STAND_INS: &[StandIn] = &[
    stand_in!("crypto/fips140", "enforcement.gol", whole: false),
    stand_in!("crypto/internal/boring/sig", "sig.gol", whole: true),
    stand_in!("crypto/internal/constanttime", "constanttime.gol", whole: false),
    stand_in!("crypto/internal/fips140", "fips140.gol", whole: false),
    stand_in!("crypto/internal/fips140/aes", "aes.gol", whole: false),
    stand_in!("crypto/internal/fips140/aes/gcm", "gcm.gol", whole: false),
    stand_in!("crypto/internal/fips140/bigmod", "bigmod.gol", whole: false),
    stand_in!("crypto/internal/fips140/drbg", "drbg.gol", whole: false),
    stand_in!("crypto/internal/fips140/nistec", "nistec.gol", whole: false),
    stand_in!("crypto/internal/fips140/sha256", "sha256.gol", whole: false),
    stand_in!("crypto/internal/fips140/sha3", "sha3.gol", whole: false),
    stand_in!("crypto/internal/fips140/sha512", "sha512.gol", whole: false),
    stand_in!("crypto/internal/fips140hash", "fips140hash.gol", whole: false),
    stand_in!("crypto/internal/sysrand", "sysrand.gol", whole: true),
    stand_in!("crypto/subtle", "subtle.gol", whole: false),
    stand_in!("crypto/tls", "tls.gol", whole: false),
    stand_in!("go/internal/srcimporter", "srcimporter.gol", whole: false),
    stand_in!("internal/bytealg", "bytealg.gol", whole: true),
    stand_in!("internal/coverage/cfile", "cfile.gol", whole: false),
    stand_in!("mime/multipart", "multipart.gol", whole: false),
    stand_in!("regexp/syntax", "syntax.gol", whole: false),
    stand_in!("testing/cryptotest", "cryptotest.gol", whole: false),
    stand_in!("vendor/golang.org/x/crypto/chacha20poly1305", "chacha20poly1305.gol", whole: false),
];
