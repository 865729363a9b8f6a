//! Package `net`. No call on a socket blocks, so none gives up its P. A descriptor that the program has
//! had its hands on may have lost `O_NONBLOCK`, so each call says again that it will not wait.

mod address;
pub mod dns;
pub mod files;
pub mod interfaces;
pub mod messages;
pub mod names;
pub mod options;
pub mod seeded;
mod wire;

use std::io;
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use address::{Endpoint, Parts, parts};
use options::set_tcp_options;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use seeded::{bind_repeatably, counted_end, sockets};
use socket2::{Domain, Protocol, SockAddr, SockRef, Socket, Type};

use crate::os::descriptor::{Descriptor, Handle};
use crate::os::{Errno, retry};
use gol_runtime::heap::Owned;
use gol_runtime::netpoll::Direction;
use gol_runtime::scheduler::{Contact, Goroutine, Running};

/// What a socket counts for in pacing. A file's weight would let a server's garbage pile up.
const WEIGHT: usize = 256;

const RECEIVING: i32 = libc::MSG_DONTWAIT;
const SENDING: i32 = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;

/// A `socket` in gol.
type Open = Owned<Descriptor>;

fn call<T>(socket: &Open, mut call: impl FnMut(&Socket) -> io::Result<T>) -> Result<T, Errno> {
    let fd = socket.acquire()?;
    retry(|| call(&SockRef::from(&*fd)))
}

fn adopt(g: &Goroutine, socket: Socket) -> Handle {
    Handle::weighing(g, OwnedFd::from(socket).into(), WEIGHT)
}

fn open(
    g: &Goroutine,
    domain: Domain,
    at: &Endpoint,
    idle: i64,
    multipath: bool,
) -> Result<Socket, Errno> {
    let new = |protocol| retry(|| Socket::new(domain, at.kind().nonblocking(), Some(protocol)));
    let socket = if multipath && at.network.starts_with(b"tcp") {
        // As in Go, plain TCP stands in where the kernel lacks it.
        new(Protocol::MPTCP).or_else(|_| new(Protocol::TCP))?
    } else {
        new(Protocol::from(at.protocol))?
    };
    g.contact(Contact::OpensSocket);

    if domain != Domain::UNIX && at.kind() == Type::STREAM {
        set_tcp_options(&socket, idle)?;
    } else if domain != Domain::UNIX {
        socket.set_broadcast(true)?;
    }
    Ok(socket)
}

fn open_to_listen(
    g: &Goroutine,
    at: &Endpoint,
    idle: i64,
    multipath: bool,
) -> Result<Socket, Errno> {
    let open_in = |domain| open(g, domain, at, idle, multipath).map(|socket| (socket, domain));
    let preferred = if at.is_everywhere() { Domain::IPV6 } else { at.domain() };
    let (socket, domain) = match open_in(preferred) {
        // The kernel may have no IPv6.
        Err(errno) if errno == Errno::new(libc::EAFNOSUPPORT) => open_in(at.domain())?,
        opened => opened?,
    };

    if domain == Domain::IPV6 && at.kind() != Type::RAW {
        socket.set_only_v6(at.network.ends_with(b"6"))?;
    }
    if domain != Domain::UNIX && at.kind() == Type::STREAM || at.is_multicast_group() {
        socket.set_reuse_address(true)?;
    }
    Ok(socket)
}

/// A failure comes with the name of its system call.
fn listen(g: &Goroutine, socket: &Open, at: &Endpoint) -> Result<(), (&'static str, Errno)> {
    let bind = || {
        let address = at.local_address(g, call(socket, Socket::domain)?)?;
        bind_repeatably(g, &address, |address| call(socket, |socket| socket.bind(address)))
    };
    bind().map_err(|errno| ("bind", errno))?;

    if [Type::STREAM, Type::SEQPACKET].contains(&at.kind()) {
        // The kernel lowers the backlog to its `somaxconn`.
        call(socket, |socket| socket.listen(i32::MAX)).map_err(|errno| ("listen", errno))?;
    }
    let noted = sockets(g).map_or(Ok(()), |mut sockets| sockets.note_listener(socket));
    noted.map_err(|errno| ("getsockname", errno))
}

/// `EAGAIN` if the outcome is not known yet.
fn connect(socket: &Open, target: &SockAddr) -> Result<(), Errno> {
    match call(socket, |socket| socket.connect(target)).map_err(|errno| errno.0 as i32) {
        Ok(()) | Err(libc::EISCONN) => Ok(()),
        Err(libc::EINPROGRESS | libc::EALREADY) => Err(Errno::AGAIN),
        Err(code) => Err(Errno::new(code)),
    }
}

/// A seeded run stands still for the answer from its own machine, and keeps to real time for another's.
fn connect_repeatably(g: &Goroutine, socket: &Open, target: &SockAddr) -> Result<(), Errno> {
    let result = connect(socket, target);
    let Some(mut sockets) = sockets(g).filter(|_| result == Err(Errno::AGAIN)) else {
        return result;
    };
    let fd = socket.acquire()?;
    if seeded::is_local(&parts(target)) && wire::becomes_ready(fd.as_fd(), Direction::Write) {
        return connect(socket, target);
    }
    sockets.note_stranger(socket);
    result
}

/// One of a socket's addresses, as the program is told it.
fn shown(g: &Goroutine, socket: &Open, address: &SockAddr, is_peer: bool) -> Parts {
    let mut address = parts(address);
    if let Some(sockets) = sockets(g) {
        sockets.disguise(socket, &mut address, is_peer);
    }
    address
}

/// The address to send a datagram to.
fn destination(g: &Goroutine, socket: &Open, to: &Endpoint) -> Result<SockAddr, Errno> {
    let address = to.address(g, to.domain())?;
    if let Some(mut sockets) = sockets(g) {
        sockets.note_datagram(socket, &address);
    }
    Ok(address)
}

/// Tells `send` the most that it may send.
#[inline]
fn send_some(
    g: &Goroutine,
    socket: &Open,
    send: impl Fn(&Socket, usize) -> io::Result<usize>,
) -> Result<usize, Errno> {
    let send = |most| call(socket, |socket| send(socket, most));
    match counted_end(g, socket) {
        Some(end) => end.send(g, send),
        None => send(usize::MAX),
    }
}

fn accept(g: &mut Running, listener: &Open) -> Result<(Socket, SockAddr), Errno> {
    let accept = |socket: &Socket| socket.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
    if !listener.was_lent() {
        return call(listener, accept);
    }

    // No flag keeps this call from waiting, and another process may take the connection first.
    let accept_if_ready = |socket: &Socket| {
        let mut watched = [PollFd::new(socket, PollFlags::IN)];
        if poll(&mut watched, Some(&Timespec::default()))? == 0 {
            return Err(io::Error::from_raw_os_error(libc::EAGAIN));
        }
        accept(socket)
    };

    listener.lend(g)?;
    g.blocking(|| {
        let accepted = call(listener, accept_if_ready);
        listener.take_back();
        accepted
    })
}

/// The name of a socket's network, or nothing, and its version of IP.
fn network(socket: &Socket) -> io::Result<(&'static str, &'static str)> {
    let version = match socket.domain()? {
        Domain::IPV4 => "4",
        Domain::IPV6 => "6",
        Domain::UNIX => "",
        _ => return Ok(("", "")),
    };
    let name = match (socket.r#type()?, version) {
        (Type::STREAM, "") => "unix",
        (Type::DGRAM, "") => "unixgram",
        (Type::SEQPACKET, "") => "unixpacket",
        (Type::STREAM, _) => "tcp",
        (Type::DGRAM, _) => "udp",
        (Type::RAW, _) => "ip",
        _ => "",
    };
    Ok((name, version))
}

gol_runtime::natives! {
    [bounded, step]
    fn openFor(g: &Goroutine, at: Endpoint, idle: i64, multipath: bool) -> Result<Handle, Errno> {
        open_to_listen(g, &at, idle, multipath).map(|socket| adopt(g, socket))
    }

    [bounded, step]
    fn socket_listen(g: &Goroutine, socket: Open, at: Endpoint) -> (String, Errno) {
        match listen(g, &socket, &at) {
            Ok(()) => (String::new(), Errno::NONE),
            Err((call, errno)) => (call.into(), errno),
        }
    }

    [bounded, step]
    fn openTowards(g: &Goroutine, peer: Endpoint, idle: i64, multipath: bool) -> Result<Handle, Errno> {
        open(g, peer.domain(), &peer, idle, multipath).map(|socket| adopt(g, socket))
    }

    [bounded, step]
    fn socket_bind(g: &Goroutine, socket: Open, at: Endpoint) -> Result<(), Errno> {
        let address = at.address(g, call(&socket, Socket::domain)?)?;
        call(&socket, |socket| socket.bind(&address))
    }

    /// Returns the peer's address. After `EAGAIN`, a second call tells how the first has turned out.
    [bounded, step]
    fn socket_connect(g: &Goroutine, socket: Open, to: Endpoint) -> Result<Parts, Errno> {
        let target = to.address(g, to.domain())?;
        connect_repeatably(g, &socket, &target)?;

        // The kernel forgets a peer that has already reset the connection.
        let peer = call(&socket, Socket::peer_addr).unwrap_or(target);
        // If nothing listens at a local port, the kernel may pick that very port to connect from.
        if to.network.starts_with(b"tcp") && call(&socket, Socket::local_addr)? == peer {
            return Err(Errno::new(libc::ECONNREFUSED));
        }

        let peer = parts(&peer);
        if let Some(mut sockets) = sockets(g) {
            sockets.note_connection(&socket, &peer)?;
        }
        Ok(peer)
    }

    [blocks, step, receives]
    fn socket_accept(g: &mut Running, socket: Open) -> Result<(Handle, Parts), Errno> {
        loop {
            match accept(g, &socket) {
                Ok((accepted, peer)) => {
                    let (accepted, mut peer) = (adopt(g, accepted), parts(&peer));
                    if let (Some(mut sockets), Some(accepted)) = (sockets(g), accepted.get()) {
                        sockets.note_accepted(&socket, accepted, &mut peer);
                    }
                    return Ok((accepted, peer));
                }
                Err(errno) if errno == Errno::new(libc::ECONNABORTED) => {}
                Err(errno) => return Err(errno),
            }
        }
    }

    [bounded, step]
    fn socket_local(g: &Goroutine, socket: Open) -> Parts {
        let address = call(&socket, Socket::local_addr);
        address.map(|address| shown(g, &socket, &address, false)).unwrap_or_default()
    }

    [bounded, step]
    fn socket_peer(g: &Goroutine, socket: Open) -> Result<Parts, Errno> {
        call(&socket, Socket::peer_addr).map(|address| shown(g, &socket, &address, true))
    }

    /// Its network, with the version of IP.
    [bounded]
    fn socket_network(socket: Open) -> String {
        call(&socket, network).map(|(name, version)| [name, version].concat()).unwrap_or_default()
    }

    [bounded, step, receives]
    fn socket_receive(g: &Goroutine, socket: Open, buffer: &mut [MaybeUninit<u8>]) -> Result<usize, Errno> {
        let receive = |buffer: &mut [_]| call(&socket, |socket| socket.recv_with_flags(buffer, RECEIVING));
        match counted_end(g, &socket) {
            _ if buffer.is_empty() => socket.acquire().and(Ok(0)),
            Some(end) => end.receive(g, &socket, buffer, receive),
            None => receive(buffer),
        }
    }

    [bounded, step, receives]
    fn socket_receiveFrom(socket: Open, buffer: &mut [MaybeUninit<u8>]) -> Result<(usize, Parts), Errno> {
        let (count, sender) = call(&socket, |socket| socket.recv_from_with_flags(buffer, RECEIVING))?;
        Ok((count, parts(&sender)))
    }

    [bounded, step, sends]
    fn socket_send(g: &Goroutine, socket: Open, bytes: &[u8]) -> Result<usize, Errno> {
        send_some(g, &socket, |socket, most| socket.send_with_flags(&bytes[..most.min(bytes.len())], SENDING))
    }

    [bounded, step, sends]
    fn socket_sendTo(g: &Goroutine, socket: Open, bytes: &[u8], to: Endpoint) -> Result<usize, Errno> {
        let address = destination(g, &socket, &to)?;
        call(&socket, |socket| socket.send_to_with_flags(bytes, &address, SENDING))
    }

    [bounded, step, sends]
    fn socket_shutdown(g: &Goroutine, socket: Open, writing: bool) -> Result<(), Errno> {
        if let Some(end) = counted_end(g, &socket) {
            end.shut_down(g, if writing { Direction::Write } else { Direction::Read });
        }
        call(&socket, |socket| socket.shutdown(if writing { Shutdown::Write } else { Shutdown::Read }))
    }

    /// Its address is free when this returns: calls under way on other Ms end at once, and it waits for them.
    [blocks, step, sends]
    fn socket_close(g: &mut Running, socket: Open) -> Result<(), Errno> {
        socket.close(g, |g, mut fd| {
            if let Some(mut sockets) = sockets(g) {
                sockets.note_closing(&socket);
            }
            loop {
                match Arc::try_unwrap(fd) {
                    Ok(last) => return g.blocking(|| last.close()),
                    // The program's own function may take any time, and closes it on returning.
                    Err(_) if socket.is_lent() => return Ok(()),
                    Err(shared) => fd = shared,
                }
                std::thread::yield_now();
            }
        })
    }
}
