//! `//go:linkname local path.name`, by which two declarations in different packages are one.
//!
//! A function without a body, or a variable without a value, stands for the first of these:
//!
//! 1. a declaration that has given itself that name by a directive of its own;
//! 2. the member of that name, in a package that is compiled from Go source;
//! 3. the function of [`PROVIDED`] that does what Go's does, for a name of Go's runtime.
//!
//! A function that is written in assembly stands for the third, under its own name.
//!
//! The unexported names of a built-in package are never found, since they are not Go's.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::load::library::is_built_in;
use crate::source::Span;
use crate::syntax::directives::Kind;
use crate::syntax::{Symbol, ast};
use crate::types::{PackageId, TypeId};

/// Its function for `sync.runtime_Semacquire` is called `sync_runtime_Semacquire`.
const PROVIDED: &str = "internal/linked";

#[derive(Default)]
pub(super) struct Links {
    /// The directives that have not been followed yet.
    pub pending: Vec<Link>,
    /// The definitions that have named themselves.
    offered: FxHashMap<String, ObjectId>,
    definitions: FxHashMap<ObjectId, ObjectId>,
}

pub(super) struct Link {
    pub package: PackageId,
    pub local: Symbol,
    pub target: String,
    pub span: Span,
    pub is_assembly: bool,
}

impl Checker {
    /// What a function without a body, or a variable, stands for.
    pub fn linked_definition(&self, declaration: ObjectId) -> Option<ObjectId> {
        self.links.definitions.get(&declaration).copied()
    }

    /// Whether a function without a body stands for nothing. It is accepted while no code can reach it.
    pub fn lacks_definition(&self, function: ObjectId) -> bool {
        let origin = self.object(function).package.map(|package| self.package(package).origin);
        origin.is_some_and(|origin| !origin.is_embedded() && !origin.has_stand_ins())
            && self.linked_definition(function).is_none()
    }

    /// The package's declarations that stand for others, each with that other, in source order.
    pub(super) fn links_of(&self, package: PackageId) -> Vec<(ObjectId, ObjectId)> {
        let links = self.links.definitions.iter().map(|(&local, &definition)| (local, definition));
        let mut links: Vec<_> =
            links.filter(|&(local, _)| self.object(local).package == Some(package)).collect();
        links.sort_unstable_by_key(|&(local, _)| self.object(local).span);
        links
    }

    /// Whether the code is that of [`PROVIDED`], which may use the unexported names of the package that it speaks for.
    pub(super) fn is_providing_links(&self) -> bool {
        self.origin().is_embedded() && self.package(self.file().package).path == PROVIDED
    }

    pub(super) fn collect_links(&mut self, file: &ast::File) {
        let package = self.file().package;
        let is_link = |kind| kind == Kind::LinkName;
        for directive in file.directives.iter().filter(|directive| is_link(directive.kind)) {
            let span = directive.span;
            let words: Vec<&str> = directive.arguments.split_whitespace().collect();
            let target = match words[..] {
                [local] => format!("{}.{local}", self.package(package).path),
                [_, target] => target.to_owned(),
                _ => {
                    self.error(span, "usage: //go:linkname localname [linkname]");
                    continue;
                }
            };

            if !file.imports.iter().any(|import| import.path == "unsafe") {
                self.error(span, "//go:linkname only allowed in Go files that import \"unsafe\"");
            }
            self.note_cast(span, "//go:linkname");
            let local = words[0].into();
            let names_it = |link: &Link| link.package == package && link.local == local;
            if self.links.pending.iter().any(names_it) {
                self.error(span, format!("duplicate //go:linkname for {local}"));
                continue;
            }
            self.links.pending.push(Link { package, local, target, span, is_assembly: false });
        }
        if file.relies_on_assembly {
            self.collect_assembly(file);
        }
    }

    fn collect_assembly(&mut self, file: &ast::File) {
        let package = self.file().package;
        for item in &file.items {
            let ast::Item::Func(func) = item else { continue };
            let ast::Ident { name: local, span, .. } = func.name;
            let names_it = |link: &Link| link.package == package && link.local == local;
            if func.body.is_none()
                && func.receiver.is_none()
                && !self.links.pending.iter().any(names_it)
            {
                let target = format!("{}.{local}", self.package(package).path);
                self.links.pending.push(Link { package, local, target, span, is_assembly: true });
            }
        }
    }

    /// Whether a directive may yet find the function a body.
    pub(super) fn awaits_link(&self, function: ObjectId) -> bool {
        let names_it = |link: &Link| self.local_of(link) == Some(function);
        self.links.pending.iter().any(names_it)
    }

    /// Follows the directives, once all the packages that `root` leads to have been checked.
    pub(super) fn resolve_links(&mut self, root: PackageId) {
        let mut wanting = Vec::new();
        for link in std::mem::take(&mut self.links.pending) {
            match self.local_of(&link) {
                Some(local) if self.is_definition(local) => {
                    self.links.offered.insert(link.target, local);
                }
                Some(local) => wanting.push((local, link)),
                None if self.package(link.package).origin.has_stand_ins() => {}
                None => {
                    let title = "//go:linkname must refer to declared function or variable";
                    self.error(link.span, title);
                }
            }
        }

        wanting.retain(|(local, link)| !self.follow_link(*local, link));
        if wanting.is_empty() {
            return;
        }
        // What those with synopses can reach is known only once they have been checked.
        for package in (0..self.packages.len() as u32).map(PackageId) {
            let can_name = |(_, link): &(ObjectId, Link)| {
                link.package == package || self.import_chain(package, link.package).is_some()
            };
            if wanting.iter().any(can_name) {
                self.complete_package(package);
            }
        }
        let reachable = self.reachable_objects();
        for (_, link) in wanting.iter().filter(|(local, _)| reachable.contains(local)) {
            let path = &self.package(link.package).path;
            let title = if link.is_assembly {
                format!("package {path} has {} in assembly, which gol cannot run", link.local)
            } else {
                format!("package {path} needs {}, which gol does not have", link.target)
            };
            let chain = self.import_chain(root, link.package);
            self.report(Diagnostic::new(link.span, title).or_hint(chain));
        }
    }

    fn local_of(&self, link: &Link) -> Option<ObjectId> {
        let local = *self.package(link.package).scope.get(&link.local)?;
        matches!(self.object(local).kind, ObjectKind::Func(_) | ObjectKind::Global(_))
            .then_some(local)
    }

    fn is_definition(&self, object: ObjectId) -> bool {
        match &self.object(object).kind {
            ObjectKind::Func(func) => func.decl.body.is_some(),
            kind => matches!(kind, ObjectKind::Global(Some(_))),
        }
    }

    /// Says whether there is a definition of the right shape.
    fn follow_link(&mut self, local: ObjectId, link: &Link) -> bool {
        let offered = self.links.offered.get(&link.target).copied();
        let found = offered.or_else(|| self.member_by_link_name(&link.target));
        // A variable that only names itself is a definition, whose value is zero.
        if found == Some(local) && self.object(local).is_variable() {
            return true;
        }
        let found = found.filter(|&found| found != local);

        let provided = || link.target.replace(['/', '.'], "_");
        let Some(definition) = found.or_else(|| self.library_object(PROVIDED, &provided())) else {
            return false;
        };
        self.resolve(definition);
        if !self.is_interchangeable(local, definition) {
            return false;
        }

        if self.object(definition).is_variable() {
            self.shared_globals.extend([local, definition]);
            self.changed_globals.insert(definition);
        }
        self.links.definitions.insert(local, definition);
        true
    }

    /// What `path.name`, `path.T.name` or `path.(*T).name` is the name of.
    fn member_by_link_name(&mut self, link_name: &str) -> Option<ObjectId> {
        let last_element = link_name.rfind('/').unwrap_or(0);
        let (path, member) =
            link_name.split_at(last_element + link_name[last_element..].find('.')?);
        let path = path.replace("%2e", ".");
        // A built-in package is there whether or not anything imports it.
        let package =
            if is_built_in(&path) { self.library_package(&path) } else { self.package_at(&path) }?;

        let (owner, name) = member[1..].rsplit_once('.').unwrap_or(("", &member[1..]));
        let name = Symbol::intern(name);
        if self.package(package).origin.is_embedded() && !name.is_exported() {
            return None;
        }
        if owner.is_empty() {
            return self.package_member(package, name);
        }
        let owner = self.package_member(package, owner.trim_matches(['(', '*', ')']).into())?;
        self.declared_method(self.declared_type(owner)?, name)
    }

    /// The types may differ, since a package cannot name another's unexported ones, but not their sizes.
    fn is_interchangeable(&mut self, local: ObjectId, definition: ObjectId) -> bool {
        let [local, definition] = [local, definition].map(|object| {
            let types = self.types_at_link(object)?;
            Some(types.map(|list| list.into_iter().map(|ty| self.size_of(ty)).collect::<Vec<_>>()))
        });
        local.is_some() && local == definition
    }

    /// A function's parameters after any receiver and its results, or in third place a variable's type.
    fn types_at_link(&mut self, object: ObjectId) -> Option<[Vec<TypeId>; 3]> {
        let ty = self.object(object).ty;
        if self.object(object).is_variable() {
            return Some([Vec::new(), Vec::new(), vec![ty]]);
        }
        let receiver =
            self.object(object).as_func().filter(|func| func.type_params.is_empty())?.receiver;
        let signature = self.signature(ty)?;
        let params = receiver.into_iter().chain(signature.params.iter().copied());
        Some([params.collect(), signature.results.clone(), Vec::new()])
    }

    /// The functions and variables that may be used, but for those that only the library leads to. Any
    /// method may, by way of an interface.
    pub(super) fn reachable_objects(&self) -> FxHashSet<ObjectId> {
        let is_root = |&id: &ObjectId| match &self.object(id).kind {
            ObjectKind::Func(func) => func.receiver.is_some() || self.is_entry_point(id),
            kind => matches!(kind, ObjectKind::Global(Some(_))),
        };

        let mut pending: Vec<ObjectId> =
            self.declarations.keys().copied().filter(is_root).collect();
        let mut reached = FxHashSet::default();
        while let Some(object) = pending.pop() {
            if reached.insert(object) {
                pending.extend(self.linked_definition(object));
                let declaration = self.declarations.get(&object);
                pending.extend(declaration.iter().flat_map(|found| &found.references.objects));
            }
        }
        reached
    }

    /// A shortest way from one package to another, as in "main imports a imports b".
    pub(super) fn import_chain(&self, from: PackageId, to: PackageId) -> Option<String> {
        let mut importers = FxHashMap::default();
        let mut pending = VecDeque::from([from]);
        while let Some(package) = pending.pop_front() {
            for &import in &self.package(package).imports {
                if import != from && !importers.contains_key(&import) {
                    importers.insert(import, package);
                    pending.push_back(import);
                }
            }
        }

        let chain = std::iter::successors(Some(to), |package| importers.get(package).copied());
        let mut paths: Vec<&str> = chain.map(|package| &*self.package(package).path).collect();
        paths.reverse();
        (paths.len() > 1).then(|| paths.join(" imports "))
    }
}
