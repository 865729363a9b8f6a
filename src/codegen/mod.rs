//! From IR to machine code, through Cranelift. The result still has to be placed and linked.
//!
//! | Part | Job |
//! |---|---|
//! | [`prepare`](mod@prepare) | Last changes to the IR, which only steer Cranelift. |
//! | [`translate`] | The walk over a function, and arithmetic. |
//! | [`control`], [`calls`], [`memory`], [`watch`] | The other instructions. |
//! | [`convention`] | Which values travel in registers. |
//! | [`address`] | How code refers to what is outside it. |
//! | [`output`] | What Cranelift returns. |

mod address;
mod calls;
mod control;
mod convention;
mod memory;
mod notes;
mod output;
mod prepare;
mod translate;
mod watch;

use std::hash::{Hash, Hasher};

use address::External;
pub use address::{Far, Locate, Near};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use gol_runtime::abi::Fault;
use gol_runtime::arch;
pub use notes::{Call, FrameNotes};
pub use output::Output;
pub use prepare::prepare;
use serde::{Deserialize, Serialize};
pub use translate::Translated;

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
    /// Where [references](arch::emit) are to be filled in.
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

    /// Writes the function in Cranelift's IR. The generator holds that for the steps below.
    pub fn translate(&mut self, function: &Function, locate: Locate) -> Translated {
        self.context.clear();
        // Cranelift overlooks these, and they count in its hash of the next function.
        self.context.func.dfg.exception_tables.clear();
        translate::translate(function, self.mode, locate, &mut self.context.func)
    }

    /// Hashes all that decides the [`Output`] on one machine, as Cranelift's own incremental cache does.
    pub fn hash_input(&self, translated: &Translated, hasher: &mut impl Hasher) {
        (&self.context.func.stencil, translated.is_brief).hash(hasher);
    }

    pub fn generate(&mut self, translated: &Translated) -> Result<Output, String> {
        self.run(translated)?;
        Output::new(&self.context, translated)
    }

    /// Puts the output in gol's terms.
    pub fn finish(&self, translated: &Translated, output: Output) -> Compiled {
        let mut references = Vec::new();
        let mut addresses = Vec::new();
        for &(offset, index) in &output.relocations {
            match translated.externals[index as usize] {
                External::Near(target) => references.push((offset, target)),
                External::Far(target) => addresses.push((offset, target)),
            }
        }

        let site = |(start, location)| (start, translated.site(location));
        let fault = |&(offset, code): &(u32, u8)| {
            Some((offset, *translated.faults.get(usize::from(code) - 1)?))
        };
        Compiled {
            frame: FrameNotes::new(&self.context.func, translated, &output),
            is_leaf: translated.is_leaf,
            references,
            addresses,
            sites: output.locations().map(site).collect(),
            faults: output.traps.iter().filter_map(fault).collect(),
            recovery: output.recovery,
            code: output.code,
        }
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
        self.run(&translated)?;
        Ok(self.context.compiled_code().and_then(|code| code.vcode.clone()).unwrap_or_default())
    }

    /// Runs Cranelift on what has been translated.
    fn run(&mut self, translated: &Translated) -> Result<(), String> {
        let isa = if translated.is_brief { &self.unoptimizing } else { &self.optimizing };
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
