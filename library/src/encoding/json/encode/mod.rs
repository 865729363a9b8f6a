//! Writes a value as JSON, as a [job] that stops at each of the program's methods.

mod maps;
mod members;

use self::maps::{Entries, Naming};
use super::plan::{Member, Plan};
use super::step::{Action, Step};
use super::{quoted, scan, text};
use crate::encoding::base64;
use crate::strconv::float::{self, Width};
use crate::support::constant;
use crate::support::cycle::Cycles;
use crate::support::interfaces::Known;
use crate::support::job::{self, Job, STRIDE, Stack, Stopped, Text};
use crate::support::scratch::Scratch;
use crate::support::view::{Content, List, View};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Tab, Type};
use gol_runtime::value::{Interface, Pointer, Slice};

type Result<T = ()> = std::result::Result<T, Stopped>;

/// The methods that write a value, in order of preference.
const MARSHALERS: [Known; 2] = [Known::Marshaler, Known::TextMarshaler];

#[derive(Clone, Copy)]
pub struct Options {
    pub for_html: bool,
    pub ends_line: bool,
}

/// The state of one call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Encoding<'a> {
    step: Step,
    awaited: Awaited<'a>,
    options: Options,
    stack: Stack<Frame<'a>, 4>,
    cycles: Cycles,
    text: Text,
}

/// What the answer to the step is for.
#[derive(Clone, Copy)]
enum Awaited<'a> {
    Nothing,
    /// It is the text of a value of this type.
    Value(&'static Type),
    /// It says whether this member is left out.
    Omission(&'static Member, Item<'a>),
    /// It is the name of the next entry.
    Key(Naming<'a>),
}

#[derive(Clone, Copy)]
struct Item<'a> {
    view: View<'a>,
    /// How many maps, pointers and slices led to it.
    depth: u32,
    /// Whether methods on its address count.
    addressable: bool,
    quoted: bool,
}

/// An array or object whose parts are being written.
#[derive(Clone, Copy)]
struct Frame<'a> {
    parts: Parts<'a>,
    // As for its items.
    depth: u32,
    addressable: bool,
    started: bool,
}

#[derive(Clone, Copy)]
enum Parts<'a> {
    /// A method may change the slice, so that is read afresh for each element.
    Elements { whole: View<'a>, next: usize, len: usize },
    /// A struct, and the members that are left.
    Members(View<'a>, &'static [Member]),
    /// Those that are left, the next one last.
    Entries(Entries<'a>),
}

/// The text, or else a job, or the step of a fault alone.
pub fn encode(g: &Goroutine, value: &Interface, options: Options) -> (Slice<u8>, Pointer) {
    let mut encoding = Encoding {
        step: Step::new(Action::Pause),
        awaited: Awaited::Nothing,
        options,
        stack: Stack::new(),
        cycles: Cycles::default(),
        text: Text::new(),
    };

    let mut encoder = Encoder { g, job: &mut encoding, out: Scratch::take() };
    let outcome = encoder.open_held(View::of(value), 0).and_then(|()| encoder.run());
    match encoder.save(outcome) {
        Some(text) => (text, job::NONE),
        None if encoding.step.action < Action::Finish => (Slice::NIL, job::start(g, &encoding)),
        None => {
            encoding.stack.clear();
            (Slice::NIL, job::start(g, &encoding.step))
        }
    }
}

/// Takes the answer to the last step, and goes on to the next.
pub fn resume(g: &Goroutine, job: &mut Encoding) {
    let mut encoder = Encoder { g, job, out: Scratch::take() };
    let outcome = encoder.take_answer().and_then(|()| encoder.run());
    if let Some(text) = encoder.save(outcome) {
        job.step = Step { text, ..Step::new(Action::Finish) };
    }
}

pub fn release(job: Job<Encoding>) {
    job.erase::<Step>(|state| state.stack.clear());
}

/// One step of an [`Encoding`].
struct Encoder<'step, 'a> {
    g: &'step Goroutine,
    job: &'step mut Encoding<'a>,
    /// What this step has written.
    out: Scratch,
}

impl<'a> Encoder<'_, 'a> {
    /// Writes as far as it can.
    fn run(&mut self) -> Result {
        while let Some(frame) = self.job.stack.last_mut() {
            if self.out.len() >= STRIDE {
                return self.ask(Step::new(Action::Pause), Awaited::Nothing);
            }

            let Frame { depth, addressable, .. } = *frame;
            let item = |view| Item { view, depth, addressable, quoted: false };
            match &mut frame.parts {
                Parts::Elements { next, len, .. } if next == len => self.close(b']'),
                Parts::Elements { whole, next, .. } => {
                    let Some(element) = whole.element(*next) else {
                        self.g.raise(Panic::Text("reflect: slice index out of range".into()));
                        return self.fail(Step::new(Action::Finish));
                    };
                    *next += 1;
                    self.comma();
                    self.open(item(element))?;
                }
                Parts::Members(whole, members) => match (item(*whole), members.split_off_first()) {
                    (whole, Some(member)) => self.member_unless_omitted(whole, member)?,
                    (_, None) => self.close(b'}'),
                },
                Parts::Entries(entries) => match entries.last() {
                    Some(&(name, elem)) => {
                        entries.pop();
                        self.comma();
                        text::quote(&mut self.out, name, self.job.options.for_html);
                        self.out.push(b':');
                        self.open(item(elem))?;
                    }
                    None => self.close(b'}'),
                },
            }
        }
        Ok(())
    }

    /// Keeps what this step wrote. If it was the last, the result is the whole text.
    fn save(mut self, outcome: Result) -> Option<Slice<u8>> {
        if outcome.is_err() {
            self.job.text.push(self.g, &self.out);
            return None;
        }
        if self.job.options.ends_line {
            self.out.push(b'\n');
        }
        Some(self.job.text.finish(self.g, &self.out))
    }

    /// Stops, and leaves a step for gol to take.
    #[inline]
    fn ask(&mut self, step: Step, awaited: Awaited<'a>) -> Result {
        self.job.step = step;
        self.job.awaited = awaited;
        Err(Stopped)
    }

    #[cold]
    fn fail(&mut self, fault: Step) -> Result {
        self.ask(fault, Awaited::Nothing)
    }

    fn take_answer(&mut self) -> Result {
        match self.job.awaited {
            Awaited::Nothing => Ok(()),
            Awaited::Value(ty) => self.marshaled(ty),
            Awaited::Omission(..) if self.job.step.is_zero => Ok(()),
            Awaited::Omission(member, item) => self.member(member, item),
            Awaited::Key(naming) => self.take_key(naming),
        }
    }

    /// Writes what a method returned for a value of this type.
    fn marshaled(&mut self, ty: &'static Type) -> Result {
        let Step { action, error, text, .. } = self.job.step;
        let for_html = self.job.options.for_html;
        let complaint = if !error.is_nil() {
            String::new()
        } else if action == Action::MarshalText {
            text::quote(&mut self.out, &text, for_html);
            return Ok(());
        } else if let Err(invalid) = scan::scan_whole(&text) {
            invalid.message
        } else {
            text::compact(&mut self.out, &text, for_html);
            return Ok(());
        };

        let method = if action == Action::MarshalJson { b"MarshalJSON" } else { b"MarshalText" };
        let fault =
            Step { error, context: [constant(method); 2], ..Step::new(Action::MethodFailed) };
        self.fail(fault.about(ty).saying(self.g, complaint))
    }

    /// Writes a comma, unless this is the first part of the innermost array or object.
    #[inline]
    fn comma(&mut self) {
        if let Some(frame) = self.job.stack.last_mut()
            && std::mem::replace(&mut frame.started, true)
        {
            self.out.push(b',');
        }
    }

    #[inline]
    fn begin(&mut self, bracket: u8, parts: Parts<'a>, depth: u32, addressable: bool) -> Result {
        self.out.push(bracket);
        self.job.stack.push(self.g, Frame { parts, depth, addressable, started: false });
        Ok(())
    }

    #[inline]
    fn close(&mut self, bracket: u8) {
        self.out.push(bracket);
        self.job.stack.pop();
    }

    fn null(&mut self) -> Result {
        self.out.extend_from_slice(b"null");
        Ok(())
    }

    /// [`Self::open`] for what an `any` holds.
    fn open_held(&mut self, held: Option<View<'a>>, depth: u32) -> Result {
        let Some(view) = held else { return self.null() };
        self.open(Item { view: view.detached(self.g), depth, addressable: false, quoted: false })
    }

    /// Writes a value, or only the start of one that has parts.
    fn open(&mut self, mut item: Item<'a>) -> Result {
        // Each turn follows one pointer or interface.
        loop {
            let view = item.view;
            let content = view.content();
            if let Content::Pointer(None) | Content::Interface(None) = content {
                return self.null();
            }

            let plan = Plan::of(self.g, view.ty);
            if view.ty.kind == Kind::Interface || plan.is_some() {
                for method in MARSHALERS {
                    if let Some(receiver) = self.receiver(plan, method, item) {
                        return self.ask(Step::call(method, receiver), Awaited::Value(view.ty));
                    }
                }
            }

            item = match content {
                Content::Interface(Some(held)) => {
                    Item { view: held.detached(self.g), addressable: false, ..item }
                }
                Content::Pointer(Some(view)) => {
                    Item { view, depth: self.descend(item)?, addressable: true, ..item }
                }
                Content::List(None) => return self.null(),
                Content::List(Some(list)) => return self.open_list(item, list),
                Content::Map(map) => return self.open_map(item, map.is_nil()),
                Content::Struct => {
                    let members = Parts::Members(view, plan.map_or(&[], |plan| &plan.members));
                    return self.begin(b'{', members, item.depth, item.addressable);
                }
                _ => return self.scalar(item, plan.is_some_and(|plan| plan.is_number)),
            };
        }
    }

    /// The receiver for a value's method, if it has that. One of an interface type has those that the
    /// type lists, even if it holds a nil pointer.
    #[inline]
    fn receiver(&self, plan: Option<&Plan>, method: Known, item: Item) -> Option<Interface> {
        let view = item.view;
        let Some(plan) = plan else {
            let Content::Interface(Some(held)) = view.content() else { return None };
            let is_listed = held.ty.has_methods && method.is_part_of(self.g, view.ty);
            return if is_listed { Some(held.behind(method.tab(self.g, held.ty)?)) } else { None };
        };
        match plan.by_address(method) {
            Some(tab) if item.addressable => {
                // SAFETY: the tab is for a pointer to the view's type, and a pointer is direct.
                Some(unsafe { Interface::from_raw(tab, view.address() as usize) })
            }
            _ => Some(view.behind(plan.by_value(method)?)),
        }
    }

    /// The depth of what a map, pointer or slice refers to.
    #[inline]
    fn descend(&mut self, Item { view, depth, .. }: Item) -> Result<u32> {
        if self.job.cycles.repeats(view, depth) {
            self.unsupported(view, format!("encountered a cycle via {}", view.ty.name))?;
        }
        Ok(depth + 1)
    }

    fn open_list(&mut self, item: Item<'a>, list: List<'a>) -> Result {
        let elements = Parts::Elements { whole: item.view, next: 0, len: list.len() };
        if item.view.ty.kind == Kind::Array {
            return self.begin(b'[', elements, item.depth, item.addressable);
        }

        let marshals =
            |plan: &Plan| MARSHALERS.iter().any(|&known| plan.by_address(known).is_some());
        if let Some(bytes) = list.bytes()
            && !Plan::of(self.g, item.view.ty.elem()).is_some_and(marshals)
        {
            self.out.push(b'"');
            base64::STANDARD.encode(&mut self.out, bytes);
            self.out.push(b'"');
            return Ok(());
        }
        let depth = self.descend(item)?;
        self.begin(b'[', elements, depth, true)
    }

    fn scalar(&mut self, Item { view, quoted: in_string, .. }: Item, is_number: bool) -> Result {
        let start = self.out.len();
        let out = &mut *self.out;
        let width = Width::of_bits(view.ty.size * 8);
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
                return self.unsupported(view, name);
            }
            Content::String(string) if !is_number => {
                text::quote(out, string, self.job.options.for_html)
            }
            Content::String([]) => out.push(b'0'),
            Content::String(digits) if scan::is_number(digits) => out.extend_from_slice(digits),
            Content::String(digits) => {
                let message = format!("json: invalid number literal {}", quoted(digits));
                return self.fail(Step::new(Action::Fail).saying(self.g, message));
            }
            _ => return self.fail(Step::new(Action::UnsupportedType).about(view.ty)),
        }

        if in_string {
            let inner = out.split_off(start);
            text::quote(out, &inner, false);
        }
        Ok(())
    }

    #[cold]
    fn unsupported(&mut self, view: View, why: impl AsRef<[u8]>) -> Result {
        let subject = view.copy(self.g).behind(Tab::of(view.ty));
        self.fail(Step { subject, ..Step::new(Action::UnsupportedValue) }.saying(self.g, why))
    }
}
