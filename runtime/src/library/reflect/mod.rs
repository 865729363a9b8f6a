//! The natives of package `reflect`. Its gol half checks kinds first, and passes each value as a
//! type and an address.

pub mod calls;
mod deep_equal;
pub mod tag;

use std::borrow::Cow;

use crate::heap::Layout;
use crate::library::support::view::{Content, View};
use crate::library::support::{constant, is_declared};
use crate::map::Map;
use crate::natives;
use crate::panic::Panic;
use crate::program::Composite;
use crate::scheduler::Goroutine;
use crate::types::{Field, Kind, Shape, Type};
use crate::value::{Interface, Lent, Pointer, Seen, Slice, Str};

const KINDS: &str = "invalid bool int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 \
    uintptr float32 float64 complex64 complex128 array chan func interface map ptr slice string \
    struct unsafe.Pointer";

natives! {
    fn Kind_String(kind: usize) -> String {
        kind_name(kind)
    }

    fn rtype_String(ty: &'static Type) -> Str {
        constant(ty.name.as_bytes())
    }

    fn rtype_Name(ty: &'static Type) -> Str {
        ty.declared.as_ref().map_or(Str::EMPTY, |(_, name)| constant(name.as_bytes()))
    }

    fn rtype_PkgPath(ty: &'static Type) -> Str {
        ty.declared.as_ref().map_or(Str::EMPTY, |(package, _)| constant(package.as_bytes()))
    }

    fn rtype_Kind(ty: &'static Type) -> usize {
        ty.kind as usize
    }

    fn rtype_Size(ty: &'static Type) -> usize {
        ty.size
    }

    fn rtype_Comparable(ty: &'static Type) -> bool {
        ty.comparable
    }

    fn layoutOf(ty: &'static Type) -> &'static Layout {
        ty.layout
    }

    fn pointerTo(g: &Goroutine, ty: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Pointer(ty))
    }

    fn sliceOf(g: &Goroutine, ty: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Slice(ty))
    }

    fn mapOf(g: &Goroutine, key: &'static Type, elem: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Map(key, elem))
    }

    fn assignable(g: &Goroutine, from: &'static Type, to: &'static Type) -> bool {
        match (from.shape(), to.shape()) {
            _ if from == to => true,
            (Shape::Interface(has), Shape::Interface(needs)) => {
                needs.iter().all(|method| has.contains(method))
            }
            (_, Shape::Interface(_)) => from.itab(to, g.program()).is_ok(),
            _ => (from.declared.is_none() || to.declared.is_none()) && same_underlying(from, to),
        }
    }

    fn haveOneUnderlying(a: &'static Type, b: &'static Type) -> bool {
        same_underlying(a, b)
    }

    fn elemOf(ty: &'static Type) -> &'static Type {
        ty.elem()
    }

    fn keyOf(ty: &'static Type) -> Option<&'static Type> {
        if let Shape::Map { key, .. } = *ty.shape() { Some(key) } else { None }
    }

    /// An array's length, or how many fields a struct has.
    fn lengthOf(ty: &'static Type) -> usize {
        if let Shape::Array { len, .. } = *ty.shape() { len } else { ty.fields().len() }
    }

    /// A function's parameter and result types, and whether it is variadic.
    fn signatureOf(ty: &'static Type) -> (Slice<usize>, Slice<usize>, bool) {
        let Shape::Func { parameters, results, variadic } = ty.shape() else {
            unreachable!("{} is no function", ty.name)
        };
        let [parameters, results] = [parameters, results].map(|types| Slice {
            data: types.as_ptr().cast_mut().cast(),
            len: types.len(),
            cap: types.len(),
        });
        (parameters, results, *variadic)
    }

    fn fieldOf(ty: &'static Type, index: usize) -> (&'static Type, usize, bool, bool) {
        let field = &ty.fields()[index];
        (field.ty, field.offset, field.exported, field.embedded)
    }

    fn fieldText(ty: &'static Type, index: usize) -> (Str, Str) {
        let field = &ty.fields()[index];
        (constant(field.name.as_bytes()), constant(&field.tag))
    }

    fn StructTag_Lookup(g: &Goroutine, tag: Str, key: &[u8]) -> (Str, bool) {
        match tag::lookup(&tag, key) {
            Some(Cow::Borrowed(part)) => (tag.part(part), true),
            Some(Cow::Owned(value)) => (g.new_string(&value), true),
            None => (Str::EMPTY, false),
        }
    }

    /// The type in an interface that is not nil, and an address where its value will stay.
    fn unpack(g: &Goroutine, boxed: Interface) -> (Option<&'static Type>, Pointer) {
        let at = match boxed.value() {
            // SAFETY: an interface holds a value of its type.
            Some((ty, at)) if ty.direct => unsafe { g.allocate_copy(ty.layout, at) },
            _ => boxed.data as *mut u8,
        };
        (boxed.ty(), Pointer(at))
    }

    fn pack(g: &Goroutine, ty: &'static Type, at: Lent) -> Interface {
        // SAFETY: a `Value` points at a value of its type.
        unsafe { g.box_value(ty, at.0) }
    }

    /// A new variable of an interface type that the value implements.
    fn toInterface(g: &Goroutine, interface: &'static Type, boxed: Interface) -> Pointer {
        let tab = boxed.ty().and_then(|ty| ty.itab(interface, g.program()).ok());
        Pointer(g.new_slice(&[Interface { tab, ..boxed }]).data.cast())
    }

    fn allocate(g: &Goroutine, ty: &'static Type) -> Pointer {
        Pointer(g.allocate(ty.layout))
    }

    fn copyOf(g: &Goroutine, ty: &'static Type, at: Lent) -> Pointer {
        // SAFETY: a `Value` points at a value of its type.
        Pointer(unsafe { g.allocate_copy(ty.layout, at.0) })
    }

    fn copyOfElem(g: &Goroutine, ty: &'static Type, m: Map, key: Seen) -> Result<Pointer, Panic> {
        // SAFETY: the key has the map's key type, and what it finds has the element type.
        let copy = unsafe { m.get(key.0)?.map(|elem| g.allocate_copy(ty.elem().layout, elem)) };
        Ok(Pointer(copy.unwrap_or_default()))
    }

    fn loadInteger(ty: &'static Type, at: Seen) -> u64 {
        // SAFETY: a `Value` points at a value of its type.
        match unsafe { View::new(ty, at.0) }.content() {
            Content::Int(number) => number as u64,
            Content::Uint(number) => number,
            _ => unreachable!("{} is no integer", ty.name),
        }
    }

    fn isZero(ty: &'static Type, at: Seen) -> bool {
        // SAFETY: a `Value` points at a value of its type.
        unsafe { View::new(ty, at.0) }.is_zero()
    }

    fn DeepEqual(x: Interface, y: Interface) -> Result<bool, Panic> {
        match (View::of(&x), View::of(&y)) {
            (Some(x), Some(y)) => deep_equal::deep_equal(x, y),
            (x, y) => Ok(x.is_none() && y.is_none()),
        }
    }
}

pub(super) fn kind_name(kind: usize) -> String {
    KINDS.split(' ').nth(kind).map_or_else(|| format!("kind{kind}"), str::to_owned)
}

/// Descriptors do not say enough to tell for channels, which count as different.
fn same_underlying(a: &Type, b: &Type) -> bool {
    let same_field = |a: &Field, b: &Field| {
        (&a.name, a.ty, &a.tag, a.embedded) == (&b.name, b.ty, &b.tag, b.embedded)
    };
    a.kind == b.kind
        && match (a.shape(), b.shape()) {
            (Shape::Array { elem, len }, Shape::Array { elem: other, len: other_len }) => {
                elem == other && len == other_len
            }
            (Shape::Elem(elem), Shape::Elem(other)) => a.kind != Kind::Chan && elem == other,
            (Shape::Map { key, elem, .. }, Shape::Map { key: other_key, elem: other, .. }) => {
                key == other_key && elem == other
            }
            (Shape::Func { variadic, .. }, Shape::Func { variadic: other, .. }) => {
                variadic == other && a.signature() == b.signature()
            }
            (Shape::Struct(a), Shape::Struct(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_field(a, b))
            }
            _ => false,
        }
}

/// Laid out as `Value` in the gol source.
#[repr(C)]
struct Value {
    ty: Option<&'static Type>,
    at: *const u8,
    flag: u8,
}

/// The one bit of a `Value`'s flag that does not mark it as unexported.
const VARIABLE: u8 = 1;

pub(super) struct Held<'a> {
    pub view: View<'a>,
    /// Whether no unexported field led to it, so that its methods may be called.
    pub is_exported: bool,
}

/// What a `reflect.Value` holds, unless it is the zero one.
pub(super) fn held(value: View) -> Option<Held> {
    assert!(is_value(value.ty));
    // SAFETY: it is a `reflect.Value`, which points at a value of its type.
    unsafe {
        let Value { ty, at, flag } = value.address().cast::<Value>().read();
        Some(Held { view: View::new(ty?, at), is_exported: flag & !VARIABLE == 0 })
    }
}

pub(super) fn is_value(ty: &Type) -> bool {
    is_declared(ty, "reflect", "Value")
}
