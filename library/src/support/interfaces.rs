//! Finds whether a program's type implements an interface that the library declares.

use std::sync::OnceLock;

use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Shape, Tab, Type};

/// The interfaces that natives ask about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Error,
    Stringer,
    GoStringer,
    Formatter,
    Scanner,
    Marshaler,
    TextMarshaler,
    Zeroer,
    Unmarshaler,
    TextUnmarshaler,
}

/// Each is looked up once, since that takes the compiler's lock.
#[derive(Default)]
struct Found([OnceLock<&'static Type>; Known::TextUnmarshaler as usize + 1]);

impl Known {
    /// The first word of a value of this interface that holds a `ty`.
    #[inline]
    pub fn tab(self, g: &Goroutine, ty: &'static Type) -> Option<Tab> {
        Known::first_of(&[self], g, ty).map(|(_, tab)| tab)
    }

    /// The first of `candidates` that `ty` implements, and its [`Known::tab`].
    #[inline]
    pub fn first_of(
        candidates: &[Known],
        g: &Goroutine,
        ty: &'static Type,
    ) -> Option<(Known, Tab)> {
        if !ty.has_methods {
            return None;
        }
        let found = g.state::<Found>();
        let program = g.program();
        candidates
            .iter()
            .find_map(|&known| Some((known, ty.itab(known.among(found, g), program).ok()?)))
    }

    /// Whether an interface type lists this interface's one method.
    #[inline]
    pub fn is_part_of(self, g: &Goroutine, interface: &Type) -> bool {
        match (interface.shape(), self.descriptor(g).shape()) {
            (Shape::Interface(all), Shape::Interface(own)) => all.contains(&own[0]),
            _ => false,
        }
    }

    fn descriptor(self, g: &Goroutine) -> &'static Type {
        self.among(g.state(), g)
    }

    #[inline]
    fn among(self, found: &Found, g: &Goroutine) -> &'static Type {
        found.0[self as usize].get_or_init(|| {
            let (package, name) = self.declaration();
            g.program().library_type(package, name)
        })
    }

    fn declaration(self) -> (&'static str, &'static str) {
        match self {
            Known::Error => ("", "error"),
            Known::Stringer => ("fmt", "Stringer"),
            Known::GoStringer => ("fmt", "GoStringer"),
            Known::Formatter => ("fmt", "Formatter"),
            Known::Scanner => ("fmt", "Scanner"),
            Known::Marshaler => ("encoding/json", "Marshaler"),
            Known::TextMarshaler => ("encoding", "TextMarshaler"),
            Known::Zeroer => ("encoding/json", "zeroer"),
            Known::Unmarshaler => ("encoding/json", "Unmarshaler"),
            Known::TextUnmarshaler => ("encoding", "TextUnmarshaler"),
        }
    }
}
