//! A live program, and how it ends.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gol_runtime::host::{Outcome, Stopper};
use gol_runtime::{AbortReason, EntryPoint, Host};
use rustc_hash::FxHashMap;

use super::bridge::Exchange;
use super::value::sealed::List;
use super::{Arguments, Error, Program, Settings, Values};
use crate::jit::Callee;
use crate::with_large_stack;

/// A program's variables, heap and goroutines, on threads of their own.
///
/// Goroutines go on between calls. Dropping the instance ends them, and its threads then free it.
pub struct Instance {
    host: Host,
    program: Program,
    ending: Arc<Ending>,
    time_limit: Option<Duration>,
    has_run: bool,
    callees: FxHashMap<String, Callee>,
}

/// Ends an instance from any thread.
#[derive(Clone)]
pub struct Canceller(Arc<Ending>);

/// Ends an instance from any of the places that can, and keeps the first reason.
#[derive(Default)]
pub(super) struct Ending {
    reason: OnceLock<Error>,
    stopper: OnceLock<Stopper>,
}

impl Instance {
    pub(super) fn new(program: Program, settings: Settings) -> Instance {
        let ending = Arc::<Ending>::default();
        let time_limit = settings.time_limit;
        let options = settings.into_options(ending.clone());

        // A goroutine that is no call's can end the instance too.
        let observed = ending.clone();
        let host =
            Host::start(program.jit.clone(), options, move |outcome| match error_of(outcome) {
                // An exit may stand for the heap limit, which the next call finds out.
                None | Some(Error::Exit(_)) => {}
                Some(failure) => _ = observed.end(failure),
            });

        ending.stopper.get_or_init(|| host.stopper());
        host.state::<Exchange>().ending.get_or_init(|| ending.clone());
        Instance {
            host,
            program,
            ending,
            time_limit,
            has_run: false,
            callees: FxHashMap::default(),
        }
    }

    /// Initialises the package, then runs the script's statements and `main`, unless that has been done.
    pub fn run(&mut self) -> Result<(), Error> {
        if !std::mem::replace(&mut self.has_run, true) {
            // After a panic, some variables may never have been initialised.
            self.enter(self.program.main).map_err(|error| self.ending.end(error))?;
        }
        self.ending.reason.get().cloned().map_or(Ok(()), Err)
    }

    /// Calls a top-level function on a new goroutine, after [`run`](Instance::run) if that is still to do.
    ///
    /// `arguments` is a tuple. `R` is `()`, one [`Value`](super::Value) or a tuple of them, and leaves
    /// out a last result of type `error`: that becomes [`Error::Returned`].
    pub fn call<R: Values>(&mut self, name: &str, arguments: impl Arguments) -> Result<R, Error> {
        self.call_with(name, arguments.into_list())
    }

    /// A way to end this instance while a call has borrowed it.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.ending.clone())
    }

    fn call_with<A: List, R: List>(&mut self, name: &str, arguments: A) -> Result<R, Error> {
        let callee = self.callee(name)?;
        if !(A::fits(callee.parameters()) && R::fits(callee.values())) {
            let parameters = A::go_types().join(", ");
            let results = R::go_types().join(", ");
            return Err(Error::BadCall(format!(
                "{name} is a {}, but is called with ({parameters}) for ({results})",
                callee.ty.name
            )));
        }
        self.run()?;

        // SAFETY: `fits` has just compared both lists with the callee's types.
        unsafe { self.host.state::<Exchange>().post::<A, R>(callee, arguments) };
        self.enter(self.program.serve)?;
        let reply = self.host.state::<Exchange>().take_reply();
        reply.unwrap_or_else(|| Err(Error::Panic(format!("{name} called runtime.Goexit"))))
    }

    fn callee(&mut self, name: &str) -> Result<Callee, Error> {
        if let Some(&callee) = self.callees.get(name) {
            return Ok(callee);
        }
        let found = with_large_stack(|| self.program.jit.callee(self.program.root, name));
        let callee = found.flatten().map_err(Error::BadCall)?;
        self.callees.insert(name.to_owned(), callee);
        Ok(callee)
    }

    /// Runs a `func()` on a new goroutine, and waits for it.
    fn enter(&mut self, entry: EntryPoint) -> Result<(), Error> {
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let error = match (self.host.call_until(entry, deadline), self.host.abort_reason()) {
            // Its deferred calls have run, so the program is as sound as after a `recover`.
            (Some(Outcome::Panicked(report)), _) => return Err(Error::Panic(report)),
            (_, Some(AbortReason::HeapLimit)) => Some(Error::HeapLimit),
            (_, Some(AbortReason::Fatal(report))) => Some(Error::Fatal(report)),
            (Some(outcome), None) => error_of(outcome),
            (None, None) => Some(Error::TimeLimit),
        };
        error.map_or(Ok(()), |error| Err(self.ending.end(error)))
    }
}

fn error_of(outcome: Outcome) -> Option<Error> {
    Some(match outcome {
        Outcome::Returned => return None,
        Outcome::Panicked(report) => Error::Panic(report),
        Outcome::StackOverflow(report) => Error::StackOverflow(report),
        Outcome::Fatal(report) => Error::Fatal(report),
        Outcome::Deadlocked(traceback) => Error::Deadlock(traceback),
        Outcome::Interrupted(_) => Error::Cancelled,
        Outcome::Exited(status) => Error::Exit(status),
    })
}

impl Canceller {
    /// Has the call in progress, and every later one, return [`Error::Cancelled`] at once.
    ///
    /// Goroutines stop at their next loop or call, and run no deferred calls.
    pub fn cancel(&self) {
        self.0.end(Error::Cancelled);
    }
}

impl Ending {
    /// Ends the instance, and returns the reason that came first.
    pub(super) fn end(&self, reason: Error) -> Error {
        let first = self.reason.get_or_init(|| reason).clone();
        if let Some(stopper) = self.stopper.get() {
            stopper.stop();
        }
        first
    }
}
