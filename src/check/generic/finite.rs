//! Refusing programs whose generic code would need endlessly many instances.
//!
//! Each instantiation lets types flow from the parameters in its arguments to the parameters that it
//! binds. If an argument is more than a bare parameter, the type grows on the way; instances are
//! endless exactly when a type can grow on a cycle.

use rustc_hash::FxHashSet;

use crate::check::Checker;
use crate::check::graph::Graph;
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::types::TypeId;

pub(crate) struct Flow {
    pub param: TypeId,
    pub arg: TypeId,
    pub span: Span,
}

impl Checker {
    pub(crate) fn check_instantiation_is_finite(&mut self) {
        let flows = std::mem::take(&mut self.flows);
        let node = |param| self.param_index(self.param_decl(param).original);
        let mut graph = Graph::new(self.params.len());
        let mut growing = Vec::new();
        for flow in &flows {
            for source in self.types.params_in(flow.arg) {
                graph.add_edge(node(source), node(flow.param));
                if source != flow.arg {
                    growing.push((node(source), node(flow.param), flow));
                }
            }
        }

        let components = graph.components();
        let mut reported = FxHashSet::default();
        for (from, to, flow) in growing {
            if components[from] == components[to] && reported.insert(components[to]) {
                let param = self.type_string(flow.param);
                let arg = self.type_string(flow.arg);
                let declared = self.object(self.param_decl(flow.param).object).span;
                let error = Diagnostic::new(
                    declared,
                    format!("instantiation cycle: {param} would stand for ever larger types"),
                );
                self.report(
                    error.with_secondary(
                        flow.span,
                        format!("{param} becomes {arg} each time round"),
                    ),
                );
            }
        }
    }
}
