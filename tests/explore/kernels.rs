//! Each file in `kernels/` has a bug, whose kind its first line names. An argument mends it.

use std::fs;

use crate::{Run, gol, repeat};

fn explore_each(schedules: &str, arguments: &[&str], check: impl Fn(&str, Run)) {
    for entry in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/explore/kernels")).unwrap()
    {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        let source = fs::read_to_string(&path).unwrap();
        let (kind, _) = source.trim_start_matches("// ").split_once(':').unwrap();
        let mut command = gol(&["run", "--leaks", "--failfast", "--explore", schedules]);
        check(kind, Run::of(command.arg(&path).args(arguments)));
    }
}

#[test]
fn each_bug_is_found_and_repeats() {
    explore_each("5000", &[], |kind, search| {
        repeat(&search.ended_with(1).says(&format!("gol: {kind} in schedule ")));
    });
}

#[test]
fn each_fixed_twin_stays_quiet() {
    explore_each("100", &["fixed"], |_, search| _ = search.passed().says("100 schedules passed"));
}
