//! A text in the editor, and the protocol's ways to name it and the places in it.

use std::ffi::OsString;
use std::ops;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::{Position, Range, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::load::paths;

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    /// None if it has never been saved.
    pub path: Option<PathBuf>,
    pub text: Arc<str>,
}

impl Document {
    pub fn new(uri: Uri, version: i32, text: &str) -> Document {
        // The loader would drop a byte order mark, and so shift the first line. A space is as wide.
        let text = match text.strip_prefix('\u{feff}') {
            Some(rest) if rest.starts_with("#!") => rest.into(),
            Some(rest) => format!(" {rest}").into(),
            None => text.into(),
        };
        Document { path: path_of(&uri), uri, version, text }
    }

    /// What the compiler calls it.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or_else(|| self.uri.to_string(), |path| path.display().to_string())
    }
}

fn path_of(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.0.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let path = PathBuf::from(OsString::from_vec(percent_decode_str(path).collect()));
    path.is_absolute().then(|| paths::clean(&path))
}

pub fn uri_of(path: &Path) -> Uri {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_PATH)).into()
}

/// Converts between offsets and positions. The protocol ends a line at LF, CRLF or CR, and counts its
/// columns in units of UTF-16.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Lines<'a> {
        let breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes());
        let starts = breaks.filter(|&at| !text[at..].starts_with("\r\n")).map(|at| at + 1);
        Lines { text, starts: std::iter::once(0).chain(starts).collect() }
    }

    pub fn offsets_of(&self, lines: ops::Range<usize>) -> ops::Range<usize> {
        self.start_of(lines.start)..self.start_of(lines.end)
    }

    fn start_of(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let start = self.start_of(position.line as usize);
        let mut units = 0;
        let length = self.text[start..].find(|character: char| {
            units += character.len_utf16();
            units > position.character as usize || matches!(character, '\r' | '\n')
        });
        length.map_or(self.text.len(), |length| start + length)
    }

    pub fn range(&self, offsets: ops::Range<usize>) -> Range {
        Range { start: self.position(offsets.start), end: self.position(offsets.end) }
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before = &self.text[self.starts[line]..self.text.floor_char_boundary(offset)];
        Position { line: line as u32, character: before.encode_utf16().count() as u32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_units_of_utf16() {
        let text = "é😀x\r\ny\rz\n";
        let lines = Lines::new(text);
        for (found, line, character) in [('😀', 0, 1), ('x', 0, 3), ('y', 1, 0), ('z', 2, 0)] {
            let offset = text.find(found).unwrap();
            assert_eq!(lines.position(offset), Position { line, character });
            assert_eq!(lines.offset(Position { line, character }), offset);
        }
        assert_eq!(lines.offset(Position::new(0, 2)), "é".len(), "within a character");
        assert_eq!(lines.offset(Position::new(0, 99)), "é😀x".len());
        assert_eq!(lines.offset(Position::new(99, 1)), text.len());
    }

    #[test]
    fn a_path_survives_being_a_uri() {
        let path = Path::new("/a b/é%41#?.gol");
        assert_eq!(uri_of(path).0, "file:///a%20b/%C3%A9%2541%23%3F.gol");
        assert_eq!(path_of(&uri_of(path)).as_deref(), Some(path));
        assert_eq!(path_of(&"untitled:Untitled-1".into()), None);
    }
}
