//! Reads the comment in which an example states its output.

use crate::syntax::lexer::{Lexeme, tokenize};

/// The output, and whether its lines may come in any order, if the last run of comments in a
/// function's `body` states one.
pub fn expected(body: &str) -> Option<(String, bool)> {
    let text = last_comments(body)?;
    let (heading, output) = text.split_once(':')?;
    let unordered = match heading.trim_start().to_lowercase().as_str() {
        "output" => false,
        "unordered output" => true,
        _ => return None,
    };
    let output = output.trim_start_matches(' ');
    Some((output.strip_prefix('\n').unwrap_or(output).to_owned(), unordered))
}

/// Without markers, trailing spaces or repeated blank lines.
fn last_comments(body: &str) -> Option<String> {
    let tokens = tokenize(body, 0);
    let between = |pair: &[Lexeme]| &body[pair[0].span.end as usize..pair[1].span.start as usize];
    let mut gaps = tokens.windows(2).rev().map(between);
    let mut rest = gaps.find(|gap| !gap.trim().is_empty())?.trim_end();

    // A blank line ends a run of comments. One that starts on a line of code ends with that line.
    let mut follows_code = true;
    let mut lines: Vec<&str> = Vec::new();
    while let Some((space, comment)) = rest.split_once('/') {
        let newlines = space.matches('\n').count();
        if newlines > usize::from(!follows_code) {
            lines.clear();
            follows_code = false;
        }
        let (text, after) = match comment.split_at(1) {
            ("/", line) => line.split_at(line.find('\n').unwrap_or(line.len())),
            (_, block) => block.split_once("*/")?,
        };
        rest = after;

        let text = text.strip_prefix(' ').filter(|_| comment.starts_with('/')).unwrap_or(text);
        lines.extend(text.split('\n').map(str::trim_end));
    }

    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    Some(lines.join("\n").trim_matches('\n').to_owned() + "\n")
}

#[cfg(test)]
mod tests {
    use super::expected;

    #[test]
    fn only_the_last_run_of_comments_counts() {
        for (body, output) in [
            ("{\n\tf() // why\n\n\t// Output: 1\n}", Some(("1\n", false))),
            ("{\n\t// Output:\n\t// a  \n\t//\n\t//   b\n\tf()\n}", Some(("a\n\n  b\n", false))),
            ("{ f()\n/* unordered OUTPUT:\na\n*/ }", Some(("a\n", true))),
            ("{\n\tf() // why\n\t// Output: 1\n}", Some(("1\n", false))),
            ("{ // why\n\t// Output:\n\t// 1\n}", Some(("1\n", false))),
            ("{\n\tf()\n\t// first\n\t// Output: 1\n}", None),
            ("{\n\t// Output:\n}", Some(("", false))),
            ("{\n\t// Output: 1\n\n\t// later\n}", None),
            ("{\n\t// first\n\t// Output: 1\n}", None),
            ("{ f(`\n// Output: 1\n`) }", None),
        ] {
            let output = output.map(|(text, unordered)| (text.to_owned(), unordered));
            assert_eq!(expected(body), output, "{body}");
        }
    }
}
