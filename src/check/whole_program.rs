//! Questions about the program as a whole.

use super::{Checker, Object, ObjectId, ObjectKind, Script};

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

    /// A hidden variable that keeps the first value of one of the library's, if the program may change
    /// that. The answer for a variable is always the same.
    pub fn first_value_of(&mut self, variable: ObjectId) -> Option<ObjectId> {
        if let Some(&known) = self.first_values.get(&variable) {
            return known;
        }
        let Object { name, span, package, ty, progress, .. } = *self.object(variable);
        let may_change = self.may_change(variable) || self.session.has_begun;
        let keeper = (may_change && name.is_exported()).then(|| {
            let kind = ObjectKind::Global(None);
            self.add_object(Object { name, span, package, ty, kind, is_used: true, progress })
        });
        self.first_values.insert(variable, keeper);
        keeper
    }

    /// How many `init` functions come before this one in its package, if it is one.
    pub fn number_of_init(&self, function: ObjectId) -> Option<usize> {
        let object = self.object(function);
        if object.name != "init" {
            return None;
        }
        let in_package =
            self.package(object.package?).inits.iter().position(|&init| init == function);
        let in_script =
            |script: &Script| script.inits.iter().position(|&(init, _)| init == function);
        in_package.or_else(|| self.scripts.values().find_map(in_script))
    }

    /// Whether a function is one of those that the runtime calls: `main`, an `init` or a script.
    pub fn is_entry_point(&self, function: ObjectId) -> bool {
        let Some(func) = self.object(function).as_func() else { return false };
        self.script(function).is_some()
            || func.receiver.is_none() && matches!(func.decl.name.name.as_str(), "main" | "init")
    }
}
