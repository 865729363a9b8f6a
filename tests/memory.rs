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
