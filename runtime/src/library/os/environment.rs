//! The instance's environment: a copy of the host's, made on first use.

use std::collections::HashSet;
use std::os::unix::ffi::OsStringExt;
use std::sync::RwLock;

use crate::scheduler::Goroutine;
use crate::value::{Slice, Str};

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
        self.0
            .read()
            .unwrap()
            .iter()
            .find(|variable| variable.0 == name)
            .map(|variable| variable.1.clone())
    }

    /// Each variable as `name=value`.
    pub fn assignments(&self) -> Vec<Vec<u8>> {
        self.0
            .read()
            .unwrap()
            .iter()
            .map(|(name, value)| [name, &b"="[..], value].concat())
            .collect()
    }
}

pub fn new_strings(g: &Goroutine, strings: &[Vec<u8>]) -> Slice<Str> {
    g.build_slice(strings.len(), strings.iter().map(|string| g.new_string(string)))
}

pub fn temporary_directory(g: &Goroutine) -> Vec<u8> {
    let chosen = g.state::<Environment>().get(b"TMPDIR").filter(|path| !path.is_empty());
    chosen.unwrap_or_else(|| b"/tmp".into())
}

crate::natives! {
    fn TempDir(g: &Goroutine) -> Vec<u8> {
        temporary_directory(g)
    }

    fn Getenv(g: &Goroutine, name: &[u8]) -> Vec<u8> {
        g.state::<Environment>().get(name).unwrap_or_default()
    }

    fn LookupEnv(g: &Goroutine, name: &[u8]) -> (Vec<u8>, bool) {
        g.state::<Environment>().get(name).map_or((Vec::new(), false), |value| (value, true))
    }

    fn Environ(g: &Goroutine) -> Slice<Str> {
        new_strings(g, &g.state::<Environment>().assignments())
    }

    /// For `os/exec`: the last value of each name, and nothing that is empty or has a NUL.
    fn latest(g: &Goroutine, variables: &mut [Str]) -> Slice<Str> {
        let (mut seen, mut kept) = (HashSet::new(), Vec::new());
        for variable in variables.iter().rev().filter(|text| !text.is_empty() && !text.contains(&0)) {
            if memchr::memchr(b'=', variable).is_none_or(|end| seen.insert(&variable[..end])) {
                kept.push(*variable);
            }
        }
        g.build_slice(kept.len(), kept.into_iter().rev())
    }

    fn Clearenv(g: &Goroutine) {
        g.state::<Environment>().0.write().unwrap().clear();
        g.instance().godebug.notice_variable(b"GODEBUG", b"");
    }

    /// Returns whether the name and the value were fit to store.
    fn setenv(g: &Goroutine, name: &[u8], value: &[u8]) -> bool {
        if name.is_empty() || name.contains(&b'=') || name.contains(&0) || value.contains(&0) {
            return false;
        }
        let mut variables = g.state::<Environment>().0.write().unwrap();
        match variables.iter_mut().find(|variable| variable.0 == name) {
            Some(variable) => variable.1 = value.to_vec(),
            None => variables.push((name.to_vec(), value.to_vec())),
        }
        g.instance().godebug.notice_variable(name, value);
        true
    }

    fn unsetenv(g: &Goroutine, name: &[u8]) {
        g.state::<Environment>().0.write().unwrap().retain(|variable| variable.0 != name);
        g.instance().godebug.notice_variable(name, b"");
    }
}
