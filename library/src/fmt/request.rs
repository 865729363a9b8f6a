//! What a printing job asks of gol, and the answer.

use super::spec::Spec;
use crate::support::interfaces::Known;
use crate::support::view::{Content, View};
use gol_runtime::types::Tab;
use gol_runtime::value::{Interface, Slice, Str};

/// Numbered as `action` in the gol source.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Action {
    Error,
    String,
    GoString,
    Format,
    Pause,
    Finish,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Request {
    /// Behind the itab of the interface whose one method is to be called.
    receiver: Interface,
    /// The answer; or once the job has finished, the whole text.
    pub text: Str,
    spec: Spec,
    pub action: Action,
    nil_receiver: bool,
    // The rest is gol's own, and starts as zero.
    describes_panic: [u8; 6],
    written: Slice<u8>,
}

gol_runtime::twins! {
    Request is "fmt.job" { receiver, text, spec, action, nil_receiver, describes_panic, written }
}

impl Request {
    #[inline]
    pub fn new() -> Request {
        Request {
            receiver: Interface::NIL,
            text: Str::EMPTY,
            spec: Spec::default(),
            action: Action::Error,
            nil_receiver: false,
            describes_panic: [0; 6],
            written: Slice::NIL,
        }
    }

    /// Asks for a call of the one method of an interface, which `receiver` implements through `tab`.
    #[inline]
    pub fn call(&mut self, interface: Known, tab: Tab, receiver: View, spec: Spec) {
        self.action = match interface {
            Known::Error => Action::Error,
            Known::Stringer => Action::String,
            Known::GoStringer => Action::GoString,
            _ => Action::Format,
        };
        self.receiver = receiver.behind(tab);
        self.nil_receiver = matches!(receiver.content(), Content::Pointer(None));
        self.spec = spec;
    }

    /// A string that a method returned is padded and quoted as the verb says. Other answers are not.
    #[inline]
    pub fn print_answer(&mut self, out: &mut Vec<u8>) {
        let answer = std::mem::replace(&mut self.text, Str::EMPTY);
        match self.action {
            Action::Error | Action::String | Action::GoString => {
                Spec { go_syntax: false, ..self.spec }.text(out, &answer);
            }
            _ => out.extend_from_slice(&answer),
        }
    }
}
