//! The `gol` command, as a user calls it.

mod support;

use std::fs;

use support::{Run, gol};

/// Runs gol beside a file `a b.gol` that holds `source`, which is also its standard input.
fn run(args: &[&str], source: impl AsRef<[u8]>) -> Run {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("a b.gol"), &source).unwrap();
    Run::with_input(gol(args).current_dir(&dir), source)
}

fn output(args: &[&str]) -> String {
    run(args, "").output()
}

fn errors(args: &[&str], source: impl AsRef<[u8]>) -> String {
    let run = run(args, source).ended_with(1);
    assert_eq!(run.stdout, "");
    run.stderr
}

#[test]
fn every_way_to_give_source_names_it_in_errors() {
    for (args, name) in [
        (&["a b.gol"][..], "a b.gol"),
        (&["a b.gol", "check", "--help", "-e"], "a b.gol"),
        (&["run", "a b.gol", "--version"], "a b.gol"),
        (&["run", "-"], "<stdin>"),
        (&["-e", "f(1 2)", "argument"], "-e"),
        (&["check", "."], "a b.gol"),
        (&["check", "-e", "f(1 2)"], "-e"),
        (&["dump", "--asm", "-"], "<stdin>"),
    ] {
        let errors = errors(args, "f(1 2)");
        assert!(errors.starts_with(&format!("{name}:1:5: syntax error")), "{args:?}: {errors}");
        assert!(!errors.contains('\x1b'), "colour in a pipe");
    }
}

#[test]
fn check_takes_any_package_and_runs_nothing() {
    assert_eq!(output(&["check", "-e", "package p; func F() int { return 1 }"]), "");
    assert_eq!(output(&["check", "-e", "fmt.Println(1)"]), "");
    let errors = errors(&["check", "-"], "package p\nvar x int = y");
    assert!(errors.starts_with("<stdin>:2:13: undefined: y"), "{errors}");
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    assert_eq!(
        errors(&["check", "absent.gol"], ""),
        "gol: cannot read absent.gol: no such file or directory\n"
    );
}

#[test]
fn the_habits_of_go_get_advice() {
    let several = errors(&["run", "a b.gol", "a b.gol"], "package main\nfunc helper() {}");
    assert!(several.starts_with("gol: there is nothing to run"), "{several}");
    assert!(several.ends_with("to run several files, name their directory\n"), "{several}");
    assert!(errors(&["build", "."], "").ends_with("`gol --help` lists the commands\n"));
    assert_eq!(errors(&["absent.gol", "absent.gol"], "").lines().count(), 1);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let clean = "#!/usr/bin/env gol\nx := `a\nb`\ny := )\n";
    let expected = errors(&["check", "-"], clean);
    assert!(expected.starts_with("<stdin>:4:6: "), "{expected}");
    for variant in
        [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), clean.trim_end().to_owned()]
    {
        assert_eq!(errors(&["check", "-"], variant), expected);
    }
}

#[test]
fn other_encodings_are_named_as_the_cause() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    for (source, expected) in [
        (utf16("\u{feff}package p", u16::to_le_bytes), "gol: <stdin> is in UTF-16"),
        (utf16("package p", u16::to_be_bytes), "gol: <stdin> is in UTF-16"),
        (b"package p\n// caf\xe9\n".to_vec(), "<stdin>:2:7: invalid UTF-8 encoding"),
        (b"// old\rprintln(1)\r".to_vec(), "<stdin>:1:7: lines end in a carriage return alone"),
        (b"package p\n\0".to_vec(), "<stdin>:2:1: invalid NUL character"),
    ] {
        let errors = errors(&["check", "-"], source);
        assert!(errors.starts_with(expected), "{errors}");
    }
}

#[test]
fn the_command_describes_itself() {
    assert_eq!(output(&["--version"]), format!("gol {}\n", env!("CARGO_PKG_VERSION")));
    assert!(output(&["--help"]).contains("Usage: gol"));
    assert!(output(&["completions", "bash"]).contains("--clif"));
    run(&["dump", "--ir", "--asm", "-"], "").ended_with(2).says("cannot be used with");
}

#[test]
fn doc_shows_exported_declarations_without_bodies() {
    let packages = output(&["doc"]);
    assert!(packages.contains("\nstrings") && !packages.contains("internal/"), "{packages}");
    assert!(output(&["doc", "strings"]).contains("\ntype Builder struct { ... }\n"));
    let builder = output(&["doc", "strings.builder"]);
    assert!(
        builder.contains("// Has unexported fields.") && builder.contains(") Len() int\n"),
        "{builder}"
    );
    assert!(!output(&["doc", "strings.Builder.Len"]).contains('{'));
    assert!(
        errors(&["doc", "strings.Absent"], "")
            .starts_with("gol: the library has no strings.Absent")
    );
}

#[test]
fn doc_finds_a_name_as_go_doc_does() {
    assert_eq!(output(&["doc", "strings", "Cut"]), output(&["doc", "strings.Cut"]));
    assert!(output(&["doc", "rand.Intn"]).starts_with("package rand // import \"math/rand\"\n"));
    assert!(output(&["doc", "rand.IntN"]).starts_with("package rand // import \"math/rand/v2\"\n"));
    assert!(errors(&["doc", "./mine"], "").starts_with("gol: the library has no ./mine\n"));
}

#[test]
fn doc_keeps_the_comments_of_fields() {
    let command = output(&["doc", "exec.Cmd"]);
    let (before, _) = command.split_once("\tWaitDelay ").unwrap();
    assert!(before.lines().last().unwrap().starts_with("\t// "), "{command}");
}
