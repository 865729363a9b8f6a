//! Expressions. Only [`Scope::value`] may give a constant, so no operator has two constant
//! operands, which might overflow and not compile.

use crate::dice::commas;
use crate::scope::Scope;
use crate::types::{INTEGERS, Signature, Type};

const COMPARISONS: &str = "== != < <= > >=";

impl Scope<'_> {
    pub fn value(&self, ty: &Type, depth: usize) -> String {
        let is_scalar = ty.has_zero() && ty.parts().is_empty();
        if is_scalar && self.dice.one_in(3) {
            self.constant(ty)
        } else {
            self.expression(ty, depth)
        }
    }

    pub fn expression(&self, ty: &Type, depth: usize) -> String {
        if depth == 0 || self.dice.one_in(5) {
            return self.read(ty, depth);
        }
        let depth = depth - 1;
        let generic = if self.dice.one_in(6) { self.of_any_type(ty, depth) } else { None };
        generic.unwrap_or_else(|| match ty {
            Type::Bool => self.comparison(depth),
            Type::Text => self.text(depth),
            Type::Int(..) if self.dice.one_in(3) => format!("{ty}({})", self.number(ty, depth)),
            Type::Int(..) => self.arithmetic(ty, depth),
            Type::Float(_) => self.float(ty, depth),
            Type::Pointer(referent) if !self.dice.one_in(4) => {
                format!("(&{})", self.place(referent))
            }
            Type::Slice(_) if self.dice.one_in(2) => self.reslice(ty, depth),
            Type::Func(signature) => self.function_value(signature),
            _ => self.literal(ty, &|part| self.value(part, depth)),
        })
    }

    pub fn condition(&self) -> String {
        self.comparison(1)
    }

    fn of_any_type(&self, ty: &Type, depth: usize) -> Option<String> {
        let value = || self.value(ty, depth);
        Some(match self.dice.roll(0..7) {
            0 => format!("pick({}, {}, {})", self.comparison(depth), value(), value()),
            1 => format!("opaque({})", value()),
            2 => format!("last({}, {})", value(), value()),
            3 => format!("later({})()", value()),
            4 if self.types.boxed.contains(ty) && self.take_risk() => {
                format!("{}.({ty})", self.read(&Type::Any, depth))
            }
            5 => format!("any({}).({ty})", value()),
            _ => {
                let map = self.type_that(|map| matches!(map, Type::Map(_, v) if **v == *ty))?;
                self.entry(map)
            }
        })
    }

    pub fn entry(&self, map: &Type) -> String {
        let Type::Map(key, _) = map else { panic!("{map} is no map") };
        format!("{}[{}]", self.perhaps_nil(self.read(map, 1)), self.value(key, 0))
    }

    fn comparison(&self, depth: usize) -> String {
        let (ty, operators) = match self.dice.roll(0..10) {
            0 => return format!("(!{})", self.expression(&Type::Bool, depth)),
            1 | 2 => (&Type::Bool, "&& ||"),
            3 if !self.types.boxed.is_empty() && self.take_risk() => (&Type::Any, "== !="),
            3 | 4 => (self.type_that(Type::is_comparable).unwrap(), "== !="),
            5 => {
                let is_ordered = |ty: &Type| matches!(ty, Type::Text | Type::Float(_));
                (self.type_that(is_ordered).unwrap(), COMPARISONS)
            }
            _ => (self.integer_type(), COMPARISONS),
        };
        self.binary(ty, operators, depth)
    }

    fn binary(&self, ty: &Type, operators: &str, depth: usize) -> String {
        let mut operands = [self.expression(ty, depth), self.value(ty, depth)];
        operands.rotate_left(self.dice.roll(0..2));
        format!("({} {} {})", operands[0], self.dice.word(operators), operands[1])
    }

    fn arithmetic(&self, ty: &Type, depth: usize) -> String {
        let left = || self.expression(ty, depth);
        match self.dice.roll(0..10) {
            0 => format!("({}{})", self.dice.word("- ^"), left()),
            1 => format!("{}({}, {})", self.dice.word("min max"), left(), self.value(ty, depth)),
            2 | 3 => self.binary(ty, "+ - * & | ^ &^", depth),
            _ => {
                let (operator, right) = self.operation(ty, depth);
                format!("({} {operator} {right})", left())
            }
        }
    }

    /// An operator on integers, and its right operand.
    pub fn operation(&self, ty: &Type, depth: usize) -> (&'static str, String) {
        match self.dice.roll(0..6) {
            0 => (self.dice.word("/ %"), self.divisor(ty, depth)),
            1 => (self.dice.word("<< >>"), self.shift_count(depth)),
            _ => (self.dice.word("+ + - * ^ | & &^"), self.value(ty, depth)),
        }
    }

    fn divisor(&self, ty: &Type, depth: usize) -> String {
        match self.integer(ty) {
            _ if self.take_risk() => self.expression(ty, depth),
            constant if constant != 0 && self.dice.one_in(2) => format!("({constant})"),
            _ => format!("({} | 1)", self.expression(ty, depth)),
        }
    }

    fn shift_count(&self, depth: usize) -> String {
        let count = || self.expression(self.integer_type(), depth);
        match self.dice.roll(0..4) {
            _ if self.take_risk() => count(),
            0 => format!("{}({})", self.dice.word("uint8 uint32 uint64"), count()),
            1 => format!("({} & {})", count(), self.dice.word("7 15 31 63 127")),
            _ => self.dice.word("0 1 2 3 5 7 8 15 16 31 32 33 63 64 70").into(),
        }
    }

    /// Something that converts to the integer type `ty`.
    fn number(&self, ty: &Type, depth: usize) -> String {
        let integer = || self.expression(self.integer_type(), depth);
        let of = |fits: fn(&Type) -> bool| self.expression(self.type_that(fits).unwrap(), depth);
        match self.dice.roll(0..10) {
            0 => {
                // Narrowed, since the limits themselves may round out of range.
                let (least, greatest) = ty.limits();
                let float = of(|t| matches!(t, Type::Float(_)));
                format!("within(float64({float}), {}, {})", least / 2, greatest - greatest / 4)
            }
            1 => {
                format!("len({})", of(|t| matches!(t, Type::Text | Type::Slice(_) | Type::Map(..))))
            }
            2 => format!("cap({})", self.expression(self.slice_type(), depth)),
            3 if self.may_get => format!("{}.Get()", of(|t| matches!(t, Type::Interface(_)))),
            4 => {
                let name = self.dice.word("LeadingZeros TrailingZeros OnesCount Len Reverse");
                let bits = self.dice.word("8 16 32 64");
                format!("bits.{name}{bits}(uint{bits}({}))", integer())
            }
            5 if self.take_risk() => {
                format!("{}[{}]", self.read(&Type::Text, depth), self.near_bounds(&integer()))
            }
            6 | 7 => format!("{}({})", self.dice.word(INTEGERS), integer()),
            _ => integer(),
        }
    }

    fn float(&self, ty: &Type, depth: usize) -> String {
        let operand = || self.expression(ty, depth);
        match self.dice.roll(0..8) {
            0 | 1 => format!("{ty}({})", self.expression(self.integer_type(), depth)),
            2 => format!("{}({}, {})", self.dice.word("min max"), operand(), self.value(ty, depth)),
            3 => {
                let step = self.dice.word("- float32 math.Abs math.Sqrt math.Floor math.Trunc");
                format!("{ty}({step}(float64({})))", operand())
            }
            4 => format!("({} / {})", operand(), operand()),
            // The conversion forbids a fused multiply and add.
            _ => format!("{ty}{}", self.binary(ty, "+ - *", depth)),
        }
    }

    fn text(&self, depth: usize) -> String {
        let text = self.read(&Type::Text, depth);
        let integer = self.read(self.integer_type(), 0);
        match self.dice.roll(0..7) {
            0 if self.take_risk() => format!("{text}[{}:]", self.near_bounds(&integer)),
            0 | 1 => format!("{text}[:uint({integer})%uint(len({text})+1)]"),
            2 => format!("string(rune({integer}))"),
            3 => format!("short(string([]{}({text})))", self.dice.word("byte rune")),
            _ => format!("short{}", self.binary(&Type::Text, "+", depth)),
        }
    }

    /// Part of a slice or of an array, never empty.
    fn reslice(&self, ty: &Type, depth: usize) -> String {
        let is_array =
            |array: &Type| matches!(array, Type::Array(..)) && array.parts() == ty.parts();
        let whole =
            self.type_that(is_array).map_or_else(|| self.read(ty, depth), |a| self.place(a));
        let number = self.expression(self.integer_type(), 0);
        let below = |measure| format!("uint({number})%uint({measure}({whole}))");
        match self.dice.roll(0..4) {
            0 => format!("{whole}[{}:]", below("len")),
            1 => format!("{whole}[:1+{}]", below("cap")),
            2 => format!("{whole}[:1:1+{}]", below("cap")),
            _ if self.take_risk() => format!("{whole}[{number}&1:2+{number}&6]"),
            _ => format!("{whole}[:]"),
        }
    }

    /// A value that mentions no variable.
    pub fn constant(&self, ty: &Type) -> String {
        self.literal(ty, &|part| self.constant(part))
    }

    fn literal(&self, ty: &Type, part: &dyn Fn(&Type) -> String) -> String {
        let repeated = |count, element| commas(0..count, |_| part(element));
        match ty {
            Type::Bool => self.dice.word("true false").into(),
            Type::Text => format!("{:?}", self.dice.word(" a go gopher naïve 世界 0123456789")),
            Type::Int(..) => format!("{ty}({})", self.integer(ty)),
            Type::Float(_) => format!("{ty}({})", self.dice.word("0 1 -1 0.1 2.5 -7.75 1e9 3e38")),
            Type::Array(length, element) if element.has_zero() && *length > 3 => {
                format!("({ty}{{{}, {}: {}}})", repeated(2, element), length - 1, part(element))
            }
            Type::Array(length, element) if *length > 3 => format!(
                "func(x {element}) (a {ty}) {{ for i := range a {{ a[i] = x }}; return }}({})",
                part(element)
            ),
            Type::Array(length, element) => format!("({ty}{{{}}})", repeated(*length, element)),
            Type::Slice(element) if element.has_zero() && self.dice.one_in(3) => {
                format!("append(make({ty}, {}, 9), {})", self.dice.roll(0..8), part(element))
            }
            Type::Slice(element) => {
                format!("({ty}{{{}}})", repeated(self.dice.roll(1..5), element))
            }
            Type::Map(key, value) => format!("({ty}{{{}: {}}})", part(key), part(value)),
            Type::Pointer(referent) => format!("{}({})", self.dice.word("ref new"), part(referent)),
            Type::Struct(_, fields) => format!("({ty}{{{}}})", commas(fields.iter(), part)),
            Type::Func(signature) => {
                let Signature { results, .. } = &**signature;
                format!("({ty} {{ return {} }})", commas(results, part))
            }
            Type::Any => format!("any({})", part(self.dice.pick(&self.types.boxed))),
            Type::Interface(_) => match self.dice.pick(&self.types.receivers) {
                named @ Type::Int(..) => format!("{ty}({})", part(named)),
                fields => format!("{ty}(ref({}))", part(fields)),
            },
        }
    }

    /// Mostly small, or next to a limit or a power of two.
    pub fn integer(&self, ty: &Type) -> i128 {
        let (least, greatest) = ty.limits();
        let nudge = self.dice.roll(0..3) as i128 - 1;
        let number = match self.dice.roll(0..8) {
            0 => self.dice.pick([least, greatest, 0]) + nudge,
            1 => (1 << self.dice.roll(0..greatest.ilog2() as usize + 1)) + nudge,
            2 | 3 => self.dice.bits().into(),
            _ => self.dice.roll(0..12) as i128 - 2,
        };
        (number - least).rem_euclid(greatest - least + 1) + least
    }
}
