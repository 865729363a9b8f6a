//! What package `context` needs to know of a key's type.

use gol_runtime::value::Interface;

gol_runtime::natives! {
    [bounded]
    fn typeName(value: Interface) -> String {
        value.ty().map_or("<nil>", |ty| &ty.name).to_owned()
    }

    [bounded]
    fn isComparable(value: Interface) -> bool {
        value.ty().is_some_and(|ty| ty.comparable)
    }
}
