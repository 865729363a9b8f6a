//! What to say about a package that no module provides.

use super::{Opened, Resolver, has_source, nested_module};
use crate::load::modules::{manifest, script};
use crate::load::paths;

/// How the user can add a module.
#[derive(Default)]
pub enum Advice {
    #[default]
    AddComment,
    GoGet,
    Other(String),
}

impl Resolver {
    /// Says why the likeliest module does not provide `path`.
    pub(super) fn advice_for(&self, path: &str) -> String {
        let vendor = self.vendor.as_ref().filter(|vendor| vendor.is_in_force);
        let Some((module, below)) = self.candidates(path).next() else {
            return match vendor {
                Some(vendor) if has_source(&vendor.dir.join(path)) => {
                    "vendor/modules.txt does not list it: run `go mod vendor`".to_owned()
                }
                Some(_) => {
                    "it is not in vendor/: `require` its module, and run `go mod vendor`".to_owned()
                }
                None => self.general_advice(path),
            };
        };
        let Some(Ok(Opened { dir: top, .. })) = &module.opened else {
            return self.general_advice(path);
        };

        let dir = paths::clean(&top.join(below));
        let shown = |dir| paths::shortened(dir).display().to_string();
        match nested_module(top, &dir) {
            Some(other) => format!("{} has a go.mod, and so is another module", shown(other)),
            None if dir.is_dir() => format!("there are no Go files in {}", shown(&dir)),
            None => format!("there is no directory {}", shown(&dir)),
        }
    }

    fn general_advice(&self, path: &str) -> String {
        match &self.advice {
            Advice::Other(text) => text.clone(),
            Advice::GoGet if manifest::has_host(path) => {
                format!("no module in go.mod provides it: run `go get {path}`")
            }
            Advice::GoGet => "no module in go.mod provides it".to_owned(),
            Advice::AddComment if manifest::has_host(path) => script::advice(path, &self.cache),
            Advice::AddComment => {
                "packages of your own are found through a go.mod, and this source has none"
                    .to_owned()
            }
        }
    }
}
