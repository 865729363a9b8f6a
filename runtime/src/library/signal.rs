//! Package `os/signal`.
//!
//! Handlers belong to the process. Ours only counts the signal and writes to an eventfd, which each
//! listening instance has in its poller; an instance compares the counts with those it has seen.
//! A signal gets its old disposition back when the last instance that changed it lets go.

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};
use std::{io, mem};

use super::os::Errno;
use super::os::descriptor::{Fd, Handle};
use crate::confinement::is_confined;
use crate::netpoll;
use crate::scheduler::Goroutine;
use crate::signal::{calling, exchange};

/// One more than the highest signal.
const SIGNALS: usize = 65;
/// Those that cannot be caught, or that the runtime needs for its traps.
const RESERVED: [c_int; 6] =
    [libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, libc::SIGILL, libc::SIGFPE, libc::SIGBUS];
/// Those that end a C program by default, and do nothing to a Go program.
const HARMLESS: [c_int; 8] = [
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGXCPU,
    libc::SIGXFSZ,
    libc::SIGVTALRM,
    libc::SIGIO,
    libc::SIGPWR,
];

static ARRIVALS: [AtomicU32; SIGNALS] = [const { AtomicU32::new(0) }; SIGNALS];
static BELL: OnceLock<File> = OnceLock::new();
static CLAIMS: Mutex<[Option<Claim>; SIGNALS]> = Mutex::new([None; SIGNALS]);

/// How many instances catch a signal and how many ignore it, and what the process did before.
#[derive(Clone, Copy)]
struct Claim {
    catching: usize,
    ignoring: usize,
    original: libc::sigaction,
}

/// Numbered as in `os/signal/signal.gol`.
#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Original,
    Catch,
    Ignore,
}

/// For each signal, an instance's treatment and the arrivals that it has seen.
pub struct Subscriptions(Mutex<[(Treatment, u32); SIGNALS]>);

impl Default for Subscriptions {
    fn default() -> Self {
        Subscriptions(Mutex::new([(Treatment::Original, 0); SIGNALS]))
    }
}

impl Subscriptions {
    /// Whether the program catches or ignores the signal.
    pub fn diverts(&self, signal: c_int) -> bool {
        self.treatment(signal) != Treatment::Original
    }

    pub fn ignores(&self, signal: c_int) -> bool {
        self.treatment(signal) == Treatment::Ignore
    }

    fn treatment(&self, signal: c_int) -> Treatment {
        self.0.lock().unwrap()[signal as usize].0
    }

    fn set(&self, signal: c_int, new: Treatment) {
        let (treatment, seen) = &mut self.0.lock().unwrap()[signal as usize];
        let old = mem::replace(treatment, new);
        if old == new || RESERVED.contains(&signal) {
            return;
        }
        *seen = ARRIVALS[signal as usize].load(SeqCst);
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
            (1.., _) => calling(on_signal as *const () as usize),
            (0, 1..) => calling(libc::SIG_IGN),
            (0, 0) => slot.take().expect("it was just filled").original,
        };
        exchange(signal, Some(action));
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        (1..SIGNALS as c_int).for_each(|signal| self.set(signal, Treatment::Original));
    }
}

/// For a program that has the process to itself. Unlike an ignored signal, a caught one is not
/// passed on to children.
pub fn disarm_harmless() {
    for signal in HARMLESS {
        exchange(signal, Some(calling(on_signal as *const () as usize)));
    }
}

extern "C" fn on_signal(signal: c_int) {
    ARRIVALS[signal as usize].fetch_add(1, SeqCst);
    if let Some(bell) = BELL.get() {
        // SAFETY: a handler may call `write`. This one cannot fail, and so leaves `errno` alone.
        unsafe { libc::eventfd_write(bell.as_raw_fd(), 1) };
    }
}

fn share_bell() -> io::Result<File> {
    let new = netpoll::eventfd()?;
    BELL.get_or_init(|| new).try_clone()
}

crate::natives! {
    /// A descriptor that has an edge whenever a signal arrives. It is never read.
    fn openBell(g: &Goroutine) -> Result<Handle, Errno> {
        Ok(Handle::new(g, Fd(share_bell()?.into_raw_fd())))
    }

    /// A confined program gets no signals: they are the host's.
    fn treat(g: &Goroutine, signal: i32, treatment: usize) {
        let treatment = [Treatment::Original, Treatment::Catch, Treatment::Ignore][treatment];
        if !is_confined() {
            g.state::<Subscriptions>().set(signal, treatment);
        }
    }

    fn isIgnored(g: &Goroutine, signal: i32) -> bool {
        let inherited = || signal != libc::SIGPIPE && exchange(signal, None).sa_sigaction == libc::SIG_IGN;
        g.state::<Subscriptions>().ignores(signal) || inherited()
    }

    /// A caught signal that has arrived since it was last returned, or zero.
    fn nextArrival(g: &Goroutine) -> usize {
        let mut subscriptions = g.state::<Subscriptions>().0.lock().unwrap();
        let arrived = |((treatment, seen), arrivals): (&mut (Treatment, u32), &AtomicU32)| {
            let arrivals = arrivals.load(SeqCst);
            *treatment == Treatment::Catch && mem::replace(seen, arrivals) != arrivals
        };
        subscriptions.iter_mut().zip(&ARRIVALS).position(arrived).unwrap_or(0)
    }
}
