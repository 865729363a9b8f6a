//! One package that grows an entry at a time, as at a prompt.
//!
//! An entry is checked whole as soon as it arrives, so every name in it is bound for good to what it
//! meant then. A later declaration of the name only hides the earlier one from later entries. Each change
//! to the package's names is logged, so that an entry with an error can be taken back.

mod prompt;
mod redefine;
mod show;

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

pub use show::Showing;

use crate::check::{Checker, ObjectId, ObjectKind, Program};
use crate::diagnostics::Diagnostic;
use crate::load;
use crate::syntax::ast::{self};
use crate::syntax::{NodeId, Symbol};
use crate::types::{NamedId, PackageId};

/// An entry that has been checked, and whose names are in force.
pub struct Entry {
    /// Its `main` and the last package's initialisers are the entry's own.
    pub program: Program,
    /// The package-level variables that it declares.
    pub variables: Vec<ObjectId>,
    /// Each function or method that it redefines with an earlier signature: the first with that
    /// signature, and the new one.
    pub redefined: Vec<(ObjectId, ObjectId)>,
    /// The names of the methods that it declares.
    pub methods: Vec<Symbol>,
    /// Says which earlier code goes on using something that the entry hides.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Session {
    pub(crate) has_begun: bool,
    /// The scope of all entries' imports.
    file: usize,
    /// Lower ids belong to earlier entries. Zero outside a session.
    first_object: usize,
    changes: Vec<Change>,
    /// The file's scope before the last entry.
    earlier_imports: FxHashMap<Symbol, ObjectId>,
    earlier_dot_imports: usize,
    showing: Showing,
    pub(crate) is_at_last_statement: bool,
    /// Whether a statement of the script calls one of `fmt`'s printing functions.
    prints: bool,
    /// The top-level expressions whose values are to be shown.
    shown: FxHashSet<NodeId>,
    /// For each variable that holds a function, what the statement that declared it names.
    closures: FxHashMap<ObjectId, Vec<ObjectId>>,
    /// For each function and method, the first declaration with each of its signatures.
    signatures: FxHashMap<Binding, Vec<ObjectId>>,
    /// The committed declarations of methods, by name.
    method_changes: FxHashMap<Symbol, Vec<Change>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Binding {
    Name(Symbol),
    Method(NamedId, Symbol),
}

#[derive(Clone, Copy)]
struct Change {
    binding: Binding,
    before: Option<ObjectId>,
    after: Option<ObjectId>,
}

impl Session {
    pub(crate) fn is_from_earlier_entry(&self, object: ObjectId) -> bool {
        object.index() < self.first_object
    }

    /// Whether the code being checked is an entry.
    pub(crate) fn is_active(&self) -> bool {
        self.first_object != 0
    }

    /// What the name of an object of this entry meant before.
    pub(crate) fn hidden_by(&self, object: ObjectId) -> Option<ObjectId> {
        self.changes.iter().find(|change| change.after == Some(object))?.before
    }

    pub(crate) fn log(&mut self, binding: Binding, before: Option<ObjectId>, after: ObjectId) {
        if self.is_active() {
            self.changes.push(Change { binding, before, after: Some(after) });
        }
    }
}

impl Checker {
    /// Makes the package that entries add to.
    pub fn begin_session(&mut self) {
        self.session.has_begun = true;
        let package =
            self.add_package(Symbol::intern("main"), "main".to_owned(), load::Origin::Program);
        self.session.file = self.add_file(package, true);
    }

    pub fn session_package(&self) -> PackageId {
        self.files[self.session.file].package
    }

    /// Checks the last of `packages` as an entry, after those of the others that are new. An entry
    /// with an error changes no name.
    pub fn check_entry(
        &mut self,
        mut packages: Vec<load::Package>,
        showing: Showing,
    ) -> Result<Entry, Vec<Diagnostic>> {
        let first = self.objects.len();
        let files = packages.pop().map_or_else(Vec::new, |root| root.files);
        let mut program = self.check_imported(packages)?;
        self.start_entry(showing);
        let package = self.session_package();
        let mut objects = Vec::new();
        for file in files {
            for import in &file.imports {
                self.unbind_import_name(import);
            }
            program.script =
                self.in_file(self.session.file, |this| this.collect_file(file, &mut objects));
        }
        self.check_collected(&objects, program.script);
        self.note_closures();
        self.plan_initialization(&objects, program.script);
        self.resolve_links(package);
        let standard = self.with_standard_packages(&[package]);
        program.packages.extend(standard.into_iter().filter(|&other| other != package));
        if let Err(errors) = self.take_errors() {
            self.undo_entry();
            self.forget_packages(&program.packages);
            return Err(errors);
        }

        if let Some(script) = program.script {
            self.show_values(script);
        }
        program.packages.push(package);
        program.main = self.package(package).scope.get(&Symbol::intern("main")).copied();
        program.main.take_if(|main| !objects.contains(main));
        self.join_script_to_main(&mut program);
        let variables = self.program_objects(first, |kind| matches!(kind, ObjectKind::Global(_)));
        Ok(Entry {
            program,
            variables,
            redefined: Vec::new(),
            methods: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// The variables that the last entry has hidden, and that no code can use any more.
    pub fn dead_variables(&self) -> impl Iterator<Item = ObjectId> {
        let hidden = self.session.changes.iter().filter_map(|change| change.before);
        hidden.filter(|&object| {
            self.object(object).is_variable() && self.is_private_to_script(object)
        })
    }

    /// Whether the last entry declares nothing but variables, and imports no package that is new.
    pub fn is_only_statements(&self, entry: &Entry) -> bool {
        let mut declared = self.session.changes.iter().filter_map(|change| change.after);
        entry.program.packages.len() == 1
            && declared.all(|object| self.object(object).is_variable())
    }

    /// Takes back all the names of the last entry, which has not been committed.
    pub fn discard_entry(&mut self, entry: &Entry) {
        self.undo_entry();
        self.forget_packages(&entry.program.packages[..entry.program.packages.len() - 1]);
    }

    /// Takes back the variables that the last entry's final statement declares, for it has not finished.
    pub fn undo_final_declaration(&mut self, entry: &Entry) {
        let Some(start) = self.start_of_final_step(&entry.program) else { return };
        for change in mem::take(&mut self.session.changes).into_iter().rev() {
            let declared = change.after.map(|object| self.object(object));
            if declared.is_some_and(|object| object.is_variable() && object.span.start >= start) {
                self.rebind(change.binding, change.before);
            }
        }
    }

    /// Where the statement or `var` declaration is that an entry runs last, if it has no `main`.
    fn start_of_final_step(&self, program: &Program) -> Option<u32> {
        let function = program.script.filter(|_| program.main.is_none())?;
        let body = self.object(function).as_func()?.decl.body.as_ref()?;
        if let Some(last) = body.stmts.last() {
            return Some(last.span.start);
        }
        Some(self.script(function)?.initializers.last()?.spec.span.start)
    }

    fn start_entry(&mut self, showing: Showing) {
        let file = &self.files[self.session.file];
        let package = self.session_package();
        self.session.earlier_imports = file.imports.clone();
        self.session.earlier_dot_imports = file.dot_imports.len();
        self.session.first_object = self.objects.len();
        self.session.showing = showing;
        self.session.shown.clear();
        self.session.changes.clear();
        self.current_package = package;
        self.package_mut(package).inits.clear();
        self.package_mut(package).imports.clear();
    }

    fn undo_entry(&mut self) {
        for change in mem::take(&mut self.session.changes).into_iter().rev() {
            self.rebind(change.binding, change.before);
        }
        let file = &mut self.files[self.session.file];
        file.imports = mem::take(&mut self.session.earlier_imports);
        file.dot_imports.truncate(self.session.earlier_dot_imports);
        file.missing_imports.clear();
    }

    fn check_imported(
        &mut self,
        mut packages: Vec<load::Package>,
    ) -> Result<Program, Vec<Diagnostic>> {
        packages.retain(|package| self.package_at(&package.path).is_none());
        let first = self.packages.len() as u32;
        self.session.first_object = 0;
        match self.check_program(packages) {
            Ok(program) => Ok(Program { script: None, main: None, ..program }),
            Err(errors) => {
                let new: Vec<_> = (first..self.packages.len() as u32).map(PackageId).collect();
                self.forget_packages(&new);
                Err(errors)
            }
        }
    }

    /// Has the next import of each read it again, since it was never initialised.
    fn forget_packages(&mut self, packages: &[PackageId]) {
        for &package in packages {
            if self.package(package).origin.is_lazily_initialised() {
                self.cancel_standard_package(package);
            } else {
                let path = std::mem::take(&mut self.package_mut(package).path);
                self.packages_by_path.remove(&path);
            }
        }
    }

    /// An import replaces whatever had its name.
    fn unbind_import_name(&mut self, import: &ast::Import) {
        let own_name = || match self.package_at(&import.path) {
            Some(package) => self.package(package).name,
            None => load::library::package_name(&import.path).into(),
        };
        let name = import.name.map_or_else(own_name, |ident| ident.name);
        self.files[self.session.file].imports.remove(&name);
        let binding = Binding::Name(name);
        let before = self.rebind(binding, None);
        self.session.changes.push(Change { binding, before, after: None });
    }

    /// Returns what it stood for.
    fn rebind(&mut self, binding: Binding, object: Option<ObjectId>) -> Option<ObjectId> {
        let (names, name) = match binding {
            Binding::Name(name) => (&mut self.package_mut(self.session_package()).scope, name),
            Binding::Method(named, name) => {
                self.cache.forget_method_sets();
                (&mut self.named_decl_mut(named).methods, name)
            }
        };
        match object {
            Some(object) => names.insert(name, object),
            None => names.remove(&name),
        }
    }

    /// Answers a question in the scope of the next entry, and leaves no trace in it.
    pub(crate) fn at_prompt<T>(
        &mut self,
        ask: impl FnOnce(&mut Checker) -> T,
    ) -> Result<T, Vec<Diagnostic>> {
        self.start_entry(Showing::Nothing);
        let shared = mem::take(&mut self.shared_globals);
        let answer = self.in_file(self.session.file, ask);
        self.shared_globals = shared;
        self.run_delayed_checks();
        self.undo_entry();
        self.take_errors().map(|()| answer)
    }
}
