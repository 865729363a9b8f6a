//! The types of one unit. They are few, so that its variables often meet.

use std::fmt;
use std::rc::Rc;

use crate::dice::{Dice, commas};

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Text,
    /// Its name, which may be a declared one, and the predeclared type under it.
    Int(Rc<str>, &'static str),
    Float(&'static str),
    Array(usize, Rc<Type>),
    Slice(Rc<Type>),
    Map(Rc<Type>, Rc<Type>),
    Pointer(Rc<Type>),
    Struct(Rc<str>, Rc<[Type]>),
    Func(Rc<Signature>),
    Any,
    /// Has the methods `Get() int` and `Put(int)`.
    Interface(Rc<str>),
}

#[derive(Clone, PartialEq, Default)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

pub const INTEGERS: &str = "int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr";

pub struct Types {
    /// Each comes after its parts.
    pub all: Vec<Type>,
    /// What an `any` may hold. None of them contains an interface, so no value is cyclic.
    pub boxed: Vec<Type>,
    /// Those that have the interface's methods, a struct's `Put` being on its pointer.
    pub receivers: Vec<Type>,
}

impl Types {
    pub fn new(dice: &Dice) -> Types {
        let named = Type::Int(dice.name("N").into(), dice.word(INTEGERS));
        let all = vec![Type::Bool, Type::Text, Type::int(), named.clone()];
        let mut types = Types { all, boxed: Vec::new(), receivers: vec![named] };
        for _ in 0..2 {
            types.add(Type::integer(dice.word(INTEGERS)));
        }
        types.add(Type::Float(dice.word("float32 float64")));

        let element = dice.pick(types.all.iter().filter(|ty| ty.is_integer())).clone();
        types.add(Type::Slice(element.clone().into()));
        let row = Type::Array(dice.pick([5, 6, 24]), element.into());
        types.add(row.clone());
        if dice.one_in(2) {
            types.add(Type::Struct(dice.name("S").into(), [Type::int(), row, Type::Text].into()));
        }

        types.add_composites(dice, 3);
        let structs = types.all.iter().filter(|ty| matches!(ty, Type::Struct(..)));
        types.receivers.extend(dice.try_pick(structs).cloned());
        types.boxed = types.all.iter().filter(|_| dice.one_in(3)).cloned().collect();
        if !types.boxed.is_empty() {
            types.add(Type::Any);
        }
        types.add(Type::Interface(dice.name("I").into()));
        types.add(Type::Func(Signature::put().into()));
        types.add_composites(dice, 3);
        types
    }

    fn add(&mut self, ty: Type) {
        if !self.all.contains(&ty) {
            self.all.push(ty);
        }
    }

    fn add_composites(&mut self, dice: &Dice, count: usize) {
        for _ in 0..count {
            let such = |fits: fn(&Type) -> bool| {
                dice.pick(self.all.iter().filter(|ty| fits(ty) && ty.weight() <= 40)).clone()
            };
            let part = || such(|_| true);
            self.add(match dice.roll(0..12) {
                0 | 1 => Type::Array(dice.pick([1, 2, 3, 4, 8, 9, 33]), part().into()),
                2 => Type::Slice(part().into()),
                3 => Type::Map(such(Type::is_key).into(), such(Type::has_zero).into()),
                4 | 5 => Type::Pointer(part().into()),
                6 => Type::Pointer(self.all[self.all.len() - 1].clone().into()),
                7 => {
                    let [params, results] = [(); 2].map(|()| dice.several(0..3, part));
                    Type::Func(Signature { params, results }.into())
                }
                8 => Type::Struct(dice.name("S").into(), dice.several(5..12, part).into()),
                _ => Type::Struct(dice.name("S").into(), dice.several(1..5, part).into()),
            });
        }
    }
}

impl Signature {
    pub fn put() -> Signature {
        Signature { params: vec![Type::int()], results: Vec::new() }
    }
}

impl Type {
    pub fn integer(name: &'static str) -> Type {
        Type::Int(name.into(), name)
    }

    pub fn int() -> Type {
        Type::integer("int")
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Int(..))
    }

    /// The least and the greatest value of an integer type.
    pub fn limits(&self) -> (i128, i128) {
        let Type::Int(_, basis) = self else { panic!("{self} is no integer") };
        let bits: u32 = basis.trim_start_matches(char::is_alphabetic).parse().unwrap_or(64);
        let least = if basis.starts_with('u') { 0 } else { -1 << (bits - 1) };
        (least, least + (1 << bits) - 1)
    }

    /// What a selector, an index or an indirection can give as a variable.
    pub fn parts(&self) -> &[Type] {
        match self {
            Type::Array(_, part) | Type::Slice(part) | Type::Pointer(part) => {
                std::slice::from_ref(part)
            }
            Type::Struct(_, fields) => fields,
            _ => &[],
        }
    }

    pub fn reaches(&self, target: &Type) -> bool {
        self == target || self.parts().iter().any(|part| part.reaches(target))
    }

    /// Whether its zero value is allowed: nothing in a variable is nil, and no slice is empty.
    pub fn has_zero(&self) -> bool {
        self.consists_of(|ty| {
            matches!(ty, Type::Bool | Type::Text | Type::Int(..) | Type::Float(_))
        })
    }

    pub fn is_comparable(&self) -> bool {
        self.consists_of(|ty| ty.has_zero() || matches!(ty, Type::Pointer(_) | Type::Interface(_)))
    }

    fn is_key(&self) -> bool {
        self.consists_of(|ty| matches!(ty, Type::Text | Type::Int(..) | Type::Pointer(_)))
    }

    fn consists_of(&self, fits: fn(&Type) -> bool) -> bool {
        match self {
            Type::Array(..) | Type::Struct(..) => self.parts().iter().all(|p| p.consists_of(fits)),
            _ => fits(self),
        }
    }

    /// Roughly, the scalars in a value.
    pub fn weight(&self) -> usize {
        let parts: usize = self.parts().iter().map(Type::weight).sum();
        match self {
            Type::Array(length, _) => length * parts,
            Type::Slice(_) => 4 * parts,
            _ => parts.max(1),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Bool => f.write_str("bool"),
            Type::Text => f.write_str("string"),
            Type::Any => f.write_str("any"),
            Type::Float(name) => f.write_str(name),
            Type::Int(name, _) | Type::Struct(name, _) | Type::Interface(name) => f.write_str(name),
            Type::Array(length, element) => write!(f, "[{length}]{element}"),
            Type::Slice(element) => write!(f, "[]{element}"),
            Type::Map(key, value) => write!(f, "map[{key}]{value}"),
            Type::Pointer(referent) => write!(f, "*{referent}"),
            Type::Func(signature) => {
                let list = |types| commas(types, Type::to_string);
                write!(f, "func({}) ({})", list(&signature.params), list(&signature.results))
            }
        }
    }
}
