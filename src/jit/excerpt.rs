//! The source that a report of a race quotes.
//!
//! A watch has only a position, as any instruction does. It is that of the last byte of the variable's
//! expression, or of its `*`, and from there the text tells the rest.

use gol_runtime::program::Excerpt;

use crate::ir::Site;
use crate::module::Module;
use crate::source::Span;

pub fn excerpt(module: &Module, site: Site) -> Excerpt {
    let span = Span::new(site.position, site.position);
    let Some(file) = module.checker.sources.file(span) else { return Excerpt::default() };
    let text = file.text.as_bytes();
    let at = file.range(span).start;
    let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
    let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |newline| at + newline);

    let line = &text[start..end];
    let owned = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Excerpt { line: owned(line), subject: subject(line, at - start).map(owned) }
}

fn subject(line: &[u8], at: usize) -> Option<&[u8]> {
    let is_in_name = |index: usize| line.get(index).is_some_and(|&byte| is_name_byte(byte));
    match line.get(at)? {
        b'*' => {
            let operand = at + line[at..].iter().take_while(|&&byte| byte == b'*').count();
            Some(&line[at..operand + operand_length(line[operand..].iter(), b"([", b")]")?])
        }
        &last if last == b']' || is_in_name(at) && !is_in_name(at + 1) => {
            Some(&line[at + 1 - operand_length(line[..=at].iter().rev(), b")]", b"([")?..=at])
        }
        _ => None,
    }
}

/// How many bytes are names, dots and whole brackets. Nothing if a bracket goes on in another line.
fn operand_length<'a>(
    bytes: impl Iterator<Item = &'a u8>,
    opening: &[u8],
    closing: &[u8],
) -> Option<usize> {
    let mut depth = 0;
    let is_inside = |byte: &&u8| {
        if opening.contains(byte) {
            depth += 1;
        } else if closing.contains(byte) && depth > 0 {
            depth -= 1;
            return true;
        }
        depth > 0 || is_name_byte(**byte) || **byte == b'.'
    };
    let length = bytes.take_while(is_inside).count();
    (depth == 0 && length > 0).then_some(length)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_expression_is_found_from_its_anchor() {
        // The anchor is the byte before the bar.
        for (marked, expected) in [
            ("\tc.count|++", Some("c.count")),
            ("f(s.items|[i+1], 2)", Some("s.items")),
            ("f(s.items[g(i)+1]|, 2)", Some("s.items[g(i)+1]")),
            ("x = (*p).größe| + 1", Some("(*p).größe")),
            ("f(*|*p.next, 1)", Some("**p.next")),
            ("copy(|a, b)", None),
            ("r|eturn", None),
            ("\t1]| = 2", None),
        ] {
            let line = marked.replace('|', "");
            let found = super::subject(line.as_bytes(), marked.find('|').unwrap() - 1);
            assert_eq!(found, expected.map(str::as_bytes), "{marked}");
        }
    }
}
