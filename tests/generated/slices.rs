//! Slices that stay in their function, and so start in its frame. No two of them ever share an array,
//! so their capacities cannot show.

use crate::scope::Scope;
use crate::types::Type;

impl Scope<'_> {
    pub fn short_slices(&self) -> String {
        self.slices_within(self.type_that(Type::has_zero).unwrap(), &[])
    }

    /// Declares one more slice, and trades elements and arrays with those of the `outer` loops.
    fn slices_within(&self, element: &Type, outer: &[&str]) -> String {
        let own = self.dice.name("s");
        let names = [outer, &[&own]].concat();
        let step = || {
            let [s, t] = [self.dice.pick([&own, *self.dice.pick(&names)]), *self.dice.pick(&names)];
            let value = || self.value(element, 1);
            let few = || self.few();
            match self.dice.roll(0..13) {
                0 => format!("{s} = make([]{element}, {})\n", few()),
                1 => format!("{s} = make([]{element}, 0, {})\n", few()),
                2 => format!("{s} = append({s}[:0:0], {t}...)\n"),
                3 => format!("{s}, {t} = {t}, {s}\n"),
                4 => format!("{t}, {s} = {s}, nil\n"),
                5 => format!("if len({s}) > 0 {{\n{s}[0] = {}\n}}\n", value()),
                6 | 7 if outer.len() < 2 => {
                    let turns = self.dice.pick(["3".into(), few()]);
                    format!("for range {turns} {{\n{}}}\n", self.slices_within(element, &names))
                }
                8 => format!("{s} = append({s}, make([]{element}, {})...)\n", few()),
                9 => format!("{s} = append({s}, {t}[:min(len({t}), 3)]...)\n"),
                10 => format!(
                    "for p := opaque(&{s}); len(*p) < 3; {{\n*p = append(*p, {})\n}}\n",
                    value()
                ),
                _ => format!("{s} = append({s}, {})\n", value()),
            }
        };
        let steps = self.dice.several(2..6, step).concat();
        let look = self.see(element, "x");
        format!("var {own} []{element}\n{steps}for _, x := range {own} {{\n{look}}}\n")
    }
}
