//! A TCP connection between two sockets of one seeded run.
//!
//! Its bytes go through the kernel, but are counted here, and only the count says whether an end can be
//! read or written. When the kernel lags behind the count, the whole run waits for it. So the poller hears
//! nothing of these sockets, and the kernel's timing changes no schedule.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::sync::{Arc, Mutex};

use gol_runtime::netpoll::Direction;
use gol_runtime::scheduler::{Contact, Goroutine};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::os::descriptor::Descriptor;
use crate::os::{Errno, retry};

/// How many bytes may be unread: a little less than Linux has room for by default.
const WINDOW: usize = 2 << 20;
/// The longest that the kernel gets to catch up.
const PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
const CLIENT: usize = 0;

#[derive(Clone)]
pub struct End {
    wire: Arc<Mutex<Wire>>,
    side: usize,
}

struct Wire {
    sides: [Side; 2],
    /// If not, the poller says when its ends are ready, as for any other socket.
    is_counted: bool,
    /// As the program is told it.
    client_port: u16,
}

#[derive(Default)]
struct Side {
    /// Nothing before it is accepted, and after it is closed.
    number: Option<RawFd>,
    unread: usize,
    /// Whether the unread bytes are its last.
    has_all: bool,
    is_closed: bool,
}

impl End {
    /// The client's and the server's.
    pub fn pair(client: RawFd, client_port: u16) -> [End; 2] {
        let sides = [Side { number: Some(client), ..Side::default() }, Side::default()];
        let wire = Arc::new(Mutex::new(Wire { sides, is_counted: true, client_port }));
        [0, 1].map(|side| End { wire: wire.clone(), side })
    }

    pub fn attach(&self, number: RawFd) {
        self.with(|own, _| own.number = Some(number));
    }

    pub fn is_client(&self) -> bool {
        self.side == CLIENT
    }

    pub fn client_port(&self) -> u16 {
        self.wire.lock().unwrap().client_port
    }

    pub fn is_counted(&self) -> bool {
        self.wire.lock().unwrap().is_counted
    }

    /// Reads all that has been sent and fits, by as many calls of `receive` as that takes.
    pub fn receive(
        &self,
        g: &Goroutine,
        socket: &Descriptor,
        buffer: &mut [MaybeUninit<u8>],
        receive: impl Fn(&mut [MaybeUninit<u8>]) -> Result<usize, Errno>,
    ) -> Result<usize, Errno> {
        let fd = socket.acquire()?;
        let (unread, has_all) = self.with(|own, _| (own.unread, own.has_all));
        if unread == 0 && !has_all {
            return Err(Errno::AGAIN);
        }

        let mut count = 0;
        while count < unread.clamp(1, buffer.len()) {
            match receive(&mut buffer[count..]) {
                Ok(0) => break,
                Ok(more) => count += more,
                Err(Errno::AGAIN) if becomes_ready(fd.as_fd(), Direction::Read) => {}
                Err(errno) => {
                    if errno == Errno::AGAIN {
                        self.stop_counting(g);
                    }
                    return if count > 0 { Ok(count) } else { Err(errno) };
                }
            }
        }
        self.with(|own, peer| {
            own.unread = own.unread.saturating_sub(count);
            peer.wake(g, Direction::Write);
        });
        Ok(count)
    }

    /// Tells `send` how many bytes there is room for.
    pub fn send(
        &self,
        g: &Goroutine,
        send: impl FnOnce(usize) -> Result<usize, Errno>,
    ) -> Result<usize, Errno> {
        // The kernel has the error for one that writes to a closed peer.
        let room = self.with(|_, peer| WINDOW - if peer.is_closed { 0 } else { peer.unread });
        if room == 0 {
            return Err(Errno::AGAIN);
        }

        let sent = send(room);
        match sent {
            Ok(count) => self.with(|_, peer| {
                peer.unread += count;
                peer.wake(g, Direction::Read);
            }),
            // Its buffers are smaller than usual.
            Err(Errno::AGAIN) => self.stop_counting(g),
            Err(_) => {}
        }
        sent
    }

    pub fn shut_down(&self, g: &Goroutine, direction: Direction) {
        self.with(|own, peer| {
            own.wake(g, direction);
            let reader = if matches!(direction, Direction::Read) { own } else { peer };
            reader.has_all = true;
            reader.wake(g, Direction::Read);
        });
    }

    pub fn close(&self, g: &Goroutine) {
        self.shut_down(g, Direction::Write);
        self.with(|own, peer| {
            *own = Side { is_closed: true, ..Side::default() };
            peer.wake(g, Direction::Write);
        });
    }

    /// Leaves the connection to the poller.
    pub fn stop_counting(&self, g: &Goroutine) {
        g.contact(Contact::AwaitsKernel);
        let wire = &mut *self.wire.lock().unwrap();
        wire.is_counted = false;
        for direction in Direction::BOTH {
            wire.sides.iter().for_each(|side| side.wake(g, direction));
        }
    }

    /// Gives `action` this side, and the peer's.
    fn with<T>(&self, action: impl FnOnce(&mut Side, &mut Side) -> T) -> T {
        let [client, server] = &mut self.wire.lock().unwrap().sides;
        if self.is_client() { action(client, server) } else { action(server, client) }
    }
}

impl Side {
    fn wake(&self, g: &Goroutine, direction: Direction) {
        if let Some(number) = self.number {
            g.wake_pollers(number, direction);
        }
    }
}

/// Waits for what the kernel is about to do, and says whether it has.
pub fn becomes_ready(fd: BorrowedFd, direction: Direction) -> bool {
    let event = if matches!(direction, Direction::Read) { PollFlags::IN } else { PollFlags::OUT };
    retry(|| poll(&mut [PollFd::new(&fd, event)], Some(&PATIENCE))).is_ok_and(|ready| ready > 0)
}
