//! The natives of `fmt` that write to standard output.

use super::printer::{Printer, Printing};
use super::template::Template;
use crate::internal::stdio;
use crate::support::job;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{Interface, Pointer};

gol_runtime::natives! {
    [step]
    fn tryPrint(g: &Goroutine, operands: &mut [Interface]) -> (usize, Pointer) {
        written_or_job(g, Template::print(operands))
    }

    [step]
    fn tryPrintln(g: &Goroutine, operands: &mut [Interface]) -> (usize, Pointer) {
        written_or_job(g, Template::println(operands))
    }

    [step]
    fn tryPrintf(g: &Goroutine, format: &[u8], operands: &mut [Interface]) -> (usize, Pointer) {
        written_or_job(g, Template::printf(format, operands))
    }

    [step]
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
