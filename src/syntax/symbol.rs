//! Interned names.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use unicode_general_category::{GeneralCategory, get_general_category};

/// A name that compares and hashes in constant time. Each distinct name is stored once, for the
/// life of the process.
#[derive(Clone, Copy)]
pub struct Symbol(&'static Entry);

struct Entry {
    /// Hashed in place of the address, so that the order of a table is the same in every run.
    number: u32,
    text: &'static str,
}

static SYMBOLS: LazyLock<Mutex<FxHashMap<&'static str, Symbol>>> = LazyLock::new(|| {
    let mut symbols = FxHashMap::with_capacity_and_hasher(256, Default::default());
    symbols.insert("_", Symbol::BLANK);
    Mutex::new(symbols)
});

static BLANK: Entry = Entry { number: 0, text: "_" };

impl Symbol {
    /// The blank identifier, `_`.
    pub const BLANK: Symbol = Symbol(&BLANK);

    pub fn intern(text: &str) -> Symbol {
        let mut symbols = SYMBOLS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&symbol) = symbols.get(text) {
            return symbol;
        }
        let text: &str = Box::leak(Box::from(text));
        let symbol = Symbol(Box::leak(Box::new(Entry { number: symbols.len() as u32, text })));
        symbols.insert(text, symbol);
        symbol
    }

    pub fn as_str(self) -> &'static str {
        self.0.text
    }

    pub fn is_blank(self) -> bool {
        self == Symbol::BLANK
    }

    pub fn is_exported(self) -> bool {
        self.as_str()
            .starts_with(|first| get_general_category(first) == GeneralCategory::UppercaseLetter)
    }
}

impl From<&str> for Symbol {
    fn from(text: &str) -> Symbol {
        Symbol::intern(text)
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Symbol) -> bool {
        std::ptr::eq(self.0, other.0)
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
