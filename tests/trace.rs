//! `--trace`, `GODEBUG=schedtrace` and SIGQUIT.

mod support;

use std::fs;
use std::process::Command;

use support::{ROOT, Run};

fn gol(args: &[&str]) -> Command {
    let mut command = support::gol(args);
    command.current_dir(format!("{ROOT}/tests/trace"));
    command
}

/// Traces `busy.gol`, and checks that the file is sound and holds each of `wanted`.
fn trace(file: &str, options: &[&str], ending: &str, wanted: &[&str]) -> (Run, String) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(file);
    let run = Run::of(gol(&["run", "--trace"]).arg(&path).args(options).args(["busy.gol", ending]));
    let kinds = Run::of(gol(&["audit.gol"]).arg(&path)).output();
    for kind in wanted {
        assert!(kinds.lines().any(|line| line == *kind), "{ending}: no {kind} in {kinds}");
    }
    (run, fs::read_to_string(path).unwrap())
}

#[test]
fn the_trace_is_written_however_the_program_ends() {
    for (ending, status) in
        [("return", 0), ("exit", 3), ("panic", 2), ("deadlock", 2), ("signal", -libc::SIGTERM)]
    {
        trace("t.json", &[], ending, &["G1 main.main", "GC", "wake"]).0.ended_with(status);
    }
}

#[test]
fn the_page_tells_a_possible_story_and_keeps_source_as_text() {
    let wanted =
        ["source", "cut ", "lock", "end", "overflow", "pick", "park", "ready", "collect", "exit"];
    let (_, page) = trace("t.html", &[], "return", &wanted);
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
}

#[test]
fn a_seed_gives_the_same_trace_every_time() {
    for seed in ["1", "10000000001"] {
        let page = || trace("t.html", &["--seed", seed], "return", &["park"]).1;
        assert!(page() == page(), "seed {seed}");
    }
    trace("t.html", &["--seed", "2"], "return", &["steal", "preempt"]);
}

#[test]
fn a_long_trace_is_cut_with_a_notice() {
    let (run, _) = trace("t.html", &[], "long", &["cut the first 100000 events"]);
    run.passed().says("t.html has only the first 100000 events\n");
}

/// The page for a run.
fn told(args: &[&str]) -> String {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("t.html");
    Run::of(gol(&["run", "--trace"]).arg(&path).args(args));
    fs::read_to_string(path).unwrap().replace("\\u003c", "<")
}

#[test]
fn a_search_and_the_page_use_the_same_names() {
    // Many channels and locks come and go first, at addresses that are used again.
    let script = "type pipe struct { mu sync.Mutex; c chan int }
        open := func() *pipe { p := &pipe{c: make(chan int, 1)}; p.mu.Lock(); p.c <- 1; return p }
        for i := range 300 { open(); if i%50 == 0 { runtime.GC() } }
        last := open()
        go func() { last.mu.Lock() }()
        last.c <- 2";
    let report = Run::of(&mut gol(&["--explore", "1", "-e", script])).ended_with(1).stderr;
    let page = told(&["--seed", "10000000000", "-e", script]);
    for sentence in [
        "G1 parks in chan send on pipe.c#301",
        "G2 runs main.script.func2",
        "G2 parks in sync.Mutex.Lock on pipe.mu#301 (held by G1)",
    ] {
        assert!(report.contains(sentence) && page.contains(sentence), "{sentence}: {report}");
    }
}

#[test]
fn goroutines_channels_and_locks_are_named_as_in_the_source() {
    let script = "type job int
        func (job) Run() {}
        func work(int) {}
        var quit = make(chan int)
        func wait() { select { case <-quit: case <-time.After(time.Second): } }
        var runner interface{ Run() } = job(0)
        f := work
        go f(1); go runner.Run(); go wait()
        ready := sync.NewCond(new(sync.Mutex))
        ready.L.Lock()
        time.AfterFunc(time.Minute, ready.Signal)
        ready.Wait()
        var forks [2]sync.Mutex
        for i := range 4 { forks[i%2].TryLock() }
        panic(`the end`)";
    let page = told(&["--seed", "1", "-e", script]);
    for sentence in [
        "G1 runs main.script",
        "G2 runs main.work",
        "G3 runs (main.job).Run",
        "G4 parks in select {<-quit, <-time.After()}",
        "G1 unlocks ready.L",
        "G1 parks in sync.Cond.Wait on ready",
        "G1 locks forks[…]#2",
        "the run ends: panic: the end",
    ] {
        assert!(page.contains(&format!("\"{sentence}\"")), "{sentence}");
    }
}

#[test]
fn a_bad_path_is_refused_before_the_run() {
    for (path, error) in
        [("t.txt", "must end in .html or .json"), ("absent/t.json", "cannot write absent/t.json")]
    {
        let run = Run::of(&mut gol(&["--trace", path, "-e", "fmt.Print(1)"]));
        assert_eq!(run.ended_with(1).says(error).stdout, "");
    }
}

#[test]
fn sigquit_shows_every_goroutine() {
    let script = "func spin() { for {} }
        func wait() { select {} }
        go spin(); go wait()
        time.Sleep(time.Millisecond)
        syscall.Kill(os.Getpid(), syscall.SIGQUIT)
        for {}";
    for options in [&[][..], &["--seed", "1"]] {
        let run = Run::of(gol(options).args(["-e", script]));
        let report = run.ended_with(2).stderr;
        assert!(report.starts_with("SIGQUIT: quit\n\ngoroutine 1 ["), "{report}");
        assert_eq!(report.matches("\ngoroutine ").count(), 3, "{report}");
    }
}

#[test]
fn schedtrace_describes_each_processor() {
    let mut command = gol(&["-e", "time.Sleep(time.Millisecond)"]);
    let run = Run::of(command.envs([("GODEBUG", "schedtrace=1"), ("GOMAXPROCS", "3")]));
    let first = run.stderr.lines().next().unwrap().split_once("ms: ").unwrap().1;
    assert_eq!(
        first,
        "gomaxprocs=3 idleprocs=2 threads=1 spinningthreads=0 idlethreads=0 runqueue=0 [ 0 0 0 ]"
    );
}
