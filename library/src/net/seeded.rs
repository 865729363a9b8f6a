//! Sockets in a seeded run.
//!
//! They are the kernel's, so that options, errors and other processes work as ever. But the kernel picks
//! ports by chance, and announces bytes when it sees fit. So here the seed picks the ports, and for a TCP
//! connection with both ends in the program, [a count of the bytes](super::wire) says when each end is ready.
//!
//! A socket that deals with another process is a *stranger's*. While there is one, the clock keeps to
//! real time.

use std::os::fd::{AsFd, RawFd};
use std::sync::{Arc, Mutex, MutexGuard};

use gol_runtime::netpoll::Direction;
use gol_runtime::scheduler::{Contact, Goroutine};
use rustc_hash::{FxHashMap, FxHashSet};
use socket2::{SockAddr, SockRef, Type};

use super::address::{Parts, ip, parts};
use super::wire::{End, becomes_ready};
use crate::os::Errno;
use crate::os::descriptor::{Descriptor, Fd};

/// Linux gives none of these to a client, so what earlier runs have left behind is not in the way.
const LISTENING_PORTS: std::ops::Range<u16> = 20_000..32_000;
const CLIENT_PORTS: std::ops::Range<u16> = 40_000..60_000;

#[derive(Default)]
struct Table {
    /// The sockets that the program can reach by an address.
    bound: FxHashMap<RawFd, Bound>,
    ends: FxHashMap<RawFd, End>,
    strangers: FxHashSet<RawFd>,
    /// Keeps the collector from closing those, which it would do at a time that no seed fixes.
    kept: FxHashMap<RawFd, Arc<Fd>>,
    connections: usize,
}

struct Bound {
    address: Parts,
    kind: Type,
    /// Then another process may accept a connection in the program's place.
    was_lent: bool,
    /// The program's own connections that are yet to be accepted, by the port that they come from.
    backlog: Vec<(u16, Option<End>)>,
}

pub struct Sockets<'g> {
    g: &'g Goroutine,
    table: MutexGuard<'g, Table>,
}

/// Nothing, unless the run is seeded.
#[inline]
pub fn sockets(g: &Goroutine) -> Option<Sockets<'_>> {
    g.is_seeded().then(|| Sockets { g, table: g.state::<Mutex<Table>>().lock().unwrap() })
}

/// The socket's end of a connection whose bytes are counted.
#[inline]
pub fn counted_end(g: &Goroutine, socket: &Descriptor) -> Option<End> {
    let end = sockets(g)?.table.ends.get(&socket.number).cloned();
    // If it is closed, its number may be another socket's by now.
    end.filter(|end| end.is_counted() && socket.acquire().is_ok())
}

/// Calls `bind` with the address, or if that leaves the port open, with the ports that the seed picks.
pub fn bind_repeatably(
    g: &Goroutine,
    address: &SockAddr,
    bind: impl Fn(&SockAddr) -> Result<(), Errno>,
) -> Result<(), Errno> {
    if let Some(mut at) = address.as_socket().filter(|at| at.port() == 0 && g.is_seeded()) {
        let first = g.random() as usize % LISTENING_PORTS.len();
        for port in LISTENING_PORTS.skip(first).chain(LISTENING_PORTS.take(first)) {
            at.set_port(port);
            match bind(&at.into()) {
                Err(errno) if errno == Errno::new(libc::EADDRINUSE) => {}
                result => return result,
            }
        }
    }
    bind(address)
}

/// Whether a connection to it is made or refused without a network.
pub fn is_local((name, ..): &Parts) -> bool {
    ip(name).is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

impl Sockets<'_> {
    /// The socket has an address, and takes connections or datagrams there.
    pub fn note_listener(&mut self, socket: &Descriptor) -> Result<(), Errno> {
        let (address, kind) = self.keep(socket)?;
        self.table.bound.insert(socket.number, Bound::new(address, kind));
        // A datagram gives no notice, as a connection does, that a stranger is about.
        if has_datagrams(kind) && !self.g.is_seeded_test() {
            self.note_stranger(socket);
        }
        Ok(())
    }

    pub fn note_connection(&mut self, socket: &Descriptor, peer: &Parts) -> Result<(), Errno> {
        let (address, kind) = self.keep(socket)?;
        let Some(listener) = self.own_socket_at(peer, kind) else {
            self.note_stranger(socket);
            return Ok(());
        };
        if has_datagrams(kind) {
            self.g.contact(Contact::AwaitsKernel);
            self.table.bound.insert(socket.number, Bound::new(address, kind));
            return Ok(());
        }

        // In the Unix domain there are no ports, and the kernel does everything at once.
        let port = address.1;
        let server = (port != 0).then(|| {
            let alias = CLIENT_PORTS.start + (self.table.connections % CLIENT_PORTS.len()) as u16;
            let [client, server] = End::pair(socket.number, alias);
            self.table.connections += 1;
            self.table.ends.insert(socket.number, client);
            server
        });
        if let Some(end) = server.as_ref().filter(|_| self.table.bound[&listener].was_lent) {
            end.stop_counting(self.g);
        }
        becomes_ready(self.table.kept[&listener].as_fd(), Direction::Read);
        self.table.bound.entry(listener).and_modify(|bound| bound.backlog.push((port, server)));
        self.g.wake_pollers(listener, Direction::Read);
        Ok(())
    }

    pub fn note_accepted(&mut self, listener: &Descriptor, socket: &Descriptor, peer: &mut Parts) {
        let own = self.table.bound.get_mut(&listener.number).and_then(|bound| {
            let index = bound.backlog.iter().position(|(port, _)| *port == peer.1)?;
            Some(bound.backlog.remove(index).1)
        });
        match own {
            None => self.note_stranger(socket),
            Some(None) => {}
            Some(Some(end)) => {
                _ = self.keep(socket);
                end.attach(socket.number);
                peer.1 = end.client_port();
                self.table.ends.insert(socket.number, end);
            }
        }
    }

    pub fn note_datagram(&mut self, socket: &Descriptor, to: &SockAddr) {
        match self.own_socket_at(&parts(to), Type::DGRAM) {
            Some(_) => self.g.contact(Contact::AwaitsKernel),
            None => self.note_stranger(socket),
        }
    }

    pub fn note_stranger(&mut self, socket: &Descriptor) {
        if self.table.strangers.insert(socket.number) {
            self.g.contact(Contact::MeetsStranger);
        }
    }

    /// The program has the socket's number, and may do with it what no count here knows of.
    pub fn note_loan(&mut self, socket: &Descriptor) {
        let bound = self.table.bound.get_mut(&socket.number);
        let backlog = bound.into_iter().flat_map(|bound| {
            bound.was_lent = true;
            bound.backlog.iter().filter_map(|(_, end)| end.clone())
        });
        for end in Vec::from_iter(backlog).iter().chain(self.table.ends.get(&socket.number)) {
            end.stop_counting(self.g);
        }
    }

    pub fn note_closing(&mut self, socket: &Descriptor) {
        let backlog = self.table.bound.remove(&socket.number).map(|bound| bound.backlog);
        let unaccepted = backlog.into_iter().flatten().filter_map(|(_, end)| end);
        for end in unaccepted.chain(self.table.ends.remove(&socket.number)) {
            end.close(self.g);
        }
        self.table.kept.remove(&socket.number);
        if self.table.strangers.remove(&socket.number) {
            self.g.contact(Contact::LeavesStranger);
        }
    }

    /// Replaces the port that the kernel has given a client with one that repeats.
    pub fn disguise(&self, socket: &Descriptor, address: &mut Parts, is_peer: bool) {
        if let Some(end) = self.table.ends.get(&socket.number)
            && end.is_client() != is_peer
        {
            address.1 = end.client_port();
        }
    }

    /// Returns the socket's address and type.
    fn keep(&mut self, socket: &Descriptor) -> Result<(Parts, Type), Errno> {
        let fd = socket.acquire()?;
        let facts = (parts(&SockRef::from(&*fd).local_addr()?), SockRef::from(&*fd).r#type()?);
        self.table.kept.insert(socket.number, fd);
        Ok(facts)
    }

    fn own_socket_at(&self, target: &Parts, kind: Type) -> Option<RawFd> {
        let is_any = |(name, ..): &Parts| ip(name).is_some_and(|ip| ip.is_unspecified());
        let is_reached = |at: &Parts| {
            let is_same_host = ip(&at.0).map_or(at.0 == target.0, |own| Some(own) == ip(&target.0));
            at.1 == target.1 && (is_same_host || is_any(at) && is_local(target))
        };
        let all = self.table.bound.iter();
        all.filter(|(_, it)| it.kind == kind && is_reached(&it.address)).map(|(&fd, _)| fd).min()
    }
}

impl Bound {
    fn new(address: Parts, kind: Type) -> Bound {
        Bound { address, kind, was_lent: false, backlog: Vec::new() }
    }
}

fn has_datagrams(kind: Type) -> bool {
    ![Type::STREAM, Type::SEQPACKET].contains(&kind)
}
