//! What a stopped goroutine keeps alive: the live words of its stack, and those that the runtime holds
//! for it.

use std::{iter, ptr};

use super::{Goroutine, OnResume, Status};
use crate::abi::Defer;
use crate::arch::{self, Registers};
use crate::scheduler::World;
use crate::stack::{Scanner, Stopped};

/// Shows `mark` every word through which the goroutine may use an object, and returns how many bytes of
/// stack it has in use.
///
/// # Safety
/// No other thread scans this goroutine meanwhile.
pub unsafe fn scan(
    g: &Goroutine,
    _stopped: &World,
    scanner: &mut Scanner,
    mark: &mut impl FnMut(usize),
) -> usize {
    if matches!(g.status(), Status::Idle | Status::Dead) {
        return 0;
    }

    let mut rare = g.rare_if_any();
    let registers = match &mut rare {
        Some(rare) if g.on_resume.get() == OnResume::RestoreRegisters => &raw mut rare.registers,
        _ => registers_in_machine(g),
    };
    let arguments = (is_on_machine(g) && registers.is_null()).then(|| g.machine().arguments.get());
    let new_object = (g.status() == Status::Syscall).then(|| g.machine().new_object.get());
    // As part of the chain, these would make it too large to move cheaply.
    let mut rare_roots = Vec::new();
    if let Some(rare) = &rare {
        rare_roots.extend(rare.panics.roots().chain(rare.held.iter().copied()));
    }
    let roots = (arguments.into_iter().flatten())
        .chain(new_object)
        .chain(awaited(g))
        .chain(deferred(g))
        .chain(rare_roots.iter().copied());

    let stopped = Stopped { stack: &g.stack, context: g.sp.get(), registers };
    // SAFETY: with the world stopped no goroutine is in generated code, so `sp` is current, and this
    // thread alone scans this one.
    unsafe { scanner.scan(stopped, roots, mark) };
    g.stack.bytes_in_use(g.sp.get() as usize)
}

/// Whether an M is in the middle of a native or an interruption for it, and so has some of its words.
fn is_on_machine(g: &Goroutine) -> bool {
    matches!(g.status(), Status::Running | Status::Syscall)
        || g.on_resume.get() == OnResume::HandOverProcessor
}

/// Null unless it has been interrupted and has not lost its M.
fn registers_in_machine(g: &Goroutine) -> *mut Registers {
    let was_interrupted = g.divert.get() == arch::restore_registers as *const () as usize;
    if was_interrupted && is_on_machine(g) {
        g.machine().registers.as_ptr()
    } else {
        ptr::null_mut()
    }
}

/// What it waits on, and the value that it sends or the room for one that it receives. A `select`
/// needs its cases until it has taken them out of their queues.
fn awaited(g: &Goroutine) -> [usize; 2] {
    if g.on_resume.get() == OnResume::WithdrawCases {
        [g.cases.get().addr(), 0]
    } else if g.status() == Status::Waiting {
        g.waiter.roots()
    } else {
        [0; 2]
    }
}

/// Its pending calls, and their records.
fn deferred(g: &Goroutine) -> impl Iterator<Item = usize> {
    // SAFETY: each record is in a live frame, or in the heap and not yet swept.
    let record = |address: *mut Defer| unsafe { address.as_ref() };
    let records = iter::successors(record(g.defer.get()), move |newer| record(newer.link));
    records.flat_map(|record| [ptr::from_ref(record).addr(), record.funcval.addr()])
}
