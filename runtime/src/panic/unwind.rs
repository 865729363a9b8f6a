//! The natives behind `runtime/panic.gol`.
//!
//! `panic` and `Goexit` unwind nothing. They start a *driver*, a loop in gol that calls the
//! goroutine's deferred functions on top of the stack, and push an [`Unwinding`] here. A deferred
//! function can start another, so the newest record is always that of the driver that is asking.
//!
//! ```text
//!     | f, which deferred d | <- `deferrer`: a recover jumps here
//!     | g, which panics     |
//!     | the driver          | <- `driver`
//!     | d                   |    exactly one function above the driver, so it may recover
//! ```
//!
//! The panicking frames are thus still there for a traceback, and no frame needs a landing pad.
//!
//! After a `recover`, the goroutine jumps to the frame that deferred the call, and the drivers in
//! between are forgotten. If one of them was a `Goexit`, there is no jump: the exit goes on.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::sites::{calls_at, recovery_at};
use super::{ErrorType, Segv, report};
use crate::arch::{Context, FrameRecord};
use crate::exports::debug;
use crate::host::Outcome;
use crate::natives;
use crate::scheduler::{Goroutine, Switch};
use crate::traceback;
use crate::traceback::records;
use crate::value::Interface;

/// One goroutine's panics.
#[derive(Default)]
pub struct Panics {
    /// Raised, and not yet taken by `sigpanic`.
    pending: Option<(ErrorType, String)>,
    /// The signal that caused the next panic.
    signal: Option<Segv>,
    /// Oldest first.
    active: Vec<Unwinding>,
}

/// A panic or a `Goexit` that is under way.
pub(super) struct Unwinding {
    /// `None` for a `Goexit`.
    pub value: Option<Interface>,
    pub recovered: bool,
    /// What the value's `Error` or `String` method said.
    pub text: Option<Vec<u8>>,
    pub signal: Option<Segv>,
    /// The driver's frame, once it has asked for a call.
    driver: *const FrameRecord,
    /// The frame of the function whose deferred call is running.
    deferrer: *const FrameRecord,
}

impl Panics {
    pub(super) fn set_pending(&mut self, ty: ErrorType, text: String, signal: Option<Segv>) {
        self.pending = Some((ty, text));
        self.signal = signal;
    }

    pub fn roots(&self) -> impl Iterator<Item = usize> {
        self.active.iter().filter_map(|unwinding| Some(unwinding.value?.data()))
    }

    fn begin(&mut self, value: Option<Interface>) {
        self.active.push(Unwinding {
            value,
            recovered: false,
            text: None,
            signal: self.signal.take(),
            driver: ptr::null(),
            deferrer: ptr::null(),
        });
    }

    fn newest(&mut self) -> &mut Unwinding {
        self.active.last_mut().expect("a driver has a record")
    }

    /// Forgets the drivers newer than the frame that has recovered, and returns that frame's pc.
    /// If a `Goexit` is among them, it takes over the running driver instead.
    fn recover(&mut self, g: &Goroutine) -> Option<usize> {
        let target = self.newest().deferrer;
        let mut exiting = false;
        for record in records(g) {
            while let Some(passed) = self.active.pop_if(|newest| newest.driver == record.caller) {
                exiting |= passed.value.is_none();
            }
            if record.caller == target {
                if !exiting {
                    return Some(record.return_address);
                }
                break;
            }
        }
        self.begin(None);
        None
    }
}

natives! {
    /// Recovers only if exactly one function, wrappers aside, stands between the driver and this call.
    [bounded]
    fn gorecover(g: &Goroutine) -> Interface {
        let Some(mut rare) = g.rare_if_any() else { return Interface::NIL };
        let Some(newest @ &mut Unwinding { value: Some(value), recovered: false, .. }) =
            rare.panics.active.last_mut()
        else {
            return Interface::NIL;
        };

        let between = records(g).take_while(|record| record.caller != newest.driver);
        let calls = between.flat_map(|record| 0..calls_at(g, record.return_address - 1).written);
        newest.recovered = calls.take(2).count() == 1;
        if newest.recovered { value } else { Interface::NIL }
    }

    [bounded]
    fn takePending(g: &Goroutine) -> (i64, String) {
        let (ty, text) = g.rare().panics.pending.take().expect("only a raised panic calls sigpanic");
        (ty as i64, text)
    }

    [bounded]
    fn faultAddress(g: &Goroutine) -> usize {
        g.rare().panics.signal.map_or(0, |fault| fault.address)
    }

    [bounded]
    fn beginPanic(g: &Goroutine, value: Interface) {
        g.rare().panics.begin(Some(value));
    }

    [bounded]
    fn beginGoexit(g: &Goroutine) {
        g.rare().panics.begin(None);
    }

    /// Gives the driver its next call, or nil if a panic has none left. It does not return to the
    /// driver after a `recover`, or at the end of a `Goexit`.
    [bounded]
    fn nextDeferred(g: &Goroutine) -> Switch {
        let mut rare = g.rare();
        let panics = &mut rare.panics;

        // The last deferred call has returned. Did it recover?
        if let &mut Unwinding { recovered: true, deferrer, .. } = panics.newest()
            && let Some(pc) = panics.recover(g)
        {
            return resume_frame(g, deferrer, pc);
        }

        let newest = panics.newest();
        if newest.driver.is_null() {
            newest.driver = find_driver(g);
        }
        // SAFETY: a record is in a live frame, or in the heap and reachable from the goroutine.
        while let Some(deferred) = unsafe { g.defer.get().as_ref() } {
            g.defer.set(deferred.link);
            if !deferred.funcval.is_null() {
                newest.deferrer = deferred.frame as *const FrameRecord;
                return g.resume_with([deferred.funcval as usize, 0]);
            }
        }

        let exiting = newest.value.is_none();
        drop(rare);
        if exiting { g.goexit0() } else { g.resume_with([0; 2]) }
    }

    [bounded]
    fn panicCount(g: &Goroutine) -> usize {
        g.rare().panics.active.len()
    }

    [bounded]
    fn panicValue(g: &Goroutine, index: usize) -> Interface {
        g.rare().panics.active[index].value.unwrap_or(Interface::NIL)
    }

    [bounded]
    fn setPanicText(g: &Goroutine, index: usize, text: &[u8]) {
        g.rare().panics.active[index].text = Some(text.to_vec());
    }

    [stops_world]
    fn dieOfPanics(g: &Goroutine) {
        let lines = report::panics(&g.rare().panics.active);
        let mut others = String::new();
        if g.state::<debug::Settings>().shows_all.load(Relaxed) {
            others = g.stop_the_world(|_| traceback::other_stacks(g));
        }
        g.die_with_others(Outcome::Panicked, lines, others)
    }

    [bounded]
    fn diePrinting(g: &Goroutine, value: Interface) {
        g.die(Outcome::Panicked, report::while_printing(value))
    }
}

/// The native's caller, unless a call to it was left in a function of its own.
fn find_driver(g: &Goroutine) -> *const FrameRecord {
    let is_driver = |record: &&FrameRecord| calls_at(g, record.return_address - 1).is_in_driver;
    records(g).find(is_driver).expect("only the driver asks for deferred calls").caller
}

/// Abandons the frames newer than `frame`, and has its function go on at its recovery entry.
fn resume_frame(g: &Goroutine, frame: *const FrameRecord, pc: usize) -> Switch {
    let recovery = recovery_at(g, pc - 1);
    // SAFETY: the context below leads to `frame`, and from there only to older ones.
    unsafe { g.stack.unwind_to(frame as usize) };
    g.reset_guard();
    // SAFETY: the frames below this one are abandoned, and it passed its stack check.
    unsafe { g.set_context(frame as usize - recovery.frame_size, Context::at(recovery.pc, frame)) };
    g.resume_with([0; 2])
}
