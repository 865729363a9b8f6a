//! A nil check costs nothing when the next access through the pointer can make it, by faulting.

use gol_runtime::abi::NIL_PAGE;

use crate::ir::{Callee, Function, Op, Value};

pub fn merge_into_accesses(function: &mut Function) {
    for index in 0..function.blocks.len() {
        let mut insts = std::mem::take(&mut function.blocks[index].insts);
        let mut kept = 0;
        for position in 0..insts.len() {
            let check = insts[position];
            if function[check].op != Op::NilCheck || !merge(function, check, &insts[position + 1..])
            {
                insts[kept] = check;
                kept += 1;
            }
        }
        insts.truncate(kept);
        function.blocks[index].insts = insts;
    }
}

fn merge(function: &mut Function, check: Value, following: &[Value]) -> bool {
    let (pointer, site) = (function[check].args[0], function[check].site);
    for &value in following.iter().take(16) {
        let base = function[value].args.first().map(|&address| function.base(address));
        let inst = &mut function[value];
        let direct = inst.args.first() == Some(&pointer);
        match &mut inst.op {
            Op::Load(access) | Op::Store(access)
                if direct && (0..NIL_PAGE as i32 - 8).contains(&access.offset) =>
            {
                access.checks_nil = true;
                inst.site = site;
                return true;
            }
            // Such a call begins by loading the code address.
            Op::Call(Callee::Funcval) => return direct,
            Op::Load(_) | Op::Capture(_) if base == Some(pointer) => return false,
            // A load through some other address may be one that was computed from the pointer.
            op if op.is_pure() || *op == Op::Pin => {}
            _ => return false,
        }
    }
    false
}
