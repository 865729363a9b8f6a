//! The standard packages and those that have a synopsis, whose declarations are parsed one at a time as
//! they are looked up.

use rustc_hash::FxHashMap;

use super::decl::StandardStart;
use super::synopsis::Findings;
use super::{Checker, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::load::library::{Index, Location, package_name};
use crate::load::tree::{self, Outline};
use crate::load::{self, missing};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::Ident;
use crate::types::{MemberName, NamedId, PackageId, TypeId};

#[derive(Debug, Default)]
pub(crate) struct LibraryPackage {
    /// Empty but for a package of Go's tree.
    pub outline: Outline,
    /// What an imported package's synopsis has found, and its files.
    pub synopsis: Option<(Findings, &'static [u8])>,
    /// Whether it has its files and its index. One that is only imported by another may never need them.
    pub is_read: bool,
    pub index: Index,
    /// Where the package's files begin among the checker's.
    pub first_file: usize,
    /// The objects of the declarations that have been parsed.
    pub loaded: FxHashMap<Location, Vec<ObjectId>>,
    /// Whether the program's imports lead to it, other than through a built-in package.
    pub is_imported: bool,
    /// Whether what it does before `main` is part of the program.
    pub is_started: bool,
    pub start: StandardStart,
}

impl Checker {
    /// A package-level object of the library, exported or not, with its type resolved.
    pub fn library_object(&mut self, path: &str, name: &str) -> Option<ObjectId> {
        let package = self.library_package(path)?;
        let name = Symbol::intern(name);
        let object = self.package_member(package, name).or_else(|| {
            self.package_mut(package).library.as_mut()?.index.complete();
            self.package_member(package, name)
        })?;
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
        let is_standard = missing::go_packages().any(|standard| standard == path);
        let known =
            self.package_at(path).or_else(|| is_standard.then(|| self.library_package(path))?);
        known.unwrap_or_else(|| {
            self.add_package(
                Symbol::intern(package_name(path)),
                path.to_owned(),
                load::Origin::Dependency,
            )
        })
    }

    pub fn library_package(&mut self, path: &str) -> Option<PackageId> {
        self.find_package(path).ok().inspect(|&package| self.read_package(package))
    }

    /// The package that an import at `span` leads to. One that has not been checked is a standard one.
    pub(super) fn imported_at(&mut self, path: &str, span: Span) -> Option<PackageId> {
        self.found_at(path, span).inspect(|&package| self.read_package(package))
    }

    /// The same, but the package may not have been read.
    pub(super) fn found_at(&mut self, path: &str, span: Span) -> Option<PackageId> {
        let error = match self.find_package(path) {
            Ok(package) => return Some(package),
            Err(failure) => failure.explain(path, span),
        };

        // Without a tree, one error serves all the imports that need it.
        let has_same_remedy = |earlier: &Diagnostic| earlier.hint == error.hint;
        if error.hint.is_none() || !self.diagnostics.iter().any(has_same_remedy) {
            self.report(error);
        }
        None
    }

    /// The same for an import in the lazily checked file that the checker is in.
    fn indexed_import(&mut self, path: &str) -> Option<PackageId> {
        if self.origin().is_standard() {
            self.imported_at(&tree::import_target(path), Span::default())
        } else {
            self.imported_at(path, Span::default())
        }
    }

    pub fn is_lazily_checked(&self, package: PackageId) -> bool {
        self.package(package).library.is_some()
    }

    pub(super) fn library(&self, package: PackageId) -> &LibraryPackage {
        self.package(package).library.as_ref().expect("it is lazily checked")
    }

    pub(super) fn library_mut(&mut self, package: PackageId) -> &mut LibraryPackage {
        self.package_mut(package).library.as_mut().expect("it is lazily checked")
    }

    pub(super) fn package_member(&mut self, id: PackageId, name: Symbol) -> Option<ObjectId> {
        self.read_package(id);
        let package = self.package_mut(id);
        if let Some(&member) = package.scope.get(&name) {
            return Some(member);
        }
        let location = package.library.as_mut()?.index.find(name)?;
        self.load_declaration(id, location);
        self.package(id).scope.get(&name).copied()
    }

    /// The type of a method that `reflect` lists. Without Go's tree it leaves out the few built-in
    /// methods that name a type from there, which the program cannot have used.
    pub fn reflected_method_type(&mut self, ty: TypeId, name: MemberName) -> Option<TypeId> {
        let errors_before = self.diagnostics.len();
        let method = self.lookup_method(ty, name)?.ty;
        if self.types.has_invalid(method) {
            self.diagnostics.truncate(errors_before);
            return None;
        }
        Some(method)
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

    /// In a file of the library: the import called `name`, or that member of what it imports with `.`.
    pub(super) fn follow_library_import(&mut self, name: Symbol) -> Option<ObjectId> {
        let library = self.package(self.file().package).library.as_ref()?;
        let imports = &library.index.files[self.context.file - library.first_file].imports;
        if let Some(import) = imports.iter().find(|import| name == import.name) {
            let package = self.indexed_import(import.path);
            return Some(self.import_implicitly(name, package));
        }

        let dotted = imports.iter().filter(|import| import.name == "." && name.is_exported());
        Vec::from_iter(dotted.map(|import| import.path)).into_iter().find_map(|path| {
            let package = self.indexed_import(path)?;
            self.package_member(package, name)
        })
    }

    pub(super) fn import_implicitly(
        &mut self,
        name: Symbol,
        package: Option<PackageId>,
    ) -> ObjectId {
        let ident = Ident { id: self.node_ids.fresh(), span: Span::default(), name };
        let object = self.define(ident, TypeId::INVALID, ObjectKind::PackageName(package));
        self.files[self.context.file].imports.insert(name, object);
        object
    }

    pub(super) fn load_declaration(
        &mut self,
        package: PackageId,
        location: Location,
    ) -> Vec<ObjectId> {
        let library = self.library(package);
        if let Some(objects) = library.loaded.get(&location) {
            return objects.clone();
        }

        let file = library.first_file + location.file;
        let mut objects = Vec::new();
        match location.parse(&self.sources, &mut self.node_ids) {
            Ok(item) => self.in_file(file, |this| this.collect(&item, &mut objects)),
            Err(errors) => self.diagnostics.extend(errors),
        }
        if let Some(library) = &mut self.package_mut(package).library {
            library.loaded.insert(location, objects.clone());
        }
        objects
    }
}
