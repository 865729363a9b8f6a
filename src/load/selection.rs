//! Chooses a package's portable files, where it has them beside ones that gol cannot run.
//!
//! Many packages heed no tag such as `purego`. They have assembly for amd64, and Go for "every other
//! architecture", or they use cgo and have Go for builds without it.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::Environment;
use super::constraints::{self, Architecture, Constraint};
use super::files::source_paths;
use crate::source::SourceMap;
use crate::syntax::ast::{File, Item};
use crate::syntax::{Symbol, outline};

/// The architecture for which the files in `dir` are chosen.
pub fn architecture(dir: &Path, environment: &Environment) -> Architecture {
    let paths = source_paths(dir, |name| name.ends_with(".s")).unwrap_or_default();
    if !paths.is_empty() && can_do_without_assembly(dir, environment) {
        Architecture::Plain
    } else {
        Architecture::Amd64
    }
}

/// Whether a file that declares assembly would give way, and only to files that name no architecture. One
/// that does, as in `golang.org/x/sys`, may have that architecture's system calls or structures.
fn can_do_without_assembly(dir: &Path, environment: &Environment) -> bool {
    let is_source = |name: &str| constraints::is_go(name) && !constraints::is_test(name);
    let paths = source_paths(dir, is_source).unwrap_or_default();
    let is_named_for_plain = |path: &PathBuf| {
        constraints::suits_on(path, Architecture::Plain)
            && !constraints::suits_on(path, Architecture::Unnamed)
    };
    // This spares reading the largest such packages.
    if paths.iter().any(is_named_for_plain) {
        return false;
    }

    let tags = environment.tags();
    let (mut sheds_assembly, mut gains_files) = (false, false);
    for path in paths.iter().filter(|path| constraints::suits_on(path, Architecture::Amd64)) {
        let source = environment.read(path).unwrap_or_default();
        let is_built_on = |architecture| {
            constraints::suits_on(path, architecture)
                && Constraint::on(architecture, &source, &tags).is_ok_and(|found| found.holds)
        };
        match (is_built_on(Architecture::Amd64), is_built_on(Architecture::Plain)) {
            (true, false) => {
                sheds_assembly |= outline::lacks_a_body(&String::from_utf8_lossy(&source))
            }
            (false, true) if is_built_on(Architecture::Unnamed) => gains_files = true,
            (false, true) => return false,
            _ => {}
        }
    }
    sheds_assembly && gains_files
}

/// Leaves out the files that import "C", if those for builds without cgo export all that they do. Otherwise
/// they stay, to be refused: such a package is at best a stub that fails when it is used.
pub fn shed_cgo(files: &mut Vec<File>, sources: &SourceMap, environment: &Environment) {
    let uses_cgo = |file: &File| file.imports.iter().any(|import| import.path == "C");
    if !files.iter().any(uses_cgo) {
        return;
    }
    let with_cgo = [environment.tags(), vec!["cgo"]].concat();
    let stands_in = |file: &File| {
        Constraint::of(sources.text(file.span).as_bytes(), &with_cgo)
            .is_ok_and(|found| !found.holds)
    };
    let stand_ins = Vec::from_iter(files.iter().filter(|file| stands_in(file)));
    let provided = FxHashSet::from_iter(stand_ins.iter().copied().flat_map(exports));
    let needed = FxHashSet::from_iter(files.iter().filter(|file| uses_cgo(file)).flat_map(exports));
    if !stand_ins.is_empty() && needed.is_subset(&provided) {
        files.retain(|file| !uses_cgo(file));
    }
}

fn exports(file: &File) -> impl Iterator<Item = Symbol> {
    let names = file.items.iter().flat_map(|item| match item {
        Item::Decl(decl) => decl.names(),
        Item::Func(func) if func.receiver.is_none() => vec![func.name.name],
        _ => Vec::new(),
    });
    names.filter(|name| name.is_exported())
}
