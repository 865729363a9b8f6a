//! The one place where something outside the function becomes a number.
//!
//! Other functions and the stubs that preserve registers are *near*: in the program's code memory, where
//! a reference of a few bytes reaches them. Code always leaves those to the linker. Everything else is
//! *far*, and takes a whole address:
//!
//! ```text
//! by default         mov eax, 0x2a9c85d0        the address, for this process only
//! relocatable        movabs rax, 0              and a relocation, which says whose address it is
//! ```
//!
//! The default makes the better code. Cranelift computes a number afresh wherever it is used, or puts it
//! in the instruction. A symbol's value it treats as costly: it hoists that out of a loop, even from a
//! cold path, and keeps it in a register or the frame.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self as clif, ExternalName, GlobalValueData, InstBuilder, UserExternalName,
};
use gol_runtime::arch;
use gol_runtime::bind::Native;

use super::translate::Translator;
use crate::ir::{FuncId, Shared, Symbol};

/// Says where a symbol is in this process.
pub type Locate<'a> = &'a dyn Fn(Symbol) -> usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Near {
    Function(FuncId),
    /// One of the runtime's stubs, by its address. Code reaches it through a trampoline.
    Stub(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Far {
    Symbol(Symbol),
    /// The Rust code of a native.
    Shim(Shared<Native>),
    /// The stub through which a native is called.
    StubFor(Shared<Native>),
}

/// What one of Cranelift's external names stands for.
#[derive(Clone, Copy)]
pub enum External {
    Near(Near),
    Far(Far),
}

impl Far {
    pub fn address(self, locate: Locate) -> usize {
        match self {
            Far::Symbol(symbol) => locate(symbol),
            Far::Shim(native) => native.shim as usize,
            Far::StubFor(native) => arch::stub_for(native.0) as usize,
        }
    }
}

impl Translator<'_> {
    pub fn address(&mut self, target: Far) -> clif::Value {
        if !self.mode.is_relocatable {
            return self.word(target.address(self.locate));
        }
        let name = self.external_name(External::Far(target));
        let symbol =
            GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let symbol = self.cursor.func.create_global_value(symbol);
        self.cursor.ins().symbol_value(I64, symbol)
    }

    pub fn external_name(&mut self, external: External) -> ExternalName {
        let name = UserExternalName::new(0, self.out.externals.len() as u32);
        self.out.externals.push(external);
        ExternalName::user(self.cursor.func.declare_imported_user_function(name))
    }
}
