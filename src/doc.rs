//! `gol doc`: the declarations and comments of the standard library's own source.

use crate::diagnostics::Diagnostic;
use crate::load::library::{Index, Location, is_built_in, package_name};
use crate::load::missing::{go_packages, go_packages_named};
use crate::load::tree::{GoTree, Text};
use crate::source::{SourceMap, Span};
use crate::syntax::ast::{Decl, ExprKind, Field, Item};
use crate::syntax::{self, NodeIds, Symbol};

/// How many paths go on a line of the list.
const COLUMNS: usize = 4;

/// The text for `PKG`, `PKG.NAME` or `PKG.TYPE.METHOD`; for an empty topic, the list of packages.
pub fn document(topic: &str) -> Result<String, Box<Diagnostic>> {
    if topic.is_empty() {
        return Ok(package_list());
    }
    let mut parts = topic.splitn(3, '.');
    let package = parts.next().unwrap_or(topic);
    let name = parts.next();
    let method = parts.next();

    // Several are called `rand`.
    let mut paths = go_packages_named(package);
    paths.extend(go_packages().filter(|&path| path == package));
    paths.sort_by_key(|path| path.len());

    let mut tree = GoTree::default();
    for &path in &paths {
        let files = match gol_library::package(path) {
            Some(package) => package.files.to_vec(),
            None => tree.files(path).map_err(|failure| failure.explain(path, Span::default()))?,
        };
        let mut sources = SourceMap::new();
        let manual = Manual { index: Index::new(&files, &mut sources), sources };
        let body = match name {
            None => Some(manual.overview(&files)),
            Some(name) => manual.entry(name, method),
        };
        if let Some(body) = body {
            return Ok(format!("package {} // import \"{path}\"\n\n{body}", package_name(path)));
        }
    }

    let hint = if paths.is_empty() {
        "`gol doc` lists its packages".to_owned()
    } else {
        format!("`gol doc {package}` lists what it has")
    };
    let title = format!("the library has no {topic}");
    Err(Diagnostic::new(Span::default(), title).with_hint(hint).into())
}

fn package_list() -> String {
    let mut list = String::new();
    for package in go_packages().filter_map(gol_library::package) {
        let comment = package_comment(package.files).join(" ");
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

fn package_comment(files: &[Text]) -> Vec<&'static str> {
    let comment = |&(_, text): &Text| {
        let header = &text[..=text.find("\npackage ")?];
        match header.strip_suffix("*/\n") {
            Some(block) => Some(block.split_once("/*")?.1.trim().lines().collect()),
            None => Some(final_comment(header)),
        }
    };
    files.iter().filter_map(comment).max_by_key(Vec::len).unwrap_or_default()
}

/// The lines of the comment with which `text` ends.
fn final_comment(text: &str) -> Vec<&str> {
    let comment = text
        .lines()
        .rev()
        .map_while(|line| line.trim_start().strip_prefix("//"))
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
    fn overview(&self, files: &[Text]) -> String {
        let exported = self.index.names.iter().filter(|(name, _)| is_exported(name));
        let mut lines: Vec<String> =
            exported.map(|(name, &location)| self.summary(name, location)).collect();
        lines.sort_by_cached_key(|line| {
            (["const", "var", "func"].map(|keyword| !line.starts_with(keyword)), line.clone())
        });
        let comment = package_comment(files).join("\n");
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
                    let name = text(Span::new(spec.span.start, spec.ty.span.start));
                    return format!(
                        "type {name}struct {{\n{}}}",
                        self.fields(spec.ty.span, fields)
                    );
                }
            }
            _ => {}
        }
        let mut lines: Vec<&str> = text(location.span).lines().collect();
        // The span runs on through the next declaration's comment.
        while lines.pop_if(|line| line.is_empty() || line.starts_with("//")).is_some() {}
        lines.join("\n")
    }

    /// The exported fields of the struct type at `whole`, with their comments.
    fn fields(&self, whole: Span, fields: &[Field]) -> String {
        let text = |start, end| self.sources.text(Span::new(start, end));
        let mut shown = String::new();
        let mut hidden = "";
        for &Field { span, .. } in fields {
            let field = self.sources.text(span);
            if !is_exported(field.trim_start_matches('*')) {
                hidden = "\t// Has unexported fields.\n";
                continue;
            }
            let above = final_comment(text(whole.start, span.start).trim_end_matches('\t'));
            let rest = text(span.end, whole.end).lines().next();
            let beside =
                rest.filter(|rest| rest.trim_start().starts_with("//")).unwrap_or_default();
            shown.extend(above.iter().map(|line| format!("\t// {line}\n")));
            shown += &format!("\t{field}{beside}\n");
        }
        shown + hidden
    }
}
