//! Calls, of the program's functions and of the runtime, and the callee's side of them.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, AbiParam, ExtFuncData, InstBuilder, Signature};
use cranelift_codegen::isa::CallConv;
use gol_runtime::arch::{self, Stub};
use gol_runtime::bind::{ARGUMENT_REGISTERS, Native, in_registers};
use smallvec::smallvec;

use super::address::{External, Far, Near};
use super::convention::{Convention, machine_type};
use super::notes::{Call, Note};
use super::translate::{Translator, Values};
use crate::ir::{Callee, Exit, FuncId, Function, Scalar, Value};

enum Target {
    Named(FuncId),
    At(clif::Value),
}

/// The caller's buffer for the results that have no register.
#[derive(Clone, Copy)]
pub enum ResultBuffer {
    At(clif::Value),
    /// A `recover` resumes the function with its slots alone: Cranelift may have reused any spill.
    SavedIn(clif::StackSlot),
}

impl Translator<'_> {
    pub fn receive_parameters(&mut self) {
        let entry = self.blocks[Function::ENTRY];
        self.start(entry, false);
        let dfg = &mut self.cursor.func.dfg;
        let mut registers: Values = self
            .convention
            .signature
            .params
            .iter()
            .map(|param| dfg.append_block_param(entry, param.value_type))
            .collect();
        let buffer = if self.convention.buffer_size != 0 { registers.pop() } else { None };
        self.gather(self.function.params(), &self.convention.params.clone(), registers, buffer);

        if self.convention.results.iter().any(Option::is_some) {
            self.result_buffer = buffer.map(|address| self.keep_result_buffer(address));
        }
    }

    fn keep_result_buffer(&mut self, address: clif::Value) -> ResultBuffer {
        let mut exits = self.function.block_ids().map(|block| &self.function[block].exit);
        if !exits.any(|exit| matches!(exit, Exit::Recoverable(_))) {
            return ResultBuffer::At(address);
        }
        let slot = self.stack_slot(size_of::<usize>());
        let place = self.cursor.ins().stack_addr(I64, slot, 0);
        self.store(address, place, 0);
        ResultBuffer::SavedIn(slot)
    }

    pub fn return_values(&mut self, values: &[Value]) {
        let buffer = self.result_buffer.map(|buffer| match buffer {
            ResultBuffer::At(address) => address,
            ResultBuffer::SavedIn(slot) => {
                let place = self.cursor.ins().stack_addr(I64, slot, 0);
                self.load(I64, place, 0)
            }
        });
        let mut registers = self.operands(values);
        self.scatter(&mut registers, &self.convention.results.clone(), buffer);
        self.cursor.ins().return_(&registers);
    }

    /// Moves to the buffer the values that have no register.
    fn scatter(
        &mut self,
        values: &mut Values,
        places: &[Option<i32>],
        buffer: Option<clif::Value>,
    ) {
        for (value, &place) in std::mem::take(values).into_iter().zip(places) {
            match buffer.zip(place) {
                Some((buffer, offset)) => self.store(value, buffer, offset),
                None => values.push(value),
            }
        }
    }

    /// Takes each value from its register, or from the buffer.
    fn gather(
        &mut self,
        values: &[Value],
        places: &[Option<i32>],
        registers: Values,
        buffer: Option<clif::Value>,
    ) {
        let mut registers = registers.into_iter();
        for (&value, &place) in values.iter().zip(places) {
            self.values[value] = match buffer.zip(place) {
                Some((buffer, offset)) => {
                    self.load(machine_type(self.function[value].ty), buffer, offset)
                }
                None => registers.next().expect("what has no place in the buffer has a register"),
            };
        }
    }

    pub fn call(&mut self, callee: Callee, call: Value, mut args: Values, results: &[Value]) {
        self.out.is_leaf = false;
        let mut params = &self.function[call].args[..];
        let target = match callee {
            Callee::Native(native) => {
                let words = if self.in_loop && native.effects.is_rare {
                    self.call_rare_native(native.0, &args)
                } else {
                    self.call_native(native.0, &args, results.len())
                };
                for (&result, word) in results.iter().zip(words) {
                    self.values[result] = word;
                }
                return;
            }
            Callee::Direct(function) => Target::Named(function),
            // This load is the check for nil.
            Callee::Funcval => Target::At(self.cursor.ins().load(I64, self.memory, args[0], 0)),
            Callee::Indirect => {
                params = &params[1..];
                Target::At(args.remove(0))
            }
        };

        let types = |values: &[Value]| -> Vec<Scalar> {
            values.iter().map(|&value| self.function[value].ty).collect()
        };
        let convention = Convention::new(&types(params), &types(results));
        let slot = (convention.buffer_size != 0).then(|| self.stack_slot(convention.buffer_size));
        let buffer = slot.map(|slot| self.cursor.ins().stack_addr(I64, slot, 0));
        self.scatter(&mut args, &convention.params, buffer);
        args.extend(buffer);

        // The buffer's first words are for results.
        let first_argument = convention.results.iter().flatten().count() as u32;
        let note = Note::Call(Call {
            registers: convention
                .signature
                .params
                .iter()
                .filter(|param| param.value_type.is_int())
                .count(),
            buffer: slot
                .map(|slot| (slot.as_u32(), first_argument, convention.buffer_size as u32 / 8)),
            preserves_all: false,
        });
        let inst = self.with_note(note, |this| match target {
            Target::At(address) => {
                let signature = this.cursor.func.import_signature(convention.signature);
                this.cursor.ins().call_indirect(signature, address, &args)
            }
            Target::Named(function) => {
                let function = this.import(Near::Function(function), Some(convention.signature));
                this.cursor.ins().call(function, &args)
            }
        });
        let registers = self.cursor.func.dfg.inst_results(inst).into();
        self.gather(results, &convention.results, registers, buffer);
    }

    /// Calls Rust through a stub, which switches to g0's stack and calls the native's shim there.
    ///
    /// ```text
    /// a, b = stub(shim, x, y)
    /// stub(shim, &buffer)            if there are too many arguments or results for registers
    /// ```
    pub fn call_native(
        &mut self,
        native: &'static Native,
        args: &[clif::Value],
        results: usize,
    ) -> Values {
        self.out.is_leaf = false;
        let slot = (!in_registers(args.len(), native.result_words))
            .then(|| self.stack_slot(8 * args.len().max(native.result_words)));
        let buffer = slot.map(|slot| self.cursor.ins().stack_addr(I64, slot, 0));
        let mut words: Values = smallvec![self.address(Far::Native(native.shim as usize))];
        match buffer {
            Some(buffer) => {
                self.store_words(buffer, args);
                words.push(buffer);
            }
            None => words.extend_from_slice(args),
        }

        // A native that switches goroutines has its results in registers, however it got its arguments.
        let buffer = buffer.filter(|_| !native.switches);
        let in_registers = if buffer.is_some() { 0 } else { results };
        let signature = words_signature(CallConv::SystemV, words.len(), in_registers);
        let signature = self.cursor.func.import_signature(signature);
        let stub = self.address(Far::Native(arch::stub_for(native) as usize));
        let note = Note::Call(Call {
            registers: words.len(),
            buffer: slot.map(|slot| (slot.as_u32(), 0, args.len() as u32)),
            preserves_all: false,
        });
        let inst =
            self.with_note(note, |this| this.cursor.ins().call_indirect(signature, stub, &words));
        match buffer {
            Some(buffer) => {
                (0..results).map(|word| self.load(I64, buffer, 8 * word as i32)).collect()
            }
            None => self.cursor.func.dfg.inst_results(inst).into(),
        }
    }

    /// Slower than [`Translator::call_native`], but the loop around it pays nothing for it, since
    /// it changes no register.
    ///
    /// ```text
    /// buffer = [shim, x, y]; detour(&buffer); a, b = buffer[0], buffer[1]
    /// ```
    fn call_rare_native(&mut self, native: &'static Native, args: &[clif::Value]) -> Values {
        let slot = self.detour.unwrap_or_else(|| self.stack_slot(8 * (1 + ARGUMENT_REGISTERS)));
        self.detour = Some(slot);
        let buffer = self.cursor.ins().stack_addr(I64, slot, 0);
        let shim = self.address(Far::Native(native.shim as usize));
        self.store_words(buffer, [&shim].into_iter().chain(args));
        self.call_stub(arch::detour_for(native), &[buffer]);
        [0, 8].map(|offset| self.load(I64, buffer, offset))[..].into()
    }

    /// Calls a stub that leaves every register as it was.
    pub fn call_stub(&mut self, stub: Stub, args: &[clif::Value]) {
        // `fail` never returns, so a leaf may call it.
        self.out.is_leaf &= stub as usize == arch::fail as Stub as usize;
        let stub = self.import(
            Near::Stub(stub as usize),
            Some(words_signature(CallConv::PreserveAll, args.len(), 0)),
        );
        let note = Note::Call(Call { registers: args.len(), buffer: None, preserves_all: true });
        self.with_note(note, |this| this.cursor.ins().call(stub, args));
    }

    pub fn code_address(&mut self, function: FuncId) -> clif::Value {
        let function = self.import(Near::Function(function), None);
        self.cursor.ins().func_addr(I64, function)
    }

    /// Without a signature, it is good for its address only.
    fn import(&mut self, target: Near, signature: Option<Signature>) -> clif::FuncRef {
        if let Some(&known) = self.imports.get(&target) {
            return known;
        }
        let name = self.external_name(External::Near(target));
        let func = &mut *self.cursor.func;
        let is_callable = signature.is_some();
        let signature = func.import_signature(signature.unwrap_or(Signature::new(CallConv::Tail)));
        let imported = func.import_function(ExtFuncData {
            name,
            signature,
            colocated: true,
            patchable: false,
        });
        if is_callable {
            self.imports.insert(target, imported);
        }
        imported
    }
}

fn words_signature(call_conv: CallConv, params: usize, results: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); params],
        returns: vec![AbiParam::new(I64); results],
        call_conv,
    }
}
