//! What a session's names and expressions are, for help.

use crate::check::{Checker, Mode, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind};

impl Checker {
    /// The type of an expression, or what lies under a type. Nothing is run.
    pub fn describe_type(&mut self, expr: &Expr) -> Result<String, Vec<Diagnostic>> {
        let description = self.at_prompt(|this| {
            let operand = this.any_expr(expr, None)?;
            Some(match operand.mode {
                Mode::NoValue => "no value".to_owned(),
                Mode::Builtin(_) => "built-in function".to_owned(),
                Mode::Type => {
                    let underlying = this.underlying(operand.ty);
                    format!("type {}", this.type_string(underlying))
                }
                _ => this.type_string(operand.ty),
            })
        })?;
        Ok(description.unwrap_or_default())
    }

    /// The name and type of each of the session's variables, in the order of their names.
    pub fn variables_at_prompt(&self) -> Vec<(&'static str, String)> {
        let scope = self.package(self.session_package()).scope.iter();
        let variables = scope.filter(|&(_, &id)| self.object(id).is_variable());
        let mut variables: Vec<_> = variables
            .map(|(name, &id)| (name.as_str(), self.type_string(self.object(id).ty)))
            .collect();
        variables.sort_unstable();
        variables
    }

    /// The function or method that an expression names, unless it is generic.
    pub fn function_at_prompt(&mut self, expr: &Expr) -> Option<ObjectId> {
        self.at_prompt(|this| _ = this.any_expr(expr, None)).ok()?;
        let name = if let ExprKind::Selector { name, .. } = expr.kind { name.id } else { expr.id };
        let function = self.info.object(name)?;
        self.object(function).as_func()?.type_params.is_empty().then_some(function)
    }

    /// The path of the package that the session has imported under a name.
    pub fn import_at_prompt(&self, name: Symbol) -> Option<String> {
        let import = *self.files[self.session.file].imports.get(&name)?;
        Some(self.package(self.imported_package(import)?).path.clone())
    }

    /// The source that declares a name of the session's: a type's comes with its methods' signatures,
    /// and a variable or constant is given with its type.
    pub fn declaration_at_prompt(&self, name: Symbol) -> Option<String> {
        let id = *self.package(self.session_package()).scope.get(&name)?;
        let object = self.object(id);
        let text = |span: Span| self.sources.text(span);
        let ty = self.type_string(object.ty);
        Some(match &object.kind {
            ObjectKind::Func(func) => text(func.decl.span).to_owned(),
            ObjectKind::Const(value) => format!("const {name} {ty} = {}", value.as_ref()?),
            ObjectKind::TypeName(_) => {
                let methods = self.declared_type(id).map(|named| &self.named_decl(named).methods);
                let methods = methods.into_iter().flat_map(|methods| methods.values());
                let mut lines: Vec<&str> = methods
                    .filter_map(|&method| self.object(method).as_func())
                    .map(|method| text(method.decl.span.to(method.decl.signature.span)))
                    .collect();
                lines.sort_unstable();
                let spec = format!("type {}", text(self.type_spec(id)?.span));
                [&[spec.as_str()], &lines[..]].concat().join("\n")
            }
            _ => format!("var {name} {ty}"),
        })
    }
}
