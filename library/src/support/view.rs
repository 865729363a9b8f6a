//! Reads a Go value of any type, by its descriptor.

use std::marker::PhantomData;

use gol_runtime::map::Map;
use gol_runtime::operations::slices::copy_bytes;
use gol_runtime::race;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Field, Kind, Shape, Tab, Type};
use gol_runtime::value::{Interface, Slice, Str};

/// A value in memory. Like the values of [`gol_runtime::value`], it is good until the native returns.
#[derive(Clone, Copy, PartialEq)]
pub struct View<'a> {
    pub ty: &'static Type,
    at: *const u8,
    life: PhantomData<&'a u8>,
}

/// What a value holds. `None` is nil.
pub enum Content<'a> {
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Complex(f64, f64),
    String(&'a [u8]),
    /// An array or a slice.
    List(Option<List<'a>>),
    Map(Map),
    Struct,
    Interface(Option<View<'a>>),
    Pointer(Option<View<'a>>),
    /// A channel, a function or an `unsafe.Pointer`.
    Handle,
}

impl<'a> View<'a> {
    /// # Safety
    /// `at` points at a value of type `ty` for all of `'a`.
    pub unsafe fn new(ty: &'static Type, at: *const u8) -> View<'a> {
        View { ty, at, life: PhantomData }
    }

    /// The value that an interface holds.
    #[inline]
    pub fn of(interface: &'a Interface) -> Option<View<'a>> {
        interface.value().map(|(ty, at)| View { ty, at, life: PhantomData })
    }

    pub fn address(self) -> *const u8 {
        self.at
    }

    #[inline(always)]
    pub fn content(self) -> Content<'a> {
        let at = self.at;
        if !matches!(self.ty.kind, Kind::Array | Kind::Struct) {
            race::read(at, self.ty.size);
        }
        // SAFETY: each arm reads the layout of the kind that it matches.
        unsafe {
            match self.ty.kind {
                Kind::Bool => Content::Bool(*at != 0),
                Kind::Int8 => Content::Int((*at.cast::<i8>()).into()),
                Kind::Int16 => Content::Int((*at.cast::<i16>()).into()),
                Kind::Int32 => Content::Int((*at.cast::<i32>()).into()),
                Kind::Int | Kind::Int64 => Content::Int(*at.cast()),
                Kind::Uint8 => Content::Uint((*at).into()),
                Kind::Uint16 => Content::Uint((*at.cast::<u16>()).into()),
                Kind::Uint32 => Content::Uint((*at.cast::<u32>()).into()),
                Kind::Uint | Kind::Uint64 | Kind::Uintptr => Content::Uint(*at.cast()),
                Kind::Float32 => Content::Float((*at.cast::<f32>()).into()),
                Kind::Float64 => Content::Float(*at.cast()),
                Kind::Complex64 => {
                    let [real, imaginary] = *at.cast::<[f32; 2]>();
                    Content::Complex(real.into(), imaginary.into())
                }
                Kind::Complex128 => Content::Complex(*at.cast(), *at.cast::<f64>().add(1)),
                Kind::String => Content::String(&*at.cast::<Str>()),
                Kind::Array | Kind::Slice => {
                    let (data, len) = match *self.ty.shape() {
                        Shape::Array { len, .. } => (at, len),
                        _ => (*at.cast(), (*at.cast::<Slice<u8>>()).len()),
                    };
                    let present = self.ty.kind == Kind::Array || !data.is_null();
                    Content::List(
                        present.then(|| List { first: View::new(self.ty.elem(), data), len }),
                    )
                }
                Kind::Map => {
                    let map: Map = *at.cast();
                    map.watch_read();
                    Content::Map(map)
                }
                Kind::Struct => Content::Struct,
                Kind::Interface => Content::Interface(View::of(&*at.cast())),
                Kind::Pointer => {
                    let target = *at.cast::<*const u8>();
                    Content::Pointer((!target.is_null()).then(|| View::new(self.ty.elem(), target)))
                }
                Kind::Chan | Kind::Func | Kind::UnsafePointer => Content::Handle,
            }
        }
    }

    /// Where a channel, function, map, pointer or slice points.
    pub fn pointer(self) -> Option<usize> {
        use Kind::*;
        let is_reference =
            matches!(self.ty.kind, Chan | Func | Map | Pointer | Slice | UnsafePointer);
        // SAFETY: each of these kinds begins with its pointer.
        is_reference.then(|| unsafe { *self.at.cast() })
    }

    /// Whether it equals its type's zero value. Blank fields do not count.
    pub fn is_zero(self) -> bool {
        match self.content() {
            // An array of nothings may be too long to go through.
            _ if self.ty.size == 0 => true,
            Content::Bool(truth) => !truth,
            Content::Int(number) => number == 0,
            Content::Uint(number) => number == 0,
            Content::Float(number) => number == 0.0,
            Content::Complex(real, imaginary) => real == 0.0 && imaginary == 0.0,
            Content::String(text) => text.is_empty(),
            Content::List(Some(mut list)) if self.ty.kind == Kind::Array => list.all(View::is_zero),
            Content::Struct => std::iter::zip(self.ty.fields(), self.fields())
                .all(|(field, view)| field.name == "_" || view.is_zero()),
            Content::Interface(content) => content.is_none(),
            _ => self.pointer() == Some(0),
        }
    }

    /// An element of an array, or of a slice as it is at present.
    #[inline]
    pub fn element(self, index: usize) -> Option<View<'a>> {
        let Content::List(Some(List { first, len })) = self.content() else { return None };
        (index < len).then(|| View { at: first.at.wrapping_add(index * first.ty.size), ..first })
    }

    /// A struct's field, by number.
    #[inline]
    pub fn field(self, index: usize) -> Option<(&'static Field, View<'a>)> {
        let field = self.ty.fields().get(index)?;
        Some((field, View { ty: field.ty, at: self.at.wrapping_add(field.offset), ..self }))
    }

    /// A struct's fields in order. Other values have none.
    pub fn fields(self) -> impl Iterator<Item = View<'a>> {
        (0..).map_while(move |index| Some(self.field(index)?.1))
    }

    /// A map's keys and elements, in no order. Other values have none.
    pub fn entries(self) -> Vec<(View<'a>, View<'a>)> {
        let (Content::Map(map), &Shape::Map { key, elem, .. }) = (self.content(), self.ty.shape())
        else {
            return Vec::new();
        };
        let view = |ty, at| View { ty, at, ..self };
        let entry =
            |(key_at, elem_at): (_, *mut u8)| (view(key, key_at), view(elem, elem_at.cast_const()));
        map.entries().map(entry).collect()
    }

    /// A copy in the heap.
    pub fn copy(self, g: &Goroutine) -> View<'static> {
        // SAFETY: the layout is the value's, and the copy lasts while anything refers to it.
        unsafe { View::new(self.ty, g.allocate_copy(self.ty.layout, self.at)) }
    }

    /// For the value in an interface whose parts a job will visit. One that lies in the data word is
    /// copied, since the program may meanwhile put a value of another type there.
    #[inline]
    pub fn detached(self, g: &Goroutine) -> View<'a> {
        let has_parts = matches!(self.ty.kind, Kind::Array | Kind::Struct);
        if self.ty.direct && has_parts { self.copy(g) } else { self }
    }

    /// Copies of the keys and of the elements among `entries`, which are this map's. They stay as they
    /// are whatever the program does to the map.
    pub fn snapshot(self, g: &Goroutine, entries: &[(View, View)]) -> [List<'static>; 2] {
        let Shape::Map { key, elem, .. } = *self.ty.shape() else {
            unreachable!("{} is no map", self.ty.name)
        };
        [
            List::of_copies(g, key, entries.iter().map(|entry| entry.0)),
            List::of_copies(g, elem, entries.iter().map(|entry| entry.1)),
        ]
    }

    /// The value behind `tab`, for a method call. A large one is shared, not copied.
    pub fn behind(self, tab: Tab) -> Interface {
        assert!(tab.ty() == self.ty);

        let mut data = self.at as usize;
        if self.ty.direct {
            data = 0;
            // SAFETY: a direct type fits the data word.
            unsafe { self.at.copy_to_nonoverlapping((&raw mut data).cast(), self.ty.size) };
        }
        // SAFETY: `data` is the value or its address, as its type asks, and the tab is for that type.
        unsafe { Interface::from_raw(tab, data) }
    }
}

/// The elements of an array or a slice. Iterating consumes them.
#[derive(Clone, Copy)]
pub struct List<'a> {
    first: View<'a>,
    len: usize,
}

impl<'a> List<'a> {
    fn of_copies<'b>(
        g: &Goroutine,
        ty: &'static Type,
        values: impl ExactSizeIterator<Item = View<'b>>,
    ) -> List<'a> {
        let len = values.len();
        let array = g.allocate_array(ty.layout, len);
        for (index, value) in values.enumerate() {
            assert!(value.ty == ty && index < len);
            // SAFETY: the new array has this element, of the value's type.
            unsafe { copy_bytes(value.at, array.add(index * ty.size), ty.size) };
        }
        List { first: View { ty, at: array, life: PhantomData }, len }
    }

    /// The elements, if they are bytes.
    pub fn bytes(self) -> Option<&'a [u8]> {
        (self.first.ty.kind == Kind::Uint8).then(|| {
            race::read(self.first.at, self.len);
            // SAFETY: there are `len` elements of one byte, and a list is not nil.
            unsafe { std::slice::from_raw_parts(self.first.at, self.len) }
        })
    }
}

impl<'a> Iterator for List<'a> {
    type Item = View<'a>;

    #[inline]
    fn next(&mut self) -> Option<View<'a>> {
        self.len = self.len.checked_sub(1)?;
        let element = self.first;
        self.first.at = element.at.wrapping_add(element.ty.size);
        Some(element)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for List<'_> {}
