//! Which goroutines count as leaked.

use crate::run;

const MODES: [&str; 2] = ["--leaks", "--leaks --seed 1"];

#[test]
fn a_leak_says_where_it_waits_and_where_it_began() {
    let code = "func wait(c chan int) {
        <-c
    }
    go wait(make(chan int))
    go func() { for { time.Sleep(time.Hour) } }()
    // However busy the machine is, it has parked when main returns.
    for all := make([]byte, 4096); !bytes.Contains(all[:runtime.Stack(all, true)], []byte(`receive`)); {
        runtime.Gosched()
    }";
    for mode in MODES {
        let run = run(mode, code).says("leak: 1 goroutine can never wake").says("[chan receive]");
        run.says("-e:2\ncreated by main.script in goroutine 1\n\t-e:4").ended_with(1);
    }
    run("--seed 1", code).passed();
}

#[test]
fn what_runs_sleeps_or_can_be_woken_is_no_leak() {
    let code = "func chain() {
        first, second := make(chan int), make(chan int)
        go func() { <-second }()
        go func() { second <- <-first }()
        go func() { time.Sleep(time.Hour); first <- 1 }()
        ctx, _ := context.WithTimeout(context.Background(), time.Hour)
        go func() { <-ctx.Done() }()
    }
    chain()
    go func() { for {} }()";
    for mode in MODES {
        assert_eq!(run(mode, code).passed().stderr, "");
    }
}

#[test]
fn what_a_cleanup_can_wake_is_no_leak() {
    let code = "func() {
        stop := make(chan bool)
        go func() { <-stop }()
        runtime.AddCleanup(new([4]int), func(stop chan bool) { close(stop) }, stop)
    }()";
    run("--leaks --seed 1", code).passed();
}

#[test]
fn nothing_shows_of_what_happens_after_main_returns() {
    let code = r#"go func() {
        time.Sleep(time.Minute)
        fmt.Println("late")
        panic("watchdog")
    }()
    time.AfterFunc(2*time.Minute, func() { os.Exit(3) })"#;
    let run = run("--leaks --seed 1", code).passed();
    assert_eq!(run.stdout + &run.stderr, "");
}
