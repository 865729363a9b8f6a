//! The built-in `print` and `println`.

use std::io::Write;

use super::strings::elements;
use crate::natives;
use crate::scheduler::Running;
use crate::text::float::{self, Width};
use crate::types::{Kind, Type};
use crate::value::{BorrowedMut, Interface, Str};

natives! {
    [blocks, step]
    fn printvalues(g: &mut Running, values: BorrowedMut, count: usize, newline: bool) {
        let mut text = Vec::new();
        // SAFETY: generated code passes this many values of type `any`.
        let values = unsafe { elements::<Interface>(values.0, count) };
        for (index, value) in values.iter().enumerate() {
            if newline && index > 0 {
                text.push(b' ');
            }
            match value.value() {
                // SAFETY: an interface holds a value of its type.
                Some((ty, address)) => unsafe { print_value(&mut text, ty, address) },
                None => text.extend(b"(0x0,0x0)"),
            }
        }
        if newline {
            text.push(b'\n');
        }
        // As in Go, there is nowhere to report a failure.
        let _ = g.write(2, &text);
    }
}

/// Appends what `print` writes for a value.
///
/// # Safety
/// `value` points at a value of type `ty`.
pub unsafe fn print_value(out: &mut Vec<u8>, ty: &Type, value: *const u8) {
    // SAFETY: a value of type `ty` has that many bytes.
    let bytes: &[u8] = unsafe { elements(value, ty.size) };
    let word = |index: usize| unsigned(&bytes[8 * index..][..8]);
    let written = match ty.kind {
        Kind::Bool => write!(out, "{}", bytes[0] != 0),
        Kind::Int | Kind::Int8 | Kind::Int16 | Kind::Int32 | Kind::Int64 => {
            let unused = 64 - 8 * bytes.len();
            write!(out, "{}", (unsigned(bytes) << unused) as i64 >> unused)
        }
        Kind::Uint | Kind::Uint8 | Kind::Uint16 | Kind::Uint32 | Kind::Uint64 | Kind::Uintptr => {
            write!(out, "{}", unsigned(bytes))
        }
        Kind::Float32 | Kind::Float64 => out.write_all(&float(bytes)),
        Kind::Complex64 | Kind::Complex128 => {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            let imaginary = float(imaginary);
            let sign: &[u8] = if matches!(imaginary[0], b'+' | b'-') { b"" } else { b"+" };
            out.write_all(&[b"(", &float(real)[..], sign, &imaginary, b"i)"].concat())
        }
        // SAFETY: a value of this kind is a string.
        Kind::String => out.write_all(unsafe { &*value.cast::<Str>() }),
        Kind::Slice => write!(out, "[{}/{}]{:#x}", word(1), word(2), word(0)),
        Kind::Interface => write!(out, "({:#x},{:#x})", word(0), word(1)),
        Kind::Chan | Kind::Func | Kind::Map | Kind::Pointer | Kind::UnsafePointer => {
            write!(out, "{:#x}", word(0))
        }
        Kind::Array | Kind::Struct => write!(out, "({}) {value:p}", ty.name),
    };
    written.expect("a vector takes any write");
}

fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn float(bytes: &[u8]) -> Vec<u8> {
    let bits = unsigned(bytes);
    let value =
        if bytes.len() == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    let mut text = Vec::new();
    float::format(&mut text, value, b'g', None, Width::of_bits(8 * bytes.len()));
    text
}
