//! Times each program of `benches/` under gol, from source text to exit, beside Go on the same
//! file, and prints the ratios as Markdown.

mod chart;
mod large;
mod measure;
mod setting;
mod table;

use std::error::Error;
use std::ffi::OsStr;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;

use measure::Comparison;
use setting::{Baseline, Cache, Setting};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OFF: Setting = Setting::new(Cache::Off);
const EMPTY: Setting = Setting::new(Cache::Empty);
const WARM: Setting = Setting::new(Cache::Warm);

/// The folders, each with the settings to time it in.
const FOLDERS: &[(&str, &[Setting])] = &[
    ("goroutines", &[OFF.on(1), OFF.on(2)]),
    ("compute", &[OFF]),
    ("library", &[OFF, WARM]),
    ("packages", &[OFF, WARM]),
    (
        "start",
        &[
            OFF,
            EMPTY,
            WARM,
            WARM.beside(Baseline::GoRun),
            WARM.beside(Baseline::GoRunAfterEdit),
            EMPTY.beside(Baseline::GoRunAfterEdit),
        ],
    ),
    ("cliffs", &[OFF]),
];

/// Compares gol with Go. $GO names the Go command, and $GOL a gol other than the one just built.
#[derive(Parser)]
struct Options {
    /// Time only the programs whose FOLDER/NAME contains one of these
    filters: Vec<String>,
    /// Pairs of runs for each program (ten times as many for one that takes under 20 ms)
    #[arg(long, default_value = "5")]
    runs: NonZero<usize>,
    /// Time `gol run --race` beside a binary from `go build -race`
    #[arg(long)]
    race: bool,
    /// Also draw the ratios of time in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

/// The programs of one folder in one setting.
struct Group {
    title: String,
    rows: Vec<(String, Comparison)>,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let gol = std::env::var_os("GOL").unwrap_or(env!("CARGO_BIN_EXE_gol").into());
    let scratch = tempfile::tempdir()?;
    let race = options.race.then_some("--race");
    let mut groups = Vec::new();
    let mut failures = Vec::new();

    for &(folder, settings) in FOLDERS {
        let mut binaries = Vec::new();
        for (name, source) in programs(folder)? {
            let path = format!("{folder}/{name}");
            if options.filters.is_empty()
                || options.filters.iter().any(|filter| path.contains(filter))
            {
                let binary = scratch.path().join(format!("{folder}-{name}"));
                build(&source, &binary, race)?;
                binaries.push((name, binary));
            }
        }
        for &setting in settings.iter().filter(|_| !binaries.is_empty()) {
            let mut group = Group { title: format!("{folder}, {setting}"), rows: Vec::new() };
            table::print_heading(&group.title);
            for (name, binary) in &binaries {
                match compare(&gol, binary, setting, options) {
                    Ok(comparison) => {
                        table::print_row(name, &comparison);
                        group.rows.push((name.clone(), comparison));
                    }
                    Err(error) => failures.push(format!("{name} ({}): {error}", group.title)),
                }
            }
            table::print_means(&group);
            groups.push(group);
        }
    }

    if groups.is_empty() {
        return Err(format!("no program matches {:?}", options.filters).into());
    }
    if let Some(path) = &options.chart {
        let failure = |error| format!("{}: {error}", path.display());
        fs::write(path, chart::draw(&groups)).map_err(failure)?;
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

/// The names and sources of a folder's programs.
fn programs(folder: &str) -> Result<Vec<(String, String)>> {
    let mut programs = if folder == "cliffs" { large::programs() } else { Vec::new() };
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(folder))? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".gol")) {
            programs.push((name.into(), fs::read_to_string(&path)?));
        }
    }
    programs.sort();
    Ok(programs)
}

/// Times the program that has been built as `binary`.
fn compare(gol: &OsStr, binary: &Path, setting: Setting, options: &Options) -> Result<Comparison> {
    let [gol_file, go_file] = ["gol", "go"].map(|extension| binary.with_extension(extension));
    let mut commands = [Command::new(gol), Command::new(binary)];
    let race = options.race.then_some("--race");
    commands[0].arg("run").args(race).arg(&gol_file);
    if setting.baseline != Baseline::Binary {
        commands[1] = Command::new(go());
        commands[1].arg("run").args(race).arg(&go_file);
    }
    // Go's detector would sleep for a second at the end.
    commands[1].env("GORACE", "atexit_sleep_ms=0");

    let scratch = tempfile::tempdir()?;
    let cache = scratch.path().join("cache");
    commands[0]
        .env("GOLCACHE", if setting.cache == Cache::Off { Path::new("off") } else { &cache });
    for command in &mut commands {
        command.envs(setting.procs.map(|procs| ("GOMAXPROCS", procs.to_string())));
    }

    let source = fs::read_to_string(&gol_file)?;
    let write = |text: &str| fs::write(&gol_file, text).and_then(|()| fs::write(&go_file, text));
    let prepare = || {
        if setting.cache == Cache::Empty && cache.exists() {
            fs::remove_dir_all(&cache)?;
        }
        if setting.baseline == Baseline::GoRunAfterEdit {
            // It has to change the code, or Go would not link again.
            write(&format!(
                "{source}\nvar edit = {}\nfunc init() {{ edit++ }}\n",
                fastrand::u32(..)
            ))?;
        }
        Ok(())
    };
    let comparison =
        measure::compare(commands, options.runs.get(), setting.cache != Cache::Off, prepare);
    write(&source)?;
    comparison
}

fn go() -> String {
    std::env::var("GO").unwrap_or("go".into())
}

/// Has Go build `binary`, and leaves the source beside it for gol.
fn build(source: &str, binary: &Path, race: Option<&str>) -> Result<()> {
    let file = binary.with_extension("go");
    fs::write(&file, source)?;
    fs::write(binary.with_extension("gol"), source)?;

    let go = go();
    let status = Command::new(&go).arg("build").args(race).arg("-o").args([binary, &file]).status();
    let status = status.map_err(|error| {
        format!("cannot run `{go}`: {error}\nThe baseline is Go 1.26: put it on PATH or in $GO.")
    })?;
    if status.success() { Ok(()) } else { Err(format!("Go refused {}", file.display()).into()) }
}
