//! Finding a program's packages on disk, and what their manifests and directives mean.

mod support;

use std::fs;
use std::path::Path;

use gol::load::{Input, load, tests};
use gol::source::SourceMap;
use gol::syntax::NodeIds;
use support::Run;

const GO_MOD: (&str, &str) = ("go.mod", "module example.com/app\n\ngo 1.26\n");

/// Loads `root` from a tree of files, and gives a line for each file loaded, or for each error.
fn load_tree(root: &str, files: &[(&str, &str)]) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    let top = dir.path().canonicalize().unwrap();
    for (name, text) in files {
        fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
        fs::write(top.join(name), text).unwrap();
    }

    let mut sources = SourceMap::new();
    let lines: Vec<String> =
        match load(&Input::Path(top.join(root)), &mut sources, &mut NodeIds::default()) {
            Ok(packages) => packages
                .iter()
                .flat_map(|package| package.files.iter().map(move |file| (&package.path, file)))
                .map(|(path, file)| {
                    format!("{path} {} 1.{}", sources.position(file.span).file, file.version.0)
                })
                .collect(),
            Err(errors) => errors
                .into_iter()
                .map(|error| {
                    format!(
                        "{}{}",
                        error.title,
                        error.hint.map_or(String::new(), |hint| format!(" ({hint})"))
                    )
                })
                .collect(),
        };
    lines.iter().map(|line| line.replace(&format!("{}/", top.display()), "")).collect()
}

/// The one error of a main package that imports `path`.
fn import_error(path: &str, others: &[(&str, &str)]) -> String {
    let main = format!("package main\nimport \"{path}\"");
    let [error] =
        load_tree("main.go", &[others, &[("main.go", &main)]].concat()).try_into().unwrap();
    error
}

#[test]
fn packages_come_once_each_and_after_what_they_import() {
    let files = [
        GO_MOD,
        (
            "cmd/x/main.go",
            "package main\nimport (\"example.com/app/a\"; \"example.com/app/internal/b\")",
        ),
        ("cmd/x/extra.gol", "package main"),
        ("a/a.go", "package a\nimport \"example.com/app/internal/b\""),
        ("internal/b/b.go", "package b"),
    ];
    let expected = [
        "example.com/app/internal/b internal/b/b.go 1.26",
        "example.com/app/a a/a.go 1.26",
        "main cmd/x/extra.gol 1.26",
        "main cmd/x/main.go 1.26",
    ];
    assert_eq!(load_tree("cmd/x", &files), expected);
}

#[test]
fn replaced_and_vendored_modules_keep_their_own_versions() {
    let manifest = "module app // name\r\ngo 1.23.1\r\nrequire (\r\n\tx.org/r v0.1.0\r\n)\r\nreplace x.org/r v0.1.0 => \"./my r\"\r\n";
    let mut files = vec![
        ("go.mod", manifest),
        ("main.go", "package main\nimport \"x.org/r/sub\""),
        ("my r/go.mod", "module x.org/r\ngo 1.18"),
        ("my r/sub/sub.go", "package sub"),
    ];
    assert_eq!(load_tree("", &files), ["x.org/r/sub my r/sub/sub.go 1.18", "main main.go 1.23"]);

    files.extend([
        ("go.mod", "module app\ngo 1.23\nrequire x.org/r v0.1.0"),
        ("vendor/modules.txt", "# x.org/r v0.1.0\n## explicit; go 1.20\nx.org/r/sub\n"),
        ("vendor/x.org/r/sub/sub.go", "package sub"),
    ]);
    let expected = ["x.org/r/sub vendor/x.org/r/sub/sub.go 1.20", "main main.go 1.23"];
    assert_eq!(load_tree("", &files), expected);
}

#[test]
fn constraints_apply_to_a_directory_but_not_to_a_named_file() {
    let files = [
        ("go.mod", "module app\ngo 1.20"),
        ("a.go", "package main"),
        ("a_test.go", "package main_test"),
        ("a_windows.go", "not Go"),
        ("gen.go", "//go:build ignore\n\npackage other"),
        ("new.go", "//go:build go1.22\n\npackage main"),
    ];
    assert_eq!(load_tree("", &files), ["main a.go 1.20", "main new.go 1.22"]);
    assert_eq!(load_tree("gen.go", &files), ["main gen.go 1.27"]);
}

#[test]
fn a_directory_holds_exactly_one_package() {
    assert_eq!(load_tree("d", &[("d/notes.txt", "")]), ["no Go files in d"]);
    assert_eq!(
        load_tree("d", &[("d/a.go", "//go:build js\n")]),
        ["build constraints exclude all Go files in d"]
    );
    let mixed = [("a.go", "package a"), ("b.go", "package b")];
    assert_eq!(load_tree("", &mixed), ["found packages a and b in one directory"]);
}

#[test]
fn a_cycle_is_spelled_out() {
    let files = [
        ("go.mod", "module m"),
        ("a/a.go", "package a; import \"m/b\""),
        ("b/b.go", "package b; import \"m/a\""),
    ];
    assert!(
        import_error("m/a", &files)
            .starts_with("import cycle not allowed: m/a imports m/b imports m/a")
    );
}

#[test]
fn an_import_that_fails_says_why() {
    let files = [
        ("go.mod", "module m\ngo 1.26\nrequire x.org/dep v1.0.0"),
        ("tool/main.go", "package main"),
        ("a/internal/x/x.go", "package x"),
    ];
    for (path, expected) in [
        ("C", "gol does not support cgo"),
        ("internal/raw", "use of internal package internal/raw not allowed"),
        ("m/a/internal/x", "use of internal package m/a/internal/x not allowed"),
        ("stirngs", "did you mean \"strings\"?"),
        ("rand", "did you mean \"math/rand\"?"),
        ("./tool", "is relative"),
        ("m/tool", "is a program, not an importable package"),
        ("m/absent", "there is no directory absent"),
        ("x.org/dep/sub", "missing go.sum entry for x.org/dep v1.0.0"),
        ("y.org/other", "no module in go.mod provides it: run `go get y.org/other`"),
    ] {
        let error = import_error(path, &files);
        assert!(error.contains(expected), "{error}");
    }
    assert!(import_error("dep/sub", &[]).contains("go.mod, and this source has none"));
}

#[test]
fn a_missing_package_is_reported_once() {
    let text = "package main\nimport _ \"y.org/other\"";
    assert_eq!(load_tree("", &[GO_MOD, ("a.go", text), ("b.go", text)]).len(), 1);
}

#[test]
fn a_faulty_manifest_is_refused() {
    for (manifest, expected) in [
        ("module m\ngo 1.99", "this module needs Go 1.99, and gol runs Go 1.27"),
        ("module m\nreplace a", "malformed replace line in go.mod"),
        ("go 1.26", "go.mod does not name its module"),
    ] {
        let errors = load_tree("", &[("go.mod", manifest), ("a.go", "package a")]);
        assert!(errors[0].starts_with(expected), "{errors:?}");
    }
}

#[test]
fn embedding_needs_a_plain_variable_and_files_that_fit_it() {
    for (pattern, declaration, problem) in [
        ("c.txt", "var s string", "pattern c.txt: no matching files found"),
        ("../a.txt", "var s string", "pattern ../a.txt: invalid pattern syntax"),
        ("\"a.txt", "var s string", "a quoted pattern is malformed"),
        (r#""a\"b""#, "var s string", "pattern a\"b: no matching files found"),
        ("*.txt", "var s []byte", "only a variable of type embed.FS can hold several files"),
        ("a.txt", "var s = 1", "it must stand above a single variable with a type and no value"),
    ] {
        let main = format!("package main\nimport _ \"embed\"\n//go:embed {pattern}\n{declaration}");
        let files = [("main.go", main.as_str()), ("a.txt", ""), ("b.txt", "")];
        assert_eq!(load_tree("main.go", &files), [format!("go:embed: {problem}")]);
    }
}

#[test]
fn a_directory_of_any_name_can_be_tested() {
    let dir = tempfile::Builder::new().prefix("my (tests) ").tempdir().unwrap();
    fs::write(dir.path().join("a_test.go"), "package a\nfunc TestA(t *testing.T) {}").unwrap();
    let target = tests::Target::Directory(dir.path().to_owned());
    let suite = tests::load(
        &target,
        &Default::default(),
        None,
        &mut SourceMap::new(),
        &mut NodeIds::default(),
    );
    assert_eq!((suite.errors, suite.names), (vec![], vec!["TestA".to_owned()]));
}

#[test]
fn a_linked_script_is_at_home_where_the_link_leads() {
    let module = tempfile::tempdir().unwrap();
    let bin = tempfile::tempdir().unwrap();
    let script = "import \"example.com/app/lib\"\n//go:embed go.mod\nvar text string";
    fs::create_dir(module.path().join("lib")).unwrap();
    for (name, text) in [GO_MOD, ("lib/lib.go", "package lib"), ("tool.gol", script)] {
        fs::write(module.path().join(name), text).unwrap();
    }
    let link = bin.path().join("tool");
    std::os::unix::fs::symlink(module.path().join("tool.gol"), &link).unwrap();
    let packages = load(&Input::Path(link), &mut SourceMap::new(), &mut NodeIds::default());
    assert_eq!(packages.unwrap()[0].path, "example.com/app/lib");
}

/// Plays a file of `tests/packages`, whose lines are:
///
/// | Line | Meaning |
/// |---|---|
/// | `=== title` | Starts a case, in an empty directory. |
/// | `-- name --` | Writes the lines below to a file. |
/// | `$ command` | Must succeed, and print the lines below, in which `…` stands for any text. |
/// | `! command` | Must fail, and print each of the lines below somewhere. |
///
/// A command follows `packages/prelude.sh`.
fn play(script: &str) {
    for case in script.split("=== ").skip(1) {
        let (title, rest) = case.split_once('\n').unwrap();
        let mut steps: Vec<(&str, String)> = Vec::new();
        for line in rest.lines() {
            if ["-- ", "$ ", "! "].iter().any(|mark| line.starts_with(mark)) {
                steps.push((line, String::new()));
            } else {
                steps.last_mut().unwrap().1 += &format!("{line}\n");
            }
        }

        let dir = tempfile::tempdir().unwrap();
        for (heading, body) in &steps {
            play_step(title, heading, body.trim_end(), dir.path());
        }
    }
}

fn play_step(title: &str, heading: &str, body: &str, dir: &Path) {
    let (mark, rest) = heading.split_once(' ').unwrap();
    if mark == "--" {
        let file = dir.join(rest.strip_suffix(" --").unwrap());
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("{body}\n")).unwrap();
        return;
    }

    let mut shell = support::shell(&format!("{}\n{rest}", include_str!("packages/prelude.sh")));
    let Run { status, stdout, .. } = Run::of(shell.current_dir(dir));
    let is_right = if mark == "$" {
        status == 0 && support::fits(stdout.trim_end(), body, "…")
    } else {
        status != 0 && body.lines().all(|line| stdout.contains(line))
    };
    assert!(is_right, "{title}: {heading}\nwanted:\n{body}\ngot status {status} and:\n{stdout}");
}

#[test]
fn replacements_follow_versions() {
    play(include_str!("packages/replace.txt"));
}

#[test]
fn vendored_code_is_what_the_manifests_name() {
    play(include_str!("packages/vendor.txt"));
}

#[test]
fn modules_have_gos_versions_and_order_of_initialisation() {
    play(include_str!("packages/language.txt"));
}

#[test]
fn a_program_knows_its_modules_and_says_how_it_fails() {
    play(include_str!("packages/debug.txt"));
}

#[test]
fn tests_run_in_bubbles() {
    play(include_str!("packages/synctest.txt"));
}

#[test]
fn link_names_are_followed_or_refused() {
    play(include_str!("packages/linkname.txt"));
}

#[test]
fn assembly_is_provided_or_refused() {
    play(include_str!("packages/assembly.txt"));
}

#[test]
fn published_modules_come_from_the_cache() {
    play(include_str!("packages/cache.txt"));
}

#[test]
fn reliance_on_gos_layouts_is_served_or_refused() {
    play(include_str!("packages/layouts.txt"));
}

#[test]
fn a_workspace_joins_modules() {
    play(include_str!("packages/workspace.txt"));
}

#[test]
fn a_program_chooses_its_defaults() {
    play(include_str!("packages/godebug.txt"));
}

#[test]
fn only_what_a_module_can_hold_is_embedded() {
    play(include_str!("packages/embed.txt"));
}

#[test]
fn patterns_and_saved_inputs_choose_what_is_tested() {
    play(include_str!("packages/tests.txt"));
}

#[test]
fn scripts_are_tested_apart_and_do_not_run() {
    play(include_str!("packages/script_tests.txt"));
}

#[test]
fn coverage_is_measured_as_go_measures_it() {
    play(include_str!("packages/coverage.txt"));
}
