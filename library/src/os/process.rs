//! The running program and its process.

use rustix::{process, system};

use super::Errno;
use super::environment::new_strings;
use gol_runtime::scheduler::{Goroutine, Switch};
use gol_runtime::value::{Slice, Str};

gol_runtime::natives! {
    [bounded]
    fn arguments(g: &Goroutine) -> Slice<Str> {
        new_strings(g, &g.options().args)
    }

    [bounded]
    fn returnFromMain(g: &Goroutine) -> Switch {
        g.return_from_main()
    }

    [bounded, step]
    fn exit(g: &Goroutine, status: i32) -> Switch {
        g.exit(status)
    }

    [bounded]
    fn getgroups(g: &Goroutine) -> (Slice<i64>, Errno) {
        match process::getgroups() {
            Ok(groups) => (g.build_slice(groups.len(), groups.iter().map(|id| id.as_raw().into())), Errno::NONE),
            Err(errno) => (Slice::NIL, errno.into()),
        }
    }

    [bounded]
    fn hostname() -> Vec<u8> {
        system::uname().nodename().to_bytes().to_vec()
    }
}
