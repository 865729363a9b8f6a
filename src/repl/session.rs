//! One growing program, and the instance that runs its entries.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use gol_runtime::Host;
use gol_runtime::host::Outcome;

use super::console::{Console, STDERR};
use crate::check::{Checker, Entry, Showing};
use crate::diagnostics::{self, Diagnostic};
use crate::driver::Options;
use crate::jit::Jit;
use crate::load::{Context, Input};
use crate::source::Span;
use crate::syntax;
use crate::syntax::ast::{Expr, Item, Stmt, StmtKind};

/// What errors call text that is no entry.
const COMMAND_FILE: &str = "<command>";

pub struct Session {
    pub jit: Arc<Jit>,
    pub host: Host,
    pub context: Context,
    console: Arc<Console>,
    entries: usize,
}

impl Session {
    pub fn new(console: &Arc<Console>, context: Context) -> Result<Session, String> {
        let jit = Arc::new(Jit::for_session(Options::from_environment())?);

        let output = console.clone();
        let options = gol_runtime::Options {
            args: Vec::from_iter(env::args_os().next().map(|name| name.into_encoded_bytes())),
            output: Some(Box::new(move |descriptor, bytes| output.write(descriptor, bytes))),
            ..Default::default()
        };
        // Any goroutine can panic or exit, at any time.
        let observer = console.clone();
        let host = Host::start(jit.clone(), options, move |outcome| report(&observer, outcome));
        host.interrupter().take_over_ctrl_c();

        // Without the thread, the first entry does the same work.
        let shared = jit.clone();
        _ = thread::Builder::new().spawn(move || shared.warm_up());
        Ok(Session { jit, host, context, console: console.clone(), entries: 0 })
    }

    /// Compiles and runs an entry. Says how long it ran, unless it has an error.
    pub fn evaluate(&mut self, entry: &[u8]) -> Option<Duration> {
        self.entries += 1;
        let name = format!("<entry {}>", self.entries);
        self.run(&Input::Text { name, text: entry.to_vec() }, Showing::All)
    }

    /// Prints the start of a variable's value, and a line break.
    pub fn show_briefly(&mut self, name: &str) {
        self.run(&Input::Text { name: COMMAND_FILE.into(), text: name.into() }, Showing::Briefly);
    }

    pub fn run(&mut self, input: &Input, showing: Showing) -> Option<Duration> {
        self.host.interrupter().reset();
        let mut context = self.context.clone();
        let (entry, code) = match self.jit.add_entry(input, &mut context, showing) {
            Ok(added) => added,
            Err(errors) => {
                self.report_errors(&errors);
                return None;
            }
        };
        self.context = context;
        for note in &entry.notes {
            self.console.warn(&format!("note: {note}\n"));
        }

        let started = Instant::now();
        let outcome = self.host.call(code);
        let elapsed = started.elapsed();

        match outcome {
            Outcome::Returned => self.jit.complete_entry(),
            _ => self.jit.abandon_entry(&entry),
        }
        report(&self.console, outcome);
        Some(elapsed)
    }

    /// Whether a program is unfinished: it has no `main`, or uses what it may go on to declare.
    pub fn lacks_declarations(&self, program: &[u8]) -> bool {
        self.jit.with_checker(|checker| match try_entry(checker, &self.context, program) {
            Ok(entry) => {
                checker.discard_entry(&entry);
                entry.program.main.is_none()
            }
            Err(errors) => errors.iter().any(|error| error.lacks_declaration),
        })
    }

    pub fn report_errors(&self, errors: &[Diagnostic]) {
        let colour = self.console.has_colour(STDERR);
        let text =
            self.jit.with_checker(|checker| diagnostics::render(errors, &checker.sources, colour));
        self.console.warn(&text);
    }
}

/// Checks an entry that the caller will discard.
pub fn try_entry(
    checker: &mut Checker,
    context: &Context,
    text: &[u8],
) -> Result<Entry, Vec<Diagnostic>> {
    let input = Input::Text { name: COMMAND_FILE.into(), text: text.to_vec() };
    let packages = context.clone().load(&input, &mut checker.sources, &mut checker.node_ids)?;
    checker.check_entry(packages, Showing::All)
}

/// Parses an expression or a type.
pub fn parse_expression(checker: &mut Checker, text: &str) -> Result<Expr, Vec<Diagnostic>> {
    let span = checker.sources.add(COMMAND_FILE, text.to_owned());
    let file = syntax::parse_file(&checker.sources, span, &mut checker.node_ids)?;
    match <[Item; 1]>::try_from(file.items) {
        Ok([Item::Stmt(Stmt { kind: StmtKind::Expr(expr), .. })]) => Ok(expr),
        _ => Err(failure("expected one expression")),
    }
}

/// An error that has no place.
pub fn failure(title: impl Into<String>) -> Vec<Diagnostic> {
    vec![Diagnostic::new(Span::default(), title)]
}

fn report(console: &Console, outcome: Outcome) {
    let text = match outcome {
        Outcome::Returned => return,
        Outcome::Exited(status) => console.exit(status),
        Outcome::Panicked(report) | Outcome::StackOverflow(report) | Outcome::Fatal(report) => {
            report
        }
        Outcome::Deadlocked(stack) => format!("deadlock: nothing can wake this entry\n\n{stack}"),
        Outcome::Interrupted(stack) => {
            console.note_echo();
            format!("interrupted\n\n{stack}")
        }
    };
    console.warn(&text);
}
