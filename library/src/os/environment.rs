//! The instance's environment: a copy of the host's, made on first use.
//!
//! A program that owns the process changes the process's environment too, for the C library to see.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::RwLock;

use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Slice, Str};

/// Held to read while a function of the C library may look at the process's environment.
pub static C_ENVIRONMENT: RwLock<()> = RwLock::new(());

/// Names and values, oldest first.
pub struct Environment(RwLock<Vec<(Vec<u8>, Vec<u8>)>>);

impl Default for Environment {
    fn default() -> Self {
        let variables =
            std::env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec()));
        Environment(RwLock::new(variables.collect()))
    }
}

impl Environment {
    pub fn get(&self, name: &[u8]) -> Option<Vec<u8>> {
        let variables = self.0.read().unwrap();
        let (_, value) = variables.iter().find(|(known, _)| known == name)?;
        Some(value.clone())
    }

    /// Each variable as `name=value`.
    pub fn assignments(&self) -> Vec<Vec<u8>> {
        let variables = self.0.read().unwrap();
        variables.iter().map(|(name, value)| [name, &b"="[..], value].concat()).collect()
    }
}

fn is_name(name: &[u8]) -> bool {
    !name.is_empty() && !name.contains(&b'=') && !name.contains(&0)
}

/// Sets a variable to a value that has no NUL, or removes it.
fn change(g: &mut Running, name: &[u8], value: Option<&[u8]>) {
    // A lookup of a host can hold the lock for seconds.
    let lock = |g: &mut Running| {
        C_ENVIRONMENT.try_write().unwrap_or_else(|_| g.blocking(|| C_ENVIRONMENT.write().unwrap()))
    };
    let exported = (g.owns_process() && is_name(name)).then(|| lock(g));

    let mut variables = g.state::<Environment>().0.write().unwrap();
    match (variables.iter_mut().find(|variable| variable.0 == name), value) {
        (Some(variable), Some(value)) => variable.1 = value.to_vec(),
        (None, Some(value)) => variables.push((name.to_vec(), value.to_vec())),
        (_, None) => variables.retain(|variable| variable.0 != name),
    }
    g.notice_variable(name, value.unwrap_or_default());

    if exported.is_some() {
        let name = OsStr::from_bytes(name);
        // SAFETY: the process runs only gol, whose readers go through `std::env` or hold the lock.
        unsafe {
            match value {
                Some(value) => std::env::set_var(name, OsStr::from_bytes(value)),
                None => std::env::remove_var(name),
            }
        }
    }
}

pub fn new_strings(g: &Goroutine, strings: &[Vec<u8>]) -> Slice<Str> {
    g.build_slice(strings.len(), strings.iter().map(|string| g.new_string(string)))
}

pub fn temporary_directory(g: &Goroutine) -> Vec<u8> {
    let chosen = g.state::<Environment>().get(b"TMPDIR").filter(|path| !path.is_empty());
    chosen.unwrap_or_else(|| b"/tmp".into())
}

gol_runtime::natives! {
    [bounded]
    fn TempDir(g: &Goroutine) -> Vec<u8> {
        temporary_directory(g)
    }

    [bounded]
    fn Getenv(g: &Goroutine, name: &[u8]) -> Vec<u8> {
        g.state::<Environment>().get(name).unwrap_or_default()
    }

    [bounded]
    fn lookupEnv(g: &Goroutine, name: &[u8]) -> (Vec<u8>, bool) {
        g.state::<Environment>().get(name).map_or((Vec::new(), false), |value| (value, true))
    }

    [bounded]
    fn Environ(g: &Goroutine) -> Slice<Str> {
        new_strings(g, &g.state::<Environment>().assignments())
    }

    /// For `os/exec`: the last value of each name, and nothing that is empty or has a NUL.
    [bounded]
    fn latest(g: &Goroutine, variables: BorrowedSlice<Str>) -> Slice<Str> {
        let mut seen = HashSet::new();
        let mut kept = Vec::new();
        for variable in variables.iter().rev().filter(|text| !text.is_empty() && !text.contains(&0)) {
            if memchr::memchr(b'=', variable).is_none_or(|end| seen.insert(&variable[..end])) {
                kept.push(*variable);
            }
        }
        g.build_slice(kept.len(), kept.into_iter().rev())
    }

    [blocks]
    fn Clearenv(g: &mut Running) {
        let variables = g.state::<Environment>().0.read().unwrap().clone();
        for (name, _) in variables {
            change(g, &name, None);
        }
    }

    /// Returns whether the name and the value were fit to store.
    [blocks]
    fn setenv(g: &mut Running, name: &[u8], value: &[u8]) -> bool {
        let is_fit = is_name(name) && !value.contains(&0);
        if is_fit {
            change(g, name, Some(value));
        }
        is_fit
    }

    [blocks]
    fn unsetenv(g: &mut Running, name: &[u8]) {
        change(g, name, None);
    }
}
