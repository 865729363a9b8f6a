//! `gol doc`: the declarations and comments of the standard library's own source.

use crate::diagnostics::Diagnostic;
use crate::load::internal_parent;
use crate::load::library::{Index, Location, package_name};
use crate::source::{SourceMap, Span};
use crate::syntax::ast::{Decl, ExprKind, Item};
use crate::syntax::{self, NodeIds, Symbol};
use gol_runtime::library::{PACKAGES, Package};

/// The text for `PKG`, `PKG.NAME` or `PKG.TYPE.METHOD`; with no topic, the list of packages.
pub fn document(topic: Option<&str>) -> Result<String, Box<Diagnostic>> {
    let Some(topic) = topic else { return Ok(package_list()) };
    let mut parts = topic.splitn(3, '.');
    let path = parts.next().unwrap_or(topic);
    let package = public_packages()
        .filter(|package| package.path == path || package_name(package.path) == path)
        .min_by_key(|package| package.path.len())
        .ok_or_else(|| {
            unknown(format!("gol has no package {path}"), "`gol doc` lists those it has".into())
        })?;
    let mut sources = SourceMap::new();
    let manual = Manual { index: Index::new(package.files, &mut sources), sources };
    let body = match parts.next() {
        None => Some(manual.overview(package)),
        Some(name) => manual.entry(name, parts.next()),
    };
    let missing = || {
        unknown(
            format!("gol's library has no {topic}"),
            format!("`gol doc {path}` lists what it has"),
        )
    };
    let body = body.ok_or_else(missing)?;
    Ok(format!("package {} // import \"{}\"\n\n{body}", package_name(package.path), package.path))
}

fn unknown(title: String, hint: String) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(Span::default(), title).with_hint(hint))
}

fn public_packages() -> impl Iterator<Item = &'static Package> {
    PACKAGES.iter().filter(|package| internal_parent(package.path).is_none())
}

fn package_list() -> String {
    let line = |package: &Package| {
        let comment = package_comment(package).join(" ");
        let summary = comment.split_inclusive(". ").next().unwrap_or_default();
        format!("{:<20}{summary}", package.path).trim_end().to_owned() + "\n"
    };
    let mut lines: Vec<String> = public_packages().map(line).collect();
    lines.sort();
    lines.concat()
}

fn package_comment(package: &Package) -> Vec<&'static str> {
    let comments = package
        .files
        .iter()
        .filter_map(|(_, text)| Some(final_comment(&text[..=text.find("\npackage ")?])));
    comments.max_by_key(Vec::len).unwrap_or_default()
}

/// The lines of the comment with which `text` ends.
fn final_comment(text: &str) -> Vec<&str> {
    let comment = text
        .lines()
        .rev()
        .map_while(|line| line.strip_prefix("//"))
        .filter(|line| !line.starts_with("go:"));
    let mut lines: Vec<&str> = comment.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.reverse();
    lines
}

fn is_exported(name: &str) -> bool {
    Symbol::intern(name).is_exported()
}

struct Manual {
    sources: SourceMap,
    index: Index,
}

impl Manual {
    fn overview(&self, package: &Package) -> String {
        let exported = self.index.names.iter().filter(|(name, _)| is_exported(name));
        let mut lines: Vec<String> =
            exported.map(|(name, &location)| self.summary(name, location)).collect();
        lines.sort_by_cached_key(|line| {
            (["const", "var", "func"].map(|keyword| !line.starts_with(keyword)), line.clone())
        });
        let comment = package_comment(package).join("\n");
        format!("{comment}{}{}", if comment.is_empty() { "" } else { "\n\n" }, lines.concat())
    }

    /// As in `go doc`, a name in lower case matches in any case.
    fn entry(&self, name: &str, method: Option<&str>) -> Option<String> {
        let matches = |wanted: &str, name: &str| {
            is_exported(name) && (name == wanted || name.to_lowercase() == wanted)
        };
        let (name, &location) =
            self.index.names.iter().find(|(candidate, _)| matches(name, candidate))?;
        let mut methods = self.index.methods.get(name).cloned().unwrap_or_default();
        methods.retain(|(name, _)| is_exported(name));
        if let Some(method) = method {
            return methods
                .iter()
                .find(|(name, _)| matches(method, name))
                .map(|&(_, location)| self.explained(location));
        }
        methods.sort_by_key(|&(name, _)| name);
        let methods: String =
            methods.iter().map(|&(name, location)| self.summary(name, location)).collect();
        Some(format!(
            "{}{}{methods}",
            self.explained(location),
            if methods.is_empty() { "" } else { "\n" }
        ))
    }

    /// One line about `name`.
    fn summary(&self, name: &str, location: Location) -> String {
        let declaration = self.declaration(location);
        let first_line = declaration.lines().next().unwrap_or_default();
        match first_line.split_once(' ') {
            Some((keyword @ ("var" | "const"), _) | (keyword, "(")) => {
                format!("{keyword} {name}\n")
            }
            _ if first_line.ends_with(['{', '(']) => {
                format!("{first_line} ... {}\n", &declaration[declaration.len() - 1..])
            }
            _ => format!("{first_line}\n"),
        }
    }

    /// The declaration, and its comment below.
    fn explained(&self, location: Location) -> String {
        let before = self
            .sources
            .text(Span::new(self.index.files[location.file].span.start, location.span.start));
        let comment = final_comment(before)
            .into_iter()
            .map(|line| format!("    {line}").trim_end().to_owned());
        std::iter::once(self.declaration(location)).chain(comment).map(|line| line + "\n").collect()
    }

    /// The source of a declaration, without a function's body or a struct's unexported fields.
    fn declaration(&self, location: Location) -> String {
        let text = |span| self.sources.text(span);
        match syntax::parse_declaration(&self.sources, location.span, &mut NodeIds::default()) {
            Ok(Item::Func(func)) => return text(func.span.to(func.signature.span)).to_owned(),
            Ok(Item::Decl(Decl::Type(specs))) => {
                if let [spec] = &specs[..]
                    && let ExprKind::StructType(fields) = &spec.ty.kind
                {
                    let mut shown = format!(
                        "type {}struct {{\n",
                        text(Span::new(spec.span.start, spec.ty.span.start))
                    );
                    let (exported, hidden): (Vec<_>, Vec<_>) = fields
                        .iter()
                        .partition(|field| is_exported(text(field.span).trim_start_matches('*')));
                    shown.extend(exported.iter().map(|field| format!("\t{}\n", text(field.span))));
                    return shown
                        + if hidden.is_empty() { "}" } else { "\t// Has unexported fields.\n}" };
                }
            }
            _ => {}
        }
        let mut lines: Vec<&str> = text(location.span).lines().collect();
        // The span runs on through the next declaration's comment.
        while lines.pop_if(|line| line.is_empty() || line.starts_with("//")).is_some() {}
        lines.join("\n")
    }
}
