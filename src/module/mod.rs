//! What the compiler knows of one program: its functions, types and variables, each entered on demand.
//!
//! These are tables only. [Lowering](crate::lower) adds to them, the [driver](crate::driver) owns them,
//! and the [JIT](crate::jit) answers the runtime's questions from them. They know none of the three.

mod data;
mod descriptor;
mod functions;
mod globals;
mod names;
mod options;
mod portable;
mod reflect;
mod repr;
mod session;
#[allow(unsafe_code, reason = "it builds the data that generated code points at")]
mod statics;
mod stored;

use std::any::Any;
use std::sync::Arc;

pub use data::{Data, LiteralPart};
pub use functions::{FunctionInfo, Functions, Instance, Key, Start};
pub use globals::{Global, Globals};
use gol_runtime::bind::Native;
pub use options::Options;
pub use portable::{Name, Place};
pub use reflect::Adapter;
pub use repr::{Part, Repr};
use rustc_hash::FxHashMap;
pub use session::Session;
pub use statics::Statics;
pub use stored::{StoredLayout, StoredSymbol};

use crate::check::Checker;
use crate::types::{PackageId, TypeId};

/// The natives of the host's package by name. One that has a closure gets its address before its arguments.
pub type HostNatives = FxHashMap<String, (&'static Native, Option<HostClosure>)>;
pub type HostClosure = Arc<dyn Any + Send + Sync>;

pub struct Module {
    pub checker: Checker,
    pub options: Options,
    pub functions: Functions,
    pub globals: Globals,
    pub statics: Statics,
    pub host_natives: HostNatives,
    /// Present if entries can be added.
    pub session: Option<Session>,
    pub names: portable::Names,
    /// Present if there is a cache.
    stores: Option<stored::Stores>,
    descriptors: descriptor::Descriptors,
    reprs: FxHashMap<TypeId, Arc<Repr>>,
}

impl Module {
    pub fn new(mut checker: Checker, options: Options) -> Module {
        checker.settle_boxing(options.boxed);
        Module {
            checker,
            options,
            functions: Functions::default(),
            globals: Globals::default(),
            statics: Statics::default(),
            host_natives: HostNatives::default(),
            session: None,
            names: Default::default(),
            stores: None,
            descriptors: Default::default(),
            reprs: FxHashMap::default(),
        }
    }

    /// What tracebacks and type names call a package. As in Go, a command under test has its import path.
    fn package_path(&self, package: PackageId) -> &str {
        let package = self.checker.package(package);
        let is_main =
            package.name.as_str() == "main" && crate::load::tests::is_made_up(&package.path);
        if is_main { "main" } else { &package.path }
    }
}
