//! The natives behind `time/timer.gol`.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::Timer;
use crate::natives;
use crate::scheduler::{Goroutine, NEVER, Switch};
use crate::value::Pointer;

natives! {
    [bounded, step]
    fn now(g: &Goroutine) -> (i64, i64, i64) {
        let clock = g.clock();
        let (seconds, nanoseconds) = clock.wall(0);
        (seconds, nanoseconds, clock.reading(clock.now()))
    }

    [bounded, step]
    fn monotonic(g: &Goroutine) -> i64 {
        g.now()
    }

    [bounded, step]
    fn Sleep(g: &Goroutine, duration: i64) -> Switch {
        if duration <= 0 {
            return g.resume();
        }
        g.sleep(duration)
    }

    [bounded, step]
    fn newChannelTimer(g: &Goroutine, duration: i64, period: i64, local: Pointer) -> Pointer {
        // SAFETY: it has no function.
        let timer = unsafe { Timer::allocate(g, Pointer(ptr::null_mut()), local.0 as usize) };
        timer.when.store(g.clock().after(duration), Relaxed);
        timer.period.set(period);
        timer.note_setting(g);
        Pointer(ptr::from_ref(timer).cast_mut().cast())
    }

    [bounded, step]
    fn newFuncTimer(g: &Goroutine, duration: i64, function: Pointer) -> Pointer {
        g.machine().enable_concurrency();
        // SAFETY: `AfterFunc` passes a `func()`.
        let timer = unsafe { Timer::allocate(g, function, g.context().frame.return_address) };
        timer.set(g, g.clock().after(duration), 0);
        Pointer(ptr::from_ref(timer).cast_mut().cast())
    }

    /// Says whether the timer was active.
    [bounded, step]
    fn resetTimer(g: &Goroutine, timer: Pointer, duration: i64, period: i64) -> bool {
        // SAFETY: package time passes only what `newChannelTimer` and `newFuncTimer` returned.
        let timer = unsafe { Timer::at(timer) };
        timer.set(g, timer.clock(&g.instance().clock).after(duration), period)
    }

    [bounded, step]
    fn stopTimer(g: &Goroutine, timer: Pointer) -> bool {
        // SAFETY: package time passes only what `newChannelTimer` and `newFuncTimer` returned.
        unsafe { Timer::at(timer) }.set(g, NEVER, 0)
    }
}
