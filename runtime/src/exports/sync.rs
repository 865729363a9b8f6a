//! The slow paths of package sync. Its gol sources describe the words.
//!
//! Each native tests its word with the word's queue locked, and whoever changes the word so as to
//! free a waiter locks that queue afterwards, so no wake-up is lost.

use std::hash::{BuildHasher, Hasher};
use std::hint;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU32};

use foldhash::fast::FixedState;

use crate::bind::{Argument, Escape, Kinds, Words};
use crate::natives;
use crate::operations::compare::Uncomparable;
use crate::panic::Panic;
use crate::scheduler::wait::Waiter;
use crate::scheduler::{Goroutine, Machine, Switch, WaitReason};
use crate::value::{BorrowedInterface, Interface, Pointer};

const UNLOCKED: u32 = 0;
const LOCKED: u32 = 1;
const CONTENDED: u32 = 2;

/// What `lockMutex` is given and gives back. Any larger number is the time of the second parking.
const ACQUIRED: usize = 0;
const PARKED_ONCE: usize = 1;
/// Nanoseconds that a waiter may keep losing to newcomers before the mutex is handed to it.
const STARVATION: usize = 1_000_000;
/// Rare looks leave the holder its cache line.
const SPINS: u32 = 8;
const PAUSES_PER_SPIN: u32 = 16;

/// A `WaitGroup`'s state when the count is zero and someone waits.
const WAITED_FOR: i64 = 1;

/// A `Pool`'s `spare`: the value that one P keeps to itself.
#[repr(C)]
struct Spare {
    value: Interface,
    collections: u64,
    padding: [usize; 5],
}

crate::twins! {
    Spare is "sync.spare" { value, collections }
}

natives! {
    /// For `Map`, whose order does not depend on it.
    [bounded, step]
    fn hash(g: &Goroutine, key: BorrowedInterface) -> Result<u64, Panic> {
        let Some(ty) = key.0.ty() else { return Ok(0) };
        let mut hasher = FixedState::with_seed(std::ptr::from_ref(ty) as u64).build_hasher();
        match key.0.hash(&mut hasher, &|| g.random()) {
            Ok(()) => Ok(hasher.finish()),
            Err(Uncomparable(ty)) => {
                Err(Panic::Runtime(format!("hash of unhashable type {}", ty.name)))
            }
        }
    }

    [bounded, step]
    fn lockMutex(g: &Goroutine, state: &AtomicU32, history: usize) -> Switch {
        // This stands for the exchange that has failed, so that each `Lock` counts once.
        if history == ACQUIRED {
            g.machine().processor().count_atomic();
        }

        // A woken waiter answers for those still queued.
        let locked = if history == ACQUIRED { LOCKED } else { CONTENDED };
        if g.solo().is_none() && spin(g.machine(), state, locked) {
            return g.resume_with([ACQUIRED, 0]);
        }

        let waiters = g.waiters_at(state);
        if state.swap(CONTENDED, Acquire) == UNLOCKED {
            return g.resume_with([ACQUIRED, 0]);
        }

        let note = match history {
            ACQUIRED => PARKED_ONCE,
            PARKED_ONCE => g.now() as usize + PARKED_ONCE,
            since => since,
        };
        g.machine().history.note_lock_wait();
        waiters.park(g, WaitReason::Mutex, note, history != ACQUIRED)
    }

    [bounded, step]
    fn unlockMutex(g: &Goroutine, state: &AtomicU32) {
        if state.load(Relaxed) == UNLOCKED {
            g.fatal("sync: unlock of unlocked mutex");
        }

        g.machine().processor().count_atomic();
        let mut waiters = g.waiters_at(state);
        let waiter = waiters.take(|_| true);
        let mut history = waiter.map_or(PARKED_ONCE, Waiter::note);
        // A waiter that has starved is handed the mutex, which then never looks free to a newcomer.
        if history != PARKED_ONCE && g.now() as usize > history + STARVATION {
            history = ACQUIRED;
        } else {
            state.store(UNLOCKED, Release);
        }
        drop(waiters);

        if let Some(woken) = waiter.map(Waiter::goroutine) {
            woken.result.set([history, 0]);
            g.machine().goready(woken);
        }
    }

    /// Takes one of an `RWMutex`'s permits, waiting for it if there is none.
    [bounded, step]
    fn semacquire(g: &Goroutine, permits: &AtomicU32, writer: bool) -> Switch {
        let waiters = g.waiters_at(permits);
        let Some(left) = permits.load(Relaxed).checked_sub(1) else {
            let reason = if writer { WaitReason::WriteLock } else { WaitReason::ReadLock };
            g.machine().history.note_lock_wait();
            return waiters.park(g, reason, 0, false);
        };
        permits.store(left, Relaxed);
        g.resume()
    }

    [bounded, step]
    fn semrelease(g: &Goroutine, permits: &AtomicU32, count: i32) {
        for index in 0..count {
            let mut waiters = g.waiters_at(permits);
            let Some(waiter) = waiters.take(|_| true) else {
                return permits.store(permits.load(Relaxed) + (count - index) as u32, Relaxed);
            };
            drop(waiters);
            g.machine().ready(waiter.goroutine(), index == 0);
        }
    }

    /// Its result says whether it had to wait.
    [bounded, step]
    fn awaitGroup(g: &Goroutine, state: &AtomicI64) -> Switch {
        let waiters = g.waiters_at(state);
        let flag = |state| (state > WAITED_FOR).then_some(state | WAITED_FOR);
        let before = state.fetch_update(Acquire, Acquire, flag);
        // The first task has to be added before anyone waits, and its `Add` reads the next field.
        if before.is_ok_and(|state| state & WAITED_FOR == 0) {
            crate::race::write(state.as_ptr().wrapping_add(1), size_of::<u32>());
        }
        let waits = before.is_ok();
        g.result.set([waits.into(), 0]);
        if waits { waiters.park(g, WaitReason::WaitGroup, 0, false) } else { g.resume() }
    }

    [bounded, step]
    fn releaseGroup(g: &Goroutine, state: &AtomicI64) {
        let waiters = g.waiters_at(state);
        state.fetch_and(!WAITED_FOR, Release);
        g.machine().goready_all(waiters.take_all());
    }

    [bounded, step]
    fn awaitTurn(g: &Goroutine, served: &AtomicU32, ticket: u32) -> Switch {
        let waiters = g.waiters_at(served);
        if served.load(Relaxed).wrapping_sub(ticket) as i32 > 0 {
            return g.resume();
        }
        waiters.park(g, WaitReason::Cond, ticket as usize, false)
    }

    /// The ticket's holder may not have parked yet, and then never does.
    [bounded, step]
    fn serveOne(g: &Goroutine, served: &AtomicU32, issued: &AtomicU32) {
        let mut waiters = g.waiters_at(served);
        let ticket = served.load(Relaxed);
        if ticket == issued.load(Acquire) {
            return;
        }

        served.store(ticket.wrapping_add(1), Relaxed);
        if let Some(waiter) = waiters.take(|waiter| waiter.note() == ticket as usize) {
            drop(waiters);
            g.machine().goready(waiter.goroutine());
        }
    }

    [bounded, step]
    fn serveAll(g: &Goroutine, served: &AtomicU32, issued: &AtomicU32) {
        let waiters = g.waiters_at(served);
        served.store(issued.load(Acquire), Relaxed);
        g.machine().goready_all(waiters.take_all());
    }

    /// The number of the current P, and of collections so far.
    [bounded, step]
    fn whereAndWhen(g: &Goroutine) -> (usize, u64) {
        (g.machine().processor().id, collections(g))
    }

    /// Given nil, takes this P's spare, unless two collections have passed since it was left. Otherwise
    /// leaves `value` as the spare, or returns it if there is one or the P is past the last of `count`.
    [bounded, step]
    fn swapSpare(g: &Goroutine, spares: Pointer, count: usize, value: Interface) -> Interface {
        let p = g.machine().processor().id;
        let now = collections(g);
        if p >= count {
            return value;
        }

        // SAFETY: there are `count` spares, and only a P's holder uses that P's.
        let spare = unsafe { &mut *spares.0.cast::<Spare>().add(p) };
        let last = if now - spare.collections < 2 { spare.value } else { Interface::NIL };
        if !last.is_nil() && !value.is_nil() {
            return value;
        }

        spare.value = value;
        spare.collections = now;
        last
    }

    [bounded, step]
    fn fatal(g: &Goroutine, message: &[u8]) {
        g.fatal(&String::from_utf8_lossy(message))
    }
}

/// How many collections there have been, as far as the program may know.
fn collections(g: &Goroutine) -> u64 {
    let seeded = g.instance().simulation().map(|simulation| simulation.collections.get());
    seeded.unwrap_or_else(|| g.heap().collections())
}

/// Tries for a mutex whose holder may be about to let go on another P.
fn spin(m: &Machine, state: &AtomicU32, locked: u32) -> bool {
    let try_lock = || {
        state.load(Relaxed) == UNLOCKED
            && state.compare_exchange(UNLOCKED, locked, Acquire, Relaxed).is_ok()
    };
    let retry = |_| {
        for _ in 0..PAUSES_PER_SPIN {
            hint::spin_loop();
        }
        try_lock()
    };
    // A woken waiter has met nobody yet.
    if locked == CONTENDED && try_lock() {
        return true;
    }
    let won = !m.history.begin_collision(m.instance.clock.now()) && (0..SPINS).any(retry);
    m.history.end_collision(m.instance.clock.now());
    won
}

/// A pointer to an integer that goroutines share.
macro_rules! shared_words {
    ($($ty:ty),*) => {$(
        impl Argument for &$ty {
            const WORDS: usize = 1;
            const KINDS: Kinds = crate::kinds!(Pointer);
            const ESCAPE: Escape = Escape::Nothing;

            #[inline(always)]
            unsafe fn take(_: &Goroutine, words: &mut Words) -> Self {
                // SAFETY: the word is the address of a field, and so not nil.
                unsafe { words.read() }
            }
        }
    )*};
}

shared_words!(AtomicU32, AtomicI64);
