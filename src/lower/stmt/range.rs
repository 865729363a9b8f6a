//! `for range` over everything but functions.

use gol_runtime::abi::{MAP_ITERATOR_SIZE, entries};
use gol_runtime::heap::Layout;

use crate::check::{Builtin, Mode};
use crate::ir::{Binary, Block, Compare, Immediate, Op, Region, Scalar, Value, Var};
use crate::lower::{Lowerer, Operand};
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind, Range, Stmt, StmtKind};
use crate::types::{Basic, TypeId, TypeKind};

#[derive(Clone, Copy)]
struct Loop<'a> {
    range: &'a Range,
    label: Option<Symbol>,
}

impl Lowerer<'_> {
    pub fn range(&mut self, statement: &Stmt, range: &Range, label: Option<Symbol>) {
        // Before Go 1.22, all iterations share one set of variables.
        if range.defines && self.m.checker.shares_loop_variables(statement.span) {
            for name in range.key.iter().chain(&range.value).filter_map(Expr::as_ident) {
                self.define_one(name, None);
            }
        }
        let each = Loop { range, label };
        let ty = self.type_of(range.subject.id);
        let is_blank = |expr: &Expr| expr.as_ident().is_some_and(|name| name.name.is_blank());
        let wants_value = range.value.as_ref().is_some_and(|value| !is_blank(value));

        // `for i := range array` neither copies the array nor follows a pointer to it.
        if !wants_value && let Some(len) = self.array_length(&range.subject) {
            if range.value.is_some() || !self.has_constant_length(&range.subject) {
                self.discard(&range.subject);
            }
            let len = Operand::new(TypeId::INT, &[self.b.int(len as i64)]);
            return self.count(each, len, |_, _| None);
        }

        // `range []byte(s)` reads the string itself.
        let bytes = self.string_as_slice(&range.subject, TypeId::BYTE);
        let subject = self.evaluate(bytes.unwrap_or(&range.subject));
        self.at(statement.span);
        match self.kind(ty) {
            TypeKind::Slice(_) if self.only_clears(range) => {
                self.builtin(Builtin::Clear, vec![subject], None);
            }
            TypeKind::Func(_) => self.range_over_function(statement, range, label, subject),
            TypeKind::Map(key, elem) => self.range_over_map(each, subject.scalar(), [key, elem]),
            TypeKind::Basic(Basic::String) => self.range_over_string(each, &subject),
            TypeKind::Basic(_) => self.count(each, subject, |_, _| None),
            TypeKind::Chan(..) => self.range_over_channel(each, &subject),
            // No turn follows a pointer to an empty array, so it may be nil.
            TypeKind::Pointer(array) if self.array_length(&range.subject) == Some(0) => {
                let empty = self.zero(array);
                self.range_over_elements(each, empty, wants_value);
            }
            _ => self.range_over_elements(each, subject, wants_value),
        }
    }

    /// Whether the loop is `for i := range s { s[i] = zero }`.
    fn only_clears(&mut self, range: &Range) -> bool {
        let (Some(key), None, true) = (&range.key, &range.value, range.defines) else {
            return false;
        };
        let [Stmt { kind: StmtKind::Assign { targets, values }, .. }] = &range.body.stmts[..]
        else {
            return false;
        };
        let ([target], [value]) = (&targets[..], &values[..]) else { return false };
        let ExprKind::Index { base, indices, .. } = &target.kind else { return false };

        let info = &self.m.checker.info;
        let variable = |expr: &Expr| expr.as_ident().and_then(|name| info.object(name.id));
        let is_same = |a, b| variable(a).is_some() && variable(a) == variable(b);
        if !is_same(base, &range.subject) || !is_same(&indices[0], key) {
            return false;
        }

        let Some(constant) = info.constant(value.id).cloned() else {
            return info.mode(value.id) == Mode::Nil;
        };
        // In an interface, not even `0` is all zeros.
        let elem = self.type_of(target.id);
        self.basic(elem).is_some() && self.immediates(&constant, elem) == [Immediate::Bits(0); 2]
    }

    /// Gives the iteration variables their values.
    pub fn bind_iteration(&mut self, range: &Range, values: Vec<Operand>) {
        let targets: Vec<&Expr> = range.key.iter().chain(&range.value).take(values.len()).collect();
        if !range.defines {
            self.hoist_all(targets.iter().copied());
            return self.assign_all(&targets, values);
        }

        let is_declared = self.m.checker.shares_loop_variables(range.body.span);
        for (name, value) in targets.into_iter().filter_map(Expr::as_ident).zip(values) {
            if !is_declared {
                self.define_one(name, Some(value));
            } else if !name.name.is_blank() {
                let place = self.variable(self.object(name.id));
                self.assign(&place, value);
            }
        }
    }

    /// Starts an iteration if the counter is below the limit.
    fn next_index(&mut self, counter: Var, limit: &Operand, done: Block) -> Operand {
        let index = Operand::new(limit.ty, &[self.b.get(counter)]);
        let more = self.less(&index, limit, false);
        self.b.guard(more, done);
        index
    }

    /// The counter is not the loop's variable, which the body may assign.
    ///
    /// ```text
    /// for i, v := range s {             counter = 0
    ///     ...                   header: unless counter < limit goto done
    /// }                                 i = counter; v = element(counter)
    ///                                   ...
    ///                                   counter++; goto header
    /// ```
    fn count(
        &mut self,
        each: Loop,
        limit: Operand,
        element: impl FnOnce(&mut Self, Value) -> Option<Operand>,
    ) {
        let zero = self.zero(limit.ty).scalar();
        let counter = self.b.var(zero);
        let test = |this: &mut Self, done| {
            let index = this.next_index(counter, &limit, done);
            let current = index.scalar();
            let element = element(this, current);
            this.bind_iteration(each.range, [index].into_iter().chain(element).collect());
            current
        };
        self.repeat(each.label, &each.range.body, test, |this, index| {
            let next = this.b.binary_with(Binary::Add, index, 1);
            this.b.set(counter, next);
        });
    }

    /// A slice, an array, which is copied first, or a pointer to an array.
    fn range_over_elements(&mut self, each: Loop, subject: Operand, wants_value: bool) {
        let subject = self.snapshot(subject);
        let place = self.place_of(subject);
        let sequence = self.sequence(place);
        self.count(each, Operand::new(TypeId::INT, &[sequence.len]), |this, index| {
            let element = this.element_at(sequence.data, index, sequence.elem);
            wants_value.then(|| this.load(&element))
        });
    }

    /// ```text
    /// for i, r := range s {     header: unless counter < len(s) goto done
    ///     ...                           i = counter
    /// }                                 if s[i] < 0x80 { r, counter = s[i], i + 1 }
    ///                                   else           { r, counter = decoderune(s, i) }
    ///                                   ...; goto header
    /// ```
    fn range_over_string(&mut self, each: Loop, string: &Operand) {
        let data = string.parts[0];
        let len = string.parts[1];
        let zero = self.b.int(0);
        let counter = self.b.var(zero);
        let test = |this: &mut Self, done| {
            let index = this.next_index(counter, &Operand::new(TypeId::INT, &[len]), done);
            let multibyte = this.b.cold_block();
            let decoded = this.b.new_block();

            let address = this.b.index(data, index.scalar(), 1);
            let byte = this.b.load(Scalar::I8, address, 0, Region::Data);
            let is_ascii = this.b.compare_with(Compare::UnsignedLt, byte, 0x80);
            this.b.guard(is_ascii, multibyte);
            let rune = this.b.resize(byte, Scalar::I32, false);
            let next = this.b.binary_with(Binary::Add, index.scalar(), 1);
            this.b.join(decoded, &[rune, next]);

            this.b.block = multibyte;
            let args = [data, len, index.scalar()];
            let other = this.native(&entries::decoderune, &args, &[Scalar::I32, Scalar::I64]);

            let [rune, next] = this.b.join(decoded, &other)[..] else {
                unreachable!("two values arrive")
            };
            this.b.set(counter, next);
            this.bind_iteration(each.range, vec![index, Operand::new(TypeId::RUNE, &[rune])]);
        };
        self.repeat(each.label, &each.range.body, test, |_, ()| {});
    }

    fn range_over_channel(&mut self, each: Loop, channel: &Operand) {
        let test = |this: &mut Self, done| {
            let (value, is_open) = this.receive(&each.range.subject, channel);
            this.b.guard(is_open, done);
            this.bind_iteration(each.range, vec![value]);
        };
        self.repeat(each.label, &each.range.body, test, |_, ()| {});
    }

    /// ```text
    /// for k, v := range m {             iterator = zeros, in the frame
    ///     ...                   header: key, elem = mapiternext(m, iterator)
    /// }                                 if key == nil goto done
    ///                                   k = *key; v = *elem
    ///                                   ...; goto header
    /// ```
    fn range_over_map(&mut self, each: Loop, map: Value, types: [TypeId; 2]) {
        let iterator = self.b.slot(Layout::conservative(MAP_ITERATOR_SIZE));
        self.b.effect(Op::Zero(MAP_ITERATOR_SIZE), &[iterator]);
        let test = |this: &mut Self, done| {
            let entry = this.native(&entries::mapiternext, &[map, iterator], &[Scalar::Ptr; 2]);
            let more = this.b.compare_with(Compare::Ne, entry[0], 0);
            this.b.guard(more, done);
            let values = types
                .into_iter()
                .zip(entry)
                .map(|(ty, address)| this.load_at(ty, address))
                .collect();
            this.bind_iteration(each.range, values);
        };
        self.repeat(each.label, &each.range.body, test, |_, ()| {});
    }
}
