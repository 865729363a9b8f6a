//! What a seed fixes.

use std::collections::HashSet;

use crate::{Run, run, script};

/// Prints what the schedule, `select`, map order, chance, a pool and the clock made of it.
const EVERYTHING: &str = r#"
type node struct{ id int }
type pair struct { name string; at *node }
byPointer, byAny, byPair, byName := map[*node]int{}, map[any]int{}, map[pair]int{}, map[string]int{}
var pool sync.Pool
var mu sync.Mutex
var wg sync.WaitGroup
left, right := make(chan int, 200), make(chan int, 200)
for worker := range 4 {
    wg.Go(func() {
        for i := range 40 {
            n := &node{worker*100 + i}
            pool.Put(n)
            mu.Lock()
            byPointer[n], byAny[n], byAny[i], byPair[pair{"", n}], byName[strings.Repeat("x", n.id)] = n.id, n.id, i, n.id, n.id
            for key := range byPointer { if i%3 == 0 { delete(byPointer, key) }; break }
            mu.Unlock()
            select { case left <- n.id: case right <- n.id: }
        }
        fmt.Print(worker, pool.Get(), " ")
    })
}
wg.Wait()
fmt.Println(len(left), <-left, rand.Int(), time.Now().UnixNano(), runtime.NumCPU())
fmt.Println(slices.Collect(maps.Values(byPointer)), slices.Collect(maps.Values(byAny)))
fmt.Println(slices.Collect(maps.Values(byPair)), slices.Collect(maps.Values(byName)))
"#;

#[test]
fn a_seed_fixes_the_run_whatever_the_compiler_and_collector_do() {
    let mut outputs = HashSet::new();
    for seed in ["--seed 0", "--seed 1", "--seed 10000000001", "--seed 18446744073709551615"] {
        let first = run(seed, EVERYTHING).passed().stdout;
        for (name, value) in [("GOLDEBUG", "noopt"), ("GODEBUG", "gcstress=1")] {
            let again = Run::of(script(seed, EVERYTHING).env(name, value));
            assert_eq!(first, again.stdout, "{seed} {name}");
        }
        assert!(outputs.insert(first));
    }
}

#[test]
fn seeds_differ_in_their_schedules_on_any_number_of_ps() {
    let code = "var wg sync.WaitGroup
        for i := range 4 { wg.Go(func() { for range 8 { fmt.Print(i) } }) }
        wg.Wait()";
    for procs in ["1", "8"] {
        let output =
            |seed| Run::of(script(&format!("--seed {seed}"), code).env("GOMAXPROCS", procs)).stdout;
        assert!((1..=6).map(output).collect::<HashSet<_>>().len() >= 4);
    }
}

#[test]
fn a_range_over_pointer_keys_sees_deletions_and_growth() {
    let code = "m, visits := map[*int]bool{}, 0
        for range 50 { m[new(int)] = true }
        for key, old := range m {
            if old { visits++ }
            delete(m, key)
            for other, old := range m { if old { delete(m, other); break } }
            if old { for range 20 { m[new(int)] = false } }
        }
        fmt.Print(visits)";
    assert_eq!(run("--seed 5", code).stdout, "25");
}

#[test]
fn the_clock_is_virtual_and_a_plain_seed_keeps_sleepers_in_order() {
    let code = "start := time.Now()
        for _, n := range []int{3, 1, 2} {
            go func() { time.Sleep(time.Duration(n) * time.Millisecond); fmt.Print(n) }()
        }
        time.Sleep(1000 * time.Hour)
        fmt.Print(time.Since(start).Round(time.Millisecond), start.UTC().Year())";
    assert_eq!(run("--seed 7", code).stdout, "1231000h0m0s 2000");
}

#[test]
fn busy_loops_end() {
    let code = "var flag atomic.Bool
        racy, start := false, time.Now()
        go func() { time.Sleep(time.Millisecond); flag.Store(true); racy = true }()
        for !flag.Load() {}
        for !racy {}
        for time.Since(start) < 2*time.Millisecond {}";
    run("--seed 1", code).passed();
    assert!(!run("--explore 50", code).passed().stderr.contains("bound"));
}

#[test]
fn gomaxprocs_and_collections_work_among_paused_goroutines() {
    let code = "var wg sync.WaitGroup
        finalized := make(chan bool, 64)
        for i := range 4 {
            wg.Go(func() {
                kept := new([100]int)
                for j := range 3 {
                    runtime.SetFinalizer(new([4]int), func(*[4]int) { finalized <- true })
                    runtime.GOMAXPROCS(1 + (i+j)%5)
                    kept[j] = j
                    runtime.GC()
                }
                if kept[2] != 2 { panic(kept[2]) }
            })
        }
        wg.Wait()
        <-finalized";
    run("--explore 30", code).passed();
}

#[test]
fn the_deferred_calls_after_a_recover_run() {
    let code = "func() { defer fmt.Print(2); defer func() { fmt.Print(recover()) }(); panic(1) }()";
    assert_eq!(run("--seed 1", code).stdout, "12");
}

#[test]
fn sockets_and_commands_work() {
    let code = r#"listener, _ := net.Listen("tcp", "127.0.0.1:0")
        go func() { for { c, _ := listener.Accept(); c.Write([]byte("hello")); c.Close() } }()
        c, _ := net.Dial("tcp", listener.Addr().String())
        c.SetDeadline(time.Now().Add(time.Minute))
        greeting, _ := io.ReadAll(c)
        out, _ := exec.Command("seq", "50000").Output()
        time.Sleep(time.Hour)
        fmt.Print(string(greeting), len(out))"#;
    assert_eq!(run("--seed 1 --leaks", code).passed().stdout, "hello288894");
}
