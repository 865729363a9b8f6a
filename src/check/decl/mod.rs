//! Packages and their declarations.

mod collect;
mod delayed;
mod func;
mod imports;
mod named;
mod order;
mod package_order;
mod resolve;
mod script;
mod standard;

use std::sync::Arc;

pub(crate) use collect::const_sources;
pub(crate) use delayed::Delayed;
pub(crate) use func::ReceiverSyntax;
pub(crate) use named::NamedDecl;
pub use script::Script;
pub(crate) use standard::StandardStart;

use super::scope::References;
use super::{Checker, ObjectId, ObjectKind, Package};
use crate::load;
use crate::syntax::Symbol;
use crate::syntax::ast::{self, TypeSpec, ValueSpec};
use crate::types::PackageId;

/// Where a package-level object or a method comes from.
pub(crate) struct Declaration {
    file: usize,
    source: Source,
    /// Whether the body or initialiser has been checked, or is being.
    is_complete: bool,
    /// Those of the body or initialiser.
    pub references: References,
}

#[derive(Clone)]
enum Source {
    Const(ConstSource),
    Var(Arc<ValueSpec>),
    Type(Arc<TypeSpec>),
    Func,
}

#[derive(Clone)]
pub(crate) struct ConstSource {
    pub spec: Arc<ValueSpec>,
    /// The spec that has the type and values: this one, or the one that it repeats.
    repeated: Arc<ValueSpec>,
    iota: usize,
    /// Which of the spec's names this is.
    pub index: usize,
}

impl Checker {
    /// Checks a whole package. Also returns the function that holds its statements, if it is a script.
    pub(super) fn check_package(&mut self, source: load::Package) -> (PackageId, Option<ObjectId>) {
        debug_assert!(!source.origin.is_lazily_checked(), "{} has an index", source.path);
        let clause = source.files.first().and_then(|file| file.package);
        let name = clause.map_or(Symbol::intern("main"), |clause| clause.name);
        if let Some(clause) = clause.filter(|_| name.is_blank()) {
            self.error(clause.span, "invalid package name _");
        }
        let digests = self.store.as_ref().map(|_| source.source(&self.sources));
        let package = self.add_package(name, source.path, source.origin);
        self.package_mut(package).source = digests.unwrap_or_default();
        self.spellings = Default::default();
        self.current_package = package;
        self.local_types = 0;

        let first_file = self.files.len();
        let mut objects = Vec::new();
        let mut script = None;
        let mut checked = 0;
        for file in source.files {
            self.add_package_file(package, file.span);
            let index = self.add_file(package, file.package.is_none());
            script = self.in_file(index, |this| this.collect_file(file, &mut objects));
            if source.tests_script && index == first_file {
                self.check_tested_script(script.take().expect("it is a script"), &objects);
                checked = objects.len();
            }
        }

        let files = first_file..self.files.len();
        self.check_collected(&objects[checked..], script);
        if !source.origin.is_embedded() {
            self.plan_initialization(&objects, script);
        }

        for file in files {
            self.in_file(file, Checker::check_import_names);
        }
        (package, script)
    }

    pub(super) fn check_collected(&mut self, objects: &[ObjectId], script: Option<ObjectId>) {
        self.attach_methods(objects);

        // A script's statements declare variables that its functions may use, but the variables above
        // them may not.
        if let Some(script) = script {
            self.complete_where(objects, |kind| matches!(kind, ObjectKind::Global(_)));
            self.complete(script);
        }
        self.complete_where(objects, |kind| matches!(kind, ObjectKind::TypeName(_)));
        self.complete_where(objects, |_| true);

        self.run_delayed_checks();
        if !self.flows.is_empty() {
            self.check_instantiation_is_finite();
        }
    }

    fn complete_where(&mut self, objects: &[ObjectId], is_wanted: fn(&ObjectKind) -> bool) {
        for &object in objects {
            if is_wanted(&self.object(object).kind) {
                self.complete(object);
            }
        }
    }

    /// Decides when the variables among `objects`, which are the current package's, get their values.
    pub(super) fn plan_initialization(&mut self, objects: &[ObjectId], script: Option<ObjectId>) {
        // A script's test may have a package clause.
        let is_script = script.is_some()
            || objects
                .first()
                .is_some_and(|first| self.files[self.declarations[first].file].is_script);
        let initializers = self.order_initializers(objects, is_script);
        self.package_mut(self.current_package).initializers = initializers;
        if let Some(script) = script {
            self.plan_script(script, objects);
        }
    }

    pub(super) fn add_package(
        &mut self,
        name: Symbol,
        path: String,
        origin: load::Origin,
    ) -> PackageId {
        // The answer is needed before any code is compiled, and such a package's is checked only then.
        self.may_cast |= origin.is_lazily_checked() && !origin.is_embedded();
        let id = PackageId(self.packages.len() as u32);
        self.packages_by_path.entry(path.clone()).or_insert(id);
        self.packages.push(Package {
            name,
            path,
            origin,
            initializers: Vec::new(),
            inits: Vec::new(),
            files: Vec::new(),
            source: Default::default(),
            imports: Vec::new(),
            scope: Default::default(),
            library: None,
        });
        id
    }

    pub(super) fn package_at(&self, path: &str) -> Option<PackageId> {
        self.packages_by_path.get(path).copied()
    }

    pub(super) fn collect_file(
        &mut self,
        file: ast::File,
        objects: &mut Vec<ObjectId>,
    ) -> Option<ObjectId> {
        for import in &file.imports {
            self.import(import);
        }
        self.collect_links(&file);
        if file.package.is_none() {
            return Some(self.collect_script(file.span, file.items, objects));
        }

        self.files[self.context.file].initializes_in_script = false;
        for item in &file.items {
            self.collect(item, objects);
        }
        None
    }
}
