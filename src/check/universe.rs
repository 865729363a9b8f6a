//! The predeclared names.

use std::sync::Arc;

use super::decl::NamedDecl;
use super::object::Progress;
use super::{Builtin, Checker, Constant, Object, ObjectId, ObjectKind};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::types::{Basic, Interface, MemberName, Method, Signature, TypeId, TypeKind};

impl Checker {
    pub(super) fn declare_universe(&mut self) {
        self.objects.reserve(128);
        self.universe.reserve(48);
        let basics = Basic::ALL
            .iter()
            .filter(|&&basic| !basic.is_untyped() && basic != Basic::UnsafePointer)
            .map(|basic| (basic.name(), basic.id()));
        for (name, ty) in
            basics.chain([("byte", TypeId::BYTE), ("rune", TypeId::RUNE), ("any", TypeId::ANY)])
        {
            self.predeclare(name, ty, ObjectKind::TypeName(Arc::default()));
        }

        for &builtin in Builtin::ALL.iter().filter(|builtin| !builtin.is_unsafe()) {
            self.predeclare(builtin.name(), TypeId::UNIT, ObjectKind::Builtin(builtin));
        }
        for (name, value) in [("true", true), ("false", false)] {
            self.predeclare(
                name,
                TypeId::UNTYPED_BOOL,
                ObjectKind::Const(Some(Constant::Bool(value))),
            );
        }
        self.predeclare("iota", TypeId::UNTYPED_INT, ObjectKind::Iota);
        self.predeclare("nil", TypeId::UNTYPED_NIL, ObjectKind::Nil);

        // In the order of `NamedId::ERROR` and `NamedId::COMPARABLE`.
        let ty =
            self.types.func(Signature { results: vec![TypeId::STRING], ..Signature::default() });
        let methods = vec![Method { name: MemberName::exported("Error"), ty }];
        self.predeclare_interface(
            "error",
            TypeId::ERROR,
            Interface { methods, ..Interface::default() },
        );
        let comparable = Interface { is_comparable: true, ..Interface::default() };
        self.predeclare_interface("comparable", TypeId::COMPARABLE, comparable);
    }

    fn predeclare(&mut self, name: &str, ty: TypeId, kind: ObjectKind) -> ObjectId {
        let name = Symbol::intern(name);
        let span = Span::default();
        let id = self.add_object(Object {
            name,
            span,
            package: None,
            ty,
            kind,
            is_used: true,
            progress: Progress::Done,
        });
        self.universe.insert(name, id);
        id
    }

    fn predeclare_interface(&mut self, name: &str, ty: TypeId, interface: Interface) {
        let object = self.predeclare(name, ty, ObjectKind::TypeName(Arc::default()));
        let underlying = self.types.intern(TypeKind::Interface(Arc::new(interface)));
        self.named.push(NamedDecl {
            underlying,
            progress: Progress::Done,
            ..NamedDecl::new(object)
        });
    }
}
