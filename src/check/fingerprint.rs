//! Digests of all that decides what a package's code is, by which the [cache](crate::cache) finds it.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Checker, ObjectId, Package};
use crate::cache::{Digest, Hasher, Shelf};
use crate::load::Origin;
use crate::load::library::is_built_in;
use crate::load::tree::{self, GoTree};
use crate::types::{PackageId, TypeId};

#[derive(Clone, Copy)]
pub struct Fingerprint {
    pub shelf: Shelf,
    /// Whether the package, or one that it imports, is one that users edit.
    pub is_editable: bool,
    /// The length of its longest chain of imports.
    pub depth: u32,
}

#[derive(Default)]
pub(super) struct Fingerprints {
    known: FxHashMap<PackageId, Option<Fingerprint>>,
    /// By [`Shelf::contents`].
    packages: FxHashMap<Digest, PackageId>,
    /// Whether an interface has methods of one name from two packages. Only the numbers of those order them.
    pub has_tied_methods: bool,
}

impl Checker {
    /// Nothing for a package that is part of the executable, for a session's, and for those that import
    /// a host's. Nor for any of a program's own, if it has tied methods.
    pub fn fingerprint(&mut self, id: PackageId) -> Option<Fingerprint> {
        if let Some(&known) = self.fingerprints.known.get(&id) {
            return known;
        }
        self.fingerprints.known.insert(id, None);
        let fingerprint = self.take_fingerprint(id)?;
        // A session can check a package again, after an entry has failed.
        if *self.fingerprints.packages.entry(fingerprint.shelf.contents).or_insert(id) != id {
            return None;
        }
        self.fingerprints.known.insert(id, Some(fingerprint));
        Some(fingerprint)
    }

    pub fn package_with_contents(&mut self, contents: Digest) -> Option<PackageId> {
        if !self.fingerprints.packages.contains_key(&contents) {
            for id in 0..self.packages.len() as u32 {
                self.fingerprint(PackageId(id));
            }
        }
        self.fingerprints.packages.get(&contents).copied()
    }

    pub fn uses_go_tree(&self) -> bool {
        self.has_opened_tree && matches!(self.go_tree, GoTree::Found(_))
    }

    /// Hashes what decides the code of every package, the built-in ones too.
    pub fn hash_mode(&mut self, hasher: &mut Hasher) {
        (self.boxes_as_go(), self.session.has_begun).hash(hasher);

        // The others are constants.
        let changed = self.changed_globals.iter().filter_map(|&id| self.built_in_error(id));
        let mut changed: Vec<_> = changed.collect();
        changed.sort_unstable();
        changed.hash(hasher);

        if self.uses_go_tree() {
            for path in tree::NAMED_BY_BUILT_IN {
                let fingerprint = self.find_package(path).ok().and_then(|id| self.fingerprint(id));
                fingerprint.map(|fingerprint| fingerprint.shelf.contents).hash(hasher);
            }
        }
    }

    /// The package and name of a variable, if it is one like `io.EOF`.
    pub(super) fn built_in_error(&self, variable: ObjectId) -> Option<(&str, &str)> {
        let object = self.object(variable);
        let package = self.package(object.package?);
        (object.ty == TypeId::ERROR && package.origin.keeps_its_errors())
            .then(|| (package.path.as_str(), object.name.as_str()))
    }

    fn take_fingerprint(&mut self, id: PackageId) -> Option<Fingerprint> {
        let origin = self.package(id).origin;
        let is_session = self.session.has_begun && id == self.session_package();
        let may_be_tied = self.fingerprints.has_tied_methods && !origin.is_standard();
        if origin.is_embedded() || is_session || may_be_tied {
            return None;
        }
        let imports = self.imports_not_built_in(id)?.into_iter();
        let imports: Vec<_> = imports.map(|id| self.fingerprint(id)).collect::<Option<_>>()?;
        let is_editable = !origin.is_standard() || imports.iter().any(|import| import.is_editable);

        let mut hasher = Hasher::new();
        let package = self.package(id);
        (&package.path, origin, is_editable).hash(&mut hasher);
        if !origin.is_standard() {
            (id == self.current_package, self.may_cast, package.source.place).hash(&mut hasher);
        }
        let place = Digest::of(&hasher);

        source_of(package).hash(&mut hasher);
        for import in &imports {
            import.shelf.contents.hash(&mut hasher);
        }
        if !origin.is_standard() {
            self.hash_rest_of_program(id, &mut hasher);
        }

        let depth = imports.iter().map(|import| import.depth + 1).max().unwrap_or(0);
        Some(Fingerprint {
            shelf: Shelf { place, contents: Digest::of(&hasher) },
            is_editable,
            depth,
        })
    }

    fn imports_not_built_in(&mut self, id: PackageId) -> Option<Vec<PackageId>> {
        let package = self.package(id);
        let Some(library) = package.library.as_ref().filter(|_| package.origin.is_standard())
        else {
            let mut imports = package.imports.clone();
            imports.retain(|&import| self.package(import).origin != Origin::BuiltIn);
            return Some(imports);
        };
        let paths = library.outline.imports.clone().into_iter().filter(|path| !is_built_in(path));
        paths.map(|path| self.find_package(&tree::import_target(&path)).ok()).collect()
    }

    /// A `//go:linkname` can lead to a package that is not imported.
    fn hash_rest_of_program(&mut self, id: PackageId, hasher: &mut Hasher) {
        let mut needs_all = false;
        for (local, definition) in self.links_of(id) {
            let package = self.object(definition).package.expect("it is in a package");
            self.object(local).name.as_str().hash(hasher);
            self.package(package).path.hash(hasher);
            if self.package(package).origin.is_standard() {
                self.fingerprint(package).map(|target| target.shelf.contents).hash(hasher);
            } else {
                needs_all = true;
            }
        }

        if needs_all {
            // The standard packages are found in an order that depends on which others have synopses.
            for package in self.packages.iter().filter(|package| !package.origin.is_standard()) {
                (&package.path, source_of(package)).hash(hasher);
            }
        }
    }
}

fn source_of(package: &Package) -> Digest {
    let standard = package.library.as_ref().filter(|_| package.origin.is_standard());
    standard.map_or(package.source.contents, |library| library.outline.source)
}
