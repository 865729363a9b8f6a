//! The output that the REPL shares with its goroutines.
//!
//! While an entry runs, all write straight to their descriptors. While the prompt waits, what is bound
//! for the terminal is held, and a relay thread has the editor print it above the line being typed. It
//! passes on whole lines, and the start of one only when the rest is slow to come.

use std::io::{self, IsTerminal, Write};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;
use std::{mem, process};

use rustix::termios::{self, OptionalActions, Termios};
use rustyline::ExternalPrinter;

use crate::diagnostics;

pub const STDOUT: i32 = 1;
pub const STDERR: i32 = 2;
/// A goroutine that writes waits while this many bytes are held.
const MOST_HELD: usize = 16 << 10;
/// How long the start of a line waits for its end.
const PARTIAL_LINE_DELAY: Duration = Duration::from_millis(250);
const STOP_BRACKETING_PASTES: &str = "\x1b[?2004l";

pub struct Console {
    /// Whether each of standard output and error is the terminal that the editor draws on.
    is_shared: [bool; 2],
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    is_at_prompt: bool,
    is_closed: bool,
    /// Output that waits for the relay.
    held: Vec<u8>,
    /// Whether the terminal's cursor is past the start of a line, which a prompt would erase.
    is_in_line: bool,
    /// The terminal's modes before the editor changed them.
    modes: Option<Termios>,
}

impl Console {
    pub fn new(is_interactive: bool) -> Console {
        let modes = termios::tcgetattr(io::stdin()).ok().filter(|_| is_interactive);
        Console {
            is_shared: [is_interactive, is_interactive && io::stderr().is_terminal()],
            state: Mutex::new(State { modes, ..State::default() }),
            changed: Condvar::new(),
        }
    }

    pub fn has_colour(&self, descriptor: i32) -> bool {
        self.shares(descriptor) && diagnostics::allows_colour()
    }

    pub fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        if !self.shares(descriptor) {
            return write_through(descriptor, bytes);
        }

        let is_full = |state: &mut State| state.is_at_prompt && state.held.len() >= MOST_HELD;
        let mut state = self.changed.wait_while(self.state(), is_full).unwrap();
        if state.is_closed {
            return Ok(());
        }
        if state.is_at_prompt {
            state.held.extend(bytes);
            self.changed.notify_all();
            return Ok(());
        }
        state.show(descriptor, bytes)
    }

    /// Prints the REPL's own answer. If nobody reads it, there is nobody to tell.
    pub fn say(&self, text: &str) {
        _ = self.write(STDOUT, text.as_bytes());
    }

    /// Prints an error or a note, on a line of its own.
    pub fn warn(&self, text: &str) {
        self.state().end_line();
        _ = self.write(STDERR, text.as_bytes());
    }

    /// Notes that the terminal has echoed a key, as it does for Ctrl-C.
    pub fn note_echo(&self) {
        self.state().is_in_line = self.shares(STDOUT);
    }

    /// Holds goroutines' output for the relay while `edit` has the terminal.
    pub fn at_prompt<T>(&self, edit: impl FnOnce() -> T) -> T {
        let mut state = self.state();
        state.end_line();
        state.is_at_prompt = true;
        drop(state);
        let result = edit();
        self.state().leave_prompt();
        self.changed.notify_all();
        result
    }

    /// The body of the relay thread.
    pub fn relay(&self, mut printer: impl ExternalPrinter) {
        loop {
            let state =
                self.changed.wait_while(self.state(), |state| state.held.is_empty()).unwrap();
            let line_end = |state: &State| memchr::memrchr(b'\n', &state.held);
            let is_partial =
                |state: &mut State| line_end(state).is_none() && !state.held.is_empty();
            let mut state =
                self.changed.wait_timeout_while(state, PARTIAL_LINE_DELAY, is_partial).unwrap().0;

            let end = line_end(&state).map_or(state.held.len(), |at| at + 1);
            let text = String::from_utf8_lossy(state.held.drain(..end).as_slice()).into_owned();
            drop(state);
            self.changed.notify_all();

            if !text.is_empty() {
                // A terminal that has gone ends the editor too.
                _ = printer.print(text);
            }
        }
    }

    /// Leaves the terminal as it was found, and drops all later output to it.
    pub fn close(&self) {
        let mut state = self.state();
        if let Some(modes) = state.modes.as_ref().filter(|_| state.is_at_prompt) {
            _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, modes);
            _ = write_through(STDOUT, format!("{STOP_BRACKETING_PASTES}\n").as_bytes());
        }
        state.leave_prompt();
        state.end_line();
        state.is_closed = true;
    }

    pub fn exit(&self, status: i32) -> ! {
        self.close();
        process::exit(status)
    }

    fn shares(&self, descriptor: i32) -> bool {
        self.is_shared[usize::from(descriptor == STDERR)]
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn show(&mut self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        self.is_in_line = bytes.last().map_or(self.is_in_line, |&last| last != b'\n');
        write_through(descriptor, bytes)
    }

    fn end_line(&mut self) {
        if self.is_in_line {
            _ = self.show(STDOUT, b"\n");
        }
    }

    fn leave_prompt(&mut self) {
        self.is_at_prompt = false;
        let held = mem::take(&mut self.held);
        _ = self.show(STDOUT, &held);
    }
}

fn write_through(descriptor: i32, bytes: &[u8]) -> io::Result<()> {
    if descriptor == STDERR {
        return io::stderr().write_all(bytes);
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}
