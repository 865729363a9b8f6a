//! Finds the comments that document something, and takes off their markers.

use crate::syntax::outline;

/// The longest that any of the files has above its package clause, or at the top if it is a script.
pub fn package_comment<'a>(files: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let comment = |text: &'a str| {
        if outline::package_name(text).is_none() {
            let lines = text.lines().skip_while(|line| line.starts_with("#!") || line.is_empty());
            return Some(without_markers(lines));
        }
        let header = &text[..=text.find("\npackage ")?];
        match header.trim_end().strip_suffix("*/") {
            Some(block) => Some(
                block.rsplit_once("\n/*").or(block.split_once("/*"))?.1.trim().lines().collect(),
            ),
            None => Some(final_comment(header)),
        }
    };
    files.filter_map(comment).max_by_key(Vec::len).unwrap_or_default()
}

/// The lines of the comment with which `text` ends.
pub fn final_comment(text: &str) -> Vec<&str> {
    let mut lines = without_markers(text.trim_end_matches([' ', '\t']).lines().rev());
    lines.reverse();
    lines
}

/// The lines for as long as they are comments, but for directives.
fn without_markers<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    lines
        .map_while(|line| line.trim_start().strip_prefix("//"))
        .filter(|line| !line.starts_with("go:") && !line.starts_with("gol:"))
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect()
}

/// Puts the markers back.
pub fn as_comment(lines: &[impl AsRef<str>], indent: &str) -> String {
    let marked = lines.iter().map(|line| format!("{indent}// {}", line.as_ref()));
    marked.map(|line| format!("{}\n", line.trim_end())).collect()
}
