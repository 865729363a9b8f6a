//! What a native leaves for gol to do: call one of the program's methods, or make an error.

use crate::heap::{Element, Layout};
use crate::library::support::interfaces::Known;
use crate::library::support::place::MapEntry;
use crate::scheduler::Goroutine;
use crate::types::{Tab, Type};
use crate::value::{Interface, Slice, Str};

/// Numbered as `action` in the gol source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Action {
    MarshalJson,
    MarshalText,
    IsZero,
    UnmarshalJson,
    UnmarshalText,
    /// Puts an entry in a map, once the calls before have filled it in.
    Store,
    Fail,
    BadSyntax,
    BadBase64,
    WrongType,
    BadTarget,
    UnsupportedType,
    UnsupportedValue,
    MethodFailed,
    KeyFailed,
}

/// Laid out as `step` in the gol source. Each action uses some of the fields.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Step {
    pub action: Action,
    pub is_zero: bool,
    /// A receiver, behind the itab of the method's interface; or a value that an error describes.
    pub subject: Interface,
    /// A method's argument or result; or a message.
    pub text: Slice<u8>,
    pub error: Interface,
    pub offset: usize,
    /// The struct and the field being decoded.
    pub context: [Str; 2],
    pub entry: Option<MapEntry>,
}

const _: () = assert!(size_of::<Option<MapEntry>>() == 5 * size_of::<usize>());

// SAFETY: the layout has the type's size, and takes any word for a pointer.
unsafe impl Element for Step {
    const LAYOUT: Layout = Layout::conservative(size_of::<Step>());
}

impl Step {
    pub fn new(action: Action) -> Step {
        Step {
            action,
            is_zero: false,
            subject: Interface::NIL,
            text: Slice::NIL,
            error: Interface::NIL,
            offset: 0,
            context: [Str::EMPTY; 2],
            entry: None,
        }
    }

    pub fn call(method: Known, receiver: Interface) -> Step {
        let action = match method {
            Known::Marshaler => Action::MarshalJson,
            Known::TextMarshaler => Action::MarshalText,
            Known::Zeroer => Action::IsZero,
            Known::Unmarshaler => Action::UnmarshalJson,
            _ => Action::UnmarshalText,
        };
        Step { subject: receiver, ..Step::new(action) }
    }

    pub fn saying(self, g: &Goroutine, text: impl AsRef<[u8]>) -> Step {
        Step { text: g.new_slice(text.as_ref()), ..self }
    }

    /// The subject is good only for asking its type.
    pub fn about(self, ty: &'static Type) -> Step {
        Step { subject: Interface { tab: Some(Tab::of(ty)), data: 0 }, ..self }
    }
}
