//! Data that generated code points at and that all instances share: strings, descriptors, itabs and
//! funcvals without captures. None of it is in the heap, or points there.
//!
//! The references handed out say `'static` but last as long as the [`Statics`], which the program
//! that runs the code owns.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gol_runtime::heap::{Layout, Layouts};
use gol_runtime::types::{Itab, Type};
use rustc_hash::FxHashMap;

use crate::ir::{FuncId, Names};
use crate::types::TypeId;

#[derive(Default)]
pub struct Statics {
    pub layouts: Layouts,
    pub type_layouts: FxHashMap<TypeId, &'static Layout>,
    pub descriptors: FxHashMap<TypeId, &'static Type>,
    /// By [`Type::id`].
    pub type_ids: Vec<TypeId>,
    pub itabs: FxHashMap<(TypeId, TypeId), usize>,
    /// The words that should hold a function's address and do not yet.
    pub unlinked: Vec<(&'static AtomicUsize, FuncId)>,
    kept: Vec<Arc<dyn Send + Sync>>,
    bytes: FxHashMap<Arc<[u8]>, usize>,
    bytes_at: FxHashMap<usize, Arc<[u8]>>,
    zeros: (usize, usize),
    funcvals: FxHashMap<FuncId, usize>,
    code_words: FxHashMap<usize, FuncId>,
    /// The dynamic type of each itab, and of each type as its own itab.
    tabs: FxHashMap<usize, &'static Type>,
    /// How many methods each itab holds.
    itab_sizes: FxHashMap<usize, usize>,
}

impl Statics {
    pub fn keep<T: Send + Sync + 'static>(&mut self, value: T) -> &'static T {
        let value = Arc::new(value);
        let address = Arc::as_ptr(&value);
        self.kept.push(value);
        // SAFETY: `kept` holds the allocation until the program, and so all its code, is gone.
        unsafe { &*address }
    }

    fn words(&mut self, words: impl Iterator<Item = usize>) -> &'static [AtomicUsize] {
        self.keep::<Box<[AtomicUsize]>>(words.map(AtomicUsize::new).collect())
    }

    /// The address of constant bytes, which is aligned for any value.
    pub fn bytes(&mut self, bytes: &Arc<[u8]>) -> usize {
        *self.bytes.entry(bytes.clone()).or_insert_with(|| {
            self.bytes_at.insert(bytes.as_ptr() as usize, bytes.clone());
            bytes.as_ptr() as usize
        })
    }

    /// Up to eight of the constant bytes that begin at `address`, as an integer.
    pub fn read(&self, address: usize, offset: usize, size: usize) -> Option<u64> {
        let bytes = self.bytes_at.get(&address)?.get(offset..offset + size)?;
        Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The address of at least `size` zero bytes.
    pub fn zeros(&mut self, size: usize) -> usize {
        if self.zeros.1 < size.max(1) {
            let size = size.next_power_of_two().max(256);
            self.zeros = (self.keep(vec![0u64; size / 8]).as_ptr() as usize, size);
        }
        self.zeros.0
    }

    pub fn funcval(&mut self, code: FuncId) -> usize {
        if let Some(&address) = self.funcvals.get(&code) {
            return address;
        }
        let word = &self.words([0].into_iter())[0];
        self.link(word, code);
        self.funcvals.insert(code, word.as_ptr() as usize);
        word.as_ptr() as usize
    }

    pub fn add_type(&mut self, id: TypeId, descriptor: Type) -> &'static Type {
        let descriptor = self.keep(descriptor);
        descriptor.this.store(ptr::from_ref(descriptor).cast_mut(), Ordering::Relaxed);
        self.descriptors.insert(id, descriptor);
        self.type_ids.push(id);
        self.tabs.insert(ptr::from_ref(descriptor) as usize, descriptor);
        descriptor
    }

    /// An itab that the runtime cannot find until it is [published](Statics::publish).
    pub fn add_itab(
        &mut self,
        ty: &'static Type,
        interface: &'static Type,
        missing: usize,
        methods: &[FuncId],
    ) -> usize {
        let header = size_of::<Itab>() / 8;
        let words = self.words(std::iter::repeat_n(0, header + methods.len()));
        // SAFETY: the words are new, and begin with room for the header.
        unsafe {
            words.as_ptr().cast::<Itab>().cast_mut().write(Itab {
                ty,
                interface,
                next: ptr::null_mut(),
                missing,
            })
        };
        words[header..].iter().zip(methods).for_each(|(word, &method)| self.link(word, method));
        self.tabs.insert(words.as_ptr() as usize, ty);
        self.itab_sizes.insert(words.as_ptr() as usize, methods.len());
        words.as_ptr() as usize
    }

    /// Adds an itab, whose methods have been linked, to its type's list.
    pub fn publish(&mut self, address: usize) -> &'static Itab {
        let (list, itab) = (&self.tabs[&address].itabs, address as *mut Itab);
        // SAFETY: `tabs` knows the address, so it is an itab's. Only the holder of `self` writes `next`,
        // and only before the Release that shows it to `Type::itab`.
        unsafe {
            let head = list.load(Ordering::Relaxed);
            if !std::iter::successors(head.as_ref(), |other| other.next.as_ref())
                .any(|other| ptr::eq(other, itab))
            {
                (*itab).next = head;
                list.store(itab, Ordering::Release);
            }
            &*itab
        }
    }

    fn link(&mut self, word: &'static AtomicUsize, function: FuncId) {
        self.code_words.insert(word.as_ptr() as usize, function);
        self.unlinked.push((word, function));
    }

    pub fn code_at(&self, address: usize) -> Option<FuncId> {
        self.code_words.get(&address).copied()
    }

    /// The code of the funcval at `address`, or the methods of the itab there.
    pub fn functions_at(&self, address: usize) -> impl Iterator<Item = FuncId> {
        let (first, count) = match self.itab_sizes.get(&address) {
            Some(&methods) => (address + size_of::<Itab>(), methods),
            None => (address, 1),
        };
        (0..count).filter_map(move |index| self.code_at(first + 8 * index))
    }

    /// The dynamic type that a tab stands for.
    pub fn type_at(&self, address: usize) -> Option<&'static Type> {
        self.tabs.get(&address).copied()
    }

    pub fn describe(&self, address: usize, names: &dyn Names) -> Option<String> {
        if let Some(ty) = self.tabs.get(&address) {
            return Some(format!(
                "{}({})",
                if self.itab_sizes.contains_key(&address) { "itab" } else { "type" },
                ty.name
            ));
        }
        if let Some(code) = self.code_at(address) {
            return Some(format!("funcval({})", names.function(code)));
        }
        let bytes = self.bytes_at.get(&address)?;
        let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        Some(text.map_or_else(|| format!("data({})", bytes.len()), |text| format!("{text:?}")))
    }
}
