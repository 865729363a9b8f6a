//! What [`liveness`](crate::liveness) needs to know of a function and cannot read in its machine code.
//!
//! Cranelift carries one number, a "source location", from each of its instructions to the bytes that
//! it becomes. That is usually a [`SiteId`]. At a call or a jump table it is the number of a [`Note`].

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self as clif, SourceLoc};
use gol_runtime::heap::Layout;
use gol_runtime::stack::FrameObject;
use serde::{Deserialize, Serialize};

use super::output::Output;
use super::translate::{Translated, Translator};
use crate::ir::{Function, Op, SiteId, Value};

/// Set in a source location that is the number of a note.
const NOTE: u32 = 1 << 30;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Note {
    Call(Call),
    /// An indirect jump, and how many entries its table has.
    Table(u32),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Call {
    /// How many integer registers hold arguments.
    pub registers: usize,
    /// The number of the slot that holds the other arguments, and which of its words they are.
    pub buffer: Option<(u32, u32, u32)>,
    pub preserves_all: bool,
}

/// A stack slot as the collector sees it.
#[derive(Clone, Copy)]
pub struct Object {
    pub slot: clif::StackSlot,
    pub layout: Layout,
    pub is_pinned: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FrameNotes {
    /// The bytes between the frame pointer and the stack pointer.
    pub size: u32,
    /// The offset at which the slots end, and the spills begin.
    pub slots_end: u32,
    #[serde(skip)]
    pub objects: Vec<FrameObject>,
    pub result_registers: usize,
    /// The offset of each slot, by its number.
    slots: Vec<u32>,
    /// Each holds from its offset in the code until the next.
    notes: Vec<(u32, Note)>,
}

impl Translator<'_> {
    pub fn set_site(&mut self, site: SiteId) {
        self.site = site;
        self.cursor.set_srcloc(SourceLoc::new(site.0));
    }

    /// Has what follows count for the line of `value`, unless a traceback may need the present one.
    pub fn set_site_for_profile(&mut self, value: Value) {
        let may_fault = follows_checked_load(self.function, value, MOST_FUSED);
        let site = if may_fault { self.site } else { self.function[value].site };
        self.cursor.set_srcloc(SourceLoc::new(site.0));
    }

    /// Attaches a note to the instructions that `emit` adds.
    pub fn with_note<T>(&mut self, note: Note, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.cursor.set_srcloc(SourceLoc::new(NOTE | self.out.notes.len() as u32));
        self.out.notes.push((self.site, note));
        let emitted = emit(self);
        self.set_site(self.site);
        emitted
    }
}

/// How many steps of arithmetic can become one instruction with the load before them.
const MOST_FUSED: u8 = 3;

fn follows_checked_load(function: &Function, value: Value, steps: u8) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load(access) => access.checks_nil,
        _ => {
            steps > 0 && inst.args.iter().any(|&arg| follows_checked_load(function, arg, steps - 1))
        }
    }
}

impl Translated {
    pub fn site(&self, location: SourceLoc) -> SiteId {
        self.note(location).map_or(SiteId(location.bits()), |(site, _)| site)
    }

    fn note(&self, location: SourceLoc) -> Option<(SiteId, Note)> {
        let has_note = location.bits() & NOTE != 0;
        has_note.then(|| self.notes[(location.bits() ^ NOTE) as usize])
    }
}

impl FrameNotes {
    pub(super) fn new(
        function: &clif::Function,
        translated: &Translated,
        output: &Output,
    ) -> FrameNotes {
        let slots = &function.sized_stack_slots;
        let offset = |slot: clif::StackSlot| output.slots[slot.as_u32() as usize];
        let ends = slots.iter().map(|(slot, data)| offset(slot) + data.size.next_multiple_of(8));

        // Slots are placed in the order of their making, which is that of the objects.
        let object = |&Object { slot, layout, is_pinned }| FrameObject {
            offset: offset(slot),
            layout,
            is_pinned,
        };
        let results = function.signature.returns.iter();
        let note = |(start, location)| Some((start, translated.note(location)?.1));
        FrameNotes {
            size: output.frame_size,
            slots_end: ends.max().unwrap_or(0),
            objects: translated.objects.iter().map(object).collect(),
            result_registers: results.filter(|result| result.value_type.is_int()).count(),
            slots: output.slots.clone(),
            notes: output.locations().filter_map(note).collect(),
        }
    }

    /// Of the call that ends at this offset.
    pub fn call(&self, end: u32) -> Call {
        let Note::Call(call) = self.before(end) else { unreachable!("every call has a note") };
        call
    }

    /// Of the indirect jump that ends at this offset.
    pub fn table_entries(&self, end: u32) -> usize {
        let Note::Table(entries) = self.before(end) else { unreachable!("every table has a note") };
        entries as usize
    }

    /// The offsets in the frame of the arguments that have no register.
    pub fn buffered(&self, call: Call) -> impl Iterator<Item = u32> {
        call.buffer.into_iter().flat_map(|(slot, first, end)| {
            let start = self.slots[slot as usize];
            (first..end).map(move |word| start + 8 * word)
        })
    }

    fn before(&self, end: u32) -> Note {
        self.notes[self.notes.partition_point(|&(start, _)| start < end) - 1].1
    }
}
