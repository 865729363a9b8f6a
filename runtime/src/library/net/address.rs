//! Socket addresses as the kernel takes them.

use std::ffi::{CStr, CString};
use std::{mem, slice};

use libc::{sockaddr, sockaddr_in, sockaddr_in6, sockaddr_storage, sockaddr_un};

use crate::library::os::Errno;
use crate::library::os::descriptor::Fd;

const PATH_OFFSET: usize = mem::offset_of!(sockaddr_un, sun_path);
/// There is no `bindat`, so a name reaches the instance's working directory through here.
const DESCRIPTORS: &str = "/proc/self/fd//";

pub struct SocketAddress {
    storage: sockaddr_storage,
    pub length: u32,
}

impl SocketAddress {
    /// One for the kernel to fill in.
    pub fn room() -> SocketAddress {
        // SAFETY: it is plain numbers.
        let storage = unsafe { mem::zeroed() };
        SocketAddress { storage, length: size_of::<sockaddr_storage>() as u32 }
    }

    /// `ip` has 4 bytes or 16.
    pub fn ip(ip: &[u8], port: u16, zone: &[u8]) -> SocketAddress {
        match <[u8; 4]>::try_from(ip) {
            Ok(ip) => SocketAddress::holding(sockaddr_in {
                sin_family: libc::AF_INET as u16,
                sin_port: port.to_be(),
                sin_addr: libc::in_addr { s_addr: u32::from_ne_bytes(ip) },
                sin_zero: [0; 8],
            }),
            Err(_) => SocketAddress::holding(sockaddr_in6 {
                sin6_family: libc::AF_INET6 as u16,
                sin6_port: port.to_be(),
                sin6_flowinfo: 0,
                sin6_addr: libc::in6_addr { s6_addr: ip.try_into().unwrap_or_default() },
                sin6_scope_id: zone_index(zone),
            }),
        }
    }

    /// A name that starts with `@` is in the abstract namespace, and an empty one asks for any there.
    pub fn unix(name: &[u8], directory: Option<&Fd>) -> Result<SocketAddress, Errno> {
        let path = match (name, directory) {
            ([], _) => Vec::new(),
            ([b'@' | 0, rest @ ..], _) => [b"\0", rest].concat(),
            ([b'/', ..], _) | (_, None) => [name, b"\0"].concat(),
            (_, Some(fd)) => [format!("{DESCRIPTORS}{}/", fd.0).as_bytes(), name, b"\0"].concat(),
        };
        let mut address = sockaddr_un { sun_family: libc::AF_UNIX as u16, sun_path: [0; _] };
        let room = address.sun_path.get_mut(..path.len()).ok_or(Errno::new(libc::EINVAL))?;
        room.iter_mut().zip(&path).for_each(|(slot, &byte)| *slot = byte as i8);
        let length = (PATH_OFFSET + path.len()) as u32;
        Ok(SocketAddress { length, ..SocketAddress::holding(address) })
    }

    pub fn as_ptr(&self) -> *const sockaddr {
        (&raw const self.storage).cast()
    }

    pub fn as_out(&mut self) -> (*mut sockaddr, *mut u32) {
        ((&raw mut self.storage).cast(), &raw mut self.length)
    }

    /// The IP address or path, the port and the zone.
    pub fn parts(&self) -> (Vec<u8>, u16, Vec<u8>) {
        // SAFETY: the storage holds an address of its family and length.
        unsafe { parts(self.as_ptr(), self.length) }
    }

    fn holding<T>(address: T) -> SocketAddress {
        const { assert!(size_of::<T>() <= size_of::<sockaddr_storage>()) };
        let mut holder = SocketAddress { length: size_of::<T>() as u32, ..SocketAddress::room() };
        // SAFETY: the storage has the size and alignment for any address.
        unsafe { (&raw mut holder.storage).cast::<T>().write(address) };
        holder
    }
}

/// # Safety
/// `address` points at `length` bytes, which are a whole address of the family that they name.
pub unsafe fn parts(address: *const sockaddr, length: u32) -> (Vec<u8>, u16, Vec<u8>) {
    // SAFETY: the caller's promise.
    unsafe {
        match i32::from((*address).sa_family) {
            libc::AF_INET => {
                let sockaddr_in { sin_addr, sin_port, .. } = *address.cast();
                (sin_addr.s_addr.to_ne_bytes().to_vec(), u16::from_be(sin_port), Vec::new())
            }
            libc::AF_INET6 => {
                let sockaddr_in6 { sin6_addr, sin6_port, sin6_scope_id, .. } = *address.cast();
                (sin6_addr.s6_addr.to_vec(), u16::from_be(sin6_port), zone_name(sin6_scope_id))
            }
            libc::AF_UNIX => {
                let name = match &slice::from_raw_parts(address.cast(), length as usize)
                    [PATH_OFFSET..]
                {
                    [] => b"@".to_vec(),
                    [0, rest @ ..] => [b"@", rest].concat(),
                    path => {
                        without_detour(path).iter().copied().take_while(|&byte| byte != 0).collect()
                    }
                };
                (name, 0, Vec::new())
            }
            _ => Default::default(),
        }
    }
}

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
