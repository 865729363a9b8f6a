//! A program that goes wrong ends as under Go: earlier output kept, the same first line, a traceback,
//! and status 2.

mod support;

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use expect_test::expect;
use support::{Run, gol};
use tempfile::TempDir;

/// `body` is line 4 of `p.gol`, inside `main`, and `declarations` start on line 6.
fn program(body: &str, declarations: &str) -> (TempDir, Command) {
    let used = |package: &&str| {
        let name = format!("{}.", package.rsplit('/').next().unwrap());
        let mut words = body.split(|c: char| !c.is_alphanumeric() && c != '.');
        words.any(|word| word.starts_with(&name))
    };
    let packages = ["errors", "runtime", "runtime/debug", "sync", "time"].into_iter().filter(used);
    let imports: String = packages.map(|package| format!("; import {package:?}")).collect();
    let source = format!(
        "package main\nimport \"fmt\"{imports}\nfunc main() {{ fmt.Println(\"before\")\n{body}\n}}\n{declarations}\n"
    );
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("p.gol"), source).unwrap();
    let mut command = gol(&["run", "p.gol"]);
    command.current_dir(&dir).env("GOMAXPROCS", "2");
    (dir, command)
}

fn report(body: &str, declarations: &str) -> String {
    let (_dir, mut command) = program(body, declarations);
    let Run { status, stdout, stderr } = Run::of(&mut command);
    assert_eq!((status, stdout.as_str()), (2, "before\n"), "{body}\n{stderr}");
    stderr
}

/// Each body must fail on its own line, with a report that starts as given.
fn check(prefix: &str, declarations: &str, cases: &[(&str, &str)]) {
    for (body, message) in cases {
        let report = report(body, declarations);
        assert!(report.starts_with(&format!("{prefix}{message}\n")), "{body}\n{report}");
        assert!(
            report.contains(" [running]:\n") && report.contains("p.gol:4\n"),
            "{body}\n{report}"
        );
    }
}

#[test]
fn failed_checks() {
    let nil = "invalid memory address or nil pointer dereference";
    check(
        "panic: runtime error: ",
        "var zero int; type far struct { near int; _ [1 << 30]byte; last int }; var p *far",
        &[
            ("p.near = 1", nil),
            ("fmt.Println(p.last)", nil),
            ("var f func(); f()", nil),
            ("var e error; _ = e.Error()", nil),
            ("_ = []int{1}[zero+3]", "index out of range [3] with length 1"),
            ("_ = \"ab\"[zero+3:]", "slice bounds out of range [3:2]"),
            ("_ = 1 / zero", "integer divide by zero"),
            ("_ = make([]int, zero-1)", "makeslice: len out of range"),
        ],
    );
}

#[test]
fn misuse_that_panics() {
    check(
        "panic: ",
        "",
        &[
            ("_ = any(1).(string)", "interface conversion: interface {} is int, not string"),
            ("var m map[int]int; m[0] = 1", "assignment to entry in nil map"),
            ("var c chan int; close(c)", "close of nil channel"),
            ("c := make(chan int); close(c); close(c)", "close of closed channel"),
            ("c := make(chan int); go close(c); c <- 1", "send on closed channel"),
            ("new(sync.WaitGroup).Done()", "sync: negative WaitGroup counter"),
        ],
    );
}

#[test]
fn fatal_errors_are_not_recovered() {
    check(
        "fatal error: ",
        "func rescue() { fmt.Println(recover()) }",
        &[
            ("defer rescue(); new(sync.Mutex).Unlock()", "sync: unlock of unlocked mutex"),
            ("defer rescue(); new(sync.RWMutex).Unlock()", "sync: Unlock of unlocked RWMutex"),
            ("defer rescue(); new(sync.RWMutex).RUnlock()", "sync: RUnlock of unlocked RWMutex"),
            (
                "defer rescue(); runtime.SetFinalizer((*int)(nil), nil)",
                "runtime.SetFinalizer: pointer not in allocated block",
            ),
            ("defer rescue(); var f func(); go f()", "go of nil func value"),
            ("defer rescue(); n := 1 << 47; fmt.Println(make([]byte, n)[n/2:])", "out of memory"),
            (
                "m := map[int]int{}; write := func() { for i := 0; ; i++ { m[i%999] = i } }; go write(); write()",
                "concurrent map writes",
            ),
        ],
    );
}

#[test]
fn panic_values() {
    check(
        "",
        "type I int; type S string; type named struct{}; type broken struct{}
         func (named) String() string { return \"a name\" }
         func (broken) Error() string { panic(\"again\") }",
        &[
            ("panic(errors.New(\"two\\nlines\"))", "panic: two\n\tlines"),
            ("panic(named{})", "panic: a name"),
            ("panic(1.5)", "panic: 1.5"),
            ("panic(I(-3))", "panic: main.I(-3)"),
            ("panic(S(\"s\"))", "panic: main.S(\"s\")"),
            ("panic(nil)", "panic: panic called with nil argument"),
            ("defer panic(2); panic(1)", "panic: 1\n\tpanic: 2"),
            (
                "defer func() { recover(); panic(2) }(); panic(1)",
                "panic: 1 [recovered]\n\tpanic: 2",
            ),
            ("defer func() { panic(recover()) }(); panic(1)", "panic: 1 [recovered, repanicked]"),
            ("defer panic(1); runtime.Goexit()", "panic: 1"),
            ("panic(broken{})", "fatal error: panic while printing panic value: again"),
        ],
    );
}

#[test]
fn a_traceback_shows_inlined_calls_and_the_creator() {
    let declarations = "func work(s []int) { defer cleanUp(); _ = at(s, 2) }
        func at(s []int, i int) int { return s[i] }
        func cleanUp() { panic(\"again\") }";
    // Whether a call is inlined, and where the library's lines are, may change.
    let report = report("go work(nil); select {}", declarations).replace("(...)", "()");
    let lines = report.lines().filter(|line| !line.starts_with("\truntime/"));
    expect![[r#"
        panic: runtime error: index out of range [2] with length 0
            panic: again

        goroutine 2 [running]:
        main.cleanUp()
            p.gol:8
        panic()
        main.at()
            p.gol:7
        main.work()
            p.gol:6
        created by main.main in goroutine 1
            p.gol:4"#]]
    .assert_eq(&lines.collect::<Vec<_>>().join("\n").replace('\t', "    "));
}

#[test]
fn a_deadlock_lists_what_each_goroutine_waits_on() {
    let body = "var mu sync.Mutex; var rw sync.RWMutex; var wg sync.WaitGroup; var none chan int; \
        mu.Lock(); rw.Lock(); wg.Add(1); time.NewTimer(time.Hour); time.Sleep(time.Millisecond); \
        go mu.Lock(); go rw.RLock(); go wg.Wait(); go func() { none <- 1 }(); go func() { select {} }(); \
        go func() { select { case <-none: case make(chan int) <- 1: } }(); <-make(chan int)";
    let report = report(body, "");
    let headings = report.lines().filter(|line| line.starts_with(['f', 'g']));
    expect![[r#"
        fatal error: all goroutines are asleep - deadlock!
        goroutine 1 [chan receive]:
        goroutine 2 [sync.Mutex.Lock]:
        goroutine 3 [sync.RWMutex.RLock]:
        goroutine 4 [sync.WaitGroup.Wait]:
        goroutine 5 [chan send (nil chan)]:
        goroutine 6 [select (no cases)]:
        goroutine 7 [select]:"#]]
    .assert_eq(&headings.collect::<Vec<_>>().join("\n"));
    assert_eq!(report.matches("created by main.main in goroutine 1\n\tp.gol:4\n").count(), 6);
}

#[test]
fn main_calls_goexit() {
    assert_eq!(
        report("go time.Sleep(time.Millisecond); runtime.Goexit()", ""),
        "fatal error: no goroutines (main called runtime.Goexit) - deadlock!\n"
    );
}

#[test]
fn a_stack_overflows() {
    let report = report(
        "debug.SetMaxStack(8 << 20); down(0)",
        "func down(n int) int { return down(n+1) + n }",
    );
    let start =
        "runtime: goroutine stack exceeds 8388608-byte limit\nfatal error: stack overflow\n";
    assert!(report.starts_with(start) && report.contains(" frames elided...\n"), "{report}");
    assert!(
        report.ends_with("main.main()\n\tp.gol:4\n") && report.lines().count() < 1000,
        "{report}"
    );
}

#[test]
fn a_closed_pipe_ends_the_program_by_its_signal() {
    let (_dir, mut command) = program("for { fmt.Println(\"more\") }", "");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 20]).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGPIPE));
}
