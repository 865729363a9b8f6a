//! Copies of large values, which the optimiser spares unless either side changes too soon.

use crate::scope::Scope;
use crate::types::Type;

impl Scope<'_> {
    /// A copy, made in one of Go's ways, and then reads of it among changes to it and to its source.
    pub fn copying(&self) -> String {
        let is_large = |ty: &Type| {
            matches!(ty, Type::Array(..) | Type::Struct(..))
                && ty.weight() > 4
                && self.types.all.iter().any(|part| part.is_integer() && ty.reaches(part))
        };
        let ty = self.type_that(is_large).expect("every unit has an array of integers");
        let integer = self.type_that(|part| part.is_integer() && ty.reaches(part)).unwrap();

        let [name, x, total] = ["source", "x", "total"].map(|prefix| self.dice.name(prefix));
        let (prefix, source) =
            if self.dice.one_in(2) { ("&", format!("(*{name})")) } else { ("", name.clone()) };

        let part = |whole: &str| self.descend(whole.into(), ty, integer, self.dice.roll(0..2));
        let read = |whole: &str| format!("{total} = {total}*3 + {}\n", part(whole));
        let step = || {
            let step = match self.dice.roll(0..10) {
                0 => self.update(&part(&x), integer),
                1 | 2 => self.update(&part(&source), integer),
                3 => self.update(&self.place(integer), integer),
                4 => format!("{source} = {}\n", self.dice.pick([x.clone(), self.read(ty, 1)])),
                5 => format!("{{\ny := {x}\n{}++\n{}}}\n", part(&source), read("y")),
                _ => read(&x),
            };
            match self.dice.roll(0..6) {
                0 => format!("if {} {{\n{step}}}\n", self.condition()),
                1 => format!("for range {} {{\n{}{step}}}\n", self.few(), read(&x)),
                _ => step,
            }
        };

        let steps = self.dice.several(1..4, step).concat() + &read(&x);
        let copy = match self.dice.roll(0..6) {
            0 => format!("func({x} {ty}) {{\n{steps}}}({source})\n"),
            1 => format!(
                "{x} := pick({}, {source}, {})\n{steps}",
                self.condition(),
                self.read(ty, 1)
            ),
            2 => format!(
                "for _, {x} := range [2]{ty}{{{source}, {}}} {{\n{steps}}}\n",
                self.read(ty, 1)
            ),
            3 => format!("for range {} {{\n{x} := {source}\n{steps}}}\n", self.few()),
            _ => format!("{x} := {source}\n{steps}"),
        };

        format!(
            "{name}, {total} := {prefix}{}, {integer}(0)\n{copy}{}seeInt({total})\n",
            self.place(ty),
            read(&source)
        )
    }
}
