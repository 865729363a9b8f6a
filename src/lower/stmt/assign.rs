//! Assignments and declarations.
//!
//! First the operands on the left and the values on the right are evaluated; then each target is checked
//! and assigned in turn.
//!
//! ```text
//! i, s[i] = f(), x        v1 = f()              calls come first
//!                         v2 = x                the values
//!                         v3 = s; v4 = i        what says where the targets are
//!                         i = v1
//!                         check v4 < len(v3); v3[v4] = v2
//! ```

use crate::check::{Constant, Mode};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Ident};
use crate::types::TypeKind;

impl Lowerer<'_> {
    /// `var names = values` or `names := values`.
    pub fn define(&mut self, names: &[Ident], values: &[Expr]) {
        let values = self.values(values);
        self.keep_if_measured(&values);
        let mut values = self.snapshots(values).into_iter();
        for &name in names {
            self.define_one(name, values.next());
        }
    }

    pub fn define_one(&mut self, name: Ident, value: Option<Operand>) {
        if name.name.is_blank() {
            return;
        }
        match (self.object(name.id), value) {
            // `:=` only assigns to a name that its scope has already.
            (variable, Some(value)) if !self.m.checker.info.defines(name.id) => {
                let place = self.variable(variable);
                self.assign(&place, value);
            }
            (variable, value) => self.declare(variable, value),
        }
    }

    pub fn assignment(&mut self, targets: &[Expr], values: &[Expr]) {
        if let ([target], [value]) = (targets, values)
            && self.append_in_place(target, value)
        {
            return;
        }
        self.hoist_all(targets);
        let values = self.values(values);
        self.keep_if_measured(&values);
        self.assign_all(&Vec::from_iter(targets), values);
    }

    /// Assigns to targets from which everything has been hoisted.
    pub fn assign_all(&mut self, targets: &[&Expr], values: Vec<Operand>) {
        let values = self.snapshots(values);
        if targets.len() > 1 {
            for target in targets {
                self.evaluate_location(target);
            }
        }
        for (target, value) in targets.iter().zip(values) {
            self.assign_to(target.unparen(), value);
        }
    }

    /// Protects several values from one another's assignment.
    pub fn snapshots(&mut self, values: Vec<Operand>) -> Vec<Operand> {
        if values.len() == 1 {
            values
        } else {
            values.into_iter().map(|value| self.snapshot(value)).collect()
        }
    }

    /// Evaluates the pointers, slices, maps and indices that say where a target is.
    fn evaluate_location(&mut self, target: &Expr) {
        let keep = |this: &mut Self, operand: &Expr| {
            let value = this.expr(operand);
            let value = this.snapshot(value);
            this.evaluated.insert(operand.id, value);
        };
        let (base, index) = match &target.kind {
            ExprKind::Paren(inner) => return self.evaluate_location(inner),
            ExprKind::Star(pointer) => return keep(self, pointer),
            ExprKind::Index { base, indices, .. } => (base, indices.first()),
            ExprKind::Selector { base, name }
                if let Some(selection) = self.m.checker.info.selection(target.id).cloned() =>
            {
                let (to_pointer, _) = self.split_after_pointers(base, &selection.member.path);
                if !to_pointer.is_empty() {
                    return self.keep_embedded_pointer(base, to_pointer, *name);
                }
                (base, None)
            }
            _ => return,
        };

        let ty = self.type_of(base.id);
        match self.kind(ty) {
            // The target is a part of the base itself, not of what the base refers to.
            TypeKind::Array(..) | TypeKind::Struct(_) => self.evaluate_location(base),
            _ => keep(self, base),
        }
        if let Some(index) = index {
            keep(self, index);
        }
    }

    /// `x.f` may be short for `x.pointer.f`. The pointer has no expression, so it is kept under the `f`.
    fn keep_embedded_pointer(&mut self, base: &Expr, path: &[u32], field: Ident) {
        let whole = self.place(base);
        self.at(field.span);
        let place = self.embedded(whole, path);
        let pointer = self.load(&place);
        self.evaluated.insert(field.id, pointer);
    }

    fn assign_to(&mut self, target: &Expr, value: Operand) {
        if target.as_ident().is_some_and(|name| name.name.is_blank()) {
            return;
        }
        self.trace_channel(target, &value);
        match &target.kind {
            ExprKind::Index { base, indices, .. }
                if self.m.checker.info.mode(target.id) == Mode::MapIndex =>
            {
                let map = self.expr(base);
                let key = self.expr(&indices[0]);
                self.at(target.span);
                self.map_store(&map, key, value);
            }
            _ => {
                let place = self.place(target);
                self.assign(&place, value);
            }
        }
    }

    /// `target op= value`, or with one for the value, `target++` and `target--`.
    pub fn update(&mut self, target: &Expr, op: BinaryOp, value: Option<&Expr>) {
        let target = target.unparen();
        self.hoist(target);
        let ty = self.type_of(target.id);
        let right = match value {
            Some(value) => self.evaluate(value),
            None => self.constant(&Constant::Int(1.into()), ty),
        };

        // The target is located once, so `m[k] += x` hashes the key once.
        self.at(target.span);
        let place = match &target.kind {
            ExprKind::Index { base, indices, .. }
                if self.m.checker.info.mode(target.id) == Mode::MapIndex =>
            {
                let map = self.expr(base);
                let key = self.expr(&indices[0]);
                // These must not have added the key when they panic. In Go, a negative shift has.
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                    let (left, _) = self.map_load(&map, key.clone());
                    let result = self.arithmetic(op, left, right);
                    return self.map_store(&map, key, result);
                }
                self.map_entry(&map, key)
            }
            _ => self.place(target),
        };

        let left = self.load(&place);
        let result = self.arithmetic(op, left, right);
        self.store(&place, &result);
    }
}
