//! The declarations of a file, each as the manual shows it.

use std::sync::Arc;

use super::comments::{as_comment, final_comment};
use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};
use crate::syntax::ast::{Decl, ExprKind, Field, InterfaceElem, Item, TypeSpec, ValueSpec};
use crate::syntax::lexer::Token;
use crate::syntax::{self, NodeIds, Symbol, outline};

/// In the order in which a package's are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Const,
    Var,
    Func,
    Type,
    Method,
    /// A struct's field or an interface's method, which the text of its type shows too.
    Member,
}

pub struct Declaration {
    pub kind: Kind,
    /// The type that a method or member belongs to, or else empty.
    pub owner: String,
    /// A group of constants or variables has several.
    pub names: Vec<&'static str>,
    /// Without a function's body or a struct's hidden fields.
    pub text: String,
    pub comment: Vec<String>,
}

/// Collects the declarations of one file.
pub struct Collector<'a> {
    pub sources: &'a SourceMap,
    pub file: Span,
    pub shows_unexported: bool,
    pub found: &'a mut Vec<Declaration>,
}

impl Collector<'_> {
    pub fn collect(mut self) -> Result<(), Vec<Diagnostic>> {
        let pieces = outline::pieces(self.sources.text(self.file));
        let offset = |within: usize| self.file.start + within as u32;
        let spans =
            pieces.iter().filter(|piece| piece.is_declaration() && piece.first != Token::Import);
        let spans =
            spans.map(|piece| Span::new(offset(piece.range.start), offset(piece.range.end)));

        for span in Vec::from_iter(spans) {
            match syntax::parse_declaration(self.sources, span, &mut NodeIds::default())? {
                Item::Decl(Decl::Const(specs)) => self.add_values(Kind::Const, span, &specs),
                Item::Decl(Decl::Var(specs)) => self.add_values(Kind::Var, span, &specs),
                Item::Decl(Decl::Type(specs)) => {
                    for spec in &specs {
                        self.add_type(spec, if specs.len() == 1 { span } else { spec.span });
                    }
                }
                Item::Func(func) => {
                    let text = self.sources.text(span.to(func.signature.span)).to_owned();
                    let (kind, owner) = match &func.receiver {
                        Some(receiver) => (Kind::Method, self.type_name(receiver)),
                        None => (Kind::Func, Symbol::intern("")),
                    };
                    self.add(kind, owner.as_str(), vec![func.name.name], text, span);
                }
                Item::Stmt(_) => {}
            }
        }
        Ok(())
    }

    fn is_shown(&self, name: Symbol) -> bool {
        name.is_exported() || self.shows_unexported && !name.is_blank()
    }

    /// The comment is the one above `place`.
    fn add(&mut self, kind: Kind, owner: &str, names: Vec<Symbol>, text: String, place: Span) {
        let names = Vec::from_iter(names.into_iter().filter(|&name| self.is_shown(name)));
        let names = Vec::from_iter(names.into_iter().map(Symbol::as_str));
        if !names.is_empty() && (owner.is_empty() || self.is_shown(Symbol::intern(owner))) {
            let comment = self.comment_above(place).into_iter().map(str::to_owned).collect();
            self.found.push(Declaration { kind, owner: owner.to_owned(), names, text, comment });
        }
    }

    fn add_values(&mut self, kind: Kind, span: Span, specs: &[Arc<ValueSpec>]) {
        let names = specs.iter().flat_map(|spec| &spec.names).map(|ident| ident.name);
        self.add(kind, "", names.collect(), self.sources.text(span).to_owned(), span);
    }

    fn add_type(&mut self, spec: &TypeSpec, place: Span) {
        let owner = spec.name.name.as_str();
        let mut text = format!("type {}", self.sources.text(spec.span));
        match &spec.ty.kind {
            ExprKind::StructType(fields) => {
                let heading = self.sources.text(Span::new(spec.span.start, spec.ty.span.start));
                text = format!("type {heading}struct {{\n{}}}", self.add_fields(owner, fields));
            }
            ExprKind::InterfaceType(elems) => {
                for elem in elems {
                    if let InterfaceElem::Method { name, signature } = elem {
                        let span = name.span.to(signature.span);
                        let text = format!("func ({owner}) {}", self.sources.text(span));
                        self.add(Kind::Member, owner, vec![name.name], text, span);
                    }
                }
            }
            _ => {}
        }
        self.add(Kind::Type, "", vec![spec.name.name], text, place);
    }

    /// Returns the lines of those that are shown, with their comments.
    fn add_fields(&mut self, owner: &str, fields: &[Field]) -> String {
        let mut shown = String::new();
        let mut hidden = "";
        for field in fields {
            let mut names = Vec::from_iter(field.names.iter().map(|ident| ident.name));
            if names.is_empty() {
                names.push(self.type_name(field));
            }
            if !names.iter().any(|&name| self.is_shown(name)) {
                hidden = "\t// Has unexported fields.\n";
                continue;
            }

            let rest = self.sources.text(Span::new(field.span.end, self.file.end)).lines().next();
            let beside = rest.filter(|rest| rest.trim_start().starts_with("//"));
            let line = format!("{}{}", self.sources.text(field.span), beside.unwrap_or_default());
            shown += &as_comment(&self.comment_above(field.span), "\t");
            shown += &format!("\t{line}\n");

            // Alone, it has nothing to be aligned with.
            let words = Vec::from_iter(line.split(' ').filter(|word| !word.is_empty())).join(" ");
            self.add(Kind::Member, owner, names, format!("field {owner}.{words}"), field.span);
        }
        shown + hidden
    }

    fn comment_above(&self, place: Span) -> Vec<&str> {
        final_comment(self.sources.text(Span::new(self.file.start, place.start)))
    }

    /// The `T` of a receiver or an embedded field such as `*p.T[E]`.
    fn type_name(&self, field: &Field) -> Symbol {
        let text = self.sources.text(field.ty.span);
        let generic = text.split('[').next().unwrap_or(text).trim_end_matches(')');
        Symbol::intern(generic.rsplit(['*', '(', '.']).next().unwrap_or(generic).trim())
    }
}
