//! The environment variables that decide what is loaded.

use std::env;
use std::ffi::OsString;

/// An unset variable is empty.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub godebug: OsString,
    pub goflags: OsString,
    pub gowork: OsString,
}

impl Environment {
    pub fn current() -> Environment {
        let variable = |name| env::var_os(name).unwrap_or_default();
        Environment {
            godebug: variable("GODEBUG"),
            goflags: variable("GOFLAGS"),
            gowork: variable("GOWORK"),
        }
    }

    /// The value of `-mod` in `GOFLAGS`.
    pub(super) fn mod_flag(&self) -> Option<&str> {
        let mut flags = self.goflags.to_str()?.split_whitespace().rev();
        flags.find_map(|flag| flag.trim_start_matches('-').strip_prefix("mod="))
    }

    /// Whether `//go:embed` may name a link to a file.
    pub(super) fn embeds_links(&self) -> bool {
        let settings = self.godebug.to_string_lossy();
        gol_runtime::godebug::value(&settings, "embedfollowsymlinks") == Some("1")
    }
}
