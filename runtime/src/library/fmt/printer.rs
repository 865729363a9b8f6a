//! Prints values by their descriptors.
//!
//! Nesting is kept on a stack of [`Frame`]s, not on g0's, so a value may be as deep as memory allows.

use smallvec::SmallVec;

use super::draft::Hole;
use super::spec::Spec;
use super::{familiar, order, template};
use crate::library::strconv::float::Width;
use crate::library::support::interfaces::Known;
use crate::library::support::scratch::Scratch;
use crate::library::support::view::{Content, List, View};
use crate::library::{reflect, utf8};
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::Kind;
use crate::value::Interface;

pub struct Printer<'g> {
    g: &'g Goroutine,
    pub out: Scratch,
    pub holes: SmallVec<[Hole; 2]>,
    /// The operands of `%w`, where that verb is allowed.
    pub wrapped: Option<SmallVec<[usize; 2]>>,
}

/// A value to print, and how it was reached.
#[derive(Clone, Copy)]
struct Item<'a> {
    view: View<'a>,
    access: Access,
    /// Only an outermost pointer is followed.
    outermost: bool,
}

/// Whether a value's methods may be called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Open,
    /// An embedded field of an unexported type: its exported fields are open again.
    Embedded,
    Hidden,
}

/// A composite value whose opening bracket has been printed.
struct Frame<'a> {
    whole: View<'a>,
    access: Access,
    printed: usize,
    parts: Parts<'a>,
}

enum Parts<'a> {
    Fields,
    Elements(List<'a>),
    Entries(Vec<(View<'a>, View<'a>)>),
}

impl<'g> Printer<'g> {
    #[inline]
    pub fn new(g: &'g Goroutine) -> Printer<'g> {
        Printer { g, out: Scratch::take(), holes: SmallVec::new(), wrapped: None }
    }

    pub fn print(&mut self, operands: &[Interface]) -> Result<(), Panic> {
        let is_string =
            |operand: &Interface| operand.ty().is_some_and(|ty| ty.kind == Kind::String);
        for (index, operand) in operands.iter().enumerate() {
            if index > 0 && !operands[index - 1..=index].iter().any(is_string) {
                self.write(b" ");
            }
            self.operand(operand, &Spec::plain())?;
        }
        Ok(())
    }

    pub fn println(&mut self, operands: &[Interface]) -> Result<(), Panic> {
        for (index, operand) in operands.iter().enumerate() {
            if index > 0 {
                self.write(b" ");
            }
            self.operand(operand, &Spec::plain())?;
        }
        self.write(b"\n");
        Ok(())
    }

    pub fn printf(&mut self, format: &[u8], operands: &[Interface]) -> Result<(), Panic> {
        template::print(self, format, operands)
    }

    #[inline]
    pub fn write(&mut self, text: &[u8]) {
        self.out.extend_from_slice(text);
    }

    /// Writes `%!v(` and `text`.
    pub fn complain(&mut self, verb: char, text: &str) {
        self.write(b"%!");
        utf8::push(&mut self.out, verb);
        self.write(b"(");
        self.write(text.as_bytes());
    }

    pub fn operand(&mut self, operand: &Interface, spec: &Spec) -> Result<(), Panic> {
        self.out.keep_ahead()?;
        let Some(view) = View::of(operand) else {
            match spec.verb {
                'T' | 'v' => spec.word(&mut self.out, b"<nil>"),
                verb => self.complain(verb, "<nil>)"),
            }
            return Ok(());
        };
        match (spec.verb, view.pointer()) {
            ('T', _) => spec.with_verb('s').text(&mut self.out, view.ty.name.as_bytes()),
            ('p', Some(address)) => spec.address(&mut self.out, address as u64, !spec.sharp),
            ('p', None) => self.bad_verb(view, spec)?,
            _ if !view.ty.has_methods && self.scalar(view, spec) => {}
            _ if reflect::is_value(view.ty) => match reflect::held(view) {
                Some(held) if held.is_exported => self.whole(held.view, Access::Open, spec)?,
                Some(held) => self.whole(held.view, Access::Hidden, spec)?,
                None => self.write(b"<invalid reflect.Value>"),
            },
            _ => self.whole(view, Access::Open, spec)?,
        }
        Ok(())
    }

    /// Prints a value of a basic type, if it is one and the verb suits it.
    #[inline]
    fn scalar(&mut self, view: View, spec: &Spec) -> bool {
        let (out, bits) = (&mut *self.out, view.ty.size * 8);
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

    fn whole(&mut self, view: View, access: Access, spec: &Spec) -> Result<(), Panic> {
        let item = Item { view, access, outermost: true };
        let mut stack: SmallVec<[Frame; 4]> = self.open(item, spec)?.into_iter().collect();
        while let Some(top) = stack.last_mut() {
            self.out.keep_ahead()?;
            let Some(part) = self.next_part(top, spec) else {
                let braced = spec.go_syntax || matches!(top.parts, Parts::Fields);
                self.write(if braced { b"}" } else { b"]" });
                stack.pop();
                continue;
            };
            if let Some(frame) = self.open(part, spec)? {
                // A cycle repeats the stack, so some frame will equal the one halfway down.
                if frame.whole == stack[stack.len() / 2].whole {
                    let name = &frame.whole.ty.name;
                    return Err(Panic::Fatal(format!(
                        "stack overflow: cannot print a {name} that contains itself"
                    )));
                }
                stack.push(frame);
            }
        }
        Ok(())
    }

    /// Prints a value, or only the start of one that has parts.
    fn open<'a>(&mut self, item: Item<'a>, spec: &Spec) -> Result<Option<Frame<'a>>, Panic> {
        let Item { view, access, outermost } = item;
        let inner = |view| Item { view, access, outermost: false };
        let has_methods = view.ty.has_methods && view.ty.kind != Kind::Interface;
        if has_methods && access == Access::Open && self.by_method(view, *spec)
            || self.scalar(view, spec)
        {
            return Ok(None);
        }
        let is_bytes = || {
            matches!(view.ty.kind, Kind::Array | Kind::Slice) && view.ty.elem().kind == Kind::Uint8
        };
        let name = match view.ty.name.as_str() {
            "[]uint8" if outermost => "[]byte",
            name => name,
        };
        let (bracket, parts) = match view.content() {
            _ if spec.verb == 'w' && name != "[]byte" => {
                return self.bad_verb(view, spec).map(|()| None);
            }
            Content::Interface(Some(view)) => return self.open(inner(view), spec),
            Content::Pointer(Some(target))
                if outermost
                    && matches!(
                        target.ty.kind,
                        Kind::Array | Kind::Slice | Kind::Struct | Kind::Map
                    ) =>
            {
                self.write(b"&");
                return self.open(inner(target), spec);
            }
            Content::Pointer(_) | Content::Handle => {
                return self.pointer(view, spec).map(|()| None);
            }
            Content::List(list) if spec.verb != 'v' && spec.suits_text() && is_bytes() => {
                spec.text(&mut self.out, list.and_then(List::bytes).unwrap_or_default());
                return Ok(None);
            }
            Content::Interface(None) => return Ok(self.nil(name, "<nil>", spec)),
            Content::List(None) => return Ok(self.nil(name, "[]", spec)),
            Content::Map(map) if map.is_nil() => return Ok(self.nil(name, "map[]", spec)),
            Content::List(Some(list)) => ("[", Parts::Elements(list)),
            Content::Map(_) => {
                let mut entries = view.entries();
                entries.sort_unstable_by(|a, b| order::compare(a.0, b.0));
                ("map[", Parts::Entries(entries))
            }
            Content::Struct => ("{", Parts::Fields),
            _ => return self.bad_verb(view, spec).map(|()| None),
        };
        if spec.go_syntax {
            self.write(name.as_bytes());
        }
        self.write(if spec.go_syntax { b"{" } else { bracket.as_bytes() });
        Ok(Some(Frame { whole: view, access, printed: 0, parts }))
    }

    /// Leaves a hole, if the value has a method that prints it for this verb.
    fn by_method(&mut self, view: View, mut spec: Spec) -> bool {
        if spec.verb == 'w' {
            if self.wrapped.is_none() || Known::Error.tab(self.g, view.ty).is_none() {
                return false;
            }
            spec.verb = 'v';
        }
        let candidates: &[Known] = if spec.go_syntax {
            &[Known::Formatter, Known::GoStringer]
        } else if !spec.suits_text() {
            &[Known::Formatter]
        } else if familiar::print(&mut self.out, view, &spec) {
            return true;
        } else {
            &[Known::Formatter, Known::Error, Known::Stringer]
        };
        let Some(method) = Known::first_of(candidates, self.g, view.ty) else { return false };
        self.holes.push(Hole::new(self.out.len(), view, spec, method));
        true
    }

    fn nil<'a>(&mut self, type_name: &str, plain: &str, spec: &Spec) -> Option<Frame<'a>> {
        if spec.go_syntax {
            self.write(type_name.as_bytes());
        }
        self.write(if spec.go_syntax { b"(nil)" } else { plain.as_bytes() });
        None
    }

    /// Prints what precedes the frame's next part, and returns that part.
    #[inline]
    fn next_part<'a>(&mut self, frame: &mut Frame<'a>, spec: &Spec) -> Option<Item<'a>> {
        let index = frame.printed;
        frame.printed += 1;
        let mut separator: &[u8] = if spec.go_syntax { b", " } else { b" " };
        let mut access = if frame.access == Access::Open { Access::Open } else { Access::Hidden };
        let mut label = None;
        let view = match &mut frame.parts {
            Parts::Elements(list) => list.next()?,
            Parts::Entries(entries) if index.is_multiple_of(2) => entries.get(index / 2)?.0,
            Parts::Entries(entries) => {
                separator = b":";
                entries[index / 2].1
            }
            Parts::Fields => {
                let (field, view) = frame.whole.field(index)?;
                label = Some(&field.name).filter(|_| spec.go_syntax || spec.field_names);
                access = match frame.access {
                    Access::Hidden => Access::Hidden,
                    _ if field.exported => Access::Open,
                    _ if field.embedded => Access::Embedded,
                    _ => Access::Hidden,
                };
                view
            }
        };
        if index > 0 {
            self.write(separator);
        }
        if let Some(name) = label {
            self.write(name.as_bytes());
            self.write(b":");
        }
        Some(Item { view, access, outermost: false })
    }

    fn pointer(&mut self, view: View, spec: &Spec) -> Result<(), Panic> {
        let address = view.pointer().unwrap_or(0) as u64;
        match spec.verb {
            'v' if spec.go_syntax => {
                self.write(format!("({})(", view.ty.name).as_bytes());
                match address {
                    0 => self.write(b"nil"),
                    _ => spec.address(&mut self.out, address, true),
                }
                self.write(b")");
            }
            'v' if address == 0 => spec.word(&mut self.out, b"<nil>"),
            'v' => spec.address(&mut self.out, address, !spec.sharp),
            'b' | 'o' | 'd' | 'x' | 'X' => spec.integer(&mut self.out, address, false),
            _ => self.bad_verb(view, spec)?,
        }
        Ok(())
    }

    /// Every value takes `%v`, so this recurses once at most.
    fn bad_verb(&mut self, view: View, spec: &Spec) -> Result<(), Panic> {
        self.complain(spec.verb, &view.ty.name);
        self.write(b"=");
        self.whole(view, Access::Hidden, &spec.with_verb('v'))?;
        self.write(b")");
        Ok(())
    }
}
