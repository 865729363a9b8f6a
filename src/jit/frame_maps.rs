//! Remembers what [`liveness`](crate::liveness) has found, since collections keep meeting the same calls.

use std::sync::Arc;

use gol_runtime::stack::FrameMap;
use rustc_hash::FxHashMap;

use super::linker::Linker;
use crate::liveness::Liveness;

#[derive(Default)]
pub struct FrameMaps {
    /// By the address of the function's body.
    functions: FxHashMap<usize, Liveness>,
    /// By return address.
    maps: FxHashMap<usize, Arc<FrameMap>>,
}

impl FrameMaps {
    pub fn get(&mut self, linker: &Linker, return_address: usize) -> Arc<FrameMap> {
        let map = self.maps.entry(return_address).or_insert_with(|| {
            let function = linker.function_at(return_address - 1).expect("a frame has a function");
            let start = function.body.start;
            let liveness = self.functions.entry(start).or_insert_with(|| {
                let recovery = function.recovery.map(|recovery| (recovery.pc - start) as u32);
                Liveness::of(linker.code_of(function), &function.frame, recovery)
            });
            Arc::new(liveness.map(&function.frame, (return_address - start) as u32))
        });
        map.clone()
    }
}
