//! IP addresses as text, and the C library's resolver.

use std::ffi::CString;
use std::net::{IpAddr, Ipv6Addr};
use std::{iter, mem, ptr};

use super::address;
use crate::library::os::environment::new_strings;
use crate::scheduler::Goroutine;
use crate::value::{Slice, Str};

/// The IP addresses and ports of a host or a service, or one of the `EAI_` codes.
fn resolve(host: Option<&[u8]>, service: Option<&[u8]>) -> Result<Vec<(Vec<u8>, u16)>, i32> {
    let c_string =
        |name: Option<&[u8]>| name.map(CString::new).transpose().or(Err(libc::EAI_NONAME));
    let names = [c_string(host)?, c_string(service)?];
    let [host, service] =
        names.each_ref().map(|name| name.as_ref().map_or(ptr::null(), |name| name.as_ptr()));
    let mut list = ptr::null_mut();
    // SAFETY: zeros are valid hints, the names are C strings or null, and the list is read before it is freed.
    unsafe {
        let hints = libc::addrinfo { ai_socktype: libc::SOCK_STREAM, ..mem::zeroed() };
        match libc::getaddrinfo(host, service, &hints, &mut list) {
            0 => {}
            code => return Err(code),
        }
        let found = iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref())
            .map(|entry| address::parts(entry.ai_addr, entry.ai_addrlen))
            .map(|(ip, port, _)| (ip, port))
            .collect();
        libc::freeaddrinfo(list);
        Ok(found)
    }
}

crate::natives! {
    fn ParseIP(g: &Goroutine, text: &[u8]) -> Slice<u8> {
        match str::from_utf8(text).ok().and_then(|text| text.parse().ok()) {
            Some(IpAddr::V4(ip)) => g.new_slice(&ip.to_ipv6_mapped().octets()),
            Some(IpAddr::V6(ip)) => g.new_slice(&ip.octets()),
            None => Slice::NIL,
        }
    }

    fn formatIP(ip: &[u8]) -> String {
        let octets = <[u8; 16]>::try_from(ip).expect("the caller widens the address");
        Ipv6Addr::from(octets).to_canonical().to_string()
    }

    /// Each address's bytes. If there are none, the flag says whether to try again later.
    fn resolveHost(g: &Goroutine, host: &[u8]) -> (Slice<Str>, bool) {
        let host = host.to_vec();
        match g.blocking(move || resolve(Some(&host), None)) {
            Ok(found) => (new_strings(g, &found.into_iter().map(|(ip, _)| ip).collect::<Vec<_>>()), false),
            Err(code) => (Slice::NIL, matches!(code, libc::EAI_AGAIN | libc::EAI_SYSTEM | libc::EAI_MEMORY)),
        }
    }

    fn resolveService(g: &Goroutine, service: &[u8]) -> (u16, bool) {
        let service = service.to_ascii_lowercase();
        let found = g.blocking(move || resolve(None, Some(&service))).unwrap_or_default();
        found.first().map_or((0, false), |&(_, port)| (port, true))
    }
}
