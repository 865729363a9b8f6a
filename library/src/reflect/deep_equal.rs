//! `reflect.DeepEqual`.

use rustc_hash::FxHashSet;

use crate::support::is_declared;
use crate::support::view::{Content, List, View};
use gol_runtime::operations::compare::same_bytes;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{LONG_WORK, Running};
use gol_runtime::types::Kind;

/// The work of one pair of values.
const PAIR: usize = 16;

pub fn deep_equal<'a>(g: &mut Running, x: View<'a>, y: View<'a>) -> Result<bool, Panic> {
    // Most comparisons are short, and only trying tells.
    match within(LONG_WORK, x, y)? {
        Some(equal) => Ok(equal),
        None => Ok(g.compute(LONG_WORK, || within(usize::MAX, x, y))? == Some(true)),
    }
}

/// `None` if it would take more work than `allowance`.
fn within<'a>(allowance: usize, x: View<'a>, y: View<'a>) -> Result<Option<bool>, Panic> {
    let mut comparison = Comparison { values: vec![(x, y)], allowance, ..Comparison::default() };
    while let Some((x, y)) = comparison.next_pair() {
        if x.ty != y.ty || !comparison.compare(x, y)? {
            return Ok((comparison.allowance > 0).then_some(false));
        }
    }
    Ok(Some(true))
}

/// It keeps its own stack, since a linked list can be longer than a thread's.
#[derive(Default)]
struct Comparison<'a> {
    values: Vec<(View<'a>, View<'a>)>,
    lists: Vec<(List<'a>, List<'a>)>,
    /// Pairs of references that are being compared or have been, which ends cycles.
    followed: FxHashSet<(*const u8, *const u8, u32)>,
    /// The work that is left to it. Once that is zero, it finds all values unequal.
    allowance: usize,
}

impl<'a> Comparison<'a> {
    fn next_pair(&mut self) -> Option<(View<'a>, View<'a>)> {
        if let Some(pair) = self.values.pop() {
            return Some(pair);
        }

        loop {
            let (xs, ys) = self.lists.last_mut()?;
            if let Some(pair) = xs.next().zip(ys.next()) {
                return Some(pair);
            }
            self.lists.pop();
        }
    }

    /// Compares two values of one type, leaving their parts for later.
    fn compare(&mut self, x: View<'a>, y: View<'a>) -> Result<bool, Panic> {
        let contents = (x.content(), y.content());
        let same_length = match &contents {
            (Content::List(Some(xs)), Content::List(Some(ys))) => xs.len() == ys.len(),
            (Content::Map(xs), Content::Map(ys)) => xs.len() == ys.len(),
            _ => true,
        };
        let size = match &contents.0 {
            Content::List(Some(list)) => list.len(),
            Content::Map(map) => map.len() * PAIR,
            Content::String(text) => text.len(),
            _ => 0,
        };
        if same_length {
            self.allowance = self.allowance.saturating_sub(PAIR + size);
        }
        if !same_length || self.allowance == 0 {
            return Ok(false);
        }

        if let Some((a, b)) = x.pointer().zip(y.pointer()) {
            if a == 0 || b == 0 || matches!(contents.0, Content::Handle) {
                // Two functions are equal only if both are nil.
                return Ok(a == b && (a == 0 || x.ty.kind != Kind::Func));
            }
            if ["rtype", "referent"].iter().any(|name| is_declared(x.ty.elem(), "reflect", name)) {
                return Ok(a == b);
            }
            let may_cycle = x.ty.elem().layout.has_pointers();
            if a == b || may_cycle && !self.followed.insert((x.address(), y.address(), x.ty.id)) {
                return Ok(true);
            }
        }

        match contents {
            (Content::List(Some(xs)), Content::List(Some(ys))) => {
                match xs.bytes().zip(ys.bytes()) {
                    Some((xs, ys)) => return Ok(same_bytes(xs, ys)),
                    None => self.lists.push((xs, ys)),
                }
            }
            (Content::Pointer(x), Content::Pointer(y)) => self.values.extend(x.zip(y)),
            (Content::Interface(x), Content::Interface(y)) => {
                self.values.extend(x.zip(y));
                return Ok(x.is_none() == y.is_none());
            }
            (Content::Struct, _) => self.values.extend(x.fields().zip(y.fields())),
            (_, Content::Map(other)) => {
                for (key, elem) in x.entries() {
                    // SAFETY: the two maps have one type, so `key` is of the other's key type.
                    let Some(at) = (unsafe { other.get(key.address()) })? else { return Ok(false) };
                    // SAFETY: `at` is an element of the other map, and so has the type of `elem`.
                    self.values.push((elem, unsafe { View::new(elem.ty, at) }));
                }
            }
            // SAFETY: what is left is a pair of scalars or strings.
            _ => return Ok(unsafe { x.ty.equal(x.address(), y.address()) }?),
        }
        Ok(true)
    }
}
