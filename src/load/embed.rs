//! `//go:embed`: a marked `var name T` becomes `var name = T("contents")`.
//!
//! For `embed.FS` the contents are an archive: for each file, in order of name, its name, a NUL, its
//! length in decimal, a NUL and its bytes.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use gol_runtime::library::path::matches_pattern;

use super::files::{self, MAX_SOURCE, Reader};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Decl, Expr, ExprKind, File, Item, Literal, ValueSpec};
use crate::syntax::lexer::string_length;
use crate::syntax::literal;

const DIRECTIVE: &str = "//go:embed ";

impl Reader<'_> {
    /// Gives each marked variable of `file` its value.
    pub fn embed_files(&mut self, file: &mut File, dir: &Path) {
        let Some(source) = self.sources.file(file.span) else { return };
        if !source.text.contains(DIRECTIVE) {
            return;
        }
        let mut searched = source.span.start;
        for item in &mut file.items {
            let Item::Decl(Decl::Var(specs)) = item else { continue };
            for spec in specs.iter_mut().filter_map(Arc::get_mut) {
                let lines = directives(self.sources.text(Span::new(searched, spec.span.start)));
                searched = spec.span.end;
                if lines.is_empty() {
                    continue;
                }
                let contents = match self.is_hosted {
                    true => Err("an embedded script cannot read its host's files".to_owned()),
                    false => contents(spec, dir, &lines),
                };
                match contents {
                    Ok(bytes) => {
                        let mut node = |kind| Expr { id: self.ids.fresh(), span: spec.span, kind };
                        let args = vec![node(ExprKind::Literal(Literal::String(bytes.into())))];
                        let callee = Box::new(spec.ty.take().expect("it has no value"));
                        spec.values.push(node(ExprKind::Call { callee, args, spread: None }));
                    }
                    Err(problem) => {
                        self.errors.push(Diagnostic::new(spec.span, format!("go:embed: {problem}")))
                    }
                }
            }
        }
    }
}

/// The arguments of the directives among the comments above the last line of `text`.
fn directives(text: &str) -> Vec<&str> {
    let above = text.rsplit('\n').skip(1).map(str::trim);
    above
        .take_while(|line| line.is_empty() || line.starts_with("//"))
        .filter_map(|line| line.strip_prefix(DIRECTIVE))
        .collect()
}

fn contents(spec: &ValueSpec, dir: &Path, lines: &[&str]) -> Result<Vec<u8>, String> {
    let (Some(ty), [_], []) = (&spec.ty, &spec.names[..], &spec.values[..]) else {
        return Err("it must stand above a single variable with a type and no value".into());
    };
    let is_archive = matches!(
        ty.kind,
        ExprKind::Selector { name, .. } | ExprKind::Ident(name) if name.name == "FS"
    );
    let mut names = BTreeSet::new();
    for line in lines {
        for pattern in patterns(line).ok_or("a quoted pattern is malformed")? {
            let found = find(dir, &pattern);
            names.extend(found.map_err(|problem| format!("pattern {pattern}: {problem}"))?);
        }
    }
    if !is_archive && names.len() > 1 {
        return Err("only a variable of type embed.FS can hold several files".into());
    }
    let mut contents = Vec::new();
    for name in names {
        let bytes = files::read_path(&dir.join(&name))
            .map_err(|error| format!("cannot read {name}: {}", error.kind()))?;
        if is_archive {
            write!(contents, "{name}\0{}\0", bytes.len()).expect("a vector takes any write");
        }
        contents.extend(bytes);
        if contents.len() > MAX_SOURCE {
            return Err(format!("the limit is {} MiB for a variable", MAX_SOURCE >> 20));
        }
    }
    Ok(contents)
}

/// Splits at spaces, except within quotes.
fn patterns(line: &str) -> Option<Vec<String>> {
    let mut patterns = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() {
        let (pattern, length) = if rest.starts_with(['"', '`']) {
            let length = string_length(rest)?;
            (String::from_utf8(literal::string(&rest[..length]).ok()?.to_vec()).ok()?, length)
        } else {
            let word = rest.split_whitespace().next()?;
            (word.to_owned(), word.len())
        };
        patterns.push(pattern);
        rest = rest[length..].trim_start();
    }
    Some(patterns)
}

/// The files that a pattern names, relative to `dir`.
fn find(dir: &Path, pattern: &str) -> Result<Vec<String>, String> {
    let glob = pattern.strip_prefix("all:");
    let elements: Vec<&str> = glob.unwrap_or(pattern).split('/').collect();
    let is_malformed = |element: &&str| {
        matches!(*element, "" | "." | "..") || matches_pattern(element.as_bytes(), b"").is_none()
    };
    if elements.iter().any(is_malformed) {
        return Err("invalid pattern syntax".into());
    }
    let mut found = Vec::new();
    walk(dir, "", &elements, glob.is_some(), &mut found)
        .map_err(|error| error.kind().to_string())?;
    if found.is_empty() { Err("no matching files found".into()) } else { Ok(found) }
}

/// Follows the pattern's `elements` down from `dir`, and then takes all that lies below.
/// It leaves out symbolic links and other modules.
fn walk(
    dir: &Path,
    prefix: &str,
    elements: &[&str],
    takes_hidden: bool,
    found: &mut Vec<String>,
) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
        let is_wanted = match elements.first() {
            Some(element) => matches_pattern(element.as_bytes(), name.as_bytes()) == Some(true),
            None => takes_hidden || !name.starts_with(['.', '_']),
        };
        let rest = elements.get(1..).unwrap_or_default();
        if is_wanted && kind.is_file() && rest.is_empty() {
            found.push(format!("{prefix}{name}"));
        } else if is_wanted && kind.is_dir() && !entry.path().join("go.mod").exists() {
            walk(&entry.path(), &format!("{prefix}{name}/"), rest, takes_hidden, found)?;
        }
    }
    Ok(())
}
