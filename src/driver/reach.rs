//! Which of a session's variables a goroutine could still use. The REPL asks, to tell whether anything
//! can wake an entry that waits.

use gol_runtime::heap::Layout;
use rustc_hash::FxHashSet;

use super::Driver;
use crate::check::{MemberKind, ObjectId};
use crate::ir::FuncId;
use crate::module::Key;
use crate::syntax::Symbol;
use crate::types::{MemberName, TypeId};

/// Redefinition can tie generic functions into a cycle of ever larger instances, which the checker
/// never sees whole. So a search through code gives up after this many functions.
const MOST_SEARCHED: usize = 10_000;

impl Driver {
    /// The variables that could be used by `functions`, through constant data at `addresses`, or through
    /// pointers to `offsets`. Only a session's can be told apart: every other variable is included.
    pub(crate) fn globals_in_reach(
        &mut self,
        functions: Vec<FuncId>,
        addresses: &[usize],
        offsets: &[usize],
    ) -> Vec<(usize, &'static Layout)> {
        let used = self.variables_used(functions, addresses);
        self.module.globals.matching(|variable, place| {
            !self.module.is_of_session(variable)
                || used.as_ref().is_none_or(|used| used.contains(&variable))
                || offsets.iter().any(|offset| place.contains(offset))
        })
    }

    /// Follows all code that can be reached from here. Nothing, if any variable might be used.
    fn variables_used(
        &mut self,
        mut pending: Vec<FuncId>,
        addresses: &[usize],
    ) -> Option<FxHashSet<ObjectId>> {
        let statics = &self.module.statics;
        for symbol in statics.symbols_at(addresses) {
            statics.functions_of(symbol, &mut pending);
        }
        // Nothing tells which itabs a goroutine holds, or which an assertion will make.
        pending.extend(self.module.session.as_ref()?.wrappers());

        let mut used = FxHashSet::default();
        let mut seen = FxHashSet::default();
        let mut types_seen = 0;
        while seen.len() < MOST_SEARCHED {
            // Reflection can call any method of a type that has a descriptor.
            while let Some(&ty) = self.module.described_types().get(types_seen) {
                ty.inspect(|&ty| self.methods_of(ty, &mut pending));
                types_seen += 1;
            }

            let Some(id) = pending.pop() else { return Some(used) };
            // Cached code knows nothing of a session.
            let is_cached = !self.module.functions.is_resolved(id);
            if !seen.insert(id) || is_cached || self.module.has_library_source(id) {
                continue;
            }
            let function = self.finished(id).ok()?;

            // The sites include those of inlined functions.
            let session = self.module.session.as_ref()?;
            used.extend(
                function.sites.values().flat_map(|site| session.mentioned_by(site.function)),
            );
            pending.extend(self.module.functions_named(&function));
        }
        None
    }

    /// Adds the methods that the session has declared for the type.
    fn methods_of(&mut self, ty: TypeId, functions: &mut Vec<FuncId>) {
        let module = &mut self.module;
        if !module.can_gain_methods(ty) {
            return;
        }
        for name in module.checker.member_names(ty) {
            let name = MemberName::new(Symbol::intern(name), module.checker.session_package());
            let member = module.checker.lookup_field_or_method(ty, name);
            let member = member.filter(|member| !member.is_generic).map(|member| member.kind);
            if let Some(MemberKind::Method { func, type_args, .. }) = member {
                functions.push(module.function(Key::Declared(func, type_args)));
            }
        }
    }
}
