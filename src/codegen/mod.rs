//! From IR to machine code, through Cranelift. The result still has to be placed and linked.
//!
//! | Part | Job |
//! |---|---|
//! | [`prepare`](mod@prepare) | Last changes to the IR, which only steer Cranelift. |
//! | [`translate`] | The walk over a function, and arithmetic. |
//! | [`control`], [`calls`], [`memory`], [`watch`] | The other instructions. |
//! | [`convention`] | Which values travel in registers. |
//! | [`address`] | How code refers to what is outside it. |

mod address;
mod calls;
mod control;
mod convention;
mod memory;
mod notes;
mod prepare;
mod translate;
mod watch;

use std::hash::{Hash, Hasher};

use address::External;
pub use address::{Far, Locate, Near};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, TrapCode};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachExceptionHandler, FinalizedRelocTarget};
use gol_runtime::abi::Fault;
use gol_runtime::arch::{self, emit};
pub use notes::{Call, FrameNotes};
pub use prepare::prepare;
use serde::{Deserialize, Serialize};
use translate::Translated;

use crate::ir::{Function, SiteId};

pub struct Generator {
    optimizing: OwnedTargetIsa,
    /// For code that is sure to run for less time than optimising it would take.
    unoptimizing: OwnedTargetIsa,
    context: Context,
    mode: Mode,
}

#[derive(Clone, Copy)]
pub struct Mode {
    /// Whether polls count, as in a seeded run.
    pub burns_fuel: bool,
    /// Whether the code leaves out every address: see [`address`].
    pub is_relocatable: bool,
    /// Whether arithmetic and plain accesses have sites of their own.
    pub is_profiled: bool,
}

/// What is serialised leaves out all that holds for this process alone.
#[derive(Serialize, Deserialize)]
pub struct Compiled {
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub frame: FrameNotes,
    pub is_leaf: bool,
    /// Where [references](emit) are to be filled in.
    #[serde(skip)]
    pub references: Vec<(u32, Near)>,
    /// Where whole addresses are to be filled in. Only relocatable code has any.
    #[serde(skip)]
    pub addresses: Vec<(u32, Far)>,
    /// From each offset on, the code is of that site.
    pub sites: Vec<(u32, SiteId)>,
    pub faults: Vec<(u32, Fault)>,
    /// Where the function goes on after a `recover`.
    pub recovery: Option<u32>,
}

impl Compiled {
    pub fn fill_in_addresses(&mut self, locate: Locate) {
        for (offset, target) in self.addresses.drain(..) {
            let address = target.address(locate).to_le_bytes();
            self.code[offset as usize..][..address.len()].copy_from_slice(&address);
        }
    }
}

impl Generator {
    /// For this machine, or why there is none.
    pub fn new(mode: Mode) -> Result<Generator, String> {
        arch::check_processor()?;
        let machine = cranelift_native::builder()?;
        Ok(Generator {
            optimizing: target(&machine, "speed", mode)?,
            unoptimizing: target(&machine, "none", mode)?,
            context: Context::new(),
            mode,
        })
    }

    /// Hashes what the code depends on of this machine.
    pub fn hash_features(&self, hasher: &mut impl Hasher) {
        self.optimizing.isa_flags_hash_key().hash(hasher);
    }

    pub fn compile(&mut self, function: &Function, locate: Locate) -> Result<Compiled, String> {
        let translated = self.translate(function, locate);
        self.run(function, &translated)?;
        let buffer = &self.context.compiled_code().expect("it has just been compiled").buffer;

        let names = self.context.func.params.user_named_funcs();
        let mut references = Vec::new();
        let mut addresses = Vec::new();
        for reloc in buffer.relocs() {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = reloc.target else {
                return Err(format!("Cranelift wants {:?}, which gol does not link", reloc.target));
            };
            match translated.externals[names[name].index as usize] {
                External::Near(target) if reloc.addend == emit::REFERENCE_ADDEND => {
                    references.push((reloc.offset, target))
                }
                External::Far(target) if reloc.kind == Reloc::Abs8 && reloc.addend == 0 => {
                    addresses.push((reloc.offset, target))
                }
                _ => return Err(format!("gol cannot link a relocation of kind {}", reloc.kind)),
            }
        }

        let sites = buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
        let fault =
            |code: TrapCode| translated.faults.get(usize::from(code.as_raw().get()) - 1).copied();
        let handler = |handler: &FinalizedMachExceptionHandler| match *handler {
            FinalizedMachExceptionHandler::Default(offset) => Some(offset),
            _ => None,
        };
        Ok(Compiled {
            code: buffer.data().to_vec(),
            frame: FrameNotes::new(&self.context.func, &translated, buffer),
            is_leaf: translated.is_leaf,
            references,
            addresses,
            sites: sites.map(|range| (range.start, translated.site(range.loc))).collect(),
            faults: buffer
                .traps()
                .iter()
                .filter_map(|trap| Some((trap.offset, fault(trap.code)?)))
                .collect(),
            recovery: buffer
                .call_sites()
                .flat_map(|call| call.exception_handlers)
                .find_map(handler),
        })
    }

    /// The function in Cranelift's IR, as Cranelift receives it.
    pub fn clif(&mut self, function: &Function, locate: Locate) -> String {
        self.translate(function, locate);
        self.context.func.display().to_string()
    }

    /// The function's instructions, after the stack check.
    pub fn assembly(&mut self, function: &Function, locate: Locate) -> Result<String, String> {
        let translated = self.translate(function, locate);
        self.context.set_disasm(true);
        self.run(function, &translated)?;
        Ok(self.context.compiled_code().and_then(|code| code.vcode.clone()).unwrap_or_default())
    }

    fn translate(&mut self, function: &Function, locate: Locate) -> Translated {
        self.context.clear();
        translate::translate(function, self.mode, locate, &mut self.context.func)
    }

    /// Runs Cranelift on what has been translated.
    fn run(&mut self, function: &Function, translated: &Translated) -> Result<(), String> {
        let is_brief = function.runs_once && !translated.has_loops;
        let isa = if is_brief { &self.unoptimizing } else { &self.optimizing };
        let outcome = self.context.compile(&**isa, &mut ControlPlane::default());
        outcome
            .map(drop)
            .map_err(|error| cranelift_codegen::print_errors::pretty_error(error.func, error.inner))
    }
}

fn target(machine: &isa::Builder, opt_level: &str, mode: Mode) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", opt_level),
        ("enable_pinned_reg", "true"),
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
        // It would take each symbol's value out of a loop, even from a cold path, and keep it in the frame.
        ("enable_licm", if mode.is_relocatable { "false" } else { "true" }),
        ("enable_table_access_spectre_mitigation", "false"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
    ] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    machine.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}
