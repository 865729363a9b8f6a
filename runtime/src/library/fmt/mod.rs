//! The natives of `fmt`.

mod holes;
mod order;
mod printer;
pub mod scan;
mod spec;
mod template;

use self::holes::Hole;
use self::printer::Printer;
use self::spec::Spec;
use crate::library::support::scratch::Scratch;
use crate::natives;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::Kind;
use crate::value::{Interface, Slice, Str};

/// How operands become text. Numbered as in the gol source.
const JOINED: u8 = 0;
const LINE: u8 = 1;
const FORMATTED: u8 = 2;

natives! {
    fn render(
        g: &Goroutine, style: u8, format: &[u8], operands: &mut [Interface],
    ) -> Result<(Str, Slice<Hole>), Panic> {
        let mut printer = Printer::new(g);
        print(&mut printer, style, format, operands)?;
        Ok(finish(g, &printer))
    }

    fn renderError(
        g: &Goroutine, format: &[u8], operands: &mut [Interface],
    ) -> Result<(Str, Slice<Hole>, Slice<usize>), Panic> {
        let mut printer = Printer::new(g);
        printer.wrapped = Some(Vec::new());
        template::print(&mut printer, format, operands)?;
        let mut wrapped = printer.wrapped.take().unwrap_or_default();
        wrapped.sort_unstable();

        let (text, holes) = finish(g, &printer);
        Ok((text, holes, g.new_slice(&wrapped)))
    }

    fn printDirectly(
        g: &Goroutine, style: u8, format: &[u8], operands: &mut [Interface],
    ) -> Result<i64, Panic> {
        let mut printer = Printer::new(g);
        print(&mut printer, style, format, operands)?;
        Ok(if printer.holes.is_empty() { write_stdout(g, &printer.out) } else { -1 })
    }

    fn writeDirectly(g: &Goroutine, text: &[u8]) -> i64 {
        write_stdout(g, text)
    }

    fn fill(g: &Goroutine, text: &[u8], holes: &mut [Hole]) -> Str {
        unshared(g, &Scratch::with(|out| holes::fill(out, text, holes)))
    }
}

#[inline]
fn print(
    printer: &mut Printer,
    style: u8,
    format: &[u8],
    operands: &[Interface],
) -> Result<(), Panic> {
    if style == FORMATTED {
        return template::print(printer, format, operands);
    }
    let is_string = |operand: &Interface| operand.ty().is_some_and(|ty| ty.kind == Kind::String);
    for (index, operand) in operands.iter().enumerate() {
        if index > 0 && !(style == JOINED && operands[index - 1..=index].iter().any(is_string)) {
            printer.write(b" ");
        }
        printer.operand(operand, &Spec::plain())?;
    }
    if style == LINE {
        printer.write(b"\n");
    }
    Ok(())
}

#[inline]
fn finish(g: &Goroutine, printer: &Printer) -> (Str, Slice<Hole>) {
    let holes = if printer.holes.is_empty() { Slice::NIL } else { g.new_slice(&printer.holes) };
    (unshared(g, &printer.out), holes)
}

/// A string that `Fprint` can hand to a writer as bytes.
#[inline]
fn unshared(g: &Goroutine, text: &[u8]) -> Str {
    g.build_string(text.len(), |copy| copy.copy_from_slice(text))
}

/// The number of bytes written, or -1 to leave the failure for `os.Stdout` to describe.
fn write_stdout(g: &Goroutine, text: &[u8]) -> i64 {
    g.write(1, text).map_or(-1, |_| text.len() as i64)
}
