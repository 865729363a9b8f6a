//! A function's machine code, cut into basic blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gol_runtime::arch::decode::{Decoder, Instruction, Next};
use smallvec::{SmallVec, smallvec};

use crate::codegen::FrameNotes;

pub struct Graph {
    /// In order of address, as are the blocks.
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
}

#[derive(Default)]
pub struct Block {
    pub instructions: Range<usize>,
    pub successors: SmallVec<[usize; 2]>,
    pub predecessors: SmallVec<[usize; 2]>,
}

impl Graph {
    /// Follows the code from its entries, since constants and jump tables lie among it.
    pub fn decode(decoder: &mut Decoder, notes: &FrameNotes, recovery: Option<u32>) -> Graph {
        let mut pending: Vec<u32> = [0].into_iter().chain(recovery).collect();
        let mut starts: BTreeSet<u32> = pending.iter().copied().collect();
        let mut decoded = BTreeMap::new();
        while let Some(offset) = pending.pop() {
            if decoded.contains_key(&offset) {
                continue;
            }
            let instruction = decoder.instruction(offset);
            let targets = targets(decoder, notes, &instruction);
            if !matches!(instruction.next, Next::Following | Next::Call) {
                starts.extend(&targets);
            }
            pending.extend(targets);
            decoded.insert(offset, instruction);
        }

        // Whatever follows a jump, a return or a trap was reached by a jump, and so starts a block.
        let mut graph = Graph { instructions: Vec::new(), blocks: Vec::new() };
        for (index, (offset, instruction)) in decoded.into_iter().enumerate() {
            match graph.blocks.last_mut() {
                Some(block) if !starts.contains(&offset) => block.instructions.end += 1,
                _ => {
                    graph.blocks.push(Block { instructions: index..index + 1, ..Block::default() })
                }
            }
            graph.instructions.push(instruction);
        }

        let starts = Vec::from_iter(starts);
        for from in 0..graph.blocks.len() {
            let last = &graph.instructions[graph.blocks[from].instructions.end - 1];
            for target in targets(decoder, notes, last) {
                let to = starts.binary_search(&target).expect("a block leads to a block");
                graph.blocks[from].successors.push(to);
                graph.blocks[to].predecessors.push(from);
            }
        }
        graph
    }

    /// The block and the index of the call whose return address this is.
    pub fn call_ending_at(&self, offset: u32) -> Option<(usize, usize)> {
        let index = self.instructions.binary_search_by_key(&offset, |inst| inst.end).ok()?;
        let block = self.blocks.partition_point(|block| block.instructions.end <= index);
        matches!(self.instructions[index].next, Next::Call).then_some((block, index))
    }
}

/// The offsets of the instructions that can run next.
fn targets(decoder: &Decoder, notes: &FrameNotes, instruction: &Instruction) -> SmallVec<[u32; 2]> {
    let end = instruction.end;
    match instruction.next {
        Next::Following | Next::Call => smallvec![end],
        Next::Jump(target) => smallvec![target],
        Next::Branch(target) => smallvec![target, end],
        Next::Table => decoder.table(end, notes.table_entries(end)).collect(),
        Next::Return | Next::Trap => SmallVec::new(),
    }
}
