//! The natives of package `reflect`. Its gol half checks kinds first, and passes each value as a
//! type and an address. Those here describe types.

pub mod calls;
pub mod compose;
mod deep_equal;
pub mod tag;
pub mod values;

use std::borrow::Cow;
use std::sync::Mutex;

pub(super) use calls::shown_pointer;
use rustc_hash::FxHashMap;
pub(super) use values::{held, is_value};

use crate::support::constant;
use gol_runtime::heap::Layout;
use gol_runtime::natives;
use gol_runtime::program::Relation;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Shape, Type};
use gol_runtime::value::{Slice, Str};

const KINDS: &str = "invalid bool int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 \
    uintptr float32 float64 complex64 complex128 array chan func interface map ptr slice string \
    struct unsafe.Pointer";

natives! {
    [bounded]
    fn Kind_String(kind: usize) -> String {
        kind_name(kind)
    }

    [bounded]
    fn rtype_String(ty: &'static Type) -> Str {
        constant(ty.name.as_bytes())
    }

    [bounded]
    fn rtype_Name(ty: &'static Type) -> Str {
        ty.declared.as_ref().map_or(Str::EMPTY, |(_, name)| constant(name.as_bytes()))
    }

    [bounded]
    fn rtype_PkgPath(ty: &'static Type) -> Str {
        ty.declared.as_ref().map_or(Str::EMPTY, |(package, _)| constant(package.as_bytes()))
    }

    [bounded]
    fn rtype_Align(ty: &'static Type) -> usize {
        ty.align.into()
    }

    [bounded]
    fn layoutOf(ty: &'static Type) -> &'static Layout {
        ty.layout
    }

    [bounded]
    fn assignable(g: &Goroutine, from: &'static Type, to: &'static Type) -> bool {
        match (from.kind, to.kind) {
            _ if from == to => true,
            (Kind::Interface, Kind::Interface) => relates(g, Relation::Assignable, from, to),
            (_, Kind::Interface) => from.itab(to, g.program()).is_ok(),
            _ if from.declared.is_some() && to.declared.is_some() => false,
            _ => from.kind == to.kind && relates(g, Relation::Assignable, from, to),
        }
    }

    [bounded]
    fn convertible(g: &Goroutine, from: &'static Type, to: &'static Type) -> bool {
        relates(g, Relation::Convertible, from, to)
    }

    [bounded]
    fn directionOf(ty: &'static Type) -> usize {
        let Shape::Chan { direction, .. } = *ty.shape() else {
            unreachable!("{} is no channel", ty.name)
        };
        direction as usize
    }

    /// A function's parameter and result types, and whether it is variadic.
    [bounded]
    fn signatureOf(ty: &'static Type) -> (Slice<usize>, Slice<usize>, bool) {
        let Shape::Func { parameters, results, variadic } = ty.shape() else {
            unreachable!("{} is no function", ty.name)
        };
        // SAFETY: a type and its lists last as long as the program, which only reads them.
        let [parameters, results] = [parameters, results].map(|types| unsafe {
            Slice::from_raw(types.as_ptr().cast_mut().cast(), types.len(), types.len())
        });
        (parameters, results, *variadic)
    }

    /// A field's name, package and tag.
    [bounded]
    fn fieldText(ty: &'static Type, index: usize) -> (Str, Str, Str) {
        let field = &ty.fields()[index];
        let package = field.package.as_deref().unwrap_or_default();
        (constant(field.name.as_bytes()), constant(package.as_bytes()), constant(&field.tag))
    }

    [bounded]
    fn fieldIndex(ty: &'static Type, name: &[u8]) -> (usize, bool) {
        let found = ty.fields().iter().position(|field| field.name.as_bytes() == name);
        (found.unwrap_or(0), found.is_some())
    }

    [bounded]
    fn StructTag_Lookup(g: &Goroutine, tag: Str, key: &[u8]) -> (Str, bool) {
        match tag::lookup(&tag, key) {
            Some(Cow::Borrowed(part)) => (tag.part(part), true),
            Some(Cow::Owned(value)) => (g.new_string(&value), true),
            None => (Str::EMPTY, false),
        }
    }
}

pub(super) fn kind_name(kind: usize) -> String {
    KINDS.split(' ').nth(kind).map_or_else(|| format!("kind{}", kind.cast_signed()), str::to_owned)
}

/// What the compiler has said of pairs of types, by their ids.
#[derive(Default)]
struct Relations(Mutex<FxHashMap<(Relation, u32, u32), bool>>);

fn relates(g: &Goroutine, relation: Relation, from: &'static Type, to: &'static Type) -> bool {
    let mut known = g.state::<Relations>().0.lock().unwrap();
    *known
        .entry((relation, from.id, to.id))
        .or_insert_with(|| g.program().relates(relation, from, to))
}
