//! The `gol` command, as a user calls it.

mod support;

use std::fs;
use std::os::unix::process::CommandExt;

use support::{Run, folder, gol};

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
fn check_takes_scripts_programs_and_packages_at_once() {
    let dir = folder(&[
        ("go.mod", "module m\ngo 1.26\n"),
        ("main.go", "package main\nimport \"m/faulty\"\nfunc main() { helper(faulty.X) }"),
        ("helper.go", "package main\nfunc helper(int) {}"),
        ("faulty/x.go", "package faulty\nvar X int = a"),
        ("scripts/good.gol", "x := 1"),
        ("scripts/bad.gol", "x := b"),
        ("scripts/good_test.gol", "func TestX(t *testing.T) { t.Log(x) }"),
        ("pair/tool.gol", "println()"),
        ("lone/one.go", "package main\nfunc main() {}"),
        ("lone/two.go", "package main\nfunc main() {}"),
        ("pair/a.go", "package pair\nvar A = B"),
        ("pair/b.go", "package pair\nvar B = 1"),
        ("pair/a_test.go", "package pair\nvar _ = A + c"),
    ]);
    let check = |paths: &str| {
        let run = Run::of(gol(&["check"]).args(paths.split(' ')).current_dir(&dir));
        let titles = run.stderr.lines().filter(|line| !line.starts_with([' ', '─']));
        let titles = Vec::from_iter(titles).join("\n");
        assert_eq!(run.status, i32::from(!titles.is_empty()));
        titles
    };
    assert_eq!(check("./..."), "faulty/x.go:2:13: undefined: a\nscripts/bad.gol:1:6: undefined: b");
    assert_eq!(check("scripts/good.gol lone/one.go lone/two.go pair/a.go pair/b.go lone pair"), "");
    assert_eq!(check("scripts/bad.gol scripts/good.gol"), "scripts/bad.gol:1:6: undefined: b");
    assert_eq!(check("scripts/good.gol scripts/good_test.gol"), "");
    assert_eq!(check("pair/a_test.go"), "pair/a_test.go:2:13: undefined: c");
    assert_eq!(check("./absent/..."), "gol: ./absent/... matches no packages");
}

#[test]
fn a_ban_on_executable_memory_is_named_as_the_cause() {
    let forbid = || {
        let refusal = libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN);
        // SAFETY: this request takes only numbers.
        match unsafe { libc::prctl(libc::PR_SET_MDWE, refusal, 0_u64, 0_u64, 0_u64) } {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        }
    };
    let mut command = gol(&["-e", "println()"]);
    // SAFETY: the closure makes only a system call.
    match unsafe { command.pre_exec(forbid) }.output() {
        Ok(output) => _ = Run::from(output).ended_with(1).says("PR_SET_MDWE"),
        // Linux has had the setting since 6.3.
        Err(error) => assert_eq!(error.raw_os_error(), Some(libc::EINVAL)),
    }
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
fn each_stray_byte_order_mark_is_reported() {
    let errors = errors(&["check", "-"], "\u{feff}// a\n\u{feff}// b\n// \u{feff}c\n");
    assert_eq!(errors.matches("invalid byte order mark").count(), 2, "{errors}");
}

#[test]
fn a_blank_package_name_hides_no_other_error() {
    let errors = errors(&["check", "-"], "package _\nvar a int = true\n");
    assert!(errors.contains("invalid package name _") && errors.contains("<stdin>:2:"), "{errors}");
}

#[test]
fn a_failure_to_embed_is_reported_at_the_directive() {
    let errors = errors(&["check", "-"], "package p\n//go:embed absent.txt\nvar text string\n");
    assert!(errors.starts_with("<stdin>:2:1: go:embed: pattern absent.txt"), "{errors}");
}

#[test]
fn the_command_describes_itself() {
    assert_eq!(output(&["--version"]), format!("gol {}\n", env!("CARGO_PKG_VERSION")));
    assert_eq!(output(&["version"]), output(&["--version"]));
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
    assert_eq!(
        errors(&["doc", "strings.Absent"], ""),
        "gol: found no documentation for strings.Absent\n  Help: `gol doc strings` lists what it has\n"
    );
}

#[test]
fn doc_finds_a_name_as_go_doc_does() {
    assert_eq!(output(&["doc", "strings", "Cut"]), output(&["doc", "strings.Cut"]));
    assert!(output(&["doc", "rand.Intn"]).starts_with("package rand // import \"math/rand\"\n"));
    assert!(output(&["doc", "rand.IntN"]).starts_with("package rand // import \"math/rand/v2\"\n"));
    assert!(output(&["doc", "append"]).contains("\nfunc append("));
    assert!(output(&["doc", "exec.Cmd.Dir"]).contains("\nfield Cmd.Dir string"));

    let format = output(&["doc", "time.Format"]);
    assert_eq!(format, output(&["doc", "time.Time.Format"]));
    assert!(format.contains("Mon Jan 2 15:04:05 MST 2006"), "{format}");
}

#[test]
fn doc_knows_the_users_packages_and_scripts() {
    let shapes = "// Package shapes measures.\npackage shapes\n\n  // Area is a product.\n  func Area(w, h int) int { return w * h }\nfunc hidden() {}";
    let dir = folder(&[
        ("go.mod", "module example.com/m\ngo 1.26\n"),
        ("geometry/shapes/area.go", shapes),
        (
            "tool.gol",
            "#!/usr/bin/env gol\n// It counts.\n\ncount()\n// count prints.\nfunc count() {}",
        ),
        ("broken/a.go", "package broken\nfunc F(1) {}"),
    ]);
    let doc = |within: &str, topic: &str| {
        Run::of(gol(&["doc"]).args(topic.split(' ')).current_dir(dir.path().join(within)))
    };

    let heading = "package shapes // import \"example.com/m/geometry/shapes\"\n\n";
    let overview = format!("{heading}Package shapes measures.\n\nfunc Area(w, h int) int\n");
    for topic in ["./geometry/shapes", "example.com/m/geometry/shapes", "shapes"] {
        assert_eq!(doc(".", topic).output(), overview);
    }
    let page = format!("{heading}func Area(w, h int) int\n    Area is a product.\n");
    for (within, topic) in
        [(".", "shapes.Area"), ("geometry/shapes", "Area"), ("geometry/shapes", ". area")]
    {
        assert_eq!(doc(within, topic).output(), page);
    }

    assert_eq!(doc(".", "tool.gol").output(), "// tool.gol\n\nIt counts.\n\nfunc count()\n");
    assert!(doc(".", "tool.gol count").output().ends_with("    count prints.\n"));
    doc(".", "shapes.hidden").ended_with(1).says("found no documentation");
    doc("geometry/shapes", "..").ended_with(1).says("found no documentation");
    doc(".", "./broken").ended_with(1).says("broken/a.go:2:8: ");
}

#[test]
fn doc_keeps_the_comments_of_fields() {
    let command = output(&["doc", "exec.Cmd"]);
    let (before, _) = command.split_once("\tWaitDelay ").unwrap();
    assert!(before.lines().last().unwrap().starts_with("\t// "), "{command}");
}
