//! The lines of package `log`.

use crate::path::split;
use crate::support::scratch::Scratch;
use crate::time::Time;
use crate::time::format::format;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::Slice;

// The flags, as in `log.gol`.
const DATE: u64 = 1;
const TIME: u64 = 1 << 1;
const MICROSECONDS: u64 = 1 << 2;
const LONG_FILE: u64 = 1 << 3;
const SHORT_FILE: u64 = 1 << 4;
const UTC: u64 = 1 << 5;
const PREFIX_LAST: u64 = 1 << 6;

gol_runtime::natives! {
    [unbounded]
    fn compose(
        g: &Goroutine,
        flags: u64,
        prefix: &[u8],
        now: Time,
        file: &[u8],
        line: i64,
        message: &[u8],
    ) -> Slice<u8> {
        let has = |wanted| flags & wanted != 0;
        let mut out = Scratch::take();
        let now = if has(UTC) { now.in_utc() } else { now };
        let (first, last) = if has(PREFIX_LAST) { (&[][..], prefix) } else { (prefix, &[][..]) };

        out.extend(first);
        if has(DATE) {
            format(&mut out, &now, b"2006/01/02 ");
        }
        if has(TIME | MICROSECONDS) {
            format(
                &mut out,
                &now,
                if has(MICROSECONDS) { b"15:04:05.000000 " } else { b"15:04:05 " },
            );
        }
        if has(LONG_FILE | SHORT_FILE) {
            out.extend(if has(SHORT_FILE) { split(file).1 } else { file });
            out.extend(format!(":{line}: ").bytes());
        }

        out.extend(last);
        out.extend(message);
        if !out.ends_with(b"\n") {
            out.push(b'\n');
        }
        g.new_slice(&out)
    }
}
