//! Runs the scheduler's real protocols under every interleaving that loom finds.

// The models use only part of each module.
#[allow(dead_code)]
#[path = "../../src/scheduler/processor/idle.rs"]
mod idle;
#[allow(dead_code)]
#[path = "../../src/scheduler/processor/run_queue.rs"]
mod run_queue;

mod loans;
mod queue;
mod wakeups;

use loans::solo;

mod sync {
    pub use std::sync::Arc;

    pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};
}

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(body);
}
