//! The Rust halves of the stubs that save every register. See [`crate::abi`].

use std::sync::atomic::Ordering::Relaxed;

use super::host::Outcome;
use super::{Chore, Goroutine, Switch};
use crate::arch::{self, Context};
use crate::stack::Exhausted;
use crate::trace::{Place, What};

/// A prologue found the guard in its way, and `morestack` could not help.
pub extern "C" fn newstack(g: &Goroutine) -> Switch {
    let lowest = g.machine().registers.get().operand();
    continue_at(g, arch::recheck_stack as *const () as usize);
    if g.preempt.load(Relaxed) {
        return preempt(g);
    }
    g.reset_guard();
    if lowest <= g.stack.guard() {
        let entry_sp = g.sp.get() as usize + size_of::<Context>() - 8;
        let instance = g.instance();
        let limit =
            instance.stack_limit.load(Relaxed).min(instance.heap_limit().unwrap_or(usize::MAX));
        match g.stack.reserve(entry_sp - lowest, limit) {
            // A collection at once would free the segment before its first use, again and again.
            Ok(segment) => _ = instance.charge(segment.size()),
            Err(Exhausted::Memory) => g.fatal("runtime: out of memory"),
            Err(Exhausted::Limit) => g.die(Outcome::StackOverflow, format!(
                "runtime: goroutine stack exceeds {limit}-byte limit\nfatal error: stack overflow\n"
            )),
        }
    }
    g.resume()
}

/// A goroutine that pauses for the collector keeps its turn. Only the end of its slice costs it that.
pub extern "C" fn preempt(g: &Goroutine) -> Switch {
    let m = g.machine();
    g.unpoison();
    if let Some(simulation) = g.instance().simulation().filter(|_| g.fuel.get() < 0) {
        return simulation.refuel(g);
    }
    m.safepoint(Some(g));
    if !m.processor().slice_over.load(Relaxed) {
        return g.resume();
    }
    g.rare().registers = m.registers.get();
    g.chore.set(Chore::Registers);
    m.trace(g, || What::Preempt { place: Place::of(g) });
    g.gosched()
}

pub extern "C" fn first_call(g: &Goroutine) -> Switch {
    let m = g.machine();
    let function = m.registers.get().operand() as u32;
    m.trace(g, || What::Compile { place: Place::of(g) });
    let absence = m.processor().away.begin(false);
    let code = g.program().compile(function);
    m.come_back(absence, Some(g));
    m.safepoint(Some(g));
    m.trace(g, || What::Return);
    m.processor().start_slice();
    continue_at(g, code.unwrap_or_else(|cause| g.fatal(&cause)));
    g.resume()
}

pub extern "C" fn refill(g: &Goroutine) -> Switch {
    g.refill(g.machine().registers.get().first_argument());
    g.resume()
}

fn continue_at(g: &Goroutine, code: usize) {
    g.machine().registers.update(|mut registers| {
        registers.continuation = code;
        registers
    });
}
