//! Names for functions, types and variables that mean the same in every process.
//!
//! The numbers that the compiler gives things depend on the order in which it meets them, so cached code
//! cannot use those. A [`Name`] spells a thing out instead, down to places in the source of packages that
//! are known by their [fingerprints](crate::check::Fingerprint):
//!
//! ```text
//! slices.Sort[[]main.row]        Declared((slices, file 2, byte 340), [Slice(Named((9f3c…, file 0, byte 81)))])
//! ```
//!
//! Restored code needs only a number for each name, and no checker. A name is [resolved](resolve) when the
//! compiler has to know more, and that needs nothing from the cache. Whichever comes first, the name or
//! the checker's object, the other finds the same number in a [`Registry`].

mod naming;
mod resolve;

use std::hash::Hash;
use std::sync::Arc;

use gol_runtime::types::Type;
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cache::Digest;
use crate::check::Declared;
use crate::ir::{FuncId, Shared, Symbol};
use crate::types::{ChanDir, TypeId};

/// A type can take exponentially longer to spell than to declare. What has no name is not cached.
const MAX_NAME: usize = 8 << 10;

/// The [`PackageName`] of its home, and then what it stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name(Arc<[u8]>);

#[derive(Default)]
pub struct Names {
    /// Without a cache, nothing has a name.
    pub are_given: bool,
    pub functions: Registry<FuncId>,
    pub descriptors: Registry<Shared<Type>>,
    /// By their offsets in the globals.
    pub variables: Registry<u32>,
    /// Under the names of their variables.
    pub sentinels: Registry<Symbol>,
    types: FxHashMap<TypeId, Option<Name>>,
}

/// Names, and what each stands for in this process.
pub struct Registry<T> {
    things: FxHashMap<Name, T>,
    names: FxHashMap<T, Name>,
}

/// A name's home is the greatest package in it, which is the likeliest to change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PackageName {
    /// The home of what is made of predeclared types.
    Universe,
    /// By its number in the library.
    BuiltIn(u16),
    Other {
        is_editable: bool,
        depth: u32,
        contents: Digest,
    },
}

/// A [`Position`](crate::check::Position).
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    package: PackageName,
    file: u32,
    offset: u32,
}

#[derive(Serialize, Deserialize)]
struct Member {
    name: String,
    package: Option<PackageName>,
    ty: Name,
}

#[derive(Serialize, Deserialize)]
struct FieldName {
    member: Member,
    is_embedded: bool,
    tag: Option<Arc<[u8]>>,
}

/// A [`TypeKind`](crate::types::TypeKind).
#[derive(Serialize, Deserialize)]
enum TypeName {
    /// By its number, which is fixed.
    Predeclared(u32),
    Pointer(Name),
    Slice(Name),
    Array(Name, u64),
    Map(Name, Name),
    Chan(ChanDir, Name),
    Func {
        params: Vec<Name>,
        results: Vec<Name>,
        is_variadic: bool,
    },
    Struct(Vec<FieldName>),
    Interface(Vec<Member>),
    Named(Place, Vec<Name>),
}

/// A [`Key`](super::Key), or a closure.
#[derive(Serialize, Deserialize)]
enum FunctionName {
    Declared(Place, Vec<Name>),
    Value(Name, Name),
    Method(Name, Member),
    Package(PackageName),
    Variable(Place, Declared),
    Spread(Name),
    Gather(Name),
    MethodValue(Name, Member),
    Bound(Name, Member),
    MethodExpression(Name, Member),
    /// Nothing calls it, so it is never resolved, and a digest serves.
    Start(Digest),
    /// The function around it, and how many closures come before it there.
    Closure(Name, u32),
}

/// A place in the globals. It is never resolved: its layout is all there is to know.
#[derive(Serialize)]
enum VariableName {
    Declared(Place),
    /// See [`Checker::first_value_of`](crate::check::Checker::first_value_of).
    FirstValue(Place),
    InitializerState(Place, Declared),
    Sink,
}

impl Name {
    fn new(home: PackageName, meaning: &impl Serialize) -> Option<Name> {
        let bytes = postcard::to_extend(&(home, meaning), Vec::with_capacity(128)).ok()?;
        (bytes.len() <= MAX_NAME).then(|| Name(bytes.into()))
    }

    /// For a record about two things, such as an itab.
    pub fn pair(first: &Name, second: &Name) -> Option<Name> {
        Name::new(first.home().max(second.home()), &(first, second))
    }

    /// The package whose pack has the records of this name.
    pub fn home(&self) -> PackageName {
        self.decode()
    }

    /// Whether it has a package in it that users edit.
    pub fn is_editable(&self) -> bool {
        matches!(self.home(), PackageName::Other { is_editable: true, .. })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    fn meaning<T: DeserializeOwned>(&self) -> T {
        self.decode::<(PackageName, T)>().1
    }

    fn decode<T: DeserializeOwned>(&self) -> T {
        postcard::from_bytes(&self.0).expect("this build of gol has written the name")
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Name(bytes.into()))
    }
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Registry { things: FxHashMap::default(), names: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Registry<T> {
    pub fn find(&self, name: Option<&Name>) -> Option<T> {
        self.things.get(name?).copied()
    }

    pub fn name_of(&self, thing: T) -> Option<Name> {
        self.names.get(&thing).cloned()
    }

    /// Does nothing for a thing that has no name.
    pub fn insert(&mut self, name: Option<Name>, thing: T) {
        if let Some(name) = name {
            self.things.insert(name.clone(), thing);
            self.names.insert(thing, name);
        }
    }
}
