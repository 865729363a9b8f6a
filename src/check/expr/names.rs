//! Identifiers and selectors.

use super::Operand;
use crate::check::query::NoMember;
use crate::check::{
    Checker, Constant, Member, MemberKind, Mode, ObjectId, ObjectKind, Selection, go_api,
};
use crate::diagnostics::Diagnostic;
use crate::load::missing::{go_package_named, go_packages_named};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind, Ident};
use crate::types::{PackageId, Signature, TypeId, TypeKind, bind};

impl Checker {
    pub(super) fn identifier<'a>(&mut self, expr: &'a Expr, ident: Ident) -> Option<Operand<'a>> {
        let object = self.find(ident)?;
        self.use_object(expr, object)
    }

    /// Looks a name up, and reports it if it is not there.
    pub(crate) fn find(&mut self, ident: Ident) -> Option<ObjectId> {
        if ident.name.is_blank() {
            return self.fail(ident.span, "cannot use _ as value or type");
        }
        self.lookup(ident.name).or_else(|| self.report_undefined(ident, None))
    }

    /// Only the first use in a declaration is reported. The `hint` is for want of a better one.
    #[cold]
    pub(crate) fn report_undefined(
        &mut self,
        ident: Ident,
        hint: Option<String>,
    ) -> Option<ObjectId> {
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

    fn use_object<'a>(&mut self, expr: &'a Expr, id: ObjectId) -> Option<Operand<'a>> {
        self.info.node_mut(expr.id).object = Some(id);
        self.object_mut(id).is_used = true;
        self.resolve(id).then_some(())?;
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
                (operand.mode, operand.ty) = (Mode::Builtin(*builtin), TypeId::UNIT)
            }
            ObjectKind::TypeName(_) => {
                operand.mode = Mode::Type;
                if object.package.is_none() {
                    self.use_predeclared_type(expr.span, object.name);
                }
            }
            ObjectKind::Local(_) => {
                operand.mode = Mode::Variable;
                self.capture(id);
            }
            ObjectKind::Global(_) => {
                operand.mode = Mode::Variable;
                self.context.references.objects.push(id);
                if !self.is_in_script_function() {
                    self.shared_globals.insert(id);
                }
            }
            ObjectKind::Func(_) => self.context.references.objects.push(id),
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

    pub(super) fn selector<'a>(
        &mut self,
        expr: &'a Expr,
        base: &'a Expr,
        name: Ident,
    ) -> Option<Operand<'a>> {
        if let Some(ident) = base.as_ident() {
            let object = self.find_qualifier(ident)?;
            if let ObjectKind::PackageName(package) = self.object(object).kind {
                self.object_mut(object).is_used = true;
                self.info.node_mut(ident.id).object = Some(object);
                let is_implicit = self.object(object).span == Span::default();
                return self.qualified_identifier(expr, package?, name, is_implicit);
            }
        }
        let base = self.any_expr(base, None)?;
        let is_method_expr = base.mode == Mode::Type;
        let receiver = if is_method_expr {
            self.as_value_type(&base)?
        } else {
            self.as_value(base.clone(), None)?.ty
        };
        let mut member = match self.find_member(receiver, self.member_name(name.name)) {
            Ok(member) => member,
            Err(failure) => return self.report_no_member(expr, &base, name, failure),
        };
        let mut generic = None;
        if let MemberKind::Method { func, ref type_args, .. } = member.kind {
            self.context.references.objects.push(func);
            self.info.node_mut(name.id).object = Some(func);
            if member.is_generic {
                let (params, ty) = self.generic_method_signature(func, type_args)?;
                member.ty = ty;
                generic = Some((func, params));
            }
        }

        let mut operand = if is_method_expr {
            self.method_expr(expr, receiver, &member)
        } else {
            self.select(expr, &base, &member)
        };
        if let (Some(operand), Some((method, params))) = (&mut operand, generic) {
            operand.await_type_args(method, params.into());
        }
        self.info.selections.insert(expr.id, Selection { is_method_expr, member });
        operand
    }

    /// The type parameters and the signature of a generic method, given its receiver's type arguments.
    ///
    /// The parameters are new ones. Within `func (List[E]) Map[F any]`, the method of a `List[F]` would
    /// otherwise have the same `F` for its receiver's argument and for its own parameter.
    fn generic_method_signature(
        &mut self,
        method: ObjectId,
        receiver_args: &[TypeId],
    ) -> Option<(Vec<TypeId>, TypeId)> {
        let declared = self.object(method).type_params();
        let (of_receiver, own) = declared.split_at_checked(receiver_args.len())?;
        let params = self.fresh_params(own, &bind(of_receiver, receiver_args));
        let bindings = bind(&declared, &[receiver_args, &params].concat());
        let signature = self.types.substitute(self.object(method).ty, &bindings);
        Some((params, signature))
    }

    /// Looks up the name before a dot, which may be a standard package that is not imported.
    pub(crate) fn find_qualifier(&mut self, ident: Ident) -> Option<ObjectId> {
        self.lookup(ident.name).or_else(|| {
            let host = self.host_package_named(ident.name.as_str());
            let Some(path) = host.or_else(|| go_package_named(ident.name.as_str())) else {
                return self.find(ident);
            };
            let is_available = host.is_some() || crate::load::library::is_built_in(path);
            if is_available && self.file().is_script {
                self.require_allowed(path, ident.span);
                return self.import_implicitly(ident.name, path);
            }
            let hint = match is_available {
                true => format!("add import {path:?}"),
                false => format!("package {path} is in Go's standard library, but not in gol's"),
            };
            let error = Diagnostic::new(ident.span, format!("undefined: {}", ident.name))
                .for_lack_of_declaration();
            let error = error.or_hint(self.advice_on_undefined(ident.name)).or_hint(Some(hint));
            let file = &mut self.files[self.context.file];
            file.missing_imports.insert(ident.name).then(|| self.fail_with(error))?
        })
    }

    fn qualified_identifier<'a>(
        &mut self,
        expr: &'a Expr,
        id: PackageId,
        name: Ident,
        is_implicit: bool,
    ) -> Option<Operand<'a>> {
        let member = self
            .package_member(id, name.name)
            .or_else(|| is_implicit.then(|| self.borrowed_function(id, name))?);
        if let Some(member) = member.filter(|_| name.name.is_exported()) {
            self.info.node_mut(name.id).object = Some(member);
            return self.use_object(expr, member);
        }
        let namesake = self.member_of_namesake(id, name.name);
        let (package, text) = (self.package(id), name.name.as_str());
        if package.origin.is_standard()
            && name.name.is_exported()
            && go_api::may_have(&package.path, text)
        {
            return self
                .fail(name.span, format!("gol's package {} does not have {text}", package.path));
        }
        let title = match member {
            Some(_) if !package.origin.is_standard() => {
                format!("name {text} not exported by package {}", package.name)
            }
            _ => format!("undefined: {}.{text}", package.name),
        };
        let unloaded =
            package.library.iter().flat_map(|library| library.index.names.keys().copied());
        let names = package.scope.keys().map(|name| name.as_str()).chain(unloaded);
        let error = self.suggest(
            Diagnostic::new(name.span, title)
                .or_hint(namesake.map(|(path, _)| format!("{path} has it: import {path:?}"))),
            text,
            names.filter(|name| name.starts_with(char::is_uppercase)),
        );
        self.fail_with(error)
    }

    /// A package that a script has not imported also has the functions of its namesakes, but for
    /// their constructors, whose results would not fit its own types.
    fn borrowed_function(&mut self, package: PackageId, name: Ident) -> Option<ObjectId> {
        let (path, member) = self.member_of_namesake(package, name.name)?;
        self.object(member).as_func().filter(|_| !name.name.as_str().starts_with("New"))?;
        self.require_allowed(path, name.span);
        Some(member)
    }

    /// An exported member of another standard package of the same name, and that package's path.
    fn member_of_namesake(
        &mut self,
        package: PackageId,
        name: Symbol,
    ) -> Option<(&'static str, ObjectId)> {
        let package = Some(self.package(package))
            .filter(|package| package.origin.is_standard() && name.is_exported())?;
        go_packages_named(package.name.as_str()).into_iter().find_map(|path| {
            let namesake = self.library_package(path)?;
            Some((path, self.package_member(namesake, name)?))
        })
    }

    fn select<'a>(
        &mut self,
        expr: &'a Expr,
        base: &Operand,
        member: &Member,
    ) -> Option<Operand<'a>> {
        let is_addressable = base.mode == Mode::Variable || member.indirect;
        if member.needs_address() {
            if !is_addressable {
                let title = format!(
                    "cannot call pointer method {} on {}",
                    member.name.symbol,
                    self.describe(base)
                );
                return self.fail_with(
                    Diagnostic::new(expr.span, title)
                        .with_hint("it has no address: put it in a variable first"),
                );
            }
            self.note_address_taken(base.expr);
        }
        Some(Operand::new(
            expr,
            if member.is_field() && is_addressable { Mode::Variable } else { Mode::Value },
            member.ty,
        ))
    }

    fn method_expr<'a>(
        &mut self,
        expr: &'a Expr,
        receiver: TypeId,
        member: &Member,
    ) -> Option<Operand<'a>> {
        let name = member.name.symbol;
        if member.is_field() {
            let (text, ty) = (self.quote(expr.span), self.type_string(receiver));
            return self
                .fail(expr.span, format!("{text} undefined (type {ty} has no method {name})"));
        }
        if member.needs_address() {
            let ty = self.type_string(receiver);
            let error = Diagnostic::new(
                expr.span,
                format!("invalid method expression {ty}.{name}: it has a pointer receiver"),
            );
            return self.fail_with(error.with_hint(format!("write (*{ty}).{name}")));
        }
        let mut signature = Signature::clone(&*self.signature(member.ty)?);
        signature.params.insert(0, receiver);
        Some(Operand::value(expr, self.types.func(signature)))
    }

    #[cold]
    fn report_no_member<T>(
        &mut self,
        expr: &Expr,
        base: &Operand,
        name: Ident,
        failure: NoMember,
    ) -> Option<T> {
        let (text, ty, symbol) =
            (self.quote(expr.span), self.type_string(base.ty), name.name.as_str());
        match failure {
            NoMember::Unknown => return None,
            NoMember::Ambiguous => {
                return self.fail(name.span, format!("ambiguous selector {text}"));
            }
            NoMember::Missing => {}
        }
        let pointee = self.types.pointee(base.ty);
        let owner = self.type_name_object(pointee.unwrap_or(base.ty));
        let names = self.member_names(base.ty);
        let reason = match pointee {
            Some(pointee) if self.is_interface(pointee) => {
                format!("type {ty} is pointer to interface, not interface")
            }
            Some(pointee) if self.types.is_param(pointee) => {
                format!("type {ty} is pointer to type parameter, not type parameter")
            }
            _ if names.contains(&symbol) && !name.name.is_exported() && symbol != "_" => {
                format!("cannot refer to unexported name {symbol}")
            }
            _ => match owner.and_then(|owner| self.lacking_member(owner, name)) {
                Some(title) => return self.fail(name.span, title),
                None => format!("type {ty} has no field or method {symbol}"),
            },
        };
        let error = self.suggest(
            Diagnostic::new(name.span, format!("{text} undefined ({reason})"))
                .for_lack_of_declaration(),
            symbol,
            names.into_iter(),
        );
        let hint = self.advice_on_member(base, name.name);
        self.fail_with(error.or_hint(hint))
    }

    /// Says so if Go's library has a member of this type that gol's has not.
    pub(super) fn lacking_member(&self, owner: ObjectId, name: Ident) -> Option<String> {
        let owner = self.object(owner);
        let (package, member) =
            (self.package(owner.package?), format!("{}.{}", owner.name, name.name));
        let is_lacking = package.origin.is_standard()
            && name.name.is_exported()
            && go_api::may_have(&package.path, &member);
        is_lacking.then(|| format!("gol's package {} does not have {member}", package.path))
    }

    pub(crate) fn note_address_taken(&mut self, expr: &Expr) {
        let Some(variable) = self.variable_holding(expr) else { return };
        match &mut self.object_mut(variable).kind {
            ObjectKind::Local(local) => local.address_taken = true,
            _ => {
                self.shared_globals.insert(variable);
                self.changed_globals.insert(variable);
            }
        }
    }

    pub(crate) fn note_reassigned(&mut self, expr: &Expr) {
        let Some(variable) = self.variable_holding(expr) else { return };
        match &mut self.object_mut(variable).kind {
            ObjectKind::Local(local) => local.reassigned = true,
            _ => _ = self.changed_globals.insert(variable),
        }
    }

    /// The variable, if any, of whose storage the checked expression is a part.
    fn variable_holding(&mut self, mut expr: &Expr) -> Option<ObjectId> {
        loop {
            expr = match &expr.kind {
                ExprKind::Paren(inner) => inner,
                ExprKind::Selector { base, .. }
                    if self.info.selection(expr.id).is_some_and(|found| !found.member.indirect) =>
                {
                    base
                }
                ExprKind::Index { base, .. } if self.may_be_array(self.info.type_of(base.id)) => {
                    base
                }
                _ => return self.info.object(expr.id),
            };
        }
    }

    pub(super) fn may_be_array(&mut self, ty: TypeId) -> bool {
        self.underlying_types(ty)
            .into_iter()
            .any(|ty| matches!(self.types.kind(ty), TypeKind::Array(..)))
    }
}
