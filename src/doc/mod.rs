//! `gol doc`: works out which package and name a topic means, and asks that package's [`Manual`].

mod comments;
mod declaration;
mod manual;

use std::path::{Path, PathBuf};

use comments::package_comment;
pub(crate) use comments::{as_comment, final_comment};
use manual::Manual;

use crate::diagnostics::Diagnostic;
use crate::load::library::{is_built_in, package_name};
use crate::load::missing::{go_packages, go_packages_named};
use crate::load::tests::{Target, WILDCARD};
use crate::load::tree::{GoTree, Text};
use crate::load::{self, Context, paths, unit};
use crate::source::{SourceMap, Span};

/// How many paths go on a line of the list.
const COLUMNS: usize = 4;

const PREDECLARED: Text = ("builtin.gol", include_str!("builtin.gol"));

/// Where some declarations are.
enum Shelf {
    Predeclared,
    Standard(&'static str),
    Directory(PathBuf),
    File(PathBuf),
}

/// The text for a package, a name, or both; for an empty topic, the list of standard packages.
pub fn document(topic: &str, context: &Context) -> Result<String, Box<Diagnostic>> {
    if topic.is_empty() {
        return Ok(package_list());
    }

    // A slip of the finger is to download nothing.
    let mut context = context.clone();
    context.environment.is_offline = true;

    let mut hint = "`gol doc` lists the standard packages".to_owned();
    for (package, name) in readings(topic) {
        for shelf in shelves(package, &context) {
            let (heading, manual) = shelf.open(&context)?;
            if let Some(text) = manual.look_up(name) {
                return Ok(format!("{heading}\n\n{text}"));
            }
            if topic.starts_with(package) {
                hint = format!("`gol doc {package}` lists what it has");
            }
        }
    }
    let title = format!("found no documentation for {topic}");
    Err(Diagnostic::new(Span::default(), title).with_hint(hint).into())
}

/// The declaration of a name such as `append`, below its comment.
pub(crate) fn predeclared(name: &str) -> Option<String> {
    Manual::of_texts(&[PREDECLARED], true).ok()?.source_of(name)
}

/// The ways to take a topic as a package and a name within it, the likeliest first.
fn readings(topic: &str) -> Vec<(&str, &str)> {
    let last_element = topic.rfind('/').map_or(0, |slash| slash + 1);
    let dots = topic
        .match_indices('.')
        .filter(|&(at, _)| (last_element.max(1)..topic.len() - 1).contains(&at));

    let mut readings = vec![("builtin", topic), (topic, "")];
    readings.extend(dots.map(|(at, _)| (&topic[..at], &topic[at + 1..])));
    if last_element == 0 && !unit::built_files(Path::new("."), &Default::default()).is_empty() {
        readings.push((".", topic));
    }
    readings
}

/// What `package` could be, the likeliest first. The user's are looked for only if it comes to that.
fn shelves<'a>(package: &'a str, context: &'a Context) -> impl Iterator<Item = Shelf> + 'a {
    // Several are called `rand`.
    let mut standard = go_packages_named(package);
    standard.extend(go_packages().filter(|&path| path == package));
    standard.sort_by_key(|path| path.len());

    let is_builtin = package == "builtin";
    let own = (!is_builtin).then_some(package).into_iter();
    (is_builtin.then_some(Shelf::Predeclared).into_iter())
        .chain(standard.into_iter().map(Shelf::Standard))
        .chain(own.flat_map(|package| own_shelves(package, context)))
}

/// `package` is a file, a directory, an import path, or the last element of one in the present module.
fn own_shelves(package: &str, context: &Context) -> Vec<Shelf> {
    let path = Path::new(package);
    if path.is_file() && (package.contains('/') || load::is_go(package)) {
        return vec![Shelf::File(path.to_owned())];
    }

    let targets = if path.is_dir() {
        vec![Target::Directory(path.to_owned())]
    } else if package.contains(WILDCARD) {
        Vec::new()
    } else {
        let imported = Target::imported(package, context, &mut SourceMap::new());
        imported.unwrap_or_else(|_| in_present_module(package, context))
    };
    let dirs = targets.iter().map(Target::directory);
    let dirs = dirs.filter(|dir| !unit::built_files(dir, &context.environment).is_empty());
    dirs.map(|dir| Shelf::Directory(dir.to_owned())).collect()
}

fn in_present_module(last_elements: &str, context: &Context) -> Vec<Target> {
    let here = paths::as_the_shell_names(Path::new("."));
    let Some(root) = here.ancestors().find(|dir| dir.join("go.mod").is_file()) else {
        return Vec::new();
    };
    let mut all = Target::matching(&format!("{}/{WILDCARD}", root.display()), &context.environment);
    all.retain(|target| target.directory().ends_with(last_elements));
    all
}

impl Shelf {
    /// The line that says where this is, and the manual.
    fn open(&self, context: &Context) -> Result<(String, Manual), Box<Diagnostic>> {
        let heading = |name: &str, path: &str| format!("package {name} // import \"{path}\"");
        Ok(match self {
            Shelf::Predeclared => (
                "package builtin // predeclared".to_owned(),
                Manual::of_texts(&[PREDECLARED], true)?,
            ),
            Shelf::Standard(path) => (
                heading(package_name(path), path),
                Manual::of_texts(&standard_files(path)?, false)?,
            ),
            Shelf::Directory(dir) => {
                let manual = Manual::of_files(&unit::built_files(dir, &context.environment))?;
                let name = manual.package.as_deref().unwrap_or("main");
                match unit::import_path(dir, &context.environment) {
                    Some(path) => (heading(name, &path), manual),
                    None => (format!("package {name} // in {}", dir.display()), manual),
                }
            }
            Shelf::File(file) => {
                (format!("// {}", file.display()), Manual::of_files(std::slice::from_ref(file))?)
            }
        })
    }
}

fn standard_files(path: &str) -> Result<Vec<Text>, Box<Diagnostic>> {
    match gol_library::package(path) {
        Some(package) => Ok(package.files.to_vec()),
        None => GoTree::default()
            .files(path)
            .map_err(|failure| failure.explain(path, Span::default()).into()),
    }
}

fn package_list() -> String {
    let mut list = String::new();
    for package in go_packages().filter_map(gol_library::package) {
        let comment = package_comment(package.files.iter().map(|&(_, text)| text)).join(" ");
        let summary = comment.split_inclusive(". ").next().unwrap_or_default();
        list += format!("{:<20}{summary}", package.path).trim_end();
        list.push('\n');
    }

    list += "\nThese are compiled from Go's source, so they need Go to be installed:\n\n";
    let others: Vec<&str> = go_packages().filter(|path| !is_built_in(path)).collect();
    for row in others.chunks(COLUMNS) {
        list += row.iter().map(|path| format!("{path:<24}")).collect::<String>().trim_end();
        list.push('\n');
    }
    list
}
