//! Adding entries to a program while it runs.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use super::{Compiler, Form, Jit};
use crate::check::{Entry, ObjectId};
use crate::diagnostics::Diagnostic;
use crate::load;
use crate::source::Span;

impl Jit {
    /// Checks an entry and makes it part of the program. Returns it with the address of a `func()` that
    /// runs it. See [`Checker::check_entry`](crate::check::Checker::check_entry).
    pub fn add_entry(
        &self,
        packages: Vec<load::Package>,
        shows_values: bool,
    ) -> Result<(Entry, usize), Vec<Diagnostic>> {
        let compiler = &mut *self.compiler();
        let mut entry = compiler.module.checker.check_entry(packages, shows_values)?;
        compiler.module.checker.commit_entry(&mut entry);
        for stale in compiler.module.redefine(&entry) {
            compiler.linker.forget_code(stale);
        }
        if !entry.methods.is_empty() {
            compiler.retry_assertions();
            self.revision.fetch_add(1, Relaxed);
        }
        let function = compiler.module.session_entry(&entry);
        let too_large = |cause| vec![Diagnostic::new(Span::default(), cause)];
        Ok((entry, compiler.compile(function).map_err(too_large)?))
    }

    /// Compiles what most entries need, so that the first does not wait for it.
    pub fn warm_up(&self) {
        let compiler = &mut *self.compiler();
        let show = compiler.module.checker.show_function();
        let show = compiler.module.declared(show);
        // A failure is reported when the function is called.
        _ = compiler.compile(show);
    }
}

impl Compiler {
    /// A function of the session's, or the statements of an entry that is not committed, as text.
    pub fn dump_function(&mut self, function: ObjectId, form: Form) -> Result<String, String> {
        let function = self.module.declared(function);
        self.dump(vec![function], form)
    }

    /// Puts a fresh itab in front of each that says that a method is missing, if it no longer is.
    fn retry_assertions(&mut self) {
        for (interface, ty) in mem::take(&mut self.refusals) {
            if self.module.forget_refusal(interface, ty) {
                self.publish_itab(interface, ty);
            } else {
                self.refusals.push((interface, ty));
            }
        }
    }
}
