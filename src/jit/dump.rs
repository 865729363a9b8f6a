//! A program's own functions as text, at each stage of compilation.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::{Compiler, Jit};
use crate::check::Program;
use crate::ir::FuncId;

#[derive(Clone, Copy)]
pub enum Form {
    Ir,
    Clif,
    Assembly,
}

impl Jit {
    /// Every function of the program's that is not generic, and the instances and closures that they use.
    pub fn dump(&self, program: &Program, form: Form) -> Result<String, String> {
        let compiler = &mut *self.compiler();
        compiler.module.entry(program);
        let roots = compiler.module.program_functions(program);
        compiler.dump(roots, form)
    }
}

impl Compiler {
    pub fn dump(&mut self, mut functions: Vec<FuncId>, form: Form) -> Result<String, String> {
        let (mut text, mut seen, mut next) =
            (String::new(), FxHashSet::from_iter(functions.clone()), 0);
        while let Some(&id) = functions.get(next) {
            let function = self.module.finished(id);
            let name = self.module.name(id);
            let written = match form {
                Form::Ir => function.write(&mut text, name, &self.module),
                Form::Clif => write!(text, "; {name}\n{}", self.generator.clif(&function)),
                Form::Assembly => write!(text, "{name}:\n{}", self.generator.assembly(&function)?),
            };
            written.and_then(|()| writeln!(text)).map_err(|error| error.to_string())?;
            let named = self.module.functions_named(&function);
            let used = named.into_iter().filter(|&used| !self.module.is_library(used));
            functions.extend(used.filter(|&used| seen.insert(used)));
            next += 1;
        }
        Ok(text)
    }
}
