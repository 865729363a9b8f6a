//! Networks and socket addresses, between gol's form and the kernel's.

use std::ffi::{CStr, CString, OsStr};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;

use socket2::{Domain, SockAddr, Type};

use crate::os::Errno;
use crate::os::working_directory::WorkingDirectory;
use gol_runtime::bind::{Argument, Escape, Kinds, Words};
use gol_runtime::scheduler::Goroutine;

/// There is no `bindat`, so a name reaches the instance's working directory through here.
const DESCRIPTORS: &str = "/proc/self/fd//";

/// An address that a network such as "tcp4" is to use: an `endpoint` in gol.
pub struct Endpoint<'a> {
    pub network: &'a [u8],
    /// A path, the bytes of an IP address, or nothing for any address.
    name: &'a [u8],
    port: u16,
    zone: &'a [u8],
    /// Over raw IP. Otherwise it is zero, for the usual one.
    pub protocol: i32,
}

impl Argument for Endpoint<'_> {
    const WORDS: usize = 8;
    const KINDS: Kinds = gol_runtime::kinds!(Pointer, I64, Pointer, I64, I16, Pointer, I64, I32);
    const ESCAPE: Escape = Escape::Nothing;

    unsafe fn take(g: &Goroutine, words: &mut Words) -> Self {
        // SAFETY: the next words are the fields of an `endpoint`, in this order.
        unsafe {
            Endpoint {
                network: Argument::take(g, words),
                name: Argument::take(g, words),
                port: Argument::take(g, words),
                zone: Argument::take(g, words),
                protocol: Argument::take(g, words),
            }
        }
    }
}

impl Endpoint<'_> {
    pub fn kind(&self) -> Type {
        match self.network {
            [b'u', b'd', b'p', ..] | b"unixgram" => Type::DGRAM,
            b"unixpacket" => Type::SEQPACKET,
            [b'i', b'p', ..] => Type::RAW,
            _ => Type::STREAM,
        }
    }

    pub fn domain(&self) -> Domain {
        match ip(self.name) {
            _ if self.network.starts_with(b"unix") => Domain::UNIX,
            Some(IpAddr::V6(_)) => Domain::IPV6,
            None if self.network.ends_with(b"6") => Domain::IPV6,
            _ => Domain::IPV4,
        }
    }

    /// Whether it stands for all of the machine's addresses, in both versions of IP.
    pub fn is_everywhere(&self) -> bool {
        matches!(self.network, b"tcp" | b"udp" | b"ip")
            && ip(self.name).is_none_or(|ip| ip.is_unspecified())
    }

    pub fn is_multicast_group(&self) -> bool {
        self.network.starts_with(b"udp") && ip(self.name).is_some_and(|ip| ip.is_multicast())
    }

    /// The address to listen at. A socket that is bound to a group would hear no other.
    pub fn local_address(&self, g: &Goroutine, domain: Domain) -> Result<SockAddr, Errno> {
        let name = if self.is_multicast_group() { &[] } else { self.name };
        Endpoint { name, ..*self }.address(g, domain)
    }

    /// The address for a socket of this domain.
    pub fn address(&self, g: &Goroutine, domain: Domain) -> Result<SockAddr, Errno> {
        let v6 = |ip| SocketAddrV6::new(ip, self.port, 0, zone_index(self.zone)).into();
        Ok(match ip(self.name).filter(|ip| !ip.is_unspecified()) {
            _ if domain == Domain::UNIX => unix(g, self.name)?,
            Some(IpAddr::V4(ip)) => SocketAddrV4::new(ip, self.port).into(),
            Some(IpAddr::V6(ip)) => v6(ip),
            None if domain == Domain::IPV6 => v6(Ipv6Addr::UNSPECIFIED),
            None => SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, self.port).into(),
        })
    }
}

/// A `net.IP`, in which an IPv4 address may have either length.
pub fn ip(bytes: &[u8]) -> Option<IpAddr> {
    if let Ok(short) = <[u8; 4]>::try_from(bytes) {
        return Some(IpAddr::from(short));
    }
    let long = <[u8; 16]>::try_from(bytes).ok()?;
    Some(Ipv6Addr::from(long).to_canonical())
}

/// A name that starts with `@` is in the abstract namespace, and an empty one asks for any there.
fn unix(g: &Goroutine, name: &[u8]) -> Result<SockAddr, Errno> {
    let path = match (name, g.state::<WorkingDirectory>().get()) {
        ([b'@' | 0, rest @ ..], _) => [b"\0", rest].concat(),
        ([] | [b'/', ..], _) | (_, None) => name.to_vec(),
        (_, Some(fd)) => [format!("{DESCRIPTORS}{}/", fd.as_raw_fd()).as_bytes(), name].concat(),
    };
    SockAddr::unix(OsStr::from_bytes(&path)).map_err(|_| Errno::INVALID)
}

/// An `address`: the IP address or path, the port and the zone.
pub type Parts = (Vec<u8>, u16, Vec<u8>);

pub fn parts(address: &SockAddr) -> Parts {
    match (address.as_socket(), address.as_pathname()) {
        (Some(SocketAddr::V4(at)), _) => (at.ip().octets().into(), at.port(), Vec::new()),
        (Some(SocketAddr::V6(at)), _) => {
            (at.ip().octets().into(), at.port(), zone_name(at.scope_id()))
        }
        (_, Some(path)) => (without_detour(path.as_os_str().as_bytes()).into(), 0, Vec::new()),
        _ => ([b"@", address.as_abstract_namespace().unwrap_or_default()].concat(), 0, Vec::new()),
    }
}

/// The bytes of the IP address in one of the C library's lists, or none if it is of another family.
///
/// # Safety
/// `address` is a whole address of the family that it names.
pub unsafe fn listed_ip(address: *const libc::sockaddr) -> Vec<u8> {
    // SAFETY: the address is whole, and each arm reads it as the family that it names.
    unsafe {
        match i32::from((*address).sa_family) {
            libc::AF_INET => {
                (*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into()
            }
            libc::AF_INET6 => (*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into(),
            _ => Vec::new(),
        }
    }
}

/// The name that the program gave, for a path that goes through [`DESCRIPTORS`].
fn without_detour(path: &[u8]) -> &[u8] {
    let detour = path.strip_prefix(DESCRIPTORS.as_bytes());
    detour.and_then(|rest| rest.splitn(2, |&byte| byte == b'/').nth(1)).unwrap_or(path)
}

/// A zone is an interface's name or its index.
fn zone_index(zone: &[u8]) -> u32 {
    let Some(name) = CString::new(zone).ok().filter(|name| !name.is_empty()) else { return 0 };
    let number = name.to_str().ok().and_then(|text| text.parse().ok());
    // SAFETY: the name is a C string.
    number.unwrap_or_else(|| unsafe { libc::if_nametoindex(name.as_ptr()) })
}

fn zone_name(index: u32) -> Vec<u8> {
    if index == 0 {
        return Vec::new();
    }
    let mut name = [0u8; libc::IF_NAMESIZE];
    // SAFETY: there is room for any interface's name.
    let found = !unsafe { libc::if_indextoname(index, name.as_mut_ptr().cast()) }.is_null();
    match CStr::from_bytes_until_nul(&name) {
        Ok(name) if found => name.to_bytes().to_vec(),
        _ => index.to_string().into_bytes(),
    }
}
