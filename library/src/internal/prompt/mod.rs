//! The natives of `internal/prompt`.

use rustix::{stdio, termios};
use unicode_width::UnicodeWidthStr;

gol_runtime::natives! {
    [bounded]
    fn columns() -> usize {
        let width = termios::tcgetwinsize(stdio::stdout()).map_or(0, |size| size.ws_col);
        if width == 0 { 80 } else { width.into() }
    }

    [long(text.len())]
    fn widthOf(text: &[u8]) -> usize {
        String::from_utf8_lossy(text).width()
    }
}
