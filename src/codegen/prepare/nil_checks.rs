//! A nil check costs nothing when the next access through the pointer can make it, by faulting.

use gol_runtime::abi::NIL_PAGE;

use crate::ir::{Callee, Function, Op, Value};

/// How many instructions after a check are searched for the access.
const SEARCHED: usize = 16;

pub fn merge_into_accesses(function: &mut Function) {
    for block in function.block_ids() {
        let mut insts = std::mem::take(&mut function[block].insts);
        let mut kept = 0;
        for position in 0..insts.len() {
            let value = insts[position];
            let following = &insts[position + 1..];
            if function[value].op != Op::NilCheck || !merge(function, value, following) {
                insts[kept] = value;
                kept += 1;
            }
        }
        insts.truncate(kept);
        function[block].insts = insts;
    }
}

/// Tells whether one of the following instructions has taken over the check.
fn merge(function: &mut Function, check: Value, following: &[Value]) -> bool {
    let pointer = function[check].args[0];
    let site = function[check].site;
    for &value in following.iter().take(SEARCHED) {
        let base = function[value].args.first().map(|&address| function.base(address));
        let inst = &mut function[value];
        let is_through_pointer = inst.args.first() == Some(&pointer);
        match &mut inst.op {
            Op::Load(access) | Op::Store(access)
                if is_through_pointer && (0..NIL_PAGE as i32 - 8).contains(&access.offset) =>
            {
                access.checks_nil = true;
                inst.site = site;
                return true;
            }
            // Such a call begins by loading the code address.
            Op::Call(Callee::Funcval) => return is_through_pointer,
            Op::Capture(_) if base == Some(pointer) => return false,
            op if op.is_pure() || *op == Op::Pin => {}
            // Even a load through another address, which may have been computed from the pointer.
            _ => return false,
        }
    }
    false
}
