//! Code of the shapes from which the optimiser removes checks and hoists loads, or just different
//! enough that it must not.

use crate::scope::Scope;
use crate::types::Type;

impl Scope<'_> {
    /// Whether it panics tends to depend on the integer `number`.
    pub fn lure(&self, number: &str) -> String {
        if self.may_cast && self.dice.one_in(3) {
            return self.casting(number);
        }
        match self.dice.roll(0..20) {
            0..3 => self.indexing(),
            3 => self.wrapping(),
            4 | 5 => self.guarded(number),
            6 => self.bounded(number),
            7 => self.constant_text(number),
            8 => self.copying(),
            9 => self.short_slices(),
            10 | 11 => self.invariant(number),
            12 | 13 => self.recovering(|inner| inner.bytewise(number)),
            14 | 15 => self.long_enough(number),
            16 => self.capturing(number),
            _ => self.library_calls(number),
        }
    }

    /// A lure alone in a function, which is tried with every number that is near an edge.
    pub fn sweep(&self) -> String {
        let mut inner = self.enclosed(&[]);
        let ty = self.integer_type();
        let number = inner.declare_counter(ty);
        format!("sweep(func({number} {ty}) {{\n{}}})\n", inner.lure(&number))
    }

    /// Declares a sequence of integers, perhaps empty, and gives its name and its type.
    fn window(&self) -> (String, String, Type) {
        let holds_integers =
            |ty: &Type| matches!(ty, Type::Slice(part) | Type::Array(_, part) if part.is_integer());
        let ty = self.type_that(holds_integers).unwrap();
        let name = self.dice.name("w");
        let whole = self.place(ty);
        let value = match ty {
            Type::Array(..) => format!("{}{whole}", self.dice.pick(["", "&"])),
            _ if self.dice.one_in(2) => whole,
            _ => format!("{whole}[:min(len({whole}), {})]", self.few()),
        };
        (format!("{name} := {value}\n"), name, ty.clone())
    }

    /// Reads or writes an element, whose index may be out of range.
    fn access(&self, window: &str, ty: &Type, index: &str) -> String {
        let element = format!("{window}[{index}]");
        let other = self.integer_type();
        match self.dice.roll(0..3) {
            0 => self.update(&element, &ty.parts()[0]),
            _ => format!("{} {}= {other}({element})\n", self.place(other), self.dice.word("+ - ^")),
        }
    }

    fn indexing(&self) -> String {
        let (declaration, w, ty) = self.window();
        let mut inner = self.nested();
        let i = inner.declare_counter(&Type::int());
        let spell = |choices| self.dice.word(choices).replace('I', &i).replace('W', &w);

        let (header, step) = match self.dice.roll(0..5) {
            0 => (format!("{i} := range {w}"), "I++ I--"),
            1 | 2 => {
                let start = spell("0 0 0 1 -1");
                let test = spell(
                    "I<len(W) I<len(W) len(W)>I I<=len(W) I<len(W)-1 I+1<len(W) I<cap(W) I<4",
                );
                (format!("{i} := {start}; {test}; {}", spell("I++ I++ I+=2")), "I++")
            }
            _ => {
                let start = spell("len(W)-1 len(W)-1 len(W)-2 len(W) cap(W)-1");
                let test = spell("I>=0 I>=0 I>0 I>-1 I>=-1");
                (format!("{i} := {start}; {test}; {}", spell("I-- I-- I-=2")), "I--")
            }
        };

        let change = match self.dice.roll(0..5) {
            0 => spell(step),
            1 if matches!(ty, Type::Slice(_)) => spell(
                "W=W[:len(W)/2] W=W[len(W)/2:] *opaque(&W)=W[:len(W)/2] exchange(&W,ref(W[:0]))",
            ),
            _ => String::new(),
        };

        let mut opening = self.dice.several(1..3, || {
            inner.access(&w, &ty, &spell("I I I I I I+1 I-1 I/2 I&3 len(W)-1-I"))
        });
        if !change.is_empty() {
            let change = format!("if {} {{\n{change}\n}}\n", inner.condition());
            opening.insert(self.dice.roll(0..opening.len() + 1), change);
        }
        declaration + &self.looping(&header, &opening.concat(), inner)
    }

    /// A counter of any width, which may pass its type's limit.
    fn wrapping(&self) -> String {
        let mut inner = self.nested();
        let ty = self.integer_type();
        let turns = self.dice.name("turns");
        let (least, greatest) = ty.limits();
        let i = inner.declare_counter(ty);

        let edge = self.dice.pick([least, greatest, 0]);
        let near = || {
            let number = (edge + self.dice.roll(0..5) as i128 - 2).clamp(least, greatest);
            format!("{}({ty}({number}))", self.dice.pick(["", "opaque"]))
        };
        let test = format!("{i} {} {}", self.dice.word("< <= > >= !="), near());
        let header =
            format!("{i}, {turns} := {}, 0; {test}; {i}{}", near(), self.dice.word("++ --"));

        let probe = |step| {
            let other = self.dice.pick(["0".into(), near()]);
            format!("seeBool({i}{step} {} {other})\n", self.dice.word("< >="))
        };
        let probes = ["", "+1", self.dice.word("-1 +2")].map(probe).concat();
        let opening = format!("if {turns}++; {turns} > 8 {{\nbreak\n}}\n{probes}");
        self.looping(&header, &opening, inner)
    }

    /// No loop, but the test that a loop's body relies on, exact or nearly so.
    fn guarded(&self, number: &str) -> String {
        let (declaration, w, ty) = self.window();
        let k = self.dice.name("k");
        let spell = |choices| self.dice.word(choices).replace('K', &k).replace('W', &w);
        let number = self.dice.pick([number.into(), self.near_bounds(number)]);
        let low = spell("K>=0 K>=0 K>0 K>=-1 K>-2 K!=0 true");
        let high =
            spell("K<len(W) K<len(W) K<=len(W) K<=len(W) uint(K)<uint(len(W)) uint8(K)<4 K<3 K<=8");
        let access = || self.access(&w, &ty, &spell("K K K K+1 K-1 uint8(K)"));
        let otherwise = if self.dice.one_in(4) { access() } else { String::new() };
        let test = format!("{k} := int({number}); {low} && {high}");
        format!("{declaration}if {test} {{\n{}}} else {{\n{otherwise}}}\n", access())
    }

    /// A test of a length, and accesses that it makes safe or just fails to.
    fn long_enough(&self, number: &str) -> String {
        let [w, k] = ["w", "k"].map(|prefix| self.dice.name(prefix));
        let spell = |choices| {
            let text = self.dice.word(choices).replace('W', &w).replace('K', &k);
            text.replace('N', self.dice.word("0 1 1 2 2 3"))
        };
        let test = spell(
            "len(W)>N len(W)>=N len(W)==N len(W)!=N N<len(W) len(W)-N>0 uint(len(W))>N len(W)<N \
             len(W[N:])>N K>=0&&K<len(W) uint(K)<uint(len(W)) K<len(W)",
        );
        let read = || {
            let byte = spell(
                "W[N] W[N] W[len(W)-N] W[N:][N] len(W[len(W)-N:]) len(W[K+N:]) W[K:K+N][N] \
                 len(W[K:])/2 (len(W)-N)/2 (len(W)-K)>>1",
            );
            format!("seeInt({byte})\n")
        };
        let [then, otherwise] = [1..4, 0..2].map(|count| self.dice.several(count, read).concat());
        format!(
            "{w}, {k} := opaque(\"abcdefg\"[:{number}&3]), int({number})>>2\n_ = {k}\n\
             if {test} {{\n{then}}} else {{\n{otherwise}}}\n"
        )
    }

    /// A variable whose last change comes just before a closure captures it, or just after.
    fn capturing(&self, number: &str) -> String {
        let text = self.dice.pick([
            "X++\nCAPTURE",
            "CAPTURE\nX++",
            "for range 2 {\nX++\n}\nCAPTURE",
            "for range 2 {\nX++\nCAPTURE\n}",
            "for n := 0; n < 2; n, X = n+1, X+1 {\nCAPTURE\n}",
            "for X = range 3 {\nCAPTURE\n}",
            "for range 2 {\nX := X\nX++\nCAPTURE\n}",
            "X, LOOKS = X+1, append(LOOKS, func() { seeInt(X) })",
            "AGAIN:\nX++\nCAPTURE\nif len(LOOKS) < 2 {\ngoto AGAIN\n}",
        ]);
        let text = format!(
            "X, LOOKS := int({number}), []func(){{}}\n{text}\nfor _, look := range LOOKS {{\nlook()\n}}\n"
        );
        let text = text.replace("CAPTURE", "LOOKS = append(LOOKS, func() { seeInt(X) })");
        let name = |text: String, word: &str| text.replace(word, &self.dice.name("c"));
        ["X", "LOOKS", "AGAIN"].into_iter().fold(text, name)
    }

    /// An index into an array that is just long enough for it, or just too short.
    fn bounded(&self, number: &str) -> String {
        let read = || {
            let length = self.dice.word("1 2 3 4 5 7 8 9 10 15 16");
            format!("seeInt([{length}]int8{{1}}[{}])\n", self.near_bounds(number))
        };
        self.dice.several(1..4, read).concat()
    }

    /// Compares a constant with a text that differs from it in one byte at most.
    fn constant_text(&self, number: &str) -> String {
        let length = self.dice.pick([self.dice.roll(0..18), self.dice.roll(0..70)]);
        let text = format!("{:?}", &"abcdefghijk".repeat(7)[..length]);
        let at = self.dice.pick([format!("int({number})"), format!("{length}-int({number})")]);
        let operator = self.dice.word("== == != < >=");
        format!("seeBool(string(altered({text}, {at})) {operator} {text})\n")
    }

    /// A loop, perhaps of no turns, around an operation that may fail, and whose operand changes
    /// only if two pointers are one.
    fn invariant(&self, number: &str) -> String {
        let ty = self.integer_type();
        let [p, q, total] = ["p", "q", "total"].map(|prefix| self.dice.name(prefix));
        let mut inner = self.nested();

        let target = format!("&{}", self.place(ty));
        let other = self.dice.pick([
            target.clone(),
            format!("opaque({target})"),
            format!("&{}", self.place(ty)),
        ]);
        let pointers = format!(
            "{p}, {q} := {}, {other}\n_ = {p}\n",
            self.dice.pick([format!("pick({number} != 1, {target}, nil)"), target])
        );

        let i = inner.declare_counter(&Type::int());
        let operand = match self.dice.roll(0..4) {
            0 => format!("*{p}"),
            1 => format!("*{p} / {ty}({number})"),
            2 => format!("{ty}(table[pick(true, {}, 0)])", self.dice.word("0 3 4 1<<27")),
            _ => self.expression(ty, 2),
        };

        let written = self.integer_type();
        let mut opening = [
            format!("{total} += {operand}\n"),
            self.dice.pick([
                inner.update(&format!("*{q}"), ty),
                inner.update(&inner.place(written), written),
            ]),
        ];
        opening.rotate_left(self.dice.roll(0..2));

        // Nothing leaves a loop that polls, and one with a small constant limit does not.
        let header = format!("{i} := range {}", self.dice.pick(["3".into(), self.few()]));
        let turns = self.looping(&header, &opening.concat(), inner);
        format!("{pointers}var {total} {ty}\n{turns}seeInt({total} + *{q})\n")
    }
}
