//! What package `context` needs to know of a key's type.

use crate::value::Interface;

crate::natives! {
    fn typeName(value: Interface) -> String {
        value.ty().map_or("<nil>", |ty| &ty.name).to_owned()
    }

    fn isComparable(value: Interface) -> bool {
        value.ty().is_some_and(|ty| ty.comparable)
    }
}
