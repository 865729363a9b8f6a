//! Fills a value from valid JSON, as a [job] that stops at each of the program's methods.

mod assign;
mod faults;

use std::borrow::Cow;
use std::sync::OnceLock;

use super::cursor::{Cursor, Node};
use super::plan::{Member, Plan};
use super::scan::{self, Container};
use super::step::{Action, Step};
use super::{quoted, text};
use crate::strconv::float::{self, Width};
use crate::strconv::integer;
use crate::support::interfaces::Known;
use crate::support::job::{self, Job, STRIDE, Stack, Stopped};
use crate::support::place::Place;
use gol_runtime::program::Composite;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Kind, Type};
use gol_runtime::value::{Interface, Pointer};

type Result<T = ()> = std::result::Result<T, Stopped>;

#[derive(Clone, Copy)]
pub struct Options {
    pub use_number: bool,
    pub strict_fields: bool,
}

/// The state of one call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Decoding<'a> {
    step: Step,
    /// The first of the faults after which decoding goes on, or else a step that finishes.
    ending: Step,
    options: Options,
    cursor: Cursor<'a>,
    stack: Stack<Frame, 4>,
}

/// Returns a job, the step of a fault alone, or nil if all is done and well. `text` must be in the heap.
pub fn decode(
    g: &Goroutine,
    text: &[u8],
    tape: &[Container],
    target: Interface,
    options: Options,
) -> Pointer {
    let (Some(place), Some(pointer)) = (Place::behind(target), target.ty()) else {
        return job::start(g, &Step { subject: target, ..Step::new(Action::BadTarget) });
    };
    let mut decoding = Decoding {
        step: Step::new(Action::Pause),
        ending: Step::new(Action::Finish),
        options,
        cursor: Cursor::new(text, tape),
        stack: Stack::new(),
    };

    let mut decoder = Decoder { g, job: &mut decoding, natural: None };
    let slot = Slot { pointer: Some(pointer), ..place.into() };
    _ = decoder.value(Some(slot)).and_then(|()| decoder.run());

    if decoding.step.action == Action::Finish {
        return job::NONE;
    }
    if decoding.step.action > Action::Finish {
        decoding.stack.clear();
        return job::start(g, &decoding.step);
    }
    decoding.cursor.tape = if decoding.stack.is_empty() { &[] } else { job::keep(g, tape) };
    job::start(g, &decoding)
}

/// Takes the answer to the last step, and goes on to the next.
pub fn resume(g: &Goroutine, job: &mut Decoding) {
    let error = job.step.error;
    let mut decoder = Decoder { g, job, natural: None };
    _ = match error.ty() {
        Some(_) => {
            decoder.stop(Step { error, context: decoder.context(), ..Step::new(Action::Refused) })
        }
        None => decoder.run(),
    };
}

pub fn release(job: Job<Decoding>) {
    job.erase::<Step>(|state| state.stack.clear());
}

/// One step of a [`Decoding`].
struct Decoder<'step, 'a> {
    g: &'step Goroutine,
    job: &'step mut Decoding<'a>,
    natural: Option<&'step Natural>,
}

/// Where a value goes.
#[derive(Clone, Copy)]
struct Slot {
    place: Place,
    /// The type of the pointer that led straight here.
    pointer: Option<&'static Type>,
    quoted: bool,
    /// An embedded field of an unexported type keeps its methods to itself.
    exported: bool,
}

impl From<Place> for Slot {
    fn from(place: Place) -> Slot {
        Slot { place, pointer: None, quoted: false, exported: true }
    }
}

/// An array or object whose parts are being read.
#[derive(Clone, Copy)]
struct Frame {
    whole: Place,
    /// How many parts it has, and how many have been begun.
    count: u32,
    begun: u32,
    parts: Parts,
}

#[derive(Clone, Copy)]
enum Parts {
    Elements,
    Members { plan: &'static Plan, current: Option<usize> },
    Entries { key: Place, elem: Place, stage: Stage },
}

/// What a map's entry still needs. Its element is decoded first, and then its key.
#[derive(Clone, Copy)]
enum Stage {
    Nothing,
    Key(Node),
    Storing,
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

impl<'a> Decoder<'_, 'a> {
    /// Decodes as far as it can, and leaves a step that says what stopped it.
    fn run(&mut self) -> Result {
        let limit = self.job.cursor.at + STRIDE;
        while !self.job.stack.is_empty() {
            if self.job.cursor.at >= limit {
                return self.stop(Step::new(Action::Pause));
            }
            self.next_part()?;
        }
        self.stop(self.job.ending)
    }

    #[inline]
    fn stop<T>(&mut self, step: Step) -> Result<T> {
        self.job.step = step;
        Err(Stopped)
    }

    #[inline]
    fn plan(&mut self, ty: &'static Type) -> Option<&'static Plan> {
        Plan::of(self.g, ty)
    }

    /// This and the other steps of reading one value are inlined by force. Passed through memory, a node
    /// or a slot is written by fields and read by words, which stalls the processor.
    #[inline(always)]
    fn read(&mut self) -> Result<Node> {
        match self.job.cursor.next() {
            Some(node) => Ok(node),
            None => self.changed(),
        }
    }

    /// Reads a member's key.
    #[inline(always)]
    fn read_key(&mut self) -> Result<Node> {
        let node = self.read()?;
        if self.job.cursor.text[node.start] == b'"' { Ok(node) } else { self.changed() }
    }

    #[cold]
    fn changed(&mut self) -> Result<Node> {
        self.stop(self.failure("the text changed while it was being decoded"))
    }

    #[inline]
    fn top(&mut self) -> &mut Frame {
        self.job.stack.last_mut().expect("a part lies in a frame")
    }

    /// Begins the next part of the innermost array or object, or leaves that if it has no more.
    #[inline]
    fn next_part(&mut self) -> Result {
        if let Parts::Entries { key, elem, stage } = self.top().parts {
            self.finish_entry(key, elem, stage)?;
        }
        let Frame { whole, count, begun, parts } = *self.top();
        if begun == count {
            if let Parts::Elements = parts {
                whole.truncate(count as usize);
            }
            self.job.stack.pop();
            return Ok(());
        }

        self.top().begun += 1;
        let slot = match parts {
            Parts::Elements => {
                whole.element(self.g, begun as usize, count as usize).map(Slot::from)
            }
            Parts::Members { plan, current } => {
                let node = self.read_key()?;
                let key = string(self.job.cursor.literal(node), node);
                let current = plan.find(&key, current.map_or(0, |index| index + 1));
                self.top().parts = Parts::Members { plan, current };
                if current.is_none() && self.job.options.strict_fields {
                    self.record(self.failure(&format!("unknown field {}", quoted(&key))));
                }
                current.and_then(|index| self.field(whole, &plan.members[index]))
            }
            Parts::Entries { key, elem, .. } => {
                let stage = Stage::Key(self.read_key()?);
                self.top().parts = Parts::Entries { key, elem, stage };
                elem.clear();
                Some(elem.into())
            }
        };
        self.value(slot)
    }

    /// Decodes the key of the entry whose element has been decoded, if there is one, and stores both.
    #[inline]
    fn finish_entry(&mut self, key: Place, elem: Place, stage: Stage) -> Result {
        let fits = match stage {
            Stage::Nothing => false,
            Stage::Storing => true,
            Stage::Key(node) => {
                let literal = self.job.cursor.literal(node);
                if let Some(plan) = self.key_unmarshaler(key.ty) {
                    // The method may keep its receiver, so each key has its own.
                    let key = Place::new(self.g, key.ty);
                    self.top().parts = Parts::Entries { key, elem, stage: Stage::Storing };
                    let method = unmarshaler(key, false, plan).expect("the plan has the method");
                    return self.call(method, literal, node);
                }
                self.plain_key(key, &string(literal, node), node)
            }
        };

        if fits && let Err(panic) = self.top().whole.insert(self.g, key, elem) {
            self.g.raise(panic);
            return self.stop(Step::new(Action::Finish));
        }
        Ok(())
    }

    /// The plan of a type whose values decode themselves when they are keys.
    #[inline]
    fn key_unmarshaler(&mut self, ty: &'static Type) -> Option<&'static Plan> {
        self.plan(ty).filter(|plan| plan.by_address(Known::TextUnmarshaler).is_some())
    }

    /// Sets a string or an integer, and says whether the key fits it.
    #[inline]
    fn plain_key(&mut self, place: Place, key: &[u8], node: Node) -> bool {
        if place.ty.kind == Kind::String {
            place.set_string(self.g.new_string(key));
        } else if !set_number(place, key) {
            self.bad_number(key, place.ty, node.start + 1);
            return false;
        }
        true
    }

    /// The place of a member. Embedded pointers on the way to it are made if they are nil.
    #[inline(always)]
    fn field(&mut self, mut place: Place, member: &Member) -> Option<Slot> {
        let mut exported = true;
        for &index in &member.path {
            if place.ty.kind == Kind::Pointer {
                if !exported && place.view().is_zero() {
                    let name = &place.ty.elem().name;
                    let message =
                        format!("cannot set embedded pointer to unexported struct: {name}");
                    self.record(self.failure(&message));
                    return None;
                }
                place = place.target(self.g);
            }
            exported = place.ty.fields()[index].exported;
            place = place.field(index);
        }
        Some(Slot { quoted: member.quoted, exported, ..place.into() })
    }

    /// Reads the next value, or only the start of one that has parts. With no slot, it skips it.
    #[inline(always)]
    fn value(&mut self, slot: Option<Slot>) -> Result {
        let node = self.read()?;
        let literal = self.job.cursor.literal(node);
        match slot {
            Some(slot) if slot.quoted => self.quoted_value(slot, literal, node),
            Some(slot) => self.assign(slot, literal, node),
            None => Ok(()),
        }
    }
}

/// The value of a string literal.
#[inline]
fn string(literal: &[u8], node: Node) -> Cow<'_, [u8]> {
    if node.count == 0 { literal[1..literal.len() - 1].into() } else { text::unquote(literal) }
}

fn is_string(literal: &[u8]) -> bool {
    matches!(literal, [b'"', .., b'"']) && scan::scan_whole(literal).is_ok()
}

#[inline]
fn is_numeric(kind: Kind) -> bool {
    (Kind::Int..=Kind::Float64).contains(&kind)
}

/// The interface that has a method, and the receiver behind its itab.
type Method = (Known, Interface);

/// The method that decodes for this place. `UnmarshalText` is never given null.
#[inline]
fn unmarshaler(place: Place, is_null: bool, plan: &Plan) -> Option<Method> {
    let methods = &[Known::Unmarshaler, Known::TextUnmarshaler][..if is_null { 1 } else { 2 }];
    let (method, tab) = methods.iter().find_map(|&known| Some((known, plan.by_address(known)?)))?;
    // SAFETY: the tab is for a pointer to the place's type, and a pointer is direct.
    Some((method, unsafe { Interface::from_raw(tab, place.address() as usize) }))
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
        if failure.is_none() {
            place.set_float(number);
        }
        return failure.is_none();
    };
    if failure.is_none() {
        place.set_bits(bits);
    }
    failure.is_none()
}
