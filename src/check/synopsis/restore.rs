//! Adds a package by its synopsis.

use std::mem;

use super::{Declares, Findings, Offset, StoredFile};
use crate::check::library::LibraryPackage;
use crate::check::links::Link;
use crate::check::{Checker, Declared, ObjectId, ObjectKind, Position};
use crate::diagnostics::Diagnostic;
use crate::load::Origin;
use crate::load::library::{Index, IndexedImport, Location};
use crate::load::synopsis::Synopsis;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::GoVersion;
use crate::types::PackageId;

const WHOLE: &str = "the synopsis is whole, and of this source";

impl Checker {
    pub(crate) fn add_by_synopsis(
        &mut self,
        path: String,
        origin: Origin,
        synopsis: Synopsis<'static>,
    ) -> PackageId {
        let mut findings: Findings = postcard::from_bytes(synopsis.findings).expect(WHOLE);
        let package = self.add_package(Symbol::intern(&findings.name), path, origin);
        let imports =
            synopsis.imports.iter().filter_map(|path| self.found_at(path, Span::default()));
        self.package_mut(package).imports = imports.collect();
        self.package_mut(package).source = synopsis.source;

        self.may_cast |= findings.may_cast;
        self.layouts.boxes_as_go |= findings.boxes_as_go;
        for (path, name) in &findings.changed_errors {
            let variable = self.library_object(path, name).expect(WHOLE);
            self.changed_globals.insert(variable);
        }

        let links = mem::take(&mut findings.links);
        let large_variables = mem::take(&mut findings.large_variables);
        self.package_mut(package).library = Some(LibraryPackage {
            start: mem::take(&mut findings.start),
            synopsis: Some((findings, synopsis.files)),
            ..LibraryPackage::default()
        });
        for offset in large_variables {
            self.variable_at(package, offset);
        }
        for link in links {
            let (local, (file, offset)) = (Symbol::intern(&link.local), link.start);
            self.package_member(package, local).inspect(|&local| _ = self.resolve(local));
            let start = self.offset_at(Position { package, file, offset });
            let span = Span::new(start, start + link.length);
            let (target, is_assembly) = (link.target, link.is_assembly);
            self.links.pending.push(Link { package, local, target, span, is_assembly });
        }
        package
    }

    /// Whether a package has variables that the start of the program initialises in one function.
    pub fn has_initializers(&self, package: PackageId) -> bool {
        let stored = self.findings(package).is_some_and(|found| !found.initializers.is_empty());
        stored || !self.package(package).initializers.is_empty()
    }

    /// Gives the package its [`initializers`](crate::check::Package::initializers), unless it has them.
    pub fn ensure_initializers(&mut self, package: PackageId) -> Result<(), Vec<Diagnostic>> {
        let Some(findings) = self.findings(package) else { return Ok(()) };
        let mut initializers = Vec::new();
        for offset in findings.initializers.clone() {
            let variable = self.variable_at(package, offset);
            self.complete(variable);
            initializers.push(self.initializer(variable).expect(WHOLE).clone());
        }
        self.package_mut(package).initializers = initializers;
        self.take_errors()
    }

    /// The number that a type within a function got when its package was checked whole.
    pub(crate) fn recorded_local_number(&self, ty: ObjectId) -> Option<u32> {
        let findings = self.findings(self.object(ty).package?)?;
        let Position { file, offset, .. } = self.position_of(self.object(ty).span.start)?;
        let index = findings.local_types.iter().position(|&local| local == (file, offset))?;
        Some(index as u32 + 1)
    }

    /// Checks all of a package that has a synopsis, for a question about what the program can reach.
    pub(crate) fn complete_package(&mut self, package: PackageId) {
        if self.findings(package).is_none() {
            return;
        }
        self.read_package(package);
        for location in self.library(package).index.locations.clone() {
            for object in self.load_declaration(package, location) {
                if !matches!(self.object(object).kind, ObjectKind::Const(_)) {
                    self.complete(object);
                }
            }
        }
    }

    /// Adds a synopsis's files to the sources.
    pub(crate) fn index_of_synopsis(&mut self, files: &'static [u8]) -> Index {
        let mut index = Index::default();
        for stored in postcard::from_bytes::<Vec<StoredFile>>(files).expect(WHOLE) {
            let file = index.add_file(stored.name, stored.text, &mut self.sources);
            self.sources.set_last_path(stored.path.map(String::from));
            let whole = index.files[file].span;
            self.versions.add(whole, GoVersion(stored.version));
            let imports = stored.imports.into_iter();
            index.files[file].imports =
                imports.map(|(name, path)| IndexedImport { name, path }).collect();

            for (start, end, declares) in stored.declarations {
                let span = Span::new(whole.start + start, whole.start + end);
                let location = Location { file, span };
                index.locations.push(location);
                match declares {
                    Declares::Names(names) => {
                        index.names.extend(names.into_iter().map(|name| (name, location)))
                    }
                    Declares::Method { receiver, name } => {
                        index.methods.entry(receiver).or_default().push((name, location))
                    }
                    Declares::Init => index.inits.push(location),
                }
            }
        }
        index
    }

    fn findings(&self, package: PackageId) -> Option<&Findings> {
        Some(&self.package(package).library.as_ref()?.synopsis.as_ref()?.0)
    }

    fn variable_at(&mut self, package: PackageId, (file, offset): Offset) -> ObjectId {
        self.declared_at(Position { package, file, offset }, Declared::Variable).expect(WHOLE)
    }
}
