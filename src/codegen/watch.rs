//! Showing the race detector an access.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use gol_runtime::abi::G_EPOCH;
use gol_runtime::arch;
use gol_runtime::race::shadow::{self, Kind, extent};

use super::translate::Translator;
use crate::ir::Watch;

impl Translator<'_> {
    /// Most accesses repeat one of their epoch, and so need no call:
    ///
    /// ```text
    /// if is_watched(p) && shadow(p) is not g.epoch's record of these bytes { call watch_read }
    /// ```
    pub fn watch(&mut self, watch: Watch, args: &[clif::Value]) {
        let address = args[0];
        let runs_seldom = self.cold || self.function.runs_once && !self.in_loop;
        if args.len() > 1 || watch.size > 8 || runs_seldom {
            return self.call_watch(watch, args);
        }

        let [watched, unknown, done] = [(); 3].map(|()| self.new_block());
        let region = self.cursor.ins().ushr_imm_u(address, i64::from(shadow::REGION_SHIFT));
        let is_watched = self.cursor.ins().icmp_imm_u(IntCC::Equal, region, 1);
        self.cursor.ins().brif(is_watched, watched, &[], done, &[]);

        self.start(watched, false);
        let is_known = self.is_recorded(watch, address);
        self.cursor.ins().brif(is_known, done, &[], unknown, &[]);

        self.start(unknown, true);
        self.call_watch(watch, args);
        self.cursor.ins().jump(done, &[]);
        self.start(done, false);
    }

    /// Whether the first record of the word is of this epoch, is not atomic, and has the access's bytes.
    fn is_recorded(&mut self, watch: Watch, address: clif::Value) -> clif::Value {
        let kind = if watch.is_write { Kind::Write } else { Kind::Read };
        // Where a whole word is out of line, what is loaded is no record, and the stub sorts it out.
        let word =
            if watch.size == 8 { address } else { self.cursor.ins().band_imm_s(address, -8) };
        let cell = self.cursor.ins().iadd_imm_s(word, kind.distance() as i64);
        let record = self.load(I64, cell, 0);
        let epoch = self.load_from_g(I64, G_EPOCH);
        let difference = self.cursor.ins().bxor(record, epoch);
        if watch.size == 8 {
            return self.cursor.ins().icmp_imm_u(
                IntCC::UnsignedLessThan,
                difference,
                shadow::ATOMIC as i64,
            );
        }

        let first_bytes = self.word(((1 << watch.size) - 1) << shadow::BYTES_SHIFT);
        let offset = self.cursor.ins().band_imm_u(address, 7);
        let bytes = self.cursor.ins().ishl(first_bytes, offset);
        let epoch_bits = !0 << shadow::LANE_SHIFT | shadow::ATOMIC;
        let relevant = self.cursor.ins().bor_imm_s(bytes, epoch_bits as i64);
        let difference = self.cursor.ins().band(difference, relevant);
        self.cursor.ins().icmp_imm_u(IntCC::Equal, difference, 0)
    }

    fn call_watch(&mut self, watch: Watch, args: &[clif::Value]) {
        let flags = if watch.is_element { extent::IS_ELEMENT } else { 0 };
        let extent = match args.get(1) {
            Some(&count) => {
                let size =
                    self.cursor.ins().imul_imm_s(count, (watch.size as i64) << extent::SIZE_SHIFT);
                self.cursor.ins().bor_imm_u(size, flags as i64)
            }
            None => self.word((extent::of(watch.size) | flags) as usize),
        };
        let stub = if watch.is_write { arch::watch_write } else { arch::watch_read };
        self.call_stub(stub, &[args[0], extent]);
    }
}
