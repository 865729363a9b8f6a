//! Interned names.
//!
//! A [`Symbol`] is a plain pointer into one table for the whole process, so that names and the syntax
//! that holds them are `Copy`, and print and sort without a table at hand. The command line never frees
//! one. A host may compile programs for as long as it lives, so it interns their names under a [`Lease`].
//! That takes `unsafe`: counting references would cost an atomic operation for each copy of a name.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ptr;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_general_category::{GeneralCategory, get_general_category};

/// A name that compares and hashes in constant time. Each distinct name is stored once, for the
/// life of the process or of the [`Lease`]s that hold it.
#[derive(Clone, Copy)]
pub struct Symbol(&'static Entry);

struct Entry {
    /// Hashed in place of the address, so that the order of a table is the same in every run.
    number: u32,
    text: &'static str,
}

struct Table {
    /// Each name, and how many leases hold it. One that was ever interned outside a lease has `None`.
    symbols: FxHashMap<&'static str, (Symbol, Option<usize>)>,
    last_number: u32,
}

/// Keeps names alive, and frees those that nothing else keeps when it is dropped.
#[derive(Default)]
pub struct Lease(FxHashSet<Symbol>);

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(|| {
    let mut symbols = FxHashMap::with_capacity_and_hasher(256, Default::default());
    symbols.insert("_", (Symbol::BLANK, None));
    Mutex::new(Table { symbols, last_number: 0 })
});

thread_local! {
    static CURRENT_LEASE: RefCell<Option<Lease>> = const { RefCell::new(None) };
}

static BLANK: Entry = Entry { number: 0, text: "_" };

impl Symbol {
    /// The blank identifier, `_`.
    pub const BLANK: Symbol = Symbol(&BLANK);

    pub fn intern(text: &str) -> Symbol {
        let Table { symbols, last_number } = &mut *table();
        let (symbol, leases) = match symbols.get_mut(text) {
            Some(known) => known,
            None => {
                *last_number = last_number.wrapping_add(1);
                let text: &str = Box::leak(Box::from(text));
                let symbol = Symbol(Box::leak(Box::new(Entry { number: *last_number, text })));
                symbols.entry(text).or_insert((symbol, Some(0)))
            }
        };

        if let Some(count) = *leases {
            *leases = CURRENT_LEASE.with_borrow_mut(|lease| {
                // Outside a lease nothing says when the use ends, so the name stays for good.
                let Lease(held) = lease.as_mut()?;
                let is_new_holder = held.insert(*symbol);
                Some(count + usize::from(is_new_holder))
            });
        }
        *symbol
    }

    pub fn as_str(self) -> &'static str {
        self.0.text
    }

    pub fn is_blank(self) -> bool {
        self == Symbol::BLANK
    }

    pub fn is_exported(self) -> bool {
        self.as_str().starts_with(|first: char| {
            if first.is_ascii() {
                first.is_ascii_uppercase()
            } else {
                get_general_category(first) == GeneralCategory::UppercaseLetter
            }
        })
    }
}

impl Lease {
    /// Runs `work`, and returns a lease on the names that it interned on this thread.
    ///
    /// # Safety
    /// No symbol that `work` makes, nor its text, is used after the lease is dropped.
    pub unsafe fn during<T>(work: impl FnOnce() -> T) -> (Lease, T) {
        let outer = CURRENT_LEASE.replace(Some(Lease::default()));
        let result = work();
        (CURRENT_LEASE.replace(outer).unwrap_or_default(), result)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let symbols = &mut table().symbols;
        for Symbol(entry) in self.0.drain() {
            let Some((_, Some(leases))) = symbols.get_mut(entry.text) else { continue };
            *leases -= 1;
            if *leases == 0 {
                symbols.remove(entry.text);
                // SAFETY: `intern` leaked both boxes. Every call that returned this symbol was made under
                // a lease, or the count would be `None`; this was the last of those leases, whose symbols
                // are not used after it; and the table, which is locked, has just lost the entry.
                unsafe {
                    drop(Box::from_raw(ptr::from_ref(entry.text).cast_mut()));
                    drop(Box::from_raw(ptr::from_ref(entry).cast_mut()));
                }
            }
        }
    }
}

fn table() -> MutexGuard<'static, Table> {
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl From<&str> for Symbol {
    fn from(text: &str) -> Symbol {
        Symbol::intern(text)
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Symbol) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Symbol {}

impl PartialEq<&str> for Symbol {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == *text
    }
}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.number.hash(state);
    }
}

/// Alphabetical.
impl Ord for Symbol {
    fn cmp(&self, other: &Symbol) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Symbol) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
