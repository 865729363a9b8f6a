//! One package that grows an entry at a time, as at a prompt.
//!
//! An entry is checked whole as soon as it arrives, so every name in it is bound for good to what it
//! meant then. A later declaration of the name only hides the earlier one from later entries. Each change
//! to the package's names is logged, so that an entry with an error can be taken back.

use std::mem;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decl::Delayed;
use super::expr::{Operand, Usage};
use super::{Checker, Member, Mode, ObjectId, ObjectKind, Program};
use crate::diagnostics::Diagnostic;
use crate::load;
use crate::syntax::ast::{self, Expr, ExprKind, Ident, StmtKind};
use crate::syntax::{NodeId, Symbol};
use crate::types::{Method, NamedId, PackageId, TypeId, bind};

/// An entry that has been checked, and whose names are in force.
pub struct Entry {
    /// Its `main` and the last package's initialisers are the entry's own.
    pub program: Program,
    /// The package-level variables that it declares.
    pub variables: Vec<ObjectId>,
    /// Each function or method that it redefines with an earlier signature: the first with that
    /// signature, and the new one.
    pub redefined: Vec<(ObjectId, ObjectId)>,
    /// The names of the methods that it declares.
    pub methods: Vec<Symbol>,
    /// Says which earlier code goes on using something that the entry hides.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Session {
    pub(super) has_begun: bool,
    /// The scope of all entries' imports.
    file: usize,
    /// Lower ids belong to earlier entries. Zero outside a session.
    first_object: usize,
    changes: Vec<Change>,
    /// The file's scope before the last entry.
    earlier_imports: FxHashMap<Symbol, ObjectId>,
    earlier_dot_imports: usize,
    /// The top-level expressions whose values are to be shown, if the entry shows any.
    shown: Option<FxHashSet<NodeId>>,
    /// For each function and method, the first declaration with each of its signatures.
    signatures: FxHashMap<Binding, Vec<ObjectId>>,
    /// The committed declarations of methods, by name.
    method_changes: FxHashMap<Symbol, Vec<Change>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Binding {
    Name(Symbol),
    Method(NamedId, Symbol),
}

#[derive(Clone, Copy)]
struct Change {
    binding: Binding,
    before: Option<ObjectId>,
    after: Option<ObjectId>,
}

impl Session {
    pub(super) fn is_from_earlier_entry(&self, object: ObjectId) -> bool {
        object.index() < self.first_object
    }

    /// Whether the code being checked is an entry.
    pub(super) fn is_active(&self) -> bool {
        self.first_object != 0
    }

    /// What the name of an object of this entry meant before.
    pub(super) fn hidden_by(&self, object: ObjectId) -> Option<ObjectId> {
        self.changes.iter().find(|change| change.after == Some(object))?.before
    }

    pub(super) fn log(&mut self, binding: Binding, before: Option<ObjectId>, after: ObjectId) {
        if self.is_active() {
            self.changes.push(Change { binding, before, after: Some(after) });
        }
    }
}

impl Checker {
    /// Makes the package that entries add to.
    pub fn begin_session(&mut self) {
        self.session.has_begun = true;
        let package =
            self.add_package(Symbol::intern("main"), "main".to_owned(), load::Origin::Program);
        self.session.file = self.add_file(package, true);
    }

    pub fn session_package(&self) -> PackageId {
        self.files[self.session.file].package
    }

    /// Checks the last of `packages` as an entry, after those of the others that are new. If it
    /// `shows_values`, it prints what its top-level expressions yield. An entry with an error changes
    /// no name.
    pub fn check_entry(
        &mut self,
        mut packages: Vec<load::Package>,
        shows_values: bool,
    ) -> Result<Entry, Vec<Diagnostic>> {
        let first = self.objects.len();
        let files = packages.pop().map_or_else(Vec::new, |root| root.files);
        let mut program = self.check_imported(packages)?;
        self.start_entry(shows_values);
        let (package, mut objects) = (self.session_package(), Vec::new());
        for file in files {
            file.imports.iter().for_each(|import| self.make_way_for(import));
            program.script =
                self.in_file(self.session.file, |this| this.collect_file(file, &mut objects));
        }
        self.check_collected(&objects, program.script);
        self.plan_initialization(&objects, program.script);
        if let Err(errors) = self.take_errors() {
            self.undo_entry();
            self.forget_packages(&program.packages);
            return Err(errors);
        }

        program.script.inspect(|&script| self.show_values(script));
        program.packages.push(package);
        program.main = self.package(package).scope.get(&Symbol::intern("main")).copied();
        program.main.take_if(|main| !objects.contains(main));
        self.join_script_to_main(&mut program);
        let variables = self.program_objects(first, |kind| matches!(kind, ObjectKind::Global(_)));
        let (redefined, methods, notes) = Default::default();
        Ok(Entry { program, variables, redefined, methods, notes })
    }

    /// Makes the last entry's declarations final, and notes in it what they mean for earlier code.
    pub fn commit_entry(&mut self, entry: &mut Entry) {
        for change @ Change { binding, before, after } in self.session.changes.clone() {
            let Some(after) = after else { continue };
            let original = self.find_original(binding, after);
            entry.redefined.extend(original.map(|original| (original, after)));
            if let Binding::Method(_, name) = binding {
                entry.methods.push(name);
                self.session.method_changes.entry(name).or_default().push(change);
            }
            if let Some(before) = before {
                let follows = original.is_some() && self.has_same_signature(before, after);
                if follows {
                    self.object_mut(after).is_used |= self.object(before).is_used;
                } else {
                    entry.notes.extend(self.note_on_hiding(binding, before));
                }
            }
        }
    }

    /// The method of `ty` with this name and signature: in its method set, unless the value `is_addressable`.
    /// Code is compiled after it is checked, and by then a later entry may have taken the method away. So
    /// if there is none now, this finds the last that there was.
    pub fn method_as_checked(
        &mut self,
        ty: TypeId,
        wanted: Method,
        is_addressable: bool,
    ) -> Option<Member> {
        let find = |this: &mut Checker| {
            let member = this.lookup_field_or_method(ty, wanted.name)?;
            let is_usable = member.is_in_method_set()
                || is_addressable && member.needs_address() && !member.is_generic;
            (is_usable && member.ty == wanted.ty).then_some(member)
        };
        find(self).or_else(|| {
            let changes = self.session.method_changes.get(&wanted.name.symbol)?.clone();
            let found = changes.iter().rev().find_map(|change| {
                self.rebind(change.binding, change.before);
                find(self)
            });
            changes.iter().for_each(|change| _ = self.rebind(change.binding, change.after));
            found
        })
    }

    /// The variables that the last entry has hidden, and that no code can use any more.
    pub fn dead_variables(&self) -> impl Iterator<Item = ObjectId> {
        let hidden = self.session.changes.iter().filter_map(|change| change.before);
        hidden.filter(|&it| self.object(it).is_variable() && self.is_private_to_script(it))
    }

    /// Whether the last entry declares nothing but variables, and imports no package that is new.
    pub fn is_only_statements(&self, entry: &Entry) -> bool {
        let mut declared = self.session.changes.iter().filter_map(|change| change.after);
        entry.program.packages.len() == 1 && declared.all(|it| self.object(it).is_variable())
    }

    /// Takes back all the names of the last entry, which has not been committed.
    pub fn discard_entry(&mut self, entry: &Entry) {
        self.undo_entry();
        self.forget_packages(&entry.program.packages[..entry.program.packages.len() - 1]);
    }

    /// Takes back the variables that the last entry's final statement declares, for it has not finished.
    pub fn undo_final_declaration(&mut self, entry: &Entry) {
        let Some(start) = self.start_of_final_step(&entry.program) else { return };
        for change in mem::take(&mut self.session.changes).into_iter().rev() {
            let declared = change.after.map(|object| self.object(object));
            if declared.is_some_and(|object| object.is_variable() && object.span.start >= start) {
                self.rebind(change.binding, change.before);
            }
        }
    }

    /// Where the statement or `var` declaration is that an entry runs last, if it has no `main`.
    fn start_of_final_step(&self, program: &Program) -> Option<u32> {
        let function = program.script.filter(|_| program.main.is_none())?;
        let body = self.object(function).as_func()?.decl.body.as_ref()?;
        if let Some(last) = body.stmts.last() {
            return Some(last.span.start);
        }
        Some(self.script(function)?.initializers.last()?.spec.span.start)
    }

    fn start_entry(&mut self, shows_values: bool) {
        let (file, package) = (&self.files[self.session.file], self.session_package());
        self.session.earlier_imports = file.imports.clone();
        self.session.earlier_dot_imports = file.dot_imports.len();
        self.session.first_object = self.objects.len();
        self.session.shown = shows_values.then(FxHashSet::default);
        self.session.changes.clear();
        self.current_package = package;
        self.package_mut(package).inits.clear();
    }

    fn undo_entry(&mut self) {
        for change in mem::take(&mut self.session.changes).into_iter().rev() {
            self.rebind(change.binding, change.before);
        }
        let file = &mut self.files[self.session.file];
        file.imports = mem::take(&mut self.session.earlier_imports);
        file.dot_imports.truncate(self.session.earlier_dot_imports);
        file.missing_imports.clear();
    }

    fn check_imported(
        &mut self,
        mut packages: Vec<load::Package>,
    ) -> Result<Program, Vec<Diagnostic>> {
        packages.retain(|package| self.package_at(&package.path).is_none());
        let first = self.packages.len() as u32;
        self.session.first_object = 0;
        let program = self.check_program(packages).inspect_err(|_| {
            self.forget_packages(&Vec::from_iter(
                (first..self.packages.len() as u32).map(PackageId),
            ))
        })?;
        Ok(Program { script: None, main: None, ..program })
    }

    /// Has the next import of each read it again, since it was never initialised.
    fn forget_packages(&mut self, packages: &[PackageId]) {
        for &package in packages {
            if !self.package(package).origin.is_lazily_initialised() {
                self.package_mut(package).path.clear();
            }
        }
    }

    /// An import replaces whatever had its name.
    fn make_way_for(&mut self, import: &ast::Import) {
        let own_name = || match self.package_at(&import.path) {
            Some(package) => self.package(package).name,
            None => load::library::package_name(&import.path).into(),
        };
        let name = import.name.map_or_else(own_name, |ident| ident.name);
        self.files[self.session.file].imports.remove(&name);
        let binding = Binding::Name(name);
        let before = self.rebind(binding, None);
        self.session.changes.push(Change { binding, before, after: None });
    }

    /// Returns what it stood for.
    fn rebind(&mut self, binding: Binding, object: Option<ObjectId>) -> Option<ObjectId> {
        let (names, name) = match binding {
            Binding::Name(name) => (&mut self.package_mut(self.session_package()).scope, name),
            Binding::Method(named, name) => {
                self.cache.forget_method_sets();
                (&mut self.named_decl_mut(named).methods, name)
            }
        };
        match object {
            Some(object) => names.insert(name, object),
            None => names.remove(&name),
        }
    }

    /// Gives a type of an earlier entry a method, in the place of any that an earlier entry gave it.
    pub(super) fn attach_late_method(&mut self, named: NamedId, method: ObjectId) {
        let (name, decl) = (self.object(method).name, self.named_decl(named));
        let is_earlier = |object| self.session.is_from_earlier_entry(object);
        let is_own = self.object(decl.object).package == self.object(method).package;
        if is_own
            && is_earlier(decl.object)
            && decl.methods.get(&name).is_none_or(|&it| is_earlier(it))
        {
            let binding = Binding::Method(named, name);
            let before = self.rebind(binding, Some(method));
            self.session.log(binding, before, method);
            self.delayed.push(Delayed::MemberNames(named));
        } else if self.session.is_active() && !decl.methods.contains_key(&name) {
            self.session.log(Binding::Method(named, name), None, method);
        }
    }

    /// The first declaration that had this function's name and signature, if it is not the first itself.
    fn find_original(&mut self, binding: Binding, function: ObjectId) -> Option<ObjectId> {
        self.object(function).as_func()?;
        let mut earlier = self.session.signatures.remove(&binding).unwrap_or_default();
        let original =
            earlier.iter().copied().find(|&first| self.has_same_signature(first, function));
        earlier.extend(original.is_none().then_some(function));
        self.session.signatures.insert(binding, earlier);
        original
    }

    /// Whether they differ in nothing but the names of their parameters, of either kind.
    fn has_same_signature(&mut self, a: ObjectId, b: ObjectId) -> bool {
        let parts = |function: ObjectId| {
            let object = self.object(function);
            let func = object.as_func()?;
            let constraints = func.type_params.iter().map(|&it| self.param_decl(it).constraint);
            let types: Vec<TypeId> = constraints.chain(func.receiver).chain([object.ty]).collect();
            Some((func.type_params.clone(), types))
        };
        let (Some((a_params, a)), Some((b_params, b))) = (parts(a), parts(b)) else { return false };
        a_params.len() == b_params.len() && {
            let bindings = bind(&a_params, &b_params);
            a.into_iter().map(|ty| self.types.substitute(ty, &bindings)).eq(b)
        }
    }

    fn note_on_hiding(&self, binding: Binding, hidden: ObjectId) -> Option<String> {
        let object = self.object(hidden);
        let (name, old) = (object.name, self.type_string(object.ty));
        Some(match (binding, &object.kind) {
            (Binding::Method(named, _), _) => {
                let owner = self.object(self.named_decl(named).object).name;
                format!("{owner}.{name} has a new signature: earlier callers keep the old method")
            }
            (_, ObjectKind::Func(_)) if name != "main" => {
                format!("{name} is no longer a {old}: earlier callers keep the old function")
            }
            (_, ObjectKind::TypeName(_)) if object.is_used => {
                format!(
                    "{name} is a new type: earlier values, functions and methods keep the old one"
                )
            }
            _ => return None,
        })
    }

    /// Says whether a statement's expression is one whose value the entry shows.
    pub(super) fn shows(&mut self, operand: &Operand) -> bool {
        if self.session.shown.is_none()
            || !self.context.is_at_script_level()
            || operand.mode == Mode::NoValue
            || self.is_printing(operand.expr)
        {
            return false;
        }
        self.session.shown.get_or_insert_default().insert(operand.expr.id);
        if self.unpack(operand).is_none()
            && let Some(mut value) = self.as_value(operand.clone(), None)
        {
            self.assign(&mut value, TypeId::ANY, Usage::In("entry"));
        }
        true
    }

    /// Whether it calls one of `fmt`'s printing functions, whose count of bytes nobody wants to see.
    fn is_printing(&self, expr: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &expr.kind else { return false };
        self.info.object(callee.id).map(|function| self.object(function)).is_some_and(|function| {
            function.package.is_some_and(|package| self.package(package).path == "fmt")
                && ["Print", "Fprint"].iter().any(|stem| function.name.as_str().starts_with(stem))
        })
    }

    /// Makes each shown expression the argument of a call that prints it.
    fn show_values(&mut self, script: ObjectId) {
        let Some(shown) = self.session.shown.take().filter(|shown| !shown.is_empty()) else {
            return;
        };
        let show = self.show_function();
        let (name, ty) = (self.object(show).name, self.object(show).ty);
        let ObjectKind::Func(func) = &mut self.objects[script.index()].kind else { return };
        let decl = Arc::get_mut(&mut func.decl).expect("nothing has compiled the entry yet");
        for stmt in decl.body.iter_mut().flat_map(|body| &mut body.stmts) {
            let StmtKind::Expr(expr) = &mut stmt.kind else { continue };
            if !shown.contains(&expr.id) {
                continue;
            }
            let (span, [callee, call]) = (expr.span, [(); 2].map(|()| self.node_ids.fresh()));
            let node = self.info.node_mut(callee);
            (node.mode, node.ty, node.object) = (Mode::Value, ty, Some(show));
            let node = self.info.node_mut(call);
            (node.mode, node.ty) = (Mode::NoValue, TypeId::UNIT);
            let callee = || Expr::from(Ident { id: callee, span, name });
            let args = vec![mem::replace(expr, callee())];
            let kind = ExprKind::Call { callee: Box::new(callee()), args, spread: None };
            *expr = Expr { id: call, span, kind };
        }
    }

    /// The library's function that prints an entry's values.
    pub fn show_function(&mut self) -> ObjectId {
        self.library_object("internal/prompt", "Show").expect("the library declares it")
    }

    /// Answers a question in the scope of the next entry, and leaves no trace in it.
    pub(super) fn at_prompt<T>(
        &mut self,
        ask: impl FnOnce(&mut Checker) -> T,
    ) -> Result<T, Vec<Diagnostic>> {
        self.start_entry(false);
        let shared = mem::take(&mut self.shared_globals);
        let answer = self.in_file(self.session.file, ask);
        self.shared_globals = shared;
        self.run_delayed_checks();
        self.undo_entry();
        self.take_errors().map(|()| answer)
    }
}
