//! Spares a program reading and checking the packages that it imports, once they have passed.
//!
//! A *synopsis* is the cache's record of such a package. It holds while the package's files, and those of
//! all that it imports, stay as they were. The checker writes it, and with it [treats](crate::check) the
//! package as it does a standard one: a declaration is parsed only when something names it.

use std::hash::Hash;

use gol_runtime::abi::GLOBALS_SIZE;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::loader::Loader;
use super::modules::Location;
use super::stamp::Stamp;
use super::{Package, paths};
use crate::cache::{Digest, Hasher, Kind, Shelf, Store};
use crate::source::SourceMap;
use crate::syntax::ast::{File, Import};

/// For the variables of all packages that have synopses. They are placed late, and so cannot make way.
const ROOM_FOR_VARIABLES: u64 = GLOBALS_SIZE as u64 / 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Synopsis<'a> {
    /// See [`Package::source`].
    pub source: Shelf,
    pub imports: Vec<&'a str>,
    /// See [`Filing::checked_with`].
    pub checked_with: Digest,
    /// The bytes that its variables take among the globals.
    pub variables_size: u64,
    /// These two mean something only to the checker.
    #[serde(with = "serde_bytes")]
    pub findings: &'a [u8],
    #[serde(with = "serde_bytes")]
    pub files: &'a [u8],
}

/// How a package stands with the cache.
#[derive(Debug, Default)]
pub enum Standing {
    #[default]
    Unrecorded,
    /// It is to get a synopsis, if it passes.
    Due(Filing),
    /// It has one in place of its files.
    Known(Synopsis<'static>),
}

#[derive(Clone, Copy, Debug)]
pub struct Filing {
    pub shelf: Shelf,
    /// Of the source of all that the package imports, directly or not, but for the standard packages.
    pub checked_with: Digest,
}

pub(super) struct Synopses {
    store: Store,
    /// Of each package that has been loaded, with all that it imports.
    digests: FxHashMap<String, Digest>,
    variables_size: u64,
}

impl Synopses {
    pub fn new(store: Store) -> Synopses {
        Synopses { store, digests: FxHashMap::default(), variables_size: 0 }
    }

    fn digest_of<'a>(&self, imports: impl Iterator<Item = &'a str>) -> Digest {
        let mut digests: Vec<Digest> =
            imports.filter_map(|path| self.digests.get(path).copied()).collect();
        digests.sort_unstable();
        digests.dedup();
        Digest::of_value(digests)
    }

    /// Notes a package that has been parsed, and whose imports have been loaded.
    pub fn add(&mut self, package: &mut Package, shelf: Option<Shelf>, sources: &SourceMap) {
        let imports = package.files.iter().flat_map(|file| &file.imports);
        let checked_with = self.digest_of(imports.map(|import| import.path.as_str()));
        let digest = Digest::of_value((package.source(sources).contents, checked_with));
        self.digests.insert(package.path.clone(), digest);
        if let Some(shelf) = shelf {
            package.standing = Standing::Due(Filing { shelf, checked_with });
        }
    }
}

impl Package {
    /// Digests of where its files are, and of all in them that decides what they mean.
    pub fn source(&self, sources: &SourceMap) -> Shelf {
        if let Standing::Known(synopsis) = &self.standing {
            return synopsis.source;
        }
        let [mut place, mut contents] = [Hasher::new(), Hasher::new()];
        for File { span, version, embedded, relies_on_assembly, .. } in &self.files {
            sources.file(*span).map(|file| (&file.name, &file.path)).hash(&mut place);
            (sources.text(*span), version.0, embedded, relies_on_assembly).hash(&mut contents);
        }
        Shelf { place: Digest::of(&place), contents: Digest::of(&contents) }
    }
}

impl Loader<'_> {
    /// Where the synopsis of the package's present files belongs.
    pub(super) fn shelf_for(&self, import: &Import, location: &Location) -> Option<Shelf> {
        self.synopses.as_ref()?;
        let Location { dir, version, origin } = location;
        let names = (dir, paths::as_the_shell_names(dir));
        let tags = self.reader.environment.tags();
        let place = Digest::of_value((&import.path, names, version.0, origin, tags));
        Some(Shelf { place, contents: Stamp::of(dir)?.digest })
    }

    /// Adds the package by its synopsis, if one holds. Its imports may be added either way.
    pub(super) fn add_known(
        &mut self,
        import: &Import,
        location: &Location,
        shelf: Shelf,
    ) -> Option<()> {
        let synopsis: Synopsis =
            self.synopses.as_mut()?.store.borrow(shelf, Kind::Synopsis, b"")?;
        self.add_imports_by_path(import, &synopsis.imports)?;

        let synopses = self.synopses.as_mut()?;
        let checked_with = synopses.digest_of(synopsis.imports.iter().copied());
        let variables_size = synopses.variables_size + synopsis.variables_size;
        if checked_with != synopsis.checked_with || variables_size > ROOM_FOR_VARIABLES {
            return None;
        }
        synopses.variables_size = variables_size;
        let digest = Digest::of_value((synopsis.source.contents, checked_with));
        synopses.digests.insert(import.path.clone(), digest);

        let package = Package::new(&import.path, location.origin, Vec::new());
        self.push(Package { standing: Standing::Known(synopsis), ..package });
        Some(())
    }
}
