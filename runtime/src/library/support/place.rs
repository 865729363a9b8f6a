//! Writes a Go value of any type, by its descriptor.

use crate::library::support::view::View;
use crate::map::Map;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::{Kind, Shape, Tab, Type};
use crate::value::{Interface, Slice, Str};

/// A variable in the heap. It is good until the native returns.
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
        let pointer = value.ty().filter(|ty| ty.kind == Kind::Pointer && value.data != 0)?;
        Some(Place { ty: pointer.elem(), at: value.data as *mut u8 })
    }

    pub fn address(self) -> *mut u8 {
        self.at
    }

    pub fn view<'a>(self) -> View<'a> {
        // SAFETY: the variable has this type.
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
        // SAFETY: the kind was checked, and each caller pairs it with its layout.
        unsafe { self.as_kind::<T>(kind).write(value) }
    }

    pub fn clear(self) {
        // SAFETY: every type's zero value is zero bytes.
        unsafe { self.at.write_bytes(0, self.ty.size) }
    }

    /// Sets a boolean or a number to the low bytes of `bits`.
    #[inline]
    pub fn set_bits(self, bits: u64) {
        match (self.ty.kind.min(Kind::Float64), self.ty.size) {
            (kind, 1) => self.set(kind, bits as u8),
            (kind, 2) => self.set(kind, bits as u16),
            (kind, 4) => self.set(kind, bits as u32),
            (kind, _) => self.set(kind, bits),
        }
    }

    pub fn set_float(self, number: f64) {
        self.set_bits(if self.ty.size == 4 {
            (number as f32).to_bits().into()
        } else {
            number.to_bits()
        });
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
        self.set(Kind::Interface, Interface { tab: Some(Tab::of(ty)), data });
        held
    }

    /// What a pointer points at, which is new if it was nil.
    pub fn target(self, g: &Goroutine) -> Place {
        let (ty, mut at) = (self.ty.elem(), self.get::<*mut u8>(Kind::Pointer));
        if at.is_null() {
            at = g.allocate(ty.layout);
            self.set(Kind::Pointer, at);
        }
        Place { ty, at }
    }

    /// Variables for an entry of a map, which is new if it was nil.
    pub fn map_entry(self, g: &Goroutine, hint: usize) -> MapEntry {
        let Shape::Map { key, elem, .. } = *self.ty.shape() else {
            unreachable!("{} is no map", self.ty.name)
        };
        if self.get::<Map>(Kind::Map).is_nil() {
            self.set(Kind::Map, Map::new(g, self.ty, hint));
        }
        MapEntry { map: self.get(Kind::Map), key: Place::new(g, key), elem: Place::new(g, elem) }
    }

    #[inline]
    pub fn field(self, index: usize) -> Place {
        let field = &self.ty.fields()[index];
        Place { ty: field.ty, at: self.at.wrapping_add(field.offset) }
    }

    /// The elements of an array, or of a slice once it has `count` of them.
    pub fn elements(self, g: &Goroutine, count: usize) -> Elements {
        let elem = self.ty.elem();
        if let Shape::Array { len, .. } = *self.ty.shape() {
            return Elements { next: Place { ty: elem, at: self.at }, left: len };
        }
        let mut slice: Slice<u8> = if count == 0 { Slice::EMPTY } else { self.get(Kind::Slice) };
        if count > slice.cap {
            let data = g.allocate_array(elem.layout, count);
            // SAFETY: the new array is the larger.
            unsafe { data.copy_from_nonoverlapping(slice.data, slice.cap * elem.size) };
            slice = Slice { data, len: count, cap: count };
        }
        self.set(Kind::Slice, Slice { len: count, ..slice });
        Elements { next: Place { ty: elem, at: slice.data }, left: count }
    }
}

pub struct Elements {
    next: Place,
    left: usize,
}

impl Iterator for Elements {
    type Item = Place;

    #[inline]
    fn next(&mut self) -> Option<Place> {
        self.left = self.left.checked_sub(1)?;
        let place = self.next;
        self.next.at = place.at.wrapping_add(place.ty.size);
        Some(place)
    }
}

/// A map, and variables of its key and element types.
#[derive(Clone, Copy)]
pub struct MapEntry {
    map: Map,
    pub key: Place,
    pub elem: Place,
}

impl MapEntry {
    pub fn store(&self, g: &Goroutine) -> Result<(), Panic> {
        // SAFETY: the variables have the map's types.
        unsafe {
            self.map
                .assign(g, self.key.at)?
                .copy_from_nonoverlapping(self.elem.at, self.elem.ty.size)
        };
        Ok(())
    }
}
