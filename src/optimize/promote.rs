//! Turns slots into variables, where nothing reads them but loads at fixed offsets. A copy into such a
//! slot becomes loads of the fields that are used.
//!
//! ```text
//! p := slot(16); copy p, q; use(load[8] p)        y := load[8] q; use(y)
//! ```

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Access, Builder, Function, Inst, Op, Region, Scalar, Value, Var, ssa};

/// More fields than this are better off in memory.
const MAX_FIELDS: usize = 24;

struct Field {
    bytes: Range<usize>,
    ty: Scalar,
    region: Region,
    var: Var,
}

#[derive(Default)]
struct Fields {
    fields: Vec<Field>,
    /// What each copy or zeroing covers.
    filled: Vec<Range<usize>>,
}

/// Tells whether it found any.
pub fn promote_slots(function: &mut Function) -> bool {
    let mut slots = find_fields(function);
    if slots.is_empty() {
        return false;
    }

    for value in function.listed().collect::<Vec<_>>() {
        if let Op::Slot(slot) = function[value].op
            && let Some(found) = slots.get_mut(&value)
        {
            function.frame_size -= function[slot].layout.size;
            for field in &mut found.fields {
                field.var = function.add_var(field.ty);
            }
        }
    }

    let mut b = Builder::over(function);
    for block in b.function.block_ids() {
        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            // The slot's own instruction has no argument.
            let address = *b.function[value].args.first().unwrap_or(&value);
            let (slot, start) = b.function.split_address(address);
            match slots.get(&slot) {
                Some(found) => rewrite(&mut b, value, &found.fields, start),
                None => b.keep(value),
            }
        }
    }
    *function = b.function;
    ssa::construct(function);
    true
}

/// The instruction's address is `start` bytes into the slot.
fn rewrite(b: &mut Builder, value: Value, fields: &[Field], start: usize) {
    let Inst { op, args, site, .. } = b.function[value].clone();
    b.site = site;
    let within = |size| {
        fields.iter().filter(move |field| (start..start + size).contains(&field.bytes.start))
    };
    let var_at = |access: Access| {
        let field = fields.iter().find(|field| field.bytes.start == access.offset as usize);
        field.expect("every access has a field").var
    };
    let zero = |b: &mut Builder, field: &Field| {
        let zero = b.constant(field.ty, 0);
        b.set(field.var, zero);
    };

    match op {
        Op::Load(access) => {
            b.function[value].rewrite(Op::Get(var_at(access)), &[]);
            b.keep(value);
        }
        Op::Store(access) => b.set(var_at(access), args[1]),
        Op::Copy(size) => {
            for field in within(size) {
                let copied = b.load(field.ty, args[1], field.bytes.start - start, field.region);
                b.set(field.var, copied);
            }
        }
        Op::Zero(size) => within(size).for_each(|field| zero(b, field)),
        Op::Slot(_) => fields.iter().for_each(|field| zero(b, field)),
        _ => {}
    }
}

/// The slots that can be promoted. Any use of an address but these lets it out of sight.
fn find_fields(function: &Function) -> FxHashMap<Value, Fields> {
    let mut slots: FxHashMap<Value, Fields> =
        function.unpinned_slots().map(|slot| (slot, Fields::default())).collect();
    if slots.is_empty() {
        return slots;
    }

    for inst in function.listed().map(|value| &function[value]) {
        for (position, &arg) in inst.args.iter().enumerate() {
            let (slot, start) = function.split_address(arg);
            let Some(found) = slots.get_mut(&slot) else { continue };
            let fits = match (inst.op, position, start) {
                (Op::Offset(bytes), 0, 0) => i32::try_from(bytes).is_ok() && arg == slot,
                (Op::Watch(_), 0, _) => true,
                (Op::Load(access), 0, 0) => found.add(access, inst.ty),
                (Op::Store(access), 0, 0) => found.add(access, function[inst.args[1]].ty),
                (Op::Zero(size) | Op::Copy(size), 0, _) => {
                    found.filled.push(start..start.saturating_add(size));
                    true
                }
                _ => false,
            };
            if !fits {
                slots.remove(&slot);
            }
        }
    }
    for used in function.blocks.values().flat_map(|block| block.exit.uses()) {
        slots.remove(&function.split_address(used).0);
    }

    slots.retain(|_, found| found.is_filled_by_whole_fields());
    slots
}

impl Fields {
    /// Fails if the access overlaps another without matching it.
    fn add(&mut self, access: Access, ty: Scalar) -> bool {
        let Ok(start) = usize::try_from(access.offset) else { return false };
        let bytes = start..start + ty.size();
        let overlaps =
            |field: &&mut Field| field.bytes.start < bytes.end && bytes.start < field.bytes.end;
        match self.fields.iter_mut().find(overlaps) {
            Some(field) => {
                if field.region != access.region {
                    field.region = Region::Data;
                }
                field.bytes == bytes && field.ty == ty
            }
            None => {
                self.fields.push(Field { bytes, ty, region: access.region, var: Var::default() });
                self.fields.len() <= MAX_FIELDS
            }
        }
    }

    fn is_filled_by_whole_fields(&self) -> bool {
        let cuts = |at: usize| {
            self.fields.iter().any(|field| field.bytes.start < at && at < field.bytes.end)
        };
        !self.filled.iter().any(|range| cuts(range.start) || cuts(range.end))
    }
}
