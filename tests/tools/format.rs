//! `gol fmt`. Each run compiles Go's formatter, so a test gives it many files at once.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::read;
use crate::support::{ROOT, Run, folder, gol, shell};

const UNTIDY: &str = "x:=1\n";
const TIDY: &str = "x := 1\n";

/// Whatever the line endings, and again if it is formatted already.
pub fn sources_become_what_gofmt_makes_of_them() {
    let dir = folder(&[]);
    let mut expected = Vec::new();
    for case in include_str!("format.txt").split("========\n").skip(1) {
        let (source, formatted) = case.split_once("--------\n").unwrap();
        let from_windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        for variant in [source, source.trim_end(), &from_windows, formatted] {
            let name = format!("{}.gol", expected.len());
            fs::write(dir.path().join(&name), variant).unwrap();
            expected.push((name, formatted));
        }
    }

    assert_eq!(Run::of(gol(&["fmt", "."]).current_dir(&dir)).output(), "");
    for (name, formatted) in expected {
        assert_eq!(read(&dir, &name), formatted, "{name}");
    }
}

pub fn listing_and_comparing_change_nothing() {
    let dir = folder(&[
        ("tidy.gol", TIDY),
        ("below/a b.go", UNTIDY),
        ("notes.txt", UNTIDY),
        ("vendor/theirs.go", UNTIDY),
        ("testdata/sample.go", UNTIDY),
    ]);
    let listed = Run::of(gol(&["fmt", "-l", "./..."]).current_dir(&dir)).output();
    assert_eq!(listed, "below/a b.go\n");

    let compared = Run::of(gol(&["fmt", "-d", "."]).current_dir(&dir)).ended_with(1);
    assert_eq!(
        compared.stdout,
        "--- below/a b.go.orig\n+++ below/a b.go\n@@ -1 +1 @@\n-x:=1\n+x := 1\n"
    );
    assert_eq!(read(&dir, "below/a b.go"), UNTIDY);
}

pub fn a_file_is_replaced_whole_or_not_at_all() {
    let large = UNTIDY.repeat(1000);
    let kept = [
        ("script.gol", "x:=1\nf(1 2)\n"),
        ("p.go", "package p\nx:=1\n"),
        ("large.gol", &large),
        ("strict.gol", "#!/bin/gol\nfunc f() {}\n\nf()\nvar x List[0]\n"),
    ];
    let dir = folder(&[&kept[..], &[("tool", UNTIDY)]].concat());
    let tool = dir.path().join("tool");
    fs::set_permissions(&tool, Permissions::from_mode(0o750)).unwrap();
    symlink("tool", dir.path().join("link")).unwrap();

    // The limit on a file's size stands in for a full disk.
    let command =
        "ulimit -f 1; echo 'y:=2' | gol fmt script.gol p.go large.gol strict.gol absent.gol link -";
    let printed = Run::of(shell(command).current_dir(&dir)).ended_with(1).stdout;
    for expected in [
        "script.gol:2:5: syntax error",
        "p.go:2:1: syntax error",
        "cannot write large.gol: File too large",
        "cannot format strict.gol: 5:12: expected type",
        "cannot read absent.gol",
        "\ny := 2\n",
    ] {
        assert!(printed.contains(expected), "no {expected:?} in:\n{printed}");
    }

    for (name, text) in kept {
        assert_eq!(read(&dir, name), text);
    }
    assert_eq!(read(&dir, "tool"), TIDY);
    assert_eq!(fs::metadata(tool).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(dir.path().join("link").is_symlink());
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 6, "a copy is left behind");
}

pub fn the_repositorys_own_sources_are_formatted() {
    const WRONG_ON_PURPOSE: [&str; 3] = ["check", "errors", "syntax"];
    let tests = fs::read_dir(format!("{ROOT}/tests")).unwrap().map(|entry| entry.unwrap().path());
    let is_wanted =
        |dir: &PathBuf| dir.is_dir() && !WRONG_ON_PURPOSE.iter().any(|name| dir.ends_with(name));

    let mut command = gol(&["fmt", "-d", "benches", "examples", "library", "src"]);
    Run::of(command.args(tests.filter(is_wanted)).current_dir(ROOT)).passed();
}

pub fn without_go_one_error_says_what_is_needed() {
    let dir = folder(&[("a.gol", UNTIDY), ("b.gol", UNTIDY)]);
    let mut command = gol(&["fmt", "."]);
    command.current_dir(&dir).env_remove("GOROOT").env("PATH", dir.path());
    let run = Run::of(&mut command).ended_with(1).says("install Go 1.26");
    assert_eq!(run.stderr.matches("needs Go's source").count(), 1, "{}", run.stderr);
}
