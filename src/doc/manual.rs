//! What one package or script declares, and the pages about it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::comments::{as_comment, package_comment};
use super::declaration::{Collector, Declaration, Kind};
use crate::diagnostics::Diagnostic;
use crate::load::tree::Text;
use crate::load::{self, paths};
use crate::source::{SourceMap, Span};
use crate::syntax::outline;

pub struct Manual {
    /// None for a script.
    pub package: Option<String>,
    comment: String,
    declarations: Vec<Declaration>,
    /// The index of the declaration, by owner and name. Of two, the later counts, as a stand-in does.
    index: BTreeMap<(String, &'static str), usize>,
}

impl Manual {
    pub fn of_texts(texts: &[Text], shows_unexported: bool) -> Result<Manual, Box<Diagnostic>> {
        let mut sources = SourceMap::new();
        let files = Vec::from_iter(texts.iter().map(|&(name, text)| sources.add(name, text)));
        Manual::new(&sources, &files, shows_unexported)
    }

    /// A script or a command exports nothing, so all that it declares is shown.
    pub fn of_files(paths: &[PathBuf]) -> Result<Manual, Box<Diagnostic>> {
        let mut sources = SourceMap::new();
        let mut files = Vec::new();
        for path in paths {
            let file = load::add_text(paths::shown_name(path), load::read_path(path), &mut sources);
            files.push(file.map_err(|errors| with_place(&errors[0], &sources))?);
        }
        let package = outline::package_name(sources.text(files[0]));
        Manual::new(&sources, &files, package.is_none_or(|name| name == "main"))
    }

    fn new(
        sources: &SourceMap,
        files: &[Span],
        shows_unexported: bool,
    ) -> Result<Manual, Box<Diagnostic>> {
        let mut declarations = Vec::new();
        for &file in files {
            let collector = Collector { sources, file, shows_unexported, found: &mut declarations };
            collector.collect().map_err(|errors| with_place(&errors[0], sources))?;
        }

        let mut index = BTreeMap::new();
        for (at, Declaration { owner, names, .. }) in declarations.iter().enumerate() {
            index.extend(names.iter().map(|&name| ((owner.clone(), name), at)));
        }
        Ok(Manual {
            package: outline::package_name(sources.text(files[0])).map(str::to_owned),
            comment: package_comment(files.iter().map(|&file| sources.text(file))).join("\n"),
            declarations,
            index,
        })
    }

    /// The page for `NAME`, `TYPE.MEMBER`, or a member of any type. For no name, the overview.
    pub fn look_up(&self, topic: &str) -> Option<String> {
        if topic.is_empty() {
            return Some(self.overview());
        }
        let (owner, name) = topic.split_once('.').unwrap_or(("", topic));
        let mut found = self.find(name, |other| fits(owner, other));
        if found.is_empty() && owner.is_empty() {
            found = self.find(name, |_| true);
        }
        let pages = Vec::from_iter(found.into_iter().map(|declaration| self.page(declaration)));
        (!pages.is_empty()).then(|| pages.join("\n"))
    }

    /// A package-level declaration below its comment, as in a source file.
    pub fn source_of(&self, name: &str) -> Option<String> {
        let declaration = &self.declarations[*self.index.get(&(String::new(), name))?];
        Some(as_comment(&declaration.comment, "") + &declaration.text)
    }

    fn find(&self, wanted: &str, is_owner: impl Fn(&str) -> bool) -> Vec<&Declaration> {
        let matching =
            self.index.iter().filter(|((owner, name), _)| fits(wanted, name) && is_owner(owner));
        let mut found = Vec::from_iter(matching.map(|(_, &at)| at));
        found.dedup();
        found.into_iter().map(|at| &self.declarations[at]).collect()
    }

    fn overview(&self) -> String {
        let gap = if self.comment.is_empty() { "" } else { "\n\n" };
        format!("{}{gap}{}", self.comment, self.summaries(""))
    }

    /// The declaration with its comment below, and a type's methods.
    fn page(&self, declaration: &Declaration) -> String {
        let mut page = format!("{}\n", declaration.text);
        for line in &declaration.comment {
            page += format!("    {line}").trim_end();
            page.push('\n');
        }

        let methods = match declaration.kind {
            Kind::Type => self.summaries(declaration.names[0]),
            _ => String::new(),
        };
        if methods.is_empty() { page } else { format!("{page}\n{methods}") }
    }

    /// A line for each method of `owner`, or if that is empty, for each package-level name.
    fn summaries(&self, owner: &str) -> String {
        let owned = self.index.iter().filter(|((other, _), _)| other == owner);
        let mut listed =
            Vec::from_iter(owned.map(|(&(_, name), &at)| (name, &self.declarations[at])));
        listed.retain(|(_, declaration)| declaration.kind != Kind::Member);
        listed.sort_by_key(|(_, declaration)| declaration.kind);
        listed.into_iter().map(|(name, declaration)| summary(name, declaration)).collect()
    }
}

/// As in `go doc`, a name in lower case matches in any case.
fn fits(wanted: &str, name: &str) -> bool {
    name == wanted || name.to_lowercase() == wanted
}

fn summary(name: &str, Declaration { kind, text, .. }: &Declaration) -> String {
    let first_line = text.lines().next().unwrap_or_default();
    match kind {
        Kind::Const => format!("const {name}\n"),
        Kind::Var => format!("var {name}\n"),
        _ if first_line.ends_with('{') => format!("{first_line} ... }}\n"),
        _ if first_line.ends_with('(') => format!("{first_line} ... )\n"),
        _ => format!("{first_line}\n"),
    }
}

/// The same error for one who lacks its sources.
fn with_place(error: &Diagnostic, sources: &SourceMap) -> Box<Diagnostic> {
    let mut placed = Diagnostic::new(Span::default(), &error.title).or_hint(error.hint.clone());
    if sources.file(error.span).is_some() {
        placed.title = format!("{}: {}", sources.position(error.span), error.title);
    }
    placed.into()
}
