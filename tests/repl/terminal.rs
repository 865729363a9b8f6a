//! The REPL on a pseudo-terminal. Each step waits for the output that the last should cause.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Child;

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{LocalFlags, tcgetattr};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tempfile::TempDir;

use crate::support::{PATIENCE, gol};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";
/// The editor turns bracketed paste on when it takes the terminal, and off when it gives it back.
const EDITING: &str = "\x1b[?2004h";
const EDITED: &str = "\x1b[?2004l";

struct Terminal {
    master: File,
    child: Child,
    /// What has been printed since the last thing that was awaited.
    unread: String,
}

impl Terminal {
    fn open(state: &Path, no_colour: &str) -> Terminal {
        let size = Winsize { ws_row: 40, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        let slave = || pty.slave.try_clone().unwrap();
        let mut command = gol(&[]);
        command.env("TERM", "xterm").env("XDG_STATE_HOME", state).env("NO_COLOR", no_colour);
        command.stdin(slave()).stdout(slave()).stderr(slave());

        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };

        // SAFETY: the closure makes only system calls, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        let mut terminal = Terminal { master: pty.master.into(), child, unread: String::new() };
        terminal.expect("gol> ");
        terminal
    }

    fn plain() -> (Terminal, TempDir) {
        let state = TempDir::new().unwrap();
        (Terminal::open(state.path(), "1"), state)
    }

    fn press(&mut self, keys: &str) -> &mut Terminal {
        self.master.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Returns what came before `text`.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(text) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }

            let mut watched = [PollFd::new(&self.master, PollFlags::IN)];
            let ready = poll(&mut watched, Some(&Timespec::try_from(PATIENCE).unwrap()));
            let mut bytes = [0; 4096];
            let count = if ready == Ok(1) { self.master.read(&mut bytes).unwrap_or(0) } else { 0 };
            assert!(count > 0, "no {text:?} in {:?}", self.unread);
            self.unread += &String::from_utf8_lossy(&bytes[..count]);
        }
    }

    /// Presses the keys and Enter, and returns what is printed before the next prompt.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.press(keys).press("\r").expect(EDITED);
        self.answer()
    }

    #[track_caller]
    fn answer(&mut self) -> String {
        let answer = self.expect(EDITING);
        self.expect("> ");
        answer.replace('\r', "").trim().to_owned()
    }

    fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn entries_span_lines_and_ctrl_d_leaves() {
    let (mut terminal, _state) = Terminal::plain();
    assert_eq!(terminal.enter("func add(a, b int) int {\r\treturn a +\rb\r}"), "");
    assert_eq!(terminal.enter("add(2, 3)"), "5");
    terminal.press("if unfinished {\r").press(CTRL_C).answer();
    assert_eq!(terminal.enter("len(`{\r`)"), "2");
    assert_eq!(terminal.press(CTRL_D).status(), Some(0));
}

#[test]
fn ctrl_c_ends_an_entry_wherever_it_is() {
    let (mut terminal, _state) = Terminal::plain();
    terminal.enter("n := 0; var mu sync.Mutex; mu.Lock(); ch := make(chan int)");
    terminal.enter("go func() { time.Sleep(time.Hour); mu.Unlock(); close(ch) }()");
    terminal.enter("func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }");
    let endless = [
        "for {}",
        "fib(100)",
        "time.Sleep(time.Hour)",
        "<-ch",
        "ch <- 1",
        "select { case <-ch: case <-time.After(time.Hour): }",
        "mu.Lock()",
        "os.Stdin.Read(make([]byte, 100))",
        "r, w, _ := os.Pipe(); r.Read(make([]byte, 1))",
    ];
    let start = "n++; println(`star` + `ted`)";
    // Interrupted before its first `next`, an iterator would rightly stay behind, parked.
    let pulled =
        format!("next, _ := iter.Pull(func(func(int) bool) {{ {start}; for {{}} }}); next()");
    let entries = endless.map(|entry| format!("{start}; {entry}"));
    for (round, entry) in (1..).zip(entries.into_iter().chain([pulled])) {
        terminal.press(&format!("{entry}\r")).expect("started");
        let answer = terminal.press(CTRL_C).answer();
        assert!(answer.contains("interrupted"), "{entry}: {answer}");
        assert_eq!(terminal.enter("n"), round.to_string(), "{entry}");
    }
    terminal.enter("for runtime.NumGoroutine() > 2 { runtime.Gosched() }");
}

#[test]
fn a_goroutine_prints_above_the_line_being_typed() {
    let (mut terminal, state) = Terminal::plain();
    let signal = state.path().join("signal");
    terminal.enter(&format!(
        "go func() {{ for {{ if _, err := os.Stat({signal:?}); err == nil {{ break }}; \
         time.Sleep(time.Millisecond) }}; fmt.Println(`news`); panic(`la` + `ter`) }}()"
    ));
    terminal.press("40 +").expect("40 +");
    fs::write(signal, "").unwrap();
    assert!(terminal.expect("news\r\n").ends_with("\r\x1b[K"), "the line is cleared first");
    terminal.expect("panic: later");
    terminal.expect("gol> 40 +");
    assert_eq!(terminal.enter(" 2"), "42");
}

#[test]
fn a_value_may_be_as_wide_as_the_terminal() {
    let (mut terminal, _state) = Terminal::plain();
    assert!(terminal.enter("make([]int, 60)").contains(&format!("[{}0]", "0, ".repeat(59))));
}

#[test]
fn the_prompt_spares_an_unfinished_line() {
    let (mut terminal, _state) = Terminal::plain();
    terminal.press("fmt.Print(6 * 7)\r").expect("42\r\n");
}

#[test]
fn a_program_is_pasted_with_brackets_or_without() {
    let (mut terminal, _state) = Terminal::plain();
    let program = |n: u32| {
        format!(
            "package main\r\rimport \"fmt\"\r\rfunc main() {{\r\tfmt.Println(f{n}())\r}}\r\rfunc f{n}() int {{ return {n} * 1001 }}"
        )
    };
    assert_eq!(terminal.enter(&format!("\x1b[200~{}\x1b[201~", program(7))), "7007");
    terminal.press(&program(8)).press("\r").expect("8008");
}

#[test]
fn tab_completes_from_the_checker() {
    let (mut terminal, _state) = Terminal::plain();
    terminal
        .enter("type box struct{ width int }; func (b box) doubled() int { return 2 * b.width }");
    terminal.enter("boxes := []box{{21}}");
    assert_eq!(terminal.enter("boxe\t[0].wi\t"), "21");
    assert_eq!(terminal.enter("boxes[0].do\t()"), "42");
    assert_eq!(terminal.enter("strin\t.ToUpperS\t\x17strings.Repe\t(`a`, 2)"), "\"aa\"");
    assert_eq!(terminal.enter("time.Second.Millis\t()"), "1000");
    assert_eq!(terminal.enter(":ty\t boxe\t"), "[]box");
    assert_eq!(terminal.enter("[]*box{{wi\t: 4}}[0].width"), "4");
    assert_eq!(terminal.enter("for _, each := range boxes { println(ea\t.dou\t()) }"), "42");
}

#[test]
fn tab_completes_paths_in_strings() {
    let (mut terminal, _state) = Terminal::plain();
    let dir = crate::support::folder(&[("some data/it's $\"5\".txt", "")]);
    terminal.enter(&format!("os.Chdir({:?})", dir.path()));
    assert_eq!(terminal.enter("_, err := os.Stat(\"so\tit\t\"); err == nil"), "true");
    assert_eq!(terminal.enter("_, err = os.Stat(`./so\t\t`); err == nil"), "true");
}

#[test]
fn history_outlives_the_process() {
    let (mut terminal, state) = Terminal::plain();
    terminal.enter("len([]int{\r1, 2,\r})");
    assert_eq!(terminal.press(":quit\r").status(), Some(0));
    assert_eq!(Terminal::open(state.path(), "1").enter(&UP.repeat(2)), "2");
}

/// Later versions of gol must go on reading this.
#[test]
fn the_history_file_keeps_its_format() {
    let state = TempDir::new().unwrap();
    let file = state.path().join("gol/history");
    let stored = concat!("#V2\n", r"len(`a\\\nb`)", "\n");
    fs::create_dir(state.path().join("gol")).and_then(|()| fs::write(&file, stored)).unwrap();
    let mut terminal = Terminal::open(state.path(), "1");
    assert_eq!(terminal.enter(UP), "4");
    terminal.enter("len(`\\\r`)");
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{stored}{}\n", r"len(`\\\n`)"));

    let lines = |range: std::ops::Range<u32>| String::from_iter(range.map(|n| format!("{n}\n")));
    fs::write(&file, format!("#V2\n{}", lines(0..2001))).unwrap();
    drop(Terminal::open(state.path(), "1"));
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("#V2\n{}", lines(1001..2001)));
}

#[test]
fn colour_heeds_no_color() {
    let state = TempDir::new().unwrap();
    for (no_colour, is_coloured) in [("", true), ("1", false)] {
        let mut terminal = Terminal::open(state.path(), no_colour);
        let typed = terminal.press("var x int = \"s\"\r").expect(EDITED);
        assert_eq!(typed.contains("\x1b[35mvar\x1b[0m"), is_coloured, "{typed:?}");
        let error = terminal.answer();
        assert!(error.contains("cannot use") && error.contains('\x1b') == is_coloured, "{error:?}");
    }
}

#[test]
fn an_exit_while_the_prompt_waits_restores_the_terminal() {
    let (mut terminal, state) = Terminal::plain();
    let signal = state.path().join("signal");
    terminal.enter(&format!(
        "go func() {{ for {{ if _, err := os.Stat({signal:?}); err == nil {{ os.Exit(4) }} }} }}()"
    ));
    fs::write(signal, "").unwrap();
    assert_eq!(terminal.status(), Some(4));
    assert!(tcgetattr(&terminal.master).unwrap().local_flags.contains(LocalFlags::ECHO));
}
