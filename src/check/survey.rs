//! Questions about the program as a whole.

use super::{Checker, ObjectId, ObjectKind};
use crate::source::Span;

impl Checker {
    /// The objects of some kind that the program's own packages declare, from the `first` object on.
    pub fn program_objects(
        &self,
        first: usize,
        is_wanted: impl Fn(&ObjectKind) -> bool,
    ) -> Vec<ObjectId> {
        let is_own = |package| !self.package(package).is_library();
        let objects = self.objects[first..].iter().zip(first as u32..);
        let wanted = objects
            .filter(|(object, _)| is_wanted(&object.kind) && object.package.is_some_and(is_own));
        wanted.map(|(_, index)| ObjectId(index)).collect()
    }

    /// Whether only statements at the top level of a script use the variable, and none takes its address.
    pub fn is_private_to_script(&self, variable: ObjectId) -> bool {
        let is_own = |package| !self.package(package).is_library();
        !self.shared_globals.contains(&variable)
            && self.object(variable).package.is_some_and(is_own)
    }

    /// Whether a function is one of those that the runtime calls: `main`, an `init` or a script.
    pub fn is_entry_point(&self, function: ObjectId) -> bool {
        let Some(func) = self.object(function).as_func() else { return false };
        // A script's has a name, but no `func` before it.
        let is_script = func.decl.name.span.start == func.decl.span.start;
        is_script
            || func.receiver.is_none() && matches!(func.decl.name.name.as_str(), "main" | "init")
    }

    /// Whether the code is older than Go 1.22, so that a loop's iterations share its variables.
    pub fn shares_loop_variables(&self, code: Span) -> bool {
        self.old_files.iter().any(|file| (file.start..file.end).contains(&code.start))
    }
}
