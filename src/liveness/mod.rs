//! Which words of a frame are still to be read, at each of its calls. The collector scans no others.
//!
//! Only the finished machine code knows: Cranelift moves values between registers and spill slots, and
//! computations to where they are used. So that code is decoded, and the usual backward analysis runs
//! on its registers and on the words of its frame:
//!
//! ```text
//!     mov [rsp + 8], rdi
//!     call work              live: [rsp + 8]
//!     mov rdi, [rsp + 8]
//!     call use               live: nothing, although [rsp + 8] still holds the pointer
//! ```
//!
//! This is done when a collection first meets the function, so it costs nothing at start-up, and
//! nothing while the code runs. Cranelift's own stack maps would spill every pointer at every poll.
//!
//! An object in the frame is also read through pointers, which this cannot follow. The collector does:
//! see `codegen/prepare/objects.rs` and `Translator::slot_address` for what makes that enough.

mod graph;
mod places;

use std::sync::Arc;

use gol_runtime::arch::decode::{ARGUMENTS, CLOBBERED, Decoder, Instruction, Next, RESULTS};
use gol_runtime::stack::{FrameMap, FrameShape, Need, Place};
use graph::Graph;
use places::{Live, Places};

use crate::codegen::{Call, FrameNotes};

/// The analysis of one function.
pub struct Liveness {
    shape: Arc<FrameShape>,
    graph: Graph,
    places: Places,
    /// What is live at the start of each block.
    live_in: Vec<Live>,
}

impl Liveness {
    /// `recovery` is where the function goes on after a `recover`.
    pub fn of(code: &[u8], notes: &FrameNotes, recovery: Option<u32>) -> Liveness {
        let mut decoder = Decoder::new(code);
        let saved = decoder.saved_registers();
        let spills_end = saved.iter().map(|&(_, offset)| offset).min().unwrap_or(notes.size);
        let shape = FrameShape {
            size: notes.size,
            objects: notes.objects.clone(),
            spills: notes.slots_end..spills_end,
            saved,
        };

        let graph = Graph::decode(&mut decoder, notes, recovery);
        let places = Places::new(&shape, &graph.instructions);
        let live_in = vec![places.none(); graph.blocks.len()];
        let mut liveness = Liveness { shape: Arc::new(shape), graph, places, live_in };
        liveness.solve(notes);
        liveness
    }

    /// The map of a frame whose callee would return to this offset.
    pub fn map(&self, notes: &FrameNotes, offset: u32) -> FrameMap {
        let mut map = FrameMap {
            shape: self.shape.clone(),
            pointers: Vec::new(),
            bits: Vec::new(),
            arguments: Vec::new(),
            preserves_all: false,
        };
        // If it is no call, the function has trapped, and only a `recover` can resume it.
        let Some((block, index)) = self.graph.call_ending_at(offset) else { return map };

        let call = notes.call(offset);
        let mut live = self.live_before(notes, block, index + 1);
        self.clobber(&mut live, call);
        map.pointers = self.places.list(&live, Need::Pointer);
        map.bits = self.places.list(&live, Need::Bits);

        let registers = ARGUMENTS[..call.registers].iter().copied().map(Place::Register);
        map.arguments = registers.chain(notes.buffered(call).map(Place::Word)).collect();
        map.preserves_all = call.preserves_all;
        map
    }

    /// Revisits the predecessors of each block whose start has changed, until none does.
    fn solve(&mut self, notes: &FrameNotes) {
        let mut is_pending = vec![true; self.graph.blocks.len()];
        let mut pending: Vec<usize> = (0..is_pending.len()).collect();
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            let live = self.live_before(notes, block, self.graph.blocks[block].instructions.start);
            if live == self.live_in[block] {
                continue;
            }
            self.live_in[block] = live;
            for &predecessor in &self.graph.blocks[block].predecessors {
                if !std::mem::replace(&mut is_pending[predecessor], true) {
                    pending.push(predecessor);
                }
            }
        }
    }

    /// Works back from the end of the block to the instruction at `index`.
    fn live_before(&self, notes: &FrameNotes, block: usize, index: usize) -> Live {
        let block = &self.graph.blocks[block];
        let mut live = self.places.none();
        for &successor in &block.successors {
            live.include(&self.live_in[successor]);
        }
        for instruction in self.graph.instructions[index..block.instructions.end].iter().rev() {
            self.step_back(notes, instruction, &mut live);
        }
        live
    }

    fn step_back(&self, notes: &FrameNotes, instruction: &Instruction, live: &mut Live) {
        let places = &self.places;
        if let Some((to, from)) = instruction.copy {
            let need = places.take(live, to);
            // What goes into a slot may be read through a pointer to that.
            let is_slot = matches!(to, Place::Word(offset) if offset < self.shape.spills.start);
            if let Some(need) = if is_slot { Some(Need::Pointer) } else { need } {
                places.add(live, from, need);
            }
            return;
        }

        let passed = match instruction.next {
            Next::Call => {
                let call = notes.call(instruction.end);
                self.clobber(live, call);
                &ARGUMENTS[..call.registers]
            }
            Next::Return => &RESULTS[..notes.result_registers],
            _ => &[],
        };
        for &place in &instruction.writes {
            places.take(live, place);
        }
        for &register in passed {
            places.add(live, Place::Register(register), Need::Pointer);
        }
        for &(place, need) in &instruction.reads {
            places.add(live, place, need);
        }
    }

    fn clobber(&self, live: &mut Live, call: Call) {
        if !call.preserves_all {
            for register in CLOBBERED {
                self.places.take(live, Place::Register(register));
            }
        }
    }
}
