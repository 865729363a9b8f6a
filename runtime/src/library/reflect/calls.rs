//! The natives by which `reflect` lists methods and makes calls. The compiler is asked about each
//! type once in an instance.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::program::Method;
use crate::scheduler::Goroutine;
use crate::types::Type;

#[derive(Default)]
struct Described {
    spreads: Mutex<FxHashMap<u32, usize>>,
    methods: Mutex<FxHashMap<u32, Arc<[Method]>>>,
}

fn methods(g: &Goroutine, ty: &'static Type) -> Arc<[Method]> {
    let mut known = g.state::<Described>().methods.lock().unwrap();
    known.entry(ty.id).or_insert_with(|| g.program().methods(ty).into()).clone()
}

crate::natives! {
    fn spreadOf(g: &Goroutine, ty: &'static Type) -> usize {
        *g.state::<Described>().spreads.lock().unwrap().entry(ty.id).or_insert_with(|| g.program().spread(ty))
    }

    fn rtype_NumMethod(g: &Goroutine, ty: &'static Type) -> usize {
        methods(g, ty).len()
    }

    fn methodName(g: &Goroutine, ty: &'static Type, index: usize) -> String {
        methods(g, ty)[index].name.to_owned()
    }

    fn methodIndex(g: &Goroutine, ty: &'static Type, name: &[u8]) -> (usize, bool) {
        let found = methods(g, ty).binary_search_by_key(&name, |method| method.name.as_bytes());
        (found.unwrap_or(0), found.is_ok())
    }

    fn methodOf(g: &Goroutine, ty: &'static Type, index: usize, bound: bool) -> (&'static Type, usize) {
        let method = &methods(g, ty)[index];
        if bound { method.value } else { method.expression }
    }
}
