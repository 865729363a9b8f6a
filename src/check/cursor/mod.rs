//! What the checker can tell someone who is typing: what a name means, and which could stand in a place.
//!
//! It keeps no scopes once it has left them, so the question is put before the check, and the checker
//! notes the answer as it passes the place.

mod candidates;
mod describe;

pub use candidates::{Candidate, PLACEHOLDER};
pub use describe::{Description, NameKind};

use super::{Checker, Member, ObjectId};
use crate::diagnostics::Diagnostic;
use crate::load;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::Ident;
use crate::types::{PackageId, TypeId};

/// What a name stands for.
#[derive(Clone, Debug)]
pub enum Meaning {
    Object(ObjectId),
    /// A field or method, and the type that it is selected from.
    Member(TypeId, Member),
    /// A member of a package, which may not have been parsed yet.
    Exported(PackageId, Symbol),
    /// A standard package that a script has not used yet, by its path.
    Implied(&'static str),
    Keyword,
}

#[derive(Default)]
pub(crate) struct Cursor {
    /// Within the name that is asked about.
    offset: Option<u32>,
    found: Option<Meaning>,
    /// The fields and interface methods so far, each with its struct or interface. They have no objects.
    members: Vec<(TypeId, Ident)>,
    candidates: Vec<Candidate>,
}

impl Checker {
    /// Checks packages that are not going to run, and so spares the standard ones that they lead to.
    pub fn check_for_editor(&mut self, packages: Vec<load::Package>) -> Vec<Diagnostic> {
        for package in packages {
            for file in &package.files {
                self.versions.add(file.span, file.version);
            }
            self.check_package(package);
        }
        self.resolve_links(self.current_package);
        self.take_errors().err().unwrap_or_default()
    }

    /// Has the coming check note what the name at `offset` means.
    pub fn watch(&mut self, offset: u32) {
        self.cursor.offset = Some(offset);
    }

    /// The meaning of that name.
    pub fn watched(&mut self) -> Option<Meaning> {
        self.cursor.found.take()
    }

    pub(super) fn note_name(&mut self, name: Span, meaning: impl FnOnce() -> Meaning) {
        if self.is_watched(name) {
            self.cursor.found = Some(meaning());
        }
    }

    fn is_watched(&self, name: Span) -> bool {
        self.cursor.offset.is_some_and(|offset| (name.start..name.end).contains(&offset))
    }

    /// A script's function and an unnamed parameter are defined too, but lie over other names.
    pub(super) fn note_definition(&mut self, name: Ident, object: ObjectId) {
        if self.is_watched(name.span) && name.name == self.sources.text(name.span) {
            self.cursor.found = Some(Meaning::Object(object));
        }
    }

    /// Notes the names that a struct or interface type declares.
    pub(super) fn note_members(&mut self, owner: TypeId, names: impl Iterator<Item = Ident>) {
        if self.cursor.offset.is_none() {
            return;
        }
        for name in names {
            self.cursor.members.push((owner, name));
            // An embedded field's name has been noted as that of a type.
            if self.is_watched(name.span) && self.cursor.found.is_none() {
                let member = self.lookup_field_or_method(owner, self.member_name(name.name));
                self.cursor.found = member.map(|member| Meaning::Member(owner, member));
            }
        }
    }
}
