//! The order in which a program's packages are initialised.
//!
//! Go takes, at each step, the first package by path whose imports have all been taken. Its standard
//! packages take their turns too, so `app/a`, which imports `os`, comes after `app/b`, which imports
//! nothing: `os` has to wait for `time`, and `time` for everything before it in the alphabet.
//!
//! gol's built-in packages have other imports, and no turns. So the order is found without taking steps. A
//! package's *turn* is a list of paths in falling order: the last in the alphabet among all that it
//! waits for, then the last among those that wait for that one, and so on down to its own. Sorting by
//! turns gives Go's order. Each line of `go_order.txt` is the turn of a standard package in Go 1.26.
//!
//! A package that has nothing to run, and imports none that has, takes no turn and delays no other.

use rustc_hash::FxHashMap;

use crate::check::{Checker, ObjectId};
use crate::types::PackageId;

const STANDARD_TURNS: &str = include_str!("go_order.txt");

type Turn = Vec<String>;

impl Checker {
    /// Sorts packages that each follow their imports. The root stays last.
    pub(crate) fn order_packages(&self, mut packages: Vec<PackageId>) -> Vec<PackageId> {
        let root = packages.pop();

        let mut turns = FxHashMap::default();
        for &package in &packages {
            let turn = self.turn(package, &mut turns);
            turns.insert(package, turn);
        }
        packages.sort_by_key(|package| &turns[package]);

        packages.extend(root);
        packages
    }

    fn turn(&self, id: PackageId, known: &mut FxHashMap<PackageId, Turn>) -> Turn {
        let package = self.package(id);
        if package.origin.is_embedded() {
            return standard_turn(&package.path);
        }
        for import in &package.imports {
            known.entry(*import).or_insert_with(|| standard_turn(&self.package(*import).path));
        }
        let latest = package.imports.iter().map(|import| &known[import]).max();
        let mut turn = latest.cloned().unwrap_or_default();

        if self.has_work(id) || !turn.is_empty() {
            let own = sort_key(&package.path);
            turn.retain(|earlier| *earlier > own);
            turn.push(own);
        }
        turn
    }

    pub(crate) fn has_work(&self, id: PackageId) -> bool {
        let package = self.package(id);
        if let Some(library) = &package.library {
            return library.start.has_work;
        }
        package.inits.iter().any(|&init| self.has_statements(init))
            || package.initializers.iter().any(|initializer| !self.is_static(initializer.value()))
    }

    pub(super) fn has_statements(&self, function: ObjectId) -> bool {
        let body = self.object(function).as_func().and_then(|func| func.decl.body.as_ref());
        body.is_some_and(|body| !body.stmts.is_empty())
    }
}

fn standard_turn(path: &str) -> Turn {
    let is_its = |line: &&str| {
        line.strip_suffix(path).is_some_and(|rest| rest.is_empty() || rest.ends_with(' '))
    };
    let line = STANDARD_TURNS.lines().find(is_its);
    line.into_iter().flat_map(|line| line.split(' ')).map(sort_key).collect()
}

/// Go's linker compares the names of symbols, in which a dot follows the path and the dots of the
/// path's last element are escaped. So `a-b` comes before `a`, and `a` before `a/b`.
fn sort_key(path: &str) -> String {
    let (parent, last) = path.split_at(path.rfind('/').unwrap_or(0));
    format!("{parent}{}.", last.replace('.', "%2e"))
}
