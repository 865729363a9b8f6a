//! What the cache remembers of the tree's packages, so that a program reads only those that the checker
//! has to look into. For one that uses `net/http`, that is a few of a hundred.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Text;
use crate::cache::{Digest, Kind, Shelf, Store};
use crate::load::stamp::Stamp;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// Of its files' names and texts.
    pub source: Digest,
    /// In order.
    pub imports: Vec<String>,
}

/// One pack has them all, with their source. So what a program reads late is what its outlines are of,
/// and it can be read when no file can be opened any more.
pub struct Outlines<'a> {
    pub store: &'a mut Store,
    /// The tree's `src` directory.
    pub root: &'a Path,
}

impl Outlines<'_> {
    pub fn shelf(&self) -> Shelf {
        Shelf { place: Digest::of_value(self.root.as_os_str()), contents: Digest::default() }
    }

    /// Nothing unless the package at `path` is as it was when it was remembered.
    pub fn find(&mut self, path: &str) -> Option<Outline> {
        let (stamp, outline): (Stamp, Outline) =
            self.store.get(self.shelf(), Kind::Outline, path.as_bytes())?;
        stamp.holds(&self.root.join(path)).then_some(outline)
    }

    pub fn files(&mut self, outline: &Outline) -> Option<Vec<Text>> {
        self.store.borrow(self.shelf(), Kind::Source, outline.source.as_bytes())
    }

    pub fn remember(&mut self, path: &str, stamp: Stamp, outline: &Outline, files: &[Text]) {
        self.store.put(self.shelf(), Kind::Outline, path.as_bytes(), &(stamp, outline));
        self.store.put(self.shelf(), Kind::Source, outline.source.as_bytes(), &files);
        self.store.insist_on_saving();
    }
}
