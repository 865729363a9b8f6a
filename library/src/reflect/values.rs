//! The natives by which a `reflect.Value` gets, copies and reads its bytes.

use std::mem::offset_of;

use super::deep_equal;
use crate::support::is_declared;
use crate::support::view::View;
use gol_runtime::abi::ZERO_BASE;
use gol_runtime::natives;
use gol_runtime::panic::Panic;
use gol_runtime::race;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::types::{Field, Type};
use gol_runtime::value::{Borrowed, BorrowedMut, Interface, Pointer};

#[repr(C)]
struct Value {
    ty: Option<&'static Type>,
    word: *const u8,
    flag: u8,
}

gol_runtime::twins! {
    Value is "reflect.Value" { ty, word, flag }
}

// `descriptor.gol` relies on these.
const _: () = {
    assert!(offset_of!(Type, kind) == 20 && offset_of!(Type, direct) == 21);
    assert!(offset_of!(Type, comparable) == 22 && offset_of!(Type, size) == 32);
    assert!(offset_of!(Type, parts) == 48 && ZERO_BASE == 0x10000);
    assert!(offset_of!(Field, exported) == 16 && size_of::<Field>() == 96);
};

// Bits of a `Value`'s flag.
const INLINE: u8 = 1 << 1;
const HIDDEN: u8 = 1 << 2 | 1 << 3;

/// What the zero values of all but the largest types share.
static ZEROS: [u64; 128] = [0; 128];

natives! {
    /// A new variable of an interface type that the value implements.
    [bounded]
    fn toInterface(g: &Goroutine, interface: &'static Type, boxed: Interface) -> Pointer {
        let tab = boxed.ty().and_then(|ty| ty.itab(interface, g.program()).ok());
        let converted = tab.map_or(Interface::NIL, |tab| boxed.with_tab(tab));
        Pointer(g.new_slice(&[converted]).data().cast())
    }

    [bounded]
    fn allocate(g: &Goroutine, ty: &'static Type) -> Pointer {
        Pointer(g.allocate(ty.layout))
    }

    [bounded]
    fn zeroOf(g: &Goroutine, ty: &'static Type) -> Pointer {
        if ty.size > size_of_val(&ZEROS) {
            return Pointer(g.allocate(ty.layout));
        }
        Pointer(ZEROS.as_ptr().cast_mut().cast())
    }

    /// The word and flag of a `Value` that holds a copy.
    [bounded]
    fn hold(g: &Goroutine, ty: &'static Type, at: BorrowedMut) -> (Pointer, u8) {
        race::read(at.0, ty.size);
        if ty.direct {
            // SAFETY: `copyOf` passes the address of a value of this type.
            return (Pointer(unsafe { g.box_value(ty, at.0) }.data() as *mut u8), INLINE);
        }
        // SAFETY: `copyOf` passes the address of a value of this type.
        (Pointer(unsafe { g.allocate_copy(ty.layout, at.0) }), 0)
    }

    [long(ty.size)]
    fn isZero(ty: &'static Type, at: Borrowed) -> bool {
        // SAFETY: a `Value` points at a value of its type.
        unsafe { View::new(ty, at.0) }.is_zero()
    }

    [paced]
    fn DeepEqual(g: &mut Running, x: Interface, y: Interface) -> Result<bool, Panic> {
        match (View::of(&x), View::of(&y)) {
            (Some(x), Some(y)) => deep_equal::deep_equal(g, x, y),
            (x, y) => Ok(x.is_none() && y.is_none()),
        }
    }
}

pub(crate) struct Held<'a> {
    pub view: View<'a>,
    /// Whether no unexported field led to it, so that its methods may be called.
    pub is_exported: bool,
}

/// What a `reflect.Value` holds, unless it is the zero one.
pub(crate) fn held(value: View) -> Option<Held> {
    assert!(is_value(value.ty));
    // SAFETY: the assertion has shown a `reflect.Value`, whose word is or points at a value of its
    // type.
    unsafe {
        let value = &*value.address().cast::<Value>();
        let at = if value.flag & INLINE != 0 { (&raw const value.word).cast() } else { value.word };
        Some(Held { view: View::new(value.ty?, at), is_exported: value.flag & HIDDEN == 0 })
    }
}

pub(crate) fn is_value(ty: &Type) -> bool {
    is_declared(ty, "reflect", "Value")
}
