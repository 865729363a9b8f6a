//! The options of a socket.

use std::io;
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};

use super::{Open, call};
use crate::os::Errno;

/// Go's time before the first probe of an idle connection, and between probes.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The options that Go gives a connection. Those of a listener pass to what it accepts.
pub(super) fn set_tcp_options(socket: &Socket, idle: i64) -> io::Result<()> {
    if let Some(probes) = keep_alive(idle) {
        // The kernel refuses a time of over nine hours, and then keeps its own.
        _ = socket.set_tcp_keepalive(&probes.with_interval(KEEP_ALIVE));
    }
    socket.set_tcp_nodelay(true)
}

/// By the nanoseconds before the first probe: zero is the default, and less is never.
fn keep_alive(idle: i64) -> Option<TcpKeepalive> {
    let seconds = u64::try_from(idle).ok()?.div_ceil(1_000_000_000);
    let idle = if seconds == 0 { KEEP_ALIVE } else { Duration::from_secs(seconds) };
    Some(TcpKeepalive::new().with_time(idle))
}

gol_runtime::natives! {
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
}
