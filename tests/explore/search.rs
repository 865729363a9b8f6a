//! What a search tries, and what it reports.

use crate::{Run, repeat, run, script};

#[test]
fn only_the_failing_run_is_shown() {
    let code = r#"var n atomic.Int32
        go n.Store(1)
        seen := n.Load()
        fmt.Println("it's", seen, os.Args[1:])
        if seen == 1 { os.Exit(3) }"#;
    let mut command = script("--seed=2 --max-steps 999 --explore=100", code);
    let search = Run::of(command.args(["--explore", "a b"]));
    assert_eq!((search.status, &*search.stdout), (1, "it's 1 [--explore a b]\n"));
    let search = search.says("gol: exit status 3 in schedule ").says("G2 is created by G1 at -e:2");
    repeat(&search).ended_with(3);
    assert_eq!(run("--explore 20", "fmt.Println(1)").passed().stdout, "");
}

#[test]
fn a_failure_is_shrunk_to_the_preemption_that_it_needs() {
    let code = "var closed atomic.Bool
        var wg sync.WaitGroup
        var busy atomic.Int32
        stop := make(chan bool)
        for range 3 {
            wg.Go(func() {
                for range 10 { busy.Add(1) }
                if !closed.Load() {
                    closed.Store(true); close(stop)
                }
            })
        }
        wg.Wait()";
    let search = run("--explore 500", code).ended_with(1).says("it takes 1 preemption:\n");
    assert_eq!(search.stderr.matches("gol: panic in").count(), 1);
    repeat(&search.says("is stopped at -e:9, and G").says("overtakes it"));
}

#[test]
fn a_failure_that_no_seed_fixes_says_so() {
    let code = r#"if os.Mkdir("once", 0o700) == nil { panic("first") }"#;
    let dir = tempfile::tempdir().unwrap();
    let search = Run::of(script("--explore 1", code).current_dir(&dir)).ended_with(1);
    search.says("panic: first").says("it did not fail so when it was run again");
}

#[test]
fn any_plan_is_a_schedule() {
    let plan = "--seed 10000000000:1.1-99,1.2+4294967295,1.3+0,7.0-1";
    assert_eq!(run(plan, "go func() {}(); fmt.Print(1); fmt.Print(2)").passed().stdout, "12");
}

#[test]
fn the_bound_is_reported_and_is_no_failure() {
    for code in ["for {}", "for { time.Sleep(time.Second) }"] {
        run("--explore 3 --max-steps 1000", code)
            .passed()
            .says("3 of them reached the bound of 1000");
    }
}

#[test]
fn the_clock_drifts_only_a_little_and_no_timer_is_early() {
    let code = r#"start, watchdog := time.Now(), time.After(5 * time.Second)
        for range 20 {
            begun, done := time.Now(), make(chan bool, 1)
            go func() { done <- true }()
            select {
            case <-done:
            case <-watchdog: panic("late")
            case <-time.After(time.Second): if time.Since(begun) < time.Second { panic("early") }
            }
        }
        if time.Since(start) > 5*time.Second { panic("slow") }"#;
    run("--explore 200", code).passed();
}

#[test]
fn every_run_starts_with_zeroed_memory() {
    let code = r#"var runs int
        func count() int { runs++; return runs }
        func main() {
            for size := 8; size < 100_000; size *= 2 {
                done := make(chan []byte)
                go func() { done <- make([]byte, size) }()
                fresh := <-done
                if bytes.Count(fresh, []byte{0}) != size { panic("dirty heap") }
                for i := range fresh { fresh[i] = 1 }
                if rand.Intn(9) == 0 { debug.FreeOSMemory() }
            }
            if count() != 1 { panic("dirty variable") }
        }"#;
    run("--explore 20", code).passed();
}

#[test]
fn every_run_reads_the_same_input() {
    let code = r#"if text, _ := io.ReadAll(os.Stdin); string(text) != "input" { panic(text) }"#;
    Run::with_input(&mut script("--explore 20", code), "input").passed();
}

#[test]
fn effects_are_announced_and_runs_do_not_see_each_other() {
    let code = r#"name := fmt.Sprint(rand.Int())
        os.WriteFile("file", []byte(name), 0o600)
        exec.Command("true").Run()
        if back, _ := os.ReadFile("file"); string(back) != name { panic("overwritten") }"#;
    let dir = tempfile::tempdir().unwrap();
    let search = Run::of(script("--explore 20", code).current_dir(&dir)).passed();
    search.says("the program writes files").says("the program starts commands");
    assert!(!run("--explore 2", r#"os.ReadFile("Cargo.toml")"#).stderr.contains("note"));
}

#[test]
fn bad_options_are_refused() {
    let seeds = ["--seed x", "--seed 1:1.1-2", "--seed 10000000000:1-2", "--seed 1@", "--seed :"];
    let searches = ["--explore 0", "--max-steps 5", "--explore 1 --max-steps 0", "--strict"];
    for options in seeds.into_iter().chain(searches) {
        run(options, "").ended_with(2).says("error: ");
    }
}
