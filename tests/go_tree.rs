//! How gol finds Go's tree, and starts the packages in it. The trees here are made up, so these tests need
//! no Go. `tests/programs/go_tree/` and `tests/library.rs` use the real one.

mod support;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use support::{Run, gol};
use tempfile::TempDir;

const GREETING: &str = "fmt.Println(html.Greeting)";

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// A tree with these files in `src`, and a package `html` that has a greeting.
fn tree(version: &str, files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    write(&root.path().join("VERSION"), &format!("{version}\ntime 2026-01-01T00:00:00Z\n"));
    write(&root.path().join("src/go.mod"), "module std\n\ngo 1.26\n");
    let html = format!("package html\n\nconst Greeting = {version:?}\n");
    for (name, text) in [("html/html.go", html.as_str())].iter().chain(files) {
        write(&root.path().join("src").join(name), text);
    }
    root
}

/// Puts a shell script at `bin/go`.
fn install_go(root: &Path, script: &str) {
    let go = root.join("bin/go");
    write(&go, &format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(go, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Has only `root`'s `bin` on its path.
fn gol_beside(root: &Path, args: &[&str]) -> Command {
    let mut gol = gol(args);
    gol.env_remove("GOROOT").env("PATH", root.join("bin"));
    gol
}

fn gol_in(root: &TempDir, args: &[&str]) -> Command {
    let mut gol = gol(args);
    gol.env("GOROOT", root.path());
    gol
}

#[test]
fn without_go_one_error_says_what_to_install() {
    let empty = tempfile::tempdir().unwrap();
    let source = "import \"net/url\"; import \"image\"; xml.Marshal(url.URL{}, image.Pt(1, 2))";
    let run = Run::of(&mut gol_beside(empty.path(), &["-e", source])).ended_with(1);
    assert_eq!(run.stderr.matches("needs Go's source").count(), 1, "{}", run.stderr);
    run.says("package net/url is not built in").says("install Go 1.26").says("set GOROOT");
}

#[test]
fn built_in_packages_look_for_no_tree() {
    let shim = tempfile::tempdir().unwrap();
    install_go(shim.path(), "echo asked >&2");
    let source =
        "_, err := net.Dial(\"tcp\", \"\"); fmt.Print(len(sha256.Sum256(nil)), err != nil)";
    assert_eq!(Run::of(&mut gol_beside(shim.path(), &["-e", source])).output(), "32 true");
}

#[test]
fn without_go_reflection_leaves_out_the_methods_that_need_it() {
    let empty = tempfile::tempdir().unwrap();
    let source =
        "for method := range reflect.TypeFor[*net.UDPAddr]().Methods() { fmt.Println(method.Name) }
        fmt.Print(reflect.ValueOf(new(net.UDPAddr)).MethodByName(\"Network\").Call(nil)[0])";
    let output = Run::of(&mut gol_beside(empty.path(), &["-e", source])).output();
    assert_eq!(output, "Network\nString\nudp");
}

#[test]
fn the_tree_around_go_is_found_without_starting_it() {
    let root = tree("go1.26.1", &[]);
    install_go(root.path(), "echo asked >&2");
    let links = tempfile::tempdir().unwrap();
    fs::create_dir(links.path().join("bin")).unwrap();
    symlink(root.path().join("bin/go"), links.path().join("bin/go")).unwrap();

    assert_eq!(Run::of(&mut gol_beside(links.path(), &["-e", GREETING])).output(), "go1.26.1\n");
}

#[test]
fn a_shim_is_asked_for_its_tree() {
    let root = tree("go1.26.2", &[]);
    let shim = tempfile::tempdir().unwrap();
    install_go(shim.path(), &format!("echo {}", root.path().display()));
    assert_eq!(Run::of(&mut gol_beside(shim.path(), &["-e", GREETING])).output(), "go1.26.2\n");
}

#[test]
fn another_version_is_asked_for_the_right_one() {
    let right = tree("go1.26.3", &[]);
    let other = tree("go1.27.0", &[]);
    let answer = format!("case $GOTOOLCHAIN in go1.26.*) echo {};; esac", right.path().display());
    install_go(other.path(), &answer);

    for mut gol in [gol_beside(other.path(), &["-e", GREETING]), gol_in(&other, &["-e", GREETING])]
    {
        assert_eq!(Run::of(&mut gol).passed().says("is not Go 1.26").stdout, "go1.26.3\n");
    }
}

#[test]
fn a_tree_that_does_not_fit_is_never_run() {
    let other = tree("go1.25.4", &[]);
    Run::of(&mut gol_in(&other, &["-e", GREETING])).ended_with(1).says("which has no Go 1.26");

    install_go(other.path(), "exit 1");
    Run::of(&mut gol_in(&other, &["-e", GREETING])).ended_with(1).says("could not fetch go1.26");
}

const IMAGE: &str = r#"package image

import (
	"fmt"
	"golang.org/x/note"
)

var first = note.Of("first", second)

var second = note.Of("second", 0)

var _ = note.Of("blank", 0)

var Count = note.Count

func init() { fmt.Println("image's init") }
"#;

const NOTE: &str = r#"package note

import "fmt"

var Count int

var neverUsed = map[string]func(){"": func() { undefined() }}

func Of(what string, _ int) int {
	fmt.Println(what)
	Count++
	return Count
}

func init() { fmt.Println("note's init") }
"#;

fn tree_with_effects() -> TempDir {
    let png = "package png\n\nimport _ \"image\"\n\nfunc init() { print(\"png's init\") }\n";
    let assembly = "//go:build !purego\n\npackage image\n\nfunc init() { panic(0) }\n";
    tree(
        "go1.26.0",
        &[
            ("image/image.go", IMAGE),
            ("image/fast.go", assembly),
            ("image/png/png.go", png),
            ("vendor/golang.org/x/note/note.go", NOTE),
        ],
    )
}

const EFFECTS: &str = "note's init\nsecond\nfirst\nblank\nimage's init\n";

#[test]
fn effects_come_before_main_and_nothing_else_is_checked() {
    let root = tree_with_effects();
    let source = "fmt.Println(\"main\"); fmt.Println(image.Count)";
    for args in [&["-e", source][..], &["--seed", "1", "-e", source]] {
        assert_eq!(Run::of(&mut gol_in(&root, args)).output(), format!("{EFFECTS}main\n3\n"));
    }
}

#[test]
fn a_table_is_filled_on_its_first_use() {
    let lzw = "package lzw\n\nvar squares [4]int\n\nfunc Square(n int) int { return squares[n] }\n\n\
        func init() {\n\tprint(\"filling\")\n\tfor n := range squares {\n\t\tsquares[n] += n * n\n\t}\n}\n";
    let root = tree("go1.26.0", &[("compress/lzw/lzw.go", lzw)]);
    let run = Run::of(&mut gol_in(
        &root,
        &["-e", "print(0); print(lzw.Square(2)); print(lzw.Square(3))"],
    ));
    assert_eq!(run.passed().stderr, "0filling49");
}

#[test]
fn a_session_starts_each_package_once() {
    let root = tree_with_effects();
    let entries = "image.Count + \"\"\nimage.Count\nimport _ \"image/png\"\nimage.Count + 1\n";
    let run = Run::with_input(&mut gol_in(&root, &["repl"]), entries);
    assert_eq!(run.stdout, format!("{EFFECTS}3\n4\n"));
    assert_eq!(run.stderr.matches("png's init").count(), 1);
}

#[test]
fn a_test_that_starts_itself_again_keeps_the_tree() {
    let test = r#"package again

import (
	"html"
	"os"
	"os/exec"
	"testing"
)

func TestAgain(t *testing.T) {
	if os.Getenv("GOROOT") == "" {
		t.Fatal(html.Greeting)
	}
	child := exec.Command(os.Args[0])
	child.Env = []string{}
	output, _ := child.CombinedOutput()
	t.Logf("%s", output)
}
"#;
    let root = tree("go1.26.5", &[]);
    let home = tempfile::tempdir().unwrap();
    write(&home.path().join("again_test.go"), test);

    let run = Run::of(gol_in(&root, &["test", "-v"]).current_dir(home.path())).passed();
    assert!(run.stdout.contains("again_test.go:12: go1.26.5"), "{}", run.stdout);
}

#[test]
fn the_trees_own_tests_run_and_its_packages_are_documented() {
    let test = "package image\n\nimport \"testing\"\n\n\
        func TestOrder(t *testing.T) {\n\tif first != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    let root = tree_with_effects();
    write(&root.path().join("src/image/image_test.go"), test);

    let run = Run::of(gol_in(&root, &["test", "."]).current_dir(root.path().join("src/image")));
    assert!(run.passed().stdout.contains("ok  \timage\t"));
    let manual = Run::of(&mut gol_in(&root, &["doc", "html.Greeting"])).output();
    assert!(manual.contains("const Greeting = \"go1.26.0\""), "{manual}");
}

#[test]
fn the_cache_sees_an_edit_to_the_tree_that_keeps_size_and_date() {
    let escape = |word| {
        format!(
            "package html\n\nimport \"image\"\n\nvar start = image.Note(\"{word}\")\n\nfunc Escape() string {{ return start }}\n"
        )
    };
    let image = |word| {
        format!("package image\n\nfunc Note(text string) string {{ return text + \"{word}\" }}\n")
    };
    let root =
        tree("go1.26.1", &[("html/escape.go", &escape("a")), ("image/image.go", &image("b"))]);
    let run =
        || Run::of(gol_in(&root, &["-e", "fmt.Print(html.Escape())"]).env("GOLDEBUG", "compile"));
    let edit = |name: &str, text: String| {
        let path = root.path().join("src").join(name);
        let date = fs::metadata(&path).unwrap().modified().unwrap();
        write(&path, &text);
        fs::File::open(path).unwrap().set_modified(date).unwrap();
    };

    // Files that have only just been written are read every time.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    assert_eq!(run().says("compiled html.start").stdout, "ab");
    assert_eq!(run().says("restored html.start").stdout, "ab");
    edit("image/image.go", image("c"));
    assert_eq!(run().stdout, "ac");
    edit("html/escape.go", escape("d"));
    assert_eq!(run().stdout, "dc");
}
