//! Branches, checks and polls.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{
    self as clif, BlockArg, ExceptionTableData, ExceptionTableItem, InstBuilder, JumpTableData,
    Signature, TrapCode,
};
use cranelift_codegen::isa::CallConv;
use gol_runtime::abi::{Fault, G_FUEL, G_PREEMPT, G_RESULT};
use gol_runtime::arch;
use smallvec::SmallVec;

use super::notes::{Call, Note};
use super::translate::Translator;
use crate::ir::{Edge, Exit};

/// Fewer cases are quicker to compare one by one.
const MIN_TABLE_KEYS: usize = 5;

impl Translator<'_> {
    pub fn new_block(&mut self) -> clif::Block {
        self.cursor.func.dfg.make_block()
    }

    /// Goes on writing in this block.
    pub fn start(&mut self, block: clif::Block, cold: bool) {
        self.cursor.func.layout.append_block(block);
        if cold || self.cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }

    fn arguments(&self, edge: &Edge) -> SmallVec<[BlockArg; 4]> {
        self.operands(&edge.args).into_iter().map(BlockArg::Value).collect()
    }

    fn block_call(&mut self, edge: &Edge) -> clif::BlockCall {
        let args = self.arguments(edge);
        self.cursor.func.dfg.block_call(self.blocks[edge.to], &args)
    }

    fn jump(&mut self, edge: &Edge) {
        let args = self.arguments(edge);
        self.cursor.ins().jump(self.blocks[edge.to], &args);
    }

    /// Takes the edge if the condition holds, and otherwise goes on.
    fn jump_if(&mut self, condition: clif::Value, edge: &Edge, next_is_cold: bool) {
        let args = self.arguments(edge);
        let next = self.new_block();
        self.cursor.ins().brif(condition, self.blocks[edge.to], &args, next, &[]);
        self.start(next, next_is_cold);
    }

    pub fn exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Unreachable => _ = self.cursor.ins().trap(TrapCode::HEAP_OUT_OF_BOUNDS),
            Exit::Jump(edge) => self.jump(edge),
            Exit::Branch(condition, [yes, no]) => {
                let [if_yes, if_no] = [yes, no].map(|edge| self.arguments(edge));
                let [yes, no] = [yes, no].map(|edge| self.blocks[edge.to]);
                self.cursor.ins().brif(self.values[*condition], yes, &if_yes, no, &if_no);
            }
            Exit::Switch(value, keys, edges) => {
                let mut value = self.values[*value];
                if self.cursor.func.dfg.value_type(value).bits() < 32 {
                    value = self.cursor.ins().uextend(I32, value);
                }
                self.search(value, keys, edges, &edges[keys.len()]);
            }
            Exit::Recoverable([normal, recovery]) => self.recoverable(normal, recovery),
            Exit::Return(values) => self.return_values(values),
        }
    }

    /// A binary search, down to keys that are few or dense.
    ///
    /// ```text
    /// case 1, 2, 3, 4, 6, 100, 200, 300, 400, 500        if value < 100 { jump table[value - 1] }
    ///                                                    else if value < 300 { == 100, == 200 }
    ///                                                    else { == 300, == 400, == 500 }
    /// ```
    fn search(&mut self, value: clif::Value, keys: &[u64], edges: &[Edge], default: &Edge) {
        if keys.len() < MIN_TABLE_KEYS {
            for (&key, edge) in keys.iter().zip(edges) {
                let matches = self.cursor.ins().icmp_imm_u(IntCC::Equal, value, key as i64);
                self.jump_if(matches, edge, false);
            }
            return self.jump(default);
        }
        if keys[keys.len() - 1] - keys[0] < 4 * keys.len() as u64 {
            return self.jump_table(value, keys, edges, default);
        }

        let middle = keys.len() / 2;
        let lower = self.new_block();
        let upper = self.new_block();
        let is_lower =
            self.cursor.ins().icmp_imm_u(IntCC::UnsignedLessThan, value, keys[middle] as i64);
        self.cursor.ins().brif(is_lower, lower, &[], upper, &[]);

        self.start(lower, false);
        self.search(value, &keys[..middle], edges, default);
        self.start(upper, false);
        self.search(value, &keys[middle..], &edges[middle..], default);
    }

    fn jump_table(&mut self, value: clif::Value, keys: &[u64], edges: &[Edge], default: &Edge) {
        let first = keys[0];
        let last = keys[keys.len() - 1];
        let ty = self.cursor.func.dfg.value_type(value);
        let first_key = self.cursor.ins().iconst(ty, first as i64);
        let mut index = self.cursor.ins().isub(value, first_key);
        if ty == I64 {
            // The table takes 32 bits, and what is beyond its end must stay so when it is cut.
            let beyond = self.word((last - first) as usize + 1);
            index = self.cursor.ins().umin(index, beyond);
            index = self.cursor.ins().ireduce(I32, index);
        }

        let edge_for = |key| keys.binary_search(&key).map_or(default, |position| &edges[position]);
        let targets: Vec<_> = (first..=last).map(|key| self.block_call(edge_for(key))).collect();
        let table = JumpTableData::new(self.block_call(default), &targets);
        let table = self.cursor.func.create_jump_table(table);
        // Cranelift puts the default last.
        let note = Note::Table(targets.len() as u32 + 1);
        self.with_note(note, |this| this.cursor.ins().br_table(index, table));
    }

    /// A `try_call` that never runs, since there is always a G. It makes Cranelift save every register of
    /// the caller's and expect none at the handler, so the runtime can jump there with only the frame.
    ///
    /// ```text
    ///          if g != nil goto normal
    ///          try_call g, catching at landing; trap
    /// landing: goto recovery
    /// ```
    fn recoverable(&mut self, normal: &Edge, recovery: &Edge) {
        let g = self.g();
        let returned = self.new_block();
        let landing = self.new_block();
        self.jump_if(g, normal, true);

        let signature = self.cursor.func.import_signature(Signature::new(CallConv::Tail));
        let [on_return, handler] =
            [returned, landing].map(|to| self.cursor.func.dfg.block_call(to, &[]));
        let table =
            ExceptionTableData::new(signature, on_return, [ExceptionTableItem::Default(handler)]);
        let table = self.cursor.func.dfg.exception_tables.push(table);
        let note = Note::Call(Call::default());
        self.with_note(note, |this| this.cursor.ins().try_call_indirect(g, &[], table));
        self.start(returned, true);
        self.exit(&Exit::Unreachable);

        // What Cranelift hoists out of a loop that starts the recovery must land in a block that runs.
        self.start(landing, true);
        self.jump(recovery);
    }

    /// Traps unless the first argument is non-zero. Any others are left in the G for the message, which
    /// unlike passing them to a call asks nothing of the register allocator.
    ///
    /// ```text
    /// s[i]        unless i < len { g.result = (i, len); call fail; trap }        out of line
    /// ```
    pub fn check(&mut self, fault: Fault, args: &[clif::Value]) {
        // The trap code, which cannot be zero, says which fault it is.
        let faults = &mut self.out.faults;
        let index = faults.iter().position(|&known| known == fault).unwrap_or_else(|| {
            faults.push(fault);
            faults.len() - 1
        });
        let code = TrapCode::unwrap_user(index as u8 + 1);
        if fault == Fault::Nil {
            self.cursor.ins().trapz(args[0], code);
            return;
        }

        let passed = self.new_block();
        let failed = self.new_block();
        self.cursor.ins().brif(args[0], passed, &[], failed, &[]);
        self.start(failed, true);
        let g = self.g();
        for (word, &operand) in args[1..].iter().enumerate() {
            self.store(operand, g, (G_RESULT + 8 * word) as i32);
        }
        self.call_stub(arch::fail, &[]);
        self.cursor.ins().trap(code);
        self.start(passed, false);
    }

    /// ```text
    /// if g.preempt { call preempt }
    /// if g.preempt || g.fuel-- == 0 { call preempt }        in a seeded run
    /// ```
    pub fn poll(&mut self) {
        let mut asked = self.load_from_g(I8, G_PREEMPT);
        if self.mode.burns_fuel {
            let g = self.g();
            let fuel = self.load_from_g(I16, G_FUEL);
            let left = self.cursor.ins().iadd_imm_s(fuel, -1);
            self.store(left, g, G_FUEL as i32);
            let empty = self.cursor.ins().icmp_imm_u(IntCC::Equal, fuel, 0);
            asked = self.cursor.ins().bor(asked, empty);
        }

        let yields = self.new_block();
        let next = self.new_block();
        self.cursor.ins().brif(asked, yields, &[], next, &[]);
        self.start(yields, true);
        self.call_stub(arch::preempt, &[]);
        self.cursor.ins().jump(next, &[]);
        self.start(next, false);
    }
}
