//! Calls of the library that get inlined, among plain reads and writes of the same memory. The library
//! sees memory through casts, so this is where the optimiser's rules on overlap are tried.

use crate::scope::Scope;
use crate::types::Type;

/// Steps on a dozen bytes. `A` and `B` are slices of at least that many, which may overlap. `I` and `J`
/// are offsets up to 4, `O` is a byte order, and `N` is a number.
const ON_BYTES: &[&str] = &[
    "A[I] = byte(N)",
    "A[I+3] ^= byte(N)",
    "T += uint64(A[I])",
    "T += uint64(A[I+1])",
    "O.PutUint16(A[I:], uint16(N))",
    "O.PutUint32(A[I:], uint32(N))",
    "O.PutUint32(A, 7)",
    "O.PutUint64(A[I:], uint64(N))",
    "T += uint64(O.Uint16(A[I:]))",
    "T += uint64(O.Uint32(A[I:]))",
    "T += uint64(O.Uint32(A))",
    "T += bits.ReverseBytes64(O.Uint64(A[I:]))",
    "T += uint64(bits.OnesCount32(O.Uint32(A) ^ O.Uint32(B[J:])))",
    "O.AppendUint16(A[:I], uint16(N))",
    "O.AppendUint64(A[:I], uint64(N))",
    "binary.PutUvarint(A[I:], uint64(uint32(N)))",
    "copy(A[I:I+4], B[J:])",
    "*(*[4]byte)(A[I:]) = [4]byte(B[J:])",
    "T += pick[uint64]([8]byte(A[I:]) == [8]byte(B[J:]), 1, 2)",
    "T += pick[uint64](string(A[I:I+4]) == string(B[J:J+4]), 1, 2)",
    "T += pick[uint64](bytes.Equal(A[I:I+2], B[J:J+2]), 1, 2)",
    "T += uint64(bytes.IndexByte(A, B[J]))",
    "T += uint64(bytes.Compare(A[I:], B[J:]))",
    "bytes.NewBuffer(A[:I]).WriteByte(byte(N))",
    "slices.Reverse(A[I : I+5])",
];

/// Steps on the integers of a slice `A`, and on a variable `B` that may be one of them. `I` and `J` are
/// its indices, and `N` is of their type.
const ON_INTEGERS: &[&str] = &[
    "A[I] += N",
    "B ^= N",
    "T += uint64(A[I])",
    "T += uint64(B)",
    "slices.Reverse(A)",
    "slices.Sort(A)",
    "T += uint64(slices.Max(A)) + uint64(slices.Index(A, B))",
    "slices.Insert(A[:len(A)-1], I, N)",
    "slices.Delete(A, I, I+1)",
    "slices.SortFunc(A, descending)",
    "sort.Slice(A, func(i, j int) bool { return A[i] < A[j] })",
    "reflect.Swapper(A)(I, J)",
    "setInteger(reflect.ValueOf(&B).Elem(), N)",
    "setInteger(reflect.ValueOf(A).Index(I), N)",
    "reflect.ValueOf(&B).Elem().Set(reflect.ValueOf(A[I]))",
    "reflect.ValueOf(&B).Elem().SetZero()",
    "binary.Decode([]byte(\"abcdefgh\"), O, &B)",
];

/// Steps on `A` and `B`, which point at the prelude's `mixed`, perhaps the same one.
const ON_FIELDS: &[&str] = &[
    "A.word = uint64(N)",
    "A.half += int32(N)",
    "A.float = float32(int8(N))",
    "A.list = A.list[:I]",
    "T += A.word + uint64(A.half)",
    "T += uint64(math.Float32bits(A.float))",
    "T += uint64(len(A.list) + A.text.Len())",
    "T += atomic.AddUint64(&A.word, uint64(N))",
    "atomic.StoreInt32(&A.half, int32(N))",
    "atomic.CompareAndSwapInt32(&A.half, B.half, int32(N))",
    "T += uint64(A.counter.Add(atomic.LoadInt32(&B.half)))",
    "A.text.WriteByte(byte(N))",
    "A.text.WriteString(short(B.text.String()))",
    "A.text.Reset()",
    "seeString(A.text.String())",
    "reflect.ValueOf(&A.float).Elem().SetFloat(float64(int8(N)))",
    "reflect.ValueOf(&A.list).Elem().SetLen(I)",
    "reflect.ValueOf(&A.list).Elem().SetBytes(B.list[:J])",
    "binary.Decode([]byte(\"abcd\"), O, &A.float)",
];

impl Scope<'_> {
    pub fn library_calls(&self, number: &str) -> String {
        let [a, b, total] = ["a", "b", "total"].map(|prefix| self.dice.name(prefix));
        let offset =
            || self.dice.pick([self.dice.word("0 0 1 2 4").into(), format!("({number})&3")]);

        let steps = match self.dice.roll(0..4) {
            0 | 1 => {
                let first =
                    self.dice.word("make([]byte,16) new([16]byte)[:] opaque(make([]byte,16))");
                let second = self.dice.word("A A[2:] opaque(A) opaque(A[1:]) make([]byte,12)");
                let steps = self.steps(ON_BYTES, [&a, &b], |letter| match letter {
                    'I' | 'J' => Some(offset()),
                    _ => None,
                });
                let second = second.replace('A', &a);
                format!(
                    "{a} := {first}\n{b} := {second}\n{steps}seeString(string({a})+string({b}))\n"
                )
            }
            2 => {
                let holds_integers =
                    |ty: &Type| matches!(ty, Type::Slice(part) if part.is_integer());
                let slice = self.type_that(holds_integers).expect("every unit has one");
                let element = &slice.parts()[0];
                let other = self.dice.pick([format!("{a}[0]"), self.place(element)]);
                let steps = self.steps(ON_INTEGERS, [&a, &a], |letter| match letter {
                    'B' => Some(format!("(*{b})")),
                    'I' | 'J' => Some(format!("int(uint({}) % uint(len({a})))", offset())),
                    'N' => Some(self.read(element, 1)),
                    _ => None,
                });
                format!(
                    "{a} := {}\n{b} := &{other}\n{steps}seeInt({a}[0] + *{b})\n",
                    self.read(slice, 1)
                )
            }
            _ => {
                let second = self.dice.word("A opaque(A) newMixed()").replace('A', &a);
                let steps = self.steps(ON_FIELDS, [&a, &b], |letter| match letter {
                    'I' | 'J' => Some(format!("int({})", offset())),
                    _ => None,
                });
                format!("{a} := newMixed()\n{b} := {second}\n{steps}{a}.see()\n{b}.see()\n")
            }
        };
        format!("var {total} uint64\n{}seeInt({total})\n", steps.replace("TOTAL", &total))
    }

    /// Some of the steps, in which `special` may say what a letter stands for. They are few, and are
    /// repeated, so that a read often follows the same read with a write between.
    fn steps(
        &self,
        choices: &[&str],
        names: [&str; 2],
        special: impl Fn(char) -> Option<String>,
    ) -> String {
        let new_step = || {
            let meanings = ['A', 'B', 'I', 'J', 'N', 'O', 'T'].map(|letter| {
                let usual = || match letter {
                    'A' | 'B' => self.dice.pick(names).into(),
                    'N' => self.read(self.integer_type(), 1),
                    'O' => self.dice.word("binary.BigEndian binary.LittleEndian").into(),
                    _ => "TOTAL".into(),
                };
                (letter, special(letter).unwrap_or_else(usual))
            });
            fill_in(self.dice.pick(choices), &meanings) + "\n"
        };
        let few = self.dice.several(3..7, new_step);
        let run = || self.dice.several(2..6, || self.dice.pick(&few).as_str()).concat();

        let part = || match self.dice.roll(0..5) {
            0 => format!("if {} {{\n{}}}\n", self.condition(), run()),
            1 => {
                format!("for range {} {{\n{}}}\n", self.dice.pick(["3".into(), self.few()]), run())
            }
            _ => run(),
        };
        self.dice.several(2..4, part).concat()
    }
}

/// Replaces the words of one letter that have a meaning.
fn fill_in(template: &str, meanings: &[(char, String)]) -> String {
    let mut text = String::new();
    for piece in template.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        match meanings.iter().find(|(letter, _)| word.len() == 1 && word.starts_with(*letter)) {
            Some((_, meaning)) => text += &format!("{meaning}{}", &piece[1..]),
            None => text += piece,
        }
    }
    text
}
