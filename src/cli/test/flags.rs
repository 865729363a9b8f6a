//! The options of `gol test`, which are spelled as `go test` spells them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Command, ValueHint};
use gol_runtime::explore::FIRST_HOSTILE_SEED;
use gol_runtime::library::parse_duration;

use crate::cli::schedules::Schedules;
use crate::cli::trace::Tracing;

/// Flags of `go test` that gol lacks. They go to the tests, which refuse them by name unless they
/// define them, but the words after them are still packages.
const LACKING_SWITCHES: &[&str] = &["race", "cover", "json", "fullpath", "trimpath"];
const LACKING_OPTIONS: &[&str] =
    &["coverprofile", "covermode", "cpu", "shuffle", "tags", "fuzz", "vet"];

#[derive(Args)]
#[command(args_override_self = true)]
#[command(
    after_help = "As with go test, one dash will do: -run, -count=3. Other flags, and all after -args, go to the tests."
)]
pub struct Test {
    /// Directories, DIR/... for all below DIR, or the files of one package [default: .]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// Show each test and its log
    #[arg(short, long)]
    pub verbose: bool,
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
    /// Start no test after a failure
    #[arg(long)]
    pub failfast: bool,
    /// Ask long tests to be brief
    #[arg(long)]
    short: bool,
    /// Fail, and show every goroutine, after this much real time; 0 for no limit
    #[arg(long, value_name = "DURATION", default_value = "10m0s", value_parser = timeout)]
    timeout: Timeout,
    /// Run the benchmarks that match
    #[arg(long, value_name = "REGEXP", conflicts_with_all = ["seed", "explore"])]
    pub bench: Option<String>,
    /// Run each benchmark for a duration, or Nx for N iterations [default: 1s]
    #[arg(long, value_name = "TIME")]
    benchtime: Option<String>,
    /// Show the allocations of benchmarks
    #[arg(long)]
    benchmem: bool,
    #[command(flatten)]
    schedules: Schedules,
    #[command(flatten)]
    pub tracing: Tracing,
    #[arg(last = true, hide = true)]
    own: Vec<OsString>,
}

#[derive(Clone)]
struct Timeout {
    limit: Duration,
    /// As it was given.
    text: String,
}

impl Test {
    /// `go test` says less about packages that are named than about the one in the working directory.
    pub fn names_packages(&self) -> bool {
        !self.paths.is_empty()
    }

    /// How long a run may take, and what to say after that.
    pub fn time_limit(&self) -> Option<(Duration, String)> {
        let Timeout { limit, text } = &self.timeout;
        (!limit.is_zero()).then(|| (*limit, format!("panic: test timed out after {text}")))
    }

    /// A search always looks for leaks, and so must a run from a seed that it has reported.
    pub fn schedules(&self) -> Schedules {
        let Schedules { seed, explore, leaks, .. } = self.schedules;
        let leaks = leaks || explore.is_some() || seed >= Some(FIRST_HOSTILE_SEED);
        Schedules { leaks, ..self.schedules }
    }

    /// The test program's `os.Args`, with `run` for its `-run`.
    pub fn program_args(&self, path: &str, run: Option<&str>) -> Vec<Vec<u8>> {
        let switch = |is_on: bool| is_on.then(|| true.to_string());
        let flags = [
            ("v", switch(self.verbose)),
            ("run", run.map(str::to_owned)),
            ("skip", self.skip.clone()),
            ("list", self.list.clone()),
            ("count", self.count.map(|count| count.to_string())),
            ("parallel", self.parallel.map(|count| count.to_string())),
            ("failfast", switch(self.failfast)),
            ("short", switch(self.short)),
            ("timeout", Some(self.timeout.text.clone())),
            ("bench", self.bench.clone()),
            ("benchtime", self.benchtime.clone()),
            ("leaks", switch(self.schedules().leaks)),
            ("benchmem", switch(self.benchmem)),
        ];
        let flags =
            flags.into_iter().filter_map(|(name, value)| Some(format!("-test.{name}={}", value?)));
        let name = format!("{}.test", path.rsplit('/').next().unwrap_or(path));
        let own = self.own.iter().cloned().map(OsString::into_vec);
        [name].into_iter().chain(flags).map(String::into_bytes).chain(own).collect()
    }
}

fn timeout(text: &str) -> Result<Timeout, String> {
    let nanoseconds =
        parse_duration(text.as_bytes()).map_err(|_| "write a duration such as 30s")?;
    Ok(Timeout { limit: Duration::from_nanos(nanoseconds.max(0) as u64), text: text.to_owned() })
}

/// Rewrites the command line of `gol test` for clap: `-run` becomes `--run`, and what is meant for
/// the tests moves behind a `--`. Any other command's stays as it is.
pub fn respell(mut words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut known: Vec<OsString> = words.by_ref().take(2).collect();
    if known.get(1).is_none_or(|command| command != "test") {
        return known.into_iter().chain(words).collect();
    }
    let grammar = Test::augment_args(Command::new("test"));
    let (mut own, mut takes_paths) = (Vec::new(), true);
    while let Some(word) = words.next() {
        let Some(flag) = word.to_str().and_then(|word| word.strip_prefix('-')) else {
            if takes_paths { &mut known } else { &mut own }.push(word);
            continue;
        };
        let bare = flag.trim_start_matches('-').trim_start_matches("test.");
        let (name, value) =
            bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value)));
        let name = if name == "v" { "verbose" } else { name };
        match (grammar.get_arguments().find(|option| option.get_long() == Some(name)), value) {
            (Some(option), None) if option.get_action().takes_values() => {
                known.extend([format!("--{name}").into()].into_iter().chain(words.next()));
            }
            (Some(option), Some(value)) if option.get_action().takes_values() => {
                known.push(format!("--{name}={value}").into());
            }
            (Some(_), None | Some("1" | "t" | "T" | "true" | "True" | "TRUE")) => {
                known.push(format!("--{name}").into())
            }
            (Some(_), Some("0" | "f" | "F" | "false" | "False" | "FALSE")) => {
                known.retain(|word| *word != *format!("--{name}"))
            }
            // clap refuses it.
            (Some(_), Some(value)) => known.push(format!("--{name}={value}").into()),
            (None, _) if matches!(name, "h" | "help") => known.push("--help".into()),
            (None, _) if matches!(name, "" | "args") => own.extend(words.by_ref()),
            (None, None) if LACKING_OPTIONS.contains(&name) => {
                own.extend([word].into_iter().chain(words.next()))
            }
            (None, _) => {
                // The next word may be the value of the tests' own flag.
                takes_paths &= LACKING_SWITCHES.contains(&name) || LACKING_OPTIONS.contains(&name);
                own.push(word);
            }
        }
    }
    known.into_iter().chain((!own.is_empty()).then(|| "--".into())).chain(own).collect()
}
