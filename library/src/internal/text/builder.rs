//! The native of `strings.Builder`.

use gol_runtime::panic::Panic;

/// A pointer that is only compared, so what it points at may stay in a frame.
#[repr(transparent)]
struct Address(usize);

gol_runtime::words!(Nothing: [Address]);

gol_runtime::natives! {
    [bounded]
    fn settle(home: Address, here: Address) -> Result<Address, Panic> {
        match home.0 {
            0 => Ok(here),
            _ => Err(Panic::Text("strings: illegal use of non-zero Builder copied by value".into())),
        }
    }
}
