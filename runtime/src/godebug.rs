//! `GODEBUG`: settings such as `gctrace=1,schedtrace=100`.

/// The value that `settings` last gives to `name`.
pub fn value<'a>(settings: &'a str, name: &str) -> Option<&'a str> {
    settings.rsplit(',').find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='))
}
