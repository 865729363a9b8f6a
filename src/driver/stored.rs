//! A compiled function as the [cache](crate::cache) holds it.

use gol_runtime::arch::{self, Stub};
use gol_runtime::stack::FrameObject;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::summaries::StoredAssumptions;
use super::{Code, Driver, Provenance};
use crate::cache::Kind;
use crate::codegen::{Compiled, Far, Near};
use crate::ir::{FuncId, Shared, Site, SiteId};
use crate::module::{Name, Place, StoredLayout, StoredSymbol};

/// The places in the source that a function's code refers to.
pub enum Sites {
    Known(Vec<Site>),
    /// A [`StoredSites`]. Only a traceback needs them, and to resolve them takes the checker.
    Stored(Vec<u8>),
}

/// All that a [`Compiled`] leaves out when it is serialised.
#[derive(Serialize, Deserialize)]
struct Surroundings {
    assumptions: StoredAssumptions,
    /// Each target, and the offsets that refer to it.
    references: Vec<(StoredNear, Vec<u32>)>,
    addresses: Vec<(StoredFar, Vec<u32>)>,
    /// Each one's offset, layout and whether it is pinned.
    objects: Vec<(u32, StoredLayout, bool)>,
    #[serde(with = "serde_bytes")]
    sites: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
enum StoredNear {
    Function(Name),
    Stub(InExecutable),
}

#[derive(Serialize, Deserialize)]
enum StoredFar {
    Symbol(StoredSymbol),
    Native(InExecutable),
    Variable(Name, StoredLayout),
    Cache(StoredLayout),
}

#[derive(Default, Serialize, Deserialize)]
struct StoredSites {
    functions: Vec<Name>,
    /// Each one's index in `functions`, its place if it has one, and its caller.
    sites: Vec<(usize, Option<Place>, Option<SiteId>)>,
}

/// An address in gol's own code, as its distance from one stub. That holds wherever the code is loaded.
#[derive(Serialize, Deserialize)]
struct InExecutable(isize);

impl InExecutable {
    fn new(address: usize) -> InExecutable {
        InExecutable(address.wrapping_sub(arch::first_call as Stub as usize) as isize)
    }

    fn address(self) -> usize {
        (arch::first_call as Stub as usize).wrapping_add_signed(self.0)
    }
}

impl Driver {
    /// Fails if the function, or anything that it refers to, has no name.
    pub(super) fn store(&mut self, id: FuncId, code: &Compiled, sites: &[Site]) -> Option<()> {
        let name = self.module.names.functions.name_of(id)?;
        let object =
            |object: &FrameObject| (object.offset, (&object.layout).into(), object.is_pinned);
        let surroundings = Surroundings {
            assumptions: self.store_assumptions(id)?,
            references: by_target(&code.references, |near| self.store_near(near))?,
            addresses: by_target(&code.addresses, |far| self.store_far(far))?,
            objects: code.frame.objects.iter().map(object).collect(),
            sites: postcard::to_stdvec(&self.store_sites(sites)?).ok()?,
        };
        self.module.keep(Kind::Code, &name, &(code, surroundings))?.count_code(code.code.len());
        Some(())
    }

    pub(crate) fn restore(&mut self, id: FuncId) -> Option<Code> {
        let name = self.module.names.functions.name_of(id)?;
        let (mut code, stored): (Compiled, Surroundings) = self.module.fetch(Kind::Code, &name)?;
        if !self.adopt_assumptions(id, stored.assumptions) {
            return None;
        }

        code.references = by_offset(stored.references, |near| self.restore_near(near));
        code.addresses = by_offset(stored.addresses, |far| self.restore_far(far));
        for (offset, layout, is_pinned) in stored.objects {
            let layout = *self.module.restore_layout(&layout);
            code.frame.objects.push(FrameObject { offset, layout, is_pinned });
        }
        self.module.complete_shapes();
        let sites = Sites::Stored(stored.sites);
        Some(Code { compiled: code, sites, provenance: Provenance::Restored })
    }

    /// Makes them [`Sites::Known`], and their functions resolved.
    pub(crate) fn resolve_sites(&mut self, sites: &mut Sites) {
        let Sites::Stored(bytes) = sites else { return };
        let stored: StoredSites = postcard::from_bytes(bytes).expect("its record was whole");
        let mut functions = Vec::new();
        for name in stored.functions {
            let id = self.module.function_named(name);
            self.resolve(id);
            functions.push(id);
        }

        let resolve = |(function, place, caller): (usize, Option<Place>, _)| Site {
            function: functions[function],
            position: place.map_or(0, |place| self.module.offset_at(place)),
            caller,
        };
        *sites = Sites::Known(stored.sites.into_iter().map(resolve).collect());
    }

    fn store_sites(&mut self, sites: &[Site]) -> Option<StoredSites> {
        let mut stored = StoredSites::default();
        let mut indices = FxHashMap::default();
        for &Site { function, position, caller } in sites {
            let index = *indices.entry(function).or_insert(stored.functions.len());
            if index == stored.functions.len() {
                stored.functions.push(self.module.names.functions.name_of(function)?);
            }
            let place = if position == 0 { None } else { Some(self.module.place_of(position)?) };
            stored.sites.push((index, place, caller));
        }
        Some(stored)
    }

    fn store_near(&self, near: Near) -> Option<StoredNear> {
        Some(match near {
            Near::Function(id) => StoredNear::Function(self.module.names.functions.name_of(id)?),
            Near::Stub(address) => StoredNear::Stub(InExecutable::new(address)),
        })
    }

    fn restore_near(&mut self, near: StoredNear) -> Near {
        match near {
            StoredNear::Function(name) => Near::Function(self.module.function_named(name)),
            StoredNear::Stub(stub) => Near::Stub(stub.address()),
        }
    }

    fn store_far(&self, far: Far) -> Option<StoredFar> {
        Some(match far {
            Far::Symbol(symbol) => StoredFar::Symbol(self.module.store_symbol(symbol)?),
            Far::Native(address) => StoredFar::Native(InExecutable::new(address)),
            Far::Variable(offset, layout) => {
                StoredFar::Variable(self.module.names.variables.name_of(offset)?, layout.0.into())
            }
            Far::Cache(layout) => StoredFar::Cache(layout.0.into()),
        })
    }

    fn restore_far(&mut self, far: StoredFar) -> Far {
        let module = &mut self.module;
        match far {
            StoredFar::Symbol(symbol) => Far::Symbol(module.restore_symbol(symbol)),
            StoredFar::Native(native) => Far::Native(native.address()),
            StoredFar::Variable(name, layout) => {
                let layout = module.restore_layout(&layout);
                Far::Variable(module.restore_variable(name, layout), Shared(layout))
            }
            StoredFar::Cache(layout) => Far::Cache(Shared(module.restore_layout(&layout))),
        }
    }
}

fn by_target<T: Copy + Eq + std::hash::Hash, S>(
    uses: &[(u32, T)],
    store: impl Fn(T) -> Option<S>,
) -> Option<Vec<(S, Vec<u32>)>> {
    let mut targets: Vec<(S, Vec<u32>)> = Vec::new();
    let mut indices = FxHashMap::default();
    for &(offset, target) in uses {
        let index = *indices.entry(target).or_insert(targets.len());
        if index == targets.len() {
            targets.push((store(target)?, Vec::new()));
        }
        targets[index].1.push(offset);
    }
    Some(targets)
}

fn by_offset<T: Copy, S>(
    targets: Vec<(S, Vec<u32>)>,
    mut restore: impl FnMut(S) -> T,
) -> Vec<(u32, T)> {
    let mut uses = Vec::new();
    for (stored, offsets) in targets {
        let target = restore(stored);
        uses.extend(offsets.into_iter().map(|offset| (offset, target)));
    }
    uses
}
