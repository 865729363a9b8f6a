//! Panics and fatal errors: how the runtime raises them. `unwind` runs the deferred calls.
//!
//! Rust never calls the program, and never unwinds through it. So a native that fails only notes why,
//! and has its goroutine *diverted*: on its way back from g0 that jumps to `runtime.sigpanic`, as if
//! the program had called that instead. A failed check joins the same path:
//!
//! ```text
//!     a check traps --signal--> `trapped` --+
//!                                           +--> set `g.divert` --> sigpanic --> panic(error)
//!     a native returns `Err` --> `raise` ---+        on g0          on the goroutine, in gol
//! ```

mod report;
mod sites;
pub(crate) mod unwind;

use std::fmt;

pub(crate) use sites::{DRIVER, Sites};
pub(crate) use unwind::Panics;
pub use unwind::gorecover;

use crate::abi::{Bounds, Fault, Made, NIL_PAGE};
use crate::host::Outcome;
use crate::scheduler::simulation;
use crate::scheduler::{Goroutine, Switch, leaks};
use crate::{arch, natives, traceback};

/// Why a native failed. The goroutine panics with it as soon as it resumes.
#[derive(Debug)]
pub enum Panic {
    /// A `runtime.Error` whose text is "runtime error: " and this.
    Runtime(String),
    /// A `runtime.Error` with exactly this text, such as "assignment to entry in nil map".
    Plain(String),
    /// A `*runtime.TypeAssertionError` with this text.
    Assertion(String),
    /// `panic` with this string.
    Text(String),
    /// "fatal error: " and this. Nothing recovers it.
    Fatal(String),
}

impl Panic {
    /// What following a nil pointer gives.
    #[cold]
    pub fn nil() -> Panic {
        Panic::Runtime(describe(Fault::Nil, [0; 2]).1)
    }
}

/// The type of the value that `runtime.sigpanic` makes, by the numbers in `panic.gol`.
#[derive(Clone, Copy)]
enum ErrorType {
    Runtime,
    Bounds,
    Plain,
    Assertion,
    /// A fault at the address that `faultAddress` gives.
    Address,
    Text,
}

/// `si_code` for an address that nothing maps, and for one that may not be accessed.
pub(crate) const SEGV_MAPERR: usize = 1;
const SEGV_ACCERR: usize = 2;

/// A memory fault, as its signal describes it.
#[derive(Clone, Copy)]
struct Segv {
    signal: i32,
    code: usize,
    address: usize,
    pc: usize,
}

impl Segv {
    fn line(self) -> String {
        let Segv { signal, code, address, pc } = self;
        let name = match signal {
            libc::SIGBUS => "SIGBUS: bus error",
            _ => "SIGSEGV: segmentation violation",
        };
        format!("[signal {name} code={code:#x} addr={address:#x} pc={pc:#x}]\n")
    }
}

natives! {
    /// What the signal handler has a trapping instruction call.
    [bounded]
    fn trapped(g: &Goroutine, signal: i32, code: usize, address: usize) -> Switch {
        let pc = g.context().frame.return_address - 1;
        // A seeded run prints the same every time.
        let shown_pc = if g.instance().simulation().is_some() { 0 } else { pc };
        let segv = Segv { signal, code, address, pc: shown_pc };
        let (fault, segv) = match signal {
            // An explicit check. If it is for nil, it is reported as the fault that it stands for.
            libc::SIGILL => (sites::fault_at(g, pc), Segv { code: SEGV_MAPERR, address: 0, ..segv }),
            libc::SIGFPE => (Fault::Divide, segv),
            _ if address < NIL_PAGE && code <= SEGV_ACCERR => (Fault::Nil, segv),
            _ if g.rare().panics_on_fault => {
                g.call_sigpanic(ErrorType::Address, String::new(), Some(segv));
                return g.resume();
            }
            _ => g.die(
                Outcome::Fatal,
                format!("unexpected fault address {address:#x}\nfatal error: fault\n{}", segv.line()),
            ),
        };

        let (ty, text) = describe(fault, g.result.get());
        g.call_sigpanic(ty, text, (fault == Fault::Nil).then_some(segv));
        g.resume()
    }
}

impl Goroutine {
    /// Makes the goroutine panic when it leaves the native that it is in. A fatal error does not return.
    #[cold]
    pub fn raise(&self, panic: Panic) {
        let (ty, text) = match panic {
            Panic::Runtime(text) => (ErrorType::Runtime, text),
            Panic::Plain(text) => (ErrorType::Plain, text),
            Panic::Assertion(text) => (ErrorType::Assertion, text),
            Panic::Text(text) => (ErrorType::Text, text),
            Panic::Fatal(text) => self.fatal(&text),
        };
        self.call_sigpanic(ty, text, None);
    }

    /// Raises [`Panic::nil`].
    #[cold]
    pub fn raise_nil(&self) {
        self.raise(Panic::nil());
    }

    /// Ends the program with "fatal error: " and this. The native's frames are abandoned, so hold no lock.
    #[cold]
    pub fn fatal(&self, message: &str) -> ! {
        self.die(Outcome::Fatal, format!("fatal error: {message}\n"))
    }

    /// Ends the program with these lines and the goroutine's traceback. Under a host it ends only the
    /// goroutine, with that `outcome`.
    pub(crate) fn die(&self, outcome: fn(String) -> Outcome, lines: impl Into<Vec<u8>>) -> ! {
        self.die_with_others(outcome, lines.into(), String::new())
    }

    /// The same, with other goroutines' tracebacks after its own.
    fn die_with_others(
        &self,
        outcome: fn(String) -> Outcome,
        mut report: Vec<u8>,
        others: String,
    ) -> ! {
        leaks::conclude_if_lingering(self.machine(), Some(self));
        self.instance().note_fault(simulation::Fault::Panic, &[self]);

        report.push(b'\n');
        report.extend(traceback::goroutine(self).into_bytes());
        report.extend(others.into_bytes());

        // Both ways out forget this frame, so the report is dropped by hand.
        if let Some(hosting) = self.instance().hosting.get() {
            hosting.settle(self, outcome(String::from_utf8_lossy(&report).into_owned()));
            drop(report);
            // SAFETY: Rust runs only on g0, and a native holds no lock where it dies.
            unsafe { arch::abandon_native(self) }
        }
        self.machine().trace_place(self);
        self.instance().finish(2, &report);
        drop(report);
        self.machine().leave()
    }

    /// Diverts the goroutine to `runtime.sigpanic`, which asks for the text by `takePending`.
    fn call_sigpanic(&self, ty: ErrorType, text: String, signal: Option<Segv>) {
        self.rare().panics.set_pending(ty, text, signal);
        let look_up = || self.program().library_function("runtime", "sigpanic");
        self.divert.set(*self.instance().sigpanic.get_or_init(look_up));
    }
}

fn describe(fault: Fault, operands: [usize; 2]) -> (ErrorType, String) {
    let text = match fault {
        Fault::Nil => "invalid memory address or nil pointer dereference",
        Fault::Divide => "integer divide by zero",
        Fault::NegativeShift => "negative shift amount",
        Fault::Length(Made::Slice) => "unsafe.Slice: len out of range",
        Fault::Length(Made::String) => "unsafe.String: len out of range",
        Fault::NilData(Made::Slice) => "unsafe.Slice: ptr is nil and len is not zero",
        Fault::NilData(Made::String) => "unsafe.String: ptr is nil and len is not zero",
        Fault::Bounds { kind, signed } => {
            return (ErrorType::Bounds, describe_bounds(kind, signed, operands));
        }
    };
    (ErrorType::Runtime, text.into())
}

fn describe_bounds(kind: Bounds, signed: bool, [x, y]: [usize; 2]) -> String {
    use Bounds::*;
    let x = if signed { i128::from(x as i64) } else { x as i128 };
    // A negative number is wrong whatever the limit, so Go leaves that out.
    let limit = |words| fmt::from_fn(move |f| if x < 0 { Ok(()) } else { write!(f, "{words}{y}") });
    let bare = limit("");
    let length = limit(" with length ");
    let capacity = limit(" with capacity ");

    let slice = "slice bounds out of range";
    match kind {
        Index => format!("index out of range [{x}]{length}"),
        HighLength => format!("{slice} [:{x}]{length}"),
        HighCapacity => format!("{slice} [:{x}]{capacity}"),
        Low => format!("{slice} [{x}:{bare}]"),
        MaxLength => format!("{slice} [::{x}]{length}"),
        MaxCapacity => format!("{slice} [::{x}]{capacity}"),
        HighOfThree => format!("{slice} [:{x}:{bare}]"),
        LowOfThree => format!("{slice} [{x}:{bare}:]"),
        Convert => format!(
            "cannot convert slice with length {y} to array or pointer to array with length {x}"
        ),
    }
}
