//! The type checker.
//!
//! Everything at package level is resolved on demand: naming a constant, variable or function resolves
//! its declaration, while naming a defined type resolves nothing until something asks what lies under
//! it. A declaration that is needed while it is being resolved is therefore a true cycle. Checks that
//! only judge a type, and yield nothing, wait until the end of the package, when all is known.
//!
//! A program's own packages are then forced whole. The library never is: a declaration is parsed when
//! its name is first looked up, and a body is checked when [`Checker::ensure_checked`] asks for it. The
//! same goes for an imported package that has passed in an earlier run.
//!
//! Whatever has an error becomes invalid, and nothing more is said about what is invalid. So a function
//! that returns `None` has either reported an error or met one, and its caller just passes that on.
//!
//! | Module | Job |
//! |---|---|
//! | `decl` | Packages, scripts and their declarations, and the order of initialisation. Start here. |
//! | `stmt`, `expr` | Function bodies. What they find goes into [`Info`], by node. |
//! | `generic` | Type parameters, inference and instantiation. |
//! | `query` | Questions about types: members, assignability, type sets, layout, names. |
//! | `constant` | Exact arithmetic. |
//! | `synopsis` | What the cache keeps of a package that has passed. |
//! | `session` | The package that grows at the REPL's prompt. |
//! | `cursor` | Completion, and what the name under an editor's cursor means. |

mod advice;
mod casts;
mod constant;
mod cursor;
mod decl;
mod embedding;
mod expr;
mod fingerprint;
mod generic;
mod graph;
mod info;
mod layouts;
mod library;
mod limits;
mod links;
mod object;
mod positions;
mod query;
mod reading;
mod report;
mod scope;
mod session;
mod stmt;
mod synopsis;
mod universe;
mod version;
mod whole_program;

use rustc_hash::{FxHashMap, FxHashSet};

pub use constant::Constant;
pub use cursor::{Candidate, Description, Meaning, NameKind, PLACEHOLDER};
pub use decl::Script;
pub use fingerprint::Fingerprint;
pub use info::{Closure, Info, Member, MemberKind, Mode, Selection};
pub use limits::{MAX_INLINE_VARIABLE, MAX_TYPE_SIZE};
pub use object::{
    Builtin, Func, FuncVariables, Initializer, Local, Object, ObjectId, ObjectKind, Package,
    Program,
};
pub use positions::{Declared, Position};
pub use session::{Entry, Showing};

use crate::diagnostics::{self, Diagnostic};
use crate::load;
use crate::load::synopsis::Standing;
use crate::source::{SourceMap, Span};
use crate::syntax::{Lease, NodeIds, Symbol};
use crate::types::{PackageId, Types};

#[derive(Default)]
pub struct Checker {
    pub sources: SourceMap,
    pub node_ids: NodeIds,
    pub types: Types,
    pub info: Info,
    /// The standard packages that the program may import, if a host has not allowed them all.
    pub allowed_packages: Option<Vec<String>>,
    /// Where the standard packages are that are not built in.
    pub go_tree: load::tree::GoTree,
    /// Whether a host has not allowed what can corrupt its memory.
    pub forbids_unsafe: bool,
    /// The program's defaults for `GODEBUG`, written as that is.
    pub godebug_defaults: String,
    /// See [`load::Package::build_info`].
    pub build_info: String,
    /// The program's own names, if they are to be freed with it.
    pub names: Lease,

    universe: FxHashMap<Symbol, ObjectId>,
    objects: Vec<Object>,
    packages: Vec<Package>,
    /// The first of each path.
    packages_by_path: FxHashMap<String, PackageId>,
    files: Vec<scope::File>,
    /// Present if there is a cache.
    store: Option<crate::cache::Store>,
    positions: positions::Positions,
    fingerprints: fingerprint::Fingerprints,
    /// The package-level variables that more than a script's top level can reach.
    shared_globals: FxHashSet<ObjectId>,
    /// Those that are assigned, or whose address is taken.
    changed_globals: FxHashSet<ObjectId>,
    first_values: FxHashMap<ObjectId, Option<ObjectId>>,
    kept_variables: FxHashMap<ObjectId, ObjectId>,
    may_cast: bool,
    /// Whether a package of Go's tree, or a stand-in for one, is part of the program.
    has_opened_tree: bool,
    layouts: layouts::Layouts,
    links: links::Links,
    versions: version::Versions,
    spellings: query::Spellings,
    named: Vec<decl::NamedDecl>,
    params: Vec<generic::ParamDecl>,
    declarations: FxHashMap<ObjectId, decl::Declaration>,
    /// By the functions that hold their statements.
    scripts: FxHashMap<ObjectId, Script>,
    cache: query::Cache,
    session: session::Session,
    cursor: cursor::Cursor,

    /// The last package that was checked whole.
    current_package: PackageId,
    /// Where in the source the checker is.
    context: scope::Context,
    /// The declarations being resolved, each needed by the one before it.
    resolving: Vec<ObjectId>,
    /// How many expressions, statements and declarations are being checked, one within the other.
    depth: usize,
    limits_used: limits::LimitsUsed,
    /// How many defined types the package has declared within functions.
    local_types: u32,
    /// The top-level statements of the script being checked, and what each refers to.
    script_statements: Vec<(Span, scope::References)>,
    delayed: Vec<decl::Delayed>,
    flows: Vec<generic::Flow>,
    diagnostics: Vec<Diagnostic>,
}

impl Checker {
    pub fn new(sources: SourceMap, node_ids: NodeIds) -> Checker {
        let mut checker = Checker { sources, node_ids, ..Checker::default() };
        checker.declare_universe();
        checker
    }

    /// Checks a program's own packages, which come in dependency order. `main` is not required.
    pub fn check_program(
        &mut self,
        packages: Vec<load::Package>,
    ) -> Result<Program, Vec<Diagnostic>> {
        let mut program = Program { packages: Vec::new(), script: None, main: None };
        let mut drafts = Vec::new();
        for package in packages {
            self.godebug_defaults.push_str(&package.godebug);
            self.build_info.push_str(&package.build_info);
            for file in &package.files {
                self.versions.add(file.span, file.version);
            }
            let (id, script) = match package.standing {
                Standing::Unrecorded => self.check_package(package),
                Standing::Due(filing) => {
                    let (id, draft) = self.check_and_draft(package, filing);
                    drafts.extend(draft);
                    (id, None)
                }
                Standing::Known(synopsis) => {
                    (self.add_by_synopsis(package.path, package.origin, synopsis), None)
                }
            };
            let main = self.package(id).scope.get(&Symbol::intern("main")).copied();
            program.main = main.filter(|&main| self.object(main).as_func().is_some());
            program.script = program.script.or(script);
            program.packages.push(id);
        }
        self.resolve_links(self.current_package);
        self.join_script_to_main(&mut program);
        let packages = self.with_standard_packages(&program.packages);
        program.packages = self.order_packages(packages);
        self.take_errors()?;
        for draft in drafts {
            self.keep_synopsis(draft);
        }
        if let Some(script) = program.script {
            self.show_values(script);
        }
        Ok(program)
    }

    /// Checks a library function's body or a library variable's initialiser, unless that has been done.
    pub fn ensure_checked(&mut self, object: ObjectId) -> Result<(), Vec<Diagnostic>> {
        self.complete(object);
        self.take_errors()
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.index()]
    }

    /// Whether what has been checked so far imports the package.
    pub fn has_package(&self, path: &str) -> bool {
        self.packages_by_path.contains_key(path)
    }

    pub fn package(&self, id: PackageId) -> &Package {
        &self.packages[id.0 as usize]
    }

    /// Where the code at `span` comes from.
    pub fn origin_at(&self, span: Span) -> load::Origin {
        let position = self.position_of(span.start);
        position.map_or(load::Origin::Program, |position| self.package(position.package).origin)
    }

    fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.index()]
    }

    fn package_mut(&mut self, id: PackageId) -> &mut Package {
        &mut self.packages[id.0 as usize]
    }

    fn take_errors(&mut self) -> Result<(), Vec<Diagnostic>> {
        self.limits_used = Default::default();
        let mut errors = std::mem::take(&mut self.diagnostics);
        errors.sort_by_key(|error| error.span.start);
        errors.dedup_by(|a, b| a.span == b.span && a.title == b.title);
        if errors.is_empty() { Ok(()) } else { Err(diagnostics::capped(errors)) }
    }
}
