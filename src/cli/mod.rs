//! The commands of `gol`.

mod allocator;
mod arguments;
mod schedules;
mod test;
mod trace;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;
use std::sync::Arc;

use arguments::{Arguments, Command, Dump, Run};
use clap::{CommandFactory, Parser};
use gol::check::{Checker, Program};
use gol::diagnostics::{self, Diagnostic};
use gol::jit::{Form, Jit};
use gol::load::{self, Input};
use gol::source::{SourceMap, Span};
use gol::syntax::NodeIds;
use gol_runtime::{Options, Supervision};

/// A command has failed, and said why.
struct Reported;

type Outcome = Result<ExitCode, Reported>;

pub fn main() -> ExitCode {
    let command = if std::env::args_os().len() == 1 && io::stdin().is_terminal() {
        Command::Repl
    } else {
        let arguments = Arguments::parse_from(test::respell(std::env::args_os()));
        arguments.command.unwrap_or(Command::Run(arguments.run))
    };
    gol::with_large_stack(|| execute(command)).map_err(fail).flatten().unwrap_or(ExitCode::FAILURE)
}

fn execute(command: Command) -> Outcome {
    match command {
        Command::Run(arguments) => run(arguments),
        Command::Test(flags) => test::test(&flags),
        Command::Repl => gol::repl::run().map(|()| ExitCode::SUCCESS).map_err(fail),
        Command::Check(source) => check(&source.into()).map(|_| ExitCode::SUCCESS),
        Command::Dump(arguments) => dump(arguments),
        Command::Doc { topic } => match gol::doc::document(topic.as_deref()) {
            Ok(text) => print(text.as_bytes()),
            Err(error) => Err(report(&[*error], &SourceMap::new())),
        },
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "gol", &mut script);
            print(&script)
        }
    }
}

fn run(arguments: Run) -> Outcome {
    let (schedules, tracing) = (arguments.schedules, arguments.tracing.clone());
    let limit = arguments.timeout.map(|it| (it, format!("fatal error: timed out after {it:?}")));
    let (input, args) = arguments.into_parts();
    let (jit, program) = compile(&input, schedules.is_seeded())?;
    if program.main.or(program.script).is_none() {
        return Err(fail("there is nothing to run: no function main in package main".to_owned()));
    }
    let entry = jit.entry(&program);
    allocator::exit_on_failure();
    let args = args.into_iter().map(OsString::into_vec).collect();
    let (jit, supervision) = (Arc::new(jit), Some(Supervision { limit }));
    let mut options = Options { args, exit: Some(exit_at_once), supervision, ..Options::default() };
    tracing.apply(&jit, &mut options)?;
    exit_at_once(schedules.run(jit, entry, options))
}

fn exit_at_once(status: i32) -> ! {
    std::process::exit(status)
}

fn dump(Dump { form, source }: Dump) -> Outcome {
    let (jit, program) = compile(&source.into(), false)?;
    let form = match (form.clif, form.asm) {
        (true, _) => Form::Clif,
        (_, true) => Form::Assembly,
        _ => Form::Ir,
    };
    print(jit.dump(&program, form).map_err(fail)?.as_bytes())
}

fn compile(input: &Input, seeded: bool) -> Result<(Jit, Program), Reported> {
    let (checker, program) = check(input)?;
    Ok((new_jit(checker, seeded)?, program))
}

fn new_jit(checker: Checker, seeded: bool) -> Result<Jit, Reported> {
    let options = gol::lower::Options { seeded, ..gol::lower::Options::from_environment() };
    Jit::new(checker, options).map_err(fail)
}

fn check(input: &Input) -> Result<(Checker, Program), Reported> {
    let (mut sources, mut ids) = (SourceMap::new(), NodeIds::default());
    let packages =
        load::load(input, &mut sources, &mut ids).map_err(|errors| report(&errors, &sources))?;
    let mut checker = Checker::new(sources, ids);
    let program =
        checker.check_program(packages).map_err(|errors| report(&errors, &checker.sources))?;
    Ok((checker, program))
}

/// A reader that has had enough, as `head` does, is no error.
fn print(text: &[u8]) -> Outcome {
    match io::stdout().write_all(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(fail(format!("cannot write output: {error}")))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn report(errors: &[Diagnostic], sources: &SourceMap) -> Reported {
    diagnostics::report(errors, sources);
    Reported
}

fn fail(title: String) -> Reported {
    report(&[Diagnostic::new(Span::default(), title)], &SourceMap::new())
}
