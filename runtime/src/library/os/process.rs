//! The running program and its process.

use std::ffi::CStr;

use super::environment::new_strings;
use super::{Errno, retry_c};
use crate::scheduler::{Goroutine, Switch};
use crate::value::{Slice, Str};

fn groups() -> Result<Vec<libc::gid_t>, Errno> {
    // SAFETY: with no room it only counts.
    let count = retry_c(|| unsafe { libc::getgroups(0, std::ptr::null_mut()) })?;
    let mut groups = vec![0; count as usize];
    // SAFETY: there is room for `count`.
    let count = retry_c(|| unsafe { libc::getgroups(count, groups.as_mut_ptr()) })?;
    groups.truncate(count as usize);
    Ok(groups)
}

crate::natives! {
    fn arguments(g: &Goroutine) -> Slice<Str> {
        new_strings(g, &g.instance().options.args)
    }

    fn returnFromMain(g: &Goroutine) -> Switch {
        g.return_from_main()
    }

    fn exit(g: &Goroutine, status: i32) -> Switch {
        g.exit(status)
    }

    fn getgroups(g: &Goroutine) -> (Slice<i64>, Errno) {
        match groups() {
            Ok(groups) => (g.build_slice(groups.len(), groups.iter().map(|&id| id.into())), Errno::NONE),
            Err(errno) => (Slice::NIL, errno),
        }
    }

    fn hostname() -> Result<Vec<u8>, Errno> {
        let mut name = [0u8; 256];
        // SAFETY: the range is `name`, less a byte that stays NUL.
        retry_c(|| unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) })?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes().to_vec())
    }
}
