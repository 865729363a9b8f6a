//! The command line's grammar. The doc comments here are the text of `--help`.

use std::ffi::OsString;
use std::mem;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueHint};
use gol::driver;
use gol::load::Input;

use super::build::Build;

// clap would write `[FILE]...`, as if a program could be several.
const USAGE: &str = "gol [OPTIONS] <FILE> [ARGS]...
       gol [OPTIONS] -e <CODE> [ARGS]...
       gol <COMMAND>";
const RUN_USAGE: &str = "gol run [OPTIONS] <FILE> [ARGS]...
       gol run [OPTIONS] -e <CODE> [ARGS]...";

/// Runs Go source at once, as native code on its own goroutine runtime
#[derive(Parser)]
#[command(name = "gol", version, override_usage = USAGE, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program; `gol FILE` is short for `gol run FILE`
    #[command(override_usage = RUN_USAGE)]
    Run(Run),
    /// Run a package's tests, examples and benchmarks
    Test(Box<super::test::Test>),
    /// Read and run entries one at a time; `gol` alone does this on a terminal
    Repl(Build),
    /// Report the errors in programs and packages, and run nothing
    Check(super::check::Check),
    /// Format Go files and scripts as gofmt does
    Fmt(super::fmt::Fmt),
    /// Serve an editor by the Language Server Protocol, on standard input and output
    Lsp {
        #[command(flatten)]
        build: Build,
        /// Some editors add this to the command
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a program's compiled form
    Dump(Dump),
    /// Show the documentation of a package, a script or a name
    Doc {
        /// Such as `sync`, `sync.Mutex.Lock`, `append`, `./mine` or `tool.gol`; none lists the standard packages
        #[arg(value_name = "PKG[.NAME]", num_args = ..=2)]
        topic: Vec<String>,
    },
    /// Print gol's version
    Version,
    /// Empty the cache of compiled code
    Clean,
    /// Print a script that completes gol's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub build: Build,
    #[command(flatten)]
    pub schedules: super::schedules::Schedules,
    /// End a search at its first failure
    #[arg(long, requires = "explore")]
    pub failfast: bool,
    #[command(flatten)]
    pub tracing: super::trace::Tracing,
    /// Print the functions and lines that take the most time, and write a profile for go tool pprof to FILE
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = super::output::file_to_write)]
    #[arg(conflicts_with = "explore")]
    pub profile: Option<PathBuf>,
    /// Stop the program after DURATION, such as 1.5s or 2m, and print its goroutines
    #[arg(long, value_name = "DURATION", value_parser = positive_duration, conflicts_with = "explore")]
    pub timeout: Option<Duration>,
    /// Run CODE in place of a file, and print the value that it ends with; the words after it are the program's own
    #[arg(short = 'e', long = "eval", value_name = "CODE", allow_hyphen_values = true, num_args = 1..)]
    code: Vec<OsString>,
    /// A file, a package's directory or - for standard input, then the program's own arguments
    #[arg(value_name = "FILE", trailing_var_arg = true, required_unless_present = "code", value_hint = ValueHint::AnyPath)]
    words: Vec<OsString>,
}

fn positive_duration(text: &str) -> Result<Duration, &'static str> {
    match gol_library::parse_duration(text.as_bytes()) {
        Ok(nanoseconds @ 1..) => Ok(Duration::from_nanos(nanoseconds as u64)),
        _ => Err("write a positive duration with a unit, such as 500ms, 1.5s or 2m"),
    }
}

impl Run {
    /// The program, and its `os.Args`.
    pub fn program(&self) -> (Input, Vec<OsString>) {
        let mut args = [&self.code[..], &self.words].concat();
        let source = if self.code.is_empty() {
            Source { code: None, path: Some(args[0].clone()) }
        } else {
            Source { code: Some(mem::replace(&mut args[0], "-e".into())), path: None }
        };
        (source.into(), args)
    }
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Source {
    /// Take CODE in place of a file
    #[arg(short = 'e', long = "eval", value_name = "CODE", allow_hyphen_values = true)]
    code: Option<OsString>,
    /// A file, a package's directory or - for standard input
    #[arg(value_name = "FILE", value_hint = ValueHint::AnyPath)]
    path: Option<OsString>,
}

impl From<Source> for Input {
    fn from(source: Source) -> Input {
        match (source.code, source.path) {
            (Some(code), _) => Input::Text { name: "-e".to_owned(), text: code.into_vec() },
            (None, Some(path)) if path != "-" => Input::Path(path.into()),
            (None, _) => Input::Stdin,
        }
    }
}

#[derive(Args)]
pub struct Dump {
    #[command(flatten)]
    pub build: Build,
    #[command(flatten)]
    pub form: Form,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Form {
    /// Print gol's typed IR (the default)
    #[arg(long)]
    ir: bool,
    /// Print Cranelift's IR
    #[arg(long)]
    clif: bool,
    /// Print the machine code
    #[arg(long)]
    asm: bool,
}

impl From<Form> for driver::Form {
    fn from(form: Form) -> driver::Form {
        match form {
            Form { clif: true, .. } => driver::Form::Clif,
            Form { asm: true, .. } => driver::Form::Assembly,
            _ => driver::Form::Ir,
        }
    }
}
