//! Keeps the README and the manual true. The blocks of a page run in order in one folder, which has
//! `examples/` in it, and the words on a block's fence say how:
//!
//! | Fence | Test |
//! |---|---|
//! | `go` | It runs and succeeds. |
//! | `go refused` | It has a compile error. |
//! | `go NAME` | It is saved for the blocks below, one of which names it. |
//! | `diff NAME` | The change is made in that file. |
//! | `sh` | If it uses gol and not cargo, each command succeeds. |
//! | `console` | The lines after `$ `, or after `gol> ` at the REPL, print the others. `...` is any lines. |
//! | `console varies` | The same, but any number will do for another. |
//!
//! The Rust in docs/embedding.md is the crate's doctest, and `tests/tools` gives Neovim the Lua in docs/tools.md.

mod support;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use support::{ROOT, Run, fits, gol, shell};

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn read(path: PathBuf) -> Page {
        let text = fs::read_to_string(&path);
        Page { text: text.unwrap_or_else(|error| panic!("{}: {error}", path.display())), path }
    }

    /// The fence and the body of each.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    }

    fn prose(&self) -> String {
        self.text.split("```").step_by(2).collect()
    }

    fn has_anchor(&self, anchor: &str) -> bool {
        let slug = |heading: &str| {
            let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
            String::from_iter(heading.trim().to_lowercase().chars().filter(kept)).replace(' ', "-")
        };
        self.prose()
            .lines()
            .any(|line| line.starts_with('#') && slug(line.trim_matches('#')) == anchor)
    }
}

fn pages() -> impl Iterator<Item = Page> {
    let root = Path::new(ROOT);
    let folders = ["docs", "docs/internals"].map(|name| fs::read_dir(root.join(name)).unwrap());
    let manual = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let manual = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let others = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| root.join(name));
    manual.chain(others).map(Page::read)
}

#[test]
fn every_program_does_what_its_page_says() {
    for page in pages() {
        let folder = tempfile::tempdir().unwrap();
        symlink(Path::new(ROOT).join("examples"), folder.path().join("examples")).unwrap();
        for (fence, body) in page.blocks() {
            println!("{}: {fence}", page.path.display());
            match Vec::from_iter(fence.split_whitespace())[..] {
                ["go"] => _ = Run::of(gol(&["-e", body]).current_dir(&folder)).passed(),
                ["go", "refused"] => _ = Run::of(&mut gol(&["check", "-e", body])).ended_with(1),
                ["go", name] => {
                    let is_used = |(fence, body): (&str, &str)| {
                        fence.starts_with("console") && body.contains(name)
                    };
                    assert!(page.blocks().any(is_used), "nothing runs {name}");
                    fs::write(folder.path().join(name), body).unwrap();
                }
                ["diff", name] => apply(body, &folder.path().join(name)),
                ["sh"] if body.contains("gol ") && !body.contains("cargo ") => {
                    Run::of(shell(&format!("set -e\n{body}")).current_dir(&folder)).passed();
                }
                ["console"] => play(body, folder.path(), str::to_owned),
                ["console", "varies"] => play(body, folder.path(), without_numbers),
                ["sh" | "text" | "rust" | "toml" | "lua"] => {}
                _ => panic!("what is to be done with this block?"),
            }
        }
    }
}

fn apply(diff: &str, file: &Path) {
    let without = |sign: char| {
        let kept = diff.split_inclusive('\n').filter(|line| !line.starts_with(sign));
        String::from_iter(kept.map(|line| &line[1..]))
    };
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(text.matches(&without('+')).count(), 1, "{diff}");
    fs::write(file, text.replace(&without('+'), &without('-'))).unwrap();
}

fn play(transcript: &str, folder: &Path, blur: fn(&str) -> String) {
    let prompt = if transcript.starts_with("gol> ") { "gol> " } else { "$ " };
    let mut typed = String::new();
    let mut expected = String::new();
    for line in transcript.split_inclusive('\n') {
        match line.strip_prefix(prompt) {
            Some(command) => typed += command,
            None => expected += if line.trim() == "..." { "…" } else { line },
        }
    }

    let printed = match prompt {
        "$ " => Run::of(shell(&typed).current_dir(folder)).stdout,
        _ => Run::with_input(shell("gol repl").current_dir(folder), typed).stdout,
    };
    // A search shows its progress only if it is slow.
    let lines = printed.split_inclusive('\n').filter(|line| !line.starts_with("gol: explored "));
    let printed = String::from_iter(lines);
    assert!(
        fits(&blur(&printed), &blur(&expected), "…"),
        "{transcript}\nbut it prints:\n{printed}"
    );
}

fn without_numbers(text: &str) -> String {
    let mut letters =
        Vec::from_iter(text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }));
    letters.dedup_by(|a, b| (*a, *b) == ('0', '0'));
    String::from_iter(letters)
}

/// A link whose text is a name, such as [`rt0`](…), must lead to a Rust file that has the name.
#[test]
fn every_link_leads_where_it_says() {
    for page in pages() {
        let prose = page.prose();
        for (at, _) in prose.match_indices("](") {
            let before = &prose[..at];
            let target = prose[at + 2..].split(')').next().unwrap();
            let is_in_code = before.matches('`').count() % 2 == 1;
            if is_in_code || target.contains("://") {
                continue;
            }

            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let name = before.strip_suffix('`').and_then(|rest| rest.rsplit('`').next());
            let is_sound =
                match name.filter(|name| file.ends_with(".rs") && !name.contains(['.', '/'])) {
                    _ if !path.exists() => false,
                    Some(name) => Page::read(path).text.contains(name),
                    None => anchor.is_empty() || Page::read(path).has_anchor(anchor),
                };
            assert!(is_sound, "{}: {name:?} at {target}", page.path.display());
        }
    }
}

#[test]
fn every_path_that_is_quoted_exists() {
    let folders = ["src/", "runtime/src/", "library/src/", "tests/", "examples/", "benches/"];
    for page in pages() {
        for code in page.prose().split('`').skip(1).step_by(2) {
            let is_pattern = code.contains(|c: char| c.is_uppercase() || " *{".contains(c));
            if folders.iter().any(|folder| code.starts_with(folder)) && !is_pattern {
                assert!(Path::new(ROOT).join(code).exists(), "{}: {code}", page.path.display());
            }
        }
    }
}
