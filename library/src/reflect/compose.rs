//! The natives by which `reflect` makes types. Its gol half has checked that they are valid.

use gol_runtime::natives;
use gol_runtime::program::Composite;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Direction, Field, Type};
use gol_runtime::value::{Slice, Str};

#[repr(C)]
struct DeclaredField {
    name: Str,
    package: Str,
    tag: Str,
    ty: &'static Type,
    embedded: bool,
}

gol_runtime::twins! {
    DeclaredField is "reflect.declaredField" { name, package, tag, ty, embedded }
}

natives! {
    [bounded]
    fn pointerTo(g: &Goroutine, ty: &'static Type) -> &'static Type {
        ty.reflected.pointer.get_or_init(|| g.program().composite_type(Composite::Pointer(ty)))
    }

    [bounded]
    fn sliceOf(g: &Goroutine, ty: &'static Type) -> &'static Type {
        ty.reflected.slice.get_or_init(|| g.program().composite_type(Composite::Slice(ty)))
    }

    [bounded]
    fn mapOf(g: &Goroutine, key: &'static Type, elem: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Map(key, elem))
    }

    [bounded]
    fn arrayOf(g: &Goroutine, len: u64, elem: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Array(elem, len))
    }

    [bounded]
    fn chanOf(g: &Goroutine, direction: usize, elem: &'static Type) -> &'static Type {
        let direction = [Direction::Receive, Direction::Send, Direction::Both][direction - 1];
        g.program().composite_type(Composite::Chan(direction, elem))
    }

    [bounded]
    fn funcOf(
        g: &Goroutine,
        parameters: Slice<&'static Type>,
        results: Slice<&'static Type>,
        variadic: bool,
    ) -> &'static Type {
        let func = Composite::Func {
            parameters: parameters.to_vec(),
            results: results.to_vec(),
            variadic,
        };
        g.program().composite_type(func)
    }

    [bounded]
    fn structOf(g: &Goroutine, fields: Slice<DeclaredField>) -> &'static Type {
        g.program().composite_type(Composite::Struct(fields.iter().map(field).collect()))
    }
}

fn field(declared: &DeclaredField) -> Field {
    let text = |text: Str| String::from_utf8_lossy(&text).into_owned();
    let exported = declared.package.is_empty();
    Field {
        name: text(declared.name),
        ty: declared.ty,
        offset: 0,
        exported,
        package: (!exported).then(|| text(declared.package)),
        embedded: declared.embedded,
        tag: declared.tag.to_vec(),
    }
}
