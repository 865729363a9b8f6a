//! The natives that the runtime gives to packages of the library, because they are part of the
//! scheduler, the collector or a built-in type. Go's runtime does the same with `linkname`.

pub(crate) mod debug;
mod iter;
mod pprof;
mod runtime;
mod sync;

use crate::bind::{Native, Twin};
use crate::scheduler::simulation::{hush, record};
use crate::{channel, godebug, heap, map, operations, panic, scheduler, timer};

/// An import path, and natives for it.
pub static EXPORTS: &[(&str, &[&Native])] = &[
    ("flag", hush::NATIVES),
    ("internal/godebug", godebug::natives::NATIVES),
    ("internal/synctest", scheduler::bubble::NATIVES),
    ("iter", iter::NATIVES),
    ("reflect", channel::entries::NATIVES),
    ("reflect", channel::select::NATIVES),
    ("reflect", map::entries::NATIVES),
    ("reflect", operations::slices::NATIVES),
    ("runtime", heap::controls::NATIVES),
    ("runtime", panic::unwind::NATIVES),
    ("runtime", runtime::NATIVES),
    ("runtime/debug", debug::NATIVES),
    ("runtime/debug", heap::controls::NATIVES),
    ("runtime/debug", runtime::NATIVES),
    ("runtime/metrics", heap::controls::NATIVES),
    ("runtime/pprof", pprof::NATIVES),
    ("sync", hush::NATIVES),
    ("sync", sync::NATIVES),
    ("testing", hush::NATIVES),
    ("testing", record::NATIVES),
    ("time", timer::natives::NATIVES),
    ("weak", heap::weak::NATIVES),
];

/// The library's structs that the runtime reads or writes.
pub static TWINS: &[&[Twin]] = &[heap::controls::TWINS, sync::TWINS, timer::TWINS];
