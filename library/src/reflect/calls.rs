//! The natives by which `reflect` lists methods and makes calls. The compiler is asked about each
//! type only once.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::support::constant;
use crate::support::view::View;
use gol_runtime::program::{Bridge, Method};
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Type};
use gol_runtime::value::Str;

#[derive(Default)]
struct Described {
    bridges: Mutex<FxHashMap<(Bridge, u32), usize>>,
}

fn methods(g: &Goroutine, ty: &'static Type) -> &'static [Method] {
    ty.reflected.methods.get_or_init(g.program(), || g.program().methods(ty).into())
}

fn bridge(g: &Goroutine, bridge: Bridge, ty: &'static Type) -> usize {
    let mut known = g.state::<Described>().bridges.lock().unwrap();
    *known.entry((bridge, ty.id)).or_insert_with(|| g.program().bridge(bridge, ty))
}

/// What a program is told is the address of a func value's code.
fn entry_of(g: &Goroutine, code: usize) -> usize {
    let program = g.program();
    program.entered_at(code).map_or(code, |function| program.identity(function.number))
}

/// What `Value.Pointer` gives for a channel, function, map, pointer or slice.
pub(crate) fn shown_pointer(g: &Goroutine, view: View) -> Option<usize> {
    match view.pointer() {
        Some(funcval) if view.ty.kind == Kind::Func && funcval != 0 => {
            // SAFETY: a func value that is not nil points at a funcval, which begins with its code.
            Some(entry_of(g, unsafe { *(funcval as *const usize) }))
        }
        other => other,
    }
}

gol_runtime::natives! {
    [bounded]
    fn spreadOf(g: &Goroutine, ty: &'static Type) -> usize {
        bridge(g, Bridge::Spread, ty)
    }

    [bounded]
    fn gatherOf(g: &Goroutine, ty: &'static Type) -> usize {
        bridge(g, Bridge::Gather, ty)
    }

    [bounded]
    fn entryOf(g: &Goroutine, code: usize) -> usize {
        entry_of(g, code)
    }

    [bounded]
    fn rtype_NumMethod(g: &Goroutine, ty: &'static Type) -> usize {
        methods(g, ty).len()
    }

    /// A method's name and package.
    [bounded]
    fn methodName(g: &Goroutine, ty: &'static Type, index: usize) -> (Str, Str) {
        let method = &methods(g, ty)[index];
        let package = method.package.as_deref().unwrap_or_default();
        (constant(method.name.as_bytes()), constant(package.as_bytes()))
    }

    [bounded]
    fn methodIndex(g: &Goroutine, ty: &'static Type, name: &[u8]) -> (usize, bool) {
        let found = methods(g, ty).iter().position(|method| method.name.as_bytes() == name);
        (found.unwrap_or(0), found.is_some())
    }

    [bounded]
    fn methodOf(g: &Goroutine, ty: &'static Type, index: usize, bound: bool) -> (&'static Type, usize) {
        let method = &methods(g, ty)[index];
        if bound { method.value } else { method.expression }
    }
}
