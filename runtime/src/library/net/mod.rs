//! Package `net`. No call on a socket blocks, so none gives up its P.

mod address;
pub mod interfaces;
pub mod names;

use std::os::fd::RawFd;
use std::ptr;

use address::SocketAddress;

use super::os::descriptor::{Descriptor, Fd, Handle};
use super::os::paths::WorkingDirectory;
use super::os::{Errno, retry};
use crate::heap::Owned;
use crate::scheduler::Goroutine;
use crate::scheduler::simulation::Contact;

const FLAGS: i32 = libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
/// What a socket counts for in pacing. A file's weight would let a server's garbage pile up.
const WEIGHT: usize = 256;

/// A `socket` in gol.
type Socket = Owned<Descriptor>;

fn call<T: Copy + PartialEq + From<i8>>(
    socket: &Socket,
    mut call: impl FnMut(RawFd) -> T,
) -> Result<T, Errno> {
    let fd = socket.acquire()?;
    retry(|| call(fd.0))
}

fn set_option<T>(socket: &Socket, level: i32, name: i32, value: T) -> Result<(), Errno> {
    let (value, size) = ((&raw const value).cast(), size_of::<T>() as u32);
    // SAFETY: the range is `value`.
    call(socket, |fd| unsafe { libc::setsockopt(fd, level, name, value, size) }).map(drop)
}

/// Calls `bind` or `connect`. `name` is an IP address or a path.
fn attach(
    g: &Goroutine,
    socket: &Socket,
    (family, name, port, zone): (i32, &[u8], u16, &[u8]),
    attach: unsafe extern "C" fn(RawFd, *const libc::sockaddr, u32) -> i32,
) -> Result<(), Errno> {
    let directory = g.state::<WorkingDirectory>().get();
    let address = match family {
        libc::AF_UNIX => SocketAddress::unix(name, directory.as_deref())?,
        _ => SocketAddress::ip(name, port, zone),
    };
    // SAFETY: the range is the address.
    call(socket, |fd| unsafe { attach(fd, address.as_ptr(), address.length) }).map(drop)
}

crate::natives! {
    fn openSocket(g: &Goroutine, family: i32) -> Result<Handle, Errno> {
        g.contact(Contact::OpensSocket);
        // SAFETY: it takes only numbers.
        let fd = retry(|| unsafe { libc::socket(family, libc::SOCK_STREAM | FLAGS, 0) })?;
        Ok(Descriptor::adopt_weighing(g, Fd(fd), WEIGHT))
    }

    fn socket_bind(g: &Goroutine, socket: Socket, family: i32, name: &[u8], port: u16, zone: &[u8]) -> Result<(), Errno> {
        attach(g, &socket, (family, name, port, zone), libc::bind)
    }

    /// A second call tells how the first has turned out.
    fn socket_connect(g: &Goroutine, socket: Socket, family: i32, name: &[u8], port: u16, zone: &[u8]) -> Result<(), Errno> {
        attach(g, &socket, (family, name, port, zone), libc::connect).or_else(|errno| match errno.0 as i32 {
            libc::EISCONN => Ok(()),
            libc::EINPROGRESS | libc::EALREADY => Err(Errno::new(libc::EAGAIN)),
            _ => Err(errno),
        })
    }

    fn socket_listen(g: &Goroutine, socket: Socket) -> Result<(), Errno> {
        g.contact(Contact::MatchesSocket);
        // SAFETY: it takes only numbers. The kernel lowers the backlog to its `somaxconn`.
        call(&socket, |fd| unsafe { libc::listen(fd, i32::MAX) }).map(drop)
    }

    fn socket_accept(g: &Goroutine, socket: Socket) -> Result<Handle, Errno> {
        // SAFETY: it takes no address.
        let fd = call(&socket, |fd| unsafe { libc::accept4(fd, ptr::null_mut(), ptr::null_mut(), FLAGS) })?;
        g.contact(Contact::MatchesSocket);
        Ok(Descriptor::adopt_weighing(g, Fd(fd), WEIGHT))
    }

    fn socket_address(socket: Socket, peer: bool) -> (Vec<u8>, u16, Vec<u8>) {
        let mut address = SocketAddress::room();
        let (at, length) = address.as_out();
        // `getpeername` forgets a peer that has reset the connection, and this option does not.
        // SAFETY: the range is the address. If a call fails, it stays of no family.
        _ = call(&socket, |fd| unsafe {
            let own = libc::getsockname(fd, at, length);
            match (peer, i32::from((*at).sa_family)) {
                (false, _) => own,
                (true, libc::AF_UNIX) => {
                    *length = size_of::<libc::sockaddr_un>() as u32;
                    libc::getpeername(fd, at, length)
                }
                (true, _) => libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERNAME, at.cast(), length),
            }
        });
        address.parts()
    }

    fn socket_receive(socket: Socket, buffer: &mut [u8]) -> Result<usize, Errno> {
        // SAFETY: the range is the buffer.
        call(&socket, |fd| match buffer.len() {
            0 => 0,
            room => unsafe { libc::recv(fd, buffer.as_mut_ptr().cast(), room, 0) },
        })
        .map(|n| n as usize)
    }

    fn socket_send(socket: Socket, bytes: &[u8]) -> Result<usize, Errno> {
        // SAFETY: the range is `bytes`.
        call(&socket, |fd| unsafe { libc::send(fd, bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) })
            .map(|n| n as usize)
    }

    fn socket_shutdown(socket: Socket, how: i32) -> Result<(), Errno> {
        // SAFETY: it takes only numbers.
        call(&socket, |fd| unsafe { libc::shutdown(fd, how) }).map(drop)
    }

    fn socket_setOption(socket: Socket, level: i32, name: i32, value: i32) -> Result<(), Errno> {
        set_option(&socket, level, name, value)
    }

    fn socket_setLinger(socket: Socket, seconds: i32) -> Result<(), Errno> {
        let linger = libc::linger { l_onoff: (seconds >= 0).into(), l_linger: seconds.max(0) };
        set_option(&socket, libc::SOL_SOCKET, libc::SO_LINGER, linger)
    }

    /// Its address is free when this returns: calls under way on other Ms end at once, and it waits for them.
    fn socket_close(g: &Goroutine, socket: Socket) -> Result<(), Errno> {
        let mut fd = socket.revoke(g)?;
        loop {
            match std::sync::Arc::try_unwrap(fd) {
                Ok(last) => return g.blocking(|| last.close()),
                Err(shared) => fd = shared,
            }
            std::thread::yield_now();
        }
    }
}
