//! The `gol` command, as a user calls it.

use std::fs::{self, File};
use std::process::Command;

/// The exit status, standard output and standard error of gol, run beside a file `a b.gol` that holds
/// `source` and is also its standard input.
fn gol(args: &[&str], source: impl AsRef<[u8]>) -> (i32, String, String) {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("a b.gol");
    fs::write(&file, source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gol"));
    let output =
        command.args(args).current_dir(&dir).stdin(File::open(file).unwrap()).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn output(args: &[&str]) -> String {
    let (status, stdout, stderr) = gol(args, "");
    assert_eq!((status, stderr.as_str()), (0, ""));
    stdout
}

fn errors(args: &[&str], source: impl AsRef<[u8]>) -> String {
    let (status, stdout, stderr) = gol(args, source);
    assert_eq!((status, stdout.as_str()), (1, ""));
    stderr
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
    assert_eq!(gol(&["dump", "--ir", "--asm", "-"], "").0, 2);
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
            .starts_with("gol: gol's library has no strings.Absent")
    );
}
