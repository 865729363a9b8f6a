//! Where package-level variables are, in the block of memory that each instance has for them.

use std::ops::Range;

use gol_runtime::abi::GLOBALS_SIZE;
use gol_runtime::heap::Layout;
use rustc_hash::FxHashMap;

use super::{Data, Module, Name};
use crate::check::{MAX_INLINE_VARIABLE, ObjectId};
use crate::ir::Symbol;
use crate::types::TypeId;

#[derive(Default)]
pub struct Globals {
    variables: FxHashMap<ObjectId, Global>,
    /// What the collector scans, by offset.
    with_pointers: FxHashMap<usize, &'static Layout>,
    /// Where the state of each of the library's initialisers is, by its first variable.
    initializer_states: FxHashMap<ObjectId, Global>,
    /// The `errors.errorString` of each variable that has proved to be a constant error.
    pub sentinels: FxHashMap<ObjectId, Option<Symbol>>,
    sink: Option<Global>,
    /// The offset and layout of each that cached code has placed.
    restored: Vec<(usize, &'static Layout)>,
    size: usize,
}

#[derive(Clone, Copy)]
pub struct Global {
    pub offset: usize,
    /// Whether the variable is on the heap, and only a pointer to it at the offset.
    pub is_boxed: bool,
    /// Whether its offset follows from its package's source alone, as in the root package, which is first.
    pub is_fixed: bool,
    /// Of what is at the offset.
    pub layout: &'static Layout,
}

impl Globals {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn with_pointers(&self) -> Vec<(usize, &'static Layout)> {
        self.with_pointers.iter().map(|(&offset, &layout)| (offset, layout)).collect()
    }

    /// The offset and layout of each variable that is `wanted`, given the offsets that it covers,
    /// and of those that cached code has placed.
    pub fn matching(
        &self,
        wanted: impl Fn(ObjectId, Range<usize>) -> bool,
    ) -> Vec<(usize, &'static Layout)> {
        let mut found = self.restored.clone();
        for (&variable, &Global { offset, layout, .. }) in &self.variables {
            if wanted(variable, offset..offset + layout.size) {
                found.push((offset, layout));
            }
        }
        found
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
        let mut variables = variables.to_vec();
        variables.retain(|variable| !self.globals.variables.contains_key(variable));
        variables.sort_by_key(|&variable| !self.checker.is_in_root(variable));

        let mut boxed = Vec::new();
        for variable in variables {
            // Once a quarter of the room has gone, a variable gets no more than a word of it. Where
            // a package's variables are then depends on other packages, which its cached code cannot.
            let is_crowded = self.globals.size >= GLOBALS_SIZE / 4;
            if is_crowded {
                self.stores = None;
            }
            let size = self.checker.size_of(self.checker.object(variable).ty);
            let most = if is_crowded { 8 } else { MAX_INLINE_VARIABLE };
            if self.place_global(variable, size > most).is_boxed {
                boxed.push(variable);
            }
        }
        boxed
    }

    /// The word that says whether a variable of the library has been initialised.
    pub fn initializer_state(&mut self, variable: ObjectId) -> Global {
        if let Some(&state) = self.globals.initializer_states.get(&variable) {
            return state;
        }
        let name = self.name_of_initializer_state(variable);
        let state = self.place_word(name);
        self.globals.initializer_states.insert(variable, state);
        state
    }

    /// A word that is written and never read.
    pub fn sink(&mut self) -> Global {
        let sink = self.globals.sink.unwrap_or_else(|| {
            let name = self.name_of_sink();
            self.place_word(name)
        });
        *self.globals.sink.insert(sink)
    }

    /// The offset of a variable that cached code uses.
    pub fn restore_variable(&mut self, name: Name, layout: &'static Layout) -> u32 {
        self.names.variables.find(Some(&name)).unwrap_or_else(|| {
            let offset = self.place(Some(name), layout);
            self.globals.restored.push((offset, layout));
            offset as u32
        })
    }

    /// The constant that a variable of this name holds, given its `errors.errorString`.
    pub fn sentinel(&mut self, name: Option<Name>, data: Data) -> Symbol {
        self.names.sentinels.find(name.as_ref()).unwrap_or_else(|| {
            let sentinel = self.statics.sentinel(data);
            self.names.sentinels.insert(name, sentinel);
            sentinel
        })
    }

    fn place_word(&mut self, name: Option<Name>) -> Global {
        let layout = self.layout(TypeId::UINT64);
        Global { offset: self.place(name, layout), is_boxed: false, is_fixed: false, layout }
    }

    fn place_global(&mut self, variable: ObjectId, is_boxed: bool) -> Global {
        let ty = self.checker.object(variable).ty;
        let stored = if is_boxed { self.checker.types.pointer_to(ty) } else { ty };
        let layout = self.layout(stored);

        let is_fixed = self.checker.is_in_root(variable);
        let name = if is_fixed { None } else { self.name_of_variable(variable) };
        let global = Global { offset: self.place(name, layout), is_boxed, is_fixed, layout };
        self.globals.variables.insert(variable, global);
        global
    }

    fn place(&mut self, name: Option<Name>, layout: &'static Layout) -> usize {
        if let Some(offset) = self.names.variables.find(name.as_ref()) {
            return offset as usize;
        }
        let offset = self.globals.reserve(layout.size);
        if layout.has_pointers() {
            self.globals.with_pointers.insert(offset, layout);
        }
        // One without a size is never used, and has the offset of the next.
        self.names.variables.insert(name.filter(|_| layout.size != 0), offset as u32);
        offset
    }
}
