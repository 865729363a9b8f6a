//! `==` and hashing for any comparable type.
//!
//! A type's fields are flattened once into a [`Plan`], in which neighbouring plain fields are one
//! run of bytes, and the bytes of strings come as late as they can. What interfaces hold most often,
//! a number, a pointer or a string, needs no plan.

use std::hash::Hasher;
use std::slice;

use crate::panic::Panic;
use crate::types::{Kind, Shape, Type};
use crate::value::{Interface, Str};

/// The parts of a value that `==` looks at, by offset, in the order that it does.
pub struct Plan(Vec<(usize, Part)>);

enum Part {
    Bytes(usize),
    Float32,
    Float64,
    /// Only that of a string, whose bytes come later.
    Length,
    String,
    Interface,
    Array {
        elem: &'static Type,
        len: usize,
    },
}

/// Interfaces can nest more deeply than a thread's stack allows. Past this depth, what they hold is
/// put off until the recursion has unwound.
const MAX_DEPTH: usize = 32;

/// How deep a walk is among interfaces, and what it has put off.
struct Nesting<T> {
    depth: usize,
    deferred: Vec<T>,
}

impl<T> Nesting<T> {
    const NEW: Self = Nesting { depth: 0, deferred: Vec::new() };

    /// Visits `inner` now, or returns `None` and keeps it for later.
    #[inline(always)]
    fn enter<R>(&mut self, inner: T, visit: impl FnOnce(T, &mut Self) -> R) -> Option<R> {
        if self.depth == MAX_DEPTH {
            self.deferred.push(inner);
            return None;
        }
        self.depth += 1;
        let result = visit(inner, self);
        self.depth -= 1;
        Some(result)
    }
}

type Pairs = Nesting<(Interface, Interface)>;

/// The dynamic type that stopped a comparison or a hash.
pub struct Uncomparable(pub &'static Type);

impl From<Uncomparable> for Panic {
    fn from(Uncomparable(ty): Uncomparable) -> Panic {
        Panic::Runtime(format!("comparing uncomparable type {}", ty.name))
    }
}

impl Type {
    /// `*a == *b`.
    ///
    /// # Safety
    /// Both point at values of this type, which is comparable.
    #[inline]
    pub unsafe fn equal(&self, a: *const u8, b: *const u8) -> Result<bool, Uncomparable> {
        // SAFETY: both point at values of this type.
        if let Some((a, b)) = unsafe { self.as_bytes(a).zip(self.as_bytes(b)) } {
            return Ok(same_bytes(a, b));
        }

        let mut nesting = Pairs::NEW;
        // SAFETY: both point at values of this comparable type.
        let mut same = unsafe { self.equal_parts(a, b, &mut nesting)? };
        while same && let Some((a, b)) = nesting.deferred.pop() {
            same = a.equal_within(&b, &mut nesting)?;
        }
        Ok(same)
    }

    /// # Safety
    /// Both point at values of this type, which is comparable.
    unsafe fn equal_parts(
        &self,
        a: *const u8,
        b: *const u8,
        nesting: &mut Pairs,
    ) -> Result<bool, Uncomparable> {
        for (offset, part) in &self.plan().0 {
            // SAFETY: both point at values of this type, and its plan says what lies at each offset.
            let same = unsafe {
                let a = a.add(*offset);
                let b = b.add(*offset);
                match *part {
                    Part::Bytes(8) => read::<u64>(a) == read::<u64>(b),
                    Part::Bytes(len) => same_bytes(bytes(a, len), bytes(b, len)),
                    Part::Float32 => read::<f32>(a) == read::<f32>(b),
                    Part::Float64 => read::<f64>(a) == read::<f64>(b),
                    Part::Length => read::<Str>(a).len() == read::<Str>(b).len(),
                    Part::String => same_bytes(&read::<Str>(a), &read::<Str>(b)),
                    Part::Interface => nesting
                        .enter((read(a), read(b)), |(a, b), nesting| a.equal_within(&b, nesting))
                        .unwrap_or(Ok(true))?,
                    Part::Array { elem, len } => elem.equal_arrays(a, b, len, nesting)?,
                }
            };
            if !same {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// # Safety
    /// Both point at `len` values of this type, which is comparable.
    unsafe fn equal_arrays(
        &self,
        a: *const u8,
        b: *const u8,
        len: usize,
        nesting: &mut Pairs,
    ) -> Result<bool, Uncomparable> {
        for offset in (0..len).map(|index| index * self.size) {
            // SAFETY: each offset is that of an element of both arrays.
            if unsafe { !self.equal_parts(a.add(offset), b.add(offset), nesting)? } {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Feeds `*value` to `hasher`, so that equal values hash alike. A NaN equals nothing, and is
    /// replaced by `chance()` so that many of them do not collide.
    ///
    /// # Safety
    /// `value` points at a value of this type, which is comparable.
    #[inline]
    pub unsafe fn hash(
        &self,
        value: *const u8,
        hasher: &mut impl Hasher,
        chance: &dyn Fn() -> u64,
    ) -> Result<(), Uncomparable> {
        // SAFETY: `value` points at a value of this type.
        if let Some(bytes) = unsafe { self.as_bytes(value) } {
            hasher.write(bytes);
            return Ok(());
        }

        let mut nesting = Nesting::NEW;
        // SAFETY: `value` points at a value of this comparable type.
        unsafe { self.hash_parts(value, hasher, chance, &mut nesting)? };
        while let Some(inner) = nesting.deferred.pop() {
            inner.hash_within(hasher, chance, &mut nesting)?;
        }
        Ok(())
    }

    /// # Safety
    /// `value` points at a value of this type, which is comparable.
    unsafe fn hash_parts(
        &self,
        value: *const u8,
        hasher: &mut impl Hasher,
        chance: &dyn Fn() -> u64,
        nesting: &mut Nesting<Interface>,
    ) -> Result<(), Uncomparable> {
        // Adding zero turns -0 into +0.
        let float_bits = |x: f64| if x.is_nan() { chance() } else { (x + 0.0).to_bits() };
        for (offset, part) in &self.plan().0 {
            // SAFETY: `value` points at a value of this type, and its plan says what lies at each
            // offset.
            unsafe {
                let at = value.add(*offset);
                match *part {
                    Part::Bytes(8) => hasher.write_u64(read(at)),
                    Part::Bytes(len) => hasher.write(bytes(at, len)),
                    Part::Float32 => hasher.write_u64(float_bits(read::<f32>(at).into())),
                    Part::Float64 => hasher.write_u64(float_bits(read(at))),
                    Part::Length => {}
                    Part::String => hasher.write(&read::<Str>(at)),
                    Part::Interface => nesting
                        .enter(read(at), |inner, nesting| {
                            inner.hash_within(hasher, chance, nesting)
                        })
                        .unwrap_or(Ok(()))?,
                    Part::Array { elem, len } => {
                        for index in 0..len {
                            elem.hash_parts(at.add(index * elem.size), hasher, chance, nesting)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The bytes that decide what `*value` equals, if they are all in one run.
    ///
    /// # Safety
    /// `value` points at a value of this type, which outlives the result.
    #[inline(always)]
    unsafe fn as_bytes<'a>(&self, value: *const u8) -> Option<&'a [u8]> {
        if self.plain {
            // SAFETY: a value has as many bytes as its type's size.
            return Some(unsafe { bytes(value, self.size) });
        }
        // SAFETY: a value of that kind is a string.
        (self.kind == Kind::String).then(|| unsafe { string_at(value) })
    }

    #[inline]
    fn plan(&self) -> &Plan {
        self.plan.get_or_init(|| {
            let mut plan = Plan(Vec::new());
            plan.add(self, 0);
            plan.with_strings_last()
        })
    }
}

impl Interface {
    /// `self == other`.
    #[inline]
    pub fn equal(&self, other: &Interface) -> Result<bool, Uncomparable> {
        // SAFETY: `equal_by` passes two values of a comparable type.
        self.equal_by(other, |ty, a, b| unsafe { ty.equal(a, b) })
    }

    /// Feeds its type and value to `hasher`, as [`Type::hash`] does.
    #[inline(always)]
    pub fn hash(
        &self,
        hasher: &mut impl Hasher,
        chance: &dyn Fn() -> u64,
    ) -> Result<(), Uncomparable> {
        // SAFETY: `hash_by` passes a value of a comparable type.
        self.hash_by(hasher, |ty, value, hasher| unsafe { ty.hash(value, hasher, chance) })
    }

    #[inline(always)]
    fn equal_within(&self, other: &Interface, nesting: &mut Pairs) -> Result<bool, Uncomparable> {
        // SAFETY: `equal_by` passes two values of a comparable type.
        self.equal_by(other, |ty, a, b| unsafe { ty.equal_parts(a, b, nesting) })
    }

    #[inline(always)]
    fn hash_within(
        &self,
        hasher: &mut impl Hasher,
        chance: &dyn Fn() -> u64,
        nesting: &mut Nesting<Interface>,
    ) -> Result<(), Uncomparable> {
        // SAFETY: `hash_by` passes a value of a comparable type.
        self.hash_by(hasher, |ty, value, hasher| unsafe {
            ty.hash_parts(value, hasher, chance, nesting)
        })
    }

    /// Hashes the type, and calls `hash` on the value unless that is just its word.
    #[inline(always)]
    fn hash_by<H: Hasher>(
        &self,
        hasher: &mut H,
        hash: impl FnOnce(&Type, *const u8, &mut H) -> Result<(), Uncomparable>,
    ) -> Result<(), Uncomparable> {
        hasher.write_u32(self.ty().map_or(u32::MAX, |ty| ty.id));
        match self.value() {
            None => {}
            Some((ty, _)) if !ty.comparable => return Err(Uncomparable(ty)),
            Some((ty, _)) if ty.direct && ty.plain => hasher.write_usize(self.data()),
            Some((ty, value)) => hash(ty, value, hasher)?,
        }
        Ok(())
    }

    /// Compares the types, and calls `equal` on the values if their words do not decide.
    #[inline(always)]
    fn equal_by(
        &self,
        other: &Interface,
        equal: impl FnOnce(&Type, *const u8, *const u8) -> Result<bool, Uncomparable>,
    ) -> Result<bool, Uncomparable> {
        match (self.value(), other.value()) {
            (Some((ty, a)), Some((other_ty, b))) if ty == other_ty => {
                if ty.direct && ty.plain && ty.comparable {
                    Ok(self.data() == other.data())
                } else if ty.comparable {
                    equal(ty, a, b)
                } else {
                    Err(Uncomparable(ty))
                }
            }
            (a, b) => Ok(a.is_none() && b.is_none()),
        }
    }
}

impl Plan {
    /// Has what is cheap to compare decide first. Nothing moves past a part that may panic.
    fn with_strings_last(self) -> Plan {
        let mut parts = Vec::new();
        let mut strings = Vec::new();
        for (offset, part) in self.0 {
            match part {
                Part::String => {
                    // The first string's own comparison starts with its length.
                    if !strings.is_empty() {
                        parts.push((offset, Part::Length));
                    }
                    strings.push((offset, part));
                }
                Part::Interface | Part::Array { .. } => {
                    parts.append(&mut strings);
                    parts.push((offset, part));
                }
                _ => parts.push((offset, part)),
            }
        }
        parts.append(&mut strings);
        Plan(parts)
    }

    /// Appends the parts of a value of type `ty` that lies at `offset`.
    fn add(&mut self, ty: &Type, offset: usize) {
        let parts = &mut self.0;
        match (ty.kind, ty.shape()) {
            _ if ty.size == 0 => {}
            _ if ty.plain => match parts.last_mut() {
                Some((start, Part::Bytes(len))) if *start + *len == offset => *len += ty.size,
                _ => parts.push((offset, Part::Bytes(ty.size))),
            },
            (Kind::Float32 | Kind::Complex64, _) => {
                parts.extend((0..ty.size).step_by(4).map(|half| (offset + half, Part::Float32)));
            }
            (Kind::Float64 | Kind::Complex128, _) => {
                parts.extend((0..ty.size).step_by(8).map(|half| (offset + half, Part::Float64)));
            }
            (Kind::String, _) => parts.push((offset, Part::String)),
            (Kind::Interface, _) => parts.push((offset, Part::Interface)),
            (_, &Shape::Array { elem, len }) => parts.push((offset, Part::Array { elem, len })),
            (_, Shape::Struct(fields)) => {
                for field in fields.iter().filter(|field| field.name != "_") {
                    self.add(field.ty, offset + field.offset);
                }
            }
            _ => parts.push((offset, Part::Bytes(ty.size))),
        }
    }
}

/// `a == b`, without a call when they are short or share their bytes.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }

    a.len() == b.len()
        && match a.len() {
            0 => true,
            len @ 1..4 => a[0] == b[0] && a[len / 2] == b[len / 2] && a[len - 1] == b[len - 1],
            4..8 => same_ends::<4>(a, b),
            8..=16 => same_ends::<8>(a, b),
            17..=32 => same_ends::<16>(a, b),
            _ => a.as_ptr() == b.as_ptr() || a == b,
        }
}

/// The string at `address`, or an empty one if a racing writer has it half stored.
///
/// # Safety
/// `address` holds a string.
#[inline(always)]
pub unsafe fn string_at<'a>(address: *const u8) -> &'a [u8] {
    // SAFETY: a string is a pointer and a length. Both are set, unless the pointer is still null.
    unsafe {
        let data = *address.cast::<*const u8>();
        let len = *address.cast::<usize>().add(1);
        if data.is_null() { &[] } else { slice::from_raw_parts(data, len) }
    }
}

/// # Safety
/// `at` points at a `T`.
#[inline(always)]
unsafe fn read<T>(at: *const u8) -> T {
    // SAFETY: a `T` lies there, and the read needs no alignment.
    unsafe { at.cast::<T>().read_unaligned() }
}

/// # Safety
/// `at` points at `len` bytes, which outlive the result.
#[inline(always)]
unsafe fn bytes<'a>(at: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the bytes lie there for as long as the result is used.
    unsafe { slice::from_raw_parts(at, len) }
}
