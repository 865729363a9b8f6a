//! The native of `strings.Builder`.

use crate::panic::Panic;

crate::natives! {
    fn settle(home: usize, here: usize) -> Result<usize, Panic> {
        match home {
            0 => Ok(here),
            _ => Err(Panic::Text("strings: illegal use of non-zero Builder copied by value".into())),
        }
    }
}
