//! Runs every Go program in the README and the manual, and follows every link between files.
//!
//! A fence marked `go` must succeed under `gol run`. Words after `go` change that: `test` runs it by
//! `gol test`, `refused` expects a compile error, and `fails` expects a schedule search to find its bug.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([root.join("README.md")]);
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_program_does_what_its_page_says() {
    let mut count = 0;
    for (page, text) in pages() {
        for (fence, source) in
            text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
        {
            let (file, command, status): (_, &[_], _) = match fence {
                "go" => ("program.gol", &["run"], 0),
                "go test" => ("program_test.go", &["test"], 0),
                "go refused" => ("program.gol", &["check"], 1),
                "go fails" => ("program.gol", &["run", "--explore", "1000"], 1),
                _ => continue,
            };
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(file), source).unwrap();
            let mut gol = Command::new(env!("CARGO_BIN_EXE_gol"));
            let output = gol
                .args(command)
                .arg(file)
                .current_dir(&folder)
                .stdin(Stdio::null())
                .output()
                .unwrap();
            let report = String::from_utf8_lossy(&output.stderr);
            assert_eq!(
                output.status.code(),
                Some(status),
                "{}:\n{source}\n{report}",
                page.display()
            );
            assert!(
                fence != "go fails" || report.contains("--seed"),
                "{}: {report}",
                page.display()
            );
            count += 1;
        }
    }
    assert!(count >= 3, "only {count} programs were found");
}

#[test]
fn every_link_leads_to_a_file() {
    for (page, text) in pages() {
        let prose: String =
            text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2)).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(
                page.with_file_name(target).exists() || target.is_empty(),
                "{}: {target}",
                page.display()
            );
        }
    }
}
