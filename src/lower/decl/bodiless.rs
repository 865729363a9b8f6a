//! The library's functions without bodies: machine instructions, or calls of Rust. Either is small, so it
//! is put in the place of each call.
//!
//! ```text
//! math.Sqrt(x)                sqrt x
//! atomic.AddInt64(p, n)       nil_check p; old = atomic_add p, n; old + n
//! strings.Repeat(s, n)        systemstack Repeat s.data, s.len, n
//! ```

use gol_library as library;
use gol_runtime::abi::{entries, steps};
use gol_runtime::bind::{Kinds, Word};
use smallvec::smallvec;

use crate::check::ObjectId;
use crate::diagnostics::Diagnostic;
use crate::ir::{Atomic, Binary, Compare, FuncId, Op, Scalar, Site, Unary, Value, Values};
use crate::load::HOST_PACKAGE;
use crate::lower::expr::call::{Call, Target};
use crate::lower::{Lowerer, Operand};
use crate::module::Instance;
use crate::types::TypeId;

impl Lowerer<'_> {
    /// What the function does with these arguments, attributed to it as if it had been inlined.
    pub fn call_bodiless(
        &mut self,
        id: FuncId,
        (function, type_args): Instance,
        args: &[Operand],
        results: &[TypeId],
    ) -> Vec<Operand> {
        let caller = self.b.site;
        let position = self.m.functions[id].source.start;
        self.b.site =
            self.b.function.sites.push(Site { function: id, position, caller: Some(caller) });
        let results = self.bodiless(function, &type_args, args, results);
        self.b.site = caller;
        results
    }

    pub fn bodiless(
        &mut self,
        function: ObjectId,
        type_args: &[TypeId],
        args: &[Operand],
        results: &[TypeId],
    ) -> Vec<Operand> {
        if let Some(definition) = self.m.checker.linked_definition(function) {
            return self.call_linked(definition, args, results);
        }

        let (package, name) = self.binding(function);
        // Only a dump, or a later entry of the REPL, comes to one of these.
        if self.m.checker.lacks_definition(function) {
            let message =
                self.string(&format!("{name} stands for a function that gol does not have"));
            self.native(&entries::panicwith, &message.parts, &[]);
            return results.iter().map(|&ty| self.zero(ty)).collect();
        }
        let (path, native, closure) = match package {
            Some(package) => (package.path, package.native(&name), None),
            None => {
                let (native, closure) = self.m.host_natives.get(&name).cloned().unzip();
                (HOST_PACKAGE, native, closure.flatten())
            }
        };
        if let ("internal/raw", "Cast") = (path, &*name) {
            // Bytes become a string in order to be read, and nobody watches the reading of strings.
            if self.m.options.race && self.is_string(results[0]) {
                self.watch_slice_start(&args[0], false);
            }
            return vec![self.reinterpret(&args[0], results[0])];
        }
        if let Some(native) = native {
            self.watch_arguments(native, args);
        }

        let mut args: Values = args.iter().flat_map(|arg| arg.parts.clone()).collect();
        if let Some(closure) = closure {
            let closure = self.m.statics.host_closure(closure);
            args.insert(0, self.b.address(closure));
        }
        let reprs: Vec<_> = results.iter().map(|&ty| self.m.repr(ty)).collect();
        let words: Vec<Scalar> = reprs.iter().flat_map(|repr| repr.scalars()).collect();
        let scalars = if let Some(native) = native {
            let passed: Vec<Scalar> = args.iter().map(|&arg| self.b.type_of(arg)).collect();
            let matches = agree(&passed, native.argument_kinds)
                && (native.switches || agree(&words, native.result_kinds))
                && !reprs.iter().any(|repr| repr.in_memory());
            if !matches {
                let [takes, gives] = [native.argument_kinds, native.result_kinds]
                    .map(|kinds| Vec::from_iter(kinds.iter()));
                let problem = format!(
                    "{path}.{name} is {passed:?} -> {words:?}, but its native is {takes:?} -> {gives:?}"
                );
                return self.unbound(function, problem, results);
            }
            self.native(native, &args, &words)
        } else {
            let result = words.first().copied().unwrap_or(Scalar::Void);
            let Some(scalars) = self.intrinsic(path, &name, type_args, &args, result) else {
                let problem = format!("{path}.{name} has no body, and no native");
                return self.unbound(function, problem, results);
            };
            scalars
        };

        let mut results: Vec<Operand> = results.iter().map(|&ty| Operand::new(ty, &[])).collect();
        self.distribute(scalars, results.iter_mut());
        results
    }

    /// Calls what a `//go:linkname` leads to, whose types only have the same sizes.
    fn call_linked(
        &mut self,
        definition: ObjectId,
        args: &[Operand],
        results: &[TypeId],
    ) -> Vec<Operand> {
        let object = self.m.checker.object(definition);
        let receiver = object.as_func().and_then(|func| func.receiver);
        let signature = self.signature(object.ty);

        let params = receiver.iter().chain(&signature.params);
        let args = args.iter().zip(params).map(|(arg, &ty)| self.reinterpret(arg, ty)).collect();
        let target = Target::Direct(self.m.declared(definition));
        let returned = self.emit_call(Call { target, args, results: signature.results.clone() });
        returned.iter().zip(results).map(|(result, &ty)| self.reinterpret(result, ty)).collect()
    }

    /// Reports a function that cannot be called. Zeros stand for its results, so that lowering can go on.
    fn unbound(&mut self, function: ObjectId, problem: String, results: &[TypeId]) -> Vec<Operand> {
        self.errors.push(Diagnostic::new(self.m.checker.object(function).span, problem));
        results.iter().map(|&ty| self.zero(ty)).collect()
    }

    /// The package of a function without a body, unless that is the host's, and the name of its native.
    fn binding(&self, function: ObjectId) -> (Option<&'static library::Package>, String) {
        let checker = &self.m.checker;
        let object = checker.object(function);
        let package = checker.package(object.package.expect("a function is in a package"));
        let receiver = object.as_func().and_then(|func| func.receiver);
        let base = receiver.map(|ty| checker.types.pointee(ty).unwrap_or(ty));
        let name = match base.and_then(|ty| checker.type_name_object(ty)) {
            Some(ty) => format!("{}_{}", checker.object(ty).name, object.name),
            None => object.name.to_string(),
        };
        (library::package(&package.path), name)
    }

    /// The instructions for a function that has no native. `OnesCount8` and `OnesCount64` are one case.
    fn intrinsic(
        &mut self,
        package: &str,
        name: &str,
        type_args: &[TypeId],
        args: &[Value],
        result: Scalar,
    ) -> Option<Values> {
        let unary = |this: &mut Self, op| {
            let value = this.b.unary(op, args[0]);
            this.b.reinterpret(value, result)
        };
        let value = match (package, name.trim_end_matches(|last: char| last.is_ascii_digit())) {
            ("internal/raw", "Add") => self.b.index(args[0], args[1], 1),
            ("internal/raw", "Escape") => {
                // Escape analysis loses sight of a pointer that becomes a number.
                let number = self.b.reinterpret(args[0], Scalar::I64);
                self.b.effect(Op::Pin, &[number]);
                return Some(Values::new());
            }
            ("internal/raw", "TypeOf") => {
                let descriptor = self.descriptor(type_args[0]);
                self.b.reinterpret(descriptor, result)
            }
            ("internal/raw", "SizeOf") => {
                let size = self.size_of(type_args[0]);
                self.b.int(size as i64)
            }
            ("internal/raw", name) => {
                return match name.strip_prefix("Atomic") {
                    Some(operation) => self.atomic(operation, args, result),
                    None => self.annotation(name, args),
                };
            }
            ("sync/atomic", name) => return self.atomic(name, args, result),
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
            ("math/bits", "Add") => return Some(self.with_carry(Binary::Add, args)),
            ("math/bits", "Sub") => return Some(self.with_carry(Binary::Sub, args)),
            ("math/bits", "Mul") => {
                let high = self.b.binary(Binary::UnsignedMulHigh, args[0], args[1]);
                let low = self.b.binary(Binary::Mul, args[0], args[1]);
                return Some(smallvec![high, low]);
            }
            _ => return None,
        };
        Some(smallvec![value])
    }

    /// `x op y op carry`, and whether either step wrapped around. Cryptography counts on there being no branch.
    fn with_carry(&mut self, op: Binary, args: &[Value]) -> Values {
        let mut step = |left, right| {
            let result = self.b.binary(op, left, right);
            let (less, more) = if op == Binary::Add { (result, left) } else { (left, result) };
            (result, self.b.compare(Compare::UnsignedLt, less, more))
        };
        let (partial, first_wraps) = step(args[0], args[1]);
        let (whole, second_wraps) = step(partial, args[2]);
        let wraps = self.b.binary(Binary::Or, first_wraps, second_wraps);
        smallvec![whole, self.b.resize(wraps, self.b.type_of(whole), false)]
    }

    /// `name` begins with the operation's.
    fn atomic(&mut self, name: &str, args: &[Value], result: Scalar) -> Option<Values> {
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
        let ty = args.get(1).map_or(result, |&operand| self.b.type_of(operand));

        self.b.effect(Op::NilCheck, &args[..1]);
        self.step(Some(&steps::step));
        let old = self.watched_atomic(op, verb == "Store", args, ty);
        // A lock's caller takes that step: see `end_lock_call`.
        let may_wake = op != Atomic::Load && self.lock_method(self.id).is_none();
        self.step(may_wake.then_some(&steps::stepAfter));

        // The instruction yields the old value, which is not always what Go returns.
        let result = match op {
            _ if verb == "Store" => return Some(Values::new()),
            Atomic::Add => self.b.binary(Binary::Add, old, args[1]),
            Atomic::CompareAndSwap => self.b.compare(Compare::Eq, old, args[1]),
            _ => old,
        };
        Some(smallvec![result])
    }
}

/// Whether a declaration's words are those of its native. Rust's integer may be the narrower, as C's `int`
/// is beside Go's: an argument is then cut short, and a result extended.
fn agree(declared: &[Scalar], native: Kinds) -> bool {
    let fits = |(&scalar, word): (&Scalar, Word)| match word {
        Word::Unknown => true,
        Word::Pointer => scalar == Scalar::Ptr,
        Word::Static => matches!(scalar, Scalar::Ptr | Scalar::I64),
        Word::I8 => matches!(scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64),
        Word::I16 => matches!(scalar, Scalar::I16 | Scalar::I32 | Scalar::I64),
        Word::I32 => matches!(scalar, Scalar::I32 | Scalar::I64),
        Word::I64 => scalar == Scalar::I64,
        Word::F32 => scalar == Scalar::F32,
        Word::F64 => scalar == Scalar::F64,
    };
    declared.len() == native.iter().len() && declared.iter().zip(native.iter()).all(fits)
}
