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
        let ids = (first as u32..self.objects.len() as u32).map(ObjectId);
        ids.filter(|&id| is_wanted(&self.object(id).kind) && self.is_in_program(id)).collect()
    }

    /// Whether only statements at the top level of a script use the variable, and none takes its address.
    pub fn is_private_to_script(&self, variable: ObjectId) -> bool {
        !self.shared_globals.contains(&variable) && self.is_in_program(variable)
    }

    /// Whether the code checked so far assigns a package-level variable, or takes its address.
    pub fn may_change(&self, variable: ObjectId) -> bool {
        self.changed_globals.contains(&variable)
    }

    /// Whether a function is one of those that the runtime calls: `main`, an `init` or a script.
    pub fn is_entry_point(&self, function: ObjectId) -> bool {
        let Some(func) = self.object(function).as_func() else { return false };
        self.script(function).is_some()
            || func.receiver.is_none() && matches!(func.decl.name.name.as_str(), "main" | "init")
    }

    /// Whether the code is older than Go 1.22, so that a loop's iterations share its variables.
    pub fn shares_loop_variables(&self, code: Span) -> bool {
        self.old_files.iter().any(|file| (file.start..file.end).contains(&code.start))
    }
}
