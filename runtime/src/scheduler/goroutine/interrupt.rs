//! What happens to a goroutine between two instructions, where its program makes no call: its stack
//! grows, it is preempted, a function is compiled, or an allocation cache is refilled.
//!
//! Each is entered through a stub that saves every register in the M (see [`crate::abi`]), so the
//! code around a poll or an allocation can keep its values where they are.
//!
//! Preemption is cooperative: prologues and loops look for the request. Go also preempts by signal,
//! at any instruction. Polls cost a loop one load, and in return a goroutine stops only at known
//! places, which is what lets a solo P do without atomic instructions.

use std::sync::atomic::Ordering::Relaxed;

use super::{Goroutine, OnResume, Switch};
use crate::arch;
use crate::profile::Activity;
use crate::scheduler::host::Outcome;
use crate::stack::Exhausted;
use crate::trace::{Place, What};

/// A prologue found the guard in its way, and `morestack` could not help. Either the guard is a
/// request to preempt, or there is no spare segment that the frame fits.
pub extern "C" fn newstack(g: &Goroutine) -> Switch {
    let frame_bottom = g.machine().registers.get().operand();
    // Whichever it is, the prologue's test is repeated afterwards.
    continue_at(g, arch::recheck_stack as *const () as usize);
    if g.preempt.load(Relaxed) {
        return preempt(g);
    }

    g.reset_guard();
    if frame_bottom <= g.stack.guard() {
        grow_stack(g, g.context().callee_sp() - frame_bottom);
    }
    g.resume()
}

/// Gives the stack a spare segment with room for `frame` bytes, for `morestack` to move to.
fn grow_stack(g: &Goroutine, frame: usize) {
    let instance = g.instance();
    let limit = instance.stack_limit.load(Relaxed).min(instance.heap_limit().unwrap_or(usize::MAX));
    match g.stack.reserve(frame, limit) {
        // A collection at once would free the segment before its first use, again and again.
        Ok(segment) => _ = instance.charge(segment.size()),
        Err(Exhausted::Memory) => g.fatal("runtime: out of memory"),
        Err(Exhausted::Limit) => {
            let report = format!(
                "runtime: goroutine stack exceeds {limit}-byte limit\nfatal error: stack overflow\n"
            );
            g.die(Outcome::StackOverflow, report)
        }
    }
}

/// A poll or a prologue has met a request to preempt.
pub extern "C" fn preempt(g: &Goroutine) -> Switch {
    let m = g.machine();
    g.clear_preemption();
    if let Some(simulation) = g.instance().simulation()
        && g.fuel.get() < 0
    {
        return simulation.refuel(g);
    }

    // A goroutine that pauses for the collector keeps its turn. Only the end of its slice costs it that.
    m.safepoint(Some(g));
    if !m.processor().slice_over.load(Relaxed) {
        return g.resume();
    }

    save_registers(g);
    m.trace(g, || What::Preempt { place: Place::of(g) });
    g.gosched()
}

/// Moves an interrupted goroutine's registers out of its M, which may run others before it resumes.
pub(in crate::scheduler) fn save_registers(g: &Goroutine) {
    g.rare().registers = g.machine().registers.get();
    g.on_resume.set(OnResume::RestoreRegisters);
}

/// The goroutine has called a function that is still a thunk.
pub extern "C" fn first_call(g: &Goroutine) -> Switch {
    let m = g.machine();
    let function = m.registers.get().operand() as u32;
    m.trace(g, || What::Compile { place: Place::of(g) });

    // The compiler keeps off the heap, so a collection need not wait for it.
    let ticket = m.processor().away.begin();
    let compile = || Activity::Compile.during(|| g.program().compile(function));
    let code = m.instance.clock.compiling(compile);
    m.come_back(ticket, Some(g));
    m.safepoint(Some(g));
    m.trace(g, || What::Return);

    // Compile time does not count against the goroutine, or short programs would be preempted.
    m.processor().start_slice();
    continue_at(g, code.unwrap_or_else(|cause| g.fatal(&cause)));
    g.resume()
}

/// Generated code has used up a run of free slots.
pub extern "C" fn refill(g: &Goroutine) -> Switch {
    g.refill(g.machine().registers.get().first_argument());
    g.resume()
}

/// Has the goroutine jump to `code` once its registers are restored.
fn continue_at(g: &Goroutine, code: usize) {
    g.machine().registers.update(|mut registers| {
        registers.continuation = code;
        registers
    });
}
