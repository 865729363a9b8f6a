//! Type descriptors and itabs. They live outside the heap, as long as their program, and are
//! interned: two types are identical exactly when their descriptors have one address.

use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use serde::{Deserialize, Serialize};

use crate::Program;
use crate::heap::Layout;
use crate::operations::compare::Plan;
use crate::program::Method;

#[repr(C)]
pub struct Type {
    /// The itabs built so far, newest first. Written by [`Program::build_itab`], under its lock.
    pub itabs: AtomicPtr<Itab>,
    /// Points at this descriptor, which makes it its own [`Tab`] for `any`.
    pub this: AtomicPtr<Type>,
    /// The compiler's number for the type.
    pub id: u32,
    pub kind: Kind,
    /// Whether an interface holds the value in its data word, zero-extended, and not boxed.
    pub direct: bool,
    pub comparable: bool,
    /// Whether two values are equal exactly when their bytes are: no floats, strings,
    /// interfaces, blank fields or padding.
    pub plain: bool,
    /// Whether the method set may be non-empty. If not, no itab is worth asking for.
    pub has_methods: bool,
    pub align: u8,
    pub size: usize,
    pub layout: &'static Layout,
    /// As `%T` prints it.
    pub name: String,
    /// The import path and bare name of a defined or predeclared type.
    pub declared: Option<(String, String)>,
    /// Set after the descriptor exists, since types can be recursive.
    pub shape: OnceLock<Shape>,
    /// Starts empty. The runtime fills it when it first compares or hashes a value.
    pub plan: OnceLock<Plan>,
    pub reflected: Reflected,
}

/// What `reflect` has asked the compiler about a type, and would otherwise ask for each value.
#[derive(Default)]
pub struct Reflected {
    pub pointer: OnceLock<&'static Type>,
    pub methods: OnceLock<Box<Methods>>,
}

/// A type's methods at one [revision](Program::revision).
pub struct Methods {
    pub revision: u32,
    pub list: Box<[Method]>,
    pub later: OnceLock<Box<Methods>>,
}

/// Numbered as `reflect.Kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(u8)]
pub enum Kind {
    Bool = 1,
    Int,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Uintptr,
    Float32,
    Float64,
    Complex64,
    Complex128,
    Array,
    Chan,
    Func,
    Interface,
    Map,
    Pointer,
    Slice,
    String,
    Struct,
    UnsafePointer,
}

pub enum Shape {
    /// A basic type.
    Opaque,
    Array {
        elem: &'static Type,
        len: usize,
    },
    /// A pointer or slice.
    Elem(&'static Type),
    Chan {
        elem: &'static Type,
        direction: Direction,
    },
    Map {
        key: &'static Type,
        elem: &'static Type,
        bucket: &'static Bucket,
    },
    Func {
        parameters: Vec<&'static Type>,
        results: Vec<&'static Type>,
        variadic: bool,
    },
    Struct(Vec<Field>),
    /// Method names, in itab order.
    Interface(Vec<String>),
}

/// What a channel's type allows. Numbered as `reflect.ChanDir`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Receive = 1,
    Send,
    Both,
}

/// A map entry laid out as `struct { key; elem }`.
pub struct Bucket {
    pub layout: &'static Layout,
    pub elem_offset: usize,
    /// Whether its last word is one more field, by which a seeded run orders keys that hash by address.
    pub stamped: bool,
}

pub struct Field {
    pub name: String,
    pub ty: &'static Type,
    pub offset: usize,
    pub exported: bool,
    /// The import path of the package that wrote an unexported name.
    pub package: Option<String>,
    pub embedded: bool,
    pub tag: Vec<u8>,
}

/// How a type implements an interface. The methods' code addresses follow it in memory.
/// The first two words are in Go's order, since libraries read them.
#[repr(C)]
pub struct Itab {
    pub interface: &'static Type,
    pub ty: &'static Type,
    pub next: *mut Itab,
    /// If the type does not implement the interface, one more than the first missing method's index.
    pub missing: usize,
}

impl Type {
    pub fn shape(&self) -> &Shape {
        self.shape.get().expect("a descriptor is complete before code can reach it")
    }

    /// The element type of an array, channel, map, pointer or slice.
    pub fn elem(&self) -> &'static Type {
        match *self.shape() {
            Shape::Array { elem, .. }
            | Shape::Elem(elem)
            | Shape::Chan { elem, .. }
            | Shape::Map { elem, .. } => elem,
            _ => unreachable!("{} has no element type", self.name),
        }
    }

    pub fn fields(&self) -> &[Field] {
        match self.shape() {
            Shape::Struct(fields) => fields,
            _ => &[],
        }
    }

    /// A function's parameters and results.
    pub fn signature(&self) -> Option<(&[&'static Type], &[&'static Type])> {
        let Shape::Func { parameters, results, .. } = self.shape() else { return None };
        Some((parameters, results))
    }

    /// The first word of a value of type `interface` that holds this type, or the name of a method
    /// that this type lacks.
    pub fn itab(
        &'static self,
        interface: &'static Type,
        program: &dyn Program,
    ) -> Result<Tab, &'static str> {
        let Shape::Interface(methods) = interface.shape() else {
            unreachable!("{} is no interface", interface.name)
        };
        if methods.is_empty() {
            return Ok(Tab::of(self));
        }
        if !self.has_methods {
            return Err(&methods[0]);
        }

        // SAFETY: the list holds only complete itabs (Acquire pairs with `build_itab`'s Release),
        // and they live as long as the type.
        let itab_at = |address: *mut Itab| unsafe { address.as_ref() };
        let newest = itab_at(self.itabs.load(Ordering::Acquire));
        let mut built = std::iter::successors(newest, |itab| itab_at(itab.next));
        let itab = built
            .find(|itab| itab.interface == interface)
            .unwrap_or_else(|| program.build_itab(interface, self));

        match itab.missing {
            0 => Ok(Tab(NonNull::from(itab).cast())),
            missing => Err(&methods[missing - 1]),
        }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// The first word of a non-nil interface value: an [`Itab`], or for `any` the [`Type`] itself.
/// Either has the dynamic type in its second word.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Tab(NonNull<u8>);

const _: () = assert!(offset_of!(Type, this) == Tab::TYPE_OFFSET);

// SAFETY: it stands for a shared reference, through which only a word that never changes is read.
unsafe impl Send for Tab {}
// SAFETY: likewise.
unsafe impl Sync for Tab {}

impl Tab {
    pub const TYPE_OFFSET: usize = offset_of!(Itab, ty);

    pub fn of(ty: &'static Type) -> Tab {
        Tab(NonNull::from(ty).cast())
    }

    pub fn ty(self) -> &'static Type {
        // SAFETY: both kinds hold a descriptor's address there, which is never written again.
        unsafe { self.0.add(Tab::TYPE_OFFSET).cast().read() }
    }
}
