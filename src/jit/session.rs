//! Adding entries to a program while it runs.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use gol_runtime::EntryPoint;

use super::{Compiler, Jit};
use crate::cache::Cache;
use crate::check::{Checker, Entry, Showing};
use crate::diagnostics::Diagnostic;
use crate::driver::Options;
use crate::load::{Context, Input};
use crate::source::Span;

impl Jit {
    /// An empty program, to which entries can be added.
    pub fn for_session(options: Options) -> Result<Jit, String> {
        let checker = Checker::new(Default::default(), Default::default());
        let jit = Jit::new(checker.with_cache(Cache::from_environment()), options)?;
        jit.lock().driver.module.begin_session();
        Ok(jit)
    }

    /// Checks an entry and makes it part of the program. Returns it with the function that runs
    /// it. See [`Checker::check_entry`].
    pub fn add_entry(
        &self,
        input: &Input,
        context: &mut Context,
        showing: Showing,
    ) -> Result<(Entry, EntryPoint), Vec<Diagnostic>> {
        let added = self.guarded(|compiler| {
            let checker = compiler.driver.checker();
            let packages = context.load(input, &mut checker.sources, &mut checker.node_ids)?;
            let mut entry = checker.check_entry(packages, showing)?;
            checker.commit_entry(&mut entry);

            for stale in compiler.driver.redefine(&entry) {
                compiler.linker.forget_code(stale);
            }
            if !entry.methods.is_empty() {
                compiler.retry_assertions();
                self.revision.fetch_add(1, Relaxed);
            }

            let start = compiler.driver.start_entry(&entry);
            let code = compiler.compile(start)?;
            // SAFETY: `start_entry` makes a `func()` that captures nothing, and code is never freed.
            Ok((entry, unsafe { EntryPoint::new(self, code) }))
        });
        added.map_err(|crash| vec![Diagnostic::new(Span::default(), crash)])?
    }

    /// Follows an entry that has run to its end: frees the variables that it has left no way to use.
    pub fn complete_entry(&self) {
        let module = &mut self.lock().driver.module;
        for variable in module.checker.dead_variables() {
            module.globals.release(variable);
        }
    }

    /// Follows an entry that was cut short, and so may not have given its last variables their values.
    pub fn abandon_entry(&self, entry: &Entry) {
        self.with_checker(|checker| checker.undo_final_declaration(entry));
    }

    /// Compiles what most entries need, so that the first does not wait for it.
    pub fn warm_up(&self) {
        // A failure is reported when the function is called.
        _ = self.guarded(|compiler| {
            let show = compiler.driver.checker().show_function("Show");
            let show = compiler.driver.module.declared(show);
            compiler.compile(show)
        });
    }
}

impl Compiler {
    /// Puts a fresh itab in place of each that says that a method is missing, if it no longer is.
    fn retry_assertions(&mut self) {
        for (interface, ty) in mem::take(&mut self.refusals) {
            if self.driver.module.forget_refusal(interface, ty) {
                self.publish_itab(interface, ty);
            } else {
                self.refusals.push((interface, ty));
            }
        }
    }
}
