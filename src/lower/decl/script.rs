//! The function that holds a script's statements. [`Script`] says what else it does, and when.

use crate::check::{ObjectId, Script};
use crate::ir::{Callee, Compare, Scalar, Var};
use crate::lower::Lowerer;
use crate::syntax::ast::Stmt;

impl Lowerer<'_> {
    /// Initialises the script's variables, then runs its statements with its `init` functions among them.
    pub fn script_statements(&mut self, script: &Script, statements: &[Stmt]) {
        let no = self.b.constant(Scalar::I8, 0);
        let flags: Vec<Var> = script.inits.iter().map(|_| self.b.var(no)).collect();

        // These go through `declare`, so that a variable that stays in registers starts there.
        for &variable in &script.zeroed {
            self.declare(variable, None);
        }
        for initializer in &script.initializers {
            self.at(initializer.value().span);
            let values = self.values(std::slice::from_ref(initializer.value()));
            for (&variable, value) in initializer.targets.iter().zip(values) {
                self.declare(variable, Some(value));
            }
        }

        let mut done = 0;
        for (&(init, after), has_run) in script.inits.iter().zip(flags) {
            self.statements(&statements[done..after]);
            self.call_once(init, has_run);
            done = after;
        }
        self.statements(&statements[done..]);
    }

    /// `if !hasRun { hasRun = true; init() }`, since a `goto` may come back to an earlier statement.
    fn call_once(&mut self, init: ObjectId, has_run: Var) {
        let next = self.b.new_block();
        let flag = self.b.get(has_run);
        let is_first = self.b.compare_with(Compare::Eq, flag, 0);
        self.b.guard(is_first, next);

        let yes = self.b.constant(Scalar::I8, 1);
        self.b.set(has_run, yes);
        self.call_from_script(init);
        self.b.enter(next);
    }

    /// Calls `main` or an `init`. No statement does, so a traceback shows the callee's own first line.
    pub fn call_from_script(&mut self, function: ObjectId) {
        self.at(self.m.checker.object(function).span);
        let code = self.m.declared(function);
        self.b.call(Callee::Direct(code), &[], &[]);
    }
}
