//! The Rust types that have a Go counterpart. A value crosses by being copied.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use gol_runtime::bind::{self, Results, Words};
use gol_runtime::heap::Element;
use gol_runtime::map::Map;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Shape, Type};
use gol_runtime::value::{Pointer, Slice, Str};
use sealed::{Convert, IntoList, IntoValue, List};

use super::Error;

/// A Go `string` with any bytes in it. A Rust `String` takes only one that is UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteString(pub Vec<u8>);

/// A type that can pass between Rust and a script, in either direction: see [the table](crate#values).
pub trait Value: Convert {}
impl<T: Convert> Value for T {}

/// The results of a function: `()`, one [`Value`], or a tuple of up to eight.
#[diagnostic::on_unimplemented(
    note = "results are `()`, a `gol::Value` such as i64, or a tuple of those"
)]
pub trait Values: List {}
impl<T: List> Values for T {}

/// A [`Value`], a `&str`, or a slice of values.
pub trait Argument: IntoValue {}
impl<T: IntoValue> Argument for T {}

/// A tuple of up to eight [`Argument`]s.
#[diagnostic::on_unimplemented(
    note = "arguments are a tuple: write one as `(x,)`, and none as `()`"
)]
pub trait Arguments: IntoList {}
impl<T: IntoList> Arguments for T {}

pub(super) mod sealed {
    use super::*;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot pass between Rust and a script",
        note = "use bool, a number of fixed size (i64 for Go's int), String, or a Vec or map of those"
    )]
    pub trait Convert: Sized + Send + 'static {
        /// The value as Go lays it out.
        type Raw: Element + bind::Argument + Results;

        fn go_type() -> String;

        fn fits(ty: &Type) -> bool;

        /// # Safety
        /// `ty` fits.
        unsafe fn to_go(&self, g: &Goroutine, ty: &'static Type) -> Self::Raw;

        /// It fails if Rust's type has no such value.
        ///
        /// # Safety
        /// `raw` is a live value of a type that fits.
        unsafe fn from_go(raw: Self::Raw) -> Result<Self, Error>;
    }

    /// What can be compared in both languages.
    pub trait Key: Convert + Ord + Hash {}

    /// All that is unsafe here asks for `types` that fit, and for slots or words of those types.
    #[allow(clippy::missing_safety_doc)]
    pub trait List: Sized + Send + 'static {
        const WORDS: usize;

        fn go_types() -> Vec<String>;
        fn fits(types: &[&Type]) -> bool;
        unsafe fn store(&self, g: &Goroutine, types: &[&'static Type], slots: &[Pointer]);
        unsafe fn load(slots: &[Pointer]) -> Result<Self, Error>;
        unsafe fn put(&self, g: &Goroutine, types: &[&'static Type], words: &mut Words);
        unsafe fn take(g: &Goroutine, words: &mut Words) -> Result<Self, Error>;
    }

    pub trait IntoValue {
        type Value: Convert;

        fn into_value(self) -> Self::Value;
    }

    pub trait IntoList {
        type List: List;

        fn into_list(self) -> Self::List;
    }
}

macro_rules! scalars {
    ($($ty:ty: $name:literal $kinds:pat),*) => {$(
        impl Convert for $ty {
            type Raw = $ty;

            fn go_type() -> String {
                $name.to_owned()
            }

            fn fits(ty: &Type) -> bool {
                use Kind::*;
                matches!(ty.kind, $kinds)
            }

            unsafe fn to_go(&self, _: &Goroutine, _: &Type) -> $ty {
                *self
            }

            unsafe fn from_go(raw: $ty) -> Result<$ty, Error> {
                Ok(raw)
            }
        }
    )*};
}

scalars! {
    bool: "bool" Bool, f32: "float32" Float32, f64: "float64" Float64,
    i8: "int8" Int8, i16: "int16" Int16, i32: "int32" Int32, i64: "int" Int | Int64,
    u8: "byte" Uint8, u16: "uint16" Uint16, u32: "uint32" Uint32, u64: "uint64" Uint | Uint64
}

macro_rules! keys {
    ($($ty:ty),*) => {$(impl sealed::Key for $ty {})*};
}

keys!(bool, i8, i16, i32, i64, u8, u16, u32, u64, String, ByteString);

impl Convert for String {
    type Raw = Str;

    fn go_type() -> String {
        "string".to_owned()
    }

    fn fits(ty: &Type) -> bool {
        ty.kind == Kind::String
    }

    unsafe fn to_go(&self, g: &Goroutine, _: &Type) -> Str {
        g.new_string(self.as_bytes())
    }

    unsafe fn from_go(raw: Str) -> Result<String, Error> {
        String::from_utf8(raw.to_vec()).map_err(|error| Error::NotUtf8(error.into_bytes()))
    }
}

impl Convert for ByteString {
    type Raw = Str;

    fn go_type() -> String {
        "string".to_owned()
    }

    fn fits(ty: &Type) -> bool {
        ty.kind == Kind::String
    }

    unsafe fn to_go(&self, g: &Goroutine, _: &Type) -> Str {
        g.new_string(&self.0)
    }

    unsafe fn from_go(raw: Str) -> Result<ByteString, Error> {
        Ok(ByteString(raw.to_vec()))
    }
}

impl<T: Convert> Convert for Vec<T> {
    type Raw = Slice<T::Raw>;

    fn go_type() -> String {
        format!("[]{}", T::go_type())
    }

    fn fits(ty: &Type) -> bool {
        ty.kind == Kind::Slice && T::fits(ty.elem())
    }

    unsafe fn to_go(&self, g: &Goroutine, ty: &Type) -> Self::Raw {
        let elem = ty.elem();
        // SAFETY: the elements of a type that fits fit too.
        g.build_slice(self.len(), self.iter().map(|item| unsafe { item.to_go(g, elem) }))
    }

    unsafe fn from_go(raw: Self::Raw) -> Result<Vec<T>, Error> {
        let mut items = Vec::with_capacity(raw.len());
        // SAFETY: the elements of a live slice are live, and of a type that fits.
        let converted = raw.iter().map(|&item| unsafe { T::from_go(item) });
        for item in converted {
            items.push(item?);
        }
        Ok(items)
    }
}

macro_rules! maps {
    ($($map:ident),*) => {$(
        impl<K: sealed::Key, V: Convert> Convert for $map<K, V> {
            type Raw = Map;

            fn go_type() -> String {
                format!("map[{}]{}", K::go_type(), V::go_type())
            }

            fn fits(ty: &Type) -> bool {
                matches!(ty.shape(), Shape::Map { key, elem, .. } if K::fits(key) && V::fits(elem))
            }

            unsafe fn to_go(&self, g: &Goroutine, ty: &'static Type) -> Map {
                let &Shape::Map { key: key_type, elem, .. } = ty.shape() else {
                    unreachable!("the type fits")
                };
                let map = Map::new(g, ty, self.len());
                for (key, value) in self {
                    // SAFETY: the keys and elements of a type that fits fit too.
                    unsafe {
                        let key = key.to_go(g, key_type);
                        let value = value.to_go(g, elem);
                        let slot = map.assign(g, (&raw const key).cast());
                        slot.expect("nothing else has the map").cast::<V::Raw>().write(value);
                    }
                }
                map
            }

            unsafe fn from_go(raw: Map) -> Result<Self, Error> {
                // SAFETY: the map's type fits, so its keys and elements have the layouts of `K` and `V`.
                let entry = |(key, elem): (*const u8, *mut u8)| unsafe {
                    Ok((K::from_go(*key.cast())?, V::from_go(*elem.cast())?))
                };
                raw.entries().map(entry).collect()
            }
        }
    )*};
}

maps!(HashMap, BTreeMap);

impl<T: Convert> IntoValue for T {
    type Value = T;

    fn into_value(self) -> T {
        self
    }
}

impl IntoValue for &str {
    type Value = String;

    fn into_value(self) -> String {
        self.to_owned()
    }
}

impl<T: Convert + Clone> IntoValue for &[T] {
    type Value = Vec<T>;

    fn into_value(self) -> Vec<T> {
        self.to_vec()
    }
}

/// Implements [`List`] for a type, given the pattern that both takes it apart and builds it.
macro_rules! list {
    ($whole:tt: $($part:ident $index:literal)*) => {
        #[allow(non_snake_case, unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($part: Convert),*> List for $whole {
            const WORDS: usize = 0 $(+ <$part::Raw as Results>::WORDS)*;

            fn go_types() -> Vec<String> {
                vec![$($part::go_type()),*]
            }

            fn fits(types: &[&Type]) -> bool {
                matches!(types, [$($part),*] if true $(&& $part::fits($part))*)
            }

            unsafe fn store(&self, g: &Goroutine, types: &[&'static Type], slots: &[Pointer]) {
                let $whole = self;
                // SAFETY: each slot is a variable of the type that its part fits.
                unsafe { $(*slots[$index].0.cast() = $part.to_go(g, types[$index]);)* }
            }

            unsafe fn load(slots: &[Pointer]) -> Result<Self, Error> {
                // SAFETY: each slot is a variable of the type that its part fits.
                $(let $part = unsafe { $part::from_go(*slots[$index].0.cast()) }?;)*
                Ok($whole)
            }

            unsafe fn put(&self, g: &Goroutine, types: &[&'static Type], words: &mut Words) {
                let $whole = self;
                // SAFETY: each part fits its type, and `words` has room for all of them.
                unsafe { $(Results::put($part.to_go(g, types[$index]), g, words);)* }
            }

            unsafe fn take(g: &Goroutine, words: &mut Words) -> Result<Self, Error> {
                // SAFETY: the next words are those of each part's type, in order.
                $(let $part = unsafe { $part::from_go(bind::Argument::take(g, words)) }?;)*
                Ok($whole)
            }
        }
    };
}

macro_rules! tuple {
    ($($part:ident $index:literal)*) => {
        list!(($($part,)*): $($part $index)*);

        #[allow(non_snake_case, clippy::unused_unit)]
        impl<$($part: IntoValue),*> IntoList for ($($part,)*) {
            type List = ($($part::Value,)*);

            fn into_list(self) -> Self::List {
                let ($($part,)*) = self;
                ($($part.into_value(),)*)
            }
        }
    };
}

/// Expands a macro for each number of parameters or results.
macro_rules! for_each_arity {
    ($each:ident) => {
        $each!();
        $each!(A 0);
        $each!(A 0 B 1);
        $each!(A 0 B 1 C 2);
        $each!(A 0 B 1 C 2 D 3);
        $each!(A 0 B 1 C 2 D 3 E 4);
        $each!(A 0 B 1 C 2 D 3 E 4 F 5);
        $each!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
        $each!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
    };
}
pub(super) use for_each_arity;

list!(A: A 0);
for_each_arity!(tuple);
