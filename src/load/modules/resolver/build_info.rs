//! The modules as `runtime/debug` lists them.

use super::{Module, Resolver};
use crate::load::Origin;
use crate::load::modules::manifest::Target;

impl Resolver {
    /// The lines of a `debug.BuildInfo` for each module that packages have been read from, but `main`.
    pub fn build_info(&self, main: Option<&str>) -> impl Iterator<Item = String> {
        let is_wanted = move |&(path, module): &(&String, &Module)| {
            matches!(module.opened, Some(Ok(_))) && Some(path.as_str()) != main
        };
        self.modules
            .iter()
            .filter(is_wanted)
            .map(|(path, module)| self.dependency_lines(path, module))
    }

    fn dependency_lines(&self, path: &str, module: &Module) -> String {
        let version =
            module.version.as_ref().map_or("(devel)".into(), |version| format!("v{version}"));
        match &module.source {
            Target::Module(used)
                if used.path == path && Some(&used.version) == module.version.as_ref() =>
            {
                format!("dep\t{path}\t{version}\t{}\n", self.cache.checksum(used))
            }
            Target::Module(used) => {
                let sum = self.cache.checksum(used);
                format!("dep\t{path}\t{version}\n=>\t{}\tv{}\t{sum}\n", used.path, used.version)
            }
            Target::Directory(_) if module.origin == Origin::Program => {
                format!("dep\t{path}\t{version}\t\n")
            }
            Target::Directory(dir) => {
                format!("dep\t{path}\t{version}\n=>\t{}\t(devel)\t\n", dir.display())
            }
        }
    }
}
