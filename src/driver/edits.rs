//! Spares Cranelift the functions that an edit has left as they were.
//!
//! An edit changes the name of everything in its package and in those that import it, so all their code is
//! lowered and optimised again. Most of it then turns out the same, and is found by a digest of
//! Cranelift's input.

use super::{Driver, Provenance};
use crate::cache::{Digest, Hasher, Kind};
use crate::codegen::{Output, Translated};
use crate::ir::FuncId;

impl Driver {
    /// Cranelift's output for the function that has just been translated.
    pub(super) fn generate(
        &mut self,
        id: FuncId,
        translated: &Translated,
    ) -> Result<(Output, Provenance), String> {
        let name = self.module.names.functions.name_of(id).filter(|name| name.is_editable());
        let Some((store, shelf)) = name.and_then(|name| self.module.store_for(&name)) else {
            return Ok((self.generator.generate(translated)?, Provenance::Compiled));
        };

        let mut hasher = Hasher::new();
        self.generator.hash_input(translated, &mut hasher);
        let input = Digest::of(&hasher);
        let (output, provenance) =
            match store.get_despite_edits(shelf, Kind::Output, input.as_bytes()) {
                Some(output) => (output, Provenance::Reused),
                None => (self.generator.generate(translated)?, Provenance::Compiled),
            };
        // The package's new pack starts empty, so what no function needs any more goes.
        store.put(shelf, Kind::Output, input.as_bytes(), &output);
        Ok((output, provenance))
    }
}
