//! The native behind `unique.gol`.

use gol_runtime::natives;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Shape};
use gol_runtime::value::Interface;

use crate::support::place::Place;
use crate::support::view::Content;

natives! {
    /// Gives each string in a variable bytes of its own, so that it keeps no longer string alive.
    [bounded]
    fn cloneStrings(g: &Goroutine, pointer: Interface) {
        let mut pending = Vec::from_iter(Place::behind(pointer));
        while let Some(place) = pending.pop() {
            match (place.ty.kind, place.ty.shape()) {
                _ if !place.ty.layout.has_pointers() => {}
                (Kind::String, _) if let Content::String(text) = place.view().content() => {
                    place.set_string(g.new_string(text));
                }
                (_, Shape::Struct(fields)) => {
                    pending.extend((0..fields.len()).map(|index| place.field(index)));
                }
                (_, &Shape::Array { len, .. }) => {
                    pending.extend((0..len).filter_map(|index| place.element(g, index, len)));
                }
                _ => {}
            }
        }
    }
}
