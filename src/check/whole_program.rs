//! Questions about the program as a whole.

use super::object::Progress;
use super::{Checker, Object, ObjectId, ObjectKind, Script};

impl Checker {
    /// The objects of some kind that the program's own packages declare, from the `first` object on. Of a
    /// package with a synopsis, they are only those that have been resolved.
    pub fn program_objects(
        &self,
        first: usize,
        is_wanted: impl Fn(&ObjectKind) -> bool,
    ) -> Vec<ObjectId> {
        let ids = (first as u32..self.objects.len() as u32).map(ObjectId);
        let is_listed = |&id: &ObjectId| {
            let object = self.object(id);
            is_wanted(&object.kind) && object.progress == Progress::Done && self.is_in_program(id)
        };
        ids.filter(is_listed).collect()
    }

    /// Whether the object is the root package's, or the session's.
    pub fn is_in_root(&self, object: ObjectId) -> bool {
        self.object(object).package == Some(self.current_package)
    }

    /// Whether only statements at the top level of a script use the variable, and none takes its address.
    pub fn is_private_to_script(&self, variable: ObjectId) -> bool {
        !self.shared_globals.contains(&variable) && self.is_in_root(variable)
    }

    /// Whether the code checked so far assigns a package-level variable, or takes its address.
    pub fn may_change(&self, variable: ObjectId) -> bool {
        self.changed_globals.contains(&variable)
    }

    /// A hidden variable that keeps the first value of one of the library's, if a program could change that.
    pub fn first_value_of(&mut self, variable: ObjectId) -> Option<ObjectId> {
        if let Some(&known) = self.first_values.get(&variable) {
            return known;
        }
        let Object { name, span, package, ty, progress, .. } = *self.object(variable);
        let keeper = name.is_exported().then(|| {
            let kind = ObjectKind::Global(None);
            self.add_object(Object { name, span, package, ty, kind, is_used: true, progress })
        });
        self.first_values.insert(variable, keeper);
        self.kept_variables.extend(keeper.map(|keeper| (keeper, variable)));
        keeper
    }

    /// The reverse of [`Checker::first_value_of`].
    pub fn variable_kept_by(&self, keeper: ObjectId) -> Option<ObjectId> {
        self.kept_variables.get(&keeper).copied()
    }

    /// How many `init` functions come before this one in its package, if it is one.
    pub fn number_of_init(&self, function: ObjectId) -> Option<usize> {
        let object = self.object(function);
        if object.name != "init" || object.as_func()?.decl.receiver.is_some() {
            return None;
        }
        let package = self.package(object.package?);
        let in_package = match &package.library {
            Some(library) => {
                library.index.inits.iter().position(|init| init.span.end > object.span.start)
            }
            None => package.inits.iter().position(|&init| init == function),
        };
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
