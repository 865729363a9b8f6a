//! Code that reaches one variable at two types, or by its address, as package `unsafe` allows.

use crate::scope::Scope;
use crate::types::Type;

impl Scope<'_> {
    pub fn casting(&self, number: &str) -> String {
        match self.dice.roll(0..6) {
            0 | 1 => self.two_views(),
            2 => self.walk_by_address(),
            3 => self.length_by_header(),
            _ => self.detour(number),
        }
    }

    /// A loop that changes an integer both whole and by its bytes.
    fn two_views(&self) -> String {
        let ty = self.integer_type();
        let [whole, bytes] = ["whole", "bytes"].map(|name| self.dice.name(name));
        let source = self.dice.pick([whole.clone(), format!("opaque({whole})")]);
        let size = format!("unsafe.Sizeof(*{whole})");
        let view = self.dice.pick([
            format!("cast[[{size}]uint8]({source})"),
            format!("(*[{size}]uint8)(unsafe.Pointer({source}))"),
            format!("unsafe.Slice(cast[uint8]({source}), {size})"),
        ]);
        let declarations = format!("{whole} := &{}\n{bytes} := {view}\n", self.place(ty));

        let mut inner = self.nested();
        let i = inner.declare_counter(&Type::int());
        let byte = || {
            let index = self.dice.word("0 len(B)-1 I%len(B)").replace('B', &bytes).replace('I', &i);
            format!("{bytes}[{index}]")
        };
        let step = || match self.dice.roll(0..4) {
            0 => inner.update(&format!("*{whole}"), ty),
            1 => format!("{} += uint8({})\n", byte(), inner.expression(ty, 1)),
            2 => format!("seeInt(*{whole})\n"),
            _ => format!("seeInt({})\n", byte()),
        };
        let opening = self.dice.several(3..7, step).concat() + &format!("seeInt({})\n", byte());
        declarations + &self.looping(&format!("{i} := range 3"), &opening, inner)
    }

    /// A loop that reaches the elements of a slice both by index and by arithmetic.
    fn walk_by_address(&self) -> String {
        let ty = self.type_that(|ty| matches!(ty, Type::Slice(part) if part.is_integer())).unwrap();
        let element = &ty.parts()[0];
        let slice = self.dice.name("w");
        let mut inner = self.nested();
        let i = inner.declare_counter(&Type::int());

        let start = format!("unsafe.Pointer(unsafe.SliceData({slice}))");
        let distance = format!("uintptr({i})*unsafe.Sizeof({slice}[0])");
        let address = self.dice.pick([
            format!("unsafe.Add({start}, {distance})"),
            format!("unsafe.Pointer(uintptr({start}) + {distance})"),
            format!("unsafe.Pointer({distance} + uintptr({start}))"),
            format!("unsafe.Add(unsafe.Pointer(&{slice}[{i}]), -({distance}))"),
        ]);
        let see = format!("seeInt({slice}[{i}] + {slice}[0])\n");
        let change = inner.update(&format!("*(*{element})({address})"), element);

        let header = format!("{i} := range min(len({slice}), 4)");
        let turns = self.looping(&header, &format!("{see}{change}{see}"), inner);
        format!("{slice} := {}\n{turns}", self.read(ty, 1))
    }

    /// A loop whose slice gets shorter by a store of an `int`.
    fn length_by_header(&self) -> String {
        let slice = self.dice.name("w");
        let length =
            format!("cast[reflect.SliceHeader]({}({slice})).Len", self.dice.word(" opaque"));
        let turns =
            format!("for i := 0; i < min(len(*{slice}), 9); i++ {{\n{length}--\nseeInt(i)\n}}\n");
        format!(
            "{slice} := ref({})\n{turns}seeInt(len(*{slice}))\n",
            self.read(self.slice_type(), 1)
        )
    }

    /// An assignment whose value takes a way on which escape analysis could lose sight of it.
    fn detour(&self, number: &str) -> String {
        let ty = self.any_type();
        let value = self.value(ty, 2);
        let moved = match ty {
            Type::Slice(_) => format!("byHeader[{}]({value})", ty.parts()[0]),
            Type::Int(..) | Type::Float(_) => format!("byBytes[{ty}]({value})"),
            Type::Pointer(base) => format!("byNumber[{base}]({value}, uintptr({number})<<32)"),
            _ => format!("*byNumber(ref[{ty}]({value}), uintptr({number})<<32)"),
        };
        format!("{} = {moved}\n", self.place(ty))
    }
}
