//! `//go:embed`: gives a marked variable an initialiser that holds the files.
//!
//! | Declared as | Becomes |
//! |---|---|
//! | `var v string`, or `[]byte` | `var v = string("contents")` |
//! | `var v T`, with one file | `var v = embedded.File[T]("archive")` |
//! | `var v T`, with several | `var v T = embedded.Tree("archive")` |
//!
//! So it is the checker that sees through names and aliases to what `T` is. An archive has for each
//! file, in order of name, its name, a NUL, its length in decimal, a NUL and its bytes.

mod search;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Environment;
use super::files::{self, MAX_SOURCE, Reader};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Decl, Expr, ExprKind, File, Ident, Import, Item, Literal, ValueSpec};
use crate::syntax::directives::{self, Directive, Kind};
use crate::syntax::lexer::string_length;
use crate::syntax::{Symbol, literal};

/// The package that makes the values.
pub const HELPER_PATH: &str = "internal/embedded";
/// The name under which a file imports it, which no program can spell.
const HELPER_NAME: &str = "go:embed";

const MISPLACED: &str = "it must stand above a single variable with a type and no value";

impl Reader<'_> {
    /// Gives each marked variable of `file` its value.
    pub fn embed_files(&mut self, file: &mut File, dir: &Path) {
        let is_embed = |directive: &&Directive| directive.kind == Kind::Embed;
        if !file.directives.iter().any(|directive| is_embed(&directive)) {
            return;
        }

        let mut heeded = FxHashSet::default();
        let mut needs_helper = false;
        for item in &mut file.items {
            let Item::Decl(Decl::Var(specs)) = item else { continue };
            for spec in specs.iter_mut().filter_map(Arc::get_mut) {
                let lines: Vec<&Directive> =
                    directives::above(&file.directives, spec.span.start).filter(is_embed).collect();
                if lines.is_empty() {
                    continue;
                }
                heeded.extend(lines.iter().map(|line| line.span));
                needs_helper |= !spec.ty.as_ref().is_some_and(is_plain_text);
                match self.embed(spec, dir, &lines) {
                    Ok(contents) => file.embedded.push(contents),
                    Err(problem) => {
                        let span = Span::new(lines[0].span.start, spec.span.end);
                        self.errors.push(Diagnostic::new(span, format!("go:embed: {problem}")))
                    }
                }
            }
        }

        for directive in file.directives.iter().filter(is_embed) {
            if !heeded.contains(&directive.span) {
                let error = Diagnostic::new(directive.span, format!("go:embed: {MISPLACED}"));
                self.errors
                    .push(error.with_hint("it needs a line of its own, outside any function"));
            }
        }
        if needs_helper {
            let name = Some(self.ident(HELPER_NAME, Span::default()));
            let path = HELPER_PATH.to_owned();
            file.imports.push(Import { name, path, path_span: Span::default() });
        }
    }

    /// Returns what it has read.
    fn embed(
        &mut self,
        spec: &mut ValueSpec,
        dir: &Path,
        lines: &[&Directive],
    ) -> Result<Arc<[u8]>, String> {
        if self.is_hosted {
            return Err("an embedded script cannot read its host's files".to_owned());
        }
        if spec.names.len() > 1 || !spec.values.is_empty() {
            return Err(MISPLACED.to_owned());
        }
        let ty = spec.ty.take().ok_or(MISPLACED)?;

        let names = matching_files(dir, lines, &self.environment)?;
        let is_text = is_plain_text(&ty);
        if is_text && names.len() > 1 {
            return Err("only a variable of type embed.FS can hold several files".to_owned());
        }
        let contents: Arc<[u8]> = contents(dir, &names, !is_text)?.into();

        let span = spec.span;
        let callee = if is_text {
            ty
        } else if names.len() == 1 {
            let base = Box::new(self.helper("File", span));
            self.expr(ExprKind::Index { base, bracket: span.start, indices: vec![ty] }, span)
        } else {
            spec.ty = Some(ty);
            self.helper("Tree", span)
        };
        let args = vec![self.expr(ExprKind::Literal(Literal::String(contents.clone())), span)];
        let call = ExprKind::Call { callee: Box::new(callee), args, spread: None };
        spec.values.push(self.expr(call, span));
        Ok(contents)
    }

    fn helper(&mut self, function: &str, span: Span) -> Expr {
        let package = ExprKind::Ident(self.ident(HELPER_NAME, span));
        let base = Box::new(self.expr(package, span));
        let name = self.ident(function, span);
        self.expr(ExprKind::Selector { base, name }, span)
    }

    fn ident(&mut self, name: &str, span: Span) -> Ident {
        Ident { id: self.ids.fresh(), span, name: Symbol::intern(name) }
    }

    fn expr(&mut self, kind: ExprKind, span: Span) -> Expr {
        Expr { id: self.ids.fresh(), span, kind }
    }
}

/// Whether a type is spelled `string` or `[]byte`.
fn is_plain_text(ty: &Expr) -> bool {
    match &ty.kind {
        ExprKind::Ident(ident) => ident.name == "string",
        ExprKind::SliceType(element) => {
            matches!(&element.kind, ExprKind::Ident(ident) if ident.name == "byte")
        }
        _ => false,
    }
}

/// The files that the patterns on `lines` name, relative to `dir`.
fn matching_files(
    dir: &Path,
    lines: &[&Directive],
    environment: &Environment,
) -> Result<BTreeSet<String>, String> {
    let mut names = BTreeSet::new();
    for line in lines {
        let patterns = patterns(&line.arguments).ok_or("a quoted pattern is malformed")?;
        if patterns.is_empty() {
            return Err("it needs a pattern".to_owned());
        }
        for pattern in patterns {
            let found = search::find(dir, &pattern, environment.embeds_links());
            names.extend(found.map_err(|problem| format!("pattern {pattern}: {problem}"))?);
        }
    }
    Ok(names)
}

fn contents(dir: &Path, names: &BTreeSet<String>, is_archive: bool) -> Result<Vec<u8>, String> {
    let mut contents = Vec::new();
    for name in names {
        let bytes = files::read_path(&dir.join(name))
            .map_err(|error| format!("cannot read {name}: {}", error.kind()))?;
        if is_archive {
            contents.extend(format!("{name}\0{}\0", bytes.len()).into_bytes());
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
