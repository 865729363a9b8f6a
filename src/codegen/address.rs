//! The one place where something outside the function becomes a number.
//!
//! Other functions and the stubs that preserve registers are *near*: in the program's code memory, where
//! a reference of a few bytes reaches them. Code always leaves those to the linker. Everything else is
//! *far*, and takes a whole word:
//!
//! ```text
//! for this process        mov eax, 0x2a9c85d0
//! for the cache           movabs rax, 0              and a relocation, which says what the number is
//! ```

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self as clif, ExternalName, GlobalValueData, InstBuilder, UserExternalName,
};
use gol_runtime::heap::Layout;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Far {
    Symbol(Symbol),
    /// Code in gol's own executable, by its address: a native, or the stub through which it is called.
    Native(usize),
    /// The offset of an [`Op::Variable`](crate::ir::Op::Variable) in the globals.
    Variable(u32, Shared<Layout>),
    /// The offset of the layout's allocation cache among a P's.
    Cache(Shared<Layout>),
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
            Far::Native(address) => address,
            Far::Variable(offset, _) => offset as usize,
            Far::Cache(layout) => layout.inline().expect("it is allocated inline").0,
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
