//! The native of `internal/prompt`.

use rustix::{stdio, termios};

gol_runtime::natives! {
    [bounded]
    fn columns() -> usize {
        let width = termios::tcgetwinsize(stdio::stdout()).map_or(0, |size| size.ws_col);
        if width == 0 { 80 } else { width.into() }
    }
}
