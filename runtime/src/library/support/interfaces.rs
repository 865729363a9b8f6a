//! Finds whether a program's type implements an interface that the library declares.

use std::sync::OnceLock;

use crate::scheduler::Goroutine;
use crate::types::{Tab, Type};

/// The interfaces that natives ask about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Error,
    Stringer,
    GoStringer,
    Formatter,
    Marshaler,
    TextMarshaler,
    Zeroer,
    Unmarshaler,
    TextUnmarshaler,
    Scanner,
}

const DECLARATIONS: [(&str, &str); 10] = [
    ("", "error"),
    ("fmt", "Stringer"),
    ("fmt", "GoStringer"),
    ("fmt", "Formatter"),
    ("encoding/json", "Marshaler"),
    ("encoding", "TextMarshaler"),
    ("encoding/json", "zeroer"),
    ("encoding/json", "Unmarshaler"),
    ("encoding", "TextUnmarshaler"),
    ("fmt", "Scanner"),
];

/// Each is looked up once, since that takes the compiler's lock.
#[derive(Default)]
struct Found([OnceLock<&'static Type>; DECLARATIONS.len()]);

impl Known {
    /// The first word of a value of this interface that holds a `ty`.
    pub fn tab(self, g: &Goroutine, ty: &'static Type) -> Option<Tab> {
        if !ty.has_methods {
            return None;
        }
        let found = &g.state::<Found>().0[self as usize];
        // Not `get_or_init`: an M must not wait for another that waits for the collector.
        let interface = found.get().copied().unwrap_or_else(|| {
            let (package, name) = DECLARATIONS[self as usize];
            let interface = g.program().library_type(package, name);
            _ = found.set(interface);
            interface
        });
        ty.itab(interface, g.program()).ok()
    }
}
