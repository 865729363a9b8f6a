//! Package `net`. No call on a socket blocks, so none gives up its P.

mod address;
pub mod interfaces;
pub mod names;

use std::io;
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use address::{Endpoint, Parts, parts};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};

use crate::os::descriptor::{Descriptor, Handle};
use crate::os::{Errno, retry};
use gol_runtime::heap::Owned;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::scheduler::{Contact, Running};

/// What a socket counts for in pacing. A file's weight would let a server's garbage pile up.
const WEIGHT: usize = 256;
/// Go's time before the first probe of an idle connection, and between probes.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A `socket` in gol.
type Open = Owned<Descriptor>;

fn call<T>(socket: &Open, mut call: impl FnMut(&Socket) -> io::Result<T>) -> Result<T, Errno> {
    let fd = socket.acquire()?;
    retry(|| call(&SockRef::from(&*fd)))
}

fn adopt(g: &Goroutine, socket: Socket) -> Handle {
    Handle::weighing(g, OwnedFd::from(socket).into(), WEIGHT)
}

/// A socket with the options that Go gives one. Those of a listener pass to what it accepts.
fn open(g: &Goroutine, domain: Domain, kind: Type, idle: i64) -> Result<Socket, Errno> {
    let socket = retry(|| Socket::new(domain, kind.nonblocking(), None))?;
    g.contact(Contact::OpensSocket);
    if domain != Domain::UNIX && kind == Type::DGRAM {
        socket.set_broadcast(true)?;
    } else if domain != Domain::UNIX {
        socket.set_tcp_nodelay(true)?;
        if let Some(probes) = keep_alive(idle) {
            // The kernel refuses a time of over nine hours, and then keeps its own.
            _ = socket.set_tcp_keepalive(&probes.with_interval(KEEP_ALIVE));
        }
    }
    Ok(socket)
}

/// By the nanoseconds before the first probe: zero is the default, and less is never.
fn keep_alive(idle: i64) -> Option<TcpKeepalive> {
    let seconds = u64::try_from(idle).ok()?.div_ceil(1_000_000_000);
    let idle = if seconds == 0 { KEEP_ALIVE } else { Duration::from_secs(seconds) };
    Some(TcpKeepalive::new().with_time(idle))
}

/// A failure comes with the name of its system call.
fn listen(g: &Goroutine, at: &Endpoint, idle: i64) -> Result<Socket, (&'static str, Errno)> {
    let open_in = |domain| open(g, domain, at.kind(), idle).map(|socket| (socket, domain));
    let (socket, domain) =
        match open_in(if at.is_everywhere() { Domain::IPV6 } else { at.domain() }) {
            Err(errno) if errno == Errno::new(libc::EAFNOSUPPORT) => open_in(at.domain()),
            opened => opened,
        }
        .map_err(|errno| ("socket", errno))?;
    let bind = || {
        if domain == Domain::IPV6 {
            socket.set_only_v6(at.network.ends_with(b"6"))?;
        }
        if domain != Domain::UNIX && at.kind() == Type::STREAM {
            socket.set_reuse_address(true)?;
        }
        Ok(socket.bind(&at.address(g, domain)?)?)
    };
    bind().map_err(|errno| ("bind", errno))?;
    if at.kind() != Type::DGRAM {
        g.contact(Contact::MatchesSocket);
        // The kernel lowers the backlog to its `somaxconn`.
        socket.listen(i32::MAX).map_err(|error| ("listen", error.into()))?;
    }
    Ok(socket)
}

gol_runtime::natives! {
    [bounded, step]
    fn listenAt(g: &Goroutine, at: Endpoint, idle: i64) -> (Handle, String, Errno) {
        match listen(g, &at, idle) {
            Ok(socket) => (adopt(g, socket), String::new(), Errno::NONE),
            Err((call, errno)) => (Handle::default(), call.into(), errno),
        }
    }

    [bounded, step]
    fn openTowards(g: &Goroutine, peer: Endpoint, idle: i64) -> Result<Handle, Errno> {
        open(g, peer.domain(), peer.kind(), idle).map(|socket| adopt(g, socket))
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
        match call(&socket, |socket| socket.connect(&target)).map_err(|errno| errno.0 as i32) {
            Ok(()) | Err(libc::EISCONN) => {}
            Err(libc::EINPROGRESS | libc::EALREADY) => return Err(Errno::AGAIN),
            Err(code) => return Err(Errno::new(code)),
        }
        // The kernel forgets a peer that has already reset the connection.
        let peer = call(&socket, Socket::peer_addr).unwrap_or(target);
        // If nothing listens at a local port, the kernel may pick that very port to connect from.
        if to.network.starts_with(b"tcp") && call(&socket, Socket::local_addr)? == peer {
            return Err(Errno::new(libc::ECONNREFUSED));
        }
        Ok(parts(&peer))
    }

    [bounded, step]
    fn socket_accept(g: &Goroutine, socket: Open) -> Result<(Handle, Parts), Errno> {
        loop {
            match call(&socket, |socket| socket.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)) {
                Ok((accepted, peer)) => {
                    g.contact(Contact::MatchesSocket);
                    return Ok((adopt(g, accepted), parts(&peer)));
                }
                Err(errno) if errno == Errno::new(libc::ECONNABORTED) => {}
                Err(errno) => return Err(errno),
            }
        }
    }

    [bounded, step]
    fn socket_local(socket: Open) -> Parts {
        call(&socket, Socket::local_addr).map(|address| parts(&address)).unwrap_or_default()
    }

    [bounded, step]
    fn socket_receive(socket: Open, buffer: &mut [MaybeUninit<u8>]) -> Result<usize, Errno> {
        call(&socket, |socket| if buffer.is_empty() { Ok(0) } else { socket.recv(buffer) })
    }

    [bounded, step]
    fn socket_receiveFrom(socket: Open, buffer: &mut [MaybeUninit<u8>]) -> Result<(usize, Parts), Errno> {
        call(&socket, |socket| socket.recv_from(buffer)).map(|(count, sender)| (count, parts(&sender)))
    }

    [bounded, step]
    fn socket_send(socket: Open, bytes: &[u8]) -> Result<usize, Errno> {
        call(&socket, |socket| socket.send_with_flags(bytes, libc::MSG_NOSIGNAL))
    }

    [bounded, step]
    fn socket_sendTo(g: &Goroutine, socket: Open, bytes: &[u8], to: Endpoint) -> Result<usize, Errno> {
        let address = to.address(g, to.domain())?;
        call(&socket, |socket| socket.send_to_with_flags(bytes, &address, libc::MSG_NOSIGNAL))
    }

    [bounded, step]
    fn socket_shutdown(socket: Open, writing: bool) -> Result<(), Errno> {
        call(&socket, |socket| socket.shutdown(if writing { Shutdown::Write } else { Shutdown::Read }))
    }

    [bounded, step]
    fn socket_setReadBuffer(socket: Open, bytes: usize) -> Result<(), Errno> {
        call(&socket, |socket| socket.set_recv_buffer_size(bytes))
    }

    [bounded, step]
    fn socket_setWriteBuffer(socket: Open, bytes: usize) -> Result<(), Errno> {
        call(&socket, |socket| socket.set_send_buffer_size(bytes))
    }

    [bounded, step]
    fn socket_setNoDelay(socket: Open, on: bool) -> Result<(), Errno> {
        call(&socket, |socket| socket.set_tcp_nodelay(on))
    }

    [bounded, step]
    fn socket_setKeepAlive(socket: Open, on: bool) -> Result<(), Errno> {
        call(&socket, |socket| socket.set_keepalive(on))
    }

    /// It leaves probing on or off, as it was.
    [bounded, step]
    fn socket_setKeepAlivePeriod(socket: Open, idle: i64) -> Result<(), Errno> {
        let Some(probes) = keep_alive(idle) else { return Ok(()) };
        call(&socket, |socket| {
            let was_on = socket.keepalive()?;
            socket.set_tcp_keepalive(&probes).and(socket.set_keepalive(was_on))
        })
    }

    [bounded, step]
    fn socket_setLinger(socket: Open, seconds: i64) -> Result<(), Errno> {
        call(&socket, |socket| socket.set_linger(seconds.try_into().ok().map(Duration::from_secs)))
    }

    /// Its address is free when this returns: calls under way on other Ms end at once, and it waits for them.
    [blocks, step]
    fn socket_close(g: &mut Running, socket: Open) -> Result<(), Errno> {
        let mut fd = socket.revoke(g)?;
        loop {
            match Arc::try_unwrap(fd) {
                Ok(last) => return g.blocking(|| last.close()),
                Err(shared) => fd = shared,
            }
            std::thread::yield_now();
        }
    }
}
