//! The order in which a map's keys are printed.

use std::cmp::Ordering;

use gol_runtime::types::Type;

use crate::support::view::{Content, View};

/// Compares two keys of one type. Interfaces can nest without limit, so this does not recurse.
pub fn compare<'a>(mut a: View<'a>, mut b: View<'a>) -> Ordering {
    let mut pending = Vec::new();
    loop {
        let ordering = match (a.content(), b.content()) {
            _ if a.ty != b.ty => rank(a.ty).cmp(&rank(b.ty)),
            (Content::Bool(a), Content::Bool(b)) => a.cmp(&b),
            (Content::Int(a), Content::Int(b)) => a.cmp(&b),
            (Content::Uint(a), Content::Uint(b)) => a.cmp(&b),
            (Content::Float(a), Content::Float(b)) => nan_first(a, b),
            (Content::Complex(a, ai), Content::Complex(b, bi)) => {
                nan_first(a, b).then(nan_first(ai, bi))
            }
            (Content::String(a), Content::String(b)) => a.cmp(b),
            (Content::Interface(a), Content::Interface(b)) => {
                pending.extend(a.zip(b));
                a.is_some().cmp(&b.is_some())
            }
            (Content::List(Some(a)), Content::List(Some(b))) => defer(&mut pending, a.zip(b)),
            (Content::Struct, _) => defer(&mut pending, a.fields().zip(b.fields())),
            _ => a.pointer().cmp(&b.pointer()),
        };
        match pending.pop() {
            Some(next) if ordering.is_eq() => (a, b) = next,
            _ => return ordering,
        }
    }
}

/// Leaves the decision to `parts`, first to last.
fn defer<T>(pending: &mut Vec<T>, parts: impl Iterator<Item = T>) -> Ordering {
    let start = pending.len();
    pending.extend(parts);
    pending[start..].reverse();
    Ordering::Equal
}

fn nan_first(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or(b.is_nan().cmp(&a.is_nan()))
}

/// The id comes last, as it depends on the order of compilation.
fn rank(ty: &Type) -> impl Ord {
    (ty.kind, &ty.name, &ty.declared, ty.id)
}
