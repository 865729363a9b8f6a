//! The library's functions without bodies: machine instructions, or calls of Rust. Either is small, and
//! is inlined like any other function.

use std::any::Any;
use std::sync::Arc;

use gol_runtime::abi::steps;
use gol_runtime::bind::Native;
use gol_runtime::library;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Lowerer, Operand};
use crate::check::{ObjectId, ObjectKind};
use crate::ir::{Atomic, Binary, Compare, Op, Scalar, Unary, Value, Values};
use crate::load::HOST_PACKAGE;
use crate::types::TypeId;

/// The natives of the host's package by name, each with what must live as long as calls to it.
pub type HostNatives = FxHashMap<String, (&'static Native, Option<Arc<dyn Any + Send + Sync>>)>;

impl Lowerer<'_> {
    pub(super) fn bodiless(
        &mut self,
        function: ObjectId,
        type_args: &[TypeId],
        params: Vec<Operand>,
    ) {
        let checker = &self.m.checker;
        let object = checker.object(function);
        let package = object.package.expect("a function is in a package");
        let package = library::package(&checker.package(package).path);
        let path = package.map_or(HOST_PACKAGE, |package| package.path);
        let receiver = if let ObjectKind::Func(func) = &object.kind { func.receiver } else { None };
        let name = match receiver
            .and_then(|ty| checker.type_name_object(checker.types.pointee(ty).unwrap_or(ty)))
        {
            Some(ty) => format!("{}_{}", checker.object(ty).name, object.name),
            None => object.name.to_string(),
        };

        let native = match package {
            Some(package) => package.native(&name),
            None => self.m.host_natives.get(&name).map(|&(native, _)| native),
        };

        let mut results: Vec<Operand> =
            self.returns.types.iter().map(|&ty| Operand::new(ty, &[])).collect();
        let scalars = if let Some(native) = native {
            let args: Values = params.iter().flat_map(|param| param.parts.clone()).collect();
            let words = self.b.function.results.clone();
            let matches = args.len() == native.argument_words()
                && (native.switches || words.len() == native.result_words);
            assert!(
                matches && self.returns.pointers.is_empty(),
                "{path}.{name} does not match its native"
            );
            self.native(native, &args, &words)
        } else if let ("internal/raw", "Cast") = (path, &*name) {
            let result = self.reinterpret(&params[0], results[0].ty);
            return self.give(vec![result]);
        } else {
            let args: Values = params.iter().flat_map(|param| param.parts.clone()).collect();
            let scalars = self.intrinsic(path, &name, type_args, &args);
            scalars.unwrap_or_else(|| panic!("{path}.{name} has no body, and no native"))
        };
        self.distribute(scalars, results.iter_mut());
        self.give(results);
    }

    fn intrinsic(
        &mut self,
        package: &str,
        name: &str,
        type_args: &[TypeId],
        args: &[Value],
    ) -> Option<Values> {
        let result = self.b.function.results.first().copied().unwrap_or(Scalar::Void);
        let unary = |this: &mut Self, op| {
            let value = this.b.unary(op, args[0]);
            this.b.reinterpret(value, result)
        };
        let value = match (package, name.trim_end_matches(|last: char| last.is_ascii_digit())) {
            ("internal/raw", "Add") => self.b.index(args[0], args[1], 1),
            ("internal/raw", "TypeOf") => {
                let descriptor = self.descriptor(type_args[0]);
                self.b.reinterpret(descriptor, result)
            }
            ("internal/raw", "SizeOf") => {
                let size = self.size_of(type_args[0]);
                self.b.int(size as i64)
            }
            ("internal/raw", name) => return self.atomic(name.strip_prefix("Atomic")?, args),
            ("sync/atomic", name) => return self.atomic(name, args),
            ("math", "Float64bits" | "Float64frombits" | "Float32bits" | "Float32frombits") => {
                self.b.reinterpret(args[0], result)
            }
            ("math", "Sqrt") => unary(self, Unary::Sqrt),
            ("math", "Abs") => unary(self, Unary::Abs),
            ("math", "Floor") => unary(self, Unary::Floor),
            ("math", "Ceil") => unary(self, Unary::Ceil),
            ("math", "Trunc") => unary(self, Unary::Trunc),
            ("math", "RoundToEven") => unary(self, Unary::Nearest),
            ("math", "Copysign") => self.b.binary(Binary::CopySign, args[0], args[1]),
            ("math/bits", "LeadingZeros") => unary(self, Unary::LeadingZeros),
            ("math/bits", "TrailingZeros") => unary(self, Unary::TrailingZeros),
            ("math/bits", "OnesCount") => unary(self, Unary::OnesCount),
            ("math/bits", "ReverseBytes") => unary(self, Unary::ReverseBytes),
            ("math/bits", "Reverse") => unary(self, Unary::ReverseBits),
            ("math/bits", "RotateLeft") => self.b.binary(Binary::RotateLeft, args[0], args[1]),
            ("math/bits", "Mul") => {
                return Some(
                    [Binary::UnsignedMulHigh, Binary::Mul]
                        .map(|op| self.b.binary(op, args[0], args[1]))[..]
                        .into(),
                );
            }
            _ => return None,
        };
        Some(smallvec![value])
    }

    /// `name` begins with the operation's.
    fn atomic(&mut self, name: &str, args: &[Value]) -> Option<Values> {
        const OPERATIONS: [(&str, Atomic); 7] = [
            ("Load", Atomic::Load),
            ("Store", Atomic::Swap),
            ("Swap", Atomic::Swap),
            ("Add", Atomic::Add),
            ("And", Atomic::And),
            ("Or", Atomic::Or),
            ("CompareAndSwap", Atomic::CompareAndSwap),
        ];
        let &(verb, op) = OPERATIONS.iter().find(|(verb, _)| name.starts_with(verb))?;
        let ty = args
            .get(1)
            .map_or_else(|| self.b.function.results[0], |&operand| self.b.type_of(operand));
        self.b.effect(Op::NilCheck, &args[..1]);
        self.step(Some(&steps::step));
        let old = self.b.emit(Op::Atomic(op), args, ty);
        self.step((op != Atomic::Load).then_some(&steps::stepAfter));
        let result = match op {
            _ if verb == "Store" => return Some(Values::new()),
            Atomic::Add => self.b.binary(Binary::Add, old, args[1]),
            Atomic::CompareAndSwap => self.b.compare(Compare::Eq, old, args[1]),
            _ => old,
        };
        Some(smallvec![result])
    }
}
