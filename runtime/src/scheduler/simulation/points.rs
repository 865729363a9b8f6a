//! The steps: where generated code lets a seeded run switch goroutines.
//!
//! There is one before each operation that another goroutine could observe, and one whenever loops
//! use up [`G_FUEL`](crate::abi::G_FUEL). In a program without data races, the order of those
//! operations is all that there is to a schedule.

use crate::bind::Native;
use crate::channel::entries::{self as channel, selectgo};
use crate::library::{fmt, net, os, runtime, sync};
use crate::operations::print::printvalues;
use crate::scheduler::{Goroutine, Switch, newproc};
use crate::{natives, timer};

natives! {
    fn step(g: &Goroutine) -> Switch {
        g.instance().simulation().map_or_else(|| g.resume(), |run| run.operate(g))
    }

    /// Follows an operation that may let another goroutine go on.
    fn stepAfter(g: &Goroutine) -> Switch {
        let simulation = g.instance().simulation().filter(|run| run.steps_after);
        simulation.map_or_else(|| g.resume(), |run| run.operate(g))
    }
}

/// The steps that come before and after a call of `native`. Atomic operations have both.
pub fn around(native: &Native) -> [Option<&'static Native>; 2] {
    use channel::{chanlen, chanrecv, chansend, chantryrecv, chantrysend, closechan};
    let observers = [
        &[&chanlen, &runtime::NumGoroutine, &os::process::exit][..],
        &[&printvalues],
        fmt::stdout::NATIVES,
        sync::NATIVES,
        timer::natives::NATIVES,
        os::directory::NATIVES,
        os::file::NATIVES,
        os::paths::NATIVES,
        net::NATIVES,
    ];
    if native.is_among(&[&newproc]) {
        [None, Some(&step)]
    } else if native.is_among(&[
        &chansend,
        &chanrecv,
        &chantrysend,
        &chantryrecv,
        &closechan,
        &selectgo,
    ]) {
        [Some(&step), Some(&stepAfter)]
    } else {
        [observers.into_iter().any(|natives| native.is_among(natives)).then_some(&step), None]
    }
}
