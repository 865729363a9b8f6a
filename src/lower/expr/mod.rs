//! Expressions, and the order of their evaluation.
//!
//! Go fixes the order of calls and receives, but not when the variables between them are read. Programs
//! have come to rely on what its compiler does, which is to read them last: `return x, f()` gives the `x`
//! that `f` left. So the operands with effects are *hoisted*: evaluated first, and kept for the rest.
//!
//! ```text
//! x + f(y) * s[<-c]        hoist:  v1 = f(y); v2 = <-c        into `Lowerer::evaluated`
//!                          expr:   x + v1 * s[v2]
//! ```

mod append;
mod builtin;
pub mod call;
pub mod closure;
mod compare;
mod composite;
mod constant;
mod convert;
mod index;
mod interface;
mod map;
mod operator;
mod table;
mod unsafe_package;

use smallvec::smallvec;

use crate::check::{MemberKind, Mode};
use crate::ir::{Block, Exit, Value, Values};
use crate::lower::place::{Location, Place};
use crate::lower::{Lowerer, Operand, with_stack};
use crate::syntax::ast::{BinaryOp, Element, Expr, ExprKind, UnaryOp};
use crate::types::{TypeId, TypeKind};

impl Lowerer<'_> {
    /// The value of an expression that is no part of another.
    pub fn evaluate(&mut self, expr: &Expr) -> Operand {
        self.hoist(expr);
        self.expr(expr)
    }

    /// The values of a list, which may be one expression that has several or none.
    pub fn values(&mut self, exprs: &[Expr]) -> Vec<Operand> {
        self.hoist_list(exprs).unwrap_or_else(|| exprs.iter().map(|expr| self.expr(expr)).collect())
    }

    /// Hoists from a list. If that is one expression without exactly one value, gives its values.
    pub fn hoist_list(&mut self, exprs: &[Expr]) -> Option<Vec<Operand>> {
        if let [only] = exprs {
            let info = &self.m.checker.info;
            if info.mode(only.id) == Mode::CommaOk {
                let (value, ok) = self.comma_ok(only.unparen());
                return Some(vec![value, Operand::new(TypeId::BOOL, &[ok])]);
            }
            let kind = self.m.checker.types.kind(info.type_of(only.id));
            if info.mode(only.id) == Mode::NoValue || matches!(kind, TypeKind::Tuple(_)) {
                return Some(self.call(only.unparen()));
            }
        }
        self.hoist_all(exprs);
        None
    }

    /// `m[k]`, `x.(T)` or `<-c`, with its second value.
    fn comma_ok(&mut self, expr: &Expr) -> (Operand, Value) {
        self.hoist_all(operands(expr));
        match &expr.kind {
            ExprKind::Index { base, indices, .. } => {
                let map = self.expr(base);
                let key = self.borrowed_value(&indices[0]);
                self.map_load(&map, key)
            }
            ExprKind::TypeAssert { base, ty } => {
                let value = self.expr(base);
                let ty = self.type_of(ty.id);
                self.assert_or_zero(&value, ty)
            }
            ExprKind::Unary { operand, .. } => {
                let channel = self.expr(operand);
                self.receive(operand, &channel)
            }
            _ => unreachable!("no other expression has a second value"),
        }
    }

    pub fn hoist_all<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        for expr in exprs {
            self.hoist(expr);
        }
    }

    /// Evaluates those parts of the expression that Go's compiler does first, and keeps their values.
    pub fn hoist(&mut self, expr: &Expr) {
        if matches!(self.m.checker.info.mode(expr.id), Mode::Constant | Mode::Type)
            || self.evaluated.contains_key(&expr.id)
        {
            return;
        }

        let goes_first = match &expr.kind {
            ExprKind::Call { callee, args, .. } => {
                match self.m.checker.info.mode(callee.unparen().id) {
                    // Of the conversions, only a string's to a slice counts as a call.
                    Mode::Type => {
                        let from = self.type_of(args[0].id);
                        let to = self.type_of(expr.id);
                        self.is_string(from) && matches!(self.kind(to), TypeKind::Slice(_))
                    }
                    _ => true,
                }
            }
            ExprKind::Unary { op: UnaryOp::Recv, .. }
            | ExprKind::Binary { op: BinaryOp::LogicalAnd | BinaryOp::LogicalOr, .. }
            | ExprKind::Slice { .. }
            | ExprKind::TypeAssert { .. } => true,
            // Each entry of a map is a statement of its own. For constants that makes no difference.
            ExprKind::Composite { .. } => {
                let ty = self.type_of(expr.id);
                matches!(self.kind(ty), TypeKind::Map(..))
                    && operands(expr)
                        .any(|part| self.m.checker.info.mode(part.id) != Mode::Constant)
            }
            // Names follow the source, although a literal in a later call is lowered before this one.
            ExprKind::Func(literal) => {
                self.number_literal(literal.span);
                false
            }
            _ => false,
        };
        if goes_first {
            let value = self.expr(expr);
            self.evaluated.insert(expr.id, value);
        } else {
            with_stack(|| self.hoist_all(operands(expr)));
        }
    }

    /// The value of an expression from which everything has been hoisted.
    pub fn expr(&mut self, expr: &Expr) -> Operand {
        self.evaluated.remove(&expr.id).unwrap_or_else(|| with_stack(|| self.compute(expr)))
    }

    fn compute(&mut self, expr: &Expr) -> Operand {
        let expr = self.m.checker.info.without_type_args(expr);
        let ty = self.type_of(expr.id);
        if let Some(constant) = self.m.checker.info.constant(expr.id).cloned() {
            return self.constant(&constant, ty);
        }
        if self.m.checker.info.mode(expr.id) == Mode::Nil {
            return self.zero(ty);
        }
        if let Some(function) = self.named_function(expr) {
            return Operand::new(ty, &[self.function_value(function, ty)]);
        }

        let parts = match &expr.kind {
            ExprKind::Paren(inner) => self.expr(inner).parts,
            ExprKind::Func(literal) => smallvec![self.function_literal(expr, literal).0],
            ExprKind::Composite { elements, .. } => self.composite(ty, elements).parts,
            ExprKind::Slice { base, bracket, low, high, max } => {
                self.slice(base, *bracket, [low, high, max].map(Option::as_deref))
            }
            ExprKind::TypeAssert { base, .. } => {
                let value = self.evaluate(base);
                self.b.at(base.span.end);
                self.assert(&value, ty).parts
            }
            ExprKind::Call { callee, args, .. }
                if self.m.checker.info.mode(callee.unparen().id) == Mode::Type =>
            {
                let value = self.evaluate(&args[0]);
                self.convert(value, ty).parts
            }
            ExprKind::Call { .. } => self.call(expr).remove(0).parts,
            ExprKind::Unary { op, operand } => self.unary(*op, operand, expr),
            ExprKind::Binary { op: BinaryOp::LogicalAnd | BinaryOp::LogicalOr, .. } => {
                let no = self.b.new_block();
                let done = self.b.new_block();
                self.require(expr, no);
                self.boolean_from(no, done)
            }
            ExprKind::Binary { op, op_span, left, right } => {
                self.binary(*op, *op_span, left, right, ty)
            }
            ExprKind::Selector { base, .. }
                if let Some(selection) = self.m.checker.info.selection(expr.id).cloned()
                    && !matches!(selection.member.kind, MemberKind::Field(_)) =>
            {
                smallvec![self.method_value(base, &selection)]
            }
            _ => {
                let place = self.place(expr);
                let value = self.load(&place);
                self.name_contents(&value, expr);
                value.parts
            }
        };
        Operand { ty, parts }
    }

    /// Turns control flow into a value: true if it arrives from here, and false if from `no`.
    pub fn boolean_from(&mut self, no: Block, done: Block) -> Values {
        let yes = self.b.bool(true);
        let edge = self.b.edge(done, &[yes]);
        self.b.exit_to(Exit::Jump(edge), no);
        let no = self.b.bool(false);
        self.b.join(done, &[no])
    }

    /// Where an expression's value is, without copying more than is needed of it.
    pub fn place(&mut self, expr: &Expr) -> Place {
        let place = self.find_place(expr);
        if let Location::Memory(address) = place.location {
            self.name_memory(address, expr);
        }
        place
    }

    fn find_place(&mut self, expr: &Expr) -> Place {
        let info = &self.m.checker.info;
        let is_unevaluated = !self.evaluated.contains_key(&expr.id)
            && !matches!(info.mode(expr.id), Mode::Constant | Mode::Nil);
        let is_variable = info.mode(expr.id) == Mode::Variable;
        let selection = info.selection(expr.id);
        match &expr.kind {
            ExprKind::Paren(inner) if is_unevaluated => return self.place(inner),
            ExprKind::Star(pointer) if is_unevaluated => {
                let pointer = self.expr(pointer);
                self.at(expr.span);
                return self.dereference(pointer);
            }
            ExprKind::Selector { base, name }
                if is_unevaluated
                    && let Some(member) = selection.map(|selection| selection.member.clone())
                    && let MemberKind::Field(index) = member.kind =>
            {
                // An assignment may have read an embedded pointer: see `evaluate_location`.
                let (place, path) = match self.evaluated.remove(&name.id) {
                    Some(pointer) => {
                        (self.place_of(pointer), self.split_after_pointers(base, &member.path).1)
                    }
                    None => (with_stack(|| self.place(base)), &member.path[..]),
                };
                self.at(name.span);
                let place = self.embedded(place, path);
                let place = self.follow(place);
                return self.field(&place, index as usize);
            }
            ExprKind::Ident(_) | ExprKind::Selector { .. } if is_unevaluated && is_variable => {
                return self.variable(self.object(expr.id));
            }
            ExprKind::Index { base, bracket, indices }
                if is_unevaluated && info.type_args(base.id).is_none() =>
            {
                return with_stack(|| self.element(base, *bracket, &indices[0]));
            }
            _ => {}
        }

        // It is no variable, nor a part of one.
        let value = self.expr(expr);
        self.place_of(value)
    }

    /// Splits a path of embedded fields from `base` after the last that is a pointer.
    pub fn split_after_pointers<'a>(
        &mut self,
        base: &Expr,
        path: &'a [u32],
    ) -> (&'a [u32], &'a [u32]) {
        let mut ty = self.type_of(base.id);
        let mut split = 0;
        for (step, &index) in path.iter().enumerate() {
            let holder = self.m.checker.without_pointer(ty);
            let TypeKind::Struct(fields) = self.kind(holder) else {
                unreachable!("only a struct has fields")
            };
            ty = fields[index as usize].ty;
            if let TypeKind::Pointer(_) = self.kind(ty) {
                split = step + 1;
            }
        }
        path.split_at(split)
    }

    /// Goes on if the condition holds, and to `otherwise` if not.
    pub fn require(&mut self, condition: &Expr, otherwise: Block) {
        let next = self.b.new_block();
        self.branch(condition, next, otherwise);
        self.b.block = next;
    }

    /// Goes to `yes` or to `no`, without computing a boolean for `&&`, `||` or `!`.
    ///
    /// ```text
    /// a && !b            unless a goto no
    ///            second: if b goto no
    ///                    goto yes
    /// ```
    fn branch(&mut self, condition: &Expr, yes: Block, no: Block) {
        let is_constant = self.m.checker.info.mode(condition.id) == Mode::Constant;
        match &condition.unparen().kind {
            ExprKind::Unary { op: UnaryOp::Not, operand } if !is_constant => {
                with_stack(|| self.branch(operand, no, yes))
            }
            ExprKind::Binary {
                op: op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr),
                left,
                right,
                ..
            } if !is_constant => {
                let second = self.b.new_block();
                let (left_yes, left_no) =
                    if *op == BinaryOp::LogicalAnd { (second, no) } else { (yes, second) };
                with_stack(|| self.branch(left, left_yes, left_no));
                self.b.block = second;
                self.branch(right, yes, no);
            }
            _ => {
                let value = self.evaluate(condition).scalar();
                self.b.exit(Exit::Branch(value, [yes.into(), no.into()]));
            }
        }
    }
}

/// The expressions directly within one that can have values, from left to right.
pub fn operands(expr: &Expr) -> impl Iterator<Item = &Expr> {
    // Each kind of expression fills in those that it has, so that all give one type of iterator.
    let mut single: [Option<&Expr>; 4] = [None; 4];
    let mut list: &[Expr] = &[];
    let mut elements: &[Element] = &[];
    match &expr.kind {
        ExprKind::Paren(base)
        | ExprKind::Star(base)
        | ExprKind::Selector { base, .. }
        | ExprKind::TypeAssert { base, .. }
        | ExprKind::Unary { operand: base, .. } => single[0] = Some(base),
        ExprKind::Index { base, indices: rest, .. }
        | ExprKind::Call { callee: base, args: rest, .. } => {
            single[0] = Some(base);
            list = rest;
        }
        ExprKind::Slice { base, low, high, max, .. } => {
            single = [Some(&**base), low.as_deref(), high.as_deref(), max.as_deref()]
        }
        ExprKind::Binary { left, right, .. } => {
            single = [Some(&**left), Some(&**right), None, None]
        }
        ExprKind::Composite { elements: all, .. } => elements = all,
        _ => {}
    }

    let keys_and_values = elements
        .iter()
        .flat_map(|element| element.key.as_deref().into_iter().chain([&element.value]));
    single.into_iter().flatten().chain(list).chain(keys_and_values)
}
