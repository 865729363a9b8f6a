//! What the standard packages do before `main`.
//!
//! Every variable of theirs is initialised on its first use. In Go's tree that is too late for one whose
//! initialiser has an effect, or reads something that may change. So the start of the program uses those
//! in the order of their declarations, and then calls the package's `init` functions.
//!
//! A [self-contained](tree::is_self_contained) package does nothing at the start. Each of its `init`
//! functions runs on the first use of a variable that it names.
//!
//! A built-in package has an `init` only to register itself with a package of Go's tree, as the hashes
//! do with `crypto`. It runs only in a program that imports that package.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::cache::Kind;
use crate::check::{Builtin, Checker, Declared, Object, ObjectId, ObjectKind, Position};
use crate::load::library::{Location, is_built_in, registers_itself};
use crate::load::{Origin, tree};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, UnaryOp};
use crate::types::PackageId;

/// Functions that have no effect, and whose results depend on their arguments alone.
const PURE_FUNCTIONS: [(&str, &[&str]); 11] = [
    ("errors", &["New"]),
    ("fmt", &["Errorf"]),
    ("internal/godebug", &["New"]),
    ("internal/lazyregexp", &["New"]),
    ("io", &["NopCloser"]),
    ("math/big", &["NewInt"]),
    ("reflect", &["TypeFor", "TypeOf", "ValueOf"]),
    ("regexp", &["MustCompile"]),
    ("strings", &["NewReplacer"]),
    ("sync", &["OnceFunc", "OnceValue", "OnceValues"]),
    ("unique", &["Make"]),
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StandardStart {
    /// Each one's file and offset.
    pub steps: Vec<(u32, u32, Declared)>,
    /// Whether any step does anything.
    pub has_work: bool,
}

impl Checker {
    /// Puts before each of `packages` the standard ones that it leads to and that have work to do, but
    /// for those that a session has started already.
    pub(crate) fn with_standard_packages(&mut self, packages: &[PackageId]) -> Vec<PackageId> {
        let mut seen = FxHashSet::default();
        let mut ordered = Vec::new();
        for &package in packages {
            self.add_standard_imports(package, &mut seen, &mut ordered);
            ordered.push(package);
        }

        let all = (0..self.packages.len() as u32).map(PackageId);
        let registering: Vec<PackageId> = all.filter(|&id| self.is_due_to_register(id)).collect();
        for &package in &registering {
            self.plan_standard_package(package);
        }
        [registering, ordered].concat()
    }

    /// What the start of the program does for a lazily checked package: the variables that it uses, and
    /// then the `init` functions that it calls.
    pub fn standard_start(&self, package: PackageId) -> Vec<(Position, Declared)> {
        let steps = self.library(package).start.steps.iter();
        steps
            .map(|&(file, offset, declared)| (Position { package, file, offset }, declared))
            .collect()
    }

    /// The `init` functions that have to run before this variable is used, since the start has not
    /// called them.
    pub fn inits_that_fill(&mut self, variable: ObjectId) -> Vec<ObjectId> {
        let Object { name, package, .. } = *self.object(variable);
        let Some(package) = package.filter(|&package| self.is_self_contained(package)) else {
            return Vec::new();
        };

        let mut inits = Vec::new();
        for location in self.library(package).index.inits.clone() {
            let text = self.sources.text(location.span);
            if text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| name == word) {
                inits.extend(self.load_init(package, location));
            }
        }
        inits
    }

    fn load_init(&mut self, package: PackageId, location: Location) -> Option<ObjectId> {
        let init = self.load_declaration(package, location).pop()?;
        self.resolve(init);
        Some(init)
    }

    fn is_self_contained(&self, package: PackageId) -> bool {
        let package = self.package(package);
        package.origin == Origin::GoTree && tree::is_self_contained(&package.path)
    }

    /// Takes back the plan for a standard package, which is not going to run.
    pub(crate) fn cancel_standard_package(&mut self, package: PackageId) {
        if let Some(library) = &mut self.package_mut(package).library {
            library.is_started = false;
        }
    }

    fn add_standard_imports(
        &mut self,
        importer: PackageId,
        seen: &mut FxHashSet<PackageId>,
        ordered: &mut Vec<PackageId>,
    ) {
        for id in self.package(importer).imports.clone() {
            let Some(library) = &mut self.package_mut(id).library else { continue };
            library.is_imported = true;
            if library.is_started || self.package(id).origin != Origin::GoTree || !seen.insert(id) {
                continue;
            }

            self.open_imports(id);
            self.add_standard_imports(id, seen, ordered);
            self.plan_standard_package(id);
            ordered.push(id);
        }
    }

    fn open_imports(&mut self, id: PackageId) {
        let paths = self.library(id).outline.imports.clone().into_iter();
        let find = |path: String| self.found_at(&tree::import_target(&path), Span::default());
        let imports = paths.filter_map(find).collect();
        self.package_mut(id).imports = imports;
    }

    fn is_due_to_register(&mut self, id: PackageId) -> bool {
        let package = self.package(id);
        let is_waiting = package
            .library
            .as_ref()
            .is_some_and(|library| library.is_imported && !library.is_started);
        if !is_waiting || !registers_itself(&package.path) {
            return false;
        }

        self.read_package(id);
        let index = &self.library(id).index;
        let is_present = |path| {
            let Some(registry) = self.package_at(path) else { return false };
            self.package(registry).library.as_ref().is_none_or(|library| library.is_started)
        };

        let mut imports = index.files[index.inits[0].file].imports.iter();
        imports.all(|import| is_built_in(import.path) || is_present(import.path))
    }

    fn plan_standard_package(&mut self, id: PackageId) {
        self.library_mut(id).is_started = true;
        if self.is_self_contained(id) {
            return;
        }

        // What can wait depends on the imports too.
        let key = self.cache().is_some().then(|| self.fingerprint(id)).flatten();
        let key = key.map(|fingerprint| fingerprint.shelf.contents);
        let stored = key.zip(self.outlines()).and_then(|(key, outlines)| {
            outlines.store.get(outlines.shelf(), Kind::Start, key.as_bytes())
        });
        self.library_mut(id).start = stored.unwrap_or_else(|| {
            let start = self.find_start(id);
            if let Some((key, outlines)) = key.zip(self.outlines()) {
                outlines.store.put(outlines.shelf(), Kind::Start, key.as_bytes(), &start);
            }
            start
        });
    }

    fn find_start(&mut self, id: PackageId) -> StandardStart {
        self.read_package(id);
        let mut objects = Vec::new();
        if !self.package(id).origin.is_embedded() {
            for location in self.library(id).index.variables.clone() {
                objects.extend(self.variables_that_cannot_wait(id, location));
            }
        }
        for location in self.library(id).index.inits.clone() {
            objects.extend(self.load_init(id, location));
        }

        let has_work =
            |&object: &ObjectId| self.object(object).is_variable() || self.has_statements(object);
        let has_work = objects.iter().any(has_work);
        let step = |object| {
            let (position, declared) = self.declaration_of(object).expect("it is in a file");
            (position.file, position.offset, declared)
        };
        StandardStart { steps: objects.into_iter().map(step).collect(), has_work }
    }

    /// The first target of each such initialiser in the declaration at `location`.
    fn variables_that_cannot_wait(&mut self, id: PackageId, location: Location) -> Vec<ObjectId> {
        let mut variables = self.load_declaration(id, location);
        variables.retain(|&variable| {
            let Some(initializer) = self.initializer(variable).cloned() else { return false };
            let file = self.declarations[&variable].file;
            initializer.targets[0] == variable
                && !self.in_file(file, |this| this.can_wait(initializer.value()))
        });
        variables
    }

    /// Whether the expression has no effect, and the same value whenever it is evaluated. This goes by
    /// syntax and names, since checking it would take the types of all that it mentions.
    fn can_wait(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Ident(_) | ExprKind::Selector { .. } => match self.named_by(expr) {
                Some(object) => !self.object(object).is_variable(),
                // A method of a type or of a constant.
                None => {
                    matches!(&expr.kind, ExprKind::Selector { base, .. } if self.can_wait(base))
                }
            },
            ExprKind::Unary { op: UnaryOp::Address, operand } => {
                self.named_by(operand).is_some() || self.can_wait(operand)
            }
            ExprKind::Unary { operand, .. }
            | ExprKind::Paren(operand)
            | ExprKind::Star(operand) => self.can_wait(operand),
            ExprKind::Binary { left, right, .. } => self.can_wait(left) && self.can_wait(right),
            ExprKind::Index { base, indices, .. } => {
                self.can_wait(base) && indices.iter().all(|index| self.can_wait(index))
            }
            ExprKind::Composite { elements, .. } => elements.iter().all(|element| {
                // A key that names nothing is a field's.
                let key = element.key.as_deref();
                let key =
                    key.filter(|key| key.as_ident().is_none() || self.named_by(key).is_some());
                key.is_none_or(|key| self.can_wait(key)) && self.can_wait(&element.value)
            }),
            ExprKind::Call { callee, args, .. } => {
                self.is_pure_callee(callee) && args.iter().all(|arg| self.can_wait(arg))
            }
            ExprKind::Slice { .. } | ExprKind::TypeAssert { .. } => false,
            ExprKind::Literal(_) | ExprKind::Func(_) => true,
            _ => is_type_literal(expr),
        }
    }

    fn is_pure_callee(&mut self, callee: &Expr) -> bool {
        let callee = callee.unparen();
        if let ExprKind::Index { base, .. } | ExprKind::Star(base) = &callee.kind {
            return self.is_pure_callee(base);
        }
        let Some(object) = self.named_by(callee) else { return is_type_literal(callee) };

        let object = self.object(object);
        match (&object.kind, object.package) {
            (ObjectKind::TypeName(_), _) => true,
            (ObjectKind::Builtin(builtin), _) => !matches!(builtin, Builtin::Copy),
            (ObjectKind::Func(_), Some(package)) => PURE_FUNCTIONS.iter().any(|(path, names)| {
                self.package(package).path == *path && names.contains(&object.name.as_str())
            }),
            _ => false,
        }
    }

    /// What a name or a qualified name stands for.
    fn named_by(&mut self, expr: &Expr) -> Option<ObjectId> {
        match &expr.kind {
            ExprKind::Ident(ident) => self.lookup(ident.name),
            ExprKind::Selector { base, name } => {
                let import = self.lookup(base.as_ident()?.name)?;
                self.package_member(self.imported_package(import)?, name.name)
            }
            _ => None,
        }
    }
}

fn is_type_literal(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::ArrayType { .. }
            | ExprKind::SliceType(_)
            | ExprKind::MapType { .. }
            | ExprKind::ChanType { .. }
            | ExprKind::FuncType(_)
            | ExprKind::StructType(_)
            | ExprKind::InterfaceType(_)
    )
}
