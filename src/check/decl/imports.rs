//! Import declarations.

use crate::check::limits::MAX_DOT_IMPORTS;
use crate::check::{Checker, ObjectId, ObjectKind};
use crate::load::library::package_name;
use crate::syntax::Symbol;
use crate::syntax::ast::{Ident, Import};
use crate::types::{PackageId, TypeId};

impl Checker {
    pub(super) fn import(&mut self, import: &Import) {
        let path = &import.path;
        self.require_allowed(path, import.path_span);
        let package = self.imported_at(path, import.path_span);
        let ident = import.name.unwrap_or_else(|| Ident {
            id: self.node_ids.fresh(),
            span: import.path_span,
            name: package.map_or_else(
                || package_name(&import.path).into(),
                |package| self.package(package).name,
            ),
        });
        let imports = &mut self.package_mut(self.file().package).imports;
        imports.extend(package.filter(|package| !imports.contains(package)));
        let object = self.define(ident, TypeId::INVALID, ObjectKind::PackageName(package));
        let file = &mut self.files[self.context.file];
        match ident.name.as_str() {
            "_" => {}
            "." if file.dot_imports.len() < MAX_DOT_IMPORTS => file.dot_imports.push(object),
            "." => self.error(
                ident.span,
                format!("a file may have at most {MAX_DOT_IMPORTS} dot imports"),
            ),
            "init" => {
                self.error(ident.span, "cannot import package as init: init must be a function")
            }
            _ => match *file.imports.entry(ident.name).or_insert(object) {
                earlier if earlier != object && package.is_some() => {
                    self.report_redeclaration(object, earlier)
                }
                _ => {}
            },
        }
    }

    /// An exported name of a package imported with `.`, and the import, which is then used.
    pub(crate) fn lookup_dot_imported(&mut self, name: Symbol) -> Option<(ObjectId, ObjectId)> {
        (0..self.file().dot_imports.len()).filter(|_| name.is_exported()).find_map(|index| {
            let import = self.file().dot_imports[index];
            let member = self.package_member(self.imported_package(import)?, name)?;
            self.object_mut(import).is_used = true;
            Some((member, import))
        })
    }

    pub(crate) fn imported_package(&self, import: ObjectId) -> Option<PackageId> {
        match self.object(import).kind {
            ObjectKind::PackageName(package) => package,
            _ => None,
        }
    }

    /// Sees that the file's imports are used, and that the package declares none of their names.
    pub(super) fn check_import_names(&mut self) {
        let file = self.file();
        let package = file.package;
        // A function that a stand-in has replaced may have been the only one to use an import.
        let may_be_unused = file.is_script || self.origin().has_stand_ins();
        let imports: Vec<ObjectId> =
            file.imports.values().chain(&file.dot_imports).copied().collect();
        if !file.dot_imports.is_empty() {
            for (name, declared) in self.package(package).scope.clone() {
                if let Some((_, import)) = self.lookup_dot_imported(name) {
                    self.report_redeclaration(declared, import);
                }
            }
        }

        for id in imports {
            let Some(imported) = self.imported_package(id).map(|imported| self.package(imported))
            else {
                continue;
            };
            let import = self.object(id);
            if let Some(&declared) = self.package(package).scope.get(&import.name) {
                // A script may take over the name of a package that it never asked for.
                if import.span != Default::default() {
                    self.report_redeclaration(declared, id);
                }
            } else if !import.is_used && !may_be_unused {
                let is_renamed = import.name != imported.name && import.name != ".";
                let alias = if is_renamed { format!(" as {}", import.name) } else { String::new() };
                self.error(
                    import.span,
                    format!("{:?} imported{alias} and not used", imported.path),
                );
            }
        }
    }
}
