//! Directed graphs, as lists of successors. Nothing here recurses, since paths can be long.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(super) struct Graph {
    pub successors: Vec<Vec<usize>>,
}

impl Graph {
    pub fn new(nodes: usize) -> Graph {
        Graph { successors: vec![Vec::new(); nodes] }
    }

    /// Names each node's strongly connected component by one of its members (Kosaraju's algorithm).
    pub fn components(&self) -> Vec<usize> {
        let mut reversed = Graph::new(self.successors.len());
        for (from, successors) in self.successors.iter().enumerate() {
            successors.iter().for_each(|&to| reversed.successors[to].push(from));
        }
        let mut seen = vec![false; self.successors.len()];
        let mut finished = Vec::with_capacity(seen.len());
        (0..seen.len())
            .for_each(|root| self.postorder(root, &mut seen, |node| finished.push(node)));

        seen.fill(false);
        let mut components = vec![0; seen.len()];
        for root in finished.into_iter().rev() {
            reversed.postorder(root, &mut seen, |node| components[node] = root);
        }
        components
    }

    /// The nodes of a shortest cycle through `start`, beginning there, within its component.
    pub fn cycle_through(&self, start: usize, components: &[usize]) -> Option<Vec<usize>> {
        let mut reached_from = rustc_hash::FxHashMap::default();
        let mut frontier = VecDeque::from([start]);
        while let Some(node) = frontier.pop_front() {
            for &next in
                self.successors[node].iter().filter(|&&next| components[next] == components[start])
            {
                if next == start {
                    let back =
                        std::iter::successors(Some(node), |node| reached_from.get(node).copied());
                    return Some(back.collect::<Vec<_>>().into_iter().rev().collect());
                }
                reached_from.entry(next).or_insert_with(|| {
                    frontier.push_back(next);
                    node
                });
            }
        }
        None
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
        for (node, successors) in self.successors.iter().enumerate() {
            for &needed in successors {
                if components[needed] != components[node] {
                    dependents[components[needed]].push(components[node]);
                    waits_for[components[node]] += 1;
                }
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

    fn postorder(&self, root: usize, seen: &mut [bool], mut visit: impl FnMut(usize)) {
        if std::mem::replace(&mut seen[root], true) {
            return;
        }
        let mut path = vec![(root, self.successors[root].iter())];
        while let Some((node, unexplored)) = path.last_mut() {
            if let Some(&next) = unexplored.find(|&&next| !seen[next]) {
                seen[next] = true;
                path.push((next, self.successors[next].iter()));
            } else {
                visit(*node);
                path.pop();
            }
        }
    }
}
