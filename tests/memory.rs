//! The heap as the system sees it: how much it takes, and what happens when there is no more.

mod support;

use support::{Run, gol_after};

/// Lets a script print its process's peak and present memory, in MB.
const MEASURE: &str = r#"
func resident(field string) int {
    status, _ := os.ReadFile("/proc/self/status")
    _, rest, _ := strings.Cut(string(status), field+":")
    kb, _ := strconv.Atoi(strings.Fields(rest)[0])
    return kb >> 10
}
var kept [][]byte
func touched(size int) []byte {
    b := make([]byte, size)
    for i := 0; i < size; i += 4096 { b[i] = 1 }
    return b
}
"#;

/// Runs a script after a shell command.
fn run(setup: &str, script: &str) -> Run {
    Run::of(&mut gol_after(setup, &format!("{MEASURE}{script}")))
}

fn number(setup: &str, script: &str) -> usize {
    run(setup, script).passed().stdout.trim().parse().unwrap()
}

fn fatal_error(setup: &str, script: &str) -> String {
    let stderr = run(setup, script).ended_with(2).stderr;
    let message = stderr.lines().next().and_then(|line| line.strip_prefix("fatal error: "));
    message.unwrap_or(&stderr).to_owned()
}

/// Two gigabytes, in objects of 16 bytes to a megabyte.
const GARBAGE: &str = r#"
for i := range 17000 { kept = append(kept[:min(len(kept), 50)], touched(16 << (i % 17))) }
fmt.Println(resident("VmHWM"))"#;

#[test]
fn garbage_stays_bounded_even_in_a_small_address_space() {
    assert!(number("ulimit -v 2000000", GARBAGE) < 100);
}

#[test]
fn large_slices_cost_only_what_is_touched() {
    let script = r#"
        for range 3000 { kept = append(kept, append(make([]byte, 0, 80_000), 1)) }
        fmt.Println(resident("VmHWM"))"#;
    assert!(number(":", script) < 80);
}

#[test]
fn a_huge_table_costs_only_what_is_touched() {
    let source = r#"package main
        import ("os"; "strings")
        var table [4000][20000]int
        var garbage []byte
        func main() {
            for i := range table { table[i][0] = i }
            for range 10000 { garbage = make([]byte, 20000); garbage[0], garbage[9000] = 1, 1 }
            status, _ := os.ReadFile("/proc/self/status")
            _, peak, _ := strings.Cut(string(status), "VmHWM:")
            os.Stdout.WriteString(strings.Fields(peak)[0])
        }"#;
    let kilobytes = Run::of(&mut gol_after(":", source)).output();
    assert!(kilobytes.parse::<usize>().unwrap() < 100_000, "{kilobytes}");
}

#[test]
fn a_scripts_huge_variable_starts_as_untouched_zeros() {
    let script = r#"
func write() { table[0][0], table[2000][7], table[3999][19999] = 1, 2, 3 }
        write()
        var table [4000][20000]int
        fmt.Println(table[0][0] + table[2000][7] + table[3999][19999] + resident("VmHWM")/100)"#;
    assert_eq!(number(":", script), 0);
}

/// Leaves 300 MB in the stacks of goroutines that have ended.
const BURST: &str = r#"
func deep(n int) int {
    var frame [16]int
    frame[n&15] = 1
    if n == 0 { return 0 }
    return deep(n-1) + frame[n&15]
}
func burst() {
    var started, ended sync.WaitGroup
    started.Add(50_000)
    for range 50_000 { ended.Go(func() { deep(30); started.Done(); started.Wait() }) }
    ended.Wait()
}
before := resident("VmRSS")
burst()
"#;

#[test]
fn ended_goroutines_are_released_on_request_and_made_again() {
    let script = r#"
        debug.FreeOSMemory()
        burst()
        debug.FreeOSMemory()
        fmt.Println(max(0, resident("VmRSS") - before))"#;
    assert!(number(":", &format!("{BURST}{script}")) < 30);
}

#[test]
fn a_resting_program_returns_the_stacks_of_ended_goroutines() {
    let script = r#"
        for start := time.Now(); time.Since(start) < 5*time.Minute && resident("VmRSS") >= before+35; {
            time.Sleep(100 * time.Millisecond)
        }
        fmt.Println(max(0, resident("VmRSS") - before))"#;
    assert!(number(":", &format!("{BURST}{script}")) < 40);
}

#[test]
fn a_memory_limit_collects_when_gogc_is_off() {
    let peak = number("export GOGC=off GOMEMLIMIT=128MiB", GARBAGE);
    assert!((100..180).contains(&peak), "{peak} MB");
}

#[test]
fn freed_memory_goes_back_to_the_system() {
    // The filling has a frame of its own, since a stale word there can keep one of `append`'s arrays.
    let script = r#"
//go:noinline
func fill() { for range 3000 { kept = append(kept, touched(100000)) } }
        fill()
        kept = nil
        for range 20 { runtime.GC() }
        fmt.Println(resident("VmRSS"))"#;
    assert!(number(":", script) < 100);
}

#[test]
fn a_resting_program_returns_its_memory() {
    let script = r#"
//go:noinline
func fill() { for range 3 { kept = append(kept, touched(40 << 20)) } }
        fill()
        kept = nil
        for start := time.Now(); time.Since(start) < 5*time.Minute && resident("VmRSS") > 80; {
            time.Sleep(100 * time.Millisecond)
        }
        fmt.Println(resident("VmRSS"))"#;
    assert!(number(":", script) < 100);
}

#[test]
fn running_out_of_memory_is_a_fatal_error() {
    for script in [
        "for { kept = append(kept, make([]byte, 50<<20)) }",
        "for { kept = append(kept, make([]byte, 30000)) }",
        "kept = make([][]byte, 1<<40)",
    ] {
        assert_eq!(fatal_error("ulimit -v 2000000", script), "out of memory", "{script}");
    }
}

#[test]
fn a_malformed_limit_is_reported() {
    assert!(fatal_error("export GOMEMLIMIT=1GB", "println()").starts_with("malformed GOMEMLIMIT"));
}

#[test]
fn the_trace_has_a_line_for_each_collection() {
    let trace = run("export GODEBUG=gctrace=1", "runtime.GC(); runtime.GC()").stderr;
    assert_eq!(trace.lines().map(|line| &line[..5]).collect::<Vec<_>>(), ["gc 1:", "gc 2:"]);
}

#[test]
fn racing_on_a_map_is_a_fatal_error() {
    for (racer, error) in [
        ("m[key] = i", "concurrent map writes"),
        ("_ = m[key]", "concurrent map read and map write"),
        ("for range m {}", "concurrent map iteration and map write"),
    ] {
        let script = format!(
            "m := map[string]int{{`kept`: 1}}
            go func() {{ for i := 0; ; i++ {{ key := strconv.Itoa(i % 999); {racer}; _ = key }} }}()
            for i := 0; ; i++ {{ m[strconv.Itoa(i % 999)] = i; delete(m, strconv.Itoa(i % 998)) }}"
        );
        assert_eq!(fatal_error(":", &script), error);
    }
}

/// On one P, `during` repeats an operation on a large map until another goroutine has run in the middle
/// of it. There is no poll between the writes of `inside`.
const INTERRUPTED: &str = r#"
const full = 28 << 10
var inside, wasInside bool
var m map[string]*int
func fill(count int) {
    m = make(map[string]*int, full)
    for i := range count { m[strconv.Itoa(i)] = &i }
}
func check(m map[string]*int, count int) {
    for i := range count { if *m[strconv.Itoa(i)] != i { panic("an entry has changed") } }
    if len(m) != count { panic("the length is wrong") }
}
func during(intrude, attempt func()) {
    wasInside = false
    go func() {
        for !inside { runtime.Gosched() }
        intrude()
        wasInside = true
    }()
    for start := time.Now(); !wasInside; attempt() {
        if time.Since(start) > 2*time.Minute { panic("nothing else runs") }
    }
}
func grow() {
    fill(full)
    last := full
    key := strconv.Itoa(last)
    inside = true; m[key] = &last; inside = false
    check(m, full+1)
}
"#;

#[test]
fn other_goroutines_and_the_collector_run_during_work_on_a_large_map() {
    let script = r#"
        during(runtime.GC, grow)
        during(runtime.GC, func() {
            fill(full / 8)
            inside = true; copied := maps.Clone(m); inside = false
            check(copied, full/8)
        })
        during(runtime.GC, func() {
            fill(full)
            inside = true; copied := maps.Clone(m); inside = false
            check(copied, full)
        })
        during(runtime.GC, func() {
            fill(1001)
            for range m { break }
            inside = true; delete(m, "1000"); inside = false
            check(m, 1000)
        })
        wide := make(map[int][20]*int, full)
        during(runtime.GC, func() {
            for i := range full / 8 { wide[i] = [20]*int{&i} }
            inside = true; clear(wide); inside = false
            if len(wide) != 0 || wide[7][0] != nil { panic("an entry is left") }
        })
        sparse := make(map[int]bool, 1<<20)
        sparse[1] = true
        during(runtime.GC, func() {
            inside = true
            for range sparse { break }
            inside = false
        })"#;
    let script = format!("{INTERRUPTED}{script}");
    run("export GOMAXPROCS=1 GODEBUG=gcstress=1", &script).passed();
}

#[test]
fn racing_with_a_map_that_grows_is_a_fatal_error() {
    let script = format!("{INTERRUPTED}during(func() {{ m[`intruder`] = nil }}, grow)");
    assert_eq!(fatal_error("export GOMAXPROCS=1", &script), "concurrent map writes");
}
