//! `--profile`, `-cpuprofile` and package `runtime/pprof`.

mod support;

use std::fs;
use std::path::Path;

use support::{Run, shell};

/// Has the function `busy`, which calls another until the process has run for some more time.
const BUSY: &str = "
func used() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}
func busy(work func()) {
	for end := used() + 300*time.Millisecond; used() < end; {
		work()
	}
}
var sink int
func mix(x int) int { return x * x % (sink | 7) }
func spin() {
	for i := range 1_000_000 {
		sink += mix(i)
	}
}
";

/// Runs `command` beside a file that has [`BUSY`] and `source`.
fn run_in(dir: &Path, file: &str, source: &str, command: &str) -> Run {
    fs::write(dir.join(file), format!("{BUSY}{source}")).unwrap();
    Run::of(shell(command).env("GOMAXPROCS", "2").current_dir(dir))
}

fn run(source: &str, command: &str) -> Run {
    run_in(tempfile::tempdir().unwrap().path(), "busy.gol", source, command)
}

fn summary(source: &str) -> String {
    run(source, "gol run --profile cpu.pprof busy.gol").passed().stdout
}

/// The percentages in the summary's row for a function or a line.
#[track_caller]
fn shares<const N: usize>(summary: &str, name: &str) -> [f64; N] {
    let row = summary.lines().find(|row| row.split(' ').any(|word| word == name));
    let words = row.into_iter().flat_map(|row| row.split(' '));
    let shares: Vec<f64> = words.filter_map(|word| word.strip_suffix('%')?.parse().ok()).collect();
    shares.try_into().unwrap_or_else(|_| panic!("no {name} in:\n{summary}"))
}

#[test]
fn the_summary_has_inlined_functions_and_their_lines() {
    let summary = summary("go busy(spin); busy(spin)");
    assert!(
        shares::<2>(&summary, "main.mix")[0] > 10.0
            && shares::<1>(&summary, "busy.gol:13")[0] > 10.0,
        "{summary}"
    );
    assert!(summary.contains("  func mix(x int) int {"), "{summary}");
}

#[test]
fn arithmetic_that_cannot_panic_counts_for_its_own_line() {
    let summary = summary(
        "func step(x float64) float64 { return (x+1)/(x+2) + 3/(x+4) }
        var last float64
        busy(func() { x := last; for range 1_000_000 { x = step(x) }; last = x })",
    );
    assert!(shares::<2>(&summary, "main.step")[0] > 50.0, "{summary}");
}

#[test]
fn a_profiled_panic_has_the_line_of_its_load() {
    let source = "type pair struct{ a, b int }
        //go:noinline
        func sum(p *pair, n int) int {
            b := p.b
            return n + b
        }
        sum(nil, 1)";
    let report = run(source, "gol run --profile cpu.pprof busy.gol").ended_with(2).stdout;
    assert!(report.contains("main.sum()\n\tbusy.gol:22\n"), "{report}");
}

#[test]
fn a_sample_at_any_instruction_of_a_call_has_the_caller() {
    let summary = summary(
        "//go:noinline
        func leaf() {}
        //go:noinline
        func inner(text []byte) { leaf(); copy(text, text[1:]) }
        //go:noinline
        func outer(call func([]byte), text []byte) { for range 1_000_000 { call(text) } }
        busy(func() { outer(inner, make([]byte, 9)) })",
    );
    let [[leaf, _], [inner, within_inner], [outer, within_outer]] =
        ["main.leaf", "main.inner", "main.outer"].map(|name| shares(&summary, name));
    let rounding = 0.2;
    assert!(within_inner + rounding > inner + leaf, "{summary}");
    assert!(within_outer + rounding > outer + within_inner, "{summary}");
}

#[test]
fn the_librarys_time_counts_for_the_line_that_calls_it() {
    let summary = summary(
        "data := make([]byte, 32<<20); go time.Sleep(time.Hour)\nbusy(func() { md5.Sum(data) })",
    );
    assert!(shares::<1>(&summary, "busy.gol:20")[0] > 50.0, "{summary}");
}

#[test]
fn the_collector_has_its_own_name() {
    let summary = summary(
        "kept := make([]*int, 1e6); for i := range kept { kept[i] = new(int) }; busy(runtime.GC); runtime.KeepAlive(kept)",
    );
    assert!(shares::<2>(&summary, "runtime.collect")[0] > 10.0, "{summary}");
}

#[test]
fn sampling_disturbs_no_switch_trap_or_growth_of_a_stack() {
    let source = "
        func deep(n int) int { if n == 0 { return 0 }; return deep(n-1) + 1 }
        busy(func() {
            results := make(chan int)
            for n := range 100 {
                go func() { defer func() { recover(); results <- deep(10 * n) }(); var p *int; *p = 1 }()
            }
            sum := 0
            for range 100 { sum += <-results }
            if sum != 49500 { panic(sum) }
        })";
    assert!(summary(source).contains("main.deep"));
}

#[test]
fn the_profile_is_written_however_the_run_ends() {
    for (end, status) in [
        ("os.Exit(3)", 3),
        ("panic(1)", 2),
        ("syscall.Kill(os.Getpid(), syscall.SIGTERM); time.Sleep(time.Hour)", 143),
    ] {
        let command =
            "gol --profile p busy.gol; echo status $?; gzip -dc <p | grep -c -a main.spin";
        let output = run(&format!("busy(spin); {end}"), command).passed().stdout;
        assert!(
            output.contains(&format!("status {status}\n")) && output.contains("total  function"),
            "{output}"
        );
    }
}

#[test]
fn a_bad_file_costs_no_run_and_no_source() {
    let refusal =
        run("println(`ran`)", "gol run --profile missing/p busy.gol").ended_with(1).stdout;
    assert!(refusal.contains("cannot write") && !refusal.contains("ran\n"), "{refusal}");

    let output =
        run("", "gol run --profile busy.gol input; grep -c 'func spin' busy.gol").passed().stdout;
    assert!(output.contains("that is source"), "{output}");
}

#[test]
fn tests_are_profiled() {
    let dir = tempfile::tempdir().unwrap();
    let command = "gol test -cpuprofile p && gzip -dc <p | grep -a -o main.TestSpin";
    let source = "func TestSpin(t *testing.T) { busy(spin) }";
    run_in(dir.path(), "busy_test.gol", source, command).passed();
}

#[test]
fn a_program_profiles_itself_as_often_as_it_likes() {
    let source = r#"
        func has(profile *bytes.Buffer, name string) bool {
            unzip := exec.Command("gzip", "-dc")
            unzip.Stdin = bytes.NewReader(profile.Bytes())
            plain, _ := unzip.Output()
            return bytes.Contains(plain, []byte(name))
        }
        func first() { spin() }
        func second() { spin() }
        func waits(started chan int) { started <- 1; select {} }

        pprof.StopCPUProfile()
        for _, work := range []func(){first, second} {
            var profile bytes.Buffer
            fmt.Println(pprof.StartCPUProfile(&profile), pprof.StartCPUProfile(io.Discard))
            busy(work)
            pprof.StopCPUProfile()
            fmt.Println(has(&profile, "main.first"), has(&profile, "main.second"))
        }

        started := make(chan int)
        go waits(started)
        <-started
        pprof.NewProfile("own").Add(1, 1)
        for _, name := range []string{"goroutine", "own"} {
            var profile bytes.Buffer
            fmt.Println(pprof.Lookup(name).WriteTo(&profile, 0), has(&profile, "main.waits"), has(&profile, "main.script"))
        }"#;
    let busy = "<nil> cpu profiling already in use";
    let expected =
        format!("{busy}\ntrue false\n{busy}\nfalse true\n<nil> true true\n<nil> false true\n");
    assert_eq!(run(source, "gol busy.gol").passed().stdout, expected);
}
