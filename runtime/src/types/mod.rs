//! Type descriptors and itabs. They live outside the heap, as long as their program, and are
//! interned: two types are identical exactly when their descriptors have one address.

mod itab;

use std::any::Any;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

pub use itab::{Itab, Itabs, Tab};
use serde::{Deserialize, Serialize};

use crate::Program;
use crate::heap::Layout;
use crate::operations::compare::Plan;
use crate::program::Method;

#[repr(C)]
pub struct Type {
    pub itabs: Itabs,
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
    pub parts: Parts,
    /// As `%T` prints it.
    pub name: String,
    /// The import path and bare name of a defined or predeclared type.
    pub declared: Option<(String, String)>,
    /// [Set](Type::complete) after the descriptor exists, since types can be recursive.
    pub shape: OnceLock<Shape>,
    /// Starts empty. The runtime fills it when it first compares or hashes a value.
    pub plan: OnceLock<Plan>,
    pub reflected: Reflected,
}

/// What `reflect` needs of the [`Shape`] for each value, laid out for its gol code to read.
/// The atomics are Relaxed: they are written once, before code can reach the type.
#[derive(Default)]
#[repr(C)]
pub struct Parts {
    elem: AtomicPtr<Type>,
    key: AtomicPtr<Type>,
    /// An array's length, or how many fields a struct has, or methods an interface.
    length: AtomicUsize,
    fields: AtomicPtr<Field>,
}

/// What the library has found out about a type, and would otherwise ask the compiler for each value.
#[derive(Default)]
pub struct Reflected {
    pub pointer: OnceLock<&'static Type>,
    pub slice: OnceLock<&'static Type>,
    pub methods: PerRevision<Box<[Method]>>,
    /// Only `encoding/json` knows what it is.
    pub json: PerRevision<Box<dyn Any + Send + Sync>>,
}

/// A value for each [revision](Program::revision), since a type of the REPL's can gain methods.
pub struct PerRevision<T>(OnceLock<Box<Revision<T>>>);

struct Revision<T> {
    number: u32,
    value: T,
    later: PerRevision<T>,
}

impl<T> Default for PerRevision<T> {
    fn default() -> Self {
        PerRevision(OnceLock::new())
    }
}

impl<T> PerRevision<T> {
    #[inline]
    pub fn get_or_init(&self, program: &dyn Program, make: impl Fn() -> T) -> &T {
        let number = program.revision();
        let new = || Box::new(Revision { number, value: make(), later: PerRevision::default() });
        let mut revision = self.0.get_or_init(new);
        while revision.number < number {
            revision = revision.later.0.get_or_init(new);
        }
        &revision.value
    }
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

#[repr(C)]
pub struct Field {
    pub ty: &'static Type,
    pub offset: usize,
    pub exported: bool,
    pub embedded: bool,
    pub name: String,
    /// The import path of the package that wrote an unexported name.
    pub package: Option<String>,
    pub tag: Vec<u8>,
}

impl Type {
    pub fn complete(&self, shape: Shape) {
        let point =
            |at: &AtomicPtr<Type>, ty: &Type| at.store(ptr::from_ref(ty).cast_mut(), Relaxed);
        let parts = &self.parts;
        match *self.shape.get_or_init(|| shape) {
            Shape::Array { elem, len } => {
                point(&parts.elem, elem);
                parts.length.store(len, Relaxed);
            }
            Shape::Elem(elem) | Shape::Chan { elem, .. } => point(&parts.elem, elem),
            Shape::Map { key, elem, .. } => {
                point(&parts.key, key);
                point(&parts.elem, elem);
            }
            Shape::Struct(ref fields) => {
                parts.fields.store(fields.as_ptr().cast_mut(), Relaxed);
                parts.length.store(fields.len(), Relaxed);
            }
            Shape::Interface(ref methods) => parts.length.store(methods.len(), Relaxed),
            Shape::Opaque | Shape::Func { .. } => {}
        }
    }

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
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}
