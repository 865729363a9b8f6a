//! Directed graphs over numbered nodes. Nothing here recurses, since paths can be long.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::NodeFiltered;

pub(super) struct Graph(DiGraph<(), ()>);

impl Graph {
    pub fn new(nodes: usize) -> Graph {
        let mut graph = DiGraph::with_capacity(nodes, 0);
        for _ in 0..nodes {
            graph.add_node(());
        }
        Graph(graph)
    }

    pub fn add_edge(&mut self, from: usize, to: usize) {
        self.0.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
    }

    /// Names each node's strongly connected component by one of its members.
    pub fn components(&self) -> Vec<usize> {
        let mut components = vec![0; self.0.node_count()];
        for members in kosaraju_scc(&self.0) {
            for member in &members {
                components[member.index()] = members[0].index();
            }
        }
        components
    }

    /// The nodes of a cycle through `start`, beginning there. It is a shortest one.
    pub fn cycle_through(&self, start: usize, components: &[usize]) -> Option<Vec<usize>> {
        let is_within = |node: NodeIndex| components[node.index()] == components[start];
        let start = NodeIndex::new(start);
        if !self.0.neighbors(start).any(is_within) {
            return None;
        }

        let component = NodeFiltered::from_fn(&self.0, is_within);
        let leads_back = |node| self.0.contains_edge(node, start);
        let (_, path) = astar(&component, start, leads_back, |_| 1, |_| 0)?;
        Some(path.into_iter().map(NodeIndex::index).collect())
    }

    /// The components, each after those that it leads to. Of those that could be next, the one of the
    /// lowest `rank` is.
    pub fn dependencies_first<Rank: Ord>(
        &self,
        components: &[usize],
        rank: impl Fn(usize) -> Rank,
    ) -> Vec<usize> {
        let mut dependents = vec![Vec::new(); components.len()];
        let mut waits_for = vec![0; components.len()];
        for edge in self.0.raw_edges() {
            let dependent = components[edge.source().index()];
            let needed = components[edge.target().index()];
            if needed != dependent {
                dependents[needed].push(dependent);
                waits_for[dependent] += 1;
            }
        }

        let entry = |component| Reverse((rank(component), component));
        let mut ready: BinaryHeap<_> = (0..components.len())
            .filter(|&node| components[node] == node && waits_for[node] == 0)
            .map(entry)
            .collect();
        let mut order = Vec::new();
        while let Some(Reverse((_, component))) = ready.pop() {
            order.push(component);
            for &dependent in &dependents[component] {
                waits_for[dependent] -= 1;
                if waits_for[dependent] == 0 {
                    ready.push(entry(dependent));
                }
            }
        }
        order
    }
}
