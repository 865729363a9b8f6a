//! Words that are put together from bytes or taken apart, as portable code does it or nearly so.

use crate::scope::Scope;

impl Scope<'_> {
    /// The bytes may not all be there, depending on the integer `number`.
    pub fn bytewise(&self, number: &str) -> String {
        let [b, i] = ["b", "i"].map(|prefix| self.dice.name(prefix));
        let ty = self.dice.word("uint16 uint32 uint32 uint64 uint64 int16 int32 int64");
        let bits: usize = ty.trim_start_matches(char::is_alphabetic).parse().unwrap();
        let count = self.dice.pick([bits / 8, bits / 8, self.dice.roll(2..bits / 8 + 1)]);
        let start = self.dice.pick([String::new(), format!("{i}+")]);
        let guard = self.dice.pick([String::new(), format!("_ = {b}[{start}{}]\n", count - 1)]);

        // Each byte's element, and its shift.
        let bytes = || {
            let is_reversed = self.dice.one_in(2);
            let shift = |index: usize| 8 * if is_reversed { count - 1 - index } else { index };
            let mut bytes: Vec<_> = (0..count).map(|index| (index, shift(index))).collect();
            let odd = &mut bytes[self.dice.roll(0..count)];
            match self.dice.roll(0..9) {
                0 => odd.0 += 1,
                1 => odd.1 += self.dice.pick([1, 8]),
                2 => bytes.iter_mut().for_each(|byte| byte.1 += 8),
                3 => bytes.reverse(),
                _ => {}
            }
            bytes.into_iter().map(|(index, shift)| (format!("{b}[{start}{index}]"), shift))
        };

        let value = format!("v := opaque({ty}({number})*0x35 ^ 0x1b27)\n");
        let stores: String =
            bytes().map(|(byte, shift)| format!("{byte} = byte(-v >> {shift})\n")).collect();
        let mut loads: Vec<String> =
            bytes().map(|(byte, shift)| format!("{ty}({byte})<<{shift}")).collect();
        let first = std::mem::replace(&mut loads[0], "first".into());
        let between = self.dice.pick(["", "", "", &format!("{b}[{i}&1]++\n")]).to_owned();
        let word = loads.join(self.dice.word("| | + ^"));
        format!(
            "{b}, {i} := opaque([]byte(\"abcdefghiéjk\"))[{number}&7:], int({number}>>3)&3\n\
             defer func() {{ seeString(string({b})); seeInt({i}) }}()\n\
             {value}{guard}{stores}{b} = opaque({b})\n{guard}first := {first}\n{between}seeInt({word})\n"
        )
    }
}
