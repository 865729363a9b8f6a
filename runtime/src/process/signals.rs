//! What each signal does to the process.
//!
//! | Signals | Unless a program catches or ignores them |
//! |---|---|
//! | SIGHUP, SIGINT, SIGTERM | end the process, as in C |
//! | those of [`REPORTED`] | end it with every goroutine's traceback |
//! | those of job control | stop and continue it, as in C |
//! | all others | do nothing |
//!
//! The handler only counts a signal and writes to an eventfd, which each listening instance has in
//! its poller. A signal gets its old action back when the last instance that changed it lets go.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};
use std::{io, ptr};

use libc::{
    SIG_DFL, SIG_IGN, SIGABRT, SIGALRM, SIGBUS, SIGCHLD, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGIO,
    SIGKILL, SIGPIPE, SIGPROF, SIGPWR, SIGQUIT, SIGSEGV, SIGSTKFLT, SIGSTOP, SIGSYS, SIGTERM,
    SIGTRAP, SIGURG, SIGUSR1, SIGUSR2, SIGVTALRM, SIGWINCH, SIGXCPU, SIGXFSZ, sigset_t,
};

use crate::netpoll;
use crate::scheduler::wake_signal_watchers;
use crate::signal::{TRAPS, calling, calling_with_details, die_by, exchange};

/// One more than the highest signal.
pub const SIGNALS: c_int = 65;
/// The real-time signals below this are the C library's.
const FIRST_FREE: c_int = 35;

/// Those that end the program with a traceback, and its first line.
const REPORTED: [(c_int, &str); 9] = [
    (SIGQUIT, "SIGQUIT: quit"),
    (SIGILL, "SIGILL: illegal instruction"),
    (SIGTRAP, "SIGTRAP: trace trap"),
    (SIGABRT, "SIGABRT: abort"),
    (SIGBUS, "SIGBUS: bus error"),
    (SIGFPE, "SIGFPE: floating-point exception"),
    (SIGSEGV, "SIGSEGV: segmentation violation"),
    (SIGSTKFLT, "SIGSTKFLT: stack fault"),
    (SIGSYS, "SIGSYS: bad system call"),
];
/// Those that the kernel raises for an instruction. They keep their handlers, and a program can catch
/// or ignore only the ones that a process sends.
const FAULTS: [c_int; 7] = [SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGSTKFLT, SIGSYS];
/// Those that end a C program and do nothing to a Go program, besides the real-time signals.
const HARMLESS: [c_int; 10] =
    [SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR];

/// The signals that the process was started with blocked, and leaves so. It is set by [`take_over`].
static BLOCKED: OnceLock<sigset_t> = OnceLock::new();
static REPORTER: OnceLock<extern "C" fn(c_int)> = OnceLock::new();
static ARRIVALS: [AtomicU32; SIGNALS as usize] = [const { AtomicU32::new(0) }; _];
/// Whether some instance catches or ignores the signal: what a handler may know of [`CLAIMS`].
static IS_CLAIMED: [AtomicBool; SIGNALS as usize] = [const { AtomicBool::new(false) }; _];
static CLAIMS: Mutex<[Option<Claim>; SIGNALS as usize]> = Mutex::new([None; _]);
static EVENTS: OnceLock<OwnedFd> = OnceLock::new();

/// What an instance does with a signal. Numbered as in `os/signal/signal.gol`.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Original,
    Catch,
    Ignore,
}

/// How many instances catch a signal and how many ignore it, and what the process did before.
#[derive(Clone, Copy)]
struct Claim {
    catching: usize,
    ignoring: usize,
    original: libc::sigaction,
}

/// Gives each signal its effect on a Go program. SIGHUP and SIGINT stay ignored if they are, which is
/// how `nohup` and a shell's background jobs work.
pub fn take_over() {
    // Unlike an ignored signal, a caught one is not passed on to children.
    let reported = REPORTED.map(|(signal, _)| signal);
    for signal in HARMLESS.into_iter().chain(FIRST_FREE..SIGNALS).chain(reported) {
        if !TRAPS.contains(&signal) {
            exchange(signal, Some(calling_with_details(on_signal)));
        }
    }

    // While SIGCHLD is ignored, the kernel keeps no child's exit status.
    for signal in [SIGTERM, SIGCHLD, SIGURG, SIGWINCH] {
        exchange(signal, Some(calling(SIG_DFL)));
    }

    let needed = [SIGHUP, SIGINT, SIGTERM, SIGCHLD, SIGURG, SIGPROF];
    change_mask(libc::SIG_UNBLOCK, &set_of(needed.into_iter().chain(reported)));
    BLOCKED.get_or_init(|| change_mask(libc::SIG_BLOCK, &set_of([])));
}

pub fn is_taken_over() -> bool {
    BLOCKED.get().is_some()
}

/// Has the signals of [`REPORTED`] passed to `reporter`, which runs in a handler. Until then they have
/// their default action.
pub fn report_to(reporter: extern "C" fn(c_int)) {
    REPORTER.get_or_init(|| reporter);
}

/// The first line of the signal's report, if it has one.
pub fn headline(signal: c_int) -> Option<&'static str> {
    REPORTED.iter().find(|&&(reported, _)| reported == signal).map(|&(_, headline)| headline)
}

/// How often the signal has come while it had our handler.
pub fn arrivals(signal: c_int) -> u32 {
    ARRIVALS[signal as usize].load(SeqCst)
}

/// A descriptor that has an edge whenever a signal arrives. It is never read.
pub fn events() -> io::Result<OwnedFd> {
    let new = netpoll::eventfd()?;
    EVENTS.get_or_init(|| new.into()).try_clone()
}

/// Whether a program can change what the signal does, or be told of it.
pub fn is_available(signal: c_int) -> bool {
    ![SIGKILL, SIGSTOP, SIGPROF].contains(&signal) && !(SIGSYS + 1..FIRST_FREE).contains(&signal)
}

/// Notes that one instance has changed its treatment of an available signal.
pub fn change_claim(signal: c_int, old: Treatment, new: Treatment) {
    let slot = &mut CLAIMS.lock().unwrap()[signal as usize];
    let claim = slot.get_or_insert_with(|| Claim {
        catching: 0,
        ignoring: 0,
        original: exchange(signal, None),
    });
    for (count, kind) in
        [(&mut claim.catching, Treatment::Catch), (&mut claim.ignoring, Treatment::Ignore)]
    {
        *count = *count + usize::from(new == kind) - usize::from(old == kind);
    }

    let action = match (claim.catching, claim.ignoring) {
        (1.., _) => calling_with_details(on_signal),
        (0, 1..) => calling(SIG_IGN),
        (0, 0) => slot.take().expect("it was just filled").original,
    };
    IS_CLAIMED[signal as usize].store(slot.is_some(), SeqCst);
    if !FAULTS.contains(&signal) {
        exchange(signal, Some(action));
    }

    // The process may have been started with it blocked. One thread that takes it is enough, and
    // this one is an M, which lasts as long as its instance.
    if new == Treatment::Catch {
        change_mask(libc::SIG_UNBLOCK, &set_of([signal]));
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a `siginfo_t` to a handler that was installed with `SA_SIGINFO`.
    let is_from_kernel = unsafe { (*info).si_code } > 0;
    if is_from_kernel && FAULTS.contains(&signal) {
        // To return would be to run the same instruction again.
        die_by(signal);
    } else {
        arrive(signal);
    }
}

/// Handles a signal that no instruction has caused. It is safe in a handler.
pub fn arrive(signal: c_int) {
    if IS_CLAIMED[signal as usize].load(SeqCst) {
        ARRIVALS[signal as usize].fetch_add(1, SeqCst);
        if let Some(events) = EVENTS.get() {
            // It fails only once the counter has reached 2^64.
            _ = rustix::io::write(events, &1_u64.to_ne_bytes());
            wake_signal_watchers();
        }
    } else if headline(signal).is_some() {
        match REPORTER.get() {
            Some(report) => report(signal),
            None => die_by(signal),
        }
    }
}

/// Runs `body` while no signal can reach this thread.
pub fn while_blocked<T>(body: impl FnOnce() -> T) -> T {
    let before = change_mask(libc::SIG_SETMASK, &set_of(1..SIGNALS));
    let result = body();
    change_mask(libc::SIG_SETMASK, &before);
    result
}

/// For a child that still shares our memory, and was made [`while_blocked`]: removes every handler,
/// and then lets in the signals that a new program expects. It neither allocates nor locks.
pub fn reset_in_child(ignores_broken_pipes: bool) {
    for signal in 1..SIGNALS {
        let is_reset = match exchange(signal, None).sa_sigaction {
            SIG_DFL => false,
            // A host that is written in Rust ignores SIGPIPE without having asked to.
            SIG_IGN => signal == SIGPIPE && !ignores_broken_pipes,
            _ => true,
        };
        if is_reset {
            exchange(signal, Some(calling(SIG_DFL)));
        }
    }
    change_mask(libc::SIG_SETMASK, BLOCKED.get().unwrap_or(&set_of([])));
}

/// It leaves out those that the C library keeps for itself.
pub fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: zeros are the empty set, and `sigaddset` refuses a number that has no bit in it.
    unsafe {
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Changes which signals this thread blocks, and returns those that it blocked before.
pub fn change_mask(how: c_int, signals: &sigset_t) -> sigset_t {
    let mut before = set_of([]);
    // SAFETY: both pointers are to whole sets.
    unsafe { libc::pthread_sigmask(how, ptr::from_ref(signals), &mut before) };
    before
}
