//! Keeps callers and callees agreed on what escapes, whichever run each was compiled in.
//!
//! A function's [`Leaks`] can depend on the order of compilation, since the optimiser cannot look into a
//! callee that is waiting for it. Every answer is true of the program. But code that was compiled with a
//! poorer one may put in the heap, for the length of the call, a pointer to what a cached caller has
//! left in its frame, where the collector would not find it.
//!
//! So a function has one *summary* in a process, from the cache if it can, and cached code is used only
//! if it agrees with those. That leaves a function that is compiled after cached code has counted on it,
//! and turns out poorer. The collector then scans every frame's objects for the rest of the run, and the
//! new summary has the caller compiled again in the next.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Driver;
use crate::cache::{Kind, Store};
use crate::ir::FuncId;
use crate::module::Name;
use crate::optimize::Leaks;

#[derive(Default)]
pub struct Summaries {
    known: FxHashMap<FuncId, Summary>,
    /// The functions on whose summaries each one's IR counts.
    assumed: FxHashMap<FuncId, FxHashSet<FuncId>>,
    /// Whether some code falls short of a summary that other code counts on.
    pub is_one_broken: bool,
}

struct Summary {
    leaks: Arc<Leaks>,
    is_counted_on: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StoredAssumptions {
    own: Arc<Leaks>,
    callees: Vec<(Name, Arc<Leaks>)>,
}

impl Summaries {
    /// For a caller that may inline the callee's IR.
    pub fn inherit(&mut self, caller: FuncId, callee: FuncId) {
        if let Some(assumed) = self.assumed.get(&callee).cloned() {
            self.assumed.entry(caller).or_default().extend(assumed);
        }
    }
}

impl Driver {
    /// The callee's summary, if it has one or `analyse` finds one, which the caller then counts on.
    pub(super) fn count_on_summary(
        &mut self,
        caller: FuncId,
        callee: FuncId,
        analyse: impl FnOnce(&mut Driver) -> Option<Arc<Leaks>>,
    ) -> Option<Arc<Leaks>> {
        let leaks = self.summary(callee).or_else(|| analyse(self))?;
        self.summaries.assumed.entry(caller).or_default().insert(callee);
        Some(self.count_on(callee, leaks))
    }

    /// Notes what the code that the function is getting does.
    pub(super) fn settle_summary(&mut self, id: FuncId, leaks: Arc<Leaks>) {
        if !self.can_settle(id, &leaks) {
            self.summaries.is_one_broken = true;
            self.store_summary(id, &leaks).inspect(|store| store.insist_on_saving());
        } else if self.summaries.known.get(&id).is_some_and(|summary| summary.is_counted_on) {
            return;
        }
        self.summaries.known.insert(id, Summary { leaks, is_counted_on: false });
    }

    pub(super) fn store_assumptions(&self, id: FuncId) -> Option<StoredAssumptions> {
        let leaks = |id| Some(self.summaries.known.get(id)?.leaks.clone());
        let callees = self.summaries.assumed.get(&id).into_iter().flatten();
        let callees = callees.map(|id| self.module.names.functions.name_of(*id).zip(leaks(id)));
        let callees = callees.collect::<Option<_>>().filter(|_| !self.summaries.is_one_broken)?;
        Some(StoredAssumptions { own: leaks(&id)?, callees })
    }

    /// Says whether cached code with these assumptions can be used, and if so makes them the process's.
    pub(super) fn adopt_assumptions(&mut self, id: FuncId, stored: StoredAssumptions) -> bool {
        let mut summaries = Vec::new();
        for (name, assumed) in stored.callees {
            let callee = self.module.function_named(name);
            match self.summary(callee) {
                _ if callee == id => {}
                Some(leaks) if !leaks.is_within(&assumed) => return false,
                known => summaries.push((callee, known.unwrap_or(assumed))),
            }
        }
        if !self.can_settle(id, &stored.own) {
            return false;
        }

        self.settle_summary(id, stored.own);
        for (callee, leaks) in summaries {
            let summary = Summary { leaks, is_counted_on: true };
            self.summaries.known.insert(callee, summary);
        }
        true
    }

    fn can_settle(&self, id: FuncId, leaks: &Leaks) -> bool {
        let summary = self.summaries.known.get(&id);
        summary.is_none_or(|summary| !summary.is_counted_on || leaks.is_within(&summary.leaks))
    }

    fn summary(&mut self, id: FuncId) -> Option<Arc<Leaks>> {
        if let Some(summary) = self.summaries.known.get(&id) {
            return Some(summary.leaks.clone());
        }
        let name = self.module.names.functions.name_of(id)?;
        self.module.fetch(Kind::Leaks, &name)
    }

    /// Returns the summary, which is `leaks` unless the function has one.
    fn count_on(&mut self, id: FuncId, leaks: Arc<Leaks>) -> Arc<Leaks> {
        let new = Summary { leaks, is_counted_on: false };
        let summary = self.summaries.known.entry(id).or_insert(new);
        let leaks = summary.leaks.clone();
        if !std::mem::replace(&mut summary.is_counted_on, true) {
            self.store_summary(id, &leaks);
        }
        leaks
    }

    fn store_summary(&mut self, id: FuncId, leaks: &Leaks) -> Option<&Store> {
        let name = self.module.names.functions.name_of(id)?;
        self.module.keep(Kind::Leaks, &name, leaks)
    }
}
