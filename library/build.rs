//! Lists the packages. One is a folder under `src` that has `.gol` files, and its natives are those
//! of the Rust files in that folder and in the folders below that are no packages. A folder called
//! `rare` has more of its parent's source.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Default)]
struct Package {
    /// Paths from `src`.
    files: Vec<String>,
    /// The Rust modules that declare natives.
    modules: Vec<String>,
    /// Those that declare twins.
    twins: Vec<String>,
}

fn main() {
    println!("cargo::rerun-if-changed=src");
    let mut packages = BTreeMap::new();
    visit(Path::new("src"), None, &mut packages);

    let mut list = String::from("&[\n");
    let mut all_twins = String::new();
    for (path, Package { files, modules, twins }) in packages {
        all_twins.extend(twins.iter().map(|module| format!("{module}::TWINS,")));
        _ = writeln!(list, "Package {{ path: {path:?}, files: &[");
        for file in files {
            let place = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/src/", {file:?})"#);
            _ = writeln!(list, "({file:?}, include_str!({place})),");
        }
        _ = writeln!(list, "], own_natives: &[");
        for module in modules {
            _ = writeln!(list, "{module}::NATIVES,");
        }
        _ = writeln!(list, "] }},");
    }
    list.push(']');

    let output = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(output.join("packages.rs"), list).unwrap();
    fs::write(output.join("twins.rs"), format!("&[{all_twins}]")).unwrap();
}

/// `around` is the nearest package that contains the folder.
fn visit(folder: &Path, around: Option<&str>, packages: &mut BTreeMap<String, Package>) {
    let mut entries: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();

    if folder.ends_with("rare") {
        let package = packages.get_mut(around.unwrap()).unwrap();
        package.files.extend(entries.iter().map(|file| from_src(file)));
        return;
    }

    let path = from_src(folder);
    let mut sources: Vec<_> = entries.iter().filter(|entry| is_a(entry, "gol")).collect();
    let owner = if sources.is_empty() { around } else { Some(&*path) };
    if !sources.is_empty() {
        // The file with the package's comment goes first.
        sources.sort_by_cached_key(|file| !has_line(file, |line| line.starts_with("// Package ")));
        let files = sources.into_iter().map(|file| from_src(file)).collect();
        packages.insert(path.clone(), Package { files, ..Package::default() });
    }

    for entry in &entries {
        if entry.is_dir() {
            visit(entry, owner, packages);
        } else if is_a(entry, "rs")
            && let Some(owner) = owner
        {
            let package = packages.get_mut(owner).unwrap();
            let file = from_src(&entry.with_extension(""));
            let module = file.trim_end_matches("/mod").replace('/', "::");
            if invokes(entry, "natives!") {
                package.modules.push(module.clone());
            }
            if invokes(entry, "twins!") {
                package.twins.push(module);
            }
        }
    }
}

/// Whether a line of the file starts with this macro.
fn invokes(file: &Path, name: &str) -> bool {
    has_line(file, |line| line.trim_start_matches("gol_runtime::").starts_with(name))
}

fn has_line(file: &Path, test: impl Fn(&str) -> bool) -> bool {
    fs::read_to_string(file).unwrap().lines().any(test)
}

fn is_a(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|actual| actual == extension)
}

fn from_src(path: &Path) -> String {
    path.strip_prefix("src").unwrap().to_str().unwrap().to_owned()
}
