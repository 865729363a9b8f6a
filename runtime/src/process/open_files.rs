//! The limit on open files.
//!
//! Its soft value is low by tradition, for the sake of programs that use `select`. A Go program has
//! no need of that and raises it, but the programs that it starts get the low value back.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The limit as it was inherited, if it has been raised since.
static INHERITED: OnceLock<Rlimit> = OnceLock::new();
/// Whether the program has set a limit of its own.
static IS_CHOSEN: AtomicBool = AtomicBool::new(false);

/// One below the most, so that it can be told from a limit that another process has set.
fn raised(limit: Rlimit) -> Rlimit {
    Rlimit { current: limit.maximum.map(|most| most.saturating_sub(1)), ..limit }
}

/// Leaves the limit as the program has set it, for its children too.
pub fn keep_limit() {
    IS_CHOSEN.store(true, Relaxed);
}

pub fn raise_limit() {
    if IS_CHOSEN.load(Relaxed) {
        return;
    }

    let inherited = getrlimit(Resource::Nofile);
    let wanted = raised(inherited);
    if inherited.current < wanted.current && setrlimit(Resource::Nofile, wanted).is_ok() {
        INHERITED.get_or_init(|| inherited);
    }
}

/// For a process that is about to become another program. It neither allocates nor locks.
pub fn restore_limit() {
    if let Some(&inherited) = INHERITED.get()
        && !IS_CHOSEN.load(Relaxed)
        && getrlimit(Resource::Nofile) == raised(inherited)
    {
        // Lowering a soft limit cannot fail.
        _ = setrlimit(Resource::Nofile, inherited);
    }
}
