//! Guards the optimiser with random programs, each of which must print the same checksum when
//! optimised, when not, in a seeded run, embedded in a host, and under collector stress.
//!
//! `SEEDS=1000..2000` replaces the quick batch, `GO=go` adds Go's own answer to the comparison, and
//! `GOL` names another gol to test. A seed always gives the same program. Those that fail are kept.

mod calls;
mod casts;
mod copies;
mod dice;
mod expressions;
mod library;
mod loops;
mod lures;
mod places;
mod scope;
mod slices;
mod statements;
#[path = "../support/mod.rs"]
mod support;
mod types;
mod unit;
mod words;

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use gol::{Capture, Compiler, Settings};
use support::{GOL, Run, command};

const QUICK: Range<u64> = 0..100;
/// Units in one file, since Go takes a while to build even the smallest.
const BATCH: usize = 50;

#[test]
fn every_way_of_running_agrees() {
    let seeds: Vec<u64> = env::var("SEEDS").map_or(QUICK, |text| parse_range(&text)).collect();
    let failures: usize = seeds.chunks(BATCH).map(count_failures).sum();
    assert_eq!(failures, 0, "of {} programs", seeds.len());
}

fn parse_range(text: &str) -> Range<u64> {
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.expect("SEEDS should be a range such as 0..1000")
}

/// No pass may count on another to make its code right.
#[test]
fn each_pass_can_be_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("main.go");
    fs::write(&file, program(&[0, 1])).unwrap();
    let run = |setting: &str| output(command(GOL).arg("run").arg(&file).env("GOLDEBUG", setting));

    let expected = run("").unwrap();
    for (name, _) in gol::driver::Passes::NAMES {
        assert_eq!(run(&format!("no-{name}")).as_ref(), Ok(&expected), "without {name}");
    }
}

/// Halves a batch that fails until the units to blame stand alone.
fn count_failures(seeds: &[u64]) -> usize {
    let source = program(seeds);
    let name = format!("seeds_{}_{}", seeds[0], seeds[seeds.len() - 1]);
    let Err(complaint) = compare(&source, seeds.len()) else {
        println!("{name}: agreed");
        return 0;
    };

    if seeds.len() > 1 {
        let within = seeds.chunks(seeds.len().div_ceil(2)).map(count_failures).sum();
        if within > 0 {
            return within;
        }
    }

    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension("gol");
    fs::write(&kept, source).unwrap();
    println!("{}: {complaint}", kept.display());
    1
}

fn program(seeds: &[u64]) -> String {
    let units: String = seeds.iter().map(|&seed| unit::generate(seed, casts(seed))).collect();
    let calls: String = seeds.iter().map(|seed| format!("report({seed}, run_{seed})\n")).collect();
    let prelude = include_str!("prelude.gol");
    let casts = if seeds.iter().any(|&seed| casts(seed)) { include_str!("casts.gol") } else { "" };
    format!("{prelude}\n{casts}\n{units}\nfunc main() {{\n{calls}}}\n")
}

/// Every other batch does, so that the rest are compiled with typed memory.
fn casts(seed: u64) -> bool {
    seed / BATCH as u64 % 2 == 1
}

fn compare(source: &str, units: usize) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("main.go");
    fs::write(&file, source).unwrap();
    let gol = |options: &[&str], setting: Option<(&str, &str)>| {
        let binary = env::var_os("GOL").unwrap_or(GOL.into());
        output(command(binary).arg("run").args(options).arg(&file).envs(setting))
    };

    let expected =
        gol(&[], Some(("GOLDEBUG", "noopt"))).map_err(|why| format!("unoptimised: {why}"))?;
    assert_eq!(expected.lines().count(), units, "each unit prints one line");
    let check = |way: &str, outcome: Result<String, String>| match outcome {
        Ok(actual) if actual == expected => Ok(()),
        Ok(actual) => Err(format!("{way}: {actual:?}, but unoptimised: {expected:?}")),
        Err(why) => Err(format!("{way}: {why}")),
    };

    check("optimised", gol(&[], None))?;
    check("seeded", gol(&["--seed", "1"], None))?;
    check("embedded", embedded(source))?;
    check("under stress", gol(&[], Some(("GODEBUG", "gcstress=1"))))?;

    // Without its own optimiser Go builds sooner, and is a plainer witness.
    if let Some(go) = env::var_os("GO") {
        check("Go", output(Command::new(go).args(["run", "-gcflags=-N -l"]).arg(&file)))?;
    }
    Ok(())
}

/// An embedded program is compiled to tolerate races, which is another set of passes.
fn embedded(source: &str) -> Result<String, String> {
    // SAFETY: the generator keeps to the rules of package `unsafe`.
    let compiler = unsafe { Compiler::new().allow_unsafe() };
    let program = compiler.compile("main.go", source).map_err(|error| error.to_string())?;
    let printed = Capture::new();
    let mut instance = program.instance(Settings::new().stdout(printed.clone()));
    instance.run().map_err(|error| error.to_string())?;
    Ok(printed.take())
}

fn output(command: &mut Command) -> Result<String, String> {
    match Run::of(command) {
        Run { status: 0, stdout, .. } => Ok(stdout),
        Run { status, stderr, .. } => Err(format!("status {status}\n{stderr:.600}")),
    }
}
