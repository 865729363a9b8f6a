//! The natives of `fmt` that make text. [`stdout`] has those that also write it.

mod draft;
mod familiar;
mod order;
mod printer;
pub mod scan;
mod spec;
pub mod stdout;
mod template;

use self::draft::Draft;
use self::printer::Printer;
use crate::library::support::interfaces::Known;
use crate::natives;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::value::{Interface, Lent, Pointer, Slice, Str};

/// A `string`, and a `*draft` that stands in its place unless it is nil.
type TextOrDraft = (Str, Pointer);

natives! {
    fn render(g: &Goroutine, operands: &mut [Interface]) -> Result<TextOrDraft, Panic> {
        let mut printer = Printer::new(g);
        printer.print(operands)?;
        Ok(text_or_draft(g, &printer))
    }

    fn renderln(g: &Goroutine, operands: &mut [Interface]) -> Result<TextOrDraft, Panic> {
        let mut printer = Printer::new(g);
        printer.println(operands)?;
        Ok(text_or_draft(g, &printer))
    }

    fn renderf(g: &Goroutine, format: &[u8], operands: &mut [Interface]) -> Result<TextOrDraft, Panic> {
        let mut printer = Printer::new(g);
        printer.printf(format, operands)?;
        Ok(text_or_draft(g, &printer))
    }

    fn renderError(
        g: &Goroutine, format: &[u8], operands: &mut [Interface],
    ) -> Result<(TextOrDraft, usize, Slice<Interface>), Panic> {
        let mut printer = Printer::new(g);
        printer.wrapped = Some(Default::default());
        printer.printf(format, operands)?;
        let mut wrapped = printer.wrapped.take().unwrap_or_default();
        let wraps = wrapped.len();
        wrapped.sort_unstable();
        wrapped.dedup();
        let errors = wrapped.iter().filter_map(|&index| {
            let tab = Known::Error.tab(g, operands[index].ty()?)?;
            Some(Interface { tab: Some(tab), ..operands[index] })
        });
        let causes = g.build_slice(wrapped.len(), errors);
        Ok((text_or_draft(g, &printer), wraps, if causes.is_empty() { Slice::NIL } else { causes }))
    }

    fn draft_assemble(g: &Goroutine, draft: Lent) -> Result<Str, Panic> {
        // SAFETY: the receiver is a `*draft` that a native made.
        Ok(unshared(g, &unsafe { Draft::at(draft) }.assemble()?))
    }
}

#[inline]
fn text_or_draft(g: &Goroutine, printer: &Printer) -> TextOrDraft {
    if printer.holes.is_empty() {
        (unshared(g, &printer.out), Draft::NONE)
    } else {
        (Str::EMPTY, Draft::of(g, printer))
    }
}

/// A string that `Fprint` can hand to a writer as bytes.
#[inline]
fn unshared(g: &Goroutine, text: &[u8]) -> Str {
    g.build_string(text.len(), |copy| copy.copy_from_slice(text))
}
