//! `append`.
//!
//! ```text
//! append(s, x)        needed = len + 1
//!                     if needed > cap { data, cap = growslice(layout, data, len, cap, needed) }
//!                     data[len] = x
//!                     (data, needed, cap)
//! ```

use gol_runtime::abi::entries;
use smallvec::smallvec;

use crate::check::{Builtin, Mode};
use crate::ir::{Binary, Compare, Exit, Region, Scalar, Value, Values};
use crate::lower::place::{Location, Place};
use crate::lower::{Lowerer, Operand};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::TypeId;

/// The offsets of a slice's words.
const DATA: usize = 0;
const LEN: usize = 8;
const CAP: usize = 16;

/// What is appended.
enum Addition {
    /// `a, b`
    Elements(Vec<Operand>),
    /// `more...`, of a slice or string.
    Spread(Operand),
    /// `make([]T, count)...`, which needs no array of its own.
    Zeros(Value),
}

impl Lowerer<'_> {
    /// `append(s, a, b)`
    pub(super) fn append(&mut self, slice: &Operand, values: Vec<Operand>) -> Values {
        let addition = self.listed_addition(slice.ty, values);
        self.add_to(slice, addition, None)
    }

    /// `append(s, more...)`
    pub(super) fn append_spread(&mut self, call: Span, args: &[Expr]) -> Values {
        self.hoist(&args[0]);
        let zeros = self.zeros_to_add(&args[1]);
        if zeros.is_none() {
            self.hoist(&args[1]);
        }
        let slice = self.expr(&args[0]);
        let addition = zeros.unwrap_or_else(|| Addition::Spread(self.expr(&args[1])));
        self.at(call);
        self.add_to(&slice, addition, None)
    }

    /// Lowers `target = value` if that is `s = append(s, ...)`, and tells whether it is. Unless the slice
    /// moves, only its length has to be stored.
    pub fn append_in_place(&mut self, target: &Expr, value: &Expr) -> bool {
        let Some((Builtin::Append, [slice, rest @ ..], is_spread)) = self.builtin_call(value)
        else {
            return false;
        };
        // The race detector has to see a write of the whole slice.
        if self.is_measured
            || self.m.options.race
            || self.m.checker.info.mode(target.id) != Mode::Variable
            || !self.is_same_place(target, slice)
        {
            return false;
        }
        // What is copied from memory could hold the very slice that is being changed.
        let ty = self.type_of(slice.id);
        let elem = self.elem(ty);
        let repr = self.m.repr(elem);
        let may_hold_slice = repr.has_pointers && (is_spread || repr.in_memory());
        if may_hold_slice || is_spread && self.made_count(&rest[0]).is_some() {
            return false;
        }

        self.hoist_all(rest);
        let place = self.place(slice);
        let mut values: Vec<Operand> = rest.iter().map(|arg| self.expr(arg)).collect();
        self.at(value.span);
        let addition = if is_spread {
            Addition::Spread(values.remove(0))
        } else {
            self.listed_addition(ty, values)
        };

        // Nothing lets another goroutine in between this load and the stores, so a race tears no slice.
        let old = self.load(&place);
        if let Place { location: Location::Memory(home), .. } = place {
            self.add_to(&old, addition, Some(home));
        } else {
            let parts = self.add_to(&old, addition, None);
            self.store(&place, &Operand { ty, parts });
        }
        true
    }

    /// Whether two expressions are spelled alike, of variables, constants, fields and indices alone.
    fn is_same_place(&self, a: &Expr, b: &Expr) -> bool {
        let info = &self.m.checker.info;
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            let [a, b] = [a, b].map(Expr::unparen);
            let are_alike = match (&a.kind, &b.kind) {
                _ if let Some(constant) = info.constant(a.id) => {
                    let number = constant.as_i128();
                    number.is_some()
                        && info.type_of(a.id) == info.type_of(b.id)
                        && info.constant(b.id).and_then(|other| other.as_i128()) == number
                }
                (ExprKind::Ident(a), ExprKind::Ident(b)) => a.name == b.name,
                (ExprKind::Star(a), ExprKind::Star(b)) => {
                    pending.push((a, b));
                    true
                }
                (
                    ExprKind::Selector { base: a, name: a_field },
                    ExprKind::Selector { base: b, name: b_field },
                ) => {
                    pending.push((a, b));
                    a_field.name == b_field.name
                }
                (
                    ExprKind::Index { base: a, indices: a_indices, .. },
                    ExprKind::Index { base: b, indices: b_indices, .. },
                ) => {
                    pending.extend([(&**a, &**b), (&a_indices[0], &b_indices[0])]);
                    true
                }
                _ => false,
            };
            if !are_alike {
                return false;
            }
        }
        true
    }

    fn listed_addition(&mut self, slice: TypeId, values: Vec<Operand>) -> Addition {
        let elem = self.elem(slice);
        let values = values.into_iter().map(|value| self.coerce(value, elem)).collect();
        Addition::Elements(self.snapshots(values))
    }

    /// The `count` of `make([]T, count)`.
    fn made_count<'a>(&self, expr: &'a Expr) -> Option<&'a Expr> {
        match self.builtin_call(expr.unparen())? {
            (Builtin::Make, [_, count], _) => Some(count),
            _ => None,
        }
    }

    fn zeros_to_add(&mut self, more: &Expr) -> Option<Addition> {
        let count = self.made_count(more)?;
        let count = self.evaluate(count);
        let count = self.word(&count).value;
        self.at(more.span);

        // `make` has the panic for a negative count.
        let negative = self.b.cold_block();
        let zero = self.b.int(0);
        let is_valid = self.b.compare(Compare::Le, zero, count);
        self.b.guard(is_valid, negative);
        let valid = std::mem::replace(&mut self.b.block, negative);
        let layout = self.layout_of(TypeId::BYTE);
        self.native(&entries::makeslice, &[layout, count, count], &[Scalar::Ptr]);
        self.b.exit_to(Exit::Unreachable, valid);
        Some(Addition::Zeros(count))
    }

    /// Gives the longer slice. If `home` is where the slice lies, it is also brought up to date there.
    fn add_to(&mut self, slice: &Operand, addition: Addition, home: Option<Value>) -> Values {
        let elem = self.elem(slice.ty);
        let [data, len, cap] = slice.parts[..] else { unreachable!("a slice has three words") };
        let count = match &addition {
            Addition::Elements(values) => self.b.int(values.len() as i64),
            Addition::Spread(more) => more.parts[1],
            Addition::Zeros(count) => *count,
        };

        let grow = self.b.cold_block();
        let done = self.b.new_block();
        let needed = self.b.binary(Binary::Add, len, count);
        let fits = self.b.compare(Compare::UnsignedLe, needed, cap);
        let unchanged = self.b.edge(done, &[data, cap]);
        self.b.exit_to(Exit::Branch(fits, [unchanged, grow.into()]), grow);

        // As in Go, only listed elements may start in the frame.
        let layout = match addition {
            Addition::Elements(_) => self.elements(elem),
            _ => self.layout_of(elem),
        };
        let args = [layout, data, len, cap, needed];
        let grown = self.native(&entries::growslice, &args, &[Scalar::Ptr, Scalar::I64]);
        if let Some(home) = home {
            self.b.store(grown[0], home, DATA, Region::Header);
            self.b.store(grown[1], home, CAP, Region::Header);
        }

        let [data, cap] = self.b.join(done, &grown)[..] else { unreachable!("two values arrive") };
        if let Some(home) = home {
            self.b.store(needed, home, LEN, Region::Header);
        }
        self.name_alike(data, slice.scalar());
        let size = self.size_of(elem);
        let end = self.b.index(data, len, size);
        match addition {
            Addition::Elements(values) => self.store_elements(end, elem, values),
            Addition::Spread(more) => self.move_elements(slice.ty, end, more.scalar(), count),
            Addition::Zeros(_) => self.clear_elements(slice.ty, end, count),
        }
        smallvec![data, needed, cap]
    }
}
