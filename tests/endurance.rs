//! The short form of the endurance run, and programs that run out of something.
//!
//! `ENDURE=20m cargo test --release --test endurance` is the long form.

mod support;

use std::env;

use support::{Run, gol, gol_after};

fn endure(procs: &str, stress: &str) {
    let duration = env::var("ENDURE").unwrap_or("1s".to_owned());
    let mut gol = gol(&["run", "tests/endurance", "-for", &duration, "-seed", procs]);
    let run = Run::of(gol.envs([("GOMAXPROCS", procs), ("GODEBUG", stress)])).passed();
    assert_eq!(run.stdout + &run.stderr, "ok\n");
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

/// Runs a script in an empty directory, from a shell that has done `setup`.
fn after(setup: &str, script: &str) -> Run {
    let dir = tempfile::tempdir().unwrap();
    Run::of(gol_after(setup, script).current_dir(&dir))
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
            let run = after(&format!("export MALLOC_ARENA_MAX=1; {limit}"), script);
            let first = run.stderr.lines().next().unwrap_or_default();
            let is_clear = first.starts_with("fatal error: ") && first.ends_with("out of memory");
            assert!(run.status == 2 && is_clear, "{limit}; {script}: {run:?}");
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
        after(limit, "println()").ended_with(1).says(cause);
    }
}

/// Each goroutine keeps a thread in `open`, until there is no room for another's stack.
#[test]
fn threads_run_out() {
    let script = "println(); for range 1000 { go os.Open(\"fifo\") }; time.Sleep(time.Minute)";
    let report = after("mkfifo fifo && ulimit -d 450000", script).ended_with(2).stderr;
    assert!(
        report.starts_with("\nfatal error: runtime: failed to create new OS thread"),
        "{report}"
    );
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
    assert_eq!(after("ulimit -n 20", script).output(), expected);
}

#[test]
fn the_disk_is_full() {
    let script = "_, err := fmt.Println(); println(err.Error())
        file, _ := os.OpenFile(\"/dev/full\", os.O_WRONLY, 0)
        _, err = file.WriteString(\"x\"); println(err.Error())";
    let expected =
        "write /dev/stdout: no space left on device\nwrite /dev/full: no space left on device\n";
    assert_eq!(after("test -c /dev/full && exec >/dev/full", script).passed().stderr, expected);
}

#[test]
fn time_runs_out() {
    let run = |timeout, script| {
        // Standard input stays open, and nothing comes.
        let (input, _kept) = std::io::pipe().unwrap();
        Run::of(gol(&["run", "--timeout", timeout, "-e", script]).stdin(input))
    };
    for script in
        ["for {}", "time.Sleep(time.Hour)", "fmt.Scanln()", "go func() { for {} }(); select {}"]
    {
        let report = run("0.3s", script).ended_with(2).stderr;
        let is_clear = report.starts_with("fatal error: timed out after 300ms\n\ngoroutine 1 [");
        assert!(is_clear, "{script}: {report}");
    }
    assert_eq!(run("1h", "fmt.Print(1)").output(), "1");
    run("1h", "select {}").says("deadlock");
    run("5", "").says("write a positive duration with a unit");
}
