//! Adds a standard package in two steps. To *find* it gives it a number and an outline, which is all that
//! the plan for a program's start needs. To *read* it gives it its files and their index.

use std::sync::Arc;

use super::Checker;
use super::library::LibraryPackage;
use crate::cache::{Cache, Digest, Store};
use crate::load::Origin;
use crate::load::library::{self, Index, package_name};
use crate::load::stamp::Stamp;
use crate::load::tree::{self, Failure, GoTree, Outline, Outlines};
use crate::syntax::Symbol;
use crate::types::PackageId;

impl Checker {
    /// Precedes all checking. The program's code is then cached too.
    #[must_use]
    pub fn with_cache(mut self, cache: Option<Arc<Cache>>) -> Checker {
        self.store = cache.map(|cache| Store::of_source(&cache));
        self
    }

    pub fn cache(&self) -> Option<&Arc<Cache>> {
        self.store.as_ref().map(Store::cache)
    }

    pub(super) fn outlines(&mut self) -> Option<Outlines<'_>> {
        let GoTree::Found(root) = &self.go_tree else { return None };
        Some(Outlines { store: self.store.as_mut()?, root })
    }

    pub(super) fn find_package(&mut self, path: &str) -> Result<PackageId, Failure> {
        if let Some(known) = self.package_at(path) {
            return Ok(known);
        }
        if library::is_built_in(path) {
            return Ok(self.add_library(path, Origin::BuiltIn, Outline::default()));
        }

        let is_cacheable = self.store.is_some() && tree::needs_tree(path);
        let dir = is_cacheable.then(|| Some(self.go_tree.source_dir().ok()?.join(path))).flatten();
        if let Some(outline) = dir.as_ref().and_then(|_| self.outlines()?.find(path)) {
            return Ok(self.add_library(path, Origin::GoTree, outline));
        }

        let stamp = dir.and_then(|dir| Stamp::of(&dir));
        let files = self.go_tree.files(path)?;
        let index = Index::new(&files, &mut self.sources);
        let source =
            if self.store.is_some() { Digest::of_value(&files) } else { Digest::default() };
        let outline = Outline { source, imports: index.import_paths() };
        if let Some((stamp, mut outlines)) = stamp.zip(self.outlines()) {
            outlines.remember(path, stamp, &outline, &files);
        }
        let package = self.add_library(path, Origin::GoTree, outline);
        self.add_index(package, index);
        Ok(package)
    }

    /// Does nothing if the package has been read, or is checked whole.
    pub(super) fn read_package(&mut self, id: PackageId) {
        let package = self.package(id);
        let Some(library) = package.library.as_ref().filter(|library| !library.is_read) else {
            return;
        };
        if let Some((_, files)) = library.synopsis {
            let index = self.index_of_synopsis(files);
            return self.add_index(id, index);
        }
        let (path, outline) = (package.path.clone(), library.outline.clone());

        let index = library::open(&path, &mut self.sources).unwrap_or_else(|| {
            let stored = self.outlines().and_then(|mut outlines| outlines.files(&outline));
            let files = stored.unwrap_or_else(|| {
                let files = self.go_tree.files(&path).unwrap_or_default();
                assert_eq!(Digest::of_value(&files), outline.source, "{path} has changed");
                files
            });
            Index::new(&files, &mut self.sources)
        });
        self.add_index(id, index);
        if path == "unsafe" {
            self.declare_unsafe(id);
        }
    }

    fn add_library(&mut self, path: &str, origin: Origin, outline: Outline) -> PackageId {
        self.has_opened_tree |= origin == Origin::GoTree;
        let package = self.add_package(Symbol::intern(package_name(path)), path.to_owned(), origin);
        self.package_mut(package).library = Some(LibraryPackage { outline, ..Default::default() });
        package
    }

    fn add_index(&mut self, package: PackageId, index: Index) {
        let first_file = self.files.len();
        for file in &index.files {
            self.add_package_file(package, file.span);
            self.add_file(package, false);
        }
        let library = self.library_mut(package);
        library.index = index;
        library.first_file = first_file;
        library.is_read = true;
    }
}
