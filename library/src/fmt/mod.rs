//! The natives of `fmt` that make text. [`stdout`] has those that also write it.

mod known_text;
mod order;
mod printer;
pub mod request;
pub mod scan;
pub mod spec;
pub mod stdout;
mod template;

use self::printer::{Printer, Printing};
use self::template::Template;
use crate::support::interfaces::Known;
use crate::support::job::{self, Job, Stopped};
use gol_runtime::natives;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{BorrowedSlice, Interface, Pointer, Slice, Str};

/// A `string`, and a `*job` that stands in its place unless it is nil.
type TextOrJob = (Str, Pointer);

natives! {
    [resumable]
    fn render(g: &Goroutine, operands: BorrowedSlice<Interface>) -> TextOrJob {
        begin(g, Template::print(operands.0))
    }

    [resumable]
    fn renderln(g: &Goroutine, operands: BorrowedSlice<Interface>) -> TextOrJob {
        begin(g, Template::println(operands.0))
    }

    [resumable]
    fn renderf(g: &Goroutine, format: &[u8], operands: BorrowedSlice<Interface>) -> TextOrJob {
        begin(g, Template::printf(format, operands.0))
    }

    [resumable]
    fn renderError(
        g: &Goroutine, format: &[u8], operands: BorrowedSlice<Interface>,
    ) -> (TextOrJob, usize, Slice<Interface>) {
        let mut printing = Printing::new(Template::printf(format, operands.0));
        printing.wraps = true;
        let mut printer = Printer::new(g, &mut printing);
        let outcome = printer.run();

        let mut wrapped = printer.wrapped(&outcome);
        let wraps = wrapped.len();
        wrapped.sort_unstable();
        wrapped.dedup();
        let errors = wrapped.iter().filter_map(|&index| {
            let tab = Known::Error.tab(g, operands[index].ty()?)?;
            Some(operands[index].with_tab(tab))
        });

        let causes = g.build_slice(wrapped.len(), errors);
        let causes = if causes.is_empty() { Slice::NIL } else { causes };
        (text_or_job(&mut printer, outcome), wraps, causes)
    }

    [resumable]
    fn job_resume(g: &Goroutine, job: Job<Printing<'static>>) {
        Printer::new(g, job.state()).resume();
    }

    [bounded]
    fn job_release(job: Job<Printing<'static>>) {
        printer::release(job);
    }
}

#[inline(always)]
fn begin(g: &Goroutine, template: Template) -> TextOrJob {
    let mut printing = Printing::new(template);
    let mut printer = Printer::new(g, &mut printing);
    let outcome = printer.run();
    text_or_job(&mut printer, outcome)
}

#[inline(always)]
fn text_or_job(printer: &mut Printer, outcome: Result<(), Stopped>) -> TextOrJob {
    match outcome {
        Ok(()) => (printer.finish(), job::NONE),
        Err(Stopped) => (Str::EMPTY, printer.suspend(outcome)),
    }
}
