//! The natives of `fmt` that write to standard output.

use super::draft::Draft;
use super::printer::Printer;
use crate::library::stdio;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::value::{Interface, Lent, Pointer};

crate::natives! {
    fn tryPrint(g: &Goroutine, operands: &mut [Interface]) -> Result<(usize, Pointer), Panic> {
        let mut printer = Printer::new(g);
        printer.print(operands)?;
        Ok(written_or_draft(g, &printer))
    }

    fn tryPrintln(g: &Goroutine, operands: &mut [Interface]) -> Result<(usize, Pointer), Panic> {
        let mut printer = Printer::new(g);
        printer.println(operands)?;
        Ok(written_or_draft(g, &printer))
    }

    fn tryPrintf(g: &Goroutine, format: &[u8], operands: &mut [Interface]) -> Result<(usize, Pointer), Panic> {
        let mut printer = Printer::new(g);
        printer.printf(format, operands)?;
        Ok(written_or_draft(g, &printer))
    }

    fn tryPrintDraft(g: &Goroutine, draft: Lent) -> Result<i64, Panic> {
        // SAFETY: the argument is a `*draft` that a native made.
        let text = unsafe { Draft::at(draft) }.assemble()?;
        Ok(if stdio::try_write(g, &text) { text.len() as i64 } else { -1 })
    }
}

fn written_or_draft(g: &Goroutine, printer: &Printer) -> (usize, Pointer) {
    if printer.holes.is_empty() && stdio::try_write(g, &printer.out) {
        (printer.out.len(), Draft::NONE)
    } else {
        (0, Draft::of(g, printer))
    }
}
