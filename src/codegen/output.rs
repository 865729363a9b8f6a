//! All that gol takes from Cranelift, still in Cranelift's numbers.
//!
//! It depends on Cranelift's input alone, in which relocatable code has no name or place in the source.
//! So it also serves the same function after an edit around it.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, SourceLoc};
use cranelift_codegen::{Context, FinalizedMachExceptionHandler, FinalizedRelocTarget};
use gol_runtime::arch::emit;
use serde::{Deserialize, Serialize};

use super::address::External;
use super::translate::Translated;

#[derive(Serialize, Deserialize)]
pub struct Output {
    #[serde(with = "serde_bytes")]
    pub(super) code: Vec<u8>,
    /// Each one's offset, and the index of its external name.
    pub(super) relocations: Vec<(u32, u32)>,
    /// From each offset on, the code has that source location.
    locations: Vec<(u32, u32)>,
    /// Each one's offset and trap code.
    pub(super) traps: Vec<(u32, u8)>,
    pub(super) recovery: Option<u32>,
    pub(super) frame_size: u32,
    /// The offset of each stack slot, by its number.
    pub(super) slots: Vec<u32>,
}

impl Output {
    /// Of the function that the context has just compiled.
    pub(super) fn new(context: &Context, translated: &Translated) -> Result<Output, String> {
        let buffer = &context.compiled_code().expect("it has just been compiled").buffer;
        let frame = buffer.frame_layout().expect("Cranelift lays out every frame");

        let names = context.func.params.user_named_funcs();
        let mut relocations = Vec::new();
        for reloc in buffer.relocs() {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = reloc.target else {
                return Err(format!("Cranelift wants {:?}, which gol does not link", reloc.target));
            };
            let index = names[name].index;
            let can_link = match translated.externals[index as usize] {
                External::Near(_) => reloc.addend == emit::REFERENCE_ADDEND,
                External::Far(_) => reloc.kind == Reloc::Abs8 && reloc.addend == 0,
            };
            if !can_link {
                return Err(format!("gol cannot link a relocation of kind {}", reloc.kind));
            }
            relocations.push((reloc.offset, index));
        }

        let ranges = buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
        let handler = |handler: &FinalizedMachExceptionHandler| match *handler {
            FinalizedMachExceptionHandler::Default(offset) => Some(offset),
            _ => None,
        };
        let slots = context.func.sized_stack_slots.keys();
        Ok(Output {
            code: buffer.data().to_vec(),
            relocations,
            locations: ranges.map(|range| (range.start, range.loc.bits())).collect(),
            traps: buffer
                .traps()
                .iter()
                .map(|trap| (trap.offset, trap.code.as_raw().get()))
                .collect(),
            recovery: buffer
                .call_sites()
                .flat_map(|call| call.exception_handlers)
                .find_map(handler),
            frame_size: frame.frame_to_fp_offset,
            slots: slots.map(|slot| frame.stackslots[slot].offset).collect(),
        })
    }

    pub(super) fn locations(&self) -> impl Iterator<Item = (u32, SourceLoc)> {
        self.locations.iter().map(|&(start, bits)| (start, SourceLoc::new(bits)))
    }
}
