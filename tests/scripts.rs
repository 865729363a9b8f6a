//! gol as a scripting tool: processes that have arguments, pipes, signals and an exit status.

mod support;

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::thread;
use std::time::Duration;

use expect_test::expect;
use nix::sys::signal::{SigHandler, Signal, signal};
use rustix::process::{self, Pid};
use support::{ROOT, Run, command, eventually, gol};

/// Runs it by its `#!` line.
fn example(name: &str, args: &[&str]) -> Command {
    let mut example = command(format!("{ROOT}/examples/{name}.gol"));
    example.args(args);
    example
}

/// The exit status, standard output and standard error.
fn run(command: &mut Command, input: &str) -> (i32, String, String) {
    let Run { status, stdout, stderr } = Run::with_input(command, input);
    (status, stdout, stderr)
}

fn output(command: &mut Command, input: &str) -> String {
    Run::with_input(command, input).output()
}

fn line(reader: &mut impl BufRead) -> String {
    reader.lines().next().expect("another line").unwrap()
}

/// A process that is killed if its test fails.
struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    fn start(command: &mut Command) -> Running {
        // A shell has its background jobs ignore SIGINT, and their children would inherit that.
        let heed_interrupts = || {
            // SAFETY: the default action is no handler.
            unsafe { signal(Signal::SIGINT, SigHandler::SigDfl) }.map(drop).map_err(Into::into)
        };
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe { command.pre_exec(heed_interrupts) };
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Running { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, input: &str) {
        self.child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    }

    fn line(&mut self) -> String {
        line(&mut self.stdout)
    }

    fn interrupt(&self) {
        process::kill_process(Pid::from_child(&self.child), process::Signal::INT).unwrap();
    }

    fn finish(mut self) -> Run {
        drop(self.child.stdin.take());
        let stdout = io::read_to_string(&mut self.stdout).unwrap().into();
        let stderr = io::read_to_string(self.child.stderr.take().unwrap()).unwrap().into();
        Output { status: self.child.wait().unwrap(), stdout, stderr }.into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn a_script_runs_in_order_and_main_last() {
    let script = "#!/usr/bin/env gol\nn, unused := 1, 0\nfunc main() { fmt.Println(twice()) }\n\
                  func twice() int { return 2 * n }\nfmt.Println(twice())\nn = 5\n";
    assert_eq!(output(&mut gol(&["run", "-"]), script), "2\n10\n");
}

fn printed_by(script: &str) -> String {
    output(&mut gol(&["run", "-"]), script)
}

#[test]
fn code_on_the_command_line_prints_the_value_that_it_ends_with() {
    for (script, printed) in [
        ("6*7", "42\n"),
        ("func half(n int) (int, bool) { return n / 2, n%2 == 0 }; half(1); half(4)", "2 true\n"),
        ("words := strings.Fields(`a b`); words", "[\"a\", \"b\"]\n"),
        ("fmt.Println(1); len(`ab`)", "1\n2\n"),
        // These are there for their effects.
        ("fmt.Println(1)", "1\n"),
        ("os.Stdout.WriteString(`x`)", "x"),
        ("io.Copy(os.Stdout, strings.NewReader(`x`))", "x"),
        ("func f() int { fmt.Print(1); return 2 }; f()", "1"),
        ("os.Chdir(`.`)", ""),
        ("done := make(chan bool); go close(done); <-done", ""),
    ] {
        assert_eq!(Run::of(&mut gol(&["-e", script])).output(), printed, "{script}");
    }
    Run::of(&mut gol(&["check", "-e", "6*7"])).passed();
    Run::of(&mut gol(&["-e", "6*7; 1"])).ended_with(1).says("is not used");
    Run::with_input(&mut gol(&["-"]), "6*7").ended_with(1).says("is not used");
}

#[test]
fn a_script_may_end_in_a_label() {
    assert_eq!(printed_by("fmt.Print(1); goto end; fmt.Print(2)\nend:\n"), "1");
}

#[test]
fn main_follows_a_return_and_precedes_the_deferred_calls() {
    let script =
        "func main() { fmt.Print(2) }; defer fmt.Print(3); fmt.Print(1); return; fmt.Print(0)";
    assert_eq!(printed_by(script), "123");

    let buffered = "w := bufio.NewWriter(os.Stdout); defer w.Flush()
        func main() { w.WriteString(`kept`) }";
    assert_eq!(printed_by(buffered), "kept");

    let recovering = "defer func() { fmt.Print(recover()) }(); func main() { panic(`in main`) }";
    assert_eq!(printed_by(recovering), "in main");
}

#[test]
fn the_variables_above_the_first_statement_are_initialised_by_dependency() {
    let script = "var a = b + 1; var b = show(twice()); var c = show(2); var zero int
        func twice() int { return 2 * c }
        func show(n int) int { fmt.Print(n, ` `); return n }
        for range 3 { zero += a }
        var late = zero
        fmt.Print(late)";
    assert_eq!(printed_by(script), "2 4 15");
}

#[test]
fn a_variable_may_take_the_name_of_what_its_value_uses() {
    let script = "var path = path.Base(`a/b`); var max, err = max(1, 2), 0; var list list.List
        func main() { fmt.Print(path, max, list.Len()) }";
    assert_eq!(printed_by(script), "b2 0");
}

#[test]
fn a_table_of_functions_may_refer_to_itself() {
    let script = "var commands = []func(){help}; func help() { fmt.Print(len(commands)) }
        commands[0]()";
    assert_eq!(printed_by(script), "1");
}

#[test]
fn an_init_runs_as_soon_as_its_variables_are_declared() {
    let script = "func init() { fmt.Print(`first `) }
        func init() { fill() }
        func init() { fmt.Print(`third `) }
        func fill() { m[1] = 1; fmt.Print(`second `) }
        fmt.Print(`before `)
        m := map[int]int{}
        fmt.Print(len(m))
        other := 0
        func main() { fmt.Print(` main`, other) }";
    assert_eq!(printed_by(script), "first before second third 1 main0");
}

#[test]
fn an_init_waits_for_the_variables_that_it_uses_indirectly() {
    let common = "type T struct{}; func (T) String() string { return word }
        func get() string { return word }
        func call[S fmt.Stringer](s S) string { return s.String() }";
    for (declaration, use_) in [
        ("var f = get", "f()"),
        ("f := get", "f()"),
        ("var s fmt.Stringer = T{}", "s.String()"),
        ("", "[]T{{}}[0:1]"),
        ("", "call(T{})"),
    ] {
        let script =
            format!("{common}\n{declaration}\nfunc init() {{ fmt.Print({use_}) }}\nword := `set`");
        assert!(printed_by(&script).contains("set"), "{use_}");
    }
}

#[test]
fn an_init_runs_once_and_only_with_its_variables() {
    let looping = "func init() { fmt.Print(`init `, n) }; turns := 0
        again: n := turns; turns++; if turns < 3 { goto again }";
    assert_eq!(printed_by(looping), "init 0");

    let leaving = "func init() { m[1] = 1 }; fmt.Print(`left`); return; m := map[int]int{}";
    assert_eq!(printed_by(leaving), "left");
}

#[test]
fn a_panic_is_reported_alike_without_the_package_clause() {
    for program in [
        "var a = f()\nfunc f() int { panic(1) }\nfunc main() {}",
        "var a = func() int { panic(1) }()\nfunc main() {}",
        "func init() { panic(1) }\nfunc main() {}",
        "var n = 1\nfunc main() { defer func() { panic(recover()) }(); panic(n) }",
    ] {
        let with_clause = run(&mut gol(&["run", "-"]), &format!("package main\n{program}"));
        assert_eq!(with_clause.0, 2);
        assert_eq!(run(&mut gol(&["run", "-"]), &format!("\n{program}")), with_clause);
    }
}

#[test]
fn the_tests_of_a_script_run_in_the_place_of_main() {
    let dir = tempfile::tempdir().unwrap();
    let script = "var size = len(table); var table = []int{1}
        func init() { m[0] = size }
        m := map[int]int{}
        defer fmt.Println(`deferred`)
        func TestTable(t *testing.T) { fmt.Println(m) }";
    fs::write(dir.path().join("a_test.gol"), script).unwrap();
    let printed = output(gol(&["test", "-v", "a_test.gol"]).current_dir(&dir), "");
    let (during, after) = printed.split_once("deferred").expect(&printed);
    assert!(during.contains("map[0:1]") && after.contains("ok"), "{printed}");
}

#[test]
fn words_after_the_program_are_its_own() {
    let dir = tempfile::tempdir().unwrap();
    let code = r#"fmt.Printf("%q", os.Args)"#;
    fs::write(dir.path().join("args.go"), code).unwrap();
    for (args, input, expected) in [
        (&["args.go", "--help", "-e", "run", ""][..], "", r#"["args.go" "--help" "-e" "run" ""]"#),
        (&["args.go", "--", "-V"], "", r#"["args.go" "--" "-V"]"#),
        (&["run", "args.go", "--version"], "", r#"["args.go" "--version"]"#),
        (&["run", "-", "-h"], code, r#"["-" "-h"]"#),
        (&["-e", code, "check", "-h"], "", r#"["-e" "check" "-h"]"#),
        (&["-e", code, "-n", "--help"], "", r#"["-e" "-n" "--help"]"#),
        (&["-e", code, "--help"], "", r#"["-e" "--help"]"#),
    ] {
        assert_eq!(output(gol(args).current_dir(&dir), input), expected);
    }
}

#[test]
fn the_exit_status_is_the_programs() {
    for (code, status, complaint) in [
        ("defer fmt.Print(1); os.Exit(7)", 7, ""),
        ("log.SetFlags(0); log.Fatal(`no`)", 1, "no\n"),
        ("panic(`no`)", 2, "panic: no\n"),
        (
            "r, w, _ := os.Pipe(); go w.Close(); io.ReadAll(r); select {}",
            2,
            "fatal error: all goroutines are asleep",
        ),
    ] {
        let (actual, stdout, stderr) = run(&mut gol(&["-e", code]), "");
        assert_eq!((actual, stdout.as_str()), (status, ""), "{code}");
        assert!(stderr.starts_with(complaint), "{code}: {stderr}");
    }
}

#[test]
fn an_interrupt_kills_unless_it_is_caught() {
    let listen = "c := make(chan os.Signal, 1); signal.Notify(c, os.Interrupt)";
    let interrupted = |code: &str| {
        let mut running = Running::start(&mut gol(&["-e", code]));
        running.line();
        running.interrupt();
        let Run { status, stdout, .. } = running.finish();
        (status, stdout)
    };
    let killed = (-libc::SIGINT, String::new());
    assert_eq!(interrupted("fmt.Println(); for {}"), killed);
    assert_eq!(interrupted(&format!("{listen}; signal.Stop(c); fmt.Println(); <-c")), killed);
    assert_eq!(
        interrupted(&format!("{listen}; fmt.Println(); fmt.Print(<-c)")),
        (0, "interrupt".into())
    );
}

#[test]
fn an_interrupted_search_of_tests_leaves_no_file() {
    let source = tempfile::tempdir().unwrap();
    let temporary = tempfile::tempdir().unwrap();
    std::fs::write(source.path().join("a_test.gol"), "func TestA(t *testing.T) { go println() }")
        .unwrap();

    let mut command = gol(&["test", "-v", "--explore", "1000000000"]);
    let mut running = Running::start(command.current_dir(&source).env("TMPDIR", temporary.path()));
    assert_eq!(running.line(), "=== RUN   TestA");
    running.interrupt();
    assert_eq!(running.finish().status, -libc::SIGINT);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let after_one_line = |code: &str| {
        let mut child =
            gol(&["-e", code]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        line(&mut BufReader::new(child.stdout.take().unwrap()));
        let Run { status, stderr, .. } = child.wait_with_output().unwrap().into();
        (status, stderr)
    };
    for print in ["fmt.Println(1)", r#"os.Stdout.WriteString("1\n")"#] {
        let flood = format!(
            "for range 1 << 24 {{ if _, err := {print}; err != nil {{ print(err.Error()); break }} }}"
        );
        assert_eq!(after_one_line(&flood), (-libc::SIGPIPE, String::new()));
        let ignoring = format!("signal.Ignore(syscall.SIGPIPE); {flood}");
        assert_eq!(after_one_line(&ignoring), (0, "write /dev/stdout: broken pipe".into()));
    }
}

/// Each call can return only after the test has heard from another goroutine.
#[test]
fn a_blocked_call_stops_no_other_goroutine() {
    let dir = tempfile::tempdir().unwrap();
    Run::of(command("mkfifo").arg(dir.path().join("fifo"))).passed();
    for (call, by_fifo) in [
        ("os.Stdin.Read(make([]byte, 1))", false),
        ("c := exec.Command(`head`, `-1`); c.Stdin = os.Stdin; c.Run()", false),
        ("f, _ := os.Open(`fifo`); io.ReadAll(f)", true),
    ] {
        let code = format!(
            "go func() {{ time.Sleep(20 * time.Millisecond); fmt.Println(`alive`) }}(); {call}; fmt.Print(`done`)"
        );
        let mut running = Running::start(
            gol(&["-e", &code]).env("GOMAXPROCS", "1").current_dir(&dir).stdin(Stdio::piped()),
        );
        assert_eq!(running.line(), "alive");
        if by_fifo {
            fs::write(dir.path().join("fifo"), "x").unwrap()
        } else {
            running.send("x\n")
        }
        assert_eq!(running.finish().stdout, "done");
    }
}

#[test]
fn standard_input_keeps_its_flags() {
    for nonblocking in [false, true] {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        theirs.set_nonblocking(nonblocking).unwrap();
        let flags =
            || fs::read_to_string(format!("/proc/self/fdinfo/{}", theirs.as_raw_fd())).unwrap();
        let before = flags();
        let stdin = OwnedFd::from(theirs.try_clone().unwrap());
        let code = "fmt.Println(os.Stdin.Fd()); fmt.Print(io.Copy(os.Stdout, os.Stdin))";
        let mut running = Running::start(gol(&["-e", code]).stdin(stdin));
        running.line();
        ours.write_all(b"text\n").unwrap();
        assert_eq!(running.line(), "text");
        drop(ours);
        assert_eq!(running.finish().stdout, "5 <nil>");
        assert_eq!(flags(), before);
    }
}

#[test]
fn a_waiting_server_sleeps() {
    let mut server = Running::start(&mut example("chat", &["-listen", "127.0.0.1:0"]));
    server.line();
    let activity = || {
        let threads = fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap();
        let status = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("status"));
        let text: String = threads.flatten().flat_map(status).collect();
        let telling = |line: &&str| line.contains("ctxt_switches") || line.starts_with("State");
        text.lines().filter(telling).collect::<String>()
    };
    eventually("no thread of the server stirs", || {
        let before = activity();
        thread::sleep(Duration::from_millis(100));
        activity() == before && !before.contains("running")
    });
}

#[test]
fn chat_relays_and_says_goodbye() {
    let mut server = Running::start(&mut example("chat", &["-listen", "127.0.0.1:0"]));
    let address = server.line().replace("listening on ", "");
    let join = |name: &str| {
        let mut guest = BufReader::new(TcpStream::connect(&address).unwrap());
        assert_eq!(line(&mut guest), "What is your name?");
        writeln!(guest.get_mut(), "{name}").unwrap();
        assert_eq!(line(&mut guest), format!("* {name} has joined"));
        guest
    };
    let mut first = join("one");
    let mut second = join("two");
    writeln!(second.get_mut(), "hello").unwrap();
    assert_eq!(line(&mut second), "two: hello");
    drop(second);
    assert_eq!(
        [(); 3].map(|()| line(&mut first)),
        ["* two has joined", "two: hello", "* two has left"]
    );
    server.interrupt();
    assert_eq!(line(&mut first), "* the server is closing");
    server.finish().passed();
}

#[test]
fn grep_prints_in_order_of_path() {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in
        [("b/c", "x\nNeedle"), ("a", "needle\n"), (".git/d", "needle"), ("e", "needle\0")]
    {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let grep = |args| run(example("grep", args).current_dir(&dir), "");
    assert_eq!(grep(&["-i", "ne+dle$"]), (0, "a:1:needle\nb/c:2:Needle\n".into(), String::new()));
    assert_eq!(grep(&["hay"]), (1, String::new(), String::new()));
    assert_eq!(
        grep(&["-l", "x", "z", "b"]),
        (2, "b/c\n".into(), "lstat z: no such file or directory\n".into())
    );
}

#[test]
fn logsummary_counts_its_input() {
    let log = r#"192.0.2.1 - - [05/Mar/2026:23:59:00 -0100] "GET /a?q=1 HTTP/1.1" 200 1500000
192.0.2.2 - - [06/Mar/2026:00:10:00 +0000] "GET /a HTTP/1.1" 304 -
rubbish
192.0.2.2 - - [06/Mar/2026:01:00:00 +0000] "POST /b HTTP/1.1" 200 9 "-" "curl"
"#;
    expect![[r#"
        3 requests, 1.5 MB sent, 1 lines skipped

        Statuses
                2  66.7%  200

        Paths
                2  66.7%  /a

        Clients
                2  66.7%  192.0.2.2

        Busiest hours (UTC)
                2  66.7%  2026-03-06 00:00
    "#]]
    .assert_eq(&output(&mut example("logsummary", &["-top", "1"]), log));
}

#[test]
fn parallel_overlaps_commands_and_reports_failures() {
    let dir = tempfile::tempdir().unwrap();
    let meet = "mkfifo p 2>&-; echo met >p\nmkfifo p 2>&-; cat p\nexit 3\n";
    assert_eq!(
        run(example("parallel", &["-j", "2"]).current_dir(&dir), meet),
        (1, "met\n".into(), "exit 3: exit status 3\n".into())
    );
    let (_, _, stderr) = run(&mut example("parallel", &["-timeout", "10ms"]), "sleep 600\n");
    assert_eq!(stderr, "sleep 600: context deadline exceeded\n");
}
