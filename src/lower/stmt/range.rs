//! `for range` over everything but functions.

use gol_runtime::abi::{MAP_ITERATOR_SIZE, entries};

use crate::check::{Builtin, Mode};
use crate::ir::{Binary, Block, Compare, Op, Region, Scalar, Value, Var};
use crate::lower::{Lowerer, Operand};
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind, Range, Stmt, StmtKind};
use crate::types::{Basic, TypeId, TypeKind};

struct Loop<'a> {
    range: &'a Range,
    label: Option<Symbol>,
}

impl Lowerer<'_> {
    pub fn range(&mut self, statement: &Stmt, range: &Range, label: Option<Symbol>) {
        if range.defines && self.m.checker.shares_loop_variables(statement.span) {
            range
                .key
                .iter()
                .chain(&range.value)
                .filter_map(Expr::as_ident)
                .for_each(|name| self.define_one(name, None));
        }
        let (ty, each) = (self.type_of(range.subject.id), &Loop { range, label });
        let wants_value = range
            .value
            .as_ref()
            .is_some_and(|value| !value.as_ident().is_some_and(|name| name.name.is_blank()));
        if let Some(len) = self.array_length(&range.subject).filter(|_| !wants_value) {
            self.discard(&range.subject);
            let len = Operand::new(TypeId::INT, &[self.b.int(len as i64)]);
            return self.count(each, len, |_, _| None);
        }
        let bytes = self.string_as_slice(&range.subject, TypeId::BYTE);
        let subject = self.evaluate(bytes.unwrap_or(&range.subject));
        self.at(statement.span);
        match self.kind(ty) {
            TypeKind::Slice(_) if self.only_clears(range) => {
                drop(self.builtin(Builtin::Clear, vec![subject], None))
            }
            TypeKind::Func(_) => self.range_over_function(statement, range, label, subject),
            TypeKind::Map(key, elem) => self.range_over_map(each, subject.scalar(), [key, elem]),
            TypeKind::Basic(Basic::String) => {
                self.range_over_string(each, subject.parts[0], subject.parts[1])
            }
            TypeKind::Basic(_) => self.count(each, subject, |_, _| None),
            TypeKind::Chan(..) => {
                let test = |this: &mut Self, done| {
                    let (value, ok) = this.receive(&subject);
                    this.b.guard(ok, done);
                    this.bind_iteration(range, vec![value]);
                };
                self.repeat(label, &range.body, test, |_, ()| {});
            }
            _ => {
                let subject = self.snapshot(subject);
                let place = self.place_of(subject);
                let sequence = self.sequence(place);
                self.count(each, Operand::new(TypeId::INT, &[sequence.len]), |this, index| {
                    let element = this.element_at(sequence.data, index, sequence.elem);
                    wants_value.then(|| this.load(&element))
                });
            }
        }
    }

    /// Whether the loop is `for i := range s { s[i] = zero }`.
    fn only_clears(&mut self, range: &Range) -> bool {
        let ([Stmt { kind: StmtKind::Assign { targets, values }, .. }], Some(key), None) =
            (&range.body.stmts[..], &range.key, &range.value)
        else {
            return false;
        };
        let ([Expr { kind: ExprKind::Index { base, indices }, id, .. }], [value]) =
            (&targets[..], &values[..])
        else {
            return false;
        };
        let (elem, info) = (self.type_of(*id), &self.m.checker.info);
        let variable = |expr: &Expr| expr.as_ident().and_then(|name| info.object(name.id));
        let is_same = |a, b| variable(a).is_some() && variable(a) == variable(b);
        let walks = range.defines && is_same(base, &range.subject) && is_same(&indices[0], key);
        match info.constant(value.id).cloned() {
            Some(constant) => {
                walks && self.basic(elem).is_some() && self.constant_bits(&constant, elem) == [0, 0]
            }
            None => walks && info.mode(value.id) == Mode::Nil,
        }
    }

    /// Gives the iteration variables their values.
    pub fn bind_iteration(&mut self, range: &Range, values: Vec<Operand>) {
        let targets: Vec<&Expr> = range.key.iter().chain(&range.value).take(values.len()).collect();
        if range.defines && !self.m.checker.shares_loop_variables(range.body.span) {
            targets
                .iter()
                .filter_map(|target| target.as_ident())
                .zip(values)
                .for_each(|(name, value)| self.define_one(name, Some(value)));
        } else if range.defines {
            for (name, value) in targets
                .iter()
                .filter_map(|target| target.as_ident())
                .zip(values)
                .filter(|(name, _)| !name.name.is_blank())
            {
                let place = self.variable(self.object(name.id));
                self.assign(&place, value);
            }
        } else {
            targets.iter().for_each(|target| self.hoist(target));
            self.assign_all(&targets, values);
        }
    }

    /// Starts an iteration if the counter is below the limit.
    fn next_index(&mut self, counter: Var, limit: &Operand, done: Block) -> Operand {
        let index = Operand::new(limit.ty, &[self.b.get(counter)]);
        let more = self.less(&index, limit, false);
        self.b.guard(more, done);
        index
    }

    fn count(
        &mut self,
        each: &Loop,
        limit: Operand,
        element: impl FnOnce(&mut Self, Value) -> Option<Operand>,
    ) {
        let zero = self.zero(limit.ty).scalar();
        let counter = self.b.var(zero);
        let test = |this: &mut Self, done| {
            let index = this.next_index(counter, &limit, done);
            let (current, element) = (index.scalar(), element(this, index.scalar()));
            this.bind_iteration(each.range, [index].into_iter().chain(element).collect());
            current
        };
        self.repeat(each.label, &each.range.body, test, |this, index| {
            let next = this.b.binary_with(Binary::Add, index, 1);
            this.b.set(counter, next);
        });
    }

    fn range_over_string(&mut self, each: &Loop, data: Value, len: Value) {
        let zero = self.b.int(0);
        let counter = self.b.var(zero);
        let test = |this: &mut Self, done| {
            let index = this.next_index(counter, &Operand::new(TypeId::INT, &[len]), done);
            let (multibyte, decoded) = (this.b.cold_block(), this.b.new_block());
            let address = this.b.index(data, index.scalar(), 1);
            let byte = this.b.load(Scalar::I8, address, 0, Region::Data);
            let is_ascii = this.b.compare_with(Compare::UnsignedLt, byte, 0x80);
            this.b.guard(is_ascii, multibyte);
            let ascii = [
                this.b.resize(byte, Scalar::I32, false),
                this.b.binary_with(Binary::Add, index.scalar(), 1),
            ];
            this.b.join(decoded, &ascii);
            this.b.block = multibyte;
            let other = this.native(
                &entries::decoderune,
                &[data, len, index.scalar()],
                &[Scalar::I32, Scalar::I64],
            );
            let [rune, next] = this.b.join(decoded, &other)[..] else {
                unreachable!("two values arrive")
            };
            this.b.set(counter, next);
            this.bind_iteration(each.range, vec![index, Operand::new(TypeId::RUNE, &[rune])]);
        };
        self.repeat(each.label, &each.range.body, test, |_, ()| {});
    }

    fn range_over_map(&mut self, each: &Loop, map: Value, types: [TypeId; 2]) {
        let iterator = self.b.slot(MAP_ITERATOR_SIZE);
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
