//! The files that a pattern of `//go:embed` names.
//!
//! Only what could be published as part of the module can be embedded. It is an error to name
//! anything else, while a directory is taken without it.

use std::fs;
use std::path::Path;

use gol_library::matches_pattern;
use unicode_general_category::{GeneralCategory, get_general_category};

/// Returns paths relative to `dir`.
pub fn find(dir: &Path, pattern: &str, embeds_links: bool) -> Result<Vec<String>, String> {
    let glob = pattern.strip_prefix("all:");
    let elements: Vec<&str> = glob.unwrap_or(pattern).split('/').collect();
    let is_malformed = |element: &&str| {
        matches!(*element, "" | "." | "..") || matches_pattern(element.as_bytes(), b"").is_none()
    };
    if elements.iter().any(is_malformed) {
        return Err("invalid pattern syntax".to_owned());
    }

    let mut search = Search { dir, takes_hidden: glob.is_some(), embeds_links, found: Vec::new() };
    for path in search.matches(&elements) {
        search.add_match(&path)?;
    }
    if search.found.is_empty() {
        return Err("no matching files found".to_owned());
    }
    Ok(search.found)
}

struct Search<'a> {
    dir: &'a Path,
    /// Whether a directory is taken with the names in it that start with `.` or `_`.
    takes_hidden: bool,
    /// Whether the pattern may match a link to a file.
    embeds_links: bool,
    found: Vec<String>,
}

impl Search<'_> {
    /// The paths that match a pattern, element by element.
    fn matches(&self, elements: &[&str]) -> Vec<String> {
        let mut paths = vec![String::new()];
        for element in elements {
            let mut deeper = Vec::new();
            for parent in &paths {
                for name in self.names_in(parent).unwrap_or_default() {
                    if matches_pattern(element.as_bytes(), name.as_bytes()) == Some(true) {
                        deeper.push(joined(parent, &name));
                    }
                }
            }
            paths = deeper;
        }
        paths
    }

    fn add_match(&mut self, path: &str) -> Result<(), String> {
        let refusal = |reason: String| Err(format!("cannot embed {path}: {reason}"));
        for step in Path::new(path).ancestors().filter(|step| *step != "") {
            let shown = step.display();
            if !is_portable(&step.file_name().unwrap_or_default().to_string_lossy()) {
                return refusal(format!("a module cannot contain the name {shown}"));
            }
            if self.dir.join(step).join("go.mod").exists() {
                return refusal(format!("{shown} is another module"));
            }
            if self.dir.join(step).is_symlink()
                && !(self.embeds_links && self.dir.join(step).is_file())
            {
                return refusal(format!("{shown} is a symbolic link"));
            }
        }

        let whole = self.dir.join(path);
        if whole.is_file() {
            self.found.push(path.to_owned());
            return Ok(());
        }
        if !whole.is_dir() {
            return refusal("it is not a regular file".to_owned());
        }

        let before = self.found.len();
        self.add_directory(path)?;
        if self.found.len() == before {
            return refusal("it has no files that can be embedded".to_owned());
        }
        Ok(())
    }

    fn add_directory(&mut self, parent: &str) -> Result<(), String> {
        for name in self.names_in(parent)? {
            let is_hidden = name.starts_with(['.', '_']);
            if is_hidden && !(self.takes_hidden && is_portable(&name)) {
                continue;
            }

            let path = joined(parent, &name);
            let whole = self.dir.join(&path);
            let kind = fs::symlink_metadata(&whole)
                .map_err(|error| format!("cannot read {path}: {}", error.kind()))?;
            if kind.is_dir() {
                if is_portable(&name) && !whole.join("go.mod").exists() {
                    self.add_directory(&path)?;
                }
            } else if !is_portable(&name) {
                return Err(format!(
                    "cannot embed {path}: a module cannot contain the name {name}"
                ));
            } else if kind.is_file() {
                self.found.push(path);
            }
        }
        Ok(())
    }

    /// In order.
    fn names_in(&self, path: &str) -> Result<Vec<String>, String> {
        let unreadable = |error: std::io::Error| format!("cannot read {path}: {}", error.kind());
        let mut names = Vec::new();
        for entry in fs::read_dir(self.dir.join(path)).map_err(unreadable)? {
            names.push(entry.map_err(unreadable)?.file_name().to_string_lossy().into_owned());
        }
        names.sort();
        Ok(names)
    }
}

fn joined(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

/// Whether a published module can have a file of this name: one that suits every system, and is not
/// version control's.
fn is_portable(name: &str) -> bool {
    use GeneralCategory::*;
    let is_allowed = |character: char| {
        let is_letter = matches!(
            get_general_category(character),
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
        );
        is_letter || character.is_ascii_digit() || " !#$%&()+,-.=@[]^_{}~".contains(character)
    };
    let stem = name.split('.').next().unwrap_or(name).to_ascii_uppercase();
    let is_windows_device = matches!(
        stem.as_bytes(),
        b"AUX"
            | b"CON"
            | b"NUL"
            | b"PRN"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    );
    let is_version_control = matches!(name, ".bzr" | ".git" | ".hg" | ".svn");
    name.chars().all(is_allowed)
        && !name.ends_with('.')
        && !is_windows_device
        && !is_version_control
}
