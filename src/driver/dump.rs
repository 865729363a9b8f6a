//! A program's own functions as text, at each stage of compilation.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::Driver;
use crate::check::{ObjectId, ObjectKind, Program};
use crate::ir::FuncId;
use crate::module::Key;

#[derive(Clone, Copy)]
pub enum Form {
    Ir,
    Clif,
    Assembly,
}

impl Driver {
    /// Every function of the program's that is not generic, and the instances and closures that they use.
    pub fn dump(&mut self, program: &Program, form: Form) -> Result<String, String> {
        self.start_program(program);
        let module = &mut self.module;
        let initializer = |&package| module.functions.find(&Key::Package(package));
        let mut roots: Vec<FuncId> = program.packages.iter().filter_map(initializer).collect();

        let is_plain = |kind: &ObjectKind| matches!(kind, ObjectKind::Func(func) if func.type_params.is_empty());
        for function in module.checker.program_objects(0, is_plain) {
            roots.push(module.declared(function));
        }
        self.dump_from(roots, form)
    }

    /// A function of a session's, or the statements of an entry that is not committed.
    pub fn dump_function(&mut self, function: ObjectId, form: Form) -> Result<String, String> {
        let function = self.module.declared(function);
        self.dump_from(vec![function], form)
    }

    fn dump_from(&mut self, mut functions: Vec<FuncId>, form: Form) -> Result<String, String> {
        let mut text = String::new();
        let mut seen = FxHashSet::from_iter(functions.clone());
        let mut next = 0;
        while let Some(&id) = functions.get(next) {
            let function = self.finished(id).map_err(|errors| self.explain(&errors))?;
            let name = &self.module.functions[id].name;
            let locate = |symbol| self.module.statics.address(symbol);
            let written = match form {
                Form::Ir => function.write(&mut text, name, &self.module),
                Form::Clif => write!(text, "; {name}\n{}", self.generator.clif(&function, &locate)),
                Form::Assembly => {
                    write!(text, "{name}:\n{}", self.generator.assembly(&function, &locate)?)
                }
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
