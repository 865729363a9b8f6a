//! Maps, whose keys have to be turned into text and sorted before anything is written.

use super::{Awaited, Encoder, Item, Parts, Result};
use crate::encoding::json::is_plain_key;
use crate::encoding::json::plan::Plan;
use crate::encoding::json::step::{Action, Step};
use crate::support::interfaces::Known;
use crate::support::job::{self, Stack};
use crate::support::view::{Content, List, View};
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Shape, Type};

/// Copies of a map's elements, with their keys as text.
pub type Entries<'a> = Stack<(&'a [u8], View<'a>), 0>;

/// A map whose keys are being turned into text, which decides their order.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    ty: &'static Type,
    depth: u32,
    keys: List<'a>,
    elems: List<'a>,
    named: Entries<'a>,
}

impl<'a> Naming<'a> {
    fn push(&mut self, g: &Goroutine, name: &'a [u8]) {
        if let Some(elem) = self.elems.next() {
            self.named.push(g, (name, elem));
        }
    }
}

impl<'a> Encoder<'_, 'a> {
    pub(super) fn open_map(&mut self, item: Item<'a>, is_nil: bool) -> Result {
        let ty = item.view.ty;
        let Shape::Map { key, .. } = *ty.shape() else { unreachable!("{} is no map", ty.name) };
        let marshals = |plan: &Plan| plan.by_value(Known::TextMarshaler).is_some();
        let is_supported = is_plain_key(key)
            || Plan::of(self.g, key).is_some_and(marshals)
            || Known::TextMarshaler.is_part_of(self.g, key);

        if !is_supported {
            return self.fail(Step::new(Action::UnsupportedType).about(ty));
        }
        if is_nil {
            return self.null();
        }

        let depth = self.descend(item)?;
        let [keys, elems] = item.view.snapshot(self.g, &item.view.entries());
        let mut named = Stack::new();
        named.reserve(self.g, keys.len());
        self.name_keys(Naming { ty, depth, keys, elems, named })
    }

    /// Turns the remaining keys into text, and begins the object.
    fn name_keys(&mut self, mut naming: Naming<'a>) -> Result {
        let g = self.g;
        while let Some(view) = naming.keys.next() {
            let plan = Plan::of(g, view.ty);
            let key = Item { view, depth: 0, addressable: false, quoted: false };
            let name = match (view.content(), self.receiver(plan, Known::TextMarshaler, key)) {
                (Content::String(name), _) => name,
                (Content::Pointer(None), _) => b"",
                (_, Some(receiver)) => {
                    let call = Step::call(Known::TextMarshaler, receiver);
                    return self.ask(call, Awaited::Key(naming));
                }
                (Content::Int(key), _) => job::keep(g, itoa::Buffer::new().format(key).as_bytes()),
                (Content::Uint(key), _) => job::keep(g, itoa::Buffer::new().format(key).as_bytes()),
                _ => return self.fail(Step::new(Action::UnsupportedType).about(naming.ty)),
            };
            naming.push(g, name);
        }

        naming.named.sort_unstable_by(|a, b| b.0.cmp(a.0));
        self.begin(b'{', Parts::Entries(naming.named), naming.depth, false)
    }

    /// Takes what a key's `MarshalText` has returned, and goes on with the other keys.
    pub(super) fn take_key(&mut self, mut naming: Naming<'a>) -> Result {
        let Step { error, text, .. } = self.job.step;
        if !error.is_nil() {
            return self.fail(Step { error, ..Step::new(Action::KeyFailed) }.about(naming.ty));
        }
        // The method may use the same memory for its next result.
        naming.push(self.g, job::keep(self.g, &text));
        self.name_keys(naming)
    }
}
