//! What a search of tests counts as a failure, and how it reports one.

use std::fs;

use tempfile::TempDir;

use crate::support::{folder, shell};
use crate::{Run, gol};

/// A folder with one file of tests.
pub struct Suite(TempDir);

impl Suite {
    pub fn new(source: &str) -> Suite {
        Suite(folder(&[("a_test.gol", source)]))
    }

    fn add(&self, name: &str, source: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, source).unwrap();
    }

    pub fn test(&self, options: &str) -> Run {
        Run::of(gol(&["test"]).args(options.split_whitespace()).current_dir(&self.0))
    }

    /// What the line prints on both streams.
    fn shell(&self, line: &str) -> String {
        Run::of(shell(line).current_dir(&self.0)).stdout
    }
}

fn commands(search: &Run) -> Vec<&str> {
    let after = search.stderr.split("repeat it with:\n").skip(1);
    after.filter_map(|rest| rest.lines().next()).collect()
}

#[test]
fn what_only_a_slow_machine_fails_counts_only_if_strict() {
    let suite = Suite::new(
        r#"func TestGuard(t *testing.T) {
            done := make(chan bool)
            go func() { done <- true }()
            select {
            case <-done:
            case <-time.After(time.Second): t.Fatal("too slow")
            }
        }
        func TestSleep(t *testing.T) {
            var done atomic.Bool
            go done.Store(true)
            time.Sleep(10 * time.Millisecond)
            if !done.Load() {
                t.Error("not done")
                select {}
            }
        }"#,
    );
    suite.test("--explore 200 -v").passed().says("failed after the clock had leapt");

    let strict = suite.test("--explore 200 --strict").ended_with(1);
    assert_eq!(strict.stderr.matches("gol: failed test in schedule").count(), 2);
    assert!(!strict.stderr.contains("os.Exit") && !commands(&strict)[0].contains("strict"));
    strict.says("1 leap of the clock").says("and the clock leaps by 1s");
}

#[test]
fn a_panic_that_needs_a_leap_counts_unless_it_is_the_tests_own() {
    let suite = Suite::new(
        "package a
        import (\"testing\"; \"time\")
        func twice(tick func()) {
            ticker, ticked := time.NewTicker(time.Second), make(chan bool, 9)
            go func() { for range ticker.C { tick(); ticked <- true } }()
            <-ticked
            ticker.Stop()
        }
        func TestOwn(t *testing.T) { c := make(chan int); twice(func() { close(c) }) }
        func TestPackage(t *testing.T) { c := make(chan int); twice(func() { shut(c) }) }",
    );
    suite.add("a.gol", "package a\nfunc shut(c chan int) { close(c) }");
    suite.test("--explore 200 -run Own").passed();
    suite.test("--explore 200 -run Own --strict").ended_with(1).says("gol: panic in");
    suite.test("--explore 200 -run Package").ended_with(1).says("gol: panic in");
}

#[test]
fn the_command_that_repeats_names_one_package_and_one_test() {
    let suite = Suite::new("func TestCalm(t *testing.T) {}");
    suite.add(
        "b/b_test.gol",
        "package b\nimport \"testing\"\nfunc TestBad(t *testing.T) { t.Fail() }",
    );
    let search = suite.test("-run Test ./... --explore 2 -short").ended_with(1);
    let command = commands(&search)[0];
    assert!(command.ends_with(" --short ./b --run '^TestBad$'"), "{command}");
    assert_eq!(command.matches("--run").count(), 1, "{command}");
    assert!(suite.shell(&format!("{command} --trace t.html")).contains("--- FAIL: TestBad"));
}

#[test]
fn a_hang_counts_although_it_needs_a_leap() {
    let suite = Suite::new(
        "func TestHang(t *testing.T) {
            result, sent := make(chan int), make(chan bool)
            go func() { result <- 1; close(sent) }()
            select {
            case <-result:
            case <-time.After(time.Second):
            }
            <-sent
        }",
    );
    suite.test("--explore 200").ended_with(1).says("gol: deadlock in").says("the clock leaps");
}

#[test]
fn only_a_leak_that_depends_on_the_schedule_counts_unasked() {
    let suite = Suite::new(
        "func leaveWorker() { go func() { <-make(chan int) }() }
        func TestUntidy(t *testing.T) { leaveWorker() }
        func TestMissed(t *testing.T) {
            leaveWorker()
            wake := make(chan bool)
            go func() { <-wake }()
            runtime.Gosched()
            select { case wake <- true: default: }
        }",
    );
    suite.test("--explore 100 -run Untidy").passed().says("1 test leaves goroutines behind");
    suite.test("--explore 100 -run Untidy -v").passed().says("leave goroutines at a_test.gol:1,");
    for option in ["--leaks", "--strict"] {
        suite.test(&format!("--explore 100 -run Untidy {option}")).ended_with(1);
    }

    for option in ["", "-failfast"] {
        let search = suite.test(&format!("--explore 100 -run Missed {option}")).ended_with(1);
        assert_eq!(commands(&search).len(), 1, "{}", search.stderr);
        search.says("2 goroutines can never wake");
    }
    suite.test("--explore 100 --allow-leaks").passed();
}

#[test]
fn a_hang_beside_a_ticker_is_no_leak_to_allow_and_its_events_are_its_own() {
    let suite = Suite::new(
        "func TestHang(t *testing.T) {
            go func() { for range time.Tick(time.Second) {} }()
            <-make(chan int)
        }",
    );
    let search = suite.test("--explore 4 --allow-leaks").ended_with(1).says("gol: deadlock in");
    let (events, _) = search.stderr.split_once("\n\nrepeat it").unwrap();
    assert!(events.ends_with("a_test.gol:3"), "{events}");
    assert!(suite.shell(commands(&search)[0]).contains("can never wake"));
}

const TWO_BUGS: &str = r#"func TestBoth(t *testing.T) {
    var stage atomic.Int32
    var seen sync.Map
    for i := range 12 { t.Log(seen.LoadOrStore(new(int), i)) }
    t.Run("inner", func(t *testing.T) {
        go func() { stage.Store(1); stage.Store(2); stage.Store(3) }()
        switch stage.Load() {
        case 1: t.Error("one")
        case 2: t.Error("two")
        }
    })
}"#;

#[test]
fn each_distinct_failure_is_reported_once() {
    let suite = Suite::new(TWO_BUGS);
    let search = suite.test("--explore 200").ended_with(1);
    let mut symptoms = Vec::new();
    for command in commands(&search) {
        let output = suite.shell(command);
        symptoms.extend([": one\n", ": two\n"].into_iter().filter(|text| output.contains(text)));
    }
    symptoms.sort_unstable();
    assert_eq!(symptoms, [": one\n", ": two\n"], "{}", search.stderr);
    assert_eq!(commands(&suite.test("--explore 200 -failfast")).len(), 1);
}

#[test]
fn a_seed_means_the_same_under_other_flags_or_says_that_it_does_not() {
    let suite = Suite::new(TWO_BUGS);
    let search = suite.test("--explore 200 -v").ended_with(1);
    let command = commands(&search)[0].replace(" --verbose", "");
    let strayed = "this is not the schedule that the search saw";
    for flags in ["", "-v", "-run Both -fullpath -timeout 0 -failfast", "--allow-leaks"] {
        let output = suite.shell(&format!("{command} {flags}"));
        assert!(output.contains("--- FAIL") && !output.contains(strayed), "{flags}: {output}");
    }

    let mended = Suite::new(&TWO_BUGS.replace("stage.Store(1); stage.Store(2); ", ""));
    let output = mended.shell(&command);
    assert!(output.contains(strayed) && output.contains("ok  "), "{output}");
}
