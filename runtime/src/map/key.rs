//! Classes of key. Each map operation is compiled once for each of them.

use std::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;

use crate::operations::compare::{Uncomparable, same_bytes, string_at};
use crate::operations::slices::copy_bytes;
use crate::operations::strings::elements;
use crate::types::{Kind, Type};
use crate::value::{Interface, Str};

/// How a type's values are compared and hashed. All but the last three go by their bytes.
#[derive(Clone, Copy)]
pub enum Class {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
    Bits128,
    Plain,
    String,
    Interface,
    General,
}

impl Class {
    pub fn of(key: &Type) -> Class {
        match (key.plain, key.size) {
            (true, 1) => Class::Bits8,
            (true, 2) => Class::Bits16,
            (true, 4) => Class::Bits32,
            (true, 8) => Class::Bits64,
            (true, 16) => Class::Bits128,
            (true, _) => Class::Plain,
            _ if key.kind == Kind::String => Class::String,
            _ if key.kind == Kind::Interface => Class::Interface,
            _ => Class::General,
        }
    }
}

/// Evaluates `$body` with `$K` as the [`Key`] type of a class.
macro_rules! with_key_type {
    ($class:expr, $K:ident => $body:expr) => {
        with_key_type!($class, $K => $body; Bits8 u8, Bits16 u16, Bits32 u32, Bits64 u64,
            Bits128 u128, Plain $crate::map::key::Plain,
            String &'static [u8], Interface $crate::value::Interface,
            General $crate::map::key::General)
    };
    ($class:expr, $K:ident => $body:expr; $($variant:ident $ty:ty),*) => {
        match $class {
            $($crate::map::key::Class::$variant => {
                type $K = $ty;
                $body
            })*
        }
    };
}
pub(super) use with_key_type;

/// A key, or a view of one that is good until the native returns.
pub trait Key: Copy {
    /// Whether equal keys can differ, as 0 and -0 do, so that an assignment stores its own.
    const REPLACES: bool = false;

    /// # Safety
    /// `address` holds a key of type `ty`, which is of this class, for as long as the result is used.
    unsafe fn at(address: *const u8, ty: &'static Type) -> Self;

    /// # Safety
    /// `stored` holds a key of this one's type.
    unsafe fn matches(self, stored: *const u8) -> bool;

    /// # Safety
    /// `to` has room for a key of this one's type.
    unsafe fn store(self, to: *mut u8);

    fn feed(self, hasher: &mut FoldHasher, chance: &dyn Fn() -> u64) -> Result<(), Uncomparable>;

    /// `chance` places keys that hold a NaN.
    #[inline(always)]
    fn hash(self, seed: u64, chance: &dyn Fn() -> u64) -> Result<u64, Uncomparable> {
        let mut hasher = FoldHasher::with_seed(seed, SharedSeed::global_fixed());
        self.feed(&mut hasher, chance)?;
        Ok(hasher.finish())
    }
}

macro_rules! plain_keys {
    ($($ty:ty),*) => {$(
        impl Key for $ty {
            #[inline(always)]
            unsafe fn at(address: *const u8, _: &'static Type) -> Self {
                // SAFETY: a key of this class is as large as `Self`.
                unsafe { address.cast::<Self>().read_unaligned() }
            }

            #[inline(always)]
            unsafe fn matches(self, stored: *const u8) -> bool {
                // SAFETY: the stored key is as large as `Self`.
                self == unsafe { stored.cast::<Self>().read_unaligned() }
            }

            #[inline(always)]
            unsafe fn store(self, to: *mut u8) {
                // SAFETY: a key of this class is as large as `Self`.
                unsafe { to.cast::<Self>().write_unaligned(self) }
            }

            #[inline(always)]
            fn feed(self, hasher: &mut FoldHasher, _: &dyn Fn() -> u64) -> Result<(), Uncomparable> {
                std::hash::Hash::hash(&self, hasher);
                Ok(())
            }
        }
    )*};
}

plain_keys!(u8, u16, u32, u64, u128);

/// A key of any other size whose bytes decide equality.
#[derive(Clone, Copy)]
pub struct Plain(&'static [u8]);

impl Key for Plain {
    #[inline(always)]
    unsafe fn at(address: *const u8, ty: &'static Type) -> Self {
        // SAFETY: a key of type `ty` has that many bytes.
        Plain(unsafe { elements(address, ty.size) })
    }

    #[inline(always)]
    unsafe fn matches(self, stored: *const u8) -> bool {
        // SAFETY: the stored key has this one's type, and so its length.
        same_bytes(self.0, unsafe { elements(stored, self.0.len()) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: there is room for a key of this length.
        unsafe { copy_bytes(self.0.as_ptr(), to, self.0.len()) }
    }

    #[inline(always)]
    fn feed(self, hasher: &mut FoldHasher, chance: &dyn Fn() -> u64) -> Result<(), Uncomparable> {
        self.0.feed(hasher, chance)
    }
}

/// A string's bytes. One that is stored must be a whole Go string's.
impl Key for &[u8] {
    /// The old key may be a small part of a large text.
    const REPLACES: bool = true;

    #[inline(always)]
    unsafe fn at(address: *const u8, _: &'static Type) -> Self {
        // SAFETY: a key of this class is a string.
        unsafe { string_at(address) }
    }

    #[inline(always)]
    unsafe fn matches(self, stored: *const u8) -> bool {
        // SAFETY: the stored key is a string.
        same_bytes(self, unsafe { string_at(stored) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: there is room for a string, and the bytes are a Go string's.
        unsafe { to.cast::<Str>().write(Str::from_raw(self.as_ptr(), self.len())) }
    }

    #[inline(always)]
    fn feed(self, hasher: &mut FoldHasher, _: &dyn Fn() -> u64) -> Result<(), Uncomparable> {
        hasher.write(self);
        Ok(())
    }
}

impl Key for Interface {
    const REPLACES: bool = true;

    #[inline(always)]
    unsafe fn at(address: *const u8, _: &'static Type) -> Self {
        // SAFETY: a key of this class is an interface.
        unsafe { address.cast::<Interface>().read() }
    }

    #[inline(always)]
    unsafe fn matches(self, stored: *const u8) -> bool {
        // SAFETY: the stored key is an interface. Both keys were hashed, so they can be compared.
        matches!(self.equal(unsafe { &*stored.cast::<Interface>() }), Ok(true))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: there is room for an interface.
        unsafe { to.cast::<Interface>().write(self) }
    }

    #[inline(always)]
    fn feed(self, hasher: &mut FoldHasher, chance: &dyn Fn() -> u64) -> Result<(), Uncomparable> {
        Interface::hash(&self, hasher, chance)
    }
}

/// Any other key, compared and hashed by its type's plan.
#[derive(Clone, Copy)]
pub struct General {
    address: *const u8,
    ty: &'static Type,
}

impl Key for General {
    const REPLACES: bool = true;

    #[inline(always)]
    unsafe fn at(address: *const u8, ty: &'static Type) -> Self {
        General { address, ty }
    }

    #[inline(always)]
    unsafe fn matches(self, stored: *const u8) -> bool {
        // SAFETY: both are keys of type `ty`. Both keys were hashed, so they can be compared.
        matches!(unsafe { self.ty.equal(self.address, stored) }, Ok(true))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: there is room for a key of type `ty`.
        unsafe { copy_bytes(self.address, to, self.ty.size) }
    }

    #[inline(always)]
    fn feed(self, hasher: &mut FoldHasher, chance: &dyn Fn() -> u64) -> Result<(), Uncomparable> {
        // SAFETY: `at` was given a key's address.
        unsafe { self.ty.hash(self.address, hasher, chance) }
    }
}
