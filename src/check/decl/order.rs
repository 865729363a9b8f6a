//! The order in which packages and their variables are initialised.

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
    pub(super) fn order_initializers(
        &mut self,
        objects: &[ObjectId],
        is_script: bool,
    ) -> Vec<Arc<Initializer>> {
        if objects.iter().all(|&object| self.initializer(object).is_none()) {
            return Vec::new();
        }

        // A group is a strongly connected component. It goes by the number of one of its members.
        let graph = self.reference_graph(objects);
        let groups = graph.components();
        let mut variables = vec![Vec::new(); objects.len()];
        let mut has_function = vec![false; objects.len()];
        for (node, &object) in objects.iter().enumerate() {
            if self.object(object).is_variable() {
                variables[groups[node]].push(node);
            } else {
                has_function[groups[node]] = true;
            }
        }

        // A script may have a table of functions that use the table: they see it zero until it is filled.
        for (group, members) in variables.iter().enumerate() {
            if let Some(&first) = members.first()
                && !(is_script && has_function[group])
                && let Some(cycle) = graph.cycle_through(first, &groups)
            {
                self.report_cycle(cycle.into_iter().map(|node| objects[node]).collect());
            }
        }

        let order = graph.dependencies_first(&groups, |group| variables[group].first().copied());
        let variables = order.into_iter().flat_map(|group| &variables[group]);
        variables
            .map(|&node| objects[node])
            .filter(|&variable| self.first_target(variable) == variable)
            .filter_map(|variable| self.initializer(variable).cloned())
            .collect()
    }

    /// Has a node for each of `objects`, and an edge for each reference among them.
    fn reference_graph(&self, objects: &[ObjectId]) -> Graph {
        let nodes: FxHashMap<ObjectId, usize> = objects.iter().copied().zip(0..).collect();
        let successors = |object| {
            let references = self.declarations[object].references.objects.iter();
            references.filter_map(|&other| nodes.get(&self.first_target(other)).copied()).collect()
        };
        Graph { successors: objects.iter().map(successors).collect() }
    }

    /// Variables that share an initialiser are represented by the first of them, and all else by itself.
    pub(crate) fn first_target(&self, object: ObjectId) -> ObjectId {
        self.initializer(object).map_or(object, |shared| shared.targets[0])
    }

    fn initializer(&self, object: ObjectId) -> Option<&Arc<Initializer>> {
        match &self.object(object).kind {
            ObjectKind::Global(initializer) => initializer.as_ref(),
            _ => None,
        }
    }
}
