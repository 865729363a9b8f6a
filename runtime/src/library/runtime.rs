//! The natives behind `runtime/runtime.gol` and `runtime/callers.gol`.

use std::sync::atomic::Ordering::Relaxed;

use crate::host::Outcome;
use crate::panic::DRIVER;
use crate::program::Frame;
use crate::scheduler::{Goroutine, Switch};
use crate::trace::{Place, What};
use crate::value::Interface;
use crate::{natives, traceback};

/// A pc from `Callers` says above these bits which of the calls inlined there it means.
const ADDRESS_BITS: u32 = 48;

/// Go's stacks end in these, the first only on main, and programs count on that: they drop the last
/// frame, or stop at one of these names. Each has a pc where no code can be.
const ROOTS: [(usize, &str); 2] =
    [(NO_CODE + 16, "runtime.main"), (NO_CODE + 32, "runtime.goexit")];
const NO_CODE: usize = 1 << (ADDRESS_BITS - 1);

/// Frames that Go's runtime has no counterpart of, and that would upset a program's count.
const PLUMBING: [&str; 2] = ["runtime.callers", DRIVER];

natives! {
    fn Gosched(g: &Goroutine) -> Switch {
        g.machine().trace(g, || What::Yield { place: Place::of(g) });
        g.gosched()
    }

    fn GOMAXPROCS(g: &Goroutine, procs: i64) -> usize {
        let previous = g.instance().gomaxprocs();
        let procs = usize::try_from(procs).unwrap_or(0).min(g.instance().most_procs());
        if procs > 0 && procs != previous {
            g.set_gomaxprocs(procs);
        }
        previous
    }

    fn Breakpoint(g: &Goroutine) {
        g.die(Outcome::Fatal, "SIGTRAP: trace trap\n")
    }

    fn NumCPU(g: &Goroutine) -> usize {
        g.instance().cpus()
    }

    fn NumGoroutine(g: &Goroutine) -> usize {
        g.instance().scheduler.goroutine_count()
    }

    /// To be an argument here, the value must be live until here.
    fn KeepAlive(_value: Interface) {}

    fn setMaxStack(g: &Goroutine, bytes: usize) -> usize {
        g.instance().stack_limit.swap(bytes, Relaxed)
    }

    fn Stack(g: &Goroutine, buffer: &mut [u8], all: bool) -> usize {
        let mut text = traceback::goroutine(g);
        if all {
            text += &g.stop_the_world(|world| traceback::all_but(world.instance, Some(g)));
        }
        let len = text.len().min(buffer.len());
        buffer[..len].copy_from_slice(&text.as_bytes()[..len]);
        len
    }

    /// Frame 0 is the caller's.
    fn callers(g: &Goroutine, skip: i64, pcs: &mut [usize]) -> usize {
        let calls = traceback::return_addresses(g).flat_map(|pc| {
            let frames = g.program().frames(pc - 1).into_iter().enumerate();
            let shown = frames.filter(|(_, frame)| !frame.wrapper && !PLUMBING.contains(&&*frame.function));
            shown.map(move |(depth, _)| pc | depth << ADDRESS_BITS)
        });
        let calls = calls.chain(ROOTS[usize::from(!g.is_main())..].iter().map(|&(pc, _)| pc));
        pcs.iter_mut().zip(calls.skip(skip.max(0) as usize)).map(|(slot, pc)| *slot = pc).count()
    }

    /// The function, file and line of a pc from `callers` or of a func value, or zero values.
    fn locate(g: &Goroutine, pc: usize) -> (String, String, i64) {
        // A program may step back from a return address.
        if let Some((_, name)) = ROOTS.into_iter().find(|&(root, _)| pc == root || pc == root - 1) {
            return (name.to_owned(), "runtime/runtime.gol".to_owned(), 1);
        }
        let (address, depth) = (pc & ((1 << ADDRESS_BITS) - 1), pc >> ADDRESS_BITS);
        let call = || g.program().frames(address.wrapping_sub(1)).into_iter().nth(depth);
        let frame = g.program().entered_at(address).or_else(call);
        frame.map_or_else(Default::default, |Frame { function, file, line, .. }| (function, file, line.into()))
    }
}
