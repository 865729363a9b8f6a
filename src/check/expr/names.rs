//! Identifiers, and the objects that they name.

use super::Operand;
use crate::check::{Checker, Constant, Meaning, Mode, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, Ident};
use crate::types::TypeId;

impl Checker {
    pub(super) fn identifier<'a>(&mut self, expr: &'a Expr, ident: Ident) -> Option<Operand<'a>> {
        let object = self.find(ident)?;
        self.use_object(expr, object)
    }

    /// Looks a name up, and reports it if it is not there.
    pub(crate) fn find(&mut self, ident: Ident) -> Option<ObjectId> {
        if ident.name.is_blank() {
            return self
                .last_result()
                .or_else(|| self.fail(ident.span, "cannot use _ as value or type"));
        }
        let object = self.lookup(ident.name).or_else(|| self.report_undefined(ident, None))?;
        self.note_name(ident.span, || Meaning::Object(object));
        Some(object)
    }

    /// Only the first use in a declaration is reported. The `hint` is for want of a better one.
    #[cold]
    pub(crate) fn report_undefined(
        &mut self,
        ident: Ident,
        hint: Option<String>,
    ) -> Option<ObjectId> {
        self.offer_scope(ident);
        let Ident { name, span, .. } = ident;
        if !self.context.undefined.insert(name) {
            return None;
        }

        let error = Diagnostic::new(span, format!("undefined: {name}")).for_lack_of_declaration();
        let error = error.or_hint(self.advice_on_undefined(name));
        let file = self.file();
        if name.is_exported()
            && file.dot_imports.iter().any(|&import| self.imported_package(import).is_none())
        {
            return None;
        }

        let outer = self
            .package(file.package)
            .scope
            .keys()
            .chain(file.imports.keys())
            .chain(self.universe.keys());
        let candidates = self.context.local_names().chain(outer.copied()).map(|name| name.as_str());
        let error = self.suggest(error, name.as_str(), candidates);
        self.fail_with(error.or_hint(hint))
    }

    pub(super) fn use_object<'a>(&mut self, expr: &'a Expr, id: ObjectId) -> Option<Operand<'a>> {
        self.info.node_mut(expr.id).object = Some(id);
        self.object_mut(id).is_used = true;
        if !self.resolve(id) {
            return None;
        }

        let object = self.object(id);
        let mut operand = Operand::value(expr, object.ty);
        match &object.kind {
            ObjectKind::Const(value) => {
                return Some(Operand::constant(expr, object.ty, value.clone()?));
            }
            ObjectKind::Iota => match self.context.iota {
                Some(iota) => return Some(Operand::constant(expr, object.ty, Constant::int(iota))),
                None => {
                    return self.fail(expr.span, "cannot use iota outside constant declaration");
                }
            },
            ObjectKind::Label => unreachable!("no scope has labels"),
            ObjectKind::PackageName(_) => {
                return self
                    .fail(expr.span, format!("use of package {} without selector", object.name));
            }
            ObjectKind::Nil => operand.mode = Mode::Nil,
            ObjectKind::Builtin(builtin) => {
                operand.mode = Mode::Builtin(*builtin);
                operand.ty = TypeId::UNIT;
                self.note_if_unsafe(expr.span, id);
            }
            ObjectKind::TypeName(_) => {
                operand.mode = Mode::Type;
                if object.package.is_none() {
                    self.use_predeclared_type(expr.span, object.name);
                }
            }
            ObjectKind::Local(_) => {
                operand.mode = Mode::Variable;
                self.capture(id, expr.span);
            }
            ObjectKind::Global(_) => {
                operand.mode = Mode::Variable;
                self.context.references.objects.push(id);
                if !self.is_in_script_function() {
                    self.shared_globals.insert(id);
                }
            }
            ObjectKind::Func(_) => {
                self.context.references.objects.push(id);
                self.note_if_unsafe(expr.span, id);
            }
        }
        if matches!(operand.mode, Mode::Type | Mode::Value)
            && !self.object(id).type_params().is_empty()
        {
            operand.await_type_args(id, self.object(id).type_params());
        }
        Some(operand)
    }

    fn use_predeclared_type(&mut self, span: Span, name: Symbol) {
        match name.as_str() {
            "any" => self.require_version(span, 18, "predeclared any"),
            "comparable" => self.require_version(span, 18, "predeclared comparable"),
            name => self.spellings.note(name, !self.origin().is_standard()),
        }
    }
}
