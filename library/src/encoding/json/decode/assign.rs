//! Puts one value in its place: through pointers, by a method, or by the kind of the place.

use super::{
    Decoder, Frame, Method, Natural, Parts, Result, Slot, Stage, is_numeric, is_string, set_number,
    string, unmarshaler,
};
use crate::encoding::base64;
use crate::encoding::json::cursor::Node;
use crate::encoding::json::plan::Plan;
use crate::encoding::json::step::{Action, Step};
use crate::encoding::json::{is_plain_key, quoted, scan};
use crate::strconv::float::{self, Width};
use crate::support::interfaces::Known;
use crate::support::place::Place;
use gol_runtime::types::{Kind, Shape};
use gol_runtime::value::Slice;

/// More pointers in a row than this go round in a circle.
const MAX_INDIRECTIONS: usize = 1000;

impl Decoder<'_, '_> {
    /// Reads a value that is written inside a string.
    pub(super) fn quoted_value(&mut self, slot: Slot, literal: &[u8], node: Node) -> Result {
        let what = match literal[0] {
            b'n' => return self.assign(slot, literal, node),
            b'"' => match string(literal, node) {
                inner if inner.is_empty() => "\"\"",
                inner => return self.assign(slot, &inner, node.unquoted()),
            },
            _ if self.overflows(literal, node) => return self.assign(slot, b"null", node),
            _ => "unquoted value",
        };
        self.record(self.misquoted(what, slot.place.ty));
        Ok(())
    }

    /// Follows pointers, making those that are nil, to a method or to a place for `literal`.
    #[inline(always)]
    pub(super) fn assign(&mut self, slot: Slot, literal: &[u8], node: Node) -> Result {
        let Slot { mut place, mut pointer, .. } = slot;
        let is_null = literal[0] == b'n';
        for _ in 0..MAX_INDIRECTIONS {
            let plan = self.plan(place.ty);
            let has_address_methods = match pointer {
                Some(pointer) => pointer.declared.is_none() && pointer.has_methods,
                None => place.ty.declared.is_some(),
            };
            let with_methods = plan.filter(|_| has_address_methods && slot.exported);
            if let Some(method) = with_methods.and_then(|plan| unmarshaler(place, is_null, plan)) {
                return self.by_method(method, slot, literal, node);
            }

            (place, pointer) = match place.ty.kind {
                Kind::Pointer if !is_null => (place.target(self.g), Some(place.ty)),
                // An interface that holds a pointer is decoded through it.
                Kind::Interface => match Place::behind(place.interface()) {
                    Some(target)
                        if target != place && (!is_null || target.ty.kind == Kind::Pointer) =>
                    {
                        (target, place.interface().ty())
                    }
                    _ => return self.fill(place, plan, literal, node),
                },
                _ if slot.quoted => return self.fill_quoted(place, plan, literal, node),
                _ => return self.fill(place, plan, literal, node),
            };
        }
        self.wrong_kind(literal, place.ty, node);
        Ok(())
    }

    /// Has a method decode `literal`. `UnmarshalText` takes only a string.
    fn by_method(&mut self, method: Method, slot: Slot, literal: &[u8], node: Node) -> Result {
        let ty = slot.pointer.unwrap_or(slot.place.ty);
        match literal[0] {
            _ if method.0 == Known::Unmarshaler => return self.call(method, literal, node),
            b'"' if slot.quoted && !is_string(literal) => {
                return self.stop(self.misquoted(&quoted(literal), ty));
            }
            b'"' => return self.call(method, literal, node),
            _ if slot.quoted => self.record(self.misquoted(&quoted(literal), ty)),
            _ => self.wrong_kind(literal, ty, node),
        }
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        (method, receiver): Method,
        literal: &[u8],
        node: Node,
    ) -> Result {
        let argument =
            if method == Known::Unmarshaler { literal.into() } else { string(literal, node) };

        // A part of the program's own text is lent, but with no room to append to.
        let text = if self.job.cursor.text.as_ptr_range().contains(&argument.as_ptr()) {
            // SAFETY: the bytes are part of the program's slice.
            unsafe { Slice::from_raw(argument.as_ptr().cast_mut(), argument.len(), argument.len()) }
        } else {
            self.g.new_slice(&argument)
        };
        self.stop(Step { text, ..Step::call(method, receiver) })
    }

    /// [`Self::fill`] for what stood inside a string, and so may be anything.
    fn fill_quoted(
        &mut self,
        place: Place,
        plan: Option<&'static Plan>,
        literal: &[u8],
        node: Node,
    ) -> Result {
        let kind = place.ty.kind;
        let suits = match literal[0] {
            b'n' => literal == b"null",
            b't' | b'f' => kind == Kind::Bool && matches!(literal, b"true" | b"false"),
            b'"' => is_string(literal),
            b'-' | b'0'..=b'9' => is_numeric(kind) || plan.is_some_and(|plan| plan.is_number),
            _ => false,
        };
        if suits {
            return self.fill(place, plan, literal, node);
        }

        let fault = self.misquoted(&quoted(literal), place.ty);
        if !b"ntf".contains(&literal[0]) {
            return self.stop(fault);
        }
        self.record(fault);
        Ok(())
    }

    /// Stores a literal, or enters an array or object. The literal's first byte tells its kind.
    #[inline]
    fn fill(
        &mut self,
        place: Place,
        plan: Option<&'static Plan>,
        literal: &[u8],
        node: Node,
    ) -> Result {
        let g = self.g;
        let ty = place.ty;
        let is_number = plan.is_some_and(|plan| plan.is_number);
        match (literal[0], ty.kind) {
            (b'n', Kind::Interface | Kind::Map | Kind::Pointer | Kind::Slice) => place.clear(),
            (b'n', _) => {}
            (_, Kind::Interface) if place.is_any() => return self.fill_any(place, literal, node),
            (_, Kind::Interface) if self.overflows(literal, node) => {}
            (b't' | b'f', Kind::Bool) => place.set_bits((literal[0] == b't').into()),
            (b'"', Kind::String) if is_number && !scan::is_number(&string(literal, node)) => {
                let literal = quoted(literal);
                return self.stop(self.failure(&format!(
                    "invalid number literal, trying to unmarshal {literal} into Number"
                )));
            }
            (b'"', Kind::String) => place.set_string(g.new_string(&string(literal, node))),
            (b'"', Kind::Slice) if ty.elem().kind == Kind::Uint8 => {
                let mut bytes = Vec::new();
                match base64::STANDARD.decode(&mut bytes, &string(literal, node)) {
                    Ok(()) => place.set_bytes(g.new_slice(&bytes)),
                    Err(offset) => self.record(Step { offset, ..Step::new(Action::BadBase64) }),
                }
            }
            (b'-' | b'0'..=b'9', Kind::String) if is_number => {
                place.set_string(g.new_string(literal))
            }
            (b'-' | b'0'..=b'9', kind) if is_numeric(kind) => {
                if !set_number(place, literal) {
                    self.bad_number(literal, ty, node.end);
                }
            }
            (b'[', Kind::Array | Kind::Slice) => self.enter(place, Parts::Elements, node),
            (b'{', Kind::Struct) => {
                let plan = plan.expect("every struct has a plan");
                self.enter(place, Parts::Members { plan, current: None }, node);
            }
            (b'{', Kind::Map) => self.enter_map(place, literal, node),
            _ => self.wrong_kind(literal, ty, node),
        }
        Ok(())
    }

    #[inline]
    fn enter(&mut self, whole: Place, parts: Parts, node: Node) {
        self.job.cursor.enter(node);
        self.job.stack.push(self.g, Frame { whole, count: node.count, begun: 0, parts });
    }

    fn enter_map(&mut self, map: Place, literal: &[u8], node: Node) {
        let Shape::Map { key, elem, .. } = *map.ty.shape() else {
            unreachable!("{} is no map", map.ty.name)
        };
        if !is_plain_key(key) && self.key_unmarshaler(key).is_none() {
            return self.wrong_kind(literal, map.ty, node);
        }

        map.make_map(self.g, node.count as usize);
        let [key, elem] = [key, elem].map(|ty| Place::new(self.g, ty));
        self.enter(map, Parts::Entries { key, elem, stage: Stage::Nothing }, node);
    }

    /// Gives an `any` a value of the type that suits the literal.
    fn fill_any(&mut self, place: Place, literal: &[u8], node: Node) -> Result {
        let natural = *self.natural.get_or_insert_with(|| Natural::of(self.g));
        let ty = match literal[0] {
            b't' | b'f' => natural.bool,
            b'"' => natural.string,
            b'[' => natural.array,
            b'{' => natural.object,
            _ if self.job.options.use_number => natural.number,
            _ => {
                match float::parse(literal, Width::Double) {
                    (number, None) => place.hold(self.g, natural.float).set_float(number),
                    _ => self.bad_number(literal, natural.float, node.end + 1),
                }
                return Ok(());
            }
        };

        let plan = self.plan(ty);
        let held = place.hold(self.g, ty);
        self.fill(held, plan, literal, node)?;

        // A map lies in the data word, to which a job must not refer.
        if ty == natural.object {
            self.top().whole = held.copy(self.g);
        }
        Ok(())
    }
}
