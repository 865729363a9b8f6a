//! How long gol and Go hold up a ticker, and their collectors' longest pauses, during each workload of
//! `benches/delays`. Arguments choose workloads by name.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 3;

fn main() -> Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/delays");
    let gol = env::var_os("GOL").unwrap_or(env!("CARGO_BIN_EXE_gol").into());
    let scratch = tempfile::tempdir()?;
    let binary = scratch.path().join("delays");
    build(&source, scratch.path())?;

    let chosen: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let workloads = output(&mut Command::new(&binary))?;
    let is_chosen =
        |name: &&str| chosen.is_empty() || chosen.iter().any(|word| name.contains(word));

    println!("| Workload | Ps | Delay: gol, ms | Go | Pause: gol, ms | Go |");
    println!("|---|--:|--:|--:|--:|--:|");
    for name in workloads.lines().filter(is_chosen) {
        for procs in ["1", "2"] {
            let measure =
                |command: &mut Command| medians(command.arg(name).env("GOMAXPROCS", procs));
            let [delay, pause] = measure(Command::new(&gol).arg("run").arg(&source))?;
            let [go_delay, go_pause] = measure(&mut Command::new(&binary))?;
            println!(
                "| {name} | {procs} | {delay:.1} | {go_delay:.1} | {pause:.1} | {go_pause:.1} |"
            );
        }
    }
    Ok(())
}

/// Has Go build the program in `scratch`.
fn build(source: &Path, scratch: &Path) -> Result<()> {
    let mut go = Command::new(env::var("GO").unwrap_or("go".into()));
    go.args(["build", "-o", "delays"]).current_dir(scratch);
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let copy = Path::new(&entry.file_name()).with_extension("go");
        fs::copy(entry.path(), scratch.join(&copy))?;
        go.arg(copy);
    }
    output(&mut go).map(drop)
}

/// Of each of the two figures that a workload prints.
fn medians(command: &mut Command) -> Result<[f64; 2]> {
    let mut columns = [[0.0; RUNS]; 2];
    for run in 0..RUNS {
        for (column, figure) in columns.iter_mut().zip(output(command)?.split_whitespace()) {
            column[run] = figure.parse()?;
        }
    }
    Ok(columns.map(|mut column| {
        column.sort_by(f64::total_cmp);
        column[RUNS / 2]
    }))
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        let report = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} ended with {}: {report}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
