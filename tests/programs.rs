//! Runs each `NAME.gol` of `tests/programs/` and `examples/`, and compares what it prints with `NAME.out`.
//!
//! Every program runs as it is, without the optimiser, under collector stress, and without its package
//! clause. The examples also run under stress on one P and on several. Those in `go_tree/` are ignored
//! where there is no Go tree.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{GOL, PATIENCE, ROOT, command};

type Settings = &'static [(&'static str, &'static str)];

const ALWAYS: &[(&str, Settings)] = &[
    ("", &[]),
    (" (unoptimised)", &[("GOLDEBUG", "noopt")]),
    (" (stress)", &[("GODEBUG", "gcstress=1")]),
];
const STRESS: &[(&str, Settings)] = &[
    (" (stress, 1 P)", &[("GODEBUG", "gcstress=1"), ("GOMAXPROCS", "1")]),
    (" (stress, 8 Ps)", &[("GODEBUG", "gcstress=1"), ("GOMAXPROCS", "8")]),
];
const BOXED: (&str, Settings) = (" (boxed)", &[("GOLDEBUG", "boxed")]);
/// The folders whose programs depend most on how an interface holds a value.
const BOXED_FOLDERS: [&str; 2] = ["reflect", "values"];

fn main() {
    let root = Path::new(ROOT);
    let mut trials = Vec::new();
    for (folder, modes) in
        [("tests/programs", ALWAYS.to_vec()), ("examples", [ALWAYS, STRESS].concat())]
    {
        for program in programs(&root.join(folder)) {
            let is_boxed =
                BOXED_FOLDERS.iter().any(|name| program.parent().unwrap().ends_with(name));
            for &(suffix, settings) in modes.iter().chain(is_boxed.then_some(&BOXED)) {
                let name = format!("{}{suffix}", program.strip_prefix(root).unwrap().display());
                let program = program.clone();
                trials.push(Trial::test(name, move || run(&program, settings)));
            }
            if let Some(script) = without_package_clause(&program) {
                let name =
                    format!("{} (as a script)", program.strip_prefix(root).unwrap().display());
                trials.push(Trial::test(name, move || run_script(&program, &script)));
            }
        }
    }

    let has_tree = support::has_go_tree();
    let ignore_if_need_be = |trial: Trial| {
        let needs_tree = trial.name().contains("/go_tree/");
        trial.with_ignored_flag(needs_tree && !has_tree)
    };
    let trials = trials.into_iter().map(ignore_if_need_be).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// The programs that have an expected output.
fn programs(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let within = |path: PathBuf| match path.extension() {
        Some(extension) if extension == "out" => vec![path.with_extension("gol")],
        None if path.is_dir() => programs(&path),
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(within).collect()
}

/// The program's text with a blank line in the place of its package clause, if it has one.
fn without_package_clause(program: &Path) -> Option<String> {
    let text = fs::read_to_string(program).unwrap();
    let mut lines: Vec<&str> = text.split('\n').collect();
    let clause = lines.iter_mut().find(|line| line.trim_end() == "package main")?;
    *clause = "";
    Some(lines.join("\n"))
}

/// Runs `script` under the program's name, beside copies of the folders that it may embed.
fn run_script(program: &Path, script: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    for entry in fs::read_dir(program.parent().unwrap())? {
        let path = entry?.path();
        if path.is_dir() {
            command("cp").arg("-r").arg(path).arg(folder.path()).status()?;
        }
    }

    let copy = folder.path().join(program.file_name().unwrap());
    fs::write(&copy, script)?;
    fs::copy(program.with_extension("out"), copy.with_extension("out"))?;
    run(&copy, &[])
}

fn run(program: &Path, settings: Settings) -> Result<(), Failed> {
    let output = command("timeout")
        .args([&PATIENCE.as_secs().to_string(), GOL, "run"])
        .arg(program.file_name().unwrap())
        .current_dir(program.parent().unwrap())
        .envs(settings.iter().copied())
        .output()?;
    let expected = fs::read(program.with_extension("out"))?;
    if output.status.success() && output.stdout == expected {
        return Ok(());
    }

    // Show the first line that differs.
    let [expected, stdout, stderr] = [expected, output.stdout, output.stderr]
        .map(|text| String::from_utf8_lossy(&text).into_owned());
    let lines = expected
        .lines()
        .zip(stdout.lines())
        .take_while(|(expected, actual)| expected == actual)
        .count();
    let [expected, actual] =
        [&expected, &stdout].map(|text| text.lines().nth(lines).unwrap_or("(the end)"));
    Err(format!(
        "{}; line {}:\nexpected {expected}\n but got {actual}\n{stderr}",
        output.status,
        lines + 1
    )
    .into())
}
