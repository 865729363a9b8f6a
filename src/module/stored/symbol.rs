//! Symbols, layouts and constant data. These are stored within each function that uses them.

use gol_runtime::heap::Layout;
use serde::{Deserialize, Serialize};

use crate::ir::{Shared, Symbol};
use crate::module::{Data, LiteralPart, Module, Name};

#[derive(Serialize, Deserialize)]
pub enum StoredSymbol {
    Type(Name),
    /// The interface and the type.
    Itab(Name, Name),
    Funcval(Name),
    Layout(StoredLayout),
    Data(StoredData),
    Sentinel(Name, StoredData),
    Literal(Vec<StoredPart>),
    Zeros,
    SmallNumbers,
}

#[derive(Serialize, Deserialize)]
pub struct StoredLayout {
    size: usize,
    period: usize,
    pointers: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredData {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    relocations: Vec<(usize, StoredSymbol)>,
}

/// A [`LiteralPart`].
#[derive(Serialize, Deserialize)]
pub struct StoredPart {
    layout: StoredLayout,
    data: StoredData,
    parent: Option<usize>,
    offset: usize,
}

impl From<&Layout> for StoredLayout {
    fn from(layout: &Layout) -> StoredLayout {
        let (period, pointers) = layout.pattern();
        StoredLayout { size: layout.size, period, pointers: pointers.to_vec() }
    }
}

impl Module {
    pub fn store_symbol(&self, symbol: Symbol) -> Option<StoredSymbol> {
        let name_of = |ty| self.names.descriptors.name_of(Shared(ty));
        Some(match symbol {
            Symbol::Type(ty) => StoredSymbol::Type(name_of(ty.0)?),
            Symbol::Itab(id) => {
                let (interface, ty) = self.statics.types_of_itab(id);
                StoredSymbol::Itab(name_of(interface)?, name_of(ty)?)
            }
            Symbol::Funcval(code) => StoredSymbol::Funcval(self.names.functions.name_of(code)?),
            Symbol::Layout(layout) => StoredSymbol::Layout(layout.0.into()),
            Symbol::Data(id) => StoredSymbol::Data(self.store_data(self.statics.contents(id))?),
            Symbol::Sentinel(id) => StoredSymbol::Sentinel(
                self.names.sentinels.name_of(symbol)?,
                self.store_data(self.statics.contents(id))?,
            ),
            Symbol::Literal(id) => {
                let parts = self.statics.parts_of(id).map(
                    |LiteralPart { layout, data, parent, offset }| {
                        Some(StoredPart {
                            layout: layout.into(),
                            data: self.store_data(data)?,
                            parent,
                            offset,
                        })
                    },
                );
                StoredSymbol::Literal(parts.collect::<Option<_>>()?)
            }
            Symbol::HostClosure(_) => return None,
            Symbol::Zeros => StoredSymbol::Zeros,
            Symbol::SmallNumbers => StoredSymbol::SmallNumbers,
        })
    }

    /// The shapes of new descriptors wait for [`Module::complete_shapes`].
    pub fn restore_symbol(&mut self, symbol: StoredSymbol) -> Symbol {
        match symbol {
            StoredSymbol::Type(name) => Symbol::Type(Shared(self.descriptor_named(name))),
            StoredSymbol::Itab(interface, ty) => {
                let [interface, ty] = [interface, ty].map(|name| self.descriptor_named(name));
                Symbol::Itab(self.itab(interface, ty))
            }
            StoredSymbol::Funcval(name) => {
                let code = self.function_named(name);
                self.statics.funcval(code)
            }
            StoredSymbol::Layout(layout) => Symbol::Layout(Shared(self.restore_layout(&layout))),
            StoredSymbol::Data(data) => {
                let data = self.restore_data(data);
                self.statics.data(data)
            }
            StoredSymbol::Sentinel(name, data) => {
                let data = self.restore_data(data);
                self.sentinel(Some(name), data)
            }
            StoredSymbol::Literal(parts) => {
                let parts = parts.into_iter().map(|StoredPart { layout, data, parent, offset }| {
                    let layout = self.restore_layout(&layout);
                    LiteralPart { layout, data: self.restore_data(data), parent, offset }
                });
                let parts = parts.collect();
                self.statics.literal(parts)
            }
            StoredSymbol::Zeros => Symbol::Zeros,
            StoredSymbol::SmallNumbers => Symbol::SmallNumbers,
        }
    }

    pub fn restore_layout(&mut self, layout: &StoredLayout) -> &'static Layout {
        self.statics.layouts.get(layout.size, layout.period, &layout.pointers)
    }

    fn store_data(&self, Data { bytes, relocations }: Data) -> Option<StoredData> {
        let store = |(offset, symbol)| Some((offset, self.store_symbol(symbol)?));
        Some(StoredData {
            bytes,
            relocations: relocations.into_iter().map(store).collect::<Option<_>>()?,
        })
    }

    fn restore_data(&mut self, StoredData { bytes, relocations }: StoredData) -> Data {
        let restore = |(offset, symbol)| (offset, self.restore_symbol(symbol));
        Data { bytes, relocations: relocations.into_iter().map(restore).collect() }
    }
}
