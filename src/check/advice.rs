//! Hints for the mistakes that people often make. Nothing here decides whether a program is valid.

use super::expr::Operand;
use super::{Builtin, Checker, Mode};
use crate::load::missing::go_package_named;
use crate::syntax::Symbol;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind};
use crate::types::{Basic, TypeId, TypeKind};

impl Checker {
    /// For a name that nothing declares.
    pub(super) fn advice_on_undefined(&mut self, name: Symbol) -> Option<String> {
        let receiver = self.context.receiver.map(|receiver| self.object(receiver));
        if let Some((receiver, ty)) = receiver.map(|receiver| (receiver.name, receiver.ty))
            && !receiver.is_blank()
        {
            if name == "this" || name == "self" {
                return Some(format!("the receiver is called {receiver}"));
            }
            if self.find_member(ty, self.member_name(name)).is_ok() {
                return Some(format!("did you mean {receiver}.{name}?"));
            }
        }

        let in_go = match name.as_str() {
            "null" | "NULL" | "nullptr" | "None" => "nil",
            "float" | "double" => "float64",
            "long" => "int64",
            "char" => "byte or rune",
            "str" => "string",
            "boolean" => "bool",
            "printf" => "fmt.Printf",
            name => {
                let is_script = self.file().is_script;
                let path = go_package_named(name).filter(|_| is_script)?;
                return Some(format!("to use package {path}, select a name from it: {name}.Name"));
            }
        };
        Some(format!("Go calls it {in_go}"))
    }

    /// For a field or method that `base` has not.
    pub(super) fn advice_on_member(&mut self, base: &Operand, name: Symbol) -> Option<String> {
        let text = self.quote(base.expr.span);
        let kind = self.underlying_kind(base.ty);
        let has_length =
            matches!(kind, TypeKind::Slice(_) | TypeKind::Array(..) | TypeKind::Map(..))
                || self.all_basic(base.ty, Basic::is_string);
        Some(match (name.as_str(), kind) {
            ("len" | "length" | "size", _) if has_length => format!("write len({text})"),
            ("append" | "push" | "add", TypeKind::Slice(_)) => {
                format!("write {text} = append({text}, …)")
            }
            _ if base.ty == TypeId::ANY => format!("need type assertion: {text}.(T).{name}"),
            _ if self.is_member_of_package(&text, name) => {
                format!("{text} here hides the package of that name")
            }
            _ => return None,
        })
    }

    fn is_member_of_package(&mut self, package: &str, name: Symbol) -> bool {
        let package = go_package_named(package).and_then(|path| self.library_package(path));
        name.is_exported()
            && package.is_some_and(|package| self.package_member(package, name).is_some())
    }

    /// For an expression that cannot stand as a statement.
    pub(super) fn advice_on_unused(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Call { callee, args, .. }
                if self.info.mode(callee.id) == Mode::Builtin(Builtin::Append) =>
            {
                let slice = self.quote(args.first()?.span);
                Some(format!("append returns the longer slice: {slice} = append({slice}, …)"))
            }
            ExprKind::Binary { op: BinaryOp::Eq, .. } => Some("to assign, use =".to_owned()),
            _ => None,
        }
    }

    /// For a value that is no `target`.
    pub(super) fn advice_on_value(&mut self, value: &Operand, target: TypeId) -> Option<String> {
        let from = value.ty.defaulted();
        let to = self.type_string(target);
        let text = self.quote(value.expr.span);
        let is_text = |this: &mut Checker, ty| this.all_basic(ty, Basic::is_string);
        let is_number = |this: &mut Checker, ty| this.all_basic(ty, Basic::is_numeric);
        Some(match (self.underlying_kind(from), self.underlying_kind(target)) {
            (TypeKind::Interface(_), TypeKind::Interface(_)) => return None,
            (TypeKind::Interface(_), _) if self.missing_method(target, from).is_none() => {
                format!("need type assertion: {text}.({to})")
            }
            (_, TypeKind::Pointer(base)) if base == from && value.mode == Mode::Variable => {
                format!("take its address: &{text}")
            }
            (TypeKind::Pointer(base), _) if base == target => {
                format!("follow the pointer: *{text}")
            }
            (TypeKind::Func(signature), _) if signature.results == [target] => {
                format!("call it: {text}({})", if signature.params.is_empty() { "" } else { "…" })
            }
            (TypeKind::Slice(_), TypeKind::Slice(elem)) if self.is_interface(elem) => {
                format!("copy the elements into a new {to}")
            }
            _ if target == TypeId::ERROR && is_text(self, from) => {
                format!("make an error of it: errors.New({text})")
            }
            _ if is_number(self, from) && is_text(self, target) => {
                format!("format it: fmt.Sprint({text})")
            }
            (_, TypeKind::Basic(Basic::Uint8 | Basic::Int32)) if is_one_character(value) => {
                "a character stands in single quotes".to_owned()
            }
            _ if value.value.is_none() && is_text(self, from) && is_number(self, target) => {
                "to read a number from text, use strconv.Atoi or strconv.ParseFloat".to_owned()
            }
            _ if value.mode != Mode::Nil
                && self.types.is_named(target)
                && self.convertible_to(from, target) =>
            {
                format!("convert it: {to}({text})")
            }
            _ => return None,
        })
    }

    /// For operands whose types do not match.
    pub(super) fn advice_on_operands(&mut self, left: &Operand, right: &Operand) -> Option<String> {
        let is_left_wrong = self.change_rank(left) < self.change_rank(right);
        let (value, other) = if is_left_wrong { (left, right) } else { (right, left) };
        self.advice_on_value(value, other.ty.defaulted()).filter(|_| other.mode != Mode::Nil)
    }

    fn change_rank(&mut self, operand: &Operand) -> ChangeRank {
        match self.underlying_kind(operand.ty.defaulted()) {
            TypeKind::Interface(_) | TypeKind::Pointer(_) | TypeKind::Func(_) => {
                ChangeRank::Indirect
            }
            _ if is_one_character(operand) => ChangeRank::Character,
            TypeKind::Basic(basic) if basic.is_integer() && operand.value.is_none() => {
                ChangeRank::Integer { size: basic.size() }
            }
            TypeKind::Basic(basic) if basic.is_string() => ChangeRank::Text,
            _ => ChangeRank::Other,
        }
    }
}

/// Of two operands, the one of the lower rank is the more likely to need changing.
#[derive(PartialEq, PartialOrd)]
enum ChangeRank {
    Indirect,
    Character,
    Integer { size: u64 },
    Other,
    Text,
}

fn is_one_character(operand: &Operand) -> bool {
    let bytes = operand.value.as_ref().and_then(|value| value.as_bytes());
    bytes.is_some_and(|bytes| str::from_utf8(bytes).is_ok_and(|text| text.chars().count() == 1))
}
