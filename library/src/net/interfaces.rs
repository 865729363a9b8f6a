//! The machine's network interfaces.

use std::ffi::CStr;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::{iter, mem, ptr};

use super::address;
use crate::os::environment::new_strings;
use crate::os::{Errno, retry_c};
use gol_runtime::scheduler::Running;
use gol_runtime::value::{Slice, Str};

/// Four strings for each address of each interface, as `net/interface.gol` reads them.
fn list() -> Result<Vec<Vec<u8>>, Errno> {
    let mut first = ptr::null_mut();
    let mut fields = Vec::new();
    // SAFETY: the list is read before it is freed, and each address is of the family that it names.
    unsafe {
        retry_c(|| libc::getifaddrs(&mut first))?;
        for entry in iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let [address, mask] = [entry.ifa_addr, entry.ifa_netmask].map(|at| {
                match at.as_ref().map(|address| i32::from(address.sa_family)) {
                    Some(libc::AF_PACKET) => {
                        let link = at.cast::<libc::sockaddr_ll>().read();
                        link.sll_addr.into_iter().take(link.sll_halen.into()).collect()
                    }
                    Some(_) => address::listed_ip(at),
                    None => Vec::new(),
                }
            });
            let name = CStr::from_ptr(entry.ifa_name).to_bytes().to_vec();
            fields.extend([name, entry.ifa_flags.to_le_bytes().to_vec(), address, mask]);
        }
        libc::freeifaddrs(first);
    }
    Ok(fields)
}

/// Asks through a socket, since `/sys/class/net` may be missing, or be that of another namespace.
fn index_and_mtu(name: &[u8]) -> Option<(i64, i64)> {
    let socket = UnixDatagram::unbound().ok()?;
    // SAFETY: zeroes are a valid request, and each field is read after the call that has written it.
    unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        for (place, &byte) in request.ifr_name.iter_mut().zip(name) {
            *place = byte as libc::c_char;
        }
        retry_c(|| libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFINDEX as _, &mut request)).ok()?;
        let index = request.ifr_ifru.ifru_ifindex;
        retry_c(|| libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFMTU as _, &mut request)).ok()?;
        Some((index.into(), request.ifr_ifru.ifru_mtu.into()))
    }
}

gol_runtime::natives! {
    [blocks]
    fn listInterfaces(g: &mut Running) -> (Slice<Str>, Errno) {
        match g.blocking(list) {
            Ok(fields) => (new_strings(g, &fields), Errno::NONE),
            Err(errno) => (Slice::NIL, errno),
        }
    }

    /// Zeroes, if the interface has gone.
    [blocks]
    fn indexAndMTU(g: &mut Running, name: &[u8]) -> (i64, i64) {
        g.blocking(|| index_and_mtu(name)).unwrap_or_default()
    }
}
