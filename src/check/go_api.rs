//! Which names Go's standard library has, so that one that gol lacks is not taken for a slip of the pen.
//!
//! Each line of `go_api.txt` is a package's path and its exported names in Go 1.26, with fields and
//! methods as `Type.Name`.

const API: &str = include_str!("go_api.txt");

/// Whether Go's package at `path` has `name`; taken to be so if the package is not listed.
pub(super) fn may_have(path: &str, name: &str) -> bool {
    let listed = API.lines().find_map(|line| line.strip_prefix(path)?.strip_prefix(' '));
    listed.is_none_or(|names| names.split(' ').any(|known| known == name))
}
