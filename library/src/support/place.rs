//! Writes a Go value of any type, by its descriptor.

use crate::support::view::View;
use gol_runtime::map::Map;
use gol_runtime::panic::Panic;
use gol_runtime::race;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Shape, Tab, Type};
use gol_runtime::value::{Interface, Slice, Str};

/// A variable in the heap. It is good until the native returns, or while a job holds it.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub ty: &'static Type,
    /// Points at a variable of type `ty`.
    at: *mut u8,
}

impl Place {
    pub fn new(g: &Goroutine, ty: &'static Type) -> Place {
        Place { ty, at: g.allocate(ty.layout) }
    }

    /// What an interface points at, if it holds a pointer that is not nil.
    pub fn behind(value: Interface) -> Option<Place> {
        let pointer = value.ty().filter(|ty| ty.kind == Kind::Pointer && value.data() != 0)?;
        Some(Place { ty: pointer.elem(), at: value.data() as *mut u8 })
    }

    /// A new variable with the same value.
    pub fn copy(self, g: &Goroutine) -> Place {
        Place { ty: self.ty, at: self.view().copy(g).address().cast_mut() }
    }

    pub fn address(self) -> *mut u8 {
        self.at
    }

    pub fn view<'a>(self) -> View<'a> {
        // SAFETY: `at` points at a variable of type `ty`, which is the invariant of a `Place`.
        unsafe { View::new(self.ty, self.at) }
    }

    /// The variable as a `T`, which must be how values of this kind are laid out.
    #[inline]
    fn as_kind<T>(self, kind: Kind) -> *mut T {
        assert!(self.ty.kind == kind && self.ty.size == size_of::<T>());
        self.at.cast()
    }

    #[inline]
    fn get<T>(self, kind: Kind) -> T {
        // SAFETY: the kind was checked, and each caller pairs it with its layout.
        unsafe { self.as_kind::<T>(kind).read() }
    }

    #[inline]
    fn set<T>(self, kind: Kind, value: T) {
        race::write(self.at, self.ty.size);
        // SAFETY: the kind was checked, and each caller pairs it with its layout.
        unsafe { self.as_kind::<T>(kind).write(value) }
    }

    pub fn clear(self) {
        race::write(self.at, self.ty.size);
        // SAFETY: every type's zero value is zero bytes.
        unsafe { self.at.write_bytes(0, self.ty.size) }
    }

    /// Sets a boolean or a number to the low bytes of `bits`.
    #[inline]
    pub fn set_bits(self, bits: u64) {
        // A kind beyond the numbers fails the check in `set`.
        match (self.ty.kind.min(Kind::Float64), self.ty.size) {
            (kind, 1) => self.set(kind, bits as u8),
            (kind, 2) => self.set(kind, bits as u16),
            (kind, 4) => self.set(kind, bits as u32),
            (kind, _) => self.set(kind, bits),
        }
    }

    pub fn set_float(self, number: f64) {
        let bits =
            if self.ty.size == 4 { (number as f32).to_bits().into() } else { number.to_bits() };
        self.set_bits(bits);
    }

    pub fn set_complex(self, parts: [f64; 2]) {
        match self.ty.kind {
            Kind::Complex64 => self.set(Kind::Complex64, parts.map(|part| part as f32)),
            _ => self.set(Kind::Complex128, parts),
        }
    }

    pub fn set_string(self, text: Str) {
        self.set(Kind::String, text);
    }

    pub fn set_bytes(self, bytes: Slice<u8>) {
        assert_eq!(self.ty.elem().kind, Kind::Uint8);
        self.set(Kind::Slice, bytes);
    }

    pub fn is_any(self) -> bool {
        self.ty.kind == Kind::Interface
            && matches!(self.ty.shape(), Shape::Interface(methods) if methods.is_empty())
    }

    pub fn interface(self) -> Interface {
        self.get(Kind::Interface)
    }

    /// Makes an `any` hold a zero value of type `ty`, and returns that value's place.
    #[inline]
    pub fn hold(self, g: &Goroutine, ty: &'static Type) -> Place {
        let word = Place { ty, at: self.at.wrapping_add(size_of::<usize>()) };
        let held = if ty.direct { word } else { Place::new(g, ty) };
        let data = if ty.direct { 0 } else { held.at as usize };
        // SAFETY: `data` is the zero value of a direct type, or the address of a new one of any other.
        self.set(Kind::Interface, unsafe { Interface::from_raw(Tab::of(ty), data) });
        held
    }

    /// What a pointer points at, which is new if it was nil.
    pub fn target(self, g: &Goroutine) -> Place {
        let ty = self.ty.elem();
        let mut at = self.get::<*mut u8>(Kind::Pointer);
        if at.is_null() {
            at = g.allocate(ty.layout);
            self.set(Kind::Pointer, at);
        }
        Place { ty, at }
    }

    /// Makes a map if this one is nil.
    pub fn make_map(self, g: &Goroutine, hint: usize) {
        if self.get::<Map>(Kind::Map).is_nil() {
            self.set(Kind::Map, Map::new(g, self.ty, hint));
        }
    }

    /// `self[key] = elem`.
    #[inline]
    pub fn insert(self, g: &Goroutine, key: Place, elem: Place) -> Result<(), Panic> {
        let Shape::Map { key: key_type, elem: elem_type, .. } = *self.ty.shape() else {
            unreachable!("{} is no map", self.ty.name)
        };
        let fits = key_type == key.ty && elem_type == elem.ty;
        assert!(fits);
        // SAFETY: the variables have the map's types.
        unsafe {
            let slot = self.get::<Map>(Kind::Map).assign(g, key.at)?;
            slot.copy_from_nonoverlapping(elem.at, elem.ty.size);
        }
        Ok(())
    }

    #[inline]
    pub fn field(self, index: usize) -> Place {
        let field = &self.ty.fields()[index];
        Place { ty: field.ty, at: self.at.wrapping_add(field.offset) }
    }

    /// An element of an array, if it has so many; or of a slice, which grows to include it. A slice
    /// that must move gets room for `expected` elements.
    #[inline]
    pub fn element(self, g: &Goroutine, index: usize, expected: usize) -> Option<Place> {
        let (elem, first) = match *self.ty.shape() {
            Shape::Array { len, .. } if index >= len => return None,
            Shape::Array { elem, .. } => (elem, self.at),
            _ => (self.ty.elem(), self.lengthen(g, index + 1, expected)),
        };
        Some(Place { ty: elem, at: first.wrapping_add(index * elem.size) })
    }

    /// Gives a slice at least `len` elements, and returns the address of the first.
    #[inline]
    fn lengthen(self, g: &Goroutine, len: usize, expected: usize) -> *mut u8 {
        let slice: Slice<u8> = self.get(Kind::Slice);
        let mut data = slice.data();
        let mut cap = slice.cap();
        if len > cap {
            let elem = self.ty.elem();
            cap = expected.max(len);
            data = g.allocate_array(elem.layout, cap);
            // SAFETY: the new array is longer than the old one's capacity.
            unsafe { data.copy_from_nonoverlapping(slice.data(), slice.len() * elem.size) };
        }
        // SAFETY: the array has `cap` elements. The header is only stored, as a slice of those.
        self.set(Kind::Slice, unsafe { Slice::from_raw(data, len.max(slice.len()), cap) });
        data
    }

    /// Drops a slice's elements from `len` on, or zeroes an array's.
    pub fn truncate(self, len: usize) {
        if self.ty.kind == Kind::Array {
            let kept = (len * self.ty.elem().size).min(self.ty.size);
            // SAFETY: the bytes lie in the array, and every type's zero value is zero bytes.
            return unsafe { self.at.add(kept).write_bytes(0, self.ty.size - kept) };
        }
        let slice: Slice<u8> = if len == 0 { Slice::EMPTY } else { self.get(Kind::Slice) };
        self.set(Kind::Slice, slice.truncated(len));
    }
}
