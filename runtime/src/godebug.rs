//! `GODEBUG`: settings such as `gctrace=1,panicnil=1`.
//!
//! A setting has the value that the environment gives it, or else the program's default, which the
//! compiler works out from `go.mod` and `//go:debug` lines. The library asks through `internal/godebug`.

use std::sync::RwLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::scheduler::Goroutine;

/// The value that `settings` last gives to `name`.
pub fn value<'a>(settings: &'a str, name: &str) -> Option<&'a str> {
    settings.rsplit(',').find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='))
}

/// The settings of one instance.
pub(crate) struct Settings {
    defaults: String,
    /// The variable `GODEBUG`, as the program sees it.
    variable: RwLock<String>,
    /// The same, as the program started with it.
    first_variable: String,
    /// `asynctimerchan`, which every new timer asks for.
    buffers_timers: AtomicBool,
}

impl Settings {
    pub fn new(defaults: &str) -> Settings {
        let settings = Settings {
            defaults: defaults.to_owned(),
            variable: RwLock::default(),
            first_variable: std::env::var("GODEBUG").unwrap_or_default(),
            buffers_timers: AtomicBool::new(false),
        };
        settings.set_variable(&settings.first_variable);
        settings
    }

    /// Empty for a setting that nothing gives a value.
    pub fn get(&self, name: &str) -> String {
        let current = self.variable.read().unwrap();
        // A program cannot change its mind about this one.
        let variable = if name == "fips140" { &self.first_variable } else { &*current };
        value(variable, name).or(value(&self.defaults, name)).unwrap_or_default().to_owned()
    }

    /// Whether a timer's channel keeps a value across `Stop` and `Reset`, as before Go 1.23.
    pub fn buffers_timers(&self) -> bool {
        self.buffers_timers.load(Relaxed)
    }

    /// Hears that the program has changed a variable of its environment. An unset one is empty.
    pub fn notice_variable(&self, name: &[u8], value: &[u8]) {
        if name == b"GODEBUG" {
            self.set_variable(&String::from_utf8_lossy(value));
        }
    }

    fn set_variable(&self, text: &str) {
        let mut variable = self.variable.write().unwrap();
        text.clone_into(&mut variable);
        let timers = value(text, "asynctimerchan").or(value(&self.defaults, "asynctimerchan"));
        self.buffers_timers.store(matches!(timers, Some("1" | "2")), Relaxed);
    }
}

pub(crate) mod natives {
    use super::*;

    crate::natives! {
        [bounded]
        fn Get(g: &Goroutine, name: &[u8]) -> String {
            g.instance().godebug.get(&String::from_utf8_lossy(name))
        }
    }
}
