//! Type declarations.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Delayed, Source};
use crate::check::limits::MAX_TYPE_DEPTH;
use crate::check::object::Progress;
use crate::check::{Checker, ObjectId, ObjectKind};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{ExprKind, InterfaceElem, TypeSpec};
use crate::types::{NamedId, TypeId, TypeKind};

pub(crate) struct NamedDecl {
    pub object: ObjectId,
    /// Those of the enclosing function, then the type's own.
    pub params: Arc<[TypeId]>,
    /// Tells apart the types declared within a package's functions. Zero at package level.
    pub local_number: u32,
    pub methods: FxHashMap<Symbol, ObjectId>,
    pub underlying: TypeId,
    /// How deeply values nest within one of this type.
    pub depth: usize,
    /// Of `underlying`.
    pub progress: Progress,
}

impl NamedDecl {
    pub fn new(object: ObjectId) -> NamedDecl {
        NamedDecl {
            object,
            params: Arc::default(),
            local_number: 0,
            methods: FxHashMap::default(),
            depth: 0,
            underlying: TypeId::INVALID,
            progress: Progress::Pending,
        }
    }
}

impl Checker {
    /// The declaration of a defined type.
    pub fn type_name_object(&self, ty: TypeId) -> Option<ObjectId> {
        self.named_id(ty).map(|named| self.named_decl(named).object)
    }

    pub(crate) fn named_id(&self, ty: TypeId) -> Option<NamedId> {
        match *self.types.kind(ty) {
            TypeKind::Named(named, _) => Some(named),
            _ => None,
        }
    }

    pub(crate) fn named_decl(&self, named: NamedId) -> &NamedDecl {
        &self.named[named.0 as usize]
    }

    pub(crate) fn named_decl_mut(&mut self, named: NamedId) -> &mut NamedDecl {
        &mut self.named[named.0 as usize]
    }

    /// The defined type that the object declares; an alias declares none.
    pub(crate) fn declared_type(&self, object: ObjectId) -> Option<NamedId> {
        self.named_id(self.object(object).ty)
            .filter(|&named| self.named_decl(named).object == object)
    }

    pub(super) fn define_type(&mut self, spec: &TypeSpec) -> ObjectId {
        if spec.is_alias && spec.type_params.is_empty() {
            self.require_version(spec.name.span, 9, "type alias");
        } else if spec.is_alias {
            self.require_version(spec.name.span, 23, "generic type alias");
        }

        let own = self.define_type_params(&spec.type_params);
        let object = self.define(spec.name, TypeId::INVALID, ObjectKind::TypeName(own.clone()));
        if !spec.is_alias {
            let params: Arc<[TypeId]> =
                self.context.type_params.iter().chain(&*own).copied().collect();
            let named = NamedId(self.named.len() as u32);
            self.object_mut(object).ty = self.types.intern(TypeKind::Named(named, params.clone()));
            self.named.push(NamedDecl { params, ..NamedDecl::new(object) });
            if self.context.bodies.is_empty() {
                for &param in own.iter() {
                    self.param_decl_mut(param).awaits = Some(object);
                }
            }
        }
        object
    }

    /// A type declared in a function needs the block that it is in, so it is resolved at once.
    pub(crate) fn declare_local_type(&mut self, spec: &TypeSpec) {
        let object = self.define_type(spec);
        self.declare(object);
        if let Some(named) = self.declared_type(object) {
            self.local_types += 1;
            let number = self.recorded_local_number(object).unwrap_or(self.local_types);
            self.named_decl_mut(named).local_number = number;
            self.resolve_underlying(named, spec);
            self.with_type_params(object, |this, params| {
                this.resolve_constraints(&spec.type_params, params)
            });
        } else {
            self.object_mut(object).progress = Progress::Resolving;
            self.while_resolving(object, |this| this.resolve_alias(object, spec));
            self.object_mut(object).progress = Progress::Done;
        }
    }

    pub(super) fn resolve_alias(&mut self, object: ObjectId, spec: &TypeSpec) {
        self.object_mut(object).ty = self.with_type_params(object, |this, params| {
            this.resolve_constraints(&spec.type_params, params);
            let ty = this.type_or_constraint(&spec.ty);
            if params.contains(&ty) {
                this.error(spec.ty.span, "an alias cannot stand for its own type parameter");
            }
            ty
        });
    }

    pub(super) fn complete_type(&mut self, object: ObjectId) {
        let Some(named) = self.declared_type(object) else { return };
        self.declared_underlying(named);
        self.resolve_awaited_constraints(object);
        self.delay(Delayed::MemberNames(named));
    }

    /// Resolves the constraints of a package-level defined type, unless that has begun.
    pub(crate) fn resolve_awaited_constraints(&mut self, object: ObjectId) {
        let params = self.object(object).type_params();
        let mut was_awaited = false;
        for &param in params.iter() {
            was_awaited |= self.param_decl_mut(param).awaits.take().is_some();
        }
        if was_awaited {
            self.in_type_spec(object, |this, spec| {
                this.with_type_params(object, |this, params| {
                    this.resolve_constraints(&spec.type_params, params)
                });
            });
        }
    }

    /// The underlying type, in terms of the declaration's type parameters.
    pub(crate) fn declared_underlying(&mut self, named: NamedId) -> TypeId {
        let NamedDecl { object, progress, .. } = *self.named_decl(named);
        match progress {
            Progress::Done => {}
            Progress::Resolving => self.report_cycle_at(object),
            Progress::Pending => {
                self.in_type_spec(object, |this, spec| this.resolve_underlying(named, spec))
            }
        }
        self.named_decl(named).underlying
    }

    /// Leaves a type that is part of a cycle invalid.
    pub(super) fn abandon_type(&mut self, object: ObjectId) {
        if let Some(named) = self.declared_type(object) {
            self.named_decl_mut(named).progress = Progress::Done;
        }
    }

    pub(crate) fn type_spec(&self, object: ObjectId) -> Option<Arc<TypeSpec>> {
        match &self.declarations.get(&object)?.source {
            Source::Type(spec) => Some(spec.clone()),
            _ => None,
        }
    }

    /// Where a defined interface of the program declares a method; failing that, where it is declared.
    pub(crate) fn interface_method_span(&self, interface: TypeId, method: Symbol) -> Option<Span> {
        let spec = self.type_spec(
            self.type_name_object(interface).filter(|&object| self.is_in_program(object))?,
        )?;
        let ExprKind::InterfaceType(elems) = &spec.ty.kind else { return Some(spec.name.span) };
        let declared = elems.iter().find_map(|elem| match elem {
            InterfaceElem::Method { name, .. } if name.name == method => Some(name.span),
            _ => None,
        });
        declared.or(Some(spec.name.span))
    }

    fn in_type_spec(&mut self, object: ObjectId, check: impl FnOnce(&mut Checker, &TypeSpec)) {
        if let Some(spec) = self.type_spec(object) {
            self.in_file(self.declarations[&object].file, |this| check(this, &spec));
        }
    }

    fn resolve_underlying(&mut self, named: NamedId, spec: &TypeSpec) {
        let object = self.named_decl(named).object;
        self.named_decl_mut(named).progress = Progress::Resolving;
        self.while_resolving(object, |this| {
            let written =
                this.with_type_params(object, |this, _| this.type_or_constraint(&spec.ty));
            if this.types.is_param(written) {
                return this
                    .error(spec.ty.span, "cannot use a type parameter as RHS in type declaration");
            }
            let underlying = this.underlying(written);
            let depth = this.resolve_contents(underlying, 0, &mut FxHashMap::default());

            // A cycle through this type has marked it done, and it then stays invalid.
            if this.named_decl(named).progress == Progress::Resolving
                && this.is_shallow_enough(spec.name.span, depth)
            {
                let decl = this.named_decl_mut(named);
                decl.underlying = underlying;
                decl.depth = depth;
            }
        });
        self.named_decl_mut(named).progress = Progress::Done;
    }

    /// Resolves the types that a value of `ty` holds directly, and returns how deeply they nest. If one
    /// of them holds the type being declared, that shows as a cycle; so a resolved type has a finite size.
    fn resolve_contents(
        &mut self,
        ty: TypeId,
        level: usize,
        depths: &mut FxHashMap<TypeId, usize>,
    ) -> usize {
        if let Some(&known) = depths.get(&ty) {
            return known;
        }
        let underlying = self.underlying(ty);
        if let TypeKind::Named(named, args) = self.types.kind(ty)
            && args.is_empty()
        {
            return self.named_decl(*named).depth;
        }

        let contents = match self.types.kind(underlying) {
            _ if level > MAX_TYPE_DEPTH => return level,
            TypeKind::Array(elem, _) => vec![*elem],
            TypeKind::Struct(fields) => fields.iter().map(|field| field.ty).collect(),
            _ => return 0,
        };
        self.depth += 1;
        let depth = contents
            .into_iter()
            .map(|inner| self.resolve_contents(inner, level + 1, depths) + 1)
            .max();
        self.depth -= 1;
        *depths.entry(ty).or_insert(depth.unwrap_or(0))
    }
}
