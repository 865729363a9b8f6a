//! The values of package `flag` that are numbers or text. Their kinds are as a usage message names them.

use super::strconv::float::{self, Width};
use super::strconv::{Failure, integer};
use super::support::place::Place;
use super::support::scratch::Scratch;
use super::support::view::Content;
use super::time::duration;
use crate::value::{Interface, Str};

fn variable(pointer: Interface) -> Place {
    Place::behind(pointer).expect("the flag's default was stored through it")
}

crate::natives! {
    fn builtin_String(pointer: Interface, kind: &[u8]) -> Scratch {
        Scratch::with(|out| match variable(pointer).view().content() {
            Content::Int(length) if kind == b"duration" => duration::format(out, length),
            Content::Int(number) => out.extend(number.to_string().bytes()),
            Content::Uint(number) => out.extend(number.to_string().bytes()),
            Content::Float(number) => float::format(out, number, b'g', None, Width::of_bits(64)),
            Content::String(text) => out.extend(text),
            _ => unreachable!("there is no other kind"),
        })
    }

    /// Returns what is wrong with the text, if anything. The variable changes either way.
    fn builtin_parse(pointer: Interface, kind: &[u8], text: Str) -> String {
        let variable = variable(pointer);
        let (bits, failure) = match kind {
            b"string" => {
                variable.set_string(text);
                return String::new();
            }
            b"int" => {
                let (number, failure) = integer::parse_signed(&text, 0, 64);
                (number as u64, failure)
            }
            b"uint" => integer::parse_unsigned(&text, 0, 64),
            b"float" => {
                let (number, failure) = float::parse(&text, Width::of_bits(64));
                (number.to_bits(), failure)
            }
            _ => duration::parse(&text).map_or((0, Some(Failure::Syntax)), |length| (length as u64, None)),
        };
        variable.set_bits(bits);
        match failure {
            None => "",
            Some(Failure::Range) => "value out of range",
            Some(_) => "parse error",
        }
        .into()
    }
}
