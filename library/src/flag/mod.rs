//! The values of package `flag` that are numbers. Their kinds are as a usage message names them.

use crate::strconv::float::{self, Width};
use crate::strconv::{Failure, integer};
use crate::support::place::Place;
use crate::support::scratch::Scratch;
use crate::support::view::Content;
use crate::time::duration;
use gol_runtime::panic::Panic;
use gol_runtime::value::Interface;

fn variable(pointer: Interface) -> Result<Place, Panic> {
    Place::behind(pointer).ok_or_else(Panic::nil)
}

gol_runtime::natives! {
    [bounded]
    fn format(pointer: Interface, kind: &[u8]) -> Result<Scratch, Panic> {
        let variable = variable(pointer)?;
        Ok(Scratch::with(|out| match variable.view().content() {
            Content::Int(length) if kind == b"duration" => duration::format(out, length),
            Content::Int(number) => out.extend(number.to_string().bytes()),
            Content::Uint(number) => out.extend(number.to_string().bytes()),
            Content::Float(number) => float::format(out, number, b'g', None, Width::of_bits(64)),
            _ => unreachable!("there is no other kind"),
        }))
    }

    /// Returns what is wrong with the text, if anything. The variable changes either way.
    [bounded]
    fn parse(pointer: Interface, kind: &[u8], text: &[u8]) -> Result<String, Panic> {
        let variable = variable(pointer)?;
        let (bits, failure) = match kind {
            b"int" => {
                let (number, failure) = integer::parse_signed(text, 0, 64);
                (number as u64, failure)
            }
            b"uint" => integer::parse_unsigned(text, 0, 64),
            b"float" => {
                let (number, failure) = float::parse(text, Width::of_bits(64));
                (number.to_bits(), failure)
            }
            _ => match duration::parse(text) {
                Ok(length) => (length as u64, None),
                Err(_) => (0, Some(Failure::Syntax)),
            },
        };
        variable.set_bits(bits);
        let complaint = match failure {
            None => "",
            Some(Failure::Range) => "value out of range",
            Some(_) => "parse error",
        };
        Ok(complaint.into())
    }
}
