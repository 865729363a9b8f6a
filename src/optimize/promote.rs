//! Turns slots into variables, where nothing but loads and stores at fixed offsets sees them.

use rustc_hash::FxHashMap;

use crate::ir::{Function, Op, Scalar, Value, Var};

/// More fields than this are better off in memory.
const MAX_FIELDS: usize = 24;

struct Field {
    offset: i32,
    ty: Scalar,
    var: Var,
}

/// Tells whether it found any.
pub fn promote_slots(function: &mut Function) -> bool {
    let mut slots = find_fields(function);
    if slots.is_empty() {
        return false;
    }
    let promoted: Vec<Value> =
        function.listed().filter(|value| slots.contains_key(value)).collect();
    for value in promoted {
        slots
            .entry(value)
            .or_default()
            .iter_mut()
            .for_each(|field| field.var = function.add_var(field.ty));
        if let Op::Slot(slot) = function[value].op {
            function.frame_size -= function[slot].size;
        }
    }
    for index in 0..function.blocks.len() {
        let mut insts = Vec::new();
        for value in std::mem::take(&mut function.blocks[index].insts) {
            let inst = function[value].clone();
            let Some(fields) = slots.get(inst.args.first().unwrap_or(&value)) else {
                insts.push(value);
                continue;
            };
            let var_at = |offset| {
                fields
                    .iter()
                    .find(|field| field.offset == offset)
                    .expect("every access has a field")
                    .var
            };
            match inst.op {
                Op::Load(access) => function[value].op = Op::Get(var_at(access.offset)),
                Op::Store(access) => function[value].op = Op::Set(var_at(access.offset)),
                // The slot itself, or its zeroing.
                _ => {
                    for field in fields {
                        let zero = function.add_inst(Op::Const(0), &[], field.ty, inst.site);
                        insts.extend([
                            zero,
                            function.add_inst(Op::Set(field.var), &[zero], Scalar::Void, inst.site),
                        ]);
                    }
                    continue;
                }
            }
            function[value].args.remove(0);
            insts.push(value);
        }
        function.blocks[index].insts = insts;
    }
    true
}

fn find_fields(function: &Function) -> FxHashMap<Value, Vec<Field>> {
    let is_candidate =
        |&value: &Value| matches!(function[value].op, Op::Slot(slot) if !function[slot].pinned);
    let mut slots: FxHashMap<Value, Vec<Field>> =
        function.listed().filter(is_candidate).map(|slot| (slot, Vec::new())).collect();
    if slots.is_empty() {
        return slots;
    }
    for inst in function.listed().map(|value| &function[value]) {
        for (position, arg) in inst.args.iter().enumerate() {
            let (Some(fields), Op::Slot(slot)) = (slots.get_mut(arg), function[*arg].op) else {
                continue;
            };
            let fits = match (inst.op, position) {
                (Op::Load(access), 0) => add_field(fields, access.offset, inst.ty),
                (Op::Store(access), 0) => {
                    add_field(fields, access.offset, function[inst.args[1]].ty)
                }
                (Op::Zero(size), 0) => size == function[slot].size,
                _ => false,
            };
            if !fits {
                slots.remove(arg);
            }
        }
    }
    for used in function.blocks.iter().flat_map(|block| block.exit.uses()) {
        slots.remove(&used);
    }
    slots
}

/// Fails if the access overlaps another without matching it.
fn add_field(fields: &mut Vec<Field>, offset: i32, ty: Scalar) -> bool {
    let end = |offset: i32, ty: Scalar| i64::from(offset) + ty.size() as i64;
    let overlaps = |field: &&Field| {
        i64::from(field.offset) < end(offset, ty) && i64::from(offset) < end(field.offset, field.ty)
    };
    match fields.iter().find(overlaps) {
        Some(field) => field.offset == offset && field.ty == ty,
        None => {
            fields.push(Field { offset, ty, var: Var::default() });
            fields.len() <= MAX_FIELDS
        }
    }
}
