//! What each kind of value looks like under each verb.

use super::frame::{Access, Frame, Item, Parts};
use super::{Printer, Printing, complain};
use crate::fmt::spec::Spec;
use crate::fmt::{known_text, order};
use crate::reflect;
use crate::strconv::float::Width;
use crate::support::interfaces::Known;
use crate::support::job::Stopped;
use crate::support::view::{Content, List, View};
use gol_runtime::types::Kind;
use gol_runtime::value::Interface;

impl<'a> Printer<'_, 'a> {
    #[inline]
    fn write(&mut self, text: &[u8]) {
        self.out.extend_from_slice(text);
    }

    #[inline]
    pub(super) fn operand(&mut self, operand: &'a Interface, spec: &Spec) -> Result<(), Stopped> {
        let Some(view) = View::of(operand) else {
            match spec.verb {
                'T' | 'v' => spec.word(&mut self.out, b"<nil>"),
                verb => complain(&mut self.out, verb, "<nil>)"),
            }
            return Ok(());
        };
        match (spec.verb, view.pointer()) {
            ('T', _) => spec.with_verb('s').text(&mut self.out, view.ty.name.as_bytes()),
            ('p', Some(_)) => {
                let address = reflect::shown_pointer(self.g, view).unwrap_or(0);
                spec.address(&mut self.out, address as u64, !spec.sharp)
            }
            _ if !view.ty.has_methods && self.scalar(view, spec) => {}
            _ => return self.open_operand(view.detached(self.g), spec),
        }
        Ok(())
    }

    /// Starts on an operand that may have methods or parts.
    #[inline(never)]
    fn open_operand(&mut self, view: View<'a>, spec: &Spec) -> Result<(), Stopped> {
        self.job.spec = *spec;
        let item = Item { view, access: Access::Open, outermost: true, depth: 0 };
        if spec.verb == 'p' {
            return self.bad_verb(item);
        }
        if !reflect::is_value(view.ty) {
            return self.open(item);
        }

        let Some(held) = reflect::held(view) else {
            self.write(b"<invalid reflect.Value>");
            return Ok(());
        };
        let access = if held.is_exported { Access::Open } else { Access::Hidden };
        let outermost = held.view.ty.kind == Kind::Pointer;
        self.open(Item { view: held.view, access, outermost, ..item })
    }

    /// Prints a value of a basic type, if it is one and the verb suits it.
    #[inline]
    fn scalar(&mut self, view: View, spec: &Spec) -> bool {
        let out = &mut *self.out;
        let bits = view.ty.size * 8;
        match view.content() {
            Content::Bool(truth) if matches!(spec.verb, 'v' | 't') => {
                spec.word(out, if truth { b"true" } else { b"false" });
            }
            Content::Int(number) if spec.suits_integer() => spec.integer(out, number as u64, true),
            Content::Uint(number) if spec.suits_integer() => spec.integer(out, number, false),
            Content::Float(number) if spec.suits_float() => {
                spec.float(out, number, Width::of_bits(bits));
            }
            Content::Complex(real, imaginary) if spec.suits_float() => {
                spec.complex(out, (real, imaginary), Width::of_bits(bits / 2));
            }
            Content::String(text) if spec.suits_text() => spec.text(out, text),
            _ => return false,
        }
        true
    }

    /// Prints a value, or only the start of one that has parts.
    pub(super) fn open(&mut self, item: Item<'a>) -> Result<(), Stopped> {
        let Item { view, access, outermost, mut depth } = item;
        let spec = self.job.spec;
        let has_methods = view.ty.has_methods && view.ty.kind != Kind::Interface;
        if has_methods && access == Access::Open && self.by_method(view, spec)? {
            return Ok(());
        }
        if self.scalar(view, &spec) {
            return Ok(());
        }

        let inner = |view| Item { view, outermost: false, ..item };
        let is_bytes = || {
            matches!(view.ty.kind, Kind::Array | Kind::Slice) && view.ty.elem().kind == Kind::Uint8
        };
        let name = match view.ty.name.as_str() {
            "[]uint8" if outermost => "[]byte",
            name => name,
        };

        let (bracket, parts) = match view.content() {
            _ if spec.verb == 'w' && name != "[]byte" => return self.bad_verb(item),
            Content::Interface(Some(view)) => return self.open(inner(view.detached(self.g))),
            Content::Pointer(Some(target))
                if outermost
                    && matches!(
                        target.ty.kind,
                        Kind::Array | Kind::Slice | Kind::Struct | Kind::Map
                    ) =>
            {
                self.write(b"&");
                return self.open(inner(target));
            }
            Content::Pointer(_) | Content::Handle => return self.pointer(item, &spec),
            Content::List(list) if spec.verb != 'v' && spec.suits_text() && is_bytes() => {
                spec.text(&mut self.out, list.and_then(List::bytes).unwrap_or_default());
                return Ok(());
            }
            Content::Interface(None) => return self.nil(name, "<nil>"),
            Content::List(None) => return self.nil(name, "[]"),
            Content::Map(map) if map.is_nil() => return self.nil(name, "map[]"),
            Content::List(Some(_)) => ("[", Parts::Elements(view)),
            Content::Map(_) => {
                let mut entries = view.entries();
                entries.sort_unstable_by(|a, b| order::compare(a.0, b.0));
                ("map[", Parts::Entries(view.snapshot(self.g, &entries)))
            }
            Content::Struct => ("{", Parts::Fields(view)),
            _ => return self.bad_verb(item),
        };

        if matches!(view.ty.kind, Kind::Map | Kind::Slice) {
            if self.job.cycles.repeats(view, depth) {
                self.g
                    .fatal(&format!("stack overflow: cannot print a {name} that contains itself"));
            }
            depth += 1;
        }
        if spec.go_syntax {
            self.write(name.as_bytes());
        }
        self.write(if spec.go_syntax { b"{" } else { bracket.as_bytes() });
        self.job.stack.push(self.g, Frame { parts, printed: 0, access, depth });
        Ok(())
    }

    /// Stops if the value has a method that prints it for this verb. Otherwise it says whether it
    /// printed the value, as it does for the library's own.
    fn by_method(&mut self, view: View, mut spec: Spec) -> Result<bool, Stopped> {
        if spec.verb == 'w' {
            if !self.job.wraps || Known::Error.tab(self.g, view.ty).is_none() {
                return Ok(false);
            }
            spec.verb = 'v';
        }

        let candidates: &[Known] = if spec.go_syntax {
            &[Known::Formatter, Known::GoStringer]
        } else if !spec.suits_text() {
            &[Known::Formatter]
        } else if known_text::print(&mut self.out, view, &spec) {
            return Ok(true);
        } else {
            &[Known::Formatter, Known::Error, Known::Stringer]
        };

        let Some((method, tab)) = Known::first_of(candidates, self.g, view.ty) else {
            return Ok(false);
        };
        self.job.request.call(method, tab, view, spec);
        Err(Stopped)
    }

    fn nil(&mut self, type_name: &str, plain: &str) -> Result<(), Stopped> {
        if self.job.spec.go_syntax {
            self.write(type_name.as_bytes());
            self.write(b"(nil)");
        } else {
            self.write(plain.as_bytes());
        }
        Ok(())
    }

    /// Prints what precedes the innermost frame's next part, and returns that part. If there is none,
    /// it closes the frame.
    #[inline]
    pub(super) fn next_part(&mut self) -> Option<Item<'a>> {
        let Printing { stack, spec, .. } = &mut *self.job;
        let frame = stack.last_mut()?;
        if let Some(part) = frame.next(&mut self.out, spec) {
            return Some(part);
        }

        self.out.push(match frame.parts {
            Parts::BadVerb(verb) => {
                spec.verb = verb;
                b')'
            }
            Parts::Elements(_) | Parts::Entries(_) if !spec.go_syntax => b']',
            _ => b'}',
        });
        stack.pop();
        None
    }

    fn pointer(&mut self, item: Item<'a>, spec: &Spec) -> Result<(), Stopped> {
        let address = reflect::shown_pointer(self.g, item.view).unwrap_or(0) as u64;
        match spec.verb {
            'v' if spec.go_syntax => {
                self.write(format!("({})(", item.view.ty.name).as_bytes());
                match address {
                    0 => self.write(b"nil"),
                    _ => spec.address(&mut self.out, address, true),
                }
                self.write(b")");
            }
            'v' if address == 0 => spec.word(&mut self.out, b"<nil>"),
            'v' => spec.address(&mut self.out, address, !spec.sharp),
            'b' | 'o' | 'd' | 'x' | 'X' => spec.integer(&mut self.out, address, false),
            _ => return self.bad_verb(item),
        }
        Ok(())
    }

    /// Every value takes `%v`, so complaints do not nest.
    fn bad_verb(&mut self, item: Item<'a>) -> Result<(), Stopped> {
        let verb = std::mem::replace(&mut self.job.spec.verb, 'v');
        complain(&mut self.out, verb, &item.view.ty.name);
        self.write(b"=");

        let access = Access::Hidden;
        let end = Frame { parts: Parts::BadVerb(verb), printed: 0, access, depth: item.depth };
        self.job.stack.push(self.g, end);
        self.open(Item { access, outermost: true, ..item })
    }
}
