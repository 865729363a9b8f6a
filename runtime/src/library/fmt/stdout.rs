//! The natives of `fmt` that write to standard output.

use super::printer::{Printer, Printing};
use super::template::Template;
use crate::library::stdio;
use crate::library::support::job;
use crate::scheduler::Goroutine;
use crate::value::{Interface, Pointer};

crate::natives! {
    fn tryPrint(g: &Goroutine, operands: &mut [Interface]) -> (usize, Pointer) {
        written_or_job(g, Template::print(operands))
    }

    fn tryPrintln(g: &Goroutine, operands: &mut [Interface]) -> (usize, Pointer) {
        written_or_job(g, Template::println(operands))
    }

    fn tryPrintf(g: &Goroutine, format: &[u8], operands: &mut [Interface]) -> (usize, Pointer) {
        written_or_job(g, Template::printf(format, operands))
    }

    fn tryWrite(g: &Goroutine, text: &[u8]) -> bool {
        stdio::try_write(g, text)
    }
}

#[inline(always)]
fn written_or_job(g: &Goroutine, template: Template) -> (usize, Pointer) {
    let mut printing = Printing::new(template);
    let mut printer = Printer::new(g, &mut printing);
    let outcome = printer.run();
    if outcome.is_ok() && stdio::try_write(g, &printer.out) {
        (printer.out.len(), job::NONE)
    } else {
        (0, printer.suspend(outcome))
    }
}
