//! Scans one value of a basic type.

use super::input::{Input, Run, Stop, fail};
use crate::strconv::float::{self, Width};
use crate::strconv::{Failure, integer, quote};
use crate::support::place::Place;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8;
use gol_runtime::types::{Kind, Type};
use gol_runtime::value::Interface;

pub fn scan(g: &Goroutine, input: &mut Input, verb: char, operand: Interface) -> Result<(), Stop> {
    let Some(pointer) = operand.ty().filter(|ty| ty.kind == Kind::Pointer) else {
        let name = operand.ty().map_or("<nil>", |ty| &ty.name);
        return fail(format!("type not a pointer: {name}"));
    };
    if let Some(place) = Place::behind(operand) {
        return fill(g, input, verb, place, &pointer.name);
    }

    // As in Go, a nil pointer to a predeclared type is followed once there is a value to store.
    let is_defined = |ty: &Type| ty.declared.as_ref().is_some_and(|(path, _)| !path.is_empty());
    if is_defined(pointer) || is_defined(pointer.elem()) {
        return fail(format!("can't scan type: {}", pointer.name));
    }
    fill(g, input, verb, Place::new(g, pointer.elem()), &pointer.name)?;
    Err(Stop::Nil)
}

/// `name` is that of the operand's type.
fn fill(
    g: &Goroutine,
    input: &mut Input,
    verb: char,
    place: Place,
    name: &str,
) -> Result<(), Stop> {
    let kind = place.ty.kind;
    let bits = place.ty.size * 8;
    let start = |input: &mut Input, verbs: &str, noun: &str| {
        check_verb(verb, verbs, noun)?;
        input.start_value()
    };
    match kind {
        Kind::Bool => place.set_bits(boolean(input, verb)?.into()),
        _ if kind <= Kind::Uintptr => {
            place.set_bits(whole_number(input, verb, kind <= Kind::Int64, bits)?)
        }
        Kind::Float32 | Kind::Float64 => {
            start(input, FLOAT_VERBS, if bits == 32 { "float32" } else { "float64" })?;
            place.set_float(parse_real(float_token(input)?, bits)?);
        }
        Kind::Complex64 | Kind::Complex128 => {
            start(input, FLOAT_VERBS, "complex")?;
            place.set_complex(complex(input, bits / 2)?);
        }
        _ if kind == Kind::String || kind == Kind::Slice && place.ty.elem().kind == Kind::Uint8 => {
            start(input, "sqxX", "string")?;
            let text = text(input, verb)?;
            if kind == Kind::String {
                place.set_string(g.new_string(&text))
            } else {
                place.set_bytes(g.new_slice(&text))
            }
        }
        _ => return fail(format!("can't scan type: {name}")),
    }
    Ok(())
}

const FLOAT_VERBS: &str = "beEfFgG";

fn check_verb(verb: char, verbs: &str, noun: &str) -> Result<(), Stop> {
    if verb == 'v' || verbs.chars().any(|allowed| allowed == verb) {
        Ok(())
    } else {
        fail(format!("bad verb '%{verb}' for {noun}"))
    }
}

/// The result of the `strconv` function of this name, or its error.
fn parsed<T>(
    function: &'static str,
    token: &[u8],
    (value, failure): (T, Option<Failure>),
) -> Result<T, Stop> {
    let Some(failure) = failure else { return Ok(value) };
    Err(Stop::Refused { function, token: token.into(), out_of_range: failure == Failure::Range })
}

fn boolean(input: &mut Input, verb: char) -> Result<bool, Stop> {
    input.start_value()?;
    check_verb(verb, "t", "boolean")?;
    let (truth, rest) = match input.next()? {
        Some('t' | 'T') => (true, "rue"),
        Some('f' | 'F') => (false, "alse"),
        first => (first == Some('1'), ""),
    };
    // The first letter may stand alone, but a part of the rest may not.
    if (1..rest.len()).contains(&input.letters(rest)?) {
        fail("syntax error scanning boolean")
    } else {
        Ok(truth)
    }
}

/// The two's complement of an integer.
fn whole_number(input: &mut Input, verb: char, signed: bool, bits: usize) -> Result<u64, Stop> {
    let fits = |number: i64| number >> (bits - 1) == number >> 63;
    if verb == 'c' {
        let c = input.next()?.ok_or(Stop::End)?;
        return if fits(c as i64) {
            Ok(c.into())
        } else {
            fail(format!("overflow on character value {c}"))
        };
    }

    input.start_value()?;
    check_verb(verb, "dboxXU", "integer")?;
    if verb == 'U' && (input.next()? != Some('U') || input.next()? != Some('+')) {
        return fail("bad unicode format ");
    }

    let start = input.rest;
    if signed && verb != 'U' {
        input.accept("+-")?;
    }
    let base = integer_digits(input, verb)?;
    let token = input.since(start);

    let (number, in_range) = if signed {
        let number = parsed("ParseInt", token, integer::parse_signed(token, base.into(), 64))?;
        (number as u64, fits(number))
    } else {
        let number = parsed("ParseUint", token, integer::parse_unsigned(token, base.into(), 64))?;
        (number, number >> (bits - 1) <= 1)
    };
    if !in_range {
        let kind = if signed { "integer" } else { "unsigned integer" };
        return fail(format!("{kind} overflow on token {}", token.escape_ascii()));
    }
    Ok(number)
}

/// Passes an integer's digits, and returns the base in which to parse them.
fn integer_digits(input: &mut Input, verb: char) -> Result<u8, Stop> {
    if verb == 'v' && input.accept("0")? {
        let radix = if input.accept("xX")? {
            16
        } else if input.accept("bB")? {
            2
        } else {
            input.accept("oO")?;
            8
        };
        input.take(Run::Separated(radix))?;
        // Base 0 has the parser read the prefix.
        return Ok(0);
    }

    let base = match verb {
        'v' => 0,
        'b' => 2,
        'o' => 8,
        'd' => 10,
        _ => 16,
    };
    input.peek()?.ok_or(Stop::End)?;
    let digits = input.take(if base == 0 { Run::Separated(10) } else { Run::Digits(base) })?;
    if digits.is_empty() { fail("expected integer") } else { Ok(base) }
}

fn float_token<'a>(input: &mut Input<'a>) -> Result<&'a [u8], Stop> {
    let start = input.rest;
    if input.letters("nan")? < 3 && input.accept("+-").and_then(|_| input.letters("inf"))? < 3 {
        let (radix, marks) =
            if input.accept("0")? && input.accept("xX")? { (16, "pP") } else { (10, "eEpP") };
        input.take(Run::Separated(radix))?;
        if input.accept(".")? {
            input.take(Run::Separated(radix))?;
        }
        if input.accept(marks)? {
            input.accept("+-")?;
            input.take(Run::Separated(10))?;
        }
    }
    Ok(input.since(start))
}

/// Parses a token, in which a decimal mantissa may have a binary exponent, as `%b` prints it.
fn parse_real(token: &[u8], bits: usize) -> Result<f64, Stop> {
    let parse = |text| parsed("ParseFloat", token, float::parse(text, Width::of_bits(bits)));
    let is_decimal = || !token.iter().any(|byte| byte.eq_ignore_ascii_case(&b'x'));
    let Some(mark) = token.iter().position(|&byte| byte == b'p').filter(|_| is_decimal()) else {
        return parse(token);
    };
    let mantissa = parse(&token[..mark])?;
    let exponent = parsed("Atoi", token, integer::parse_signed(&token[mark + 1..], 10, 64))?;
    Ok(libm::scalbn(mantissa, exponent.clamp(-5000, 5000) as i32))
}

fn complex(input: &mut Input, bits: usize) -> Result<[f64; 2], Stop> {
    const MALFORMED: &str = "syntax error scanning complex number";
    let bracketed = input.accept("(")?;
    let first = float_token(input)?;
    let start = input.rest;
    if !input.accept("+-")? {
        return fail(MALFORMED);
    }
    float_token(input)?;
    let second = input.since(start);

    if !input.accept("i")? || bracketed && !input.accept(")")? {
        return fail(MALFORMED);
    }
    Ok([parse_real(first, bits)?, parse_real(second, bits)?])
}

fn text(input: &mut Input, verb: char) -> Result<Vec<u8>, Stop> {
    let valid = |text| {
        let mut valid = Vec::with_capacity(<[u8]>::len(text));
        for (c, _) in utf8::runes(text) {
            utf8::push(&mut valid, c);
        }
        valid
    };
    let start = input.rest;
    match verb {
        'x' | 'X' => hexadecimal(input),
        'q' if input.accept("`")? => {
            let inside = input.take(Run::Raw)?;
            input.next()?.map(|_| valid(inside)).ok_or(Stop::CutShort)
        }
        'q' if input.next()? == Some('"') => {
            input.take(Run::Quoted(false))?;
            input.next()?.ok_or(Stop::CutShort)?;
            let mut value = Vec::new();
            let failure =
                quote::unquote(&mut value, input.since(start)).is_none().then_some(Failure::Syntax);
            parsed("", &[], (value, failure))
        }
        'q' => fail("expected quoted string"),
        _ => input.take(Run::Word).map(valid),
    }
}

fn hexadecimal(input: &mut Input) -> Result<Vec<u8>, Stop> {
    match input.take(Run::Digits(16))?.as_chunks::<2>() {
        ([], []) => fail("no hex data for %x string"),
        (pairs, []) => {
            Ok(pairs.iter().map(|pair| integer::parse_unsigned(pair, 16, 8).0 as u8).collect())
        }
        _ => match input.next()? {
            Some(_) => fail("illegal hex digit"),
            None => Err(Stop::CutShort),
        },
    }
}
