//! Packages and their declarations.

mod collect;
mod delayed;
mod func;
mod imports;
mod named;
mod order;
mod resolve;

use std::sync::Arc;

pub(crate) use collect::const_sources;
pub(crate) use delayed::Delayed;
pub(crate) use named::NamedDecl;

use super::scope::Origin;
use super::{Checker, ObjectId, ObjectKind, Package};
use crate::load;
use crate::syntax::Symbol;
use crate::syntax::ast::{self, Decl, Item, Stmt, StmtKind, TypeSpec, ValueSpec};
use crate::types::PackageId;

/// Where a package-level object or a method comes from.
pub(crate) struct Declaration {
    file: usize,
    source: Source,
    /// Whether the body or initialiser has been checked, or is being.
    is_complete: bool,
    /// The variables and functions that the body or initialiser refers to.
    references: Vec<ObjectId>,
}

#[derive(Clone)]
enum Source {
    Const(ConstSource),
    Var(Arc<ValueSpec>),
    Type(Arc<TypeSpec>),
    Func,
    Script,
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
    pub(super) fn check_package(
        &mut self,
        source: load::Package,
        origin: Origin,
    ) -> (PackageId, Option<ObjectId>) {
        let clause = source.files.first().and_then(|file| file.package);
        let package = self
            .add_package(clause.map_or(Symbol::intern("main"), |clause| clause.name), source.path);
        (self.current_package, self.local_types) = (package, 0);

        let first_file = self.files.len();
        let (mut objects, mut script) = (Vec::new(), None);
        for file in source.files {
            let index = self
                .add_file(package, if file.package.is_some() { origin } else { Origin::Script });
            script = self.in_file(index, |this| this.collect_file(file, &mut objects));
        }
        let files = first_file..self.files.len();
        self.check_collected(&objects, script);
        if origin == Origin::Program {
            self.package_mut(package).initializers = self.order_initializers(&objects);
        }
        files.for_each(|file| self.in_file(file, Checker::check_import_names));
        (package, script)
    }

    pub(super) fn check_collected(&mut self, objects: &[ObjectId], script: Option<ObjectId>) {
        self.attach_methods(objects);

        // A script's statements come first, for they declare variables that the rest may use.
        let is_type =
            |object: &&ObjectId| matches!(self.object(**object).kind, ObjectKind::TypeName(_));
        let types: Vec<ObjectId> = objects.iter().filter(is_type).copied().collect();
        script.iter().chain(&types).chain(objects).for_each(|&object| self.complete(object));

        self.run_delayed_checks();
        if !self.flows.is_empty() {
            self.check_instantiation_is_finite();
        }
    }

    pub(super) fn add_package(&mut self, name: Symbol, path: String) -> PackageId {
        let (initializers, inits, imports, scope) = Default::default();
        self.packages.push(Package {
            name,
            path,
            initializers,
            inits,
            imports,
            scope,
            library: None,
        });
        PackageId(self.packages.len() as u32 - 1)
    }

    /// Whether the function is the one that holds a script's statements.
    pub(super) fn is_script(&self, function: ObjectId) -> bool {
        self.declarations.get(&function).is_some_and(|it| matches!(it.source, Source::Script))
    }

    pub(super) fn package_at(&self, path: &str) -> Option<PackageId> {
        self.packages
            .iter()
            .position(|package| package.path == path)
            .map(|index| PackageId(index as u32))
    }

    pub(super) fn collect_file(
        &mut self,
        file: ast::File,
        objects: &mut Vec<ObjectId>,
    ) -> Option<ObjectId> {
        file.imports.iter().for_each(|import| self.import(import));
        let is_script = file.package.is_none();
        let mut stmts = Vec::new();
        for item in file.items {
            match item {
                Item::Stmt(stmt) => stmts.push(stmt),
                Item::Decl(Decl::Var(specs)) if is_script => {
                    let span = specs.first().map_or(file.span, |spec| spec.span);
                    stmts.push(Stmt {
                        id: self.node_ids.fresh(),
                        span,
                        kind: StmtKind::Decl(Decl::Var(specs)),
                    });
                }
                _ => self.collect(&item, objects),
            }
        }
        is_script.then(|| self.collect_script(ast::Block { span: file.span, stmts }))
    }
}
