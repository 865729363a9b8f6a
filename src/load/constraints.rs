//! Which files belong to a package here: file names and `//go:build` lines.

use std::borrow::Cow;
use std::path::Path;

use crate::syntax::ast::GoVersion;

const OS: &str = "linux";

const SYSTEMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 \
    solaris wasip1 windows zos";
const ARCHITECTURES: &str = "386 amd64 amd64p32 arm arm64 arm64be armbe loong64 mips mips64 mips64le mips64p32 \
    mips64p32le mipsle ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";

/// The tags by which packages choose Go in place of assembly, or of what only suits Go's runtime.
const PORTABLE_TAGS: [&str; 5] = ["purego", "noasm", "safe", "nounsafe", "math_big_pure_go"];

/// Bounds the recursion over a constraint.
const MAX_NESTING: usize = 100;

/// What a package's files are [chosen](super::selection) for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Amd64,
    /// One with amd64's sizes and byte order, for which hardly anyone writes assembly.
    Plain,
    /// One that no file names.
    Unnamed,
}

impl Architecture {
    fn has_tag(self, tag: &str) -> bool {
        match self {
            Architecture::Amd64 => matches!(tag, "amd64" | "amd64.v1"),
            Architecture::Plain => tag == "mips64le",
            Architecture::Unnamed => false,
        }
    }
}

/// Whether a file of this name is part of its directory's package.
pub fn is_source(name: &str) -> bool {
    suits(name) && !is_test(name)
}

pub fn is_test(name: &str) -> bool {
    name.ends_with("_test.go") || name.ends_with("_test.gol")
}

/// Whether a file of this name is source or a test for any system.
pub fn is_go(name: &str) -> bool {
    (name.ends_with(".go") || name.ends_with(".gol")) && !name.starts_with(['.', '_'])
}

/// The same for this system.
pub fn suits(name: &str) -> bool {
    suits_on(Path::new(name), Architecture::Amd64)
}

pub fn suits_on(file: &Path, architecture: Architecture) -> bool {
    let name = &*file.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or(name);
    let suffixes: Vec<&str> =
        stem.strip_suffix("_test").unwrap_or(stem).split('_').skip(1).collect();
    let is_in = |list: &str, word| list.split(' ').any(|known| known == word);
    let suits = match suffixes[..] {
        [.., os, arch] if is_in(SYSTEMS, os) && is_in(ARCHITECTURES, arch) => {
            os == OS && architecture.has_tag(arch)
        }
        [.., last] if is_in(SYSTEMS, last) || is_in(ARCHITECTURES, last) => {
            last == OS || architecture.has_tag(last)
        }
        _ => true,
    };
    is_go(name) && suits
}

/// What the build constraint at the top of a file says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub holds: bool,
    /// The oldest Go in which it can hold, which is then the file's language version.
    pub version: Option<GoVersion>,
}

/// What is wrong with a `//go:build` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Malformed { line: usize },
    Repeated { line: usize },
}

impl Constraint {
    /// The source need not be UTF-8, since a file that is excluded can hold anything.
    /// `tags` are those that the user has added.
    pub fn of(source: &[u8], tags: &[&str]) -> Result<Constraint, Fault> {
        Constraint::on(Architecture::Amd64, source, tags)
    }

    pub fn on(
        architecture: Architecture,
        source: &[u8],
        added: &[&str],
    ) -> Result<Constraint, Fault> {
        let tags = Tags { architecture, added };
        let mut found = None;
        for (line, comment) in header_comments(source) {
            let Some(expression) = after_word(&comment, "//go:build") else { continue };
            if found.is_some() {
                return Err(Fault::Repeated { line });
            }
            found = Some(Constraint::parse(expression, tags).ok_or(Fault::Malformed { line })?);
        }
        Ok(found
            .unwrap_or_else(|| Constraint { holds: old_form_holds(source, tags), version: None }))
    }

    fn parse(expression: &str, tags: Tags) -> Option<Constraint> {
        let mut parser = Parser { rest: expression, nesting: 0, tags };
        let Constraint { holds, version } = parser.any(false)?;

        // Go 1.21 introduced versions for files, and none can ask for an older one.
        let version = version.map(|version| version.max(GoVersion(21)));
        parser.rest.trim().is_empty().then_some(Constraint { holds, version })
    }

    fn or(self, other: Constraint) -> Constraint {
        Constraint { holds: self.holds || other.holds, version: self.version.min(other.version) }
    }

    fn and(self, other: Constraint) -> Constraint {
        Constraint { holds: self.holds && other.holds, version: self.version.max(other.version) }
    }
}

/// The lines of a file with their numbers, trimmed. A script's `#!` line is left out.
fn lines(source: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let lines = source.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    (1..).zip(lines).skip(usize::from(source.starts_with(b"#!")))
}

/// The lines before the first token that are wholly `//` comments, with their numbers.
fn header_comments(source: &[u8]) -> Vec<(usize, Cow<'_, str>)> {
    let mut comments = Vec::new();
    let mut in_block = false;
    for (number, line) in lines(source) {
        if !in_block && line.starts_with(b"//") {
            comments.push((number, String::from_utf8_lossy(line)));
            continue;
        }

        let mut rest = line;
        while !rest.is_empty() && (in_block || !rest.starts_with(b"//")) {
            if in_block {
                let Some(end) = memchr::memmem::find(rest, b"*/") else { break };
                rest = rest[end + 2..].trim_ascii_start();
            } else if let Some(inside) = rest.strip_prefix(b"/*") {
                rest = inside;
            } else {
                return comments;
            }
            in_block = !in_block;
        }
    }
    comments
}

/// Whether the `// +build` lines hold. They count only among the `//` comments that open the file,
/// and only if a blank line follows there.
fn old_form_holds(source: &[u8], tags: Tags) -> bool {
    let mut holds = true;
    let mut all_so_far = true;
    for (_, line) in lines(source) {
        if line.is_empty() {
            holds = all_so_far;
            continue;
        }
        let Some(comment) = line.strip_prefix(b"//") else { break };
        if let Some(options) = after_word(String::from_utf8_lossy(comment).trim_start(), "+build") {
            let option_holds =
                |option: &str| option.split(',').all(|term| old_term_holds(term, tags));
            all_so_far &= options.split_whitespace().any(option_holds);
        }
    }
    holds
}

fn old_term_holds(term: &str, tags: Tags) -> bool {
    match term.strip_prefix('!') {
        Some(tag) => !tag.is_empty() && !tag.starts_with('!') && !tags.has(tag),
        None => tags.has(term),
    }
}

/// The rest of a line whose first word is `word`.
fn after_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    line.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

fn release(tag: &str) -> Option<GoVersion> {
    let minor = tag.strip_prefix("go1.").filter(|minor| !minor.starts_with('0'))?;
    minor.parse().ok().map(GoVersion)
}

#[derive(Clone, Copy)]
struct Tags<'a> {
    architecture: Architecture,
    added: &'a [&'a str],
}

impl Tags<'_> {
    fn has(self, tag: &str) -> bool {
        matches!(tag, OS | "unix" | "gc" | "gol")
            || self.architecture.has_tag(tag)
            || PORTABLE_TAGS.contains(&tag)
            || self.added.contains(&tag)
            || release(tag).is_some_and(|version| version <= GoVersion::LIBRARY)
    }
}

/// Evaluates as it parses. Negation is pushed down to the tags, where it cancels a version.
struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
    tags: Tags<'a>,
}

impl Parser<'_> {
    fn any(&mut self, negated: bool) -> Option<Constraint> {
        let mut result = self.all(negated)?;
        while self.eat("||") {
            let next = self.all(negated)?;
            result = if negated { result.and(next) } else { result.or(next) };
        }
        Some(result)
    }

    fn all(&mut self, negated: bool) -> Option<Constraint> {
        let mut result = self.term(negated)?;
        while self.eat("&&") {
            let next = self.term(negated)?;
            result = if negated { result.or(next) } else { result.and(next) };
        }
        Some(result)
    }

    fn term(&mut self, negated: bool) -> Option<Constraint> {
        let negated = negated != self.eat("!");
        if self.nesting < MAX_NESTING && self.eat("(") {
            self.nesting += 1;
            let inner = self.any(negated)?;
            self.nesting -= 1;
            return self.eat(")").then_some(inner);
        }
        let length = self
            .rest
            .find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.')
            .unwrap_or(self.rest.len());
        let (tag, rest) = self.rest.split_at(length);
        self.rest = rest;
        (length > 0).then(|| Constraint {
            holds: self.tags.has(tag) != negated,
            version: release(tag).filter(|_| !negated),
        })
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(symbol) else { return false };
        self.rest = rest;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_select_files() {
        for name in [
            "a.go",
            "a.gol",
            "windows.go",
            "a_linux.go",
            "a_linux_amd64.go",
            "a_unix.go",
            "test.go",
        ] {
            assert!(is_source(name), "{name}");
        }
        for name in [
            "a_test.go",
            "_a.go",
            ".a.go",
            "a_windows.go",
            "a_linux_arm64.go",
            "a_js_amd64.go",
            "a.s",
        ] {
            assert!(!is_source(name), "{name}");
        }
    }

    #[test]
    fn constraints_hold_and_set_versions() {
        for (header, holds, version) in [
            ("//go:build ignore\n", false, None),
            ("/* licence\n*/\n\n//go:build !(windows || cgo) && unix\r\n", true, None),
            ("//go:build linux && go1.23\n", true, Some(23)),
            ("//go:build mine && purego && !yours\n", true, None),
            ("// +build !mine !safe\n\n", false, None),
            ("//go:build go1.16\n", true, Some(21)),
            ("//go:build go1.23 || linux\n", true, None),
            ("//go:build !go1.22\n", false, None),
            ("//go:build go1.99\n", false, Some(99)),
            ("// +build darwin linux,!amd64\n\n", false, None),
            ("// +build ignore\n", true, None),
            ("//+build ignore\n\n", false, None),
            ("//\t+build !!linux\n\n", false, None),
            ("// +builder\n\n", true, None),
            ("/* licence */\n// +build ignore\n\n", true, None),
            ("// +build ignore\n/* */\n\n", true, None),
            ("/* a */ /* b\n//go:build ignore\n*/\n", true, None),
            ("/*/\n//go:build ignore\n*/\n", true, None),
            ("/* a */ package p\n//go:build ignore\n", true, None),
            ("#!/usr/bin/env gol\n//go:build ignore\n", false, None),
            ("package p\n//go:build ignore\n", true, None),
        ] {
            let expected = Constraint { holds, version: version.map(GoVersion) };
            assert_eq!(
                Constraint::of(format!("{header}package p").as_bytes(), &["mine"]),
                Ok(expected),
                "{header}"
            );
        }
    }

    #[test]
    fn malformed_constraints_give_their_line() {
        for expression in ["", "a &&", "(a", "a b", "!!a", &"(".repeat(100_000)] {
            let source = format!("\n//go:build {expression}\n");
            assert_eq!(Constraint::of(source.as_bytes(), &[]), Err(Fault::Malformed { line: 2 }));
        }
        assert_eq!(
            Constraint::of(b"//go:build a\n//go:build b", &[]),
            Err(Fault::Repeated { line: 2 })
        );
    }

    #[test]
    fn a_header_need_not_be_utf8() {
        for header in [&b"// caf\xe9\n//go:build ignore\n"[..], b"//\xe9\n// +build ignore\n\n"] {
            assert!(!Constraint::of(header, &[]).unwrap().holds);
        }
    }
}
