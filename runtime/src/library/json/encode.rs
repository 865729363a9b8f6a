//! Writes a value as JSON.
//!
//! A method's result can decide the order of a map or whether a field appears, so it cannot be left
//! as a hole. Instead a pass lists the calls that it lacks answers to; gol makes them, and runs
//! another pass. Most values need one pass, and the rest nearly always two.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::{Member, Plan, Plans};
use super::step::{Action, Step};
use super::{quoted, scan, text};
use crate::library::base64;
use crate::library::strconv::float::{self, Width};
use crate::library::support::interfaces::Known;
use crate::library::support::scratch::Scratch;
use crate::library::support::view::{Content, List, View};
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::{Kind, Shape, Tab, Type};
use crate::value::Interface;

type Result<T> = std::result::Result<T, Box<Step>>;

pub struct Encoder<'a> {
    g: &'a Goroutine,
    plans: Plans<'a>,
    for_html: bool,
    /// By receiver. A call that this pass has asked for has no answer yet.
    answers: FxHashMap<(Action, u32, usize), Option<&'a Step>>,
    pub questions: Vec<Step>,
    pub out: Scratch,
    /// Set if `out` was cut short for want of memory.
    pub shortage: Option<Panic>,
}

#[derive(Clone, Copy)]
struct Item<'a> {
    view: View<'a>,
    /// Whether methods on its address count.
    addressable: bool,
    quoted: bool,
}

/// A value whose parts are being written.
struct Frame<'a> {
    whole: Item<'a>,
    started: bool,
    parts: Parts<'a>,
}

enum Parts<'a> {
    Target(Option<View<'a>>),
    Elements(List<'a>),
    Members(std::slice::Iter<'a, Member>),
    Entries(std::vec::IntoIter<(Cow<'a, [u8]>, View<'a>)>),
}

fn identity(call: &Step) -> (Action, u32, usize) {
    (call.action, call.subject.ty().map_or(0, |ty| ty.id), call.subject.data)
}

impl<'a> Encoder<'a> {
    pub fn new(g: &'a Goroutine, for_html: bool, answers: &'a [Step]) -> Encoder<'a> {
        let answers = answers.iter().map(|call| (identity(call), Some(call))).collect();
        Encoder {
            g,
            plans: Plans::new(g),
            for_html,
            answers,
            questions: Vec::new(),
            out: Scratch::take(),
            shortage: None,
        }
    }

    pub fn encode(&mut self, value: &'a Interface) -> Result<()> {
        let first = self.open_interface(View::of(value))?;
        let mut stack: SmallVec<[Frame; 8]> = first.into_iter().collect();
        while let Some(top) = stack.last_mut() {
            if let Err(shortage) = self.out.keep_ahead() {
                self.shortage = Some(shortage);
                break;
            }
            let Some(part) = self.next_part(top) else {
                self.out.extend(match top.parts {
                    Parts::Target(_) => None,
                    Parts::Elements(_) => Some(b']'),
                    Parts::Members(_) | Parts::Entries(_) => Some(b'}'),
                });
                stack.pop();
                continue;
            };
            if let Some(frame) = self.open(part)? {
                // A cycle repeats the stack, so some frame will equal the one halfway down.
                let cycle = &stack[stack.len() / 2..];
                if frame.whole.view == cycle[0].whole.view {
                    let mut views = cycle.iter().map(|frame| frame.whole.view);
                    let via = views.find(|view| view.pointer().is_some()).unwrap_or(part.view);
                    return Err(
                        self.unsupported(via, format!("encountered a cycle via {}", via.ty.name))
                    );
                }
                stack.push(frame);
            }
        }
        Ok(())
    }

    fn open_interface(&mut self, content: Option<View<'a>>) -> Result<Option<Frame<'a>>> {
        match content {
            Some(view) => self.open(Item { view, addressable: false, quoted: false }),
            None => Ok(self.null()),
        }
    }

    fn null(&mut self) -> Option<Frame<'a>> {
        self.out.extend_from_slice(b"null");
        None
    }

    /// Writes a value, or only the start of one that has parts.
    fn open(&mut self, item: Item<'a>) -> Result<Option<Frame<'a>>> {
        let (view, plan) = (item.view, self.plans.get(item.view.ty));
        let content = view.content();
        if let Content::Pointer(None) = content {
            return Ok(self.null());
        }
        let methods = [Known::Marshaler, Known::TextMarshaler];
        if let Some(call) =
            plan.and_then(|plan| methods.iter().find_map(|&known| call(plan, known, item)))
        {
            return self.marshaled(call, view.ty).map(|()| None);
        }
        let (bracket, parts) = match content {
            Content::Interface(content) => return self.open_interface(content),
            Content::Pointer(target) => (None, Parts::Target(target)),
            Content::List(None) => return Ok(self.null()),
            Content::List(Some(list)) => match list.bytes().filter(|_| self.is_binary(view.ty)) {
                Some(bytes) => {
                    self.out.push(b'"');
                    base64::STANDARD.encode(&mut self.out, bytes);
                    self.out.push(b'"');
                    return Ok(None);
                }
                None => (Some(b'['), Parts::Elements(list)),
            },
            Content::Struct => {
                (Some(b'{'), Parts::Members(plan.map_or(&[][..], |plan| &plan.members).iter()))
            }
            Content::Map(map) => match self.entries(view)? {
                _ if map.is_nil() => return Ok(self.null()),
                entries => (Some(b'{'), Parts::Entries(entries.into_iter())),
            },
            _ => return self.scalar(item, plan.is_some_and(|plan| plan.is_number)).map(|()| None),
        };
        self.out.extend(bracket);
        Ok(Some(Frame { whole: item, started: false, parts }))
    }

    /// Whether a list of bytes is written in base 64.
    fn is_binary(&mut self, list: &'static Type) -> bool {
        let marshals = |plan: &Plan| {
            plan.by_address(Known::Marshaler).or(plan.by_address(Known::TextMarshaler))
        };
        list.kind == Kind::Slice && self.plans.get(list.elem()).and_then(marshals).is_none()
    }

    fn scalar(
        &mut self,
        Item { view, quoted: in_string, .. }: Item,
        is_number: bool,
    ) -> Result<()> {
        let start = self.out.len();
        let (out, width) = (&mut *self.out, Width::of_bits(view.ty.size * 8));
        match view.content() {
            Content::Bool(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
            Content::Int(number) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
            }
            Content::Uint(number) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
            }
            Content::Float(number) if number.is_finite() => text::number(out, number, width),
            Content::Float(number) => {
                let mut name = Vec::new();
                float::format(&mut name, number, b'g', None, width);
                return Err(self.unsupported(view, name));
            }
            Content::String(string) if !is_number => text::quote(out, string, self.for_html),
            Content::String([]) => out.push(b'0'),
            Content::String(digits) if scan::is_number(digits) => out.extend_from_slice(digits),
            Content::String(digits) => {
                let message = format!("json: invalid number literal {}", quoted(digits));
                return Err(Step::new(Action::Fail).saying(self.g, message).into());
            }
            _ => return Err(Step::new(Action::UnsupportedType).about(view.ty).into()),
        }
        if in_string {
            let inner = out.split_off(start);
            text::quote(out, &inner, false);
        }
        Ok(())
    }

    fn unsupported(&self, view: View, why: impl AsRef<[u8]>) -> Box<Step> {
        let subject = view.behind(Tab::of(view.ty));
        Step { subject, ..Step::new(Action::UnsupportedValue) }.saying(self.g, why).into()
    }

    fn answer(&mut self, call: Step) -> Option<&'a Step> {
        *self.answers.entry(identity(&call)).or_insert_with(|| {
            self.questions.push(call);
            None
        })
    }

    fn marshaled(&mut self, call: Step, ty: &'static Type) -> Result<()> {
        let Some(answer) = self.answer(call) else { return Ok(()) };
        let method = if call.action == Action::MarshalJson { "MarshalJSON" } else { "MarshalText" };
        let failure = Step { error: answer.error, ..Step::new(Action::MethodFailed) }.about(ty);
        let g = self.g;
        let fail = |why: &str| {
            Step { context: [g.new_string(method.as_bytes()); 2], ..failure }.saying(g, why)
        };
        if answer.error.tab.is_some() {
            return Err(fail("").into());
        } else if call.action == Action::MarshalText {
            text::quote(&mut self.out, &answer.text, self.for_html);
        } else {
            scan::scan_whole(&answer.text).map_err(|error| fail(&error.message))?;
            text::compact(&mut self.out, &answer.text, self.for_html);
        }
        Ok(())
    }

    /// A map's keys, as text and sorted, with their elements.
    fn entries(&mut self, map: View<'a>) -> Result<Vec<(Cow<'a, [u8]>, View<'a>)>> {
        let Shape::Map { key: key_type, .. } = *map.ty.shape() else { return Ok(Vec::new()) };
        let marshaler =
            self.plans.get(key_type).and_then(|plan| plan.by_value(Known::TextMarshaler));
        if marshaler.is_none() && !super::is_plain_key(key_type) {
            return Err(Step::new(Action::UnsupportedType).about(map.ty).into());
        }
        let mut entries = Vec::new();
        for (key, elem) in map.entries() {
            let name: Cow<[u8]> = match (key.content(), marshaler) {
                (Content::String(name), _) => name.into(),
                (Content::Pointer(None), _) => Cow::default(),
                (_, Some(tab)) => {
                    match self.answer(Step::call(Known::TextMarshaler, key.behind(tab))) {
                        Some(&Step { error, .. }) if error.tab.is_some() => {
                            return Err(Step { error, ..Step::new(Action::KeyFailed) }
                                .about(map.ty)
                                .into());
                        }
                        answer => answer.map_or(&[][..], |answer| &answer.text).into(),
                    }
                }
                (Content::Int(number), _) => number.to_string().into_bytes().into(),
                (Content::Uint(number), _) => number.to_string().into_bytes().into(),
                _ => Cow::default(),
            };
            entries.push((name, elem));
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// Writes what precedes the frame's next part, and returns that part.
    #[inline]
    fn next_part(&mut self, frame: &mut Frame<'a>) -> Option<Item<'a>> {
        let (whole, comma) = (frame.whole, frame.started.then_some(b','));
        frame.started = true;
        match &mut frame.parts {
            Parts::Target(target) => {
                Some(Item { view: target.take()?, addressable: true, ..whole })
            }
            Parts::Elements(list) => {
                let view = list.next()?;
                self.out.extend(comma);
                Some(Item {
                    view,
                    addressable: whole.addressable || whole.view.ty.kind == Kind::Slice,
                    quoted: false,
                })
            }
            Parts::Members(members) => {
                let (member, item) =
                    members.find_map(|member| Some((member, self.field(whole, member)?)))?;
                self.out.extend(comma);
                self.out.extend_from_slice(&member.keys[usize::from(self.for_html)]);
                Some(item)
            }
            Parts::Entries(entries) => {
                let (key, view) = entries.next()?;
                self.out.extend(comma);
                text::quote(&mut self.out, &key, self.for_html);
                self.out.push(b':');
                Some(Item { view, addressable: false, quoted: false })
            }
        }
    }

    /// A member's value, unless it is left out.
    #[inline]
    fn field(&mut self, mut item: Item<'a>, member: &Member) -> Option<Item<'a>> {
        for &index in &member.path {
            if let Content::Pointer(target) = item.view.content() {
                (item.view, item.addressable) = (target?, true);
            }
            item.view = item.view.field(index)?.1;
        }
        let omitted =
            member.omit_empty && is_empty(item.view) || member.omit_zero && self.is_zero(item.view);
        (!omitted).then_some(Item { quoted: member.quoted, ..item })
    }

    /// Until its method has answered, a value counts as zero, so that none of its others is called.
    fn is_zero(&mut self, view: View<'a>) -> bool {
        let item = Item { view, addressable: true, quoted: false };
        match self.plans.get(view.ty).and_then(|plan| call(plan, Known::Zeroer, item)) {
            Some(call) if !matches!(view.content(), Content::Pointer(None)) => {
                self.answer(call).is_none_or(|answer| answer.is_zero)
            }
            _ => view.is_zero(),
        }
    }
}

fn call(plan: &Plan, method: Known, item: Item) -> Option<Step> {
    let receiver = match plan.by_address(method).filter(|_| item.addressable) {
        Some(tab) => Interface { tab: Some(tab), data: item.view.address() as usize },
        None => item.view.behind(plan.by_value(method)?),
    };
    Some(Step::call(method, receiver))
}

fn is_empty(view: View) -> bool {
    match view.content() {
        Content::List(Some(list)) => list.len() == 0,
        Content::Map(map) => map.is_empty(),
        Content::Struct | Content::Complex(..) | Content::Handle => false,
        _ => view.is_zero(),
    }
}
