//! What functions are called in tracebacks and by package `runtime`.

use super::{Adapter, Module};
use crate::check::{ObjectId, ObjectKind};
use crate::syntax::Symbol;
use crate::types::{PackageId, TypeId, TypeKind};

impl Module {
    /// Such as `main.sum[...]`, `main.init.0` or `main.(*list[...]).push`.
    pub(super) fn declared_name(&self, id: ObjectId, is_generic: bool) -> String {
        let object = self.checker.object(id);
        if let ObjectKind::Func(func) = &object.kind
            && let Some(receiver) = func.receiver
        {
            let brackets = if func.decl.type_params.is_empty() { "" } else { "[...]" };
            return self.method_name(receiver, object.name) + brackets;
        }
        let package = object.package.expect("a function or variable is in a package");
        let name = format!("{}.{}", self.symbol_prefix(package), object.name);
        match self.checker.number_of_init(id) {
            Some(index) => format!("{name}.{index}"),
            None if is_generic => name + "[...]",
            None => name,
        }
    }

    pub(super) fn adapter_name(&self, adapter: Adapter) -> String {
        match adapter {
            Adapter::Spread(_) => "reflect.call".to_owned(),
            Adapter::Gather(_) => "reflect.makeFuncStub".to_owned(),
            Adapter::MethodValue(..) => "reflect.methodValueCall".to_owned(),
            Adapter::MethodExpression(ty, method) => self.method_name(ty, method.name.symbol),
            Adapter::Bound(ty, method) => self.method_name(ty, method.name.symbol) + "-fm",
        }
    }

    fn method_name(&self, receiver: TypeId, method: Symbol) -> String {
        let pointee = self.checker.types.pointee(receiver);
        let base = pointee.unwrap_or(receiver);
        let declared =
            self.checker.type_name_object(base).map(|object| self.checker.object(object));
        let (TypeKind::Named(_, arguments), Some(declared)) =
            (self.checker.types.kind(base), declared)
        else {
            return format!("go:{}.{method}", self.checker.runtime_type_string(receiver));
        };

        let package = declared.package.map_or("go:builtin".to_owned(), |id| self.symbol_prefix(id));
        let arguments = if arguments.is_empty() { "" } else { "[...]" };
        match pointee {
            Some(_) => format!("{package}.(*{}{arguments}).{method}", declared.name),
            None => format!("{package}.{}{arguments}.{method}", declared.name),
        }
    }

    /// The import path, with no dot after its last slash: the first one there ends the package.
    pub(super) fn symbol_prefix(&self, package: PackageId) -> String {
        let path = self.package_path(package);
        let (parent, last) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        parent.to_owned() + &last.replace('.', "%2e")
    }
}
