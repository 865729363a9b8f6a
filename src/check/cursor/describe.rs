//! Puts the meaning of a name into words, and finds its declaration.

use super::Meaning;
use crate::check::{Checker, Member, MemberKind, ObjectId, ObjectKind};
use crate::source::Span;
use crate::syntax::ast::Ident;
use crate::types::{PackageId, TypeId, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Constant,
    Variable,
    Type,
    Function,
    Method,
    Field,
    Package,
    Keyword,
}

pub struct Description {
    pub kind: NameKind,
    /// A declaration in Go, without a body or a variable's value.
    pub heading: String,
    /// The name in its declaration. It lies in no file for what is predeclared.
    pub declared: Span,
}

impl Checker {
    pub fn describe_meaning(&mut self, meaning: &Meaning) -> Option<Description> {
        let unplaced = |kind, heading| Description { kind, heading, declared: Span::default() };
        match *meaning {
            Meaning::Object(object) => self.describe_object(object),
            Meaning::Member(ty, ref member) => self.describe_member(ty, member),
            Meaning::Exported(package, name) => {
                let object = self.package_member(package, name)?;
                self.describe_object(object)
            }
            Meaning::Implied(path) => Some(unplaced(NameKind::Package, format!("import {path:?}"))),
            Meaning::Keyword => Some(unplaced(NameKind::Keyword, String::new())),
        }
    }

    fn describe_object(&mut self, id: ObjectId) -> Option<Description> {
        // These are shown as they are written, so their types need no working out.
        if !matches!(self.object(id).kind, ObjectKind::Func(_) | ObjectKind::TypeName(_)) {
            self.resolve(id);
        }

        let object = self.object(id);
        let name = object.name;
        let mut declared = object.span;
        let ty = self.type_string(object.ty);
        let (kind, heading) = match &object.kind {
            ObjectKind::Func(func) => {
                let decl = &func.decl;
                let kind =
                    if decl.receiver.is_some() { NameKind::Method } else { NameKind::Function };
                (kind, self.sources.text(decl.span.to(decl.signature.span)).to_owned())
            }
            ObjectKind::Builtin(builtin) => {
                (NameKind::Function, format!("func {}", builtin.name()))
            }
            ObjectKind::Const(Some(value)) => {
                (NameKind::Constant, format!("const {name} {ty} = {value}"))
            }
            ObjectKind::Const(None) | ObjectKind::Iota => {
                (NameKind::Constant, format!("const {name}"))
            }
            ObjectKind::Nil => (NameKind::Constant, "nil".to_owned()),
            ObjectKind::Local(_) | ObjectKind::Global(_) => {
                (NameKind::Variable, format!("var {name} {ty}"))
            }
            ObjectKind::TypeName(_) => (NameKind::Type, self.type_heading(id)),
            ObjectKind::PackageName(package) => {
                let package = (*package)?;
                declared = self.first_file_of(package).unwrap_or(declared);
                (NameKind::Package, format!("import {:?}", self.package(package).path))
            }
            ObjectKind::Label => return None,
        };
        Some(Description { kind, heading, declared })
    }

    fn type_heading(&mut self, id: ObjectId) -> String {
        if let Some(spec) = self.type_spec(id) {
            return format!("type {}", self.sources.text(spec.span));
        }

        let object = self.object(id);
        let name = object.name;
        let ty = object.ty;
        if object.package.is_none() {
            format!("type {name}")
        } else if self.declared_type(id).is_some() {
            let underlying = self.underlying(ty);
            format!("type {name} {}", self.type_string(underlying))
        } else if self.types.is_param(ty) {
            let constraint = self.constraint(ty);
            format!("type {name} {}", self.type_string(constraint))
        } else {
            format!("type {name} = {}", self.type_string(ty))
        }
    }

    /// The start of a package's source.
    fn first_file_of(&self, id: PackageId) -> Option<Span> {
        let package = self.package(id);
        let within = match &package.library {
            Some(library) => library.index.files.first()?.span,
            None => package.scope.values().map(|&object| self.object(object).span).min()?,
        };
        let start = self.sources.file(within)?.span.start;
        Some(Span::new(start, start))
    }

    fn describe_member(&mut self, selected_from: TypeId, member: &Member) -> Option<Description> {
        let name = member.name.symbol;
        let ty = self.type_string(member.ty);
        let (kind, heading) = match member.kind {
            MemberKind::Method { func, .. } => return self.describe_object(func),
            MemberKind::Field(_) => (NameKind::Field, format!("field {name} {ty}")),
            MemberKind::InterfaceMethod(_) => {
                (NameKind::Method, format!("func {name}{}", ty.trim_start_matches("func")))
            }
        };
        let declared = self.declaration_of_member(selected_from, member).unwrap_or_default();
        Some(Description { kind, heading, declared })
    }

    /// Types that are written alike are one type, so several declarations may fit. The one that is
    /// meant is the first after the name of the member's owner.
    fn declaration_of_member(&mut self, selected_from: TypeId, member: &Member) -> Option<Span> {
        let owner = self.owner_of(selected_from, member)?;
        let type_name = self.type_name_object(owner).map(|object| self.object(object));
        let start = type_name.map_or(0, |object| object.span.start);
        let generic = type_name.map_or(owner, |object| object.ty);
        let written = self.underlying(generic);

        let mut namesakes = self.cursor.members.clone();
        namesakes.retain(|(_, name)| name.name == member.name.symbol);
        namesakes.sort_by_key(|&(ty, Ident { span, .. })| {
            (!self.is_watched(span), ty != written, span.start < start, span)
        });
        let declares = |&(ty, _): &(TypeId, _)| {
            let is_embedded_interface = !member.is_field()
                && self.is_interface(ty)
                && self.missing_method(owner, ty).is_none();
            ty == written || is_embedded_interface
        };
        namesakes.into_iter().find(declares).map(|(_, name)| name.span)
    }

    /// The type that has the member itself, and not through an embedded field.
    fn owner_of(&mut self, mut ty: TypeId, member: &Member) -> Option<TypeId> {
        for &index in &member.path {
            let base = self.without_pointer(ty);
            let TypeKind::Struct(fields) = self.underlying_kind(base) else { return None };
            ty = fields[index as usize].ty;
        }
        let owner = self.without_pointer(ty);
        Some(if self.types.is_param(owner) { self.constraint(owner) } else { owner })
    }
}
