//! Slots, allocation, block moves and atomic operations.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I32, I64};
use cranelift_codegen::ir::{
    self as clif, AliasRegionData, AtomicRmwOp, InstBuilder, MemFlagsData, StackSlotData,
    StackSlotKind,
};
use gol_runtime::abi::{G_CACHES, G_MACHINE, G_SOLO, M_PROCESSOR, P_ATOMICS, entries};
use gol_runtime::arch;
use gol_runtime::heap::Layout;

use super::Far;
use super::notes::Object;
use super::translate::Translator;
use crate::ir::{Access, Atomic, FuncId, Shared, Slot, SlotData, Symbol};

/// More bytes are left to the runtime. A copy loads all before it stores any.
const INLINE_COPY: usize = 160;
const INLINE_ZERO: usize = 320;
const WORD_ALIGNMENT_LOG2: u8 = 3;

/// Flags for an access that may fault. Given no region, Cranelift overlooks the loads that follow a second
/// store, and can drop the first as dead. So all memory is one region.
pub fn flags(function: &mut clif::Function) -> MemFlagsData {
    let all = AliasRegionData { user_id: 0, description: "memory".into() };
    MemFlagsData::new().with_alias_region(Some(function.dfg.alias_regions.insert(all)))
}

impl Translator<'_> {
    pub fn flags_for(&self, access: Access) -> MemFlagsData {
        if access.checks_nil { self.memory } else { self.memory.with_notrap() }
    }

    pub fn load(&mut self, ty: clif::Type, address: clif::Value, offset: i32) -> clif::Value {
        self.cursor.ins().load(ty, self.memory.with_notrap(), address, offset)
    }

    pub fn store(&mut self, value: clif::Value, address: clif::Value, offset: i32) {
        self.cursor.ins().store(self.memory.with_notrap(), value, address, offset);
    }

    pub fn store_words<'a>(
        &mut self,
        address: clif::Value,
        words: impl IntoIterator<Item = &'a clif::Value>,
    ) {
        for (index, &word) in words.into_iter().enumerate() {
            self.store(word, address, 8 * index as i32);
        }
    }

    pub fn load_from_g(&mut self, ty: clif::Type, offset: usize) -> clif::Value {
        let g = self.g();
        self.load(ty, g, offset as i32)
    }

    pub fn stack_slot(&mut self, size: usize) -> clif::StackSlot {
        let slot =
            StackSlotData::new(StackSlotKind::ExplicitSlot, size as u32, WORD_ALIGNMENT_LOG2);
        self.cursor.func.create_sized_stack_slot(slot)
    }

    /// A slot takes room in the frame only once something uses it.
    pub fn slot_address(&mut self, slot: Slot) -> clif::Value {
        let placed = self.slots[slot].unwrap_or_else(|| self.place_slot(slot));
        let address = self.cursor.ins().stack_addr(I64, placed, 0);
        let SlotData { layout, pinned } = self.function[slot];
        if layout.has_pointers() && !pinned {
            self.compute_exactly_here(address);
        }
        address
    }

    /// The collector takes a slot to be in use while its address is live. Computed later, the address
    /// would hide the slot meanwhile. Computed before a loop, it would keep each turn's contents alive
    /// until the next turn.
    ///
    /// Cranelift moves a value without operands out of the innermost loop, so it is given one to leave:
    ///
    /// ```text
    /// again: pin address
    ///        if g == nil goto again        never, since there is always a G
    /// ```
    fn compute_exactly_here(&mut self, address: clif::Value) {
        if !self.in_loop {
            return self.pin(address);
        }
        let again = self.new_block();
        let next = self.new_block();
        self.cursor.ins().jump(again, &[]);

        self.start(again, false);
        self.pin(address);
        let g = self.g();
        self.cursor.ins().brif(g, next, &[], again, &[]);
        self.start(next, false);
    }

    fn place_slot(&mut self, slot: Slot) -> clif::StackSlot {
        let SlotData { layout, pinned } = self.function[slot];
        let placed = self.stack_slot(layout.size);
        self.slots[slot] = Some(placed);
        if layout.has_pointers() {
            self.out.objects.push(Object { slot: placed, layout, is_pinned: pinned });
        }
        placed
    }

    /// Bumps the cursor of the P's cache for this layout. The memory there is zero already.
    ///
    /// ```text
    /// new(T)        object = cache.cursor; end = object + size
    ///               if end > cache.limit { call refill; object = cache.cursor; end = object + size }
    ///               cache.cursor = end
    /// ```
    pub fn allocate(&mut self, layout: &'static Layout) -> clif::Value {
        let Some((offset, size)) = layout.inline() else {
            let layout = self.address(Far::Symbol(Symbol::Layout(Shared(layout))));
            return self.call_native(&entries::newobject, &[layout], 1)[0];
        };
        let refill = self.new_block();
        let done = self.new_block();
        let [object, end] = [I64; 2].map(|ty| self.cursor.func.dfg.append_block_param(done, ty));

        let cache_offset = |this: &mut Self| match layout.has_fixed_cache() {
            true => this.word(offset),
            false => this.address(Far::Cache(Shared(layout))),
        };
        let caches = self.load_from_g(I64, G_CACHES);
        let offset = cache_offset(self);
        let cache = self.cursor.ins().iadd(caches, offset);
        let take = |this: &mut Self| {
            let cursor = this.load(I64, cache, 0);
            (cursor, this.cursor.ins().iadd_imm_s(cursor, size as i64))
        };
        let (cursor, next) = take(self);
        let limit = self.load(I64, cache, 8);
        let fits = self.cursor.ins().icmp(IntCC::UnsignedLessThanOrEqual, next, limit);
        self.cursor.ins().brif(fits, done, &[cursor.into(), next.into()], refill, &[]);

        self.start(refill, true);
        let offset = cache_offset(self);
        self.call_stub(arch::refill, &[offset]);
        let (cursor, next) = take(self);
        self.cursor.ins().jump(done, &[cursor.into(), next.into()]);

        self.start(done, false);
        self.store(end, cache, 0);
        object
    }

    pub fn funcval(
        &mut self,
        code: FuncId,
        layout: &'static Layout,
        slot: Option<Slot>,
        captures: &[clif::Value],
    ) -> clif::Value {
        let funcval = match slot {
            Some(slot) => self.slot_address(slot),
            None => self.allocate(layout),
        };
        let code = self.code_address(code);
        self.store_words(funcval, [&code].into_iter().chain(captures));
        funcval
    }

    pub fn copy(&mut self, to: clif::Value, from: clif::Value, size: usize) {
        if size > INLINE_COPY {
            let size = self.word(size);
            self.call_native(&entries::memmove, &[to, from, size], 0);
            return;
        }
        let loaded: Vec<_> =
            pieces(size).map(|(ty, offset)| (self.load(ty, from, offset), offset)).collect();
        for (piece, offset) in loaded {
            self.store(piece, to, offset);
        }
    }

    pub fn zero(&mut self, to: clif::Value, size: usize) {
        if size > INLINE_ZERO {
            let size = self.word(size);
            self.call_native(&entries::memclr, &[to, size], 0);
            return;
        }
        for (ty, offset) in pieces(size) {
            let zero = if ty.is_vector() {
                let zeros = self.cursor.func.dfg.constants.insert([0; 16][..].into());
                self.cursor.ins().vconst(ty, zeros)
            } else {
                self.cursor.ins().iconst(ty, 0)
            };
            self.store(zero, to, offset);
        }
    }

    /// With one P no other thread runs the program, so plain instructions are atomic enough.
    ///
    /// ```text
    /// atomic.AddInt64(p, n)        if g.solo { old = *p; *p = old + n } else { old = locked add }
    /// ```
    pub fn atomic(&mut self, op: Atomic, ty: clif::Type, args: &[clif::Value]) -> clif::Value {
        let address = args[0];
        let flags = self.memory.with_notrap().with_aligned();
        if op == Atomic::Load {
            return self.cursor.ins().atomic_load(ty, flags, address);
        }
        let [plain, locked, done] = [(); 3].map(|()| self.new_block());
        let is_solo = self.load_from_g(I8, G_SOLO);
        self.cursor.ins().brif(is_solo, plain, &[], locked, &[]);

        self.start(plain, false);
        let old = self.load(ty, address, 0);
        let (new, modify) = match op {
            Atomic::Add => (self.cursor.ins().iadd(old, args[1]), Some(AtomicRmwOp::Add)),
            Atomic::And => (self.cursor.ins().band(old, args[1]), Some(AtomicRmwOp::And)),
            Atomic::Or => (self.cursor.ins().bor(old, args[1]), Some(AtomicRmwOp::Or)),
            Atomic::Load | Atomic::Swap => (args[1], Some(AtomicRmwOp::Xchg)),
            Atomic::CompareAndSwap => {
                let matches = self.cursor.ins().icmp(IntCC::Equal, old, args[1]);
                (self.cursor.ins().select(matches, args[2], old), None)
            }
        };
        self.store(new, address, 0);
        self.cursor.ins().jump(done, &[old.into()]);

        self.start(locked, false);
        let old = match modify {
            Some(modify) => self.cursor.ins().atomic_rmw(ty, flags, modify, address, args[1]),
            None => self.cursor.ins().atomic_cas(flags, address, args[1], args[2]),
        };
        let succeeded = match op {
            Atomic::CompareAndSwap => self.cursor.ins().icmp(IntCC::Equal, old, args[1]),
            Atomic::Swap => self.cursor.ins().icmp(IntCC::NotEqual, old, args[1]),
            _ => self.cursor.ins().iconst(I8, 1),
        };
        self.count_atomic(succeeded);
        self.cursor.ins().jump(done, &[old.into()]);

        self.start(done, false);
        self.cursor.func.dfg.append_block_param(done, ty)
    }

    /// The scheduler takes these as a measure of progress, so the attempts of a spin lock must not count.
    fn count_atomic(&mut self, succeeded: clif::Value) {
        let m = self.load_from_g(I64, G_MACHINE);
        let p = self.load(I64, m, M_PROCESSOR as i32);
        let count = self.load(I32, p, P_ATOMICS as i32);
        let step = self.cursor.ins().uextend(I32, succeeded);
        let count = self.cursor.ins().iadd(count, step);
        self.store(count, p, P_ATOMICS as i32);
    }
}

/// Covers `size` bytes with the widest moves: 27 is 16 + 8 + 2 + 1.
fn pieces(size: usize) -> impl Iterator<Item = (clif::Type, i32)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let width = 1 << (size - offset).min(16).checked_ilog2()?;
        let ty = if width == 16 { I8X16 } else { clif::Type::int_with_byte_size(width as u16)? };
        let piece = (ty, offset as i32);
        offset += width;
        Some(piece)
    })
}
