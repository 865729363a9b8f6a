//! The order in which packages and their variables are initialised.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::graph::Graph;
use crate::check::{Checker, Initializer, ObjectId, ObjectKind};
use crate::types::PackageId;

impl Checker {
    /// Each step takes the first package, by path, whose imports have all been taken.
    pub(crate) fn order_packages(&self, mut waiting: Vec<PackageId>) -> Vec<PackageId> {
        let root = waiting.pop();
        waiting.sort_by_key(|&package| &self.package(package).path);
        let mut unordered: FxHashSet<PackageId> = waiting.iter().copied().collect();
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |&package: &PackageId| {
                !self.package(package).imports.iter().any(|import| unordered.contains(import))
            };
            let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or_default());
            unordered.remove(&next);
            ordered.push(next);
        }
        ordered.extend(root);
        ordered
    }

    /// Each step takes the first variable, in source order, that needs none still waiting. Functions that
    /// call each other count as one node, which is taken as soon as it is ready.
    pub(crate) fn order_initializers(&mut self, objects: &[ObjectId]) -> Vec<Arc<Initializer>> {
        if objects.iter().all(|&object| self.initializer(object).is_none()) {
            return Vec::new();
        }
        let graph = self.reference_graph(objects);
        let components = graph.components();
        let mut reported = FxHashSet::default();
        for (node, &object) in objects.iter().enumerate() {
            if self.object(object).is_variable()
                && reported.insert(components[node])
                && let Some(cycle) = graph.cycle_through(node, &components)
            {
                self.report_cycle(cycle.into_iter().map(|node| objects[node]).collect());
            }
        }

        let mut dependents = Graph::new(objects.len());
        let mut needs = vec![0; objects.len()];
        for (node, successors) in graph.successors.iter().enumerate() {
            for &needed in
                successors.iter().filter(|&&needed| components[needed] != components[node])
            {
                dependents.successors[components[needed]].push(components[node]);
                needs[components[node]] += 1;
            }
        }
        let rank = |node: usize| Reverse((self.object(objects[node]).is_variable(), node));
        let roots = (0..objects.len()).filter(|&node| components[node] == node && needs[node] == 0);
        let mut ready: BinaryHeap<_> = roots.map(rank).collect();
        let mut ordered = Vec::new();
        while let Some(Reverse((_, node))) = ready.pop() {
            ordered.extend(
                self.initializer(objects[node])
                    .filter(|found| found.targets[0] == objects[node])
                    .cloned(),
            );
            for &dependent in &dependents.successors[node] {
                needs[dependent] -= 1;
                if needs[dependent] == 0 {
                    ready.push(rank(dependent));
                }
            }
        }
        ordered
    }

    /// Variables that share an initialiser are all represented by the first of them.
    fn reference_graph(&self, objects: &[ObjectId]) -> Graph {
        let nodes: FxHashMap<ObjectId, usize> = objects.iter().copied().zip(0..).collect();
        let node_of = |&object: &ObjectId| {
            nodes.get(&self.initializer(object).map_or(object, |shared| shared.targets[0])).copied()
        };
        let references =
            |object| self.declarations[object].references.iter().filter_map(node_of).collect();
        Graph { successors: objects.iter().map(references).collect() }
    }

    fn initializer(&self, object: ObjectId) -> Option<&Arc<Initializer>> {
        match &self.object(object).kind {
            ObjectKind::Global(initializer) => initializer.as_ref(),
            _ => None,
        }
    }
}
