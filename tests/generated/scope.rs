//! What the code at one point may use, and the rules that keep a program's output specified.
//!
//! - Expressions have no effects, so their order of evaluation cannot show. Calls that have effects
//!   are statements.
//! - A statement has at most one operation that may panic, which must [`Scope::take_risk`]. The
//!   others are safe because no variable holds nil or an empty slice.
//! - Every loop is short, and every call spends fuel.

use std::cell::Cell;

use crate::dice::Dice;
use crate::types::{Signature, Type, Types};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// False for a loop's counter.
    pub assignable: bool,
}

#[derive(Clone)]
pub struct Scope<'a> {
    pub dice: &'a Dice,
    pub types: &'a Types,
    pub functions: &'a [(String, Signature)],
    /// There is a global of every type, and the innermost come last.
    pub variables: Vec<Variable>,
    /// The `break`, `continue` and `goto` statements that are valid here.
    pub jumps: Vec<String>,
    pub results: Vec<Type>,
    /// How many more blocks may nest.
    pub room: usize,
    /// One statement in this many may panic.
    pub risk_odds: usize,
    pub may_panic: Cell<bool>,
    /// False within `Get`, which spends no fuel.
    pub may_get: bool,
    pub may_cast: bool,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, ty: &Type) -> String {
        self.bind(ty, true)
    }

    pub fn declare_counter(&mut self, ty: &Type) -> String {
        self.bind(ty, false)
    }

    fn bind(&mut self, ty: &Type, assignable: bool) -> String {
        let name = self.dice.name("v");
        self.variables.push(Variable { name: name.clone(), ty: ty.clone(), assignable });
        name
    }

    pub fn nested(&self) -> Scope<'a> {
        Scope { room: self.room.saturating_sub(1), may_panic: false.into(), ..self.clone() }
    }

    /// The scope of a function literal's body.
    pub fn enclosed(&self, results: &[Type]) -> Scope<'a> {
        Scope { jumps: Vec::new(), results: results.to_vec(), ..self.nested() }
    }

    pub fn take_risk(&self) -> bool {
        self.dice.one_in(2) && self.may_panic.take()
    }

    pub fn any_type(&self) -> &'a Type {
        self.dice.pick(&self.types.all)
    }

    pub fn type_that(&self, fits: impl Fn(&Type) -> bool) -> Option<&'a Type> {
        self.dice.try_pick(self.types.all.iter().filter(|ty| fits(ty)))
    }

    pub fn integer_type(&self) -> &'a Type {
        self.type_that(Type::is_integer).expect("every unit has int")
    }

    pub fn slice_type(&self) -> &'a Type {
        self.type_that(|ty| matches!(ty, Type::Slice(_))).expect("every unit has a slice")
    }

    /// A statement that mixes a value into the checksum.
    pub fn see(&self, ty: &Type, value: &str) -> String {
        match ty {
            Type::Bool => format!("seeBool({value})\n"),
            Type::Text => format!("seeString({value})\n"),
            Type::Int(..) => format!("seeInt({value})\n"),
            Type::Float(_) => format!("seeFloat(float64({value}))\n"),
            Type::Func(_) => format!("seeBool({value} == nil)\n"),
            Type::Interface(_) => format!("seeInt({value}.Get())\n"),
            _ => format!("{}({value})\n", self.observer(ty)),
        }
    }

    /// The function that sees a composite type. It is named after the type's global.
    pub fn observer(&self, ty: &Type) -> String {
        let global = self.variables.iter().find(|variable| variable.ty == *ty);
        format!("see_{}", global.expect("every type has a global").name)
    }

    /// Sees the variables declared since `outer`, which also makes them used.
    pub fn see_since(&self, outer: &Scope) -> String {
        self.variables[outer.variables.len()..]
            .iter()
            .map(|variable| self.see(&variable.ty, &variable.name))
            .collect()
    }
}
