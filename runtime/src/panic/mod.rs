//! Panics and fatal errors: how the runtime raises them. [`unwind`] runs the deferred calls.

mod report;
pub(crate) mod unwind;

pub(crate) use unwind::Panics;
pub use unwind::gorecover;

use crate::abi::{Bounds, Fault, NIL_PAGE};
use crate::host::Outcome;
use crate::scheduler::simulation::Ending;
use crate::scheduler::{Goroutine, Switch};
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

/// The type of the value that `runtime.sigpanic` makes, by the numbers in `panic.gol`.
#[derive(Clone, Copy)]
enum ErrorType {
    Runtime,
    Bounds,
    Plain,
    Assertion,
    Text,
}

/// `si_code` for an address that nothing maps, and for one that may not be accessed.
const SEGV_MAPERR: usize = 1;
const SEGV_ACCERR: usize = 2;

natives! {
    /// What the signal handler has a trapping instruction call.
    fn trapped(g: &Goroutine, signal: i32, code: usize, address: usize) -> Switch {
        let pc = g.context().frame.return_address - 1;
        let segv = |code: usize, address: usize| {
            // A seeded run prints the same every time.
            let pc = if g.instance().simulation().is_some() { 0 } else { pc };
            format!("[signal SIGSEGV: segmentation violation code={code:#x} addr={address:#x} pc={pc:#x}]\n")
        };
        let (fault, code, address) = match signal {
            libc::SIGILL => (g.program().fault(pc), SEGV_MAPERR, 0),
            libc::SIGFPE => (Fault::Divide, code, address),
            _ if address < NIL_PAGE && code <= SEGV_ACCERR => (Fault::Nil, code, address),
            _ => g.die(Outcome::Fatal, format!(
                "unexpected fault address {address:#x}\nfatal error: fault\n{}",
                segv(code, address)
            )),
        };
        let (ty, text) = describe(fault, g.result.get());
        g.call_sigpanic(ty, text, (fault == Fault::Nil).then(|| segv(code, address)));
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

    /// Ends the program with "fatal error: " and this. The native's frames are abandoned, so hold no lock.
    #[cold]
    pub fn fatal(&self, message: &str) -> ! {
        self.die(Outcome::Fatal, format!("fatal error: {message}\n"))
    }

    /// Ends the program with these lines and the goroutine's traceback. Under a host it ends only the
    /// goroutine, with that `outcome`.
    pub(crate) fn die(&self, outcome: fn(String) -> Outcome, lines: impl Into<Vec<u8>>) -> ! {
        self.machine().conclude_if_lingering(Some(self));
        let ending = Ending::Panic { goroutine: self.id.get() };
        self.instance().simulation().inspect(|simulation| simulation.ending.set(ending));
        let mut report = lines.into();
        report.push(b'\n');
        report.extend(traceback::goroutine(self).into_bytes());
        if let Some(hosting) = self.instance().hosting.get() {
            hosting.settle(self, outcome(String::from_utf8_lossy(&report).into_owned()));
            drop(report);
            // SAFETY: this is g0, and the caller holds no lock.
            unsafe { arch::abandon_native(self) }
        }
        self.instance().finish(2, &report);
        drop(report);
        self.machine().leave()
    }

    fn call_sigpanic(&self, ty: ErrorType, text: String, signal: Option<String>) {
        self.rare().panics.set_pending(ty, text, signal);
        self.divert.set(self.program().library_function("runtime", "sigpanic"));
    }
}

fn describe(fault: Fault, operands: [usize; 2]) -> (ErrorType, String) {
    let text = match fault {
        Fault::Nil => "invalid memory address or nil pointer dereference",
        Fault::Divide => "integer divide by zero",
        Fault::NegativeShift => "negative shift amount",
        Fault::Bounds { kind, signed } => {
            return (ErrorType::Bounds, describe_bounds(kind, signed, operands));
        }
    };
    (ErrorType::Runtime, text.into())
}

fn describe_bounds(kind: Bounds, signed: bool, [x, y]: [usize; 2]) -> String {
    let x = if signed { i128::from(x as i64) } else { x as i128 };
    // A negative number is wrong whatever the limit, so Go leaves that out.
    let (limit, length, capacity) = match x {
        ..0 => Default::default(),
        _ => (y.to_string(), format!(" with length {y}"), format!(" with capacity {y}")),
    };
    let bounds = match kind {
        Bounds::Index => return format!("index out of range [{x}]{length}"),
        Bounds::Convert => {
            return format!(
                "cannot convert slice with length {y} to array or pointer to array with length {x}"
            );
        }
        Bounds::HighLength => format!("[:{x}]{length}"),
        Bounds::HighCapacity => format!("[:{x}]{capacity}"),
        Bounds::Low => format!("[{x}:{limit}]"),
        Bounds::MaxLength => format!("[::{x}]{length}"),
        Bounds::MaxCapacity => format!("[::{x}]{capacity}"),
        Bounds::HighOfThree => format!("[:{x}:{limit}]"),
        Bounds::LowOfThree => format!("[{x}:{limit}:]"),
    };
    format!("slice bounds out of range {bounds}")
}
