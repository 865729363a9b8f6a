//! What each [`Symbol`] stands for, and where it is: strings, descriptors, itabs and funcvals without
//! captures. All instances share them. None is in the heap, or points there.
//!
//! The references handed out say `'static` but last as long as the [`Statics`], which the program
//! that runs the code owns.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gol_runtime::abi::{Literal, LiteralObject};
use gol_runtime::heap::{Layout, Layouts};
use gol_runtime::types::{Itab, Tab, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Data, HostClosure, LiteralPart};
use crate::ir::{DataId, FuncId, ItabId, LiteralId, MAX_SLOT, Names, Op, Shared, Symbol};
use crate::types::TypeId;

/// Never written. The atomics only keep it out of the executable's file.
static ZEROS: [AtomicUsize; MAX_SLOT / 8] = [const { AtomicUsize::new(0) }; MAX_SLOT / 8];

static SMALL_NUMBERS: [u64; 256] = {
    let mut numbers = [0; _];
    let mut index = 0;
    while index < numbers.len() {
        numbers[index] = index as u64;
        index += 1;
    }
    numbers
};

#[derive(Default)]
pub struct Statics {
    pub layouts: Layouts,
    pub type_layouts: FxHashMap<TypeId, &'static Layout>,
    /// By the [`Type::id`]s of the interface and the type.
    pub itab_ids: FxHashMap<(u32, u32), ItabId>,
    /// The words that should hold a function's address and do not yet.
    pub unlinked: Vec<(&'static AtomicUsize, FuncId)>,
    itabs: Vec<PlacedItab>,
    funcvals: FxHashMap<FuncId, &'static AtomicUsize>,
    data: Vec<PlacedData>,
    data_ids: FxHashMap<PlacedData, DataId>,
    literals: Vec<PlacedLiteral>,
    host_closures: Vec<HostClosure>,
    kept: Vec<Arc<dyn Send + Sync>>,
}

struct PlacedLiteral {
    literal: &'static Literal,
    /// Those of each object.
    relocations: Vec<Vec<(usize, Symbol)>>,
}

struct PlacedItab {
    interface: &'static Type,
    ty: &'static Type,
    methods: Vec<FuncId>,
    /// An [`Itab`], and then the code of each method.
    words: &'static [AtomicUsize],
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct PlacedData {
    /// With the addresses filled in. An `Arc` aligns them for any value.
    bytes: Arc<[u8]>,
    relocations: Vec<(usize, Symbol)>,
}

/// Making symbols.
impl Statics {
    pub fn keep<T: Send + Sync + 'static>(&mut self, value: T) -> &'static T {
        let value = Arc::new(value);
        let address = Arc::as_ptr(&value);
        self.kept.push(value);
        // SAFETY: `kept` holds the allocation until the program, and so all its code, is gone.
        unsafe { &*address }
    }

    pub fn string(&mut self, bytes: &Arc<[u8]>) -> Symbol {
        self.intern(PlacedData { bytes: bytes.clone(), relocations: Vec::new() })
    }

    pub fn data(&mut self, data: Data) -> Symbol {
        self.intern(self.place(data))
    }

    pub fn sentinel(&mut self, data: Data) -> Symbol {
        self.data.push(self.place(data));
        Symbol::Sentinel(DataId::at(self.data.len() - 1))
    }

    pub fn literal(&mut self, parts: Vec<LiteralPart>) -> Symbol {
        let mut objects = Vec::new();
        let mut relocations = Vec::new();
        for LiteralPart { layout, data, parent, offset } in parts {
            let bytes = self.relocate(data.bytes, &data.relocations);
            objects.push(LiteralObject { layout, bytes, parent, offset });
            relocations.push(data.relocations);
        }
        let literal = self.keep(Literal(objects));
        self.literals.push(PlacedLiteral { literal, relocations });
        Symbol::Literal(LiteralId::at(self.literals.len() - 1))
    }

    pub fn host_closure(&mut self, closure: HostClosure) -> Symbol {
        let known = self.host_closures.iter().position(|other| Arc::ptr_eq(other, &closure));
        let index = known.unwrap_or_else(|| {
            self.host_closures.push(closure);
            self.host_closures.len() - 1
        });
        Symbol::HostClosure(index as u32)
    }

    pub fn funcval(&mut self, code: FuncId) -> Symbol {
        if !self.funcvals.contains_key(&code) {
            let word = self.keep(AtomicUsize::new(0));
            self.unlinked.push((word, code));
            self.funcvals.insert(code, word);
        }
        Symbol::Funcval(code)
    }

    pub fn add_type(&mut self, descriptor: Type) -> &'static Type {
        let descriptor = self.keep(descriptor);
        descriptor.this.store(ptr::from_ref(descriptor).cast_mut(), Ordering::Relaxed);
        descriptor
    }

    /// The runtime cannot find it until it is [published](Statics::publish).
    pub fn add_itab(
        &mut self,
        interface: &'static Type,
        ty: &'static Type,
        missing: usize,
        methods: Vec<FuncId>,
    ) -> ItabId {
        const HEADER: usize = size_of::<Itab>() / 8;
        let words: Box<[_]> = (0..HEADER + methods.len()).map(|_| AtomicUsize::new(0)).collect();
        let words = self.keep(words);
        let header = Itab { ty, interface, missing };
        // SAFETY: the words are new, and begin with room for the header.
        unsafe { words.as_ptr().cast::<Itab>().cast_mut().write(header) };
        self.unlinked.extend(words[HEADER..].iter().zip(methods.iter().copied()));

        let id = ItabId::at(self.itabs.len());
        self.itabs.push(PlacedItab { interface, ty, methods, words });
        self.itab_ids.insert((interface.id, ty.id), id);
        id
    }

    /// Adds an itab, whose methods have been linked, to its type's table.
    pub fn publish(&mut self, id: ItabId) -> &'static Itab {
        // SAFETY: `add_itab` wrote this header, and nothing writes it again.
        let itab = unsafe { &*self.itabs[id.index()].words.as_ptr().cast::<Itab>() };
        // SAFETY: only the holder of `self` publishes, and `keep` holds the table for good.
        unsafe { itab.ty.itabs.insert(itab, |table| self.keep(table)) };
        itab
    }

    /// The bytes, with the addresses filled in.
    fn relocate(&self, mut bytes: Vec<u8>, relocations: &[(usize, Symbol)]) -> Vec<u8> {
        for &(offset, symbol) in relocations {
            bytes[offset..offset + 8].copy_from_slice(&self.address(symbol).to_le_bytes());
        }
        bytes
    }

    fn place(&self, Data { bytes, relocations }: Data) -> PlacedData {
        PlacedData { bytes: self.relocate(bytes, &relocations).into(), relocations }
    }

    fn intern(&mut self, data: PlacedData) -> Symbol {
        let id = self.data_ids.entry(data).or_insert_with_key(|data| {
            self.data.push(data.clone());
            DataId::at(self.data.len() - 1)
        });
        Symbol::Data(*id)
    }
}

/// Questions about symbols.
impl Statics {
    /// Where the symbol is in this process.
    pub fn address(&self, symbol: Symbol) -> usize {
        match symbol {
            Symbol::Type(ty) => ptr::from_ref(ty.0) as usize,
            Symbol::Itab(id) => self.itabs[id.index()].words.as_ptr() as usize,
            Symbol::Funcval(code) => self.funcvals[&code].as_ptr() as usize,
            Symbol::Layout(layout) => ptr::from_ref(layout.0) as usize,
            Symbol::Data(id) | Symbol::Sentinel(id) => {
                self.data[id.index()].bytes.as_ptr() as usize
            }
            Symbol::Literal(id) => ptr::from_ref(self.literals[id.index()].literal) as usize,
            Symbol::HostClosure(id) => {
                Arc::as_ptr(&self.host_closures[id as usize]).cast::<()>() as usize
            }
            Symbol::Zeros => ZEROS.as_ptr() as usize,
            Symbol::SmallNumbers => SMALL_NUMBERS.as_ptr() as usize,
        }
    }

    /// The dynamic type that a tab stands for.
    pub fn type_of_tab(&self, tab: Symbol) -> Option<&'static Type> {
        match tab {
            Symbol::Type(ty) => Some(ty.0),
            Symbol::Itab(id) => Some(self.itabs[id.index()].ty),
            _ => None,
        }
    }

    /// The interface, and the type.
    pub fn types_of_itab(&self, id: ItabId) -> (&'static Type, &'static Type) {
        let PlacedItab { interface, ty, .. } = self.itabs[id.index()];
        (interface, ty)
    }

    pub fn contents(&self, id: DataId) -> Data {
        let PlacedData { bytes, relocations } = &self.data[id.index()];
        Data { bytes: bytes.to_vec(), relocations: relocations.clone() }
    }

    pub fn parts_of(&self, id: LiteralId) -> impl Iterator<Item = LiteralPart> {
        let PlacedLiteral { literal, relocations } = &self.literals[id.index()];
        literal.0.iter().zip(relocations).map(|(object, relocations)| LiteralPart {
            layout: object.layout,
            data: Data { bytes: object.bytes.clone(), relocations: relocations.clone() },
            parent: object.parent,
            offset: object.offset,
        })
    }

    /// See [`Context::word_at`](crate::optimize::Context::word_at).
    pub fn word_at(&self, symbol: Symbol, offset: usize) -> Option<Op> {
        match (symbol, offset) {
            (Symbol::Funcval(code), 0) => Some(Op::Code(code)),
            (tab, Tab::TYPE_OFFSET) => {
                Some(Op::Address(Symbol::Type(Shared(self.type_of_tab(tab)?))))
            }
            (Symbol::Itab(id), _) => {
                let method = offset.checked_sub(size_of::<Itab>())? / 8;
                self.itabs[id.index()].methods.get(method).copied().map(Op::Code)
            }
            _ => None,
        }
    }

    /// See [`Context::bytes_at`](crate::optimize::Context::bytes_at).
    pub fn bytes_at(&self, symbol: Symbol, offset: usize, size: usize) -> Option<u64> {
        let Symbol::Data(id) = symbol else { return None };
        let data = &self.data[id.index()];
        if !data.relocations.is_empty() {
            return None;
        }
        let mut word = [0; 8];
        word[..size].copy_from_slice(data.bytes.get(offset..offset + size)?);
        Some(u64::from_le_bytes(word))
    }

    /// Adds the functions that can be called through a symbol.
    pub fn functions_of(&self, symbol: Symbol, functions: &mut Vec<FuncId>) {
        match symbol {
            Symbol::Funcval(code) => functions.push(code),
            Symbol::Itab(id) => functions.extend(&self.itabs[id.index()].methods),
            Symbol::Data(id) => {
                for &(_, held) in &self.data[id.index()].relocations {
                    self.functions_of(held, functions);
                }
            }
            _ => {}
        }
    }

    /// The funcvals and constant data that are at any of these addresses, which a running program holds.
    pub fn symbols_at(&self, addresses: &[usize]) -> Vec<Symbol> {
        let addresses: FxHashSet<usize> = addresses.iter().copied().collect();
        let funcvals = self.funcvals.keys().copied().map(Symbol::Funcval);
        let data = self.data_ids.values().copied().map(Symbol::Data);
        funcvals.chain(data).filter(|&symbol| addresses.contains(&self.address(symbol))).collect()
    }

    /// For `gol dump`.
    pub fn describe(&self, symbol: Symbol, names: &dyn Names) -> String {
        match symbol {
            Symbol::Type(ty) => format!("type({})", ty.name),
            Symbol::Itab(id) => {
                format!("itab({})", self.itabs[id.index()].ty.name)
            }
            Symbol::Funcval(code) => format!("funcval({})", names.function(code)),
            Symbol::Layout(layout) => format!("layout({})", layout.size),
            Symbol::Data(id) => {
                let PlacedData { bytes, relocations } = &self.data[id.index()];
                match std::str::from_utf8(bytes) {
                    Ok(text) if relocations.is_empty() && !text.contains('\0') => {
                        format!("{text:?}")
                    }
                    _ => format!("data({})", bytes.len()),
                }
            }
            Symbol::Sentinel(id) => match self.data[id.index()].relocations[..] {
                [(_, text)] => format!("error({})", self.describe(text, names)),
                _ => "error(\"\")".to_owned(),
            },
            Symbol::Literal(id) => {
                format!("literal({})", self.literals[id.index()].literal.0.len())
            }
            Symbol::HostClosure(id) => format!("host_closure({id})"),
            Symbol::Zeros => "zeros".to_owned(),
            Symbol::SmallNumbers => "small_numbers".to_owned(),
        }
    }
}
