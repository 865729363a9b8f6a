//! Entries from what is no terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::mem;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Next, Repl, commands};
use crate::load::BYTE_ORDER_MARK;
use crate::syntax::partial::Progress;

pub fn read(repl: &mut Repl) -> Result<(), String> {
    let unreadable = |error: io::Error| format!("cannot read standard input: {error}");
    // Nothing is read ahead, so that an entry that reads standard input gets the lines after it.
    let input = io::stdin().as_fd().try_clone_to_owned().map_err(unreadable)?;
    let mut input = BufReader::with_capacity(1, File::from(input));

    // The entry keeps its bytes, so that an error can point at those that are not UTF-8.
    let mut entry = Vec::new();
    let mut text = String::new();
    let mut progress = Progress::default();
    let mut is_first_line = true;
    loop {
        let start = entry.len();
        let is_at_end = input.read_until(b'\n', &mut entry).map_err(unreadable)? == 0;
        if mem::take(&mut is_first_line) && entry.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            entry.drain(..BYTE_ORDER_MARK.len());
        }
        text += &String::from_utf8_lossy(&entry[start..]);
        if is_at_end || commands::code_of(&text).is_none_or(|code| progress.is_complete(code)) {
            entry.pop_if(|last| *last == b'\n');
            text.clear();
            progress = Progress::default();
            if repl.feed(&mem::take(&mut entry), is_input_waiting) == Next::Quit || is_at_end {
                return Ok(());
            }
        }
    }
}

pub fn is_input_waiting() -> bool {
    let stdin = io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}
