//! Scopes: where the checker is, and which names are visible there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::object::Progress;
use super::session::Binding;
use super::{Checker, Local, Object, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::load::Origin;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::Ident;
use crate::types::{MemberName, PackageId, TypeId};

/// A source file's own scope, which holds its imports.
pub(crate) struct File {
    pub package: PackageId,
    pub is_script: bool,
    pub imports: FxHashMap<Symbol, ObjectId>,
    /// The nameless objects of `import . "path"`.
    pub dot_imports: Vec<ObjectId>,
    /// The standard packages that have been reported as not imported.
    pub missing_imports: FxHashSet<Symbol>,
    /// The initialisers of its variables are part of a script's function.
    pub initializes_in_script: bool,
}

/// The surroundings of the code being checked, within one package-level declaration.
#[derive(Default)]
pub(crate) struct Context {
    /// An index into the checker's files.
    pub file: usize,
    pub references: References,
    /// In the declaration of a script's variable: the first of the variables that are not yet in scope.
    pub undeclared: Option<ObjectId>,
    pub iota: Option<usize>,
    /// Those of the enclosing generic function or method.
    pub type_params: Vec<TypeId>,
    /// That of the enclosing method.
    pub receiver: Option<ObjectId>,
    /// The names that have been reported as undefined.
    pub undefined: FxHashSet<Symbol>,
    /// The enclosing function bodies, the innermost last.
    pub bodies: Vec<Body>,
    /// The enclosing statements that may not run in the order of their source, the innermost last.
    pub unordered: Vec<Unordered>,
    /// Where the latest label is.
    pub last_label: u32,
    /// Set by a call or a receive, either of which keeps `len` of an array from being constant.
    pub has_effects: bool,
    /// The depth of the block that is a script's top level.
    pub script_block: Option<usize>,
    /// Each visible local name, with the depth of the block that declares it.
    visible: FxHashMap<Symbol, (ObjectId, usize)>,
    /// What each declaration in the open blocks replaced in `visible`.
    shadowed: Vec<(Symbol, Option<(ObjectId, usize)>)>,
    /// For each open block, the length of `shadowed` at its start.
    blocks: Vec<usize>,
}

/// What a declaration, or a statement at the top level of a script, may use when it runs.
#[derive(Clone, Default)]
pub(crate) struct References {
    /// The package-level variables, functions and methods that it names.
    pub objects: Vec<ObjectId>,
    /// In a script: the types that it converts to interfaces, or passes as type arguments.
    pub dynamic_types: Vec<TypeId>,
}

impl References {
    pub fn append(&mut self, other: References) {
        self.objects.extend(other.objects);
        self.dynamic_types.extend(other.dynamic_types);
    }
}

/// A statement in which an assignment may run after what is written later, as in a loop or in `f = func`.
pub(crate) struct Unordered {
    /// That does not concern the variables that are declared from here on.
    pub own_from: u32,
    pub end: u32,
}

/// The body of a function, or of a range over a function.
#[derive(Default)]
pub(crate) struct Body {
    /// Those of the function that a `return` leaves.
    pub results: Vec<ObjectId>,
    pub has_named_results: bool,
    /// The variables that must be used.
    pub locals: Vec<ObjectId>,
    pub captures: FxHashSet<ObjectId>,
}

impl Context {
    pub fn open_block(&mut self) -> usize {
        self.blocks.push(self.shadowed.len());
        self.blocks.len()
    }

    fn close_block(&mut self) {
        let start = self.blocks.pop().unwrap_or_default();
        for (name, outer) in self.shadowed.drain(start..).rev() {
            match outer {
                Some(outer) => self.visible.insert(name, outer),
                None => self.visible.remove(&name),
            };
        }
    }

    pub fn is_at_script_level(&self) -> bool {
        self.script_block == Some(self.blocks.len())
    }

    pub fn local_names(&self) -> impl Iterator<Item = Symbol> {
        self.visible.keys().copied()
    }
}

impl Checker {
    /// Runs `check` at the package level of `file`.
    pub(super) fn in_file<T>(&mut self, file: usize, check: impl FnOnce(&mut Checker) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, Context { file, ..Context::default() });
        let result = check(self);
        self.context = outer;
        result
    }

    pub(super) fn in_block<T>(&mut self, check: impl FnOnce(&mut Checker) -> T) -> T {
        self.context.open_block();
        let result = check(self);
        self.context.close_block();
        result
    }

    pub(super) fn add_file(&mut self, package: PackageId, is_script: bool) -> usize {
        self.files.push(File {
            package,
            is_script,
            imports: FxHashMap::default(),
            dot_imports: Vec::new(),
            missing_imports: FxHashSet::default(),
            initializes_in_script: false,
        });
        self.files.len() - 1
    }

    pub(super) fn file(&self) -> &File {
        &self.files[self.context.file]
    }

    /// Where the code being checked comes from.
    pub(super) fn origin(&self) -> Origin {
        self.package(self.file().package).origin
    }

    /// Whether that code is known to be free of errors, so that checks which only find errors are skipped.
    pub(super) fn is_trusted(&self) -> bool {
        self.is_lazily_checked(self.file().package)
    }

    pub(super) fn member_name(&self, symbol: Symbol) -> MemberName {
        MemberName::new(symbol, self.file().package)
    }

    pub(super) fn add_object(&mut self, object: Object) -> ObjectId {
        self.objects.push(object);
        ObjectId(self.objects.len() as u32 - 1)
    }

    /// Makes the object that `ident` declares. No scope has it yet.
    pub(super) fn define(&mut self, ident: Ident, ty: TypeId, kind: ObjectKind) -> ObjectId {
        let id = self.add_object(Object {
            name: ident.name,
            span: ident.span,
            package: Some(self.file().package),
            ty,
            kind,
            is_used: false,
            progress: Progress::Done,
        });
        let node = self.info.node_mut(ident.id);
        node.object = Some(id);
        node.defines = true;
        node.ty = ty;
        self.note_definition(ident, id);
        id
    }

    /// Makes a variable of the innermost function body.
    pub(super) fn define_local(&mut self, ident: Ident, ty: TypeId) -> ObjectId {
        let local = Local { depth: self.context.bodies.len() as u32, ..Local::default() };
        self.define(ident, ty, ObjectKind::Local(local))
    }

    /// Puts an object in the innermost block, or in the package block if none is open.
    pub(super) fn declare(&mut self, id: ObjectId) {
        let name = self.object(id).name;
        if name.is_blank() {
            return;
        }
        if let Some(earlier) = self.lookup_in_block(name) {
            self.object_mut(id).is_used = true;
            self.report_redeclaration(id, earlier);
        } else if self.is_in_package_block() {
            let hidden = self.package_mut(self.file().package).scope.insert(name, id);
            if self.file().is_script {
                self.session.log(Binding::Name(name), hidden, id);
            }
        } else {
            let outer = self.context.visible.insert(name, (id, self.context.blocks.len()));
            self.context.shadowed.push((name, outer));
        }
    }

    pub(super) fn report_redeclaration(&mut self, id: ObjectId, earlier: ObjectId) {
        self.report_redeclared(
            self.object(id).name,
            self.object(id).span,
            self.object(earlier).span,
        );
    }

    pub(super) fn report_redeclared(&mut self, name: Symbol, span: Span, earlier: Span) {
        let error = Diagnostic::new(span, format!("{name} redeclared in this block"));
        self.report(error.with_secondary(earlier, format!("other declaration of {name}")));
    }

    fn is_in_package_block(&self) -> bool {
        self.context.blocks.is_empty() || self.context.is_at_script_level()
    }

    pub(super) fn lookup_in_block(&self, name: Symbol) -> Option<ObjectId> {
        if self.is_in_package_block() {
            let found = self.package(self.file().package).scope.get(&name).copied();
            return found.filter(|&object| !self.session.is_from_earlier_entry(object));
        }
        self.context
            .visible
            .get(&name)
            .filter(|entry| entry.1 == self.context.blocks.len())
            .map(|entry| entry.0)
    }

    pub(super) fn lookup(&mut self, name: Symbol) -> Option<ObjectId> {
        let local = self.context.visible.get(&name).map(|entry| entry.0);
        local
            .or_else(|| self.written_import(name))
            .or_else(|| self.lookup_in_package(name))
            .or_else(|| self.file().imports.get(&name).copied())
            .or_else(|| self.follow_library_import(name))
            .or_else(|| self.lookup_dot_imported(name).map(|found| found.0))
            .or_else(|| self.universe.get(&name).copied())
    }

    /// A package that a Go file imports. It is an error for the package block to have the name too, and
    /// the file's uses are then more likely meant for the import.
    fn written_import(&self, name: Symbol) -> Option<ObjectId> {
        let file = self.file();
        file.imports.get(&name).copied().filter(|_| !file.is_script)
    }

    fn lookup_in_package(&mut self, name: Symbol) -> Option<ObjectId> {
        let member = self.package_member(self.file().package, name)?;
        if self.context.undeclared.is_some_and(|first| first == self.first_target(member)) {
            return self.session.hidden_by(member);
        }
        Some(member)
    }

    /// Whether the code being checked is part of a script's function, and of no function within it.
    pub(super) fn is_in_script_function(&self) -> bool {
        match self.context.bodies.len() {
            0 => self.file().initializes_in_script,
            1 => self.context.script_block.is_some(),
            _ => false,
        }
    }

    /// Notes that the current function refers to a local, which may be an enclosing function's.
    pub(super) fn capture(&mut self, id: ObjectId, at: Span) {
        let ObjectKind::Local(local) = &mut self.objects[id.index()].kind else { return };
        // Each closure between the use and the declaration has to pass the variable on.
        for body in self.context.bodies.iter_mut().skip(local.depth as usize).rev() {
            local.captured_at = Some(local.captured_at.unwrap_or(u32::MAX).min(at.start));
            if !body.captures.insert(id) {
                break;
            }
        }
    }
}
