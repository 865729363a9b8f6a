//! The modules that a `go.work` lists.

use std::fs;

use super::manifest::{Manifest, Role};
use crate::diagnostics::Diagnostic;
use crate::load::files::Reader;
use crate::load::paths;
use crate::syntax::ast::GoVersion;

/// Reads the manifests of the modules that a workspace uses.
pub fn used_modules(workspace: &Manifest, reader: &mut Reader) -> Vec<Manifest> {
    let mut modules: Vec<Manifest> = Vec::new();
    for (dir, span) in &workspace.uses {
        let file = fs::canonicalize(dir).unwrap_or_default().join("go.mod");
        if !dir.join("go.mod").is_file() {
            let title = format!("there is no go.mod in {}", paths::shortened(dir).display());
            reader.errors.push(Diagnostic::new(*span, title));
            continue;
        }
        let Some(module) = Manifest::read(&file, Role::MainModule, reader) else { continue };

        if modules.iter().any(|other| other.path == module.path) {
            let title = format!("module {} is in the workspace twice", module.path);
            reader.errors.push(Diagnostic::new(*span, title));
        }
        // Before 1.21, a `go` line was only advice.
        if module.version() > workspace.version().max(GoVersion(20)) {
            let title = format!(
                "module {} needs Go {}, and go.work says {}",
                module.path,
                module.version(),
                workspace.version()
            );
            reader.errors.push(Diagnostic::new(*span, title).with_hint("run `go work use`"));
        }
        modules.push(module);
    }
    modules
}
