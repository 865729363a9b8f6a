//! The native of `strings.Builder`.

use gol_runtime::panic::Panic;

gol_runtime::natives! {
    [bounded]
    fn settle(home: usize, here: usize) -> Result<usize, Panic> {
        match home {
            0 => Ok(here),
            _ => Err(Panic::Text("strings: illegal use of non-zero Builder copied by value".into())),
        }
    }
}
