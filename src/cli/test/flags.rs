//! The options of `gol test`, which are spelled as `go test` spells them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueHint};
use gol_library::parse_duration;

use super::cover::Cover;
use super::json::MARK;
use crate::cli::build::Build;
use crate::cli::output;
use crate::cli::schedules::{Schedules, Testing};
use crate::cli::trace::Tracing;

#[derive(Args)]
#[command(args_override_self = true)]
#[command(
    after_help = "As with go test, one dash will do: -run, -count=3. Other flags, and all after -args, go to the tests."
)]
pub struct Test {
    /// Directories or import paths, with /... for all below them, scripts, or the files of one package [default: .]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// Show each test and its log
    #[arg(short, long)]
    pub verbose: bool,
    /// The same as a stream of JSON events, for programs such as gotestsum
    #[arg(long)]
    pub json: bool,
    /// Run only the tests and examples that match; a / starts the pattern for subtests
    #[arg(long, value_name = "REGEXP", allow_hyphen_values = true)]
    pub run: Option<String>,
    /// Leave out what matches
    #[arg(long, value_name = "REGEXP", allow_hyphen_values = true)]
    skip: Option<String>,
    /// List what matches, and run nothing
    #[arg(long, value_name = "REGEXP")]
    pub list: Option<String>,
    /// Run each test and benchmark N times
    #[arg(long, value_name = "N")]
    count: Option<u32>,
    /// Run at most N parallel tests at once [default: GOMAXPROCS]
    #[arg(long, value_name = "N")]
    parallel: Option<u32>,
    /// Run everything with each GOMAXPROCS of a list such as 1,2,4
    #[arg(long, value_name = "LIST")]
    cpu: Option<String>,
    /// Run tests and benchmarks in a random order: on, off or a seed
    #[arg(long, value_name = "SEED", allow_hyphen_values = true)]
    shuffle: Option<String>,
    /// Show the whole path of a file in logs
    #[arg(long)]
    fullpath: bool,
    /// Start no test or schedule after a failure
    #[arg(long)]
    pub failfast: bool,
    /// Ask long tests to be brief
    #[arg(long)]
    short: bool,
    /// Fail, and show every goroutine, after this much real time; 0 for no limit
    #[arg(long, value_name = "DURATION", default_value = "10m0s", value_parser = Timeout::parse)]
    pub timeout: Timeout,
    /// Run the benchmarks that match
    #[arg(long, value_name = "REGEXP", conflicts_with_all = ["seed", "explore"])]
    pub bench: Option<String>,
    /// Run each benchmark for a duration, or Nx for N iterations [default: 1s]
    #[arg(long, value_name = "TIME")]
    benchtime: Option<String>,
    /// Show the allocations of benchmarks
    #[arg(long)]
    benchmem: bool,
    /// Write a profile of processor time for go tool pprof to FILE
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = output::file_to_write)]
    #[arg(conflicts_with = "explore")]
    pub cpuprofile: Option<PathBuf>,
    #[arg(long, hide = true, value_name = "REGEXP", value_parser = refuse_fuzzing)]
    fuzz: Option<String>,
    #[command(flatten)]
    pub cover: Cover,
    #[command(flatten)]
    pub build: Build,
    #[command(flatten)]
    schedules: Schedules,
    /// Let no leak fail a search, or a run from a seed that a search has reported
    #[arg(long, conflicts_with = "leaks")]
    allow_leaks: bool,
    #[command(flatten)]
    pub tracing: Tracing,
    #[arg(last = true, hide = true)]
    own: Vec<OsString>,
}

#[derive(Clone)]
pub struct Timeout {
    /// Zero for no limit.
    duration: Duration,
    /// As it was given.
    text: String,
}

impl Timeout {
    pub fn parse(text: &str) -> Result<Timeout, &'static str> {
        let nanoseconds =
            parse_duration(text.as_bytes()).map_err(|_| "write a duration such as 30s")?;
        let duration = Duration::from_nanos(nanoseconds.max(0) as u64);
        Ok(Timeout { duration, text: text.to_owned() })
    }

    /// How long a run may take, and what to say after that.
    pub fn limit(&self) -> Option<(Duration, String)> {
        let message = format!("panic: test timed out after {}", self.text);
        (!self.duration.is_zero()).then_some((self.duration, message))
    }
}

fn refuse_fuzzing(_: &str) -> Result<String, &'static str> {
    Err(
        "gol does not generate inputs. Without -fuzz, a fuzz test runs its seeds and those in testdata/fuzz",
    )
}

impl Test {
    pub fn is_verbose(&self) -> bool {
        self.verbose || self.json
    }

    /// What goes before a line that starts or ends a test or a package.
    pub fn mark(&self) -> String {
        if self.json { MARK.to_string() } else { String::new() }
    }

    /// `go test` says less about packages that are named than about the one in the working directory.
    pub fn names_packages(&self) -> bool {
        !self.paths.is_empty()
    }

    pub fn schedules(&self) -> Schedules {
        let testing = Some(Testing { allows_leaks: self.allow_leaks });
        Schedules { testing, failfast: self.failfast, ..self.schedules.clone() }
    }

    /// The test program's `os.Args`, with `run` for its `-run`.
    pub fn program_args(&self, binary: &Path, run: Option<&str>) -> Vec<Vec<u8>> {
        let switch = |is_on: bool| is_on.then(|| true.to_string());
        // A search speaks for its runs, whose own lines are then mere output.
        let has_marks = self.json && self.schedules.explore.is_none();
        let verbosity =
            if has_marks { Some("test2json".into()) } else { switch(self.is_verbose()) };
        let flags = [
            ("paniconexit0", switch(true)),
            ("v", verbosity),
            ("run", run.map(str::to_owned)),
            ("skip", self.skip.clone()),
            ("list", self.list.clone()),
            ("count", self.count.map(|count| count.to_string())),
            ("parallel", self.parallel.map(|count| count.to_string())),
            ("cpu", self.cpu.clone()),
            ("shuffle", self.shuffle.clone()),
            ("fullpath", switch(self.fullpath)),
            ("failfast", switch(self.failfast)),
            ("short", switch(self.short)),
            ("timeout", Some(self.timeout.text.clone())),
            ("bench", self.bench.clone()),
            ("benchtime", self.benchtime.clone()),
            ("leaks", switch(self.schedules().looks_for_leaks())),
            ("benchmem", switch(self.benchmem)),
        ];

        let mut args = vec![binary.as_os_str().to_owned()];
        for (name, value) in flags {
            args.extend(value.map(|value| format!("-test.{name}={value}").into()));
        }
        if let Some(path) = &self.cover.coverprofile {
            args.push(OsString::from_iter(["-test.coverprofile=".as_ref(), path.as_os_str()]));
        }
        args.extend(self.own.iter().cloned());
        args.into_iter().map(OsString::into_vec).collect()
    }
}
