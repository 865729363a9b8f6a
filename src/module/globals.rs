//! Where package-level variables are, in the block of memory that each instance has for them.

use std::ops::Range;

use gol_runtime::abi::GLOBALS_SIZE;
use gol_runtime::heap::Layout;
use rustc_hash::FxHashMap;

use super::Module;
use crate::check::ObjectId;
use crate::ir::Symbol;

/// A larger variable is on the heap, and the globals hold a pointer to it.
const MAX_INLINE: usize = 64 << 10;

#[derive(Default)]
pub struct Globals {
    variables: FxHashMap<ObjectId, Global>,
    /// What the collector scans, by offset.
    with_pointers: FxHashMap<usize, &'static Layout>,
    /// Where the state of each of the library's initialisers is, by its first variable.
    initializer_states: FxHashMap<ObjectId, usize>,
    /// The `errors.errorString` of each variable that has proved to be a constant error.
    pub sentinels: FxHashMap<ObjectId, Option<Symbol>>,
    sink: Option<usize>,
    size: usize,
}

#[derive(Clone, Copy)]
pub struct Global {
    pub offset: usize,
    /// Whether the variable is on the heap, and only a pointer to it at the offset.
    pub is_boxed: bool,
    /// Of what is at the offset.
    layout: &'static Layout,
}

impl Globals {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn with_pointers(&self) -> Vec<(usize, &'static Layout)> {
        self.with_pointers.iter().map(|(&offset, &layout)| (offset, layout)).collect()
    }

    /// The offset and layout of each variable that is `wanted`, given the offsets that it covers.
    pub fn matching(
        &self,
        wanted: impl Fn(ObjectId, Range<usize>) -> bool,
    ) -> Vec<(usize, &'static Layout)> {
        let mut found = Vec::new();
        for (&variable, &Global { offset, layout, .. }) in &self.variables {
            if wanted(variable, offset..offset + layout.size) {
                found.push((offset, layout));
            }
        }
        found
    }

    /// The offset of the word that says whether a variable of the library has been initialised.
    pub fn initializer_state(&mut self, variable: ObjectId) -> usize {
        if let Some(&offset) = self.initializer_states.get(&variable) {
            return offset;
        }
        let offset = self.reserve(4);
        self.initializer_states.insert(variable, offset);
        offset
    }

    /// The offset of a word that is written and never read.
    pub fn sink(&mut self) -> usize {
        let offset = self.sink.unwrap_or_else(|| self.reserve(8));
        *self.sink.insert(offset)
    }

    /// Keeps the collector from looking at a variable that nothing can use any more.
    pub fn release(&mut self, variable: ObjectId) {
        if let Some(global) = self.variables.remove(&variable) {
            self.with_pointers.remove(&global.offset);
        }
    }

    /// Keeps the address of the globals, which any frame may hold, from being a variable's.
    pub fn reserve_start(&mut self) {
        self.reserve(8);
    }

    fn reserve(&mut self, size: usize) -> usize {
        let offset = self.size;
        self.size += size.next_multiple_of(8);
        assert!(
            self.size <= GLOBALS_SIZE,
            "the limit on a program's size leaves room for its variables"
        );
        offset
    }
}

impl Module {
    /// Where a variable is. One of the library's is placed on its first use.
    pub fn global(&mut self, variable: ObjectId) -> Global {
        match self.globals.variables.get(&variable) {
            Some(&global) => global,
            None => self.place_global(variable, false),
        }
    }

    /// Places those of the program's variables that are new, and lists those that have to be allocated.
    pub fn place_globals(&mut self, variables: &[ObjectId]) -> Vec<ObjectId> {
        let mut boxed = Vec::new();
        for &variable in variables {
            if self.globals.variables.contains_key(&variable) {
                continue;
            }
            // Once a quarter of the room has gone, a variable gets no more than a word of it.
            let limit = if self.globals.size < GLOBALS_SIZE / 4 { MAX_INLINE } else { 8 };
            let size = self.checker.size_of(self.checker.object(variable).ty) as usize;
            if self.place_global(variable, size > limit).is_boxed {
                boxed.push(variable);
            }
        }
        boxed
    }

    fn place_global(&mut self, variable: ObjectId, is_boxed: bool) -> Global {
        let ty = self.checker.object(variable).ty;
        let stored = if is_boxed { self.checker.types.pointer_to(ty) } else { ty };
        let layout = self.layout(stored);

        let global = Global { offset: self.globals.reserve(layout.size), is_boxed, layout };
        if layout.has_pointers() {
            self.globals.with_pointers.insert(global.offset, layout);
        }
        self.globals.variables.insert(variable, global);
        global
    }
}
