//! Working out package-level declarations on demand, and finding cycles among them.

use std::sync::Arc;

use super::{ConstSource, Source};
use crate::check::expr::Usage;
use crate::check::limits::MAX_DEPTH;
use crate::check::object::Progress;
use crate::check::{Checker, Constant, Initializer, Mode, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::syntax::ast::ExprKind;
use crate::types::TypeId;

const LONGEST_CYCLE_SHOWN: usize = 8;

impl Checker {
    /// Gives an object its type, and a constant its value. Returns false if that takes the object itself.
    pub(crate) fn resolve(&mut self, id: ObjectId) -> bool {
        match self.object(id).progress {
            Progress::Done => return true,
            Progress::Resolving => {
                self.report_cycle_at(id);
                return false;
            }
            Progress::Pending => self.object_mut(id).progress = Progress::Resolving,
        }

        let file = self.declarations[&id].file;
        let source = self.declarations[&id].source.clone();
        self.while_resolving(id, |this| {
            this.in_file(file, |this| match source {
                Source::Const(source) => this.resolve_const(id, &source),
                Source::Type(spec) => this.resolve_alias(id, &spec),
                Source::Func => this.resolve_func(id),
                Source::Var(spec) => {
                    this.enter_variable(id);
                    match &spec.ty {
                        Some(ty) => this.object_mut(id).ty = this.type_expr(ty),
                        None => this.check_initializer(id),
                    }
                }
            })
        });
        self.object_mut(id).progress = Progress::Done;
        true
    }

    /// Checks all of a declaration.
    pub(crate) fn complete(&mut self, id: ObjectId) {
        self.resolve(id);
        let Some(declaration) = self.declarations.get_mut(&id) else { return };
        if std::mem::replace(&mut declaration.is_complete, true) {
            return;
        }

        let file = declaration.file;
        let source = declaration.source.clone();
        self.in_file(file, |this| match source {
            Source::Const(_) => {}
            Source::Type(_) => this.complete_type(id),
            Source::Var(_) => {
                this.enter_variable(id);
                this.check_initializer(id);
            }
            Source::Func => {
                this.check_func_body(id);
                this.record_references(id);
            }
        });
    }

    pub(super) fn while_resolving(&mut self, id: ObjectId, resolve: impl FnOnce(&mut Checker)) {
        if self.depth > MAX_DEPTH {
            let error = Diagnostic::new(
                self.object(id).span,
                "too long a chain of declarations that need later ones",
            );
            return self.report(error.with_hint("declare things before what is made from them"));
        }
        self.resolving.push(id);
        self.depth += 1;
        resolve(self);
        self.depth -= 1;
        self.resolving.pop();
    }

    pub(crate) fn resolve_const(&mut self, id: ObjectId, source: &ConstSource) {
        let outer = self.context.iota.replace(source.iota);
        let first_error = self.diagnostics.len();
        if let Some((ty, value)) = self.const_value(source) {
            let object = self.object_mut(id);
            object.ty = ty;
            object.kind = ObjectKind::Const(Some(value));
        }
        self.context.iota = outer;
        if !Arc::ptr_eq(&source.spec, &source.repeated) {
            self.move_errors_to_repetition(first_error, source);
        }
    }

    /// A mistake that the repeated spec has by itself stays there, to be reported once.
    fn move_errors_to_repetition(&mut self, first_error: usize, source: &ConstSource) {
        let (earlier, errors) = self.diagnostics.split_at_mut(first_error);
        let repeated = source.repeated.span;
        for error in errors
            .iter_mut()
            .filter(|error| (repeated.start..repeated.end).contains(&error.span.start))
        {
            if earlier
                .last()
                .is_none_or(|last| last.span != error.span || last.title != error.title)
            {
                let written =
                    std::mem::replace(&mut error.span, source.spec.names[source.index].span);
                *error = error.clone().with_secondary(written, "this is repeated for it");
            }
        }
    }

    fn const_value(&mut self, source: &ConstSource) -> Option<(TypeId, Constant)> {
        let names = &source.spec.names;
        let values = &source.repeated.values;
        if source.index == 0 && values.len() > names.len() {
            self.error(
                values[names.len()].span,
                "extra init expr: there are more values than constants",
            );
        }

        let declared = source.repeated.ty.as_ref().map(|expr| (self.type_expr(expr), expr.span));
        let Some(expr) = values.get(source.index) else {
            let name = names[source.index];
            return self.fail(name.span, format!("missing init expr for constant {}", name.name));
        };

        let operand = self.value(expr);
        if let Some((ty, span)) = declared
            && self.basic(ty).is_none()
        {
            self.valid(ty)?;
            return self.fail(span, format!("invalid constant type {}", self.type_string(ty)));
        }

        let mut operand = operand?;
        if operand.mode != Mode::Constant {
            return self.reject(&operand, "{} is not constant");
        }
        if let Some((ty, _)) = declared {
            self.assign(&mut operand, ty, Usage::In("constant declaration"))?;
        }
        Some((operand.ty, operand.value?))
    }

    /// A script may write `var log = log.New(…)`, as a function may. In Go's package block, where the
    /// second `log` would be the variable, that is always a cycle.
    fn enter_variable(&mut self, variable: ObjectId) {
        if self.file().is_script {
            self.context.undeclared = Some(self.first_target(variable));
        }
    }

    fn check_initializer(&mut self, id: ObjectId) {
        let ObjectKind::Global(Some(initializer)) = self.object(id).kind.clone() else { return };
        let Initializer { targets, spec, index } = &*initializer;
        let declared = spec.ty.as_ref().map(|_| self.object(id).ty);
        for &target in targets {
            self.declarations
                .entry(target)
                .and_modify(|declaration| declaration.is_complete = true);
        }

        let values = if spec.values.len() == spec.names.len() {
            &spec.values[*index..=*index]
        } else {
            &spec.values
        };

        let wanted = vec![declared; targets.len()];
        let types =
            self.assign_values(&wanted, values, spec.span, Usage::In("variable declaration"));
        for (&target, ty) in targets.iter().zip(types) {
            let object = self.object_mut(target);
            object.ty = ty;
            object.progress = Progress::Done;
        }
        self.record_references(targets[0]);
    }

    fn record_references(&mut self, id: ObjectId) {
        let references = std::mem::take(&mut self.context.references);
        self.declarations.entry(id).and_modify(|declaration| declaration.references = references);
    }

    /// Reports that `id` is needed to resolve itself, and gives up on all that is in the cycle.
    pub(super) fn report_cycle_at(&mut self, id: ObjectId) {
        let start = self.resolving.iter().rposition(|&object| object == id).unwrap_or_default();
        let cycle = self.resolving[start..].to_vec();
        for &member in &cycle {
            self.object_mut(member).progress = Progress::Done;
            self.abandon_type(member);
        }
        self.report_cycle(cycle);
    }

    /// Each member refers to the next, and the last to the first.
    pub(super) fn report_cycle(&mut self, mut cycle: Vec<ObjectId>) {
        let is_func = |id: ObjectId| self.object(id).as_func().is_some();
        let is_alias = |id: ObjectId| self.type_spec(id).is_some_and(|spec| spec.is_alias);

        // The report starts at the same member wherever the cycle was entered. An alias only passes it on.
        let rank = |id: ObjectId| (is_func(id), is_alias(id), self.object(id).span);
        let first = (0..cycle.len()).min_by_key(|&at| rank(cycle[at]));
        let Some(first) = first else { return };
        cycle.rotate_left(first);
        let start = self.object(cycle[0]);
        let mut error = match start.kind {
            ObjectKind::TypeName(_) => {
                let error =
                    Diagnostic::new(start.span, format!("invalid recursive type {}", start.name));
                let is_struct = self.type_spec(cycle[0]).is_some_and(|spec| {
                    !spec.is_alias && matches!(spec.ty.kind, ExprKind::StructType(_))
                });
                if is_struct {
                    error.with_hint("a struct can hold a pointer to itself, but not itself")
                } else {
                    error
                }
            }
            _ => Diagnostic::new(start.span, format!("initialization cycle for {}", start.name)),
        };

        for (at, &member) in cycle.iter().enumerate().take(LONGEST_CYCLE_SHOWN) {
            let member = self.object(member);
            let next = self.object(cycle[(at + 1) % cycle.len()]);
            let text = format!(
                "{} refers to {}",
                member.name,
                if cycle.len() == 1 { "itself" } else { next.name.as_str() }
            );
            error = if at == 0 {
                error.with_label(text)
            } else {
                error.with_secondary(member.span, text)
            };
        }
        self.report(error);
    }
}
