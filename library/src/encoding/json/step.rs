//! What a native leaves for gol to do: call one of the program's methods, or make an error.

use crate::support::interfaces::Known;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Tab, Type};
use gol_runtime::value::{Interface, Slice, Str};

/// Numbered as `action` in the gol source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
#[repr(u8)]
pub enum Action {
    MarshalJson,
    MarshalText,
    IsZero,
    UnmarshalJson,
    UnmarshalText,
    /// The job only lets the scheduler in.
    Pause,
    /// This and all after it end the job.
    Finish,
    /// An `Unmarshal` method returned the error.
    Refused,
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

/// Laid out as `step` in the gol source, and the start of a job. Each action uses some of the fields.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Step {
    pub action: Action,
    pub is_zero: bool,
    /// Zero, so that the word cannot look like a pointer.
    pub padding: [u8; 6],
    /// A receiver, behind the itab of the method's interface; or a value that an error describes.
    pub subject: Interface,
    /// A method's argument or result; a message; or the finished text.
    pub text: Slice<u8>,
    pub error: Interface,
    pub offset: usize,
    /// The struct and the field being decoded.
    pub context: [Str; 2],
}

gol_runtime::twins! {
    Step is "encoding/json.step" { action, is_zero, subject, text, error, offset, context }
}

impl Step {
    #[inline]
    pub fn new(action: Action) -> Step {
        Step {
            action,
            is_zero: false,
            padding: [0; 6],
            subject: Interface::NIL,
            text: Slice::NIL,
            error: Interface::NIL,
            offset: 0,
            context: [Str::EMPTY; 2],
        }
    }

    #[inline]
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
        // SAFETY: the value is never read: the gol side asks a fault's subject only for its type.
        Step { subject: unsafe { Interface::from_raw(Tab::of(ty), 0) }, ..self }
    }
}
