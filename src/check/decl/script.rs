//! Scripts: files without a package clause, which may have statements at the top level.
//!
//! Down to its first statement a script is a Go file, so one that has no statement is checked and run
//! exactly as if it had the clause. Otherwise one function, `script`, does everything in this order:
//!
//! ```text
//! var a = b + 1                     func script() {
//! var b = 1                             b = 1; a = b + 1    // by dependency, as in Go
//! func init() { m[a] = b }              defer f()
//! defer f()                             m = map[int]int{}
//! m := map[int]int{}                    init()              // once all that it uses is declared
//! var c = len(m)                        c = len(m)          // below a statement, `var` is one too
//! func main() {}                        main()              // also after `return`, and before f
//!                                   }
//! ```
//!
//! The variables belong to the package, but those that only this function uses can stay in registers.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::check::scope::References;
use crate::check::{Checker, Initializer, ObjectId, ObjectKind, Program};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Block, Decl, FuncDecl, Ident, Item, Signature, Stmt, StmtKind};
use crate::types::TypeId;

/// What the function of a script does besides its statements.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// The variables above the first statement that start as zero.
    pub zeroed: Vec<ObjectId>,
    /// Those of the other variables above the first statement, in the order in which they run.
    pub initializers: Vec<Arc<Initializer>>,
    /// Each `init` function, and how many statements run before it.
    pub inits: Vec<(ObjectId, usize)>,
    /// It is called when the statements end, before the calls that they have deferred.
    pub main: Option<ObjectId>,
}

impl Checker {
    /// What else the function does, if it is the one that holds a script's statements.
    pub fn script(&self, function: ObjectId) -> Option<&Script> {
        self.scripts.get(&function)
    }

    /// Declares a script's names, appends their objects to `objects`, and returns its function.
    pub(super) fn collect_script(
        &mut self,
        span: Span,
        items: Vec<Item>,
        objects: &mut Vec<ObjectId>,
    ) -> ObjectId {
        let mut stmts = Vec::new();
        for item in items {
            match item {
                Item::Stmt(stmt) => stmts.push(stmt),
                Item::Decl(Decl::Var(specs)) if !stmts.is_empty() && !specs.is_empty() => {
                    stmts.push(Stmt {
                        id: self.node_ids.fresh(),
                        span: specs[0].span,
                        kind: StmtKind::Decl(Decl::Var(specs)),
                    });
                }
                _ => self.collect(&item, objects),
            }
        }

        // At a prompt, `var x = f()` is as much a statement as `x := f()`.
        let declares_main = objects.iter().any(|&object| self.object(object).name == "main");
        let is_go = stmts.is_empty() && (declares_main || !self.session.is_active());
        self.files[self.context.file].initializes_in_script = !is_go;

        let decl = FuncDecl {
            span,
            receiver: None,
            name: Ident { id: self.node_ids.fresh(), span, name: Symbol::intern("script") },
            type_params: Vec::new(),
            signature: Signature {
                span,
                params: Vec::new(),
                is_variadic: false,
                results: Vec::new(),
            },
            body: Some(Block { span, stmts }),
            directives: Default::default(),
        };

        let function = self.define_func(Arc::new(decl));
        self.scripts.insert(function, Script::default());
        function
    }

    /// Moves the initialisation of a checked script's package into its function, if it belongs there.
    pub(super) fn plan_script(&mut self, function: ObjectId, objects: &[ObjectId]) {
        let statements = mem::take(&mut self.script_statements);
        let file = &self.files[self.declarations[&function].file];
        if !file.initializes_in_script {
            return;
        }

        let package = self.package_mut(file.package);
        let initializers = mem::take(&mut package.initializers);
        let inits = mem::take(&mut package.inits);

        let mut zeroed = objects.to_vec();
        zeroed.retain(|&object| matches!(self.object(object).kind, ObjectKind::Global(None)));

        let mut dependencies = InitDependencies { statements, ..InitDependencies::default() };
        let inits = inits.into_iter().map(|init| (init, dependencies.add(self, init))).collect();
        self.scripts.insert(function, Script { zeroed, initializers, inits, main: None });
    }

    /// Checks a script before its test is declared, so that it means what it does alone. Its function is never
    /// called. So its variables are initialised as a package's, and an `init` that awaits a statement is dropped.
    pub(super) fn check_tested_script(&mut self, function: ObjectId, objects: &[ObjectId]) {
        self.files[self.declarations[&function].file].initializes_in_script = false;
        self.check_collected(objects, Some(function));

        let statements = mem::take(&mut self.script_statements);
        let mut dependencies = InitDependencies { statements, ..InitDependencies::default() };
        let mut inits = mem::take(&mut self.package_mut(self.current_package).inits);
        inits.retain(|&init| dependencies.add(self, init) == 0);
        self.package_mut(self.current_package).inits = inits;
    }

    /// Has the program's script call its `main`. One with nothing else to do is left out.
    pub(crate) fn join_script_to_main(&mut self, program: &mut Program) {
        let (Some(function), Some(main)) = (program.script, program.main) else { return };
        if self.files[self.declarations[&function].file].initializes_in_script {
            self.scripts.entry(function).or_default().main = Some(main);
        } else {
            program.script = None;
        }
    }

    /// Notes that code which does not know the type may call the methods of a value of `ty`.
    pub(crate) fn note_dynamic_use(&mut self, ty: TypeId) {
        if self.file().is_script && ty.as_basic().is_none() {
            self.context.references.dynamic_types.push(ty);
        }
    }
}

/// All that the `init` functions so far may use. They run in order, so each waits for what the ones
/// before it do, and nothing is visited twice.
#[derive(Default)]
struct InitDependencies {
    /// Where each top-level statement starts, and what it refers to.
    statements: Vec<(Span, References)>,
    objects: FxHashSet<ObjectId>,
    types: FxHashSet<TypeId>,
    /// How many statements it takes to declare the variables among `objects`.
    needed: usize,
}

impl InitDependencies {
    /// Adds what `init` uses, and returns how many statements must run before it.
    fn add(&mut self, checker: &mut Checker, init: ObjectId) -> usize {
        let package = checker.object(init).package;
        let is_own = |checker: &Checker, object| {
            checker.object(object).package == package
                && !checker.session.is_from_earlier_entry(object)
        };

        let mut pending = References { objects: vec![init], ..References::default() };
        loop {
            if let Some(object) = pending.objects.pop() {
                if is_own(checker, object) && self.objects.insert(object) {
                    pending.append(self.references_of(checker, object));
                }
            } else if let Some(ty) = pending.dynamic_types.pop() {
                if !self.types.insert(ty) {
                    continue;
                }
                // The library calls the methods of a value's parts too, as `fmt` does.
                checker.types.kind(ty).for_each_part(|part| pending.dynamic_types.push(part));
                if let Some(named) = checker.named_id(ty)
                    && is_own(checker, checker.named_decl(named).object)
                {
                    let decl = checker.named_decl(named);
                    pending.objects.extend(decl.methods.values());
                    pending.dynamic_types.push(decl.underlying);
                }
            } else {
                return self.needed;
            }
        }
    }

    /// What a function's body or a variable's value refers to.
    fn references_of(&mut self, checker: &Checker, object: ObjectId) -> References {
        if let Some(declaration) = checker.declarations.get(&checker.first_target(object)) {
            return declaration.references.clone();
        }

        // A statement declares it.
        let start = checker.object(object).span.start;
        let count = self.statements.partition_point(|(span, _)| span.start <= start);
        self.needed = self.needed.max(count);
        let statement = self.statements[..count].last_mut();
        statement.map(|(_, references)| mem::take(references)).unwrap_or_default()
    }
}
