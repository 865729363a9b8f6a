//! The names that could stand in a place.
//!
//! The place is marked by a name that is not defined. So the checker comes here only on its way to an
//! error, and other checks pay nothing.

use super::Meaning;
use crate::check::{Checker, ObjectId};
use crate::load::library::package_name;
use crate::load::missing::{go_package_named, go_packages, go_packages_named};
use crate::syntax::Symbol;
use crate::syntax::ast::{Element, Ident};
use crate::types::{PackageId, TypeId};

/// Stands in the source where candidates are wanted.
pub const PLACEHOLDER: &str = "_at_the_cursor";

const KEYWORDS: &str = "break case chan const continue default defer else fallthrough for func go goto \
    if import interface map package range return select struct switch type var";

#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: &'static str,
    pub meaning: Meaning,
    /// It is a field that a struct literal has not given yet.
    pub is_key: bool,
}

impl Checker {
    /// Those for the [`PLACEHOLDER`] in what has been checked. Of two with one name, the first counts.
    pub fn take_candidates(&mut self) -> Vec<Candidate> {
        std::mem::take(&mut self.cursor.candidates)
    }

    fn offer(&mut self, name: &'static str, meaning: Meaning) {
        self.cursor.candidates.push(Candidate { name, meaning, is_key: false });
    }

    /// In the order in which a name is looked up.
    pub(crate) fn offer_scope(&mut self, place: Ident) {
        if place.name != PLACEHOLDER {
            return;
        }

        let file = self.file();
        let is_script = file.is_script;
        let dotted: Vec<ObjectId> = file.dot_imports.clone();
        let outer = self.package(file.package).scope.keys().chain(file.imports.keys());
        let outer = outer.chain(self.universe.keys()).copied();
        for name in Vec::from_iter(self.context.local_names().chain(outer)) {
            if let Some(object) = self.lookup(name) {
                self.offer(name.as_str(), Meaning::Object(object));
            }
        }

        for import in dotted {
            if let Some(package) = self.imported_package(import) {
                self.offer_exports(package, |_| true);
            }
        }
        for name in go_packages().filter(|_| is_script).map(package_name) {
            self.offer(name, Meaning::Implied(go_package_named(name).unwrap_or(name)));
        }
        for keyword in KEYWORDS.split(' ') {
            self.offer(keyword, Meaning::Keyword);
        }
    }

    /// A package that `is_implicit` also has the functions of its namesakes.
    pub(crate) fn offer_package(&mut self, place: Ident, package: PackageId, is_implicit: bool) {
        if place.name != PLACEHOLDER {
            return;
        }
        self.offer_exports(package, |_| true);

        let name = self.package(package).name;
        for path in go_packages_named(name.as_str()).into_iter().skip(1).filter(|_| is_implicit) {
            let Some(namesake) = self.library_package(path) else { continue };
            let index = &self.library(namesake).index;
            let is_function = |span| self.sources.text(span).starts_with("func ");
            let functions = index.names.iter().filter(|(_, location)| is_function(location.span));
            let functions = Vec::from_iter(functions.map(|(&name, _)| name));
            self.offer_exports(namesake, |name| {
                functions.contains(&name) && !name.starts_with("New")
            });
        }
    }

    fn offer_exports(&mut self, id: PackageId, is_wanted: impl Fn(&str) -> bool) {
        let package = self.package_mut(id);
        let mut names = Vec::from_iter(package.scope.keys().copied());
        if let Some(library) = &mut package.library {
            library.index.complete();
            names.extend(library.index.names.keys().map(|name| Symbol::intern(name)));
        }

        for name in names {
            if name.is_exported() && is_wanted(name.as_str()) {
                self.offer(name.as_str(), Meaning::Exported(id, name));
            }
        }
    }

    /// The fields and methods of a value of `ty`, or if the operand `is_type`, only its methods.
    pub(crate) fn offer_members(&mut self, place: Ident, ty: TypeId, is_type: bool) {
        if place.name != PLACEHOLDER {
            return;
        }
        for name in self.member_symbols(ty) {
            if let Ok(member) = self.find_member(ty, self.member_name(name))
                && !(is_type && member.is_field())
            {
                self.offer(name.as_str(), Meaning::Member(ty, member));
            }
        }
    }

    /// The fields that the other `elements` of a literal of `ty` have not given, if `element` could be a key.
    pub(crate) fn offer_keys(&mut self, element: &Element, elements: &[Element], ty: TypeId) {
        let key_of =
            |element: &Element| element.key.as_deref().unwrap_or(&element.value).as_ident();
        if key_of(element).is_none_or(|place| place.name != PLACEHOLDER) {
            return;
        }

        let keyed = elements.iter().filter(|other| other.key.is_some());
        let given = Vec::from_iter(keyed.filter_map(key_of).map(|key| key.name));
        for name in self.member_symbols(ty).into_iter().filter(|name| !given.contains(name)) {
            if let Ok(member) = self.find_member(ty, self.member_name(name))
                && member.is_field()
                && !member.indirect
            {
                let meaning = Meaning::Member(ty, member);
                self.cursor.candidates.push(Candidate {
                    name: name.as_str(),
                    meaning,
                    is_key: true,
                });
            }
        }
    }
}
