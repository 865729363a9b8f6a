//! Declarations by their place in a package's source, which is the same in every process that has
//! that source. An [`ObjectId`] is not: it depends on what was checked before.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Checker, ObjectId, ObjectKind};
use crate::source::Span;
use crate::types::PackageId;

#[derive(Clone, Copy)]
pub struct Position {
    pub package: PackageId,
    /// Among the package's.
    pub file: u32,
    /// From the start of the file.
    pub offset: u32,
}

/// A script's function starts where its first statement does, so a position alone names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Declared {
    Function,
    Variable,
    Type,
}

#[derive(Default)]
pub(super) struct Positions {
    /// Each file's package and its number there, by the offset at which it starts.
    files: FxHashMap<u32, (PackageId, u32)>,
    /// By the offsets of their names. It is filled on demand.
    objects: FxHashMap<(u32, Declared), ObjectId>,
    objects_seen: usize,
}

impl Checker {
    pub(super) fn add_package_file(&mut self, package: PackageId, file: Span) {
        let number = self.package(package).files.len() as u32;
        self.positions.files.insert(file.start, (package, number));
        self.package_mut(package).files.push(file);
    }

    /// Nothing for an offset that is in no package's file, such as one in an entry of the REPL's.
    pub fn position_of(&self, offset: u32) -> Option<Position> {
        let start = self.sources.file(Span::new(offset, offset))?.span.start;
        let &(package, file) = self.positions.files.get(&start)?;
        Some(Position { package, file, offset: offset - start })
    }

    pub fn offset_at(&mut self, Position { package, file, offset }: Position) -> u32 {
        self.read_package(package);
        self.package(package).files[file as usize].start + offset
    }

    /// What [`Checker::declared_at`] takes to find the object.
    pub fn declaration_of(&mut self, id: ObjectId) -> Option<(Position, Declared)> {
        let offset = self.object(id).span.start;
        let declared = declared_as(&self.object(id).kind)?;
        let position = self.position_of(offset)?;
        (self.loaded_at(offset, declared) == Some(id)).then_some((position, declared))
    }

    /// The object, with its type resolved. One of the library's is parsed if need be.
    pub fn declared_at(&mut self, position: Position, declared: Declared) -> Option<ObjectId> {
        let offset = self.offset_at(position);
        let object = self
            .loaded_at(offset, declared)
            .or_else(|| self.load_around(position.package, offset, declared))?;
        self.resolve(object);
        Some(object)
    }

    fn load_around(
        &mut self,
        package: PackageId,
        offset: u32,
        declared: Declared,
    ) -> Option<ObjectId> {
        let location = self.package_mut(package).library.as_mut()?.index.around(offset)?;
        let objects = self.load_declaration(package, location);
        self.loaded_at(offset, declared).or_else(|| {
            // It is a type that is declared within a function.
            for object in objects {
                self.complete(object);
            }
            self.loaded_at(offset, declared)
        })
    }

    fn loaded_at(&mut self, offset: u32, declared: Declared) -> Option<ObjectId> {
        let Positions { objects, objects_seen, .. } = &mut self.positions;
        for (index, object) in self.objects.iter().enumerate().skip(*objects_seen) {
            if let Some(declared) = declared_as(&object.kind) {
                objects.entry((object.span.start, declared)).or_insert(ObjectId(index as u32));
            }
        }
        *objects_seen = self.objects.len();
        objects.get(&(offset, declared)).copied()
    }
}

fn declared_as(kind: &ObjectKind) -> Option<Declared> {
    match kind {
        ObjectKind::Func(_) => Some(Declared::Function),
        ObjectKind::Global(_) => Some(Declared::Variable),
        ObjectKind::TypeName(_) => Some(Declared::Type),
        _ => None,
    }
}
