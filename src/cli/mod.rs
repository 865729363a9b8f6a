//! The commands of `gol`.

mod arguments;
mod build;
mod check;
mod fmt;
mod output;
mod profile;
mod progress;
mod schedules;
mod search;
mod test;
mod trace;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::Arc;

use arguments::{Arguments, Command, Dump, Run};
use build::Build;
use clap::{CommandFactory, Parser};
use gol::cache::{self, Cache};
use gol::check::{Checker, Program};
use gol::driver::{self, Driver};
use gol::jit::Jit;
use gol::load::{Context, Input};
use gol::source::SourceMap;
use gol::syntax::NodeIds;
use gol_runtime::{EntryPoint, Options, Supervision};
use output::{Reported, fail, print, report, say};
use schedules::Schedules;
use trace::Tracing;

/// The packages by which a program can profile itself.
const PROFILERS: [&str; 2] = ["runtime/pprof", "net/http/pprof"];

/// A program that is ready to start.
struct Executable {
    jit: Arc<Jit>,
    /// The code that initialises it and runs it.
    entry: EntryPoint,
}

pub fn main() -> ExitCode {
    gol_runtime::process::take_over();
    match gol::with_large_stack(dispatch).map_err(fail).flatten() {
        Ok(()) => ExitCode::SUCCESS,
        Err(Reported) => ExitCode::FAILURE,
    }
}

fn dispatch() -> Result<(), Reported> {
    let words: Vec<OsString> = env::args_os().collect();
    match &words[..] {
        [_] if io::stdin().is_terminal() => execute(Command::Repl(Build::default())),
        [_, option, path, arguments @ ..] if option == test::binary::OPTION => {
            test::binary::run(Path::new(path), arguments.to_vec())
        }
        _ => {
            let arguments = Arguments::parse_from(test::respell(build::respell(words).into_iter()));
            execute(arguments.command.unwrap_or(Command::Run(arguments.run)))
        }
    }
}

fn execute(command: Command) -> Result<(), Reported> {
    match command {
        Command::Run(arguments) => run(&arguments),
        Command::Test(flags) => test::test(&flags),
        Command::Repl(Build { race: true, .. }) => Err(fail("the REPL has no race detector")),
        Command::Repl(build) => gol::repl::run(build.context()).map_err(fail),
        Command::Check(arguments) => arguments.run(),
        Command::Fmt(arguments) => arguments.run(),
        Command::Lsp { build, .. } => gol::lsp::serve(build.context()).map_err(fail),
        Command::Dump(arguments) => dump(arguments),
        Command::Doc { topic } => match gol::doc::document(&topic.join("."), &Context::current()) {
            Ok(text) => print(text),
            Err(error) => Err(report(&[*error], &SourceMap::new())),
        },
        Command::Version => print(Arguments::command().render_version()),
        Command::Clean => cache::clean().map_err(fail),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "gol", &mut script);
            print(script)
        }
    }
}

/// A program that runs once ends the process, which saves freeing anything.
fn run(arguments: &Run) -> Result<(), Reported> {
    let Run { schedules, tracing, timeout, .. } = arguments;
    let (input, args) = arguments.program();
    let context = arguments.build.context();
    let Ok((checker, program)) = check_runnable(&input, &context) else {
        advise(&input, &args);
        return Err(Reported);
    };
    let profiled = arguments.profile.is_some();
    let executable = Executable::new(checker, &program, schedules, tracing, profiled, &context)?;

    let title = args[0].to_string_lossy().into_owned();
    let args = args.into_iter().map(OsString::into_vec).collect();
    if schedules.explore.is_some() {
        let command = Vec::from_iter(env::args_os());
        let schedules = Schedules { failfast: arguments.failfast, ..schedules.clone() };
        search::search(&executable, &schedules, args, &command)?.announce("");
        return Ok(());
    }

    let limit = timeout.map(|limit| (limit, format!("fatal error: timed out after {limit:?}")));
    let supervision = Some(Supervision { limit });
    let mut options =
        Options { args, exit: Some(process::exit), supervision, ..Options::default() };
    tracing.apply(&executable.jit, &title, &mut options)?;
    if let Some(path) = &arguments.profile {
        profile::record(path, Some(executable.jit.clone()), &mut options)?;
    }
    process::exit(schedules.run_once(&executable, options))
}

/// Follows an error with help for the habits that `go` has taught, such as `go run *.go` and `go vet`.
fn advise(input: &Input, args: &[OsString]) {
    let Input::Path(path) = input else { return };
    let is_sibling = |other: &&Path| {
        path.extension().is_some() && other.extension() == path.extension() && other.is_file()
    };
    if let Some(other) = args.get(1).map(Path::new).filter(is_sibling) {
        say(format!(
            "gol: note: {} is taken as the program's argument; to run several files, name their directory\n",
            other.display()
        ));
    } else if !path.exists() && !path.to_string_lossy().contains(['.', '/']) {
        say("  Help: `gol --help` lists the commands\n");
    }
}

fn dump(Dump { build, form, source }: Dump) -> Result<(), Reported> {
    let context = build.context();
    let (checker, program) = check(&source.into(), &context, None)?;
    let mut driver = Driver::new(checker, compiler_options(&context)).map_err(fail)?;
    print(driver.dump(&program, form.into()).map_err(fail)?)
}

fn compiler_options(context: &Context) -> driver::Options {
    driver::Options { race: context.environment.has_race(), ..driver::Options::from_environment() }
}

fn check_runnable(input: &Input, context: &Context) -> Result<(Checker, Program), Reported> {
    let (checker, program) = check(input, context, Cache::from_environment())?;
    if program.main.or(program.script).is_none() {
        return Err(fail(
            "there is nothing to run: a program needs package main and a function main",
        ));
    }
    Ok((checker, program))
}

fn check(
    input: &Input,
    context: &Context,
    cache: Option<Arc<Cache>>,
) -> Result<(Checker, Program), Reported> {
    let mut sources = SourceMap::new();
    let mut ids = NodeIds::default();
    let mut context = Context { cache: cache.clone(), ..context.clone() };
    let packages = context.load(input, &mut sources, &mut ids);
    let packages = packages.map_err(|errors| report(&errors, &sources))?;

    let mut checker = Checker::new(sources, ids).with_cache(cache);
    if matches!(input, Input::Text { .. }) {
        checker.show_last_value();
    }
    let program =
        checker.check_program(packages).map_err(|errors| report(&errors, &checker.sources))?;
    Ok((checker, program))
}

impl Executable {
    fn new(
        checker: Checker,
        program: &Program,
        schedules: &Schedules,
        tracing: &Tracing,
        profiled: bool,
        context: &Context,
    ) -> Result<Self, Reported> {
        let seeded = schedules.is_seeded();
        let traced = seeded || tracing.trace.is_some();
        let profiled = profiled || PROFILERS.iter().any(|path| checker.has_package(path));
        let options = driver::Options { seeded, traced, profiled, ..compiler_options(context) };
        let jit = Jit::new(checker, options).map_err(fail)?;
        let entry = jit.entry(program);
        gol_runtime::allocator::exit_on_failure();
        Ok(Executable { jit: Arc::new(jit), entry })
    }
}
