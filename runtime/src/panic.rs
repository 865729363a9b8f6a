//! Panics that the runtime raises.

/// Why a native failed. The goroutine panics with it as soon as it resumes.
#[derive(Debug)]
pub enum Panic {
    /// A `runtime.Error` whose text is "runtime error: " and this.
    Runtime(String),
    /// A `runtime.Error` with exactly this text, such as "assignment to entry in nil map".
    Plain(String),
    /// A `*runtime.TypeAssertionError` with this text.
    Assertion(String),
    /// `panic` with this string.
    Text(String),
    /// "fatal error: " and this. Nothing recovers it.
    Fatal(String),
}
