//! Loops of every kind, and what they keep from one iteration to the next.

use crate::scope::Scope;
use crate::types::Type;

impl<'a> Scope<'a> {
    pub fn some_loop(&self) -> String {
        match self.dice.roll(0..12) {
            0..3 => self.range(),
            3 => self.plain_loop(),
            4..6 => self.retaining(),
            6..9 => self.recovering(|inner| inner.lure(&inner.read(inner.integer_type(), 1))),
            _ => format!("{{\n{}}}\n", self.lure(&self.read(self.integer_type(), 1))),
        }
    }

    /// A loop whose body begins with `opening`, and goes on at random in `inner`.
    pub fn looping(&self, header: &str, opening: &str, mut inner: Scope<'a>) -> String {
        let label = self.dice.name("loop");
        let jumps = ["break", "continue"].map(|jump| [jump.into(), format!("{jump} {label}")]);
        inner.jumps.extend(jumps.concat());

        // To see the counters would put a store in every loop.
        let declared = &inner.variables[self.variables.len()..];
        let uses: String =
            declared.iter().map(|variable| format!("_ = {}\n", variable.name)).collect();
        let rest = if opening.is_empty() || self.dice.one_in(2) {
            inner.clone().statements(&inner)
        } else {
            String::new()
        };

        let label =
            if rest.contains(&format!("{label}\n")) { label + ":\n" } else { String::new() };
        format!("{label}for {header} {{\n{uses}{opening}{rest}}}\n")
    }

    /// Between none and seven.
    pub fn few(&self) -> String {
        format!("int({}&7)", self.read(self.integer_type(), 1))
    }

    fn plain_loop(&self) -> String {
        let mut inner = self.nested();
        let i = inner.declare_counter(&Type::int());
        let limit = self.few();
        let step = self.dice.roll(2..5);
        let header = match self.dice.roll(0..5) {
            0 => format!("{i} := 0; {i} < {limit}; {i}++"),
            1 => format!("{i} := {limit}; {i} >= 0; {i}--"),
            2 => format!("{i} := -2; {i} {} 7; {i} += {step}", self.dice.word("< <=")),
            3 => format!("{i} := 9; {i} {} 0; {i} -= {step}", self.dice.word("> >=")),
            _ => format!("{i} := 0; {i} < 5 && {}; {i}++", inner.condition()),
        };
        self.looping(&header, "", inner)
    }

    fn range(&self) -> String {
        let mut inner = self.nested();
        let is_sequence = |ty: &Type| matches!(ty, Type::Slice(_) | Type::Array(..10, _));
        let ty = self.type_that(is_sequence).unwrap();
        let i = inner.declare(&Type::int());
        let element = &ty.parts()[0];
        let (subject, element) = match self.dice.roll(0..7) {
            0 => return self.looping(&format!("{i} := range {}", self.few()), "", inner),
            1 => (self.expression(&Type::Text, 1), &Type::integer("int32")),
            2 | 3 => (format!("each({}[:])", self.place(ty)), element),
            4 if matches!(ty, Type::Array(..)) => (format!("&{}", self.place(ty)), element),
            _ => (self.expression(ty, 1), element),
        };
        let x = inner.declare(element);
        let opening = if self.dice.one_in(2) { self.see(element, &x) } else { String::new() };
        self.looping(&format!("{i}, {x} := range {subject}"), &opening, inner)
    }

    /// Keeps something from each iteration for later ones: its variables must not share a slot.
    fn retaining(&self) -> String {
        let mut inner = self.nested();
        let ty = self.any_type();
        let kept = self.dice.name("kept");
        let i = inner.declare_counter(&Type::int());
        let value = inner.value(ty, 1);
        let x = inner.declare(ty);

        let (kind, keep, items, look) = match self.dice.roll(0..4) {
            0 => (
                format!("*link[{ty}]"),
                format!("{kept} = &link[{ty}]{{{x}, {kept}}}"),
                format!("x := range {kept}.all"),
                self.see(ty, "x"),
            ),
            1 => (
                format!("[]func() (int, {ty})"),
                format!("{kept} = append({kept}, func() (int, {ty}) {{ return {i}, {x} }})"),
                format!("_, f := range {kept}"),
                format!("i, x := f()\nseeInt(i)\n{}", self.see(ty, "x")),
            ),
            2 => (
                format!("[2]*{ty}"),
                format!("{kept}[{i}&1] = &{x}"),
                format!("_, p := range {kept}"),
                format!("if p != nil {{\n{}}}\n", self.see(ty, "(*p)")),
            ),
            _ => (
                format!("*{ty}"),
                format!(
                    "if {kept} != nil {{\n{}}}\n{kept} = &{x}",
                    self.see(ty, &format!("(*{kept})"))
                ),
                format!("; {kept} != nil; {kept} = nil"),
                self.see(ty, &format!("(*{kept})")),
            ),
        };

        let header = format!("{i} := 0; {i} < 3; {i}++");
        let opening = format!("{x} := {value}\n{keep}\n");
        let body = inner.clone().statements(&inner);
        format!("var {kept} {kind}\nfor {header} {{\n{opening}{body}}}\nfor {items} {{\n{look}}}\n")
    }
}
