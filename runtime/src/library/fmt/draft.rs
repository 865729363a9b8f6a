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
use crate::scheduler::Goroutine;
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
        let (text, holes) = (g.new_string(&printer.out), g.new_slice(&printer.holes));
        Pointer(g.new_slice(&[Draft { text, holes, filled: 0 }]).data.cast())
    }

    /// # Safety
    /// `pointer` came from [`Draft::of`].
    pub unsafe fn at(pointer: Lent) -> Draft {
        // SAFETY: the caller's promise.
        unsafe { pointer.0.cast::<Draft>().read() }
    }

    /// The text, with each method's result formatted into its hole.
    pub fn assemble(&self) -> Scratch {
        let (mut out, mut copied) = (Scratch::take(), 0);
        for hole in self.holes.iter() {
            out.extend_from_slice(&self.text[copied..hole.at]);
            let spec = if hole.verbatim { Spec::plain() } else { hole.spec };
            Spec { go_syntax: false, ..spec }.text(&mut out, &hole.result);
            copied = hole.at;
        }
        out.extend_from_slice(&self.text[copied..]);
        out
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
    /// The hole at `at`, if the value has a method that prints it for this verb.
    pub fn for_method(
        g: &Goroutine,
        view: View,
        spec: &Spec,
        at: usize,
        wraps: bool,
    ) -> Option<Hole> {
        let mut spec = *spec;
        if spec.verb == 'w' {
            Known::Error.tab(g, view.ty).filter(|_| wraps)?;
            spec.verb = 'v';
        }
        let candidates: &[Known] = match () {
            () if spec.go_syntax => &[Known::Formatter, Known::GoStringer],
            () if spec.suits_text() => &[Known::Formatter, Known::Error, Known::Stringer],
            () => &[Known::Formatter],
        };
        let (method, tab) = Known::first_of(candidates, g, view.ty)?;
        let nil_receiver = matches!(view.content(), Content::Pointer(None));
        let receiver = view.behind(tab);
        Some(Hole { at, receiver, result: Str::EMPTY, spec, method, nil_receiver, verbatim: false })
    }
}
