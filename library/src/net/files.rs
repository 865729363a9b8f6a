//! Sockets as files, and files as sockets.

use std::os::fd::{AsFd, OwnedFd};

use gol_runtime::scheduler::{Contact, Goroutine, Running};
use gol_runtime::value::Str;
use socket2::Socket;

use super::options::set_tcp_options;
use super::seeded::sockets;
use super::{Open, adopt, network};
use crate::os::Errno;
use crate::os::descriptor::Handle;
use crate::os::file::{Fields, File};

/// A copy of the file's socket, and its network. A failure comes with the name of its system call.
fn copy_of(g: &mut Running, file: File) -> Result<(Socket, &'static str), (&'static str, Errno)> {
    let copy = file.with(g, |fd| Ok(fd.as_fd().try_clone_to_owned()?));
    let closed = |errno| if errno == Errno::CLOSED { Errno::new(libc::EBADF) } else { errno };
    let socket = Socket::from(copy.map_err(|errno| ("fcntl", closed(errno)))?);
    let (name, _) = network(&socket).map_err(|error| ("getsockopt", error.into()))?;

    socket.set_nonblocking(true).map_err(|error| ("setnonblock", error.into()))?;
    if name == "tcp" {
        // Not every stream over IP is TCP, and takes its options.
        _ = set_tcp_options(&socket, 0);
    }
    g.contact(Contact::OpensSocket);
    Ok((socket, name))
}

gol_runtime::natives! {
    [blocks, step]
    fn copyOf(g: &mut Running, file: File) -> (Handle, String, String, Errno) {
        match copy_of(g, file) {
            Ok((socket, network)) => {
                let handle = adopt(g, socket);
                if let (Some(mut sockets), Some(socket)) = (sockets(g), handle.get()) {
                    sockets.note_stranger(socket);
                }
                (handle, network.into(), String::new(), Errno::NONE)
            }
            Err((call, errno)) => (Handle::default(), String::new(), call.into(), errno),
        }
    }

    [bounded, step]
    fn socket_copyInto(g: &Goroutine, socket: Open, new: File, name: Str) -> Result<(), Errno> {
        // The copy shares the socket's flags, so it counts as a loan.
        socket.lend(g)?;
        let copy = socket.acquire().and_then(|fd| Ok(fd.as_fd().try_clone_to_owned()?));
        socket.take_back();

        let handle = Handle::new(g, OwnedFd::into(copy?));
        new.fill(Fields {
            handle,
            name,
            appending: false,
            polled: true,
            inherited: false,
            in_root: false,
        });
        Ok(())
    }
}
