//! The members of a struct, which `omitempty` and `omitzero` can leave out.

use super::{Awaited, Encoder, Item, Result};
use crate::encoding::json::plan::{Member, Plan};
use crate::encoding::json::step::Step;
use crate::support::interfaces::Known;
use crate::support::view::{Content, View};
use gol_runtime::types::Kind;
use gol_runtime::value::Interface;

impl<'a> Encoder<'_, 'a> {
    /// Writes a member of a struct, unless it is left out.
    #[inline]
    pub(super) fn member_unless_omitted(
        &mut self,
        mut item: Item<'a>,
        member: &'static Member,
    ) -> Result {
        for &index in &member.path {
            match item.view.content() {
                Content::Pointer(None) => return Ok(()),
                Content::Pointer(Some(view)) => {
                    item = Item { view, depth: self.descend(item)?, addressable: true, ..item };
                }
                _ => {}
            }
            item.view = item.view.field(index).expect("the path is the type's").1;
        }

        if member.omit_empty && is_empty(item.view) {
            return Ok(());
        }
        if member.omit_zero {
            match self.zeroer(item) {
                Some((_, true)) => return Ok(()),
                Some((receiver, false)) => {
                    let call = Step::call(Known::Zeroer, receiver);
                    return self.ask(call, Awaited::Omission(member, item));
                }
                None if item.view.is_zero() => return Ok(()),
                None => {}
            }
        }
        self.member(member, item)
    }

    /// The receiver for a value's `IsZero`, and whether that is a nil pointer, which is zero unasked.
    fn zeroer(&mut self, mut item: Item<'a>) -> Option<(Interface, bool)> {
        let plan = Plan::of(self.g, item.view.ty);
        let needs_address = |plan: &Plan| {
            plan.by_value(Known::Zeroer).is_none() && plan.by_address(Known::Zeroer).is_some()
        };
        if !item.addressable && plan.is_some_and(needs_address) {
            item = Item { view: item.view.copy(self.g), addressable: true, ..item };
        }

        let receiver = self.receiver(plan, Known::Zeroer, item)?;
        let is_pointer = receiver.ty().is_some_and(|ty| ty.kind == Kind::Pointer);
        Some((receiver, is_pointer && receiver.data() == 0))
    }

    #[inline]
    pub(super) fn member(&mut self, member: &Member, item: Item<'a>) -> Result {
        self.comma();
        self.out.extend_from_slice(&member.keys[usize::from(self.job.options.for_html)]);
        self.open(Item { quoted: member.quoted, ..item })
    }
}

fn is_empty(view: View) -> bool {
    match view.content() {
        Content::List(Some(list)) => list.len() == 0,
        Content::Map(map) => map.is_empty(),
        Content::Struct | Content::Complex(..) | Content::Handle => false,
        _ => view.is_zero(),
    }
}
