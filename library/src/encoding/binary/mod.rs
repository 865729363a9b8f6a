//! The natives of `encoding/binary`, which find where a value keeps its numbers.

use smallvec::SmallVec;

use crate::support::view::{Content, View};
use gol_runtime::heap::{Element, Layout};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Shape, Type};
use gol_runtime::value::{Interface, Slice};

/// `count` numbers of `width` bytes that lie in a row. `at` is null for a blank field.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Run {
    at: *const u8,
    count: usize,
    width: u8,
    is_bool: bool,
}

gol_runtime::twins! {
    Run is "encoding/binary.run" { at, count, width, is_bool }
}

// SAFETY: the layout has the type's size, and takes any word for a pointer.
unsafe impl Element for Run {
    const LAYOUT: Layout = Layout::conservative(size_of::<Run>());
}

type Runs = SmallVec<[Run; 16]>;

gol_runtime::natives! {
    [bounded]
    fn Size(data: Interface) -> i64 {
        subject(&data).and_then(size).map_or(-1, |size| size as i64)
    }

    [unbounded]
    fn runsOf(g: &Goroutine, data: Interface, to_fill: bool) -> Result<(Slice<Run>, i64), Panic> {
        let is_target = data.ty().is_some_and(|ty| matches!(ty.kind, Kind::Pointer | Kind::Slice));
        let found = subject(&data).filter(|_| is_target || !to_fill);
        let Some((mut view, size)) = found.and_then(|view| Some((view, size(view)?))) else {
            return Ok((Slice::NIL, -1));
        };

        if !is_target && view.ty.direct {
            // SAFETY: the copy is of the view's value, which is inside `data` and so would not last.
            view = unsafe { View::new(view.ty, g.allocate_copy(view.ty.layout, view.address())) };
        }

        let mut runs = Runs::new();
        add_runs(&mut runs, view, to_fill)?;
        Ok((g.new_slice(&runs), size as i64))
    }
}

/// What `data` holds or points at.
fn subject(data: &Interface) -> Option<View<'_>> {
    let view = View::of(data)?;
    if let Content::Pointer(target) = view.content() { target } else { Some(view) }
}

fn size(view: View) -> Option<usize> {
    match view.content() {
        Content::List(list) => {
            Some(fixed_size(view.ty.elem())? * list.map_or(0, |list| list.len()))
        }
        _ => fixed_size(view.ty),
    }
}

/// The size without padding.
fn fixed_size(ty: &Type) -> Option<usize> {
    match ty.shape() {
        Shape::Array { elem, len } => Some(fixed_size(elem)? * len),
        Shape::Struct(fields) => fields.iter().map(|field| fixed_size(field.ty)).sum(),
        _ if matches!(ty.kind, Kind::Int | Kind::Uint | Kind::Uintptr) => None,
        _ => (ty.kind <= Kind::Complex128).then_some(ty.size),
    }
}

/// The value has a size, so this recurses no deeper than its type is nested.
fn add_runs(runs: &mut Runs, view: View, to_fill: bool) -> Result<(), Panic> {
    match view.content() {
        Content::List(None) => {}
        Content::List(Some(mut list)) if view.ty.elem().kind <= Kind::Complex128 => {
            let count = list.len();
            runs.extend(list.next().map(|first| scalars(first, count)));
        }
        Content::List(Some(list)) => {
            for element in list {
                add_runs(runs, element, to_fill)?;
            }
        }
        Content::Struct => {
            for (field, value) in std::iter::zip(view.ty.fields(), view.fields()) {
                if field.name == "_" {
                    let count = fixed_size(field.ty).unwrap_or(0);
                    runs.push(Run { at: std::ptr::null(), count, width: 1, is_bool: false });
                } else if to_fill
                    && !(field.exported || field.embedded && field.ty.kind == Kind::Struct)
                {
                    return Err(Panic::Text(format!(
                        "binary: cannot set the unexported field {}",
                        field.name
                    )));
                } else {
                    add_runs(runs, value, to_fill)?;
                }
            }
        }
        _ => runs.push(scalars(view, 1)),
    }
    Ok(())
}

/// `count` values in a row, from `first` on. A complex number is two floats.
fn scalars(first: View, count: usize) -> Run {
    let parts = if first.ty.kind >= Kind::Complex64 { 2 } else { 1 };
    let width = (first.ty.size / parts) as u8;
    let is_bool = first.ty.kind == Kind::Bool;
    Run { at: first.address(), count: count * parts, width, is_bool }
}
