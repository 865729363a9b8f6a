//! The built-in functions.

use gol_runtime::abi::{Made, entries};
use smallvec::smallvec;

use super::operands;
use crate::check::{Builtin, Mode};
use crate::ir::{Binary, Compare, Exit, MAX_SLOT, Op, Scalar, Shared, Value, Values};
use crate::lower::{Lowerer, Operand, with_stack};
use crate::syntax::ast::{Expr, ExprKind, UnaryOp};
use crate::types::{Basic, TypeId, TypeKind};

impl Lowerer<'_> {
    /// The calls of built-ins that need more than their arguments' values.
    pub fn special_builtin(&mut self, call: &Expr) -> Option<Operand> {
        let (builtin, args, is_spread) = self.builtin_call(call)?;
        let ty = self.type_of(call.id);
        let parts: Values = match builtin {
            Builtin::Make => {
                let sizes: Vec<Value> =
                    self.values(&args[1..]).iter().map(|size| self.word(size).value).collect();
                self.at(call.span);
                self.make(ty, &sizes)
            }
            Builtin::New if self.m.checker.info.mode(args[0].id) == Mode::Type => {
                let elem = self.elem(ty);
                smallvec![self.allocate(elem)]
            }
            // `len([]rune(s))` makes no slice.
            Builtin::Len if let Some(text) = self.string_as_slice(&args[0], TypeId::RUNE) => {
                let text = self.evaluate(text);
                self.native(&entries::countrunes, &text.parts, &[Scalar::I64])
            }
            Builtin::Len | Builtin::Cap => {
                let len = self.array_length(&args[0])?;
                if !self.has_constant_length(&args[0]) {
                    self.discard(&args[0]);
                }
                smallvec![self.b.int(len as i64)]
            }
            Builtin::Append if is_spread => self.append_spread(call.span, args),
            Builtin::Sizeof | Builtin::Alignof | Builtin::Offsetof => {
                smallvec![self.measure(builtin, &args[0])]
            }
            _ => return None,
        };
        Some(Operand { ty, parts })
    }

    /// The built-in that an expression calls, its arguments, and whether `...` follows them.
    pub(super) fn builtin_call<'a>(&self, call: &'a Expr) -> Option<(Builtin, &'a [Expr], bool)> {
        let ExprKind::Call { callee, args, spread } = &call.kind else { return None };
        match self.m.checker.info.mode(callee.unparen().id) {
            Mode::Builtin(builtin) => Some((builtin, args, spread.is_some())),
            _ => None,
        }
    }

    /// The length of an array, or of one that the expression points at.
    pub fn array_length(&mut self, expr: &Expr) -> Option<u64> {
        let ty = self.type_of(expr.id);
        let array = if let TypeKind::Pointer(base) = self.kind(ty) { base } else { ty };
        if let TypeKind::Array(_, len) = self.kind(array) { Some(len) } else { None }
    }

    /// Whether `len(array)` is a constant in the source, and so evaluates nothing.
    pub fn has_constant_length(&self, array: &Expr) -> bool {
        let checker = &self.m.checker;
        !checker.types.is_param(checker.info.type_of(array.id)) && !self.calls_or_receives(array)
    }

    /// Evaluates an array whose length alone is wanted.
    pub fn discard(&mut self, array: &Expr) {
        self.hoist(array);
        self.place(array);
    }

    fn calls_or_receives(&self, expr: &Expr) -> bool {
        let info = &self.m.checker.info;
        match &expr.kind {
            _ if matches!(info.mode(expr.id), Mode::Constant | Mode::Type) => false,
            ExprKind::Call { callee, .. } if info.mode(callee.unparen().id) != Mode::Type => true,
            ExprKind::Unary { op: UnaryOp::Recv, .. } => true,
            _ => with_stack(|| operands(expr).any(|operand| self.calls_or_receives(operand))),
        }
    }

    /// A built-in whose arguments have been evaluated. `go` and `defer` can call these.
    pub fn builtin(
        &mut self,
        builtin: Builtin,
        mut args: Vec<Operand>,
        result: Option<TypeId>,
    ) -> Option<Operand> {
        let parts: Values = match builtin {
            Builtin::Len | Builtin::Cap => {
                smallvec![self.len_or_cap(&args[0], builtin == Builtin::Cap)]
            }
            Builtin::Complex => args.iter().map(Operand::scalar).collect(),
            Builtin::Real => args[0].parts[..1].into(),
            Builtin::Imag => args[0].parts[1..].into(),
            Builtin::Min | Builtin::Max => {
                args.into_iter()
                    .reduce(|a, b| self.min_or_max(a, b, builtin == Builtin::Max))?
                    .parts
            }
            Builtin::New => smallvec![self.allocate_copy(&args[0])],
            Builtin::Append => {
                let slice = args.remove(0);
                self.append(&slice, args)
            }
            Builtin::Copy => {
                let to = &args[0].parts;
                let from = &args[1].parts;
                let is_shorter = self.b.compare(Compare::Lt, from[1], to[1]);
                let count = self.b.select(is_shorter, from[1], to[1]);
                self.move_elements(args[0].ty, to[0], from[0], count);
                smallvec![count]
            }
            Builtin::Clear if matches!(self.kind(args[0].ty), TypeKind::Map(..)) => {
                self.native(&entries::mapclear, &args[0].parts, &[])
            }
            Builtin::Clear => {
                self.clear_elements(args[0].ty, args[0].scalar(), args[0].parts[1]);
                Values::new()
            }
            Builtin::Close => self.native(&entries::closechan, &args[0].parts, &[]),
            Builtin::Delete => {
                self.map_delete(&args[0], args[1].clone());
                Values::new()
            }
            Builtin::Recover => self.native(&entries::gorecover, &[], &[Scalar::Ptr; 2]),
            Builtin::Panic => {
                let value = self.coerce(args.remove(0), TypeId::ANY);
                self.call_runtime("gopanic", &value.parts);
                self.b.exit(Exit::Unreachable);
                Values::new()
            }
            Builtin::Print | Builtin::Println => {
                let list = self.b.slot(self.m.layout(TypeId::ANY).resized(16 * args.len()));
                let count = self.b.int(args.len() as i64);
                self.store_elements(list, TypeId::ANY, args);
                let newline = self.b.bool(builtin == Builtin::Println);
                self.native(&entries::printvalues, &[list, count, newline], &[])
            }
            Builtin::Add => {
                let distance = self.word(&args[1]).value;
                smallvec![self.b.index(args[0].scalar(), distance, 1)]
            }
            Builtin::Slice => self.sequence_at(Made::Slice, &args[0], &args[1]),
            Builtin::String => self.sequence_at(Made::String, &args[0], &args[1]),
            Builtin::SliceData | Builtin::StringData => args[0].parts[..1].into(),
            Builtin::Make | Builtin::Sizeof | Builtin::Alignof | Builtin::Offsetof => {
                unreachable!("it takes a type, and no value")
            }
        };
        result.map(|ty| Operand { ty, parts })
    }

    fn len_or_cap(&mut self, value: &Operand, is_cap: bool) -> Value {
        match self.kind(value.ty) {
            TypeKind::Map(..) => self.map_len(value.scalar()),
            TypeKind::Chan(..) => {
                let native = if is_cap { &entries::chancap } else { &entries::chanlen };
                self.native(native, &value.parts, &[Scalar::I64])[0]
            }
            _ if is_cap => value.parts[2],
            _ => value.parts[1],
        }
    }

    fn min_or_max(&mut self, a: Operand, b: Operand, is_max: bool) -> Operand {
        // A comparison would get NaN and -0 wrong.
        if self.basic(a.ty).is_some_and(Basic::is_float) {
            let op = if is_max { Binary::Max } else { Binary::Min };
            return Operand::new(a.ty, &[self.b.binary(op, a.scalar(), b.scalar())]);
        }
        let prefers_b = if is_max { self.less(&a, &b, false) } else { self.less(&b, &a, false) };
        let pairs = a.parts.iter().zip(&b.parts);
        Operand { ty: a.ty, parts: pairs.map(|(&a, &b)| self.b.select(prefers_b, b, a)).collect() }
    }

    fn make(&mut self, ty: TypeId, sizes: &[Value]) -> Values {
        let first = sizes.first().copied().unwrap_or_else(|| self.b.int(0));
        match self.kind(ty) {
            TypeKind::Map(..) => self.make_map(ty, first).parts,
            TypeKind::Chan(_, elem) => {
                let elem = self.descriptor(elem);
                self.native(&entries::makechan, &[elem, first], &[Scalar::Ptr])
            }
            _ => {
                let elem = self.elem(ty);
                let cap = sizes[sizes.len() - 1];
                let most = (MAX_SLOT / self.size_of(elem).max(1)) as u64;
                // An array of a known size may be able to stay in the frame.
                let data = match (self.b.function.constant(first), self.b.function.constant(cap)) {
                    (Some(len), Some(cap)) if len <= cap && cap <= most => {
                        let array = self.m.checker.types.intern(TypeKind::Array(elem, cap));
                        self.allocate(array)
                    }
                    _ => {
                        let layout = self.elements(elem);
                        self.native(&entries::makeslice, &[layout, first, cap], &[Scalar::Ptr])[0]
                    }
                };
                smallvec![data, first, cap]
            }
        }
    }

    /// The layout of a slice's elements, in a form that lets the optimiser start the slice in the frame.
    pub(super) fn elements(&mut self, elem: TypeId) -> Value {
        let layout = Shared(self.m.layout(elem));
        self.b.pointer(Op::Elements(layout), &[])
    }

    pub(super) fn move_elements(&mut self, slice: TypeId, to: Value, from: Value, count: Value) {
        let bytes = self.bytes_in(slice, count);
        let elem = self.elem(slice);
        let has_pointers = self.m.layout(elem).has_pointers();
        let native = if has_pointers { &entries::memmove } else { &entries::movebytes };
        self.native(native, &[to, from, bytes], &[]);
    }

    pub(super) fn clear_elements(&mut self, slice: TypeId, first: Value, count: Value) {
        let bytes = self.bytes_in(slice, count);
        self.native(&entries::memclr, &[first, bytes], &[]);
    }

    fn bytes_in(&mut self, slice: TypeId, count: Value) -> Value {
        let elem = self.elem(slice);
        let size = self.size_of(elem);
        self.b.binary_with(Binary::Mul, count, size as u64)
    }
}
