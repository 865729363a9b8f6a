//! A thread's part in the profile of processor time: its timer, and the handler that reads its stack.
//!
//! The signal comes at any instruction, even while the M switches goroutines or another M takes up the
//! one that it has parked. Nothing on those paths waits for the handler. Instead it reads every word by
//! [`peek`](crate::arch::peek), which survives a bad address, and believes only what points into the program's code.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::time::Duration;
use std::{io, iter, mem, ptr};

use super::MAX_DEPTH;
use super::sampler::Sampler;
use crate::arch::{Trap, calls_from, calls_of_stopped};
use crate::program::{Author, Frame};
use crate::scheduler::{G0_STACK, Machine};
use crate::{Instance, signal};

/// Work of the runtime's that no call of the program's names. In a stack its number stands for an address.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Compile = 1,
    Collect,
    Schedule,
    Lost,
}

/// What the handler knows of its thread.
#[derive(Clone, Copy)]
struct Own {
    sampler: *const Sampler,
    machine: Option<&'static Machine>,
    code: (usize, usize),
}

thread_local! {
    static OWN: Cell<Option<Own>> = const { Cell::new(None) };
    static ACTIVITY: Cell<Option<Activity>> = const { Cell::new(None) };
}

impl Activity {
    const ALL: [(Activity, &str); 4] = [
        (Activity::Compile, "runtime.compile"),
        (Activity::Collect, "runtime.collect"),
        (Activity::Schedule, "runtime.schedule"),
        (Activity::Lost, "runtime.lostSamples"),
    ];

    /// Has the samples that this thread takes during `work` end in the activity.
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = ACTIVITY.replace(Some(self));
        let result = work();
        ACTIVITY.set(outer);
        result
    }

    /// The frame of the activity that this address stands for, if it does for one.
    pub(super) fn frame_at(address: usize) -> Option<Frame> {
        let (_, name) = Activity::ALL.into_iter().find(|&(it, _)| it as usize == address)?;
        Some(Frame {
            function: name.to_owned(),
            number: u32::MAX,
            file: String::new(),
            path: None,
            line: 0,
            author: Author::Library,
            wrapper: false,
            inlined: false,
            offset: 0,
        })
    }
}

/// Runs `body`, which is the life of an M or of a thread that helps the collector, in sight of any profile.
pub fn sampled(instance: &Instance, machine: Option<&'static Machine>, body: impl FnOnce()) {
    let sampler = instance.state::<Sampler>();
    let Range { start, end } = instance.program().code();
    let outer = OWN.replace(Some(Own { sampler, machine, code: (start, end) }));

    let mut thread = Thread::current();
    let id = thread.id;
    let mut state = sampler.state.lock().unwrap();
    if let Some(session) = &state.session
        && let Err(error) = thread.start_timer(session.period)
    {
        // The program matters more than its profile, but that must not seem whole.
        _ = instance.write(2, format!("runtime: a thread is not profiled: {error}\n").as_bytes());
    }
    state.threads.push(thread);
    drop(state);

    body();

    sampler.state.lock().unwrap().threads.retain(|thread| thread.id != id);
    OWN.set(outer);
    // An M may leave from the middle of one.
    ACTIVITY.set(None);
}

/// A thread that is alive.
pub(super) struct Thread {
    id: c_int,
    clock: libc::clockid_t,
    timer: Option<Timer>,
}

struct Timer(libc::timer_t);

// SAFETY: the value only names a timer of the process.
unsafe impl Send for Timer {}

impl Thread {
    fn current() -> Thread {
        let mut clock = 0;
        // SAFETY: the calling thread is alive, and `clock` can be written.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Thread { id: rustix::thread::gettid().as_raw_pid(), clock, timer: None }
    }

    pub fn start_timer(&mut self, period: Duration) -> io::Result<()> {
        let check = |result| if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
        // SAFETY: zeros are a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = libc::SIGPROF;
        event.sigev_notify_thread_id = self.id;

        let mut timer = ptr::null_mut();
        // SAFETY: both pointers are to whole values.
        check(unsafe { libc::timer_create(self.clock, &mut event, &mut timer) })?;
        self.timer = Some(Timer(timer));

        let period =
            libc::timespec { tv_sec: period.as_secs() as _, tv_nsec: period.subsec_nanos().into() };
        let times = libc::itimerspec { it_interval: period, it_value: period };
        // SAFETY: the timer has just been made.
        check(unsafe { libc::timer_settime(timer, 0, &times, ptr::null_mut()) })
    }

    pub fn stop_timer(&mut self) {
        self.timer = None;
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and nothing else names it.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// The handler stays, since a last signal may come after its timer has gone. To any other it does nothing, as before.
pub(super) fn catch_timers() {
    signal::exchange(libc::SIGPROF, Some(signal::calling_with_details(on_timer)));
}

/// How a `siginfo_t` begins when a timer has sent it.
#[repr(C)]
struct TimerInfo {
    _signal_and_error: [c_int; 2],
    code: c_int,
    _padding_and_timer: [c_int; 2],
    /// The kernel looks at timers once a tick, so several periods may have passed.
    further_periods: c_int,
}

unsafe extern "C" fn on_timer(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` and `ucontext_t`.
    let (info, trap) = unsafe { (&*info.cast::<TimerInfo>(), Trap(&mut *context.cast())) };
    let Some(own) = OWN.get().filter(|_| info.code == libc::SI_TIMER) else { return };

    let mut sample = [0; 2 + MAX_DEPTH];
    let depth = own.read_stack(&trap, &mut sample[2..]);
    sample[0] = 1 + info.further_periods as usize;
    sample[1] = depth;
    // SAFETY: the thread has a share of the instance for as long as `OWN` is set.
    unsafe { &*own.sampler }.send(&sample[..2 + depth]);
}

impl Own {
    /// Fills the start of `stack`, and returns how much of it.
    fn read_stack(self, trap: &Trap, stack: &mut [usize]) -> usize {
        let code = self.code.0..self.code.1;
        let activity = ACTIVITY.get();
        let calls = self.machine.and_then(|m| {
            // The compiler may have moved to a larger stack.
            let is_on_g0 = activity.is_some() || m.g0.get().wrapping_sub(trap.sp()) < G0_STACK;
            if is_on_g0 {
                m.stopped_context().map(calls_of_stopped)
            } else {
                Some(calls_from(trap, &code))
            }
        });

        // A chain that has been read amiss may be a circle.
        let calls = calls.into_iter().flatten().take(2 * MAX_DEPTH).filter(|pc| code.contains(pc));
        let mut all = activity.map(|activity| activity as usize).into_iter().chain(calls);
        let first = all.next().unwrap_or(Activity::Schedule as usize);
        stack.iter_mut().zip(iter::once(first).chain(all)).map(|(slot, pc)| *slot = pc).count()
    }
}
