//! Variables, and the fields, elements and referents within them.

use crate::scope::{Scope, Variable};
use crate::types::Type;

impl Scope<'_> {
    pub fn read(&self, ty: &Type, depth: usize) -> String {
        self.path(ty, depth, |_| true)
    }

    /// Something that can be assigned, or have its address taken.
    pub fn place(&self, ty: &Type) -> String {
        self.path(ty, 1, |variable| variable.assignable)
    }

    fn path(&self, ty: &Type, depth: usize, fits: fn(&Variable) -> bool) -> String {
        let roots: Vec<_> = self
            .variables
            .iter()
            .filter(|variable| fits(variable) && variable.ty.reaches(ty))
            .collect();
        // The later of two rolls favours the innermost.
        let root = roots[self.dice.roll(0..roots.len()).max(self.dice.roll(0..roots.len()))];
        self.descend(root.name.clone(), &root.ty, ty, depth)
    }

    pub fn descend(&self, path: String, ty: &Type, target: &Type, depth: usize) -> String {
        let ways = ty.parts().iter().enumerate().filter(|(_, part)| part.reaches(target));
        let Some((position, part)) = self.dice.try_pick(ways) else { return path };
        let path = match ty {
            Type::Struct(..) => format!("{path}.f{position}"),
            Type::Pointer(_) => format!("(*{})", self.perhaps_nil(path)),
            _ => format!("{path}[{}]", self.index(&path, ty, depth)),
        };
        self.descend(path, part, target, depth)
    }

    pub fn perhaps_nil(&self, value: String) -> String {
        if !self.take_risk() {
            return value;
        }
        format!("pick({}&3 != 1, {value}, nil)", self.read(self.integer_type(), 0))
    }

    fn index(&self, sequence: &str, ty: &Type, depth: usize) -> String {
        let known = if let Type::Array(length, _) = ty { *length } else { 1 };
        if depth == 0 || self.dice.one_in(4) {
            return self.dice.roll(0..known).to_string();
        }
        if self.take_risk() {
            return self.near_bounds(&self.expression(self.integer_type(), depth - 1));
        }
        let number = self.expression(self.integer_type(), depth - 1);
        match self.dice.roll(0..4) {
            0 => format!("len({sequence})-1"),
            1 if known > 1 => format!("{number}&{}", known - 1),
            _ => format!("uint({number})%uint(len({sequence}))"),
        }
    }

    /// A small number, of a shape whose range the optimiser works out.
    pub fn near_bounds(&self, number: &str) -> String {
        let small = self.dice.word("1 2 3 4 7 8 9");
        match self.dice.roll(0..10) {
            0 => format!("({number} % {small})"),
            1 => format!("(uint8({number}) >> {})", self.dice.roll(4..9)),
            2 => format!("(int8({number}) >> {})", self.dice.roll(4..9)),
            3 => format!("({number}&{small} {} 1)", self.dice.word("+ - << >>")),
            4 => format!("(uint8({number}) / {})", self.dice.word("28 32 63 64 85")),
            5 => format!("int(int8({number}&3) * {})", self.dice.word("1 2 64 127")),
            6 => format!("(uint8({number})&{small} + 254)"),
            7 => format!("min({number}, {small})"),
            _ => format!("({number} & {small})"),
        }
    }
}
