//! What declaring a name again means for earlier code.
//!
//! A function or method with an earlier signature takes the place of the old one everywhere. Anything
//! else only hides it, and the entry gets a note that says so.

use super::{Binding, Change, Entry};

use crate::check::decl::Delayed;
use crate::check::{Checker, Member, ObjectId, ObjectKind};
use crate::syntax::Symbol;
use crate::types::{Method, NamedId, TypeId, TypeKind, bind};

impl Checker {
    /// Makes the last entry's declarations final, and notes in it what they mean for earlier code.
    pub fn commit_entry(&mut self, entry: &mut Entry) {
        for change @ Change { binding, before, after } in self.session.changes.clone() {
            let Some(after) = after else { continue };
            let original = self.find_original(binding, after);
            entry.redefined.extend(original.map(|original| (original, after)));
            if let Binding::Method(_, name) = binding {
                entry.methods.push(name);
                self.session.method_changes.entry(name).or_default().push(change);
            }
            if let Some(before) = before {
                let follows = original.is_some() && self.has_same_signature(before, after);
                if follows {
                    self.object_mut(after).is_used |= self.object(before).is_used;
                } else {
                    entry.notes.extend(self.note_on_hiding(binding, before));
                }
            }
        }
    }

    /// The method of `ty` with this name and signature: in its method set, unless the value `is_addressable`.
    /// Code is compiled after it is checked, and by then a later entry may have taken the method away. So
    /// if there is none now, this finds the last that there was.
    pub fn method_as_checked(
        &mut self,
        ty: TypeId,
        wanted: Method,
        is_addressable: bool,
    ) -> Option<Member> {
        let find = |this: &mut Checker| {
            let member = this.lookup_field_or_method(ty, wanted.name)?;
            let is_usable = member.is_in_method_set()
                || is_addressable && member.needs_address() && !member.is_generic;
            (is_usable && member.ty == wanted.ty).then_some(member)
        };
        find(self).or_else(|| {
            // Take the declarations of this name back one by one, and afterwards make them all again.
            let changes = self.session.method_changes.get(&wanted.name.symbol)?.clone();
            let found = changes.iter().rev().find_map(|change| {
                self.rebind(change.binding, change.before);
                find(self)
            });
            for change in changes.iter() {
                self.rebind(change.binding, change.after);
            }
            found
        })
    }

    /// Gives a type of an earlier entry a method, in the place of any that an earlier entry gave it.
    pub(crate) fn attach_late_method(&mut self, named: NamedId, method: ObjectId) {
        let name = self.object(method).name;
        let decl = self.named_decl(named);
        let is_earlier = |object| self.session.is_from_earlier_entry(object);
        let is_own = self.object(decl.object).package == self.object(method).package;
        if is_own
            && is_earlier(decl.object)
            && decl.methods.get(&name).is_none_or(|&other| is_earlier(other))
        {
            let binding = Binding::Method(named, name);
            let before = self.rebind(binding, Some(method));
            self.session.log(binding, before, method);
            self.delayed.push(Delayed::MemberNames(named));
        } else if self.session.is_active() && !decl.methods.contains_key(&name) {
            self.session.log(Binding::Method(named, name), None, method);
        }
    }

    /// The first declaration that had this function's name and signature, if it is not the first itself.
    fn find_original(&mut self, binding: Binding, function: ObjectId) -> Option<ObjectId> {
        self.object(function).as_func()?;
        let mut earlier = self.session.signatures.remove(&binding).unwrap_or_default();
        let original =
            earlier.iter().copied().find(|&first| self.has_same_signature(first, function));
        if original.is_none() {
            earlier.push(function);
        }
        self.session.signatures.insert(binding, earlier);
        original
    }

    /// Whether they differ in nothing but the names of their parameters, of either kind.
    fn has_same_signature(&mut self, a: ObjectId, b: ObjectId) -> bool {
        let parts = |function: ObjectId| {
            let object = self.object(function);
            let func = object.as_func()?;
            let constraints =
                func.type_params.iter().map(|&param| self.param_decl(param).constraint);
            let types: Vec<TypeId> = constraints.chain(func.receiver).chain([object.ty]).collect();
            Some((func.type_params.clone(), types))
        };
        let (Some((a_params, a)), Some((b_params, b))) = (parts(a), parts(b)) else { return false };
        if a_params.len() != b_params.len() {
            return false;
        }
        let bindings = bind(&a_params, &b_params);
        a.into_iter().map(|ty| self.types.substitute(ty, &bindings)).eq(b)
    }

    fn note_on_hiding(&self, binding: Binding, hidden: ObjectId) -> Option<String> {
        let object = self.object(hidden);
        let name = object.name;
        let old = self.type_string(object.ty);
        Some(match (binding, &object.kind) {
            (Binding::Method(named, _), _) => {
                let owner = self.object(self.named_decl(named).object).name;
                format!("{owner}.{name} has a new signature: earlier callers keep the old method")
            }
            (_, ObjectKind::Func(_)) if name != "main" => {
                format!("{name} is no longer a {old}: earlier callers keep the old function")
            }
            (_, ObjectKind::TypeName(_)) if object.is_used => {
                format!(
                    "{name} is a new type: earlier values, functions and methods keep the old one"
                )
            }
            (_, ObjectKind::Global(_)) if binding != Binding::Name(Symbol::BLANK) => {
                let user = self.object(self.function_that_uses(hidden)?).name;
                format!(
                    "{name} is a new variable: {user} keeps the old one, which = would have changed"
                )
            }
            _ => return None,
        })
    }

    /// The oldest function, method or closure in a variable that names `variable`, and still has a name.
    fn function_that_uses(&self, variable: ObjectId) -> Option<ObjectId> {
        if self.is_private_to_script(variable) {
            return None;
        }
        let methods = self.session.method_changes.values().flatten().filter_map(|change| {
            let Binding::Method(named, name) = change.binding else { return None };
            self.named_decl(named).methods.get(&name)
        });
        let uses = |user: &ObjectId| {
            let declared = self.declarations.get(user).filter(|_| self.is_function(*user));
            let named = declared.map(|declared| &declared.references.objects);
            named.or(self.session.closures.get(user)).is_some_and(|all| all.contains(&variable))
        };
        self.package(self.session_package())
            .scope
            .values()
            .chain(methods)
            .copied()
            .filter(uses)
            .min()
    }

    /// Follows the checking of an entry's statements, and notes those like `f := func() { … }`.
    pub(super) fn note_closures(&mut self) {
        for variable in self.session.changes.iter().filter_map(|change| change.after) {
            let start = self.object(variable).span.start;
            let mut statements = self.script_statements.iter();
            if self.is_function(variable)
                && let Some((_, named)) =
                    statements.find(|(span, _)| (span.start..span.end).contains(&start))
            {
                self.session.closures.insert(variable, named.objects.clone());
            }
        }
    }

    fn is_function(&self, object: ObjectId) -> bool {
        matches!(self.types.kind(self.object(object).ty), TypeKind::Func(_))
    }

    /// The name of the entry that declared a type, if a later one has given its name to something else.
    pub(crate) fn entry_of_hidden_type(&self, named: NamedId) -> Option<&str> {
        let decl = self.named_decl(named);
        let object = self.object(decl.object);
        let package = self.session.has_begun.then(|| self.session_package())?;
        let is_hidden = object.package == Some(package)
            && decl.local_number == 0
            && self.package(package).scope.get(&object.name) != Some(&decl.object);
        Some(&self.sources.file(object.span).filter(|_| is_hidden)?.name)
    }
}
