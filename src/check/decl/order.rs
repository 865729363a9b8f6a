//! The order in which a package's variables are initialised.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::check::graph::Graph;
use crate::check::{Checker, Initializer, Mode, ObjectId, ObjectKind};
use crate::syntax::ast::{Element, Expr, ExprKind, UnaryOp};
use crate::types::{TypeId, TypeKind};

impl Checker {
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
        let mut initializers: Vec<_> = variables
            .map(|&node| objects[node])
            .filter(|&variable| self.first_target(variable) == variable)
            .filter_map(|variable| self.initializer(variable).cloned())
            .collect();

        // An initialiser that reaches a later variable by way of an interface has no known need of it.
        // In Go it finds the value all the same, if that is data in the executable.
        initializers.sort_by_cached_key(|initializer| !self.is_static(initializer.value()));
        initializers
    }

    /// Whether Go's compiler works the value out: it reads no variable, has no effect and cannot panic.
    pub(super) fn is_static(&self, expr: &Expr) -> bool {
        if matches!(self.info.mode(expr.id), Mode::Constant | Mode::Nil) {
            return true;
        }
        let names = |expr: &Expr| self.info.object(expr.id).map(|object| self.object(object));
        let kind_of = |expr: &Expr| self.types.kind(self.shape(self.info.type_of(expr.id)));

        match &expr.kind {
            ExprKind::Func(_) => true,
            ExprKind::Paren(inner) => self.is_static(inner),
            ExprKind::Ident(_) | ExprKind::Selector { .. } => {
                names(expr).is_some_and(|object| object.as_func().is_some())
            }
            ExprKind::Unary { op: UnaryOp::Address, operand } => {
                names(operand).is_some() || self.is_static(operand)
            }
            ExprKind::Composite { elements, .. } => {
                let is_list = match *kind_of(expr) {
                    TypeKind::Map(..) => false,
                    // An element that leaves out `&T`.
                    TypeKind::Pointer(base) => {
                        !matches!(self.types.kind(self.shape(base)), TypeKind::Map(..))
                    }
                    _ => true,
                };
                is_list && elements.iter().all(|Element { value, .. }| self.is_static(value))
            }
            ExprKind::Call { callee, args, .. } => {
                let [arg] = &args[..] else { return false };
                let makes_error = names(callee).is_some_and(|function| {
                    function.name == "New"
                        && function.package.is_some_and(|id| self.package(id).path == "errors")
                });
                // Converting a slice to an array may panic.
                let converts = self.info.mode(callee.id) == Mode::Type
                    && !matches!(kind_of(arg), TypeKind::Slice(_));
                (makes_error || converts) && self.is_static(arg)
            }
            _ => false,
        }
    }

    /// The underlying type of one that has been resolved, but for the arguments of a generic one.
    fn shape(&self, ty: TypeId) -> TypeId {
        self.named_id(ty).map_or(ty, |named| self.named_decl(named).underlying)
    }

    /// Has a node for each of `objects`, and an edge for each reference among them.
    fn reference_graph(&self, objects: &[ObjectId]) -> Graph {
        let nodes: FxHashMap<ObjectId, usize> = objects.iter().copied().zip(0..).collect();
        let mut graph = Graph::new(objects.len());
        for (node, object) in objects.iter().enumerate() {
            for &other in &self.declarations[object].references.objects {
                if let Some(&needed) = nodes.get(&self.first_target(other)) {
                    graph.add_edge(node, needed);
                }
            }
        }
        graph
    }

    /// Variables that share an initialiser are represented by the first of them, and all else by itself.
    pub(crate) fn first_target(&self, object: ObjectId) -> ObjectId {
        self.initializer(object).map_or(object, |shared| shared.targets[0])
    }

    pub(crate) fn initializer(&self, object: ObjectId) -> Option<&Arc<Initializer>> {
        match &self.object(object).kind {
            ObjectKind::Global(initializer) => initializer.as_ref(),
            _ => None,
        }
    }
}
