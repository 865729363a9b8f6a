//! Places in printed text that a program's own method must fill.
//!
//! Rust cannot call the program. It formats everything else in one pass, and lists the holes; gol
//! calls each method, and Rust then splices in the results. No state is kept in between.

use super::spec::Spec;
use crate::heap::{Element, Layout};
use crate::library::support::interfaces::Known;
use crate::library::support::view::{Content, View};
use crate::scheduler::Goroutine;
use crate::value::{Interface, Str};

/// Laid out as `hole` in the gol source.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hole {
    at: usize,
    /// Behind the itab of the interface whose one method is to be called.
    receiver: Interface,
    result: Str,
    spec: Spec,
    /// The number of a [`Known`].
    method: u8,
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
        let (method, tab) =
            candidates.iter().find_map(|&known| Some((known, known.tab(g, view.ty)?)))?;
        let nil_receiver = matches!(view.content(), Content::Pointer(None));
        let receiver = view.behind(tab);
        Some(Hole {
            at,
            receiver,
            result: Str::EMPTY,
            spec,
            method: method as u8,
            nil_receiver,
            verbatim: false,
        })
    }
}

pub fn fill(out: &mut Vec<u8>, text: &[u8], holes: &[Hole]) {
    let mut copied = 0;
    for hole in holes {
        out.extend_from_slice(&text[copied..hole.at]);
        let spec = if hole.verbatim { Spec::plain() } else { hole.spec };
        Spec { go_syntax: false, ..spec }.text(out, &hole.result);
        copied = hole.at;
    }
    out.extend_from_slice(&text[copied..]);
}
