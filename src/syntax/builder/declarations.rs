//! Top-level items, specs and parameter lists.

use std::sync::Arc;

use super::Builder;
use crate::source::Span;
use crate::syntax::ast::{
    Block, Expr, Field, FuncDecl, Ident, Import, Item, Signature, Stmt, StmtKind, ValueSpec,
};
use crate::syntax::directives::FuncDirectives;
use crate::syntax::errors::brace_on_next_line;

/// What stands between two commas of a parameter list.
pub struct Param {
    pub name: Option<Ident>,
    pub dots: Option<Span>,
    pub ty: Expr,
}

impl Builder<'_> {
    pub fn package(&mut self, name: Ident) {
        if self.file.package.is_some()
            || !self.file.imports.is_empty()
            || !self.file.items.is_empty()
        {
            self.error(name.span, "the package clause must come first in the file");
        }
        self.file.package = Some(name);
    }

    pub fn imports(&mut self, start: u32, end: u32, imports: Vec<Import>) {
        if self.file.package.is_some() && !self.file.items.is_empty() {
            self.error(Span::new(start, end), "imports must appear before other declarations");
        }
        self.file.imports.extend(imports);
    }

    pub fn import(&mut self, name: Option<Ident>, path_span: Span) -> Import {
        let path = String::from_utf8_lossy(&self.string(path_span)).into_owned();
        if path.is_empty() {
            self.error(path_span, "import path is empty");
        } else if let Some(character) = path.chars().find(|&c| !Import::allows(c)) {
            self.error(
                path_span,
                format_args!("import path contains invalid character {character:?}"),
            );
        }
        Import { name, path, path_span }
    }

    pub fn function(
        &mut self,
        span: Span,
        receiver: Option<Field>,
        name: Ident,
        type_params: Option<Vec<Field>>,
        signature: Signature,
        body: Option<Block>,
    ) {
        let type_params = type_params.unwrap_or_default();
        let span = span.to(body.as_ref().map_or(signature.span, |body| body.span));
        self.item(
            span,
            Item::Func(Arc::new(FuncDecl {
                span,
                receiver,
                name,
                type_params,
                signature,
                body,
                directives: FuncDirectives::of(&self.file.directives, span.start),
            })),
        );
    }

    pub fn top_level(&mut self, stmt: Stmt) {
        let awaits_body =
            matches!(self.file.items.last(), Some(Item::Func(func)) if func.body.is_none());
        if awaits_body && matches!(stmt.kind, StmtKind::Block(_)) {
            self.report(brace_on_next_line(Span::new(stmt.span.start, stmt.span.start + 1)));
        }
        self.item(
            stmt.span,
            match stmt.kind {
                StmtKind::Decl(decl) => Item::Decl(decl),
                _ => Item::Stmt(stmt),
            },
        );
    }

    fn item(&mut self, span: Span, item: Item) {
        for guard in std::mem::take(&mut self.guards) {
            self.error(guard, "use of .(type) outside type switch");
        }
        self.subtrees.clear();
        self.has_stray_brace = false;
        self.file.items.push(item);
        self.file.item_spans.push(span);
    }

    pub fn value_spec(
        &self,
        names: Vec<Ident>,
        ty: Option<Expr>,
        values: Vec<Expr>,
    ) -> Arc<ValueSpec> {
        let last =
            values.last().or(ty.as_ref()).map_or(names[names.len() - 1].span, |last| last.span);
        Arc::new(ValueSpec { span: names[0].span.to(last), names, ty, values })
    }

    pub fn field(&self, names: Vec<Ident>, ty: Expr) -> Field {
        Field {
            span: names.first().map_or(ty.span, |first| first.span.to(ty.span)),
            names,
            ty,
            tag: None,
        }
    }

    pub fn receiver(&mut self, span: Span, params: Vec<Param>) -> Field {
        match params.len() {
            0 => self.error(span, "method has no receiver"),
            1 => {}
            _ => self.error(span, "method has multiple receivers"),
        }
        self.fields(params, false).pop().unwrap_or_else(|| {
            let ty = self.placeholder(span);
            self.field(Vec::new(), ty)
        })
    }

    pub fn signature(&mut self, span: Span, params: Vec<Param>, results: Vec<Param>) -> Signature {
        let is_variadic = params.last().is_some_and(|last| last.dots.is_some());
        Signature {
            span,
            params: self.fields(params, true),
            is_variadic,
            results: self.fields(results, false),
        }
    }

    /// If any parameter has a name then all do, and a lone name shares the next type in the list.
    fn fields(&mut self, params: Vec<Param>, may_be_variadic: bool) -> Vec<Field> {
        let are_named = params.iter().any(|param| param.name.is_some());
        let count = params.len();
        let mut fields = Vec::with_capacity(count);
        let mut names = Vec::new();
        for (index, Param { name, dots, ty }) in params.into_iter().enumerate() {
            let is_last = index + 1 == count;
            if let Some(dots) = dots.filter(|_| !(may_be_variadic && is_last && names.is_empty())) {
                self.error(dots, "can only use ... with final parameter in list");
            }
            if are_named && name.is_none() {
                match ty.as_ident().filter(|_| !is_last && dots.is_none()) {
                    Some(name) => names.push(name),
                    None => self.error(ty.span, "mixed named and unnamed parameters"),
                }
            } else {
                names.extend(name);
                fields.push(self.field(std::mem::take(&mut names), ty));
            }
        }
        fields
    }
}
