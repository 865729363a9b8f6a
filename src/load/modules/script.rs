//! The modules of source that has no `go.mod`, which names them itself:
//!
//! ```text
//! //gol:require gopkg.in/yaml.v3 v3.0.1
//! ```

use std::collections::BTreeMap;

use semver::Version;

use super::cache::Cache;
use super::manifest::{ModuleVersion, Requirement};
use super::prefixes;
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::File;
use crate::syntax::directives::Kind;

/// In the REPL, they add up over the entries.
#[derive(Clone, Default)]
pub struct Requirements {
    pub(super) wanted: Vec<Requirement>,
    /// The versions from which packages have been loaded, by module. These cannot change any more.
    pub(super) in_use: BTreeMap<String, Version>,
}

impl Requirements {
    /// It takes the place of an earlier one for the same module.
    pub fn add(&mut self, module: ModuleVersion, span: Span) {
        self.wanted.retain(|earlier| earlier.module.path != module.path);
        self.wanted.push(Requirement { module, span });
    }

    pub fn modules(&self) -> impl Iterator<Item = &ModuleVersion> {
        self.wanted.iter().map(|requirement| &requirement.module)
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Adds those in the comments of `files`, and says whether there were any.
    pub fn add_comments(&mut self, files: &[File], errors: &mut Vec<Diagnostic>) -> bool {
        let directives = files.iter().flat_map(|file| &file.directives);
        let mut has_added = false;
        for directive in directives.filter(|directive| directive.kind == Kind::Require) {
            let words = directive.arguments.split_whitespace();
            let words: Vec<&str> = words.take_while(|word| !word.starts_with("//")).collect();
            let module = match words[..] {
                _ if !directive.starts_line => {
                    Err("//gol:require needs a line of its own".to_owned())
                }
                [path, version] => ModuleVersion::parse_published(path, version),
                _ => Err("//gol:require takes the path of a module and its version".to_owned()),
            };

            match module {
                Ok(module) => self.add(module, directive.span),
                Err(title) => errors.push(Diagnostic::new(directive.span, title)),
            }
            has_added = true;
        }
        has_added
    }
}

/// How a script can get the package at `path`.
pub fn advice(path: &str, cache: &Cache) -> String {
    let cached = |module: &str| cache.newest(module, path[module.len()..].trim_start_matches('/'));
    if let Some(module) = prefixes(path).find_map(cached) {
        return format!("add the line `//gol:require {module}`");
    }

    let module = likely_module(path);
    format!(
        "add the line `//gol:require {module} VERSION`; `go list -m {module}@latest` gives the newest version"
    )
}

/// Only a proxy knows where a module's path ends, but most follow the custom of their host.
fn likely_module(path: &str) -> String {
    let is_major_version =
        |text: &str| text.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let elements: Vec<&str> = path.split('/').collect();

    let length = match elements[..] {
        ["github.com" | "gitlab.com" | "bitbucket.org" | "codeberg.org" | "golang.org", ..] => 3,
        ["gopkg.in", owner, ..] if !owner.contains(".v") => 3,
        _ => 2,
    };
    let has_major =
        elements.get(length).is_some_and(|next| *next != "v1" && is_major_version(next));
    elements[..elements.len().min(length + usize::from(has_major))].join("/")
}

#[cfg(test)]
mod tests {
    use super::likely_module;

    #[test]
    fn a_modules_path_is_guessed_from_its_host() {
        for (package, module) in [
            ("github.com/a/b/c", "github.com/a/b"),
            ("github.com/a/b/v2/c", "github.com/a/b/v2"),
            ("github.com/a", "github.com/a"),
            ("golang.org/x/sync/errgroup", "golang.org/x/sync"),
            ("gopkg.in/yaml.v3", "gopkg.in/yaml.v3"),
            ("gopkg.in/a/b.v1/c", "gopkg.in/a/b.v1"),
            ("x.org/api/v1", "x.org/api"),
        ] {
            assert_eq!(likely_module(package), module);
        }
    }
}
