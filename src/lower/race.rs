//! What a program that is compiled for [the race detector](gol_runtime::race) tells it.
//!
//! ```text
//! c.count++             watch_read &c.count; n = c.count; watch_write &c.count; c.count = n + 1
//! m[k] = v              watch_write m; *mapassign(m, k) = v
//! atomic.AddInt32(p)    begin_atomic(p); the operation; end_atomic(p)
//! ```
//!
//! Every variable in memory is watched here, before anything is known to escape. The optimiser drops the
//! watches of what stays in a frame, and those that repeat another.

use gol_runtime::bind::{Native, Time};
use gol_runtime::race::natives;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::place::{Location, Place};
use super::{Lowerer, Operand};
use crate::ir::{
    Atomic, Callee, Compare, FuncId, Op, Region, Scalar, Shared, Value, Values, Watch,
};
use crate::module::Module;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::TypeKind;

/// The packages whose own accesses and atomic operations do not count. They state the edges that Go
/// promises, through `internal/raw`.
const QUIET_PACKAGES: [&str; 3] = ["sync", "runtime", "internal/synctest"];
/// A native may stop early in a long slice, as a search does. To watch all of it each time would be
/// quadratic, so only this many bytes are.
const SLICE_START: usize = 256;

#[derive(Default)]
pub struct Watcher {
    sees_accesses: bool,
    sees_atomics: bool,
    /// For an address that an expression denotes, the position from which a report finds that expression.
    anchors: FxHashMap<Value, u32>,
    /// The addresses of maps' elements. The watch of the map stands for them.
    elements: FxHashSet<Value>,
}

impl Watcher {
    pub fn of(module: &Module, id: FuncId) -> Watcher {
        if !module.options.race {
            return Watcher::default();
        }
        let function = &module.functions[id];
        let package = function.name.split('.').next().unwrap_or_default();
        let is_quiet = module.is_built_in(id) && QUIET_PACKAGES.contains(&package);
        Watcher {
            sees_accesses: !is_quiet && !function.directives.norace,
            sees_atomics: !is_quiet,
            ..Watcher::default()
        }
    }
}

impl Lowerer<'_> {
    /// Has a report call the memory at `address` by this expression. See `jit/excerpt.rs`.
    pub(super) fn name_memory(&mut self, address: Value, expr: &Expr) {
        if self.watcher.sees_accesses {
            let anchor = match expr.kind {
                ExprKind::Star(_) => expr.span.start,
                ExprKind::Ident(_) | ExprKind::Selector { .. } | ExprKind::Index { .. } => {
                    expr.span.last_byte().start
                }
                _ => return,
            };
            self.watcher.anchors.insert(address, anchor);
        }
    }

    /// The same for what a map, a slice or a channel leads to.
    pub(super) fn name_contents(&mut self, value: &Operand, expr: &Expr) {
        use TypeKind::{Chan, Map, Slice};
        if self.watcher.sees_accesses
            && matches!(self.kind(value.ty), Map(..) | Slice(_) | Chan(..))
        {
            self.name_memory(value.scalar(), expr);
        }
    }

    /// Gives `address` the name that `named` has.
    pub(super) fn name_alike(&mut self, address: Value, named: Value) {
        if let Some(&anchor) = self.watcher.anchors.get(&named) {
            self.watcher.anchors.insert(address, anchor);
        }
    }

    pub(super) fn note_map_element(&mut self, address: Value) {
        if self.watcher.sees_accesses {
            self.watcher.elements.insert(address);
        }
    }

    /// Comes before a load from the place, or a store to it.
    pub(super) fn watch_place(&mut self, place: &Place, is_write: bool) {
        let Location::Memory(address) = place.location else { return };
        if !self.watcher.sees_accesses
            || self.watcher.elements.contains(&self.b.function.base(address))
        {
            return;
        }

        // Another goroutine can then come between the two halves of `n++`. Like a loop's, this poll must
        // not depend on what the optimiser finds.
        let is_written_out = self.watcher.anchors.contains_key(&address);
        if is_write && is_written_out && self.m.options.seeded && !self.m.is_library(self.id) {
            self.b.effect(Op::Poll, &[]);
        }

        let pieces = self.watched_pieces(place);
        let is_indexed = matches!(self.b.function[address].op, Op::Index { .. });
        let is_element = is_indexed || pieces.len() > 1;
        for (offset, size) in pieces {
            let piece = self.b.offset(address, offset);
            self.emit_watch(address, Watch { is_write, is_element, size }, &[piece]);
        }
    }

    /// The offset and size of each part of a value that has to be watched. Most then lie in one word.
    fn watched_pieces(&mut self, place: &Place) -> SmallVec<[(usize, usize); 4]> {
        let repr = self.m.repr(place.ty);
        // A string, a slice or an interface is written whole, so its first word stands for it.
        let size = if self.is_interface(place.ty) { 8 } else { repr.size };
        let Some(parts) = &repr.parts else { return SmallVec::from_slice(&[(0, size)]) };
        let is_of_words = self.m.checker.align_of(place.ty) == 8;
        let mut pieces: SmallVec<_> = parts
            .iter()
            .filter(|part| {
                part.offset < size && (part.region, part.scalar) != (Region::Header, Scalar::I64)
            })
            .map(|part| {
                if is_of_words { (part.offset & !7, 8) } else { (part.offset, part.scalar.size()) }
            })
            .collect();
        pieces.dedup();
        pieces
    }

    /// Watches the first word of a map or a channel, which stands for all of it. It may be nil.
    pub(super) fn watch_handle(&mut self, handle: Value, is_write: bool) {
        if self.watcher.sees_accesses {
            self.emit_watch(handle, Watch { is_write, is_element: false, size: 8 }, &[handle]);
        }
    }

    /// Watches `count` elements of this size.
    pub(super) fn watch_elements(
        &mut self,
        first: Value,
        count: Value,
        size: usize,
        is_write: bool,
    ) {
        if self.watcher.sees_accesses {
            self.emit_watch(first, Watch { is_write, is_element: true, size }, &[first, count]);
        }
    }

    /// Watches a slice's first [`SLICE_START`] bytes, if the operand is one.
    pub(super) fn watch_slice_start(&mut self, slice: &Operand, is_write: bool) {
        if self.watcher.sees_accesses
            && let TypeKind::Slice(elem) = self.kind(slice.ty)
        {
            let size = self.size_of(elem);
            let most = self.b.int(SLICE_START.div_ceil(size.max(1)) as i64);
            let is_short = self.b.compare(Compare::Lt, slice.parts[1], most);
            let count = self.b.select(is_short, slice.parts[1], most);
            self.watch_elements(slice.scalar(), count, size, is_write);
        }
    }

    fn emit_watch(&mut self, named: Value, watch: Watch, args: &[Value]) {
        let site = self.b.site;
        let anchors = &self.watcher.anchors;
        let anchor = anchors.get(&named).or_else(|| anchors.get(&self.b.function.base(named)));
        // In a function without a body, the place is that function.
        if let Some(&anchor) = anchor.filter(|_| self.b.function.sites[site].caller.is_none()) {
            self.b.at(anchor);
        }
        if watch.size > 0 {
            self.b.effect(Op::Watch(watch), args);
        }
        self.b.site = site;
    }

    /// Comes before a call of a native, for what the runtime's operations touch.
    pub(super) fn watch_operation(&mut self, native: &Native, args: &[Value]) {
        if !self.watcher.sees_accesses {
            return;
        }
        match native.name {
            "mapaccess_word" | "mapaccess_string" | "mapiternext" => {
                self.watch_handle(args[0], false)
            }
            "mapaccess" => self.watch_handle(args[1], false),
            "mapassign_word" | "mapassign_string" | "mapdelete_word" | "mapdelete_string"
            | "mapclear" => self.watch_handle(args[0], true),
            "mapassign" | "mapdelete" => self.watch_handle(args[1], true),
            // To close a channel while another goroutine may send on it is a race.
            "chansend" | "chantrysend" => self.watch_handle(args[0], false),
            "closechan" => self.watch_handle(args[0], true),
            "memmove" | "movebytes" => {
                self.watch_elements(args[1], args[2], 1, false);
                self.watch_elements(args[0], args[2], 1, true);
            }
            "memclr" => self.watch_elements(args[0], args[1], 1, true),
            "bytestostring" => self.watch_elements(args[0], args[1], 1, false),
            "runestostring" => self.watch_elements(args[0], args[1], 4, false),
            _ => {}
        }
    }

    /// Comes before a call of one of the library's natives, for the slices that it is given.
    pub(super) fn watch_arguments(&mut self, native: &Native, args: &[Operand]) {
        if !self.watcher.sees_accesses {
            return;
        }
        let parameters = native.parameters.iter().enumerate();
        let is_written: Vec<bool> = parameters
            .flat_map(|(index, &(words, _))| {
                std::iter::repeat_n(native.written >> index & 1 != 0, words)
            })
            .collect();

        let mut word = 0;
        for arg in args {
            if let TypeKind::Slice(elem) = self.kind(arg.ty) {
                if native.effects.time == Time::Long {
                    let size = self.size_of(elem);
                    self.watch_elements(arg.scalar(), arg.parts[1], size, is_written[word]);
                } else {
                    self.watch_slice_start(arg, is_written[word]);
                }
            }
            word += arg.parts.len();
        }
    }

    /// Emits an atomic operation, with its edges, and gives the old value.
    pub(super) fn watched_atomic(
        &mut self,
        op: Atomic,
        is_store: bool,
        args: &[Value],
        ty: Scalar,
    ) -> Value {
        if !self.watcher.sees_atomics {
            return self.b.emit(Op::Atomic(op), args, ty);
        }
        self.tell_detector(&natives::begin_atomic, &args[..1]);
        let old = self.b.emit(Op::Atomic(op), args, ty);

        let size = self.b.int(ty.size() as i64);
        if is_store {
            self.tell_detector(&natives::end_atomic_store, &[args[0], size]);
        } else {
            let has_written = match op {
                Atomic::CompareAndSwap => self.b.compare(Compare::Eq, old, args[1]),
                _ => self.b.bool(op != Atomic::Load),
            };
            let has_written = self.b.reinterpret(has_written, Scalar::I64);
            self.tell_detector(&natives::end_atomic, &[args[0], size, has_written]);
        }
        old
    }

    /// The functions of `internal/raw/race.gol`, which do nothing without a detector.
    pub(super) fn annotation(&mut self, name: &str, args: &[Value]) -> Option<Values> {
        let is_on = self.m.options.race;
        match name {
            "Watching" => return Some(Values::from_slice(&[self.b.bool(is_on)])),
            "Acquire" => self.tell_detector(&natives::acquire, args),
            "Release" => self.tell_detector(&natives::release, args),
            "AcquireValue" => self.tell_detector(&natives::acquire_value, args),
            "ReleaseValue" => self.tell_detector(&natives::release_value, args),
            "Unwatch" => self.tell_detector(&natives::unwatch, args),
            "Rewatch" => self.tell_detector(&natives::rewatch, args),
            "Reads" | "Writes" if is_on => {
                let watch = Watch { is_write: name == "Writes", is_element: false, size: 1 };
                self.emit_watch(args[0], watch, args);
            }
            "Reads" | "Writes" => {}
            "Races" if is_on => {
                return Some(self.b.call(
                    Callee::Native(Shared(&natives::races)),
                    &[],
                    &[Scalar::I64],
                ));
            }
            "Races" => return Some(Values::from_slice(&[self.b.int(0)])),
            _ => return None,
        }
        Some(Values::new())
    }

    /// Calls one of the detector's natives, if there is a detector.
    pub(super) fn tell_detector(&mut self, native: &'static Native, args: &[Value]) {
        if self.m.options.race {
            self.b.call(Callee::Native(Shared(native)), args, &[]);
        }
    }
}
