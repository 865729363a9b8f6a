//! What a host adds to the packages that a program can import, and takes away.

use super::{Checker, ObjectId};
use crate::diagnostics::Diagnostic;
use crate::load::{self, HOST_PACKAGE};
use crate::source::Span;
use crate::types::PackageId;

impl Checker {
    /// Adds package `host`, which may declare natives as the library does.
    pub fn check_host_package(
        &mut self,
        package: load::Package,
    ) -> Result<PackageId, Vec<Diagnostic>> {
        let (package, _) = self.check_package(package);
        self.take_errors().map(|()| package)
    }

    /// A package-level object of one of the program's packages. It interns no name.
    pub fn declaration_named(&self, package: PackageId, name: &str) -> Option<ObjectId> {
        self.package(package).scope.iter().find(|(key, _)| **key == name).map(|(_, &id)| id)
    }

    /// The path of the host's package, if there is one and this is its name.
    pub(super) fn host_package_named(&self, name: &str) -> Option<&'static str> {
        (name == HOST_PACKAGE && self.package_at(name).is_some()).then_some(HOST_PACKAGE)
    }

    /// Reports a package that the host does not allow.
    pub(super) fn require_allowed(&mut self, path: &str, span: Span) {
        if path == "unsafe" {
            self.require_unsafe(span, "package unsafe");
        } else if let Some(allowed) = &self.allowed_packages
            && path != HOST_PACKAGE
            && !allowed.iter().any(|allowed| allowed == path)
        {
            let hint = format!("the host allows only {HOST_PACKAGE}");
            let hint = allowed.iter().fold(hint, |hint, path| format!("{hint}, {path}"));
            let error = Diagnostic::new(span, format!("package {path} is not allowed here"));
            self.report(error.with_hint(hint));
        }
    }
}
