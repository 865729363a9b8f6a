//! Places compiled functions, joins them to each other, and knows what is at each address.
//!
//! ```text
//! before f's first call:    caller ─► f's thunk ─► first_call, which compiles f
//! after it:                 caller ──────────────► f's stack check ─► f's body
//!                                     f's thunk ─► the same, for whoever still has its address
//! ```

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use gol_runtime::abi::{Fault, LEAF_FRAME};
use gol_runtime::arch::{self, Stub, emit};
use gol_runtime::program::Recovery;
use rustc_hash::FxHashMap;

use super::memory::CodeMemory;
use crate::codegen::{Compiled, FrameNotes, Near};
use crate::driver::Sites;
use crate::ir::{FuncId, Site, SiteId};
use crate::module::Statics;

/// Where a loop lies in a cache line then depends on its own function alone.
const BODY_ALIGNMENT: usize = 32;

pub struct Linker {
    memory: CodeMemory,
    /// By the address of a stub of the runtime's, which is too far for a reference.
    trampolines: FxHashMap<usize, usize>,
    links: FxHashMap<FuncId, Link>,
    /// In the order of their addresses.
    placed: Vec<Placed>,
    /// Where each thunk and each body begins, in order.
    owners: Vec<(usize, FuncId)>,
    identities: FxHashMap<FuncId, usize>,
}

enum Link {
    /// The thunk, and all that leads to it.
    Waiting {
        thunk: usize,
        /// In code, the thunk's own included.
        references: Vec<usize>,
        /// In itabs and funcvals.
        words: Vec<&'static AtomicUsize>,
    },
    Compiled(usize),
    /// A function that the REPL can redefine. All but the code itself goes on calling the thunk, which can be pointed elsewhere.
    Replaceable {
        thunk: usize,
        code: usize,
    },
}

impl Link {
    fn waiting(thunk: usize) -> Link {
        Link::Waiting { thunk, references: vec![thunk + emit::THUNK_TARGET], words: Vec::new() }
    }
}

pub struct Placed {
    /// After the stack check. Offsets count from its start.
    pub body: Range<usize>,
    pub frame: FrameNotes,
    /// From each offset on, the code is of that site.
    offsets: Vec<(u32, SiteId)>,
    pub sites: Sites,
    faults: Vec<(u32, Fault)>,
    pub recovery: Option<Recovery>,
}

impl Linker {
    pub fn new() -> io::Result<Linker> {
        Ok(Linker {
            memory: CodeMemory::new()?,
            trampolines: FxHashMap::default(),
            links: FxHashMap::default(),
            placed: Vec::new(),
            owners: Vec::new(),
            identities: FxHashMap::default(),
        })
    }

    pub fn range(&self) -> Range<usize> {
        self.memory.range()
    }

    pub fn compiled(&self, function: FuncId) -> Option<usize> {
        match self.links.get(&function) {
            Some(&(Link::Compiled(address) | Link::Replaceable { code: address, .. })) => {
                Some(address)
            }
            _ => None,
        }
    }

    /// Where the function can be called, compiled or not.
    pub fn address(&mut self, function: FuncId) -> usize {
        let (Link::Waiting { thunk: address, .. }
        | Link::Replaceable { thunk: address, .. }
        | Link::Compiled(address)) = *self.link(function);
        address
    }

    /// The [address](Linker::address) that the function had when this was first asked.
    pub fn identity(&mut self, function: FuncId) -> usize {
        let address = self.address(function);
        *self.identities.entry(function).or_insert(address)
    }

    /// A function that has no code yet gets its thunk here.
    fn link(&mut self, function: FuncId) -> &mut Link {
        let first_call = self.trampoline(arch::first_call as Stub as usize);
        self.links.entry(function).or_insert_with(|| {
            let thunk = self.memory.reserve(emit::THUNK_SIZE, 0, emit::THUNK_ALIGNMENT);
            self.owners.push((thunk, function));
            self.memory.write(thunk, &emit::thunk(thunk, function.0, first_call));
            Link::waiting(thunk)
        })
    }

    fn trampoline(&mut self, stub: usize) -> usize {
        *self.trampolines.entry(stub).or_insert_with(|| {
            let address = self.memory.reserve(emit::STUB_SIZE, 0, emit::ALIGNMENT);
            self.memory.write(address, &emit::trampoline(stub));
            address
        })
    }

    /// Has the next call of a replaceable function compile it again. Calls in progress finish as they began.
    pub fn forget_code(&mut self, function: FuncId) {
        if let Some(&Link::Replaceable { thunk, .. }) = self.links.get(&function) {
            self.memory.repoint(thunk + emit::THUNK_TARGET, thunk + emit::THUNK_FIRST_CALL);
            self.links.insert(function, Link::waiting(thunk));
        }
    }

    /// Keeps each function's best address in the words of data that name it.
    pub fn link_data(&mut self, statics: &mut Statics) {
        for (word, function) in statics.unlinked.drain(..) {
            word.store(self.address(function), Ordering::Release);
            if let Link::Waiting { words, .. } = self.link(function) {
                words.push(word);
            }
        }
    }

    /// Returns where the function is, from its entry on.
    pub fn add(
        &mut self,
        id: FuncId,
        mut compiled: Compiled,
        sites: Sites,
        is_replaceable: bool,
    ) -> Result<Range<usize>, String> {
        self.memory.check_room(compiled.code.len())?;
        let thunk = is_replaceable.then(|| self.address(id));
        let (entry, body) = self.place(id, &compiled);

        // From here on the function has its address, so that it calls itself directly.
        let waiting = self.links.insert(id, Link::Compiled(entry));
        for &(offset, near) in &compiled.references {
            let at = body.start + offset as usize;
            let target = self.resolve(near, at);
            emit::link(&mut compiled.code[offset as usize..], at, target);
        }
        self.memory.write(body.start, &compiled.code);
        self.placed.push(Placed::new(body.clone(), compiled, sites));

        // Only now that it is whole may other threads be led to it.
        if let Some(thunk) = thunk {
            self.memory.repoint(thunk + emit::THUNK_TARGET, entry);
            self.links.insert(id, Link::Replaceable { thunk, code: entry });
        } else if let Some(Link::Waiting { references, words, .. }) = waiting {
            for at in references {
                self.memory.repoint(at, entry);
            }
            for word in words {
                word.store(entry, Ordering::Release);
            }
        }
        Ok(entry..body.end)
    }

    /// Finds room for a function and writes its stack check. Returns its entry, and where its body goes.
    fn place(&mut self, id: FuncId, compiled: &Compiled) -> (usize, Range<usize>) {
        let morestack = self.trampoline(arch::morestack as Stub as usize);
        let frame = emit::stack_needed(compiled.frame.size);
        let checks_stack = !compiled.is_leaf || frame as usize > LEAF_FRAME;
        let prologue = if checks_stack { emit::PROLOGUE_SIZE } else { 0 };

        let start = self.memory.reserve(prologue + compiled.code.len(), prologue, BODY_ALIGNMENT);
        self.owners.push((start, id));
        let body = start + prologue..start + prologue + compiled.code.len();
        if !checks_stack {
            return (start, body);
        }
        self.memory.write(start, &emit::prologue(start, frame, morestack));
        (start + emit::PROLOGUE_ENTRY, body)
    }

    /// Where the reference at `at` leads for now. If that is a thunk, it is noted for repointing.
    fn resolve(&mut self, near: Near, at: usize) -> usize {
        match near {
            Near::Stub(stub) => self.trampoline(stub),
            Near::Function(function) => {
                if let Link::Waiting { references, .. } = self.link(function) {
                    references.push(at);
                }
                self.address(function)
            }
        }
    }

    pub fn code_of(&self, function: &Placed) -> &[u8] {
        self.memory.read(function.body.clone())
    }

    /// The function whose thunk or code is at `address`.
    pub fn owner_of(&self, address: usize) -> Option<FuncId> {
        let before = &self.owners[..self.owners.partition_point(|&(start, _)| start <= address)];
        before
            .last()
            .filter(|_| self.memory.in_use().contains(&address))
            .map(|&(_, function)| function)
    }

    /// The function whose thunk, prologue or first instruction is at `address`.
    pub fn entered_at(&self, address: usize) -> Option<FuncId> {
        let is_midway = self.function_at(address).is_some_and(|placed| placed.body.start < address);
        self.owner_of(address).filter(|_| !is_midway)
    }

    pub fn function_at(&self, pc: usize) -> Option<&Placed> {
        Some(&self.placed[self.index_at(pc)?])
    }

    pub fn function_at_mut(&mut self, pc: usize) -> Option<&mut Placed> {
        self.index_at(pc).map(|index| &mut self.placed[index])
    }

    fn index_at(&self, pc: usize) -> Option<usize> {
        let index = self.placed.partition_point(|function| function.body.end <= pc);
        self.placed.get(index)?.body.contains(&pc).then_some(index)
    }
}

impl Placed {
    fn new(body: Range<usize>, compiled: Compiled, sites: Sites) -> Placed {
        let Compiled { frame, sites: offsets, mut faults, recovery, .. } = compiled;
        faults.sort_by_key(|&(offset, _)| offset);
        let recovery = recovery.map(|offset| Recovery {
            pc: body.start + offset as usize,
            frame_size: frame.size as usize,
        });
        Placed { body, frame, offsets, sites, faults, recovery }
    }

    /// The calls that are active at an instruction, innermost first.
    pub fn sites_at(&self, pc: usize) -> impl Iterator<Item = Site> {
        let count =
            self.offsets.partition_point(|&(offset, _)| self.body.start + offset as usize <= pc);
        let innermost =
            self.site(self.offsets[..count].last().map_or(SiteId(0), |&(_, site)| site));
        std::iter::successors(Some(innermost), |site| site.caller.map(|caller| self.site(caller)))
    }

    pub fn site(&self, id: SiteId) -> Site {
        let Sites::Known(sites) = &self.sites else { unreachable!("the sites are resolved first") };
        sites[id.index()]
    }

    pub fn fault_at(&self, pc: usize) -> Option<Fault> {
        let index = self
            .faults
            .binary_search_by_key(&(pc - self.body.start), |&(offset, _)| offset as usize)
            .ok()?;
        Some(self.faults[index].1)
    }
}
