//! The short form of the endurance run, and programs that run out of something.
//!
//! `ENDURE=20m cargo test --release --test endurance` is the long form.

use std::env;
use std::process::{Command, Output};

const GOL: &str = env!("CARGO_BIN_EXE_gol");

fn endure(procs: &str, stress: &str) {
    let duration = env::var("ENDURE").unwrap_or("1s".to_owned());
    let output = Command::new(GOL)
        .args(["run", "tests/endurance", "-for", &duration, "-seed", procs])
        .envs([("GOMAXPROCS", procs), ("GODEBUG", stress)])
        .output()
        .unwrap();
    assert_eq!(outcome(output), (Some(0), "ok\n".to_owned()));
}

macro_rules! endure {
    ($($name:ident: $procs:literal $stress:literal,)*) => {$(
        #[test]
        fn $name() {
            endure($procs, $stress);
        }
    )*};
}

endure! {
    one_processor: "1" "",
    two_processors: "2" "",
    sixteen_processors: "16" "",
    one_processor_under_stress: "1" "gcstress=1",
    two_processors_under_stress: "2" "gcstress=1",
    sixteen_processors_under_stress: "16" "gcstress=1",
}

/// The status, and standard output followed by standard error.
fn outcome(output: Output) -> (Option<i32>, String) {
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Runs a script in an empty directory, from a shell that has done `setup`.
fn after(setup: &str, script: &str) -> (Option<i32>, String) {
    let (dir, line) = (tempfile::tempdir().unwrap(), format!("{setup} && exec \"$0\" -e \"$1\""));
    let mut shell = Command::new("sh");
    shell.args(["-c", &line, GOL, script]).current_dir(&dir).env("GOMAXPROCS", "2");
    outcome(shell.output().unwrap())
}

#[test]
fn memory_runs_out() {
    for limit in ["ulimit -v 800000", "ulimit -d 380000"] {
        for script in [
            "var all [][]byte; for { all = append(all, make([]byte, 1<<20)) }",
            "for { go func() { select {} }() }",
            "func down(n int) int { return down(n+1) + n }; down(0)",
            "s := \"x\"; for { s = fmt.Sprint(s, s, 1) }",
        ] {
            let (status, report) = after(&format!("export MALLOC_ARENA_MAX=1; {limit}"), script);
            let first = report.lines().next().unwrap_or_default();
            let is_clear = first.starts_with("fatal error: ") && first.ends_with("out of memory");
            assert!(status == Some(2) && is_clear, "{limit}; {script}: {status:?}\n{report}");
        }
    }
}

#[test]
fn there_is_too_little_memory_to_start() {
    for (limit, cause) in [
        ("ulimit -v 100000", "address space for the compiler's stack"),
        ("ulimit -d 100000", "address space for the compiler's stack"),
        ("ulimit -v 350000", "cannot map memory for code"),
    ] {
        let (status, report) = after(limit, "println()");
        assert!(status == Some(1) && report.contains(cause), "{limit}: {status:?}\n{report}");
    }
}

/// Each goroutine keeps a thread in `open`, until there is no room for another's stack.
#[test]
fn threads_run_out() {
    let script = "println(); for range 1000 { go os.Open(\"fifo\") }; time.Sleep(time.Minute)";
    let (status, report) = after("mkfifo fifo && ulimit -d 450000", script);
    let is_clear = report.starts_with("\nfatal error: runtime: failed to create new OS thread");
    assert!(status == Some(2) && is_clear, "{status:?}\n{report}");
}

#[test]
fn descriptors_run_out_and_come_back() {
    let script = r#"
        var all []*os.File
        for {
            file, err := os.Open(".")
            if err != nil { fmt.Println(err); break }
            all = append(all, file)
        }
        _, err := net.Listen("tcp", "127.0.0.1:0")
        fmt.Println(err)
        for _, file := range all {
            // However few are free, a wait for a socket either works or fails.
            file.Close()
            listener, err := net.Listen("tcp", "127.0.0.1:0")
            if err == nil {
                listener.(*net.TCPListener).SetDeadline(time.Now().Add(time.Millisecond))
                _, err = listener.Accept()
                listener.Close()
            }
            if errors.Is(err, os.ErrDeadlineExceeded) { fmt.Println("waits again"); break }
            if !errors.Is(err, syscall.EMFILE) { panic(err) }
        }"#;
    let expected = "open .: too many open files\n\
        listen tcp 127.0.0.1:0: socket: too many open files\nwaits again\n";
    assert_eq!(after("ulimit -n 20", script), (Some(0), expected.to_owned()));
}

#[test]
fn the_disk_is_full() {
    let script = "_, err := fmt.Println(); println(err.Error())
        file, _ := os.OpenFile(\"/dev/full\", os.O_WRONLY, 0)
        _, err = file.WriteString(\"x\"); println(err.Error())";
    let expected =
        "write /dev/stdout: no space left on device\nwrite /dev/full: no space left on device\n";
    assert_eq!(after("test -c /dev/full && exec >/dev/full", script), (Some(0), expected.into()));
}

#[test]
fn time_runs_out() {
    let run = |timeout, script| {
        // Standard input stays open, and nothing comes.
        let (input, _kept) = std::io::pipe().unwrap();
        let arguments = ["run", "--timeout", timeout, "-e", script];
        outcome(Command::new(GOL).args(arguments).stdin(input).output().unwrap())
    };
    for script in
        ["for {}", "time.Sleep(time.Hour)", "fmt.Scanln()", "go func() { for {} }(); select {}"]
    {
        let (status, report) = run("0.3s", script);
        let is_clear = report.starts_with("fatal error: timed out after 300ms\n\ngoroutine 1 [");
        assert!(status == Some(2) && is_clear, "{script}: {status:?}\n{report}");
    }
    assert_eq!(run("1h", "fmt.Print(1)"), (Some(0), "1".to_owned()));
    assert!(run("1h", "select {}").1.contains("deadlock"));
    assert!(run("5", "").1.contains("write a positive duration with a unit"));
}
