//! Blocks, assignments and branches.

use crate::dice::commas;
use crate::scope::Scope;
use crate::types::Type;

impl Scope<'_> {
    pub fn block(&self) -> String {
        self.nested().statements(self)
    }

    /// Some statements, and then a look at all that has been declared since `outer`.
    pub fn statements(mut self, outer: &Scope) -> String {
        let count = self.dice.roll(1..3) + self.room * 3 / 2;
        let text: String = (0..count).map(|_| self.statement()).collect();
        text + &self.see_since(outer)
    }

    fn statement(&mut self) -> String {
        if self.room > 0 && self.dice.one_in(2) {
            return self.compound();
        }
        self.may_panic.set(self.dice.one_in(self.risk_odds));
        let text = if self.dice.one_in(4) { self.declaration() } else { self.simple() };
        self.may_panic.set(false);
        text
    }

    fn declaration(&mut self) -> String {
        let ty = self.any_type();
        if ty.has_zero() && self.dice.one_in(5) {
            return format!("var {} {ty}\n", self.declare(ty));
        }
        let value = self.value(ty, 2);
        format!("{} := {value}\n", self.declare(ty))
    }

    fn simple(&self) -> String {
        let ty = self.any_type();
        let integer = self.integer_type();
        match self.dice.roll(0..18) {
            0..4 => format!("{} = {}\n", self.place(ty), self.value(ty, 2)),
            4..6 => format!("{} = {}\n", self.place(integer), self.value(integer, 3)),
            6 => self.see(ty, &self.expression(ty, 2)),
            7 => {
                // How much of such an assignment precedes a panic is unspecified.
                self.may_panic.set(false);
                let types = [ty, self.dice.pick([ty, integer])];
                let places = commas(types, |ty| self.place(ty));
                format!("{places} = {}\n", commas(types, |ty| self.value(ty, 1)))
            }
            8 => format!("exchange(&{}, &{})\n", self.place(ty), self.place(ty)),
            9 => self.change_slice(),
            10 => self.change_map().unwrap_or_else(|| format!("{}++\n", self.place(integer))),
            11 | 12 => self.call(),
            13 => self.jump(),
            _ => self.update(&self.place(integer), integer),
        }
    }

    pub fn update(&self, place: &str, integer: &Type) -> String {
        let (operator, operand) = self.operation(integer, 2);
        format!("{place} {operator}= {operand}\n")
    }

    fn change_slice(&self) -> String {
        self.may_panic.set(false);
        let ty = self.slice_type();
        let slice = self.read(ty, 1);
        let element = &ty.parts()[0];
        let added = match self.dice.roll(0..6) {
            0 | 1 => return format!("seeInt(copy({slice}, {}))\n", self.expression(ty, 1)),
            2 if element.has_zero() => return format!("clear({slice}[1:])\n"),
            3 => format!("{}[:1]...", self.read(ty, 1)),
            _ => self.dice.several(1..3, || self.value(element, 1)).join(", "),
        };
        let grown = format!("grown := clip(append({slice}, {added}))");
        format!("if {grown}; len(grown) < 12 {{\n{} = grown\n}}\n", self.place(ty))
    }

    fn change_map(&self) -> Option<String> {
        let ty = self.type_that(|ty| matches!(ty, Type::Map(..)))?;
        let Type::Map(key, value) = ty else { return None };
        Some(match self.dice.roll(0..5) {
            0 => format!("delete({}, {})\n", self.read(ty, 1), self.value(key, 0)),
            1 => format!("if x, ok := {}; ok {{\n{}}}\n", self.entry(ty), self.see(value, "x")),
            2 if value.is_integer() => self.update(&self.entry(ty), value),
            _ => format!("{} = {}\n", self.entry(ty), self.value(value, 1)),
        })
    }

    fn jump(&self) -> String {
        let jump = match self.dice.try_pick(&self.jumps) {
            _ if self.take_risk() => format!("panic({})", self.value(&Type::int(), 1)),
            Some(jump) if !self.dice.one_in(5) => jump.clone(),
            _ => self.return_statement(),
        };
        format!("if {} && {} {{\n{jump}\n}}\n", self.condition(), self.condition())
    }

    fn compound(&self) -> String {
        match self.dice.roll(0..22) {
            0 | 1 => format!("if {} {{\n{}}}\n", self.condition(), self.block()),
            2 => format!(
                "if {} {{\n{}}} else {{\n{}}}\n",
                self.condition(),
                self.block(),
                self.block()
            ),
            3 => self.switch(),
            4 => self.type_switch(),
            5 => self.gotos(),
            6 | 7 => self.recovering(|inner| inner.block()),
            8 => self.deferred(),
            9 | 10 => self.local_closure(),
            11 => self.copying(),
            12 => self.short_slices(),
            _ => self.some_loop(),
        }
    }

    fn switch(&self) -> String {
        let mut inner = self.clone();
        inner.jumps.push("break".into());
        let tagged = !self.dice.one_in(3);
        let stride = self.dice.pick([1, 1, 2, 9]);

        let texts =
            self.dice.one_in(3).then_some(["", "a", "ab", "b", "abc", "ba", "abd", "\\x00"]);

        let clause = |n| {
            let case = if let Some(texts) = texts.filter(|_| tagged) {
                format!("\"{}\", \"{}\"", texts[n], texts[7 - n])
            } else if tagged {
                format!("{}, {}", n * stride, 7 * stride - n)
            } else {
                self.condition()
            };
            let end = if self.dice.one_in(4) { "fallthrough\n" } else { "" };
            format!("case {case}:\n{}{end}", inner.block())
        };

        let clauses: String = (0..self.dice.roll(1..4)).map(clause).collect();
        let number = self.expression(self.integer_type(), 1);
        let tag = match texts {
            Some(texts) => format!("[]string{{\"{}\"}}[{number} & 7]", texts.join("\", \"")),
            None => format!("{number} % {}", 8 * stride),
        };
        format!("switch {} {{\n{clauses}default:\n}}\n", if tagged { &tag } else { "" })
    }

    fn type_switch(&self) -> String {
        let (subject, cases) = match &self.types.boxed[..] {
            [] => (self.any_type(), &self.types.receivers),
            _ => (&Type::Any, &self.types.boxed),
        };
        let interface = self.type_that(|ty| matches!(ty, Type::Interface(_)));
        let clause = |ty| {
            let mut inner = self.nested();
            format!("case {ty}:\n{} := x\n{}", inner.declare(ty), inner.statements(self))
        };
        let clauses: String =
            [self.dice.pick(cases)].into_iter().chain(interface).map(clause).collect();
        format!("switch x := any({}).(type) {{\n{clauses}}}\n", self.expression(subject, 1))
    }

    /// A loop with two entries, which is irreducible.
    fn gotos(&self) -> String {
        let [top, middle, end] = ["top", "middle", "end"].map(|label| self.dice.name(label));
        let mut inner = self.clone();
        inner.jumps.push(format!("goto {end}"));
        let turns = self.dice.name("turns");
        let skip = self.condition();
        format!(
            "{{\n{turns} := 0\nif {skip} {{\ngoto {middle}\n}}\n\
             {top}:\n{{\n{}}}\n{middle}:\n{{\n{}}}\n\
             if {turns}++; {turns} > 2 {{\ngoto {end}\n}}\ngoto {top}\n{end}:\n}}\n",
            inner.block(),
            inner.block()
        )
    }
}
