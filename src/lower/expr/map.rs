//! Maps. The runtime has a version of each operation for words, for strings and for other keys. It deals in
//! the addresses of elements, and generated code does the copying:
//!
//! ```text
//! v, ok := m[k]        p = mapaccess(m, k); ok = p != nil; v = *(ok ? p : zeros)
//! m[k] = v             *mapassign(m, k) = v
//! ```

use gol_runtime::abi::entries;
use gol_runtime::bind::Native;

use crate::ir::{Compare, Region, Scalar, Value, Values};
use crate::lower::place::Place;
use crate::lower::{Lowerer, Operand};
use crate::types::{TypeId, TypeKind};

/// For a key that is a word, a string or anything else.
type Versions = [&'static Native; 3];

static ACCESS: Versions =
    [&entries::mapaccess_word, &entries::mapaccess_string, &entries::mapaccess];
static ASSIGN: Versions =
    [&entries::mapassign_word, &entries::mapassign_string, &entries::mapassign];
static DELETE: Versions =
    [&entries::mapdelete_word, &entries::mapdelete_string, &entries::mapdelete];

impl Lowerer<'_> {
    pub fn make_map(&mut self, ty: TypeId, hint: Value) -> Operand {
        let descriptor = self.descriptor(ty);
        Operand { ty, parts: self.native(&entries::makemap, &[descriptor, hint], &[Scalar::Ptr]) }
    }

    /// Calls the version that suits the key.
    fn map_operation(
        &mut self,
        [word, string, any]: &Versions,
        map: &Operand,
        key: Operand,
        results: &[Scalar],
    ) -> Values {
        let TypeKind::Map(ty, _) = self.kind(map.ty) else { unreachable!("not a map") };
        let key = self.coerce(key, ty);
        let repr = self.m.repr(ty);
        if repr.is_plain && matches!(repr.size, 1 | 2 | 4 | 8) {
            // A pointer has to stay one, for escape analysis.
            let as_word = if repr.has_pointers {
                self.m.checker.types.pointer_to(TypeId::BYTE)
            } else {
                TypeId::UINT64
            };
            let key = self.reinterpret(&key, as_word).scalar();
            self.native(word, &[map.scalar(), key], results)
        } else if self.is_string(ty) {
            self.native(string, &[map.scalar(), key.parts[0], key.parts[1]], results)
        } else {
            let args = [self.descriptor(map.ty), map.scalar(), self.spill(&key)];
            self.native(any, &args, results)
        }
    }

    /// Where the key's element, or else a zero, can be read until the map next changes; and which it is.
    pub fn map_lookup(&mut self, map: &Operand, key: Operand) -> (Place, Value) {
        let address = self.map_operation(&ACCESS, map, key, &[Scalar::Ptr])[0];
        let found = self.b.compare_with(Compare::Ne, address, 0);
        let elem = self.elem(map.ty);
        let size = self.size_of(elem);
        let zeros = self.zeros(size);
        let address = self.b.select(found, address, zeros);
        self.note_map_element(address);
        (Place::memory(elem, address), found)
    }

    pub fn map_load(&mut self, map: &Operand, key: Operand) -> (Operand, Value) {
        let (place, found) = self.map_lookup(map, key);
        (self.load(&place), found)
    }

    /// The key's element, which is added if need be, until the map next changes.
    pub fn map_entry(&mut self, map: &Operand, key: Operand) -> Place {
        let address = self.map_operation(&ASSIGN, map, key, &[Scalar::Ptr])[0];
        self.note_map_element(address);
        Place::memory(self.elem(map.ty), address)
    }

    pub fn map_store(&mut self, map: &Operand, key: Operand, value: Operand) {
        let elem = self.elem(map.ty);
        let value = self.coerce(value, elem);
        // The value may be an element of this map, which adding a key can move.
        let value = self.snapshot(value);
        let place = self.map_entry(map, key);
        self.store(&place, &value);
    }

    pub fn map_delete(&mut self, map: &Operand, key: Operand) {
        self.map_operation(&DELETE, map, key, &[]);
    }

    /// A map begins with its length, and zeros stand in for a nil one.
    pub fn map_len(&mut self, map: Value) -> Value {
        self.watch_handle(map, false);
        let exists = self.b.compare_with(Compare::Ne, map, 0);
        let zeros = self.zeros(8);
        let address = self.b.select(exists, map, zeros);
        self.b.load(Scalar::I64, address, 0, Region::Header)
    }
}
