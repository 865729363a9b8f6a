//! The options that choose which files and modules make up a program.

use std::ffi::OsString;

use clap::Args;
use gol::load::{Context, ModuleVersion};
use gol::source::Span;

#[derive(Args, Default)]
pub struct Build {
    /// Set the build tags of a list such as debug,sqlite
    #[arg(long, value_name = "LIST")]
    tags: Option<String>,
    /// Use a published module, as a //gol:require line does
    #[arg(long, value_name = "PATH@VERSION", value_parser = module_version)]
    require: Vec<ModuleVersion>,
    /// Report data races, and set the build tag race
    #[arg(long)]
    pub race: bool,
}

impl Build {
    pub fn context(&self) -> Context {
        let mut context = Context::current();
        if let Some(tags) = &self.tags {
            context.environment.set_tags(tags);
        }
        if self.race {
            context.environment.set_race();
        }
        for module in &self.require {
            context.requirements.add(module.clone(), Span::default());
        }
        context
    }
}

/// `go` writes `-race` and `-tags`, with one dash. Those are understood as a command's first options,
/// where they cannot be words of the program's own.
pub fn respell(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_command =
        |word: &OsString| ["run", "check", "dump", "repl", "lsp"].iter().any(|name| word == name);
    let first = if words.get(1).is_some_and(is_command) { 2 } else { 1 };
    let mut options = words.iter_mut().skip(first);
    while let Some(word) = options.next()
        && let Some(text) = word.to_str().map(str::to_owned)
        && (text == "-race" || text.split('=').next() == Some("-tags"))
    {
        *word = format!("-{text}").into();
        if text == "-tags" {
            options.next();
        }
    }
    words
}

fn module_version(text: &str) -> Result<ModuleVersion, String> {
    let (path, version) = text.split_once('@').ok_or("write it like example.com/name@v1.2.3")?;
    ModuleVersion::parse_published(path, version)
}
