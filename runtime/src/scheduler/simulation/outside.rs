//! A seeded run's dealings with what no seed controls: files, commands, sockets and standard input.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::stdio::stdin;

use super::{Simulation, fail_with_deadlock};
use crate::scheduler::{Goroutine, Machine, NEVER, leaks};

/// How long a run stands still for standard input, so that the pace at which it comes changes nothing.
const INPUT_PATIENCE: Duration = Duration::from_millis(250);
/// How long a bounded run waits for a stranger when it has nothing else to wait for.
const STRANGER_PATIENCE: Duration = Duration::from_millis(20);
/// The most that it waits for the kernel to pass on what the program has sent to itself.
const KERNEL_PATIENCE: Duration = Duration::from_millis(2);

/// What the runs of one search share.
#[derive(Default)]
pub struct Surroundings {
    writes_files: AtomicBool,
    starts_commands: AtomicBool,
    /// Whether some run is using files or sockets. Two at once would see each other's.
    taken: Mutex<bool>,
    freed: Condvar,
    input: Mutex<Input>,
}

/// What each run of a program repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub writes_files: bool,
    pub starts_commands: bool,
}

/// Standard input so far. Each run reads it from the start.
#[derive(Default)]
struct Input {
    bytes: Vec<u8>,
    ended: bool,
    /// Patience has run out once, and is not spent again.
    stalled: bool,
}

/// What a native does to the world outside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contact {
    ReadsFiles,
    WritesFiles,
    Spawns,
    Spawned,
    Reaped,
    OpensSocket,
    /// A socket begins to deal with another process, or is closed after that.
    MeetsStranger,
    LeavesStranger,
    /// The program sends to itself, and only the kernel can tell when that arrives.
    AwaitsKernel,
}

/// One run's part.
pub struct Outside {
    shared: Arc<Surroundings>,
    has_turn: Cell<bool>,
    input_read: Cell<usize>,
    children: Cell<isize>,
    strangers: Cell<isize>,
    awaits_kernel: Cell<bool>,
}

impl Surroundings {
    pub fn effects(&self) -> Effects {
        Effects {
            writes_files: self.writes_files.load(Relaxed),
            starts_commands: self.starts_commands.load(Relaxed),
        }
    }
}

impl Outside {
    pub fn new(shared: Arc<Surroundings>) -> Outside {
        Outside {
            shared,
            has_turn: Cell::new(false),
            input_read: Cell::new(0),
            children: Cell::new(0),
            strangers: Cell::new(0),
            awaits_kernel: Cell::new(false),
        }
    }

    /// Waits until no other run of the search uses files or sockets. This one then does, until it ends.
    fn take_turn(&self) {
        if !self.has_turn.replace(true) {
            let taken = self.shared.taken.lock().unwrap();
            *self.shared.freed.wait_while(taken, |taken| *taken).unwrap() = true;
        }
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        if self.has_turn.get() {
            *self.shared.taken.lock().unwrap() = false;
            self.shared.freed.notify_one();
        }
    }
}

impl Simulation {
    /// Notes what a native of `g`'s is doing to the world.
    pub(in crate::scheduler) fn note_contact(&self, g: &Goroutine, contact: Contact) {
        // In Go the program would be over, and could do no such thing.
        if matches!(contact, Contact::WritesFiles | Contact::Spawns) {
            leaks::conclude_if_lingering(g.machine(), Some(g));
        }

        let outside = &self.outside;
        outside.take_turn();
        match contact {
            Contact::ReadsFiles | Contact::OpensSocket => {}
            Contact::WritesFiles => outside.shared.writes_files.store(true, Relaxed),
            Contact::Spawns => outside.shared.starts_commands.store(true, Relaxed),
            Contact::Spawned => outside.children.update(|count| count + 1),
            Contact::Reaped => outside.children.update(|count| count - 1),
            Contact::MeetsStranger => outside.strangers.update(|count| count + 1),
            Contact::LeavesStranger => outside.strangers.update(|count| count - 1),
            Contact::AwaitsKernel => outside.awaits_kernel.set(true),
        }
    }

    /// Reads standard input, filling `buffer` unless the input ends or stalls. If there is nothing yet
    /// it fails with `EAGAIN`, and the goroutine waits in the poller.
    pub fn read_input(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let Outside { shared, input_read, .. } = &self.outside;
        let input = &mut *shared.input.lock().unwrap();
        while input.bytes.len() < input_read.get() + buffer.len() && !input.ended {
            if !has_input(if input.stalled { Duration::ZERO } else { INPUT_PATIENCE }) {
                input.stalled = true;
                break;
            }
            let count = rustix::io::read(stdin(), &mut *buffer)?;
            input.bytes.extend(&buffer[..count]);
            input.ended = count == 0;
        }

        let unread = &input.bytes[input_read.get()..];
        let count = unread.len().min(buffer.len());
        if count == 0 && !input.ended {
            return Err(Errno::AGAIN.into());
        }
        buffer[..count].copy_from_slice(&unread[..count]);
        input_read.update(|read| read + count);

        // A run by itself need not keep what it has read for the next.
        if !self.is_bounded && input_read.get() > input.bytes.len() / 2 {
            input.bytes.drain(..input_read.take());
        }
        Ok(count)
    }

    /// Gives the outside its time to wake a goroutine before `deadline`, and says whether it may have.
    /// While another process has a part to play, the clock keeps to real time.
    pub(super) fn await_outside(&self, m: &Machine, deadline: i64) -> bool {
        let outside = &self.outside;
        let netpoll = &m.scheduler().netpoll;
        let gap = Duration::from_nanos((deadline - self.clock.now()).max(0) as u64);

        // There is a poller to watch if some goroutine waits in it. No other M could want the watch.
        let poller = netpoll.take_watch();
        if poller.is_some() {
            netpoll.end_watch();
        }

        let has_peers =
            || outside.strangers.get() > 0 || outside.shared.input.lock().unwrap().stalled;
        let keeps_real_time = !m.instance.is_lingering()
            && (outside.children.get() > 0 || poller.is_some() && has_peers());
        let Some(poller) = poller else {
            if keeps_real_time && deadline != NEVER {
                thread::sleep(gap);
            }
            return false;
        };

        if deadline == NEVER {
            leaks::fail_if_main_is_stuck(m);
            // A test that can only wait for a stranger to connect will wait for ever.
            let is_hopeless = self.is_test && self.is_hostile() && !netpoll.brings_signals();
            let gives_up = (self.is_bounded || is_hopeless) && !keeps_real_time;
            if !poller.watch(gives_up.then_some(STRANGER_PATIENCE)) && gives_up {
                if is_hopeless { fail_with_deadlock(m) } else { self.give_up(m) }
            }
            return true;
        }

        if !keeps_real_time {
            // A run by itself may be a server, and should not spin while it waits for a client.
            let is_patient =
                outside.awaits_kernel.get() || netpoll.brings_signals() || !self.is_bounded;
            return is_patient && poller.watch(Some(KERNEL_PATIENCE.min(gap / 100)));
        }
        let start = Instant::now();
        poller.watch(Some(gap));
        self.clock.advance(start.elapsed().min(gap).as_nanos() as i64);
        true
    }
}

fn has_input(timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).expect("the patience is short");
    poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&timeout)).is_ok_and(|ready| ready > 0)
}
