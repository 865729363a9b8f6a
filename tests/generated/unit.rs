//! One random program: types, globals, methods, functions, and `run_SEED` to call them all.

use crate::dice::Dice;
use crate::scope::Scope;
use crate::types::{Signature, Type, Types};

pub fn generate(seed: u64, may_cast: bool) -> String {
    let dice = &Dice::new(seed);
    let types = &Types::new(dice);
    let functions = dice.several(2..5, || (dice.name("f"), signature(dice, types)));
    let mut scope = Scope {
        dice,
        types,
        functions: &functions,
        variables: Vec::new(),
        jumps: Vec::new(),
        results: Vec::new(),
        room: 0,
        risk_odds: 8,
        may_panic: false.into(),
        may_get: true,
        may_cast,
    };

    let mut text = String::new();
    for ty in &types.all {
        text += &declaration(ty);
        text += &format!("var {} {ty} = {}\n", scope.declare(ty), scope.constant(ty));
    }
    text.extend(types.all.iter().filter_map(|ty| observer(&scope, ty)));
    text.extend(types.receivers.iter().map(|ty| methods(&scope, ty)));

    let mut calls = String::new();
    for (index, (name, signature)) in functions.iter().enumerate() {
        // The first are small enough to inline into the later ones. Few are recursive.
        let callees = if dice.one_in(6) { &functions[..] } else { &functions[..index] };
        let outer = Scope { functions: callees, room: (index + 1).min(3), ..scope.clone() };
        let directive = if dice.one_in(4) { "//go:noinline\n" } else { "" };
        text += &format!("{directive}func {name}{}\n", outer.function(signature));
        let call = scope.call_and_use(name, signature);
        calls += &format!("func() {{\ndefer caught()\nfuel = 20\n{call}}}()\n");
    }

    let globals: String =
        scope.variables.iter().map(|variable| scope.see(&variable.ty, &variable.name)).collect();
    let sweeps = dice.several(4..8, || scope.sweep()).concat();
    text + &format!("func run_{seed}() {{\n{sweeps}for range 3 {{\n{calls}{globals}}}\n}}\n")
}

/// Sometimes with more arguments and results than there are registers.
fn signature(dice: &Dice, types: &Types) -> Signature {
    let list = |few| {
        dice.several(if dice.one_in(8) { 6..12 } else { few }, || dice.pick(&types.all).clone())
    };
    Signature { params: list(1..5), results: list(0..3) }
}

fn declaration(ty: &Type) -> String {
    match ty {
        Type::Int(name, basis) if **name != **basis => format!("type {name} {basis}\n"),
        Type::Struct(name, fields) => {
            let fields = fields.iter().enumerate().map(|(n, field)| format!("f{n} {field}; "));
            format!("type {name} struct {{ {}}}\n", fields.collect::<String>())
        }
        Type::Interface(name) => format!("type {name} interface {{ Get() int; Put(int) }}\n"),
        _ => String::new(),
    }
}

fn observer(scope: &Scope, ty: &Type) -> Option<String> {
    let body = match ty {
        Type::Array(_, element) | Type::Slice(element) => {
            format!("for i := range x {{\n{}}}\n", scope.see(element, "x[i]"))
        }
        Type::Pointer(referent) => scope.see(referent, "(*x)"),
        Type::Struct(_, fields) => {
            fields.iter().enumerate().map(|(n, ty)| scope.see(ty, &format!("x.f{n}"))).collect()
        }
        // Entries are added up, since they come in any order.
        Type::Map(key, value) => format!(
            "total := sum\nfor k, v := range x {{\nsum = 0\n{}{}total += sum\n}}\nsum = total\n",
            scope.see(key, "k"),
            scope.see(value, "v")
        ),
        Type::Any => {
            let case = |ty| format!("case {ty}:\n{}", scope.see(ty, "x"));
            let cases: String = scope.types.boxed.iter().map(case).collect();
            format!("switch x := x.(type) {{\n{cases}}}\n")
        }
        _ => return None,
    };
    Some(format!("func {}(x {ty}) {{\n{body}}}\n", scope.observer(ty)))
}

fn methods(scope: &Scope, ty: &Type) -> String {
    let mut get = Scope { may_get: false, ..scope.clone() };
    let receiver = get.declare(ty);
    let result = digest(&get, ty, &receiver);
    let get = format!("func ({receiver} {ty}) Get() int {{ return {result} }}\n");

    let mut put = Scope { room: 1, ..scope.clone() };
    let ty = if ty.is_integer() { ty.clone() } else { Type::Pointer(ty.clone().into()) };
    format!("{get}func ({} {ty}) Put{}\n", put.declare(&ty), put.function(&Signature::put()))
}

/// An `int` that depends on the receiver, if that holds an integer.
fn digest(scope: &Scope, ty: &Type, receiver: &str) -> String {
    let held = scope.type_that(|part| part.is_integer() && ty.reaches(part));
    let term = held.map(|held| format!(" ^ int({})", scope.descend(receiver.into(), ty, held, 1)));
    scope.value(&Type::int(), 1) + &term.unwrap_or_default()
}
