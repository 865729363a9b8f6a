//! Finding fields and methods, through embedded fields.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::check::{Checker, Member, MemberKind};
use crate::syntax::Symbol;
use crate::types::{Field, MemberName, TypeId, TypeKind, bind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoMember {
    Missing,
    Ambiguous,
    /// Missing, but a type that had an error might have supplied it.
    Unknown,
}

/// A type reached through embedded fields.
#[derive(Clone)]
struct Embedded {
    ty: TypeId,
    path: SmallVec<[u32; 4]>,
    indirect: bool,
    /// There is another way to it of the same length.
    is_ambiguous: bool,
}

impl Member {
    /// Whether it can be selected only from an addressable value, whose address is then taken.
    pub fn needs_address(&self) -> bool {
        !self.indirect && matches!(self.kind, MemberKind::Method { has_pointer_receiver: true, .. })
    }

    /// Whether an interface can call it on a value that has no address.
    pub fn is_in_method_set(&self) -> bool {
        !self.is_field() && !self.needs_address() && !self.is_generic
    }

    pub fn is_field(&self) -> bool {
        matches!(self.kind, MemberKind::Field(_))
    }
}

impl Checker {
    /// The field or method of an addressable value of type `ty`.
    pub fn lookup_field_or_method(&mut self, ty: TypeId, name: MemberName) -> Option<Member> {
        self.find_member(ty, name).ok()
    }

    /// The method in the method set of `ty`.
    pub fn lookup_method(&mut self, ty: TypeId, name: MemberName) -> Option<Member> {
        self.lookup_field_or_method(ty, name).filter(Member::is_in_method_set)
    }

    pub(crate) fn find_member(&mut self, ty: TypeId, name: MemberName) -> Result<Member, NoMember> {
        let underlying = self.underlying(ty);
        let pointee = self.types.pointee(underlying);
        let base = pointee.unwrap_or(ty);
        if name.symbol.is_blank()
            || pointee.is_some() && (self.types.is_param(base) || self.is_interface(base))
        {
            return Err(NoMember::Missing);
        }

        let start = Embedded {
            ty: base,
            path: SmallVec::new(),
            indirect: pointee.is_some(),
            is_ambiguous: false,
        };

        let member = match self.own_member(&start, name) {
            Some(member) => member,
            None => self.promoted_member(start, name)?,
        };

        // A defined pointer type has the fields of what it points to, but no methods.
        if pointee.is_some() && ty != underlying && !member.is_field() {
            Err(NoMember::Missing)
        } else {
            Ok(member)
        }
    }

    /// Searches one depth of embedding after another.
    fn promoted_member(&mut self, start: Embedded, name: MemberName) -> Result<Member, NoMember> {
        let mut seen = FxHashSet::from_iter([self.generic_origin(start.ty)]);
        let mut level = vec![start];
        let mut failure = NoMember::Missing;
        while !level.is_empty() {
            if level.iter().any(|outer| self.valid(outer.ty).is_none()) {
                failure = NoMember::Unknown;
            }
            level = self.next_level(&level, &mut seen);

            // The shallowest member wins, if it is the only one at its depth.
            let mut found = level
                .iter()
                .filter_map(|embedded| Some((self.own_member(embedded, name)?, embedded)));
            match (found.next(), found.next()) {
                (Some((member, embedded)), None) if !embedded.is_ambiguous => return Ok(member),
                (Some(_), _) => return Err(NoMember::Ambiguous),
                (None, _) => {}
            }
        }
        Err(failure)
    }

    fn next_level(&mut self, level: &[Embedded], seen: &mut FxHashSet<TypeId>) -> Vec<Embedded> {
        let mut next: Vec<Embedded> = Vec::new();
        let mut positions = FxHashMap::<TypeId, usize>::default();
        for outer in level {
            let TypeKind::Struct(fields) = self.underlying_kind(outer.ty) else { continue };
            let find =
                || (0..fields.len() as u32).filter(|&at| fields[at as usize].is_embedded).collect();
            let embedded = self.cache.embedded.entry(outer.ty).or_insert_with(find).clone();
            for &index in embedded.iter() {
                let field = &fields[index as usize];
                let pointee = self.types.pointee(field.ty);
                let ty = pointee.unwrap_or(field.ty);
                let origin = self.generic_origin(ty);
                if let Some(&position) = positions.get(&origin) {
                    next[position].is_ambiguous = true;
                } else if seen.insert(origin) {
                    positions.insert(origin, next.len());
                    let path = outer.path.iter().copied().chain([index]).collect();
                    next.push(Embedded {
                        ty,
                        path,
                        indirect: outer.indirect || pointee.is_some(),
                        ..*outer
                    });
                }
            }
        }
        next
    }

    /// All instances of a generic type have the same names in them, so a search needs only the first.
    fn generic_origin(&self, ty: TypeId) -> TypeId {
        self.type_name_object(ty).map_or(ty, |object| self.object(object).ty)
    }

    fn own_member(&mut self, embedded: &Embedded, name: MemberName) -> Option<Member> {
        let (ty, kind) = self.concrete_method(embedded.ty, name).or_else(|| {
            let owner = if self.types.is_param(embedded.ty) {
                self.constraint(embedded.ty)
            } else {
                embedded.ty
            };
            match self.underlying_kind(owner) {
                TypeKind::Struct(fields) if owner == embedded.ty => {
                    let index = self.field_index(owner, &fields, name)?;
                    Some((fields[index].ty, MemberKind::Field(index as u32)))
                }
                TypeKind::Interface(interface) => {
                    let index = interface.method_index(name)?;
                    Some((interface.methods[index].ty, MemberKind::InterfaceMethod(index as u32)))
                }
                _ => None,
            }
        })?;
        let is_generic = match kind {
            MemberKind::Method { func, .. } => {
                self.object(func).as_func().is_some_and(|func| !func.decl.type_params.is_empty())
            }
            _ => false,
        };
        let path = embedded.path.clone();
        Some(Member { name, path, indirect: embedded.indirect, ty, kind, is_generic })
    }

    /// Where `name` is among `fields`, which are those of `ty`.
    pub(crate) fn field_index(
        &mut self,
        ty: TypeId,
        fields: &[Field],
        name: MemberName,
    ) -> Option<usize> {
        const MOST_TO_SCAN: usize = 64;
        if name.symbol.is_blank() {
            return None;
        }
        if fields.len() <= MOST_TO_SCAN {
            return fields.iter().position(|field| field.name == name);
        }
        let index = || fields.iter().map(|field| field.name).zip(0..).collect();
        self.cache.fields.entry(ty).or_insert_with(index).get(&name).copied()
    }

    fn concrete_method(&mut self, ty: TypeId, name: MemberName) -> Option<(TypeId, MemberKind)> {
        let TypeKind::Named(named, type_args) = self.types.kind(ty).clone() else { return None };
        if name.package.is_some()
            && name.package != self.object(self.named_decl(named).object).package
        {
            return None;
        }

        let func = self.declared_method(named, name.symbol)?;
        self.resolve(func);
        let method = self.object(func).as_func()?;
        let has_pointer_receiver =
            method.receiver.is_some_and(|receiver| self.types.pointee(receiver).is_some());
        let is_valid = method.receiver != Some(TypeId::INVALID);
        let generic = self.object(func).ty;
        let bindings = bind(&method.type_params, &type_args);
        let ty = if is_valid { self.types.substitute(generic, &bindings) } else { TypeId::INVALID };
        Some((ty, MemberKind::Method { func, type_args, has_pointer_receiver }))
    }

    /// The names that might be selected from a value of `ty`, in no order and with repeats.
    pub(crate) fn member_names(&mut self, ty: TypeId) -> Vec<&'static str> {
        self.member_symbols(ty).into_iter().map(Symbol::as_str).collect()
    }

    /// The same. Interning one of the program's names again would keep it after the program has gone.
    pub(crate) fn member_symbols(&mut self, ty: TypeId) -> Vec<Symbol> {
        let ty = if self.types.is_param(ty) {
            self.constraint(ty)
        } else {
            self.types.pointee(ty).unwrap_or(ty)
        };

        let mut level =
            vec![Embedded { ty, path: SmallVec::new(), indirect: false, is_ambiguous: false }];
        let mut names = Vec::new();
        let mut seen = FxHashSet::default();
        while !level.is_empty() && !self.has_too_many_errors() {
            for embedded in &level {
                match self.underlying_kind(embedded.ty) {
                    TypeKind::Struct(fields) => {
                        names.extend(fields.iter().map(|field| field.name.symbol))
                    }
                    TypeKind::Interface(found) => {
                        names.extend(found.methods.iter().map(|method| method.name.symbol))
                    }
                    _ => {}
                }
                let Some(decl) = self.named_id(embedded.ty).map(|named| self.named_decl(named))
                else {
                    continue;
                };
                names.extend(decl.methods.keys());
                let object = self.object(decl.object);
                let library =
                    object.package.and_then(|package| self.package(package).library.as_ref());
                let unloaded =
                    library.and_then(|library| library.index.methods.get(object.name.as_str()));
                names.extend(unloaded.into_iter().flatten().map(|method| Symbol::intern(method.0)));
            }
            level = self.next_level(&level, &mut seen);
        }
        names
    }
}
