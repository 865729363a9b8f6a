//! Which files belong to a package here: file names and `//go:build` lines.

use crate::syntax::ast::GoVersion;

const OS: &str = "linux";
const ARCH: &str = "amd64";

const SYSTEMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 \
    solaris wasip1 windows zos";
const ARCHITECTURES: &str = "386 amd64 amd64p32 arm arm64 arm64be armbe loong64 mips mips64 mips64le mips64p32 \
    mips64p32le mipsle ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";

/// Bounds the recursion over a constraint.
const MAX_NESTING: usize = 100;

/// Whether a file of this name is part of its directory's package.
pub fn is_source(name: &str) -> bool {
    suits(name) && !is_test(name)
}

pub fn is_test(name: &str) -> bool {
    name.ends_with("_test.go") || name.ends_with("_test.gol")
}

/// Whether a file of this name is source or a test for this system.
pub fn suits(name: &str) -> bool {
    let is_go = (name.ends_with(".go") || name.ends_with(".gol")) && !name.starts_with(['.', '_']);
    let stem = name.split('.').next().unwrap_or(name);
    let suffixes: Vec<&str> =
        stem.strip_suffix("_test").unwrap_or(stem).split('_').skip(1).collect();
    let is_in = |list: &str, word| list.split(' ').any(|known| known == word);
    let suits = match suffixes[..] {
        [.., os, arch] if is_in(SYSTEMS, os) && is_in(ARCHITECTURES, arch) => {
            os == OS && arch == ARCH
        }
        [.., last] if is_in(SYSTEMS, last) || is_in(ARCHITECTURES, last) => {
            last == OS || last == ARCH
        }
        _ => true,
    };
    is_go && suits
}

/// What the build constraint at the top of a file says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub holds: bool,
    /// The oldest Go in which it can hold, which is then the file's language version.
    pub version: Option<GoVersion>,
}

impl Constraint {
    /// Fails with the number of a malformed line.
    pub fn of(source: &[u8]) -> Result<Constraint, usize> {
        let mut holds = true;
        let mut pending = true;
        for (number, line) in leading_comments(source) {
            if let Some(expression) = directive(line, "//go:build") {
                let mut parser = Parser { rest: expression, nesting: 0 };
                let constraint =
                    parser.any(false).filter(|_| parser.rest.trim().is_empty()).ok_or(number)?;
                // Go 1.21 introduced versions for files, and none can ask for an older one.
                return Ok(Constraint {
                    version: constraint.version.map(|old| old.max(GoVersion(21))),
                    ..constraint
                });
            } else if let Some(options) = directive(line, "// +build") {
                let term_holds =
                    |term: &str| tag_holds(term.trim_start_matches('!')) != term.starts_with('!');
                pending &=
                    options.split_whitespace().any(|option| option.split(',').all(term_holds));
            } else if line.is_empty() {
                // The older form counts only if a blank line follows it.
                holds = pending;
            }
        }
        Ok(Constraint { holds, version: None })
    }

    fn or(self, other: Constraint) -> Constraint {
        Constraint { holds: self.holds || other.holds, version: self.version.min(other.version) }
    }

    fn and(self, other: Constraint) -> Constraint {
        Constraint { holds: self.holds && other.holds, version: self.version.max(other.version) }
    }
}

/// The numbered lines before the package clause, but for those in block comments.
fn leading_comments(source: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let lines = source.split(|&byte| byte == b'\n').map_while(|line| str::from_utf8(line).ok());
    let mut in_block = false;
    let outside_blocks = (1..).zip(lines.map(str::trim)).filter(move |(_, line)| {
        let is_block = in_block || line.starts_with("/*");
        in_block = is_block && !line.contains("*/");
        !is_block
    });
    outside_blocks.take_while(|(_, line)| line.is_empty() || line.starts_with("//"))
}

fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

fn release(tag: &str) -> Option<GoVersion> {
    tag.strip_prefix("go1.")?.parse().ok().map(GoVersion)
}

fn tag_holds(tag: &str) -> bool {
    matches!(tag, OS | ARCH | "amd64.v1" | "unix" | "gc" | "gol")
        || release(tag).is_some_and(|version| version <= GoVersion::LATEST)
}

/// Evaluates as it parses. Negation is pushed down to the tags, where it cancels a version.
struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
}

impl Parser<'_> {
    fn any(&mut self, negated: bool) -> Option<Constraint> {
        let mut result = self.all(negated)?;
        while self.eat("||") {
            result =
                if negated { Constraint::and } else { Constraint::or }(result, self.all(negated)?);
        }
        Some(result)
    }

    fn all(&mut self, negated: bool) -> Option<Constraint> {
        let mut result = self.term(negated)?;
        while self.eat("&&") {
            result =
                if negated { Constraint::or } else { Constraint::and }(result, self.term(negated)?);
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
        let tag;
        (tag, self.rest) = self.rest.split_at(length);
        (length > 0).then(|| Constraint {
            holds: tag_holds(tag) != negated,
            version: release(tag).filter(|_| !negated),
        })
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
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
            ("//go:build go1.16\n", true, Some(21)),
            ("//go:build go1.23 || linux\n", true, None),
            ("//go:build !go1.22\n", false, None),
            ("//go:build go1.99\n", false, Some(99)),
            ("// +build darwin linux,!amd64\n\n", false, None),
            ("// +build ignore\n", true, None),
            ("package p\n//go:build ignore\n", true, None),
        ] {
            let expected = Constraint { holds, version: version.map(GoVersion) };
            assert_eq!(
                Constraint::of(format!("{header}package p").as_bytes()),
                Ok(expected),
                "{header}"
            );
        }
    }

    #[test]
    fn malformed_constraints_give_their_line() {
        for expression in ["", "a &&", "(a", "a b", "!!a", &"(".repeat(100_000)] {
            assert_eq!(Constraint::of(format!("\n//go:build {expression}\n").as_bytes()), Err(2));
        }
    }
}
