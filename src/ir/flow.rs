//! The shape of a function's control flow: order, dominators and loops.

use smallvec::SmallVec;

use super::{Block, Function, PerBlock};

/// An index into [`Flow::loops`]. An inner loop's is greater than its outer loops'.
pub type LoopId = usize;

pub struct Flow {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    nodes: PerBlock<Node>,
    /// The first stands for the whole function.
    pub loops: Vec<Loop>,
    /// Whether `goto` made a cycle with two ways in, which [`Flow::loops`] does not describe.
    pub irreducible: bool,
}

#[derive(Default)]
struct Node {
    /// One more than its index in `order`; zero if it is unreachable.
    rank: u32,
    /// One for each edge from a reachable block.
    predecessors: SmallVec<[Block; 2]>,
    dominator: Block,
    /// Its position in a walk down the dominator tree.
    first: u32,
    /// It dominates the blocks whose `first` is in `first..first + size`.
    size: u32,
    innermost: LoopId,
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub header: Block,
    pub parent: LoopId,
}

impl Flow {
    pub fn of(function: &Function) -> Flow {
        let mut flow = Flow {
            order: Vec::with_capacity(function.blocks.len()),
            nodes: function.blocks.values().map(|_| Node::default()).collect(),
            loops: vec![Loop { header: Function::ENTRY, parent: 0 }],
            irreducible: false,
        };
        flow.sort(function);
        flow.find_dominators();
        flow.number_dominator_tree();
        flow.find_loops();
        flow
    }

    fn node(&self, block: Block) -> &Node {
        &self.nodes[block]
    }

    pub fn has_loops(&self) -> bool {
        self.loops.len() > 1 || self.irreducible
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.node(block).rank != 0
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.node(block).predecessors
    }

    pub fn dominator(&self, block: Block) -> Block {
        self.node(block).dominator
    }

    /// The block, and those that dominate it from the nearest to the entry.
    pub fn dominators(&self, block: Block) -> impl Iterator<Item = Block> {
        let above = |&block: &Block| (block != Function::ENTRY).then(|| self.dominator(block));
        std::iter::successors(Some(block), above)
    }

    /// Whether every way to `below` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.node(below).first.wrapping_sub(self.node(above).first) < self.node(above).size
    }

    /// Every cycle has such an edge.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.node(to).rank <= self.node(from).rank
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.latches(block).next().is_some()
    }

    /// The blocks that jump back to this one.
    fn latches(&self, header: Block) -> impl Iterator<Item = Block> {
        let predecessors = self.predecessors(header).iter().copied();
        predecessors.filter(move |&from| self.is_back_edge(from, header))
    }

    /// Where a loop is entered from, if only one edge leads into it.
    pub fn only_entry(&self, header: Block) -> Option<Block> {
        let mut entries =
            self.predecessors(header).iter().filter(|&&from| !self.is_back_edge(from, header));
        entries.next().copied().filter(|_| entries.next().is_none())
    }

    pub fn innermost(&self, block: Block) -> LoopId {
        self.node(block).innermost
    }

    /// Those that hold no other.
    pub fn innermost_loops(&self) -> Vec<LoopId> {
        let mut is_outer = vec![self.irreducible; self.loops.len()];
        for inner in &self.loops {
            is_outer[inner.parent] = true;
        }
        (0..self.loops.len()).filter(|&id| !is_outer[id]).collect()
    }

    /// The blocks that run in every whole turn of a loop, from its header on.
    pub fn spine(&self, header: Block) -> Vec<Block> {
        let last = self.latches(header).reduce(|a, b| self.climb(a, b, |_| true));
        let above = |&block: &Block| (block != header).then(|| self.dominator(block));
        let mut spine: Vec<Block> = std::iter::successors(last, above).collect();
        spine.reverse();
        spine
    }

    /// A loop and those around it, innermost first. The whole function is not among them.
    pub fn enclosing(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(Some(id), |&id| Some(self.loops[id].parent)).take_while(|&id| id != 0)
    }

    /// The innermost loop that contains both.
    pub fn common_loop(&self, mut a: LoopId, mut b: LoopId) -> LoopId {
        while a != b {
            if a > b { a = self.loops[a].parent } else { b = self.loops[b].parent }
        }
        a
    }

    pub fn contains(&self, outer: LoopId, block: Block) -> bool {
        self.common_loop(outer, self.innermost(block)) == outer
    }

    /// The blocks in the order of a walk down the dominator tree.
    pub fn dominator_order(&self) -> Vec<Block> {
        let mut order = self.order.clone();
        for &block in &self.order {
            order[self.node(block).first as usize] = block;
        }
        order
    }

    /// A depth-first walk, during which a rank of 1 means "seen".
    fn sort(&mut self, function: &Function) {
        // The last edge is followed first, so that the first edge's target comes next in the order.
        let mut path = vec![(Function::ENTRY, function[Function::ENTRY].exit.edges().iter())];
        self.nodes[Function::ENTRY].rank = 1;
        while let Some((block, edges)) = path.last_mut() {
            let block = *block;
            let Some(edge) = edges.next_back() else {
                self.order.push(block);
                path.pop();
                continue;
            };
            let node = &mut self.nodes[edge.to];
            node.predecessors.push(block);
            if std::mem::replace(&mut node.rank, 1) == 0 {
                path.push((edge.to, function[edge.to].exit.edges().iter()));
            }
        }

        self.order.reverse();
        for (&block, rank) in self.order.iter().zip(1..) {
            self.nodes[block].rank = rank;
        }
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        self.refine_dominators(false);
        if self.order.iter().any(|&block| self.is_header(block)) {
            while self.refine_dominators(true) {}
        }
    }

    /// Tells whether any changed. The first round cannot follow back edges, whose blocks have none yet.
    fn refine_dominators(&mut self, follows_back_edges: bool) -> bool {
        let mut changed = false;
        let mut passed_for = PerBlock::from(vec![Function::ENTRY; self.nodes.len()]);
        for &block in &self.order[1..] {
            let predecessors = self.predecessors(block).iter().copied();
            let known =
                predecessors.filter(|&from| follows_back_edges || !self.is_back_edge(from, block));
            // What one predecessor's climb has passed is below the dominator so far, and so ends the
            // next one's. Otherwise the exit of a function with many returns would take quadratic time.
            let mut is_new = |passed| std::mem::replace(&mut passed_for[passed], block) != block;
            let dominator = known
                .reduce(|found, from| self.climb(found, from, &mut is_new))
                .unwrap_or_default();
            changed |= self.nodes[block].dominator != dominator;
            self.nodes[block].dominator = dominator;
        }
        changed
    }

    /// Gives each subtree a range of numbers, so that [`Flow::dominates`] is one comparison.
    fn number_dominator_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.nodes[block].size += 1;
            if block != Function::ENTRY {
                let Node { dominator, size, .. } = *self.node(block);
                self.nodes[dominator].size += size;
            }
        }

        let mut next_child = PerBlock::from(vec![1; self.nodes.len()]);
        for &block in &self.order[1..] {
            let Node { dominator, size, .. } = *self.node(block);
            let first = next_child[dominator];
            next_child[dominator] += size;
            self.nodes[block].first = first;
            next_child[block] = first + 1;
        }
    }

    /// Goes up from both blocks to their common dominator, unless `b` comes to one that is not new.
    fn climb(&self, mut a: Block, mut b: Block, mut is_new: impl FnMut(Block) -> bool) -> Block {
        while a != b {
            if self.node(a).rank > self.node(b).rank {
                a = self.dominator(a)
            } else if is_new(b) {
                b = self.dominator(b)
            } else {
                break;
            }
        }
        a
    }

    /// Outer loops come first in the order, so inner ones overwrite their claims.
    fn find_loops(&mut self) {
        for index in 0..self.order.len() {
            let header = self.order[index];
            let mut pending: Vec<Block> = self.latches(header).collect();
            let back_edges = pending.len();
            pending.retain(|&from| self.dominates(header, from));
            self.irreducible |= pending.len() != back_edges;
            if pending.is_empty() {
                continue;
            }

            // The loop is what leads to a latch without passing the header.
            let id = self.loops.len();
            self.loops.push(Loop { header, parent: self.innermost(header) });
            self.nodes[header].innermost = id;
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut self.nodes[block].innermost, id) != id {
                    pending.extend(self.predecessors(block));
                }
            }
        }
    }
}
