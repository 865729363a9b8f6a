//! The natives of `fmt` that write to standard output.

use super::printer::{Printer, Printing};
use super::template::Template;
use crate::internal::stdio;
use crate::support::job;
use gol_runtime::scheduler::Running;
use gol_runtime::value::{BorrowedSlice, Interface, Pointer};

gol_runtime::natives! {
    [resumable, step]
    fn tryPrint(g: &mut Running, operands: BorrowedSlice<Interface>) -> (usize, Pointer) {
        written_or_job(g, Template::print(operands.0))
    }

    [resumable, step]
    fn tryPrintln(g: &mut Running, operands: BorrowedSlice<Interface>) -> (usize, Pointer) {
        written_or_job(g, Template::println(operands.0))
    }

    [resumable, step]
    fn tryPrintf(
        g: &mut Running,
        format: &[u8],
        operands: BorrowedSlice<Interface>,
    ) -> (usize, Pointer) {
        written_or_job(g, Template::printf(format, operands.0))
    }

    [blocks, step]
    fn tryWrite(g: &mut Running, text: &[u8]) -> bool {
        stdio::try_write(g, text)
    }
}

#[inline(always)]
fn written_or_job(g: &mut Running, template: Template) -> (usize, Pointer) {
    let mut printing = Printing::new(template);
    let mut printer = Printer::new(g, &mut printing);
    let outcome = printer.run();
    if outcome.is_err() {
        return (0, printer.suspend(outcome));
    }

    let out = printer.into_output();
    if stdio::try_write(g, &out) {
        return (out.len(), job::NONE);
    }

    // The text goes to `os.Stdout` as a finished job. The write needed `g`, so this is another
    // printer.
    let mut printer = Printer::new(g, &mut printing);
    printer.out = out;
    (0, printer.suspend(outcome))
}
