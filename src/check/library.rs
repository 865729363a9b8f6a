//! The standard packages, whose declarations are asked of the loader one at a time as they are looked up.

use super::{Checker, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::load::library::{Index, Location, package_name};
use crate::load::{self, Origin};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::Ident;
use crate::types::{NamedId, PackageId, TypeId};

#[derive(Debug)]
pub(crate) struct LibraryPackage {
    pub index: Index,
    /// Where the package's files begin among the checker's.
    first_file: usize,
}

impl Checker {
    /// A package-level object of the library, exported or not, with its type resolved.
    pub fn library_object(&mut self, path: &str, name: &str) -> Option<ObjectId> {
        let package = self.library_package(path)?;
        let object = self.package_member(package, Symbol::intern(name))?;
        self.resolve(object);
        Some(object)
    }

    /// Checks all of a library package, as strictly as a program.
    pub fn check_library_package(&mut self, package: load::Package) -> Result<(), Vec<Diagnostic>> {
        self.check_package(package);
        self.take_errors()
    }

    /// The package that `reflect` knows by this path. If the program has none, it gets an empty one.
    pub fn package_for_reflection(&mut self, path: &str) -> PackageId {
        let known = self.package_at(path).or_else(|| self.library_package(path));
        known.unwrap_or_else(|| {
            self.add_package(
                Symbol::intern(package_name(path)),
                path.to_owned(),
                load::Origin::Dependency,
            )
        })
    }

    pub(super) fn library_package(&mut self, path: &str) -> Option<PackageId> {
        if !load::library::is_built_in(path) {
            return None;
        }
        if let Some(known) = self.package_at(path) {
            return Some(known);
        }

        let index = load::library::open(path, &mut self.sources)?;
        let name = Symbol::intern(package_name(path));
        let package = self.add_package(name, path.to_owned(), Origin::BuiltIn);
        let first_file = self.files.len();
        for file in &index.files {
            self.file_origins.insert(file.span.start, Origin::BuiltIn);
            self.add_file(package, false);
        }
        self.package_mut(package).library = Some(LibraryPackage { index, first_file });
        if path == "unsafe" {
            self.declare_unsafe(package);
        }
        Some(package)
    }

    pub(super) fn package_member(&mut self, id: PackageId, name: Symbol) -> Option<ObjectId> {
        let package = self.package(id);
        if let Some(&member) = package.scope.get(&name) {
            return Some(member);
        }
        let location = *package.library.as_ref()?.index.names.get(name.as_str())?;
        self.load_declaration(id, location);
        self.package(id).scope.get(&name).copied()
    }

    /// A method that is declared with the defined type as its receiver.
    pub(super) fn declared_method(&mut self, named: NamedId, name: Symbol) -> Option<ObjectId> {
        let decl = self.named_decl(named);
        if let Some(&method) = decl.methods.get(&name) {
            return Some(method);
        }
        let receiver = self.object(decl.object);
        let package = receiver.package.filter(|_| decl.local_number == 0)?;
        let location = self
            .package(package)
            .library
            .as_ref()?
            .index
            .method(receiver.name.as_str(), name.as_str())?;
        let method = self.load_declaration(package, location).pop()?;
        self.named_decl_mut(named).methods.insert(name, method);
        Some(method)
    }

    /// Follows the import called `name`, if the current file is the library's and has one.
    pub(super) fn follow_library_import(&mut self, name: Symbol) -> Option<ObjectId> {
        let library = self.package(self.file().package).library.as_ref()?;
        let imports = &library.index.files[self.context.file - library.first_file].imports;
        let path = imports.iter().find(|import| name == import.name)?.path;
        self.import_implicitly(name, path)
    }

    pub(super) fn import_implicitly(&mut self, name: Symbol, path: &str) -> Option<ObjectId> {
        let kind = ObjectKind::PackageName(Some(
            self.package_at(path).or_else(|| self.library_package(path))?,
        ));
        let ident = Ident { id: self.node_ids.fresh(), span: Span::default(), name };
        let object = self.define(ident, TypeId::INVALID, kind);
        self.files[self.context.file].imports.insert(name, object);
        Some(object)
    }

    fn load_declaration(&mut self, package: PackageId, location: Location) -> Vec<ObjectId> {
        let first_file =
            self.package(package).library.as_ref().map_or(0, |library| library.first_file);
        let mut objects = Vec::new();
        match location.parse(&self.sources, &mut self.node_ids) {
            Ok(item) => {
                self.in_file(first_file + location.file, |this| this.collect(&item, &mut objects))
            }
            Err(errors) => self.diagnostics.extend(errors),
        }
        objects
    }
}
