//! Printed text with holes, which the program's own methods must fill.
//!
//! Rust cannot call the program. It formats everything else in one pass, and lists the holes; gol
//! calls each method, and Rust then splices in the results. No state is kept in between.

use super::printer::Printer;
use super::spec::Spec;
use crate::heap::{Element, Layout};
use crate::library::support::interfaces::Known;
use crate::library::support::scratch::Scratch;
use crate::library::support::view::{Content, View};
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::Tab;
use crate::value::{Interface, Lent, Pointer, Slice, Str};

/// Laid out as `draft` in the gol source.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Draft {
    text: Str,
    holes: Slice<Hole>,
    filled: usize,
}

// SAFETY: the layout has the type's size, and takes any word for a pointer.
unsafe impl Element for Draft {
    const LAYOUT: Layout = Layout::conservative(size_of::<Draft>());
}

impl Draft {
    pub const NONE: Pointer = Pointer(std::ptr::null_mut());

    /// A `*draft` of what has been printed.
    pub fn of(g: &Goroutine, printer: &Printer) -> Pointer {
        let (text, holes) = (
            g.new_string(&printer.out),
            g.build_slice(printer.holes.len(), printer.holes.iter().copied()),
        );
        Pointer(g.build_slice(1, [Draft { text, holes, filled: 0 }].into_iter()).data.cast())
    }

    /// # Safety
    /// `pointer` came from [`Draft::of`].
    pub unsafe fn at(pointer: Lent) -> Draft {
        // SAFETY: the caller's promise.
        unsafe { pointer.0.cast::<Draft>().read() }
    }

    /// The text, with each method's result formatted into its hole.
    pub fn assemble(&self) -> Result<Scratch, Panic> {
        let (mut out, mut copied) = (Scratch::take(), 0);
        for hole in self.holes.iter() {
            out.keep_ahead()?;
            out.extend_from_slice(&self.text[copied..hole.at]);
            let spec = if hole.verbatim { Spec::plain() } else { hole.spec };
            Spec { go_syntax: false, ..spec }.text(&mut out, &hole.result);
            copied = hole.at;
        }
        out.extend_from_slice(&self.text[copied..]);
        Ok(out)
    }
}

/// Laid out as `hole` in the gol source.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hole {
    at: usize,
    /// Behind the itab of the interface whose one method is to be called.
    receiver: Interface,
    result: Str,
    spec: Spec,
    method: Known,
    nil_receiver: bool,
    verbatim: bool,
}

// SAFETY: the layout has the type's size, and takes any word for a pointer.
unsafe impl Element for Hole {
    const LAYOUT: Layout = Layout::conservative(size_of::<Hole>());
}

impl Hole {
    /// A hole at `at`, for the method of this interface.
    #[inline]
    pub fn new(at: usize, view: View, spec: Spec, (method, tab): (Known, Tab)) -> Hole {
        let (receiver, nil_receiver) =
            (view.behind(tab), matches!(view.content(), Content::Pointer(None)));
        Hole { at, receiver, result: Str::EMPTY, spec, method, nil_receiver, verbatim: false }
    }
}
