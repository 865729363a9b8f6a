//! Calls of the built-in functions.

use super::{Operand, Usage};
use crate::check::{Builtin, Checker, Constant, Mode};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr};
use crate::types::{Basic, ChanDir, TypeId, TypeKind};

impl Builtin {
    /// The least and the most arguments.
    fn arity(self) -> (usize, usize) {
        use Builtin::*;
        match self {
            Recover => (0, 0),
            Print | Println => (0, usize::MAX),
            Cap | Clear | Close | Imag | Len | New | Panic | Real => (1, 1),
            Alignof | Offsetof | Sizeof | SliceData | StringData => (1, 1),
            Make => (1, 3),
            Append | Max | Min => (1, usize::MAX),
            Add | Complex | Copy | Delete | Slice | String => (2, 2),
        }
    }

    /// Whether a call may stand as a statement.
    pub(crate) fn has_effect(self) -> bool {
        use Builtin::*;
        matches!(self, Clear | Close | Copy | Delete | Panic | Print | Println | Recover)
    }
}

impl Checker {
    pub(super) fn builtin<'a>(
        &mut self,
        call: &'a Expr,
        callee: Span,
        builtin: Builtin,
        args: &[Expr],
        spread: Option<Span>,
    ) -> Option<Operand<'a>> {
        if let Some(spread) = spread.filter(|_| builtin != Builtin::Append) {
            self.check_anyway(args);
            return self
                .fail(spread, format!("invalid use of ... with built-in {}", builtin.name()));
        }
        if matches!(builtin, Builtin::Clear | Builtin::Min | Builtin::Max) {
            self.require_version(call.span, 21, &format!("built-in {}", builtin.name()));
        }
        if matches!(builtin, Builtin::Make | Builtin::New) {
            if self.check_arity(call, builtin, args.len()).is_none() {
                self.check_anyway(args);
                return None;
            }
            let ty = if builtin == Builtin::Make {
                self.make(call, &args[0], &args[1..])
            } else {
                self.new_variable(&args[0])
            };
            return Some(Operand::value(call, ty?));
        }

        // The length of an array is constant unless the argument has a call or a receive of its own.
        let had_effects = std::mem::take(&mut self.context.has_effects);
        let operands = self.arguments(args);
        let has_effects = self.context.has_effects;
        self.context.has_effects |= had_effects;
        let mut operands = self.builtin_arguments(builtin, operands?)?;
        self.check_arity(call, builtin, operands.len())?;

        let usage = Usage::ArgumentTo(callee);
        let no_value = Operand::new(call, Mode::NoValue, TypeId::UNIT);
        match (builtin, &mut operands[..]) {
            (Builtin::Append, [slice, rest @ ..]) => {
                self.append(slice, rest, spread, usage).map(|()| Operand::value(call, slice.ty))
            }
            (Builtin::Len | Builtin::Cap, [operand]) => {
                self.length(call, builtin, operand, has_effects)
            }
            (Builtin::Clear, [operand]) => {
                let can_clear =
                    |_: &mut Checker, kind| matches!(kind, TypeKind::Map(..) | TypeKind::Slice(_));
                if !self.all_underlying(operand.ty, can_clear) {
                    let title = "invalid argument: cannot clear {}: it must be a map or slice";
                    return self.reject(operand, title);
                }
                Some(no_value)
            }
            (Builtin::Close, [channel]) => {
                let can_send = |_: &mut Checker, kind| {
                    matches!(kind, TypeKind::Chan(ChanDir::Both | ChanDir::Send, _))
                };
                (self.all_underlying(channel.ty, can_send)
                    || self.channel_elem(channel, ChanDir::Send, "close").is_some())
                .then_some(no_value)
            }
            (Builtin::Complex, [real, imaginary]) => self.complex(call, real, imaginary),
            (Builtin::Real | Builtin::Imag, [number]) => self.complex_part(call, builtin, number),
            (Builtin::Copy, [to, from]) => {
                self.copy(to, from).map(|()| Operand::value(call, TypeId::INT))
            }
            (Builtin::Delete, [map, key]) => self.delete(map, key, usage).map(|()| no_value),
            (Builtin::Min | Builtin::Max, operands) => self.extremum(call, builtin, operands),
            (Builtin::Panic, [value]) => {
                self.assign(value, TypeId::ANY, usage);
                Some(no_value)
            }
            (Builtin::Recover, _) => Some(Operand::value(call, TypeId::ANY)),
            (_, operands) if builtin.is_unsafe() => {
                self.unsafe_builtin(call, builtin, operands, usage)
            }
            (_, printed) => {
                for operand in printed.iter_mut() {
                    self.check_printable(operand, usage);
                }
                Some(no_value)
            }
        }
    }

    /// Demands values. What is appended to a slice of functions may be a generic one.
    fn builtin_arguments<'a>(
        &mut self,
        builtin: Builtin,
        operands: Vec<Operand<'a>>,
    ) -> Option<Vec<Operand<'a>>> {
        let mut values: Vec<Operand> = Vec::with_capacity(operands.len());
        for operand in operands {
            let slice = values.first().filter(|_| builtin == Builtin::Append);
            values.push(match slice.map(|slice| self.core_kind(slice.ty)) {
                Some(TypeKind::Slice(elem)) => self.as_value_of(operand, elem)?,
                _ => self.as_value(operand, None)?,
            });
        }
        Some(values)
    }

    fn check_arity(&mut self, call: &Expr, builtin: Builtin, count: usize) -> Option<()> {
        let (least, most) = builtin.arity();
        let (amount, expected) = match count {
            _ if count < least => ("not enough", least),
            _ if count > most => ("too many", most),
            _ => return Some(()),
        };
        self.fail(
            call.span,
            format!(
                "{amount} arguments for {} (expected {expected}, found {count})",
                builtin.name()
            ),
        )
    }

    fn check_printable(&mut self, operand: &mut Operand, usage: Usage) {
        let kind = self.assign_default(operand, usage).map(|ty| self.underlying_kind(ty));
        if let Some(TypeKind::Struct(_) | TypeKind::Array(..)) = kind {
            self.reject::<()>(operand, "invalid argument: print cannot show {}");
        }
    }

    fn make(&mut self, call: &Expr, written: &Expr, sizes: &[Expr]) -> Option<TypeId> {
        let ty = self.type_expr(written);
        let known: Vec<_> =
            sizes.iter().map(|size| self.index_value(size, None).flatten()).collect();
        let least = match self.valid(ty).map(|ty| self.core_kind(ty))? {
            TypeKind::Slice(_) => 1,
            TypeKind::Map(..) | TypeKind::Chan(..) => 0,
            _ => {
                let title = format!(
                    "invalid argument: cannot make {}: type must be slice, map, or channel",
                    self.quote(written.span)
                );
                return self.fail(written.span, title);
            }
        };
        if !(least..=least + 1).contains(&sizes.len()) {
            let title = format!(
                "{} expects {} or {} arguments, found {}",
                self.quote(call.span),
                least + 1,
                least + 2,
                sizes.len() + 1
            );
            self.error(call.span, title);
        } else if matches!(known[..], [Some(len), Some(cap)] if len > cap) {
            self.error(sizes[0].span, "invalid argument: length and capacity swapped");
        }
        Some(ty)
    }

    fn new_variable(&mut self, arg: &Expr) -> Option<TypeId> {
        let operand = self.any_expr(arg, None)?;
        let ty = if operand.mode == Mode::Type {
            self.as_value_type(&operand)?
        } else {
            let mut operand = self.as_value(operand, None)?;
            self.require_version(arg.span, 26, "new of an expression");
            self.assign_default(&mut operand, Usage::In("argument to new"))?
        };
        Some(self.types.pointer_to(ty))
    }

    fn append(
        &mut self,
        slice: &Operand,
        rest: &mut [Operand],
        spread: Option<Span>,
        usage: Usage,
    ) -> Option<()> {
        let TypeKind::Slice(elem) = self.core_kind(slice.ty) else {
            return self.reject(slice, "invalid argument: {} is not a slice");
        };
        match (spread, rest) {
            (None, rest) => {
                for operand in rest.iter_mut() {
                    self.assign(operand, elem, usage);
                }
            }
            (Some(_), [tail]) if elem == TypeId::BYTE && self.is_string_or_bytes(tail.ty) => {
                _ = self.assign_default(tail, usage)
            }
            (Some(_), [tail]) => {
                let elems = self.types.slice_of(elem);
                self.assign(tail, elems, usage);
            }
            (Some(spread), _) => self.error(spread, "append with ... takes exactly two arguments"),
        }
        Some(())
    }

    fn length<'a>(
        &mut self,
        call: &'a Expr,
        builtin: Builtin,
        operand: &Operand,
        has_effects: bool,
    ) -> Option<Operand<'a>> {
        let has_length = self.all_underlying(operand.ty, |this, kind| match kind {
            TypeKind::Basic(basic) => basic.is_string() && builtin == Builtin::Len,
            TypeKind::Map(..) => builtin == Builtin::Len,
            TypeKind::Slice(_) | TypeKind::Chan(..) => true,
            _ => this.array_or_pointee(&kind).is_some(),
        });
        if !has_length {
            return self.reject(
                operand,
                &format!("invalid argument: {{}} for built-in {}", builtin.name()),
            );
        }

        let kind = self.underlying_kind(operand.ty);
        let of_array = self.array_or_pointee(&kind).filter(|_| !has_effects).map(|(_, len)| len);
        let string = operand.value.as_ref().and_then(Constant::as_bytes);
        Some(match of_array.or(string.map(|bytes| bytes.len() as u64)) {
            Some(length) => Operand::constant(call, TypeId::INT, Constant::int(length)),
            None => Operand::value(call, TypeId::INT),
        })
    }

    fn copy(&mut self, to: &Operand, from: &mut Operand) -> Option<()> {
        let target = self.core_kind(to.ty);
        if target == TypeKind::Slice(TypeId::BYTE) && self.is_string_or_bytes(from.ty) {
            return self.demand_type(from, TypeId::STRING);
        }

        match (target, self.core_kind(from.ty)) {
            (TypeKind::Slice(a), TypeKind::Slice(b)) if a == b => Some(()),
            (TypeKind::Slice(_), TypeKind::Slice(_)) => {
                let title = format!(
                    "invalid copy: {} and {} have different element types",
                    self.describe(to),
                    self.describe(from)
                );
                self.fail(to.expr.span, title)
            }
            (TypeKind::Slice(_), _) => self.reject(from, "invalid copy: {} is not a slice"),
            _ => self.reject(to, "invalid copy: {} is not a slice"),
        }
    }

    fn delete(&mut self, map: &Operand, key: &mut Operand, usage: Usage) -> Option<()> {
        match self.common(
            map.ty,
            |_, kind| if let TypeKind::Map(key, _) = kind { Some(key) } else { None },
        ) {
            Some(ty) => self.assign(key, ty, usage),
            None => self.reject(map, "invalid argument: {} is not a map"),
        }
    }

    fn complex<'a, 'b>(
        &mut self,
        call: &'a Expr,
        real: &mut Operand<'b>,
        imaginary: &mut Operand<'b>,
    ) -> Option<Operand<'a>> {
        if real.ty.is_untyped() && imaginary.ty.is_untyped() {
            let is_constant = real.value.is_some() && imaginary.value.is_some();
            for part in [&mut *real, &mut *imaginary] {
                self.demand_type(
                    part,
                    if is_constant { TypeId::UNTYPED_FLOAT } else { TypeId::FLOAT64 },
                )?;
            }
        }
        self.match_types(call.span, real, imaginary, |_, a, b| a == b)?;
        let ty = match self.basic(real.ty) {
            Some(Basic::Float32) => TypeId::COMPLEX64,
            Some(Basic::Float64) => TypeId::COMPLEX128,
            Some(Basic::UntypedFloat) => TypeId::UNTYPED_COMPLEX,
            _ => return self.reject(real, "invalid argument: {} is not a floating-point number"),
        };
        Some(match [real, imaginary].map(|part| part.value.as_ref().and_then(Constant::to_real)) {
            [Some(real), Some(imaginary)] => {
                Operand::constant(call, ty, Constant::complex(real, imaginary))
            }
            _ => Operand::value(call, ty),
        })
    }

    fn complex_part<'a>(
        &mut self,
        call: &'a Expr,
        builtin: Builtin,
        number: &mut Operand,
    ) -> Option<Operand<'a>> {
        self.demand_type(
            number,
            if number.value.is_some() { TypeId::UNTYPED_COMPLEX } else { TypeId::COMPLEX128 },
        )?;
        let ty = match self.basic(number.ty) {
            Some(Basic::Complex64) => TypeId::FLOAT32,
            Some(Basic::Complex128) => TypeId::FLOAT64,
            Some(Basic::UntypedComplex) => TypeId::UNTYPED_FLOAT,
            _ => return self.reject(number, "invalid argument: {} is not a complex number"),
        };
        Some(match number.value.as_ref().and_then(Constant::parts) {
            Some((real, imaginary)) => Operand::constant(
                call,
                ty,
                Constant::float(if builtin == Builtin::Real { real } else { imaginary }),
            ),
            None => Operand::value(call, ty),
        })
    }

    fn extremum<'a>(
        &mut self,
        call: &'a Expr,
        builtin: Builtin,
        operands: &mut [Operand],
    ) -> Option<Operand<'a>> {
        // The first operand that has a type, or else the widest kind, decides the type of all.
        let typed = operands.iter().find(|operand| !operand.ty.is_untyped());
        let widest = || operands.iter().rev().max_by_key(|operand| operand.ty);
        let mut leader = typed.or_else(widest)?.clone();
        if operands.iter().any(|operand| operand.value.is_none()) && leader.mode != Mode::Nil {
            leader.ty = leader.ty.defaulted();
        }

        for operand in operands.iter_mut() {
            if !self.all_basic(operand.ty, Basic::is_ordered) {
                return self.reject(operand, "invalid argument: {} cannot be ordered");
            }
            self.match_types(call.span, &mut leader, operand, |_, a, b| a == b)?;
        }

        let beats = if builtin == Builtin::Min { BinaryOp::Lt } else { BinaryOp::Gt };
        let values: Option<Vec<&Constant>> =
            operands.iter().map(|operand| operand.value.as_ref()).collect();
        let Some(values) = values else { return Some(Operand::value(call, leader.ty)) };
        let best = values
            .into_iter()
            .reduce(|best, next| if next.compare(beats, best) { next } else { best })?;
        Some(Operand::constant(call, leader.ty, best.clone()))
    }
}
