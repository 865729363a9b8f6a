//! Turns traps in generated code into panics. The handlers are all that instances share.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use rustix::io::Errno;
use rustix::mm::{self, MapFlags, ProtFlags};

use crate::abi::ZERO_BASE;
use crate::arch::{SYSTEM_PAGE, Trap};
use crate::panic::{self, SEGV_MAPERR};
use crate::process::signals::{self, SIGNALS};

pub const TRAPS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const SIGNAL_STACK: usize = 64 << 10;

/// A handler that is told where its signal came from.
type Detailed = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What the host had installed for each of [`TRAPS`].
static HOST_HANDLERS: OnceLock<[libc::sigaction; TRAPS.len()]> = OnceLock::new();

thread_local! {
    /// The bounds of the code that this thread runs, while it is an M.
    static CODE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    /// Whether this thread's system call was interrupted on purpose.
    static IS_BROKEN: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body`, catching this thread's traps inside `code`.
pub fn catching_traps(code: Range<usize>, body: impl FnOnce()) {
    HOST_HANDLERS
        .get_or_init(|| TRAPS.map(|trap| exchange(trap, Some(calling_with_details(on_trap)))));

    // A goroutine's stack has no room for the kernel's signal frame.
    let mut memory = Box::<[u8]>::new_uninit_slice(SIGNAL_STACK);
    let ours =
        libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIGNAL_STACK };
    let mut theirs = MaybeUninit::uninit();
    // SAFETY: the memory outlives its use, which ends below.
    unsafe { libc::sigaltstack(&ours, theirs.as_mut_ptr()) };

    let outer = CODE.replace((code.start, code.end));
    body();
    CODE.set(outer);
    // SAFETY: the first `sigaltstack` has filled in `theirs`.
    unsafe { libc::sigaltstack(theirs.as_ptr(), ptr::null_mut()) };
}

/// Keeps the host's handlers off this thread, where they could land on a goroutine's small stack. It
/// also turns SIGPIPE into a plain error, whatever the host has done with that signal.
pub fn block_all_but_traps() {
    let others = (1..SIGNALS).filter(|signal| !TRAPS.contains(signal));
    signals::change_mask(libc::SIG_SETMASK, &signals::set_of(others));
}

/// Ends the process as the signal's default action does.
pub fn die_by(signal: c_int) {
    // SAFETY: neither call touches memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Has the system call that an M is in fail with `EINTR`, for a goroutine that has been abandoned.
pub fn break_system_call(thread: libc::pthread_t) {
    extern "C" fn on_break(_: c_int) {
        IS_BROKEN.set(true);
    }
    let restarting = calling(on_break as *const () as usize);
    exchange(libc::SIGRTMAX(), Some(libc::sigaction { sa_flags: libc::SA_ONSTACK, ..restarting }));
    // SAFETY: an M's thread lasts until its instance ends.
    unsafe { libc::pthread_kill(thread, libc::SIGRTMAX()) };
}

/// Whether a system call that failed with `EINTR` should be given up, until [`end_break`].
pub fn is_broken() -> bool {
    IS_BROKEN.get()
}

pub fn end_break() {
    IS_BROKEN.set(false);
}

/// The action that calls a plain handler, on the signal stack.
pub fn calling(handler: libc::sighandler_t) -> libc::sigaction {
    let sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
    // A profile's handler reads goroutines' stacks, not this one, and must be able to take a fault.
    let sa_mask = signals::set_of([libc::SIGPROF]);
    // SAFETY: zeros are a valid `sigaction`.
    libc::sigaction { sa_sigaction: handler, sa_flags, sa_mask, ..unsafe { mem::zeroed() } }
}

/// [`calling`] for a handler that takes the signal's details.
pub fn calling_with_details(handler: Detailed) -> libc::sigaction {
    let plain = calling(handler as usize);
    libc::sigaction { sa_flags: plain.sa_flags | libc::SA_SIGINFO, ..plain }
}

/// Returns the signal's action, and sets it if there is a `new` one.
pub fn exchange(signal: c_int, new: Option<libc::sigaction>) -> libc::sigaction {
    let mut old = calling(libc::SIG_DFL);
    // SAFETY: the handlers are ours, or ones that were installed before.
    unsafe { libc::sigaction(signal, new.as_ref().map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}

unsafe extern "C" fn on_trap(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` and `ucontext_t`.
    unsafe {
        let mut trap = Trap(&mut *context.cast());
        let (start, end) = CODE.get();
        // A code of zero or less means that some process sent the signal.
        let is_sent = (*info).si_code <= 0;
        let is_fault_of_m = !is_sent && signal == libc::SIGSEGV && start != end;
        if is_fault_of_m
            && (*info).si_code as usize == SEGV_MAPERR
            && map_zero_base((*info).si_addr().addr())
        {
            return;
        }

        if is_sent && signals::is_taken_over() {
            signals::arrive(signal);
        } else if !is_sent && (start..end).contains(&trap.pc()) {
            let arguments = [signal as usize, (*info).si_code as usize, (*info).si_addr() as usize];
            trap.call(panic::trapped.shim, arguments);
        } else if is_sent || !trap.fail_peek() {
            forward(signal, info, context);
        }
    }
}

/// Maps the page of the values of size zero, if `address` is in it. Go has memory there, and some
/// libraries touch an array's first element before they look at its length.
fn map_zero_base(address: usize) -> bool {
    if !(ZERO_BASE..ZERO_BASE + SYSTEM_PAGE).contains(&address) {
        return false;
    }
    let access = ProtFlags::READ | ProtFlags::WRITE;
    let flags = MapFlags::PRIVATE | MapFlags::FIXED_NOREPLACE;
    // SAFETY: the kernel refuses to replace a mapping.
    let mapped =
        unsafe { mm::mmap_anonymous(ZERO_BASE as *mut c_void, SYSTEM_PAGE, access, flags) };
    // Another thread may have been first.
    matches!(mapped, Ok(_) | Err(Errno::EXIST))
}

/// Gives the host a signal that is not ours.
///
/// # Safety
/// The arguments are those of a running handler.
unsafe fn forward(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Plain = extern "C" fn(c_int);
    let mut handlers = TRAPS.iter().zip(HOST_HANDLERS.get().into_iter().flatten());
    let Some((_, host)) = handlers.find(|&(&trap, _)| trap == signal) else {
        return die_by(signal);
    };
    // SAFETY: the flags say which signature the host's handler has.
    unsafe {
        match host.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => die_by(signal),
            handler if host.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Detailed>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, Plain>(handler)(signal),
        }
    }
}
