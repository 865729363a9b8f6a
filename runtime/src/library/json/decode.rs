//! Fills a value from the tape of valid JSON.
//!
//! Calls of the program's methods are listed, and made after everything else is in place. Their
//! receivers must therefore not move: a slice gets its whole length at once, and a map entry that
//! waits for a call is built apart and stored after it.

use std::borrow::Cow;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::plan::{Member, Plan, Plans};
use super::scan::{self, Node};
use super::step::{Action, Step};
use super::{quoted, text};
use crate::library::base64;
use crate::library::strconv::float::{self, Width};
use crate::library::strconv::integer;
use crate::library::support::interfaces::Known;
use crate::library::support::place::{Elements, MapEntry, Place};
use crate::program::Composite;
use crate::scheduler::Goroutine;
use crate::types::{Kind, Shape, Type};
use crate::value::{Interface, Str};

/// More pointers in a row than this go round in a circle.
const MAX_INDIRECTIONS: usize = 1000;

#[derive(Clone, Copy)]
pub struct Options {
    pub use_number: bool,
    pub strict_fields: bool,
}

/// The steps left to do. The first fault, if there is one, comes last.
pub fn decode(
    g: &Goroutine,
    text: &[u8],
    tape: &[Node],
    target: Interface,
    options: Options,
) -> Vec<Step> {
    let (Some(place), Some(pointer)) = (Place::behind(target), target.ty()) else {
        return vec![Step { subject: target, ..Step::new(Action::BadTarget) }];
    };
    let (plans, stack) = (Plans::new(g), SmallVec::new());
    let mut decoder = Decoder {
        g,
        plans,
        options,
        text,
        tape,
        stack,
        steps: Vec::new(),
        fault: None,
        abandoned: false,
        natural: None,
    };
    decoder.value(Some(Slot { place, pointer: Some(pointer), quoted: false }));
    while !decoder.stack.is_empty() && !decoder.abandoned {
        decoder.next_part();
    }
    decoder.steps.extend(decoder.fault);
    decoder.steps
}

struct Decoder<'a> {
    g: &'a Goroutine,
    plans: Plans<'a>,
    options: Options,
    text: &'a [u8],
    /// The nodes not yet read.
    tape: &'a [Node],
    stack: SmallVec<[Frame<'a>; 8]>,
    steps: Vec<Step>,
    fault: Option<Step>,
    abandoned: bool,
    natural: Option<&'a Natural>,
}

/// Where a value goes.
#[derive(Clone, Copy)]
struct Slot {
    place: Place,
    /// The type of the pointer that led straight here.
    pointer: Option<&'static Type>,
    quoted: bool,
}

impl From<Place> for Slot {
    fn from(place: Place) -> Slot {
        Slot { place, pointer: None, quoted: false }
    }
}

struct Frame<'a> {
    left: u32,
    parts: Parts<'a>,
}

enum Parts<'a> {
    Elements(Elements),
    Members { whole: Place, plan: &'a Plan, current: Option<usize> },
    Entries(Entry),
}

#[derive(Clone, Copy)]
struct Entry {
    variables: MapEntry,
    /// If one is being built, how many steps there were when it began.
    begun: Option<usize>,
    /// Once one entry waits for a call the later ones do, so that the last of equal keys wins.
    waits: bool,
}

/// The types that an `any` receives.
struct Natural {
    bool: &'static Type,
    float: &'static Type,
    number: &'static Type,
    string: &'static Type,
    array: &'static Type,
    object: &'static Type,
}

impl Natural {
    fn of(g: &Goroutine) -> &Natural {
        g.state::<OnceLock<Natural>>().get_or_init(|| {
            let program = g.program();
            let [bool, float, string, any] =
                ["bool", "float64", "string", "any"].map(|name| program.library_type("", name));
            let number = program.library_type("encoding/json", "Number");
            let array = program.composite_type(Composite::Slice(any));
            let object = program.composite_type(Composite::Map(string, any));
            Natural { bool, float, number, string, array, object }
        })
    }
}

impl<'a> Decoder<'a> {
    #[inline]
    fn next_part(&mut self) {
        let top = self.stack.len() - 1;
        let frame = &mut self.stack[top];
        if let Parts::Entries(entry) = &mut frame.parts {
            store(self.g, entry, &mut self.steps);
        }
        if frame.left == 0 {
            if let Parts::Elements(surplus) = &mut frame.parts {
                surplus.for_each(Place::clear);
            }
            return self.stack.truncate(top);
        }
        frame.left -= 1;
        let slot = match &mut frame.parts {
            Parts::Elements(elements) => elements.next().map(Slot::from),
            Parts::Members { whole, plan, current } => {
                let (whole, plan, node) = (*whole, *plan, take(&mut self.tape));
                let key = string(self.text, node);
                *current = plan.find(&key, current.map_or(0, |index| index + 1));
                match *current {
                    Some(index) => self.field(whole, &plan.members[index]),
                    None if self.options.strict_fields => {
                        self.fail(format!("unknown field {}", quoted(&key)));
                        None
                    }
                    None => None,
                }
            }
            Parts::Entries(entry) => {
                entry.begun = Some(self.steps.len());
                let entry = *entry;
                let slot = self.key(entry.variables.key).then(|| entry.variables.elem.into());
                if slot.is_none() {
                    self.stack[top].parts = Parts::Entries(Entry { begun: None, ..entry });
                }
                slot
            }
        };
        self.value(slot);
    }

    #[inline]
    fn field(&mut self, mut place: Place, member: &Member) -> Option<Slot> {
        let mut exported = true;
        for &index in &member.path {
            if place.ty.kind == Kind::Pointer {
                if !exported && place.view().is_zero() {
                    let name = &place.ty.elem().name;
                    self.fail(format!("cannot set embedded pointer to unexported struct: {name}"));
                    return None;
                }
                place = place.target(self.g);
            }
            exported = place.ty.fields()[index].exported;
            place = place.field(index);
        }
        Some(Slot { quoted: member.quoted, ..place.into() })
    }

    /// Reads the next key, and says whether it fits the place.
    fn key(&mut self, place: Place) -> bool {
        let node = take(&mut self.tape);
        let key = string(self.text, node);
        let plan = self
            .plans
            .get(place.ty)
            .filter(|plan| plan.by_address(Known::TextUnmarshaler).is_some());
        if let Some((method, receiver)) = plan.and_then(|plan| unmarshaler(place, false, plan)) {
            self.call(
                method,
                receiver,
                if method == Known::Unmarshaler { &self.text[node.start..node.end] } else { &key },
            );
        } else if place.ty.kind == Kind::String {
            place.set_string(self.g.new_string(&key));
        } else if !set_number(place, &key) {
            self.bad_number(&key, place.ty, node.start + 1);
            return false;
        }
        true
    }

    /// Reads the next value, or only the start of one that has parts. With no slot, it skips it.
    #[inline]
    fn value(&mut self, slot: Option<Slot>) {
        let (node, depth) = (self.tape[0], self.stack.len());
        match slot {
            Some(slot) if slot.quoted => self.quoted_value(slot, node),
            Some(slot) => self.assign(slot, &self.text[node.start..node.end], node),
            None => {}
        }
        self.tape = &self.tape[if self.stack.len() > depth { 1 } else { node.span as usize }..];
    }

    /// Reads a value that is written inside a string.
    fn quoted_value(&mut self, slot: Slot, node: Node) {
        let inner = match self.text[node.start] {
            b'n' => b"null".into(),
            b'"' => string(self.text, node),
            _ => return self.misquoted("unquoted value", slot.place.ty),
        };
        let ty =
            if slot.place.ty.kind == Kind::Pointer { slot.place.ty.elem() } else { slot.place.ty };
        let plan = self.plans.get(ty);
        let suits = match inner[..] {
            [] => false,
            _ if plan.is_some_and(|plan| plan.by_address(Known::Unmarshaler).is_some()) => true,
            [b'n', ..] => *inner == *b"null",
            [b'"', .., b'"'] => scan::scan_whole(&inner).is_ok(),
            _ if plan.is_some_and(|plan| plan.by_address(Known::TextUnmarshaler).is_some()) => {
                false
            }
            [b'-' | b'0'..=b'9', ..] => match ty.kind {
                Kind::String => plan.is_some_and(|plan| plan.is_number),
                kind => kind != Kind::Bool,
            },
            _ => ty.kind == Kind::Bool && matches!(&*inner, b"true" | b"false"),
        };
        if inner.is_empty() {
            return self.misquoted("\"\"", slot.place.ty);
        }
        if !suits {
            if slot.place.ty.kind == Kind::Pointer && inner[0] != b'n' {
                slot.place.target(self.g);
            }
            if !b"ntf".contains(&inner[0]) {
                self.abandon();
            }
            return self.misquoted(&quoted(&inner), ty);
        }
        self.assign(slot, &inner, Node { count: 1, ..node })
    }

    fn misquoted(&mut self, what: &str, ty: &Type) {
        self.fail(format!(
            "invalid use of ,string struct tag, trying to unmarshal {what} into {}",
            ty.name
        ))
    }

    /// Follows pointers, making those that are nil, to a method or to a place for `literal`.
    #[inline]
    fn assign(&mut self, slot: Slot, literal: &[u8], node: Node) {
        let Slot { mut place, mut pointer, .. } = slot;
        let is_null = literal[0] == b'n';
        for _ in 0..MAX_INDIRECTIONS {
            let plan = self.plans.get(place.ty);
            let has_address_methods =
                pointer.map_or(place.ty.declared.is_some(), |ty| ty.has_methods);
            let method = plan.filter(|_| has_address_methods);
            match method.and_then(|plan| unmarshaler(place, is_null, plan)) {
                Some((method @ Known::Unmarshaler, receiver)) => {
                    return self.call(method, receiver, literal);
                }
                Some((method, receiver)) if literal[0] == b'"' => {
                    return self.call(method, receiver, &text::unquote(literal));
                }
                Some(_) => {
                    return self.wrong_kind(literal, slot.pointer.unwrap_or(slot.place.ty), node);
                }
                None => {}
            }
            (place, pointer) = match place.ty.kind {
                Kind::Pointer if !is_null => (place.target(self.g), Some(place.ty)),
                Kind::Interface => match Place::behind(place.interface()) {
                    Some(target)
                        if target != place && (!is_null || target.ty.kind == Kind::Pointer) =>
                    {
                        (target, place.interface().ty())
                    }
                    _ => return self.fill(place, plan, literal, node),
                },
                _ => return self.fill(place, plan, literal, node),
            };
        }
        self.wrong_kind(literal, place.ty, node)
    }

    #[inline]
    fn fill(&mut self, place: Place, plan: Option<&'a Plan>, literal: &[u8], node: Node) {
        let (g, ty, count) = (self.g, place.ty, node.count as usize);
        let is_number = plan.is_some_and(|plan| plan.is_number);
        let unquoted = || {
            if count == 0 { literal[1..literal.len() - 1].into() } else { text::unquote(literal) }
        };
        let mut open = |parts| self.stack.push(Frame { left: node.count, parts });
        match (literal[0], ty.kind) {
            (b'n', Kind::Interface | Kind::Map | Kind::Pointer | Kind::Slice) => place.clear(),
            (b'n', _) => {}
            (_, Kind::Interface) if place.is_any() => self.fill_any(place, literal, node),
            (b't' | b'f', Kind::Bool) => place.set_bits((literal[0] == b't').into()),
            (b'"', Kind::String) if is_number && !scan::is_number(&unquoted()) => {
                let literal = quoted(literal);
                self.abandon();
                self.fail(format!(
                    "invalid number literal, trying to unmarshal {literal} into Number"
                ));
            }
            (b'"', Kind::String) => place.set_string(g.new_string(&unquoted())),
            (b'"', Kind::Slice) if ty.elem().kind == Kind::Uint8 => {
                let mut bytes = Vec::new();
                match base64::STANDARD.decode(&mut bytes, &unquoted()) {
                    Ok(()) => place.set_bytes(g.new_slice(&bytes)),
                    Err(offset) => {
                        self.record(Step { offset, ..Step::new(Action::BadBase64) });
                    }
                }
            }
            (b'-' | b'0'..=b'9', Kind::String) if is_number => {
                place.set_string(g.new_string(literal))
            }
            (b'-' | b'0'..=b'9', kind) if Kind::Bool < kind && kind <= Kind::Float64 => {
                if !set_number(place, literal) {
                    self.bad_number(literal, ty, node.end);
                }
            }
            (b'[', Kind::Array | Kind::Slice) => open(Parts::Elements(place.elements(g, count))),
            (b'{', Kind::Struct) => {
                let plan = plan.expect("every struct has a plan");
                open(Parts::Members { whole: place, plan, current: None })
            }
            (b'{', Kind::Map) => {
                let Shape::Map { key, .. } = *ty.shape() else { return };
                let unmarshaler =
                    self.plans.get(key).and_then(|plan| plan.by_address(Known::TextUnmarshaler));
                if unmarshaler.is_none() && !super::is_plain_key(key) {
                    return self.wrong_kind(literal, ty, node);
                }
                let variables = place.map_entry(g, count);
                open(Parts::Entries(Entry { variables, begun: None, waits: false }));
            }
            _ => self.wrong_kind(literal, ty, node),
        }
    }

    fn fill_any(&mut self, place: Place, literal: &[u8], node: Node) {
        let natural = *self.natural.get_or_insert_with(|| Natural::of(self.g));
        let ty = match literal[0] {
            b't' | b'f' => natural.bool,
            b'"' => natural.string,
            b'[' => natural.array,
            b'{' => natural.object,
            _ if self.options.use_number => natural.number,
            _ => {
                let (number, None) = float::parse(literal, Width::Double) else {
                    return self.bad_number(literal, natural.float, node.end + 1);
                };
                return place.hold(self.g, natural.float).set_float(number);
            }
        };
        let plan = self.plans.get(ty);
        self.fill(place.hold(self.g, ty), plan, literal, node)
    }

    fn call(&mut self, method: Known, receiver: Interface, argument: &[u8]) {
        let call = Step { context: self.context(), ..Step::call(method, receiver) };
        self.steps.push(call.saying(self.g, argument));
    }

    /// The name of the innermost struct being filled, and the path of fields to here.
    fn context(&self) -> [Str; 2] {
        // Deeper than this, the path is cut short: each call would otherwise cost its depth.
        const LEVELS: usize = 64;
        let (mut name, mut path) = ("", SmallVec::<[u8; 64]>::new());
        for frame in &self.stack[self.stack.len().saturating_sub(LEVELS)..] {
            if let Parts::Members { whole, plan, current: Some(index) } = frame.parts {
                name = whole.ty.declared.as_ref().map_or("", |(_, name)| name);
                path.extend((!path.is_empty()).then_some(b'.'));
                path.extend_from_slice(plan.members[index].label.as_bytes());
            }
        }
        [self.g.new_string(name.as_bytes()), self.g.new_string(&path)]
    }

    fn wrong_kind(&mut self, literal: &[u8], ty: &'static Type, node: Node) {
        match literal[0] {
            b'[' => self.mismatch("array", ty, node.start + 1),
            b'{' => self.mismatch("object", ty, node.start + 1),
            b'"' => self.mismatch("string", ty, node.end),
            b't' | b'f' => self.mismatch("bool", ty, node.end),
            _ => self.mismatch("number", ty, node.end),
        }
    }

    fn bad_number(&mut self, literal: &[u8], ty: &'static Type, offset: usize) {
        self.mismatch(&format!("number {}", String::from_utf8_lossy(literal)), ty, offset)
    }

    #[cold]
    fn mismatch(&mut self, what: &str, ty: &'static Type, offset: usize) {
        if self.fault.is_some() {
            return;
        }
        let step = Step { offset, context: self.context(), ..Step::new(Action::WrongType) };
        self.record(step.about(ty).saying(self.g, what))
    }

    #[cold]
    fn fail(&mut self, message: String) {
        self.record(Step::new(Action::Fail).saying(self.g, format!("json: {message}")))
    }

    /// Makes the next fault the one reported, and the end of decoding.
    fn abandon(&mut self) {
        (self.fault, self.abandoned) = (None, true);
    }

    /// Keeps the first fault. Decoding goes on.
    fn record(&mut self, fault: Step) {
        self.fault.get_or_insert(fault);
    }
}

fn take(tape: &mut &[Node]) -> Node {
    *tape.split_off_first().expect("a member starts with its key")
}

#[inline]
fn string(text: &[u8], node: Node) -> Cow<'_, [u8]> {
    if node.count == 0 {
        text[node.start + 1..node.end - 1].into()
    } else {
        text::unquote(&text[node.start..node.end])
    }
}

/// The method that decodes for this place, and its receiver. `UnmarshalText` is never given null.
#[inline]
fn unmarshaler(place: Place, is_null: bool, plan: &Plan) -> Option<(Known, Interface)> {
    let methods = &[Known::Unmarshaler, Known::TextUnmarshaler][..if is_null { 1 } else { 2 }];
    let (method, tab) = methods.iter().find_map(|&known| Some((known, plan.by_address(known)?)))?;
    Some((method, Interface { tab: Some(tab), data: place.address() as usize }))
}

/// Whether the number fits.
#[inline]
fn set_number(place: Place, text: &[u8]) -> bool {
    let size = place.ty.size * 8;
    let (bits, failure) = if place.ty.kind <= Kind::Int64 {
        let (number, failure) = integer::parse_signed(text, 10, size as i64);
        (number as u64, failure)
    } else if place.ty.kind <= Kind::Uintptr {
        integer::parse_unsigned(text, 10, size as i64)
    } else {
        let (number, failure) = float::parse(text, Width::of_bits(size));
        return failure.is_none().then(|| place.set_float(number)).is_some();
    };
    failure.is_none().then(|| place.set_bits(bits)).is_some()
}

/// Stores the entry just built, now or after the calls that it waits for.
fn store(g: &Goroutine, entry: &mut Entry, steps: &mut Vec<Step>) {
    let Some(steps_before) = entry.begun.take() else { return };
    let MapEntry { key, elem, .. } = entry.variables;
    entry.waits |= steps.len() > steps_before;
    if !entry.waits {
        // With no calls, the key is a string or an integer, which cannot fail to hash.
        _ = entry.variables.store(g);
        elem.clear();
    } else {
        steps.push(Step { entry: Some(entry.variables), ..Step::new(Action::Store) });
        (entry.variables.key, entry.variables.elem) =
            (Place::new(g, key.ty), Place::new(g, elem.ty));
    }
}
