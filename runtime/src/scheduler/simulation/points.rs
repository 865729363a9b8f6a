//! The steps: where generated code lets a seeded run switch goroutines.
//!
//! There is one before each operation that another goroutine could observe, and one whenever loops
//! use up [`G_FUEL`](crate::abi::G_FUEL). In a program without data races, the order of those
//! operations is all that there is to a schedule.

use crate::bind::Native;
use crate::natives;
use crate::scheduler::{Goroutine, Switch};

natives! {
    [bounded]
    fn step(g: &Goroutine) -> Switch {
        g.instance().simulation().map_or_else(|| g.resume(), |run| run.operate(g))
    }

    /// Follows an operation that may let another goroutine go on.
    [bounded]
    fn stepAfter(g: &Goroutine) -> Switch {
        let simulation = g.instance().simulation().filter(|run| run.steps_after);
        simulation.map_or_else(|| g.resume(), |run| run.operate(g))
    }
}

/// The steps that come before and after a call of `native`. Atomic operations have both.
pub fn around(native: &Native) -> [Option<&'static Native>; 2] {
    let effects = native.effects;
    if effects.is_step {
        [Some(&step), effects.wakes.then_some(&stepAfter)]
    } else {
        [None, effects.wakes.then_some(&step)]
    }
}
