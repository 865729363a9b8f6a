//! Idle Ps and sleeping Ms, and the protocol that leaves no work without an M.
//!
//! An M that holds a P and looks for work is *searching* (Go says spinning). Whoever makes work
//! wakes an M only if none searches, so a burst of goroutines costs one wake-up. That is safe because
//! both sides write first and read second, with a fence between:
//!
//! ```text
//!     maker:    publish the work        fence    any searcher? any idle P?
//!     searcher: idle the P, stop        fence    any work?
//! ```
//!
//! Without the fences each could read before its own write is seen, and the work would lie there
//! with every M asleep. Waking an M for each goroutine would need no such care, but would cost a
//! system call each time.
//!
//! At least one of them sees the other and calls [`Idle::wakep`]. An M that finds work on its way to
//! sleep is on top of the list by then, and so wakes itself.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use super::sync::atomic::Ordering::{Relaxed, SeqCst};
use super::sync::atomic::{AtomicUsize, fence};
use super::sync::{Arc, Condvar, Mutex, MutexGuard};

#[repr(align(64))]
pub struct Idle {
    /// How many Ms search. Each counts itself, but that `wakep` counts the one that it wakes.
    searching: AtomicUsize,
    /// The length of `Lists::processors`, written under their lock.
    idle_processors: AtomicUsize,
    lists: Mutex<Lists>,
    /// Ends a searcher's nap when the world begins to stop.
    frozen: Condvar,
}

#[derive(Default)]
struct Lists {
    /// Both are stacks: the last to have been busy has the warmest cache.
    processors: Vec<usize>,
    sleepers: Vec<Arc<Sleeper>>,
    /// Every M's, asleep or not.
    enrolled: Vec<Arc<Sleeper>>,
    /// Ms whose P was taken while they were away, and which will come back for one.
    detached: usize,
    /// No P leaves the list while the world stops.
    frozen: bool,
}

/// Where one M sleeps.
pub struct Sleeper {
    /// Left by the waker, and taken by the M. It may come before the M is asleep.
    message: Mutex<Option<Wake>>,
    changed: Condvar,
    /// The eventfd that wakes it while it watches the poller. Locked after `message`.
    eventfd: Mutex<Option<&'static File>>,
}

/// Why an M is woken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// Take this P and search. The M is already counted as searching.
    Search(usize),
    /// Take this P and go on with the goroutine that is bound to the M.
    Continue(usize),
    /// The instance has ended.
    Dismissed,
}

impl Sleeper {
    pub fn wake(&self, wake: Wake) {
        let mut message = self.message.lock().unwrap();
        if *message != Some(Wake::Dismissed) {
            *message = Some(wake);
        }
        let eventfd = self.eventfd.lock().unwrap().take();
        drop(message);

        match eventfd {
            Some(mut eventfd) => _ = eventfd.write(&1u64.to_ne_bytes()),
            None => self.changed.notify_one(),
        }
    }

    /// Sleeps in `wait`, which returns when `eventfd` is written to, if not before.
    pub fn sleep_in(&self, eventfd: &'static File, wait: impl FnOnce()) -> Option<Wake> {
        let mut message = self.message.lock().unwrap();
        if message.is_none() {
            *self.eventfd.lock().unwrap() = Some(eventfd);
            drop(message);
            wait();
            message = self.message.lock().unwrap();
            *self.eventfd.lock().unwrap() = None;
        }
        message.take()
    }

    /// Returns `None` only with a timeout, and then perhaps early.
    pub fn sleep(&self, timeout: Option<Duration>) -> Option<Wake> {
        let mut message = self.message.lock().unwrap();
        while message.is_none() {
            match timeout {
                Some(timeout) => {
                    let (mut message, _) = self.changed.wait_timeout(message, timeout).unwrap();
                    return message.take();
                }
                None => message = self.changed.wait(message).unwrap(),
            }
        }
        message.take()
    }
}

impl Idle {
    pub fn new() -> Idle {
        Idle {
            searching: AtomicUsize::new(0),
            idle_processors: AtomicUsize::new(0),
            lists: Mutex::new(Lists::default()),
            frozen: Condvar::new(),
        }
    }

    /// Makes a new M's place to sleep.
    pub fn enroll(&self) -> Arc<Sleeper> {
        let sleeper = Arc::new(Sleeper {
            message: Mutex::new(None),
            changed: Condvar::new(),
            eventfd: Mutex::new(None),
        });
        self.lists().enrolled.push(sleeper.clone());
        sleeper
    }

    #[inline]
    pub fn searching(&self) -> usize {
        self.searching.load(Relaxed)
    }

    #[inline]
    pub fn idle_processors(&self) -> usize {
        self.idle_processors.load(SeqCst)
    }

    pub fn sleeping(&self) -> usize {
        self.lists().sleepers.len()
    }

    /// Whether [`Idle::wakep`] would do anything, as of a moment ago.
    #[inline]
    pub fn wants_searcher(&self) -> bool {
        self.searching() == 0 && self.idle_processors() != 0
    }

    /// Sets one M searching, if none is and a P is idle. If no M sleeps, it returns the P, and the
    /// caller starts one.
    #[must_use]
    pub fn wakep(&self) -> Option<usize> {
        // The maker's fence. It pairs with those in `stop_searching`, `stopm` and `retake`.
        fence(SeqCst);
        if !self.wants_searcher() {
            return None;
        }

        let mut lists = self.lists();
        if self.searching() != 0 {
            return None;
        }
        let p = self.pidleget(&mut lists)?;
        self.searching.fetch_add(1, SeqCst);

        let Some(sleeper) = lists.sleepers.pop() else { return Some(p) };
        drop(lists);
        sleeper.wake(Wake::Search(p));
        None
    }

    pub fn start_searching(&self) {
        self.searching.fetch_add(1, SeqCst);
    }

    /// The caller then looks for work once more, and calls `wakep` if there is any.
    pub fn stop_searching(&self) {
        self.searching.fetch_sub(1, SeqCst);
        fence(SeqCst);
    }

    /// Lists an M as asleep and its P, if it has one, as idle. The caller then looks for work as
    /// after [`Idle::stop_searching`], and sleeps. If no M is detached, `inspect` sees how many Ps
    /// are idle while that cannot change.
    pub fn stopm<T>(
        &self,
        sleeper: &Arc<Sleeper>,
        p: Option<usize>,
        searching: bool,
        inspect: impl FnOnce(usize) -> T,
    ) -> Option<T> {
        let mut lists = self.lists();
        lists.sleepers.push(sleeper.clone());
        if let Some(p) = p {
            self.pidleput(&mut lists, p);
        }
        if searching {
            self.searching.fetch_sub(1, SeqCst);
        }
        fence(SeqCst);
        (lists.detached == 0).then(|| inspect(lists.processors.len()))
    }

    /// Calls `action` if exactly `count` Ps are idle, before any of them can be taken.
    pub fn if_idle(&self, count: usize, action: impl FnOnce()) -> bool {
        let lists = self.lists();
        let is_so = lists.processors.len() == count;
        if is_so {
            action();
        }
        is_so
    }

    /// Makes a listed M the next to be woken.
    pub fn promote(&self, sleeper: &Arc<Sleeper>) {
        let sleepers = &mut self.lists().sleepers;
        if let Some(at) = sleepers.iter().rposition(|listed| Arc::ptr_eq(listed, sleeper)) {
            sleepers[at..].rotate_left(1);
        }
    }

    /// Idles a P whose M waits to be handed another. The caller then calls `wakep`.
    pub fn release(&self, p: usize) {
        self.pidleput(&mut self.lists(), p);
    }

    /// Idles a P whose M is away, if `revoke` wins it. The caller then looks for work.
    pub fn retake(&self, p: usize, revoke: impl FnOnce() -> bool) -> bool {
        let mut lists = self.lists();
        let won = revoke();
        if won {
            lists.detached += 1;
            self.pidleput(&mut lists, p);
            fence(SeqCst);
        }
        won
    }

    /// Finds a detached M an idle P. If there is none it calls `queue`, in time for whoever idles
    /// one next to see the result.
    pub fn rejoin(&self, queue: impl FnOnce()) -> Option<usize> {
        let mut lists = self.lists();
        lists.detached -= 1;
        let p = self.pidleget(&mut lists);
        if p.is_none() {
            queue();
        }
        p
    }

    /// Makes Ps `1..procs` the idle ones. The caller holds P0, and no M holds another.
    pub fn resize(&self, procs: usize) {
        let mut lists = self.lists();
        lists.processors = (1..procs).rev().collect();
        self.idle_processors.store(procs - 1, SeqCst);
    }

    /// While the list is frozen no P leaves it. After thawing, the caller looks for work.
    pub fn set_frozen(&self, frozen: bool) {
        self.lists().frozen = frozen;
        if frozen && self.searching() != 0 {
            self.frozen.notify_all();
        }
    }

    /// Pauses a searcher, but not so as to keep the world from stopping.
    pub fn nap(&self, duration: Duration) {
        let lists = self.lists();
        if !lists.frozen {
            drop(self.frozen.wait_timeout(lists, duration));
        }
    }

    pub fn dismiss_all(&self) {
        for sleeper in &self.lists().enrolled {
            sleeper.wake(Wake::Dismissed);
        }
    }

    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.lists.lock().unwrap()
    }

    fn pidleput(&self, lists: &mut Lists, p: usize) {
        lists.processors.push(p);
        self.idle_processors.store(lists.processors.len(), SeqCst);
    }

    fn pidleget(&self, lists: &mut Lists) -> Option<usize> {
        if lists.frozen {
            return None;
        }
        let p = lists.processors.pop()?;
        self.idle_processors.store(lists.processors.len(), SeqCst);
        Some(p)
    }
}
