//! `--race`: what it finds, what it says, and how it works with `gol test` and the search.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use expect_test::expect;
use support::{ROOT, Run, gol};

const RACE_STATUS: i32 = 66;

const COUNTER: &str = "type counter struct{ hits int }
func (c *counter) add() {
	c.hits++
}
c := new(counter)
done := make(chan bool)
for range 2 {
	go func() {
		c.add()
		done <- true
	}()
}
<-done
<-done
";

fn race(args: &[&str]) -> Command {
    let mut command = gol(&["run", "--race"]);
    command.args(args).env_remove("GORACE");
    command
}

fn judge_cases(args: &[&str], settings: &[(&str, &str)]) {
    let mut command = race(args);
    command.arg(Path::new(ROOT).join("tests/race/cases")).envs(settings.iter().copied());
    let run = Run::of(&mut command).ended_with(RACE_STATUS);
    assert!(run.stdout.ends_with(" cases\n") && run.stdout.lines().count() == 1, "{}", run.stdout);
}

#[test]
fn each_case_is_judged_rightly() {
    judge_cases(&[], &[("GOMAXPROCS", "4")]);
}

#[test]
fn each_case_is_judged_rightly_without_the_optimiser() {
    judge_cases(&[], &[("GOMAXPROCS", "1"), ("GOLDEBUG", "noopt")]);
}

#[test]
fn each_case_is_judged_rightly_in_a_seeded_run() {
    judge_cases(&["--seed", "1"], &[]);
}

#[test]
fn a_report_quotes_the_program_and_not_the_library() {
    let source = "var total atomic.Int64
var log bytes.Buffer
go func() {
	log.WriteString(`a`)
	total = atomic.Int64{}
}()
time.Sleep(time.Second)
log.Reset()
total.Add(1)";
    let run = Run::of(&mut race(&["--seed", "1", "-e", source])).ended_with(RACE_STATUS);
    // The library's line numbers are no concern of this test.
    let lines = run.stderr.lines().filter(|line| !line.contains(".gol:"));
    let report: String = lines.map(|line| format!("{line}\n")).collect();
    expect![[r#"
        ==================
        WARNING: DATA RACE
        Write of *b by main goroutine:
          bytes.(*Buffer).Reset()
          main.script()
              -e:8
              | log.Reset()

        Previous write of b.buf by goroutine 2:
          bytes.(*Buffer).makeRoom()
          bytes.(*Buffer).prepare()
          bytes.(*Buffer).WriteString()
          main.script.func1()
              -e:4
              | log.WriteString(`a`)

        Goroutine 2 created at:
          main.script()
              -e:3
              | go func() {

        Found with --seed 1
        ==================
        ==================
        WARNING: DATA RACE
        Write of *b by main goroutine:
          bytes.(*Buffer).Reset()
          main.script()
              -e:8
              | log.Reset()

        Previous write of b.lastRead by goroutine 2:
          bytes.(*Buffer).prepare()
          bytes.(*Buffer).WriteString()
          main.script.func1()
              -e:4
              | log.WriteString(`a`)

        Goroutine 2 created at:
          main.script()
              -e:3
              | go func() {

        Found with --seed 1
        ==================
        ==================
        WARNING: DATA RACE
        Atomic write by main goroutine:
          sync/atomic.AddInt64()
          sync/atomic.(*Int64).Add()
          main.script()
              -e:9
              | total.Add(1)

        Previous write of total by goroutine 2:
          main.script.func1()
              -e:5
              | total = atomic.Int64{}

        Goroutine 2 created at:
          main.script()
              -e:3
              | go func() {

        Found with --seed 1
        ==================
        Found 3 data race(s)
    "#]]
    .assert_eq(&report);
}

#[test]
fn the_earlier_stack_is_that_of_the_access_and_not_of_another_call() {
    let source = "var shared, other int
//go:noinline
func set(p *int) { *p = 1 }
//go:noinline
func harmless() { set(&other) }
//go:noinline
func guilty() { set(&shared) }
func fails() { defer func() { recover() }(); harmless(); panic(0) }
go func() { harmless(); fails(); guilty(); harmless() }()
time.Sleep(time.Second)
shared = 2";
    let run = Run::of(&mut race(&["--seed", "1", "-e", source])).ended_with(RACE_STATUS);
    assert!(!run.stderr.contains("main.harmless"), "{}", run.stderr);
    run.says("Previous write of *p by goroutine").says("main.guilty()");
}

#[test]
fn the_status_is_as_in_go() {
    let ending = |last: &str, settings: &str| {
        Run::of(race(&["-e", &format!("{COUNTER}{last}")]).env("GORACE", settings))
    };
    ending("os.Exit(0)", "").ended_with(RACE_STATUS).says("Found 1 data race(s)");
    ending("os.Exit(3)", "").ended_with(3);
    ending("", "exitcode=9").ended_with(9);
    let halted = ending("fmt.Println(1)", "halt_on_error=1").ended_with(RACE_STATUS);
    assert_eq!(halted.stdout, "");
}

#[test]
fn goroutines_that_leave_the_compiler_together_see_each_other() {
    for _ in 0..50 {
        Run::of(race(&["-e", COUNTER]).env("GOMAXPROCS", "2")).ended_with(RACE_STATUS);
    }
}

#[test]
fn without_the_option_nothing_is_watched() {
    Run::of(&mut gol(&["-e", COUNTER])).output();
    let code =
        Run::of(&mut gol(&["dump", "-e", "var mu sync.Mutex; go mu.Lock(); mu.Unlock()"])).output();
    assert!(!code.contains("watch") && !code.contains("release"), "{code}");
}

#[test]
fn a_test_fails_for_its_own_race_and_sees_the_build_tag() {
    let folder = tempfile::tempdir().unwrap();
    let tests = r#"//go:build race

package p

import "testing"

func TestRacy(t *testing.T) {
	t.Run("inner", func(t *testing.T) {
		n, done := 0, make(chan bool)
		go func() { n++; close(done) }()
		n++
		<-done
	})
}

func TestCalm(t *testing.T) {
	results := make([]int, 3)
	t.Cleanup(func() { t.Log(results) })
	for i := range results {
		t.Run("", func(t *testing.T) { t.Parallel(); results[i]++ })
	}
}
"#;
    fs::write(folder.path().join("go.mod"), "module p\ngo 1.26\n").unwrap();
    fs::write(folder.path().join("p_test.go"), tests).unwrap();
    let run = Run::of(gol(&["test", "-race", "-v"]).current_dir(&folder)).ended_with(1);
    for line in ["--- FAIL: TestRacy/inner", "--- PASS: TestCalm "] {
        assert!(run.stdout.contains(line), "{}", run.stdout);
    }
    assert_eq!(run.stdout.matches("race detected during execution of test").count(), 1);
}

#[test]
fn a_seeded_run_can_lose_an_update() {
    let source = format!("{COUNTER}if c.hits != 2 {{ panic(\"lost\") }}");
    let search = Run::of(&mut race(&["--explore", "1000", "-e", &source])).ended_with(1);
    search.says("gol: data race in").says("gol: panic in").says("panic: lost");
}

/// Each file in `kernels/` has a race on the expression that its first line names. An argument mends it.
#[test]
fn the_search_finds_each_kernel_and_passes_its_twin() {
    for entry in fs::read_dir(Path::new(ROOT).join("tests/race/kernels")).unwrap() {
        let path = entry.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        let (subject, _) = source.trim_start_matches("// ").split_once(':').unwrap();
        let search = || race(&["--explore", "300", path.to_str().unwrap()]);
        let found = Run::of(&mut search()).ended_with(1).says(&format!(" of {subject} by "));
        Run::of(search().arg("fixed")).passed();

        let (_, rest) = found.stderr.split_once("Found with --seed ").unwrap();
        let mut replay = race(&["--seed", rest.lines().next().unwrap(), path.to_str().unwrap()]);
        Run::of(&mut replay).ended_with(RACE_STATUS);
    }
}
