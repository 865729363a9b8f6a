//! `recvmsg` and `sendmsg`: data with control messages, or in several pieces.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::mem;
use std::os::fd::AsRawFd;

use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{BorrowedSlice, Slice};
use socket2::{MsgHdr, SockAddr, Socket};

use super::address::{Endpoint, Parts, parts};
use super::{Open, RECEIVING, SENDING, call, destination, send_some};
use crate::os::Errno;

/// The bytes of data, the bytes of control messages, the flags, and the sender.
type Received = (usize, usize, i32, Parts);

/// `socket2` has this call too, but does not give all the flags.
fn receive(socket: &Socket, data: &[Cell<u8>], control: &[Cell<u8>]) -> io::Result<Received> {
    let mut piece = libc::iovec { iov_base: data.as_ptr().cast_mut().cast(), iov_len: data.len() };
    // SAFETY: zeros are a valid header, and each address and length in it is of a live buffer. The
    // kernel says how much of the sender's address it has written.
    let ((count, header), sender) = unsafe {
        SockAddr::try_init(|name, name_length| {
            let mut header = libc::msghdr {
                msg_name: name.cast(),
                msg_namelen: *name_length,
                msg_iov: &raw mut piece,
                msg_iovlen: 1,
                msg_control: control.as_ptr().cast_mut().cast(),
                msg_controllen: control.len(),
                ..mem::zeroed()
            };
            let count =
                libc::recvmsg(socket.as_raw_fd(), &mut header, RECEIVING | libc::MSG_CMSG_CLOEXEC);
            *name_length = header.msg_namelen;
            match usize::try_from(count) {
                Ok(count) => Ok((count, header)),
                Err(_) => Err(io::Error::last_os_error()),
            }
        })
    }?;
    Ok((count, header.msg_controllen, header.msg_flags, parts(&sender)))
}

gol_runtime::natives! {
    [bounded, step, receives]
    fn socket_receiveMessage(
        socket: Open,
        data: &[Cell<u8>],
        control: &[Cell<u8>],
    ) -> Result<Received, Errno> {
        call(&socket, |socket| receive(socket, data, control))
    }

    /// An endpoint without a network is the peer.
    [bounded, step, sends]
    fn socket_sendMessage(
        g: &Goroutine,
        socket: Open,
        data: &[u8],
        control: &[u8],
        to: Endpoint,
    ) -> Result<usize, Errno> {
        let address = (!to.network.is_empty()).then(|| destination(g, &socket, &to)).transpose()?;
        let pieces = [IoSlice::new(data)];
        let mut header = MsgHdr::new().with_buffers(&pieces).with_control(control);
        if let Some(address) = &address {
            header = header.with_addr(address);
        }
        call(&socket, |socket| socket.sendmsg(&header, SENDING))
    }

    [bounded, step, sends]
    fn socket_sendAll(g: &Goroutine, socket: Open, buffers: BorrowedSlice<Slice<u8>>) -> Result<usize, Errno> {
        send_some(g, &socket, |socket, mut room| {
            let mut pieces = Vec::new();
            for buffer in buffers.iter().filter(|buffer| !buffer.is_empty()).take(libc::UIO_MAXIOV as usize) {
                let length = buffer.len().min(room);
                pieces.push(IoSlice::new(&buffer[..length]));
                room -= length;
            }
            socket.send_vectored_with_flags(&pieces, SENDING)
        })
    }
}
