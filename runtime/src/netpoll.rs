//! The network poller: goroutines that wait for a descriptor hold no thread.
//!
//! Each direction of each descriptor has a counter of *edges*, used as a futex is. A goroutine reads
//! it (its *ticket*), makes a system call that does not block, and on `EAGAIN` parks unless the
//! counter has moved. Readiness, `Close` and deadlines all move it, and whoever wakes simply tries
//! again. So a needless edge is harmless, and the counters can be a table by descriptor number that
//! is never cleared: a late event for a closed file points at nothing that was freed.
//!
//! Only an M that holds a P collects events: when it runs out of work, or when `sysmon` sees that
//! none has for a while. While goroutines wait, one sleeping M *keeps watch*: it sleeps until the
//! epoll descriptor is readable, and then looks for work like any other.

use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Duration;

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{self, EventfdFlags, PollFd, PollFlags, Timespec};

use crate::process::signals;
use crate::scheduler::{Goroutine, Machine, Switch, WaitReason};

/// Descriptors this far apart share their counters.
const TABLE_SIZE: usize = 1 << 16;
/// Half a P's ring.
const BATCH: usize = 128;

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    pub const BOTH: [Direction; 2] = [Direction::Read, Direction::Write];

    fn events(self) -> EventFlags {
        let own = match self {
            Direction::Read => EventFlags::IN | EventFlags::RDHUP,
            Direction::Write => EventFlags::OUT,
        };
        own | EventFlags::HUP | EventFlags::ERR
    }
}

#[derive(Default)]
pub struct Netpoll {
    poller: OnceLock<Poller>,
    /// Parked goroutines. Only an M with a P changes it, so it stands still while all Ps are idle.
    waiting: AtomicUsize,
    watched: AtomicBool,
    /// Whether an M has collected events since `sysmon` last looked.
    polled: AtomicBool,
    overdue: Overdue,
    /// The descriptor that announces signals. Whoever waits for it runs next.
    signals: OnceLock<RawFd>,
}

/// Every round of scheduling reads it, so it has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct Overdue(AtomicBool);

pub struct Poller {
    epoll: OwnedFd,
    /// An eventfd that ends the watcher's sleep.
    pub wakeup: File,
    edges: Box<[[AtomicU32; 2]]>,
}

impl Netpoll {
    /// The poller, which its first user makes.
    pub fn open(&self) -> io::Result<&Poller> {
        match self.poller.get() {
            Some(poller) => Ok(poller),
            None => Poller::new().map(|poller| self.poller.get_or_init(|| poller)),
        }
    }

    #[inline]
    pub fn has_waiters(&self) -> bool {
        self.waiting.load(SeqCst) != 0
    }

    /// Notes that a goroutine has been taken out of its queue, and not by an edge.
    pub fn forget_waiter(&self) {
        self.waiting.fetch_sub(1, SeqCst);
    }

    /// Whether an idle M should be woken, if only to keep watch.
    #[inline]
    pub fn lacks_watcher(&self) -> bool {
        self.has_waiters() && !self.watched.load(SeqCst)
    }

    /// Makes the calling M the watcher, if one is needed.
    pub fn take_watch(&self) -> Option<&Poller> {
        self.poller.get().filter(|_| self.has_waiters() && !self.watched.swap(true, SeqCst))
    }

    pub fn end_watch(&self) {
        self.watched.store(false, SeqCst);
    }

    /// `sysmon`'s part: Ps that never run out of work must not starve those who wait.
    pub fn remind(&self) {
        if self.lacks_watcher() && !self.polled.swap(false, Relaxed) {
            self.make_overdue();
        }
    }

    /// Has the next round of scheduling collect events.
    pub fn make_overdue(&self) {
        self.overdue.0.store(true, Relaxed);
    }

    pub fn brings_signals(&self) -> bool {
        self.signals.get().is_some()
    }

    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.overdue.0.load(Relaxed)
    }
}

impl Poller {
    fn new() -> io::Result<Poller> {
        let epoll = epoll::create(CreateFlags::CLOEXEC)?;
        // SAFETY: zero is a valid counter. Pages that no descriptor uses are never touched.
        let edges = unsafe { Box::new_zeroed_slice(TABLE_SIZE).assume_init() };
        Ok(Poller { epoll, wakeup: eventfd()?, edges })
    }

    /// Reports the edges of `fd` until it closes, starting with one if it is ready now.
    pub fn register(&self, fd: BorrowedFd) -> io::Result<()> {
        let events = Direction::Read.events() | Direction::Write.events() | EventFlags::ET;
        match epoll::add(&self.epoll, fd, EventData::new_u64(fd.as_raw_fd() as u64), events) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    /// To be read before looking at whatever an edge would announce.
    pub fn ticket(&self, fd: RawFd, direction: Direction) -> u32 {
        self.counter(fd, direction).load(SeqCst)
    }

    /// Parks `g` unless there has been an edge since `ticket`.
    pub fn wait(&self, g: &Goroutine, fd: RawFd, direction: Direction, ticket: u32) -> Switch {
        g.result.set([0; 2]);
        let counter = self.counter(fd, direction);
        let waiters = g.waiters_at(counter);
        if counter.load(Relaxed) != ticket {
            return g.resume();
        }
        g.instance().scheduler.netpoll.waiting.fetch_add(1, SeqCst);
        waiters.park(g, WaitReason::Io, 0, false)
    }

    /// Sleeps until there are events, which it reports, or `wakeup` is written to, or the time is up.
    pub fn watch(&self, timeout: Option<Duration>) -> bool {
        let mut watched = [self.epoll.as_fd(), self.wakeup.as_fd()]
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        // If a signal interrupts it, neither is marked.
        _ = event::poll(&mut watched, timeout.as_ref());

        let [has_events, is_woken] = watched.map(|fd| !fd.revents().is_empty());
        if is_woken {
            _ = (&self.wakeup).read(&mut [0; 8]);
        }
        has_events
    }

    fn counter(&self, fd: RawFd, direction: Direction) -> &AtomicU32 {
        &self.edges[fd as usize % TABLE_SIZE][direction as usize]
    }
}

impl Goroutine {
    /// A descriptor that has an edge whenever a caught signal arrives. An instance opens one at most.
    pub fn open_signal_events(&self) -> io::Result<OwnedFd> {
        let events = signals::events()?;
        if self.instance().scheduler.netpoll.signals.set(events.as_raw_fd()).is_ok() {
            self.instance().start_signal_watcher();
        }
        Ok(events)
    }
}

impl Machine {
    /// Readies the goroutines whose descriptors are ready, without blocking. Says whether there were any.
    #[inline(never)]
    pub(crate) fn netpoll(&self) -> bool {
        let netpoll = &self.instance.scheduler.netpoll;
        // The P is then busy, and its ring may hold many whole time slices. As after a timer, the first to
        // wake runs next.
        let is_overdue = netpoll.is_overdue();
        if is_overdue {
            netpoll.overdue.0.store(false, Relaxed);
        }
        let Some(poller) = netpoll.poller.get().filter(|_| netpoll.has_waiters()) else {
            return false;
        };

        netpoll.polled.store(true, Relaxed);
        let mut room = [MaybeUninit::uninit(); BATCH];
        let Ok((events, _)) = epoll::wait(&poller.epoll, &mut room, Some(&Timespec::default()))
        else {
            return false;
        };

        if !events.is_empty() && self.solo().is_none() {
            // A searcher may have lent the right to run solo.
            self.recall_solo();
        }

        let mut woke = false;
        for &mut epoll::Event { flags, data, .. } in events {
            for direction in Direction::BOTH {
                if flags.intersects(direction.events()) {
                    woke |= self.netpollready(data.u64() as RawFd, direction, is_overdue && !woke);
                }
            }
        }
        woke
    }

    /// Counts an edge, and says whether anyone was waiting for it, who may be made to run `next`.
    pub(crate) fn netpollready(&self, fd: RawFd, direction: Direction, next: bool) -> bool {
        let netpoll = &self.instance.scheduler.netpoll;
        let Some(poller) = netpoll.poller.get() else { return false };
        let counter = poller.counter(fd, direction);
        let waiters = self.waiters_at(counter);
        counter.fetch_add(1, SeqCst);

        let is_urgent = next || netpoll.signals.get() == Some(&fd);
        let mut woken = 0;
        for g in waiters.take_all() {
            self.ready(g, is_urgent);
            woken += 1;
        }
        if woken != 0 {
            netpoll.waiting.fetch_sub(woken, SeqCst);
        }
        woken != 0
    }
}

/// A counter in the kernel that never blocks. Each write to it is an edge.
pub fn eventfd() -> io::Result<File> {
    Ok(event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?.into())
}

/// Whether the kernel can tell when the file is ready. A file on a disk, or `/dev/null`, always is.
pub fn is_pollable(fd: impl AsFd) -> bool {
    epoll::create(CreateFlags::CLOEXEC)
        .and_then(|trial| epoll::add(trial, fd, EventData::new_u64(0), EventFlags::IN))
        .is_ok()
}
