//! Library code that leaves no mark on a schedule.
//!
//! What package `testing` does depends on flags such as `-v`, and how far a `sync.Map` searches depends
//! on addresses. Neither may change what a seed means. So between `hush` and `unhush` a goroutine takes
//! no step, and afterwards it has the fuel and the dice that it had before.

use crate::natives;
use crate::scheduler::Goroutine;

/// A flag's `Set` method is the program's own, and might spin until another goroutine has run.
const MOST_SKIPPED: u32 = 1 << 16;

#[derive(Default)]
pub struct Hush {
    depth: u32,
    skipped: u32,
    fuel: i16,
    dice: u64,
}

impl Hush {
    /// Says whether the step that the goroutine is at is to be left out.
    pub fn skips_step(&mut self) -> bool {
        let skips = self.depth > 0 && self.skipped < MOST_SKIPPED;
        self.skipped += u32::from(skips);
        skips
    }
}

natives! {
    [bounded, only_seeded]
    fn hush(g: &Goroutine) {
        let state = &mut g.actor().hush;
        if state.depth == 0 {
            let dice = g.machine().processor().dice.state();
            *state = Hush { depth: 0, skipped: 0, fuel: g.fuel.replace(i16::MAX), dice };
        }
        state.depth += 1;
    }

    [bounded, only_seeded]
    fn unhush(g: &Goroutine) {
        let state = &mut g.actor().hush;
        state.depth -= 1;
        if state.depth == 0 {
            g.fuel.set(state.fuel);
            g.machine().processor().dice.set_state(state.dice);
        }
    }
}
