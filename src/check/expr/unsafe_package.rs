//! Package `unsafe`, whose functions are built in.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Operand, Usage};
use crate::check::object::Progress;
use crate::check::{Builtin, Checker, Constant, MAX_TYPE_SIZE, Member, MemberKind};
use crate::check::{Object, ObjectKind};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{Basic, PackageId, TypeId, TypeKind};

impl Checker {
    pub(crate) fn declare_unsafe(&mut self, package: PackageId) {
        let pointer = ("Pointer", TypeId::UNSAFE_POINTER, ObjectKind::TypeName(Arc::default()));
        let functions = Builtin::ALL.iter().filter_map(|&builtin| {
            let name = builtin.name().strip_prefix("unsafe.")?;
            Some((name, TypeId::UNIT, ObjectKind::Builtin(builtin)))
        });

        for (name, ty, kind) in functions.chain([pointer]) {
            let name = Symbol::intern(name);
            let object = self.add_object(Object {
                name,
                span: Span::default(),
                package: Some(package),
                ty,
                kind,
                is_used: true,
                progress: Progress::Done,
            });
            self.package_mut(package).scope.insert(name, object);
        }
    }

    /// The operands have been counted.
    pub(super) fn unsafe_builtin<'a>(
        &mut self,
        call: &'a Expr,
        builtin: Builtin,
        operands: &mut [Operand],
        usage: Usage,
    ) -> Option<Operand<'a>> {
        let since = match builtin {
            Builtin::Add | Builtin::Slice => 17,
            Builtin::SliceData | Builtin::String | Builtin::StringData => 20,
            _ => return self.measure(call, builtin, &mut operands[0], usage),
        };
        self.require_version(call.span, since, builtin.name());

        let byte_pointer = self.types.pointer_to(TypeId::BYTE);
        let ty = match (builtin, operands) {
            (Builtin::Add, [pointer, distance]) => {
                self.assign(pointer, TypeId::UNSAFE_POINTER, usage)?;
                self.demand_type(distance, TypeId::INT)?;
                if !self.all_basic(distance.ty, Basic::is_integer) {
                    return self.reject(distance, "invalid argument: length {} must be integer");
                }
                TypeId::UNSAFE_POINTER
            }
            (Builtin::Slice, [pointer, len]) => {
                let TypeKind::Pointer(elem) = self.core_kind(pointer.ty) else {
                    return self.reject(pointer, "invalid argument: {} is not a pointer");
                };
                self.as_index(len, None)?;
                self.types.slice_of(elem)
            }
            (Builtin::SliceData, [slice]) => {
                let TypeKind::Slice(elem) = self.core_kind(slice.ty) else {
                    return self.reject(slice, "invalid argument: {} is not a slice");
                };
                self.types.pointer_to(elem)
            }
            (Builtin::String, [pointer, len]) => {
                self.assign(pointer, byte_pointer, usage)?;
                self.as_index(len, None)?;
                TypeId::STRING
            }
            (_, operands) => {
                self.assign(&mut operands[0], TypeId::STRING, usage)?;
                byte_pointer
            }
        };
        Some(Operand::value(call, ty))
    }

    /// `Sizeof`, `Alignof` or `Offsetof`.
    fn measure<'a>(
        &mut self,
        call: &'a Expr,
        builtin: Builtin,
        operand: &mut Operand,
        usage: Usage,
    ) -> Option<Operand<'a>> {
        let ty = match builtin {
            Builtin::Offsetof => self.struct_of_field(operand)?,
            _ => self.assign_default(operand, usage)?,
        };
        if self.has_variable_size(ty, &mut FxHashSet::default()) {
            return Some(Operand::value(call, TypeId::UINTPTR));
        }
        if builtin != Builtin::Alignof && self.size_of(ty) >= MAX_TYPE_SIZE {
            return self.reject(operand, "{} is too large");
        }

        let bytes = match builtin {
            Builtin::Sizeof => self.size_of(ty),
            Builtin::Alignof => self.align_of(ty),
            _ => {
                let field = self.info.selection(operand.expr.unparen().id)?.member.clone();
                self.offset_of(ty, &field)
            }
        };
        Some(Operand::constant(call, TypeId::UINTPTR, Constant::int(bytes)))
    }

    /// The struct from which an operand of `Offsetof` selects.
    fn struct_of_field(&mut self, operand: &Operand) -> Option<TypeId> {
        let expr = operand.expr.unparen();
        let (ExprKind::Selector { base, .. }, Some(selection)) =
            (&expr.kind, self.info.selection(expr.id).cloned())
        else {
            return self.reject(operand, "invalid argument: {} is not a selector expression");
        };
        if !selection.member.is_field() {
            return self.reject(operand, "invalid argument: {} is a method value");
        }

        let whole = self.without_pointer(self.info.type_of(base.id));
        let mut holder = whole;
        for &index in &selection.member.path {
            holder = self.field_type(holder, index)?;
            if matches!(self.underlying_kind(holder), TypeKind::Pointer(_)) {
                return self.reject(operand, "invalid argument: {} is embedded via a pointer");
            }
        }
        Some(whole)
    }

    /// Where a field lies in a struct, or in one that `ty` points at. No other pointer leads to it.
    pub fn offset_of(&mut self, ty: TypeId, field: &Member) -> u64 {
        let MemberKind::Field(last) = field.kind else { unreachable!("a method has no offset") };
        let mut holder = self.without_pointer(ty);
        let mut offset = 0;
        for &index in field.path.iter().chain([&last]) {
            let Some(inner) = self.field_type(holder, index) else { break };
            offset += self.field_offsets(holder)[index as usize];
            holder = inner;
        }
        offset
    }

    pub(crate) fn without_pointer(&mut self, ty: TypeId) -> TypeId {
        let underlying = self.underlying(ty);
        self.types.pointee(underlying).unwrap_or(ty)
    }

    /// Absent if the struct's declaration has an error.
    fn field_type(&mut self, holder: TypeId, index: u32) -> Option<TypeId> {
        match self.underlying_kind(holder) {
            TypeKind::Struct(fields) => Some(fields[index as usize].ty),
            _ => None,
        }
    }

    /// Whether a value of the type holds one of a type parameter.
    fn has_variable_size(&mut self, ty: TypeId, seen: &mut FxHashSet<TypeId>) -> bool {
        if !self.types.has_params(ty) || !seen.insert(ty) {
            return false;
        }
        match self.underlying_kind(ty) {
            TypeKind::Param(_) => true,
            TypeKind::Array(elem, _) => self.has_variable_size(elem, seen),
            TypeKind::Struct(fields) => {
                fields.iter().any(|field| self.has_variable_size(field.ty, seen))
            }
            _ => false,
        }
    }
}
