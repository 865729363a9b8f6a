//! What happens when an object dies: finalizers, cleanups, weak pointers, and Rust values to drop.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::arena::Index;
use super::mark::Marker;
use super::weak::WeakPointers;

/// A call of a `func(raw.Pointer)`, due when `object` dies.
#[derive(Clone, Copy)]
pub struct Call {
    pub funcval: usize,
    pub object: usize,
}

/// A Rust value that lives as long as a heap object.
pub struct Foreign {
    pub handle: usize,
    pub value: *mut (dyn Send + Sync),
    pub size: usize,
}

// SAFETY: it owns the value, which is `Send`.
unsafe impl Send for Foreign {}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: `adopt` leaked this box, and the program can no longer reach it.
        drop(unsafe { Box::from_raw(self.value) });
    }
}

/// Calls are numbered as they are set, and run in that order, so that addresses decide nothing.
#[derive(Default)]
pub struct Finalizers {
    /// By object. A finalizer revives its object.
    finalizers: FxHashMap<usize, (u64, Call)>,
    /// By number. A cleanup does not see its object.
    cleanups: FxHashMap<u64, Call>,
    last_number: u64,
    pub foreign: Vec<Foreign>,
    pub weak: WeakPointers,
    ready: VecDeque<Call>,
    /// Whether a goroutine is making the ready calls.
    running: bool,
}

impl Finalizers {
    /// Returns false if the object already has a finalizer.
    pub fn set(&mut self, call: Call) -> bool {
        let number = self.number();
        self.finalizers.insert(call.object, (number, call)).is_none()
    }

    pub fn unset(&mut self, object: usize) {
        self.finalizers.remove(&object);
    }

    pub fn add_cleanup(&mut self, call: Call) -> u64 {
        let number = self.number();
        self.cleanups.insert(number, call);
        number
    }

    pub fn stop_cleanup(&mut self, number: u64) {
        self.cleanups.remove(&number);
    }

    /// The funcvals and objects of the calls that may yet be made.
    pub(super) fn pending(&self) -> impl Iterator<Item = usize> {
        let finalizers = self.finalizers.values().map(|&(_, call)| call);
        let cleanups = self.cleanups.values().map(|&call| Call { object: 0, ..call });
        let calls = finalizers.chain(cleanups).chain(self.ready.iter().copied());
        calls.flat_map(|call| [call.funcval, call.object])
    }

    fn number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// The next call to make. The goroutine that asks exits when there is none.
    pub fn next_call(&mut self) -> Option<Call> {
        self.running = !self.ready.is_empty();
        self.ready.pop_front()
    }

    /// Whether the goroutine that makes the calls exists.
    pub fn has_runner(&self) -> bool {
        self.running
    }

    /// Whether the caller must start a goroutine to make the ready calls.
    pub(super) fn needs_runner(&mut self) -> bool {
        let start = !self.running && !self.ready.is_empty();
        self.running |= start;
        start
    }

    /// Completes the marks, once all that the program can reach is marked. Returns the Rust values
    /// that died.
    pub(super) fn settle(&mut self, index: &Index) -> Vec<Foreign> {
        let is_dead = |object| index.is_unmarked(object);
        let mut marker = Marker::new(index, None);

        // Calls that an earlier collection made ready have not all run yet.
        for call in &self.ready {
            marker.root(call.funcval);
            marker.root(call.object);
        }

        // A finalizer may use all that its object leads to, so those objects' turn comes later.
        for (_, call) in self.finalizers.values() {
            marker.root(call.funcval);
            marker.contents(call.object);
        }
        for call in self.cleanups.values() {
            marker.root(call.funcval);
        }
        marker.drain();

        // An object whose finalizer is due lives on, but only to be its argument.
        self.weak.clear(is_dead);
        let dead = self.finalizers.extract_if(|&object, _| is_dead(object));
        let mut due: Vec<_> = dead.map(|(_, numbered)| numbered).collect();
        for (_, call) in &due {
            marker.root(call.object);
        }
        marker.finish();

        // What is unmarked now is gone for good.
        self.weak.forget(is_dead);
        let dead = self.cleanups.extract_if(|_, call| is_dead(call.object));
        due.extend(dead.map(|(number, call)| (number, Call { object: 0, ..call })));
        due.sort_unstable_by_key(|&(number, _)| number);
        self.ready.extend(due.into_iter().map(|(_, call)| call));

        self.foreign.extract_if(.., |foreign| is_dead(foreign.handle)).collect()
    }
}
