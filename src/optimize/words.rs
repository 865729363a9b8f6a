//! Loads or stores at once the bytes that portable code puts together, or takes apart, one by one.
//!
//! ```text
//! uint16(b[0]) | uint16(b[1])<<8                 one load
//! b[0] = byte(v >> 8); b[1] = byte(v)            one store, of v with its bytes reversed
//! ```
//!
//! The wide access takes the place of the last of the narrow ones, where all their checks have passed.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::facts::constant_step;
use super::memory::Classes;
use crate::ir::{Access, Binary, Block, Builder, Function, Op, Region, Scalar, Unary, Value, tidy};

/// The bytes of the widest word.
const WIDEST: usize = 8;

/// A load or store of one byte of a word.
#[derive(Clone, Copy)]
struct Byte {
    access: Value,
    /// A pointer and an index, which the word's bytes have in common.
    origin: (Value, Option<Value>),
    /// How far from there the byte lies.
    distance: i64,
    /// Where in the word its bits are.
    shift: u64,
}

type Bytes = SmallVec<[Byte; WIDEST]>;

/// Bytes that lie side by side, in either order.
struct Word {
    /// Its address is the word's.
    lowest: Value,
    ty: Scalar,
    is_reversed: bool,
    /// That of its least significant byte.
    shift: u64,
}

pub fn combine(function: &mut Function) {
    let is_byte = |value: Value| Byte::at(function, value, 0).is_some();
    let has_bytes = |&block: &Block| {
        function[block].insts.iter().filter(|&&value| is_byte(value)).nth(1).is_some()
    };
    let blocks: Vec<Block> = function.block_ids().filter(has_bytes).collect();
    if blocks.is_empty() {
        return;
    }

    let mut b = Builder::over(function);
    for block in blocks {
        b.block = block;
        combine_loads(&mut b);
        combine_stores(&mut b);
    }
    *function = b.function;
    tidy::remove_dead_code(function);
}

fn combine_loads(b: &mut Builder) {
    let insts = std::mem::take(&mut b.function[b.block].insts);
    // For each load, its position and that of the last write before it.
    let mut positions = FxHashMap::default();
    let mut last_write = None;
    for (position, &value) in insts.iter().enumerate() {
        if let Op::Load(_) = b.function[value].op {
            positions.insert(value, (position, last_write));
        } else if Classes::written_by(&b.function, value) != Classes::NONE {
            last_write = Some(position);
        }
    }

    // By the position of the last load: each word, and the value that puts it together.
    let mut words: FxHashMap<usize, Vec<(Word, Value)>> = FxHashMap::default();
    for &whole in &insts {
        let Some(bytes) = loaded_bytes(&b.function, whole) else { continue };
        let places: Option<Vec<_>> = bytes.iter().map(|byte| positions.get(&byte.access)).collect();
        if let Some(places) = places
            && let Some(&&(last, write)) = places.iter().max()
            && places.iter().all(|place| place.1 == write)
            && let Some(word) = Word::of(bytes).filter(|word| word.shift == 0)
        {
            words.entry(last).or_default().push((word, whole));
        }
    }

    for (position, value) in insts.into_iter().enumerate() {
        b.keep(value);
        for (word, whole) in words.remove(&position).unwrap_or_default() {
            b.site = b.function[value].site;
            let (address, access) = word.place(&b.function);
            let loaded = b.emit(Op::Load(access), &[address], word.ty);
            let ordered = word.reorder(b, loaded);
            let is_narrow = word.ty != b.type_of(whole);
            let widen = if is_narrow { Unary::ZeroExtend } else { Unary::Bitcast };
            b.function[whole].rewrite(Op::Unary(widen), &[ordered]);
        }
    }
}

/// The bytes of `uint32(b[0]) | uint32(b[1])<<8 | ...`, if the value is of that form.
fn loaded_bytes(function: &Function, whole: Value) -> Option<Bytes> {
    let joins = |value: Value| matches!(function[value].op, Op::Binary(Binary::Or | Binary::Add));
    if !joins(whole) {
        return None;
    }

    let mut bytes = Bytes::new();
    let mut pending: SmallVec<[Value; WIDEST]> = SmallVec::from_slice(&[whole]);
    while let Some(term) = pending.pop() {
        if joins(term) {
            pending.extend_from_slice(&function[term].args);
        } else {
            let (wide, shift) = constant_step(function, term, Binary::Shl).unwrap_or((term, 0));
            let wide = &function[wide];
            if wide.op != Op::Unary(Unary::ZeroExtend) || shift >= wide.ty.bits().into() {
                return None;
            }
            bytes.push(Byte::at(function, wide.args[0], shift)?);
        }
        if bytes.len() + pending.len() > WIDEST {
            return None;
        }
    }
    Some(bytes)
}

fn combine_stores(b: &mut Builder) {
    // The bytes of one value that have been stored since anything else was done.
    let mut run = Bytes::new();
    let mut source = None;
    for value in std::mem::take(&mut b.function[b.block].insts) {
        if !b.function[value].op.is_pure() {
            let stored = stored_byte(&b.function, value);
            let from = stored.map(|(from, _)| from);
            if from != source || run.len() == WIDEST {
                store_run(b, std::mem::take(&mut run), source);
                source = from;
            }
            if let Some((_, byte)) = stored {
                run.push(byte);
                continue;
            }
        }
        b.keep(value);
    }
    store_run(b, run, source);
}

/// The `v` and the byte of `b[i] = byte(v >> 8)`, if the instruction is of that form.
fn stored_byte(function: &Function, store: Value) -> Option<(Value, Byte)> {
    let Op::Store(_) = function[store].op else { return None };
    let stored = &function[function[store].args[1]];
    let (Op::Unary(Unary::Truncate), &[wide]) = (stored.op, &stored.args[..]) else { return None };
    let shifted = |op| constant_step(function, wide, op);
    let (source, shift) =
        shifted(Binary::UnsignedShr).or(shifted(Binary::Shr)).unwrap_or((wide, 0));
    // Further up, a signed shift would bring in copies of the sign.
    let is_within = shift <= (function[source].ty.bits() - 8).into();
    Some((source, Byte::at(function, store, shift).filter(|_| is_within)?))
}

fn store_run(b: &mut Builder, run: Bytes, source: Option<Value>) {
    let (Some(source), Some(word)) = (source, Word::of(run.clone())) else {
        return run.iter().for_each(|byte| b.keep(byte.access));
    };
    b.site = b.function[word.lowest].site;
    let shifted = b.binary_with(Binary::UnsignedShr, source, word.shift);
    let cut = b.resize(shifted, word.ty, false);
    let ordered = word.reorder(b, cut);
    let (address, access) = word.place(&b.function);
    b.effect(Op::Store(access), &[address, ordered]);
}

impl Byte {
    /// `access` has to be a load or store of a byte of plain data.
    fn at(function: &Function, access: Value, shift: u64) -> Option<Byte> {
        let inst = &function[access];
        let (offset, ty) = match inst.op {
            Op::Load(Access { region: Region::Data, offset, .. }) => (offset, inst.ty),
            Op::Store(Access { region: Region::Data, offset, .. }) => {
                (offset, function[inst.args[1]].ty)
            }
            _ => return None,
        };
        let address = inst.args[0];
        let (origin, more) = match (function[address].op, &function[address].args[..]) {
            (Op::Index { stride: 1, .. }, &[pointer, index]) => {
                let (index, more) =
                    constant_step(function, index, Binary::Add).unwrap_or((index, 0));
                ((pointer, Some(index)), more)
            }
            _ => ((address, None), 0),
        };
        let distance = i64::from(offset).checked_add(more as i64)?;
        (ty == Scalar::I8).then_some(Byte { access, origin, distance, shift })
    }
}

impl Word {
    fn of(mut bytes: Bytes) -> Option<Word> {
        if !matches!(bytes.len(), 2 | 4 | 8) {
            return None;
        }
        bytes.sort_by_key(|byte| byte.distance);
        let (first, last) = (bytes[0], bytes[bytes.len() - 1]);
        let is_reversed = first.shift > last.shift;
        let step = if is_reversed { -8 } else { 8 };
        let are_neighbours = |[low, high]: &[Byte; 2]| {
            low.origin == high.origin
                && high.distance.checked_sub(low.distance) == Some(1)
                && low.shift.checked_add_signed(step) == Some(high.shift)
        };
        bytes.array_windows().all(are_neighbours).then(|| Word {
            lowest: first.access,
            ty: Scalar::integer(bytes.len()),
            is_reversed,
            shift: first.shift.min(last.shift),
        })
    }

    /// Memory there holds bytes, so an access of a word is not typed.
    fn place(&self, function: &Function) -> (Value, Access) {
        let (Op::Load(access) | Op::Store(access)) = function[self.lowest].op else {
            unreachable!("a byte is loaded or stored")
        };
        (function[self.lowest].args[0], access.untyped())
    }

    fn reorder(&self, b: &mut Builder, value: Value) -> Value {
        if self.is_reversed { b.unary(Unary::ReverseBytes, value) } else { value }
    }
}
