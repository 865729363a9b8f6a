//! Writing types, both as compile errors do and as a running program does.

use crate::check::Checker;
use crate::types::{
    Basic, ChanDir, Field, Interface, MemberName, NamedId, PackageId, Signature, Term, TypeId,
    TypeKind,
};

/// Types share their parts, so a name can be exponentially longer than the source. It is cut at these.
const LONGEST_IN_ERROR: usize = 200;
const LONGEST_AT_RUN_TIME: usize = 1 << 16;

impl Checker {
    /// As compile errors write it.
    pub fn type_string(&self, ty: TypeId) -> String {
        self.written(Style::Error, |writer| writer.ty(ty))
    }

    /// As `%T` writes it.
    pub fn runtime_type_string(&self, ty: TypeId) -> String {
        self.written(Style::Runtime, |writer| writer.ty(ty))
    }

    pub(crate) fn type_list_string(&self, types: &[TypeId], is_variadic: bool) -> String {
        self.written(Style::Error, |writer| writer.list(types, is_variadic))
    }

    pub(crate) fn union_string(&self, terms: &[Term]) -> String {
        self.written(Style::Error, |writer| writer.union(terms))
    }

    fn written(&self, style: Style, write: impl FnOnce(&mut Writer)) -> String {
        let room = if style == Style::Error { LONGEST_IN_ERROR } else { LONGEST_AT_RUN_TIME };
        let mut writer = Writer { checker: self, style, text: String::new(), room };
        write(&mut writer);
        if writer.is_full() { writer.text + "…" } else { writer.text }
    }
}

/// Which of its two names an error gives `uint8` and `int32`.
///
/// An alias is the type that it stands for, so no type remembers how it was written. Errors use the
/// names that the code so far has used; if that has used both of a pair, the one with the size.
#[derive(Default)]
pub(crate) struct Spellings {
    program_says_uint8: bool,
    program_says_int32: bool,
    has_met_rune: bool,
}

impl Spellings {
    /// Notes the name of a predeclared type, in the program or else in the library.
    pub fn note(&mut self, name: &str, is_in_program: bool) {
        match name {
            "uint8" => self.program_says_uint8 |= is_in_program,
            "int32" => self.program_says_int32 |= is_in_program,
            "rune" => self.note_rune(),
            _ => {}
        }
    }

    /// Notes a rune that has come without the name: a literal, or one from a range over a string.
    pub fn note_rune(&mut self) {
        self.has_met_rune = true;
    }

    fn of(&self, basic: Basic) -> &'static str {
        match basic {
            Basic::Uint8 if !self.program_says_uint8 => "byte",
            Basic::Int32 if self.has_met_rune && !self.program_says_int32 => "rune",
            _ => basic.name(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Error,
    Runtime,
    /// Within type arguments at run time, where packages go by their paths.
    RuntimeArgument,
}

struct Writer<'a> {
    checker: &'a Checker,
    style: Style,
    text: String,
    room: usize,
}

impl Writer<'_> {
    fn is_full(&self) -> bool {
        self.text.len() > self.room
    }

    fn put(&mut self, text: &str) -> &mut Self {
        if !self.is_full() {
            self.text.push_str(text);
        }
        self
    }

    fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            write(self.put(if index > 0 { separator } else { "" }), item);
        }
    }

    fn ty(&mut self, ty: TypeId) {
        if self.is_full() {
            return;
        }
        let checker = self.checker;
        match checker.types.kind(ty) {
            TypeKind::Invalid => _ = self.put("invalid type"),
            TypeKind::Basic(basic) if self.style == Style::Error => {
                _ = self.put(checker.spellings.of(*basic))
            }
            TypeKind::Basic(basic) => _ = self.put(basic.name()),
            TypeKind::Param(_) => {
                _ = self.put(checker.object(checker.param_decl(ty).object).name.as_str())
            }
            TypeKind::Pointer(base) => self.put("*").ty(*base),
            TypeKind::Slice(elem) => self.put("[]").ty(*elem),
            TypeKind::Array(elem, len) => self.put(&format!("[{len}]")).ty(*elem),
            TypeKind::Map(key, elem) => {
                self.put("map[").ty(*key);
                self.put("]").ty(*elem);
            }
            TypeKind::Chan(ChanDir::Recv, elem) => self.put("<-chan ").ty(*elem),
            TypeKind::Chan(ChanDir::Send, elem) => self.put("chan<- ").ty(*elem),
            TypeKind::Chan(ChanDir::Both, elem) => match checker.types.kind(*elem) {
                TypeKind::Chan(ChanDir::Recv, _) => self.put("chan ").list(&[*elem], false),
                _ => self.put("chan ").ty(*elem),
            },
            TypeKind::Func(signature) => self.put("func").signature(signature),
            TypeKind::Tuple(members) => self.list(members, false),
            TypeKind::Struct(fields) => self.braced("struct", fields.is_empty(), |this| {
                this.each(&**fields, "; ", Self::field)
            }),
            TypeKind::Interface(_) if ty == TypeId::ANY && self.style == Style::Error => {
                _ = self.put("any")
            }
            TypeKind::Interface(interface) => self.interface(interface, ty == TypeId::ANY),
            TypeKind::Named(named, args) => self.named(*named, args),
        }
    }

    fn list(&mut self, types: &[TypeId], is_variadic: bool) {
        self.put("(").each(types.iter().enumerate(), ", ", |this, (index, &ty)| {
            match *this.checker.types.kind(ty) {
                TypeKind::Slice(elem) if is_variadic && index + 1 == types.len() => {
                    this.put("...").ty(elem)
                }
                _ => this.ty(ty),
            }
        });
        self.put(")");
    }

    fn signature(&mut self, signature: &Signature) {
        self.list(&signature.params, signature.is_variadic);
        match signature.results[..] {
            [] => {}
            [result] => self.put(" ").ty(result),
            _ => self.put(" ").list(&signature.results, false),
        }
    }

    fn braced(&mut self, keyword: &str, is_empty: bool, contents: impl FnOnce(&mut Self)) {
        let (open, close) = match self.style {
            Style::Error => ("{", "}"),
            _ if is_empty => (" {", "}"),
            _ => (" { ", " }"),
        };
        contents(self.put(keyword).put(open));
        self.put(close);
    }

    fn field(&mut self, field: &Field) {
        let checker = self.checker;
        let base = checker.types.pointee(field.ty).unwrap_or(field.ty);
        let declared = checker.type_name_object(base).map(|object| checker.object(object));
        let is_named_for_type = declared
            .is_some_and(|object| object.package.is_some() && object.name == field.name.symbol);
        if !field.is_embedded || !is_named_for_type && self.style == Style::RuntimeArgument {
            self.member_name(field.name, self.style == Style::RuntimeArgument);
            self.put(if field.is_embedded { " = " } else { " " });
        }
        self.ty(field.ty);
        if let Some(tag) = &field.tag {
            self.put(" ").put(&gol_library::quoted_tag(tag));
        }
    }

    fn interface(&mut self, interface: &Interface, is_empty: bool) {
        // `[T int | string]` is written without the word.
        if let [union] = &interface.unions[..]
            && interface.methods.is_empty()
            && !interface.is_comparable
        {
            return self.union(union);
        }
        self.braced("interface", is_empty, |this| {
            if interface.is_comparable {
                this.put(if interface.unions.is_empty() { "comparable" } else { "comparable; " });
            }
            this.each(&interface.unions, "; ", |this, union| this.union(union));
            this.put(if interface.is_constraint() && !interface.methods.is_empty() {
                "; "
            } else {
                ""
            });
            this.each(&interface.methods, "; ", |this, method| {
                this.member_name(method.name, this.style != Style::Error);
                if let TypeKind::Func(signature) = this.checker.types.kind(method.ty) {
                    this.signature(signature);
                }
            });
        });
    }

    fn union(&mut self, terms: &[Term]) {
        self.each(terms, " | ", |this, term| {
            this.put(if term.tilde { "~" } else { "" }).ty(term.ty)
        });
    }

    fn member_name(&mut self, name: MemberName, is_qualified: bool) {
        self.qualifier(name.package.filter(|_| is_qualified));
        self.put(name.symbol.as_str());
    }

    fn qualifier(&mut self, package: Option<PackageId>) {
        let Some(id) = package else { return };
        let package = self.checker.package(id);
        match self.style {
            Style::Error if id == self.checker.current_package => self,
            Style::Error | Style::Runtime => self.put(package.name.as_str()).put("."),
            Style::RuntimeArgument => self.put(&package.path).put("."),
        };
    }

    fn named(&mut self, named: NamedId, args: &[TypeId]) {
        let decl = self.checker.named_decl(named);
        let object = self.checker.object(decl.object);
        self.qualifier(object.package);
        self.put(object.name.as_str());

        // A local type's arguments begin with its function's: `main.pair[int;string]`.
        let (implicit, own) = args.split_at(args.len() - object.type_params().len());
        let style = self.style;
        let groups = [if style == Style::Error { &[] } else { implicit }, own];
        if groups.iter().any(|group| !group.is_empty()) {
            let comma = if style == Style::Error { ", " } else { "," };
            self.style = if style == Style::Error { style } else { Style::RuntimeArgument };
            let groups = groups.into_iter().filter(|group| !group.is_empty());
            self.put("[")
                .each(groups, ";", |this, group| this.each(group.iter().copied(), comma, Self::ty));
            self.put("]").style = style;
        }
        if style == Style::Error
            && let Some(entry) = self.checker.entry_of_hidden_type(named)
        {
            self.put(&format!(" (the earlier one, of {entry})"));
        }
        if style == Style::RuntimeArgument && decl.local_number > 0 {
            self.put(&format!("·{}", decl.local_number));
        }
    }
}
