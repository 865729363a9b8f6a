//! How a panic that nothing recovered is printed.

use super::Segv;
use super::unwind::Unwinding;
use crate::operations::print::print_value;
use crate::types::{Kind, Type};
use crate::value::Interface;

/// A line for each panic, oldest first. Panics in a row with the very same value share one.
pub fn panics(active: &[Unwinding]) -> Vec<u8> {
    let panics: Vec<_> = active.iter().filter_map(|panic| Some((panic, panic.value?))).collect();
    let mut lines = Vec::new();
    for run in panics.chunk_by(|(_, a), (_, b)| a.ty() == b.ty() && a.data() == b.data()) {
        let (first, value) = run[0];
        lines.extend(if lines.is_empty() { &b"panic: "[..] } else { b"\tpanic: " });
        for byte in first.text.clone().unwrap_or_else(|| printed(value)) {
            lines.push(byte);
            if byte == b'\n' {
                lines.push(b'\t');
            }
        }
        lines.extend(match (first.recovered, run.len()) {
            (false, _) => &b"\n"[..],
            (true, 1) => b" [recovered]\n",
            (true, _) => b" [recovered, repanicked]\n",
        });
    }

    let signal = active.iter().rev().find_map(|panic| panic.signal);
    lines.extend(signal.map(Segv::line).unwrap_or_default().bytes());
    lines
}

/// For a value whose `Error` or `String` method panicked with `value`.
pub fn while_printing(value: Interface) -> Vec<u8> {
    let what = match value.ty() {
        Some(ty) if !(ty.kind == Kind::String && is_predeclared(ty)) => {
            format!("type {}", ty.name).into()
        }
        _ => printed(value),
    };
    [b"fatal error: panic while printing panic value: ", &what[..], b"\n"].concat()
}

/// As `print` would show it, inside a conversion to its type unless that is predeclared.
fn printed(value: Interface) -> Vec<u8> {
    let Some((ty, address)) = value.value() else { return b"nil".into() };
    let (open, close) = match ty.kind {
        _ if is_predeclared(ty) => (String::new(), ""),
        Kind::String => (format!("{}(\"", ty.name), "\")"),
        Kind::Complex64 | Kind::Complex128 => (ty.name.clone(), ""),
        kind if kind <= Kind::Float64 => (format!("{}(", ty.name), ")"),
        _ => return format!("({}) {:#x}", ty.name, value.data()).into(),
    };
    let mut text = open.into_bytes();
    // SAFETY: an interface holds a value of its type.
    unsafe { print_value(&mut text, ty, address) };
    text.extend(close.bytes());
    text
}

fn is_predeclared(ty: &Type) -> bool {
    ty.declared.as_ref().is_some_and(|(package, _)| package.is_empty())
}
