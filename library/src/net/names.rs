//! Addresses as text, and the C library's resolver.

use std::ffi::CString;
use std::io::Write;
use std::net::IpAddr;
use std::{iter, mem, ptr};

use super::address;
use crate::os::environment::{C_ENVIRONMENT, new_strings};
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Slice, Str};

/// The IP addresses and ports of a host or a service, or one of the `EAI_` codes.
fn resolve(
    host: Option<&[u8]>,
    service: Option<&[u8]>,
    kind: i32,
) -> Result<Vec<(Vec<u8>, u16)>, i32> {
    let c_string =
        |name: Option<&[u8]>| name.map(CString::new).transpose().or(Err(libc::EAI_NONAME));
    let names = [c_string(host)?, c_string(service)?];
    let [host, service] =
        names.each_ref().map(|name| name.as_ref().map_or(ptr::null(), |name| name.as_ptr()));
    let mut list = ptr::null_mut();

    // The resolver has settings such as `RES_OPTIONS` there.
    let _unchanging = C_ENVIRONMENT.read().unwrap();
    // SAFETY: zeros are valid hints, the names are C strings or null, and the list is read before it is freed.
    unsafe {
        let hints = libc::addrinfo { ai_socktype: kind, ..mem::zeroed() };
        let code = libc::getaddrinfo(host, service, &hints, &mut list);
        if code != 0 {
            return Err(code);
        }

        let found = iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref())
            .map(|entry| {
                // The port has the same place in both families.
                let port = (*entry.ai_addr.cast::<libc::sockaddr_in>()).sin_port;
                (address::listed_ip(entry.ai_addr), u16::from_be(port))
            })
            .collect();
        libc::freeaddrinfo(list);
        Ok(found)
    }
}

fn split_host_port(text: &[u8]) -> Result<(&[u8], &[u8]), &'static str> {
    fn cut(text: &[u8], at: u8) -> Option<(&[u8], &[u8])> {
        memchr::memchr(at, text).map(|at| (&text[..at], &text[at + 1..]))
    }

    const MISSING_PORT: &str = "missing port";
    let (host, port) = match (text, cut(text, b':').ok_or(MISSING_PORT)?) {
        ([b'[', rest @ ..], _) => {
            let (host, rest) = cut(rest, b']').ok_or("missing ']'")?;
            (host, rest.strip_prefix(b":").ok_or(MISSING_PORT)?)
        }
        (_, plain) => plain,
    };

    let has = |byte| host.contains(&byte) || port.contains(&byte);
    if port.contains(&b':') {
        Err("too many colons")
    } else if has(b'[') {
        Err("unexpected '['")
    } else if has(b']') {
        Err("unexpected ']'")
    } else {
        Ok((host, port))
    }
}

/// The most bytes that the text of an address takes.
const LONGEST_IP: usize = 39;

gol_runtime::natives! {
    [bounded]
    fn ParseIP(g: &Goroutine, text: &[u8]) -> Slice<u8> {
        match str::from_utf8(text).ok().and_then(|text| text.parse().ok()) {
            Some(IpAddr::V4(ip)) => g.new_slice(&ip.to_ipv6_mapped().octets()),
            Some(IpAddr::V6(ip)) => g.new_slice(&ip.octets()),
            None => Slice::NIL,
        }
    }

    [bounded]
    fn IP_String(ip: BorrowedSlice<u8>) -> String {
        match address::ip(&ip) {
            Some(ip) => ip.to_string(),
            None if ip.is_empty() => "<nil>".into(),
            None => ip.iter().fold("?".into(), |text: String, byte| text + &format!("{byte:02x}")),
        }
    }

    /// For an address of either length.
    [bounded]
    fn IP_format(ip: BorrowedSlice<u8>, into: &mut [u8; LONGEST_IP]) -> usize {
        let ip = address::ip(&ip).expect("the length has been checked");
        let mut room = &mut into[..];
        write!(room, "{ip}").expect("no address is longer");
        LONGEST_IP - room.len()
    }

    /// Whether a network such as "tcp4" or "ip" can use the address.
    [bounded]
    fn IP_suits(ip: BorrowedSlice<u8>, network: &[u8]) -> bool {
        address::ip(&ip).is_some_and(|ip| !network.ends_with(if ip.is_ipv4() { b"6" } else { b"4" }))
    }

    [bounded]
    fn splitHostPort(text: Str) -> (Str, Str, String) {
        match split_host_port(&text) {
            Ok((host, port)) => (text.part(host), text.part(port), String::new()),
            Err(flaw) => (Str::EMPTY, Str::EMPTY, format!("{flaw} in address")),
        }
    }

    [bounded]
    fn JoinHostPort(host: &[u8], port: &[u8]) -> Vec<u8> {
        if host.contains(&b':') {
            [b"[", host, b"]:", port].concat()
        } else {
            [host, b":", port].concat()
        }
    }

    /// Each address's bytes. If there are none, the flag says whether to try again later.
    [blocks]
    fn resolveHost(g: &mut Running, host: &[u8]) -> (Slice<Str>, bool) {
        let host = host.to_vec();
        match g.blocking(move || resolve(Some(&host), None, libc::SOCK_STREAM)) {
            Ok(found) => {
                let addresses: Vec<_> = found.into_iter().map(|(ip, _)| ip).collect();
                (new_strings(g, &addresses), false)
            }
            Err(code) => {
                (Slice::NIL, matches!(code, libc::EAI_AGAIN | libc::EAI_SYSTEM | libc::EAI_MEMORY))
            }
        }
    }

    [blocks]
    fn resolveService(g: &mut Running, service: &[u8], datagrams: bool) -> (u16, bool) {
        let kind = if datagrams { libc::SOCK_DGRAM } else { libc::SOCK_STREAM };
        let service = service.to_ascii_lowercase();
        let found = g.blocking(move || resolve(None, Some(&service), kind)).unwrap_or_default();
        found.first().map_or((0, false), |&(_, port)| (port, true))
    }
}
