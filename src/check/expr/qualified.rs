//! Qualified identifiers, `package.Name`, and the imports that a script leaves out.

use super::Operand;
use crate::check::{Checker, Meaning, ObjectId};
use crate::diagnostics::Diagnostic;
use crate::load::missing::{go_package_named, go_packages_named};
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, Ident};
use crate::types::PackageId;

/// What Go has and a built-in package has not, so that it is not taken for a slip of the pen.
const LACKING: [(&str, &str); 1] = [("runtime/debug", "WriteHeapDump")];

impl Checker {
    /// Looks up the name before a dot, which may be a standard package that is not imported.
    pub(crate) fn find_qualifier(&mut self, ident: Ident) -> Option<ObjectId> {
        self.lookup(ident.name).or_else(|| {
            let host = self.host_package_named(ident.name.as_str());
            let Some(path) = host.or_else(|| go_package_named(ident.name.as_str())) else {
                return self.find(ident);
            };
            if self.file().is_script {
                self.require_allowed(path, ident.span);
                let package = self.imported_at(path, ident.span);
                self.package_mut(self.file().package).imports.extend(package);
                return Some(self.import_implicitly(ident.name, package));
            }
            let hint = format!("add import {path:?}");
            let error = Diagnostic::new(ident.span, format!("undefined: {}", ident.name))
                .for_lack_of_declaration();
            let error = error.or_hint(self.advice_on_undefined(ident.name)).or_hint(Some(hint));
            let file = &mut self.files[self.context.file];
            if file.missing_imports.insert(ident.name) {
                self.report(error);
            }
            None
        })
    }

    pub(super) fn qualified_identifier<'a>(
        &mut self,
        expr: &'a Expr,
        id: PackageId,
        name: Ident,
        is_implicit: bool,
    ) -> Option<Operand<'a>> {
        let member = self
            .package_member(id, name.name)
            .or_else(|| is_implicit.then(|| self.function_of_same_named_package(id, name))?);
        let is_visible =
            name.name.is_exported() || self.origin().has_stand_ins() || self.is_providing_links();
        if let Some(member) = member.filter(|_| is_visible) {
            self.info.node_mut(name.id).object = Some(member);
            self.note_name(name.span, || Meaning::Object(member));
            return self.use_object(expr, member);
        }

        self.offer_package(name, id, is_implicit);
        let namesake = self.member_of_same_named_package(id, name.name);
        let package = self.package(id);
        let text = name.name.as_str();
        if LACKING.contains(&(&package.path, text)) {
            return self
                .fail(name.span, format!("gol's package {} does not have {text}", package.path));
        }

        let title = match member {
            Some(_) if !package.origin.is_standard() => {
                format!("name {text} not exported by package {}", package.name)
            }
            _ => format!("undefined: {}.{text}", package.name),
        };

        let unloaded =
            package.library.iter().flat_map(|library| library.index.names.keys().copied());
        let names = package.scope.keys().map(|name| name.as_str()).chain(unloaded);
        let error = self.suggest(
            Diagnostic::new(name.span, title)
                .or_hint(namesake.map(|(path, _)| format!("{path} has it: import {path:?}"))),
            text,
            names.filter(|name| name.starts_with(char::is_uppercase)),
        );
        self.fail_with(error)
    }

    /// A package that a script has not imported also has the functions of its namesakes, but for
    /// their constructors, whose results would not fit its own types.
    fn function_of_same_named_package(
        &mut self,
        package: PackageId,
        name: Ident,
    ) -> Option<ObjectId> {
        let (path, member) = self.member_of_same_named_package(package, name.name)?;
        self.object(member).as_func().filter(|_| !name.name.as_str().starts_with("New"))?;
        self.require_allowed(path, name.span);
        let namesake = self.object(member).package;
        self.package_mut(self.file().package).imports.extend(namesake);
        Some(member)
    }

    /// An exported member of another standard package of the same name, and that package's path.
    fn member_of_same_named_package(
        &mut self,
        package: PackageId,
        name: Symbol,
    ) -> Option<(&'static str, ObjectId)> {
        let package = Some(self.package(package))
            .filter(|package| package.origin.is_standard() && name.is_exported())?;
        go_packages_named(package.name.as_str()).into_iter().find_map(|path| {
            let namesake = self.library_package(path)?;
            Some((path, self.package_member(namesake, name)?))
        })
    }
}
